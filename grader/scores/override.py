"""A TA's decisions about one student, such as overrides and holds, each with its reason.

Each `*_events` function builds the events for what a request would change. A repeated request
builds none, so only a request that changes something has to pass `refuse_if_stale`.
"""

from collections.abc import Collection

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from assignment2.notebook.review import ReviewFlag
from grader.common.files import warn
from grader.course import Course
from grader.course.settings import MOST_DAYS
from grader.scores.events import (
    DAYS_LATE,
    HOLD,
    QUIZ,
    QUIZ_MARKS,
    WHOLE_SUBMISSION,
    EventType,
    Marker,
    MarkEvent,
    in_force,
)
from grader.scores.marks import check_points
from grader.scores.standings import Standing, out_of, set_by_hand, standing_of, standings
from grader.scores.store import open_store
from grader.scores.stored_class import StoredClass


class StaleEdit(BadInput):
    """A decision was made on a page, or in a file, that is out of date."""


def find_student(course: Course, student: str) -> Standing:
    """Return one student's standing, or raise `BadInput` if there is no such student."""
    if not (found := next(standings(course, student), None)):
        raise BadInput(f"{course.root} has no student with the id {student}")
    return found


def _last_event(s: Standing, what: str) -> MarkEvent | None:
    return next((event for event in reversed(s.events) if event.what == what), None)


def subject_version(course: Course, s: Standing, what: str) -> str:
    """Return a digest that changes when a subject's answer, rubric or last event changes.

    For a subject that is not an exercise, it covers the student's files and the last event.
    """
    last, e = _last_event(s, what), next((e for e in course.exercises if e.name == what), None)
    items = [(item.id, item.points) for item in e.rubric.items] if e else []
    about = (s.record.answers.get(what), e.points, items) if e else s.inputs
    return digest(about, last and last.id)[:12]


def refuse_if_stale(course: Course, s: Standing, what: str, seen: str) -> None:
    """Raise `StaleEdit` unless `seen` is the subject's current `subject_version`.

    The desk and the spreadsheet call this before they store a change.
    """
    if seen != subject_version(course, s, what):
        raise StaleEdit(
            f"the answer, the rubric or the mark of {what} has changed since you saw it."
        )


def require_reason(reason: str) -> str:
    """Return the reason, or raise `BadInput` if it is blank."""
    if not reason.strip():
        raise BadInput("give a reason for this change")
    return reason


def _is_a_repeat(s: Standing, what: str, event_type: EventType, reason: str) -> bool:
    last = _last_event(s, what)
    return bool(
        last
        and (last.event_type, last.reason, last.inputs)
        == (event_type, require_reason(reason), s.inputs)
    )


def _event(s: Standing, reason: str, marker: Marker, **fields: object) -> MarkEvent:
    return marker.event(
        **{"student": s.student, "inputs": s.inputs, "reason": require_reason(reason)} | fields
    )


def clear_review_events(
    s: Standing, flags: Collection[ReviewFlag], reason: str, marker: Marker
) -> list[MarkEvent]:
    """Build the event that clears review flags. It never clears a hold or a lateness flag."""
    cleared = [each for each in flags if each != s.lateness_flag and each.code != "held"]
    if cleared:
        return [
            _event(s, reason, marker, event_type=EventType.REVIEW, what="review", cleared=cleared)
        ]
    if _is_a_repeat(s, "review", EventType.REVIEW, reason):
        return []
    if s.lateness_flag:
        raise BadInput(f"{s.student} is in review for lateness alone: override {DAYS_LATE}")
    if s.hold:
        raise BadInput(f"{s.student} is held. To end that, override release")
    raise BadInput(f"{s.student} has no review to clear; the status is {s.status}")


def hold_events(s: Standing, reason: str, marker: Marker) -> list[MarkEvent]:
    """Build the event that keeps a student's score out of every export."""
    if s.hold and s.hold.reason == reason:
        return []
    return [_event(s, reason, marker, event_type=EventType.HOLD, what=HOLD)]


def choose_partner_events(
    stored: StoredClass, s: Standing, reason: str, marker: Marker
) -> list[MarkEvent]:
    """Build the events that make this student's submission count for their partners too."""
    members = s.group.members if s.group else ()
    inputs = {each: stored.inputs(each) for each in members if each in stored.submitted}
    if s.student not in inputs:
        raise BadInput(f"{s.student} has {'handed nothing in' if s.group else 'no partner'}")
    made = {e.student: (e.inputs, e.chosen) for e in s.events if e.event_type is EventType.PARTNER}
    about = {"event_type": EventType.PARTNER, "what": "partners", "chosen": [s.student]}
    return [
        _event(s, reason, marker, student=each, inputs=inputs[each], **about)
        for each in inputs
        if made.get(each) != (inputs[each], [s.student])
    ]


