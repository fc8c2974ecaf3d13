"""Quiz questions that are worked by hand. Each key comes from running a model answer."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from random import Random
from typing import Any

import numpy as np

from assignment2 import transitions
from assignment2.datasets import treebank_file
from assignment2.diagrams import draw_tree
from assignment2.transitions import Configuration
from assignment2.treebank import Sentence, read_treebank
from grader.authoring.audit import model_answers
from grader.course.originals import shipped_notebooks
from grader.execution.results import NotebookResult

_MOVES_ASKED = 4
_KINDS = {
    "pp": "the nouns of prepositional phrases, such as *hill* in *on the hill* (`pp`)",
    "vp": "the verbs of clauses that depend on another word (`vp`)",
    "modifier": "adjectives and adverbs (`modifier`)",
    "coordination": "words that are joined to an earlier one, as by *and* (`coordination`)",
}
_REASONS = (
    "the head is close by, where the features can see it, or the tags alone decide it",
    "these words are a mix of easy and hard cases, like the treebank as a whole",
    "several heads are grammatical and only meaning decides, or the head is far off, so that it "
    "is outside the features or needs many greedy moves in a row to be right",
)


@dataclass(frozen=True)
class QuizQuestion:
    """One question on the quiz, with its marking key."""

    title: str
    #: The question, and then how to mark it. Both are Markdown, with nothing that a student wrote.
    ask: str
    key: str
    #: What is printed above the question: a tree that we drew, or the student's own work.
    picture: str = ""
    code: str = ""
    words: str = ""
    #: For the key: the student's line as they wrote it, and what the check said.
    evidence: str = ""


@cache
def _model() -> dict[str, Any]:
    """Return the model answers that the keys need, as functions."""
    sources, names = model_answers(shipped_notebooks()), vars(transitions) | {"np": np}
    for name in (
        "softmax",
        "naive_softmax",
        "negative_sampling",
        "adam_step",
        "oracle",
        "apply_move",
    ):
        exec(f"from __future__ import annotations\n{sources[name]}", names)
    return names


@cache
def _unseen_sentences() -> list[Sentence]:
    """Return short sentences of the synthetic treebank that no handout has."""
    train, dev, test = (
        read_treebank(treebank_file("practice", s)) for s in ("train", "dev", "test")
    )
    seen = {tuple(s.words) for s in train + dev}
    return [s for s in test if 9 <= len(s) <= 11 and tuple(s.words) not in seen]


def _steps(s: Sentence) -> Iterator[tuple[list[int], list[int], str]]:
    """Yield (stack, buffer, next move) for each step of the oracle's parse of a sentence."""
    config = Configuration(len(s))
    while not config.finished:
        move, label = _model()["oracle"](config, s.heads, s.labels)
        yield list(config.stack), list(config.buffer), move
        _model()["apply_move"](config, move, label)


@cache
def _positions() -> list[list[tuple[Sentence, list[int], list[int], str]]]:
    """Return the possible starts (sentence, stack, buffer, next moves), grouped by next moves.

    The moves always include the oracle's one hard choice: to make a right arc, or to wait.
    """
    found = defaultdict(list)
    for s in _unseen_sentences():
        steps = list(_steps(s))
        for start in range(len(steps) - _MOVES_ASKED):
            asked = steps[start : start + _MOVES_ASKED]
            moves = ", ".join(move.upper() for _, _, move in asked)
            if any(b and a[2:] and s.heads[a[-1] - 1] == a[-2] for a, b, _ in asked):
                found[moves].append((s, *steps[start][:2], moves))
    return [own for own in found.values() if len(own) >= 10]


def oracle_moves(chance: Random) -> QuizQuestion:
    """Ask for the oracle's next four moves, part of the way through a parse."""
    s, on_the_stack, waiting, moves = chance.choice(chance.choice(_positions()))
    words = ["ROOT", *s.words]
    stack, buffer = (", ".join(f"{words[w]} ({w})" for w in own) for own in (on_the_stack, waiting))
    ask = (
        "This is the right tree, with arrows from heads to dependents. A parse is under way.\n\n"
        f"**Stack,** top last: {stack}\n\n**Buffer:** {buffer}\n\n"
        "Write the oracle's next four moves, each as SHIFT, LEFT or RIGHT, with no labels."
    )
    key = f"**{moves}.** Give 2 if all four are right, and 1 if the first two are."
    return QuizQuestion("The oracle", ask, key, draw_tree(replace(s, upos=["_"] * len(s))))


def _pair(vector: Any) -> str:
    return f"({vector[0] + 0:g}, {vector[1] + 0:g})"


def _vectors(chance: Random, count: int, base: tuple[int, int]) -> tuple[Any, Any, str]:
    """Return a centre vector, outside vectors that all score the same with it, and their text."""
    v = np.array([chance.choice([-2, -1, 1, 2]), chance.choice([-1, 1, 2, 3])], float)
    steps = chance.sample([-3, -2, -1, 1, 2, 3], count)
    U = np.array([np.add(base, [k * v[1], -k * v[0]]) for k in steps]).T
    outside = ", ".join(f"$u_{w + 1} = {_pair(U[:, w])}$" for w in range(count))
    return v, U, f"The centre vector is $v = {_pair(v)}$, and the outside vectors are {outside}."


