"""A TA's decisions about one student, each recorded with its reason."""

from collections.abc import Collection, Sequence

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from assignment2.notebook.review import ReviewFlag
from grader.course import Course
from grader.scores.ledger import Stale, open_ledger
from grader.scores.log import DAYS_LATE, WHOLE, Act, Entry, Marker, check_points
from grader.scores.records import handed_in, load_record
from grader.scores.standings import Standing, standings
from grader.scores.update import grade_student
from grader.settings import MOST_DAYS


def find_student(course: Course, student: str) -> Standing:
    if not (found := next(standings(course, student), None)):
        raise BadInput(f"{course.root} has no student with the id {student}")
    return found


def version(s: Standing) -> str:
    """Changes with their files, their answers, or any decision about them."""
    return digest(s.inputs, s.record.answers, len(s.entries), [each.key for each in s.reasons])


def decide(course: Course, s: Standing, entries: Sequence[Entry]) -> None:
    """Unless something else has been decided or graded since `s` was found."""
    is_a_ruling = any(entry.act in (Act.COPY, Act.LEFTOVER) for entry in entries)
    with open_ledger(course, syncs=is_a_ruling) as ledger:
        with ledger.locked():
            record = load_record(course, s.student)
            now = load_record(course, s.owner).answers, len(ledger.take_in(s.student, record))
            if now != (s.record.answers, len(s.entries)):
                raise Stale(f"{s.student} has just been marked or graded: look again")
            ledger.record(entries)
        if is_a_ruling:
            grade_student(ledger, s.owner)


def clearing(s: Standing, flags: Collection[ReviewFlag], reason: str, marker: Marker) -> Entry:
    """Build the entry that settles review flags. A flag on lateness needs a figure instead."""
    if not s.flags:
        raise BadInput(f"{s.student} has no review to clear; the status is {s.status}")
    if s.flags == [s.lateness_flag]:
        raise BadInput(f"{s.student} is in review for lateness alone: override {DAYS_LATE}")
    if not (cleared := [each for each in s.flags if each in flags and each != s.lateness_flag]):
        raise BadInput("choose what is settled")
    about = {"student": s.student, "inputs": s.inputs, "reason": _given(reason)}
    return marker.entry(act=Act.REVIEW, what="review", cleared=cleared, **about)


def choosing(course: Course, s: Standing, reason: str, marker: Marker) -> list[Entry]:
    """That this student's submission counts for their partners too."""
    submitted = [each for each in course.students() if s.group and each in s.group.members]
    if s.student not in submitted:
        raise BadInput(f"{s.student} has {'handed nothing in' if s.group else 'no partner'}")
    about = {
        "act": Act.PARTNER,
        "what": "partners",
        "chosen": [s.student],
        "reason": _given(reason),
    }
    return [marker.entry(student=p, inputs=handed_in(course, p)[1], **about) for p in submitted]


def _given(reason: str) -> str:
    if not reason.strip():
        raise BadInput("give a reason")
    return reason


def setting(
    course: Course, s: Standing, what: str, points: float | None, reason: str, marker: Marker
) -> Entry:
    """Build the entry that sets an exercise, `total`, `late_penalty` or `days_late`.

    None takes the last one back.
    """
    exercises = {exercise.name: exercise for exercise in course.exercises}
    everything = sum(exercise.points for exercise in course.exercises)
    most = dict.fromkeys(WHOLE, everything) | {DAYS_LATE: MOST_DAYS}
    most |= {name: exercise.points for name, exercise in exercises.items()}
    if what not in most:
        raise BadInput(f"cannot override {what}. Choose from: review, partners, {', '.join(most)}")
    check_points(what, points, most[what])
    about = {"student": s.student, "inputs": s.inputs, "reason": _given(reason)}
    entry = marker.entry(
        act=Act.UNDO if points is None else Act.MARK, what=what, points=points, **about
    )
    if what in WHOLE:
        entry.out_of = course.max_score
    elif what == DAYS_LATE:
        if not s.due:
            raise BadInput("nothing is late until course.toml has a `due` date")
        entry.student = s.owner
    else:
        if s.auto is None:
            raise BadInput(f"{s.student} has no graded exercises. Regrade, or override total.")
        entry.student = s.owner  # so that it stays with the work, if the groups are corrected
        entry.answer, entry.out_of = s.record.answers[what], exercises[what].points
        if points is None and (given := s.marks[what].given) and given.is_shared:
            raise BadInput(f"{what} has no override to take back: it was marked at the desk")
    return entry


def override(
    course: Course, student: str, what: str, points: float | None, reason: str, name: str = ""
) -> Standing:
    """Set an exercise, `total`, `late_penalty` or `days_late`, which None takes back.

    `review` clears one, and `partners` makes this student's submission count for theirs.
    """
    s, marker = find_student(course, student), Marker(name=name)
    if what == "review":
        entries = [clearing(s, s.flags, reason, marker)]
    elif what == "partners":
        entries = choosing(course, s, reason, marker)
    else:
        entries = [setting(course, s, what, points, reason, marker)]
    with open_ledger(course) as ledger:
        ledger.write(*entries)
    return find_student(course, student)
