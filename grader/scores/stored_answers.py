"""A student's answers as the desk and the feedback show them, stored so that they open at once."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from grader.common.files import write_file
from grader.course import Course
from grader.course.case_bank import by_exercise
from grader.scores.records import Record, handed_in
from grader.submission.extras import Extra, Style
from grader.submission.history import with_earlier
from grader.submission.parsed import Account, account_for
from grader.submission.pictures import Picture, addresses
from grader.submission.scans import count_pages

_LONGEST, _MOST_SAVED = 50_000, 20


class Passage(BaseModel):
    text: str = ""
    style: Style = Style.PLAIN
    pictures: dict[str, str] = {}
    #: Only its start is here.
    is_cut: bool = False
    #: The file that was handed in, and for extra material the place in that.
    file: str = ""
    place: str = ""
    #: For a PDF or a photo, how many pages the desk can show.
    pages: int = 0


class Answer(Passage):
    #: The digests of the extra material that may hold it, or part of it.
    extras: list[str] = []


class Sheet(BaseModel):
    format: Literal[2] = 2
    #: As in the record that it belongs with.
    inputs: str = ""
    digests: dict[str, str] = {}
    answers: dict[str, Answer] = {}
    extras: dict[str, Passage] = {}
    #: By their digests, the answers that a later submission has replaced.
    earlier: dict[str, Passage] = {}
    #: The file that was graded for each notebook.
    files: dict[str, str] = {}
    #: By notebook and then by file, the answers on which its copies differ.
    rivals: dict[str, dict[str, dict[str, str]]] = {}
    #: By cell, what their own run showed.
    saved: dict[str, list[Passage]] = {}
    #: The words of each personal exercise's case.
    cases: dict[str, str] = {}
    #: What they say of the help that they used.
    help: str = ""


def _passage(text: str, style: Style, pictures: Iterable[Picture], file: str) -> Passage:
    shown, is_cut = text[:_LONGEST].encode(errors="replace").decode(), len(text) > _LONGEST
    return Passage(text=shown, style=style, pictures=addresses(pictures), is_cut=is_cut, file=file)


def _extra(extra: Extra) -> Passage:
    if extra.is_a_scan:
        return Passage(file=extra.file, place=extra.place, pages=count_pages(extra.content))
    passage = _passage(extra.text, extra.style, extra.pictures, extra.file)
    return passage.model_copy(update={"place": extra.place})


def _sheet(course: Course, record: Record, account: Account) -> Sheet:
    sheet = Sheet(inputs=record.inputs, digests=record.answers, files=account.files)
    sheet.help = account.help[:_LONGEST]
    beside = (extra for written in account.written.values() for extra in written.extras)
    extras = {extra.digest: extra for extra in (*account.extras, *beside)}
    sheet.extras = {key: _extra(extra) for key, extra in extras.items()}
    sheet.saved = {id: [*map(_extra, own[:_MOST_SAVED])] for id, own in account.saved.items()}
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
            answer.extras = [extra.digest for extra in written.extras]
        else:
            answer = Answer(**dict(_passage(account.answers.get(e.name, ""), Style.CODE, (), file)))
        sheet.answers[e.name] = answer
    return sheet


def _path(course: Course, student: str) -> Path:
    return course.root / "sheets" / f"{student}.json"


def _stored(course: Course, student: str) -> Sheet:
    with suppress(OSError, ValidationError):
        return Sheet.model_validate_json(_path(course, student).read_bytes())
    return Sheet()


def save_sheet(course: Course, student: str, record: Record, account: Account) -> None:
    old, new = _stored(course, student), _sheet(course, record, account)
    replaced = old.digests.items() - new.digests.items()
    new.earlier = old.earlier | {key: old.answers[e] for e, key in replaced if e in old.answers}
    write_file(_path(course, student), new.model_dump_json().encode())


def read_submission(course: Course, student: str, copies: dict[str, str]) -> Account:
    """Read a student's files as they are now, with the copies that a TA has chosen."""
    handed = with_earlier(course, student, handed_in(course, student)[0], copies)
    return account_for(course.assignment, handed, copies)


def load_sheet(course: Course, student: str, record: Record) -> Sheet | None:
    """Return the answers that a record is about. None if they can no longer be had."""
    sheet = _stored(course, student)
    if sheet.answers and (sheet.inputs, sheet.digests) == (record.inputs, record.answers):
        return sheet
    if record.inputs != handed_in(course, student)[1]:
        return None
    return _sheet(course, record, read_submission(course, student, record.copies))
