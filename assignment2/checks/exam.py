"""What every coded exercise is held to, beside its own properties."""

import dis
import json
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from inspect import isclass, isfunction, ismodule, unwrap
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np

from assignment2.checks.cases import Behaviour, Disagreement
from assignment2.checks.core import (
    OWN_MODULES,
    Function,
    Kind,
    Mistake,
    Property,
    holds,
    is_own,
    require,
    run,
    swapped,
)

#: The behaviour of each mistake in the staff's catalogues. `grader notebooks` records it.
KNOWN = Path(__file__).with_name("mistakes.json")
#: While it does, each disagreement is added to this, with its place.
heard: list[list[tuple[str, Behaviour]]] = []
_MOST_LINES = 15_000_000
_SEED = "torch's random seed"
_seeds: list[int] = []


@cache
def _known() -> dict[str, Any]:
    return json.loads(KNOWN.read_bytes())


class _Runaway(BaseException):
    """Not an Exception, which the student's code might catch."""


@contextmanager
def counting_lines() -> Iterator[list[int]]:
    """The lines of the student's that are run: a clock that does not depend on the machine."""
    count = [0]

    def line(frame: FrameType, event: str, argument: Any) -> Any:
        count[0] += 1
        if count[0] > _MOST_LINES:
            raise _Runaway(f"{frame.f_code.co_name}, near line {frame.f_lineno} of its cell")
        return line

    before = sys.gettrace()
    sys.settrace(lambda frame, event, argument: line if is_own(frame) else None)
    try:
        yield count
    finally:
        sys.settrace(before)


def seed_torch(seed: int) -> None:
    """With a number that a student would not choose, so that their own seeding shows."""
    _seeds.append(sys.modules["torch"].manual_seed(seed + 7_654_321).initial_seed())


def _settings() -> dict[str, tuple[Any, Function]]:
    """Each one's value, and how to put it back."""
    found: dict[str, tuple[Any, Function]] = {
        "NumPy's handling of errors": (np.geterr(), lambda modes: np.seterr(**modes))
    }
    if torch := sys.modules.get("torch"):
        found["whether torch records gradients"] = torch.is_grad_enabled(), torch.set_grad_enabled
        found["torch's default dtype"] = torch.get_default_dtype(), torch.set_default_dtype
        found["torch's number of threads"] = torch.get_num_threads(), torch.set_num_threads
        found[_SEED] = torch.initial_seed(), torch.manual_seed
    return found


@contextmanager
def _watching(changed: set[str]) -> Iterator[None]:
    expected = {name: value for name, (value, _) in _settings().items()}
    _seeds.clear()
    try:
        yield
    finally:
        if _seeds:
            expected[_SEED] = _seeds[-1]
        for name, (value, put_back) in _settings().items():
            if value != expected.get(name, value):
                changed.add(name)
                put_back(expected[name])


def _names_in(code: CodeType) -> Iterator[tuple[str, str]]:
    yield from ((i.opname, i.argval) for i in dis.get_instructions(code))
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()


def _leans_on_the_checks(answer: Any, seen: set[int]) -> bool:
    """The checks hold recorded results, which are not there to be handed back."""
    module = answer.__name__ if ismodule(answer) else str(getattr(answer, "__module__", ""))
    if module.startswith(__package__) or id(answer) in seen:
        return module.startswith(__package__) and not module.endswith(".core")
    seen.add(id(answer))
    uses = list(vars(answer).values()) if isclass(answer) and module.startswith(OWN_MODULES) else []
    if isfunction(answer) and str((own := unwrap(answer)).__module__).startswith(OWN_MODULES):
        for operation, name in _names_in(own.__code__):
            if (
                operation == "IMPORT_NAME"
                and name.startswith(__package__)
                and not name.endswith(".core")
            ):
                return True
            uses += [own.__globals__.get(name)] if operation == "LOAD_GLOBAL" else []
    return any(_leans_on_the_checks(each, seen) for each in uses)


def _explained(place: str, found: Disagreement) -> Disagreement:
    if not found.behaviour:
        return found
    for each in heard:
        each.append((place, found.behaviour))
    for number, *behaviour in _known()["behaviours"].get(place, ()):
        if found.behaviour.matches(Behaviour(*behaviour)):
            found.kind, found.hint = _known()["mistakes"][number]
    return found


def _or_theirs(stand_in: Function, theirs: Function | None) -> Function:
    """A stand-in knows only the check's own cases."""

    def either(*arguments: Any, **options: Any) -> Any:
        try:
            return stand_in(*arguments, **options)
        except (LookupError, TypeError):
            if theirs is None:
                raise
        return theirs(*arguments, **options)

    return either


def examine(
    exercise: str,
    function: Function,
    *properties: Property,
    bans: Sequence[Callable[[], None]] = (),
    stand_ins: Mapping[str, Function] | None = None,
) -> None:
    """`run`, for an answer that must also end and leave settings alone. A ban costs everything."""
    changed, names = set[str](), getattr(function, "__globals__", {})
    others = {name: _or_theirs(each, names.get(name)) for name, each in (stand_ins or {}).items()}
    leans = _leans_on_the_checks(function, set())
    runaways: dict[bool, Mistake] = {}

    def watched(name: str, test: Callable[[], None]) -> None:
        """It runs away at most once with the stand-ins, and once with the student's own."""
        stood_in = all(names.get(key) is each for key, each in others.items())
        try:
            if stood_in not in runaways:
                with _watching(changed), counting_lines():
                    return test()
        except Disagreement as found:
            raise _explained(f"{exercise}/{name}/{found.name}", found) from None
        except _Runaway as place:
            hint = f"It was in {place}. Does that loop ever end?"
            runaways[stood_in] = Mistake(Kind.TIMEOUT, "was stopped after millions of steps.", hint)
        raise runaways[stood_in]

    def rules() -> None:
        require(not leans, "library-call", "uses the checks' own code.", "Write it yourself.")
        with swapped(names, others):
            for test in bans:
                watched("the rules", test)

    def settings() -> None:
        hint = "That lasts after the function returns, and affects all that runs next."
        require(not changed, "global-setting", f"changes {' and '.join(sorted(changed))}.", hint)

    tests = [replace(p, test=partial(watched, p.name, p.test)) for p in properties]
    if not holds(rules):
        tests = [Property("the rules", 1, rules)]
    weight = sum(p.weight for p in tests) / 12
    tests.append(Property("settings unchanged", weight, settings, extra=True))
    run(exercise, *tests, function=function, stand_ins=others)
