"""A TA's decisions, each recorded with its reason."""

import getpass
from datetime import UTC, datetime

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.scores.gradebook import open_gradebook, set_mark
from grader.scores.records import Decision, handed_in, save_record
from grader.scores.standings import Standing, standings


def _find(course: Course, student: str) -> Standing:
    if not (found := next(standings(course, student), None)):
        raise BadInput(f"{course.root} has no student with the id {student}")
    return found


def override(
    course: Course, student: str, what: str, points: float | None, reason: str
) -> Standing:
    """Set an exercise, `total` or `late_penalty` (None takes that back), or clear a `review`."""
    exercises = {exercise.name: exercise for exercise in course.exercises}
    everything = sum(exercise.points for exercise in course.exercises)
    most = dict.fromkeys(("total", "late_penalty", "review"), everything)
    most |= {name: exercise.points for name, exercise in exercises.items()}
    if what not in most:
        raise BadInput(f"cannot override {what}. Choose from: {', '.join(most)}")
    if points is not None and not 0 <= points <= most[what]:
        raise BadInput(f"{what} takes from 0 to {most[what]:g} points, not {points:g}")
    if not reason.strip():
        raise BadInput("give a reason")
    with course.writing():
        before = _find(course, student)
        if what == "review" and not before.review:
            raise BadInput(f"{student} has no review to clear; the status is {before.status}")
        if what in exercises:
            if before.auto is None or not before.record.result:
                raise BadInput(f"{student} has no graded exercises. Regrade, or override total.")
            test = before.record.result.tests.get(what)
            with open_gradebook(course) as book:
                set_mark(book, student, exercises[what], points, test.share if test else None)
        decision = Decision(
            what=what,
            points=points,
            cleared=before.review if what == "review" else [],
            reason=reason,
            by=getpass.getuser(),
            when=datetime.now(UTC),
            inputs=handed_in(course, student)[1],
        )
        before.record.decisions.append(decision)
        save_record(course, student, before.record)
    return _find(course, student)
