"""Reading each exercise's title, prompt and model answer from the source notebooks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from markupsafe import Markup

from assignment2.notebook.notebooks import Cell, Notebook, Role
from grader.common.typeset import typeset
from grader.course import Course
from grader.course.regions import as_answered
from grader.course.source_notebooks import attachments_used
from grader.submission.pictures import data_urls, embed

_HEADING = re.compile(r"^(#+) +(.*?)(?: *\([\d.]+ points?\))? *$", re.M)


@dataclass(frozen=True)
class Text:
    """Markdown, with its pictures as (name, data URL) pairs."""

    markdown: str
    pictures: tuple[tuple[str, str], ...]

    @property
    def html(self) -> Markup:
        return _typeset(self)


@lru_cache(256)
def _typeset(text: Text) -> Markup:
    return typeset(text.markdown, dict(text.pictures))


@dataclass(frozen=True)
class Question:
    """An exercise as the notebook asks it."""

    title: str
    #: The text cell's content before the exercise's heading, and then the content after it.
    background: Text
    prompt: Text
    #: The model answer. Empty for code, whose model answer only `grader solutions` gives out.
    model: Text


def _text(markdown: str, cell: Cell) -> Text:
    shown, pictures = embed(markdown, attachments_used(markdown, cell.get("attachments", {})), {})
    return Text(shown.strip(), tuple(data_urls(pictures).items()))


def _asked(source_notebook: Notebook) -> Iterator[tuple[str, Question]]:
    """Yield the name and the question of each exercise in a notebook.

    The question is the last text cell before the answer cell or, if there is none, before the test.
    """
    headings, text, seen = dict[int, str](), Cell.new("", "markdown", ""), set()
    for cell in source_notebook.cells:
        if cell.role is Role.TEXT:
            text = cell
            for hashes, words in _HEADING.findall(re.sub(r"(?s)```.*?```", "", cell.source)):
                headings = {n: h for n, h in headings.items() if n < len(hashes)}
                headings[len(hashes)] = words
        elif cell.role in (Role.ANSWER, Role.WRITTEN, Role.TEST) and cell.exercise not in seen:
            seen.add(cell.exercise)
            *_, last = None, *_HEADING.finditer(text.source)
            start, end = last.span() if last else (0, 0)
            model = "" if cell.is_code else as_answered(cell.source)
            title = " · ".join(words for level, words in headings.items() if level > 1)
            parts = _text(text.source[:start], text), _text(text.source[end:], text)
            yield cell.exercise, Question(title or cell.exercise, *parts, _text(model, cell))


def questions(course: Course) -> dict[str, Question]:
    """Return every exercise's question, by the exercise's name."""
    return {
        name: asked
        for notebook in course.source_notebooks.values()
        for name, asked in _asked(notebook)
    }
