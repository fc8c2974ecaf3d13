"""Grades as a plain CSV, or as the LMS's own sheet, ready to upload."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

from assignment2.problems import BadInput
from grader.course import Course
from grader.files import write_file
from grader.grades import Standing
from grader.roster import Roster, fold, is_assignment, saved_roster

_NUMBER = re.compile(r"-?\d+([.,]\d+)?|-")


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    formula = cell.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if formula else cell


def _write(path: Path, rows: Iterable[list[str]], separator: str = ",") -> None:
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows(map(_as_text, row) for row in rows)
    write_file(path, text.getvalue().encode())


def _number(value: float | None) -> str:
    return "" if value is None else f"{round(value, 2):g}"


def export_csv(course: Course, standings: Iterable[Standing], path: Path) -> None:
    points = ("auto", "written", "late_penalty", "bonus", "score")
    rows = [
        [
            s.student,
            s.status,
            *(_number(getattr(s, column)) for column in points),
            *map(_number, (course.max_score, s.dev_uas, s.test_uas)),
            "; ".join(s.review + s.notes + s.staff_notes),
        ]
        for s in standings
    ]
    header = ["student_id", "status", *points, "max_score", "dev_uas", "test_uas", "notes"]
    _write(path, [header, *rows])


def _canvas_column(roster: Roster, wanted: str | None) -> int:
    columns = list(filter(is_assignment, roster.header))
    pattern = rf"{re.escape(fold(wanted))}( \(\d+\))?$" if wanted else r"(assignment|a) ?2\b"
    named = [name for name in columns if re.match(pattern, fold(name))]
    if not named and not wanted and len(columns) == 1:  # safe only while it has no grades
        named = columns * (not any(roster.value(s, fold(columns[0])) for s in roster.students))
    if len(named) != 1:
        raise BadInput(f"{roster.path}: which column? Give --column, one of: {', '.join(columns)}")
    return roster.header.index(named[0])


def export_lms(
    course: Course, standings: Iterable[Standing], lms: str, path: Path, column: str | None = None
) -> tuple[int, list[str]]:
    """Write only finished grades, so that an upload changes nothing else.

    Return how many, and a line for each student who was left out or whose grade was adjusted.
    """
    roster = saved_roster(course)
    if not roster or roster.lms != lms:
        raise BadInput(f"this needs {lms}'s own sheet: run `grader collect` with it as --roster")
    header, preamble = roster.header, roster.preamble
    if lms == "canvas":
        # Canvas counts a blank or a stale value in another assignment's column as a change.
        target = _canvas_column(roster, column)
        kept = [*range([*map(is_assignment, header)].index(True)), target]
        possible = [row[target] for row in preamble if fold(row[0]) == "points possible"]
        preamble = [
            ["    Points Possible", *row[1:]]
            for row in preamble
            if fold(row[0]) == "points possible"
        ]
    else:
        target, kept = header.index("Grade"), list(range(len(header)))
        possible = [roster.value(student, "maximum grade") for student in list(roster.students)[:1]]
    out_of = course.max_score
    if possible and possible[0]:
        if not re.fullmatch(r"\d+([.,]\d+)?", possible[0]):
            raise BadInput(f"{roster.path}: the maximum grade {possible[0]!r} is not a number")
        out_of = float(possible[0].replace(",", ".")) or out_of
    commas = any("," in number for number in possible)

    rows, said = [], [f"scaled to the sheet's maximum, {out_of:g}"] * (out_of != course.max_score)
    for s in standings:
        row = list(roster.students.get(s.student, []))
        if not row:
            said.append(f"left out {s.student}: not in the {lms} sheet")
        elif row[target].upper() == "EX":
            said.append(f"left out {s.student}: excused")
        elif s.status != "graded" or s.score is None:
            causes = s.review or (s.notes if s.score is None else ["written answers await a TA"])
            said.append(f"left out {s.student} ({s.status}): {'; '.join(causes)}")
        else:
            grade = s.score * out_of / course.max_score
            if lms == "moodle" and grade > out_of:
                said.append(f"capped {s.student} at {out_of:g}: Moodle would skip {grade:g}")
                grade = out_of
            row[target] = _number(grade).replace(".", "," if commas else ".")
            rows.append(row)
    table = [[row[i] for i in kept] for row in (header, *preamble, *rows)]
    _write(path, table, ";" if commas and lms == "canvas" else ",")
    return len(rows), said
