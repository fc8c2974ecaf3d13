"""A notebook's definitions: the statements that later notebooks, `check` and grading run."""

import __future__

import ast
import builtins
import linecache
import re
import symtable
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType

from assignment2.notebooks import Cell, Notebook, cell_name, read_notebook, role
from assignment2.problems import Plain

_DEFINITION = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORT = (ast.Import, ast.ImportFrom)
#: Notebooks that a runner has already defined, each statement under a time limit.
DEFINED: dict[str, ModuleType] = {}


@dataclass(frozen=True)
class Statement:
    """Top-level statement number `index` of a cell."""

    cell: str
    source: str
    index: int
    provided: bool = False


@dataclass(frozen=True)
class Definitions:
    statements: list[Statement]
    #: Why a cell could not be read, by the cell's name.
    broken: dict[str, str]
    notes: list[str]
    #: Exercises that have two different answers.
    conflicts: list[str]


@lru_cache(maxsize=512)
def to_python(source: str) -> str:
    """Turn IPython's `%magic` and `!shell` lines into Python, keeping the line numbers."""
    try:
        ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        body = re.sub(r"\A\s*%%(time|timeit|capture|prun)\b", "#", source)
        return str(TransformerManager().transform_cell(body))
    return source


@lru_cache(maxsize=512)
def parse(source: str) -> list[ast.stmt]:
    """The statements of a cell; none if it does not compile."""
    try:
        return ast.parse(to_python(source)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def binds(node: ast.AST) -> set[str]:
    """The global names that a statement sets, or sets a part of."""
    if isinstance(node, _DEFINITION):
        return {node.name}
    if isinstance(node, _IMPORT):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(getattr(node, "ctx", None), ast.Store):
        while isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
        if isinstance(node, ast.Name):
            return {node.id}
    if isinstance(node, ast.comprehension):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in binds(child)}


@lru_cache(maxsize=512)
def _reads(node: ast.stmt) -> set[str]:
    def names(table: symtable.SymbolTable) -> Iterator[str]:
        yield from (
            s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()
        )
        for child in table.get_children():
            yield from names(child)

    try:
        return set(names(symtable.symtable(ast.unparse(node), "<cell>", "exec")))
    except SyntaxError:  # it will fail when it is run, with a better message
        return set()


@lru_cache(maxsize=512)
def is_stub(node: ast.stmt) -> bool:
    """Whether a function or class is still as it was handed out: it raises and never returns."""
    inside = list(ast.walk(node))
    return not any(isinstance(n, ast.Return) for n in inside) and any(
        isinstance(n, ast.Raise) and "NotImplementedError" in ast.dump(n) for n in inside
    )


