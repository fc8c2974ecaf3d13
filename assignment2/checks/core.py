"""The core of every check: the properties that it tests, and how a failure is reported."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from enum import StrEnum
from functools import wraps
from traceback import extract_tb, walk_tb
from types import FrameType
from typing import Any, TypeVar, cast

import numpy as np

from assignment2.exceptions import Explained
from assignment2.treebank import Sentence

Function = Callable[..., Any]
F = TypeVar("F", bound=Function)
#: How the names of modules that hold a student's code begin.
STUDENT_MODULES = ("__main__", "answers_")


class Kind(StrEnum):
    """The kinds of mistake that any test can give.

    A check may also use strings of its own, which label mistakes for the catalogue.
    """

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
    """The error that a property's test raises when the answer is wrong.

    Only `details` may show inputs and values, because feedback on hidden tests drops them.
    """

    def __init__(self, kind: str, headline: str, hint: str = "", *details: str) -> None:
        super().__init__(headline)
        self.kind, self.headline, self.hint, self.details = kind, headline, hint, list(details)


class Runaway(BaseException):
    """Raised to stop an answer that runs too many lines.

    It is not an Exception, because the answer might catch one of those.
    """


@dataclass(frozen=True)
class Property:
    """One thing that a check tests about an answer, which earns credit by itself.

    An `extra` property, such as leaving the arguments alone, is true of code that does nothing, so
    it counts only when an ordinary property holds too.
    """

    name: str
    weight: float
    test: Callable[[], None]
    extra: bool = False


@dataclass(frozen=True)
class Verdict:
    """The result of testing one property. `kind` names the mistake, and is empty for a pass."""

    name: str
    weight: float = 1
    extra: bool = False
    kind: str = ""
    headline: str = ""
    hint: str = ""
    details: Sequence[str] = ()

    def failed_with(self, mistake: Mistake) -> "Verdict":
        said = mistake.kind or Kind.FAILED, mistake.headline, mistake.hint, mistake.details
        return Verdict(self.name, self.weight, self.extra, *said)

    def describe(self, exercise: str) -> str:
        """Return the message that a student sees for this failure."""
        mark = "○" if self.kind == Kind.NOT_STARTED else "✗"
        lines = [f"    {line}" for detail in self.details for line in detail.splitlines()]
        hint = [f"  {self.hint}"] if self.hint else []
        return "\n".join([f"{mark} {exercise}: {self.headline}", *lines, *hint])


class CheckFailed(Explained, AssertionError):
    """The error that a check raises if any property fails.

    Its message describes the first failure.
    """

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
    """Format a value on one line, cut short enough to read."""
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


def is_student_frame(frame: FrameType) -> bool:
    """True if the frame is running the student's code."""
    return bool(str(frame.f_globals.get("__name__")).startswith(STUDENT_MODULES))


