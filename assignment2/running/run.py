"""Running a submission's notebooks. `check`, grading, `try` and the audit all do it with this."""

import errno
import math
import os
import pickle
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

from assignment2.checks.core import Kind
from assignment2.notebook.copies import Submission
from assignment2.notebook.notebooks import Cell, Role, with_dependencies
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.notebook.script import Script, ScriptTest
from assignment2.notebook.statements import (
    IMPORT,
    Statement,
    dependencies_of,
    is_stub,
    statements_of,
)
from assignment2.notebook.uses import packages_used
from assignment2.notebook.variants import NAME, case_numbers, write_cases_file
from assignment2.running.kernel import CannotRun, Kernel, Stopped
from assignment2.running.names import Fault, left_out
from assignment2.running.outcomes import Outcome, Report, ends_the_test, outcome_of
from assignment2.running.reading import SETUP_SECONDS, RunProgress

_NOT_IMPORTED = re.compile(r"\b(ModuleNotFound|Import)Error: .*")
#: How each kind of sandbox refuses a file.
_REFUSALS = [os.strerror(code) for code in (errno.EROFS, errno.EACCES)]
_NO_CASE = f"there is no case for it to answer, because {NAME} has no name."


@dataclass(frozen=True)
class Timing:
    """CPU seconds for one statement or test, for a test tagged `slow`, and for the submission."""

    test: float = 30
    slow: float = 300
    total: float = math.inf


class Budget:
    """A time limit that several calls share. Their time also comes out of the budget `within`."""

    def __init__(self, kernel: Kernel, seconds: float, within: "Budget | None" = None) -> None:
        self.kernel, self.seconds, self.left, self._within = kernel, seconds, seconds, within

    def require_some(self) -> None:
        """Raise Stopped if this budget, or the one that it is within, is used up."""
        if self._within and self._within.left <= 0:
            cause = f"the notebook used all of its {self._within.seconds:.0f} s"
            raise Stopped(Kind.OUT_OF_TIME, cause)
        if self.left <= 0:
            raise Stopped(Kind.TIMEOUT, f"it ran for over {self.seconds:.0f} s")

    def call(self, method: str, *arguments: Any) -> Any:
        """Call a method of the judge, and charge its time to this budget."""
        self.require_some()
        budgets, before = [self, *filter(None, [self._within])], self.kernel.clock.spent
        try:
            try:
                return self.kernel.call(min(b.left for b in budgets), method, *arguments)
            finally:
                for budget in budgets:
                    budget.left -= self.kernel.clock.spent - before
        except Stopped:
            self.require_some()
            raise


#: A function that runs a notebook's test, in the kernel's current state, within the test's budget.
RunTest = Callable[[str, Cell, Budget], Outcome]


def in_the_kernel(statements: Sequence[Statement], budget: Budget) -> list[Report]:
    """Run a test's public statements in the student's own process, as Jupyter does."""
    reports: list[Report] = []
    for statement in (s for s in statements if not ends_the_test(reports)):
        reports += budget.call("in_kernel", "test", asdict(statement))
    return reports


def public_test(notebook: str, cell: Cell, budget: Budget) -> Outcome:
    """Run the public part of a test in the kernel. This is the default `RunTest`."""
    return outcome_of(cell.exercise, in_the_kernel(statements_of("test", cell.public), budget))


@dataclass
class Findings:
    """The outcome of each test in one notebook, with notes and review flags."""

    tests: dict[str, Outcome] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    review: list[ReviewFlag] = field(default_factory=list)


def imports_of(submission: Submission, names: Sequence[str]) -> list[str]:
    """Return the set-up's import statements in these notebooks, and in those that they load."""
    needed = (each for name in names for each in with_dependencies(name, submission.notebooks.get))
    return [*dict.fromkeys(code for name in needed for code in submission.scripts[name].imports)]


