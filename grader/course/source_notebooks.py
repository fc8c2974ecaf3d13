"""Reading the source notebooks, listing their exercises, and applying a course's settings.

A source notebook has the model answers and hidden tests. Every exercise is defined in one.
"""

import copy
import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nbformat

from assignment2.datasets import title
from assignment2.exceptions import BadInput, read_text
from assignment2.notebook.notebooks import (
    Cell,
    Notebook,
    Role,
    SourceNotebooks,
    cells_in,
    parse_notebook,
    read_notebook,
)
from assignment2.notebook.variants import MODEL_NAME, NAME_CELL
from grader.common.files import GRADER
from grader.course.case_bank import with_name_filled_in
from grader.course.drop import apply_drop, exercises_in
from grader.course.regions import HINT_MARKER, MARKER, as_answered, split_region, with_hints
from grader.course.rubric import Rubric
from grader.course.settings import CourseSettings

#: The kinds of cell in which each marked region may stand.
_REGIONS = {
    "SOLUTION": (Role.ANSWER, Role.WRITTEN),
    "HIDDEN TESTS": (Role.TEST,),
    "MARK SCHEME": (Role.WRITTEN,),
}
#: The settings that a `course` cell may hold, in capitals.
_CONSTANTS = ("treebank", "gate", "epochs", "seed")
#: What jupytext calls each file format that a source notebook may have.
_FORMS = {".ipynb": "ipynb", ".py": "py:percent"}


@dataclass(frozen=True)
class Exercise:
    """One graded exercise: a test cell, or a written answer with its rubric."""

    name: str
    notebook: str
    cell: str
    points: float
    written: bool
    bonus: bool
    rubric: Rubric = Rubric()


def staff_folders() -> list[Path]:
    """List each part's staff/ folder: in the package when installed, beside it in a checkout."""
    root = GRADER / "parts" if (GRADER / "parts").is_dir() else GRADER.parent
    return sorted(root.glob("*/staff"))


def _fault(cell: Cell) -> str:
    """Say what is wrong with a source notebook's cell, or return "" if nothing is."""
    marks, kind = cell.nbgrader, cell.role
    if marks.get("task") or (kind is Role.ANSWER and marks.get("grade")):
        return "task cells and hand-marked code are not supported; use a Markdown answer"
    if kind in (Role.TEST, Role.WRITTEN) and not isinstance(marks.get("points"), int | float):
        return "it has no points"
    if not re.fullmatch(r"[\w-]{1,64}", cell.id, re.ASCII):
        return "it needs an id of letters, digits and underscores"
    if not cell.is_code and (stray := HINT_MARKER.search(with_hints(cell.source, True))):
        return f"`{stray[0]}` is misspelt, or has no partner"
    # A misspelt or misplaced marker would release what it was meant to hide.
    found = MARKER.findall(cell.source)
    for i in range(0, len(found), 2):
        region = found[i][1]
        if found[i : i + 2] != [("BEGIN", region), ("END", region)] or region not in _REGIONS:
            return f"`{' '.join(found[i])}` is misspelt, or has no partner"
        if kind not in _REGIONS[region]:
            return f"a {region} region belongs in a cell of the kind: {_REGIONS[region][0]}"
    return ""


def source_file(folder: Path, name: str) -> Path:
    """Return a source notebook's path: NAME.py if that exists, and otherwise NAME.ipynb."""
    script = folder / f"{name}.py"
    return script if script.exists() else script.with_suffix(".ipynb")


def open_as_saved(path: Path) -> Any:
    """Read a source notebook with all its metadata and outputs, to edit and pass to `as_saved`."""
    import jupytext

    return jupytext.reads(read_text(path), _FORMS[path.suffix])


def as_saved(path: Path, edited: Any) -> bytes:
    """Return an edited notebook's bytes, in the file format that `path` has."""
    import jupytext

    return f"{jupytext.writes(edited, _FORMS[path.suffix]).rstrip()}\n".encode()


def _read(path: Path) -> Notebook:
    if path.suffix == ".py":
        cells = open_as_saved(path)
        for number, cell in enumerate(cells.cells, 1):
            cell.id = cell.metadata.get("id", f"cell-{number}")
        source_notebook = parse_notebook(json.dumps(cells), str(path))
    else:
        source_notebook = read_notebook(path)
    seen = set()
    for number, cell in enumerate(source_notebook.cells, 1):
        cell.id = cell.name
        if cell.role is Role.ADDED:
            cell.tags.append(Role.SETUP.value)
        if fault := "its id is used twice" if cell.id in seen else _fault(cell):
            raise BadInput(f"{path}, cell {number} ({cell.id}): {fault}")
        seen.add(cell.id)
    return source_notebook


