"""Checks for notebook 6's probes and losses, one pair of words at a time."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch

from assignment2.checks.blame import find_failing_answers
from assignment2.checks.cases import (
    CUT_OFF,
    Case,
    Situations,
    assert_matches,
    no_side_effects,
    of_type,
    only_if_passes,
)
from assignment2.checks.core import Function, Property, beside_the_answer, require
from assignment2.checks.harness import run_with_rules, seed_torch
from assignment2.checks.network import operations
from assignment2.probing import Probe

TENSOR = of_type(torch.Tensor, "a tensor, so that it has a gradient")


def _total(function: Function, *arguments: torch.Tensor) -> torch.Tensor:
    """Reduce a function's result to one number to differentiate, by an unevenly weighted sum."""
    result = function(*arguments).nan_to_num(neginf=0)
    return (result * (1 + torch.arange(result.numel()).view(result.shape) % 3)).sum()


@beside_the_answer
def _derived(function: Function, name: str, inputs: dict[str, torch.Tensor]) -> torch.Tensor:
    """Return torch's gradient of `_total` for the argument `name`. Fail if it is zero or nan."""
    x = inputs[name].requires_grad_()
    result = _total(function, *(inputs | {name: x + 0}).values())
    headline = f"no gradient reaches {name}."
    require(result.requires_grad, "no-gradient", headline, CUT_OFF)
    (gradient,) = torch.autograd.grad(result, x, materialize_grads=True)
    require(gradient.any(), "no-gradient", headline, CUT_OFF)
    hint = "The values are right, so look for a square root of 0, or for arithmetic on -inf."
    require(gradient.isfinite().all(), "nan-gradient", "the gradient has nan in it.", hint)
    return gradient


def same_gradient(function: Function, name: str, cases: Sequence[Case]) -> None:
    """Compare torch's gradient for one argument with a numerical one. The cases must be small."""

    def numerical(inputs: dict[str, torch.Tensor]) -> np.ndarray:
        def total(step: torch.Tensor) -> float:
            return _total(
                function, *(v + step if n == name else v + 0 for n, v in inputs.items())
            ).item()

        shape = inputs[name].shape
        steps = 0.02 * torch.eye(shape.numel()).view(-1, *shape)
        return -np.diff([[total(s), total(-s)] for s in steps]).reshape(shape) / 0.04

    def derived(*arguments: torch.Tensor) -> torch.Tensor:
        return _derived(function, name, dict(zip(cases[0].inputs, arguments, strict=True)))

    own = [Case(numerical(c.inputs), **c.inputs) for c in cases]
    hint = "The values are right, so some part of them is cut off from the gradient."
    assert_matches(derived, own, f"the gradient for {name}", tolerance=2e-2, hint=hint)


def _probe(name: str, axes: int, function: Function, seed: int = 0) -> None:
    """Check `distance_probe` or `depth_probe`. `axes` is 2 for distances, and 1 for depths."""
    seed_torch(seed)

    def draw(b: int, n: int, m: int, k: int, padding: int = 0) -> Case:
        B, H = torch.randn(k, m).round(decimals=1) + 0.05, torch.randn(b, n, m).round(decimals=1)
        H[:, n - padding :] = 0
        expected, gram, vectors = np.zeros((b, *[n] * axes)), (B.T @ B).numpy(), H.numpy()
        for row, *words in np.ndindex(expected.shape):
            h = np.subtract.reduce(vectors[row, words])
            expected[row, *words] = h @ gram @ h
        return Case(expected, B=B, H=H)

    cases = [
        draw(1, 2, 3, 2),
        draw(2, 4, 3, 5),
        draw(3, 3, 3, 3),
        draw(2, 1, 2, 2),
        draw(2, 4, 2, 1),
        draw(2, 4, 2, 3, 2),
        draw(1, 76, 3, 2),
    ]
    situations: Situations = {
        "B is not square": lambda c: c.B.shape[0] != c.B.shape[1],
        "the batch has several sentences": lambda c: len(c.H) > 1,
        "an axis has length 1": lambda c: 1 in (*c.B.shape, *c.H.shape),
    }
    values = partial(
        assert_matches, function, cases, read=TENSOR, situations=situations, tolerance=1e-3
    )

    def broadcast() -> None:
        few, many = (operations(function, torch.ones(2, 3), torch.ones(2, n, 3)) for n in (2, 30))
        hint = "Broadcast instead, or fitting the probe will take hours."
        require(many < few + 20, "word-loop", "loops over the words.", hint)

    run_with_rules(
        name,
        function,
        Property("the values", 2.5, values),
        Property(
            "a gradient for B",
            1,
            only_if_passes(values, partial(same_gradient, function, "B", cases[:6:5])),
            extra=True,
        ),
        Property("no loop over words", 0.5, broadcast, extra=True),
        no_side_effects(function, cases[:6], 0.25),
    )


