"""The functions that the judge calls in the kernel.

The kernel is the student's process, so nothing here decides a score.
"""

import importlib
import importlib.util
import pickle
import sys
from contextlib import suppress
from typing import Any

from IPython.core.interactiveshell import ExecutionInfo

from assignment2.notebook.statements import Statement
from assignment2.running.answers import SCRIPTS
from assignment2.running.names import Fault, Namespaces, raised, why_failed
from assignment2.running.outcomes import Report, seed_everything, try_statement
from assignment2.running.shell import shell
from assignment2.running.wire import Printed

_names: Namespaces


def open_script(name: str, scripts: str) -> None:
    """Prepare the kernel to run a notebook.

    `scripts` has every notebook's script, pickled, in hex. The working folder goes on `sys.path`
    where Jupyter has it: after Python's own modules and before the packages.
    """
    global _names
    packages = [i for i, entry in enumerate(sys.path) if entry.endswith("-packages")]
    sys.path.insert(packages[0] if packages else len(sys.path), "")
    SCRIPTS.update(pickle.loads(bytes.fromhex(scripts)))
    _names = Namespaces(shell().user_module, SCRIPTS[name].answers)
    seed_everything()


def step(fields: dict[str, Any], seconds: float) -> Fault | None:
    """Run one statement of the notebook. Return why it failed, or None."""
    statement, ipython = Statement(**fields), shell()
    if not statement.provided and statement.index == 0:
        importlib.invalidate_caches()  # the files may have changed, and %autoreload listens too
        info = ExecutionInfo(statement.source, False, False, True, None)
        ipython.events.trigger("pre_run_cell", info)

    def run(statement: Statement) -> None:
        _names.run(statement)
        if statement.ends_its_cell:
            ipython.events.trigger("post_execute")

    try:
        return why_failed(statement, run, seconds)
    except BaseException as error:
        return raised(statement, error)


def begin_test() -> None:
    """Give the next test the student's latest names, and reset the random seeds."""
    _names.refresh()
    seed_everything()
    Printed.last = ""


def test(fields: dict[str, Any]) -> list[Report]:
    """Run one statement of a public test."""
    reports = try_statement(statement := Statement(**fields), _names.course)
    _names.share(statement)
    return reports


def values_of(names: list[str]) -> dict[str, Any]:
    """Return the values of those of these names that are defined."""
    return {name: _names.course[name] for name in names if name in _names.course}


def last_printed() -> str:
    return Printed.last


def lacking(modules: list[str]) -> list[str]:
    """Return the modules that cannot be imported here."""

    def is_here(module: str) -> bool:
        with suppress(Exception):
            return module in sys.modules or bool(importlib.util.find_spec(module))
        return False

    return [module for module in modules if not is_here(module)]
