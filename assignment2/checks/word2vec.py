"""Checks for notebook 1. Losses come from SciPy, and gradients from central differences."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from assignment2.checks.arrays import call, close, numerical_gradients
from assignment2.checks.cases import (
    Case,
    Situations,
    assert_matches,
    ban,
    no_side_effects,
    of_type,
    on_integers,
    only_if_passes,
)
from assignment2.checks.core import Function, Property, holds, require
from assignment2.checks.harness import run_with_rules

Inputs = dict[str, Any]
_PARTS = ("loss", "grad_v", "grad_U")
_EXTREME = "It is right on ordinary scores. It must be exact on very large ones too."


def softmax(function: Function, seed: int = 0) -> None:
    """Check softmax against SciPy's: on vectors, on rows, and on very large scores."""
    rng = np.random.default_rng(seed)

    def draw(*shape: int) -> np.ndarray:
        return (
            rng.permutation(int(np.prod(shape))).reshape(shape) / 2
            + rng.normal(size=shape).round(1) / 5
        )

    def cases(*arrays: np.ndarray) -> list[Case]:
        return [Case(special.softmax(x, axis=-1), x=x) for x in arrays]

    situations: Situations = {
        "x has three axes or more": lambda c: c.x.ndim > 2,
        "x holds integers": lambda c: c.x.dtype.kind == "i",
        "an axis has length 1": lambda c: 1 in c.x.shape,
        "x is large": lambda c: c.x.size > 99,
        "every score is 0": lambda c: not c.x.any(),
        "every score is far below 0": lambda c: c.x.max() < -500,
    }
    test = partial(
        assert_matches, function, read=of_type(np.ndarray, "an array"), situations=situations
    )
    flat = cases(draw(2), draw(5) - 1, draw(1), 6 * draw(6), rng.permutation(3), np.zeros(3))
    flat += cases(draw(3000) / 100)
    tables = cases(draw(2, 3), draw(2, 2), draw(4, 1), draw(1, 3), draw(2, 3, 4), draw(2, 2, 2, 2))
    tables += cases(rng.permutation(6).reshape(2, 3), draw(300, 3) / 50)
    large = cases(
        draw(3) + 1000, draw(3) - 1000, draw(3) + [-3000, 3000, 3000], draw(3) + [-3000, 0, 0]
    )
    apart = cases(draw(2, 3) + [[1000], [-1000]], draw(2, 2, 2) + 1000 * draw(2, 2, 1))
    apart += cases(
        *(draw(2, 3) + [[a], [b]] for a, b in ((0, -800), (0, 800), (400, -400), (0, 90)))
    )
    apart += cases(draw(3, 3) * [[1e-2], [1], [1e4]], draw(2, 3) + [[1e9], [0]])
    vectors, rows = partial(test, flat), partial(test, tables)

    def extremes() -> None:
        only_if_passes(vectors, partial(test, large, hint=_EXTREME))()
        only_if_passes(rows, partial(test, apart, "the result for rows", hint=_EXTREME))()

    run_with_rules(
        "softmax",
        function,
        Property("one vector", 1.5, vectors),
        Property("each row by itself", 2.5, rows),
        Property("large scores", 4, extremes, extra=True),
        no_side_effects(function, flat[:-1] + tables[:-1], 0.5),
        bans=[ban(function, [flat[0], tables[0], large[0]], "", "softmax", "log_softmax")],
    )


def _with_gradients(loss: Callable[..., float], **inputs: Any) -> Case:
    """Make a case that expects this loss, and its numerical gradients for v_c and U."""
    gradients = numerical_gradients(
        lambda own: loss(**inputs | own), {n: inputs[n] for n in ("v_c", "U")}
    )
    return Case((loss(**inputs), *gradients), **inputs)


def _not_numerical(function: Function, each: Case) -> None:
    """Fail if the answer finds its gradients by finite differences.

    Shrinking one factor of the scores and growing the other ruins finite differences, but no
    formula.
    """
    for part, scale in ((1, 2.0**-100), (2, 2.0**100)):
        scaled = each.inputs | {"v_c": each.v_c * scale, "U": each.U / scale}
        try:
            usual, moved = (call(function, *inputs.values()) for inputs in (each.inputs, scaled))
            yours, expected = np.asarray(moved[part]) * 2.0**-100, each.expected[part]
            is_telling = close(usual[part], expected, 1e-2) and close(moved[0], usual[0], 1e-3)
        except Exception:  # another test reports it
            continue
        is_a_formula = close(yours, expected.clip(yours.min(), yours.max()), 2e-2)
        hint = "The exercise is to code the gradients that you derived."
        require(
            is_a_formula or not is_telling, "numerical", "its gradient is a numerical one.", hint
        )


