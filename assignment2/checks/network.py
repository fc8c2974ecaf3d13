"""The check of ParserNetwork. It finds parameters by their shapes, never by their names."""

from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from functools import partial
from io import StringIO
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from assignment2.checks.arrays import close, compare, to_array
from assignment2.checks.cases import once_right
from assignment2.checks.core import Function, Mistake, Property, case, require, run
from assignment2.checks.exam import examine, seed_torch
from assignment2.features import Group
from assignment2.recipe import Recipe

_DROP = 0.25
_ACTIVATIONS = {
    "no activation at all": lambda x: x,
    "tanh": torch.tanh,
    "a sigmoid": torch.sigmoid,
    "a leaky ReLU": torch.nn.functional.leaky_relu,
    "GELU": torch.nn.functional.gelu,
    "ELU": torch.nn.functional.elu,
}


@dataclass(frozen=True)
class _Parts:
    """A network and its parameters, with W and U turned to the notebook's way round."""

    network: Any
    groups: list[Group]
    tables: list[torch.Tensor]
    W: torch.Tensor
    b1: torch.Tensor
    U: torch.Tensor
    b2: torch.Tensor

    def ids(self, rows: int) -> list[torch.Tensor]:
        return [torch.randint(g.symbols, (rows, g.features)) for g in self.groups]


def _unregistered(network: Any) -> bool:
    held = [
        each
        for value in vars(network).values()
        if isinstance(value, list | dict)
        for each in (value.values() if isinstance(value, dict) else value)
    ]
    own = {id(each) for each in (*network.parameters(), *network.modules())}
    return any(
        isinstance(each, torch.Tensor | torch.nn.Module) and id(each) not in own for each in held
    )


def _build(
    cls: Function, groups: list[Group], hidden: int, classes: int, p_drop: float = _DROP
) -> _Parts:
    network = cls(given := list(groups), hidden, classes, p_drop, torch.nn.functional.dropout)
    require(given == groups, "changed-argument", "changed its argument groups.")
    parameters = [p.detach() for p in network.parameters()]
    shapes = [tuple(p.shape) for p in parameters]
    seen = f"{groups}, hidden = {hidden}, classes = {classes}\nyour parameters are {shapes}"

    def take(name: str, shape: tuple[int, ...], kind: str, hint: str) -> torch.Tensor:
        for i, p in enumerate(parameters):
            if p.squeeze().shape in (shape, shape[::-1] if name in "WU" else shape):
                del parameters[i]
                return p.squeeze() if p.squeeze().shape == shape else p.T
        if _unregistered(network):
            hint = "torch does not see into your plain list or dict. Use nn.ParameterList."
        headline = f"found no parameter with the shape of {name}."
        raise Mistake(kind, headline, hint, f"it should be {shape}", seen)

    tabled = "Each group has a table of its own, of shape (symbols, size)."
    joined = "It takes all the embeddings, features × size for each group, to `hidden` units."
    parts = _Parts(
        network,
        groups,
        [take("an embedding table", (g.symbols, g.size), "missing-table", tabled) for g in groups],
        take("W", (sum(g.features * g.size for g in groups), hidden), "input-width", joined),
        U=take("U", (hidden, classes), "layer-size", "It goes from `hidden` units to `classes`."),
        b1=take("b1", (hidden,), "missing-bias", "The hidden layer has a bias."),
        b2=take("b2", (classes,), "missing-bias", "The output layer has a bias."),
    )
    hint = (
        "The assigned network has one hidden layer: the tables, W, b1, U and b2, and nothing else."
    )
    require(not parameters, "extra-parameters", "has parameters to spare.", hint, seen)
    return parts


def _small(cls: Function, seed: int, p_drop: float = _DROP) -> _Parts:
    """More hidden units than inputs and more classes than that, so each layer shows through."""
    seed_torch(seed)
    groups = [Group(2, 5 + seed % 3, 3), Group(3, 9, 2), Group(1, 11, 4)][: 3 - seed % 2]
    return _build(cls, groups, 17 + seed % 4, 22 + seed % 5, p_drop)


def _full_size(cls: Function, seed: int) -> _Parts:
    seed_torch(seed)
    groups = [Group(10, 9000, 32), Group(25, 300, 12), Group(14, 38, 4), Group(7, 70, 4)]
    return _build(cls, groups, Recipe().hidden, 75)


def _activation(parts: _Parts) -> None:
    parts.W.zero_()
    parts.b1.copy_(before := torch.linspace(-3, 9, len(parts.b1)))
    for rows in (2, 1):
        h = to_array("hidden_state(ids)", parts.network.hidden_state(parts.ids(rows)))
        suspects = [
            (
                "no-relu" if "no" in name else "activation",
                f(before).expand(rows, -1).numpy(),
                f"It has {name}, in place of ReLU.",
            )
            for name, f in _ACTIVATIONS.items()
        ]
        compare(
            "with W at 0, hidden_state(ids)", h, before.relu().expand(rows, -1).numpy(), suspects
        )


