"""Bringing a kernel to where a test can run, by either reading of a notebook, and running it."""

import math
import pickle
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from assignment2.checks.core import Kind
from assignment2.notebook.definitions import definitions
from assignment2.notebook.notebooks import Cell, Notebook, Role, cells_in, hidden_lines, with_needed
from assignment2.notebook.script import Script, Stand
from assignment2.notebook.statements import IMPORT, Statement, statements_of
from assignment2.running.kernel import CannotRun, Kernel, Stopped
from assignment2.running.names import define_all, left_out
from assignment2.running.outcomes import Outcome, judge

_SETUP_SECONDS = 180


@dataclass(frozen=True)
class Timing:
    """CPU seconds for one statement or test, for a test tagged `slow`, and for all the tests."""

    test: float = 30
    slow: float = 300
    total: float = math.inf


class Budget:
    """Seconds that many calls share."""

    def __init__(self, kernel: Kernel, total: float) -> None:
        self.kernel, self.total, self.left = kernel, total, total

    def require_some(self) -> None:
        if self.left <= 0:
            raise Stopped(Kind.OUT_OF_TIME, f"the submission used all of its {self.total:.0f} s")

    def call(self, seconds: float, function: str, *arguments: Any) -> Any:
        self.require_some()
        before = self.kernel.clock.spent
        try:
            result = self.kernel.call(min(seconds, self.left), function, *arguments)
        except Stopped:
            self.left -= self.kernel.clock.spent - before
            self.require_some()
            raise
        self.left -= self.kernel.clock.spent - before
        return result


def _test(
    budget: Budget, timing: Timing, prepare: Callable[[], None], name: str, cell: Cell
) -> Outcome:
    """A stall can look like sleep, so a test that sleeps through its time gets it once more."""
    seconds, clock = timing.slow if "slow" in cell.tags else timing.test, budget.kernel.clock
    for _ in range(2):
        slept = math.inf
        try:
            budget.require_some()
            prepare()
            slept = clock.slept
            reports = budget.call(seconds, "test", name, cell.source, hidden_lines(cell.source))
            return judge(cell.exercise, reports)
        except Stopped as stop:
            kind, said = stop.kind, f"✗ {cell.exercise}: stopped, because {stop}."
        if kind != Kind.TIMEOUT or clock.slept - slept < seconds / 2:
            break
    hint = "\n  Look for a loop that never ends." if kind == Kind.TIMEOUT else ""
    return Outcome(0.0, (kind,), said + hint)


def _with_fault(outcome: Outcome, fault: str | None) -> Outcome:
    if outcome.share < 1 and fault:
        return replace(outcome, diagnosis=f"{outcome.diagnosis}\n  In its cell: {fault}")
    return outcome


