"""Who is in the class: a Canvas gradebook, a Moodle grading worksheet, or a plain CSV."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.tables import read_date, read_table

#: The students that each label could mean; None if there is no roster.
Aliases = Mapping[str, set[str]] | None

#: The LMSs' own spellings, which a header is matched to in any letter case.
_KNOWN = (
    *("Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Identifier", "Full name"),
    *("LastName", "FirstName", "Integration ID", "Root Account"),
    *("Email address", "Status", "Grade", "Maximum Grade", "Grade can be changed"),
    *("Last modified (submission)", "Last modified (grade)", "Feedback comments"),
)
_IDS = ("student_id", "student id", "id", "username", "login")
_NAMES = ("student", "full name", "name")
_ALIASES = (*_IDS, *_NAMES, "sis user id", "sis login id", "email", "email address")
_TIMES = ("submitted_at", "submitted at", "timestamp", "last modified (submission)")
_EXPECTED = (
    "Canvas's Student, ID and Section; Moodle's Identifier and Grade (in English); or a column "
    "called student_id"
)


def fold(text: str) -> str:
    """For comparing names: without case, spacing, or the difference in how macOS stores accents."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def is_assignment(column: str) -> bool:
    """Whether a Canvas column holds an assignment's grades."""
    return bool(re.fullmatch(r".* \(\d+\)", column))


def is_safe_id(student: str) -> bool:
    """Whether it can name a folder that nbgrader will find."""
    return bool(re.fullmatch(r"(?!\.)[^/\\*?\[\]\x00-\x1f]{1,100}", student))


@dataclass(frozen=True)
class Roster:
    path: Path
    lms: str
    header: list[str]
    #: Canvas's rows under the header, such as Points Possible.
    preamble: list[list[str]]
    students: dict[str, list[str]]
    lines: dict[str, int]

    def value(self, student: str, *columns: str) -> str:
        """From the first of these columns that the roster has."""
        row = dict(zip(map(fold, self.header), self.students[student], strict=True))
        return next((row[column].strip() for column in columns if column in row), "")

    def name(self, student: str) -> str:
        """Empty if the roster has none."""
        if student not in self.students:
            return ""
        parts = (self.value(student, column) for column in ("firstname", "lastname"))
        return self.value(student, *_NAMES) or " ".join(parts).strip()

    def time(self, student: str) -> str:
        return self.value(student, *_TIMES).strip("-")

    def _date(self, student: str, text: str, due: datetime) -> datetime:
        try:
            return read_date(text, due)
        except BadInput as error:
            raise BadInput(f"{self.path}, line {self.lines[student]}: {error}") from None

    def submitted_at(self, student: str, due: datetime) -> datetime | None:
        return self._date(student, text, due) if (text := self.time(student)) else None

    def _status(self, student: str) -> str:
        is_known = self.lms == "moodle" and student in self.students
        return self.value(student, "status") if is_known else ""

    def is_draft(self, student: str) -> bool:
        return "draft" in fold(self._status(student))

    def extension(self, student: str, due: datetime) -> datetime | None:
        """Moodle joins the parts of a status with " - "."""
        found = re.search(
            r"(?i)extension granted(?: until)?:? *(.*?)( - |$)", self._status(student)
        )
        return self._date(student, found[1], due) if found else None

    def aliases(self) -> dict[str, set[str]]:
        """The students that each id, login, address and name could mean. A group's is its first."""
        meanings: dict[str, set[str]] = {}
        for student in self.students:
            first, last = self.value(student, "firstname"), self.value(student, "lastname")
            names = [f"{last}, {first}", f"{first} {last}"] if first and last else []
            for alias in filter(None, [*(self.value(student, c) for c in _ALIASES), *names]):
                meanings.setdefault(fold(alias), set()).add(student)
        groups = {fold(self.value(s, "group")): {s} for s in sorted(self.students, reverse=True)}
        groups = {name: first for name, first in groups.items() if name and self.lms == "plain"}
        return groups | meanings | {student: {student} for student in self.students}


def student_called(label: str, aliases: Aliases) -> str:
    if aliases is None:
        if not is_safe_id(label):
            raise BadInput(f"{label!r} cannot be a student's id")
        return unicodedata.normalize("NFC", label)
    found = aliases.get(label) or aliases.get(fold(label), set())
    if len(found) > 1:
        raise BadInput(f"{label} could be any of {', '.join(sorted(found))}")
    if not found:
        raise BadInput(f"{label} is not on the roster")
    return min(found)


def _lms(header: list[str]) -> str:
    names = set(map(fold, header))
    if {"identifier", "grade"} <= names:
        return "moodle"
    is_named = "student" in names or {"lastname", "firstname"} <= names
    if is_named and "id" in names and ("section" in names or any(map(is_assignment, names))):
        return "canvas"
    return "plain" if names & set(_IDS) else ""


def read_roster(path: Path) -> Roster:
    (first, header), *rows = read_table(path, _lms, _EXPECTED)
    spelling = {fold(name): name for name in _KNOWN}
    header = [spelling.get(fold(name), name.strip()) for name in header]
    while not header[-1]:
        header.pop()
    roster, folded = Roster(path, _lms(header), header, [], {}, {}), list(map(fold, header))
    keys = {"moodle": ["identifier"], "canvas": ["id"]}.get(roster.lms, _IDS)
    key = next(name for name in keys if name in folded)
    if folded.count(key) > 1:
        raise BadInput(f"{path}, line {first}: two columns are called {key}")
    for line, row in rows:
        if any(map(str.strip, row[len(header) :])):
            raise BadInput(f"{path}, line {line}: more cells than the header has columns")
        row = [cell.strip() for cell in (row + [""] * len(header))[: len(header)]]
        student = unicodedata.normalize("NFC", row[folded.index(key)])
        if roster.lms == "canvas" and not student and not roster.students:
            roster.preamble.append(row)
            continue
        if roster.lms != "plain":
            if not (number := re.fullmatch(r"\D*(\d+)(\.0)?", student)):
                raise BadInput(f"{path}, line {line}: {student!r} is not a {roster.lms} id")
            student = number[1]
        if not is_safe_id(student):
            raise BadInput(f"{path}, line {line}: {student!r} cannot be a student's id")
        if student in roster.students:
            other = roster.lines[student]
            raise BadInput(f"{path}, line {line}: {student} is also on line {other}")
        roster.students[student], roster.lines[student] = row, line
    if not roster.students:
        raise BadInput(f"{path}: there are no students under the header on line {first}")
    return roster


def saved_roster(course: Course) -> Roster | None:
    return read_roster(course.roster_file) if course.roster_file.exists() else None


def column_name(name: str) -> str:
    return re.sub(r"[ -]", "_", fold(name))
