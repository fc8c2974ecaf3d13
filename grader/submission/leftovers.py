"""What is left of a submission without the handout, what its cells produce, and the answers.

They are subtracted line by line and picture by picture: every version of the handout, the outputs
and files of cells that are as they were handed out, written answers in their own cells, and the
code that coded answers use. TAs see the rest, and until one rules on it, it has a `Weight`.
"""

import ast
import builtins
import keyword
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, StrEnum, auto
from typing import Any

from assignment2.exceptions import BadInput
from assignment2.notebook.cells import questions_of
from assignment2.notebook.copies import Submission, names_file, read_notebook_bytes
from assignment2.notebook.dealing import typed_names
from assignment2.notebook.files import RECEIPT, HandedIn, digest
from assignment2.notebook.notebooks import Cell, Masters, Role
from assignment2.notebook.statements import DEFINITION, IMPORT, is_stub, parse, reached, span
from assignment2.notebook.uses import modules_used
from grader.given import Given, lines_of, plain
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

_PRODUCED = re.compile(rf"(.*/)?(\w+\.predicted\.conllu|{RECEIPT})")


class Style(StrEnum):
    MARKDOWN = auto()
    CODE = auto()
    PLAIN = auto()


class Weight(Enum):
    """Which blank questions something could be the answer to."""

    #: It says nothing new, like `print(softmax(x))`.
    NONE = auto()
    #: It is a remark inside the code of an answer: all but those of a bonus that is not begun.
    SLIGHT = auto()
    FULL = auto()


@dataclass(frozen=True)
class Leftover:
    #: The file that it is in, and where in that.
    file: str
    place: str = ""
    text: str = ""
    style: Style = Style.PLAIN
    pictures: Sequence[Picture] = ()
    #: For a TA to open, if it is a file.
    content: bytes = b""
    weight: Weight = Weight.FULL
    #: The written question that it stands under.
    near: str = ""
    #: Before anything was taken away.
    whole: str = ""

    @property
    def digest(self) -> str:
        return digest(own_words(self.text), [p.name for p in self.pictures] or self.content)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\b(?!\d+\b)\w+", text.lower()))


def _numbers(nodes: Iterable[Any]) -> set[int]:
    return {index + 1 for node in nodes for index in span(node)}


def _remarks(source: str) -> set[int]:
    """The lines that have a comment, a docstring, or a string of several words."""
    nodes = [inner for node in parse(source) for inner in ast.walk(node)]
    alone = [node.value for node in nodes if isinstance(node, ast.Expr)]
    strings = [n for n in nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)]
    prose = _numbers(n for n in strings if n in alone or len(str(n.value).split()) > 2)
    comments = enumerate((line.partition("#")[2] for line in source.split("\n")), 1)
    return prose | {number for number, comment in comments if re.search(r"\w", comment)}


def _is_silent(source: str) -> bool:
    """Whether running it can show nothing, errors and warnings aside."""

    def is_constant(node: ast.stmt) -> bool:
        return isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)

    return all(isinstance(node, DEFINITION + IMPORT) or is_constant(node) for node in parse(source))


