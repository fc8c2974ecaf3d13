"""Extra material: the prose, pictures and documents that a student added, outside their answers.

It is what remains of a submission without every version of the handout, the written answers in
their own cells, and code. Comments and sentences inside code count as prose, but only for the
questions of that notebook.
"""

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum, auto
from functools import cached_property
from typing import Any

from assignment2.exceptions import BadInput
from assignment2.notebook.cells import questions_of
from assignment2.notebook.copies import Submission, names_file, read_notebook_bytes
from assignment2.notebook.files import RECEIPT, HandedIn, digest
from assignment2.notebook.notebooks import Cell, Role, SourceNotebooks, cells_in
from assignment2.notebook.statements import parse, span
from assignment2.notebook.variants import typed_names
from grader.course.handout_history import HandoutHistory, lines_of, plain
from grader.submission.outputs import BEST_FIRST, html_text, outputs_by_cell, read_output
from grader.submission.pictures import (
    Picture,
    as_string,
    contents_of,
    embed,
    own_words,
    picture_in,
    read_picture,
)
from grader.submission.scans import is_a_pdf

#: The cell in which students say what help they used. It answers no question.
HELP_CELL = "help_used"
_PRODUCED = re.compile(rf"(.*/)?(\w+\.predicted\.conllu|{RECEIPT})")


class Style(StrEnum):
    MARKDOWN = auto()
    CODE = auto()
    PLAIN = auto()


@dataclass(frozen=True)
class ExtraMaterial:
    """One piece of extra material, such as a cell, an output, a picture or a whole file."""

    #: The file that it is in, and where in that.
    file: str
    place: str = ""
    text: str = ""
    style: Style = Style.PLAIN
    pictures: Sequence[Picture] = ()
    #: The bytes for a TA to open, if this is a whole file.
    content: bytes = b""
    #: If set, it can answer only the questions of this notebook.
    notebook: str = ""
    #: The written question that it is under, if any.
    question: str = ""

    @cached_property
    def digest(self) -> str:
        return digest(own_words(self.text), [p.name for p in self.pictures] or self.content)

    def is_part_of(self, answer: str) -> bool:
        """True if this is a cell that was gathered into the written answer with this text."""
        return bool(self.question) and self.style is Style.MARKDOWN and self.text in answer

    @property
    def is_a_scan(self) -> bool:
        """True if it is a whole PDF or photo."""
        is_a_photo = self.content and any("svg" not in picture.kind for picture in self.pictures)
        return bool(is_a_photo) or is_a_pdf(self.content)


def own_files(
    source_notebooks: SourceNotebooks, handout_history: HandoutHistory, handed: HandedIn
) -> dict[str, bytes]:
    """Return the files that are neither from the handout nor made by its code, notebooks first."""
    code = "\n".join(
        cell.source for each in source_notebooks.values() for cell in each.cells if cell.is_code
    )
    return handed.notebooks | {
        file: content
        for file, content in handed.rest.items()
        if not _PRODUCED.fullmatch(file)
        and not names_file(code, file.split("/")[-1])
        and not handout_history.has_file(content)
    }


def text_of(content: bytes) -> str:
    """Return the text of a text file or a web page. Empty for any other kind of file."""
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text or is_a_pdf(content):
        return ""
    return html_text(text) if re.search(r"<(html|p|div)\b", text[:2000], re.I) else text


def _prose_lines(source: str) -> set[int]:
    """Return the numbers of the lines that have a comment, a docstring, a sentence or LaTeX."""
    nodes = [inner for node in parse(source) for inner in ast.walk(node)]
    alone = [node.value for node in nodes if isinstance(node, ast.Expr)]
    strings: list[Any] = [n for n in nodes if isinstance(getattr(n, "value", None), str)]
    prose = (n for n in strings if n in alone or re.search(r"\S\s+\S+\s+\S|\\", n.value))
    lines = enumerate(source.split("\n"))
    comments = {number for number, line in lines if re.search(r"#.*\w|^%%(latex|markdown)", line)}
    # "So, it is y" and "U @ (y_hat - y)" are valid Python, but they call and assign nothing.
    idle = (n for n in alone if not any(isinstance(inner, ast.Call) for inner in ast.walk(n)))
    phrases: list[Any] = [n for n in idle if len(ast.unparse(n).split()) > 2]
    return comments.union(*map(span, [*prose, *phrases]))


