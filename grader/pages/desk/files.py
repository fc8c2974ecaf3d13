"""The desk's pages that show a submitted file. No file is ever run, whatever its name."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from tornado import web

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.notebooks import Cell
from grader.course import Course
from grader.pages.desk.page import Page, student_in
from grader.scores.answer_groups import LiveClass, student_token
from grader.scores.records import handed_in
from grader.scores.standings import Standing
from grader.scores.stored_answers import ShownText, load_stored_answers, read_submission
from grader.submission.extras import Style
from grader.submission.history import earlier_notebooks
from grader.submission.outputs import saved_outputs
from grader.submission.pictures import data_urls, embed, read_picture
from grader.submission.scans import draw_page, is_a_pdf

_GONE = "That file is no longer in the submission."


def _as_passage(cell: Cell, files: Mapping[str, bytes]) -> ShownText:
    if cell.is_code:
        return ShownText(text=cell.source, style=Style.CODE)
    text, pictures = embed(cell.source, cell.attachments, files)
    return ShownText(text=text, style=Style.MARKDOWN, pictures=data_urls(pictures))


def _file_of_extra(course: Course, s: Standing, key: str) -> tuple[str, bytes]:
    """Return the name and content of the file that holds the extra material with digest `key`."""
    stored_answers, (handed, inputs) = (
        load_stored_answers(course, s.student, s.record),
        handed_in(course, s.student),
    )
    if inputs != s.record.inputs:
        raise web.HTTPError(404, "This student's files have changed. Run `grader grade`.")
    name = (
        stored_answers.extras[key].file if stored_answers and key in stored_answers.extras else ""
    )
    if content := (handed.rest | handed.notebooks).get(name):
        return name, content
    for extra in read_submission(course, s.student, s.record.copies).extras:
        if extra.digest == key and extra.content:  # it is attached to a notebook
            return extra.file, extra.content
    raise web.HTTPError(404, _GONE)


class _StudentsFile(Page):
    async def owner(self, who: str) -> tuple[Course, Standing]:
        """Return the course, and a standing with only the record, for the student token `who`."""

        def find(live: LiveClass) -> tuple[Course, Standing]:
            student = student_in(live, live.by_token.get(who, "")).student
            return live.course, Standing(student, live.stored.record(student))

        return await self.run_locked(find)


class ScanPage(_StudentsFile):
    """One page of a PDF, or a photo, as a JPEG."""

    async def get(self, who: str, key: str, number: str) -> None:
        course, s = await self.owner(who)
        turns = int(self.text("turns")) if self.text("turns") in ("1", "2", "3") else 0
        content = (await asyncio.to_thread(_file_of_extra, course, s, key))[1]
        if not (page := await asyncio.to_thread(draw_page, content, int(number), turns)):
            raise web.HTTPError(404, "That page cannot be drawn. Open the file itself.")
        self.set_header("Cache-Control", "private, max-age=86400")  # `key` is its file's digest
        self.set_header("Content-Type", "image/jpeg")
        self.finish(page)


class FilePage(_StudentsFile):
    """One submitted file, chosen by its `name` or by the digest of `extra` material in it."""

    def _read(self, course: Course, s: Standing) -> tuple[str, bytes]:
        if self.text("extra"):
            return _file_of_extra(course, s, self.text("extra"))
        handed, name = handed_in(course, s.student)[0], self.get_argument("name", "", strip=False)
        if earlier := earlier_notebooks(course, s.student).get(name):
            return name, earlier.path.read_bytes()
        if name not in (files := handed.rest | handed.notebooks):
            raise web.HTTPError(404, _GONE)
        return name, files[name]

    def _show(self, course: Course, s: Standing) -> bytes | str:
        (name, content), beside = self._read(course, s), handed_in(course, s.student)[0].rest
        with suppress(BadInput):
            cells = [_as_passage(cell, beside) for cell in read_notebook_bytes(name, content).cells]
            outputs = [
                [ShownText(text=text, pictures=data_urls(pictures)) for text, pictures in own]
                for own in saved_outputs(content)
            ]
            return self.page("notebook", course, cells=zip(cells, outputs, strict=True))
        if picture := read_picture(content):
            shown = ShownText(
                text=picture.markdown, style=Style.MARKDOWN, pictures=data_urls([picture])
            )
            return self.page("notebook", course, cells=[(shown, [])])
        if is_a_pdf(content):
            self.set_header("Content-Type", "application/pdf")
            self.set_header("Content-Security-Policy", "script-src 'none'; frame-ancestors 'self'")
        elif b"\0" in content:
            self.set_header("Content-Type", "application/octet-stream")
            self.set_attachment_header(f"{student_token(s.student)}{PurePosixPath(name).suffix}")
        else:
            self.set_header("Content-Type", "text/plain; charset=UTF-8")
        return content

    async def get(self, who: str) -> None:
        self.finish(await asyncio.to_thread(self._show, *await self.owner(who)))
