"""The check of notebook 7's `backprop`, against numerical gradients."""

from functools import partial
from typing import Any

import numpy as np
from scipy.special import log_softmax

from assignment2.checks.arrays import call, close, numerical_gradients
from assignment2.checks.cases import (
    Case,
    Situations,
    assert_matches,
    ban,
    no_side_effects,
    only_if_passes,
)
from assignment2.checks.core import Function, Property, require, unpack
from assignment2.checks.harness import run_with_rules

Params = dict[str, np.ndarray]
_PARTS = ("loss", *(f"the gradient for {name}" for name in ("E", "W", "b1", "U", "b2")))


def _before_relu(params: Params, ids: np.ndarray) -> np.ndarray:
    return np.asarray(params["E"][ids].reshape(len(ids), -1) @ params["W"] + params["b1"])


def _loss(params: Params, ids: np.ndarray, gold: np.ndarray) -> float:
    logits = _before_relu(params, ids).clip(0) @ params["U"] + params["b2"]
    return float(-log_softmax(logits, axis=1)[range(len(gold)), gold].mean())


def _draw(rng: np.random.Generator, rows: list[list[int]], hidden: int, far: float = 0) -> Case:
    """Draw a small network for the batch `rows`, with its loss and numerical gradients.

    Some hidden units are off and some on, and none is so near 0 that a nudge would switch it. `far`
    is added to one wrong class's logit.
    """
    ids, gold = np.array(rows), rng.integers(3, size=len(rows))
    shapes = {"E": (ids.max() + 2, 2), "W": (2 * ids.shape[1], hidden), "b1": (hidden,)}
    shapes |= {"U": (hidden, 3), "b2": (3,)}
    while True:
        params = {name: rng.uniform(-1, 1, shape).round(1) for name, shape in shapes.items()}
        z = _before_relu(params, ids)
        if (
            abs(z).min() > 0.05
            and z.min() < 0 < z.max(axis=1).min()
            and all(map(np.all, params.values()))
        ):
            break
    params["b2"][gold[0] - 1] += far
    expected = (
        _loss(params, ids, gold),
        *numerical_gradients(partial(_loss, ids=ids, gold=gold), params),
    )
    return Case(expected, params=params, ids=ids, gold=gold)


def _at_zero(each: Case) -> Case:
    """Return the case with one more hidden unit, whose z is exactly 0.

    The expected gradients are those of a unit that is off.
    """
    p, ids, gold = each.params, each.ids, each.gold
    off = p | {"W": np.c_[p["W"], np.zeros(len(p["W"]))], "b1": np.r_[p["b1"], -1.0]}
    off["U"] = np.r_[p["U"], [np.eye(3)[gold[0]]]]
    expected = _loss(off, ids, gold), *numerical_gradients(partial(_loss, ids=ids, gold=gold), off)
    return Case(expected, params=off | {"b1": np.r_[p["b1"], 0.0]}, ids=ids, gold=gold)


def _not_numerical(function: Function, each: Case) -> None:
    """Fail if the answer finds its gradient by finite differences.

    Shrinking h and growing U leaves the loss as it is, and ruins finite differences but no formula.
    """
    scale, p = 2.0**100, each.params
    scaled = p | {"W": p["W"] / scale, "b1": p["b1"] / scale, "U": p["U"] * scale}
    try:
        usual, moved = (call(function, own, each.ids, each.gold) for own in (p, scaled))
        is_telling = close(usual[1]["U"], each.expected[4], 1e-2) and close(
            moved[0], usual[0], 1e-3
        )
        is_a_formula = close(moved[1]["U"] * scale, each.expected[4], 2e-2)
    except Exception:  # another test reports it
        return
    hint = "The exercise is to code the gradients that you derived."
    require(is_a_formula or not is_telling, "numerical", "its gradient is a numerical one.", hint)


def backprop(function: Function, seed: int = 0) -> None:
    """Check the loss and gradients, also with repeated symbols, large logits and ReLU at 0."""
    draw = partial(_draw, np.random.default_rng(seed))
    plain = [draw([[0]], 2), draw([[1, 0]], 3), draw([[0], [1]], 2), draw([[2, 0], [1, 3]], 4)]
    plain.append(draw([[4, 0], [1, 3], [5, 2]], 3))
    repeats = [draw([[1, 1]], 2), draw([[0], [0]], 2), draw([[2, 0, 2], [0, 1, 2], [1, 1, 3]], 3)]
    situations: Situations = {
        "the batch has several examples": lambda c: len(c.ids) > 1,
        "an example has several features": lambda c: c.ids.shape[1] > 1,
        "one example has a symbol twice": lambda c: any(len({*r}) < len(r) for r in c.ids),
    }

    def flat(params: Params, ids: np.ndarray, gold: np.ndarray) -> tuple[Any, ...]:
        names = [*params]
        loss, grads = unpack(function(params, ids, gold), "loss", "grads")
        is_whole = isinstance(grads, dict) and grads.keys() >= set(names)
        require(is_whole, "missing-result", f"grads must be a dict with the keys {names}.")
        return loss, *(grads[name] for name in names)

    def test(cases: list[Case], *parts: str, hint: str = "") -> None:
        for part in parts:
            assert_matches(
                flat, cases, part, of=_PARTS, situations=situations, tolerance=1e-4, hint=hint
            )

    loss, E, W, b1, U, b2 = _PARTS
    twice = "A symbol occurs more than once here. What does your update do with a repeated index?"
    large = "One logit is in the thousands, so a probability rounds to 0."
    hidden = partial(test, plain, b1, W)
    repeated = partial(test, repeats, E, hint=twice)
    extreme = partial(test, [draw([[1, 0]], 2, far=2000)], *_PARTS, hint=large)
    flat_at_zero = "The last hidden unit has z = 0, where ReLU's slope is taken to be 0."
    at_zero = partial(test, [_at_zero(plain[1])], b1, W, hint=flat_at_zero)
    run_with_rules(
        "backprop",
        function,
        Property("the loss", 0.5, partial(test, plain, loss)),
        Property("the output layer", 1, partial(test, plain, b2, U)),
        Property("the hidden layer", 0.75, hidden),
        Property("ReLU at 0", 0.25, only_if_passes(hidden, at_zero), extra=True),
        Property("the embeddings", 0.75, partial(test, plain, E)),
        Property(
            "repeated symbols", 0.5, only_if_passes(partial(test, plain, E), repeated), extra=True
        ),
        Property(
            "large logits", 0.25, only_if_passes(partial(test, plain, *_PARTS), extreme), extra=True
        ),
        no_side_effects(function, plain, 0.25),
        bans=[
            ban(function, plain[:1], "torch", "backward", "grad", "jacobian"),
            partial(_not_numerical, function, plain[1]),
        ],
    )
