"""`grader upgrade`: merging this version's source notebooks into a course's, around its edits.

It is the three-way merge of `assignment2.notebook.three_way`. The base is the notebooks that the
course started from, and the instructor settles each conflict with --keep or --take.
"""

import difflib
import tempfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from assignment2.exceptions import BadInput, Refused
from assignment2.notebook.files import digest
from assignment2.notebook.handout_versions import HandoutVersion, cells_of
from assignment2.notebook.notebooks import Cell, Notebook, SourceNotebooks
from assignment2.notebook.three_way import Winner, is_reordered, merge_cells, winner
from grader.common.files import write_file, write_folder
from grader.course import Course, originals
from grader.course.handout_history import as_released, write_handout_versions
from grader.course.source_notebooks import (
    apply_settings,
    as_files,
    as_saved,
    open_as_saved,
    read_source_notebooks,
    source_file,
    to_node,
)

#: A cell's parts. Each is merged separately, so that new points and a new test do not conflict.
Parts = dict[str, Any]


@dataclass(frozen=True)
class Conflict:
    """A cell that the instructor and this version have changed in ways that cannot be merged."""

    #: The cell, as NOTEBOOK:CELL.
    name: str
    original: Parts
    yours: Parts
    new: Parts

    def describe(self) -> Iterator[str]:
        """Yield the lines of each side's diff against the original."""
        for title, parts in (("your edit", self.yours), ("this version's", self.new)):
            yield f"  {title}:" if parts else f"  {title}: the cell is deleted"
            lines = difflib.unified_diff(_shown(self.original), _shown(parts), n=1, lineterm="")
            yield from (f"    {line}" for line in [*lines][2:] if parts and line[:2] != "@@")


@dataclass
class Plan:
    """What an upgrade would change."""

    #: True if the course is based on this version's source notebooks already, or uses none of ours.
    is_needless: bool = False
    #: Only the notebooks that change.
    source_notebooks: SourceNotebooks = field(default_factory=dict)
    #: Lines that tell the instructor what changes.
    messages: list[str] = field(default_factory=list)
    #: The conflicts that --keep and --take have not settled.
    conflicts: list[Conflict] = field(default_factory=list)


def _parts(cell: Cell | None) -> Parts:
    """Split a cell into the parts to compare, without metadata that Jupyter's toolbars change."""
    if not cell:
        return {}
    return {
        "text": cell.source.rstrip(),
        "pictures": cell.get("attachments") or {},
        "kind": (cell["cell_type"], cell.role.value),
        "points": cell.nbgrader.get("points"),
        "tags": sorted(cell.tags),
    }


def _shown(parts: Parts) -> list[str]:
    about = [f"({key}: {parts[key]})" for key in ("kind", "points", "tags") if parts.get(key)]
    pictures = [f"(picture: {n} {digest(p)[:6]})" for n, p in parts.get("pictures", {}).items()]
    return [*about, *pictures, *parts.get("text", "").split("\n")]


def _merged_by_part(original: Cell, yours: Cell, new: Cell) -> Cell | None:
    """Merge a cell that both sides have changed. Return None if they changed the same part."""
    was, mine, now = map(_parts, (original, yours, new))
    winners = {part: winner(was[part], mine[part], now[part]) for part in was}
    if Winner.CONFLICT in winners.values() or mine["kind"] not in (was["kind"], now["kind"]):
        return None
    chosen = {part: new if side is Winner.NEW else yours for part, side in winners.items()}
    points = {key: value for key, value in chosen["points"].nbgrader.items() if key == "points"}
    return new | {
        "source": chosen["text"].source,
        "attachments": _parts(chosen["pictures"])["pictures"],
        "metadata": {"nbgrader": new.nbgrader | points, "tags": chosen["tags"].tags},
    }