def _gradients(title: str, ask: str, working: str, found: Any, word: int) -> QuizQuestion:
    by_v, by_u = r"$\partial J / \partial v$", rf"$\partial J / \partial u_{word + 1}$"
    grad_v, grad_u = (_pair(np.round(each, 6)) for each in (found[1], found[2][:, word]))
    key = f"{by_v} = **{grad_v}** and {by_u} = **{grad_u}**. Give 1 for each. {working}"
    return QuizQuestion(title, f"{ask} Work out {by_v} and {by_u}, as numbers.", key)


def softmax_gradient(chance: Random) -> QuizQuestion:
    """Ask for two gradients of the naive softmax loss."""
    v, U, given = _vectors(chance, 4, (chance.randint(0, 2), 1))
    o = chance.randrange(4)
    loss = rf"$J = -\ln \hat y_{o + 1}$, where $\hat y$ is the softmax of the scores $u_w \cdot v$"
    ask = f"{given} Word {o + 1} is observed, so the loss is {loss}."
    working = r"The scores are equal, so each $\hat y_w$ is 1/4."
    return _gradients("The softmax loss", ask, working, _model()["naive_softmax"](v, o, U), o)


def sampling_gradient(chance: Random) -> QuizQuestion:
    """Ask for two gradients of the negative sampling loss, with one negative drawn twice."""
    v, U, given = _vectors(chance, 3, (0, 0))
    o, twice, once = chance.sample(range(3), 3)
    negatives = chance.sample([twice, twice, once], 3)
    loss = rf"$J = -\ln \sigma(u_{o + 1} \cdot v) - \sum_k \ln \sigma(-u_k \cdot v)$"
    drawn = ", ".join(str(word + 1) for word in negatives)
    ask = f"{given} Word {o + 1} is observed, and the negatives $k$ are words {drawn}. "
    ask += rf"The loss is {loss}, where $\sigma$ is the sigmoid."
    working = f"Every score is 0, so each sigmoid is 1/2, and word {twice + 1} counts twice."
    found = _model()["negative_sampling"](v, o, negatives, U)
    return _gradients("Negative sampling", ask, working, found, twice)


def adam_step(chance: Random) -> QuizQuestion:
    """Ask for the result of Adam's first step on one parameter."""
    theta, g = chance.randint(1, 9), chance.choice([-1, 1]) * chance.randint(2, 9)
    lr, beta1 = chance.choice([0.1, 0.2, 0.5]), chance.choice([0.5, 0.8, 0.9])
    state = (np.array(value, float) for value in (theta, g, 0, 0))
    new, m, v = (round(float(x), 6) for x in _model()["adam_step"](*state, 1, lr, beta1, 0.99, 0))
    ask = (
        rf"Adam keeps running averages of the gradient, $m$ with $\beta_1 = {beta1}$, and of its "
        rf"square, $v$ with $\beta_2 = 0.99$. Both start at 0. A parameter is $\theta = {theta}$, "
        rf"its first gradient is {g}, the learning rate is {lr}, and $\epsilon = 0$. Give $m$ and "
        r"$v$ before their bias is corrected, and $\theta$ after the step, which does correct it."
    )
    key = (
        rf"$m$ = **{m:g}**, $v$ = **{v:g}** and $\theta$ = **{new:g}**. Give 1 if $m$ and $v$ are "
        r"both right, and 1 for $\theta$. The first step moves by exactly the learning rate."
    )
    return QuizQuestion("A step of Adam", ask, key)


#: The functions that draw a calculation, by the exercise that teaches it.
NUMERIC = {
    "naive_softmax": softmax_gradient,
    "negative_sampling": sampling_gradient,
    "adam_step": adam_step,
}


def prediction(chance: Random, run: NotebookResult) -> QuizQuestion | None:
    """Ask a student to predict their parser's error rate on one kind of word.

    The key is what grading measured. Return None if the run gives no clear question.
    """
    if not run.profile or run.dev_uas is None or (overall := 100 - run.dev_uas) < 1:
        return None
    kinds = {_KINDS[k]: pair for k, pair in run.profile.kinds.items() if k in _KINDS}
    rates = {words: 100 * wrong / every for words, (wrong, every) in kinds.items() if every >= 30}
    for span, uas in run.profile.arcs.items():
        rates[f"words whose true head is at a distance of {span}, on either side"] = 100 - uas
    low, high = round(overall / 1.5, 1), round(overall * 1.5, 1)
    bands: dict[int, list[str]] = {}
    for words, rate in rates.items():
        if all(abs(rate - edge) > edge / 7 for edge in (low, high)):  # or it would be a toss-up
            bands.setdefault((rate > low) + (rate > high), []).append(words)
    if not bands:
        return None
    # The square root is a compromise between equally likely answers and equally likely questions.
    (band,) = chance.choices([*bands], [len(own) ** 0.5 for own in bands.values()])
    words = chance.choice(bands[band])
    ask = (
        f"At grading, your arc-standard parser gave the wrong head to {overall:.1f}% of the dev "
        f"words. Now count only {words}. Predict its error rate on those: (a) under {low:g}%, "
        f"(b) from {low:g}% to {high:g}%, or (c) over {high:g}%. Give one reason."
    )
    key = (
        f"**({'abc'[band]})**, since it was {rates[words]:.1f}%. Give 1 for that letter. Whatever "
        "their letter, give 1 for a true cause of these words being easy or hard for this parser. "
        f"Only calling them easy or hard earns nothing. For example: {_REASONS[band]}."
    )
    return QuizQuestion("Your own parser", ask, key)
