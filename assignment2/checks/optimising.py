"""Checks for notebook 2, against torch's own Adam and dropout."""

from collections.abc import Callable
from functools import partial
from statistics import NormalDist
from typing import Any

import numpy as np
import torch

from assignment2.checks.arrays import close
from assignment2.checks.cases import (
    CUT_OFF,
    Case,
    Situations,
    assert_matches,
    ban,
    no_side_effects,
    of_type,
    on_integers,
    only_if_passes,
)
from assignment2.checks.core import (
    Function,
    Mistake,
    Property,
    beside_the_answer,
    case,
    holds,
    require,
)
from assignment2.checks.harness import run_with_rules, seed_torch

# The first optimizer makes torch import its compiler, which would add seconds to the first check.
torch.optim.SGD([torch.zeros(1)])


def adam_step(function: Function, seed: int = 0, integers: bool = False) -> None:
    """Check the new theta, m and v against torch's Adam. `integers` adds arrays of integers."""
    rng, parts = np.random.default_rng(seed), ("theta", "m", "v")

    def draw(
        t: int,
        shape: tuple[int, ...],
        lr: float,
        *settings: float,
        size: Any = 1,
        kind: type = float,
    ) -> Case:
        theta, grad, m = (
            rng.uniform(0.5, 2, (3, *shape)) * rng.choice([-1, 1], (3, *shape))
        ).round(1)
        m, v = (t > 1) * m, (t > 1) * rng.uniform(0.5, 2, shape).round(1)
        grad, (beta1, beta2, eps) = grad * size, settings
        if kind is int:
            theta, grad, m, v = np.ceil([theta, 2 * grad, m, v])
        (weight := torch.tensor(theta)).grad = torch.tensor(grad)
        adam = torch.optim.Adam([weight], lr, (beta1, beta2), eps)
        moments = {"exp_avg": torch.tensor(m), "exp_avg_sq": torch.tensor(v)}
        adam.state[weight] = {"step": torch.tensor(t - 1.0), **moments}
        adam.step()
        expected = tuple(x.numpy() for x in (weight, *moments.values()))
        theta, grad, m, v = np.array([theta, grad, m, v], kind)
        return Case(
            expected,
            theta=theta,
            grad=grad,
            m=m,
            v=v,
            t=t,
            lr=lr,
            beta1=beta1,
            beta2=beta2,
            eps=eps,
        )

    cases = [draw(2, (2,), 0.5, 0.8, 0.9, 1e-8), draw(1, (2,), 0.1, 0.9, 0.999, 1e-8)]
    cases += [draw(7, (2, 3), 0.03, 0.6, 0.99, 1e-8), draw(3, (3,), 0.2, 0.9, 0.95, 0.5)]
    cases += [draw(4, (2,), 0.3, 0.0, 0.999, 1e-8), draw(900, (1,), 0.1, 0.9, 0.999, 1e-8)]
    cases += [
        draw(t, (2,), 0.1, 0.9, 0.999, 1e-8, size=s)
        for t, s in ((1, 0), (5, 0), (1, 1e-8), (2, 99))
    ]
    whole = [draw(t, (2,), 0.1, 0.9, 0.999, 1e-8, kind=int) for t in (1, 3) if integers]
    cases += [draw(t, (2,), 0.1, 0.9, 0.99999, 1e-8) for t in (2000, 40_000)]
    cases += [draw(1, (3,), 0.1, 0.9, 0.999, 1e-8, size=np.array([1e-6, 1, 1e4]))]
    situations: Situations = {
        "t is in the thousands": lambda c: c.t > 999,
        "t is over 1": lambda c: c.t > 1,
        "t is 1": lambda c: c.t == 1,
        "ε is large enough to matter": lambda c: (
            c.eps > 0.1 or (c.t == 1 and abs(c.grad).max() < 1e-6)
        ),
        "the gradient is 0": lambda c: not c.grad.any(),
        "the gradient is large": lambda c: abs(c.grad).max() > 9,
        "the betas are not the usual 0.9 and 0.999": lambda c: (c.beta1, c.beta2) != (0.9, 0.999),
        "the arrays have two axes": lambda c: c.theta.ndim == 2,
    }
    arrays = of_type(np.ndarray, "arrays")
    test = partial(
        assert_matches, function, of=parts, read=arrays, situations=situations, tolerance=1e-6
    )
    run_with_rules(
        "adam_step",
        function,
        *(Property(name, 0.75, partial(test, cases, name)) for name in ("m", "v")),
        Property("the step", 4, partial(test, cases, "theta")),
        *on_integers(test, parts, cases, whole),
        no_side_effects(function, cases, 0.5),
        bans=[ban(function, cases[:1], "torch", "adam", "adamw")],
    )


def _near(events: torch.Tensor, p: float) -> bool:
    """True if the share of `events` that are true is within six standard deviations of `p`.

    Right code fails this once in 10⁸ runs.
    """
    return abs(events.float().mean().item() - p) <= 6 * (p * (1 - p) / events.numel()) ** 0.5


@beside_the_answer
def _with_gradient(function: Function, h: torch.Tensor, training: bool) -> tuple[Any, Any]:
    out = function(h.requires_grad_() + 0, 0.3, training)
    require(out.requires_grad, "no-gradient", "no gradient reaches h.", CUT_OFF)
    out.sum().backward()
    return out.detach(), h.grad


