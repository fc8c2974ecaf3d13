"""Running a set of notebooks' test cells on their definitions. `check` and grading both do."""

import math
import re
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from assignment2.checks.core import Verdict
from assignment2.definitions import Statement, definitions
from assignment2.kernel import CannotRun, Kernel, Stopped
from assignment2.notebooks import Cell, Notebook, exercise_of, has_tag, role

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


def needs(notebook: Notebook) -> list[str]:
    """The notebooks whose answers this one loads."""
    run = ("setup", "answer", "added", "test")
    sources = [cell["source"] for cell in notebook["cells"] if role(cell) in run]
    return sorted(
        set(re.findall(r"""load_answers\([^"'\n]*["'](\w+)\.ipynb""", "\n".join(sources)))
    )


def hidden_lines(source: str) -> list[int]:
    lines, inside = [], False
    for number, line in enumerate(source.split("\n"), 1):
        inside = "BEGIN HIDDEN TESTS" in line or (inside and "END HIDDEN TESTS" not in line)
        if inside:
            lines.append(number)
    return lines


def with_needs(name: str, notebooks: Mapping[str, Notebook]) -> list[str]:
    """A notebook and all the earlier ones that it needs, directly or not."""
    earlier = [other for other in needs(notebooks[name]) if other < name and other in notebooks]
    return sorted({name, *(n for other in earlier for n in with_needs(other, notebooks))})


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
    return Outcome(
        share,
        tuple(dict.fromkeys(verdict.kind for verdict in shown)),
        "\n".join(verdict.describe(exercise) for verdict in shown),
    )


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
        raise Stopped("out-of-time", f"the submission used all of its {self.timing.total:.0f} s")

    def _define(self, name: str) -> None:
        if name in self._defined or name not in self.notebooks:
            return
        self._defined.add(name)
        for earlier in needs(self.notebooks[name]):
            self._define(earlier)
        found = definitions(self.notebooks[name])
        faults = self.faults.setdefault(name, dict(found.broken))
        self._call(_SETUP_SECONDS, "open_notebook", name)
        waiting = [statement for statement in found.statements if statement not in self._fatal]
        for _ in range(2):  # a helper may stand below the cell that needs it
            failed = {}
            for statement in waiting:
                seconds = _SETUP_SECONDS if statement.provided else self.timing.test
                try:
                    error = self._call(seconds, "define", name, asdict(statement))
                except Stopped as stop:
                    if stop.kind == "out-of-time":
                        raise
                    if not statement.provided:
                        self._fatal.add(statement)
                        faults[statement.cell] = f"a statement was left out because {stop}"
                        raise
                    error = str(stop)
                if error and statement.provided:
                    raise CannotRun(f"{name}: the set-up cell {statement.cell} failed: {error}")
                if error:
                    failed[statement] = error
            waiting = list(failed)
        faults |= {statement.cell: error for statement, error in failed.items()}

    def _prepare(self, name: str) -> None:
        while True:
            if time.monotonic() < self.deadline and not self.kernel.process:
                self.kernel.start()
                self._defined.clear()
            known = len(self._fatal)
            try:
                return self._define(name)
            except Stopped:
                if len(self._fatal) == known:
                    raise

    def test(self, name: str, cell: Cell) -> Outcome:
        exercise, source = exercise_of(cell), cell["source"]
        seconds = self.timing.slow if has_tag(cell, "slow") else self.timing.test
        try:
            self._prepare(name)
            outcome = judge(
                exercise, self._call(seconds, "test", name, source, hidden_lines(source))
            )
        except Stopped as stop:
            hint = "\n  Look for a loop that never ends." if stop.kind == "timeout" else ""
            return Outcome(0.0, (stop.kind,), f"✗ {exercise}: stopped, because {stop}.{hint}")
        if outcome.share < 1 and (fault := self.faults[name].get(exercise)):
            return replace(outcome, diagnosis=f"{outcome.diagnosis}\n  In its cell: {fault}")
        return outcome
