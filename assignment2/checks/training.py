"""Checks for notebook 4's optimizer, training step and prediction, on a network of our own."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from assignment2.checks import optimising  # noqa: F401  (it warms torch's optimizers up)
from assignment2.checks.arrays import close, compare, plain, to_array
from assignment2.checks.cases import Case, Situations, assert_matches, of_type, only_if_passes
from assignment2.checks.core import (
    Function,
    Mistake,
    Property,
    beside_the_answer,
    case,
    require,
    show,
    unpack,
)
from assignment2.checks.harness import run_with_rules, seed_torch


def _groups(own: Sequence[dict[str, float]]) -> list[dict[str, Any]]:
    return [{"params": [torch.nn.Parameter(torch.ones(2))], **settings} for settings in own]


def _after_two_steps(optimizer: torch.optim.Optimizer, grads: torch.Tensor) -> torch.Tensor:
    weights = [group["params"][0] for group in optimizer.param_groups]
    for grad in grads:
        for weight in weights:
            weight.grad = grad.clone()
        optimizer.step()
    return torch.stack(weights).detach()


@beside_the_answer
def _try_optimizer(
    function: Function, lr: float, decay: float, own: list[dict[str, float]], grads: torch.Tensor
) -> torch.Tensor:
    """Check the optimizer's type and settings, and return the weights after two of its steps."""
    groups = _groups(own)
    weights = [[id(group["params"][0])] for group in groups]
    yours = of_type(torch.optim.Optimizer, "an optimizer")(function(groups, lr, decay), Case(None))
    is_adamw = isinstance(yours, torch.optim.Adam) and yours.defaults["decoupled_weight_decay"]
    hint = "Plain Adam adds the decay to the gradient, which is a different method."
    headline = f"must return a torch.optim.AdamW, and returned {type(yours).__name__}."
    require(is_adamw, "optimizer", headline, hint if type(yours) is torch.optim.Adam else "")
    held = [[id(p) for p in group["params"]] for group in yours.param_groups]
    require(held == weights, "groups", "does not keep the groups.", "Pass `groups` on as it is.")
    given = {"lr": lr, "weight_decay": decay}
    defaults = {"betas": (0.9, 0.999), "eps": 1e-8, "amsgrad": False, "maximize": False}
    for group, settings in zip(yours.param_groups, own, strict=True):
        for name, value in (given | defaults | settings).items():
            kind = "learning-rate" if name == "lr" else "setting"
            why = "the one given" if name in given else "the default"
            if name in settings:
                kind, why = "groups", "the group's own"
            headline = f"a group's {name} is not {why}."
            seen = f"yours {group[name]}, expected {value}"
            require(plain(group[name]) == plain(value), kind, headline, "", seen)
    return _after_two_steps(yours, grads)


def make_optimizer(function: Function, seed: int = 0) -> None:
    """Check that the optimizer is AdamW, with the groups and the settings that were given."""
    seed_torch(seed)
    grads = torch.randn(2, 2)

    def made(lr: float, decay: float, *own: dict[str, float]) -> None:
        expected = _after_two_steps(torch.optim.AdamW(_groups(own), lr, weight_decay=decay), grads)
        shown = [{"params": "…", **settings} for settings in own]
        with case(groups=shown, lr=lr, weight_decay=decay):
            yours = _try_optimizer(function, lr, decay, list(own), grads)
            compare("the table of weights after two steps", yours, expected.numpy())

    def test() -> None:
        made(0.02 + seed % 7 / 100, 0.3, {}, {})
        made(0.004, 0.0, {})
        made(0.004, 0.05 + seed % 5 / 100, {}, {"lr": 0.7}, {"weight_decay": 0.0})

    run_with_rules("make_optimizer", function, Property("AdamW with the settings given", 1, test))


