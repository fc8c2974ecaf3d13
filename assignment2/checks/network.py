"""The check of notebook 4's `ParserNetwork`."""

from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from assignment2.checks.arrays import close, compare, to_array
from assignment2.checks.cases import CUT_OFF, only_if_passes
from assignment2.checks.core import Function, Property, beside_the_answer, case, require, run
from assignment2.checks.harness import run_with_rules
from assignment2.checks.layers import Layers, build, read_input
from assignment2.features import Group
from assignment2.recipe import Recipe

_DROP = 0.25
_ACTIVATIONS: dict[str, Function] = {
    "tanh": torch.tanh,
    "a sigmoid": torch.sigmoid,
    "a leaky ReLU": torch.nn.functional.leaky_relu,
    "GELU": torch.nn.functional.gelu,
    "ELU": torch.nn.functional.elu,
}


def _small(cls: Function, seed: int, p_drop: float = _DROP) -> Layers:
    """Build a small network in which each layer can be read off from the next.

    For that it has more hidden units than inputs, and more classes than hidden units.
    """
    groups = [Group(2, 5 + seed % 3, 3), Group(3, 9, 2), Group(1, 11, 4)][: 3 - seed % 2]
    return build(cls, seed, groups, 17 + seed % 4, 22 + seed % 5, p_drop)


def _full_size(cls: Function, seed: int) -> Layers:
    groups = [Group(10, 9000, 32), Group(25, 300, 12), Group(14, 38, 4), Group(7, 70, 4)]
    return build(cls, seed, groups, Recipe().hidden, 75, _DROP)


def _activation(layers: Layers) -> None:
    """Check that the hidden layer's activation is ReLU."""
    layers.W.zero_()
    layers.b1.copy_(torch.linspace(-3, 9, len(layers.b1)))
    for rows in (2, 1):
        b1, yours = layers.b1.expand(rows, -1), layers.hidden_state(layers.ids(rows))
        suspects = [("no-relu", b1.numpy(), "Negative values get through: there is no ReLU.")]
        for name, other in _ACTIVATIONS.items():
            suspects.append(("activation", other(b1).numpy(), f"It has {name} in place of ReLU."))
        compare("with W at 0, hidden_state(ids)", yours, b1.relu().numpy(), suspects)


def _output(layers: Layers, ids: list[torch.Tensor], x: np.ndarray) -> None:
    """Check the hidden state and the logits for the input `x`."""
    W, b1, U, b2 = (p.numpy() for p in (layers.W, layers.b1, layers.U, layers.b2))
    linear = np.einsum("ri,ih->rh", x, W) + b1
    compare("hidden_state(ids)", layers.hidden_state(ids), linear.clip(0), tolerance=1e-3)
    logits = torch.tensor(np.einsum("rh,hc->rc", linear.clip(0), U) + b2)
    raw = "Return the raw logits: the loss applies softmax itself."
    suspects = [
        ("softmax-output", logits.softmax(1).numpy(), f"It ends in softmax. {raw}"),
        ("softmax-output", logits.log_softmax(1).numpy(), f"It ends in log-softmax. {raw}"),
        ("relu-output", logits.relu().numpy(), "It ends in ReLU. The output layer has none."),
        ("no-relu", linear @ U + b2, "forward skips the ReLU."),
        ("missing-bias", logits.numpy() - b2, "b2 is never added."),
    ]
    compare("forward(ids)", layers.forward(ids), logits.numpy(), suspects, tolerance=1e-3)


def _formula_of(layers: Layers) -> None:
    ids = layers.ids(5)
    before = [group.clone() for group in ids]
    is_steady = close(to_array("forward(ids)", layers.forward(ids)), layers.forward(ids).detach())
    hint = "Dropout is still on. It must follow self.training as it is when forward runs."
    require(is_steady, "active-at-evaluation", "is random in evaluation mode.", hint)
    require(all(map(torch.equal, before, ids)), "changed-argument", "changed its argument ids.")
    _activation(layers)
    x = read_input(layers, ids)
    for parameter in (layers.W, layers.b1, layers.U, layers.b2):
        parameter.uniform_(-1, 1, generator=layers.random).mul_(4 / len(parameter) ** 0.5)
    _output(layers, ids, x)
    _output(layers, [group[:1] for group in ids], x[:1])


def _formula(cls: Function, seed: int) -> None:
    """Check what a small network computes and, if the seed is even, one of the real run's size."""
    for make in (_small, _full_size)[: 2 - seed % 2]:
        layers = make(cls, seed)
        with case(groups=layers.groups, hidden=len(layers.b1), mode="evaluation"):
            _formula_of(layers)


@beside_the_answer
def _backward(network: Any, ids: list[torch.Tensor]) -> list[torch.Tensor]:
    """Return each parameter's gradient, for the sum of the squared logits."""
    network(ids).square().sum().backward()
    for name, parameter in network.named_parameters():
        grad, headline = parameter.grad, f"no gradient reaches {name}."
        require(parameter.requires_grad, "no-gradient", headline, "It is frozen.")
        require(grad is not None and grad.any(), "no-gradient", headline, CUT_OFF)
        require(not grad.is_sparse, "sparse", f"{name} has a sparse gradient, which AdamW refuses.")
        hint = "Every symbol is learned, so there is no padding_idx."
        is_whole = grad.view(len(grad), -1).any(dim=1).all()
        require(is_whole, "no-gradient", f"no gradient reaches one row of {name}.", hint)
    return [parameter.grad for parameter in network.parameters()]