class _Subtraction:
    def __init__(self, masters: Masters, given: Given, handed: HandedIn, work: Submission) -> None:
        self.given, self.files = given, handed.rest
        in_place = [p.cell for parts in work.parts.values() for p in parts if p.is_in_place]
        self.lines = given.lines | lines_of(cell.source for cell in in_place)
        named = (statement for statement, _ in typed_names(work.own_code)[:1])
        self.lines |= lines_of(ast.get_source_segment(s.source, s.node) or "" for s in named)
        cells = [cell for master in masters.values() for cell in master.cells]
        self.model_lines = lines_of(cell.source for cell in cells if cell.role is Role.ANSWER)
        self.course_code = "\n".join(cell.source for cell in cells if cell.is_code)
        self.question_of = {cell.id: "" for cell in cells} | questions_of(cells)
        self.dropped = {id for own in given.retired(masters).values() for id in own}
        self.dropped -= self.question_of.keys()
        used = [s for script in work.scripts.values() for s in reached(script.own, script.answers)]
        used = [statement for statement in used if not is_stub(statement.node)]
        self.code = {statement.code for statement in used}
        modules = modules_used(used, work.own_files)
        self.modules = {work.own_files[name] for name in modules}
        self.code |= {ast.unparse(node) for nodes in modules.values() for node in nodes}
        python = [*keyword.kwlist, *dir(builtins)]
        self.words = _words(" ".join([*given.texts, *self.code, *python]))
        shown = (embed(cell.source, cell.attachments, self.files)[1] for cell in in_place)
        self.pictures = {picture.name for pictures in shown for picture in pictures}
        for cell in cells:
            self.pictures |= {p.name for p in map(picture_in, cell.attachments.values()) if p}

    def _own(self, text: str) -> dict[int, str]:
        lines = enumerate(text.split("\n"), 1)
        return {number: line for number, line in lines if plain(line) not in self.lines}

    def _rest_of(self, text: str) -> str:
        """All of it, if most of it is the student's: a line alone may make no sense."""
        own = self._own(text)
        return text if 2 * len(own) >= len(lines_of([text])) else "\n".join(own.values())

    def _prose(self, at: Leftover, text: str, attachments: dict[str, Any]) -> Iterator[Leftover]:
        shown, pictures = embed(self._rest_of(text), attachments, self.files)
        for picture in (picture for picture in pictures if picture.name in self.pictures):
            shown = shown.replace(picture.markdown, "")
        pictures = [picture for picture in pictures if picture.name not in self.pictures]
        if shown.strip():
            yield replace(at, text=shown, style=Style.MARKDOWN, pictures=pictures, whole=text)
        for name, bundle in attachments.items():
            for content in contents_of(bundle) if not picture_in(bundle) else ():
                yield replace(at, file=as_string(name), place=f"in {at.file}", content=content)

    def _code(self, at: Leftover, source: str) -> Leftover | None:
        own, nodes = self._own(source), parse(source)
        used = [node for node in nodes if ast.unparse(node) in self.code]
        remarks = own.keys() & _remarks(source)
        unused = own.keys() - _numbers([*used, *(n for n in nodes if isinstance(n, IMPORT))])
        unused -= {n for n in remarks if used and own[n].lstrip().startswith("#")}
        remarks = {n for n in remarks if not used or plain(own[n]) not in self.model_lines}
        if not unused and not remarks:
            return None
        is_new = _words("\n".join(own[number] for number in unused)) - self.words
        weight = Weight.SLIGHT if remarks else Weight.NONE
        if is_new or not nodes or remarks & unused or (remarks and not used):
            weight = Weight.FULL
        text = (
            "\n".join(own[n] for n in sorted(unused | remarks)) if used else self._rest_of(source)
        )
        return replace(at, text=text, style=Style.CODE, weight=weight, whole=source)

    def _output(self, at: Leftover, output: dict[str, Any]) -> Iterator[Leftover]:
        data, kind, text = read_output(output)
        if contents_of(data):
            is_repr = kind not in BEST_FIRST or re.fullmatch(r"<[^<]*>", text)
            yield from self._prose(at, "" if is_repr else text, {"output": data})
        elif kind in BEST_FIRST[:3]:
            yield from self._prose(at, html_text(text) if kind == "text/html" else text, {})
        elif self._own(text):
            yield replace(
                at, text=text, weight=at.weight if _words(text) - self.words else Weight.NONE
            )

    def _cell(self, at: Leftover, cell: Cell, outputs: list[dict[str, Any]]) -> Iterator[Leftover]:
        code = self._code(at, cell.source) if cell.is_code else None
        yield from filter(None, [code])
        yield from self._prose(at, "" if cell.is_code else cell.source, cell.attachments)
        if not code and _is_silent(cell.source):
            outputs = [o for o in outputs if "evalue" not in o and o.get("name") != "stderr"]
        elif not self._own(cell.source):
            outputs = []  # a cell that is as it was handed out made these
        for output in outputs:
            yield from self._output(replace(at, place=f"the output of {at.place}"), output)

    def notebook(self, file: str, content: bytes) -> Iterator[Leftover]:
        try:
            cells, near = read_notebook_bytes(file, content).cells, ""
        except BadInput:
            yield from self._document(file, content)
            return
        saved = outputs_by_cell(content)
        for number, (cell, outputs) in enumerate(zip(cells, saved, strict=True), 1):
            near = self.question_of.get(cell.name, near)
            at = Leftover(file, f"cell {number}", near=near)
            for found in self._cell(at, cell, outputs):
                is_dropped = cell.name in self.dropped  # it answers what is no longer asked
                yield replace(found, weight=Weight.NONE, near="") if is_dropped else found

    def _document(self, file: str, content: bytes) -> Iterator[Leftover]:
        at, text = Leftover(file, content=content), content.decode("utf-8-sig", errors="replace")
        if picture := read_picture(content):
            if picture.name not in self.pictures:
                yield replace(at, text=picture.markdown, style=Style.MARKDOWN, pictures=[picture])
        elif "\0" in text or text.startswith("%PDF"):
            yield at
        elif content in self.modules:
            code = self._code(at, text)
            yield replace(
                at, text=text, style=Style.CODE, weight=code.weight if code else Weight.NONE
            )
        elif re.search(r"<(html|p|div)\b", text[:2000], re.I):
            yield from self._prose(at, html_text(text), {})
        elif re.search(r"\w", rest := self._rest_of(text)):
            yield replace(at, text=rest, whole=text)

    def file(self, file: str, content: bytes) -> Iterator[Leftover]:
        is_produced = _PRODUCED.fullmatch(file) or names_file(self.course_code, file.split("/")[-1])
        if not is_produced and not self.given.has_file(content):
            is_notebook = content.lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{")
            yield from (self.notebook if is_notebook else self._document)(file, content)


def find_leftovers(
    masters: Masters, given: Given, handed: HandedIn, work: Submission
) -> list[Leftover]:
    """Each once, and those in the notebooks that were graded first."""
    subtraction, found = _Subtraction(masters, given, handed, work), list[Leftover]()
    for file in dict.fromkeys([*work.files.values(), *handed.notebooks]):
        found += subtraction.notebook(file, handed.notebooks[file])
    for file, content in handed.rest.items():
        found += subtraction.file(file, content)
    distinct: dict[str, Leftover] = {}
    for leftover in found:
        distinct.setdefault(leftover.digest, leftover)
    return list(distinct.values())