def _inputs(parts: _Parts, ids: list[torch.Tensor]) -> np.ndarray:
    """With W a piece of the identity and a large bias, h shows that piece of x."""
    (width, hidden), pieces = parts.W.shape, []
    parts.b1.fill_(4)
    for start in range(0, width, hidden):
        parts.W.copy_(torch.eye(width + hidden)[:width, start : start + hidden])
        pieces.append(to_array("hidden_state(ids)", parts.network.hidden_state(ids)) - 4)
    return np.hstack(pieces)[:, :width]


def _embedded(parts: _Parts, ids: list[torch.Tensor]) -> np.ndarray:
    """x, in the network's own order of columns. Any fixed order will do."""
    marks = torch.linspace(-1, 1, len(parts.W))[torch.randperm(len(parts.W))]
    pieces = marks.split([g.features * g.size for g in parts.groups])
    for g, table, group, piece in zip(parts.groups, parts.tables, ids, pieces, strict=True):
        table.uniform_(-1, 1)
        group[0] = torch.arange(g.features).flip(0)
        table[group[0]] = piece.view(g.features, g.size)
    looked_up = [
        table.numpy()[group.numpy()] for table, group in zip(parts.tables, ids, strict=True)
    ]
    expected, x = (
        np.hstack([rows.reshape(len(rows), -1) for rows in looked_up]),
        _inputs(parts, ids),
    )
    expected = expected[:, expected[0].argsort()[x[0].argsort().argsort()]]
    if not close(x, expected, 1e-4):
        hint = (
            "Row r of x should hold the embeddings of row r's features, each in a place of its own."
        )
        if close(np.sort(x, None), np.sort(expected, None), 1e-4) and not close(
            np.sort(x), np.sort(expected), 1e-4
        ):
            hint = (
                "It mixes up the rows of the batch. A reshape does not move one axis past another."
            )
        elif close(np.sort(x), np.sort(expected.clip(0)), 1e-4):
            hint = "ReLU is applied to the embeddings."
        raise Mistake("embedding", "what reaches W is not the embeddings side by side.", hint)
    return expected


def _formula_of(parts: _Parts) -> None:
    network, ids = parts.network, parts.ids(5)
    before = [group.clone() for group in ids]
    hint = "Pass self.training to dropout when forward runs, and keep dropout out of hidden_state."
    is_steady = close(to_array("forward(ids)", network(ids)), network(ids).detach())
    require(
        is_steady, "active-at-evaluation", "gives other results each time, with dropout off.", hint
    )
    require(all(map(torch.equal, before, ids)), "changed-argument", "changed its argument ids.")
    _activation(parts)
    x = _embedded(parts, ids)
    for parameter in (parts.W, parts.b1, parts.U, parts.b2):
        parameter.uniform_(-1, 1).mul_(4 / len(parameter) ** 0.5)
    W, b1, U, b2 = (p.numpy() for p in (parts.W, parts.b1, parts.U, parts.b2))
    for rows in (np.s_[:], np.s_[:1]):
        some, linear = [group[rows] for group in ids], np.einsum("ri,ih->rh", x[rows], W) + b1
        compare("hidden_state(ids)", network.hidden_state(some), linear.clip(0), tolerance=1e-3)
        logits = torch.tensor(np.einsum("rh,hc->rc", linear.clip(0), U) + b2)
        raw = "Return the raw logits: the loss applies softmax itself."
        suspects = [
            (
                "softmax-output",
                logits.softmax(1).numpy(),
                f"These have been through softmax. {raw}",
            ),
            (
                "softmax-output",
                logits.log_softmax(1).numpy(),
                f"These have been through log-softmax. {raw}",
            ),
            ("relu-output", logits.relu().numpy(), "The output layer has no ReLU."),
            ("no-relu", linear @ U + b2, "forward skips the ReLU."),
            ("missing-bias", logits.numpy() - b2, "b2 is never added."),
        ]
        compare("forward(ids)", network(some), logits.numpy(), suspects, tolerance=1e-3)


def _formula(cls: Function, seed: int) -> None:
    """At the size of the real run too, for every other seed."""
    for build in (_small, _full_size)[: 2 - seed % 2]:
        (parts := build(cls, seed)).network.eval()
        with case(groups=parts.groups, hidden=len(parts.b1), mode="evaluation"):
            _formula_of(parts)


def _gradients(cls: Function, seed: int) -> None:
    parts = _small(cls, seed)
    parts.b1.fill_(1)
    parts.network.train()(parts.ids(300)).square().sum().backward()
    hint = "It is frozen, or cut off by .detach(), .data, .numpy() or torch.tensor(...)."
    for name, parameter in parts.network.named_parameters():
        is_reached = parameter.grad is not None and parameter.grad.any()
        require(is_reached, "no-gradient", f"no gradient reaches {name}.", hint)
        by_row = parameter.grad.to_dense().view(len(parameter), -1).any(dim=1)
        headline = f"no gradient reaches one row of {name}."
        require(
            by_row.all(),
            "no-gradient",
            headline,
            "Every symbol is learned: there is no padding_idx.",
        )
        require(
            not parameter.grad.is_sparse,
            "no-gradient",
            f"{name} has a sparse gradient.",
            "AdamW refuses those.",
        )