def dropout(function: Function, seed: int = 0) -> None:
    """Check what is dropped, how the rest is scaled, the gradient, and evaluation mode."""
    seed_torch(seed)
    tensor = of_type(torch.Tensor, "a tensor")
    h = (torch.rand(200, 150) + 0.5) * (2 * torch.randint(2, (200, 150)) - 1)
    rates = (0.2, 0.5, round(0.62 + 0.3 * torch.rand(1).item(), 2), 0.03, 0.004)
    others = [(0.3, h[0]), (0.3, h.view(10, 20, -1)), (0.3, h[:9].double()), (0.0, h)]
    factors = {p: torch.dropout(torch.ones(900), p, True).max().item() for p in (*rates, 0.3, 0.0)}

    def dropped(p: float, x: torch.Tensor = h) -> torch.Tensor:
        with case(h=f"{x.dtype} of shape {tuple(x.shape)}, with no zeros", p=p, training=True):
            out = tensor(function(x.clone(), p, True), Case(None))
            require(out.shape == x.shape, "shape", "the result is not the shape of h.")
            require(out.dtype == x.dtype, "type", f"the result is {out.dtype}, and h is {x.dtype}.")
            require(out.isfinite().all(), "overflow", f"the result has inf or nan at p = {p}.")
        return out

    def independent() -> None:
        zero, again, cube = (dropped(0.5, x) == 0 for x in (h, h, h.view(10, 20, -1)))
        share = zero.float().mean().item()
        for a, b, headline in [
            (zero[::2], zero[1::2], "different rows drop the same entries."),
            (zero[:, ::2], zero[:, 1::2], "whole rows are dropped together."),
            (zero, again, "two calls drop the same entries."),
            (cube[::2], cube[1::2], "with three axes, one mask is shared along the first."),
        ]:
            hint = "Every entry needs its own random number, on every call."
            require((a != b).float().mean() >= share * (1 - share), "mask-reused", headline, hint)
        counts = {int((dropped(0.5, h[0, :20]) == 0).sum()) for _ in range(30)}
        is_fixed = len(counts) == 1 and 0 < min(counts) < 20
        hint = "Each entry is dropped or kept by itself, so the number varies."
        require(not is_fixed, "fixed-count", "always drops the same number of entries.", hint)

    def mask() -> None:
        independent()
        zeros = {p: dropped(p) == 0 for p in rates}

        def follows(rate: Callable[[float], float], where: Any = ...) -> bool:
            return all(_near(zero[where], rate(p)) for p, zero in zeros.items())

        if follows(lambda p: p):
            return
        shares = {p: zero.float().mean().item() for p, zero in zeros.items()}
        kind, hint = "drop-rate", ""
        if follows(lambda p: 1 - p):
            kind, hint = "keep-drop", "p is the chance of dropping an entry, not of keeping it."
        elif follows(lambda p: p, h > 0) and follows(lambda p: 1, h < 0):
            hint = "Every negative entry becomes 0."
        elif follows(NormalDist().cdf) or follows(lambda p: NormalDist().cdf(-p)):
            hint = "These shares come from normal random numbers. Use uniform ones."
        elif np.ptp(list(shares.values())) < 0.03:
            hint = "The share does not depend on p."
        seen = (f"at p = {p}, {share:.1%} were dropped" for p, share in shares.items())
        raise Mistake(kind, "drops the wrong share of the entries.", hint, *seen)

    def factor(p: float, x: torch.Tensor) -> float:
        out = dropped(p, x)
        require(out.any(), "zero", f"drops everything at p = {p}.")
        ratios = (out / x)[out != 0]
        headline = "the survivors are not all multiplied by the same number."
        require(close(ratios.min(), ratios.max()), "uneven-scaling", headline)
        return ratios.max().item()

    def scale() -> None:
        """Check the survivors' factor against torch's.

        The case p = 0 is left out if the wrong entries are dropped, since there may then be no
        survivors.
        """
        cases = [*((p, h) for p in rates), *others[: None if holds(mask) else -1]]
        torchs = [Case(factors[p], p=p, h=x) for p, x in cases]
        hint = "Choose the constant that keeps each entry's expected value as it was."
        if not close(factor(0.5, h), factor(0.5, h)):
            raise Mistake("wrong-scaling", "the survivors' factor changes from call to call.", hint)
        is_scaled = any(not close(factor(p, h), 1.0) for p in rates)
        require(is_scaled, "no-scaling", "the survivors are not scaled, whatever p is.", hint)
        situations: Situations = {"p is 0": lambda c: not c.p, "p is not 0.5": lambda c: c.p != 0.5}
        assert_matches(factor, torchs, "the survivors' factor", situations=situations, hint=hint)

    def gradient() -> None:
        for training in (True, False)[: 1 + holds(evaluation)]:
            out, grad = _with_gradient(function, h[:4].clone(), training)
            is_whole = close(grad, out / h[:4])
            require(
                is_whole, "no-gradient", "the gradient for h is not that of the result.", CUT_OFF
            )

    passing = [
        Case(x.numpy(), h=x, p=p, training=False)
        for p, x in [*((p, h[0, :6]) for p in rates), *others]
    ]
    hint = "At evaluation nothing is dropped and nothing is scaled."

    def evaluation() -> None:
        with case(h="30,000 numbers, with no zeros", p=0.5, training=False):
            is_whole = tensor(function(h.clone(), 0.5, False), Case(None)).all()
            require(is_whole, "active-at-evaluation", "drops entries at evaluation.", hint)
        assert_matches(function, passing, read=tensor, hint=hint)

    training = [Case(None, h=h[0, :100], p=0.5, training=True)]
    run_with_rules(
        "dropout",
        function,
        Property("what is dropped", 2, mask),
        Property("what survives", 4, scale),
        Property("the gradient", 0.25, only_if_passes(partial(dropped, 0.3), gradient), extra=True),
        Property("evaluation", 1, evaluation, extra=True),
        no_side_effects(function, training + passing[:1], 0.25),
        bans=[ban(function, training, "torch", "dropout", "dropout_", "native_dropout")],
    )