class _Finder:
    """Finds the extra material in a submission's files, by leaving out all that is known."""

    def __init__(
        self,
        source_notebooks: SourceNotebooks,
        handout_history: HandoutHistory,
        handed: HandedIn,
        work: Submission,
    ) -> None:
        self.files, self.code_answers = handed.rest, set(work.answers.values())
        in_place = [p.cell for parts in work.parts.values() for p in parts if p.is_in_place]
        models = cells_in(source_notebooks, Role.ANSWER)
        named = (statement for statement, _ in typed_names(work.own_code)[:1])
        self.known = handout_history.lines | lines_of(cell.source for cell in (*in_place, *models))
        self.known |= lines_of(ast.get_source_segment(s.source, s.node) or "" for s in named)
        cells = [cell for notebook in source_notebooks.values() for cell in notebook.cells]
        self.question_of = {cell.id: "" for cell in cells} | questions_of(cells)
        self.passed_over = {
            id for own in handout_history.retired(source_notebooks).values() for id in own
        }
        self.passed_over = self.passed_over - self.question_of.keys() | {HELP_CELL}
        self.notebook_of = {
            file: name for name, own in work.differing_answers.items() for file in own
        }
        self.graded = set(work.files.values())
        self.notebook_of |= {file: name for name, file in work.files.items()}
        shown = (embed(cell.source, cell.attachments, self.files)[1] for cell in in_place)
        self.pictures = {picture.name for pictures in shown for picture in pictures}
        for cell in cells:
            self.pictures |= {p.name for p in map(picture_in, cell.attachments.values()) if p}

    def _own_lines(self, text: str) -> dict[int, str]:
        lines = enumerate(text.split("\n"))
        return {number: line for number, line in lines if plain(line) not in self.known}

    def _own_part(self, text: str) -> str:
        """Return the student's lines, or all if most are theirs: one alone may make no sense."""
        own = self._own_lines(text)
        return text if 2 * len(own) >= len(lines_of([text])) else "\n".join(own.values())

    def _markdown(
        self, at: ExtraMaterial, text: str, attachments: dict[str, Any]
    ) -> Iterator[ExtraMaterial]:
        shown, pictures = embed(self._own_part(text), attachments, self.files)
        for picture in (picture for picture in pictures if picture.name in self.pictures):
            shown = shown.replace(picture.markdown, "")
        pictures = [picture for picture in pictures if picture.name not in self.pictures]
        if shown.strip():
            yield replace(at, text=shown, style=Style.MARKDOWN, pictures=pictures)
        for name, bundle in attachments.items():
            for content in contents_of(bundle) if not picture_in(bundle) else ():
                yield ExtraMaterial(as_string(name), f"in {at.file}", content=content)

    def _code(self, at: ExtraMaterial, source: str) -> Iterator[ExtraMaterial]:
        """Yield the prose in a code cell. One that is neither Python nor an answer is all prose."""
        own, prose = self._own_lines(source), _prose_lines(source)
        is_text = source.startswith("%%") or not (parse(source) or source in self.code_answers)
        if lines := [line for number, line in own.items() if is_text or number in prose]:
            notebook = self.notebook_of.get(at.file, "")
            yield replace(at, text="\n".join(lines), style=Style.CODE, notebook=notebook)

    def _cell(
        self, at: ExtraMaterial, cell: Cell, outputs: list[dict[str, Any]]
    ) -> Iterator[ExtraMaterial]:
        yield from self._code(at, cell.source) if cell.is_code else ()
        yield from self._markdown(at, "" if cell.is_code else cell.source, cell.attachments)
        at = replace(at, place=f"the output of {at.place}")
        for data, kind, text in map(read_output, outputs if self._own_lines(cell.source) else ()):
            if contents_of(data):
                yield from self._markdown(at, "", {"output": data})
            elif kind in BEST_FIRST[:3]:
                yield from self._markdown(at, html_text(text) if kind == "text/html" else text, {})

    def _document(self, file: str, content: bytes) -> Iterator[ExtraMaterial]:
        at = ExtraMaterial(file, content=content)
        if picture := read_picture(content):
            if picture.name not in self.pictures:
                yield replace(at, text=picture.markdown, style=Style.MARKDOWN, pictures=[picture])
        elif not (text := text_of(content)):
            yield from [at] if content else []
        elif file.endswith(".py") and parse(text):
            yield from self._code(at, text)
        elif re.search(r"\w", rest := self._own_part(text)):
            yield replace(at, text=rest)

    def extras_in(self, file: str, content: bytes) -> Iterator[ExtraMaterial]:
        """Yield the extra material in one file, whether or not it is a notebook."""
        try:
            cells, question = read_notebook_bytes(file, content).cells, ""
        except BadInput:
            yield from self._document(file, content)
            return
        saved = outputs_by_cell(content)
        for number, (cell, outputs) in enumerate(zip(cells, saved, strict=True), 1):
            question = self.question_of.get(cell.name, question) if file in self.notebook_of else ""
            at = ExtraMaterial(file, f"cell {number}", question=question)
            if question and file not in self.graded:  # it is another copy's answer
                at = replace(at, notebook=self.notebook_of[file])
            if cell.name not in self.passed_over:  # retired cells and the help cell answer nothing
                yield from self._cell(at, cell, outputs)


def find_extras(
    source_notebooks: SourceNotebooks,
    handout_history: HandoutHistory,
    handed: HandedIn,
    work: Submission,
) -> list[ExtraMaterial]:
    """Return each piece of extra material once, starting with those in the graded notebooks."""
    finder, files = (
        _Finder(source_notebooks, handout_history, handed, work),
        own_files(source_notebooks, handout_history, handed),
    )
    found: dict[str, ExtraMaterial] = {}
    for file in dict.fromkeys([*work.files.values(), *files]):
        for extra in finder.extras_in(file, files[file]):
            found.setdefault(extra.digest, extra)
    return list(found.values())
