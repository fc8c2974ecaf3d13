"""Reading the roster, which is an LMS's grade sheet or a plain CSV, and finding students in it."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, cached_property
from pathlib import Path

from assignment2.exceptions import BadInput
from grader.common.tables import read_rows, unescape_formula
from grader.common.times import read_time
from grader.course import Course
from grader.course.lms_formats import FORMATS, PLAIN, LmsFormat

#: The students that each label could mean; None if there is no roster.
Aliases = Mapping[str, set[str]] | None

#: The LMSs' own spellings, which a header is matched to in any letter case.
_SPELLINGS = (
    *("Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Identifier", "Full name"),
    *("LastName", "FirstName", "Integration ID", "Root Account"),
    *("Email address", "Status", "Grade", "Maximum Grade", "Grade can be changed"),
    *("Last modified (submission)", "Last modified (grade)", "Feedback comments"),
    *("OrgDefinedId", "Username", "End-of-Line Indicator", "Last Name", "First Name", "Display ID"),
)
#: The columns that we read, each under any of these names.
GROUP = ("group",)
DUE = ("due date",)
TIME = ("submitted_at", "timestamp", "last modified (submission)", "submission date")
_NAMES = ("student", "full name", "name")
_OTHER_IDS = ("sis user id", "sis login id", "orgdefinedid", "display id", "id number")
_ALIASES = (*PLAIN.id_columns, *_OTHER_IDS, *_NAMES, "email", "email address")
IN_ENGLISH = (
    "If it is Moodle's worksheet in another language, switch Moodle to English, both to download "
    "it and to upload the grades"
)
_EXPECTED = f"an LMS's own sheet of grades, or a column called student_id. {IN_ENGLISH}"


def fold(text: str) -> str:
    """Normalise a name for comparison: its case, its spacing, and how macOS stores accents."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def letters(text: str) -> str:
    """Keep only the letters and digits, so that "Submitted At" and "submitted_at" are the same."""
    return re.sub(r"[\W_]", "", fold(unicodedata.normalize("NFKC", text)))


_letters_of_a_column = cache(letters)


def is_safe_id(student: str) -> bool:
    """True if a student's id can name a folder that nbgrader will find."""
    return bool(re.fullmatch(r"(?!\.)[^/\\*?\[\]\x00-\x1f]{1,100}", student))


@dataclass(frozen=True)
class Roster:
    """A parsed roster. `students` has each student's row, and `lines` has its line number."""

    path: Path
    #: A key of `FORMATS`, or "plain".
    lms: str
    header: list[str]
    #: The rows above the header, such as Sakai's title.
    title_rows: list[list[str]] = field(default_factory=list)
    #: Canvas's rows under the header, such as Points Possible.
    preamble: list[list[str]] = field(default_factory=list)
    students: dict[str, list[str]] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)

    @property
    def format(self) -> LmsFormat:
        return FORMATS.get(self.lms, PLAIN)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {letters(name): i for i, name in reversed([*enumerate(self.header)])}

    def column(self, *names: str) -> int | None:
        """Return the position of the first of these columns that the roster has."""
        found = (self._positions.get(_letters_of_a_column(name)) for name in names)
        return next((position for position in found if position is not None), None)

    def value(self, student: str, *columns: str) -> str:
        """Return a student's cell in the first of these columns. Empty if either is missing."""
        column = self.column(*columns)
        is_here = column is not None and student in self.students
        return self.students[student][column or 0] if is_here else ""

    def _first_and_last(self, student: str) -> list[str]:
        return [self.value(student, "first name"), self.value(student, "last name")]

    def name(self, student: str) -> str:
        """Return a student's full name, or "" if the roster has none."""
        return self.value(student, *_NAMES) or " ".join(self._first_and_last(student)).strip()

    def _read_time(self, student: str, text: str, like: datetime | None = None) -> datetime | None:
        try:
            return read_time(text, like) if text.strip("- ") else None
        except BadInput as error:
            raise BadInput(f"{self.path}, line {self.lines[student]}: {error}") from None

    def submitted_at(self, student: str) -> datetime | None:
        return self._read_time(student, self.value(student, *TIME))

    def grade_column(self, position: int) -> re.Match[str] | None:
        """Match a column's header, if it is one that the LMS takes grades from."""
        pattern = self.format.grade_column
        return re.fullmatch(pattern, self.header[position], re.I) if pattern else None

    def status(self, student: str) -> str:
        """Return what Moodle or Sakai says of the submission, in lower case."""
        if self.lms == "moodle":
            return fold(self.value(student, "status"))
        said = fold(self.value(student, "late submission"))
        return said if self.lms == "sakai" and said in ("late", "on time") else ""

    def is_draft(self, student: str) -> bool:
        return "draft" in self.status(student)

    def due(self, student: str, course_due: datetime) -> datetime | None:
        """Return the student's own due date: an extension in Moodle's status, or an override."""
        status = self.value(student, "status") if self.lms == "moodle" else ""
        found = re.search(r"(?i)extension granted(?: until)?:? *(.*?)( - |$)", status)
        return self._read_time(
            student, found[1] if found else self.value(student, *DUE), course_due
        )

    @cached_property
    def aliases(self) -> dict[str, set[str]]:
        """The students that each id, login, email address or name could mean.

        A group's name means the member whose id sorts first.
        """
        meanings: dict[str, set[str]] = {}
        for student in self.students:
            first, last = self._first_and_last(student)
            names = [f"{last}, {first}", f"{first} {last}"] if first and last else []
            for alias in filter(None, [*(self.value(student, c) for c in _ALIASES), *names]):
                meanings.setdefault(fold(alias).removeprefix("#"), set()).add(student)
        groups = {fold(self.value(s, *GROUP)): {s} for s in sorted(self.students, reverse=True)}
        groups = {name: first for name, first in groups.items() if name and self.lms != "moodle"}
        return groups | meanings | {student: {student} for student in self.students}


