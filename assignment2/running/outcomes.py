"""What a test earned, from the verdicts of its checks."""

from dataclasses import dataclass, replace
from typing import Any

from assignment2.checks.core import Kind, Verdict

#: What stands before the headline of a mistake that only hidden inputs showed.
IN_A_HIDDEN_TEST = "in a hidden test, "


@dataclass(frozen=True)
class Outcome:
    """The share of a test's points that was earned, and if not all, why."""

    share: float
    kinds: tuple[str, ...] = ()
    diagnosis: str = ""
    #: It failed, but on hidden inputs alone.
    is_hidden: bool = False

    @property
    def is_wrong(self) -> bool:
        return self.share < 1 and Kind.NOT_STARTED not in self.kinds

    @property
    def passes_in_public(self) -> bool:
        return self.share == 1 or self.is_hidden


def judge(exercise: str, reports: list[dict[str, Any]]) -> Outcome:
    """A property earns its weight if no report fails it. Hidden inputs and values are left out."""
    if not reports:
        return Outcome(1.0)
    seen: dict[str, Verdict] = {}
    failed: dict[str, Verdict] = {}
    distinct: dict[str, Verdict] = {}
    for report in reports:
        for verdict in (Verdict(**fields) for fields in report["verdicts"]):
            seen.setdefault(verdict.name, verdict)
            if verdict.kind and verdict.name not in failed:
                hidden = replace(verdict, headline=IN_A_HIDDEN_TEST + verdict.headline, details=())
                failed[verdict.name] = hidden if report["hidden"] else verdict
                distinct.setdefault(verdict.headline, failed[verdict.name])
    passed = [verdict for name, verdict in seen.items() if name not in failed]
    counts = "" not in failed and any(not verdict.extra for verdict in passed)
    share = sum(v.weight for v in passed) / sum(v.weight for v in seen.values()) if counts else 0.0
    by_hint = {(v.kind, v.hint or v.headline): v for v in reversed(distinct.values())}
    shown = [verdict for verdict in failed.values() if verdict in by_hint.values()]
    kinds = tuple(dict.fromkeys(verdict.kind for verdict in shown))
    diagnosis = "\n".join(verdict.describe(exercise) for verdict in shown)
    return Outcome(share, kinds, diagnosis, all(report["hidden"] for report in reports))
