"""Marking in a spreadsheet: exporting the written answers to a CSV, and importing their marks."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from grader.common.tables import number, read_number, read_table, table_bytes, unescape_formula
from grader.course import Course
from grader.course.output_files import allow_replacing, write_output
from grader.course.roster import column_name, fold
from grader.course.source_notebooks import Exercise
from grader.pages.questions import questions
from grader.scores.answer_groups import is_for_marking
from grader.scores.events import QUIZ, QUIZ_MARKS, Marker, MarkEvent
from grader.scores.marks import Mark, check_points
from grader.scores.override import StaleEdit, comment_events, refuse_if_stale, subject_version
from grader.scores.standings import Standing, set_by_hand, standing_of, standings
from grader.scores.store import open_store
from grader.scores.stored_answers import StoredAnswers, load_stored_answers
from grader.scores.stored_class import StoredClass

_COLUMNS = ("student_id", "question", "points", "comment")
_TO_READ = ("out_of", "answer", "version", "rubric", "prompt", "model_answer")
#: A spreadsheet's cell holds 32,767 characters.
_LONGEST, _MOST_FAULTS = 30_000, 20


class Imported(NamedTuple):
    """A summary of an import: how many marks changed, and which replaced a TA's mark."""

    changed: int
    #: A line for each TA's mark that the file has changed.
    replaced: list[str]


def _points(mark: Mark) -> float | None:
    return None if mark.unmarked else mark.points


def _checksum(points: float | None, comment: str) -> str:
    """Return a digest of a row's points and comment, which shows whether the row was edited.

    It starts with a letter so that a spreadsheet does not take it for a number.
    """
    return f"m{digest(number(points), comment.split())[:8]}"


def _text(stored_answers: StoredAnswers | None, question: str) -> str:
    """Return an answer and its extra material as the text of one spreadsheet cell."""
    if not stored_answers:
        return "[Run `grader grade`, and export again.]"
    answer = stored_answers.answers[question]
    parts = [answer.text]
    for extra in (e for key, e in stored_answers.extras.items() if key in answer.extras or e.pages):
        where = ", ".join(filter(None, [extra.file, extra.place]))
        parts.append(f"[Also handed in: {where}] {extra.text or 'Open it at the desk.'}")
    text = re.sub(
        r"!\[picture\]\(attachment:\w+\)", "[A picture: see the desk.]", "\n\n".join(parts)
    )
    return text.strip() if len(text) < _LONGEST else f"{text[:_LONGEST]} [The desk has more.]"


def _rubric(e: Exercise) -> str:
    scale = e.rubric.scale(e.points)
    items = (f"({number(item.points * scale)}) {item.text}" for item in e.rubric.items)
    return "\n".join([e.rubric.guidance, *items]).strip()


def export_marks(course: Course, path: Path) -> int:
    """Write a CSV with a row for each written answer, and return the number of rows.

    The rows go question by question, and partners share a row. The prompt and the model answer are
    long, so only a question's first row has them.
    """
    everyone, asked = filter(is_for_marking, standings(course)), questions(course)
    rows: dict[str, dict[object, list[str]]] = {e.name: {} for e in course.exercises if e.written}
    for s in everyone:
        stored_answers = load_stored_answers(course, s.student, s.record)
        for e in (e for e in course.exercises if e.written and e.name in s.marks):
            mark, question = s.marks[e.name], asked[e.name]
            seen = f"a{subject_version(course, s, e.name)}-{_checksum(_points(mark), mark.comment)}"
            row = [s.student, e.name, number(_points(mark)), mark.comment, number(e.points)]
            row += [_text(stored_answers, e.name), seen, _rubric(e)]
            row += ["", ""] if rows[e.name] else [question.prompt.markdown, question.model.markdown]
            rows[e.name].setdefault((s.group or s.student, s.record.answers[e.name]), row)
    table = [row for own in rows.values() for row in own.values()]
    content = table_bytes([[*_COLUMNS, *_TO_READ], *table])
    write_output(course, path, content, "If it has marks, import it first. Or else rename it.")
    return len(table)


