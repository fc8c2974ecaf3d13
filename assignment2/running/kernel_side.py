"""The kernel's side of a run: it runs a notebook's statements, and its tests."""

import gc
import importlib
import importlib.util
import io
import json
import pickle
import random
import re
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from IPython.core.interactiveshell import ExecutionInfo

from assignment2.checks.core import CheckFailed, Kind, Mistake, Verdict, as_mistake
from assignment2.exceptions import BadInput
from assignment2.notebook.script import Script
from assignment2.notebook.statements import Statement, binds, imported, statements_of, to_python
from assignment2.running.names import Fault, Names, execute, new_module, raised, why_failed
from assignment2.running.shell import shell

#: `load_answers` looks here first: the notebooks whose definitions have been run,
DEFINED: dict[str, ModuleType] = {}
#: and then the submission's scripts.
SCRIPTS: dict[str, Script] = {}
#: What the set-up cells of those in DEFINED made. Tests see these even if a name was reused.
_provided: dict[str, dict[str, Any]] = {}
#: The notebook that is being run as Jupyter would.
_running: dict[str, Names] = {}
#: What tests rely on, as it was before any of the student's code could change it.
_pristine: dict[Any, dict[str, Any]] = {}
_GUARDED = re.compile(r"assignment2.*|builtins|math|numpy(\.testing)?|scipy\.special|torch")
#: Answers work on a Configuration, so its class is theirs to extend.
_GUARDED_CLASSES = re.compile(r"assignment2\.(?!transitions|running|notebook|commands).*")


def _guard_imports(statement: Statement) -> None:
    """A module that the set-up imports from beside the notebooks holds the course's own checks."""
    for name in imported([statement.node]) - _pristine.keys():
        if Path(getattr(sys.modules.get(name), "__file__", None) or "/").parent == Path.cwd():
            _pristine[name] = dict(vars(sys.modules[name]))


def _restore_modules() -> None:
    for name in [
        n for n in sys.modules.keys() - {__name__} if n in _pristine or _GUARDED.fullmatch(n)
    ]:
        if name not in _pristine:
            _pristine[name] = dict(vars(sys.modules[name]))
            values = _pristine[name].values() if _GUARDED_CLASSES.fullmatch(name) else ()
            classes = [v for v in values if isinstance(v, type) and v.__module__ == name]
            _pristine.update({cls: dict(vars(cls)) for cls in classes})
        vars(sys.modules[name]).update(_pristine[name])
    for cls in (key for key in _pristine if isinstance(key, type)):
        for name, value in _pristine[cls].items():
            if vars(cls).get(name) is not value:
                setattr(cls, name, value)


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


def prepare(imports: list[str]) -> None:
    """Do what every start would otherwise repeat. An import that fails will fail again, aloud."""
    shell()
    for source in imports:
        with suppress(Exception):
            exec(source, {})
    # A generator made without a seed draws one from `random`, so that reruns agree.
    vars(np.random.bit_generator)["randbits"] = random.getrandbits
    _restore_modules()
    gc.freeze()  # or each start would search all of torch's objects for garbage, again and again


def begin() -> None:
    """Put the folder where Jupyter has it, after Python's own modules and before the packages."""
    packages = [i for i, entry in enumerate(sys.path) if entry.endswith("-packages")]
    sys.path.insert(packages[0] if packages else len(sys.path), "")
    sys.dont_write_bytecode = True
    _seed()


def _seed() -> None:
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(0)
        torch.set_grad_enabled(True)


def open_script(name: str, scripts: str) -> None:
    SCRIPTS.update(pickle.loads(bytes.fromhex(scripts)))
    _running[name] = Names(shell().user_module, SCRIPTS[name].answers)


def step(name: str, fields: dict[str, Any], seconds: float) -> Fault | None:
    """Run one statement of the script; return why it failed, or nothing."""
    statement, ipython = Statement(**fields), shell()
    if statement.provided:
        _restore_modules()
    elif statement.index == 0:  # the files may have changed, and %autoreload listens for this
        importlib.invalidate_caches()
        info = ExecutionInfo(statement.source, False, False, True, None)
        ipython.events.trigger("pre_run_cell", info)

    def run(statement: Statement) -> None:
        value = _running[name].run(statement)
        if statement.provided:
            _guard_imports(statement)
        if statement.ends_its_cell:
            if value is not None:
                ipython.displayhook.update_user_ns(value)  # `_`
            ipython.events.trigger("post_execute")

    try:
        return why_failed(statement, run, seconds)
    except BaseException as error:
        return raised(statement, error)


def lacking(modules: list[str]) -> list[str]:
    """Those that cannot be imported here."""

    def is_here(module: str) -> bool:
        with suppress(Exception):
            return module in sys.modules or bool(importlib.util.find_spec(module))
        return False

    return [module for module in modules if not is_here(module)]


def is_a_librarys(name: str, exercise: str) -> bool:
    """Whether an answer's name now means a ready-made function, as after `import *`."""
    with suppress(Exception):
        value = (_running[name].own if name in _running else vars(DEFINED[name]))[exercise]
        module = sys.modules[value.__module__]
        is_installed = "-packages" in str(module.__file__)
        return is_installed and getattr(module, value.__name__) is value
    return False


def open_notebook(name: str) -> None:
    DEFINED[name], _provided[name] = new_module(name), {}
    _seed()


def define(name: str, fields: dict[str, Any]) -> str:
    """Run one statement of the definitions; return its error, or nothing."""
    statement, namespace = Statement(**fields), vars(DEFINED[name])
    try:
        if statement.provided:
            namespace.update(_provided[name])
        execute(statement, namespace)
    except BaseException as error:
        return raised(statement, error).text
    if statement.provided:
        _guard_imports(statement)
        _restore_modules()
        _provided[name] |= {k: namespace[k] for k in binds(statement.node) if k in namespace}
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
    names, reports = _running.get(name), []
    namespace = names.course() if names else vars(DEFINED[name]) | _provided[name]
    _restore_modules()
    _seed()
    _Discard.last = ""
    for statement in statements_of("test", to_python(source)):
        hidden = statement.node.lineno in hidden_lines
        try:
            execute(statement, namespace)
        except CheckFailed as failure:
            reports.append({"hidden": hidden, "verdicts": [asdict(v) for v in failure.verdicts]})
        except BaseException as error:
            verdict = _verdict(error, source.split("\n")[statement.node.lineno - 1])
            return [*reports, {"hidden": hidden, "verdicts": [asdict(verdict)]}]
        if names and not hidden:
            names.share(statement)
    return reports
