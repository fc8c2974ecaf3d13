"""Where each student stands: the one account that the exports, feedback and report all give."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.roster import saved_roster
from grader.scores import records
from grader.scores.gradebook import Mark, open_gradebook, read_marks
from grader.scores.lateness import late_percent


class Status(StrEnum):
    GRADED = auto()
    UNMARKED = auto()
    REVIEW = auto()
    FAILED = auto()
    MISSING = auto()


@dataclass
class Standing:
    student: str
    record: records.Record
    status: Status = Status.GRADED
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


def _add_up(course: Course, s: Standing, overrides: dict[str, float]) -> None:
    assert s.record.result
    result = s.record.result
    s.notes += result.notes + [note for n in result.notebooks.values() for note in n.notes]
    s.review += result.all_review
    s.staff_notes += s.record.lapsed + ([] if result.sandboxed else ["graded without a sandbox"])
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
        s.notes += [note] if note else []
        s.review += [doubt] if doubt else []
    s.score = round(earned - s.late_penalty, 2)
    if any(mark.unmarked for mark in s.marks.values()):
        s.status = Status.UNMARKED


def standing(course: Course, student: str, marks: dict[str, Mark], submitted: bool) -> Standing:
    record = records.load_record(course, student)
    s = Standing(student, record, marks=marks, notes=list(record.collected.notes))
    s.review += record.collected.faults
    inputs = records.handed_in(course, student)[1]
    latest = {decision.what: decision for decision in record.decisions}
    overrides = {what: d.points for what, d in latest.items() if d.points is not None}

    failure = records.why_no_score(course, record, inputs, len(marks) >= len(course.exercises))
    if not submitted:
        s.status = Status.FAILED if s.review else Status.MISSING
        s.notes, s.review = s.review or ["nothing was handed in"], []
    elif failure:
        s.status, s.notes, s.review = Status.FAILED, [failure], []
    else:
        _add_up(course, s, overrides)
    for what, points in overrides.items():
        whole = what in ("total", "late_penalty")
        if whole or (what in marks and marks[what].by_hand and marks[what].points == points):
            s.notes.append(f"{what} set to {points:g} by {latest[what].by}: {latest[what].reason}")
        if whole and not records.is_same(latest[what].inputs, inputs):
            s.review.append(f"{what} was set by hand for an earlier submission")
    if "total" in overrides:
        s.score, s.status, s.total_by_hand = overrides["total"], Status.GRADED, True
    for decision in (
        d for d in record.decisions if d.cleared and records.is_same(d.inputs, inputs)
    ):
        s.review = [cause for cause in s.review if cause not in decision.cleared]
        s.staff_notes.append(f"review cleared by {decision.by}: {decision.reason}")
    if s.review and s.score is not None:
        s.status = Status.REVIEW
    return s


def standings(course: Course, only: str | None = None) -> Iterator[Standing]:
    """Everyone on the roster, in the gradebook or with a submission, in order of id."""
    roster, submitted = saved_roster(course), set(course.students())
    with open_gradebook(course) as book:
        marks = read_marks(book, course, only)
        students = {student.id for student in book.students}
    students |= {
        *submitted,
        *records.recorded_students(course),
        *(roster.students if roster else ()),
    }
    if strangers := course.settings.extensions.keys() - students if roster else ():
        raise BadInput(f"course.toml, [extensions]: no student has the id {min(strangers)}")
    for student in sorted(students):
        if only in (None, student):
            yield standing(course, student, marks.get(student, {}), student in submitted)


def version_notes(course: Course, standings: Iterable[Standing]) -> list[str]:
    """A line for each other version of this package that made some of these grades."""
    results = (s.record.result for s in standings if s.auto is not None)
    versions = Counter(result.version or "1.0.0" for result in results if result)
    return [
        f"Version {version} made {count} of these grades, and they stand. "
        f"`grader grade --force` makes them again with {course.assignment.version}."
        for version, count in sorted(versions.items())
        if version != course.assignment.version
    ]
