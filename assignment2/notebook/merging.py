"""A student's notebook, brought up to a corrected one. Every line that they wrote is kept.

Cells are paired by id, and a line that no edition of its cell has is the student's.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.handout_versions import HandoutVersion, checksums, nearest, weave
from assignment2.notebook.matching import match_cells
from assignment2.notebook.notebooks import Cell, Notebook, Role
from assignment2.notebook.statements import Statement, parse, reached, span, statements_of

#: A cell or a notebook as it was saved, with its outputs and whatever else an editor put there.
Saved = dict[str, Any]


@dataclass
class Merged:
    content: bytes
    #: The headings under which the handout has changed.
    places: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _recognise(cells: list[Cell], new: Notebook, known: dict[str, list[list[int]]]) -> list[str]:
    """The id of the handout's cell that each one is. Their own cells, and copies, get another."""
    names = match_cells(cells, new.cells, known)
    return [name if name not in ("", *names[:i]) else f"own {i}" for i, name in enumerate(names)]


def _own_parts(cell: Cell, known: set[int]) -> tuple[str, str]:
    """What the student has written above the handout's lines in a cell, and under them."""
    lines, nodes = cell.source.split("\n"), parse(cell.source)
    if cell.is_code and not nodes:
        return "", cell.source
    own = {i for i, t in enumerate(lines) if set(checksums(t)) - known and not t.startswith("%%")}
    for node in nodes if cell.is_code else ():  # a statement is kept whole
        if own.intersection(span(node)):
            own.update(span(node))
    given = [i for i, line in enumerate(lines) if line.strip() and i not in own]
    top = given[0] if given and cell.is_code else 0

    def text(numbers: range) -> str:
        return "\n".join(lines[i] for i in numbers if i not in given).strip("\n")

    return text(range(top)), text(range(top, len(lines)))


def _text_of(statement: Statement) -> str:
    at = span(statement.node)
    return "\n".join(statement.source.split("\n")[at.start : at.stop])


def _new_cell(like: Cell, source: str) -> Iterator[Saved]:
    if source.strip():
        cell = {"cell_type": like["cell_type"], "metadata": {}, "source": source}
        if like.is_code:
            yield cell | {"outputs": [], "execution_count": None}
        else:
            yield cell | ({"attachments": like.attachments} if like.attachments else {})


def _relabelled(saved: Saved, new: Saved) -> Saved:
    """Their cell, with the handout's id, points and pictures."""
    metadata = saved["metadata"] if isinstance(saved.get("metadata"), dict) else {}
    cell = saved | {"id": new["id"], "metadata": metadata | new["metadata"]}
    if "attachments" in new and saved["cell_type"] == new["cell_type"]:
        cell["attachments"] = (saved.get("attachments") or {}) | new["attachments"]
    return cell


def _with_unique_ids(cells: list[Saved]) -> Iterator[Saved]:
    seen = set()
    for cell in cells:
        id = cell.get("id")
        if not isinstance(id, str) or id in seen or not re.fullmatch(r"[\w-]{1,64}", id, re.A):
            id = uuid4().hex[:8]
        seen.add(id)
        yield cell | {"id": id}


def _headings(notebook: Notebook) -> dict[str, str]:
    """The heading that each cell stands under."""
    headings, heading = {}, "the introduction"
    for cell in notebook.cells:
        found = [] if cell.is_code else re.findall(r"(?m)^##+ (.*?)(?: \(.*\))?$", cell.source)
        heading = headings[cell.name] = f'"{found[-1]}"' if found else heading
    return headings


