"""A TA's decisions, each recorded with its reason."""

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.scores.ledger import open_ledger
from grader.scores.log import Act, Entry
from grader.scores.records import handed_in
from grader.scores.standings import Standing, standings


def _find(course: Course, student: str) -> Standing:
    if not (found := next(standings(course, student), None)):
        raise BadInput(f"{course.root} has no student with the id {student}")
    return found


def _to_clear(s: Standing) -> list[str]:
    """Not a doubt about lateness, which needs a penalty and is not settled by looking."""
    if not s.review:
        raise BadInput(f"{s.student} has no review to clear; the status is {s.status}")
    if not (causes := [cause for cause in s.review if cause != s.lateness_doubt]):
        raise BadInput(f"{s.student} is in review for lateness alone: override late_penalty")
    return causes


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
    before, inputs = _find(course, student), handed_in(course, student)[1]
    entry = Entry(student=student, what=what, points=points, reason=reason, inputs=inputs)
    entry.act = Act.UNDO if points is None else Act.MARK
    if what == "review":
        entry.act, entry.cleared = Act.REVIEW, _to_clear(before)
    elif what in exercises:
        if before.auto is None:
            raise BadInput(f"{student} has no graded exercises. Regrade, or override total.")
        entry.answer, entry.out_of = before.record.answers[what], exercises[what].points
    with open_ledger(course) as ledger:
        ledger.write(entry)
    return _find(course, student)