def _rows(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Yield each row's line number and cells by column. Cells with no column go under ""."""

    def is_header(row: list[str]) -> bool:
        return set(_COLUMNS[:3]) <= set(map(column_name, row))

    (first, header), *rows = read_table(path, is_header, f"the columns {', '.join(_COLUMNS)}", True)
    names = [column_name(name) for name in header]
    for name in (name for name in (*_COLUMNS, "version") if names.count(name) > 1):
        raise BadInput(f"{path}, line {first}: two columns are called {name}")
    for line, row in rows:
        if [column_name(cell) for cell in row] != names:
            cells = [unescape_formula(cell.strip()) for cell in row] + [""] * len(names)
            named = dict(zip(names, cells, strict=False))
            yield line, named | {"": named.get("", "") + "".join(cells[len(names) :])}


def _named(kind: str, text: str, names: Mapping[str, list[str]]) -> str:
    """Return the student id or question name that `text` means, or raise `BadInput`.

    The match is loose, since a spreadsheet may have changed its case or taken it for a number.
    """
    found = names.get(_loosely(text), [])
    if text not in found and len(found) != 1:
        raise BadInput(f"{text!r} is not {kind}")
    return text if text in found else found[0]


def _loosely(text: str) -> str:
    """Normalise a name's case, and a number's leading zeros and trailing ".0"."""
    return re.sub(r"^0*(\d+)([.,]0+)?$", r"\1", fold(text))


def _by_spelling(names: list[str]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(_loosely(name), []).append(name)
    return spellings


class _Import:
    """The events that a file's rows would add, collected before any is stored."""

    def __init__(self, stored: StoredClass, marker: Marker) -> None:
        self.stored, self.marker = stored, marker
        self.questions = {e.name: e for e in stored.course.exercises if e.written}
        self.questions[QUIZ] = Exercise(QUIZ, "", "", QUIZ_MARKS, written=True, bonus=False)
        self.spellings = _by_spelling([*self.questions])
        self.students = _by_spelling(stored.students)
        self.standing = cache(partial(standing_of, stored))
        #: The first (line, value) given for each answer and column, to catch rows that disagree.
        self.messages: dict[object, tuple[int, str]] = {}
        self.events: list[MarkEvent] = []
        self.replaced: list[str] = []

    def _read(self, row: Mapping[str, str]) -> tuple[Standing, Exercise, float | None]:
        if row[""]:
            raise BadInput(
                "it has more cells than the header has columns; quote a cell with a comma"
            )
        student = _named("a student of this course", row["student_id"], self.students)
        kind = f"a written question. Those are: {', '.join(self.questions)}"
        e = self.questions[_named(kind, row["question"], self.spellings)]
        points = read_number(row["points"])
        check_points(e.name, points, e.points)
        return self.standing(student), e, points and round(points, 2)

    def _on_the_quiz(self, s: Standing, points: float | None, comment: str) -> list[MarkEvent]:
        """Build the event for a quiz row. No points means absent, whatever the comment says."""
        given = set_by_hand(s, QUIZ)
        if points is None or (given and (s.quiz, given.comment) == (points, comment)):
            return []
        if given and s.quiz != points:
            self.replaced.append(f"{s.student}, {QUIZ}: {s.quiz:g} -> {points:g}")
        about = {"student": s.student, "what": QUIZ, "out_of": QUIZ_MARKS}
        return [self.marker.event(points=points, comment=comment, **about)]

    def _on_an_answer(
        self,
        s: Standing,
        e: Exercise,
        points: float | None,
        comment: str,
        seen: str,
        has_comments: bool,
    ) -> list[MarkEvent]:
        """Build the events for an answer's row, and refuse a change if the row is out of date."""
        if not s.record.is_graded or e.name not in s.marks:
            raise BadInput(f"{s.student} is not graded: run `grader grade`")
        mark, new = s.marks[e.name], []
        if points is not None and points != _points(mark):
            about = {"student": s.owner, "what": e.name, "answer": s.record.answers[e.name]}
            new.append(self.marker.event(points=points, out_of=e.points, **about))
            if mark.by_hand:
                self.replaced.append(f"{s.student}, {e.name}: {mark.points:g} -> {points:g}")
        if comment or (seen and has_comments):  # only an exported row can erase one
            new += comment_events(s, e.name, comment, self.marker)
        try:
            if new and seen:
                refuse_if_stale(self.stored.course, s, e.name, seen[1:])
        except StaleEdit as error:
            cure = "Export again to see it, or empty this row's version to overrule that."
            raise BadInput(f"{error} {cure}") from None
        return new

    def take(self, line: int, row: Mapping[str, str]) -> None:
        """Check one row and collect its events. A row that was not edited is skipped."""
        (s, e, points), comment = self._read(row), row.get("comment", "")
        seen, _, checksum = fold(row.get("version", "")).partition("-")
        if checksum == _checksum(points, comment) or (points is None and not comment and not seen):
            return
        if e.name == QUIZ:
            new, key = self._on_the_quiz(s, points, comment), (s.student, QUIZ)
        else:
            new = self._on_an_answer(s, e, points, comment, seen, "comment" in row)
            key = str(s.group or s.student), f"{e.name} {s.record.answers[e.name]}"
        for column, value in (("points", number(points)), ("comment", comment)):
            if value and self.messages.setdefault((*key, column), (line, value))[1] != value:
                first = self.messages[*key, column][0]
                raise BadInput(f"line {first} says something else about {s.student}'s {e.name}")
        self.events += new


def import_marks(course: Course, path: Path, marker: Marker) -> Imported:
    """Import a CSV's marks, or none if any row is faulty. Empty `points` leave a mark as it is."""
    rows, faults, content = list(_rows(path)), [], path.read_bytes()
    with open_store(course) as store:
        stored = StoredClass(store)
        for student in stored.submitted:  # reading their files takes a while, and needs no lock
            stored.inputs(student)
        with store.locked():
            found = _Import(stored, marker)
            for line, row in rows:
                try:
                    found.take(line, row)
                except BadInput as error:
                    about = f"{row['student_id']}, {row['question']}"
                    faults.append(f"{path}, line {line}: {about}: {error}")
            if faults:
                more = [f"and {len(faults) - _MOST_FAULTS} more"] if faults[_MOST_FAULTS:] else []
                raise BadInput("\n".join(["nothing was imported.", *faults[:_MOST_FAULTS], *more]))
            store.add(found.events)
    allow_replacing(course, content)  # its marks are in the store now
    changed = {(event.student, event.what) for event in found.events}
    return Imported(len(changed), [*dict.fromkeys(found.replaced)])
