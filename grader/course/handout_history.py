"""What the course has handed out, in any version. A submission's own work is the rest."""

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
from assignment2.notebook.handout_versions import Edition, cells_of
from assignment2.notebook.notebooks import TEXT_STUB, Cell, Masters, Notebook, Role, read_notebook
from grader.common.files import (
    NAME,
    library_code,
    package_files,
    refuse_another_format,
    warn,
    write_file,
)
from grader.course.regions import split_region

_FILE, _EDITIONS = "handouts.json", "editions.json"
T = TypeVar("T")


def plain(line: str) -> str:
    """Without its layout, or the # that makes it a comment in an exported script."""
    return " ".join(line.lstrip("# \t").split())


def lines_of(texts: Iterable[str]) -> set[str]:
    return {plain(line) for text in texts for line in text.split("\n")} | {""}


@dataclass(frozen=True)
class Given:
    #: By notebook and then by cell, each text that the cell has had.
    cells: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    #: Each other file's size and CRC, which a zip lists without being read.
    files: frozenset[str] = frozenset()

    def __or__(self, other: "Given") -> "Given":
        cells = {name: dict(own) for name, own in self.cells.items()}
        for name, theirs in other.cells.items():
            own = cells.setdefault(name, {})
            own |= {id: [*dict.fromkeys(own.get(id, []) + texts)] for id, texts in theirs.items()}
        return Given(cells, self.files | other.files)

    def has_file(self, content: bytes) -> bool:
        return any(_checksum(c) in self.files for c in (content, content.replace(b"\r\n", b"\n")))

    @property
    def texts(self) -> list[str]:
        return [text for own in self.cells.values() for texts in own.values() for text in texts]

    @cached_property
    def lines(self) -> set[str]:
        return lines_of(self.texts)

    def outdated_tests(self, masters: Masters) -> set[tuple[str, str]]:
        """(id, text) for each test as it was before it was corrected."""
        tests = [(name, cell) for name, m in masters.items() for cell in m.having(Role.TEST)]
        return {
            (cell.id, text.strip())
            for name, cell in tests
            for text in self.cells.get(name, {}).get(cell.id, ())
            if text.strip() != _as_released(cell).strip()
        }

    def retired(self, masters: Masters) -> dict[str, dict[str, str]]:
        """For each notebook, the last text of each cell that it has lost, which may be all."""
        retired = {}
        for name, own in self.cells.items():
            ids = {cell.id for cell in masters[name].cells} if name in masters else set()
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


def as_released(masters: Masters) -> Masters:
    """Near enough to compare with, and without nbgrader."""
    return {
        name: master | {"cells": [cell | {"source": _as_released(cell)} for cell in master.cells]}
        for name, master in masters.items()
    }


def _texts(notebooks: Masters) -> dict[str, dict[str, list[str]]]:
    return {name: {c.name: [c.source] for c in n.cells} for name, n in notebooks.items()}


def from_masters(masters: Masters) -> Given:
    return Given(_texts(as_released(masters)))


def _notebooks_in(release: Path) -> dict[str, Notebook]:
    notebooks = {}
    for path in sorted(release.glob("*.ipynb")):
        with suppress(BadInput):
            notebooks[path.stem] = read_notebook(path)
    return notebooks


def with_files(given: Given, root: Path, release: Path) -> Given:
    """Add the package and the treebank, and the release and handout that are in a course now."""
    contents = library_code() | package_files(DATA, "*.*", "practice/*")
    contents |= package_files(root / "treebank", "*") | package_files(release, "*")
    files = set(map(_checksum, contents.values()))
    with suppress(*DAMAGED), zipfile.ZipFile(root / f"{NAME}.zip") as handout:
        files |= {f"{member.file_size}:{member.CRC}" for member in handout.infolist()}
    return Given(_texts(_notebooks_in(release)), frozenset(files)) | given


def _read(path: Path, kind: type[T], loss: str) -> T:
    if not path.exists():
        return kind()
    refuse_another_format(path.read_bytes(), path, 1)
    try:
        return TypeAdapter(kind).validate_json(path.read_bytes())
    except ValidationError:
        warn(f"{path} is damaged, so {loss}.")
        return kind()


def read_given(root: Path) -> Given:
    return _read(
        root / _FILE, Given, "the text of earlier handouts will be shown as extra material"
    )


@dataclass
class _Editions:
    editions: list[Edition] = field(default_factory=list)


def read_editions(root: Path, release: Path) -> list[Edition]:
    """Return the handouts that were released. With no list, what is in `release` is the first."""
    editions = _read(root / _EDITIONS, _Editions, "handouts are numbered from 1 again").editions
    if editions or not (notebooks := _notebooks_in(release)):
        return editions
    return [Edition(1, cells_of(notebooks))]


def write_editions(root: Path, editions: Sequence[Edition]) -> None:
    if editions:
        fields = {"format": 1, "editions": list(map(asdict, editions))}
        write_file(root / _EDITIONS, json.dumps(fields).encode())


def write_given(root: Path, given: Given) -> None:
    fields = {"format": 1, "cells": given.cells, "files": sorted(given.files)}
    write_file(root / _FILE, json.dumps(fields).encode())