class ScriptRun:
    """One notebook, from the top. After a hang or a crash, a new kernel replays what had worked.

    The rest of a cell goes on after a statement that raises, unless `ends_cells`: Jupyter's way.
    """

    def __init__(
        self,
        scripts: Mapping[str, Script],
        name: str,
        imports: list[str],
        timing: Timing,
        tests: Budget,
        statements: Budget,
        ends_cells: bool = False,
    ) -> None:
        self.scripts, self.name, self.imports, self.timing = scripts, name, imports, timing
        self.tests, self.statements, self.ends_cells = tests, statements, ends_cells
        self.kernel, self.script = tests.kernel, scripts[name]
        #: Why each statement failed.
        self.faults: dict[Statement, str] = {}
        #: Those of them that were stopped at a limit.
        self.left_out: set[Statement] = set()
        self._tried: set[Statement] = set()
        self._next: int | None = None
        #: Once experiments have used this up, each further statement gets a tenth of the time.
        self._pool = timing.test * 2

    def has_tried(self, statement: Statement) -> bool:
        return statement in self._tried

    def _run(self, statement: Statement) -> None:
        seconds, before = self.timing.test, self.kernel.clock.spent
        if not statement.is_own or isinstance(statement.node, IMPORT):
            seconds = _SETUP_SECONDS if statement.provided else max(seconds, 30)
        elif statement not in self._tried:
            seconds = min(seconds, max(self._pool, seconds / 10))
        try:  # the kernel interrupts it, and is killed only if that does not work
            arguments = self.name, asdict(statement), seconds
            fault = self.statements.call(seconds + 1, "step", *arguments)
        except Stopped as stop:
            if stop.kind is Kind.OUT_OF_TIME:
                raise
            fault = left_out(stop)
        if statement.is_own and statement not in self._tried:
            self._pool -= self.kernel.clock.spent - before
        self._tried.add(statement)
        if fault:
            text, is_left_out = fault
            self.faults[statement] = str(text)
            if is_left_out:
                self.left_out.add(statement)

    def _is_skipped(self, statement: Statement) -> bool:
        if statement in self.left_out:
            return True
        earlier = (s for s in self.faults if s.cell == statement.cell and s.index < statement.index)
        return self.ends_cells and not statement.provided and any(earlier)

    def go_to(self, place: Stand | Statement) -> None:
        """Run everything that comes before this."""
        steps = self.script.steps
        while True:
            if self._next is None or not self.kernel.process:
                self.statements.require_some()
                self.kernel.start(self.imports)
                scripts = pickle.dumps(self.scripts).hex()
                self.kernel.call(_SETUP_SECONDS, "open_script", self.name, scripts)
                self._next = 0
            if (step := steps[self._next]) is place:
                return
            self._next += 1
            if isinstance(step, Statement) and not self._is_skipped(step):
                self._run(step)

    def finish(self, last: Statement) -> None:
        """Run everything up to and including this."""
        self.go_to(last)
        self._run(last)

    def cell_faults(self) -> dict[str, str]:
        """The first in each cell."""
        faults = dict(self.script.broken)
        for statement, fault in self.faults.items():
            faults.setdefault(statement.cell, fault)
        return faults

    def test(self, stand: Stand, cell: Cell) -> Outcome:
        outcome = _test(self.tests, self.timing, lambda: self.go_to(stand), self.name, cell)
        return _with_fault(outcome, self.cell_faults().get(cell.exercise))


class Run:
    """Tests on notebooks' definitions alone. After a hang or a crash, those are replayed."""

    def __init__(
        self,
        kernel: Kernel,
        notebooks: Mapping[str, Notebook],
        timing: Timing,
        budget: Budget | None = None,
    ) -> None:
        self.kernel, self.notebooks, self.timing = kernel, notebooks, timing
        self.budget = budget or Budget(kernel, timing.total)
        #: For each notebook, why a cell's definitions could not all be run.
        self.faults: dict[str, dict[str, str]] = {}
        self._defined: set[str] = set()
        self._fatal: set[Statement] = set()

    def _define(self, name: str) -> None:
        self._defined.add(name)
        found = definitions(self.notebooks[name])
        faults = self.faults.setdefault(name, dict(found.broken))
        self.budget.call(_SETUP_SECONDS, "open_notebook", name)

        def define(statement: Statement) -> str:
            seconds = _SETUP_SECONDS if statement.provided else self.timing.test
            try:
                error = self.budget.call(seconds, "define", name, asdict(statement))
            except Stopped as stop:
                if stop.kind is Kind.OUT_OF_TIME:
                    raise
                if not statement.provided:
                    self._fatal.add(statement)
                    faults[statement.cell] = left_out(stop).text
                    raise
                error = str(stop)
            if error and statement.provided:
                raise CannotRun(f"{name}: the set-up cell {statement.cell} failed: {error}")
            return str(error)

        faults |= define_all([s for s in found.statements if s not in self._fatal], define)

    def _prepare(self, name: str) -> None:
        needed = with_needed(name, self.notebooks.get)
        given = cells_in(needed, Role.SETUP, Role.DEMO)
        statements = [s for cell in given for s in statements_of(cell.id, cell.source)]
        while True:
            if not self.kernel.process or not self._defined:
                self.kernel.start([s.code for s in statements if isinstance(s.node, IMPORT)])
                self._defined.clear()
            known = len(self._fatal)
            try:
                for each in needed:
                    if each not in self._defined:
                        self._define(each)
                return
            except Stopped:
                if len(self._fatal) == known:
                    raise

    def test(self, name: str, cell: Cell) -> Outcome:
        outcome = _test(self.budget, self.timing, lambda: self._prepare(name), name, cell)
        return _with_fault(outcome, self.faults.get(name, {}).get(cell.exercise))
