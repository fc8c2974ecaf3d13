"""The check of notebook 7's `beam_search`, which tests that no beam leaves out a better parse."""

import random
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from assignment2.checks.arrays import close
from assignment2.checks.cases import Case, Situations, assert_matches, only_if_passes
from assignment2.checks.core import Function, Property, require, show, unpack
from assignment2.checks.harness import run_with_rules
from assignment2.checks.recorded import legal_moves_at
from assignment2.transitions import MOVES, SHIFT, Configuration

#: A parse's moves so far, as a string of their initials.
Path = str
_KEY = "A parse is shown by its moves: s is SHIFT, l is LEFT and r is RIGHT."


class _WatchedSearch:
    """The `score`, `legal_moves` and `apply_move` that the check passes to `beam_search`.

    They raise a Mistake as soon as a beam is wrong. The parses have as many words and arcs as real
    ones, but an arc's label lists the moves that led to it.
    """

    def __init__(
        self, seed: int, words: int, width: int, favours_illegal: bool, ties: bool
    ) -> None:
        self.seed, self.words, self.width = seed, words, width
        self.favours_illegal, self.decimals = favours_illegal, 0 if ties else 9
        self.beam: list[Path] = []
        self._drawn: dict[Path, list[float]] = {}

    def path(self, config: Configuration) -> Path:
        """Return the moves that led to a configuration, read from its last arc's label."""
        move, _, before = config.arcs[-1][2].partition(" after ") if config.arcs else ("", "", "")
        return before + move[:1] + "s" * (self.words - len(config.buffer) - before.count("s"))

    def _options(self, path: Path) -> tuple[bool, ...]:
        arcs = len(path) - path.count("s")
        return legal_moves_at([0] * (1 + path.count("s") - arcs), [(0, 0, "")] * arcs, self.words)

    def _scores(self, path: Path) -> list[float]:
        if path not in self._drawn:
            chance = random.Random(f"{self.seed} {self.words} {path}").random
            illegal = 0.0 if self.favours_illegal else -99.0
            self._drawn[path] = [
                round(-0.6 - 2.5 * chance(), self.decimals) if ok else illegal
                for ok in self._options(path)
            ]
        return self._drawn[path]

    def _last(self, path: Path) -> float:
        return self._scores(path[:-1])["slr".index(path[-1])]

    def _total(self, path: Path) -> float:
        return sum(self._last(path[:end]) for end in range(1, len(path) + 1))

    def _require_the_best(self, kept: Sequence[Path], width: int) -> None:
        """Check that `kept` is the best `width` parses that are one move on from the last beam."""
        pairs = ((path, zip("slr", self._options(path), strict=True)) for path in self.beam)
        open_ = {path + move for path, own in pairs for move, is_legal in own if is_legal} or {""}
        seen: tuple[str, ...] = (
            f"the last beam  {show(self.beam)}",
            f"then yours     {show(list(kept))}",
        )
        seen += (_KEY,)
        hint = "Score the whole beam in one call, and make one move in a copy of a parse."
        headline = "a parse in its beam is not one legal move on from the last beam."
        require(set(kept) <= open_, "not-a-step", headline, hint, *seen)
        require(len(set(kept)) == len(kept), "twice", "has one parse in its beam twice.", "", *seen)
        count = min(width, len(open_))
        headline = f"keeps {len(kept)} parses, where it should keep {count}."
        hint = "The beam is what one call of score is given."
        require(len(kept) == count, "beam-size", headline, hint, *seen)
        if dropped := open_ - set(kept):
            best, worst = max(dropped, key=self._total), min(kept, key=self._total)
            hint = ""
            if min(map(self._last, kept)) >= max(map(self._last, dropped)):
                hint = "Those that it keeps have the best last move. Compare their totals."
            totals = (f"{path} has the total {self._total(path):.3f}" for path in (worst, best))
            headline = "keeps a parse whose total is under that of one which it drops."
            require(
                self._total(worst) >= self._total(best), "not-best", headline, hint, *totals, _KEY
            )

    def score(self, beam: Sequence[Configuration]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        require(not any(c.finished for c in beam), "finished-parse", "scored a finished parse.")
        self._require_the_best(paths := [*map(self.path, beam)], self.width)
        self.beam = paths
        labels = [tuple(f"{move} after {path}" for move in MOVES) for path in paths]
        return np.array([*map(self._scores, paths)]), labels

    def legal_moves(self, config: Configuration) -> tuple[bool, ...]:
        return self._options(self.path(config))

    def apply_move(self, config: Configuration, move: str, label: str = "") -> None:
        path, hint = self.path(config), "Pass the move's name, MOVES[i], rather than its number."
        require(isinstance(move, str), "type", "applied a number as a move.", hint)
        hint = "A parse can lead to several, so make each move in a deepcopy of it."
        require(path in self.beam, "shared-parse", "made two moves in one parse.", hint)
        require(self._options(path)[MOVES.index(move)], "illegal-move", "made an illegal move.")
        is_right = move == SHIFT or label == f"{move} after {path}"
        require(is_right, "label", "gave apply_move the label of another move or parse, or none.")
        if move != SHIFT:
            config.attach(0, len(config.arcs) + 1, label)
        path += move[0]
        shifted = path.count("s")
        config.stack[:] = [0] * (1 + 2 * shifted - len(path))
        config.buffer.clear()
        config.buffer.extend(range(shifted + 1, self.words + 1))

    def run(self, function: Function) -> tuple[Configuration, Any, Configuration]:
        """Run the student's search, and return its best parse, its total, and the start it got."""
        start = Configuration(self.words)
        result = function(start, self.score, self.width, self.legal_moves, self.apply_move)
        best, total = unpack(result, "the best parse", "its total")
        require(isinstance(best, Configuration), "type", "must return a Configuration first.")
        require(best.finished, "unfinished", "returns a parse that is not finished.")
        self._require_the_best([self.path(best)], 1)
        return best, total, start


def beam_search(function: Function, seed: int = 0) -> None:
    """Check beams of several widths, ties, illegal moves, and the total that is returned."""

    def searches(*arguments: Any) -> None:
        _WatchedSearch(seed, *arguments).run(function)

    def total(*arguments: Any) -> None:
        best, yours, _ = (search := _WatchedSearch(seed, *arguments)).run(function)
        wanted = search._total(search.path(best))
        is_right = close(yours, wanted, 1e-4)
        seen = f"yours      {show(yours)}", f"expected   {show(wanted)}"
        require(is_right, "total", "the total is not the sum of its moves' scores.", "", *seen)

    def left_alone(*arguments: Any) -> None:
        start = (search := _WatchedSearch(seed, *arguments)).run(function)[2]
        require(not search.path(start), "changed-argument", "changed its argument config.")

    situations: Situations = {"the beam is wider than the choices at first": lambda c: c.width > 3}

    def test(
        trial: Function, widths: Sequence[int], illegal: bool = False, ties: bool = False
    ) -> None:
        sizes = [(words, width) for words in (1, 2, 3, 4, 6, 9) for width in widths]
        scores = {"illegal_moves_score_best": illegal, "totals_can_tie": ties}
        cases = [Case(None, words=n, width=w, **scores) for n, w in sizes]
        assert_matches(trial, cases, situations=situations)

    greedy, wider = partial(test, searches, [1]), partial(test, searches, [2, 3, 5])
    legal, tied = partial(test, searches, [1], True), partial(test, searches, [1, 2, 3], ties=True)

    def totals() -> None:
        only_if_passes(greedy, partial(test, total, [1]))()
        only_if_passes(wider, partial(test, total, [2, 3]))()

    run_with_rules(
        "beam_search",
        function,
        Property("a beam of one", 0.75, greedy),
        Property("wider beams", 1.5, wider),
        Property("ties", 0.25, only_if_passes(wider, tied), extra=True),
        Property("only legal moves", 0.5, only_if_passes(greedy, legal), extra=True),
        Property("the total", 0.25, totals, extra=True),
        Property(
            "arguments unchanged",
            0.25,
            only_if_passes(greedy, partial(test, left_alone, [1])),
            extra=True,
        ),
    )
