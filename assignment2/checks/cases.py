"""Trying an answer on many cases, and describing what its failures have in common."""

import copy
import io
import re
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import redirect_stdout, suppress
from functools import partial
from types import FrameType
from typing import Any, NamedTuple

import numpy as np

from assignment2.checks import core
from assignment2.checks.arrays import close, compare, leaves_alone, plain, to_array
from assignment2.checks.core import Function, Mistake, Property, case, show, unpack

CUT_OFF = "No gradient flows back through .item(), .detach(), NumPy or a new torch.tensor(...)."


class Case:
    """A function's arguments, in order and as attributes, and what it should return."""

    def __init__(self, expected: Any, /, **inputs: Any) -> None:
        self.expected, self.inputs = expected, inputs

    def __getattr__(self, name: str) -> Any:
        return vars(self)["inputs"][name]


#: Kinds of case: words that can follow "it fails only when", and a function that spots such a case.
Situations = Mapping[str, Callable[[Case], object]]


class Behaviour(NamedTuple):
    """A fingerprint of an answer's wrong results, in three numbers that reveal no answer."""

    pattern: int
    direction: float
    size: float

    def matches(self, other: "Behaviour") -> bool:
        return self.pattern == other.pattern and np.allclose(self[1:], other[1:], 0, 2e-3)


class Disagreement(Mistake):
    """The Mistake that `assert_matches` raises when an answer's results are wrong.

    `name` says which result. A catalogued mistake with the same `behaviour` can supply a better
    hint.
    """

    def __init__(self, first: Mistake, name: str, behaviour: Behaviour | None, where: str) -> None:
        super().__init__(
            first.kind, first.headline, f"{where} {first.hint}".strip(), *first.details
        )
        self.name, self.behaviour = name, behaviour


def _is_numeric(expected: Any) -> bool:
    return isinstance(expected, float | np.ndarray)


def _behaviour(failures: Mapping[int, tuple[Any, Any]]) -> Behaviour:
    """Return the fingerprint of some failures, given as (yours, expected) by the case's index."""
    facts, direction, size = list[object](), 0.0, 0.0
    for i, (yours, expected) in failures.items():
        if isinstance(yours, Exception):
            facts.append((i, type(yours).__name__, re.sub(r"-?\d+", "", str(yours))))
        elif not _is_numeric(expected):
            facts.append((i, plain(yours)))
        else:
            facts.append((i, yours.shape, np.isfinite(yours).tolist()))
            error = yours - expected if yours.shape == np.shape(expected) else yours
            error = np.arcsinh(np.nan_to_num(np.ravel(error), posinf=0, neginf=0))
            length = np.linalg.norm(error) or 1.0
            direction += np.cos(i + 1.7 * np.arange(error.size)) @ error / length
            size += np.cos(i) * np.log(length)
    return Behaviour(zlib.crc32(repr(facts).encode()), round(direction, 4), round(size, 4))


def _is_constant(failures: Mapping[int, tuple[Any, Any]], count: int) -> bool:
    """True if the answer gave the same wrong value on most of the `count` cases.

    All sorts of mistakes do that, so it is evidence of none of them.
    """
    values = [yours for yours, expected in failures.values() if _is_numeric(expected)]
    is_alike = all(np.array_equal(values[0], yours) for yours in values)
    return len(values) > max(2, count / 2) and is_alike and not isinstance(values[0], Exception)


def _where(cases: Sequence[Case], failed: set[int], situations: Situations) -> str:
    """Return a sentence that names the narrowest situation with every failure in it, or "".

    A situation counts only if at least half of its cases failed.
    """
    found = {
        words: {i for i, c in enumerate(cases) if fits(c)} for words, fits in situations.items()
    }
    telling = {
        words: len(own)
        for words, own in found.items()
        if failed <= own and len(own) <= min(2 * len(failed), len(cases) - 2)
    }
    tightest = min(telling, key=telling.__getitem__, default="")
    return tightest and f"In this test, it fails only when {tightest}."