class _Merge:
    def __init__(
        self,
        name: str,
        content: bytes,
        corrected: bytes,
        handout_versions: Sequence[HandoutVersion],
    ) -> None:
        mine, new = (read_notebook_bytes(name, each) for each in (content, corrected))
        self.saved, self.corrected = (
            json.loads(each.decode("utf-8-sig", errors="replace")) for each in (content, corrected)
        )
        #: Each text that a cell has had.
        self.known = {cell.name: [checksums(cell.source)] for cell in new.cells}
        for handout_version in handout_versions:
            for id, lines in handout_version.cells.get(name, {}).items():
                self.known.setdefault(id, []).append(lines)
        started_from = nearest(handout_versions, name, mine)
        self.base = started_from.cells[name] if started_from else {}
        ids = _recognise(mine.cells, new, self.known)
        self.mine = dict(zip(ids, zip(mine.cells, self.saved["cells"], strict=True), strict=True))
        self.new = {c.name: (c, s) for c, s in zip(new.cells, self.corrected["cells"], strict=True)}
        self.headings, self.changed, self.notes = _headings(new), list[str](), list[str]()

    def _in_use(self) -> list[Statement]:
        """What the handout no longer defines, and their own code still rests on."""
        given, theirs = list[Statement](), list[Statement]()
        for id, (cell, _) in self.mine.items():
            known = {line for text in self.known.get(id, ()) for line in text}
            for statement in statements_of(id, cell.source) if cell.is_code else ():
                is_given = set(checksums(_text_of(statement))) <= known
                (given if is_given else theirs).append(statement)
        new = [
            s for id, (c, _) in self.new.items() if c.is_code for s in statements_of(id, c.source)
        ]
        defined = {name for statement in new + theirs for name in statement.sets}
        lost = [statement for statement in given if statement.sets - defined]
        return reached(lost, {name for statement in theirs for name in statement.reads} - defined)

    def _rescued(self, id: str, cells: list[Saved], in_use: list[Statement]) -> Iterator[Saved]:
        kept = "\n".join("".join(cell.get("source") or "") for cell in cells)
        lost = [s for s in in_use if s.cell == id and _text_of(s) not in kept]
        if lost:
            names = ", ".join(sorted({name for statement in lost for name in statement.sets}))
            self.notes.append(f"The handout has lost {names}, which you use. It is your own now.")
            yield from _new_cell(self.mine[id][0], "\n".join(map(_text_of, lost)))

    def _both(self, id: str) -> list[Saved]:
        (cell, saved), (new, corrected) = self.mine[id], self.new[id]
        if (cell.source, cell.is_code) == (new.source, new.is_code):
            return [_relabelled(saved, corrected)]
        is_untouched = checksums(cell.source) in self.known[id]
        if not is_untouched and self.base.get(id) == checksums(new.source):
            return [_relabelled(saved, corrected)]
        self.changed.append(id)
        if is_untouched:
            return [corrected]
        if new.role in (Role.ANSWER, Role.WRITTEN):
            if id in self.base:
                stub = "".join(f"\n      {line}" for line in new.source.split("\n"))
                self.notes.append(f"Your {id} is as you left it. Its stub is now:{stub}")
            return [_relabelled(saved, corrected)]
        above, under = _own_parts(cell, {line for text in self.known[id] for line in text})
        if above or under:
            where = self.headings[id]
            self.notes.append(f"What you wrote in a changed cell, in {where}, is now beside it.")
        return [*_new_cell(cell, above), corrected, *_new_cell(cell, under)]

    def _cells(self, id: str) -> list[Saved]:
        if id not in self.mine:
            self.changed.append(id)
            return [self.new[id][1]]
        if id in self.new:
            return self._both(id)
        cell, saved = self.mine[id]
        if id not in self.known:
            return [saved | {"id": None} if saved.get("id") in self.known else saved]
        is_untouched = checksums(cell.source) in self.known[id]
        if cell.role in (Role.ANSWER, Role.WRITTEN):
            kept = "" if is_untouched else " What you wrote is still there."
            if kept and cell.is_code and f"given_{id}" in self.new:
                kept += " The course's answer, under it, takes its place; delete that to use yours."
            self.notes.append(f"{id} is no longer asked.{kept}")
        # It is their own now, and its id tells a TA what it once answered.
        return [] if is_untouched else [saved | {"id": id, "metadata": {}}]

    def notebook(self) -> Saved:
        cells, in_use = list[Saved](), self._in_use()
        for id in weave([*self.mine], [*self.base], [*self.new]):
            own = self._cells(id)
            cells += [*own, *self._rescued(id, own, in_use)]
        theirs = self.saved["metadata"] if isinstance(self.saved.get("metadata"), dict) else {}
        ours = self.corrected["metadata"]
        metadata = ours | theirs | {key: ours[key] for key in ("bonus", "settings") if key in ours}
        return self.corrected | {"cells": [*_with_unique_ids(cells)], "metadata": metadata}


def merge(
    name: str, content: bytes, corrected: bytes, handout_versions: Sequence[HandoutVersion]
) -> Merged:
    """`content` comes back as it is if the correction has nothing for it."""
    merging = _Merge(name, content, corrected, handout_versions)
    if (notebook := merging.notebook()) == merging.saved:
        return Merged(content)
    places = dict.fromkeys(merging.headings[id] for id in merging.changed)
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    return Merged(text.encode(errors="backslashreplace"), [*places], merging.notes)
