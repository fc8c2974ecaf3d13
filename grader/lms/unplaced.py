"""unplaced.csv: the files and folders of a download that `collect` could give to no student.

A TA types an id beside each, or `none`, and collects again. Until then it may be anyone's work.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from grader.common.files import write_file
from grader.common.tables import read_table, table_bytes, unescape_formula
from grader.course import Course
from grader.course.roster import column_name, fold

FILE = "unplaced.csv"
_COLUMNS = ["file", "student_id", "cause"]


class Unplaced(NamedTuple):
    """A row of unplaced.csv."""

    #: What the TA has typed: a student's id, or `none`.
    owner: str = ""
    cause: str = ""

    @property
    def is_nobodys(self) -> bool:
        return fold(self.owner) == "none"


def read_unplaced(course: Course) -> dict[str, Unplaced]:
    """Return the rows, by the name that each has at the top of its download."""

    def is_header(row: list[str]) -> bool:
        return {*_COLUMNS[:2]} <= {*map(column_name, row)}

    if not (path := course.root / FILE).exists():
        return {}
    (_, header), *rows = read_table(path, is_header, "the columns file and student_id", True)
    named = (
        dict(zip(map(column_name, header), map(unescape_formula, row), strict=False))
        for _, row in rows
    )
    return {
        r.get("file", ""): Unplaced(r.get("student_id", "").strip(), r.get("cause", ""))
        for r in named
    }


def awaiting_an_owner(course: Course) -> list[str]:
    """List the files and folders that are still unplaced, apart from those marked `none`."""
    return [name for name, row in read_unplaced(course).items() if not row.is_nobodys and row.cause]


def update_unplaced(
    course: Course, tops: Collection[str], faults: Iterable[tuple[str, str]]
) -> None:
    """Update unplaced.csv after collecting a download.

    `tops` are the names at the top of the download, and `faults` has (path, cause) for each file
    with no owner. A row whose file has been placed loses its cause, and keeps the TA's choice for
    next time.
    """
    before, causes = read_unplaced(course), {path.partition("/")[0]: why for path, why in faults}
    rows = {name: row._replace(cause="") if name in tops else row for name, row in before.items()}
    for name in causes.keys() & tops:
        rows[name] = Unplaced(before.get(name, Unplaced()).owner, causes[name])
    if (rows := {name: row for name, row in rows.items() if any(row)}) != before:
        table = [[name, *row] for name, row in sorted(rows.items())]
        write_file(course.root / FILE, table_bytes([_COLUMNS, *table]))
