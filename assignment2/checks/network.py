"""The check of ParserNetwork. It finds parameters by their shapes, never by their names."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from assignment2.checks.arrays import Suspect, close, compare, to_array
from assignment2.checks.core import Function, Mistake, Property, case, holds, require, run
from assignment2.features import Group

_DROP = 0.25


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


def _build(cls: Function, groups: list[Group], hidden: int, classes: int) -> _Parts:
    network = cls(list(groups), hidden, classes, _DROP, torch.nn.functional.dropout)
    parameters = [p.detach() for p in network.parameters()]
    seen = f"your parameters have shapes {[tuple(p.shape) for p in parameters]}"

    def take(name: str, shape: tuple[int, ...], kind: str, hint: str) -> torch.Tensor:
        for i, p in enumerate(parameters):
            if p.squeeze().shape in (shape, shape[::-1] if name in "WU" else shape):
                del parameters[i]
                return p.squeeze() if p.squeeze().shape == shape else p.T
        headline = f"found no parameter with the shape of {name}."
        raise Mistake(kind, headline, hint, f"it should be {shape}", seen)

    listed = "torch does not see into a plain list: use nn.ParameterList or nn.ModuleList."
    joined = "x is all the embeddings side by side, so its width is the sum of features × size."
    sized = "Take the sizes from the arguments `hidden` and `classes`."
    biased = "Each layer has a bias."
    parts = _Parts(
        network,
        groups,
        [take("an embedding table", (g.symbols, g.size), "missing-table", listed) for g in groups],
        take("W", (sum(g.features * g.size for g in groups), hidden), "input-width", joined),
        U=take("U", (hidden, classes), "layer-size", sized),
        b1=take("b1", (hidden,), "missing-bias", biased),
        b2=take("b2", (classes,), "missing-bias", biased),
    )
    hint = "The assigned network has the tables, W, b1, U and b2, and nothing else."
    require(not parameters, "extra-parameters", "has parameters to spare.", hint, seen)
    return parts


def _small(cls: Function, seed: int) -> _Parts:
    """More hidden units than inputs and more classes than that, so each layer shows through."""
    torch.manual_seed(seed)
    groups = [Group(2, 5 + seed % 3, 3), Group(3, 9, 2), Group(1, 11, 4)][: 3 - seed % 2]
    return _build(cls, groups, 17 + seed % 4, 22 + seed % 5)


def _formula(cls: Function, seed: int) -> None:
    parts = _small(cls, seed)
    network, (width, hidden) = parts.network.eval(), parts.W.shape
    for rows in (2, 1, 5):
        ids = parts.ids(rows)
        with case(groups=parts.groups, ids=[i.tolist() for i in ids], mode="evaluation"):
            for table in parts.tables:
                table.uniform_(-1, 1)
            # With W the identity and a large bias, h shows x. Any fixed order of x is accepted.
            parts.W.copy_(torch.eye(width, hidden))
            parts.b1.fill_(4)
            h = to_array("hidden_state(ids)", network.hidden_state(ids))
            if h.shape != (rows, hidden):
                compare("hidden_state(ids)", h, np.ones((rows, hidden)))
            hint = "Pass self.training to dropout, and keep dropout out of hidden_state."
            same = close(network(ids).detach(), network(ids).detach()) and h.all()
            require(same, "active-at-evaluation", "drops units in evaluation mode.", hint)
            x = h[:, :width] - 4
            embedded = [t.numpy()[i.numpy()] for t, i in zip(parts.tables, ids, strict=True)]
            looked_up = [[v for group in embedded for v in group[r].flat] for r in range(rows)]
            if not close(np.sort(x), np.sort(looked_up), 1e-4):
                raise Mistake(
                    "embedding" if close(h[:, -1], np.full(rows, 4)) else "activation",
                    "with W the identity and b1 positive, h is not x + b1.",
                    "Row r of x should hold row r's embeddings, and the activation is ReLU.",
                )
            for parameter in (parts.W, parts.b1, parts.U, parts.b2):
                parameter.uniform_(-1, 1)
            W, b1, U, b2 = (p.numpy() for p in (parts.W, parts.b1, parts.U, parts.b2))
            before = np.einsum("ri,ih->rh", x, W) + b1
            suspects: list[Suspect] = [("no-relu", before, "Negative values get through.")]
            compare("h", network.hidden_state(ids), before.clip(0), suspects, tolerance=1e-4)
            logits = torch.tensor(np.einsum("rh,hc->rc", before.clip(0), U) + b2)
            raw = "Return the raw logits: the loss applies softmax itself."
            suspects = [
                ("softmax-output", logits.softmax(1).numpy(), raw),
                ("softmax-output", logits.log_softmax(1).numpy(), raw),
                ("relu-output", logits.relu().numpy(), "The output layer has no ReLU."),
                ("no-relu", before @ U + b2, "forward skips the ReLU."),
            ]
            compare("forward(ids)", network(ids), logits.numpy(), suspects, tolerance=1e-4)


def _gradients(cls: Function, seed: int) -> None:
    parts = _small(cls, seed)
    parts.b1.fill_(1)
    parts.network.train()(parts.ids(30)).square().sum().backward()
    hint = "Is it used? .detach(), .data, .numpy() and torch.tensor(...) all cut the gradient."
    for name, parameter in parts.network.named_parameters():
        reached = parameter.grad is not None and parameter.grad.any()
        require(reached, "no-gradient", f"no gradient reaches {name}.", hint)


def _dropout(cls: Function, seed: int) -> None:
    parts = _small(cls, seed)
    hidden, classes = parts.U.shape
    parts.W.zero_()
    parts.b1.fill_(1)
    parts.U.copy_(torch.eye(hidden, classes))
    parts.b2.fill_(2)
    with case(p_drop=_DROP, mode="training"):
        h = parts.network.train()(parts.ids(2000)).detach()[:, :hidden] - 2
        if holds(partial(_formula, cls, seed)) or h.abs().max() > 0.9:
            share = (h.abs() < 1e-5).float().mean().item()
            seen = f"{share:.1%} of the hidden units were dropped"
            hint = "Call dropout on h, with self.training, and use what it returns."
            require(share > 0 or h.std() > 0, "no-dropout", "drops nothing in training mode.", hint)
            hint = "Apply dropout once, to h, with p_drop."
            is_near = abs(share - _DROP) < 0.02
            require(is_near, "drop-rate", "does not drop p_drop of h.", hint, seen)


def _initialisation(cls: Function, seed: int) -> None:
    torch.manual_seed(seed)
    parts = _build(cls, [Group(6, 300, 20), Group(5, 400, 12)], 64, 90)
    for table in parts.tables:
        require(
            abs(table.std() - 0.1) < 0.008 and abs(table.mean()) < 0.01,
            "embedding-init",
            "the embeddings do not start at N(0, 0.1²).",
            "0.1 is the standard deviation. nn.Embedding starts at 1, which trains much worse.",
            f"your mean is {table.mean():.3f} and your standard deviation {table.std():.3f}",
        )
    for name, weight, bias in [("W and b1", parts.W, parts.b1), ("U and b2", parts.U, parts.b2)]:
        bound = len(weight) ** -0.5
        require(
            abs(weight.std() * 3**0.5 / bound - 1) < 0.08
            and abs(weight.mean()) < 0.1 * bound
            and bias.abs().max() <= 1.001 * bound,
            "layer-init",
            f"{name} do not start as prescribed.",
            "They are uniform within ±1/√(inputs to the layer), as nn.Linear makes them.",
            f"your weights reach {weight.abs().max():.3f}; the bound is {bound:.3f}",
        )


def _operations(call: Callable[[], object]) -> int:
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
    few, many = (_operations(partial(parts.network, parts.ids(rows))) for rows in (2, 40))
    hint = "Index each table with the whole batch at once, or training will take an hour."
    require(many < few + 30, "row-loop", "loops over the rows of the batch.", hint)


def network(cls: Function, seed: int = 0) -> None:
    def each(test: Callable[[Function, int], None]) -> Callable[[], None]:
        def both() -> None:
            test(cls, seed)
            test(cls, seed + 1)

        return both

    run(
        "ParserNetwork",
        Property("the formula", 2.5, each(_formula)),
        Property("initialisation", 1, each(_initialisation)),
        Property("dropout", 1, each(_dropout), extra=True),
        Property("gradients", 1, each(_gradients), extra=True),
        Property("no loop over rows", 0.5, each(_batched), extra=True),
    )


def assigned_model(cls: Function) -> None:
    """The gate is for the assigned network only."""
    run("the gate", Property("the network has one hidden ReLU layer", 1, partial(_formula, cls, 0)))
