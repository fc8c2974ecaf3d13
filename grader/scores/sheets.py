"""A student's answers as the desk and the feedback show them, stored so that they open at once."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from grader.bank import by_exercise
from grader.course import Course
from grader.files import write_file
from grader.scores.records import Record, handed_in
from grader.submission.account import Account, account_for
from grader.submission.history import with_earlier
from grader.submission.leftovers import Leftover, Style
from grader.submission.pictures import Picture, addresses

_LONGEST, _MOST_SAVED = 50_000, 20


class Passage(BaseModel):
    text: str = ""
    style: Style = Style.PLAIN
    pictures: dict[str, str] = {}
    #: Only its start is here.
    is_cut: bool = False
    #: Where it is: the file that was handed in, and for a leftover the place in that.
    file: str = ""
    place: str = ""


class Answer(Passage):
    covered_by: list[str] = []
    #: The digests of the leftovers that it may be in.
    leftovers: list[str] = []


class Sheet(BaseModel):
    format: Literal[2] = 2
    #: As in the record that it belongs with.
    inputs: str = ""
    digests: dict[str, str] = {}
    answers: dict[str, Answer] = {}
    leftovers: dict[str, Passage] = {}
    #: The file that was graded for each notebook.
    files: dict[str, str] = {}
    #: By notebook and then by file, the answers on which its copies differ.
    rivals: dict[str, dict[str, dict[str, str]]] = {}
    #: By cell, what their own run showed.
    saved: dict[str, list[Passage]] = {}
    #: The words of each personal exercise's case.
    cases: dict[str, str] = {}


def _passage(text: str, style: Style, pictures: Iterable[Picture], file: str) -> Passage:
    shown, is_cut = text[:_LONGEST].encode(errors="replace").decode(), len(text) > _LONGEST
    return Passage(text=shown, style=style, pictures=addresses(pictures), is_cut=is_cut, file=file)


def _leftover(left: Leftover) -> Passage:
    passage = _passage(left.text, left.style, left.pictures, left.file)
    return passage.model_copy(update={"place": left.place})


def _sheet(course: Course, record: Record, account: Account) -> Sheet:
    sheet = Sheet(inputs=record.inputs, digests=record.answers, files=account.files)
    sheet.leftovers = {left.digest: _leftover(left) for left in account.leftovers}
    sheet.saved = {id: [*map(_leftover, own[:_MOST_SAVED])] for id, own in account.saved.items()}
    sheet.cases = {e: case.text for e, case in by_exercise(course.masters, account.cases).items()}
    for name, copies in account.rivals.items():
        sheet.rivals[name] = {
            file: {e: _passage(text, Style.PLAIN, (), file).text for e, text in work.items()}
            for file, work in copies.items()
        }
    for e in course.exercises:
        file = account.files.get(e.notebook, "")
        if written := account.written.get(e.name):
            answer = Answer(**dict(_passage(written.text, Style.MARKDOWN, written.pictures, file)))
            answer.covered_by = list(written.covered_by)
            answer.leftovers = [left.digest for left in written.leftovers]
        else:
            answer = Answer(**dict(_passage(account.answers.get(e.name, ""), Style.CODE, (), file)))
        sheet.answers[e.name] = answer
    return sheet


def _path(course: Course, student: str) -> Path:
    return course.root / "sheets" / f"{student}.json"


def save_sheet(course: Course, student: str, record: Record, account: Account) -> None:
    write_file(_path(course, student), _sheet(course, record, account).model_dump_json().encode())


def load_sheet(course: Course, student: str, record: Record) -> Sheet | None:
    """The answers that a record is about. None if they can no longer be had."""
    with suppress(OSError, ValidationError):
        sheet = Sheet.model_validate_json(_path(course, student).read_bytes())
        if (sheet.inputs, sheet.digests) == (record.inputs, record.answers):
            return sheet
    handed, inputs = handed_in(course, student)
    if record.inputs != inputs:
        return None
    handed = with_earlier(course, student, handed, record.rulings)
    return _sheet(course, record, account_for(course.assignment, handed, record.rulings))
