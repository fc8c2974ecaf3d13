"""Merging a corrected notebook into a student's, so that every line that they wrote is kept.

It is the three-way merge of `three_way`, and the base is the handout that they started from. In a
conflict, an answer cell stays as they left it. Any other cell is corrected, and the lines that they
had added to it move to cells of their own beside it.
"""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.handout_versions import HandoutVersion, checksums, nearest_version
from assignment2.notebook.matching import match_cells
from assignment2.notebook.notebooks import Cell, Notebook, Role
from assignment2.notebook.statements import Statement, dependencies_of, parse, span, statements_of
from assignment2.notebook.three_way import Winner, is_reordered, merge_cells

#: A cell or a notebook as it was saved, with its outputs and whatever else an editor put there.
Saved = dict[str, Any]


@dataclass
class Merged:
    """A merged notebook's file, and what to tell the student about the changes."""

    content: bytes
    #: The headings under which the handout has changed.
    places: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def _ids(cells: list[Cell], new: Notebook, known: dict[str, list[list[int]]]) -> dict[int, str]:
    """Return, by position, the id that each of a student's cells is merged under.

    Their own cells, and second copies of the handout's, get ids that no handout has. An unedited
    copy of a cell that the new handout lacks is left out.
    """
    names, current = match_cells(cells, new.cells, known), {cell.name for cell in new.cells}
    ids: dict[int, str] = {}
    for i, (cell, name) in enumerate(zip(cells, names, strict=True)):
        is_outdated = name not in current and checksums(cell.source) in known.get(name, ())
        if not is_outdated or name not in (*ids.values(), *names[i + 1 :]):
            ids[i] = name if name and name not in ids.values() else f"own {i}"
    return ids


def _own_parts(cell: Cell, known: set[int]) -> tuple[str, str]:
    """Return what the student added to a cell above the handout's lines, and what under them."""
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
    """Return the student's cell, with the handout's id, points and pictures."""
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
    """Return, by cell id, the heading that each cell is under."""
    headings, heading = {}, "the introduction"
    for cell in notebook.cells:
        found = [] if cell.is_code else re.findall(r"(?m)^##+ (.*?)(?: \(.*\))?$", cell.source)
        heading = headings[cell.name] = f'"{found[-1]}"' if found else heading
    return headings


def _content(cell: Cell) -> tuple[str, bool]:
    return cell.source, cell.is_code