def _examine_loss(
    name: str,
    function: Function,
    ordinary: list[Case],
    harder: dict[str, tuple[list[Case], str]],
    situations: Situations,
    whole: list[Case],
) -> None:
    """Check a loss and its two gradients: on `ordinary` cases, and then on the others.

    `harder` maps a property's name to its cases and its hint. `whole` has the cases with integers.
    """
    test = partial(assert_matches, function, of=_PARTS, situations=situations, tolerance=1e-4)

    def again(cases: Sequence[Case], hint: str) -> None:
        for part in _PARTS:
            only_if_passes(partial(test, ordinary, part), partial(test, cases, part, hint=hint))()

    run_with_rules(
        name,
        function,
        *(Property(p, 1 if p == "loss" else 3, partial(test, ordinary, p)) for p in _PARTS),
        *(Property(title, 1.5, partial(again, *own), extra=True) for title, own in harder.items()),
        *on_integers(test, _PARTS, ordinary, whole),
        no_side_effects(function, ordinary[:6], 0.5),
        bans=[
            ban(function, ordinary[:1], "torch", "backward", "grad", "jacobian"),
            partial(_not_numerical, function, ordinary[1]),
        ],
        stand_ins={"softmax": lambda x: special.softmax(x, axis=-1)},
    )


def _draw(rng: np.random.Generator, *shape: int) -> np.ndarray:
    return (rng.uniform(0.2, 1.5, shape) * rng.choice([-1, 1], shape)).round(1)


def _with_integers(loss: Callable[..., float], like: Case) -> list[Case]:
    """Return the case with integers in U, in v_c and in both, as a hand-made example has."""
    return [
        _with_gradients(
            loss, **like.inputs | {n: np.ceil(like.inputs[n]).astype(int) for n in names}
        )
        for names in (["U"], ["v_c"], ["v_c", "U"])
    ]


_SHAPES: Situations = {
    "U is large": lambda c: c.U.size > 99,
    "d is 1": lambda c: len(c.U) == 1,
    "d and V differ": lambda c: c.U.shape[0] != c.U.shape[1],
    "d equals V": lambda c: c.U.shape[0] == c.U.shape[1],
    "U is all zeros": lambda c: not c.U.any(),
}


def naive_softmax(function: Function, seed: int = 0, integers: bool = False) -> None:
    """Check the loss and its gradients, also on large scores. `integers` adds integer arrays."""
    rng = np.random.default_rng(seed)

    def loss(v_c: np.ndarray, o: int, U: np.ndarray) -> float:
        return -special.log_softmax(v_c @ U)[o]

    def draw(d: int, size: int, o: int, zero: float = 1) -> Case:
        return _with_gradients(loss, v_c=_draw(rng, d), o=o, U=zero * _draw(rng, d, size))

    def far(*scores: float) -> Case:
        U = _draw(rng, 2, len(scores)) / 10 + np.outer([1, 0], scores)
        return _with_gradients(loss, v_c=np.ones(2), o=1, U=U)

    ordinary = [draw(2, 3, 2), draw(3, 5, 0), draw(5, 2, 1), draw(3, 3, 1), draw(1, 2, 0)]
    ordinary += [draw(2, 3, 2, zero=0)]
    ordinary += [draw(1, 300, 290), draw(60, 2, 1, zero=0.3)]
    extreme = [far(900, 0, 900), far(0, 2000, 0), far(0, -2000), far(60, 0, 0)]
    extreme += [far(900, 900, 900), far(-900, -900, -900)]
    situations: Situations = {
        "o is 0": lambda c: c.o == 0,
        "the true word's probability is tiny": lambda c: c.expected[0] > 50,
        **_SHAPES,
    }
    harder = {"large scores": (extreme, _EXTREME)}
    whole = _with_integers(loss, ordinary[1]) if integers else []
    _examine_loss("naive_softmax", function, ordinary, harder, situations, whole)