def assert_matches(
    function: Function,
    cases: Sequence[Case],
    name: str = "the result",
    *,
    of: Sequence[str] = (),
    read: Callable[[Any, Case], Any] = lambda result, given: result,
    situations: Situations | None = None,
    tolerance: float = 1e-5,
    hint: str = "",
) -> None:
    """Check that `function` returns what each case expects, or raise a Disagreement.

    The first wrong case is the one shown, so put small ones first. If the function returns several
    results, `of` names them all and `name` picks the one to compare. `read` turns a result into the
    value to compare, and also gets the case as the function left it. `hint` must be true of
    whatever fails here.
    """

    def outcome(each: Case) -> Any:
        given = Case(each.expected, **copy.deepcopy(each.inputs))
        result = function(*given.inputs.values())
        return read(unpack(result, *of)[of.index(name)] if of else result, given)

    wanted, failures = [c.expected[of.index(name)] if of else c.expected for c in cases], {}
    with redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        for i, (each, expected) in enumerate(zip(cases, wanted, strict=True)):
            try:
                yours = to_array(name, outcome(each)) if _is_numeric(expected) else outcome(each)
                if (
                    close(yours, expected, tolerance)
                    if _is_numeric(expected)
                    else yours == expected
                ):
                    continue
            except Exception as error:
                yours = error
            failures[i] = yours, expected
    if not failures:
        return
    i, (yours, expected) = next(iter(failures.items()))
    try:
        with case(**cases[i].inputs):
            again = outcome(cases[i])  # for what it prints, or raises
            if isinstance(yours, Exception):
                raise yours
            if _is_numeric(expected):
                if not np.array_equal(yours, to_array(name, again), equal_nan=True):
                    hint = "A second call gave another result. Is something kept between calls?"
                compare(name, yours, expected, tolerance=tolerance)
            rows = f"yours      {show(yours)}", f"expected   {show(expected)}"
            raise Mistake("value", f"{name} is not the expected one.", "", *rows)
    except Mistake as first:
        if first.kind == core.Kind.NOT_STARTED:
            raise
        first.hint = first.hint if isinstance(yours, Mistake) else hint or first.hint
        where = (
            ""
            if first.kind == "changed-argument"
            else _where(cases, set(failures), situations or {})
        )
        behaviour = None if _is_constant(failures, len(cases)) else _behaviour(failures)
        raise Disagreement(first, name, behaviour, where) from None


def only_if_passes(easy: Callable[[], object], hard: Callable[[], None]) -> Callable[[], None]:
    """Return a test that runs `hard` only if the answer passes `easy`.

    One mistake is then charged and explained once. An earlier property must cover `easy`. If no
    earlier property has failed, `hard` always runs, so an answer cannot dodge it.
    """
    return lambda: hard() if not core.has_failed() or core.holds(easy) else None


def on_integers(
    test: Callable[..., None], parts: Sequence[str], floats: list[Case], integers: list[Case]
) -> list[Property]:
    """Return a list of the one property that integer arrays work too, or [] with no `integers`."""
    hint = "It is right on floats. `np.zeros_like(x)` and `x.copy()` hold integers if x does."

    def each_part() -> None:
        for part in parts:
            only_if_passes(partial(test, floats, part), partial(test, integers, part, hint=hint))()

    return [Property("arrays of integers", 0.4, each_part, extra=True)] if integers else []


def _copied(value: Any) -> Any:
    """Return a deep copy of a value.

    A function is not copied: at grading it is in another process.
    """
    return value if callable(value) else copy.deepcopy(value)


def _halved(value: Any) -> Any:
    """Return a copy of an argument, halved if it is an array of floats."""
    is_floats = "float" in str(getattr(value, "dtype", "")) and np.ndim(value)
    return value / 2 if is_floats else _copied(value)


