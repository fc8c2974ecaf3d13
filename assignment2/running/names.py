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
    #: True if the statement was stopped at a limit, and raised no error. It is not run again.
    is_left_out: bool = False


def left_out(cause: object) -> Fault:
    """Return the fault for a statement that was stopped at a limit."""
    return Fault(f"the cell was stopped, because {cause}", is_left_out=True)


def raised(statement: Statement, error: BaseException) -> Fault:
    """Return the fault for a statement that raised an error."""
    return Fault(f"line {statement.node.lineno}: {type(error).__name__}: {str(error)[:300]}")


def new_module(name: str) -> ModuleType:
    """Return an empty module for a notebook, registered so that dataclasses and pickle work."""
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
    """Run a statement with a time limit. Return why it failed, or None if it worked."""
    try:
        is_done = within(seconds, lambda: run(statement))
    except (Exception, SystemExit) as error:
        return raised(statement, error)
    return None if is_done else left_out(f"it ran for over {seconds:.2g} s")


class Namespaces:
    """A notebook's two namespaces: `own` for the student's code, `course` for set-up and tests."""

    def __init__(self, module: ModuleType, answers: Collection[str]) -> None:
        self.own = vars(module)
        self._fixed = _BUILTINS - set(answers)
        self._provided: dict[str, Any] = {}
        self.course: dict[str, Any] = {}

    def refresh(self) -> None:
        """Copy the student's names to `course`, except any that shadow builtins or the set-up."""
        self.course.clear()  # in place, because the set-up's functions hold it
        self.course.update({k: v for k, v in self.own.items() if k not in self._fixed})
        self.course.update(self._provided)

    def run(self, statement: Statement) -> None:
        """Run a statement in its namespace. The student also gets the names that set-up defines."""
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
        """Copy the names that a test's public statement has just set to the student's namespace."""
        self.own.update({k: self.course[k] for k in binds(statement.node) & self.course.keys()})