def _loss(name: str, axes: int, function: Function, seed: int = 0) -> None:
    """Check `distance_loss` or `depth_loss`. `axes` is 2 for distances, and 1 for depths."""
    seed_torch(seed)

    def draw(*lengths: int, least: int = 1, width: int = 0, padding: float = 1) -> Case:
        shape = (len(lengths), *[width or max(lengths)] * axes)
        gold = (least + torch.randperm(int(np.prod(shape))) % 3).view(shape).float()
        predicted = gold + (torch.rand(shape).round(decimals=1) + 0.2) * (
            4 * torch.randint(2, shape) - 2
        )
        expected, guesses, truths = 0.0, predicted.numpy(), gold.numpy()  # these share memory
        for row, *words in np.ndindex(shape):
            if max(words) < lengths[row]:
                miss = abs(guesses[row, *words] - truths[row, *words]).item()
                expected += miss / lengths[row] ** axes / len(lengths)
            else:
                guesses[row, *words] *= padding
                truths[row, *words] *= padding
        return Case(expected, predicted=predicted, gold=gold, lengths=torch.tensor(lengths))

    even = [draw(3), draw(4, 4), draw(2, 2, 2), draw(1, 1), draw(3, 3, least=0), draw(4, least=0)]
    padded = [
        draw(2, 3),
        draw(4, 1, 3),
        draw(3, 2, least=0),
        draw(2, 3, width=5),
        draw(2, 4, least=0, padding=0),
        draw(1, 3, padding=1e6),
        draw(3, 52),
    ]
    situations: Situations = {
        "some gold value is 0": lambda c: not c.gold.all(),
        "the batch has several sentences": lambda c: len(c.lengths) > 1,
        "the batch is wider than its longest sentence": lambda c: c.gold.shape[1] > c.lengths.max(),
        "the padding holds large numbers": lambda c: c.predicted.abs().max() > 999,
    }
    test = partial(
        assert_matches,
        function,
        name="the loss",
        read=TENSOR,
        situations=situations,
        tolerance=1e-4,
    )

    def with_padding() -> None:
        try:
            test(even)
        except Exception:
            return test(padded)
        test(
            padded,
            hint="It is right when no sentence is padded.",
        )

    gradient = only_if_passes(
        partial(test, padded), partial(same_gradient, function, "predicted", padded[:1])
    )
    run_with_rules(
        name,
        function,
        Property("sentences of one length", 1.5, partial(test, even)),
        Property("a padded batch", 1.5, with_padding),
        Property("a gradient", 0.75, gradient, extra=True),
        no_side_effects(function, padded[:6], 0.25),
    )


def why_below(probe: Probe, spanning_tree: Function, uuas: Function) -> str:
    """Return a message for a probe that scores too low, naming any answer that fails its check."""
    said = "UUAS is not 5 above LINEAR's"
    found = find_failing_answers(said, spanning_tree=spanning_tree, uuas=uuas, **probe.answers)
    return str(found or f"{said}. No part fails its own check.")


distance_probe = partial(_probe, "distance_probe", 2)
depth_probe = partial(_probe, "depth_probe", 1)
distance_loss = partial(_loss, "distance_loss", 2)
depth_loss = partial(_loss, "depth_loss", 1)
