"""Filling in an LMS's grade sheet: which column takes the grades, and which students to skip."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from assignment2.exceptions import BadInput
from grader.common.tables import number, read_number, table_bytes
from grader.course.roster import Roster, fold

_USUAL_TITLE = re.compile(r"(assignment|a) ?2")
#: What stands in a cell that has no grade yet.
_NO_GRADE = ("", "-", "n/a", "needs grading", "in progress")
_SECOND_UPLOAD = (
    "Moodle skips a grade that has changed there since this worksheet was downloaded. For a second "
    "upload, tick the box that allows updating such records, or collect with a new worksheet."
)


def _choose_the_column(roster: Roster, wanted: str | None) -> int:
    """Return the position of the grade column whose whole title is `wanted`.

    With no `wanted`, choose the column titled like "Assignment 2", or the only grade column if it
    is empty or untitled.
    """
    found = {i: roster.grade_column(i) for i in range(len(roster.header))}
    titles = {i: match.groupdict().get("title") for i, match in found.items() if match}
    if not titles:
        raise BadInput(f"{roster.path} has no column for points. Download the sheet with one.")
    if wanted:
        named = [
            i for i, t in titles.items() if fold(wanted) in map(fold, (t or "", roster.header[i]))
        ]
    else:
        named = [i for i, t in titles.items() if t is None or _USUAL_TITLE.fullmatch(fold(t))]
        cells = (row[i] for i in titles for row in roster.students.values())
        if len(titles) == 1 and all(fold(cell) in _NO_GRADE for cell in cells):
            named = [*titles]
    if len(named) != 1:
        choices = "".join(f"\n  {roster.header[i]}" for i in titles)
        raise BadInput(f"{roster.path}: which column? Give --column with a title from:{choices}")
    return named[0]


@dataclass(frozen=True)
class GradeSheet:
    """An LMS's roster, with the column that the grades go in."""

    roster: Roster
    #: The position of the column that takes the grades.
    target: int

    @classmethod
    def from_roster(cls, roster: Roster, column: str | None) -> "GradeSheet":
        """Choose the roster's grade column: the one titled `column`, if that is given."""
        if roster.lms == "moodle" and roster.column("scale") is not None:
            cure = "Set its grade's type to Point, and collect with a new worksheet"
            raise BadInput(
                f"{roster.path}: Moodle grades this by a scale, and skips numbers. {cure}."
            )
        return cls(roster, _choose_the_column(roster, column))

    @property
    def _points_possible(self) -> list[list[str]]:
        return [row for row in self.roster.preamble if "points possible" in map(fold, row)]

    @property
    def _maximum_text(self) -> str:
        roster = self.roster
        found = roster.grade_column(self.target)
        in_rows = (roster.value(student, "maximum grade") for student in roster.students)
        texts = [found and found.groupdict().get("maximum"), *in_rows]
        return next(
            filter(None, [*(row[self.target] for row in self._points_possible), *texts]), ""
        )

    @property
    def maximum(self) -> float | None:
        """The most points that the LMS allows in the column, or None if the sheet does not say."""
        try:
            return read_number(self._maximum_text)
        except BadInput as error:
            raise BadInput(f"{self.roster.path}: the maximum grade {error}") from None

    def grade_of(self, student: str) -> str:
        """Return the grade that the LMS had when the sheet was downloaded. Empty if it had none."""
        cell = self.roster.students[student][self.target]
        with suppress(BadInput):
            return number(read_number(cell))
        return "" if fold(cell) in _NO_GRADE else cell

    def why_skipped(self, student: str) -> str:
        """Say why a grade for this student should not go to the LMS. Empty if it should."""
        cell = fold(self.roster.students[student][self.target])
        if cell in ("ex", "exempt"):
            return "excused"
        if cell == "n/a":
            return f"{self.roster.format.title} has N/A, since the work is not assigned to them"
        if fold(self.roster.value(student, "grade can be changed")) == "no":
            return "their grade is locked or overridden in Moodle, which would skip it"
        return ""

    def advice(self, our_maximum: float) -> list[str]:
        """Return what the TA should know before uploading the sheet."""
        if self.roster.lms == "moodle":
            return [_SECOND_UPLOAD]
        unknown = f"The sheet gives no maximum, so check that the LMS's is {our_maximum:g}."
        return [] if self._maximum_text else [unknown]

    def filled(self, grades: Mapping[str, float]) -> bytes:
        """Return the sheet with these students' rows alone, and with no other grade or comment."""
        roster, has_commas = self.roster, "," in self._maximum_text
        wanted = roster.format.returned_columns
        kept = [
            i
            for i, name in enumerate(map(fold, roster.header))
            if i == self.target or (name in wanted if wanted else name != "feedback comments")
        ]
        rows = [roster.header]
        for row in self._points_possible:  # Canvas knows this row by its indented label
            rows.append(
                [
                    "    Points Possible",
                    *("" if fold(c) == "points possible" else c for c in row[1:]),
                ]
            )
        for student, grade in grades.items():
            rows.append(row := list(roster.students[student]))
            row[self.target] = number(grade).replace(".", "," if has_commas else ".")
        # Sakai counts its lines: the title, an empty one, and then the header.
        above = [roster.title_rows[0] if roster.title_rows else [""], [""]] * (
            roster.lms == "sakai"
        )
        separator = ";" if has_commas and roster.lms == "canvas" else ","
        return table_bytes([*above, *([row[i] for i in kept] for row in rows)], separator)
