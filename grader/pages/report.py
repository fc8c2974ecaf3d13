"""The instructor's page about a whole class."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from assignment2.checks.core import Kind
from grader.course import Course
from grader.files import write_file
from grader.pages.html import render
from grader.scores.standings import Standing, Status, version_notes

_NEED_A_LOOK = (Status.REVIEW, Status.FAILED, Status.MISSING)


def _mistakes(scored: Sequence[Standing]) -> list[tuple[str, str, int, str]]:
    """The commonest, as exercise, kind, count and an example."""
    tests = [pair for s in scored if s.record.result for pair in s.record.result.tests.items()]
    counts = Counter((e, kind) for e, t in tests for kind in t.kinds if kind != Kind.NOT_STARTED)
    first_lines = {(e, t.kinds[0]): t.diagnosis.partition("\n")[0] for e, t in tests if t.kinds}
    examples = {key: line.partition(": ")[2] for key, line in first_lines.items()}
    return [(*key, count, examples.get(key, "")) for key, count in counts.most_common(15)]


def write_report(course: Course, standings: Sequence[Standing], path: Path) -> None:
    scored, rates = [s for s in standings if s.auto is not None], []
    for e in course.exercises:
        marks = [s.marks[e.name].points for s in scored if not s.marks[e.name].unmarked]
        rates.append((e, sum(points >= e.points for points in marks), marks))
    step = course.max_score / 10
    counts = Counter(min(int((s.score or 0) / step), 10) for s in scored)
    spans = [f"{i * step:g} to {(i + 1) * step:g}" for i in range(10)] + [f"{10 * step:g} and over"]
    page = render(
        "report.html",
        course,
        statuses=Counter(s.status for s in standings),
        versions=version_notes(course, standings),
        bins=[(span, counts[i]) for i, span in enumerate(spans)],
        rates=rates,
        mistakes=_mistakes(scored),
        uas=[(s.student, s.dev_uas, s.test_uas) for s in scored if s.dev_uas and s.test_uas],
        attention=[s for s in standings if s.status in _NEED_A_LOOK],
    )
    write_file(path, page.encode())
