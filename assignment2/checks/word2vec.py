"""Checks for notebook 1. Losses come from SciPy, and gradients from central differences."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from assignment2.checks import core
from assignment2.checks.arrays import Suspect, call, compare, leaves_alone, to_array
from assignment2.checks.core import Function, Property, case, require, run, unpack

Inputs = dict[str, Any]
_PARTS = ("loss", "grad_v", "grad_U")


def softmax(function: Function, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)

    def agrees(*arrays: np.ndarray, hint: str = "") -> None:
        for x in arrays:
            with case(x=x):
                core.refuse_library(partial(call, function, x), "scipy", "softmax", "log_softmax")
                axis = "Each row must sum to 1 by itself: work along axis -1, with keepdims."
                others = (None, *range(x.ndim - 1))
                suspects = [("axis", special.softmax(x, axis=a), axis) for a in others]
                suspects.append(("sign", special.softmax(-x, -1), "A higher score needs more."))
                expected = special.softmax(x, axis=-1)
                compare("the result", call(function, x), expected, suspects, non_finite=hint)

    def draw(*shape: int) -> np.ndarray:
        return rng.normal(size=shape).round(1)

    def vectors() -> None:
        agrees(draw(2), draw(5), draw(1), 8 * draw(6), rng.permutation(3))

    def rows() -> None:
        agrees(draw(2, 2), draw(2, 3), draw(4, 1), draw(2, 3, 4))

    def large() -> None:
        if core.holds(vectors):
            hint = "exp(710) overflows. What can you subtract from every score without harm?"
            agrees(draw(3) + 1000, draw(3) - 1000, np.array([-900, 900, 899]) + draw(3), hint=hint)
        if core.holds(rows):
            hint = "These rows are far apart. Does each get its own shift?"
            agrees(draw(2, 3) + [[1000], [-1000]], hint=hint)

    run(
        "softmax",
        Property("one vector", 2, vectors),
        Property("each row by itself", 1.5, rows),
        Property("large scores", 2, large, extra=True),
        Property("x unchanged", 0.5, lambda: leaves_alone(function, x=draw(3) + 5), extra=True),
    )


def _gradient(loss: Callable[..., float], inputs: Inputs, name: str) -> np.ndarray:
    x, h = inputs[name], 1e-5
    gradient = np.zeros(x.shape)
    for index in np.ndindex(x.shape):
        step = np.zeros(x.shape)
        step[index] = h
        above, below = (loss(**inputs | {name: moved}) for moved in (x + step, x - step))
        gradient[index] = (above - below) / (2 * h)
    return gradient


class _Loss:
    """Tests the three results of a loss function separately, against a reference loss."""

    def __init__(
        self,
        function: Function,
        reference: Callable[..., float],
        suspects: Callable[[Inputs, tuple[Any, ...], str], Iterator[Suspect]],
        ordinary: list[Inputs],
    ) -> None:
        self.function, self.reference, self.suspects = function, reference, suspects
        self.ordinary = ordinary

    def expected(self, inputs: Inputs, part: str) -> Any:
        if part == "loss":
            return self.reference(**inputs)
        return _gradient(self.reference, inputs, "v_c" if part == "grad_v" else "U")

    def test(self, part: str, cases: list[Inputs], hint: str = "") -> None:
        for inputs in cases:
            with case(**inputs):
                results = unpack(call(self.function, *inputs.values()), *_PARTS)
                yours, expected = results[_PARTS.index(part)], self.expected(inputs, part)
                suspects = list(self.suspects(inputs, (yours, expected), part))
                if hint:  # right on ordinary scores, and finite but wrong on large ones
                    values = to_array(part, yours)
                    suspects = [("clipped", values if np.isfinite(values).all() else None, hint)]
                source = "expected" if part == "loss" else "numerical"
                non_finite = hint or "Is a log of 0 taken?"
                compare(part, yours, expected, suspects, source, 1e-4, non_finite)

    def again(self, cases: list[Inputs], hint: str = "") -> None:
        """Try harder cases on the results that are right in ordinary ones."""
        for part in _PARTS:
            if core.holds(partial(self.test, part, self.ordinary)):
                self.test(part, cases, hint)

    def properties(self, weights: tuple[float, ...]) -> list[Property]:
        unchanged = partial(leaves_alone, self.function, **self.ordinary[0])
        pairs = zip(_PARTS, weights, strict=True)
        results = [Property(p, weight, partial(self.test, p, self.ordinary)) for p, weight in pairs]
        return [*results, Property("arguments unchanged", 0.5, unchanged, extra=True)]


def _vectors(rng: np.random.Generator, d: int, size: int, scale: float = 1) -> Inputs:
    def draw(*shape: int) -> np.ndarray:
        return (rng.uniform(0.2, 1.5, shape) * rng.choice([-1, 1], shape)).round(1)

    return {"v_c": scale * draw(d), "U": draw(d, size)}


def naive_softmax(function: Function, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)

    def draw(d: int, size: int, scale: float = 1, pick: Function | None = None) -> Inputs:
        v_c, U = _vectors(rng, d, size, scale).values()
        return {"v_c": v_c, "o": int(pick(v_c @ U) if pick else rng.integers(size)), "U": U}

    def reference(v_c: np.ndarray, o: int, U: np.ndarray) -> float:
        return -float(special.log_softmax(v_c @ U)[o])

    def suspects(inputs: Inputs, results: tuple[Any, ...], part: str) -> Iterator[Suspect]:
        expected, v_c, o = results[1], inputs["v_c"], inputs["o"]
        no_y = "This is what you get from ŷ alone. Where does the true word come in?"
        if part == "loss":
            yield "no-log", np.exp(-expected), "This is the probability itself, not its loss."
            yield "log-base", expected / np.log(2), "Use the natural logarithm."
        elif part == "grad_v":
            yield "no-target", expected + inputs["U"][:, o], no_y
        else:
            changed = expected.copy()
            changed[:, o] += v_c
            yield "no-target", changed.copy(), no_y
            changed[:, o] = -v_c
            hint = "Column o is in the denominator too. Did you overwrite it instead of adding?"
            yield "target-overwritten", changed, hint

    loss = _Loss(function, reference, suspects, [draw(2, 3), draw(3, 5), draw(5, 2), draw(3, 3)])
    extreme = [draw(3, 4, 2000, np.argmin), draw(3, 4, 2000, np.argmax), draw(2, 5, 60, np.argmin)]
    hint = (
        "With scores this large, exp overflows and ŷ[o] rounds to 0. Take the log of the "
        "formula on paper first; clipping or adding an epsilon changes the answer."
    )
    run(
        "naive_softmax",
        *loss.properties((1.5, 1.5, 1.5)),
        Property("large scores", 1, partial(loss.again, extreme, hint), extra=True),
        function=function,
        stand_ins={"softmax": partial(special.softmax, axis=-1)},
    )


def negative_sampling(function: Function, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)

    def draw(d: int, size: int, pattern: list[int], scale: float = 1) -> Inputs:
        """`pattern` numbers the negatives; 0 stands for the true word."""
        v_c, U = _vectors(rng, d, size, scale).values()
        words = rng.permutation(size)
        return {"v_c": v_c, "o": int(words[0]), "negatives": words[pattern].tolist(), "U": U}

    def reference(v_c: np.ndarray, o: int, negatives: list[int], U: np.ndarray) -> float:
        scores = v_c @ U
        return -float(special.log_expit([scores[o], *-scores[negatives]]).sum())

    def suspects(inputs: Inputs, results: tuple[Any, ...], part: str) -> Iterator[Suspect]:
        o, negatives = inputs["o"], inputs["negatives"]
        once = inputs | {"negatives": list(set(negatives))}
        hint = (
            "A word was drawn twice but counts once. What does your code do with a repeated index?"
        )
        yield "repeat-counted-once", loss.expected(once, part), hint
        hint = "The negatives add nothing to your result."
        alone = loss.expected(inputs | {"negatives": []}, part)
        others = loss.expected(inputs | {"negatives": [k for k in negatives if k != o]}, part)
        if o in negatives:
            hint = "The true word was also drawn as a negative. It needs both of its terms."
            yield "target-overwritten", others, hint
            yield "target-overwritten", results[1] - alone, hint
        else:
            yield "no-negatives", alone, hint
            hint = "The true word's term is right, and the negatives' terms have the wrong sign."
            yield "sign", 2 * alone - results[1], hint
            hint = "The negatives' terms are right, and the true word's term has the wrong sign."
            yield "sign", results[1] - 2 * alone, hint
            hint = "The negatives' terms are averaged. The formula sums them."
            yield "factor", alone + (results[1] - alone) / len(negatives), hint

    ordinary = [draw(2, 3, [1]), draw(3, 6, [1, 2, 3]), draw(5, 4, [2, 1]), draw(3, 3, [1, 2])]
    loss = _Loss(function, reference, suspects, ordinary)
    repeated = [draw(2, 3, [1, 1]), draw(3, 5, [1, 2, 1, 1]), draw(2, 3, [1, 0])]
    extreme = [draw(3, 6, [1, 2, 3], 3000), draw(2, 4, [1, 2], 70)]
    extreme += [inputs | {"v_c": -inputs["v_c"]} for inputs in extreme]
    hint = (
        "σ of a large negative score rounds to 0, and its log is -inf. See np.logaddexp; "
        "clipping or adding an epsilon changes the answer."
    )
    run(
        "negative_sampling",
        *loss.properties((1.5, 1.5, 1.5)),
        Property("repeated words", 1, partial(loss.again, repeated), extra=True),
        Property("large scores", 1, partial(loss.again, extreme, hint), extra=True),
    )


def skip_gram(function: Function, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)

    def pair_loss(v_c: np.ndarray, o: int, U: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Not word2vec's: a squared error, so that only the function passed in gives the result."""
        calls.append(o)
        miss = v_c @ U[:, o] - 1
        return miss**2 / 2, miss * U[:, o], miss * np.outer(v_c, np.arange(U.shape[1]) == o)

    def total(centre: int, context: list[int], W: np.ndarray, U: np.ndarray) -> float:
        return float(np.sum((W[:, centre] @ U[:, context] - 1) ** 2) / 2)

    def draw(d: int, size: int, pattern: list[int]) -> Inputs:
        words = rng.permutation(size)
        W, U = _vectors(rng, d, size)["U"], _vectors(rng, d, size)["U"]
        return {"centre": int(words[0]), "context": words[pattern].tolist(), "W": W, "U": U}

    def expected(inputs: Inputs, part: str) -> Any:
        if part == "loss":
            return total(**inputs)
        return _gradient(total, inputs, part[-1])

    calls: list[int] = []
    cases = [draw(2, 3, [1, 2]), draw(3, 5, [1, 2, 1, 0]), draw(4, 2, [1]), draw(2, 3, [])]
    parts = ("loss", "grad_W", "grad_U")

    def test(part: str) -> None:
        for inputs in cases:
            with case(**inputs, pair_loss="a test loss: (v_c · u_o − 1)² / 2"):
                calls.clear()
                context, right = inputs["context"], expected(inputs, part)
                results = unpack(call(function, *inputs.values(), pair_loss), *parts)
                hint = "Call the function that you are given, not a loss by name."
                require(calls or not context, "ignored-argument", "never calls pair_loss.", hint)
                last = "Only one context word counts. Do you add to the totals, or replace them?"
                twice = "A word that is twice in the context counts twice."
                suspects: list[Suspect] = [
                    (kind, expected(inputs | {"context": words}, part), hint)
                    for kind, words, hint in [
                        ("not-accumulated", context[-1:], last),
                        ("not-accumulated", context[:1], last),
                        ("repeat-counted-once", list(set(context)), twice),
                    ]
                ]
                if context:
                    suspects.append(("factor", right / len(context), "Sum, rather than average."))
                if part == "grad_W":
                    spread = np.broadcast_to(right[:, [inputs["centre"]]], right.shape)
                    hint = "Every column got the gradient. Which centre vector is in the loss?"
                    suspects.append(("centre-spread", spread, hint))
                compare(part, results[parts.index(part)], right, suspects, tolerance=1e-4)

    unchanged = partial(leaves_alone, function, **cases[1], pair_loss=pair_loss)
    run(
        "skip_gram",
        *(Property(part, 1.5, partial(test, part)) for part in parts),
        Property("arguments unchanged", 0.5, unchanged, extra=True),
    )
