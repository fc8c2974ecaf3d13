"""Working out each student's score and status, for the exports, the feedback and the report."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto

from assignment2.exceptions import BadInput
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.notebook.variants import fold_name, is_the_solutions
from grader.course import Course
from grader.scores import records
from grader.scores.deadlines import count_of_days
from grader.scores.events import (
    DAYS_LATE,
    HOLD,
    QUIZ,
    QUIZ_MARKS,
    WHOLE_SUBMISSION,
    EventType,
    MarkEvent,
    chosen_copies,
    in_force,
    last_of,
    mark_on,
)
from grader.scores.lateness import LatePolicy, submitted_at
from grader.scores.marks import (
    Mark,
    as_review_flag,
    describe_earlier,
    lapsed_mark_flag,
    marks_of,
    open_flag,
)
from grader.scores.partners import (
    PartnerGroup,
    PartnerSubmission,
    events_for_separate_work,
    marked_twice,
    whose_work,
)
from grader.scores.store import open_store
from grader.scores.stored_class import StoredClass
from grader.submission.history import as_collected
from grader.submission.review_messages import describe_each

_NO_QUIZ_MARK = "the quiz has no mark yet"


class Status(StrEnum):
    GRADED = auto()
    UNMARKED = auto()
    REVIEW = auto()
    FAILED = auto()
    MISSING = auto()


@dataclass
class Standing:
    """One student's score, status, marks and notes, with every TA's decision applied."""

    student: str
    record: records.StudentRecord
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
    #: Notes that the student sees, as well as the staff.
    notes: list[str] = field(default_factory=list)
    #: The open reasons for review, and then other remarks. Only the staff see these two.
    flags: list[ReviewFlag] = field(default_factory=list)
    staff_notes: list[str] = field(default_factory=list)
    #: The flag in `flags` that is cleared only by setting the days late or the penalty.
    lateness_flag: ReviewFlag | None = None
    #: The note in `notes` that explains the late penalty.
    lateness_note: str = ""
    #: `notes` without the notes on overrides, which may contain a TA's login.
    feedback_notes: list[str] = field(default_factory=list)
    #: The digest of the owner's files as they are now, and the events that apply to the student.
    inputs: str = ""
    events: Sequence[MarkEvent] = ()
    group: PartnerGroup | None = None
    #: The student whose submission is graded: this student, or a partner.
    owner: str = ""
    submitted_at: datetime | None = None
    due: datetime | None = None
    #: Free late days left after this assignment. None if the course gives none, or if the student's
    #: lateness is not known.
    late_days_left: int | None = None
    challenge_uas: float | None = None
    #: True if the only reason for having no score is that `grader grade` needs to be run.
    awaits_grading: bool = False
    #: The paper quiz's mark out of `QUIZ_MARKS`, and then its points if the quiz counts.
    quiz: float | None = None
    quiz_points: float | None = None
    #: The student's name, or "" if the roster has none.
    name: str = ""
    #: The decision that keeps their score out of every export, until a TA releases it.
    hold: MarkEvent | None = None

    def __post_init__(self) -> None:
        self.owner = self.owner or self.student

    @property
    def roster_id(self) -> str:
        """The id on the roster. It is not `student` if the work was collected under another id."""
        return self.record.collected.lms_id or self.student

    @property
    def owner_events(self) -> list[MarkEvent]:
        """The events of the student whose submission is graded, without their partners'."""
        return [event for event in self.events if event.student == self.owner]

    @property
    def reasons(self) -> dict[ReviewFlag, str]:
        """Each distinct review flag, with its message."""
        return describe_each(self.flags)

    @property
    def review(self) -> list[str]:
        """Why the student is in review, in words."""
        return list(self.reasons.values())

    @property
    def what_is_unmarked(self) -> str:
        """What an unmarked student is waiting for, in words: written answers, or the quiz."""
        has_answers = any(mark.unmarked for mark in self.marks.values())
        return "written answers await a TA" if has_answers else _NO_QUIZ_MARK

    def points_for(self, exercise: str) -> float | None:
        """Return an exercise's points, or None if it has not been graded or marked yet."""
        mark = self.marks.get(exercise) if self.auto is not None else None
        return mark.points if mark and (mark.by_hand or not mark.unmarked) else None


