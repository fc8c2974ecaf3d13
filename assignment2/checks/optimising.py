"""Checks for notebook 2."""

from functools import partial

import numpy as np
import torch

from assignment2.checks import core
from assignment2.checks.arrays import Suspect, call, close, compare, leaves_alone, to_array
from assignment2.checks.core import Function, Property, case, require, run, show


def adam_step(function: Function, seed: int = 0) -> None:
    """Each case is a history of gradients: the corrected moments are its weighted averages."""
    rng = np.random.default_rng(seed)

    def decayed(history: np.ndarray, beta: float) -> np.ndarray:
        ages = np.arange(len(history))[::-1]
        return np.tensordot((1 - beta) * beta**ages, history, 1)

    def average(history: np.ndarray, beta: float) -> np.ndarray:
        return decayed(history, beta) / decayed(np.ones(len(history)), beta)

    def draw(t: int, shape: tuple[int, ...], *settings: float) -> tuple[dict, np.ndarray]:
        history = (rng.uniform(0.5, 2, (t, *shape)) * rng.choice([-1, 1], shape)).round(1)
        lr, beta1, beta2, eps = settings
        m, v = decayed(history[:-1], beta1), decayed(history[:-1] ** 2, beta2)
        state = {"theta": rng.normal(size=shape).round(1), "grad": history[-1], "m": m, "v": v}
        return state | {"t": t, "lr": lr, "beta1": beta1, "beta2": beta2, "eps": eps}, history

    cases = [
        draw(1, (2,), 0.1, 0.9, 0.999, 1e-8),
        draw(2, (2,), 0.5, 0.8, 0.9, 1e-8),
        draw(7, (2, 3), 0.03, 0.6, 0.99, 1e-8),
        draw(3, (3,), 0.2, 0.9, 0.95, 0.5),
    ]

    def moments() -> None:
        for inputs, history in cases:
            with case(**inputs):
                _, m, v = core.unpack(call(function, *inputs.values()), "theta", "m", "v")
                for name, yours, values, beta in [
                    ("m", m, history, inputs["beta1"]),
                    ("v", v, history**2, inputs["beta2"]),
                ]:
                    corrected = f"Return {name} before its correction: the next step needs that."
                    suspects: list[Suspect] = [
                        ("corrected-moment", average(values, beta), corrected),
                        ("stale-moment", inputs[name], f"This is the old {name}. Return the new."),
                        ("not-squared", decayed(history, beta), "v averages squared gradients."),
                    ]
                    compare(name, yours, decayed(values, beta), suspects)

    def step() -> None:
        for inputs, history in cases:
            with case(**inputs):
                theta, _, _, _, t, lr, beta1, beta2, eps = inputs.values()
                result = partial(call, function, *inputs.values())
                core.refuse_library(result, "torch", "adam", "adamw")
                yours = to_array("theta", core.unpack(result(), "theta", "m", "v")[0])
                mean, size = average(history, beta1), np.sqrt(average(history**2, beta2))
                right = -lr * mean / (size + eps)
                # Getting the correction wrong multiplies the step by a known factor.
                factors = [np.sqrt(1 - beta2**k) / (1 - beta1**k) for k in (1, t, t + 1)]
                scaled = right / factors[1]
                suspects: list[Suspect] = [
                    ("no-correction", scaled, "The step uses m and v without their correction."),
                    ("correction-power", scaled * factors[0], "The correction must change with t."),
                    ("correction-step", scaled * factors[2], "t already counts from 1."),
                    ("no-root", -lr * mean / (size**2 + eps), "Is the square root missing?"),
                    ("learning-rate", right / lr, "The learning rate is not used."),
                ]
                where = "Here ε is large. It is added once, after the square root of corrected v."
                if eps > 0.1:
                    suspects.append(("epsilon", yours - theta, where))
                change = yours - theta if yours.shape == theta.shape else yours
                compare("the change in theta", change, right, suspects, tolerance=1e-6)

    run(
        "adam_step",
        Property("m and v", 1.5, moments),
        Property("the step", 2, step),
        Property("arguments unchanged", 0.5, lambda: leaves_alone(function, **cases[1][0]), True),
    )