class _Network(torch.nn.Module):
    """A tiny network that records its calls.

    Like the parser's, it reads two groups and has dropout.
    """

    def __init__(
        self, table: torch.Tensor, rows: torch.Tensor, scale: float, p_drop: float
    ) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(table.clone())
        self.dropout, self.scale = torch.nn.Dropout(p_drop), scale
        self.ids = [rows[:, None], torch.full((len(rows), 2), len(rows))]
        #: For each call, whether it was in training mode, and whether gradients were recorded.
        self.calls: list[tuple[bool, bool]] = []

    @classmethod
    def draw(cls, rows: int, classes: int, scale: float = 1, p_drop: float = 0) -> "_Network":
        table = torch.randn(rows + 1, classes).round(decimals=1)
        return cls(table, torch.randperm(rows), scale, p_drop)

    @property
    def as_data(self) -> tuple[Any, ...]:
        """The constructor's arguments, from which a copy is made in the answer's process."""
        return self.table.detach(), self.ids[0][:, 0], self.scale, self.dropout.p

    def logits(self, ids: list[torch.Tensor]) -> torch.Tensor:
        return self.scale * (self.table[ids[0][:, 0]] + self.table[ids[1][:, 0]])

    def forward(self, ids: list[torch.Tensor]) -> torch.Tensor:
        is_whole = isinstance(ids, list | tuple) and plain(ids) == plain(self.ids)
        require(is_whole, "type", "does not give the network `ids` as it is.")
        self.calls.append((self.dropout.training, torch.is_grad_enabled()))
        return self.dropout(self.logits(ids))

    def __repr__(self) -> str:
        return f"one whose logits are {show(self.logits(self.ids))}"

    def used(self, function: Function, *arguments: Any) -> Any:
        """Call the student's function with this network and its ids, and check how it used them.

        The ids go after the first of `arguments`, which is the optimizer, if there are any.
        """
        try:
            result = function(self, *arguments[:1], ids := copy.deepcopy(self.ids), *arguments[1:])
        except NameError as error:
            hint = "Is that name misspelt, or a variable from another cell? Use the arguments."
            raise Mistake("ignored-argument", f"{error}.", hint) from None
        require(self.calls, "ignored-argument", "never calls the network that it is given.")
        require(plain(ids) == plain(self.ids), "changed-argument", "changed its argument ids.")
        return result


class _Descent(torch.optim.SGD):
    """An SGD optimizer that records each backward pass and each step, in order."""

    def __init__(self, network: _Network) -> None:
        super().__init__(network.parameters(), lr=0.7)
        self.table, self.events = network.table, list[str]()
        network.table.register_hook(lambda _: self.events.append("backward"))

    def step(self, closure: Any = None) -> Any:
        loss = super().step(closure)
        self.events.append(
            "step" if self.table.grad is not None and self.table.grad.any() else "empty step"
        )
        return loss


_BATCHES: Situations = {
    "the batch has one row": lambda c: len(c.network.ids[0]) == 1,
    "the batch has several rows": lambda c: len(c.network.ids[0]) > 1,
    "the batch has hundreds of rows": lambda c: len(c.network.ids[0]) > 99,
    "the logits are large": lambda c: c.network.scale > 9,
}


def _networks(seed: int) -> list[_Network]:
    seed_torch(seed)
    sizes = [(2, 3), (3, 4), (1, 3), (4, 4), (2, 5, 900), (5, 2, 4), (520, 3)]
    return [_Network.draw(*each) for each in sizes]


def _the_calls(optimizer: _Descent, has_moved: bool) -> None:
    """Check that the recorded events are a backward pass and then exactly one step."""
    events, order = optimizer.events, "Clear the gradients, then backward, then step."
    require(
        "backward" in events,
        "no-update",
        "no gradient reaches the network.",
        "Is backward() called on the loss?",
    )
    if not any("step" in event for event in events):
        hint = (
            "The parameters were changed in some other way. Use the optimizer that is given."
            if has_moved
            else ""
        )
        raise Mistake("no-update", "never calls optimizer.step().", hint)
    require(events[0] == "backward", "no-update", "steps before it calls backward().", order)
    require(
        "step" in events, "no-update", "clears the gradients between backward() and step().", order
    )
    require(events.count("step") == 1, "two-steps", "calls optimizer.step() more than once.")


