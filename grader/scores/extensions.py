"""The CSV that says who has an extension, and how many free late days each student has left."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.files import warn
from grader.roster import Roster
from grader.scores.student_tables import rows_by_student
from grader.tables import read_date, read_number

_EXTENSION = ("due", "due_date", "new_due_date", "deadline", "extension", "days", "extra_days")
DAYS_LEFT = "late_days_left"
_MOST_DAYS = 366


class Allowance(NamedTuple):
    due: datetime | None = None
    #: Before this assignment. None is the course's whole budget.
    days_left: int | None = None


def _due(text: str, due: datetime | None) -> datetime:
    """A date, or a number of days."""
    if not due:
        raise BadInput("an extension needs `due` in course.toml")
    days = None
    with suppress(BadInput):
        days = read_number(text.lower().removesuffix("s").removesuffix("day").strip())
    if days is not None and abs(days) > _MOST_DAYS:
        raise BadInput(f"{text!r} is too many days; write a date as 2027-03-01")
    until = read_date(text, due, takes_a_day=True) if days is None else due + timedelta(days)
    if until < due:
        raise BadInput(f"{text!r} is before the due date, {due:%Y-%m-%d %H:%M}")
    return until


def _allowance(row: dict[str, str], due: datetime | None) -> Allowance:
    given = [row[column] for column in _EXTENSION if row.get(column)]
    if len(given) > 1:
        raise BadInput(f"give one extension, and not {' and '.join(given)}")
    left = read_number(row.get(DAYS_LEFT, ""))
    if left is not None and (left < 0 or left % 1):
        raise BadInput(f"{DAYS_LEFT} is a whole number of days, not {left:g}")
    return Allowance(_due(given[0], due) if given else None, None if left is None else int(left))


def read_allowances(course: Course, roster: Roster | None) -> dict[str, Allowance]:
    if not (file := course.settings.late.file):
        return {}
    if not (path := course.root / file).is_file():
        raise BadInput(f"course.toml, late.file: there is no file {path}")
    expected = f"student_id, with due, days or {DAYS_LEFT}"
    columns, due = (*_EXTENSION, DAYS_LEFT), course.settings.due
    found = rows_by_student(course, roster, path, columns, expected, lambda r: _allowance(r, due))
    submitted = [] if roster else course.students()
    if submitted and (strangers := sorted(found.keys() - submitted)):
        warn(f"{path}: nothing was handed in by {', '.join(strangers)}. Are those the right ids?")
    return found
