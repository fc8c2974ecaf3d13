"""Late penalties. They are worked out at export, when every mark is known."""

import math
from datetime import UTC, datetime, timedelta

from nbgrader.utils import parse_utc

from assignment2.exceptions import BadInput, read_text
from grader.course import Course


def submitted_at(course: Course, student: str) -> datetime | None:
    path = course.folder("submitted", student) / "timestamp.txt"
    if not path.is_file() or not (text := read_text(path).strip()):
        return None
    try:
        return parse_utc(text).replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise BadInput(f"timestamp.txt: {text[:40]!r} is not a date and time") from None


def late_percent(course: Course, student: str, called_late: bool) -> tuple[float, str, str]:
    """The penalty as a percentage, a note, and any cause for review."""
    settings = course.settings
    if not (due := settings.extensions.get(student, settings.due)):
        return 0, "", ""
    try:
        when = submitted_at(course, student)
    except BadInput as error:
        return 0, "", str(error)
    if not when and called_late:
        return 0, "", "the LMS calls it late but gives no time; override late_penalty"
    if not when:
        return 0, "no submission time is known, so there is no late penalty", ""
    if when - due <= timedelta(minutes=settings.late.grace_minutes):
        return 0, "", ""
    days = math.ceil((when - due) / timedelta(days=1))
    percent = min(days * settings.late.percent_per_day, settings.late.max_percent)
    return percent, f"{days} day{'s' if days > 1 else ''} late: {percent:g}% off", ""
