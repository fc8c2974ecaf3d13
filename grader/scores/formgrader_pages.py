"""Building the notebooks that Formgrader shows: answers, extra material, diagnoses, rubrics."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from assignment2.notebook.notebooks import Cell, Notebook, Role, SourceNotebooks
from grader.common.typeset import pieces
from grader.course.regions import split_region
from grader.course.source_notebooks import as_files, attachments_used
from grader.execution.results import Result
from grader.submission.answers import WrittenAnswer
from grader.submission.extras import ExtraMaterial, Style
from grader.submission.parsed import ParsedSubmission
from grader.submission.pictures import Picture, embed, only_attached
from grader.submission.review_messages import describe

_EXTRAS = "extra-material"
_LONGEST = 20_000
#: Formgrader serves a file as the type that its name implies, so other files get ".txt" added.
_OPENS_SAFELY = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".xlsx", ".heic", ".jpg", ".png")
# When a save is refused, Formgrader only leaves its "saving" icon up, so this adds a message.
_STYLE = """<style>
.rendered_html img { max-width: 100%; height: auto; border: 0 }
@keyframes appear { to { visibility: visible } }
.save-icon.glyphicon-refresh { display: inline-block !important; opacity: 1 !important }
.save-icon.glyphicon-refresh::after {
  content: "Not saved. This may have been marked elsewhere: copy what you typed, and reload.";
  position: fixed; top: 0; left: 0; right: 0; z-index: 9999; padding: 1em; font: 16px sans-serif;
  background: #fdd; color: black; visibility: hidden; animation: appear 0s 4s forwards
}
</style>"""
# The gradebook gives a bonus cell a maximum of 0, so Formgrader's "Full credit" would award 0.
# A bonus test's extra credit belongs to the autograder.
_BONUS_HELP = """**This notebook is extra credit.** Type a written mark in its *extra credit* box.
To change a test's points, use `grader override`.

