"""Comparing numbers, and telling from the difference what went wrong."""

import copy
from collections import deque
from collections.abc import Iterable
from dataclasses import is_dataclass
from typing import Any

import numpy as np

from assignment2.checks.core import Function, Mistake, case, require, show
from assignment2.transitions import Configuration

#: A likely mistake, for `compare` to recognise: its kind, the result that it gives, and a hint.
Suspect = tuple[str, Any, str]


def to_array(name: str, value: Any) -> np.ndarray:
    """Convert a student's result to an array of floats, or raise a Mistake that calls it `name`."""
    require(value is not None, "missing-result", f"{name} is None.", "Is a `return` missing?")
    try:
        return np.asarray(value.detach() if hasattr(value, "detach") else value, dtype=float)
    except (TypeError, ValueError):
        raise Mistake("type", f"{name} is not made of numbers.", "", show(value)) from None


def close(a: Any, b: Any, tolerance: float = 1e-5) -> bool:
    """True if `a` and `b` have the same shape, with no broadcasting, and nearly the same values."""
    return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=tolerance, atol=tolerance)


def call(function: Function, *arguments: Any) -> Any:
    """Call a function on copies of the arguments.

    A function that changes its arguments then loses points only for that.
    """
    return function(*copy.deepcopy(arguments))


def compare(
    name: str,
    yours: Any,
    expected: Any,
    suspects: Iterable[Suspect] = (),
    source: str = "expected",
    tolerance: float = 1e-5,
    non_finite: str = "",
) -> None:
    """Check that `yours` is close to `expected`, or raise the Mistake that best explains why not.

    `source` is what the message calls the expected value, and `non_finite` is the hint for inf or
    nan.
    """
    yours, expected = to_array(name, yours), np.asarray(expected, dtype=float)
    if close(yours, expected, tolerance):
        return

    def mistake(kind: str, headline: str, hint: str, part: Any = ...) -> Mistake:
        rows = (f"{'yours':10} {show(yours[part])}", f"{source:10} {show(expected[part])}")
        return Mistake(kind, f"{name} {headline}.", hint, *rows)

    differs = f"is not the {source} value"
    for kind, result, hint in suspects:
        if result is not None and close(yours, result, tolerance):
            raise mistake(kind, differs, hint)
    if yours.shape != expected.shape:
        shapes = f"your shape is {yours.shape}; it should be {expected.shape}"
        if close(yours.T, expected, tolerance):
            raise Mistake(
                "transposed", f"{name} is transposed.", "The docstring gives the shape.", shapes
            )
        hint = ""
        if close(yours.squeeze(), expected.squeeze(), tolerance):
            fault = "extra" if yours.ndim > expected.ndim else "missing"
            hint = f"The numbers are right, but an axis of length 1 is {fault}."
        raise Mistake("shape", f"{name} has the wrong shape.", hint, shapes)
    if not np.isfinite(yours).all():
        raise mistake("overflow", "has inf or nan in it", non_finite)
    if yours.size > 1 and not yours.any():
        raise mistake("zero", "is zero throughout", "")
    if close(yours, -expected, tolerance):
        raise mistake("sign", "has its sign flipped", "")
    if len(set(expected[expected != 0])) > 2:
        factor = np.sum(yours * expected) / np.sum(expected**2)
        if close(yours, factor * expected, tolerance):
            error = mistake("factor", "is off by a constant factor", "")
            error.details.append(f"yours is {factor:.4g} times as large")
            raise error
    error, wrong = (
        mistake("value", differs, ""),
        np.argwhere(~np.isclose(yours, expected, tolerance, tolerance)),
    )
    if yours.ndim == 2 and min(yours.shape) > 1 and len(set(wrong[:, 1])) == 1:
        error = mistake("column", "is wrong in one column only", "", np.s_[:, wrong[0, 1]])
        error.details.insert(0, f"column {wrong[0, 1]}:")
    elif yours.size > 1:
        first = tuple(wrong[0].tolist())
        error.details.append(
            f"they first differ at {list(first)}: {yours[first]:.6g} against {expected[first]:.6g}"
        )
    raise error


def numerical_gradients(loss: Function, arrays: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Return the numerical gradient of `loss` for each array. `loss` takes the dict of arrays."""
    gradients = {name: np.zeros(array.shape) for name, array in arrays.items()}
    for name, gradient in gradients.items():
        for index in np.ndindex(gradient.shape):
            step = np.zeros(gradient.shape)
            step[index] = 1e-5
            above, below = (loss(arrays | {name: arrays[name] + h}) for h in (step, -step))
            gradient[index] = (above - below) / 2e-5
    return list(gradients.values())


def plain(value: Any) -> Any:
    """Convert a value to plain lists, dicts and numbers, so that any two values can be compared."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, list | tuple | deque):
        return [plain(each) for each in value]
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, set):
        return sorted(map(plain, value))
    if isinstance(value, Configuration):
        return plain([getattr(value, name) for name in value.__slots__])
    return plain(list(vars(value).values())) if is_dataclass(value) else value


def leaves_alone(function: Function, **arguments: Any) -> None:
    """Fail if the function changes an array or a list that it was given."""
    given = copy.deepcopy(arguments)
    with case(**arguments):
        function(*given.values())
        for name, before in arguments.items():
            require(
                callable(before) or repr(plain(before)) == repr(plain(given[name])),
                "changed-argument",
                f"changed its argument {name}.",
                "What a function is given is its caller's own. Change only a copy of it.",
                f"afterwards  {show(given[name])}",
            )
