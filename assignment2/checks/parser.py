"""Checks for notebook 4, and the rehearsal that comes before the long training run."""

import copy
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import torch

from assignment2.checks import core, optimising, transitions
from assignment2.checks.arrays import Suspect, compare
from assignment2.checks.core import Function, Property, case, require, run, show, unpack
from assignment2.checks.network import assigned_model, network
from assignment2.checks.recorded import steps
from assignment2.datasets import load_treebank
from assignment2.parsing import ParserCode
from assignment2.recipe import CORE, Recipe
from assignment2.scoring import attachment_scores
from assignment2.training import train_parser
from assignment2.transitions import NONE

__all__ = ["assigned_model", "network"]
#: Right answers score well above this in the rehearsal, on any seed.
_REHEARSAL_UAS = 93
# The first optimizer makes torch import its compiler, which would add seconds to the first check.
torch.optim.SGD([torch.zeros(1)])


def core_positions(function: Function, seed: int = 0) -> None:
    def test(slots: Sequence[str], kind: str, hint: str) -> None:
        for record, step in steps(seed):
            config = record.config(step)
            right = {f"s{i}": word for i, word in enumerate(reversed(config.stack), 1)}
            right |= {f"b{i}": word for i, word in enumerate(config.buffer, 1)}
            for head, word, _ in config.arcs:  # the last arc on each side is the outermost
                for top in ("s1", "s2"):
                    if right.get(top) == head:
                        right[f"{top}.{'l1' if word < head else 'r1'}"] = word
            expected = [right.get(slot, NONE) for slot in CORE]
            with case(config=config):
                result = function(record.config(step))
                result = list(unpack(result, *CORE))
                yours = dict(zip(CORE, result, strict=True))
                absent = "Use the constant NONE, not None or 0, for a word that is not there."
                numbers = all(isinstance(word, Integral) for word in result)
                require(numbers, "absent-word", "must return word numbers.", absent, show(result))
                for slot in slots:
                    rows = f"yours     {result}", f"expected  {expected}"
                    if slot not in right and yours[slot] == 0:
                        raise core.Mistake("absent-word", f"{slot} is wrong.", absent, *rows)
                    is_right = yours[slot] == right.get(slot, NONE)
                    require(is_right, kind, f"{slot} is wrong.", hint, *rows)

    stack = "s1 is the last item of the stack, and ROOT counts as a word on it."
    buffer = "b1 is the first item of the buffer."
    children = "config.left[w] and config.right[w] run from the nearest dependent to the farthest."
    run(
        "core_positions",
        Property("the stack", 0.75, partial(test, CORE[:3], "stack", stack)),
        Property("the buffer", 0.75, partial(test, CORE[3:6], "buffer", buffer)),
        Property("the children", 1.25, partial(test, CORE[6:], "children", children)),
        transitions.looks_only(function, seed),
    )


def make_optimizer(function: Function, seed: int = 0) -> None:
    def test() -> None:
        for lr, decay in [(0.02 + seed % 7 / 100, 0.3), (0.004, 0.05 + seed % 5 / 100)]:
            with case(groups="two groups of parameters", lr=lr, weight_decay=decay):
                weights = [torch.nn.Parameter(torch.ones(2)) for _ in range(2)]
                made = function([{"params": [weight]} for weight in weights], lr, decay)
                is_adam = isinstance(made, torch.optim.Adam)
                adamw = is_adam and made.defaults["decoupled_weight_decay"]
                hint = "Plain Adam adds the decay to the gradient, which is a different method."
                require(adamw, "optimizer", "must return a torch.optim.AdamW.", hint, show(made))
                held = [[id(p) for p in group["params"]] for group in made.param_groups]
                right = held == [[id(weight)] for weight in weights]
                require(right, "groups", "must keep the groups that it is given.")
                wanted = {"lr": lr, "weight_decay": decay, "betas": (0.9, 0.999), "eps": 1e-8}
                for name, value in wanted.items():
                    require(
                        all(group[name] == value for group in made.param_groups),
                        "learning-rate" if name == "lr" else "setting",
                        f"the optimizer's {name} is wrong.",
                        "Pass on lr and weight_decay by name. Betas and eps keep their defaults.",
                        f"yours {made.param_groups[0][name]}, expected {value}",
                    )

    run("make_optimizer", Property("AdamW with the settings given", 1, test))


