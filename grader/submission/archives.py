"""A student's files, however deep in folders and zips they lie."""

import io
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.files import (
    CLUTTER,
    DAMAGED,
    EXCHANGE_FILES,
    NOTEBOOK,
    Entry,
    HandedIn,
    beside,
    read_small,
)
from assignment2.notebook.review import UnreadableFile, flag

_DEEPEST, _MOST_FILES, _MOST_KEPT = 3, 100_000, 2000
#: What programs leave in a folder. Nobody writes in these, and nothing else is passed over.
_LITTER = re.compile(
    r"(^|/)(\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|__pycache__|site-packages|\.?venv"
    r"|\.(git|idea|vscode|virtual_documents|\w+_cache)|[^/]*\.egg-info|\.[^/]*\.partial"
    r"|uv\.lock)(/|$)"
)


def _as_text(name: str) -> str:
    """Python gives the bytes of a name that is not UTF-8 as surrogates. Read those as Latin-1."""
    return name.translate({0xDC00 + byte: byte for byte in range(128, 256)})


def folder_entries(folder: Path) -> Iterator[Entry]:
    for path in sorted(folder.rglob("*")):
        name = _as_text(path.relative_to(folder).as_posix())
        if not _LITTER.search(name) and (path.is_symlink() or not path.is_dir()):
            plain = path.is_file() and not path.is_symlink()
            yield Entry(name, path.lstat().st_size, path.read_bytes if plain else None)


def zip_entries(file: Path | io.BytesIO, name: str) -> list[Entry]:
    try:
        archive = zipfile.ZipFile(file)
    except DAMAGED as error:
        raise UnreadableFile(flag("not-a-zip", file=name, error=error)) from None
    if len(archive.infolist()) > _MOST_FILES:
        raise UnreadableFile(flag("zip-has-too-many-files", file=name, limit=f"{_MOST_FILES:,}"))

    def read(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as stream:
            return stream.read(member.file_size)  # a header may understate the size

    entries = []
    for member in archive.infolist():
        path = PurePosixPath(member.filename.replace("\\", "/"))
        if re.match("([A-Za-z]:)?/", str(path)) or ".." in path.parts:
            raise UnreadableFile(flag("zip-leads-out", file=name, member=member.filename))
        if not member.is_dir() and not _LITTER.search(path.as_posix()):
            entries.append(Entry(path.as_posix(), member.file_size, partial(read, member)))
    return entries


def _is_a_notebook(content: bytes) -> bool:
    with suppress(BadInput):
        return b'"cell_type"' in content and bool(read_notebook_bytes("", content).cells)
    return False


def _holds_notebooks(content: bytes) -> bool:
    """A Word file is a zip too."""
    with suppress(BadInput):
        return any(NOTEBOOK.search(e.name) for e in zip_entries(io.BytesIO(content), ""))
    return False


class _Unpacking:
    def __init__(self, limit_mb: int) -> None:
        self.handed, self.limit_mb, self.room = HandedIn(), limit_mb, limit_mb * 2**20
        #: Files that are not named as notebooks or zips, each with its depth in zips.
        self.waiting: list[tuple[Entry, int]] = []
        self.zipped = 0

    def _read(self, entry: Entry, room: int) -> bytes:
        if not entry.read:
            raise UnreadableFile(flag("file-is-a-link", file=entry.name))
        if entry.size > room:
            raise UnreadableFile(flag("file-too-large", file=entry.name, limit=self.limit_mb))
        self.room -= entry.size
        try:
            return entry.read()
        except DAMAGED as error:
            raise UnreadableFile(flag("file-unreadable", file=entry.name, error=error)) from None

    def _keep(self, files: dict[str, bytes], name: str, content: bytes) -> None:
        while name in files:
            name += "+"
        files[name] = content

    def _open_zip(self, name: str, content: bytes, depth: int) -> None:
        if depth == _DEEPEST:
            raise UnreadableFile(flag("zips-too-deep", file=name, limit=_DEEPEST))
        self.zipped += len(content)
        for inner in zip_entries(io.BytesIO(content), name):
            self.take(replace(inner, name=f"{name}/{inner.name}"), depth + 1)

    def take(self, entry: Entry, depth: int) -> None:
        is_zip = entry.name.lower().endswith(".zip")
        try:
            if CLUTTER.search(entry.name) or not (is_zip or NOTEBOOK.search(entry.name)):
                if PurePosixPath(entry.name).name not in EXCHANGE_FILES or entry.size > 100:
                    self.waiting.append((entry, depth))
            elif is_zip:
                self._open_zip(entry.name, self._read(entry, self.room), depth)
            else:
                self._keep(self.handed.notebooks, entry.name, self._read(entry, self.room))
        except UnreadableFile as error:
            self.handed.faults.append(error.flag)

    def take_the_rest(self) -> None:
        """Smallest first. A hidden one, such as a checkpoint, is never what is graded."""
        handed = self.handed
        self.waiting.sort(key=lambda pair: pair[0].size)
        for number, (entry, depth) in enumerate(self.waiting):  # a zip adds to the list
            if number == _MOST_KEPT:
                handed.unread.append(flag("too-many-files", limit=f"{_MOST_KEPT:,}"))
                break
            try:
                content, is_hidden = (
                    self._read(entry, self.room + self.zipped),
                    CLUTTER.search(entry.name),
                )
                if not is_hidden and _is_a_notebook(content):
                    self._keep(handed.notebooks, entry.name, content)
                elif not is_hidden and _holds_notebooks(content):
                    self._open_zip(entry.name, content, depth)
                else:
                    self._keep(handed.rest, entry.name, content)
            except UnreadableFile as error:
                handed.unread.append(error.flag)


def unpack(entries: Iterable[Entry], limit_mb: int) -> HandedIn:
    """Every file, as far as the limit allows. Notebooks and zips have first claim on that."""
    unpacking = _Unpacking(limit_mb)
    for entry in entries:
        unpacking.take(entry, 0)
    unpacking.take_the_rest()
    handed = unpacking.handed
    handed.others = sorted(handed.rest)
    others = [Entry(name, len(c), c.__bytes__) for name, c in sorted(handed.rest.items())]
    handed.files = read_small(beside(handed.notebooks, others))
    return handed
