"""Where each student stands: the one account that the exports, feedback and report all give."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from assignment2.problems import BadInput
from grader.course import Course
from grader.gradebook import Mark, open_gradebook, read_marks
from grader.lateness import late_percent
from grader.records import Record, handed_in, load_record, recorded_students
from grader.roster import saved_roster


@dataclass
class Standing:
    student: str
    record: Record
    status: str = "graded"
    marks: dict[str, Mark] = field(default_factory=dict)
    auto: float | None = None
    written: float | None = None
    late_penalty: float | None = None
    bonus: float | None = None
    score: float | None = None
    total_by_hand: bool = False
    dev_uas: float | None = None
    test_uas: float | None = None
    #: For the student as well as the staff.
    notes: list[str] = field(default_factory=list)
    #: For the staff alone: what a TA has yet to look at, and what else is on record.
    review: list[str] = field(default_factory=list)
    staff_notes: list[str] = field(default_factory=list)


def _failure(course: Course, record: Record, inputs: str, marks: dict[str, Mark]) -> str:
    if not record.result or len(marks) < len(course.exercises):
        return "not graded yet: run `grader grade`, which also finds misnamed and nested files"
    if record.inputs != inputs:
        return "the submission has changed since it was graded: run `grader grade`"
    if record.course != course.fingerprint and not record.result.failure:
        return "the tests or the settings have changed since it was graded: run `grader grade`"
    return record.result.failure


def _add_up(course: Course, s: Standing, overrides: dict[str, float]) -> None:
    assert s.record.result
    result = s.record.result
    s.notes += result.notes + [note for n in result.notebooks.values() for note in n.notes]
    s.review += result.review + [cause for n in result.notebooks.values() for cause in n.review]
    s.staff_notes += s.record.lapsed + ["graded without a sandbox"] * (not result.sandboxed)
    s.dev_uas, s.test_uas = result.uas
    sums = {"auto": 0.0, "written": 0.0, "bonus": 0.0}
    for e in course.exercises:
        points = s.marks[e.name].points
        sums["bonus" if e.bonus else "written" if e.written else "auto"] += points
        if not 0 <= points <= e.points:
            s.review.append(f"{e.name} has {points:g} points out of {e.points:g}")
    s.auto, s.written, s.bonus = (round(points, 2) for points in sums.values())
    earned = s.auto + s.written + s.bonus
    if "late_penalty" in overrides:
        s.late_penalty = min(overrides["late_penalty"], earned)
    else:
        percent, note, doubt = late_percent(course, s.student, s.record.collected.late)
        s.late_penalty = round(earned * percent / 100, 2)
        s.notes += [note] * bool(note)
        s.review += [doubt] * bool(doubt)
    s.score = round(earned - s.late_penalty, 2)
    if any(mark.unmarked for mark in s.marks.values()):
        s.status = "unmarked"


def standing(course: Course, student: str, marks: dict[str, Mark], submitted: bool) -> Standing:
    record = load_record(course, student)
    s = Standing(student, record, marks=marks, notes=list(record.collected.notes))
    s.review += record.collected.faults
    inputs = handed_in(course, student)[1]
    latest = {decision.what: decision for decision in record.decisions}
    overrides = {what: d.points for what, d in latest.items() if d.points is not None}

    if not submitted:
        s.status = "failed" if s.review else "missing"
        s.notes, s.review = s.review or ["nothing was handed in"], []
    elif failure := _failure(course, record, inputs, marks):
        s.status, s.notes, s.review = "failed", [failure], []
    else:
        _add_up(course, s, overrides)
    for what, points in overrides.items():
        whole = what in ("total", "late_penalty")
        if whole or (what in marks and marks[what].by_hand and marks[what].points == points):
            s.notes.append(f"{what} set to {points:g} by {latest[what].by}: {latest[what].reason}")
        if whole and latest[what].inputs != inputs:
            s.review.append(f"{what} was set by hand for an earlier submission")
    if "total" in overrides:
        s.score, s.status, s.total_by_hand = overrides["total"], "graded", True
    for decision in (d for d in record.decisions if d.cleared and d.inputs == inputs):
        s.review = [cause for cause in s.review if cause not in decision.cleared]
        s.staff_notes.append(f"review cleared by {decision.by}: {decision.reason}")
    if s.review and s.score is not None:
        s.status = "review"
    return s


def standings(course: Course, only: str | None = None) -> Iterator[Standing]:
    """Everyone on the roster, in the gradebook or with a submission, in order of id."""
    roster, submitted = saved_roster(course), set(course.students())
    with open_gradebook(course) as book:
        marks = read_marks(book, course, only)
        students = {student.id for student in book.students}
    students |= {*submitted, *recorded_students(course), *(roster.students if roster else ())}
    if strangers := course.settings.extensions.keys() - students if roster else ():
        raise BadInput(f"course.toml, [extensions]: no student has the id {min(strangers)}")
    for student in sorted(students):
        if only in (None, student):
            yield standing(course, student, marks.get(student, {}), student in submitted)