def _is_literal(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    try:
        ast.literal_eval(node.value)
    except (ValueError, TypeError):
        return False
    return True


def _is_answer(node: ast.stmt, exercises: set[str]) -> bool:
    return isinstance(node, _DEFINITION) and node.name in exercises


def _statements(
    cells: list[Cell], broken: dict[str, str], notes: list[str]
) -> Iterator[tuple[str, Statement, ast.stmt]]:
    for number, cell in enumerate(cells, 1):
        kind = role(cell)
        if kind not in ("setup", "answer", "added", "demo"):
            continue
        name = f"cell {number}" if kind == "added" else cell_name(cell)
        try:
            source = to_python(cell["source"])
            body = parse(source) or ast.parse(source).body
        except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
            broken[name] = f"{type(error).__name__}: {error}".replace("<unknown>, ", "")
            continue
        for index, node in enumerate(body):
            if kind == "demo" and not isinstance(node, _IMPORT):
                continue
            if "get_ipython()" in source and not isinstance(node, _DEFINITION):  # noqa: SIM102
                if "get_ipython()" in ast.unparse(node):
                    notes.append("skipped a % or ! command")
                    continue
            yield kind, Statement(name, source, index, kind == "setup"), node


def definitions(notebook: Notebook) -> Definitions:
    """Choose what to run: set-up cells, answer cells, and the helpers in added cells.

    A helper is an import, a function, a class, a literal assignment, or a statement that sets a
    name which other definitions read. It may not replace a provided name or a written answer.
    """
    broken: dict[str, str] = {}
    notes: list[str] = []
    found = list(_statements(notebook["cells"], broken, notes))
    exercises = {cell_name(cell) for cell in notebook["cells"] if role(cell) == "answer"}
    owned = {name for kind, _, node in found if kind in ("setup", "answer") for name in binds(node)}
    owned |= exercises

    losers, conflicts = set(), []
    for exercise in sorted(exercises):
        rivals = [(statement, node) for _, statement, node in found if _is_answer(node, {exercise})]
        written = [rival for rival in rivals if not is_stub(rival[1])]
        in_place = [rival for rival in written if rival[0].cell == exercise]
        if written:
            winner, answer = (in_place or written)[-1]
            losers |= {statement for statement, _ in rivals if statement != winner}
            if any(s.cell != winner.cell and ast.dump(n) != ast.dump(answer) for s, n in written):
                conflicts.append(exercise)
            if not in_place:
                notes.append(f"took {exercise} from outside its answer cell")

    kept, spare = {}, {}
    for kind, statement, node in found:
        names = binds(node)
        if statement in losers:
            continue
        if kind == "demo":
            if not names & owned:
                spare[statement] = node
        elif kind != "added" or isinstance(node, _IMPORT) or _is_answer(node, exercises):
            kept[statement] = node
        elif isinstance(node, _DEFINITION):
            if not names & owned:
                kept[statement] = node
        elif not names & (owned | set(dir(builtins))):
            (kept if _is_literal(node) else spare)[statement] = node
    # Only what the answers reach, so that a scratch function cannot pull in a scratch run.
    reached = [node for kind, _, node in found if kind == "answer" or _is_answer(node, exercises)]
    helpers = {s: n for kind, s, n in found if s in spare or (kind == "added" and s in kept)}
    while reached and spare:
        wanted = _reads(reached.pop())
        for statement in [s for s, node in helpers.items() if binds(node) & wanted]:
            kept[statement] = node = helpers.pop(statement)
            reached.append(node)

    # Added imports go first: there they serve every cell, and cannot replace anything.
    ordered = sorted(
        (entry for entry in found if entry[1] in kept),
        key=lambda entry: not (entry[0] in ("added", "demo") and isinstance(entry[2], _IMPORT)),
    )
    return Definitions([s for _, s, _ in ordered], broken, list(dict.fromkeys(notes)), conflicts)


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


def locate(name: str, folder: Path = Path()) -> Path:
    """A file of Part 2: in this folder, as in the handout, or in a checkout's parser/."""
    here, beside = folder / name, folder / ".." / "parser" / name
    return beside if not here.exists() and beside.exists() else here


def load_answers(path: str | Path) -> ModuleType:
    """Run the definitions of a notebook, as it was last saved, and return them as attributes."""
    path = Path(path)
    if path.stem in DEFINED:
        return DEFINED[path.stem]
    found, module = definitions(read_notebook(path)), new_module(path.stem)
    faults, waiting = dict(found.broken), found.statements
    for _ in range(2):  # a helper may stand below the cell that needs it
        failed = []
        for statement in waiting:
            try:
                execute(statement, vars(module))
            except Exception as error:
                failed.append((statement, f"{type(error).__name__}: {error}"))
        waiting = [statement for statement, _ in failed]
    faults |= {statement.cell: fault for statement, fault in failed}

    def explain(name: str) -> None:
        causes = "".join(f"\n  {cell}: {fault}" for cell, fault in faults.items())
        raise MissingAnswer(f"{path} does not define {name}. Is it saved?{causes}")

    vars(module)["__getattr__"] = explain
    return module


class MissingAnswer(Plain, AttributeError):
    """A notebook lacks a name that a later notebook asked for."""