def _gradients(cls: Function, seed: int) -> None:
    layers = _small(cls, seed)
    layers.b1.fill_(1)
    grads = _backward(layers.ready(is_training=True), layers.ids(300))
    are_all = [grad.shape for grad in grads] == [p.shape for p in layers.parameters]
    require(are_all, "no-gradient", "some parameter has no gradient.")


def _dropout(cls: Function, seed: int) -> None:
    layers = _small(cls, seed, p_drop := (0.25, 0.4)[seed % 2])
    (hidden, classes), ids = layers.U.shape, layers.ids(1500)
    layers.b1.fill_(3)
    layers.U.copy_(torch.eye(hidden, classes))
    layers.b2.fill_(2)
    with case(p_drop=p_drop, mode="training"):
        clean = layers.hidden_state(ids).detach()
        hint = "Dropout goes in forward, on h, and nowhere else."
        is_clean = close(layers.hidden_state(ids, is_training=True).detach(), clean)
        require(is_clean, "noisy-hidden-state", "hidden_state is random in training mode.", hint)
        logits = layers.forward(ids, is_training=True).detach()
        require(logits.all(), "dropout-place", "drops some of the logits.", hint)
        h = logits[:, :hidden] - 2
        factors = (h / clean)[is_kept := h.abs() > 1e-5]
        is_even = factors.max() - factors.min() < 1e-3
        require(is_even, "dropout-place", "drops something other than the units of h.", hint)
        hint = "In training mode, the output layer must get h after dropout."
        require(not close(h, clean), "no-dropout", "drops nothing in training mode.", hint)
        share = 1 - is_kept.float().mean().item()
        hint = "Dropout is applied twice." if abs(share - p_drop * (2 - p_drop)) < 0.02 else ""
        seen = f"{share:.1%} of the hidden units were dropped"
        require(abs(share - p_drop) < 0.02, "drop-rate", "does not drop p_drop of h.", hint, seen)
        is_scaled = close(h.mean() / clean.mean(), 1, 0.02)
        require(is_scaled, "wrong-scaling", "in training mode, h is not of its usual size.")


def _starts_uniform(name: str, values: torch.Tensor, inputs: int) -> None:
    """Check that a parameter starts uniform within its bound, allowing six standard deviations."""
    bound, slack = inputs**-0.5, 3 / values.numel() ** 0.5
    is_spread = abs(values.std() * 3**0.5 / bound - 1) < slack
    require(
        is_spread
        and abs(values.mean()) < 1.2 * slack * bound
        and abs(values).max() < 1.001 * bound,
        "layer-init",
        f"{name} does not start as prescribed.",
        "It is uniform within ±1/√(inputs to the layer), as nn.Linear makes it.",
        f"yours runs from {values.min():.3f} to {values.max():.3f}; the bound is {bound:.3f}",
    )


def _initialisation(cls: Function, seed: int) -> None:
    layers = build(cls, seed, [Group(6, 300, 20), Group(5, 400, 12)], 64, 90, _DROP)
    for number, table in enumerate(layers.tables):
        seen = f"your mean is {table.mean():.3f} and your standard deviation {table.std():.3f}"
        is_normal = table.abs().max() > 2.5 * table.std()
        headline = f"group {number}'s table does not start as N(0, 0.1²)."
        hint = "Every table is normal, with mean 0 and standard deviation 0.1."
        is_near = abs(table.std() - 0.1) < 0.008 and abs(table.mean()) < 0.01
        require(is_near and is_normal, "embedding-init", headline, hint, seen)
    for name, weight in (("W", layers.W), ("b1", layers.W), ("U", layers.U), ("b2", layers.U)):
        _starts_uniform(name, getattr(layers, name), len(weight))


@beside_the_answer
def operations(function: Function, *arguments: Any) -> int:
    """Call a function, and return the number of torch operations that it makes."""
    count = 0

    class Counting(TorchFunctionMode):
        def __torch_function__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            nonlocal count
            count += 1
            return func(*args, **(kwargs or {}))

    with Counting():
        function(*arguments)
    return count


def _batched(cls: Function, seed: int) -> None:
    layers = _small(cls, seed)
    few, many = (operations(layers.network, layers.ids(rows)) for rows in (2, 40))
    hint = "Index each table with the whole batch at once, or training will take an hour."
    require(many < few + 30, "row-loop", "loops over the rows of the batch.", hint)


def network(cls: Function, seed: int = 0) -> None:
    """Check the network's formula, initialisation, dropout, gradients and batching."""

    def each(test: Callable[[Function, int], None]) -> Callable[[], None]:
        def both() -> None:
            test(cls, seed)
            test(cls, seed + 1)

        return both

    formula = each(_formula)
    run_with_rules(
        "ParserNetwork",
        cls,
        Property("the formula", 2.5, formula),
        Property("initialisation", 1, each(_initialisation)),
        Property("dropout", 1, only_if_passes(formula, each(_dropout)), extra=True),
        Property("gradients", 1, each(_gradients), extra=True),
        Property("no loop over rows", 0.5, each(_batched), extra=True),
    )


def assigned_model(cls: Function) -> None:
    """Check that the network is the assigned one, as the gate requires. Print nothing if it is."""
    formula = Property("the network has one hidden ReLU layer", 1, partial(_formula, cls, 0))
    with redirect_stdout(StringIO()):
        run("the gate", formula)
