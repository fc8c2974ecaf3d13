"""The check of notebook 3's `parse_batches`, with scores and moves that follow recorded parses."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np

from assignment2.checks.cases import Case, Situations, assert_matches, only_if_passes
from assignment2.checks.core import (
    Function,
    Property,
    Runaway,
    beside_the_answer,
    case,
    require,
    show,
)
from assignment2.checks.harness import counting_lines, run_with_rules
from assignment2.checks.recorded import RecordedParse, long_record, records
from assignment2.transitions import MOVES, SHIFT, Configuration

#: The scores of the best legal move, of another legal one, and of an illegal one.
_SCORES = {
    "best for a legal move": (0.6, 0.3, 0.1),
    "best for an illegal move": (0.3, 0.1, 0.6),
    "tied with an illegal move": (0.4, 0.2, 0.4),
    "negative for legal moves": (-0.4, -0.7, 5),
    "0 for the best legal move": (0, -1, 1),
    "far below 0 for legal moves": (-20_000, -30_000, 5),
}
_NOT_BY_ITS_MOVES = "changed a parse without the apply_move it is given."


class _Replay:
    """The `score`, `legal_moves` and `apply_move` that the check passes to `parse_batches`.

    They follow recorded parses, and raise a Mistake as soon as they are misused.
    """

    def __init__(
        self, parses: Sequence[RecordedParse], scores: str = "best for a legal move"
    ) -> None:
        self.parses, self.scores = parses, _SCORES[scores]
        self.configs = [Configuration(len(r.heads), i) for i, r in enumerate(parses)]
        self.done, self.scored = [0] * len(parses), [0] * len(parses)
        self.batches: list[int] = []
        self.is_short = all(len(r.heads) < 99 for r in parses)  # a long one is too much to print
        self.has_asked = self.has_rescored = False

    def _next(self, config: Configuration, verb: str) -> str:
        """Check that `config` is an unfinished parse of ours, and return its next recorded move."""
        is_given = isinstance(config, Configuration) and self.configs[config.sentence] is config
        hint = "Pass on the very configurations that you were given."
        require(is_given, "copied", f"{verb} something that is not one of `configs`.", hint)
        require(not config.finished, "finished-parse", f"{verb} a finished parse.")
        record, done = self.parses[config.sentence], self.done[config.sentence]
        stack, arcs = record.states[done]
        is_ours = config.stack == stack and len(config.arcs) == len(arcs)
        require(is_ours, "ignored-argument", _NOT_BY_ITS_MOVES)
        return record.moves[done][0]

    def _options(self, config: Configuration) -> tuple[bool, ...]:
        return self.parses[config.sentence].options(self.done[config.sentence])

    def legal_moves(self, config: Configuration) -> tuple[bool, ...]:
        self.has_asked = True
        return self._options(config)

    def score(self, batch: Sequence[Configuration]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        require(hasattr(batch, "__len__"), "type", "must give `score` a list of configurations.")
        require(len(batch), "empty-batch", "asked for the scores of an empty batch.")
        self.batches.append(len(batch))
        scores, labels, (best, other, illegal) = np.zeros((len(batch), 3), "f"), [], self.scores
        for row, config in zip(scores, batch, strict=True):
            move = self._next(config, "scored")
            self.has_rescored |= self.scored[config.sentence] > 0
            self.scored[config.sentence] += 1
            is_stuck = self.scored[config.sentence] > 200
            require(
                not is_stuck, "no-progress", "scores a parse again and again, and never moves it."
            )
            row[:] = [other if is_legal else illegal for is_legal in self._options(config)]
            row[MOVES.index(move)] = best
            labels.append(tuple(f"{m}#{config.sentence}" for m in MOVES))
        return scores, labels

    def apply_move(self, config: Configuration, move: str, label: str = "") -> None:
        best = self._next(config, "made a move in")
        hint = "Pass the move's name, MOVES[i], rather than its number."
        require(not isinstance(move, Integral), "type", "applied a number as a move.", hint)
        seen = f"applied {move} with the label {label!r} to {config if self.is_short else 'it'}"
        headline = "made a move in a parse that it had not scored since its last move."
        require(self.scored[config.sentence], "stale-scores", headline, "", seen)
        of_move, _, of_sentence = str(label).partition("#")
        is_own = not of_sentence.isdigit() or int(of_sentence) == config.sentence
        hint = "Row i is for batch[i], as the batch was when it was scored."
        require(is_own, "wrong-row", "used the row of another parse in the batch.", hint, seen)
        is_legal = self._options(config)[MOVES.index(move)]
        require(is_legal, "illegal-move", "made an illegal move.", "", seen)
        require(move == best, "wrong-move", "made a legal move that did not score best.", "", seen)
        given = (
            "another move's label" if of_move in MOVES else "a wrong label" if label else "no label"
        )
        hint = "A parse has a label for each of MOVES. Pass on the chosen move's."
        is_right = move == SHIFT or label == f"{move}#{config.sentence}"
        require(is_right, "label", f"gave apply_move {given}.", hint, seen)
        self.done[config.sentence] += 1
        self.scored[config.sentence] = 0
        self.parses[config.sentence].bring_up_to(self.done[config.sentence], config)

    def parse(self, function: Function, batch_size: int) -> None:
        """Run the student's function on all the parses, and check what it returns."""
        given = list(self.configs)
        result = function(given, self.score, batch_size, self.legal_moves, self.apply_move)
        left = [config for config in self.configs if not config.finished]
        are_moved = left or self.done == [len(parse.moves) for parse in self.parses]
        require(are_moved, "ignored-argument", _NOT_BY_ITS_MOVES)
        how = (
            "without making a move in it"
            if any(not self.done[c.sentence] for c in left)
            else "part of the way through"
        )
        require(not left, "unfinished", f"left a parse unfinished, {how}.", "", *map(str, left[:1]))
        hint = "Work on a new list: `pending = configs` is the same list under another name."
        hint = hint if len(given) != len(self.configs) else "It must keep its order."
        require(given == self.configs, "changed-argument", "changed the list `configs`.", hint)
        require(result is not None, "missing-result", "returned None.", "Is a `return` missing?")
        is_list = isinstance(result, list | tuple) and sorted(map(id, result)) == sorted(
            map(id, given)
        )
        require(
            is_list, "type", "did not return a list of all the configurations.", "", show(result)
        )
        require(list(result) == given, "order", "returned them in another order than they came in.")
        headline = "never calls the legal_moves that it is given."
        require(self.has_asked or not given, "ignored-argument", headline)


