"""Merging a new roster, or a new table of groups, into the course's.

The new one wins wherever it has a cell. A student or a column that it lacks stays as it was.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from assignment2.exceptions import BadInput, listed
from grader.common.files import write_file
from grader.common.tables import table_bytes
from grader.course import Course
from grader.course.roster import DUE, GROUP, TIME, Roster, fold, read_roster, student_called
from grader.scores.partners import PartnerGroup


def _meaning(roster: Roster, position: int) -> str:
    """Name a column so that two rosters agree, whichever of its names each has."""
    if position == roster.column(*roster.format.id_columns):
        return "the id"
    names = (each[0] for each in (TIME, DUE) if position == roster.column(*each))
    return next(names, fold(roster.header[position]))


def _cells(roster: Roster, row: list[str]) -> dict[str, str]:
    return {_meaning(roster, i): cell for i, cell in enumerate(row)}


def _is_the_lms_own(roster: Roster, position: int) -> bool:
    """True if a column should be dropped when a fresh sheet lacks it: the LMS has removed it."""
    if roster.lms == "moodle":
        return position in map(roster.column, (*DUE, "scale", "maximum grade"))
    return bool(roster.grade_column(position))


def _in_terms_of(base: Roster, other: Roster, student: str) -> str:
    """Return the id that one of `other`'s students has in the LMS's sheet."""
    try:
        return student_called(student, base.aliases)
    except BadInput as error:
        sheet = f"{base.format.title}'s sheet, {base.path}"
        raise BadInput(f"{other.path}, line {other.lines[student]}: {error} in {sheet}") from None


def merge_rosters(course: Course, old: Roster, new: Roster) -> Roster:
    """Merge a new roster into the old one.

    The result is in the new roster's format, unless that is a plain CSV and the old one is not.
    """
    base, other = (old, new) if new.lms == "plain" else (new, old)
    ids = {student: student for student in other.students}
    if base.lms != other.lms and other is new:
        ids = {student: _in_terms_of(base, new, student) for student in new.students}
    elif base.lms != other.lms and (strangers := sorted({*old.students} - {*new.students})):
        cause = f"it has other ids than {old.path}, which has {listed(strangers)}"
        cure = "If that roster was a mistake, delete it first"
        raise BadInput(f"{new.path} cannot be merged, because {cause}. {cure}.")
    is_fresh = base is new and base.lms == other.lms
    header = {_meaning(base, i): name for i, name in enumerate(base.header)}
    for i, name in enumerate(other.header):
        if not (is_fresh and _is_the_lms_own(old, i)):
            header.setdefault(_meaning(other, i), name)
    rows = {student: _cells(base, row) for student, row in base.students.items()}
    for student, row in other.students.items():
        cells, own = _cells(other, row), rows.get(ids[student], {})
        if own and base.lms != other.lms:  # the LMS must get back the names that it gave
            ours = {*GROUP, TIME[0], DUE[0]}
            cells = {key: cell for key, cell in cells.items() if key in ours or key not in own}
        rows[ids[student]] = own | cells if other is new else cells | own
    body = [*(_cells(base, row) for row in base.preamble), *rows.values()]
    table = [[cells.get(key, "") for key in header] for cells in body]
    text = table_bytes([*base.title_rows, [*header.values()], *table]).decode()
    return read_roster(course.roster_file, text)


def roster_bytes(roster: Roster) -> bytes:
    rows = [*roster.title_rows, roster.header, *roster.preamble, *roster.students.values()]
    return table_bytes(rows)


def partners_bytes(partners: Mapping[str, str]) -> bytes:
    return table_bytes([["student_id", "group"], *map(list, sorted(partners.items()))])


def save_keeping_the_old(course: Course, path: Path, content: bytes) -> Iterator[str]:
    """Write the roster or the groups, and yield a line that says where any old file now is."""
    if path.exists() and path.read_bytes() != content:
        yield f"{path.name} has changed. The old one is {course.set_aside(path, 'rosters')}."
    write_file(path, content)


def roster_changes(old: Roster, new: Roster, merged: Roster) -> Iterator[str]:
    """Yield a line for the students whom the new roster lacks, and for each time it changes."""
    if old.lms == new.lms and (absent := sorted(old.students.keys() - new.students.keys())):
        cure = f"To drop a student, delete their row from {old.path}"
        yield f"kept, although {new.path.name} lacks them: {', '.join(absent)}. {cure}."
    for student in old.students:
        for what, columns in (("time", TIME), ("due date", DUE)):
            before, after = (roster.value(student, *columns).strip("-") for roster in (old, merged))
            if before and before != after:
                yield f"another {what} for {student}: {after or 'none'}, where it was {before}"


def group_changes(
    before: Mapping[str, PartnerGroup], after: Mapping[str, PartnerGroup]
) -> Iterator[str]:
    """Yield a line for each student whose partners have changed, once there have been groups."""

    def partners(groups: Mapping[str, PartnerGroup], student: str) -> str:
        members = groups[student].members if student in groups else ()
        return ", ".join(member for member in members if member != student) or "nobody"

    for student in sorted({*before, *after}) if before else ():
        if (old := partners(before, student)) != (new := partners(after, student)):
            yield f"regrouped: {student} is with {new}, and was with {old}"
