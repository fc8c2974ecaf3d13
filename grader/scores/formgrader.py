"""The notebooks that a TA sees in Formgrader: answers, leftovers, diagnoses and marking schemes."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import PurePosixPath

from assignment2.notebook.notebooks import Cell, Masters, Notebook, Role
from grader.execution.results import Result
from grader.masters import as_files, shown_in
from grader.regions import split_region
from grader.submission.account import Account
from grader.submission.answers import Written
from grader.submission.leftovers import Leftover, Style
from grader.submission.pictures import Picture, embed, only_attached
from grader.submission.review import describe
from grader.typeset import pieces

LEFT_OVER = "left-over"
_LONGEST = 20_000
#: Formgrader serves a file as the type that its name says, so any other is called text.
_OPENS_SAFELY = (".pdf", ".doc", ".docx", ".odt", ".rtf", ".pptx", ".xlsx", ".heic", ".jpg", ".png")
_STYLE = "<style>.rendered_html img { max-width: 100%; height: auto; border: 0 }</style>"
# The gradebook gives a bonus cell a maximum of 0, so Formgrader's "Full credit" would award 0.
# A bonus test's extra credit belongs to the autograder.
_BONUS_HELP = """**This notebook is extra credit.** Type a written mark in its *extra credit* box.
To change a test's points, use `grader override`.

