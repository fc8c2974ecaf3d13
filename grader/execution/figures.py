"""The figures that come of the tests which train."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from assignment2.notebook.notebooks import Cell
from assignment2.running.kernel import Stopped
from assignment2.running.outcomes import Outcome
from grader.execution.gate import judge_challenge, judge_gate, predictions, write_without_trees
from grader.execution.results import NotebookResult
from grader.execution.sandbox import LimitedKernel
from grader.settings import Settings


class Figures:
    """Stands around each test, and keeps what the tries of one that trains have come to."""

    def __init__(self, kernel: LimitedKernel, gold: dict[str, Path], settings: Settings) -> None:
        self.kernel, self.gold, self.settings = kernel, gold, settings
        self._gates: list[tuple[Outcome, NotebookResult]] = []
        self._printed: dict[tuple[str, Outcome], str] = {}
        self._challenges: dict[tuple[str, Outcome], NotebookResult] = {}

    def _make_ready(self, *names: str) -> None:
        """Give the kernel the test set's words, and take away any trees from an earlier try."""
        write_without_trees(self.gold["test"], self.kernel.data / self.gold["test"].name)
        for path in (predictions(self.kernel.folder, name) for name in names):
            if not path.is_dir():
                path.unlink(missing_ok=True)

    def _score_the_challenge(self, cell: Cell, test: Callable[[], Outcome]) -> Outcome:
        self._make_ready(*(f"challenge_{split}" for split in self.gold))
        bands, scores = self.settings.bands, NotebookResult(digest="")
        outcome = judge_challenge(test(), self.gold, self.kernel.folder, bands, scores)
        self._challenges[cell.exercise, outcome] = scores
        return outcome

    def _score_the_gate(self, cell: Cell, test: Callable[[], Outcome]) -> Outcome:
        kernel, gold, scores = self.kernel, self.gold, NotebookResult(digest="")
        self._make_ready(*gold)
        gate = self.settings.gate if cell.nbgrader["points"] else 0  # no TA need judge a near miss
        self._gates.append((judge_gate(test(), gold, kernel.folder, gate, scores), scores))
        kernel.keep_files()
        return self._gates[-1][0]

    def around(self, cell: Cell, test: Callable[[], Outcome]) -> Outcome:
        if "gate" in cell.tags:
            return self._score_the_gate(cell, test)
        if "challenge" in cell.tags:
            return self._score_the_challenge(cell, test)
        outcome = test()
        if "slow" in cell.tags and self.kernel.process:
            with suppress(Stopped):
                line = self.kernel.call(self.settings.limits.test_seconds, "last_printed")
                self._printed[cell.exercise, outcome] = str(line).encode(errors="replace").decode()
        return outcome

    def take(self, tests: dict[str, Outcome]) -> NotebookResult:
        """Of the notebook that has just been run, for the tries that count."""
        gates, self._gates, result = self._gates, [], NotebookResult(digest="")
        if gates:
            result = max(gates, key=lambda pair: (pair[0].share, pair[1].dev_uas or 0))[1]
        result.printed = {e: line for e in tests if (line := self._printed.get((e, tests[e])))}
        for counted in tests.items() & self._challenges.keys():
            result.challenge_uas = self._challenges[counted].challenge_uas
            result.review += self._challenges[counted].review
        return result
