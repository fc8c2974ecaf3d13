"""`load_answers`: how a later notebook gets the answers of an earlier one."""

import io
import os
import re
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from assignment2.exceptions import Explained
from assignment2.notebook.cells import rebuild
from assignment2.notebook.notebooks import read_notebook
from assignment2.notebook.released import source_notebook_for
from assignment2.notebook.script import Script
from assignment2.running.names import Namespaces, new_module, why_failed
from assignment2.running.reading import RunProgress

#: In a kernel, the submission's scripts by notebook. `load_answers` uses them in place of files.
SCRIPTS: dict[str, Script] = {}
#: CPU seconds for a statement that an answer seems to need, and for an experiment.
_NEEDED, _OTHER = 30, 1
#: Shell commands and magics that write files, which loading a notebook must not run again.
_OUTWARD = re.compile(r"get_ipython\(\)\.(system\(|run_cell_magic\('(writefile|file|bash|sh)')")
_IS_MAIN = re.compile(r"""__name__ *== *["']__main__["']""")
_loading: dict[str, ModuleType] = {}


class MissingAnswer(Explained, AttributeError):
    """A notebook lacks a name that a later notebook asked for."""


def locate(name: str, folder: Path = Path()) -> Path:
    """Return the path of a file from an earlier part of the assignment.

    It is in `folder` in the handout, and in that part's own folder in a checkout.
    """
    places = [folder / name, *(folder / ".." / part / name for part in ("parser", "word2vec_math"))]
    return next(filter(Path.exists, places), places[0])


@contextmanager
def _leaving_no_trace(folder: Path, module: ModuleType, has_magics: bool) -> Iterator[None]:
    """Hide a loaded notebook's output, and afterwards restore the global settings it changed."""
    with ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        stack.callback(np.seterr, **np.geterr())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            stack.callback(torch.set_grad_enabled, torch.is_grad_enabled())
        if any(folder.glob("*.py")) and str(folder.resolve()) not in sys.path:
            sys.path.append(str(folder.resolve()))
        if has_magics or "ipykernel" in sys.modules:
            from assignment2.running.shell import borrowing_the_shell

            stack.enter_context(borrowing_the_shell(module))
        for context in (redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO())):
            stack.enter_context(context)
        stack.enter_context(warnings.catch_warnings())
        yield


def _run(script: Script, module: ModuleType, folder: Path) -> tuple[Namespaces, dict[str, str]]:
    """Run a script in `module`. Return its namespaces, and the error in each cell that has one."""
    names, reading = Namespaces(module, script.answers), RunProgress(script, _NEEDED, _OTHER)
    statements = [s for s in script.before() if not _OUTWARD.search(s.code)]
    with _leaving_no_trace(folder, module, any("get_ipython" in s.code for s in statements)):
        for statement in (s for s in statements if not reading.is_skipped(s)):
            as_main = replace(statement, source=_IS_MAIN.sub("True", statement.source))
            started = time.process_time()
            fault = why_failed(as_main, names.run, reading.seconds_for(statement))
            reading.note(statement, fault, time.process_time() - started)
    names.refresh()
    return names, script.broken | reading.cell_faults()


def load_answers(path: str | Path) -> ModuleType:
    """Run a notebook as it was last saved, and return a module with the names that it defines.

    Tests and demonstrations are skipped. Names from the course's set-up keep the course's values.
    """
    if (path := Path(path)).stem in _loading:  # two notebooks load each other
        return _loading[path.stem]
    if not (script := SCRIPTS.get(path.stem)):
        notebook = read_notebook(path := locate(path.name, path.parent))
        script = rebuild(source_notebook_for(path, notebook), notebook).script
    module = _loading[path.stem] = new_module(path.stem)
    try:
        names, faults = _run(script, module, path.parent)
    finally:
        del _loading[path.stem]

    def explain(name: str) -> None:
        causes = "".join(f"\n  {cell}: {fault}" for cell, fault in faults.items())
        raise MissingAnswer(f"{path} does not define {name}. Is it saved?{causes}")

    vars(answers := ModuleType(module.__name__)).update(names.course, __getattr__=explain)
    return answers
