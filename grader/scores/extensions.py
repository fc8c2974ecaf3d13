"""Reading the late file: a CSV of students' extensions and the free late days they have left."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from assignment2.exceptions import BadInput
from grader.common.files import warn
from grader.common.tables import read_number
from grader.common.times import in_zone, read_time
from grader.course import Course
from grader.course.roster import Roster
from grader.course.settings import MOST_DAYS
from grader.scores.student_tables import rows_by_student

_DATE = ("due", "due_date", "new_due_date", "deadline")
_DAYS = ("days", "extra_days", "extension", "extension_days")
DAYS_LEFT = "late_days_left"


class Allowance(NamedTuple):
    """One student's row of the late file."""

    due: datetime | None = None
    #: Free late days left before this assignment. None means all that the course allows.
    days_left: int | None = None


def _due(text: str, due: datetime | None, may_be_days: bool) -> datetime:
    """Parse an extension, given as a date or, if `may_be_days`, as a number of days after `due`."""
    if not due:
        raise BadInput("an extension needs `due` in course.toml")
    days = None
    with suppress(BadInput):
        days = read_number(re.sub(r"(?i) *days?$", "", text)) if may_be_days else None
    if days is not None and abs(days) > MOST_DAYS:
        raise BadInput(f"{text!r} is too many days; write a date as 2027-03-01")
    until = in_zone(read_time(text, due), due.tzinfo) if days is None else due + timedelta(days)
    if not due <= until <= due + timedelta(MOST_DAYS):
        when = "before" if until < due else "over a year after"
        raise BadInput(f"{text!r} is {when} the due date, {due:%Y-%m-%d %H:%M}")
    return until


def _allowance(row: dict[str, str], due: datetime | None) -> Allowance:
    for column in sorted(row.keys() - {*_DATE, *_DAYS, DAYS_LEFT}):
        if re.search("due|day|deadline|exten|until", column) and re.match(r"\d", row[column]):
            raise BadInput(f"the column {column} is not read; call it due, days or {DAYS_LEFT}")
    given = {column: row[column] for column in _DATE + _DAYS if row.get(column)}
    if len(given) > 1:
        raise BadInput(f"give one extension, and not {' and '.join(given.values())}")
    left = read_number(row.get(DAYS_LEFT, ""))
    if left is not None and left not in range(MOST_DAYS + 1):
        raise BadInput(f"{DAYS_LEFT} is a whole number of days up to {MOST_DAYS}, not {left:g}")
    until = next((_due(text, due, column in _DAYS) for column, text in given.items()), None)
    return Allowance(until, None if left is None else int(left))


def read_allowances(course: Course, roster: Roster | None) -> dict[str, Allowance]:
    """Return each student's allowance from the file that `late.file` names in course.toml."""
    if not (file := course.settings.late.file):
        return {}
    if not (path := course.root / file).is_file():
        raise BadInput(f"course.toml, late.file: there is no file {path}")
    expected = f"student_id, with due, days or {DAYS_LEFT}"
    columns, due = (*_DATE, *_DAYS, DAYS_LEFT), course.settings.due
    found = rows_by_student(course, roster, path, columns, expected, lambda r: _allowance(r, due))
    submitted = [] if roster else course.students()
    if submitted and (strangers := sorted(found.keys() - submitted)):
        warn(f"{path}: nothing was handed in by {', '.join(strangers)}. Are those the right ids?")
    return found