def _refilled(old: Any, new: Any) -> Any:
    """Return the old list or array filled with the new one's contents, or else a copy of the new.

    The old one is reused only if the contents fit in it.
    """
    forms = [(type(x), getattr(x, "shape", None), getattr(x, "dtype", None)) for x in (old, new)]
    if forms[0] == forms[1] and (isinstance(old, list) or forms[0][1]):
        old[:] = copy.deepcopy(new)
        return old
    return old if callable(old) else copy.deepcopy(new)


@core.beside_the_answer
def _remembers_nothing(function: Function, calls: list[list[Any]]) -> None:
    """Fail if the function reuses or changes anything from an earlier call.

    It is called as in training: again and again, on arrays that change in place between the calls.
    """
    kept: list[tuple[Any, str]] = []
    reused = [*map(_copied, calls[0])]

    def result_of(arguments: list[Any]) -> str:
        kept.append((result := function(*arguments), repr(plain(result))))
        return kept[-1][1]

    for arguments in (each for call in calls for each in (call, [*map(_halved, call)])):
        try:
            with case():
                again = repr(plain(function(*(reused := [*map(_refilled, reused, arguments)]))))
                fresh = {result_of([*map(_copied, arguments)]) for _ in range(2)}
                function(*reused)
        except Mistake:  # another property reports it
            continue
        hint = "Training changes its arrays in place, so keep nothing from one call for the next."
        is_stale = len(fresh) == 1 and again not in fresh  # two results mean that it is random
        core.require(not is_stale, "remembers", "reuses something from an earlier call.", hint)
    is_intact = all(repr(plain(result)) == before for result, before in kept)
    hint = "Its caller may still be using that. Make a new one on every call."
    core.require(is_intact, "remembers", "changes what an earlier call returned.", hint)


def no_side_effects(function: Function, cases: Sequence[Case], weight: float) -> Property:
    """Return the property that a call changes neither its arguments nor other calls' results."""

    def test() -> None:
        for each in cases:
            try:
                leaves_alone(function, **each.inputs)
            except Mistake as mistake:
                if mistake.kind == "changed-argument":
                    raise
        _remembers_nothing(function, copy.deepcopy([[*each.inputs.values()] for each in cases[:6]]))

    return Property("no side effects", weight, test, extra=True)


def of_type(kind: Any, words: str) -> Callable[[Any, Case], Any]:
    """Return a `read` for `assert_matches` that requires the type `kind`, described in `words`."""

    def read(result: Any, given: Case) -> Any:
        core.require(
            result is not None, "missing-result", "returned None.", "Is a `return` missing?"
        )
        headline = f"must return {words}, and returned a {type(result).__name__}."
        core.require(isinstance(result, kind), "type", headline)
        return result

    return read


@core.beside_the_answer
def _refuse_library(function: Function, inputs: list[Any], package: str, names: list[str]) -> None:
    """Run the function under a profiler, and fail if it calls any of `names` in `package`."""
    used = []

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            module, name = frame.f_globals.get("__name__"), frame.f_code.co_name
        elif event == "c_call":
            module = argument.__module__ or type(argument.__self__).__module__
            name = argument.__name__
        else:
            return
        is_a_library = "-packages" in str(getattr(sys.modules.get(str(module)), "__file__", ""))
        is_ours = str(module).startswith("assignment2.") and package == "assignment2"
        if name in names and str(module).startswith(package) and (is_a_library or is_ours):
            used.append(f"{str(module).partition('.')[0]}'s {name}")

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        with suppress(Exception), case():
            function(*inputs)
    finally:
        sys.setprofile(before)
    hint = "The exercise is to write it yourself."
    core.require(not used, "library-call", f"calls {''.join(used[:1])}, which is ready-made.", hint)


def ban(function: Function, cases: Iterable[Case], package: str, *names: str) -> Callable[[], None]:
    """Return a test that the answer calls none of the functions `names` in `package`.

    If `package` is "", the names are banned in every library.
    """

    def test() -> None:
        for each in cases:
            _refuse_library(function, copy.deepcopy([*each.inputs.values()]), package, [*names])

    return test
