"""How a check is made of properties, and how a failed one is reported."""

import io
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from enum import StrEnum
from traceback import extract_tb, walk_tb
from types import FrameType
from typing import Any

import numpy as np

from assignment2.exceptions import Explained
from assignment2.treebank import Sentence

Function = Callable[..., Any]
OWN_MODULES = ("__main__", "answers_")


class Kind(StrEnum):
    """The kinds of mistake that any test can give. A check's own are labels for the catalogue."""

    NOT_STARTED = "not-started"
    NO_NAME = "no-name"
    ERROR = "error"
    UNUSABLE = "unusable"
    UNDEFINED = "undefined"
    MISSING_FILE = "missing-file"
    FAILED = "failed"
    CRASH = "crash"
    TIMEOUT = "timeout"
    OUT_OF_TIME = "out-of-time"
    MEMORY = "memory"
    DISK = "disk"
    PROCESSES = "processes"
    NOT_TREES = "not-trees"
    BELOW_GATE = "below-gate"
    BELOW_BAND = "below-band"


class Mistake(Exception):
    """One property failed. Only `details` may show inputs and values: feedback hides those."""

    def __init__(self, kind: str, headline: str, hint: str = "", *details: str) -> None:
        super().__init__(headline)
        self.kind, self.headline, self.hint, self.details = kind, headline, hint, list(details)


@dataclass(frozen=True)
class Property:
    """Something that is tested, and earns credit, by itself.

    An `extra` one, such as leaving the arguments alone, is true of code that does nothing, so it
    counts only when some other property holds.
    """

    name: str
    weight: float
    test: Callable[[], None]
    extra: bool = False


@dataclass(frozen=True)
class Verdict:
    """What became of one property. `kind` names the mistake, and is empty for a pass."""

    name: str
    weight: float = 1
    extra: bool = False
    kind: str = ""
    headline: str = ""
    hint: str = ""
    details: Sequence[str] = ()

    def describe(self, exercise: str) -> str:
        mark = "○" if self.kind == Kind.NOT_STARTED else "✗"
        lines = [f"    {line}" for detail in self.details for line in detail.splitlines()]
        hint = [f"  {self.hint}"] if self.hint else []
        return "\n".join([f"{mark} {exercise}: {self.headline}", *lines, *hint])


class CheckFailed(Explained, AssertionError):
    def __init__(self, exercise: str, verdicts: list[Verdict]) -> None:
        first, *others = [verdict for verdict in verdicts if verdict.kind]
        lines = [first.describe(exercise)]
        if more := [verdict.name for verdict in others if verdict.headline != first.headline]:
            lines.append(f"  Also failing: {'; '.join(more)}.")
        if len(verdicts) > 1 and first.kind != Kind.NOT_STARTED:
            lines.append(f"  This tests: {first.name}.")
        super().__init__("\n".join(lines))
        self.exercise, self.verdicts = exercise, verdicts


def show(value: Any) -> str:
    """A value on one line, short enough to read."""
    if hasattr(value, "detach"):
        value = value.detach().numpy()
    if isinstance(value, list) and value and isinstance(value[0], np.ndarray | Sentence):
        text = f"[{', '.join(map(show, value))}]"
    elif isinstance(value, Sentence):
        marks = [word for word, tag in enumerate(value.upos, 1) if tag == "PUNCT"]
        text = f"heads {value.heads}" + (f" with punctuation at words {marks}" if marks else "")
    elif isinstance(value, np.ndarray):
        text = np.array2string(value, precision=4, suppress_small=True, threshold=60)
    else:
        text = f"{value:.6g}" if isinstance(value, float | np.floating) else repr(value)
    text = " ".join(text.split())
    return text if len(text) <= 300 else text[:300] + "…"


def is_own(frame: FrameType) -> bool:
    """Whether it is running the student's code."""
    return bool(str(frame.f_globals.get("__name__")).startswith(OWN_MODULES))


def as_mistake(error: BaseException) -> Mistake:
    """Describe an exception by the student's own line that it came from."""
    if isinstance(error, Mistake):
        return error
    if isinstance(error, NotImplementedError) and not str(error).startswith(("Module [", '"')):
        hint = "Replace the `raise` line with your answer."
        return Mistake(Kind.NOT_STARTED, "not started.", hint)
    trace = error.__traceback__
    own = [
        summary
        for (frame, _), summary in zip(walk_tb(trace), extract_tb(trace), strict=False)
        if is_own(frame)
        and frame.f_code.co_name != "<module>"
        and not frame.f_code.co_filename.endswith(": test>")  # it may be a hidden test's own line
    ]
    name = type(error).__name__
    message = f"{name}: {str(error)[:400]}"
    if not own:
        hint = "Compare your arguments and what you return with the docstring."
        headline = f"the check could not use your answer ({name})."
        return Mistake(Kind.UNUSABLE, headline, hint, message)
    place = f"line {own[-1].lineno} of its cell, `{(own[-1].line or '')[:120]}`"
    return Mistake(Kind.ERROR, f"{own[-1].name} raised {name} at {place}.", "", message)