def shown_name(course: Course, event: MarkEvent) -> str:
    """Return an event's author as students see it, which is never a login."""
    return event.name or course.settings.markers.get(event.by, "the course staff")


def _add_up(course: Course, s: Standing) -> None:
    """Fill in the subtotals, score, notes and flags from the grading result and the marks."""
    assert s.record.result
    result = s.record.result
    s.notes += result.notes + [note for n in result.notebooks.values() for note in n.notes]
    worthless = {e.name for e in course.exercises if not e.points}
    s.flags += [each for each in result.all_review if each.about.get("exercise") not in worthless]
    s.staff_notes += s.record.staff_notes + (
        [] if result.sandboxed else ["graded without a sandbox"]
    )
    (s.dev_uas, s.test_uas), s.challenge_uas = result.uas, result.challenge_uas
    sums = {"auto": 0.0, "written": 0.0, "bonus": 0.0}
    for e in course.exercises:
        points = s.marks[e.name].points
        sums["bonus" if e.bonus else "written" if e.written else "auto"] += points
        if not 0 <= points <= e.points:
            shown = {"points": f"{points:g}", "out_of": f"{e.points:g}"}
            s.flags.append(flag("points-out-of-range", exercise=e.name, **shown))
    s.auto, s.written, s.bonus = (round(points, 2) for points in sums.values())
    s.score = s.auto + s.written + s.bonus
    if any(mark.unmarked for mark in s.marks.values()):
        s.status = Status.UNMARKED


def set_by_hand(s: Standing, what: str) -> MarkEvent | None:
    """Return the event that currently sets `total`, `late_penalty`, `days_late` or `quiz`."""
    whose = s.owner if what == DAYS_LATE else s.student
    return mark_on([event for event in s.events if event.student == whose], what)


def out_of(course: Course, what: str) -> float:
    """Return the maximum for `total` or `late_penalty`. A penalty leaves out the quiz's points."""
    return course.max_score if what == "total" else course.homework_points


def _add_the_quiz(course: Course, s: Standing) -> None:
    """Add the quiz's points. If it counts, a student who has no mark for it is unmarked."""
    worth = course.settings.quiz.points
    if mark_event := set_by_hand(s, QUIZ):
        s.quiz, s.quiz_points = (
            mark_event.scaled(QUIZ_MARKS),
            mark_event.scaled(worth) if worth else None,
        )
    if s.score is not None and s.quiz_points is not None:
        s.score = round(s.score + s.quiz_points, 2)
    elif s.score is not None and worth and not set_by_hand(s, "total"):
        s.status = Status.UNMARKED
        s.notes.append(_NO_QUIZ_MARK)


def _apply_submission_override(course: Course, s: Standing, mark_event: MarkEvent) -> None:
    """Add the notes and flags for a TA's total, penalty or days late, and apply a total.

    If the assignment's points have changed since, a total or a penalty is rescaled.
    """
    points = mark_event.scaled(out_of(course, mark_event.what)) or 0
    s.notes.append(f"{mark_event.what} set to {points:g} by {mark_event.who}: {mark_event.reason}")
    if points != mark_event.points:
        s.staff_notes.append(
            f"{mark_event.what} was set to {mark_event.points:g} of {mark_event.out_of:g}"
        )
    if mark_event.inputs != s.inputs:
        s.flags.append(flag("override-of-earlier-submission", what=mark_event.what))
    if mark_event.what == "total":
        s.score, s.status, s.total_by_hand = points, Status.GRADED, True
        if points > course.max_with_bonus:
            shown = {"points": f"{points:g}", "out_of": f"{course.max_with_bonus:g}"}
            s.flags.append(flag("points-out-of-range", exercise="total", **shown))