<style>
.full-credit, .no-credit, .mark-graded, .nbgrader_cell span:has(> .score) { display: none }
.code_cell .extra-credit { pointer-events: none; background: #eee }
</style>"""


def as_text(markdown: str) -> str:
    """Formgrader renders Markdown unfiltered. Here HTML and links are made inert."""
    # An entity would show in code or a formula. There, an invisible joiner makes < no tag.
    markdown = "".join(
        re.sub(r"<(?=[^\s=\d])", "<\u2060" if is_literal else "&lt;", piece)
        for piece, is_literal in pieces(markdown)
    )
    markdown = re.sub(r"\](?=:|\((?!attachment:[\w.% -]+\)))", "] ", markdown)
    commands = r"\\(href|style|class|cssId|require|unicode|mmlToken)"
    return re.sub(commands, r"\\backslash \1", markdown)


def _showing(cell: Cell, markdown: str, pictures: Sequence[Picture]) -> Cell:
    """A picture that is not attached would stop the whole page from rendering."""
    attached = {picture.name: picture.bundle for picture in pictures}
    source = re.sub(
        r"\]\(attachment:(.*?)\)", lambda m: m[0] if m[1] in attached else f"] {m[0][1:]}", markdown
    )
    return cell | {"source": source, "attachments": attached}


def _note(id: str, markdown: str) -> Cell:
    return Cell.new(id[:64], "markdown", markdown)


def _printing(cell: Cell, text: str) -> Cell:
    return cell | {"outputs": [{"output_type": "stream", "name": "stdout", "text": text}]}


def _scheme(model: Cell) -> Cell:
    text, scheme = split_region(model.source, "MARK SCHEME")
    guide = f"**Marking scheme, out of {model.nbgrader['points']:g}**\n\n{scheme}"
    guide, pictures = embed(f"{guide}\n\n**Model answer**\n\n{text}", model.attachments, {})
    quoted = "\n".join(f"> {line}" for line in guide.split("\n"))
    return _showing(_note(f"scheme-{model.id}", ""), only_attached(quoted), pictures)


def _file_of(left: Leftover) -> tuple[str, bytes] | None:
    """A copy to open, of a file or of whatever is too long to show."""
    if not left.content and len(left.text) <= _LONGEST:
        return None
    name = re.sub(r"[^\w.-]", "_", PurePosixPath(left.file).name, flags=re.A)[-60:]
    is_safe = left.content and name.lower().endswith(_OPENS_SAFELY)
    path = f"{LEFT_OVER}/{left.digest[:6]}-{name}{'' if is_safe else '.txt'}"
    return path, left.content or left.text.encode()


def _leftovers(leftovers: Sequence[Leftover]) -> Iterator[Cell]:
    for left in leftovers:
        id, file, text = f"left-{left.digest}", _file_of(left), left.text[:_LONGEST]
        where = as_text(", ".join(filter(None, [left.file, left.place]))).replace("\n", " ")
        link = f" ([open all of it]({file[0]}))" if file else ""
        yield _note(f"{id}-at", f"**Left over:** {where}{link}")
        if left.style is Style.MARKDOWN:
            yield _showing(_note(id, ""), as_text(text), left.pictures)
        elif left.style is Style.CODE:
            yield Cell.new(id, "code", text)
        elif text:
            yield _note(id, f"<pre>{html.escape(text)}</pre>")


def _answer(cell: Cell, answer: Written, blanks: Sequence[str], earlier: str) -> Iterator[Cell]:
    yield _showing(cell, as_text(answer.text) or "*No answer here.*", answer.pictures)
    said = [f"{as_text(earlier[0].upper() + earlier[1:])}."] if earlier else []
    if answer.covered_by:
        said.append(f"The answer to `{'`, `'.join(answer.covered_by)}` may cover this one too.")
    if answer.leftovers:
        said.append(f"It may be among [what is left over](#{LEFT_OVER}).")
    if answer.text and blanks:
        said.append(f"If this also answers `{'`, `'.join(blanks)}`, left blank, mark that too.")
    if said:
        yield _note(f"about-{cell.id}", f"**Note.** {' '.join(said)}")


def _page(
    master: Notebook,
    rebuilt: Notebook,
    result: Result,
    account: Account,
    earlier: Mapping[str, str],
    leftovers: Sequence[Leftover],
) -> Notebook:
    models = {cell.id: cell for cell in master.having(Role.WRITTEN)}
    blanks = [name for name in models if not account.written[name].text]
    cells = [_note("bonus-help", _BONUS_HELP)] if master.bonus else []
    if causes := "".join(f"<li>{html.escape(c)}</li>" for c in describe(result.all_review)):
        sent = "**Grading sent this submission to review.** `grader mark` has the decision."
        cells.append(_note("review", f"{sent}\n\n<ul>{' '.join(causes.split())}</ul>"))
    for cell in rebuilt.cells:
        if cell.role is Role.TEST:
            said = [result.tests[cell.exercise].diagnosis or "✓ passed", earlier.get(cell.exercise)]
            cells.append(_printing(cell, "\n".join(filter(None, said))))
        elif cell.role is Role.WRITTEN:
            cells += _answer(cell, account.written[cell.id], blanks, earlier.get(cell.id, ""))
            cells += _leftovers([left for left in leftovers if left.near == cell.id])
            cells.append(_scheme(models[cell.id]))
        elif cell.get("attachments"):
            text, pictures = embed(cell.source, shown_in(cell.source, cell.attachments), {})
            cells.append(_showing(cell, only_attached(text), pictures))
        elif cell.role is not Role.DEMO:
            cells.append(cell)
    if leftovers:
        under = "Anything that the student put under a question is shown there."
        heading = f'<a id="{LEFT_OVER}"></a>\n\n## What else they handed in\n\n{under}'
        cells.append(_note(LEFT_OVER, heading))
        cells += _leftovers([left for left in leftovers if left.near not in models])
    return rebuilt | {"cells": [*cells, _note("picture-style", _STYLE)]}


def marking_files(
    masters: Masters, account: Account, result: Result, earlier: Mapping[str, str]
) -> dict[str, bytes]:
    """Every page with a question has the leftovers. `earlier` has the marks of older answers."""
    asking = [name for name, m in masters.items() if m.having(Role.WRITTEN)] or [*masters][:1]
    pages = {}
    for name, master in masters.items():
        leftovers = account.leftovers if name in asking else []
        pages[name] = _page(master, account.notebooks[name], result, account, earlier, leftovers)
    return as_files(pages) | dict(filter(None, map(_file_of, account.leftovers)))