def dropout(function: Function, seed: int = 0) -> None:
    """Statistical bounds are six standard deviations wide: right code fails once in 10⁸ runs."""
    torch.manual_seed(seed)
    h = (torch.rand(200, 150) + 0.5) * (2 * torch.randint(2, (200, 150)) - 1)
    rates = (0.2, 0.5, round(0.6 + 0.3 * torch.rand(1).item(), 2))

    def dropped(p: float, x: torch.Tensor = h) -> torch.Tensor:
        out = function(x.clone(), p, True)
        require(isinstance(out, torch.Tensor), "type", "must return a torch tensor.", "", show(out))
        hint = "Draw one random number for each entry of h."
        require(out.shape == x.shape, "shape", "the result is not the shape of h.", hint)
        require(out.dtype == x.dtype, "type", "the result is not of h's dtype.", "", str(out.dtype))
        return out

    def near(share: torch.Tensor, p: float) -> bool:
        return abs(share.float().mean().item() - p) <= 6 * (p * (1 - p) / share.numel()) ** 0.5

    def mask() -> None:
        for p in rates:
            with case(h="a 200 × 150 tensor with no zeros", p=p, training=True):
                ready_made = "dropout", "dropout_", "native_dropout"
                core.refuse_library(partial(dropped, p), "torch", *ready_made)
                zero, again = dropped(p) == 0, dropped(p) == 0
                seen = f"{zero.float().mean():.1%} of the entries were dropped"
                by_column = (zero == zero[0]).all() and zero[0].float().std() > 0
                if not near(zero, p) and not by_column:
                    swapped = "p is the chance of dropping an entry, not of keeping it."
                    headline = "drops the wrong share of the entries."
                    require(not near(zero, 1 - p), "keep-drop", headline, swapped, seen)
                    hint = "Compare p with numbers that are uniform on [0, 1)."
                    require(False, "drop-rate", headline, hint, seen)
                for a, b, headline in [
                    (zero, again, "two calls drop the same entries."),
                    (zero[::2], zero[1::2], "different rows drop the same entries."),
                    (zero[:, ::2], zero[:, 1::2], "whole rows are dropped together."),
                ]:
                    hint = "Every entry needs its own random number, on every call."
                    require(near(a != b, 2 * p * (1 - p)), "mask-reused", headline, hint)

    def scale() -> None:
        for p, x in [*((p, h) for p in rates), (0.3, h[0]), (0.3, h.view(10, 20, -1)), (0.0, h)]:
            with case(h=f"a tensor of shape {tuple(x.shape)}", p=p, training=True):
                leaf = x.clone().requires_grad_()
                out = dropped(p, leaf)
                kept = out != 0
                before = x[kept]
                hint = "Choose the factor that keeps each entry's expected value as it was."
                suspects: list[Suspect] = [
                    ("no-scaling", before.numpy(), f"The survivors are not scaled. {hint}"),
                    ("wrong-scaling", (before / p).numpy() if p else None, hint),
                    ("wrong-scaling", (before * (1 - p)).numpy(), hint),
                ]
                require(kept.any(), "zero", "drops everything.")
                compare("what survives", out[kept], before / (1 - p), suspects)
                hint = "Stay in torch: .detach(), .data and NumPy all cut the gradient."
                require(out.requires_grad, "no-gradient", "no gradient reaches h.", hint)
                out.sum().backward()
                compare("the gradient of the sum", leaf.grad, kept / (1 - p))

    def evaluation() -> None:
        x = h[0, :6]
        for p in rates:
            with case(h=x, p=p, training=False):
                out = to_array("the result", function(x.clone(), p, False))
                hint = "At evaluation nothing is dropped and nothing is scaled."
                headline, seen = "changes h when training is False.", f"yours  {show(out)}"
                require(close(out, x.numpy()), "active-at-evaluation", headline, hint, seen)

    unchanged = partial(leaves_alone, function, h=h[0], p=0.5, training=True)
    run(
        "dropout",
        Property("what is dropped", 1, mask),
        Property("what survives", 1, scale),
        Property("evaluation", 0.75, evaluation, extra=True),
        Property("h unchanged", 0.25, unchanged, extra=True),
    )