class _Update:
    """The merge of one notebook. Its dictionaries are by the id of a cell."""

    def __init__(
        self, name: str, content: bytes, corrected: bytes, handouts: Sequence[HandoutVersion]
    ) -> None:
        mine, new = (read_notebook_bytes(name, each) for each in (content, corrected))
        self.my_json, self.new_json = (
            json.loads(each.decode("utf-8-sig", errors="replace")) for each in (content, corrected)
        )
        #: The checksums of each text that a cell has had in any handout.
        self.known = {cell.name: [checksums(cell.source)] for cell in new.cells}
        for handout in handouts:
            for id, lines in handout.cells.get(name, {}).items():
                self.known.setdefault(id, []).append(lines)
        their_handout = nearest_version(handouts, name, mine)
        self.base = their_handout.cells[name] if their_handout else {}
        ids = _ids(mine.cells, new, self.known)
        self.mine = {id: mine.cells[i] for i, id in ids.items()}
        self.new = {cell.name: cell for cell in new.cells}
        self.my_saved = {id: self.my_json["cells"][i] for i, id in ids.items()}
        self.new_saved = dict(zip(self.new, self.new_json["cells"], strict=True))
        self.headings, self.changed, self.notes = _headings(new), list[str](), list[str]()

    def _handout_lines(self, id: str) -> set[int]:
        return {line for text in self.known.get(id, ()) for line in text}

    def _base_content(self, id: str) -> object:
        """Return the merge base for one of the student's cells.

        Only checksums of earlier handouts are kept, so the base is inferred by comparing those.
        """
        if checksums(self.mine[id].source) in self.known[id]:
            return _content(self.mine[id])
        if id in self.new and self.base.get(id) == checksums(self.new[id].source):
            return _content(self.new[id])
        return "neither theirs nor the new one"

    def _removed_but_in_use(self) -> list[Statement]:
        """Return the statements that the handout has dropped and the student's code still needs."""
        given, theirs = list[Statement](), list[Statement]()
        for id, cell in self.mine.items():
            for statement in statements_of(id, cell.source) if cell.is_code else ():
                is_given = set(checksums(_text_of(statement))) <= self._handout_lines(id)
                (given if is_given else theirs).append(statement)
        new = [s for id, c in self.new.items() if c.is_code for s in statements_of(id, c.source)]
        defined = {name for statement in new + theirs for name in statement.sets}
        lost = [statement for statement in given if statement.sets - defined]
        return dependencies_of(
            lost, {name for statement in theirs for name in statement.reads} - defined
        )

    def _rescued(self, id: str, cells: list[Saved], in_use: list[Statement]) -> Iterator[Saved]:
        """Yield a cell with the statements of `in_use` that the merge took out of this cell."""
        kept = "\n".join("".join(cell.get("source") or "") for cell in cells)
        if lost := [s for s in in_use if s.cell == id and _text_of(s) not in kept]:
            names = ", ".join(sorted({name for statement in lost for name in statement.sets}))
            self.notes.append(f"The handout has lost {names}, which you use. It is your own now.")
            yield from _new_cell(self.mine[id], "\n".join(map(_text_of, lost)))

    def _kept(self, id: str) -> Saved:
        """Return the student's cell. A copy of one of the handout's gives up its id."""
        saved = self.my_saved[id]
        if id in self.new:
            return _relabelled(saved, self.new_saved[id])
        return saved | {"id": None} if saved.get("id") in self.known else saved

    def _removed(self, id: str, is_edited: bool) -> list[Saved]:
        """Return what remains of a cell that the new handout lacks."""
        if self.mine[id].role in (Role.ANSWER, Role.WRITTEN):
            kept = " What you wrote is still there." if is_edited else ""
            if kept and self.mine[id].is_code and f"given_{id}" in self.new:
                kept += " The course's answer, under it, takes its place; delete that to use yours."
            self.notes.append(f"{id} is no longer asked.{kept}")
        # The cell is the student's own now, and its id tells a TA what it once answered.
        return [self.my_saved[id] | {"id": id, "metadata": {}}] if is_edited else []

    def _in_conflict(self, id: str) -> list[Saved]:
        """Return the cells that replace one which both the student and the correction changed."""
        cell, new = self.mine[id], self.new[id]
        if new.role in (Role.ANSWER, Role.WRITTEN):
            if id in self.base:
                stub = "".join(f"\n      {line}" for line in new.source.split("\n"))
                self.notes.append(f"Your {id} is as you left it. Its stub is now:{stub}")
            return [self._kept(id)]
        above, under = _own_parts(cell, self._handout_lines(id))
        if above or under:
            where = self.headings[id]
            self.notes.append(f"What you wrote in a changed cell, in {where}, is now beside it.")
        return [*_new_cell(cell, above), self.new_saved[id], *_new_cell(cell, under)]

    def _cells(self, id: str, winner: Winner) -> list[Saved]:
        if winner is Winner.MINE:
            return [self._kept(id)]
        if id not in self.new:
            return self._removed(id, is_edited=winner is Winner.CONFLICT)
        self.changed.append(id)
        return [self.new_saved[id]] if winner is Winner.NEW else self._in_conflict(id)

    def notebook(self) -> Saved:
        """Return the merged notebook's JSON."""
        # A cell that the student has deleted is left out of the base, so that it comes back.
        winners = merge_cells(
            base={id: self._base_content(id) for id in self.mine if id in self.known},
            mine={id: _content(cell) for id, cell in self.mine.items()},
            new={id: _content(cell) for id, cell in self.new.items()},
            takes_new_order=is_reordered([*self.base], [*self.new]),
        )
        cells, in_use = list[Saved](), self._removed_but_in_use()
        for id, winner in winners.items():
            own = self._cells(id, winner)
            cells += [*own, *self._rescued(id, own, in_use)]
        theirs = self.my_json["metadata"] if isinstance(self.my_json.get("metadata"), dict) else {}
        ours = self.new_json["metadata"]
        metadata = ours | theirs | {key: ours[key] for key in ("bonus", "settings") if key in ours}
        return self.new_json | {"cells": [*_with_unique_ids(cells)], "metadata": metadata}


def merge(
    name: str, content: bytes, corrected: bytes, handout_versions: Sequence[HandoutVersion]
) -> Merged:
    """Merge the `corrected` notebook into the student's `content`.

    If the correction changes nothing, `content` is returned byte for byte.
    """
    merging = _Update(name, content, corrected, handout_versions)
    if (notebook := merging.notebook()) == merging.my_json:
        return Merged(content)
    places = dict.fromkeys(merging.headings[id] for id in merging.changed)
    text = json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"
    return Merged(text.encode(errors="backslashreplace"), [*places], merging.notes)