def _apply_decisions(course: Course, s: Standing) -> None:
    """Apply overrides, cleared reviews, markers' flags and any hold, and note each."""
    s.feedback_notes, answers = list(s.notes), s.record.answers
    for what in dict.fromkeys(event.what for event in s.events):
        if what in (*WHOLE_SUBMISSION, DAYS_LATE) and (mark_event := set_by_hand(s, what)):
            _apply_submission_override(course, s, mark_event)
        elif what in s.marks and (mark_event := s.marks[what].mark_event) and mark_event.reason:
            s.notes.append(
                f"{what} set to {s.marks[what].points:g} by {mark_event.who}: {mark_event.reason}"
            )
    changed = {event.what for event in s.events if event.answer != answers.get(event.what)}
    for e in (e for e in course.exercises if e.name in changed and e.name in s.marks):
        if not s.marks[e.name].by_hand:
            s.staff_notes[:0] = filter(None, [describe_earlier(s.events, e, answers[e.name])])
        if s.auto is not None and not s.total_by_hand:
            s.flags += filter(
                None, [lapsed_mark_flag(s.owner_events, e, answers[e.name], s.marks[e.name])]
            )
    for event in s.events:
        if event.event_type is EventType.REVIEW and event.inputs == s.inputs:
            s.flags = [each for each in s.flags if each not in event.cleared]
            s.staff_notes.append(f"review cleared by {event.who}: {event.reason}")
    # A marker's flag outlasts the answer that it was about.
    flagged = {event.what: event.answer for event in s.events if event.event_type is EventType.FLAG}
    flags = [mark.flag for mark in s.marks.values()]
    flags += [open_flag(s.events, *about) for about in flagged.items()]
    s.flags += dict.fromkeys(as_review_flag(event) for event in flags if event)
    if s.flags and s.score is not None:
        s.status = Status.REVIEW
    if hold := last_of(in_force(s.events, HOLD), EventType.HOLD):
        s.flags.append(flag("held", marker=hold.who, reason=hold.reason))
        s.hold, s.score, s.status = hold, None, Status.REVIEW


def _same_name_flags(stored: StoredClass, s: Standing) -> Iterator[ReviewFlag]:
    """Yield a flag if someone other than a partner typed the same name, and drew the same cases."""
    name = s.record.result.name if s.record.result else ""
    if name and not is_the_solutions(name):  # the solutions' name has its own flag
        own = s.group.members if s.group else [s.student]
        if others := [each for each in stored.by_typed_name[fold_name(name)] if each not in own]:
            yield flag("same-name", name=name[:80], students=", ".join(others))


def _take_off_for_lateness(stored: StoredClass, s: Standing, partners: Sequence[str]) -> None:
    course, earned, free = stored.course, s.score or 0, s.late_days_left or 0
    if penalty := set_by_hand(s, "late_penalty"):
        s.late_penalty = min(penalty.scaled(course.homework_points) or 0, earned)
    else:
        about, days = s.record.collected, set_by_hand(s, DAYS_LATE)
        policy = LatePolicy(stored.deadlines, about.lms_id or s.owner, partners, free)
        late = policy.lateness(course, s.owner, about, days.points if days else None)
        s.late_penalty = round(earned * late.percent / 100, 2)
        s.notes += [late.note] if late.note else []
        s.lateness_note = late.note
        if late.flag and not set_by_hand(s, "total"):  # a total set by hand has no penalty
            s.flags.append(late.flag)
            s.lateness_flag = late.flag
        if s.late_days_left is not None:
            s.late_days_left = None if late.flag else free - late.free_days_used
    if s.late_days_left is not None:
        s.notes.append(f"{count_of_days(s.late_days_left, 'free late ')} left")
    s.score = round(earned - s.late_penalty, 2)


