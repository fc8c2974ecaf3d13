"""Marking in a spreadsheet: the written answers out to a CSV, and their marks back in."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from grader.course import Course
from grader.masters import Exercise
from grader.outputs import allow_replacing, write_output
from grader.roster import column_name, fold
from grader.scores.ledger import Ledger, open_ledger
from grader.scores.log import Act, Entry, Mark, Marker, check_points, mark_for
from grader.scores.partners import is_for_marking, whose_work
from grader.scores.records import Record, load_record, recorded_students
from grader.scores.sheets import Sheet, load_sheet
from grader.tables import number, read_number, read_table, table_bytes, unquoted

_COLUMNS = ("student_id", "question", "points", "comment")
#: A spreadsheet's cell holds 32,767 characters.
_LONGEST, _MOST_FAULTS = 30_000, 20


class Imported(NamedTuple):
    changed: int
    #: A line for each mark by hand that the file has changed.
    replaced: list[str]


def _points(mark: Mark) -> float | None:
    return None if mark.unmarked else mark.points


def _version(e: Exercise, answer: str, points: float | None, comment: str) -> tuple[str, str]:
    """Of the answer and of its mark. The letters keep a spreadsheet from reading a number."""
    return f"a{digest(answer, e.points)[:8]}", f"m{digest(number(points), comment.split())[:8]}"


def _text(sheet: Sheet | None, question: str) -> str:
    if not sheet:
        return "[Run `grader grade`, and export again.]"
    answer = sheet.answers[question]
    parts = [answer.text, *(f"[From {q}] {sheet.answers[q].text}" for q in answer.covered_by)]
    for left in (sheet.leftovers[key] for key in answer.leftovers):
        parts.append(f"[Left over in {left.file}] {left.text}")
    text = re.sub(
        r"!\[picture\]\(attachment:\w+\)", "[A picture: see the desk.]", "\n\n".join(parts)
    )
    return text.strip() if len(text) < _LONGEST else f"{text[:_LONGEST]} [The desk has more.]"


def export_marks(course: Course, path: Path) -> int:
    """A row for each written answer, question by question. Partners share theirs."""
    rows: dict[str, list[list[str]]] = {e.name: [] for e in course.exercises if e.written}
    with open_ledger(course) as ledger:
        found = {student: ledger.read(student) for student in recorded_students(course)}
    seen = set()
    for student, (record, entries) in found.items():
        if not is_for_marking(student, record, entries, ledger.groups):
            continue
        sheet = load_sheet(course, student, record)
        for e in (e for e in course.exercises if e.written and e.name in record.answers):
            answer = record.answers[e.name]
            if (key := (ledger.with_partners(student)[0], e.name, answer)) in seen:
                continue
            seen.add(key)
            mark = mark_for(entries, record, e, answer)
            version = "-".join(_version(e, answer, _points(mark), mark.comment))
            shown = number(_points(mark)), mark.comment, number(e.points), _text(sheet, e.name)
            rows[e.name].append([student, e.name, *shown, version])
    table = [row for own in rows.values() for row in own]
    content = table_bytes([[*_COLUMNS, "out_of", "answer", "version"], *table])
    write_output(course, path, content, "If it has marks, import it first. Or else rename it.")
    return len(table)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    def is_header(row: list[str]) -> bool:
        return set(_COLUMNS[:3]) <= set(map(column_name, row))

    (first, header), *rows = read_table(path, is_header, f"the columns {', '.join(_COLUMNS)}", True)
    names = [column_name(name) for name in header]
    for name in (name for name in (*_COLUMNS, "version") if names.count(name) > 1):
        raise BadInput(f"{path}, line {first}: two columns are called {name}")
    for line, row in rows:
        if [column_name(cell) for cell in row] != names:
            cells = [unquoted(cell.strip()) for cell in row] + [""] * len(names)
            named = dict(zip(names, cells, strict=False))
            yield line, named | {"": named.get("", "") + "".join(cells[len(names) :])}


def _named(kind: str, text: str, names: Mapping[str, list[str]]) -> str:
    """A spreadsheet may have changed its letter case, or taken it for a number."""
    found = names.get(_loosely(text), [])
    if text not in found and len(found) != 1:
        raise BadInput(f"{text!r} is not {kind}")
    return text if text in found else found[0]


def _loosely(text: str) -> str:
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", fold(text))


def _by_spelling(names: list[str]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(_loosely(name), []).append(name)
    return spellings


class _Import:
    def __init__(self, ledger: Ledger, marker: Marker) -> None:
        self.ledger, self.marker, course = ledger, marker, ledger.course
        self.questions = {e.name: e for e in course.exercises if e.written}
        self.spellings = _by_spelling([*self.questions])
        self.students = _by_spelling([*{*recorded_students(course), *ledger.groups}])
        self.submitted, self.owner = set(course.students()), cache(self._owner)
        self.known: dict[str, tuple[Record, list[Entry]]] = {}
        #: By answer, which partners share, and by column: the first line that fills it, and how.
        self.said: dict[tuple[str, str, str], dict[str, tuple[int, str]]] = {}
        self.entries: list[Entry] = []
        self.replaced: list[str] = []

    def _stored(self, student: str) -> tuple[Record, list[Entry]]:
        if student not in self.known:
            record = load_record(self.ledger.course, student)
            self.known[student] = record, self.ledger.take_in(student, record)
        return self.known[student]

    def _owner(self, student: str) -> str:
        if not (group := self.ledger.groups.get(student)):
            return student
        found = {member: self._stored(member) for member in group.members}
        return whose_work(self.ledger.course, student, group, found, self.submitted)[0]

    def _read(self, row: Mapping[str, str]) -> tuple[str, Exercise, float | None]:
        if row[""]:
            raise BadInput(
                "it has more cells than the header has columns; quote a cell with a comma"
            )
        student = _named("a student with a submission", row["student_id"], self.students)
        kind = f"a written question. Those are: {', '.join(self.questions)}"
        e = self.questions[_named(kind, row["question"], self.spellings)]
        points = read_number(row["points"])
        check_points(e.name, points, e.points)
        return student, e, points and round(points, 2)

    def take(self, line: int, row: Mapping[str, str]) -> None:
        (student, e, points), comment = self._read(row), row.get("comment", "")
        version = tuple(filter(None, fold(row.get("version", "")).split("-")))
        if not version:  # an exported row is for the answer in it, even if that is now set aside
            student = self.owner(student)
        record, entries = self._stored(student)
        answer = record.answers.get(e.name, "")
        said = self.said.setdefault((self.ledger.with_partners(student)[0], e.name, answer), {})
        for column, value in (("points", number(points)), ("comment", comment)):
            if value and said.setdefault(column, (line, value))[1] != value:
                first = said[column][0]
                raise BadInput(f"line {first} says something else about {student}'s {e.name}")
        is_untouched = version[1:] == _version(e, "", points, comment)[1:]
        if is_untouched or (points is None and not comment and not version):
            return
        if not record.is_graded or e.name not in record.answers:
            raise BadInput(f"{student} is not graded: run `grader grade`")
        mark, about = mark_for(entries, record, e, answer), {"student": student, "what": e.name}
        new = []
        if points is not None and points != _points(mark):
            new.append(self.marker.entry(points=points, out_of=e.points, answer=answer, **about))
            if mark.by_hand:
                self.replaced.append(f"{student}, {e.name}: {mark.points:g} -> {points:g}")
        may_erase = version and "comment" in row
        if comment.split() != mark.comment.split() and (comment or may_erase):
            new.append(self.marker.entry(act=Act.COMMENT, comment=comment, answer=answer, **about))
        now = _version(e, answer, _points(mark), mark.comment)
        if new and version and version != now:
            what = "answer, or its weight," if version[0] != now[0] else "mark"
            cure = "Export again to see it, or empty this row's version to overrule that."
            raise BadInput(f"{student}'s {what} has changed since the export. {cure}")
        self.entries += new


def import_marks(course: Course, path: Path, marker: Marker) -> Imported:
    """All of the rows, or none. An empty `points` leaves a mark as it is."""
    rows, faults, content = list(_rows(path)), [], path.read_bytes()
    with open_ledger(course) as ledger, ledger.locked():
        found = _Import(ledger, marker)
        for line, row in rows:
            try:
                found.take(line, row)
            except BadInput as error:
                faults.append(
                    f"{path}, line {line}: {row['student_id']}, {row['question']}: {error}"
                )
        if faults:
            more = [f"and {len(faults) - _MOST_FAULTS} more"] if faults[_MOST_FAULTS:] else []
            raise BadInput("\n".join(["nothing was imported.", *faults[:_MOST_FAULTS], *more]))
        ledger.record(found.entries)
    allow_replacing(course, content)  # its marks are in the log now
    changed = {(entry.student, entry.what) for entry in found.entries}
    return Imported(len(changed), [*dict.fromkeys(found.replaced)])
