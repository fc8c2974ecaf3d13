"""The kernel's side of a run: it defines a notebook's names and runs its tests."""

import ast
import io
import json
import random
import re
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import asdict
from types import ModuleType
from typing import Any

import numpy as np

from assignment2.checks.core import CheckFailed, Kind, Mistake, Verdict, as_mistake
from assignment2.exceptions import BadInput
from assignment2.runtime.answers import execute, new_module
from assignment2.runtime.definitions import Statement, binds

#: The notebooks that have been defined here, which is where `load_answers` looks first.
DEFINED: dict[str, ModuleType] = {}
#: What the set-up cells defined. Tests see these even if the student has reused a name.
_provided: dict[str, dict[str, Any]] = {}
#: The modules that tests rely on, as they were before any of the student's code could change them.
_pristine: dict[str, dict[str, Any]] = {}
_GUARDED = re.compile(r"assignment2.*|builtins|math|numpy(\.testing)?|scipy\.special")


def _restore_modules() -> None:
    for name in filter(_GUARDED.fullmatch, sys.modules.keys() - {__name__}):
        names = vars(sys.modules[name])
        names.update(_pristine.setdefault(name, dict(names)))


class _Discard(io.StringIO):
    last = ""

    def write(self, text: str) -> int:
        _Discard.last = text[-200:].strip() or _Discard.last
        return len(text)


def last_printed() -> str:
    return _Discard.last


def dispatch(function: str, arguments: str, _dumps: Any = json.dumps) -> str:
    with redirect_stdout(_Discard()), redirect_stderr(_Discard()):
        return str(_dumps(globals()[function](*json.loads(arguments))))


def begin() -> None:
    """A generator made without a seed draws one from `random`, so that reruns agree."""
    vars(np.random.bit_generator)["randbits"] = random.getrandbits
    _restore_modules()
    _seed()


def _seed() -> None:
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
        torch.set_grad_enabled(True)


def open_notebook(name: str) -> None:
    DEFINED[name], _provided[name] = new_module(name), {}
    _seed()


def define(name: str, fields: dict[str, Any]) -> str:
    """Run one statement of the definitions; return its error, or nothing."""
    statement, namespace = Statement(**fields), vars(DEFINED[name])
    node = ast.parse(statement.source).body[statement.index]
    try:
        if statement.provided:
            namespace.update(_provided[name])
        execute(statement, namespace)
    except BaseException as error:
        return f"line {node.lineno}: {type(error).__name__}: {str(error)[:300]}"
    if statement.provided:
        _restore_modules()
        _provided[name] |= {key: namespace[key] for key in binds(node) if key in namespace}
    return ""


def _verdict(error: BaseException, line: str) -> Verdict:
    """For an exception that is not a check's, raised by this line of a test."""
    mistake = as_mistake(error)
    if mistake.kind == Kind.UNUSABLE:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")[:400]
        mistake = Mistake(Kind.FAILED, "the test failed.", "", line, cause)
        if isinstance(error, NameError):
            mistake = Mistake(Kind.UNDEFINED, f"{error}.")
        elif isinstance(error, BadInput):
            mistake = Mistake(Kind.MISSING_FILE, "a file that it needs is missing.", "", str(error))
    return Verdict("", 1, False, mistake.kind, mistake.headline, mistake.hint, mistake.details)


def test(name: str, source: str, hidden_lines: list[int]) -> list[dict[str, Any]]:
    """Run a test cell to its end, and return a report for each statement that failed.

    A failed check gives a verdict on each property, so the next statement still runs. Any other
    exception fails the whole cell.
    """
    namespace = vars(DEFINED[name]) | _provided[name]
    reports = []
    _restore_modules()
    _seed()
    for index, node in enumerate(ast.parse(source).body):
        hidden = node.lineno in hidden_lines
        try:
            execute(Statement("test", source, index), namespace)
        except CheckFailed as failure:
            reports.append({"hidden": hidden, "verdicts": [asdict(v) for v in failure.verdicts]})
        except BaseException as error:
            verdict = _verdict(error, source.split("\n")[node.lineno - 1])
            return [*reports, {"hidden": hidden, "verdicts": [asdict(verdict)]}]
    return reports
