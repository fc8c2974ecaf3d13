"""Random trees, each with a record of every configuration on the way to it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from assignment2.transitions import (
    LEFT,
    MOVES,
    RIGHT,
    ROOT,
    SHIFT,
    Buffer,
    Configuration,
    configuration,
)

Arc = tuple[int, int, str]
_LABELS = ("nsubj", "obj", "det", "amod", "obl", "case", "advmod", "conj", "cc", "nmod:poss")
_SPINE = 130


@dataclass(frozen=True)
class RecordedParse:
    """A projective tree and the moves that build it. moves[i] leads from states[i] to the next."""

    heads: list[int]
    labels: list[str]
    moves: list[tuple[str, str]]
    states: list[tuple[list[int], list[Arc]]]

    def config(self, step: int) -> Configuration:
        return configuration(len(self.heads), *self.states[step])

    def bring_up_to(self, step: int, config: Configuration) -> None:
        """Change a configuration from an earlier step into this step's."""
        stack, arcs = self.states[step]
        config.stack = list(stack)
        config.buffer = Buffer(range(len(stack) + len(arcs), len(self.heads) + 1))
        for arc in arcs[len(config.arcs) :]:
            config.attach(*arc)

    def options(self, step: int) -> tuple[bool, ...]:
        """Return whether each of MOVES is legal at this step."""
        return legal_moves_at(*self.states[step], len(self.heads))


def _grow(length: int, rng: np.random.Generator, spine: int = 0) -> RecordedParse:
    """Draw a random projective tree, with the parser's stack and arcs at each step towards it.

    Spans are split at random into a head and its subtrees.

    The first `spine` words each hang on the one before, which makes the tree and the stack deep.
    The last word hangs on the last of those, a long way back.
    """
    record = RecordedParse(
        [0] * length, list(map(str, rng.choice(_LABELS, length))), [], [([ROOT], [])]
    )

    def log(move: str, stack: list[int], head: int = 0, word: int = 0) -> None:
        arcs = [(head, word, record.labels[word - 1])] if word else []
        if word:
            record.heads[word - 1] = head
        record.moves.append((move, arcs[0][2] if word else ""))
        record.states.append((stack, record.states[-1][1] + arcs))

    def spans(first: int, end: int) -> Iterator[tuple[int, int]]:
        while first < end:
            after = int(rng.integers(first + 1, min(end, first + 4) + 1))
            yield first, after
            first = after

    def subtree(first: int, end: int, below: list[int]) -> int:
        head = int(rng.integers(first, end))
        if spine and (first <= spine or end > length):
            head = first if first <= spine else length
        waiting: list[int] = []
        for span in spans(first, head):
            waiting.append(subtree(*span, below + waiting))
        log(SHIFT, [*below, *waiting, head])
        for i in reversed(range(len(waiting))):
            log(LEFT, [*below, *waiting[:i], head], head, waiting[i])
        for span in [(head + 1, end)] if head <= spine else spans(head + 1, end):
            log(RIGHT, [*below, head], head, subtree(*span, [*below, head]))
        return head

    top = subtree(1, length + 1, [ROOT])
    record.labels[top - 1] = "root"
    log(RIGHT, [ROOT], ROOT, top)
    return record


def _waits_for_a_far_word(record: RecordedParse) -> bool:
    """True if some word follows its head, and has a later dependent, which is not the next word."""
    heads = [0, *record.heads, 0]
    return any(
        0 < heads[word] < word and heads[word + 1] != word and word in heads[word + 2 :]
        for word in range(1, len(record.heads))
    )


@cache
def records(seed: int) -> list[RecordedParse]:
    """Return a seed's recorded parses, short ones first so that the first failure is small."""
    rng = np.random.default_rng(seed)
    lengths = [1, *[2] * 4, *[3] * 12, *[4] * 12, *[6] * 10, *[9] * 8, *[14] * 5, 30]
    drawn = [_grow(length, rng) for length in lengths]
    return [*drawn, next(filter(_waits_for_a_far_word, iter(lambda: _grow(6, rng), None)))]


@cache
def long_record(seed: int) -> RecordedParse:
    """Return a parse longer and deeper than any in EWT, and with more dependents on one word."""
    record = _grow(300, np.random.default_rng(seed), _SPINE)
    return replace(record, heads=np.array(record.heads).tolist())  # equal, but not the same objects


def late_steps(seed: int) -> list[tuple[RecordedParse, int]]:
    """Return a few steps of each kind of move in `long_record`, from its start to its end."""
    record = long_record(seed)
    by_move = ([i for i, (made, _) in enumerate(record.moves) if made == move] for move in MOVES)
    chosen = [own[round(k / 3 * (len(own) - 1))] for own in by_move for k in range(4)]
    return [(record, step) for step in (*chosen, _SPINE)]


def steps(seed: int) -> Iterator[tuple[RecordedParse, int]]:
    """Yield (record, step) for every move of every parse in `records`."""
    return ((record, step) for record in records(seed) for step in range(len(record.moves)))


def _point(stack: list[int], arcs: list[Arc], length: int) -> tuple[int, bool]:
    return min(len(stack), 3), len(stack) + len(arcs) > length


@cache
def _moves_made() -> set[tuple[tuple[int, bool], str]]:
    return {(_point(*r.states[step], len(r.heads)), r.moves[step][0]) for r, step in steps(0)}


def legal_moves_at(stack: list[int], arcs: list[Arc], length: int) -> tuple[bool, ...]:
    """Return whether each of MOVES is legal.

    A move is legal if some recorded parse makes it at a point like this one.
    """
    point, made = _point(stack, arcs, length), _moves_made()
    return tuple((point, move) in made for move in MOVES)
