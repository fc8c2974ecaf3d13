"""Reading a CSV with a row for each student, who may be named by id, login, email or name."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from assignment2.exceptions import BadInput
from grader.common.tables import read_table, unescape_formula
from grader.course import Course
from grader.course.roster import Aliases, Roster, column_name, fold, student_called

T = TypeVar("T")
#: The columns that can identify a student, the most reliable first.
_WHOSE = (
    *("student_id", "canvas_user_id", "id", "identifier", "username", "login", "orgdefinedid"),
    *("email", "email_address", "student", "full_name", "name"),
)


def _whose(aliases: Aliases, row: Mapping[str, str], submitted: Mapping[str, str]) -> str:
    """Return the id of the student whom a row is about."""
    label = next((row[column] for column in _WHOSE if row.get(column)), "")
    if not label:
        raise BadInput("it names no student")
    label = re.sub(r"(?i)^(?:participant )?(\d+)([.,]0)?$", r"\1", label.removeprefix("#"))
    return student_called(label if aliases else submitted.get(fold(label), label), aliases)


def rows_by_student(
    course: Course,
    roster: Roster | None,
    path: Path,
    columns: Collection[str],
    expected: str,
    read: Callable[[dict[str, str]], T],
    keeps_empty: bool = False,
) -> dict[str, T]:
    """Read a table, and return `read(row)` for each student, by id.

    The table needs a column that identifies students, and at least one of `columns`. A row whose
    cells in `columns` are all empty is skipped, unless `keeps_empty` is set.
    """

    def is_header(row: list[str]) -> bool:
        return all(set(map(column_name, row)) & set(wanted) for wanted in (_WHOSE, columns))

    (first, header), *rows = read_table(path, is_header, expected, is_strict=True)
    for name in (n for n in (*_WHOSE, *columns) if [*map(column_name, header)].count(n) > 1):
        raise BadInput(f"{path}, line {first}: two columns are called {name}")
    aliases, found, lines = roster.aliases if roster else None, dict[str, T](), dict[str, int]()
    submitted = {} if roster else {fold(student): student for student in course.students()}
    for line, cells in (pair for pair in rows if pair[1] != header):
        try:
            if any(map(str.strip, cells[len(header) :])):
                raise BadInput("more cells than the header has columns")
            row = {
                column_name(n): unescape_formula(c.strip())
                for n, c in zip(header, cells, strict=False)
            }
            if not any(map(row.get, columns)):
                with suppress(BadInput):  # an unknown student with an empty row does no harm
                    if keeps_empty:
                        found.setdefault(_whose(aliases, row, submitted), read(row))
                continue
            student, value = _whose(aliases, row, submitted), read(row)
            if student in lines and found[student] != value:
                raise BadInput(f"line {lines[student]} says something else about {student}")
        except BadInput as error:
            raise BadInput(f"{path}, line {line}: {error}") from None
        found[student] = value
        lines.setdefault(student, line)
    return found
