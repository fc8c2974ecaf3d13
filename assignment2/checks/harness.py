"""The rules that every coded exercise must follow, besides its own properties.

An answer must finish, leave global settings alone, and not use the checks' own code.
`run_with_rules` enforces this, and gives the hint of any catalogued mistake that the answer
behaves like.
"""

import dis
import json
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from inspect import isclass, isfunction, ismodule, unwrap
from pathlib import Path
from types import CodeType, FrameType
from typing import Any

import numpy as np

from assignment2.checks.cases import Behaviour, Disagreement
from assignment2.checks.core import (
    STUDENT_MODULES,
    CheckFailed,
    Function,
    Kind,
    Mistake,
    Property,
    Runaway,
    Verdict,
    beside_the_answer,
    failure_of,
    is_student_frame,
    require,
    run,
    standing_in,
    using_stand_ins,
)

#: The behaviour of each mistake in the staff's catalogues. `grader notebooks` records it.
KNOWN = Path(__file__).with_name("mistakes.json")
#: To record behaviours, append a list here. It gets each Disagreement's place and behaviour.
behaviour_recorders: list[list[tuple[str, Behaviour]]] = []
_MOST_LINES = 15_000_000
#: A seed that no student would choose, so that an answer which seeds torch itself is noticed.
_TORCH_SEED = 7_654_321


@cache
def _known() -> dict[str, Any]:
    return json.loads(KNOWN.read_bytes())


@contextmanager
def counting_lines() -> Iterator[list[int]]:
    """Count the lines of student code that run, and raise Runaway past `_MOST_LINES`.

    The count, yielded in a list of one item, is a clock that does not depend on the machine.
    """
    count = [0]

    def line(frame: FrameType, event: str, argument: Any) -> Any:
        count[0] += 1
        if count[0] > _MOST_LINES:
            raise Runaway(f"{frame.f_code.co_name}, near line {frame.f_lineno} of its cell")
        return line

    before = sys.gettrace()
    sys.settrace(lambda frame, event, argument: line if is_student_frame(frame) else None)
    try:
        yield count
    finally:
        sys.settrace(before)


def seed_torch(seed: int) -> None:
    """Seed torch for drawing a check's cases. `_watch` seeds what the answer draws separately."""
    sys.modules["torch"].manual_seed(seed + _TORCH_SEED)


def _settings() -> dict[str, tuple[Any, Function]]:
    """Return each global setting that an answer must not change: its value and its setter."""
    found: dict[str, tuple[Any, Function]] = {
        "NumPy's handling of errors": (np.geterr(), lambda modes: np.seterr(**modes))
    }
    if torch := sys.modules.get("torch"):
        found["whether torch records gradients"] = torch.is_grad_enabled(), torch.set_grad_enabled
        found["torch's default dtype"] = torch.get_default_dtype(), torch.set_default_dtype
        found["torch's number of threads"] = torch.get_num_threads(), torch.set_num_threads
        found["torch's random seed"] = torch.initial_seed(), torch.manual_seed
    return found


@beside_the_answer
def _watch(function: Function) -> Callable[[], list[str]]:
    """Start counting the answer's lines, and return a function that stops.

    That function also restores any global settings that have changed, and returns their names.
    """
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(_TORCH_SEED)
    before, stack = _settings(), ExitStack()
    stack.enter_context(warnings.catch_warnings(action="ignore"))
    stack.enter_context(counting_lines())

    def stop() -> list[str]:
        stack.close()
        now = _settings()
        changed = [name for name in before if now[name][0] != before[name][0]]
        for value, put_back in (before[name] for name in changed):
            put_back(value)
        return changed

    return stop


def _names_in(code: CodeType) -> Iterator[tuple[str, str]]:
    """Yield the operation and argument of each bytecode instruction, in nested functions too."""
    yield from ((i.opname, i.argval) for i in dis.get_instructions(code))
    for inner in code.co_consts:
        yield from _names_in(inner) if isinstance(inner, CodeType) else ()


@beside_the_answer
def _uses_check_code(answer: Any, seen: set[int]) -> bool:
    """True if the answer, or student code that it names, uses any module of checks but `core`.

    The checks hold recorded results, which an answer must not hand back as its own.
    """
    module = answer.__name__ if ismodule(answer) else str(getattr(answer, "__module__", ""))
    if module.startswith(__package__) or id(answer) in seen:
        return module.startswith(__package__) and not module.endswith(".core")
    seen.add(id(answer))
    uses = (
        list(vars(answer).values())
        if isclass(answer) and module.startswith(STUDENT_MODULES)
        else []
    )
    if isfunction(answer) and str((own := unwrap(answer)).__module__).startswith(STUDENT_MODULES):
        for operation, name in _names_in(own.__code__):
            if (
                operation == "IMPORT_NAME"
                and name.startswith(__package__)
                and not name.endswith(".core")
            ):
                return True
            uses += [own.__globals__.get(name)] if operation == "LOAD_GLOBAL" else []
    return any(_uses_check_code(each, seen) for each in uses)


def _explained(place: str, found: Disagreement) -> Disagreement:
    """Give a Disagreement the kind and hint of a catalogued mistake that behaves the same way."""
    if not found.behaviour:
        return found
    for each in behaviour_recorders:
        each.append((place, found.behaviour))
    for number, *behaviour in _known()["behaviours"].get(place, ()):
        if found.behaviour.matches(Behaviour(*behaviour)):
            found.kind, found.hint = _known()["mistakes"][number]
    return found


def run_with_rules(
    exercise: str,
    function: Function,
    *properties: Property,
    bans: Sequence[Callable[[], None]] = (),
    stand_ins: Mapping[str, Function] | None = None,
) -> None:
    """Test the properties as `run` does, and also that the answer ends and leaves settings alone.

    `bans` are tests for forbidden shortcuts. Failing one, or using the checks' own code, costs all
    the exercise's points.
    """
    changed, runaways = set[str](), dict[bool, Mistake]()
    leans = _uses_check_code(function, set())

    def watched(name: str, test: Callable[[], None]) -> None:
        """Run a test with a limit on lines, and note any global settings that it changes.

        After a runaway, later tests fail at once. So an answer runs away at most once with the
        stand-ins, and once with the student's own functions.
        """
        if (stood_in := bool(standing_in)) not in runaways:
            stop = _watch(function)
            try:
                return test()
            except Disagreement as found:
                raise _explained(f"{exercise}/{name}/{found.name}", found) from None
            except Runaway as place:
                hint = f"It was in {place}. Does that loop ever end?" if str(place) else ""
                said = "was stopped after millions of steps."
                runaways[stood_in] = Mistake(Kind.TIMEOUT, said, hint)
            finally:
                changed.update(_settings().keys() & stop())
        raise runaways[stood_in]

    def rules() -> None:
        require(not leans, "library-call", "uses the checks' own code.", "Write it yourself.")
        with using_stand_ins(function, stand_ins):
            for test in bans:
                watched("the rules", test)

    def settings() -> None:
        hint = "That lasts after the function returns, and affects all that runs next."
        require(not changed, "global-setting", f"changes {' and '.join(sorted(changed))}.", hint)

    if broken := failure_of(rules):  # it is not tried again, or passing then would earn everything
        raise CheckFailed(exercise, [Verdict("").failed_with(broken)])
    tests = [replace(p, test=partial(watched, p.name, p.test)) for p in properties]
    weight = sum(p.weight for p in tests) / 12
    tests.append(Property("settings unchanged", weight, settings, extra=True))
    run(exercise, *tests, function=function, stand_ins=stand_ins)
