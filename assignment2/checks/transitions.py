"""Checks for notebook 3, against recorded parses."""

from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from assignment2.checks.batches import parse_batches
from assignment2.checks.cases import Case, Situations, assert_matches, no_side_effects
from assignment2.checks.core import (
    Function,
    Mistake,
    Property,
    case,
    form_only,
    require,
    run,
    show,
    unpack,
)
from assignment2.checks.harness import run_with_rules
from assignment2.checks.recorded import RecordedParse, late_steps, records, steps
from assignment2.transitions import LEFT, MOVES, RIGHT, SHIFT, Configuration

__all__ = [
    "apply_move",
    "count_moves",
    "legal_moves",
    "leaves_config_unchanged",
    "moves_by_hand",
    "oracle",
    "parse_batches",
]
CONFIGURATIONS: Situations = {
    "the sentence is very long": lambda c: len(c.config.labels) > 99,
    "ROOT is alone on the stack": lambda c: len(c.config.stack) == 1,
    "the stack is ROOT and one word": lambda c: len(c.config.stack) == 2,
    "the stack has fewer than three items": lambda c: len(c.config.stack) < 3,
    "the stack has three items or more": lambda c: len(c.config.stack) > 2,
    "the stack has four items or more": lambda c: len(c.config.stack) > 3,
    "the buffer is empty": lambda c: not c.config.buffer,
    "the buffer is not empty": lambda c: c.config.buffer,
    "one word is left in the buffer": lambda c: len(c.config.buffer) == 1,
    "the buffer has fewer than three words": lambda c: len(c.config.buffer) < 3,
    "the parse is finished": lambda c: c.config.finished,
}


def moves_by_hand(function: Function, answer: Sequence[str] = ()) -> None:
    """Check the student's list of moves against `answer`. Without `answer`, check only its form."""

    def form() -> None:
        moves = function()
        is_list = isinstance(moves, list | tuple) and moves and all(m in MOVES for m in moves)
        headline = "must return a list of moves, each SHIFT, LEFT or RIGHT."
        require(is_list, "form", headline, "", f"yours  {show(moves)}")

    def test() -> None:
        form()
        if (moves := list(function())) == (right := list(answer)):
            return
        same = next(
            i for i, (a, b) in enumerate(zip([*moves, ""], [*right, "-"], strict=False)) if a != b
        )
        kind, hint = "wrong-moves", "The viewer in section 3.3 says why."
        if [{LEFT: RIGHT, RIGHT: LEFT}.get(move, move) for move in moves][:-1] == right[:-1]:
            kind, hint = (
                "swapped",
                "LEFT and RIGHT are swapped. They are named for where the dependent lies.",
            )
        elif same == len(moves):
            kind, hint = (
                "unfinished",
                "The list stops early: a parse ends when ROOT is alone on the stack.",
            )
        elif right[same : same + 1] == [LEFT] and moves[same] == SHIFT:
            hint = "It shifts where an arc can be made already."
        elif moves[same] == RIGHT and right[same : same + 1] == [SHIFT]:
            hint = "It takes a word off the stack too early."
        raise Mistake(kind, f"the list goes wrong at move {same + 1}.", hint)

    if not answer:
        return form_only("moves_by_hand", form)
    run("moves_by_hand", Property("the moves", 1, test))


def count_moves(function: Function, answers: dict[int, int] | None = None) -> None:
    """Check the count for each sentence length in `answers`. Without those, check only its form."""

    def counted(n: int) -> Any:
        with case(n=n):
            count = function(n)
            is_number = isinstance(count, Real) and not isinstance(count, bool)
            require(is_number, "form", "must return a number.", "", f"yours  {show(count)}")
        return count

    def test() -> None:
        misses = {counted(n) - answer for n, answer in (answers or {}).items()}
        by = f"It is always {abs(min(misses)):g} too {'many' if min(misses) > 0 else 'few'}. "
        hint = "Count the moves that put a word on the stack, and those that take one off."
        require(
            misses == {0},
            "wrong-count",
            "the count is wrong.",
            (by if len(misses) == 1 else "") + hint,
        )

    if not answers:
        return form_only("count_moves", partial(counted, 3))
    run("count_moves", Property("the count", 1, test))


def leaves_config_unchanged(
    function: Function, seed: int, *more: Callable[[RecordedParse], list[Any]]
) -> Property:
    """Return the property that a function changes neither the configuration nor other arguments.

    Each of `more` gets one of those arguments from a recorded parse.
    """
    cases = [
        Case(None, config=record.config(step), **{get.__name__: get(record) for get in more})
        for record, step in list(steps(seed))[:150:3]
    ]
    return no_side_effects(function, cases, 0.25)


def _truth_for(move: str, result: Any, given: Case) -> bool:
    """Check that `legal_moves` returned three truth values, and return the one for `move`."""
    yours = unpack(result, *(f"whether {each.upper()} is legal" for each in MOVES))
    for value in yours:
        is_a_truth = isinstance(value, Real | np.bool_) and value in (True, False)
        headline = f"returned a {type(value).__name__}, where it needs True or False."
        require(is_a_truth, "type", headline, "", f"yours  {show(result)}")
    return bool(yours[MOVES.index(move)])