def _dropout(cls: Function, seed: int) -> None:
    parts = _small(cls, seed, p_drop := (0.25, 0.4)[seed % 2])
    (hidden, classes), ids = parts.U.shape, parts.ids(1500)
    parts.b1.fill_(3)
    parts.U.copy_(torch.eye(hidden, classes))
    parts.b2.fill_(2)
    with case(p_drop=p_drop, mode="training"):
        clean = parts.network.eval().hidden_state(ids).detach()
        hint = "Dropout goes in forward, on h, and nowhere else."
        is_clean = close(parts.network.train().hidden_state(ids).detach(), clean)
        require(is_clean, "noisy-hidden-state", "hidden_state is random in training mode.", hint)
        logits = parts.network(ids).detach()
        require(logits.all(), "dropout-place", "drops some of the logits.", hint)
        h = logits[:, :hidden] - 2
        is_kept = h.abs() > 1e-5
        hint = "Call dropout on h, with self.training, and use what it returns."
        require(not close(h, clean), "no-dropout", "drops nothing in training mode.", hint)
        factors, share = (h / clean)[is_kept], 1 - is_kept.float().mean().item()
        is_even = factors.max() - factors.min() < 1e-3
        require(
            is_even, "dropout-place", "in training mode, more is changed than dropping units of h."
        )
        hint = (
            "It is dropped twice."
            if abs(share - p_drop * (2 - p_drop)) < 0.02
            else "Apply dropout to h, with p_drop."
        )
        seen = f"{share:.1%} of the hidden units were dropped"
        require(abs(share - p_drop) < 0.02, "drop-rate", "does not drop p_drop of h.", hint, seen)
        is_scaled = close(h.mean() / clean.mean(), 1, 0.02)
        require(is_scaled, "wrong-scaling", "in training mode, h is not of its usual size.")


def _initialisation(cls: Function, seed: int) -> None:
    seed_torch(seed)
    parts = _build(cls, [Group(6, 300, 20), Group(5, 400, 12)], 64, 90)
    for table in parts.tables:
        seen = f"your mean is {table.mean():.3f} and your standard deviation {table.std():.3f}"
        hint = "nn.Embedding and torch.randn start at 1." if abs(table.std() - 1) < 0.1 else ""
        is_near = abs(table.std() - 0.1) < 0.008 and abs(table.mean()) < 0.01
        require(
            is_near,
            "embedding-init",
            "the embeddings do not start with mean 0 and standard deviation 0.1.",
            hint,
            seen,
        )
        require(
            table.abs().max() > 0.25,
            "embedding-init",
            "the embeddings do not start from a normal distribution.",
        )
    for name, values, inputs in [
        ("W", parts.W, parts.W),
        ("b1", parts.b1, parts.W),
        ("U", parts.U, parts.U),
        ("b2", parts.b2, parts.U),
    ]:
        bound, slack = len(inputs) ** -0.5, 3 / values.numel() ** 0.5
        is_uniform = (
            abs(values.std() * 3**0.5 / bound - 1) < slack
            and abs(values.mean()) < 1.2 * slack * bound
        )
        require(
            is_uniform and values.abs().max() <= 1.001 * bound,
            "layer-init",
            f"{name} does not start as prescribed.",
            "It is uniform within ±1/√(inputs to the layer), as nn.Linear makes it.",
            f"yours runs from {values.min():.3f} to {values.max():.3f}; the bound is {bound:.3f}",
        )


def operations(call: Callable[[], object]) -> int:
    count = 0

    class Counting(TorchFunctionMode):
        def __torch_function__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            nonlocal count
            count += 1
            return func(*args, **(kwargs or {}))

    with Counting():
        call()
    return count


def _batched(cls: Function, seed: int) -> None:
    parts = _small(cls, seed)
    few, many = (operations(partial(parts.network, parts.ids(rows))) for rows in (2, 40))
    hint = "Index each table with the whole batch at once, or training will take an hour."
    require(many < few + 30, "row-loop", "loops over the rows of the batch.", hint)


def network(cls: Function, seed: int = 0) -> None:
    def each(test: Callable[[Function, int], None]) -> Callable[[], None]:
        def both() -> None:
            test(cls, seed)
            test(cls, seed + 1)

        return both

    formula = each(_formula)
    examine(
        "ParserNetwork",
        cls,
        Property("the formula", 2.5, formula),
        Property("initialisation", 1, each(_initialisation)),
        Property("dropout", 1, once_right(formula, each(_dropout)), extra=True),
        Property("gradients", 1, each(_gradients), extra=True),
        Property("no loop over rows", 0.5, each(_batched), extra=True),
    )


def assigned_model(cls: Function) -> None:
    """The gate is for the assigned network only. This is silent unless it fails."""
    with redirect_stdout(StringIO()):
        run(
            "the gate",
            Property("the network has one hidden ReLU layer", 1, partial(_formula, cls, 0)),
        )
