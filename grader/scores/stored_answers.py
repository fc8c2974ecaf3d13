"""Each student's answers, stored in sheets/ID.json so that the desk and feedback open quickly."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from grader.common.files import write_file
from grader.course import Course
from grader.course.case_bank import by_exercise
from grader.scores.records import StudentRecord, handed_in
from grader.submission.extras import ExtraMaterial, Style
from grader.submission.history import with_earlier
from grader.submission.parsed import ParsedSubmission, parse_submission
from grader.submission.pictures import Picture, data_urls
from grader.submission.scans import count_pages

_LONGEST, _MOST_SAVED = 50_000, 20


class ShownText(BaseModel):
    """An answer, a cell's output or a piece of extra material, ready to show on a page."""

    text: str = ""
    style: Style = Style.PLAIN
    pictures: dict[str, str] = {}
    #: True if the text was too long, and only its start is stored.
    is_cut: bool = False
    #: The file that was handed in, and for extra material the place in that.
    file: str = ""
    place: str = ""
    #: For a PDF or a photo, how many pages the desk can show.
    pages: int = 0


class ShownAnswer(ShownText):
    #: The digests of the extra material that may hold all or part of this answer.
    extras: list[str] = []


class StoredAnswers(BaseModel):
    """Everything that pages show from one student's submission."""

    format: Literal[2] = 2
    #: Copies of the record's `inputs` and `answers`, to check that this file is up to date.
    inputs: str = ""
    digests: dict[str, str] = {}
    answers: dict[str, ShownAnswer] = {}
    extras: dict[str, ShownText] = {}
    #: The answers that a later submission has replaced, by digest.
    earlier: dict[str, ShownText] = {}
    #: The file that was graded for each notebook.
    files: dict[str, str] = {}
    #: The answers that differ between copies of a notebook, by notebook, file and exercise.
    differing_answers: dict[str, dict[str, dict[str, str]]] = {}
    #: The outputs saved from the student's own run, by cell id.
    saved: dict[str, list[ShownText]] = {}
    #: The text of the student's case for each personal exercise.
    cases: dict[str, str] = {}
    #: The student's statement of the help that they used.
    help: str = ""


def _shown_text(text: str, style: Style, pictures: Iterable[Picture], file: str) -> ShownText:
    shown, is_cut = text[:_LONGEST].encode(errors="replace").decode(), len(text) > _LONGEST
    return ShownText(
        text=shown, style=style, pictures=data_urls(pictures), is_cut=is_cut, file=file
    )


def _extra(extra: ExtraMaterial) -> ShownText:
    if extra.is_a_scan:
        return ShownText(file=extra.file, place=extra.place, pages=count_pages(extra.content))
    passage = _shown_text(extra.text, extra.style, extra.pictures, extra.file)
    return passage.model_copy(update={"place": extra.place})


def _stored_answers(
    course: Course, record: StudentRecord, parsed: ParsedSubmission
) -> StoredAnswers:
    stored_answers = StoredAnswers(inputs=record.inputs, digests=record.answers, files=parsed.files)
    stored_answers.help = parsed.help[:_LONGEST]
    beside = (extra for written in parsed.written.values() for extra in written.extras)
    extras = {extra.digest: extra for extra in (*parsed.extras, *beside)}
    stored_answers.extras = {key: _extra(extra) for key, extra in extras.items()}
    stored_answers.saved = {
        id: [*map(_extra, own[:_MOST_SAVED])] for id, own in parsed.saved.items()
    }
    stored_answers.cases = {
        e: case.text for e, case in by_exercise(course.source_notebooks, parsed.cases).items()
    }
    for name, copies in parsed.differing_answers.items():
        stored_answers.differing_answers[name] = {
            file: {e: _shown_text(text, Style.PLAIN, (), file).text for e, text in work.items()}
            for file, work in copies.items()
        }
    for e in course.exercises:
        file = parsed.files.get(e.notebook, "")
        if written := parsed.written.get(e.name):
            answer = ShownAnswer(
                **dict(_shown_text(written.text, Style.MARKDOWN, written.pictures, file))
            )
            answer.extras = [extra.digest for extra in written.extras]
        else:
            answer = ShownAnswer(
                **dict(_shown_text(parsed.answers.get(e.name, ""), Style.CODE, (), file))
            )
        stored_answers.answers[e.name] = answer
    return stored_answers


def _path(course: Course, student: str) -> Path:
    return course.root / "sheets" / f"{student}.json"


def _stored(course: Course, student: str) -> StoredAnswers:
    with suppress(OSError, ValidationError):
        return StoredAnswers.model_validate_json(_path(course, student).read_bytes())
    return StoredAnswers()


def save_stored_answers(
    course: Course, student: str, record: StudentRecord, parsed: ParsedSubmission
) -> None:
    """Write a student's answers to sheets/ID.json, keeping any replaced answers in `earlier`."""
    old, new = _stored(course, student), _stored_answers(course, record, parsed)
    replaced = old.digests.items() - new.digests.items()
    new.earlier = old.earlier | {key: old.answers[e] for e, key in replaced if e in old.answers}
    write_file(_path(course, student), new.model_dump_json().encode())


def read_submission(course: Course, student: str, copies: dict[str, str]) -> ParsedSubmission:
    """Read a student's files as they are now, with the copies that a TA has chosen."""
    handed = with_earlier(course, student, handed_in(course, student)[0], copies)
    return parse_submission(course.assignment, handed, copies)


def load_stored_answers(
    course: Course, student: str, record: StudentRecord
) -> StoredAnswers | None:
    """Return the answers that were graded for a record, from sheets/ or else the submission.

    Return None if the stored answers are out of date and the student's files have changed too.
    """
    stored_answers = _stored(course, student)
    if stored_answers.answers and (stored_answers.inputs, stored_answers.digests) == (
        record.inputs,
        record.answers,
    ):
        return stored_answers
    if record.inputs != handed_in(course, student)[1]:
        return None
    return _stored_answers(course, record, read_submission(course, student, record.copies))