class SubmissionRun:
    """One run of a submission's notebooks.

    Creating it writes their files to the kernel's folder.
    """

    def __init__(
        self,
        kernel: Kernel,
        submission: Submission,
        names: Sequence[str],
        timing: Timing,
        run_test: RunTest = public_test,
    ) -> None:
        self.kernel, self.submission, self.names = kernel, submission, names
        self.timing, self.run_test, self._time_left = timing, run_test, timing.total
        self._scripts = dict(submission.scripts)
        kernel.imports = kernel.imports or imports_of(submission, names)
        for name, content in submission.own_files.items():
            (kernel.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (kernel.folder / name).write_bytes(content)
        if case_numbers(submission.notebooks):
            write_cases_file(kernel.folder, submission.cases)

    def notebook(self, name: str, only: str | None = None) -> Findings:
        """Run a notebook with its tests, or with `only` one exercise's.

        Half of the submission's time is shared out equally, so each later notebook is sure of some.
        """
        later = len(self.names) - self.names.index(name) - 1
        kept = later * self.timing.total / (2 * len(self.names))
        share = self._time_left - kept if math.isfinite(self._time_left) else math.inf
        files = {PurePosixPath(f).stem: self._scripts[n] for n, f in self.submission.files.items()}
        run = _NotebookRun(self, name, Budget(self.kernel, share), files | self._scripts)
        before, found = self.kernel.clock.spent, run.findings(only)
        self._time_left -= min(share, self.kernel.clock.spent - before)
        self._scripts[name] = run.script_without_hangs()
        return found


class _NotebookRun:
    """One run of one notebook. After a hang or a crash, a new kernel replays what had worked."""

    def __init__(
        self, run: SubmissionRun, name: str, budget: Budget, scripts: dict[str, Script]
    ) -> None:
        self.run, self.kernel, self.submission = run, run.kernel, run.submission
        self.name, self.budget, self.script = name, budget, run.submission.scripts[name]
        self.reading = RunProgress(self.script, run.timing.test, run.timing.test)
        self._pickled, self._next = pickle.dumps(scripts).hex(), -1

    def _step(self, statement: Statement) -> None:
        seconds = self.reading.seconds_for(statement)
        budget = Budget(self.kernel, seconds + 1, self.budget)
        try:  # the kernel interrupts it, and is killed only if that does not work
            said = budget.call("in_kernel", "step", asdict(statement), seconds)
            fault = said and Fault(str(said[0]), bool(said[1]))
        except Stopped as stop:
            if stop.kind is Kind.OUT_OF_TIME:
                raise
            fault = left_out(stop)
        is_our_import = statement.provided and isinstance(statement.node, IMPORT)
        if fault and is_our_import and all(s.provided for s in self.script.before(statement)):
            raise CannotRun(f"{self.name}: the set-up cell {statement.cell} failed: {fault.text}")
        self.reading.note(statement, fault, budget.seconds - budget.left)

    def _go_to(self, end: int) -> None:
        """Run the script up to step number `end`, in a new kernel if the last one was lost."""
        Budget(self.kernel, 1, self.budget).require_some()
        while self._next < end or not self.kernel.is_ready:
            if self._next < 0 or not self.kernel.is_ready:
                self.kernel.start()
                self.kernel.call(
                    SETUP_SECONDS, "in_kernel", "open_script", self.name, self._pickled
                )
                self._next = 0
                continue
            step, self._next = self.script.steps[self._next], self._next + 1
            if isinstance(step, Statement) and not self.reading.is_skipped(step):
                self._step(step)

    def _test(self, place: int, cell: Cell) -> Outcome:
        seconds = self.run.timing.slow if "slow" in cell.tags else self.run.timing.test
        try:
            self._go_to(place)
            budget = Budget(self.kernel, seconds, self.budget)
            budget.call("in_kernel", "begin_test")
            outcome = self.run.run_test(self.name, cell, budget)
        except Stopped as stop:
            hint = "\n  Look for a loop that never ends." if stop.kind == Kind.TIMEOUT else ""
            said = f"✗ {cell.exercise}: stopped, because {stop}.{hint}"
            outcome = Outcome(0.0, (stop.kind,), said)
        fault = (self.script.broken | self.reading.cell_faults()).get(cell.exercise)
        if outcome.share < 1 and fault:
            return replace(outcome, diagnosis=f"{outcome.diagnosis}\n  In its cell: {fault}")
        return outcome

    def _outcomes(self, cells: dict[str, Cell]) -> dict[str, Outcome]:
        """Run the script and return each test's outcome.

        A test that the student has copied runs at each copy until it passes, and the best try
        counts.
        """
        outcomes: dict[str, Outcome] = {}
        for place, step in enumerate(self.script.steps):
            if isinstance(step, ScriptTest) and (cell := cells.get(step.exercise)):
                best = outcomes.get(step.exercise)
                # For a fixed answer (tagged `form`), another try would be a second guess.
                is_given = best and best.passes_in_public and "form" in cell.tags
                is_costly = best and Kind.TIMEOUT in best.kinds and "slow" in cell.tags
                if not best or not (best.share == 1 or is_given or is_costly):
                    tries = filter(None, [self._test(place, cell), best])
                    outcomes[step.exercise] = max(tries, key=lambda t: (t.share, t.is_hidden))
            elif isinstance(step, Statement) and "run_cell_magic('writefile'" in step.code:
                with suppress(Stopped):  # after the last test, only these matter to later notebooks
                    self._go_to(place + 1)
        return outcomes

    def _review_flags(self, exercise: str, outcome: Outcome) -> Iterator[ReviewFlag]:
        """Yield a flag for each reason why a test that failed here may have passed locally."""
        test_step = self.script.test_steps(exercise)[-1]
        behind = dependencies_of(self.script.own, test_step.reads)
        above = [s for s in self.script.before(test_step) if not is_stub(s.node)]
        needed = test_step.reads.union(*(s.reads for s in behind)) - {
            n for s in above for n in s.sets
        }
        if any(s.sets & needed and not is_stub(s.node) for s in behind):
            yield flag("code-below-its-test", notebook=self.name, exercise=exercise)
        ends = [*dict.fromkeys(filter(None, map(self.reading.ended_by, behind)))]
        if packages := packages_used(behind + ends, self.submission.own_files):
            self.kernel.start()
            packages = self.kernel.call(SETUP_SECONDS, "in_kernel", "lacking", packages)
        faults = "\n".join([outcome.diagnosis, *(self.reading.faults[s].text for s in ends)])
        if packages:
            yield flag("package-missing", exercise=exercise, packages=", ".join(packages))
        elif found := _NOT_IMPORTED.search(faults):
            yield flag("import-failed", exercise=exercise, error=found[0][:200])
        if any(refusal in faults for refusal in _REFUSALS):
            yield flag("wrote-outside", exercise=exercise)
        for s, (error, is_left_out) in ((s, self.reading.faults[s]) for s in ends):
            if is_left_out or "[Errno " in error:  # their own machine may have had that file
                yield flag("statement-left-out", exercise=exercise, place=s.cell, error=error)

    def findings(self, only: str | None) -> Findings:
        """Run the notebook with all its tests, or `only` one exercise's, and return the results."""
        tests = self.submission.notebooks[self.name].having(Role.TEST)
        cells = {cell.exercise: cell for cell in tests if only in (None, cell.exercise)}
        outcomes, found = self._outcomes(cells), Findings()
        for exercise in cells:
            found.tests[exercise] = outcome = outcomes[exercise]
            if exercise in self.submission.answered_without_a_case:
                diagnosis = f"✗ {exercise}: {_NO_CASE}"
                found.tests[exercise] = Outcome(0, (Kind.NO_NAME,), diagnosis, True)
            elif outcome.share < 1:
                found.review += self._review_flags(exercise, outcome)
            if exercise in case_numbers(self.submission.notebooks) and not self.submission.name:
                continue  # a handout with fixed cases spells them out in the notebook
            for theirs, ours in self.script.settings_changed(self.script.test_steps(exercise)[0]):
                mine, course = (s.code.split("\n")[0][:80] for s in (theirs, ours))
                said = f"has `{mine}`, which is practice: the tests use the course's `{course}`"
                found.notes.append(f"{self.name} {said}")
        faults = self.script.broken | self.reading.cell_faults()
        found.notes += [f"{self.name}, {cell}: {why}" for cell, why in faults.items()]
        return replace(found, notes=[*dict.fromkeys(found.notes)])

    def script_without_hangs(self) -> Script:
        """Return the script without what hung or crashed, for later notebooks to load."""
        kept = [s for s in self.script.before() if not self.reading.is_skipped(s)]
        return replace(self.script, steps=list(kept))
