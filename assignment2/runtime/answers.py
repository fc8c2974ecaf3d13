"""Running a notebook's definitions in this process. Later notebooks get their answers so."""

import __future__

import ast
import linecache
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from types import ModuleType

from assignment2.exceptions import Explained
from assignment2.runtime.definitions import Statement, definitions
from assignment2.runtime.notebooks import read_notebook


class MissingAnswer(Explained, AttributeError):
    """A notebook lacks a name that a later notebook asked for."""


def new_module(name: str) -> ModuleType:
    """An empty namespace for a notebook, registered so that dataclasses and pickle work in it."""
    module = sys.modules[f"answers_{name}"] = ModuleType(f"answers_{name}")
    return module


def execute(statement: Statement, namespace: dict[str, object]) -> None:
    """Run one statement, with tracebacks that show the cell's own lines."""
    file = f"<{namespace['__name__']}: {statement.cell}>"
    linecache.cache[file] = (0, None, statement.source.splitlines(keepends=True), file)
    node = ast.parse(statement.source).body[statement.index]
    flags = __future__.annotations.compiler_flag
    exec(compile(ast.Module([node], []), file, "exec", flags), namespace)


def define_all(
    statements: Iterable[Statement], define: Callable[[Statement], str]
) -> dict[str, str]:
    """Each cell's error. Failures get a second pass: a helper may stand below what needs it."""
    failed = [statement for statement in statements if define(statement)]
    return {statement.cell: error for statement in failed if (error := define(statement))}


def locate(name: str, folder: Path = Path()) -> Path:
    """A file of Part 2: in this folder, as in the handout, or in a checkout's parser/."""
    here, beside = folder / name, folder / ".." / "parser" / name
    return beside if not here.exists() and beside.exists() else here


def load_answers(path: str | Path) -> ModuleType:
    """Run the definitions of a notebook, as it was last saved, and return them as attributes."""
    path, kernel_side = Path(path), sys.modules.get(f"{__package__}.kernel_side")
    if kernel_side and path.stem in kernel_side.DEFINED:
        return kernel_side.DEFINED[path.stem]
    found, module = definitions(read_notebook(path)), new_module(path.stem)

    def define(statement: Statement) -> str:
        try:
            execute(statement, vars(module))
        except Exception as error:
            return f"{type(error).__name__}: {error}"
        return ""

    faults = found.broken | define_all(found.statements, define)

    def explain(name: str) -> None:
        causes = "".join(f"\n  {cell}: {fault}" for cell, fault in faults.items())
        raise MissingAnswer(f"{path} does not define {name}. Is it saved?{causes}")

    vars(module)["__getattr__"] = explain
    return module