def _current_mark_event(course: Course, s: Standing, what: str) -> MarkEvent | None:
    """Return the event that a subject's points come from, and refuse an unknown subject."""
    if what in (*WHOLE_SUBMISSION, DAYS_LATE, QUIZ):
        return set_by_hand(s, what)
    if what not in (names := [e.name for e in course.exercises]):
        choices = ", ".join(
            ["review", "partners", HOLD, "release", *WHOLE_SUBMISSION, DAYS_LATE, QUIZ, *names]
        )
        raise BadInput(f"cannot override {what}. Choose from: {choices}")
    if s.auto is None:
        raise BadInput(f"{s.student} has no graded exercises. Regrade, or override total.")
    return s.marks[what].mark_event


def override_events(
    course: Course, s: Standing, what: str, points: float, reason: str, marker: Marker
) -> list[MarkEvent]:
    """Build the event that sets an exercise, `total`, `late_penalty`, `days_late` or `quiz`."""
    mark_event = _current_mark_event(course, s, what)
    event = _event(s, reason, marker, what=what, points=points)
    if what in WHOLE_SUBMISSION:
        most, event.out_of = course.max_with_bonus, out_of(course, what)
    elif what == QUIZ:
        most = event.out_of = QUIZ_MARKS
    elif what == DAYS_LATE:
        if not s.due:
            raise BadInput("nothing is late until course.toml has a `due` date")
        most, event.student = MOST_DAYS, s.owner
    else:
        most = event.out_of = next(e.points for e in course.exercises if e.name == what)
        # Stored under the owner, so that the mark stays with the work if the groups are corrected.
        event.student, event.answer = s.owner, s.record.answers[what]
    check_points(what, points, most)
    same = {"points", "out_of", "reason", "answer" if event.answer else "inputs"}
    return (
        []
        if mark_event and mark_event.model_dump(include=same) == event.model_dump(include=same)
        else [event]
    )


def undo_events(
    course: Course, s: Standing, what: str, reason: str, marker: Marker
) -> list[MarkEvent]:
    """Build the event that releases a hold or cancels the current override, if there is one."""
    if what == HOLD:
        undone = in_force(s.events, HOLD)
    else:
        undone = (
            [mark_event]
            if (mark_event := _current_mark_event(course, s, what)) and mark_event.reason
            else []
        )
    if _is_a_repeat(s, what, EventType.UNDO, reason) or not undone:
        return []
    about = {"student": undone[0].student, "what": what, "answer": undone[0].answer}
    return [
        _event(
            s, reason, marker, event_type=EventType.UNDO, cancels=[e.id for e in undone], **about
        )
    ]


def comment_events(s: Standing, what: str, comment: str, marker: Marker) -> list[MarkEvent]:
    """Build the event that sets the comment on an exercise, unless the comment is unchanged."""
    if comment.split() == s.marks[what].comment.split():
        return []
    about = {"student": s.owner, "what": what, "answer": s.record.answers[what]}
    return [marker.event(event_type=EventType.COMMENT, comment=comment, **about)]


def override(
    course: Course, student: str, what: str, points: float | None, reason: str, name: str = ""
) -> Standing:
    """Record a TA's decision about a student, and return the student's new standing.

    If `what` is an exercise, `total`, `late_penalty`, `days_late` or `quiz`, it is set to `points`,
    and None cancels the override. `review` clears the review flags, `partners` makes this student's
    submission count for their group, and `hold` keeps the score out of the exports until `release`.
    """
    student, marker = find_student(course, student).student, Marker(name=name)
    with open_store(course) as store, store.locked():
        s = standing_of(stored := StoredClass(store), student)
        if what == "review":
            events = clear_review_events(s, s.reasons, reason, marker)
        elif what == "partners":
            events = choose_partner_events(stored, s, reason, marker)
        elif what == HOLD:
            events = hold_events(s, reason, marker)
        elif points is None:
            events = undo_events(course, s, HOLD if what == "release" else what, reason, marker)
        else:
            events = override_events(course, s, what, points, reason, marker)
        store.add(events)
    if not events:
        warn("nothing has changed. Either this was done already, or there is nothing to take back.")
    return find_student(course, student)