def student_called(label: str, aliases: Aliases) -> str:
    """Return the id of the student whom a label means.

    Raise unless there is exactly one. With no roster, the label itself is the id.
    """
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
    """Name the LMS whose sheet has this header, or "plain". Return "" if it is not a roster's."""
    names = set(map(fold, header))
    for lms, known in FORMATS.items():
        if "student_id" in names and "username" in known.id_columns:
            continue  # someone has given these students other ids than their usernames
        if any(signature <= names for signature in known.signatures):
            # A plain CSV can have the name and id columns of Canvas or Blackboard, but no grades.
            has_grades = any(re.fullmatch(known.grade_column, n.strip(), re.I) for n in header)
            own = {"canvas": "section", "blackboard": "last access"}.get(lms)
            if not own or own in names or has_grades:
                return lms
    return "plain" if {*map(letters, names)} & {*map(letters, PLAIN.id_columns)} else ""


def _add_student(roster: Roster, line: int, row: list[str], cell: str) -> None:
    where = f"{roster.path}, line {line}"
    if roster.lms == "plain" and len(row) > 5 and re.fullmatch(r"\D{5,}[ /]\D*\d+", cell):
        has_a_maximum = any(re.fullmatch(r"\d+[.,]00", each) for each in row)
        if has_a_maximum or not is_safe_id(cell):
            raise BadInput(f"{where}: {cell!r} looks like a participant. {IN_ENGLISH}.")
    if not (found := re.fullmatch(roster.format.id_pattern, cell, re.S)):
        raise BadInput(f"{where}: {cell!r} is not a {roster.format.title} id")
    if not is_safe_id(student := unicodedata.normalize("NFC", found[1])):
        raise BadInput(f"{where}: {student!r} cannot be a student's id")
    if student in roster.students:
        raise BadInput(f"{where}: {student} is also on line {roster.lines[student]}")
    roster.students[student], roster.lines[student] = row, line


def read_roster(path: Path, text: str | None = None) -> Roster:
    """Parse a roster file. If `text` is given, parse that, and use `path` only to name it."""
    above, ((first, header), *rows) = read_rows(path, _lms, _EXPECTED, text=text)
    spelling = {fold(name): name for name in _SPELLINGS}
    spelling |= {"org defined id": "OrgDefinedId", "end of line indicator": "End-of-Line Indicator"}
    header = [spelling.get(fold(name), unescape_formula(name.strip())) for name in header]
    while not header[-1]:
        header.pop()
    lms = _lms(header)
    roster = Roster(path, lms, header, above if lms == "sakai" else [])
    key = roster.column(*roster.format.id_columns) or 0
    for name in (fold(header[key]), *GROUP, *DUE, *TIME):
        if [*map(fold, header)].count(name) > 1:
            raise BadInput(f"{path}, line {first}: two columns are called {name}")
    for line, row in rows:
        if any(map(str.strip, row[len(header) :])):
            raise BadInput(f"{path}, line {line}: more cells than the header has columns")
        row = [unescape_formula(cell.strip()) for cell in (row + [""] * len(header))[: len(header)]]
        if lms == "canvas" and not row[key] and not roster.students:
            roster.preamble.append(row)
        elif [*map(fold, row)] != [*map(fold, header)]:  # two sections' files may have been joined
            _add_student(roster, line, row, row[key])
    if not roster.students:
        raise BadInput(f"{path}: there are no students under the header on line {first}")
    return roster


def saved_roster(course: Course) -> Roster | None:
    """Return the roster that `collect` saved in the course, or None if there is none."""
    return read_roster(course.roster_file) if course.roster_file.exists() else None


def column_name(name: str) -> str:
    """Normalise a column's header, so that "Student ID" becomes "student_id"."""
    return re.sub(r"[ -]", "_", fold(name))
