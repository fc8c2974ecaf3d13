"""Running a set of notebooks' test cells on their definitions. `check` and grading both do."""

import math
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from assignment2.checks.core import Kind, Verdict
from assignment2.runtime.answers import define_all
from assignment2.runtime.definitions import Statement, definitions
from assignment2.runtime.kernel import CannotRun, Kernel, Stopped
from assignment2.runtime.notebooks import Cell, Notebook, with_needed

_SETUP_SECONDS = 180


@dataclass(frozen=True)
class Timing:
    """Seconds for one statement or test, for a test tagged `slow`, and for everything."""

    test: float = 30
    slow: float = 300
    total: float = math.inf


@dataclass(frozen=True)
class Outcome:
    """The share of a test's points that was earned, and if not all, why."""

    share: float
    kinds: tuple[str, ...] = ()
    diagnosis: str = ""


def hidden_lines(source: str) -> list[int]:
    lines, inside = [], False
    for number, line in enumerate(source.split("\n"), 1):
        inside = "BEGIN HIDDEN TESTS" in line or (inside and "END HIDDEN TESTS" not in line)
        if inside:
            lines.append(number)
    return lines


def judge(exercise: str, reports: list[dict[str, Any]]) -> Outcome:
    """A property earns its weight if no report fails it. Hidden inputs and values are left out."""
    if not reports:
        return Outcome(1.0)
    seen: dict[str, Verdict] = {}
    failed: dict[str, Verdict] = {}
    for report in reports:
        for verdict in (Verdict(**fields) for fields in report["verdicts"]):
            seen.setdefault(verdict.name, verdict)
            if verdict.kind and report["hidden"]:
                headline = f"in a hidden test, {verdict.headline}"
                verdict = replace(verdict, headline=headline, details=())
            if verdict.kind:
                failed.setdefault(verdict.name, verdict)
    passed = [verdict for name, verdict in seen.items() if name not in failed]
    counts = "" not in failed and any(not verdict.extra for verdict in passed)
    share = sum(v.weight for v in passed) / sum(v.weight for v in seen.values()) if counts else 0.0
    distinct = {v.headline.removeprefix("in a hidden test, "): v for v in reversed(failed.values())}
    shown = [verdict for verdict in failed.values() if verdict in distinct.values()]
    kinds = tuple(dict.fromkeys(verdict.kind for verdict in shown))
    return Outcome(share, kinds, "\n".join(verdict.describe(exercise) for verdict in shown))


class Run:
    """After a hang or a crash, the next test gets a new kernel with the definitions replayed."""

    def __init__(self, kernel: Kernel, notebooks: Mapping[str, Notebook], timing: Timing) -> None:
        self.kernel, self.notebooks, self.timing = kernel, notebooks, timing
        self.deadline = time.monotonic() + timing.total
        #: For each notebook, why a cell's definitions could not all be run.
        self.faults: dict[str, dict[str, str]] = {}
        self._defined: set[str] = set()
        self._fatal: set[Statement] = set()

    def _call(self, seconds: float, function: str, *arguments: Any) -> Any:
        left = self.deadline - time.monotonic()
        try:
            if left > 0:
                return self.kernel.call(min(seconds, left), function, *arguments)
        except Stopped:
            if time.monotonic() < self.deadline:
                raise
        raise Stopped(Kind.OUT_OF_TIME, f"the submission used all of its {self.timing.total:.0f} s")

    def _define(self, name: str) -> None:
        self._defined.add(name)
        found = definitions(self.notebooks[name])
        faults = self.faults.setdefault(name, dict(found.broken))
        self._call(_SETUP_SECONDS, "open_notebook", name)

        def define(statement: Statement) -> str:
            seconds = _SETUP_SECONDS if statement.provided else self.timing.test
            try:
                error = self._call(seconds, "define", name, asdict(statement))
            except Stopped as stop:
                if stop.kind is Kind.OUT_OF_TIME:
                    raise
                if not statement.provided:
                    self._fatal.add(statement)
                    faults[statement.cell] = f"a statement was left out because {stop}"
                    raise
                error = str(stop)
            if error and statement.provided:
                raise CannotRun(f"{name}: the set-up cell {statement.cell} failed: {error}")
            return str(error)

        faults |= define_all([s for s in found.statements if s not in self._fatal], define)

    def _prepare(self, name: str) -> None:
        while True:
            if time.monotonic() < self.deadline and not self.kernel.process:
                self.kernel.start()
                self._defined.clear()
            known = len(self._fatal)
            try:
                for needed in with_needed(name, self.notebooks.get):
                    if needed not in self._defined:
                        self._define(needed)
                return
            except Stopped:
                if len(self._fatal) == known:
                    raise

    def test(self, name: str, cell: Cell) -> Outcome:
        exercise, source = cell.exercise, cell.source
        seconds = self.timing.slow if "slow" in cell.tags else self.timing.test
        try:
            self._prepare(name)
            reports = self._call(seconds, "test", name, source, hidden_lines(source))
        except Stopped as stop:
            hint = "\n  Look for a loop that never ends." if stop.kind == Kind.TIMEOUT else ""
            return Outcome(0.0, (stop.kind,), f"✗ {exercise}: stopped, because {stop}.{hint}")
        outcome = judge(exercise, reports)
        if outcome.share < 1 and (fault := self.faults[name].get(exercise)):
            return replace(outcome, diagnosis=f"{outcome.diagnosis}\n  In its cell: {fault}")
        return outcome
