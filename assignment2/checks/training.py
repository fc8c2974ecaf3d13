"""Checks for notebook 4's optimizer, training step and prediction, on a network of our own."""

import copy
from functools import partial
from typing import Any

import torch

from assignment2.checks import optimising  # noqa: F401  (it warms torch's optimizers up)
from assignment2.checks.arrays import close, plain
from assignment2.checks.cases import Case, Situations, agree, of_type, once_right
from assignment2.checks.core import Function, Mistake, Property, case, require, show, unpack
from assignment2.checks.exam import examine, seed_torch


def make_optimizer(function: Function, seed: int = 0) -> None:
    def made(lr: float, decay: float, *own: dict[str, float]) -> None:
        weights = [torch.nn.Parameter(torch.ones(2)) for _ in own]
        groups = [
            {"params": [weight], **settings} for weight, settings in zip(weights, own, strict=True)
        ]
        with case(
            groups=[{"params": "…", **settings} for settings in own], lr=lr, weight_decay=decay
        ):
            yours = of_type(torch.optim.Optimizer, "an optimizer")(
                function(groups, lr, decay), Case(None)
            )
            is_adamw = (
                isinstance(yours, torch.optim.Adam) and yours.defaults["decoupled_weight_decay"]
            )
            hint = "Plain Adam adds the decay to the gradient, which is a different method."
            headline = f"must return a torch.optim.AdamW, and returned {type(yours).__name__}."
            require(
                is_adamw, "optimizer", headline, hint if type(yours) is torch.optim.Adam else ""
            )
            held = [[id(p) for p in group["params"]] for group in yours.param_groups]
            hint = "Pass `groups` on as it is."
            require(held == [[id(w)] for w in weights], "groups", "does not keep the groups.", hint)
            given = {"lr": lr, "weight_decay": decay}
            defaults = {"betas": (0.9, 0.999), "eps": 1e-8, "amsgrad": False, "maximize": False}
            for group, settings in zip(yours.param_groups, own, strict=True):
                for name, value in (given | defaults | settings).items():
                    why = (
                        "the group's own"
                        if name in settings
                        else "the one given"
                        if name in given
                        else "the default"
                    )
                    kind = (
                        "groups"
                        if name in settings
                        else "learning-rate"
                        if name == "lr"
                        else "setting"
                    )
                    seen = f"yours {group[name]}, expected {value}"
                    require(
                        plain(group[name]) == plain(value),
                        kind,
                        f"a group's {name} is not {why}.",
                        "",
                        seen,
                    )

    def test() -> None:
        made(0.02 + seed % 7 / 100, 0.3, {}, {})
        made(0.004, 0.0, {})
        made(0.004, 0.05 + seed % 5 / 100, {}, {"lr": 0.7}, {"weight_decay": 0.0})

    examine("make_optimizer", function, Property("AdamW with the settings given", 1, test))


class _Network(torch.nn.Module):
    """Like the parser's, it reads two groups, and has a layer that knows the mode."""

    def __init__(self, rows: int, classes: int, scale: float = 1, p_drop: float = 0) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(torch.randn(rows + 1, classes).round(decimals=1))
        self.dropout, self.scale = torch.nn.Dropout(p_drop), scale
        self.ids = [torch.randperm(rows)[:, None], torch.full((rows, 2), rows)]
        #: For each call, whether it was in training mode, and whether gradients were recorded.
        self.calls: list[tuple[bool, bool]] = []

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
        """The ids go after any optimizer."""
        try:
            result = function(self, *arguments[:1], ids := copy.deepcopy(self.ids), *arguments[1:])
        except NameError as error:
            hint = "Is that name misspelt, or a variable from another cell? Use the arguments."
            raise Mistake("ignored-argument", f"{error}.", hint) from None
        require(self.calls, "ignored-argument", "never calls the network that it is given.")
        require(plain(ids) == plain(self.ids), "changed-argument", "changed its argument ids.")
        return result


class _Descent(torch.optim.SGD):
    """It notes what is done, in order."""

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
    "the logits are large": lambda c: c.network.scale > 9,
}


def _networks(seed: int) -> list[_Network]:
    seed_torch(seed)
    return [
        _Network(2, 3),
        _Network(3, 4),
        _Network(1, 3),
        _Network(4, 4),
        _Network(2, 5, 900),
        _Network(5, 2, 4),
    ]


