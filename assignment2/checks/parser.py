"""Checks for notebook 4, and the rehearsal that comes before the long training run."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from assignment2.checks import transitions
from assignment2.checks.blame import find_failing_answers
from assignment2.checks.cases import (
    Case,
    Situations,
    assert_matches,
    ban,
    no_side_effects,
    of_type,
    only_if_passes,
)
from assignment2.checks.core import Function, Property, require, run, show, unpack
from assignment2.checks.harness import run_with_rules
from assignment2.checks.network import assigned_model, network
from assignment2.checks.random_trees import RandomTrees
from assignment2.checks.recorded import RecordedParse, late_steps, steps
from assignment2.checks.training import make_optimizer, predict, train_step
from assignment2.datasets import load_treebank
from assignment2.parsing import ParserCode
from assignment2.recipe import CORE, Recipe
from assignment2.scoring import attachment_scores
from assignment2.training import train_parser
from assignment2.transitions import NONE

__all__ = ["assigned_model", "make_optimizer", "network", "predict", "train_step"]
#: Right answers score well above this in the rehearsal, on any seed.
_REHEARSAL_UAS = 93


def core_positions(function: Function, seed: int = 0) -> None:
    """Check the positions in the stack, the buffer and the dependents, on recorded parses."""

    def named(record: RecordedParse, step: int) -> dict[str, int]:
        config = record.config(step)
        words = {f"s{i}": word for i, word in enumerate(reversed(config.stack), 1)}
        words |= {f"b{i}": word for i, word in enumerate(config.buffer, 1)}
        names = {word: name for name, word in words.items()}
        for head, word, _ in config.arcs:
            words[f"{names.get(head)}.{'l1' if word < head else 'r1'}"] = word
        return words

    points = [*steps(seed)][::5] + late_steps(seed)
    table = [(record.config(step), named(record, step)) for record, step in points]
    situations: Situations = {
        "a word has several dependents on one side": lambda c: any(
            len(side[word]) > 1
            for side in (c.config.left, c.config.right)
            for word in c.config.stack[-2:]
        ),
        "one of those words is not there": lambda c: NONE in c.expected.values(),
        **transitions.CONFIGURATIONS,
    }

    def test(name: str, slots: Sequence[str]) -> None:
        def read(result: Any, given: Case) -> dict[str, int]:
            yours = dict(zip(CORE, unpack(result, *CORE), strict=True))
            hint = "Use the constant NONE, and not None, for a word that is not there."
            require(
                None not in yours.values(),
                "absent-word",
                "returned None for a word.",
                hint,
                show(result),
            )
            are_numbers = all(isinstance(word, Integral) for word in yours.values())
            require(
                are_numbers, "type", "must return one word number for each place.", "", show(result)
            )
            return {slot: int(yours[slot]) for slot in slots}

        cases = [
            Case({slot: words.get(slot, NONE) for slot in slots}, config=c) for c, words in table
        ]
        assert_matches(
            function, cases, f"what it takes from {name}", read=read, situations=situations
        )

    parts = [
        ("the stack", 0.75, CORE[:3]),
        ("the buffer", 0.75, CORE[3:6]),
        ("the dependents", 1.25, CORE[6:]),
    ]
    properties = (
        Property(name, weight, partial(test, name, slots)) for name, weight, slots in parts
    )
    run_with_rules(
        "core_positions", function, *properties, transitions.leaves_config_unchanged(function, seed)
    )


def uas(function: Function, seed: int = 0) -> None:
    """Check UAS on one sentence and on several, with a known number of wrong heads."""
    forest = RandomTrees(seed)

    def draw(*sizes: tuple[int, int], punctuation: bool = False, flip: bool = False) -> Case:
        """Draw a case. Each size is a sentence's length, and its number of wrong heads."""
        gold, predicted = [], []
        for n, wrong in sizes:
            chosen = forest.rng.permutation(n)[:wrong].tolist()
            gold.append(s := forest.grow(n, chosen[:1] if punctuation else ()))
            heads = np.array(s.heads).tolist()  # equal numbers, but not the same objects
            for i in chosen:
                others = [h for h in range(n + 1) if h not in (s.heads[i], i + 1)]
                children = [h for h in others if h and s.heads[h - 1] == i + 1]
                heads[i] = int(forest.rng.choice(children if flip and children else others))
            predicted.append(
                replace(s, heads=heads, labels=[("_", "dep")[i % 2] for i in range(n)])
            )
        words, wrong = map(sum, zip(*sizes, strict=True))
        return Case(100 * (1 - wrong / words), gold=gold, predicted=predicted)

    single = [draw((4, 1)), draw((3, 0)), draw((3, 3)), draw((1, 0)), draw((7, 5), flip=True)]
    single += [draw((6, 2), punctuation=True), draw((9, 9), flip=True), draw((300, 7))]
    several = [draw((2, 1), (6, 1)), draw((1, 0), (9, 4), (3, 3)), draw(*[(3, 1), (5, 0)] * 20)]
    several += [draw((4, 1), (4, 3), (4, 0), (2, 1))]  # the first three have the same words
    several += [draw(*[(10, 10)] * 29, (10, 9))]  # a score so small that any rounding shows
    situations: Situations = {
        "a sentence has punctuation": lambda c: any("PUNCT" in s.upos for s in c.gold),
        "a sentence is very long": lambda c: len(c.gold[0]) > 99,
    }
    test = partial(assert_matches, function, read=of_type(Real, "a number"), situations=situations)
    easy, hint = partial(test, single), "It is right on one sentence. Every word counts the same."
    run_with_rules(
        "uas",
        function,
        Property("one sentence", 2, easy),
        Property("several", 2, only_if_passes(easy, partial(test, several, hint=hint)), extra=True),
        no_side_effects(function, single[:3] + several[:2], 0.25),
        bans=[ban(function, single[:1], "assignment2", "attachment_scores")],
    )


