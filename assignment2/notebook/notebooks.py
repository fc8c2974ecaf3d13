"""Reading a notebook however it was saved, and telling what each cell is for."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum, auto
from operator import itemgetter, setitem
from pathlib import Path
from typing import Any, Self

from assignment2.exceptions import read_text
from assignment2.notebook.review import UnreadableFile, flag

TEST_SUFFIX = "_test"
TEXT_STUB = "YOUR ANSWER HERE"
_LOADS = re.compile(r"""load_answers\([^"'\n]*["'](\w+)\.ipynb""")


class Role(StrEnum):
    """What a cell is for. The first two are Markdown, and the rest are code."""

    TEXT = auto()
    WRITTEN = auto()
    SETUP = auto()
    DEMO = auto()
    ANSWER = auto()
    TEST = auto()
    ADDED = auto()


def _field(key: str) -> Any:
    return property(itemgetter(key), lambda self, value: setitem(self, key, value))


def hidden_lines(source: str) -> list[int]:
    """Return the line numbers, from 1, of a cell's hidden tests."""
    lines, inside = [], False
    for number, line in enumerate(source.split("\n"), 1):
        inside = "BEGIN HIDDEN TESTS" in line or (inside and "END HIDDEN TESTS" not in line)
        if inside:
            lines.append(number)
    return lines


class _Json(dict[str, Any]):
    """A dict whose `|` keeps the subclass."""

    def __or__(self, changes: dict[str, Any]) -> Self:  # type: ignore[override]
        return type(self)(self, **changes)


class Cell(_Json):
    """A cell's JSON, with a name for each part that we use."""

    id: str = _field("id")
    source: str = _field("source")
    attachments: dict[str, Any] = _field("attachments")

    @classmethod
    def new(cls, id: str, cell_type: str, source: str) -> Self:
        return cls(id=id, cell_type=cell_type, source=source, attachments={}, metadata={})

    @property
    def is_code(self) -> bool:
        return bool(self["cell_type"] == "code")

    @property
    def tags(self) -> list[str]:
        return self["metadata"].get("tags", [])

    @property
    def nbgrader(self) -> dict[str, Any]:
        return self["metadata"].get("nbgrader", {})

    @property
    def name(self) -> str:
        """The cell's nbgrader id, or else its Jupyter id."""
        return str(self.nbgrader.get("grade_id") or self.get("id", ""))

    @property
    def exercise(self) -> str:
        """The exercise that this cell belongs to: `softmax` for the test cell `softmax_test`."""
        return self.name.removesuffix(TEST_SUFFIX)

    @property
    def role(self) -> Role:
        if self.nbgrader.get("solution"):
            return Role.ANSWER if self.is_code else Role.WRITTEN
        if not self.is_code:
            return Role.TEXT
        if self.nbgrader.get("grade"):
            return Role.TEST
        return next((role for role in (Role.SETUP, Role.DEMO) if role in self.tags), Role.ADDED)

    @property
    def public(self) -> str:
        """The source without its hidden tests."""
        hidden, lines = set(hidden_lines(self.source)), enumerate(self.source.split("\n"), 1)
        return "\n".join(line for number, line in lines if number not in hidden)

    @property
    def ran_without_error(self) -> bool:
        """True if the saved notebook shows that this cell ran and raised no error."""
        return bool(self.get("ran_without_error"))

    @property
    def is_blank(self) -> bool:
        """True if the cell is empty, or has only the stub of a written answer."""
        return not self.source.replace(TEXT_STUB, "").strip()


class Notebook(_Json):
    """A notebook's cells, and the few parts of its metadata that we use."""

    cells: list[Cell] = _field("cells")
    #: Whether it is extra credit.
    bonus: bool = _field("bonus")

    @property
    def honours(self) -> bool:
        """True if this notebook is extra credit that a course must opt in to."""
        return bool(self.get("honours"))

    @property
    def settings(self) -> str:
        """The source of the `course` cell as it was released, whatever was typed there since."""
        return str(self.get("settings", ""))

    def having(self, *roles: Role) -> list[Cell]:
        return [cell for cell in self.cells if cell.role in roles]

    def tagged(self, tag: str) -> list[Cell]:
        """Return the test cells that have this tag."""
        return [cell for cell in self.having(Role.TEST) if tag in cell.tags]

    def needs(self) -> list[str]:
        """Return the names of the notebooks whose answers this one loads."""
        run = self.having(Role.SETUP, Role.ANSWER, Role.ADDED, Role.TEST)
        return sorted({name for cell in run for name in _LOADS.findall(cell.source)})


SourceNotebooks = dict[str, Notebook]


def cells_in(notebooks: Mapping[str, Notebook], *roles: Role) -> list[Cell]:
    return [cell for notebook in notebooks.values() for cell in notebook.having(*roles)]


def exercises_tagged(notebooks: Mapping[str, Notebook], tag: str) -> set[str]:
    return {cell.exercise for notebook in notebooks.values() for cell in notebook.tagged(tag)}


def with_dependencies(name: str, find: Callable[[str], Notebook | None]) -> dict[str, Notebook]:
    """Return a notebook and all that it loads, directly or not, each after those that it needs."""
    found, seen = {}, set()

    def visit(name: str) -> None:
        if name not in seen and (notebook := find(name)):
            seen.add(name)
            for needed in notebook.needs():
                visit(needed)
            found[name] = notebook

    visit(name)
    return found


def gate_notebooks_for(names: Iterable[str], notebooks: Mapping[str, Notebook]) -> set[str]:
    """Return the notebooks with a gate that must run whenever the notebooks in `names` do.

    A test tagged `slow` reads the files that the gate writes.
    """
    needed = (
        with_dependencies(name, notebooks.get) for name in names if notebooks[name].tagged("slow")
    )
    return {name for each in needed for name in each if each[name].tagged("gate")}


def _mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _ran_without_error(saved: dict[str, Any], has_outputs: bool) -> bool:
    """True if a cell's saved outputs and execution count show that it ran with no error.

    Neither is enough alone: some tools clear outputs and keep counts, and Colab may save no count.
    """
    outputs = saved["outputs"] if isinstance(saved.get("outputs"), list) else []
    if any(_mapping(output).get("output_type") == "error" for output in outputs):
        return False
    printed = (str(_mapping(output).get("text")) for output in outputs)
    return has_outputs and (bool(saved.get("execution_count")) or any("✓" in t for t in printed))


def _parse_cell(saved: dict[str, Any], has_outputs: bool) -> Cell:
    metadata = _mapping(saved.get("metadata"))
    tags = metadata["tags"] if isinstance(metadata.get("tags"), list) else []
    source = "".join(saved.get("source") or "").replace("\r\n", "\n")
    cell = Cell(
        id=str(saved.get("id") or metadata.get("id") or ""),
        cell_type=saved["cell_type"],
        source=source.encode(errors="replace").decode(),
        attachments=_mapping(saved.get("attachments")),
        metadata={"nbgrader": _mapping(metadata.get("nbgrader")), "tags": tags},
    )
    if isinstance(saved.get("execution_count"), int):
        cell["run_number"] = saved["execution_count"]
    return cell | {"ran_without_error": True} if _ran_without_error(saved, has_outputs) else cell


def parse_notebook(text: str, where: str) -> Notebook:
    """Parse a notebook, keeping only what we read, each part in the type that we expect.

    nbformat's reader is not used because it rejects, or renumbers the cells of, notebooks that
    Colab and VS Code really save.
    """
    try:
        saved = json.loads(text)
        has_outputs = any(cell.get("outputs") for cell in saved["cells"])
        cells = [_parse_cell(cell, has_outputs) for cell in saved["cells"]]
    except json.JSONDecodeError as error:
        reason = flag("not-json", file=where, line=error.lineno, error=error.msg)
        if merge := re.search(r"(?m)^<{7}(?= |$)", text):
            line = text.count("\n", 0, merge.start()) + 1
            reason = flag("unfinished-merge", file=where, line=line)
        raise UnreadableFile(reason) from None
    except (KeyError, TypeError, AttributeError, RecursionError, ValueError):
        raise UnreadableFile(flag("not-a-notebook", file=where)) from None
    metadata = _mapping(saved.get("metadata"))
    notebook = Notebook(cells=cells, bonus=metadata.get("bonus") is True)
    return notebook | {key: metadata[key] for key in ("settings", "honours") if key in metadata}


def read_notebook(path: Path) -> Notebook:
    return parse_notebook(read_text(path), str(path))
