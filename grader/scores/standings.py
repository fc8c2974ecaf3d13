"""Where each student stands: the one account that the exports, feedback and report all give."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum, auto

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.roster import Roster, saved_roster
from grader.scores import records
from grader.scores.lateness import lateness
from grader.scores.ledger import open_ledger
from grader.scores.log import (
    WHOLE,
    Act,
    Entry,
    Mark,
    as_a_cause,
    earlier_mark,
    flag_on,
    mark_on,
    marks_of,
    rulings_in,
)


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
    #: The one in `review` that only a late penalty settles.
    lateness_doubt: str = ""
    #: `notes`, with each marker under the name that students know.
    feedback_notes: list[str] = field(default_factory=list)
    #: The digest of their files as they are now, and all that the log has about them.
    inputs: str = ""
    entries: Sequence[Entry] = ()

    def points_for(self, exercise: str) -> float | None:
        """None until it is known."""
        mark = self.marks.get(exercise) if self.auto is not None else None
        return mark.points if mark and (mark.by_hand or not mark.unmarked) else None


def shown_name(course: Course, entry: Entry) -> str:
    """Never a login."""
    return entry.name or course.settings.markers.get(entry.by, "the course staff")


def _add_up(course: Course, s: Standing, penalty: Entry | None, roster: Roster | None) -> None:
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
    if penalty:
        s.late_penalty = min(penalty.points or 0, earned)
    else:
        percent, note, s.lateness_doubt = lateness(course, s.student, s.record.collected, roster)
        s.late_penalty = round(earned * percent / 100, 2)
        s.notes += [note] if note else []
        s.review += [s.lateness_doubt] if s.lateness_doubt else []
    if roster and roster.is_draft(s.student):
        s.review.append("Moodle has it as a draft, which was never submitted")
    s.score = round(earned - s.late_penalty, 2)
    if any(mark.unmarked for mark in s.marks.values()):
        s.status = Status.UNMARKED


def _apply_decisions(course: Course, s: Standing, entries: Sequence[Entry], inputs: str) -> None:
    answers = {name: s.record.answers.get(name, "") for name in s.marks} | dict.fromkeys(WHOLE, "")
    s.feedback_notes = list(s.notes)
    for what in dict.fromkeys(entry.what for entry in entries if entry.what in answers):
        if not (given := mark_on(entries, what, answers[what])) or not given.reason:
            continue
        points = s.marks[what].points if what in s.marks else given.points
        s.notes.append(f"{what} set to {points:g} by {given.who}: {given.reason}")
        said = f"set to {points:g} by {shown_name(course, given)}: {given.reason}"
        s.feedback_notes.append(f"{what.replace('_', ' ') if what in WHOLE else what} {said}")
        if what in WHOLE and not records.is_same(given.inputs, inputs):
            s.review.append(f"{what} was set by hand for an earlier submission")
        if what == "total":
            s.score, s.status, s.total_by_hand = points, Status.GRADED, True
    for e in (e for e in course.exercises if e.name in s.marks and not s.marks[e.name].by_hand):
        s.staff_notes[:0] = filter(None, [earlier_mark(entries, e, answers[e.name])])
    for entry in entries:
        if entry.act is Act.REVIEW and records.is_same(entry.inputs, inputs):
            s.review = [cause for cause in s.review if cause not in entry.cleared]
            s.staff_notes.append(f"review cleared by {entry.who}: {entry.reason}")
    # A flag outlasts the answer that it was about.
    flagged = {entry.what: entry.answer for entry in entries if entry.act is Act.FLAG}
    flags = (flag_on(entries, *about) for about in [*answers.items(), *flagged.items()])
    s.review += dict.fromkeys(as_a_cause(flag) for flag in flags if flag)


def _standing(
    course: Course, s: Standing, entries: Sequence[Entry], submitted: bool, roster: Roster | None
) -> Standing:
    record, inputs = s.record, records.handed_in(course, s.student)[1]
    s.inputs, s.entries = inputs, entries
    record.decisions = [entry for entry in entries if entry.reason]
    s.notes, s.review = list(record.collected.notes), list(record.collected.faults)
    failure = records.why_no_score(course, record, inputs, bool(record.result))
    if not failure and record.rulings != rulings_in(entries, inputs):
        failure = "a TA has decided how to read it since it was graded: run `grader grade`"
    if not submitted:
        s.status = Status.FAILED if s.review else Status.MISSING
        s.notes, s.review = s.review or ["nothing was handed in"], []
    elif failure or len(s.marks) < len(course.exercises):
        s.status, s.notes, s.review = Status.FAILED, [failure or records.NOT_GRADED], []
    else:
        _add_up(course, s, mark_on(entries, "late_penalty"), roster)
    _apply_decisions(course, s, entries, inputs)
    if s.review and s.score is not None:
        s.status = Status.REVIEW
    return s


def standing(course: Course, student: str, marks: dict[str, Mark], submitted: bool) -> Standing:
    """What one student would have with these marks."""
    with open_ledger(course) as ledger:
        record, entries = ledger.read(student)
    s = Standing(student, record, marks=marks)
    return _standing(ledger.course, s, entries, submitted, saved_roster(course))


def _everyone(course: Course, others: Iterable[str], roster: Roster | None) -> list[str]:
    students = {*course.students(), *others, *records.recorded_students(course)}
    students |= set(roster.students if roster else ())
    if strangers := course.settings.extensions.keys() - students if roster else ():
        raise BadInput(f"course.toml, [extensions]: no student has the id {min(strangers)}")
    return sorted(students)


def _from(
    course: Course,
    found: Mapping[str, tuple[records.Record, Sequence[Entry]]],
    roster: Roster | None,
) -> Iterator[Standing]:
    submitted = set(course.students())
    named = {record.collected.lms_id for record, _ in found.values()} - submitted
    for student in (student for student in found if student not in named):
        record, entries = found[student]
        s = Standing(student, record, marks=marks_of(course, record, entries))
        yield _standing(course, s, entries, student in submitted, roster)


def standings(course: Course, only: str | None = None) -> Iterator[Standing]:
    """Everyone on the roster, in the gradebook or with a submission, in order of id."""
    roster = saved_roster(course)
    with open_ledger(course) as ledger:
        students = _everyone(course, ledger.students(), roster)
        found = {student: ledger.read(student) for student in students if only in (None, student)}
    yield from _from(ledger.course, found, roster)


def standings_by(course: Course, log: Mapping[str, Sequence[Entry]]) -> Iterator[Standing]:
    """The same, from a log that has been read already. It keeps no marker waiting."""
    roster = saved_roster(course)
    students = _everyone(course, log, roster)
    return _from(
        course, {s: (records.load_record(course, s), log.get(s, ())) for s in students}, roster
    )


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