def read_source_notebooks(folders: Iterable[Path]) -> SourceNotebooks:
    """Read and validate the numbered notebooks (.py or .ipynb) in these folders, in order."""
    folders = list(folders)
    paths = [p for f in folders for p in f.glob("[0-9]*") if p.suffix in _FORMS]
    source_notebooks = {
        path.stem: _read(path) for path in sorted(paths, key=lambda path: path.name)
    }
    where = ", ".join(map(str, folders))
    if not source_notebooks:
        raise BadInput(f"{where}: no numbered notebooks here")
    names = [path.stem for path in paths] + [
        exercise.name for exercise in exercises(source_notebooks)
    ]
    for name, count in Counter(names).items():
        if count > 1:
            raise BadInput(f"{where}: there are two called {name}; keep one")
    return source_notebooks


def _rubric(cell: Cell, notebook: str) -> Rubric:
    out_of = float(cell.get("points_in_master", cell.nbgrader["points"]))
    text = split_region(cell.source, "MARK SCHEME")[1]
    try:
        return Rubric() if cell.is_code else Rubric.read(text, out_of)
    except BadInput as error:
        raise BadInput(f"the source notebook {notebook}, cell {cell.id}: {error}") from None


def exercises(source_notebooks: SourceNotebooks) -> list[Exercise]:
    def exercise(cell: Cell, name: str) -> Exercise:
        points, is_bonus = float(cell.nbgrader["points"]), source_notebooks[name].bonus
        return Exercise(
            cell.exercise, name, cell.name, points, not cell.is_code, is_bonus, _rubric(cell, name)
        )

    return [
        exercise(c, n)
        for n, each in source_notebooks.items()
        for c in each.having(Role.TEST, Role.WRITTEN)
    ]


def _with_settings(source: str, settings: CourseSettings) -> str:
    """Fill in the constants of a `course` cell, and the list of them that the gate is given."""
    values = {key.upper(): json.dumps(getattr(settings, key)) for key in _CONSTANTS}
    source = re.sub(
        rf"(?m)^({'|'.join(values)}) = \S+", lambda m: f"{m[1]} = {values[m[1]]}", source
    )
    source = re.sub(r'(?m)^TERM = ".*?"', f'TERM = "{settings.term}"', source)
    source = re.sub(r'(?m)^ENCODER = ".*?"', f'ENCODER = "{settings.encoder}"', source)
    source = re.sub(r"(?m)^BUDGET = \S+", f"BUDGET = {settings.limits.training_seconds:g}", source)
    return re.sub(r"course=\[.*\]", lambda _: f"course=[{', '.join(values.values())}]", source)


def _refuse_unknown(setting: str, kind: str, names: Iterable[str], known: Collection[str]) -> None:
    for name in sorted(set(names) - set(known)):
        close = get_close_matches(name, known, 1)
        cure = f"Did you mean {close[0]}?" if close else f"Choose from: {', '.join(known)}"
        raise BadInput(f"course.toml, {setting}: no {kind} is called {name}. {cure}")


def _is_asked(source_notebook: Notebook, settings: CourseSettings) -> bool:
    """True unless this is a bonus or honours notebook that the settings turn off."""
    return (
        settings.honours if source_notebook.honours else settings.bonus or not source_notebook.bonus
    )


def _chosen(source_notebooks: SourceNotebooks, settings: CourseSettings) -> SourceNotebooks:
    """Return a copy of the notebooks with the course's points, and without what it leaves out."""
    known = [exercise.name for exercise in exercises(source_notebooks)]
    _refuse_unknown("[points]", "exercise", settings.points, known)
    _refuse_unknown("drop", "exercise or notebook", settings.drop, [*source_notebooks, *known])
    chosen = {
        n: copy.deepcopy(each) for n, each in source_notebooks.items() if _is_asked(each, settings)
    }
    for cell in cells_in(chosen, Role.TEST, Role.WRITTEN):
        if cell.role is Role.WRITTEN:
            cell.setdefault("points_in_master", cell.nbgrader["points"])
        points = settings.points.get(cell.exercise, cell.nbgrader["points"])
        cell.nbgrader["points"] = float(points)
    chosen = apply_drop(chosen, settings.drop)
    if settings.drop and not any(e.points and not e.bonus for e in exercises(chosen)):
        raise BadInput("course.toml, drop: this leaves no points but the bonus's")
    return chosen


