"""Reading and writing course.json, a handout's record of the released notebooks and limits.

The commands on the student's own machine use it in place of the source notebooks.
"""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from assignment2.exceptions import BadInput
from assignment2.installation import DATA
from assignment2.notebook.handout_versions import HandoutVersion
from assignment2.notebook.notebooks import Cell, Notebook, Role, SourceNotebooks, parse_notebook
from assignment2.notebook.script import public_code
from assignment2.notebook.statements import statements_of

FILE = "data/course.json"
_FORMAT = 1


@dataclass(frozen=True)
class ReleasedCourse:
    """The contents of course.json.

    Its `source_notebooks` are the released ones, with no answers.
    """

    source_notebooks: SourceNotebooks
    #: The [limits] of course.toml.
    limits: Mapping[str, float]
    #: True for the file in a checkout or a staff installation, which belongs to no course.
    is_default: bool
    #: Every version so far, ending with this handout.
    handout_versions: Sequence[HandoutVersion] = ()

    @property
    def files(self) -> Mapping[str, str]:
        """The digest of each file that the course has added to the handout."""
        return self.handout_versions[-1].files if self.handout_versions else {}

    @property
    def retired(self) -> dict[str, dict[str, str]]:
        """The notebooks that only earlier handouts had, each with its cell ids, for `assemble`."""
        earlier = {name: cells for e in self.handout_versions for name, cells in e.cells.items()}
        return {n: dict.fromkeys(earlier[n], "") for n in earlier if n not in self.source_notebooks}


def course_file(
    notebooks: Mapping[str, bytes],
    limits: Any,
    is_default: bool = False,
    handout_versions: Sequence[HandoutVersion] = (),
) -> bytes:
    """Return the contents of course.json. `notebooks` are the released files, with no answers."""
    saved = {Path(file).stem: json.loads(content) for file, content in notebooks.items()}
    fields = {"format": _FORMAT, "is_default": is_default, "limits": limits, "notebooks": saved}
    fields |= {"editions": list(map(asdict, handout_versions))} if handout_versions else {}
    return json.dumps(fields, ensure_ascii=False).encode() + b"\n"


def parse_released(content: bytes, where: str) -> ReleasedCourse:
    try:
        fields = json.loads(content)
        if fields["format"] != _FORMAT:
            raise BadInput(f"{where} is from a later handout. Install that one with pip.")
        saved = fields["notebooks"].items()
        source_notebooks = {name: parse_notebook(json.dumps(text), where) for name, text in saved}
        handout_versions = [HandoutVersion(**version) for version in fields.get("editions", ())]
        return ReleasedCourse(
            source_notebooks, fields["limits"], fields["is_default"], handout_versions
        )
    except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError, AttributeError):
        raise BadInput(f"{where} is damaged. Take a fresh copy from the handout.") from None


def read_released(folder: Path) -> ReleasedCourse:
    """Read course.json from an unzipped handout in `folder`, or else from the installed package."""
    path = folder / FILE if (folder / FILE).is_file() else DATA / Path(FILE).name
    return parse_released(path.read_bytes(), str(path))


def _as_its_own_source(notebook: Notebook) -> Notebook:
    """Return a notebook made into its own source notebook, for one that no course released."""
    cells = {"": Cell.new("", "markdown", "")}
    for number, cell in enumerate(notebook.cells):
        if cell.role is not Role.ADDED:
            name = cell.name or f"cell-{number}"
            cells.setdefault(name, cell | {"id": name})
    return notebook | {"cells": list(cells.values())}


def source_notebook_for(path: Path, notebook: Notebook) -> Notebook:
    """Return the source notebook that `load_answers` should rebuild this notebook against."""
    released = read_released(path.parent)
    if not (source_notebook := released.source_notebooks.get(path.stem)):
        return _as_its_own_source(notebook)
    is_whole = public_code(source_notebook.having(Role.SETUP, Role.TEST)) <= public_code(
        notebook.cells
    )
    is_known = is_whole or not released.is_default or not notebook.having(Role.ANSWER)
    return source_notebook if is_known else _as_its_own_source(notebook)


def _exercises(notebooks: Collection[Notebook]) -> set[str]:
    return {cell.name for n in notebooks for cell in n.having(Role.ANSWER, Role.TEST, Role.WRITTEN)}


def _set_constants(cell: Cell, source: str) -> None:
    """Put `source` into the `course` cell, keeping the constants that `source` does not set.

    An earlier handout's cell may lack some that the set-up now reads.
    """
    given = {name for statement in statements_of(cell.id, source) for name in statement.sets}
    rest = [s.code for s in statements_of(cell.id, cell.source) if not s.sets & given]
    cell.source = "\n".join([source, *rest])


def adapt(released: ReleasedCourse, notebooks: Mapping[str, Notebook]) -> ReleasedCourse:
    """Fit the default course.json to these notebooks, taking settings and points from them.

    A real course's file is returned unchanged. `notebooks` are by the stem of their file's name.
    """
    if not released.is_default:
        return released
    known = _exercises(released.source_notebooks.values())
    numbered = {name: n for name, n in sorted(notebooks.items()) if name[0].isdigit()}
    names = [_exercises([notebook]) for notebook in numbered.values()]
    if any(own - known for own in names):  # they are from another release, or another course
        source_notebooks = {
            name: _as_its_own_source(n) for name, n in numbered.items() if _exercises([n])
        }
        return replace(released, source_notebooks=source_notebooks)
    there = _exercises(notebooks.values())
    asked = {
        n: each
        for n, each in released.source_notebooks.items()
        if not each.honours or _exercises([each]) & there
    }
    for source_notebook in asked.values():
        ours = {cell.id: cell for cell in source_notebook.cells}
        for notebook in (
            n for n in notebooks.values() if _exercises([n]) & _exercises([source_notebook])
        ):
            for cell in (cell for cell in notebook.cells if cell.name in ours):
                if cell.name == "course":
                    _set_constants(ours["course"], cell.source)
                elif isinstance(cell.nbgrader.get("points"), int | float):
                    ours[cell.name].nbgrader["points"] = cell.nbgrader["points"]
            if "course" in ours and notebook.settings:
                _set_constants(ours["course"], notebook.settings)
    return replace(released, source_notebooks=asked)
