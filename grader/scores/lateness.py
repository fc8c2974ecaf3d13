"""Late penalties. They are worked out at export, when every mark is known."""

import math
from datetime import UTC, datetime, timedelta

from nbgrader.utils import parse_utc

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.roster import Roster
from grader.submission.history import Collected


def read_timestamp(content: bytes) -> datetime | None:
    """nbgrader's timestamp.txt."""
    text = content.decode("utf-8-sig", errors="replace").strip()
    try:
        return parse_utc(text).replace(tzinfo=UTC) if text else None
    except (ValueError, OverflowError):
        raise BadInput(f"timestamp.txt: {text[:40]!r} is not a date and time") from None


def submitted_at(course: Course, student: str) -> datetime | None:
    path = course.folder("submitted", student) / "timestamp.txt"
    return read_timestamp(path.read_bytes()) if path.is_file() else None


def late_percent(course: Course, student: str, called_late: bool) -> tuple[float, str, str]:
    return lateness(course, student, Collected(late=called_late), None)


def due_for(
    course: Course, student: str, collected: Collected, roster: Roster | None
) -> datetime | None:
    """With their extension, if they have one."""
    settings, due = course.settings, course.settings.extensions.get(collected.lms_id or student)
    if not due and settings.due:
        return (roster and roster.extension(student, settings.due)) or settings.due
    return due


def lateness(
    course: Course, student: str, collected: Collected, roster: Roster | None
) -> tuple[float, str, str]:
    """The penalty as a percentage, a note, and any cause for review."""
    settings = course.settings
    try:
        if not (due := due_for(course, student, collected, roster)):
            return 0, "", ""
        when = submitted_at(course, student)
    except BadInput as error:
        return 0, "", f"{error}; put that right, or override late_penalty"
    if not when and collected.is_undated:
        cure = "collect it again with a newer roster, or override late_penalty"
        return 0, "", f"the roster has no time for its latest version; {cure}"
    if not when and collected.late:
        return 0, "", "the LMS calls it late but gives no time; override late_penalty"
    if not when:
        return 0, "no submission time is known, so there is no late penalty", ""
    if when - due <= timedelta(minutes=settings.late.grace_minutes):
        return 0, "", ""
    days = math.ceil((when - due) / timedelta(days=1))
    percent = min(days * settings.late.percent_per_day, settings.late.max_percent)
    return percent, f"{days} day{'s' if days > 1 else ''} late: {percent:g}% off", ""
