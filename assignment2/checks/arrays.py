"""Comparing numbers, and telling from the difference what went wrong."""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np

from assignment2.checks.core import Function, Mistake, case, require, show

#: A mistake's kind, the result that it would give, and a hint.
Suspect = tuple[str, Any, str]


def to_array(name: str, value: Any) -> np.ndarray:
    require(value is not None, "missing-result", f"{name} is None.", "Is a `return` missing?")
    try:
        return np.asarray(value.detach() if hasattr(value, "detach") else value, dtype=float)
    except (TypeError, ValueError):
        raise Mistake("type", f"{name} is not made of numbers.", "", show(value)) from None


def close(a: Any, b: Any, tolerance: float = 1e-5) -> bool:
    return np.shape(a) == np.shape(b) and np.allclose(a, b, rtol=tolerance, atol=tolerance)


def call(function: Function, *arguments: Any) -> Any:
    """Call with copies, so that a function which changes its arguments is charged only for that."""
    return function(*copy.deepcopy(arguments))


def compare(
    name: str,
    yours: Any,
    expected: Any,
    suspects: Iterable[Suspect] = (),
    source: str = "expected",
    tolerance: float = 1e-5,
    non_finite: str = "Look for an exp that overflows, a log of 0 or a division by 0.",
) -> None:
    """Raise the most specific Mistake that explains why `yours` is not `expected`."""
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
        if yours.shape == expected.shape[::-1]:
            hint = "Which axis is which? The docstring gives the shape."
            raise Mistake("transposed", f"{name} is transposed.", hint, shapes)
        hint = "Look for an axis that was added, dropped or summed over."
        raise Mistake("shape", f"{name} has the wrong shape.", hint, shapes)
    if not np.isfinite(yours).all():
        raise mistake("overflow", "has inf or nan in it", non_finite)
    if not yours.any():
        raise mistake("zero", "is zero throughout", "Does what you compute ever reach it?")
    if close(yours, -expected, tolerance):
        hint = "Check each minus, and what is taken from what."
        raise mistake("sign", "has its sign flipped", hint)
    if yours.size > 1 and expected.any():
        factor = np.sum(yours * expected) / np.sum(expected**2)
        if close(yours, factor * expected, tolerance):
            hint = "Is there a mean where the formula has a sum, or a term used twice or left out?"
            error = mistake("factor", "is off by a constant factor", hint)
            error.details.append(f"yours is {factor:.4g} times as large")
            raise error
    if yours.ndim == 2 and min(yours.shape) > 1:
        wrong = np.flatnonzero(~np.isclose(yours, expected, tolerance, tolerance).all(axis=0))
        if len(wrong) == 1:
            hint = "What is special about that column, and how does your code treat it?"
            error = mistake("column", "is wrong in one column only", hint, np.s_[:, wrong[0]])
            error.details.insert(0, f"column {wrong[0]}:")
            raise error
    raise mistake("value", differs, "Work this case by hand, and print each step of your code.")


def leaves_alone(function: Function, **arguments: Any) -> None:
    """Fail if the function changes an array or a list that it was given."""
    given = copy.deepcopy(arguments)
    with case(**arguments):
        function(*given.values())
        for name, before in arguments.items():
            require(
                callable(before) or np.array_equal(before, given[name]),
                "changed-argument",
                f"changed its argument {name}.",
                "`+=`, `-=` and assigning to an index all write into the caller's array.",
                f"afterwards  {show(given[name])}",
            )
