"""Rebuilding one notebook: the source notebook's cells, with the student's work put in."""

import ast
from collections import ChainMap, defaultdict
from collections.abc import Container, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from assignment2.notebook.matching import defines, is_started, match_cells
from assignment2.notebook.notebooks import Cell, Notebook, Role
from assignment2.notebook.script import Script, build_script
from assignment2.notebook.statements import parse, span, to_python


class AnswerPart(NamedTuple):
    """One of the cells that make up a written answer."""

    cell: Cell
    #: True for the answer's own cell. Any other was gathered from nearby, and may be unrelated.
    is_in_place: bool


@dataclass
class RebuiltNotebook:
    """The source notebook with one student's answers and helper cells, and notes on any repairs."""

    notebook: Notebook
    #: What the student wrote, for each answer cell and written cell that they have started.
    answers: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    #: The written questions whose answer cell is gone, while some text is under no question.
    lost_answers: list[str] = field(default_factory=list)
    #: The same work as statements to run, in the student's own order.
    script: Script = field(default_factory=lambda: Script([]))
    parts: dict[str, list[AnswerPart]] = field(default_factory=dict)


def _own_code(source: str, provided: set[str]) -> str:
    """Return a cell's source without the `provided` statements, keeping its line numbers."""
    body = parse(source)
    own = [node for node in body if ast.dump(node) not in provided]
    if len(own) == len(body):
        return source
    lines = to_python(source).split("\n")
    kept = [""] * len(lines)
    for at in map(span, own):
        kept[at.start : at.stop] = lines[at.start : at.stop]
    return "\n".join(kept).rstrip()


def questions_of(cells: list[Cell]) -> dict[str, str]:
    """Map the id of each written answer's cell, and of the cell above it, to the question's id."""
    found: dict[str, str] = {}
    for before, cell in zip(cells, cells[1:], strict=False):
        if cell.role is Role.WRITTEN:
            found |= {before.id: cell.id, cell.id: cell.id}
    return found


def _written(
    source_notebook: Notebook, cells: list[Cell], names: list[str], out: RebuiltNotebook
) -> dict[str, Cell]:
    """Return a cell for each written answer, and record its parts and any notes in `out`.

    An answer is all that the student wrote between the question and the course's next cell.
    """
    model = {cell.id: cell for cell in source_notebook.cells}
    question_of = questions_of(source_notebook.cells)
    parts: dict[str, list[AnswerPart]] = defaultdict(list)
    fallback: dict[str, list[Cell]] = defaultdict(list)
    current, stray, previous = "", False, ""
    for cell, name in zip(cells, names, strict=True):
        is_under_another = question_of.get(name) == name and current not in ("", name)
        if is_under_another and names.count(name) > 1:  # it was pasted, metadata and all
            name = ""
        is_next = question_of.get(previous) == current != previous and current not in names
        is_in_place = not is_under_another if name else is_next
        current, previous = question_of.get(name, "") if name else current, name
        if cell.is_blank:
            continue
        if name == current != "" or (not name and not cell.is_code):
            parts[current].append(AnswerPart(cell, is_in_place))
            stray |= not current
        elif current and not name and not parse(cell.source):  # prose typed into a code cell
            fallback[current].append(cell | {"source": f"```\n{cell.source}\n```"})
        elif current and name and len(cell.source) > len(model[name].source) + 10:
            question = model[name].source.split("\n")
            extra = [line for line in cell.source.split("\n") if line not in question]
            fallback[current].append(cell | {"source": "\n".join(extra)})

    answers = {}
    for name in sorted(set(question_of.values())):
        out.parts[name] = parts[name] or [AnswerPart(cell, False) for cell in fallback[name]]
        found = [part.cell for part in out.parts[name]]
        texts = list(dict.fromkeys(cell.source for cell in found))
        if found and (len(texts) > 1 or found[0].name != name) and name in names:
            out.notes.append(f"gathered the answer to {name} from the cells around it")
        if not found and stray and name not in names:
            out.lost_answers.append(name)
        pictures = dict(ChainMap(*(cell.attachments for cell in found)))
        answers[name] = model[name] | {"source": "\n\n".join(texts), "attachments": pictures}
    return answers


def _answer_cell(name: str, names: list[str], code: list[str], taken: Container[int]) -> int | None:
    """Return the index of the student's cell that answers an exercise, or None.

    The exercise's own cell is preferred if it is started.
    """
    in_place = [i for i in range(len(code)) if names[i] == name]
    defining = [i for i in range(len(code)) if defines(code[i], name)]
    started = [i for i in defining if is_started(code[i])]
    elsewhere = [i for i in reversed(started) if not names[i] and i not in taken]
    elsewhere.sort(key=lambda i: not parse(code[i]))  # a draft that does not compile goes last
    stubs = [i for i in defining if not names[i]]
    chosen = [i for i in in_place if i in started] or elsewhere or in_place or stubs
    return chosen[0] if chosen and chosen[0] not in taken else None


def rebuild(
    source_notebook: Notebook, student: Notebook, retired: Mapping[str, str] | None = None
) -> RebuiltNotebook:
    """Put a student's answers and helper cells into a copy of the source notebook.

    `retired` has, by id, the text of each cell that only an earlier handout had.
    """
    cells, out = student.cells, RebuiltNotebook(Notebook(cells=[], bonus=source_notebook.bonus))
    gone = [Cell.new(name, "markdown", text) for name, text in (retired or {}).items()]
    names = match_cells(cells, [*gone, *source_notebook.cells])
    answers = _written(source_notebook, cells, names, out)
    names = ["" if name in (retired or {}) else name for name in names]
    given = source_notebook.having(Role.SETUP, Role.DEMO, Role.TEST)
    provided = {ast.dump(node) for cell in given for node in parse(cell.source)}
    code = [_own_code(cell.source, provided) if cell.is_code else "" for cell in cells]

    taken: dict[int, str] = {}
    for cell in source_notebook.having(Role.ANSWER):
        answers[cell.id] = cell | {"source": ""}
        if (i := _answer_cell(cell.id, names, code, taken)) is not None:
            taken[i], answers[cell.id].source = cell.id, code[i] or cells[i].source
            if not cells[i].is_code:
                out.notes.append(f"read the answer cell of {cell.id} as code")
            elif cell.id in names and names[i] != cell.id:
                out.notes.append(f"took {cell.id} from outside its answer cell")

    added, anchor = defaultdict(list), source_notebook.cells[0].id
    for i, source in enumerate(code):
        anchor = taken.get(i) or names[i] or anchor
        if i not in taken and source.strip():
            added[anchor].append(Cell.new(f"added-{i + 1}", "code", source))
    for cell in (answers.get(cell.id, cell) for cell in source_notebook.cells):
        out.notebook.cells += [cell, *added[cell.id]]
        if cell.role is Role.ANSWER and is_started(cell.source):
            out.answers[cell.id] = cell.source
        elif cell.role is Role.WRITTEN and cell.source:
            out.answers[cell.id] = cell.source + "".join(map(str, cell.attachments.values()))

    labels = [name or taken.get(i, "") for i, name in enumerate(names)]
    out.script = build_script(source_notebook, cells, labels)
    graded = [cell.id for cell in source_notebook.having(Role.ANSWER, Role.TEST, Role.WRITTEN)]
    present = [cell.name for cell in cells if cell.name in graded]
    if cells and not present:
        out.notes.append("its cells had lost their metadata, and were recognised by their text")
    elif cells and present != graded:
        out.notes.append("restored cells that were deleted, duplicated or out of order")
    return out
