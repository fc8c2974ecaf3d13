"""1.0's functions on an open gradebook, done through the log."""

from collections.abc import Collection

from nbgrader.api import Gradebook

from assignment2.runtime.copies import Submission
from assignment2.runtime.files import digest
from grader.course import NAME, Course
from grader.execution.results import Result
from grader.masters import Exercise
from grader.scores import update
from grader.scores.ledger import open_ledger
from grader.scores.log import Mark, earlier_mark, marks_of
from grader.scores.records import recorded_students, save_record
from grader.submission.account import Account
from grader.submission.answers import BLANK


def read_marks(
    book: Gradebook, course: Course, student: str | None = None
) -> dict[str, dict[str, Mark]]:
    book.db.commit()
    with open_ledger(course) as ledger:
        students = [student] if student else recorded_students(course)
        return {each: marks_of(course, *ledger.read(each)) for each in students}


def store(
    course: Course, book: Gradebook, student: str, inputs: str, run: tuple[Result, Submission]
) -> None:
    book.db.commit()
    with open_ledger(course) as ledger:
        update.store(ledger, student, inputs, run[0], Account(**vars(run[1])))


def save_scores(
    book: Gradebook,
    course: Course,
    student: str,
    result: Result,
    answered: Collection[str],
    changed: Collection[str],
) -> list[str]:
    book.db.commit()
    with open_ledger(course) as ledger:
        record, entries = ledger.read(student)
        for e in course.exercises:
            old = record.answers.get(e.name, BLANK)
            if e.written and e.name not in answered:
                record.answers[e.name] = BLANK
            elif e.name in changed or old == BLANK:
                record.answers[e.name] = digest(e.name, old)
        record.result, record.inputs = result, record.inputs or "unknown"
        with ledger.locked():
            save_record(course, student, record)
            ledger.fill(student, record, is_redrawn=True)
    lapsed = (e for e in course.exercises if e.name in changed)
    return [said for e in lapsed if (said := earlier_mark(entries, e, record.answers[e.name]))]


def set_mark(
    book: Gradebook, student: str, exercise: Exercise, points: float | None, share: float | None
) -> None:
    """As if it were typed into Formgrader."""
    grade = book.find_grade(exercise.cell, exercise.notebook, NAME, student)
    grade.manual_score = 0 if exercise.bonus and points is not None else points
    grade.extra_credit = points if exercise.bonus else None
    grade.needs_manual_grade = exercise.written and points is None
    book.db.commit()