class _Lookup(torch.nn.Module):
    """Stands in for the network: its logits are rows of one table, and it notes its mode."""

    def __init__(self) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(torch.randn(3, 4).round(decimals=1))
        self.calls: list[tuple[bool, bool]] = []

    def forward(self, ids: list[torch.Tensor]) -> torch.Tensor:
        self.calls.append((self.training, torch.is_grad_enabled()))
        return self.table[ids[0][:, 0]]

    def used(self, function: Function, *arguments: Any) -> Any:
        hint = "Use the argument `network`, not a variable from another cell."
        try:
            result = function(self, *arguments)
        except NameError as error:
            hint = "Is that name misspelt, or a variable from another cell? Use the arguments."
            raise core.Mistake("ignored-argument", f"{error}.", hint) from None
        require(self.calls, "ignored-argument", "never calls the network it is given.", hint)
        return result


def train_step(function: Function, seed: int = 0) -> None:
    torch.manual_seed(seed)
    start, ids, gold = _Lookup(), [torch.tensor([[0], [2], [1]])], torch.randperm(4)[:3]

    def loss_of(logits: torch.Tensor, smoothing: float) -> torch.Tensor:
        target = torch.eye(4)[gold] * (1 - smoothing) + smoothing / 4
        return -(target * logits.log_softmax(1)).sum() / len(gold)

    def step(model: _Lookup, smoothing: float) -> tuple[Any, ...]:
        optimizer = torch.optim.SGD(model.parameters(), lr=1)
        return unpack(model.used(function, optimizer, ids, gold, smoothing), "loss", "logits")

    logits = start(ids).detach()
    start.calls.clear()

    def results() -> None:
        for smoothing in (0.0, 0.3):
            with case(logits=logits, gold=gold, smoothing=smoothing):
                loss, yours = step(copy.deepcopy(start), smoothing)
                twice = "F.cross_entropy takes logits, and applies softmax itself."
                suspects: list[Suspect] = [
                    ("softmax-twice", loss_of(logits.softmax(1), smoothing).item(), twice),
                    ("no-smoothing", loss_of(logits, 0).item(), "`smoothing` is not used."),
                    ("factor", 3 * loss_of(logits, smoothing).item(), "Average over the batch."),
                ]
                compare("the loss", loss, loss_of(logits, smoothing).item(), suspects)
                compare("logits", yours, logits.numpy())
                require(isinstance(yours, torch.Tensor), "type", "logits must be a tensor.")

    def update() -> None:
        model = copy.deepcopy(start)
        for number in ("first", "second"):
            before = model.table.detach().clone().requires_grad_()
            with case(step=number, optimizer="plain gradient descent with lr = 1", gold=gold):
                step(model, 0.2)
                (gradient,) = torch.autograd.grad(loss_of(before[ids[0][:, 0]], 0.2), before)
                change = (model.table - before).detach()
                hint = "Clear the gradients, then backward, then step: in that order."
                require(change.any(), "no-update", "the parameters do not change.", hint)
                if number == "first":
                    first, first_right = change, torch.allclose(change, -gradient, atol=1e-5)
                    uphill = (change * gradient).sum() > 0
                    require(not uphill, "sign", "the step makes the loss larger.")
                    # A wrong loss is charged above, so start again and compare like with like.
                    model.table.data.copy_(start.table)
                    continue
                hint = "backward() adds to the gradients that are already there."
                if not torch.allclose(change, first, atol=1e-5):
                    headline = "the same batch gives another step the second time."
                    raise core.Mistake("no-zero-grad", headline, hint)
                if not first_right:
                    loss = step(copy.deepcopy(start), 0.2)[0]
                    if abs(float(loss) - loss_of(logits, 0.2).item()) < 1e-5:
                        compare("the change in the parameters", change, -gradient.numpy())

    def mode() -> None:
        model = copy.deepcopy(start).eval()
        step(model, 0.0)
        hint = "`predict` leaves it in evaluation mode, where dropout is off."
        require(model.calls[0][0], "mode", "does not put the network in training mode.", hint)

    run(
        "train_step",
        Property("the loss and logits", 1.25, results),
        Property("the update", 1.25, update),
        Property("training mode", 0.5, mode, extra=True),
    )