@contextmanager
def case(**inputs: Any) -> Iterator[None]:
    """One try of the student's code. A failure shows these inputs, and what the code printed."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        mistake = as_mistake(error)
        if mistake.kind != Kind.NOT_STARTED:
            mistake.details[:0] = [f"{name} = {show(value)}" for name, value in inputs.items()]
            if text := printed.getvalue().strip():
                mistake.details.append(f"your code printed: {text[:300]}")
        raise mistake from None


def _failure(test: Callable[[], object]) -> Mistake | None:
    try:
        with case():
            test()
    except Mistake as mistake:
        return mistake
    return None


def holds(test: Callable[[], object]) -> bool:
    return _failure(test) is None


@contextmanager
def swapped(namespace: dict[str, Any], names: Mapping[str, Any]) -> Iterator[None]:
    before = {name: namespace[name] for name in names if name in namespace}
    namespace.update(names)
    try:
        yield
    finally:
        for name in names:
            del namespace[name]
        namespace.update(before)


def run(
    exercise: str,
    *properties: Property,
    function: Function | None = None,
    stand_ins: Mapping[str, Function] | None = None,
) -> None:
    """Test each property; print a tick or raise CheckFailed.

    `function` may call earlier exercises by name. `stand_ins` take their place, so that a bug or a
    hang in one costs its points once. If that fails, the student's own get a try.
    """
    verdicts = []
    for p in properties:
        with swapped(getattr(function, "__globals__", {}), stand_ins or {}):
            mistake = _failure(p.test)
        if mistake and stand_ins and holds(p.test):
            mistake = None
        said = (mistake.kind, mistake.headline, mistake.hint, mistake.details) if mistake else ()
        verdicts.append(Verdict(p.name, p.weight, p.extra, *said))
    if any(verdict.kind for verdict in verdicts):
        raise CheckFailed(exercise, verdicts)
    print(f"✓ {exercise}: {'; '.join(p.name for p in properties)}.")


def form_only(exercise: str, test: Callable[[], Any]) -> None:
    """For a fixed answer, which a public check must not confirm."""
    with redirect_stdout(io.StringIO()):
        run(exercise, Property("the form", 1, test))
    print(f"? {exercise}: it has the right form. Whether it is right is marked after you hand in.")


def require(condition: object, kind: str, headline: str, hint: str = "", *details: str) -> None:
    if not condition:
        raise Mistake(kind, headline, hint, *details)


def unpack(result: Any, *names: str) -> tuple[Any, ...]:
    """Insist that a function returned these several things."""
    if getattr(result, "ndim", 0) == 1:
        result = result.tolist()
    fits = isinstance(result, tuple | list) and len(result) == len(names)
    wanted = f"must return {len(names)} things: {', '.join(names)}."
    count = len(result) if isinstance(result, tuple | list) else int(result is not None)
    wanted += f" It returned {count}."
    hint = "Is a `return` missing?" if result is None else ""
    require(fits, "missing-result", wanted, hint, f"yours  {show(result)}")
    return tuple(result)


def refuse_library(call: Callable[[], object], package: str, *names: str) -> None:
    """Fail if `call` hands the exercise over to one of these functions of a library, or of any."""
    used = []

    def watch(frame: FrameType, event: str, argument: Any) -> None:
        if event == "call":
            module, name = frame.f_globals.get("__name__"), frame.f_code.co_name
        elif event == "c_call":
            module, name = (
                argument.__module__ or type(argument.__self__).__module__,
                argument.__name__,
            )
        else:
            return
        is_a_library = "-packages" in str(getattr(sys.modules.get(str(module)), "__file__", ""))
        if name in names and str(module).startswith(package) and is_a_library:
            used.append(f"{str(module).partition('.')[0]}'s {name}")

    before = sys.getprofile()
    sys.setprofile(watch)
    try:
        call()
    finally:
        sys.setprofile(before)
    hint = "The exercise is to write it yourself, from array operations."
    require(not used, "library-call", f"calls {''.join(used[:1])}, which is ready-made.", hint)