def legal_moves(function: Function, seed: int = 0) -> None:
    """Check which moves are called legal, on configurations from recorded parses."""

    def test(cases: Sequence[Case]) -> None:
        for i, move in enumerate(MOVES):
            own, read = [Case(c.expected[i], **c.inputs) for c in cases], partial(_truth_for, move)
            name = f"the answer for {move.upper()}"
            assert_matches(function, own, name, read=read, situations=CONFIGURATIONS)

    distinct: dict[tuple[int, int, bool], Case] = {}
    for record in (record for record in records(seed) if len(record.heads) < 7):
        for step in range(len(record.states)):
            config = record.config(step)
            sizes = len(config.stack), len(config.buffer), bool(config.arcs)
            distinct.setdefault(sizes, Case(record.options(step), config=config))
    late = [Case(r.options(i), config=r.config(i)) for r, i in late_steps(seed)]
    away_from_root = [c for c in [*distinct.values(), *late] if len(c.config.stack) != 2]
    cases = [*distinct.values(), *(c for c in late if len(c.config.stack) == 2)]
    run_with_rules(
        "legal_moves",
        function,
        Property("the words that a move needs", 0.75, partial(test, away_from_root)),
        Property("the rules for ROOT", 1, partial(test, cases), extra=True),
        leaves_config_unchanged(function, seed),
    )


_STATE: dict[str, Callable[[Configuration], Any]] = {
    "the configuration": lambda config: {
        "stack": config.stack,
        "buffer": list(config.buffer),
        "arcs": sorted(config.arcs),
    },
    "what config.attach records": lambda config: (config.left, config.right, config.labels),
}


def _afterwards(part: str, result: Any, given: Case) -> Any:
    """Return one part of the configuration, as `apply_move` left it."""
    is_intact = isinstance(given.config.buffer, deque) and isinstance(given.config.stack, list)
    require(is_intact, "type", "the stack must stay a list, and the buffer a deque.")
    return _STATE[part](given.config)


def apply_move(function: Function, seed: int = 0) -> None:
    """Check that each kind of move leads to the next configuration of a recorded parse."""

    def test(move: str) -> None:
        made = [(r, step) for r, step in steps(seed) if r.moves[step][0] == move][:200:6]
        made += [(r, step) for r, step in late_steps(seed) if r.moves[step][0] == move][1:]
        for part, of in _STATE.items():
            cases = []
            for r, step in made:
                given = {"config": r.config(step), "move": move, "label": r.moves[step][1] or "det"}
                cases.append(Case(of(r.config(step + 1)), **given))
            if move == SHIFT:
                cases.append(Case(cases[0].expected, config=cases[0].config, move=move))
            name, read = f"after {move.upper()}, {part}", partial(_afterwards, part)
            assert_matches(function, cases, name, read=read, situations=CONFIGURATIONS)

    run_with_rules(
        "apply_move", function, *(Property(move, 1, partial(test, move)) for move in MOVES)
    )


def oracle(function: Function, seed: int = 0) -> None:
    """Check the oracle's moves and labels against those of recorded parses."""

    def heads(record: RecordedParse) -> list[int]:
        return record.heads

    def labels(record: RecordedParse) -> list[str]:
        return record.labels

    def s1(c: Case) -> int:
        return c.config.stack[-1]

    cases = [
        Case(r.moves[i], config=r.config(i), heads=r.heads, labels=r.labels)
        for r, i in [*steps(seed), *late_steps(seed)]
        if i % 2 or not 6 < len(r.heads) < 99  # each call is a round trip at grading
    ]
    situations: Situations = {
        **{f"the right move is {m.upper()}": lambda c, m=m: c.expected[0] == m for m in MOVES},  # type: ignore[misc]
        "s1's head is s2, but s1 still lacks a dependent": lambda c: (
            c.expected[0] == SHIFT and [c.heads[s1(c) - 1]] == c.config.stack[-2:-1]
        ),
        "s1 is the last word": lambda c: s1(c) == len(c.heads),
        **CONFIGURATIONS,
    }
    test = partial(assert_matches, function, of=("the move", "the label"), situations=situations)

    def labelled() -> None:
        """Check the label wherever the move is right. Other properties charge for a wrong move."""

        def read(result: Any, given: Case) -> Any:
            move, label = unpack(result, "the move", "the label")
            return (move, label) if move == given.expected[0] else given.expected

        own = [c for i, c in enumerate(cases) if i % (8 if c.expected[0] == SHIFT else 2) == 0]
        assert_matches(function, own, "the label", read=read, situations=situations)

    run_with_rules(
        "oracle",
        function,
        Property(
            "the moves between words",
            4,
            partial(test, [c for c in cases if c.config.stack[2:]], "the move"),
        ),
        Property(
            "the moves at ROOT",
            0.75,
            partial(test, [c for c in cases if not c.config.stack[2:]], "the move"),
            extra=True,
        ),
        Property("the labels", 1, labelled, extra=True),
        leaves_config_unchanged(function, seed, heads, labels),
    )
