"""Checks for notebook 6's probes and losses, one pair of words at a time."""

from functools import partial

import numpy as np
import torch

from assignment2.checks.arrays import Suspect, call, compare, leaves_alone
from assignment2.checks.core import Function, Property, case, require, run


def _reaches(result: torch.Tensor, leaf: torch.Tensor, name: str) -> None:
    hint = "Stay in torch: .detach(), .item(), NumPy and torch.tensor(...) all cut the gradient."
    tracked = isinstance(result, torch.Tensor) and result.requires_grad
    require(tracked, "no-gradient", f"no gradient reaches {name}.", hint)
    (gradient,) = torch.autograd.grad(result.sum(), leaf)
    hint = "A square root has no gradient at 0. Sum the squares, and never take the root."
    require(gradient.isfinite().all(), "nan-gradient", "the gradient has nan in it.", hint)
    require(gradient.any(), "no-gradient", f"the gradient for {name} is zero.")


def _probe(name: str, axes: int, function: Function, seed: int = 0) -> None:
    torch.manual_seed(seed)
    cases = [
        (torch.randn(k, m).round(decimals=1), torch.randn(b, n, m).round(decimals=1))
        for b, n, m, k in [(1, 2, 3, 2), (2, 4, 3, 5), (3, 3, 3, 3), (2, 1, 2, 1)]
    ]

    def values() -> None:
        for B, H in cases:
            expected = np.zeros((len(H), *H.shape[1:2] * axes))
            for row, *words in np.ndindex(expected.shape):
                h = H[row, words[0]] - sum(H[row, other] for other in words[1:])
                expected[row, *words] = h @ (B.T @ B) @ h
            with case(B=B, H=H):
                suspects = [("not-squared", np.sqrt(expected), "The probe gives the squared norm.")]
                compare("the result", call(function, B, H), expected, suspects, tolerance=1e-3)

    def gradient() -> None:
        B, H = (x.clone() for x in cases[1])
        with case(B=B, H=H):
            _reaches(function(B.requires_grad_(), H), B, "B")

    run(
        name,
        Property("the values", 3, values),
        Property("a gradient for B", 1, gradient, extra=True),
    )


def _loss(name: str, axes: int, function: Function, seed: int = 0) -> None:
    torch.manual_seed(seed)

    def draw(*lengths: int) -> dict[str, torch.Tensor]:
        shape = (len(lengths), *[max(lengths)] * axes)
        predicted, gold = (4 * torch.rand(shape)).round(decimals=1), torch.randint(1, 4, shape)
        return {"predicted": predicted, "gold": gold.float(), "lengths": torch.tensor(lengths)}

    def values(*cases: dict[str, torch.Tensor]) -> None:
        for inputs in cases:
            predicted, gold, n = (x.numpy() for x in inputs.values())
            real, every, squared = np.zeros((3, len(n)))
            for row, *words in np.ndindex(gold.shape):
                miss = abs(predicted[row, *words] - gold[row, *words])
                every[row] += miss
                real[row] += miss * (max(words) < n[row])
                squared[row] += miss**2 * (max(words) < n[row])
            size, own = n**axes, "Divide each sentence's sum by its own n" + "²" * (axes - 1) + "."
            suspects: list[Suspect] = [
                ("padding", np.mean(every / size), "Padded positions are in your sum."),
                ("padding", np.mean(every / size.max()), "Padded positions are in your mean."),
                ("divisor", np.mean(real / n ** (3 - axes)), own),
                ("divisor", np.mean(real / size.max()), own),
                ("divisor", real.sum() / size.sum(), own),
                ("factor", np.sum(real / size), "A batch's loss is the mean over its sentences."),
                ("squared-error", np.mean(squared / size), "The errors are absolute values."),
            ]
            with case(**inputs):
                yours = call(function, *inputs.values())
                compare("the loss", yours, np.mean(real / size), suspects, tolerance=1e-4)

    def gradient() -> None:
        predicted, gold, lengths = draw(3, 2).values()
        leaves_alone(function, predicted=predicted, gold=gold, lengths=lengths)
        _reaches(function(predicted.requires_grad_(), gold, lengths), predicted, "predicted")

    run(
        name,
        Property("sentences of one length", 1.5, partial(values, draw(2), draw(3, 3))),
        Property("a padded batch", 1.5, partial(values, draw(2, 3), draw(4, 1, 3))),
        Property("a gradient, and arguments unchanged", 1, gradient, extra=True),
    )


distance_probe = partial(_probe, "distance_probe", 2)
depth_probe = partial(_probe, "depth_probe", 1)
distance_loss = partial(_loss, "distance_loss", 2)
depth_loss = partial(_loss, "depth_loss", 1)
