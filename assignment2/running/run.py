"""Running a submission's tests. `check`, grading, `try` and the audit all do it with this."""

import errno
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

from assignment2.cases import leave_in
from assignment2.checks.core import Kind
from assignment2.notebook.copies import Submission
from assignment2.notebook.dealing import NAME, slots
from assignment2.notebook.notebooks import Cell, Role, with_needed
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.notebook.statements import reached
from assignment2.notebook.uses import packages_used
from assignment2.running.kernel import Kernel, Stopped
from assignment2.running.outcomes import Outcome
from assignment2.running.readings import Budget, Run, ScriptRun, Timing

#: Given a test and a way to run it, returns its outcome. The gate is scored in this way.
Around = Callable[[Cell, Callable[[], Outcome]], Outcome]
_LIMITS = {Kind.TIMEOUT, Kind.MEMORY, Kind.DISK, Kind.PROCESSES, Kind.CRASH}
_UNANSWERED = {Kind.NOT_STARTED, Kind.UNDEFINED}
_NOT_IMPORTED = re.compile(r"\b(ModuleNotFound|Import)Error: .*")
_NO_CASE = f"there is no case for it to answer, because {NAME} has no name."


@dataclass
class Findings:
    tests: dict[str, Outcome] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    review: list[ReviewFlag] = field(default_factory=list)


class _Try(NamedTuple):
    outcome: Outcome
    #: Whether it was the notebook as written, with the test where it stands.
    is_as_written: bool


def _best(tries: Sequence[_Try]) -> _Try:
    """The highest. Among equals, the first that has most to say about the answer."""

    def rank(each: _Try) -> tuple[float, bool, bool]:
        outcome = each.outcome
        return outcome.share, outcome.passes_in_public, not _UNANSWERED & set(outcome.kinds)

    return max(tries, key=rank)