class _Planning:
    """Builds a `Plan`, one notebook at a time."""

    def __init__(self, keep: Collection[str], take: Collection[str]) -> None:
        self.plan, self.keep, self.take = Plan(), keep, take

    def _cell(self, name: str, side: Winner, *versions: Cell | None) -> Cell | None:
        """Return the merged cell, and record a conflict that the instructor has not settled."""
        original, yours, new = versions
        if side is not Winner.CONFLICT:
            return new if side is Winner.NEW else yours
        if original and yours and new and (merged := _merged_by_part(original, yours, new)):
            return merged
        if name not in (*self.keep, *self.take):
            self.plan.conflicts.append(Conflict(name, *map(_parts, versions)))
        return new if name in self.take else yours

    def notebook(self, name: str, *versions: Notebook) -> None:
        """Merge a notebook's three versions (original, yours, new), and add that to the plan."""
        original, yours, new = ({cell.id: cell for cell in each.cells} for each in versions)
        was, mine, now = ({id: _parts(each[id]) for id in each} for each in (original, yours, new))
        takes_new_order = is_reordered([*was], [*now]) and not is_reordered([*was], [*mine])
        cells = {
            id: self._cell(f"{name}:{id}", side, original.get(id), yours.get(id), new.get(id))
            for id, side in merge_cells(was, mine, now, takes_new_order).items()
        }
        changed = [id for id, cell in cells.items() if _parts(cell) != _parts(yours.get(id))]
        kept = [id for id, cell in cells.items() if _parts(cell) != _parts(new.get(id))]
        kept = [id for id in kept if f"{name}:{id}" not in (c.name for c in self.plan.conflicts)]
        if changed or [id for id in cells if id in yours] != [*yours]:
            self.plan.source_notebooks[name] = versions[1] | {
                "cells": [*filter(None, cells.values())]
            }
            self.plan.messages.append(
                f"{name}: takes this version's {', '.join(changed) or 'order'}"
            )
        if edited := [id for id in kept if id in original]:
            self.plan.messages.append(f"{name}: keeps your edit of {', '.join(edited)}")
        if len(kept) > len(edited):
            self.plan.messages.append(f"{name}: keeps the cells that you have added")


def plan_upgrade(course: Course, keep: Collection[str] = (), take: Collection[str] = ()) -> Plan:
    """Work out what an upgrade would change, without writing anything.

    `keep` names the conflicts where the instructor's cell wins, and `take` those where this
    version's does.
    """
    old, new = originals.read_originals(course.root), originals.shipped_notebooks()
    yours, planning = read_source_notebooks([course.folder("source")]), _Planning(keep, take)
    cells = {f"{n}:{c.id}" for each in (old, yours, new) for n in each for c in each[n].cells}
    for name in sorted({*keep, *take} - cells):
        raise BadInput(f"no cell is called {name}. Give NOTEBOOK:CELL, as a conflict is listed.")
    for name in sorted({*keep} & {*take}):
        raise BadInput(f"{name}: give --keep or --take, and not both")
    if not yours.keys() & new.keys():
        return Plan(
            is_needless=True,
            messages=["None of this course's source notebooks is from this package."],
        )
    planning.plan.is_needless = as_files(old) == as_files(new)
    for name, source_notebook in new.items():
        if name in yours:
            planning.notebook(name, old.get(name, Notebook(cells=[])), yours[name], source_notebook)
        elif name in old:
            planning.plan.messages.append(
                f"{name}: stays out, since you have removed or renamed it"
            )
        else:
            planning.plan.source_notebooks[name] = source_notebook
            planning.plan.messages.append(f"{name}: is new")
    return planning.plan


def _rewritten(folder: Path, name: str, source_notebook: Notebook) -> tuple[str, bytes]:
    """Return a merged notebook's file name and bytes, in the format that its file already has.

    A cell that does not change keeps its outputs.
    """
    path = source_file(folder, name)
    if not path.exists():
        return path.name, as_files({name: source_notebook})[path.name]
    saved, cells = open_as_saved(path), read_source_notebooks([folder])[name].cells
    same = {
        c.id: node for c, node in zip(cells, saved.cells, strict=True) if c in source_notebook.cells
    }
    saved.cells = [same.get(node.id, node) for node in to_node(source_notebook).cells]
    for node, cell in zip(saved.cells, source_notebook.cells, strict=True):
        node.id = cell.id
        if path.suffix == ".py" and not cell.nbgrader:
            node.metadata.id = cell.id
    saved.nbformat_minor = max(saved.nbformat_minor, 5)  # for the ids
    return path.name, as_saved(path, saved)


def upgrade(course: Course, plan: Plan) -> Path:
    """Write the plan's notebooks, and return the folder that has a backup of the old ones.

    The originals are replaced last, so an interrupted run can be repeated.
    """
    if plan.conflicts:
        raise Refused(f"{plan.conflicts[0].name} is in conflict")
    folder = course.folder("source")
    before = {path.name: path.read_bytes() for path in folder.glob("[0-9]*") if path.is_file()}
    after = dict(
        _rewritten(folder, name, notebook) for name, notebook in plan.source_notebooks.items()
    )
    with tempfile.TemporaryDirectory(prefix="upgraded-notebooks-") as trial:
        write_folder(Path(trial), before | after)
        apply_settings(read_source_notebooks([Path(trial)]), course.settings)
    backup = course.root / "backups" / f"before-upgrade-{digest(before)[:8]}"
    with course.writing():
        write_folder(backup, before)
        course.remember_handout()
        if course.students() and not course.handout_versions:  # it was handed out in some other way
            write_handout_versions(
                course.root, [HandoutVersion(1, cells_of(as_released(course.source_notebooks)))]
            )
        for name, content in after.items():
            write_file(folder / name, content)
        write_file(
            course.root / originals.FILE, originals.as_originals(originals.shipped_notebooks())
        )
    return backup
