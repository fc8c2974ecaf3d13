"""A record of the cells and files in every handout version.

Whatever a submission has beyond these is the student's own work.
"""

import json
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from assignment2.exceptions import BadInput
from assignment2.installation import DATA
from assignment2.notebook.files import DAMAGED
from assignment2.notebook.handout_versions import HandoutVersion, cells_of
from assignment2.notebook.notebooks import (
    TEXT_STUB,
    Cell,
    Notebook,
    Role,
    SourceNotebooks,
    read_notebook,
)
from grader.common.files import (
    NAME,
    library_code,
    package_files,
    refuse_another_format,
    warn,
    write_file,
)
from grader.course.regions import split_region

_FILE, _VERSIONS_FILE = "handouts.json", "editions.json"
T = TypeVar("T")


def plain(line: str) -> str:
    """Return a line without extra spacing, or the # that comments it out in an exported script."""
    return " ".join(line.lstrip("# \t").split())


def lines_of(texts: Iterable[str]) -> set[str]:
    """Return the set of the texts' lines, as `plain` gives them. It includes the empty line."""
    return {plain(line) for text in texts for line in text.split("\n")} | {""}


@dataclass(frozen=True)
class HandoutHistory:
    """Every cell and file that students have been given. `a | b` merges two histories."""

    #: By notebook and then by cell, each text that the cell has had.
    cells: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    #: Each other file's size and CRC, which a zip lists without being read.
    files: frozenset[str] = frozenset()

    def __or__(self, other: "HandoutHistory") -> "HandoutHistory":
        cells = {name: dict(own) for name, own in self.cells.items()}
        for name, theirs in other.cells.items():
            own = cells.setdefault(name, {})
            own |= {id: [*dict.fromkeys(own.get(id, []) + texts)] for id, texts in theirs.items()}
        return HandoutHistory(cells, self.files | other.files)

    def has_file(self, content: bytes) -> bool:
        """True if a handout had this file, allowing for Windows line endings."""
        return any(_checksum(c) in self.files for c in (content, content.replace(b"\r\n", b"\n")))

    @property
    def texts(self) -> list[str]:
        return [text for own in self.cells.values() for texts in own.values() for text in texts]

    @cached_property
    def lines(self) -> set[str]:
        return lines_of(self.texts)

    def outdated_tests(self, source_notebooks: SourceNotebooks) -> set[tuple[str, str]]:
        """Return (cell id, text) for each earlier version of a test that has since changed."""
        tests = [
            (name, cell)
            for name, each in source_notebooks.items()
            for cell in each.having(Role.TEST)
        ]
        return {
            (cell.id, text.strip())
            for name, cell in tests
            for text in self.cells.get(name, {}).get(cell.id, ())
            if text.strip() != _as_released(cell).strip()
        }

    def retired(self, source_notebooks: SourceNotebooks) -> dict[str, dict[str, str]]:
        """Return the last text of each cell that has been removed, by notebook and cell id.

        If a whole notebook has been removed, that is all of its cells.
        """
        retired = {}
        for name, own in self.cells.items():
            ids = (
                {cell.id for cell in source_notebooks[name].cells}
                if name in source_notebooks
                else set()
            )
            retired[name] = {id: texts[-1] for id, texts in own.items() if id not in ids}
        return retired


def _checksum(content: bytes) -> str:
    return f"{len(content)}:{zlib.crc32(content)}"


def _as_released(cell: Cell) -> str:
    public = split_region(cell.source, "HIDDEN TESTS")[0]
    outside, solution = split_region(split_region(public, "MARK SCHEME")[0], "SOLUTION")
    if cell.role is Role.WRITTEN:
        return f"{outside if solution else ''}\n{TEXT_STUB}"
    stub = f'# YOUR CODE HERE\nraise NotImplementedError("{cell.id}")\nraise NotImplementedError()'
    return f"{outside if solution else ''}\n{stub}" if cell.role is Role.ANSWER else public


def as_released(source_notebooks: SourceNotebooks) -> SourceNotebooks:
    """Return roughly the notebooks that students get, for comparisons, without using nbgrader."""
    return {
        name: notebook
        | {"cells": [cell | {"source": _as_released(cell)} for cell in notebook.cells]}
        for name, notebook in source_notebooks.items()
    }


def _texts(notebooks: SourceNotebooks) -> dict[str, dict[str, list[str]]]:
    return {name: {c.name: [c.source] for c in n.cells} for name, n in notebooks.items()}


def history_of(source_notebooks: SourceNotebooks) -> HandoutHistory:
    """Return a history that holds only the student versions of these notebooks."""
    return HandoutHistory(_texts(as_released(source_notebooks)))


def _notebooks_in(release: Path) -> dict[str, Notebook]:
    notebooks = {}
    for path in sorted(release.glob("*.ipynb")):
        with suppress(BadInput):
            notebooks[path.stem] = read_notebook(path)
    return notebooks


def with_files(history: HandoutHistory, root: Path, release: Path) -> HandoutHistory:
    """Return the history plus the package, the treebank, and the current release and handout."""
    contents = library_code() | package_files(DATA, "*.*", "practice/*")
    contents |= package_files(root / "treebank", "*") | package_files(release, "*")
    files = set(map(_checksum, contents.values()))
    with suppress(*DAMAGED), zipfile.ZipFile(root / f"{NAME}.zip") as handout:
        files |= {f"{member.file_size}:{member.CRC}" for member in handout.infolist()}
    return HandoutHistory(_texts(_notebooks_in(release)), frozenset(files)) | history


def _read(path: Path, kind: type[T], loss: str) -> T:
    """Read a JSON file as a `kind`, which is empty if the file is missing or damaged.

    `loss` tells the TA what the damage costs.
    """
    if not path.exists():
        return kind()
    refuse_another_format(path.read_bytes(), path, 1)
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValidationError:
        warn(f"{path} is damaged, so {loss}.")
        return kind()


def read_handout_history(root: Path) -> HandoutHistory:
    return _read(
        root / _FILE, HandoutHistory, "the text of earlier handouts will be shown as extra material"
    )


@dataclass
class _VersionsFile:
    editions: list[HandoutVersion] = field(default_factory=list)


def read_handout_versions(root: Path, release: Path) -> list[HandoutVersion]:
    """Return the released handout versions. If none is recorded, `release` holds version 1."""
    handout_versions = _read(
        root / _VERSIONS_FILE, _VersionsFile, "handouts are numbered from 1 again"
    ).editions
    if handout_versions or not (notebooks := _notebooks_in(release)):
        return handout_versions
    return [HandoutVersion(1, cells_of(notebooks))]


def write_handout_versions(root: Path, handout_versions: Sequence[HandoutVersion]) -> None:
    if handout_versions:
        fields = {"format": 1, "editions": list(map(asdict, handout_versions))}
        write_file(root / _VERSIONS_FILE, json.dumps(fields).encode())


def write_handout_history(root: Path, history: HandoutHistory) -> None:
    fields = {"format": 1, "cells": history.cells, "files": sorted(history.files)}
    write_file(root / _FILE, json.dumps(fields).encode())