def _step(
    function: Function, network: _Network, optimizer: _Descent, gold: torch.Tensor, smoothing: float
) -> tuple[Any, Any, torch.Tensor]:
    """Run the student's step, and return the loss, the logits, and the change in the parameters."""
    before, given = network.table.detach().clone(), gold.clone()
    result = network.used(function, optimizer, given, smoothing)
    require(torch.equal(gold, given), "changed-argument", "changed its argument gold.")
    loss, logits = unpack(result, "the loss", "the logits")
    is_swapped = isinstance(logits, float) and isinstance(loss, torch.Tensor)
    require(not is_swapped, "order", "returns the logits first. The loss comes first.")
    return loss, logits, (network.table - before).detach()


@beside_the_answer
def _one_step(function: Function, data: Any, gold: torch.Tensor, smoothing: float) -> Any:
    return _step(function, network := _Network(*data), _Descent(network), gold, smoothing)


@beside_the_answer
def _three_steps(function: Function, data: Any, gold: torch.Tensor) -> list[Any]:
    """Take three steps, each from the same weights, and return the change that each makes.

    The last step has another smoothing.
    """
    optimizer = _Descent(network := _Network(*data))
    changes = [_step(function, network, optimizer, gold, 0.2)[2]]
    _the_calls(optimizer, bool(changes[0].any()))
    for smoothing in (0.2, 0.0):
        network.table.data.copy_(data[0])
        changes.append(_step(function, network, optimizer, gold, smoothing)[2])
    return changes


@beside_the_answer
def _trains_in_training_mode(function: Function, data: Any, gold: torch.Tensor) -> bool:
    """True if every step runs the network in training mode, even if it was in evaluation mode.

    `predict` may be called between any two steps.
    """
    optimizer, modes = _Descent(network := _Network(*data)), []
    for _ in range(3):
        network.eval().calls.clear()
        _step(function, network, optimizer, gold, 0.0)
        modes.append(network.calls[0][0])
    return all(modes)