_SITUATIONS: Situations = {
    "a batch has several parses": lambda c: min(c.batch_size, len(c.lengths)) > 1,
    "the sentences differ in length": lambda c: len(set(c.lengths)) > 1,
    "there are more sentences than batch_size": lambda c: len(c.lengths) > c.batch_size,
    "the last batch is not full": lambda c: len(c.lengths) % c.batch_size,
    "there are no sentences": lambda c: not c.lengths,
    "an illegal move has the highest score": lambda c: _SCORES[c.scores][2] > _SCORES[c.scores][0],
    "an illegal move ties with the best legal one": lambda c: "tied" in c.scores,
    "an illegal move scores at least as well as the best legal one": lambda c: (
        "for a legal" not in c.scores
    ),
    "no legal move scores above 0": lambda c: _SCORES[c.scores][0] <= 0,
    "every legal move scores below 0": lambda c: _SCORES[c.scores][0] < 0,
    "the legal moves score far below 0": lambda c: _SCORES[c.scores][0] < -9,
    "the best legal move scores exactly 0": lambda c: _SCORES[c.scores][0] == 0,
}


@beside_the_answer
def _work(function: Function, sentences: int) -> int:
    """Count the lines that the answer runs on this many sentences, up to the most allowed.

    A runaway is only counted, since the answer has already finished on fewer sentences.
    """
    with counting_lines() as lines, suppress(Runaway):
        _Replay(records(0)[:1] * sentences).parse(function, 2)
    return lines[0]


@beside_the_answer
def _parse_the_long_one(function: Function, seed: int) -> None:
    _Replay([long_record(seed)]).parse(function, 2)


def parse_batches(function: Function, seed: int = 0) -> None:
    """Check that every parse is finished by its best legal moves, in batches and in linear time."""

    def replay(lengths: list[int], scores: str = "best for a legal move") -> _Replay:
        having = [[r for r in records(seed) if len(r.heads) == n] for n in lengths]
        return _Replay([own[i % len(own)] for i, own in enumerate(having)], scores)

    def parse(lengths: list[int], batch_size: int, scores: str) -> Any:
        return replay(lengths, scores).parse(function, batch_size)

    def test(trials: list[tuple[list[int], int]], *kinds: str) -> None:
        cases = [
            Case(None, lengths=n, batch_size=size, scores=k) for k in kinds for n, size in trials
        ]
        assert_matches(parse, cases, situations=_SITUATIONS)

    trials = [([3], 1), ([2, 4, 3], 1), ([3, 3], 2), ([3, 1, 1], 3), ([4, 2], 5), ([], 2)]
    trials += [([2, 4], 2), ([1, 3, 2], 3), ([2, 2], 1), ([2, 2, 2], 2), ([3], 4)]
    trials += [([3, 3, 3, 3], 2), ([4, 1, 6, 2, 3], 2), ([9, 2, 2, 1, 6, 3, 4, 14], 4)]
    ordinary, awkward = partial(test, trials, *[*_SCORES][:1]), partial(test, trials[1:4], *_SCORES)

    def long() -> None:
        with case(lengths=[len(long_record(seed).heads)], batch_size=2):
            _parse_the_long_one(function, seed)

    def batches() -> None:
        for lengths, batch_size in [([3] * 6, 3), trials[-1]]:
            with case(lengths=lengths, batch_size=batch_size):
                (made := replay(lengths)).parse(function, batch_size)
                seen = f"your batches had sizes {show(made.batches)}"
                headline = "gave `score` more than batch_size parses at once."
                require(max(made.batches) <= batch_size, "batch-size", headline, "", seen)
                hint = "The point of a batch is one call of `score` for many parses."
                require(max(made.batches) > 1, "unbatched", "scores one parse at a time.", hint)
                headline = "scores a parse twice with no move in between."
                require(not made.has_rescored, "rescored", headline, "Call `score` once a step.")

    def linear() -> None:
        hint = "Some step looks through all the parses, rather than just the batch."
        headline = "its work grows faster than the number of sentences, so it is too slow."
        ratio = _work(function, 400) / max(_work(function, 50), 1)
        seen = f"8 times the sentences took at least {ratio:.0f} times the work"
        require(ratio < 12, "quadratic", headline, hint, seen)

    run_with_rules(
        "parse_batches",
        function,
        Property("every parse finished, in order", 2, ordinary),
        Property("only legal moves", 1.5, only_if_passes(ordinary, awkward), extra=True),
        Property("batches", 2.5, only_if_passes(ordinary, batches), extra=True),
        Property("a long sentence", 0.5, only_if_passes(ordinary, long), extra=True),
        Property("linear work", 0.5, only_if_passes(ordinary, linear), extra=True),
    )
