"""Working out an exercise's mark from its test result, the TAs' events and today's rubric."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from assignment2.exceptions import BadInput
from assignment2.notebook import review
from assignment2.notebook.review import ReviewFlag
from grader.course import Course
from grader.course.source_notebooks import Exercise
from grader.scores.events import DAYS_LATE, EventType, MarkEvent, in_force, last_of
from grader.scores.records import StudentRecord
from grader.submission.answers import BLANK


@dataclass(frozen=True)
class Mark:
    """One student's current points and comment for one exercise."""

    points: float
    #: True for a written answer that a TA still has to mark.
    unmarked: bool = False
    #: True if the points come from a TA and not from the autograder.
    by_hand: bool = False
    comment: str = ""
    #: The ids of the rubric items that were selected. None if the rubric was not used.
    selected: frozenset[str] | None = None
    adjustment: float = 0
    #: The events that the points and the comment come from, and a marker's open flag.
    mark_event: MarkEvent | None = field(default=None, compare=False, repr=False)
    comment_event: MarkEvent | None = field(default=None, compare=False, repr=False)
    flag: MarkEvent | None = field(default=None, compare=False, repr=False)
    #: True if the answer is marked together with identical ones. Scans rule that out, as does any
    #: mark, comment or flag that was meant for this student alone.
    is_shared: bool = field(default=False, compare=False, repr=False)


def check_points(what: str, points: float | None, most: float) -> None:
    """Raise `BadInput` unless `points` is None or between 0 and `most`."""
    if points is not None and not 0 <= points <= most:
        unit = "days" if what == DAYS_LATE else "points"
        raise BadInput(f"{what} takes from 0 to {most:g} {unit}, not {points:g}")


def as_review_flag(flag: MarkEvent) -> ReviewFlag:
    """Convert a marker's flag on an answer into a reason for review."""
    about = {"exercise": flag.what, "marker": flag.who, "comment": flag.comment}
    return review.flag("flagged-by-marker", **about)


def open_flag(events: Sequence[MarkEvent], what: str, answer: str) -> MarkEvent | None:
    """Return a marker's flag on an answer, unless a review has settled it since."""
    flag = last_of(in_force(events, what, answer), EventType.FLAG)
    since = events[events.index(flag) :] if flag else []
    return None if flag and any(as_review_flag(flag) in e.cleared for e in since) else flag


def autograder_points(record: StudentRecord, exercise: Exercise) -> float:
    """Return the points that the autograder gave."""
    notebook = record.result.notebooks.get(exercise.notebook) if record.result else None
    test = notebook.tests.get(exercise.name) if notebook else None
    return round(test.share * exercise.points, 2) if test else 0.0


def under_current_rubric(mark_event: MarkEvent, exercise: Exercise) -> Mark:
    """Return the mark that an event gives under today's points and rubric.

    The answer needs marking again if a selected item has been removed, or if full marks now need an
    item that the marker never saw.
    """
    rubric, most = exercise.rubric, exercise.points
    points = mark_event.scaled(most) or 0.0
    if not mark_event.items:
        return Mark(points, by_hand=True)
    then, now = ({item.id: item.points for item in own} for own in (mark_event.items, rubric.items))
    selected = frozenset(item.id for item in mark_event.items if item.is_selected)
    is_complete = rubric.full_marks(then) >= min(rubric.full_marks(), rubric.out_of)
    is_decided = is_complete and selected <= now.keys()
    adjustment = round(mark_event.adjustment * most / (mark_event.out_of or 1), 2)
    if is_decided and now != then:
        points = round(min(max(rubric.earned(selected, most) + adjustment, 0), most), 2)
    return Mark(points, not is_decided, True, selected=selected, adjustment=adjustment)


def mark_for(
    events: Sequence[MarkEvent], record: StudentRecord, exercise: Exercise, answer: str
) -> Mark:
    """Return the mark for one answer: the autograder's points, with the TAs' events applied."""
    is_answered = exercise.written and answer != BLANK
    may_share = is_answered and not record.has_scans
    untouched = Mark(autograder_points(record, exercise), is_answered, is_shared=may_share)
    if not (own := in_force(events, exercise.name, answer)):
        return untouched
    mark_event, comment_event = last_of(own, EventType.MARK), last_of(own, EventType.COMMENT)
    flag = open_flag(events, exercise.name, answer)
    return replace(
        under_current_rubric(mark_event, exercise) if mark_event else untouched,
        comment=comment_event.comment if comment_event else "",
        mark_event=mark_event,
        comment_event=comment_event,
        flag=flag,
        is_shared=may_share
        and all(each.is_shared for each in (mark_event, comment_event, flag) if each),
    )


def marks_of(course: Course, record: StudentRecord, events: Sequence[MarkEvent]) -> dict[str, Mark]:
    """Return a student's mark for each graded exercise, by the exercise's name."""
    about = defaultdict(list)
    for event in events:
        for what in record.answers if event.event_type is EventType.REVIEW else [event.what]:
            about[what].append(event)
    graded = (exercise for exercise in course.exercises if exercise.name in record.answers)
    return {e.name: mark_for(about[e.name], record, e, record.answers[e.name]) for e in graded}


def earlier_mark(events: Sequence[MarkEvent], exercise: Exercise, answer: str) -> Mark | None:
    """Return the mark of the student's latest other answer that got points or a comment."""
    others = (e.answer for e in reversed(events) if e.what == exercise.name and e.answer != answer)
    marks = (mark_for(events, StudentRecord(), exercise, other) for other in others if other)
    return next((mark for mark in marks if mark.mark_event or mark.comment_event), None)


def describe_earlier(events: Sequence[MarkEvent], exercise: Exercise, answer: str) -> str:
    """Describe the result of `earlier_mark` in words, or return "" if there is none."""
    if not (mark := earlier_mark(events, exercise, answer)):
        return ""
    said = [f"{mark.points:g} of {exercise.points:g}"] if mark.mark_event else []
    said += [f"the comment “{mark.comment}”"] if mark.comment else []
    return f"an earlier answer to {exercise.name} was given {' and '.join(said)}"


def lapsed_mark_flag(
    events: Sequence[MarkEvent], e: Exercise, answer: str, mark: Mark
) -> ReviewFlag | None:
    """Return a review flag if a changed answer has lost a TA's mark and no TA would notice.

    A new written answer is marked anyway, so it is flagged only if the lost mark was an override.
    """
    old = earlier_mark(events, e, answer)
    if not old or not old.mark_event or (mark.mark_event and not mark.mark_event.is_shared):
        return None
    is_an_override, is_for_a_marker = bool(old.mark_event.reason), mark.unmarked or mark.by_hand
    if (is_for_a_marker and not is_an_override) or (mark.points, mark.unmarked) == (
        old.points,
        False,
    ):
        return None
    return review.flag(
        "mark-lapsed", exercise=e.name, marker=old.mark_event.who, given=f"{old.points:g}"
    )