def as_mistake(error: BaseException) -> Mistake:
    """Turn an exception into a Mistake that points to the student's line that it came from."""
    if isinstance(error, Mistake):
        return error
    if described := getattr(error, "described", None):  # by the kernel that it was raised in
        return Mistake(*described)
    if isinstance(error, NotImplementedError) and not str(error).startswith(("Module [", '"')):
        hint = "Replace the `raise` line with your answer."
        return Mistake(Kind.NOT_STARTED, "not started.", hint)
    trace = error.__traceback__
    own = [
        summary
        for (frame, _), summary in zip(walk_tb(trace), extract_tb(trace), strict=False)
        if is_student_frame(frame)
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
    """Wrap one call of the student's code, turning any error into a Mistake.

    The Mistake shows these inputs, and what the code printed.
    """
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


def failure_of(test: Callable[[], object]) -> Mistake | None:
    """Run a test, and return its Mistake, or None if it passes."""
    try:
        with case():
            test()
    except Mistake as mistake:
        return mistake
    return None


def holds(test: Callable[[], object]) -> bool:
    """True if the test passes."""
    return failure_of(test) is None


def beside_the_answer(helper: F) -> F:
    """Make a helper run in the process that holds its first argument, which is the student's.

    At grading that is the kernel, where the student can replace the helper. So it must either
    return data for the check to judge, or only be able to take points away.
    """

    @wraps(helper)
    def run_there(answer: Any, *arguments: Any) -> Any:
        if hasattr(type(answer), "_call_there"):
            return answer._call_there(run_there, *arguments)
        return helper(answer, *arguments)

    return cast(F, run_there)


def _or_theirs(stand_in: Function, theirs: Function | None) -> Function:
    """Return a function that tries `stand_in`, and falls back on the student's own version.

    A stand-in knows only the check's own cases.
    """

    def either(*arguments: Any, **options: Any) -> Any:
        try:
            return stand_in(*arguments, **options)
        except (LookupError, TypeError):
            if theirs is None:
                raise
        return theirs(*arguments, **options)

    return either


@beside_the_answer
def _put_in(function: object, stand_ins: Mapping[str, Function]) -> Callable[[], None]:
    """Put stand-ins among a function's globals. Return a function that takes them out again."""
    names = getattr(function, "__globals__", {})
    theirs = {name: names[name] for name in stand_ins if name in names}
    names.update({name: _or_theirs(each, names.get(name)) for name, each in stand_ins.items()})

    def take_out() -> None:
        for name in stand_ins:
            del names[name]
        names.update(theirs)

    return take_out


#: The stand-ins that are in place now.
standing_in: list[Mapping[str, Function]] = []
#: The verdicts so far of each `run` that is under way. One check may run another.
_runs: list[list[Verdict]] = []
#: Whoever runs a test cell appends a list here, and `run` adds to it the exercise and the verdicts
#: of each check that passes.
passes: list[list[tuple[str, list[Verdict]]]] = []


@contextmanager
def using_stand_ins(
    function: Function | None, stand_ins: Mapping[str, Function] | None
) -> Iterator[None]:
    """Make `function` call `stand_ins` in place of the globals of those names, inside a `with`."""
    if not stand_ins:
        yield
        return
    take_out = _put_in(function, dict(stand_ins))
    standing_in.append(stand_ins)
    try:
        yield
    finally:
        standing_in.pop()
        take_out()


def has_failed() -> bool:
    """True if an earlier property of the running check has failed, or if no check is running."""
    return any(verdict.kind for verdict in _runs[-1]) if _runs else True


def run(
    exercise: str,
    *properties: Property,
    function: Function | None = None,
    stand_ins: Mapping[str, Function] | None = None,
) -> None:
    """Test each property, and then print a tick or raise CheckFailed.

    `function` may call earlier exercises by name. `stand_ins` take their place, so that a bug or a
    hang in an earlier exercise costs its points only once. If a property fails with the stand-ins,
    it is tried again with the student's own functions.
    """
    _runs.append(verdicts := list[Verdict]())
    try:
        for p in properties:
            with using_stand_ins(function, stand_ins):
                mistake = failure_of(p.test)
            if mistake and stand_ins and holds(p.test):
                mistake = None
            verdict = Verdict(p.name, p.weight, p.extra)
            verdicts.append(verdict.failed_with(mistake) if mistake else verdict)
    finally:
        _runs.pop()
    if any(verdict.kind for verdict in verdicts):
        raise CheckFailed(exercise, verdicts)
    if passes and not _runs:
        passes[-1].append((exercise, verdicts))
    print(f"✓ {exercise}: {'; '.join(p.name for p in properties)}.")


def form_only(exercise: str, test: Callable[[], Any]) -> None:
    """Check only the form of a fixed answer, which a public check must not confirm.

    The form alone earns nothing.
    """
    with redirect_stdout(io.StringIO()):
        run(exercise, Property("the form", 0, test, extra=True))
    print(f"? {exercise}: it has the right form. Whether it is right is marked after you hand in.")


def require(condition: object, kind: str, headline: str, hint: str = "", *details: str) -> None:
    """Raise a Mistake with these arguments unless `condition` is true."""
    if not condition:
        raise Mistake(kind, headline, hint, *details)


def unpack(result: Any, *names: str) -> tuple[Any, ...]:
    """Check that a result has one item for each of `names`, and return the items as a tuple."""
    if getattr(result, "ndim", 0) == 1:
        result = result.tolist()
    fits = isinstance(result, tuple | list) and len(result) == len(names)
    wanted = f"must return {len(names)} things: {', '.join(names)}."
    count = len(result) if isinstance(result, tuple | list) else int(result is not None)
    wanted += f" It returned {count}."
    hint = "Is a `return` missing?" if result is None else ""
    require(fits, "missing-result", wanted, hint, f"yours  {show(result)}")
    return tuple(result)
