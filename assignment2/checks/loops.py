"""The check of notebook 7's `train_loop`, which watches its calls of `backprop` and `adam_step`."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from assignment2.checks.arrays import close
from assignment2.checks.cases import Case, Situations, assert_matches, only_if_passes
from assignment2.checks.core import Function, Property, require, show, unpack
from assignment2.checks.harness import run_with_rules

#: The made-up parameters' names by their shapes, since `adam_step` is not told a name.
_NAMES = {(2,): "a", (3, 2): "b"}


class _SeenStep(NamedTuple):
    """One call of adam_step, and the batch that it followed."""

    batch: int
    theta: np.ndarray
    grad: np.ndarray
    m: np.ndarray
    v: np.ndarray
    t: int
    lr: float
    constants: tuple[float, ...]

    @property
    def result(self) -> tuple[np.ndarray, ...]:
        """A made-up update, which is not Adam. Its values can be recognised when they come back."""
        return self.theta + 1, self.m + 10, self.v + 100


class _Run:
    """One run of the student's loop, with a fake `backprop` and `adam_step` that record calls."""

    def __init__(
        self, function: Function, seed: int, examples: int, batch_size: int, epochs: int
    ) -> None:
        self.examples, self.batch_size, self.epochs = examples, batch_size, epochs
        self.first = {name: np.full(shape, 0.5) for shape, name in _NAMES.items()}
        self.batches: list[list[int]] = []
        self.seen: list[dict[str, np.ndarray]] = []
        self.steps: dict[str, list[_SeenStep]] = defaultdict(list)
        self.params = {name: value.copy() for name, value in self.first.items()}
        self.ids, self.gold = np.arange(examples)[:, None] + [0, 100], -np.arange(examples)
        self.lr, rng = 0.3 + seed % 7 / 10, np.random.default_rng(seed)
        given = self.params, self.ids, self.gold, self._backprop, self._adam_step
        self.result = unpack(function(*given, epochs, batch_size, self.lr, rng), "params", "losses")
        require(self.batches, "ignored-argument", "never calls the backprop that it is given.")

    def _backprop(self, params: Any, ids: np.ndarray, gold: np.ndarray) -> tuple[float, Any]:
        ids, gold = np.asarray(ids), np.asarray(gold)
        require(len(ids), "empty-batch", "gave backprop an empty batch.")
        are_pairs = ids.shape == (len(gold), 2) and np.array_equal(ids[:, 0], -gold)
        hint = "Take the same rows of both."
        require(are_pairs, "misaligned", "a batch's ids and gold are of other examples.", hint)
        self.batches.append(ids[:, 0].tolist())
        self.seen.append({name: np.array(value) for name, value in params.items()})
        count = len(self.batches)
        return count / 7, {name: np.full(shape, -count) for shape, name in reversed(_NAMES.items())}

    def _adam_step(
        self,
        theta: Any,
        grad: Any,
        m: Any,
        v: Any,
        t: int,
        lr: float,
        beta1: float,
        beta2: float,
        eps: float,
    ) -> tuple[np.ndarray, ...]:
        shape = np.shape(theta)
        m, v = (np.full(shape, each) if np.ndim(each) == 0 else each for each in (m, v))
        arrays = [np.array(each, float) for each in (theta, grad, m, v)]
        fit = shape in _NAMES and all(each.shape == shape for each in arrays)
        hint = "Call it for one parameter at a time. Each has its own m and v, of its own shape."
        require(fit, "shape", "gave adam_step arrays that are not all one parameter's.", hint)
        theta, grad, m, v = arrays
        step = _SeenStep(len(self.batches), theta, grad, m, v, t, lr, (beta1, beta2, eps))
        self.steps[_NAMES[shape]].append(step)
        return step.result

    @property
    def by_epoch(self) -> list[list[list[int]]]:
        each = -(-self.examples // self.batch_size)
        return [self.batches[i : i + each] for i in range(0, len(self.batches), each)]


def _batches(run: _Run) -> None:
    """Check that the batches have the right sizes, and that an epoch uses each example once."""
    sizes, (whole, rest) = [*map(len, run.batches)], divmod(run.examples, run.batch_size)
    wanted = ([run.batch_size] * whole + [rest] * bool(rest)) * run.epochs
    is_short = sizes == [size for size in wanted if size == run.batch_size]
    hint = "An epoch's last batch may be short, and still counts." if is_short else ""
    seen = f"yours      {show(sizes)}", f"expected   {show(wanted)}"
    require(sizes == wanted, "batch-sizes", "its batches have the wrong sizes.", hint, *seen)
    for epoch in run.by_epoch:
        is_once = sorted(sum(epoch, [])) == [*range(run.examples)]
        require(is_once, "coverage", "an epoch does not use each example once.", "", show(epoch))


def _order(run: _Run) -> None:
    """Check that the examples are shuffled afresh in each epoch."""
    orders = [sum(epoch, []) for epoch in run.by_epoch]
    require(sorted(orders[0]) not in orders, "unshuffled", "takes the examples in their own order.")
    hint = "Draw a new order of all the examples at the start of each."
    is_fresh = len({frozenset(map(frozenset, epoch)) for epoch in run.by_epoch}) == len(orders)
    require(is_fresh, "same-order", "two epochs have the same batches.", hint)


def _updates(run: _Run) -> None:
    """Check that each parameter gets one step after each batch, from the last step's results."""
    params, _ = run.result
    require(isinstance(params, dict), "type", "must return the parameters as a dict.")
    for name, first in run.first.items():
        steps, headline = run.steps[name], f"does not take one step for {name} after each batch."
        is_each = [step.batch for step in steps] == [*range(1, len(run.batches) + 1)]
        require(is_each, "steps", headline, "Use the adam_step that is passed in.")
        theta, m, v = first, 0 * first, 0 * first
        for step, seen in zip(steps, run.seen, strict=True):
            at, hint = (
                f"at step {step.batch},",
                "adam_step returns new arrays, which you must keep.",
            )
            is_new = close(step.theta, theta) and close(seen[name], theta)
            require(is_new, "stale", f"{at} {name} is not what the last step made it.", hint)
            require(
                close(step.grad, 0 * first - step.batch), "gradient", f"{at} the gradient is old."
            )
            hint = (
                "They start at zero, and each step's are the next one's, from epoch to epoch too."
            )
            require(
                close(step.m, m) and close(step.v, v), "moments", f"{at} m or v is wrong.", hint
            )
            theta, m, v = step.result
        require(close(params.get(name), theta), "stale", f"returns {name} as it was earlier.")


def _schedule(run: _Run) -> None:
    """Check the step count, the learning rate and the constants that `adam_step` is given."""
    total = len(run.batches)
    for steps in run.steps.values():
        counted, rates = [step.t for step in steps], [step.lr for step in steps]
        hint = "It counts batches from 1, through all the epochs."
        require(counted == [*range(1, total + 1)], "count", "t is wrong.", hint, show(counted))
        wanted = np.linspace(run.lr, 0, total, endpoint=False)
        seen = f"yours      {show(np.array(rates))}", f"expected   {show(wanted)}"
        require(close(rates, wanted), "rate", "the learning rates are wrong.", "", *seen)
        are_usual = np.allclose([step.constants for step in steps], (0.9, 0.999, 1e-8), atol=0)
        require(are_usual, "constants", "β₁, β₂ or ε is not as the text says.")


def _losses(run: _Run) -> None:
    wanted, yours = [(i + 1) / 7 for i in range(len(run.batches))], run.result[1]
    headline = "must return the loss of every batch, in order."
    require(close(yours, wanted), "losses", headline, "", f"yours  {show(yours)}")


def _left_alone(run: _Run) -> None:
    is_whole = all(close(run.params[name], value) for name, value in run.first.items())
    hint = "What a function is given is its caller's own, a dict included. Change only a copy."
    require(is_whole, "changed-argument", "changed its argument params.", hint)
    is_in_order = np.array_equal(run.ids[:, 0], range(run.examples)) and close(
        run.gold, -run.ids[:, 0]
    )
    require(is_in_order, "changed-argument", "changed the order of ids or of gold.", hint)


def train_loop(function: Function, seed: int = 0) -> None:
    """Check the loop's batches, their order, its updates, its learning rates and its losses."""
    sizes = [
        (2, 2, 1),
        (4, 2, 1),
        (4, 2, 2),
        (5, 2, 1),
        (2, 3, 1),
        (3, 1, 3),
        (7, 3, 2),
        (30, 8, 3),
    ]
    cases = [Case(None, examples=n, batch_size=size, epochs=e) for n, size, e in sizes]
    situations: Situations = {
        "there are several epochs": lambda c: c.epochs > 1,
        "the last batch is not full": lambda c: c.examples % c.batch_size,
    }
    running = partial(_Run, function, seed)

    def test(*tests: Function, cases: list[Case] = cases) -> None:
        for each in tests:
            assert_matches(lambda *a, each=each: each(running(*a)), cases, situations=situations)

    def by_rng(run: _Run) -> None:
        again, other = (_Run(function, own, 30, 8, 3).batches for own in (seed, seed + 1))
        require(again == run.batches != other, "not-rng", "its order does not come from `rng`.")

    batches, updates = partial(test, _batches), partial(test, _updates)
    shuffled = partial(test, _order, by_rng, cases=cases[-1:])
    run_with_rules(
        "train_loop",
        function,
        Property("the batches", 0.75, batches),
        Property("their order", 0.5, only_if_passes(batches, shuffled), extra=True),
        Property("the updates", 1, updates),
        Property(
            "t and the rate",
            0.75,
            only_if_passes(partial(test, _batches, _updates), partial(test, _schedule)),
            extra=True,
        ),
        Property("the losses", 0.25, partial(test, _losses), extra=True),
        Property("arguments unchanged", 0.25, partial(test, _left_alone), extra=True),
    )