def predict(function: Function, seed: int = 0) -> None:
    torch.manual_seed(seed)
    start = _Lookup()

    def values() -> None:
        for rows in ([[1], [0]], [[2]]):
            ids = [torch.tensor(rows)]
            logits = start.table.detach()[ids[0][:, 0]]
            with case(logits=logits):
                yours = copy.deepcopy(start).used(function, ids)
                suspects: list[Suspect] = [
                    ("no-softmax", logits.numpy(), "These are logits, not probabilities."),
                    ("axis", logits.softmax(0).numpy(), "Each row must sum to 1."),
                ]
                compare("the result", yours, logits.softmax(1).numpy(), suspects)

    def mode() -> None:
        model = copy.deepcopy(start)
        model.used(function, [torch.tensor([[0]])])
        training, recording = model.calls[0]
        hint = "Dropout is still on, so the same input can get different moves."
        require(not training, "mode", "does not put the network in evaluation mode.", hint)
        hint = "Nothing here will be differentiated: see torch.no_grad."
        require(not recording, "records-gradients", "records gradients.", hint)

    run(
        "predict",
        Property("the probabilities", 1, values),
        Property("evaluation mode, no gradients", 1, mode, extra=True),
    )


def say_if_practice(treebank: str, gate: float, recipe: Recipe, course: Sequence[Any]) -> None:
    """`course` has the treebank, the gate, the epochs and the seed that grading uses."""
    ours = {"TREEBANK": course[0], "GATE": course[1]} | vars(
        Recipe(epochs=course[2], seed=course[3])
    )
    theirs = {"TREEBANK": treebank, "GATE": gate} | vars(recipe)
    if differing := [
        f"{name} = {value!r}" for name, value in ours.items() if theirs[name] != value
    ]:
        print(f"This run is practice. Grading and `assignment2 check` use {', '.join(differing)}.")


def rehearsal(code: ParserCode) -> None:
    """Say in a few seconds whether the real training run is likely to fail, and why."""
    checks: list[tuple[str, Function, Function]] = [
        ("2", optimising.dropout, code.dropout),
        ("3", transitions.legal_moves, code.legal_moves),
        ("3", transitions.apply_move, code.apply_move),
        ("3", transitions.oracle, code.oracle),
        ("3", transitions.parse_batches, code.parse_batches),
        ("4", core_positions, code.core_positions),
        ("4", network, code.network),
        ("4", make_optimizer, code.make_optimizer),
        ("4", train_step, code.train_step),
        ("4", predict, code.predict),
    ]

    def parts() -> None:
        for notebook, check, answer in checks:
            try:
                check(answer)
            except core.CheckFailed as failure:
                then = "" if notebook == "4" else ", save, and rerun this notebook from the top"
                headline = "training is likely to fail, because one of its parts does."
                hint = f"Fix it in notebook {notebook}{then}."
                raise core.Mistake("rehearsal", headline, hint, str(failure)) from None

    def learns() -> None:
        train = load_treebank("practice", "train")[:500]
        dev = load_treebank("practice", "dev")[:150]
        started = time.perf_counter()
        parser, _ = train_parser(code, train, replace(Recipe(), batch_size=64), progress=False)
        uas, seconds = attachment_scores(dev, parser.parse(dev)).uas, time.perf_counter() - started
        require(
            uas >= _REHEARSAL_UAS,
            "rehearsal",
            "the parts pass their checks, but together they do not learn.",
            "Restart the kernel and run the cells in order: an old definition may be in use.",
            f"{uas:.1f} UAS on the synthetic practice treebank after {seconds:.0f} s; "
            f"right answers get over {_REHEARSAL_UAS}",
        )

    run("rehearsal, step 1", Property("every part passes its check", 1, parts))
    run("rehearsal, step 2", Property("it learns the synthetic practice treebank", 1, learns))