class SubmissionRun:
    """Puts the student's own files in the kernel's folder, and runs a notebook at a time."""

    def __init__(
        self,
        kernel: Kernel,
        submission: Submission,
        timing: Timing,
        around: Around = lambda cell, run: run(),
    ) -> None:
        self.kernel, self.submission, self.timing, self.around = kernel, submission, timing, around
        # Experiments have a budget of their own, so that they cannot starve the tests.
        self._budgets = Budget(kernel, timing.total), Budget(kernel, timing.total)
        renamed = {
            PurePosixPath(f).stem: submission.scripts[n] for n, f in submission.files.items()
        }
        self._scripts = renamed | submission.scripts
        for name, content in submission.own_files.items():
            (kernel.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (kernel.folder / name).write_bytes(content)
        self._personal = slots(submission.notebooks)
        if self._personal:
            leave_in(kernel.folder, submission.cases)

    def _script_run(self, name: str, ends_cells: bool = False) -> ScriptRun:
        needed = with_needed(name, self.submission.notebooks.get)
        imports = [code for each in needed for code in self._scripts[each].imports]
        return ScriptRun(self._scripts, name, imports, self.timing, *self._budgets, ends_cells)

    def _is_worth_a_second_try(self, run: ScriptRun, cell: Cell, first: Outcome) -> bool:
        """A quick test always is. A costly one is not, if it would only run the same code."""
        if "slow" not in cell.tags and not _LIMITS & set(first.kinds):
            return True
        stand = run.script.stands(cell.exercise)[0]
        needed = with_needed(run.name, self.submission.notebooks.get) if "slow" in cell.tags else {}
        others = [self._scripts[name] for name in needed if name != run.name]
        is_plain = all(script.is_plain(None, set(script.answers)) for script in others)
        return bool(run.faults) or not is_plain or not run.script.is_plain(stand, stand.reads)

    def _tries(self, first: ScriptRun, cells: dict[str, Cell]) -> dict[str, list[_Try]]:
        """As written; then with each error ending its cell; then on the definitions alone."""
        tries: dict[str, list[_Try]] = defaultdict(list)

        def is_open(exercise: str) -> bool:
            if exercise not in cells:
                return False
            if "challenge" in cells[exercise].tags:  # another try would be another draw on test
                return not any(t.outcome.passes_in_public for t in tries[exercise])
            return all(t.outcome.share < 1 for t in tries[exercise])

        def attempt(cell: Cell, test: Callable[[], Outcome], is_as_written: bool) -> None:
            outcome, about = self.around(cell, test), (first.name, cell.exercise)
            may_gain = outcome.share > 0 and not is_as_written
            if not (may_gain and self.kernel.call(self.timing.test, "is_a_librarys", *about)):
                tries[cell.exercise].append(_Try(outcome, is_as_written))

        def go_through(run: ScriptRun) -> None:
            for stand in run.script.stands():
                if is_open(stand.exercise):
                    cell = cells[stand.exercise]
                    attempt(cell, partial(run.test, stand, cell), not stand.is_late)

        go_through(first)
        self._write_late_files(first)
        if not all(statement.ends_its_cell for statement in first.faults):
            go_through(self._script_run(first.name, ends_cells=True))
        second = Run(self.kernel, self.submission.notebooks, self.timing, self._budgets[0])
        for exercise in filter(is_open, cells):
            cell = cells[exercise]
            if self._is_worth_a_second_try(first, cell, tries[exercise][0].outcome):
                attempt(cell, partial(second.test, first.name, cell), False)
        return tries

    def _write_late_files(self, run: ScriptRun) -> None:
        """What follows the last test is not run, unless it writes a module for later notebooks."""
        writing = [s for s in run.script.own if "run_cell_magic('writefile'" in s.code]
        if writing and not run.has_tried(writing[-1]):
            with suppress(Stopped):
                run.finish(writing[-1])

    def _doubts(self, run: ScriptRun, exercise: str, outcome: Outcome) -> Iterator[ReviewFlag]:
        """Why a test may have failed here, and yet passed on the student's own machine."""
        behind = reached(run.script.own, run.script.stands(exercise)[0].reads)
        if packages := packages_used(behind, self.submission.own_files):
            self.kernel.start()
            packages = self.kernel.call(180, "lacking", packages)
        faults = "\n".join([outcome.diagnosis, *(run.faults.get(s, "") for s in behind)])
        if packages:
            yield flag("package-missing", exercise=exercise, packages=", ".join(packages))
        elif found := _NOT_IMPORTED.search(faults):
            yield flag("import-failed", exercise=exercise, error=found[0][:200])
        if os.strerror(errno.EROFS) in faults:
            yield flag("wrote-outside", exercise=exercise)
        for statement in (s for s in behind if s in run.left_out):
            error = run.faults[statement]
            yield flag("statement-left-out", exercise=exercise, place=statement.cell, error=error)

    def notebook(self, name: str, only: str | None = None) -> Findings:
        """Run a notebook's tests, or `only` one exercise's."""
        tests = self.submission.notebooks[name].having(Role.TEST)
        cells = {cell.exercise: cell for cell in tests if only in (None, cell.exercise)}
        first, found = self._script_run(name), Findings()
        all_tries = self._tries(first, cells)
        for exercise, cell in cells.items():
            if exercise in self.submission.undealt:
                diagnosis = f"✗ {exercise}: {_NO_CASE}"
                found.tests[exercise] = Outcome(0, (Kind.NO_NAME,), diagnosis, True)
                continue
            tries = all_tries[exercise]
            counted = best = _best(tries)
            if "form" in cell.tags:  # a fixed answer: the first that is given counts
                counted = next((t for t in tries if t.outcome.passes_in_public), best)
                if counted.outcome.share < best.outcome.share:
                    found.review.append(flag("two-answers", notebook=name, exercise=exercise))
            found.tests[exercise] = outcome = counted.outcome
            if outcome.is_wrong:
                found.review += self._doubts(first, exercise, outcome)
            if not counted.is_as_written and outcome.share > tries[0].outcome.share:
                said = f"{exercise} fails where its check stands, and earns its points"
                found.notes.append(f"{name}: {said} on a second try")
            if exercise in self._personal and not self.submission.name:
                continue  # a handout with fixed cases spells them out in the notebook
            for theirs, ours in first.script.settings_changed(first.script.stands(exercise)[0]):
                mine, course = (s.code.split("\n")[0][:80] for s in (theirs, ours))
                said = f"has `{mine}`, which is practice: the tests use the course's `{course}`"
                found.notes.append(f"{name} {said}")
        found.notes += [f"{name}, {cell}: {why}" for cell, why in first.cell_faults().items()]
        return Findings(found.tests, [*dict.fromkeys(found.notes)], found.review)
