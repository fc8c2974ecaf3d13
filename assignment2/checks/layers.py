"""Looking inside a student's network. Parameters are found by their shapes, never their names."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch

from assignment2.checks.arrays import close, to_array
from assignment2.checks.core import Function, Mistake, beside_the_answer, require
from assignment2.features import Group

_WHY_MISSED = {
    "unregistered": "torch does not see into your plain list or dict. Use nn.ParameterList.",
    "plain": "One of your tensors is not an nn.Parameter, so torch does not find it.",
}


@beside_the_answer
def set_up(network: Any, parameters: list[torch.Tensor], is_training: bool) -> Any:
    """Give a network these values for its parameters, and this mode. Return it."""
    for own, value in zip(network.parameters(), parameters, strict=True):
        own.detach().copy_(value)
    network.train(is_training)
    return network


@beside_the_answer
def _hidden_state(network: Any, ids: list[torch.Tensor]) -> Any:
    return network.hidden_state(ids)


@dataclass(frozen=True)
class Layers:
    """A network, and a copy of its parameters, which a check sets before it asks for an output.

    The tables, W, b1, U and b2 are views of `parameters`, turned to the notebook's way round.
    """

    network: Any
    groups: list[Group]
    parameters: list[torch.Tensor]
    #: The check's own random numbers, which are kept apart from those that the network draws.
    random: torch.Generator
    tables: list[torch.Tensor]
    W: torch.Tensor
    b1: torch.Tensor
    U: torch.Tensor
    b2: torch.Tensor

    def ids(self, rows: int) -> list[torch.Tensor]:
        """Draw a batch of random feature ids, with a tensor for each group."""
        draw = partial(torch.randint, generator=self.random)
        return [draw(g.symbols, (rows, g.features)) for g in self.groups]

    def ready(self, is_training: bool = False) -> Any:
        """Return the network, with `parameters` copied into it and in this mode."""
        return set_up(self.network, [p.clone() for p in self.parameters], is_training)

    def hidden_state(self, ids: list[torch.Tensor], is_training: bool = False) -> Any:
        return _hidden_state(self.ready(is_training), ids)

    def forward(self, ids: list[torch.Tensor], is_training: bool = False) -> Any:
        return self.ready(is_training)(ids)


def _has_unregistered(network: Any) -> bool:
    """True if the network keeps a tensor or module in a plain list or dict, unknown to torch."""
    known = {id(each) for each in (*network.parameters(), *network.modules())}
    held = [value for value in vars(network).values() if isinstance(value, list | dict)]
    loose = [each for own in held for each in (own.values() if isinstance(own, dict) else own)]
    return any(isinstance(x, torch.Tensor | torch.nn.Module) and id(x) not in known for x in loose)


@beside_the_answer
def _construct(
    cls: Function, groups: list[tuple[int, ...]], *sizes: float
) -> tuple[Any, list[torch.Tensor], str]:
    """Return the network, its parameters' values, and why torch may have missed a parameter."""
    network = cls(given := [Group(*g) for g in groups], *sizes, torch.nn.functional.dropout)
    require(given == groups, "changed-argument", "changed its argument groups.")
    why_missed = ""
    if _has_unregistered(network):
        why_missed = "unregistered"
    elif any(isinstance(value, torch.Tensor) for value in vars(network).values()):
        why_missed = "plain"
    return network, [p.detach().clone() for p in network.parameters()], why_missed


def build(
    cls: Function, seed: int, groups: list[Group], hidden: int, classes: int, p_drop: float
) -> Layers:
    """Construct the student's network and identify its parameters.

    Fail if a parameter is missing, or if there is one too many.
    """
    network, values, why_missed = _construct(cls, [*map(tuple, groups)], hidden, classes, p_drop)
    parameters = list(values)
    shapes = [tuple(p.shape) for p in parameters]
    seen = f"{groups}, hidden = {hidden}, classes = {classes}\nyour parameters are {shapes}"

    def take(name: str, shape: tuple[int, ...], kind: str, hint: str) -> torch.Tensor:
        for i, p in enumerate(parameters):
            if p.squeeze().shape in (shape, shape[::-1] if name in "WU" else shape):
                del parameters[i]
                return p.squeeze() if p.squeeze().shape == shape else p.T
        hint = _WHY_MISSED.get(why_missed, hint)
        headline = f"found no parameter with the shape of {name}."
        raise Mistake(kind, headline, hint, f"it should be {shape}", seen)

    tabled = "Each group has a table of its own, of shape (symbols, size)."
    joined = "It takes all the embeddings, features × size for each group, to `hidden` units."
    layers = Layers(
        network,
        groups,
        values,
        torch.Generator().manual_seed(seed),
        [take("an embedding table", (g.symbols, g.size), "missing-table", tabled) for g in groups],
        take("W", (sum(g.features * g.size for g in groups), hidden), "input-width", joined),
        U=take("U", (hidden, classes), "layer-size", "It goes from `hidden` units to `classes`."),
        b1=take("b1", (hidden,), "missing-bias", "The hidden layer has a bias."),
        b2=take("b2", (classes,), "missing-bias", "The output layer has a bias."),
    )
    hint = "The assigned network has the tables, W, b1, U and b2, and nothing else."
    require(not parameters, "extra-parameters", "has parameters to spare.", hint, seen)
    return layers


def _shown_by_h(layers: Layers, ids: list[torch.Tensor]) -> np.ndarray:
    """Recover the network's input x from its hidden state h.

    With W a piece of the identity and a large bias, h shows that piece of x.
    """
    (width, hidden), pieces = layers.W.shape, []
    layers.b1.fill_(4)
    for start in range(0, width, hidden):
        layers.W.copy_(torch.eye(width + hidden)[:width, start : start + hidden])
        pieces.append(to_array("hidden_state(ids)", layers.hidden_state(ids)) - 4)
    return np.hstack(pieces)[:, :width]


def read_input(layers: Layers, ids: list[torch.Tensor]) -> np.ndarray:
    """Check that the input to W is the embeddings, and return it in the network's column order.

    The tables and the first row of `ids` are overwritten, so as to reveal that order.
    """
    marks = torch.linspace(-1, 1, len(layers.W))[
        torch.randperm(len(layers.W), generator=layers.random)
    ]
    pieces, looked_up = marks.split([g.features * g.size for g in layers.groups]), []
    for g, table, group, piece in zip(layers.groups, layers.tables, ids, pieces, strict=True):
        group[0] = torch.arange(g.features).flip(0)
        table.uniform_(-1, 1, generator=layers.random)[group[0]] = piece.view(g.features, g.size)
        looked_up.append(table.numpy()[group.numpy()].reshape(len(group), -1))
    yours, x = _shown_by_h(layers, ids), np.hstack(looked_up)
    x = x[:, x[0].argsort()[yours[0].argsort().argsort()]]
    if close(yours, x, 1e-4):
        return x
    hint = "Row r of x should hold the embeddings of row r's features, each in its own place."
    if close(np.sort(yours), np.sort(x.clip(0)), 1e-4):
        hint = "ReLU is applied to the embeddings."
    elif close(np.sort(yours, None), np.sort(x, None), 1e-4):
        hint = "The right embeddings are there, but those of different rows or features are mixed."
    raise Mistake("embedding", "what reaches W is not the embeddings side by side.", hint)
