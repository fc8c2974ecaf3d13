"""The instructor's report on the class: scores, common mistakes, and who needs attention."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from assignment2.checks.core import Kind
from assignment2.notebook.variants import case_numbers
from assignment2.running.outcomes import IN_A_HIDDEN_TEST, Outcome
from grader.common.tables import number
from grader.course import Course
from grader.course.output_files import write_output
from grader.course.source_notebooks import Exercise
from grader.execution.results import Result
from grader.pages.html import render
from grader.pages.questions import questions
from grader.scores.events import QUIZ_MARKS
from grader.scores.standings import Standing, Status, version_notes

_NEED_A_LOOK = (Status.REVIEW, Status.FAILED, Status.MISSING)
_SHOWN = 12
_OTHER_CASES = {"right-for-other-cases", "pictures-of-other-cases", "cases-of-earlier-handout"}
#: General wording for the kinds of mistake whose diagnoses would quote one student's code and name
#: no misunderstanding.
_IN_GENERAL: dict[str, str] = {
    Kind.ERROR: "raises an error.",
    Kind.FAILED: "fails its test.",
    Kind.UNUSABLE: "returns something that its test cannot use.",
    Kind.UNDEFINED: "is not defined, or uses a name that is not.",
    Kind.BELOW_GATE: "scores under the gate.",
    Kind.BELOW_BAND: "scores under the top band.",
}


class CommonMistake(NamedTuple):
    """Something that several students got wrong."""

    exercise: str
    words: str
    students: int
    #: For a written question, the number of marked answers that `students` is out of.
    judged: int = 0


def _in_words(test: Outcome) -> Iterator[tuple[str, str]]:
    """Yield each kind of mistake in a test's diagnosis, with its headline and hint as one text."""
    blocks = re.split(r"(?m)^[✗○] [^:\n]*: ", test.diagnosis.replace(IN_A_HIDDEN_TEST, ""))[1:]
    if len(blocks) != len(test.kinds):  # a kind has two blocks, so only the first surely matches
        blocks = blocks[:1]
    for i, kind in enumerate(test.kinds):
        lines = blocks[i].split("\n") if i < len(blocks) else [f"{kind.replace('-', ' ')}."]
        words = " ".join(line.strip() for line in lines if not line.startswith("    "))
        if kind != Kind.NOT_STARTED:
            yield kind, _IN_GENERAL.get(kind, words.strip())


def named_mistakes(course: Course, graded: Sequence[Standing]) -> list[CommonMistake]:
    """Return each kind of mistake that cost points, in the words that most of its students read.

    Students who may have answered someone else's cases are left out for the personal exercises.
    """
    wordings: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    personal = case_numbers(course.source_notebooks)
    for s in graded:
        result = s.record.result or Result()
        tests, has_other_cases = result.tests, _OTHER_CASES & {f.code for f in result.all_review}
        for e in (e for e in course.exercises if not (has_other_cases and e.name in personal)):
            if e.name in tests and s.marks[e.name].points < e.points:
                for kind, words in _in_words(tests[e.name]):
                    wordings[e.name, kind][words] += 1
    return [
        CommonMistake(e, said.most_common(1)[0][0], said.total())
        for (e, _), said in wordings.items()
    ]


def missed_items(course: Course, graded: Sequence[Standing]) -> Iterator[CommonMistake]:
    """Yield each rubric item that students lost, and the points lost without using the rubric."""
    for e in (e for e in course.exercises if e.written):
        marks = [m for s in graded if (m := s.marks[e.name]).by_hand and not m.unmarked]
        judged = [mark.selected for mark in marks if mark.selected is not None]
        for item in e.rubric.items:
            if missed := sum(map(item.is_lost, judged)):
                words = f"(a deduction) {item.text}" if item.points < 0 else item.text
                yield CommonMistake(e.name, words, missed, len(judged))
        typed = [mark.points for mark in marks if mark.selected is None]
        if lost := [e.points - points for points in typed if points < e.points]:
            words = (
                f"lost {number(mean(lost))} of {e.points:g} on average, in marks given as points."
            )
            yield CommonMistake(e.name, words, len(lost), len(typed))


def _rate(e: Exercise, graded: Sequence[Standing]) -> tuple[Exercise, int, list[float]]:
    """Return the exercise, how many students got full marks, and every student's points."""
    marks = [points for s in graded if (points := s.points_for(e.name)) is not None]
    return e, sum(points >= e.points for points in marks), marks


def _quiz_and_homework(
    course: Course, graded: Sequence[Standing]
) -> list[tuple[Standing, float, float]]:
    """Return (standing, homework %, quiz %) for each student who has both marks.

    The students whose quiz is furthest below their homework come first.
    """
    pairs = [
        (
            s,
            100 * ((s.auto or 0) + (s.written or 0)) / course.homework_points,
            100 * s.quiz / QUIZ_MARKS,
        )
        for s in graded
        if s.quiz is not None
        and not any(s.marks[e.name].unmarked for e in course.exercises if not e.bonus)
    ]
    return sorted(pairs, key=lambda pair: pair[2] - pair[1])


def write_report(course: Course, standings: Sequence[Standing], path: Path) -> None:
    """Write the report on these students to `path`, as one HTML page."""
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
        quizzed=_quiz_and_homework(course, graded),
        has_a_quiz=any(s.quiz is not None for s in standings),
        ranked=sorted(entered, key=lambda s: -(s.challenge_uas or 0)),
        attention=[s for s in standings if s.status in _NEED_A_LOOK],
    )
    write_output(course, path, page.encode())
