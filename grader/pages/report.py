"""The instructor's page about a whole class."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from assignment2.checks.core import Kind
from assignment2.running.outcomes import IN_A_HIDDEN_TEST, Outcome
from grader.course import Course
from grader.masters import Exercise
from grader.outputs import write_output
from grader.pages.html import render
from grader.pages.questions import questions
from grader.scores.standings import Standing, Status, version_notes

_NEED_A_LOOK = (Status.REVIEW, Status.FAILED, Status.MISSING)
_SHOWN = 12
#: These name no misunderstanding, and their diagnoses quote one student's code.
_IN_GENERAL: dict[str, str] = {
    Kind.ERROR: "raises an error.",
    Kind.FAILED: "fails its test.",
    Kind.UNUSABLE: "returns something that its test cannot use.",
    Kind.UNDEFINED: "is not defined, or uses a name that is not.",
    Kind.BELOW_GATE: "scores under the gate.",
    Kind.BELOW_BAND: "scores under the top band.",
}


class Lesson(NamedTuple):
    """Something that several students got wrong."""

    exercise: str
    words: str
    students: int
    #: For an item, how many answers were judged on it.
    judged: int = 0


def _in_words(test: Outcome) -> Iterator[tuple[str, str]]:
    """Each kind of mistake in a diagnosis, with its headline and its hint."""
    blocks = re.split(r"(?m)^[✗○] [^:\n]*: ", test.diagnosis.replace(IN_A_HIDDEN_TEST, ""))[1:]
    if len(blocks) != len(test.kinds):  # one kind has two blocks, so only the first is sure
        blocks = blocks[:1]
    for i, kind in enumerate(test.kinds):
        lines = blocks[i].split("\n") if i < len(blocks) else [f"{kind.replace('-', ' ')}."]
        words = " ".join(line.strip() for line in lines if not line.startswith("    "))
        if kind != Kind.NOT_STARTED:
            yield kind, _IN_GENERAL.get(kind, words.strip())


def named_mistakes(course: Course, graded: Sequence[Standing]) -> list[Lesson]:
    """In the words that most of those students read. Not one that a TA gave full marks."""
    wordings: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for s in graded:
        tests = s.record.result.tests if s.record.result else {}
        for e in course.exercises:
            if e.name in tests and s.marks[e.name].points < e.points:
                for kind, words in _in_words(tests[e.name]):
                    wordings[e.name, kind][words] += 1
    return [Lesson(e, said.most_common(1)[0][0], said.total()) for (e, _), said in wordings.items()]


def missed_items(course: Course, graded: Sequence[Standing]) -> Iterator[Lesson]:
    for e in course.exercises:
        marks = (s.marks[e.name] for s in graded)
        judged = [mark.ticks for mark in marks if mark.ticks and not mark.unmarked]
        for i, item in enumerate(e.scheme.items):
            if missed := sum(ticks[i].is_missed for ticks in judged):
                words = f"(a deduction) {item.text}" if item.worth < 0 else item.text
                yield Lesson(e.name, words, missed, len(judged))


def _rate(e: Exercise, graded: Sequence[Standing]) -> tuple[Exercise, int, list[float]]:
    marks = [points for s in graded if (points := s.points_for(e.name)) is not None]
    return e, sum(points >= e.points for points in marks), marks


def write_report(course: Course, standings: Sequence[Standing], path: Path) -> None:
    graded = [s for s in standings if s.auto is not None]
    scores, most = [s.score for s in standings if s.score is not None], course.max_score
    counts = Counter(min(int(round(10 * score / (most or 1), 6)), 10) for score in scores)
    spans = [f"{i * most / 10:g} to {(i + 1) * most / 10:g}" for i in range(10)]
    mistakes, missed = (
        sorted(find(course, graded), key=lambda lesson: -lesson.students)[:_SHOWN]
        for find in (named_mistakes, missed_items)
    )
    entered = [s for s in graded if s.challenge_uas is not None]
    page = render(
        "report.html",
        course,
        questions=questions(course),
        statuses=Counter(s.status for s in standings),
        versions=version_notes(course, standings),
        size=len(graded),
        mistakes=mistakes,
        missed=missed,
        scores=scores and {"count": len(scores), "mean": mean(scores), "median": median(scores)},
        bins=[(span, counts[i]) for i, span in enumerate([*spans, f"{most:g} and over"])],
        by_hand=[s for s in standings if s.total_by_hand],
        rates=[_rate(e, graded) for e in course.exercises],
        uas=[(s.student, s.dev_uas, s.test_uas) for s in graded if s.dev_uas and s.test_uas],
        ranked=sorted(entered, key=lambda s: -(s.challenge_uas or 0)),
        attention=[s for s in standings if s.status in _NEED_A_LOOK],
    )
    write_output(course, path, page.encode())
