"""Running one statement of a test, and adding up its checks' verdicts into an `Outcome`."""

import random
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from traceback import walk_tb
from typing import Any, TypedDict

import numpy as np

from assignment2.checks import core
from assignment2.checks.core import CheckFailed, Kind, Mistake, Verdict, as_mistake
from assignment2.exceptions import BadInput
from assignment2.notebook.statements import Statement
from assignment2.running.names import execute
from assignment2.running.wire import ConnectionLost

#: The prefix for the headline of a mistake that only hidden inputs showed.
IN_A_HIDDEN_TEST = "in a hidden test, "


@dataclass(frozen=True)
class Outcome:
    """The share of a test's points that was earned, and if not all, why."""

    share: float
    kinds: tuple[str, ...] = ()
    diagnosis: str = ""
    #: True if the test failed on hidden inputs alone.
    is_hidden: bool = False
    #: For partial credit, the name of each property that failed, and the share that it cost.
    lost: tuple[tuple[str, float], ...] = field(default=(), compare=False)

    @property
    def is_wrong(self) -> bool:
        """True if the exercise was started and lost points."""
        return self.share < 1 and Kind.NOT_STARTED not in self.kinds

    @property
    def passes_in_public(self) -> bool:
        return self.share == 1 or self.is_hidden


class Report(TypedDict):
    """What one check found. An error outside any check has the `check` None."""

    check: str | None
    hidden: bool
    verdicts: list[dict[str, Any]]


def seed_everything() -> None:
    random.seed(0)
    np.random.seed(0)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(0)
        torch.set_grad_enabled(True)


def _mistake(error: BaseException, line: str) -> Mistake:
    """Describe an exception that is not a check's, raised by this line of a test."""
    if (mistake := as_mistake(error)).kind != Kind.UNUSABLE:
        return mistake
    if isinstance(error, NameError):
        return Mistake(Kind.UNDEFINED, f"{error}.")
    if isinstance(error, BadInput):
        return Mistake(Kind.MISSING_FILE, "a file that it needs is missing.", "", str(error))
    cause = f"{type(error).__name__}: {error}".removesuffix(": ")[:400]
    return Mistake(Kind.FAILED, "the test failed.", "", line, cause)


def try_statement(
    statement: Statement, namespace: dict[str, Any], hidden_lines: Sequence[int] = ()
) -> list[Report]:
    """Run one statement of a test. Return a report for each check in it, and for any other error.

    The reports are hidden if the statement has a hidden line, or if its error came through one.
    """
    checks: list[tuple[Any, list[Verdict]]] = []
    hidden = statement.touches(hidden_lines)
    core.passes.append(checks)
    try:
        execute(statement, namespace)
    except ConnectionLost:
        raise
    except BaseException as error:
        lines = [n for frame, n in walk_tb(error.__traceback__) if frame.f_globals is namespace]
        hidden |= not set(lines).isdisjoint(hidden_lines)
        if isinstance(error, CheckFailed):
            checks.append((error.exercise, error.verdicts))
        else:
            line = statement.source.split("\n")[statement.node.lineno - 1]
            checks.append((None, [Verdict("").failed_with(_mistake(error, line))]))
    finally:
        core.passes.pop()
    return [Report(check=c, hidden=hidden, verdicts=[*map(asdict, own)]) for c, own in checks]


def ends_the_test(reports: Sequence[Report]) -> bool:
    """True if there was an error outside any check. A failed check does not end the test."""
    return any(report["check"] is None for report in reports)


def outcome_of(exercise: str, reports: Sequence[Report]) -> Outcome:
    """Add up a test's reports. A property earns its weight if no report fails it.

    A failed verdict with no name, such as a plain assertion's, costs everything. The diagnosis
    leaves out hidden inputs and values.
    """
    seen: dict[tuple[str | None, str], Verdict] = {}
    failed: dict[tuple[str | None, str], Verdict] = {}
    distinct: dict[str, Verdict] = {}
    is_hidden = True
    for report in reports:
        for verdict in (Verdict(**fields) for fields in report["verdicts"]):
            seen.setdefault(key := (report["check"], verdict.name), verdict)
            if verdict.kind and key not in failed:
                hidden = replace(verdict, headline=IN_A_HIDDEN_TEST + verdict.headline, details=())
                failed[key] = hidden if report["hidden"] else verdict
                distinct.setdefault(verdict.headline, failed[key])
                is_hidden &= report["hidden"]
    if not failed:
        return Outcome(1.0)
    passed = [verdict for key, verdict in seen.items() if key not in failed]
    counts = all(v.name for v in failed.values()) and any(not v.extra for v in passed)
    total = sum(v.weight for v in seen.values())
    share = sum(v.weight for v in passed) / total if counts else 0.0
    lost = tuple((v.name, v.weight / total) for v in failed.values() if share and v.weight)
    by_hint = {(v.kind, v.hint or v.headline): v for v in reversed(distinct.values())}
    shown = [verdict for verdict in failed.values() if verdict in by_hint.values()]
    kinds = tuple(dict.fromkeys(verdict.kind for verdict in shown))
    return Outcome(share, kinds, "\n".join(v.describe(exercise) for v in shown), is_hidden, lost)