<style>
.full-credit, .no-credit, .mark-graded, .nbgrader_cell span:has(> .score) { display: none }
.code_cell .extra-credit { pointer-events: none; background: #eee }
</style>"""


def sanitise_markdown(markdown: str) -> str:
    """Return Markdown with its HTML and links disabled, since Formgrader renders it unfiltered."""
    # Code and formulas would show "&lt;" literally, so there an invisible joiner breaks the tag.
    markdown = "".join(
        re.sub(r"<(?=[^\s=\d])", "<\u2060" if is_literal else "&lt;", piece)
        for piece, is_literal in pieces(markdown)
    )
    markdown = re.sub(r"\](?=:|\((?!attachment:[\w.% -]+\)))", "] ", markdown)
    commands = r"\\(href|style|class|cssId|require|unicode|mmlToken)"
    return re.sub(commands, r"\\backslash \1", markdown)


def _showing(cell: Cell, markdown: str, pictures: Sequence[Picture]) -> Cell:
    """Return the cell with this Markdown as its source and these pictures attached.

    A link to a picture that is not attached is disabled, as it would stop the page from rendering.
    """
    attached = {picture.name: picture.bundle for picture in pictures}
    source = re.sub(
        r"\]\(attachment:(.*?)\)", lambda m: m[0] if m[1] in attached else f"] {m[0][1:]}", markdown
    )
    return cell | {"source": source, "attachments": attached}


def _note(id: str, markdown: str) -> Cell:
    return Cell.new(id[:64], "markdown", markdown)


def _printing(cell: Cell, text: str) -> Cell:
    return cell | {"outputs": [{"output_type": "stream", "name": "stdout", "text": text}]}


def _rubric(model: Cell) -> Cell:
    """Return a cell that quotes a question's rubric and model answer."""
    text, rubric = split_region(model.source, "MARK SCHEME")
    guide = f"**Rubric, out of {model.nbgrader['points']:g}**\n\n{rubric}"
    guide, pictures = embed(f"{guide}\n\n**Model answer**\n\n{text}", model.attachments, {})
    quoted = "\n".join(f"> {line}" for line in guide.split("\n"))
    return _showing(_note(f"rubric-{model.id}", ""), only_attached(quoted), pictures)


def _file_of(extra: ExtraMaterial) -> tuple[str, bytes] | None:
    """Return the path and content of a copy to open, for a file or a text too long to show."""
    if not extra.content and len(extra.text) <= _LONGEST:
        return None
    name = re.sub(r"[^\w.-]", "_", PurePosixPath(extra.file).name, flags=re.A)[-60:]
    is_safe = extra.content and name.lower().endswith(_OPENS_SAFELY)
    path = f"{_EXTRAS}/{extra.digest[:6]}-{name}{'' if is_safe else '.txt'}"
    return path, extra.content or extra.text.encode()


def _extras(extras: Sequence[ExtraMaterial]) -> Iterator[Cell]:
    for extra in extras:
        id, file, text = f"extra-{extra.digest}", _file_of(extra), extra.text[:_LONGEST]
        where = sanitise_markdown(", ".join(filter(None, [extra.file, extra.place]))).replace(
            "\n", " "
        )
        link = f" ([open all of it]({file[0]}))" if file else ""
        yield _note(f"{id}-at", f"**Also handed in:** {where}{link}")
        if extra.style is Style.MARKDOWN:
            yield _showing(_note(id, ""), sanitise_markdown(text), extra.pictures)
        elif extra.style is Style.CODE:
            yield Cell.new(id, "code", text)
        elif text:
            yield _note(id, f"<pre>{html.escape(text)}</pre>")


def _answer(cell: Cell, answer: WrittenAnswer, earlier: str) -> Iterator[Cell]:
    """Yield a written answer's cell, then any note about an earlier mark or extra material."""
    yield _showing(cell, sanitise_markdown(answer.text) or "*No answer here.*", answer.pictures)
    said = [f"{sanitise_markdown(earlier[0].upper() + earlier[1:])}."] if earlier else []
    if answer.extras:
        said.append(f"The answer may be in [what else they handed in](#{_EXTRAS}).")
    if said:
        yield _note(f"about-{cell.id}", f"**Note.** {' '.join(said)}")


def _page(
    name: str,
    source_notebook: Notebook,
    result: Result,
    parsed: ParsedSubmission,
    earlier: Mapping[str, str],
) -> Notebook:
    """Return the notebook that Formgrader shows for one of a student's notebooks."""
    models, rebuilt = (
        {cell.id: cell for cell in source_notebook.having(Role.WRITTEN)},
        parsed.notebooks[name],
    )
    cells = [_note("bonus-help", _BONUS_HELP)] if source_notebook.bonus else []
    if causes := "".join(f"<li>{html.escape(c)}</li>" for c in describe(result.all_review)):
        sent = "**Grading sent this submission to review.** `grader mark` has the decision."
        cells.append(_note("review", f"{sent}\n\n<ul>{' '.join(causes.split())}</ul>"))
    for cell in rebuilt.cells:
        if cell.role is Role.TEST:
            said = [result.tests[cell.exercise].diagnosis or "✓ passed", earlier.get(cell.exercise)]
            cells.append(_printing(cell, "\n".join(filter(None, said))))
        elif cell.role is Role.WRITTEN:
            cells += _answer(cell, parsed.written[cell.id], earlier.get(cell.id, ""))
            cells.append(_rubric(models[cell.id]))
        elif cell.get("attachments"):
            text, pictures = embed(cell.source, attachments_used(cell.source, cell.attachments), {})
            cells.append(_showing(cell, only_attached(text), pictures))
        elif cell.role is not Role.DEMO:
            cells.append(cell)
    beside = (extra for question in models for extra in parsed.written[question].extras)
    if models and (extras := {extra.digest: extra for extra in (*beside, *parsed.extras)}):
        cells.append(_note(_EXTRAS, f'<a id="{_EXTRAS}"></a>\n\n## What else they handed in'))
        cells += _extras([*extras.values()])
    return rebuilt | {"cells": [*cells, _note("style", _STYLE)]}


def marking_files(
    source_notebooks: SourceNotebooks,
    parsed: ParsedSubmission,
    result: Result,
    earlier: Mapping[str, str],
) -> dict[str, bytes]:
    """Return a student's Formgrader notebooks and the files that they link to, by path.

    `earlier` describes, for each exercise, any mark that an earlier answer was given.
    """
    pages = {
        name: _page(name, each, result, parsed, earlier) for name, each in source_notebooks.items()
    }
    return as_files(pages) | dict(filter(None, map(_file_of, parsed.extras)))
