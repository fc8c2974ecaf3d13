"""Listing each grade that this release works out differently from release 1.1."""

import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, timedelta

from nbgrader.utils import parse_utc
from pydantic import ValidationError

from assignment2.exceptions import BadInput
from assignment2.notebook.files import ARCHIVE
from grader.common.files import warn, write_file
from grader.course import Course
from grader.course.roster import saved_roster
from grader.migrations import format_1
from grader.scores.deadlines import Deadlines, latest
from grader.scores.events import MarkEvent, mark_on
from grader.scores.lateness import LatePolicy
from grader.scores.marks import lapsed_mark_flag, mark_for
from grader.scores.partners import groups_in
from grader.scores.records import StudentRecord, load_record
from grader.submission.history import TIMESTAMP
from grader.submission.review_messages import describe

FILE = "changed-grades.txt"
_REVIEW = "a review"


def _in_words(percent: float, free_days: int) -> str:
    return f"{percent:g}% off" + (f" and {free_days} free late days used" if free_days else "")


def _lateness_in_1_1(
    course: Course, student: str, record: StudentRecord, policy: LatePolicy
) -> str:
    """Return, in words, the late penalty that 1.1 gave.

    1.1 counted spans of 24 hours up to the last upload that changed any file.
    """
    settings, deadlines, roster = course.settings, policy.deadlines, policy.deadlines.roster
    path = course.folder("submitted", student) / TIMESTAMP
    try:
        dues = [
            deadlines.extension(s)
            or (deadlines.in_the_lms(s) if roster and "extension" in roster.status(s) else None)
            or settings.due
            for s in policy.partners
        ]
        text = path.read_text("utf-8-sig", "replace").strip() if path.is_file() else ""
        when = parse_utc(text).replace(tzinfo=UTC) if text else None
    except (ValueError, OverflowError):
        return _REVIEW
    if not (due := latest(dues)):
        return _in_words(0, 0)
    if not when:
        abouts = filter(None, [record.collected, record.collected.later])
        return _REVIEW if any(a.late or a.is_undated for a in abouts) else _in_words(0, 0)
    is_late = when - due > timedelta(minutes=settings.late.grace_minutes)
    days = math.ceil((when - due) / timedelta(days=1)) if is_late else 0
    used = min(days, policy.free_days)
    return _in_words(
        min((days - used) * settings.late.percent_per_day, settings.late.max_percent), used
    )


def _log(course: Course) -> dict[str, list[MarkEvent]]:
    events: dict[str, list[MarkEvent]] = {}
    for fields in format_1.logged(course):
        with suppress(ValidationError):
            event = MarkEvent.model_validate(fields)
            events.setdefault(event.student, []).append(event)
    return events


def _changes(course: Course) -> Iterator[str]:
    """Yield a line for each grade that changes, or that now needs a review or a regrade."""
    deadlines, log = Deadlines(course, roster := saved_roster(course)), _log(course)
    groups, most = groups_in(course, roster), course.max_with_bonus
    for student, entries in log.items():
        if (total := mark_on(entries, "total")) and (total.points or 0) > most:
            yield f"{student}: the total of {total.points:g} is too high, and now needs a review"
    for student in course.students():
        record, group = load_record(course, student), groups.get(student)
        names = (path.name for path in course.folder("submitted", student).rglob("*"))
        for name in (n for n in names if ARCHIVE.search(n) and not n.lower().endswith(".zip")):
            yield f"{student}: {name} now counts as an archive, so run `grader grade` again"
        for e in (e for e in course.exercises if e.name in record.answers and record.is_graded):
            own = log.get(student, [])
            if lapsed_mark_flag(
                own, e, record.answers[e.name], mark_for(own, record, e, record.answers[e.name])
            ):
                yield f"{student}: {e.name} changed after it was marked, and now needs a review"
        owner = record.collected.lms_id or student
        for member in group.members if group else [student]:
            partners = group.on_the_roster if group else [owner]
            free = deadlines.days_left(owner if member == student else member)
            policy = LatePolicy(deadlines, owner, partners, free)
            late = policy.lateness(course, student, record.collected)
            old = _lateness_in_1_1(course, student, record, policy)
            new = _REVIEW if late.flag else _in_words(late.percent, late.free_days_used)
            if mark_on(log.get(member, []), "total") and old == _REVIEW:
                new = "none, as the total is set by hand"
            if old != new and not mark_on(log.get(member, []), "late_penalty"):
                why = "".join(f" ({cause})" for cause in describe(filter(None, [late.flag])))
                yield f"{member}: the lateness of {student}'s work was {old}, and is now {new}{why}"


def report_changed_grades(course: Course) -> None:
    """Print any grades that change, and write them to changed-grades.txt in the course folder."""
    try:
        lines = [*_changes(course)]
    except BadInput as error:  # 1.1 could export nothing either
        lines = [f"The late penalties could not be compared with the old ones: {error}"]
    if lines:
        write_file(course.root / FILE, "".join(f"{line}\n" for line in lines).encode())
        warn("\n  ".join([f"these grades change, as {course.root / FILE} says too:", *lines]))