def say_if_practice(treebank: str, gate: float, recipe: Recipe, course: Sequence[Any]) -> bool:
    """Return whether the settings differ from grading's, and if so, print how.

    `course` has the treebank, the gate, the epochs and the seed that grading uses.
    """
    ours = {"TREEBANK": course[0], "GATE": course[1]} | vars(
        Recipe(epochs=course[2], seed=course[3])
    )
    theirs = {"TREEBANK": treebank, "GATE": gate} | vars(recipe)
    if differing := [
        f"{name} = {value!r}" for name, value in ours.items() if theirs[name] != value
    ]:
        print(f"This run is practice. Grading and `assignment2 check` use {', '.join(differing)}.")
    return bool(differing)


def why_below(uas: float, gate: float, code: ParserCode) -> str:
    """Return a message for a parser below the gate, which names any answer that fails its check."""
    said = f"dev UAS is {uas:.2f}, and the gate is {gate:g}"
    return str(find_failing_answers(said, **vars(code)) or f"{said}. No part fails its own check.")


def rehearsal(code: ParserCode) -> None:
    """Say in a few seconds whether the real training run is likely to fail, and why."""

    def learns() -> None:
        if fault := find_failing_answers("training is likely to fail", **vars(code)):
            raise fault
        train = load_treebank("practice", "train")[:500]
        dev = load_treebank("practice", "dev")[:150]
        started = time.perf_counter()
        parser, _ = train_parser(code, train, replace(Recipe(), batch_size=64), progress=False)
        uas, seconds = attachment_scores(dev, parser.parse(dev)).uas, time.perf_counter() - started
        require(
            uas >= _REHEARSAL_UAS,
            "rehearsal",
            "no part fails its own check, but together they do not learn.",
            "Restart the kernel and run the cells in order, in case an old definition is in use.",
            f"{uas:.1f} UAS on the synthetic practice treebank after {seconds:.0f} s; "
            f"right answers get over {_REHEARSAL_UAS}",
        )

    run(
        "rehearsal",
        Property("the parts work, and learn the synthetic practice treebank", 1, learns),
    )