def _remaining(name: str, source_notebooks: SourceNotebooks, total: str) -> str:
    """Return the sentences that tell a student what is left to do after this notebook."""
    asked = {n: each.bonus for n, each in source_notebooks.items() if exercises_in(each)}
    rest = " and ".join(f"`{n}`" for n, is_bonus in asked.items() if n > name and not is_bonus)
    extra = [f"`{n}`" for n in asked if asked[n] and (n > name or not source_notebooks[name].bonus)]
    said = [] if source_notebooks[name].bonus else [f"That completes the {total} points."]
    if rest:
        said = [f"The rest of the {total} points are in {rest}."]
    if extra:
        said.append(f"For extra credit, you may go on to {' and '.join(extra)}.")
    return " ".join(said)


def apply_settings(source_notebooks: SourceNotebooks, settings: CourseSettings) -> SourceNotebooks:
    """Return a copy of the notebooks with a course's settings applied.

    This drops what the course leaves out, and puts its treebank, gate and points into the text, the
    `course` cells and the tests.
    """
    filled = _chosen(source_notebooks, settings)
    text = {f"points:{e.name}": "not asked" for e in exercises(source_notebooks)}
    for e in exercises(filled):
        text[f"points:{e.name}"] = f"{e.points:g} point{'' if e.points == 1 else 's'}"
    text |= {"gate": f"{settings.gate:g}", "treebank": title(settings.treebank)}
    text["budget"] = f"{settings.limits.training_seconds:g}"
    text["bands"] = " and ".join(f"{band:g}" for band in settings.bands)
    text["total"] = f"{sum(e.points for e in exercises(filled) if not e.bonus):g}"
    for name, source_notebook in filled.items():
        text["next"] = next((n for n in filled if n > name and exercises_in(filled[n])), name)
        text["remaining"] = _remaining(name, filled, text["total"])
        for cell in source_notebook.cells:
            if cell["cell_type"] == "markdown":
                cell.source = with_hints(cell.source, settings.hints)
                for key, value in text.items():
                    cell.source = cell.source.replace(f"{{{{{key}}}}}", value)
            if cell.id == "course" or "say_if_practice" in cell.source:
                cell.source = _with_settings(cell.source, settings)
            if cell.id == "course":
                source_notebook["settings"] = cell.source
    return filled


def attachments_used(source: str, attachments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the attachments that a text uses.

    Jupyter keeps unused ones, which may show an answer.
    """
    text = unquote(source)
    return {
        n: b
        for n, b in attachments.items()
        if re.search(rf"attachment:{re.escape(n)}(?![\w.])", text)
    }


def solved(source_notebook: Notebook, answers: Mapping[str, str] | None = None) -> Notebook:
    """Return a notebook with the model answers, as a student might hand it in.

    `answers` replaces the text of some cells, by cell id.
    """
    notebook = copy.deepcopy(source_notebook)
    for cell in notebook.cells:
        source = as_answered(split_region(cell.source, "HIDDEN TESTS")[0]).rstrip()
        source = with_name_filled_in(source, MODEL_NAME) if cell.id == NAME_CELL else source
        cell.source = (answers or {}).get(cell.id, source)
        cell.attachments = attachments_used(cell.source, cell.get("attachments", {}))
    return notebook


def to_node(notebook: Notebook) -> nbformat.NotebookNode:
    """Convert a notebook to a valid nbformat one. It has only the outputs that its cells hold."""
    cells = []
    for cell in notebook.cells:
        node = {key: cell[key] for key in ("id", "cell_type", "source")}
        node["metadata"] = {key: value for key, value in cell["metadata"].items() if value}
        if cell.is_code:
            node |= {"outputs": cell.get("outputs", []), "execution_count": None}
        elif cell.get("attachments"):
            node["attachments"] = cell.attachments
        cells.append(node)
    kernel = {"display_name": "Python 3", "language": "python", "name": "python3"}
    metadata: dict[str, object] = {"kernelspec": kernel, "language_info": {"name": "python"}}
    if notebook.bonus:
        metadata["bonus"] = True
    if notebook.honours:
        metadata["honours"] = True
    if notebook.settings:
        metadata["settings"] = notebook.settings
    fields = {"cells": cells, "metadata": metadata, "nbformat": 4, "nbformat_minor": 5}
    return nbformat.from_dict(fields)


def as_files(notebooks: Mapping[str, Notebook]) -> dict[str, bytes]:
    """Return each notebook as the bytes of an .ipynb file, by file name."""
    texts = {name: nbformat.writes(to_node(notebook)) for name, notebook in notebooks.items()}
    return {f"{name}.ipynb": f"{text}\n".encode() for name, text in texts.items()}
