"""Checks for notebook 3, against recorded parses."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Integral, Real
from types import FrameType
from typing import Any

import numpy as np

from assignment2.checks.core import Function, Mistake, Property, case, require, run, show, unpack
from assignment2.checks.recorded import Record, records, steps
from assignment2.transitions import LEFT, MOVES, RIGHT, SHIFT, Configuration


def moves_by_hand(function: Function, answer: Sequence[str] = ()) -> None:
    """Without `answer`, only the form is checked."""

    def test() -> None:
        moves = function()
        is_list = isinstance(moves, list | tuple) and moves and all(m in MOVES for m in moves)
        headline = "must return a list of moves, each SHIFT, LEFT or RIGHT."
        require(is_list, "form", headline, "", f"yours  {show(moves)}")
        if answer:
            swapped = [{LEFT: RIGHT, RIGHT: LEFT}.get(move, move) for move in moves]
            wrong = "these moves do not build the tree."
            hint = "LEFT and RIGHT are named for where the dependent lies."
            require(swapped[:-1] != list(answer)[:-1], "swapped", wrong, hint)
            hint = "The parse ends when ROOT is alone on the stack."
            require(list(moves) != list(answer)[:-1], "unfinished", wrong, hint)
            hint = "Replay them on paper. Does a word leave the stack before its dependents?"
            require(list(moves) == list(answer), "wrong-moves", wrong, hint)

    run("moves_by_hand", Property("the moves" if answer else "the form (only)", 1, test))


def count_moves(function: Function, answers: dict[int, int] | None = None) -> None:
    """Without `answers`, only the form is checked."""

    def test() -> None:
        for n, answer in answers.items() if answers else [(3, None)]:
            with case(n=n):
                count = function(n)
                number = isinstance(count, Real) and not isinstance(count, bool)
                require(number, "form", "must return a number.", "", f"yours  {show(count)}")
                hint = "Count the moves that put a word on the stack, and those that take one off."
                require(answer in (None, count), "wrong-count", "the count is wrong.", hint)

    run("count_moves", Property("the count" if answers else "the form (only)", 1, test))


def _state(config: Configuration) -> tuple[Any, ...]:
    return list(config.stack), list(config.buffer), sorted(config.arcs), config.left, config.right


def looks_only(function: Function, seed: int, *more: Callable[[Record], list[Any]]) -> Property:
    """The property that a function changes neither the configuration nor its other arguments."""

    def test() -> None:
        for record, step in list(steps(seed))[:200]:
            config, others = record.config(step), [list(get(record)) for get in more]
            with case(config=record.config(step)):
                function(config, *others)
                require(
                    _state(config) == _state(record.config(step))
                    and others == [get(record) for get in more],
                    "changed-argument",
                    "changed what it was given.",
                    "This function only looks. Index the stack and the buffer; do not pop them.",
                    f"afterwards  {config}",
                )

    return Property("arguments unchanged", 0.25, test, extra=True)


def legal_moves(function: Function, seed: int = 0) -> None:
    def test(with_root: bool) -> None:
        for record in records(seed):
            for step in range(len(record.states)):
                config = record.config(step)
                if with_root != (len(config.stack) == 2):
                    continue
                with case(config=config):
                    result = function(record.config(step))
                    yours = unpack(result, "can shift", "can left", "can right")
                    hint = "Return True or False for each move, not the moves' names."
                    require(str not in map(type, yours), "type", "returned text.", hint)
                    for move, said, allowed in zip(MOVES, yours, record.options(step), strict=True):
                        if bool(said) == allowed:
                            continue
                        kind, hint = "illegal-move", "Are the words that this move needs there?"
                        if allowed:
                            kind, hint = "legal-move-refused", "Which rule do you think forbids it?"
                        elif len(config.stack) == 2 and move == LEFT:
                            kind, hint = "root-dependent", "Which word would become a dependent?"
                        elif len(config.stack) == 2 and move == RIGHT:
                            kind, hint = "two-roots", "ROOT takes one dependent, and takes it last."
                        verb = "forbids" if allowed else "allows"
                        rows = (f"yours     {show(yours)}", f"expected  {record.options(step)}")
                        raise Mistake(kind, f"{verb} {move} when it should not.", hint, *rows)

    run(
        "legal_moves",
        Property("the words that a move needs", 0.75, partial(test, False)),
        Property("the rules for ROOT", 1, partial(test, True), extra=True),
        looks_only(function, seed),
    )


def apply_move(function: Function, seed: int = 0) -> None:
    def test(wanted: str) -> None:
        for record, step in steps(seed):
            move, label = record.moves[step]
            if move != wanted:
                continue
            config, after = record.config(step), record.config(step + 1)
            with case(config=record.config(step), move=move, label=label):
                function(config, move, label)
                if _state(config) == _state(after):
                    continue
                pairs, right = ({arc[:2] for arc in c.arcs} for c in (config, after))
                if _state(config) == _state(record.config(step)):
                    kind, hint = "unchanged", "Change `config` itself, rather than a copy."
                elif move != SHIFT and after.arcs[-1][1::-1] in pairs:
                    kind, hint = "swapped", "Head and dependent have changed places."
                elif list(config.buffer) != list(after.buffer):
                    kind, hint = "buffer", "Only SHIFT touches the buffer: it takes the front word."
                elif list(config.stack) != after.stack:
                    kind, hint = "stack", "SHIFT adds a word; an arc removes just its dependent."
                elif pairs != right:
                    kind, hint = "wrong-arc", "After a pop, each index means a different word."
                elif sorted(config.arcs) != sorted(after.arcs):
                    kind, hint = "label", "The arc should be recorded once, with its label."
                else:
                    kind, hint = "attach", "Record arcs with config.attach, which does more."
                rows = (f"yours     {config}", f"expected  {after}")
                raise Mistake(kind, f"{move} gives the wrong configuration.", hint, *rows)

    run("apply_move", *(Property(move, 1, partial(test, move)) for move in MOVES))


def oracle(function: Function, seed: int = 0) -> None:
    def test(labelled: bool, *depths: int) -> None:
        for record, step in steps(seed):
            config, (move, label) = record.config(step), record.moves[step]
            if min(len(config.stack), 3) not in depths:
                continue
            with case(config=config, heads=record.heads, labels=record.labels):
                result = function(record.config(step), list(record.heads), list(record.labels))
                yours, your_label = unpack(result, "move", "label")
                rows = (f"yours     {show(result)}", f"expected  {(move, label)}")
                if labelled:
                    hint = "The label is the dependent's, and word w's is labels[w - 1]."
                    right = yours != move or move == SHIFT or your_label == label
                    require(right, "label", "gives an arc the wrong label.", hint, *rows)
                elif yours != move:
                    stack = config.stack
                    gold_arc = len(stack) > 1 and record.heads[stack[-1] - 1] == stack[-2]
                    if yours == RIGHT and gold_arc:
                        kind = "early-right"
                        hint = "s1 leaves the stack. Has it all its dependents?"
                    elif yours == LEFT and len(stack) == 2:
                        kind, hint = "root-dependent", "ROOT has no head. What is heads[0 - 1]?"
                    elif {yours, move} == {LEFT, RIGHT}:
                        kind, hint = "swapped", "LEFT makes s2 the dependent; RIGHT makes s1."
                    else:
                        kind, hint = "wrong-move", "The head of word w is heads[w - 1]."
                    raise Mistake(kind, "chooses the wrong move.", hint, *rows)

    run(
        "oracle",
        Property("the moves between words", 2, partial(test, False, 3)),
        Property("the moves at ROOT", 0.75, partial(test, False, 1, 2), extra=True),
        Property("the labels", 1, partial(test, True, 2, 3), extra=True),
        looks_only(function, seed, lambda r: r.heads, lambda r: r.labels),
    )


class _Replay:
    """Stands in for the network and for apply_move, by following recorded parses."""

    def __init__(self, parses: Sequence[Record], tempting: bool = False) -> None:
        self.parses, self.tempting = parses, tempting
        self.configs = [Configuration(len(r.heads), i) for i, r in enumerate(parses)]
        self.done = [0] * len(parses)
        self.allowed = [list(map(r.options, range(len(r.states)))) for r in parses]
        self.batches: list[int] = []

    def score(self, batch: Sequence[Configuration]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        self.batches.append(len(batch))
        hint = "Stop sooner."
        require(len(batch), "empty-batch", "asked for the scores of an empty batch.", hint)
        enough = sum(len(r.moves) for r in self.parses[:60]) + len(self.parses)
        stuck = len(self.batches) > 5 * enough
        require(not stuck, "no-progress", "keeps asking for scores.", "Is each move applied?")
        scores, labels = np.zeros((len(batch), 3)), []
        for row, config in zip(scores, batch, strict=True):
            move, label = self.next_move(config)
            if self.tempting:  # negative, so that multiplying by the mask does not work
                row[:] = np.where(self.options(config), -3, 5)
            row[MOVES.index(move)] += 1
            labels.append(tuple(label if m == move else "other" for m in MOVES))
        return scores, labels

    def options(self, config: Configuration) -> tuple[bool, ...]:
        return self.allowed[config.sentence][self.done[config.sentence]]

    def next_move(self, config: Configuration) -> tuple[str, str]:
        hint = (
            "Take every finished parse out. Removing from a list while looping over it skips some."
        )
        require(not config.finished, "finished-parse", "went on with a finished parse.", hint)
        return self.parses[config.sentence].moves[self.done[config.sentence]]

    def apply(self, config: Configuration, move: str, label: str = "") -> None:
        best, best_label = self.next_move(config)
        hint = "Pass the move's name, MOVES[i], rather than its number."
        require(not isinstance(move, Integral), "type", "applied a number as a move.", hint)
        seen = f"applied {move} to {config}"
        hint = "Rule out illegal moves before taking the best. Scores can be negative."
        allowed = self.options(config)[MOVES.index(move)]
        require(allowed, "illegal-move", "made an illegal move.", hint, seen)
        hint = "Row i of the scores belongs to batch[i], and higher is better."
        require(move == best, "wrong-move", "did not make the best legal move.", hint, seen)
        hint = "labels[i] has one label for each move. Take the chosen move's."
        require(move == SHIFT or label == best_label, "label", "applied a wrong label.", hint, seen)
        self.done[config.sentence] += 1
        after = self.parses[config.sentence].config(self.done[config.sentence])
        for name in ("stack", "buffer", "arcs", "left", "right", "labels"):
            setattr(config, name, getattr(after, name))

    def parse(self, function: Function, batch_size: int) -> None:
        given = list(self.configs)
        result = function(given, self.score, batch_size, self.options, self.apply)
        hint = "Call the apply_move that you are given, on the configurations you are given."
        finished = all(config.finished for config in self.configs)
        require(finished, "unfinished", "left a parse unfinished.", hint)
        hint = "Work on a new list: `pending = configs` is the same list under another name."
        require(given == self.configs, "changed-argument", "changed the list it was given.", hint)
        hint = "Return them in the order given, not in the order in which they finish."
        require(result is not None, "missing-result", "returned None.", hint)
        heads = [config.heads for config in result]
        require(heads == [r.heads for r in self.parses], "order", "returned the wrong list.", hint)


def _lines_run(call: Callable[[], None]) -> int:
    """A count of the Python lines that `call` runs: a clock that does not depend on the machine."""
    count = 0

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal count
        count += 1
        is_own = frame.f_globals.get("__name__", "").startswith(("__main__", "answers_"))
        return trace if is_own else None

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        call()
    finally:
        sys.settrace(before)
    return count


def parse_batches(function: Function, seed: int = 0) -> None:
    pool = records(seed)
    mixed = [pool[i] for i in np.random.default_rng(seed).permutation(40)[:14]]
    trials = [([pool[6], pool[0], pool[0]], 3), (mixed[:5], 2), (mixed, 4), (mixed[:3], 1), ([], 2)]

    def parses(tempting: bool) -> None:
        for chosen, batch_size in trials:
            with case(sentence_lengths=[len(r.heads) for r in chosen], batch_size=batch_size):
                _Replay(chosen, tempting).parse(function, batch_size)

    def batches() -> None:
        for chosen, batch_size in [(pool[5:11], 3), (mixed, 4)]:
            with case(sentence_lengths=[len(r.heads) for r in chosen], batch_size=batch_size):
                replay = _Replay(chosen)
                replay.parse(function, batch_size)
                seen = f"your batches had sizes {show(replay.batches)}"
                headline = "gave `score` more than batch_size parses at once."
                require(max(replay.batches) <= batch_size, "batch-size", headline, "", seen)
                hint = "The point of a batch is one call of `score` for many parses."
                require(max(replay.batches) > 1, "unbatched", "scores one parse at a time.", hint)

    def linear() -> None:
        replays = (_Replay([pool[0]] * count) for count in (40, 320))
        few, many = (_lines_run(partial(replay.parse, function, 2)) for replay in replays)
        require(
            many < 8 * 1.5 * few,
            "quadratic",
            "its work grows faster than the number of sentences.",
            "Does each step look through all the parses, rather than just the batch?",
            f"8 times the sentences took {many / few:.0f} times the work",
        )

    run(
        "parse_batches",
        Property("every parse finished, in order", 2, partial(parses, False)),
        Property("only legal moves", 1.5, partial(parses, True), extra=True),
        Property("batches", 1, batches, extra=True),
        Property("linear work", 0.5, linear, extra=True),
    )
