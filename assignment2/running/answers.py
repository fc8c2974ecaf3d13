"""`load_answers`: how a later notebook gets the answers that ticked in an earlier one."""

import io
import os
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, redirect_stderr, redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np

from assignment2.exceptions import Explained
from assignment2.notebook.cells import rebuild
from assignment2.notebook.notebooks import read_notebook
from assignment2.notebook.released import master_of
from assignment2.notebook.script import Script, Stand
from assignment2.notebook.statements import IMPORT, Statement, reached
from assignment2.running.names import Fault, Names, define_all, execute, new_module, why_failed

#: CPU seconds for an import, for a statement that an answer seems to need, for any other
#: statement, and for all those others together.
_IMPORTING, _NEEDED, _OTHER, _ALL_OTHERS = 180, 10, 0.5, 3
#: Loading a notebook must not run its commands again, nor write over its files.
_OUTWARD = re.compile(r"get_ipython\(\)\.(system\(|run_cell_magic\('(writefile|file|bash|sh)')")
_IS_MAIN = re.compile(r"""__name__ *== *["']__main__["']""")


class MissingAnswer(Explained, AttributeError):
    """A notebook lacks a name that a later notebook asked for."""


def locate(name: str, folder: Path = Path()) -> Path:
    """An earlier part's file: in this folder, as in the handout, or in its own in a checkout."""
    places = [folder / name, *(folder / ".." / part / name for part in ("parser", "word2vec_math"))]
    return next(filter(Path.exists, places), places[0])


@contextmanager
def _leaving_no_trace(folder: Path) -> Iterator[None]:
    """What one notebook prints, and the global settings that it changes, stay out of the next."""
    with ExitStack() as stack:
        stack.callback(os.chdir, Path.cwd())
        stack.callback(np.seterr, **np.geterr())
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_default_dtype, torch.get_default_dtype())
            stack.callback(torch.set_grad_enabled, torch.is_grad_enabled())
        if any(folder.glob("*.py")) and str(folder.resolve()) not in sys.path:
            sys.path.append(str(folder.resolve()))
        for context in (redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO())):
            stack.enter_context(context)
        stack.enter_context(warnings.catch_warnings())
        yield


class _Loader:
    """Runs parts of one notebook in this process, spending little time on its experiments."""

    def __init__(self, path: Path, script: Script) -> None:
        self.path, self.script = path, script
        places = [(e, stand) for e in script.answers for stand in self._places(e)]
        real = [(e, stand) for e, stand in places if not (stand and stand.is_late)]
        self._needed = {s.code for e, stand in real for s in self._behind(e, stand)}
        self._spare: float = _ALL_OTHERS
        self._left_out: dict[str, str] = {}

    def _places(self, exercise: str) -> Sequence[Stand | None]:
        """Training comes first, because a checkpoint fits only the code that made it."""
        training = [s for s in self.script.stands() if "slow" in s.tags and not s.is_late]
        return [*training[:1], *self.script.stands(exercise)] or [None]

    def _behind(self, exercise: str, stand: Stand | None) -> list[Statement]:
        return reached(self.script.before(stand), [exercise])

    def _run(self, run: Callable[[Statement], object], module: ModuleType, s: Statement) -> str:
        seconds: float = _NEEDED if s.code in self._needed else _OTHER
        if s.provided or isinstance(s.node, IMPORT):
            seconds = _IMPORTING
        elif seconds == _OTHER and self._spare <= 0:
            seconds = 0
        if s.code in self._left_out or _OUTWARD.search(s.code):
            return self._left_out.get(s.code, "")
        magics, started = nullcontext(), time.process_time()
        if "get_ipython" in s.code:
            from assignment2.running.shell import magics_in

            magics = magics_in(module)  # type: ignore[assignment]
        with magics:
            fault = why_failed(replace(s, source=_IS_MAIN.sub("True", s.source)), run, seconds)
        if fault and fault.is_left_out:
            self._left_out[s.code] = fault.text
        if seconds == _OTHER:
            self._spare -= _OTHER if s.code in self._left_out else time.process_time() - started
        return fault.text if fault else ""

    def definitions(self) -> tuple[ModuleType, dict[str, str]]:
        module = new_module(self.path.stem)
        define = partial(self._run, partial(execute, namespace=vars(module)), module)
        with _leaving_no_trace(self.path.parent):
            return module, self.script.broken | define_all(self.script.definitions, define)

    def _ways(self, exercise: str, is_checked: bool) -> Iterator[tuple[list[Statement], bool]]:
        """Statements to run, and whether an error ends its cell. The cheap guess goes first."""
        for stand in self._places(exercise):
            before, behind = self.script.before(stand), set(self._behind(exercise, stand))
            if is_checked:
                yield [s for s in before if s.provided or s in behind], False
            yield before, False
            yield before, True

    def _names(self, exercise: str, statements: list[Statement], ends_cells: bool) -> Names:
        names, ended = Names(new_module(f"{self.path.stem}_{exercise}"), self.script.answers), set()

        def run(statement: Statement) -> None:
            if (value := names.run(statement)) is not None and statement.ends_its_cell:
                names.own["_"] = value

        for s in statements:
            is_run = s.provided or s.cell not in ended
            if is_run and self._run(run, names.module, s) and ends_cells:
                ended.add(s.cell)
        return names

    def _why_it_fails(self, names: Names, check: Stand) -> Fault | None:
        run = partial(execute, namespace=names.course())
        return next(filter(None, (why_failed(s, run, _NEEDED) for s in check.statements)), None)

    def answer(self, exercise: str, defined: ModuleType) -> object | None:
        """The one that passes its check or, if none does, the one that the check saw."""
        if all(self.script.is_plain(stand, {exercise}) for stand in self._places(exercise)):
            return None
        check = next((s for s in self.script.stands(exercise) if "slow" not in s.tags), None)
        seen = []
        for statements, ends_cells in self._ways(exercise, bool(check)):
            with _leaving_no_trace(self.path.parent):
                names = self._names(exercise, statements, ends_cells)
                fault = self._why_it_fails(names, check) if check else None
            if not fault or fault.is_left_out:
                return names.own.get(exercise)
            seen.append(None if "NameError" in fault.text else names.own.get(exercise))
        names.own[exercise] = vars(defined).get(exercise)
        with _leaving_no_trace(self.path.parent):
            return seen[1] if check and self._why_it_fails(names, check) else None


def load_answers(path: str | Path) -> ModuleType:
    """The answers of a notebook, as it was last saved, and its other definitions, as attributes."""
    path, kernel_side = Path(path), sys.modules.get(f"{__package__}.kernel_side")
    if kernel_side and path.stem in kernel_side.DEFINED:
        return kernel_side.DEFINED[path.stem]
    if not (script := kernel_side and kernel_side.SCRIPTS.get(path.stem)):
        notebook = read_notebook(path := locate(path.name, path.parent))
        script = rebuild(master_of(path, notebook), notebook).script
    loader = _Loader(path, script)
    module, faults = loader.definitions()
    answers = {exercise: loader.answer(exercise, module) for exercise in script.answers}
    vars(module).update({name: answer for name, answer in answers.items() if answer is not None})

    def explain(name: str) -> None:
        causes = "".join(f"\n  {cell}: {fault}" for cell, fault in faults.items())
        raise MissingAnswer(f"{path} does not define {name}. Is it saved?{causes}")

    vars(module)["__getattr__"] = explain
    return module
