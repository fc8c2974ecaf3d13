"""Running statements in this process, with the student's names kept apart from the course's."""

import __future__

import ast
import builtins
import inspect
import linecache
import sys
from collections.abc import Callable, Collection
from types import ModuleType
from typing import Any, NamedTuple

from assignment2.clock import within
from assignment2.notebook.statements import Statement, binds

_FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_BUILTINS = {name for name in vars(builtins) if not name.startswith("__")}


class Fault(NamedTuple):
    """Why a statement did not run to its end."""

    text: str
    #: True if it was stopped at a limit. It did not raise an error, and is not run again.
    is_left_out: bool = False


def left_out(cause: object) -> Fault:
    return Fault(f"the cell was stopped, because {cause}", is_left_out=True)


def raised(statement: Statement, error: BaseException) -> Fault:
    return Fault(f"line {statement.node.lineno}: {type(error).__name__}: {str(error)[:300]}")


def new_module(name: str) -> ModuleType:
    """An empty namespace for a notebook, registered so that dataclasses and pickle work in it."""
    module = sys.modules[f"answers_{name}"] = ModuleType(f"answers_{name}")
    return module


def execute(statement: Statement, namespace: dict[str, object]) -> Any:
    """Run one statement, with tracebacks that show the cell's own lines. Return its value."""
    file, node = f"<{namespace['__name__']}: {statement.cell}>", statement.node
    linecache.cache[file] = (0, None, statement.source.splitlines(keepends=True), file)
    if isinstance(node, ast.Expr):
        code = compile(ast.Expression(node.value), file, "eval", _FLAGS)
    else:
        code = compile(ast.Module([node], []), file, "exec", _FLAGS)
    if code.co_flags & inspect.CO_COROUTINE:
        import asyncio

        return asyncio.run(eval(code, namespace))
    return eval(code, namespace)


def why_failed(
    statement: Statement, run: Callable[[Statement], object], seconds: float
) -> Fault | None:
    """Run a statement within an allowance. Return None if that worked."""
    try:
        is_done = within(seconds, lambda: run(statement))
    except (Exception, SystemExit) as error:
        return raised(statement, error)
    return None if is_done else left_out(f"it ran for over {seconds:.2g} s")


class Namespaces:
    """A notebook's two namespaces. The set-up and the tests run in the course's."""

    def __init__(self, module: ModuleType, answers: Collection[str]) -> None:
        self.own = vars(module)
        self._fixed = _BUILTINS - set(answers)
        self._provided: dict[str, Any] = {}
        self.course: dict[str, Any] = {}

    def refresh(self) -> None:
        """Give the course the student's names, but for any that are Python's or the set-up's."""
        self.course.clear()  # in place, because the set-up's functions hold it
        self.course.update({k: v for k, v in self.own.items() if k not in self._fixed})
        self.course.update(self._provided)

    def run(self, statement: Statement) -> None:
        if not statement.provided:
            if (value := execute(statement, self.own)) is not None and statement.ends_its_cell:
                self.own["_"] = value
            return
        self.refresh()
        before = dict(self.course)
        execute(statement, self.course)
        changed = {k for k, v in self.course.items() if k not in before or before[k] is not v}
        for name in changed | (binds(statement.node) & self.course.keys()):
            self._provided[name] = self.course[name]
            self.own.setdefault(name, self.course[name])

    def share(self, statement: Statement) -> None:
        """Give the student what a public statement of a test has just set."""
        self.own.update({k: self.course[k] for k in binds(statement.node) & self.course.keys()})