def _the_calls(optimizer: _Descent, has_moved: bool) -> None:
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


def train_step(function: Function, seed: int = 0) -> None:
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

    def step(
        network: _Network, gold: torch.Tensor, smoothing: float, optimizer: Any = None
    ) -> tuple[Any, ...]:
        before, given = network.table.detach().clone(), gold.clone()
        result = network.used(function, optimizer or _Descent(network), given, smoothing)
        require(torch.equal(gold, given), "changed-argument", "changed its argument gold.")
        loss, logits = unpack(result, "the loss", "the logits")
        is_swapped = isinstance(logits, float) and isinstance(loss, torch.Tensor)
        require(not is_swapped, "order", "returns the logits first. The loss comes first.")
        return loss, logits, (network.table - before).detach()

    cases = [*map(draw, _networks(seed), (0.3, 0.0, 0.2, 0.05, 0.1, 0.0))]
    situations = {"smoothing is not 0": lambda c: c.smoothing, **_BATCHES}
    parts = ("the loss", "the tensor of logits", "the change in the parameters")
    test = partial(agree, step, cases, of=parts, situations=situations, tolerance=1e-4)
    start, gold = cases[1].network, cases[1].gold

    def results() -> None:
        test(parts[0])
        test(parts[1])

    def types() -> None:
        loss, logits, _ = step(copy.deepcopy(start), gold, 0.2)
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
        optimizer = _Descent(network := copy.deepcopy(start))
        first = step(network, gold, 0.2, optimizer)[2]
        _the_calls(optimizer, bool(first.any()))
        network.table.data.copy_(start.table)
        hint = "backward() adds to the gradients that are there, so they must be cleared each step."
        is_same = close(step(network, gold, 0.2, optimizer)[2], first)
        require(is_same, "no-zero-grad", "the same batch gives another step the second time.", hint)
        once_right(partial(test, parts[0]), partial(test, parts[2]))()

    def mode() -> None:
        step(network := copy.deepcopy(start).eval(), gold, 0.0)
        hint = "`predict` leaves it in evaluation mode, with dropout off. Call train() first."
        require(
            network.calls[0][0], "mode", "runs the network when it is not in training mode.", hint
        )

    def one_pass() -> None:
        loss, logits, _ = step(_Network(9, 5, p_drop=0.5), noisy := torch.randint(5, (9,)), 0.0)
        hint = "With dropout, each run of the network differs. Run it once, and use that for both."
        is_same = close(
            torch.nn.CrossEntropyLoss()(torch.as_tensor(logits), noisy).item(), float(loss), 1e-4
        )
        require(is_same, "two-passes", "the logits are not those that the loss came from.", hint)

    examine(
        "train_step",
        function,
        Property("the loss and logits", 1, results),
        Property("the update", 1.25, update),
        Property("training mode", 0.5, mode, extra=True),
        Property("their types", 0.125, types, extra=True),
        Property("one forward pass", 0.125, once_right(results, one_pass), extra=True),
    )


def predict(function: Function, seed: int = 0) -> None:
    cases = [Case(n.logits(n.ids).softmax(1).detach().numpy(), network=n) for n in _networks(seed)]
    tensor = of_type(torch.Tensor, "a tensor")

    def mode() -> None:
        (network := copy.deepcopy(cases[0].network)).used(function)
        training, recording = network.calls[0]
        hint = "Dropout is still on, so the same input can get different moves. Call eval() first."
        require(
            not training, "mode", "runs the network when it is not all in evaluation mode.", hint
        )
        hint = "Nothing here will be differentiated, so run it inside `with torch.no_grad():`."
        require(not recording, "records-gradients", "records gradients.", hint)
        is_intact = network.table.requires_grad and torch.equal(
            network.table, cases[0].network.table
        )
        require(is_intact, "changed-argument", "changes or freezes the network's parameters.")

    values = partial(
        agree, lambda network: network.used(function), cases, read=tensor, situations=_BATCHES
    )
    examine(
        "predict",
        function,
        Property("the probabilities", 1, values),
        Property("evaluation mode, no gradients", 1, mode, extra=True),
    )