def negative_sampling(function: Function, seed: int = 0, integers: bool = False) -> None:
    """Check the loss and its gradients, also with repeated words and large scores."""
    rng = np.random.default_rng(seed)

    def loss(v_c: np.ndarray, o: int, negatives: list[int], U: np.ndarray) -> float:
        return -special.log_expit([v_c @ U[:, o], *-v_c @ U[:, negatives]]).sum()

    def draw(d: int, size: int, pattern: list[int], zero: float = 1) -> Case:
        """Draw a case. `pattern` numbers the negatives, and 0 in it stands for the true word."""
        words, U = rng.permutation(size), zero * _draw(rng, d, size)
        o, negatives = int(words[0]), words[pattern].tolist()
        return _with_gradients(loss, v_c=_draw(rng, d), o=o, negatives=negatives, U=U)

    def far(true: float, false: float) -> Case:
        U = _draw(rng, 2, 3) + [[true, false, 0], [0, 0, 0]]
        return _with_gradients(loss, v_c=np.ones(2), o=0, negatives=[1, 2], U=U)

    ordinary = [draw(2, 3, [1]), draw(3, 6, [1, 2, 3]), draw(5, 4, [2, 1]), draw(3, 3, [1, 2])]
    ordinary += [draw(1, 2, [1]), draw(2, 3, [1, 2], zero=0), draw(2, 13, [*range(1, 13)])]
    ordinary += [draw(1, 300, [*range(1, 70)])]
    repeated = [
        draw(2, 3, [1, 1]),
        draw(3, 5, [1, 2, 1, 1]),
        draw(2, 3, [1, 0]),
        draw(3, 4, [0, 2]),
        draw(2, 3, [1] * 300 + [2] * 900),
    ]
    extreme = [far(*pair) for s in (2000, 60) for pair in ((-s, 0), (0, s), (s, 0), (0, -s))]
    situations: Situations = {
        "a negative is drawn twice": lambda c: len(set(c.negatives)) < len(c.negatives),
        "the true word is also a negative": lambda c: c.o in c.negatives,
        "there are several negatives": lambda c: len(c.negatives) > 1,
        "there is one negative": lambda c: len(c.negatives) == 1,
        "the true word's score is extreme": lambda c: abs(c.v_c @ c.U[:, c.o]) > 50,
        "a negative's score is extreme": lambda c: abs(c.v_c @ c.U[:, c.negatives]).max() > 50,
        **_SHAPES,
    }
    harder = {
        "repeated words": (
            repeated,
            "It is right while all the words differ. Every draw has its own term.",
        ),
        "large scores": (extreme, _EXTREME),
    }
    whole = _with_integers(loss, ordinary[1]) if integers else []
    _examine_loss("negative_sampling", function, ordinary, harder, situations, whole)


class _PairLoss:
    """A made-up `pair_loss` for checking `skip_gram`.

    Its three results are unrelated, and each depends on every argument, so an answer can get them
    only by calling it.
    """

    calls = 0

    def __call__(self, v_c: np.ndarray, o: int, U: np.ndarray) -> tuple[Any, ...]:
        _PairLoss.calls += 1
        shapes = f"v_c has shape {np.shape(v_c)}, and U {np.shape(U)}"
        is_fitting = np.ndim(U) == 2 and np.shape(v_c) == (len(U),) and np.ndim(o) == 0
        require(
            is_fitting, "shape", "calls pair_loss with arguments of the wrong shape.", "", shapes
        )
        scores = np.sin(v_c @ U + o + 1)
        return float(2 + scores[o]), np.cos(U @ scores), np.outer(v_c + 1, scores)

    def __repr__(self) -> str:
        return "a made-up loss"


def skip_gram(function: Function, seed: int = 0, integers: bool = False) -> None:
    """Check the loss and gradients of a whole context, using a made-up `pair_loss`."""
    rng, pair_loss, parts = np.random.default_rng(seed), _PairLoss(), ("loss", "grad_W", "grad_U")

    def draw(d: int, size: int, pattern: list[int], kind: type = float) -> Case:
        words = np.roll(np.arange(size), seed + d)
        W, U = (2 * _draw(rng, 2, d, size)).astype(kind)
        centre, counts = int(words[0]), np.bincount(words[pattern], minlength=size)
        table = zip(*(pair_loss(W[:, centre], word, U) for word in range(size)), strict=True)
        loss, grad_v, grad_U = (np.tensordot(counts, np.array(column), 1) for column in table)
        expected = loss, np.outer(grad_v, np.eye(size)[centre]), grad_U
        return Case(
            expected, centre=centre, context=words[pattern].tolist(), W=W, U=U, pair_loss=pair_loss
        )

    cases = [draw(2, 3, [1, 2]), draw(4, 2, [1]), draw(3, 3, [2, 1]), draw(3, 5, [1, 2, 1, 1])]
    cases += [draw(2, 4, [3, 0]), draw(2, 3, []), draw(1, 7, [*range(1, 7)])]
    cases += [draw(2, 300, [*range(1, 300, 9)])]
    situations: Situations = {
        "the context is long": lambda c: len(c.context) > 9,
        "the context is empty": lambda c: not c.context,
        "the context has several words": lambda c: len(c.context) > 1,
        "a word is in the context twice": lambda c: len(set(c.context)) < len(c.context),
        "the centre word is also in its context": lambda c: c.centre in c.context,
    }

    def uses_it() -> None:
        before = _PairLoss.calls
        has_run = holds(lambda: call(function, *cases[0].inputs.values()))
        hint = "Call the function that you are given, not a loss by name."
        require(
            _PairLoss.calls > before or not has_run,
            "ignored-argument",
            "never calls pair_loss.",
            hint,
        )

    test = partial(assert_matches, function, of=parts, situations=situations)
    run_with_rules(
        "skip_gram",
        function,
        *(Property(part, 1 if part == "loss" else 2, partial(test, cases, part)) for part in parts),
        *on_integers(test, parts, cases, [draw(2, 3, [1, 2], int)] * integers),
        no_side_effects(function, cases[:7], 0.5),
        bans=[uses_it],
    )
