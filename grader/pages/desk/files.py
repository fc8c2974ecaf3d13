"""Opening a file that was handed in. Whatever it is called, it is shown and never run."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from tornado import web

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.notebooks import Cell
from grader.course import Course
from grader.pages.desk.page import Page
from grader.scores.piles import handle
from grader.scores.records import handed_in, load_record
from grader.scores.sheets import Passage
from grader.submission.account import account_for
from grader.submission.history import earlier_notebooks, with_earlier
from grader.submission.leftovers import Style
from grader.submission.outputs import saved_outputs
from grader.submission.pictures import addresses, embed, read_picture


def _as_passage(cell: Cell, files: Mapping[str, bytes]) -> Passage:
    if cell.is_code:
        return Passage(text=cell.source, style=Style.CODE)
    text, pictures = embed(cell.source, cell.attachments, files)
    return Passage(text=text, style=Style.MARKDOWN, pictures=addresses(pictures))


class FilePage(Page):
    """A file is asked for by its `name`, or by a `left`over in it."""

    def _read(self, course: Course, student: str) -> tuple[str, bytes, Mapping[str, bytes]]:
        handed, name = handed_in(course, student)[0], self.get_argument("name", "", strip=False)
        rulings = load_record(course, student).rulings
        handed = with_earlier(course, student, handed, rulings)
        files = handed.rest | handed.notebooks
        if self.text("left"):
            for left in account_for(course.assignment, handed, rulings).leftovers:
                if left.digest == self.text("left"):
                    return left.file, left.content or files[left.file], handed.rest
        elif earlier := earlier_notebooks(course, student).get(name):
            return name, earlier.path.read_bytes(), handed.rest
        elif name in files:
            return name, files[name], handed.rest
        raise web.HTTPError(404, "That file is no longer in the submission.")

    def _show(self, course: Course, who: str) -> bytes | str:
        if not (student := next((s for s in course.students() if handle(s) == who), "")):
            raise web.HTTPError(404, "There is no such submission.")
        name, content, beside = self._read(course, student)
        with suppress(BadInput):
            cells = [_as_passage(cell, beside) for cell in read_notebook_bytes(name, content).cells]
            outputs = [
                [Passage(text=text, pictures=addresses(pictures)) for text, pictures in own]
                for own in saved_outputs(content)
            ]
            return self.page("notebook", course, cells=zip(cells, outputs, strict=True))
        if picture := read_picture(content):
            shown = Passage(
                text=picture.markdown, style=Style.MARKDOWN, pictures=addresses([picture])
            )
            return self.page("notebook", course, cells=[(shown, [])])
        if content.startswith(b"%PDF"):
            self.set_header("Content-Type", "application/pdf")
            self.set_header("Content-Security-Policy", "script-src 'none'; frame-ancestors 'self'")
        elif b"\0" in content:
            self.set_header("Content-Type", "application/octet-stream")
            self.set_attachment_header(f"{who}{PurePosixPath(name).suffix}")
        else:
            self.set_header("Content-Type", "text/plain; charset=UTF-8")
        return content

    async def get(self, who: str) -> None:
        self.finish(await asyncio.to_thread(self._show, await self.course(), who))