def train_step(function: Function, seed: int = 0) -> None:
    """Check the loss, the logits and the update, and that there is one pass, in training mode."""

    def draw(network: _Network, smoothing: float) -> Case:
        gold = torch.randint(network.table.shape[1], (len(network.ids[0]),))
        logits = network.logits(network.ids)
        loss = torch.nn.CrossEntropyLoss(label_smoothing=smoothing)(logits, gold)
        change = -0.7 * torch.autograd.grad(loss, network.table)[0]
        return Case(
            (loss.item(), logits.detach().numpy(), change.numpy()),
            network=network,
            gold=gold,
            smoothing=smoothing,
        )

    def step(network: _Network, gold: torch.Tensor, smoothing: float) -> Any:
        return _one_step(function, network.as_data, gold, smoothing)

    cases = [*map(draw, _networks(seed), (0.3, 0.0, 0.2, 0.05, 0.1, 0.0, 0.07))]
    situations = {"smoothing is not 0": lambda c: c.smoothing, **_BATCHES}
    parts = ("the loss", "the tensor of logits", "the change in the parameters")
    test = partial(assert_matches, step, cases, of=parts, situations=situations, tolerance=1e-4)
    start, gold = cases[1].network, cases[1].gold
    noisy = draw(_Network.draw(9, 5), 0.0)
    noisy.network.dropout.p = 0.5

    def results() -> None:
        test(parts[0])
        test(parts[1])

    def types() -> None:
        loss, logits, _ = step(start, gold, 0.2)
        require(
            isinstance(loss, float),
            "type",
            f"the loss is a {type(loss).__name__}, not a float.",
            "See `.item()`.",
        )
        require(
            isinstance(logits, torch.Tensor),
            "type",
            f"the logits are a {type(logits).__name__}, not a tensor.",
        )

    def update() -> None:
        first, second, third = _three_steps(function, start.as_data, gold)
        hint = "backward() adds to the gradients that are there, so they must be cleared each step."
        is_same = close(second, first)
        require(is_same, "no-zero-grad", "the same batch gives another step the second time.", hint)
        headline = "a step depends on the smoothing of an earlier one."
        require(close(third, step(start, gold, 0.0)[2]), "remembers", headline)
        only_if_passes(partial(test, parts[0]), partial(test, parts[2]))()
        # With a wrong loss the step is wrong too, but it must still lead roughly downhill.
        yours, best = to_array("the change", first).ravel(), cases[1].expected[2].ravel()
        is_downhill = yours @ best > 0.5 * np.linalg.norm(yours) * np.linalg.norm(best)
        require(is_downhill, "no-update", "its step does not lower the cross-entropy.")

    def mode() -> None:
        hint = (
            "`predict` leaves it in evaluation mode, with dropout off. Call train() on every step."
        )
        is_training = _trains_in_training_mode(function, start.as_data, gold)
        require(is_training, "mode", "runs the network when it is not in training mode.", hint)

    def one_pass() -> None:
        loss, logits, _ = step(*noisy.inputs.values())
        hint = "With dropout, each run of the network differs. Run it once, and use that for both."
        again = torch.nn.CrossEntropyLoss()(torch.as_tensor(logits), noisy.gold).item()
        headline = "the logits are not those that the loss came from."
        require(close(again, float(loss), 1e-4), "two-passes", headline, hint)

    run_with_rules(
        "train_step",
        function,
        Property("the loss and logits", 1, results),
        Property("the update", 2, update),
        Property("training mode", 0.5, mode, extra=True),
        Property("their types", 0.125, types, extra=True),
        Property("one forward pass", 0.125, only_if_passes(results, one_pass), extra=True),
    )


@beside_the_answer
def _predicted(function: Function, data: Any) -> Any:
    return _Network(*data).used(function)


@beside_the_answer
def _how_it_predicts(function: Function, data: Any) -> tuple[bool, bool, bool]:
    """Return three facts about the student's `predict`.

    They are whether it ever runs in training mode, whether it ever records gradients, and whether
    it leaves the parameters alone.
    """
    network, firsts = _Network(*data), []
    for _ in range(3):
        network.train().calls.clear()
        network.used(function)
        firsts.append(network.calls[0])
    training, recording = map(any, zip(*firsts, strict=True))
    return training, recording, network.table.requires_grad and torch.equal(network.table, data[0])


def predict(function: Function, seed: int = 0) -> None:
    """Check the probabilities, and that the network runs in evaluation mode with no gradients."""
    cases = [Case(n.logits(n.ids).softmax(1).detach().numpy(), network=n) for n in _networks(seed)]

    def mode() -> None:
        training, recording, is_intact = _how_it_predicts(function, cases[0].network.as_data)
        hint = "Dropout is still on, so the same input can get different moves. Call eval() first."
        headline = "runs the network when it is not all in evaluation mode."
        require(not training, "mode", headline, hint)
        hint = "Nothing here will be differentiated, so run it inside `with torch.no_grad():`."
        require(not recording, "records-gradients", "records gradients.", hint)
        require(is_intact, "changed-argument", "changes or freezes the network's parameters.")

    def values() -> None:
        tensor = of_type(torch.Tensor, "a tensor")
        assert_matches(
            lambda n: _predicted(function, n.as_data), cases, read=tensor, situations=_BATCHES
        )

    run_with_rules(
        "predict",
        function,
        Property("the probabilities", 1, values),
        Property("evaluation mode, no gradients", 1, mode, extra=True),
    )