def _score(stored: StoredClass, s: Standing, on_the_roster: str) -> None:
    """Fill in the dates and the score after lateness, or else the reason for having no score."""
    course, record, deadlines = stored.course, s.record, stored.deadlines
    partners = s.group.on_the_roster if s.group else [on_the_roster]
    with suppress(BadInput):  # an unreadable time is reported by a review flag
        s.due = deadlines.due(partners)
        s.submitted_at = submitted_at(course, s.owner, record.collected)
    if deadlines.has_a_budget:
        s.late_days_left = deadlines.days_left(on_the_roster)
    failure = records.why_no_score(course, record, s.inputs)
    if not failure and record.copies != chosen_copies(s.owner_events, s.inputs):
        failure = "a TA has chosen another copy since it was graded: run `grader grade`"
    if s.owner not in stored.submitted:
        s.status = Status.FAILED if s.flags else Status.MISSING
        s.notes, s.flags = s.review or ["nothing was handed in"], []
    elif failure or len(s.marks) < len(course.exercises):
        s.status, s.notes, s.flags = Status.FAILED, [failure or records.NOT_GRADED], []
        s.awaits_grading = not record.result or failure != record.result.failure or not failure
    else:
        _add_up(course, s)
        s.flags += _same_name_flags(stored, s)
        if 0 < record.handout < stored.handouts:
            s.notes.append(f"done on handout {record.handout}, and the latest is {stored.handouts}")
        _take_off_for_lateness(stored, s, partners)
        if stored.roster and stored.roster.is_draft(s.owner):
            s.flags.append(flag("moodle-draft"))
    if s.status is Status.FAILED:
        s.late_days_left = None


def standing_of(stored: StoredClass, student: str) -> Standing:
    """Work out one student's standing from their record, their partners' and the events."""
    course, events, owner, review_flag = stored.course, stored.events(student), student, None
    if group := stored.store.groups.get(student):
        members = (member for member in group.members if member in stored.submitted)
        works = [
            PartnerSubmission(member, stored.record(member), stored.inputs(member))
            for member in members
        ]
        owner, review_flag = whose_work(course, student, group, works, events)
    if review_flag:
        events = events_for_separate_work(course, events, student, owner)
    record, own = stored.record(owner), stored.record(student).collected
    s = Standing(student, record, events=events, group=group, owner=owner)
    s.marks, s.inputs = marks_of(course, record, events), stored.inputs(owner)
    s.notes, s.flags = list(record.collected.notes), list(record.collected.faults)
    _score(stored, s, own.lms_id or student)
    if group and owner in stored.submitted:
        others = ", ".join(member for member in group.members if member != student)
        s.notes.append(f"partnered with {others}, and graded on what {owner} handed in")
        s.flags += filter(None, [review_flag, *marked_twice(events, record.answers)])
    _add_the_quiz(course, s)
    _apply_decisions(course, s)
    s.record = record.model_copy(update={"collected": own})
    s.name = records.name_of(stored.roster, student, s.record)
    return s


def standings(course: Course, only: str | None = None) -> Iterator[Standing]:
    """Yield the standing of every student in order of id, or of `only` one student.

    A student is anyone on the roster, in the gradebook or with a submission.
    """
    with open_store(course) as store:
        stored = StoredClass(store)
        with store.locked():
            if only:
                only = as_collected(course, only, stored.roster.students if stored.roster else ())
            students = stored.students if only is None else [*stored.known & {only}]
            for student in students:  # reading their files takes longer, and needs no lock
                stored.events(student)
        found = [standing_of(stored, student) for student in students]
    yield from found


def version_notes(course: Course, standings: Iterable[Standing]) -> list[str]:
    """Return a note for each other version of this package that produced some of these grades."""
    results = (s.record.result for s in standings if s.auto is not None)
    versions = Counter(result.version for result in results if result)
    return [
        f"Version {version} made {count} of these grades, and they stand. "
        f"`grader grade --force` makes them again with {course.assignment.version}."
        for version, count in sorted(versions.items())
        if version != course.assignment.version
    ]
