"""Unpacking a student's files, however deep in folders and archives they lie.

Python's standard library opens the archives: zips, and tars with any usual compression. Both go
through `archive_entries`, so the same limits hold for both. Other kinds are refused by name.
"""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import weakref
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.files import (
    ARCHIVE,
    CLUTTER,
    DAMAGED,
    EXCHANGE_FILES,
    NOTEBOOK,
    FileEntry,
    HandedIn,
    files_beside_notebooks,
    read_small,
)
from assignment2.notebook.review import UnreadableFile, flag

_DEEPEST, _MOST_FILES, _MOST_KEPT = 3, 100_000, 2000
#: A zip may hold more than a submission's limit, and its notebooks are still read. A tar may hold
#: this many times the limit.
_TAR_FACTOR = 10
_ZIP_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
#: These two tables are keyed by the bytes that a file starts with.
_COMPRESSIONS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open, b"BZ": bz2.open, b"\xfd7": lzma.open}
_OTHER_KINDS = {b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
#: Files that programs leave in a folder. Nobody writes in these, and only these are skipped.
_LITTER = re.compile(
    r"(^|/)(\._[^/]*|\.DS_Store|Thumbs\.db|desktop\.ini|__MACOSX|__pycache__|site-packages|\.?venv"
    r"|\.(git|idea|vscode|virtual_documents|\w+_cache)|[^/]*\.egg-info|\.[^/]*\.partial"
    r"|uv\.lock)(/|$)"
)


def _as_text(name: str) -> str:
    """Return a file name with any non-UTF-8 bytes (Python's surrogates) read as Latin-1."""
    return name.translate({0xDC00 + byte: byte for byte in range(128, 256)})


def folder_entries(folder: Path) -> Iterator[FileEntry]:
    """Yield the files under a folder. A link is listed, but cannot be read."""
    for path in sorted(folder.rglob("*")):
        name = _as_text(path.relative_to(folder).as_posix())
        if not _LITTER.search(name) and (path.is_symlink() or not path.is_dir()):
            plain = path.is_file() and not path.is_symlink()
            yield FileEntry(name, path.lstat().st_size, path.read_bytes if plain else None)


def _unopened(name: str, cause: object) -> UnreadableFile:
    return UnreadableFile(flag("archive-not-opened", file=name, error=cause))


def _zip_members(file: IO[bytes], name: str) -> Iterator[FileEntry]:
    try:
        archive = zipfile.ZipFile(file)
    except DAMAGED as error:
        raise UnreadableFile(flag("not-a-zip", file=name, error=error)) from None

    def read(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as stream:
            return stream.read(member.file_size)  # a header may understate the size

    for member in archive.infolist():
        if member.flag_bits & 1:
            raise _unopened(name, "it has a password")
        if member.compress_type not in _ZIP_METHODS:
            method = "Deflate64" if member.compress_type == 9 else f"method {member.compress_type}"
            raise _unopened(name, f"it is compressed with {method}, which Python cannot read")
        yield FileEntry(member.filename, member.file_size, partial(read, member))


class _PlainTar:
    """A tar archive, decompressed into a temporary file that lasts as long as its entries do."""

    def __init__(self) -> None:
        self.file = SpooledTemporaryFile(2**24)  # noqa: SIM115
        weakref.finalize(self, self.file.close)

    def read(self, member: tarfile.TarInfo) -> bytes:
        self.file.seek(member.offset_data)
        return self.file.read(member.size)


def _tar_members(stream: IO[bytes], name: str, most_mb: int) -> Iterator[FileEntry]:
    """Yield the files in a tar archive.

    A compressed tar has no index, so it is first decompressed to a file, up to `most_mb`.
    """
    plain = _PlainTar()
    try:
        while block := stream.read(2**20):
            plain.file.write(block)
            if plain.file.tell() > most_mb * 2**20:
                raise UnreadableFile(flag("file-too-large", file=name, limit=most_mb))
        plain.file.seek(0)
        for member in (each for each in tarfile.TarFile(fileobj=plain.file) if not each.isdir()):
            read = partial(plain.read, member) if member.isreg() and not member.sparse else None
            yield FileEntry(_as_text(member.name), member.size, read)
    except UnreadableFile:
        raise
    except (*DAMAGED, tarfile.TarError, lzma.LZMAError) as error:
        raise _unopened(name, f"it is not a whole zip or tar archive ({error})") from None


def archive_entries(file: IO[bytes], name: str, most_mb: int) -> list[FileEntry]:
    """List the files in a zip or a tar archive, whatever it is called, and refuse an unsafe one.

    `most_mb` is how much of a tar archive may be decompressed in order to list it.
    """
    magic = file.read(512)
    file.seek(0)
    if kind := next((kind for start, kind in _OTHER_KINDS.items() if magic.startswith(start)), ""):
        raise _unopened(name, f"it is a {kind} archive, and only zip and tar are read")
    if magic[:2] in _COMPRESSIONS:
        members = _tar_members(_COMPRESSIONS[magic[:2]](file), name, most_mb)
    elif magic[257:262] == b"ustar":
        members = _tar_members(file, name, most_mb)
    else:
        members = _zip_members(file, name)
    entries = []
    for count, member in enumerate(members):
        if count == _MOST_FILES:
            raise UnreadableFile(flag("zip-has-too-many-files", file=name, limit=f"{count:,}"))
        written = member.name.replace("\\", "/")  # PowerShell writes backslashes
        if re.match("([A-Za-z]:)?/", written) or ".." in (path := PurePosixPath(written)).parts:
            raise UnreadableFile(flag("zip-leads-out", file=name, member=member.name))
        if not written.endswith("/") and not _LITTER.search(path.as_posix()):
            entries.append(replace(member, name=path.as_posix()))
    return entries


def _is_a_notebook(content: bytes) -> bool:
    with suppress(BadInput):
        return b'"cell_type"' in content and bool(read_notebook_bytes("", content).cells)
    return False


class _Unpacking:
    """Sorts files into a `HandedIn`, opening archives and keeping within the size limit."""

    def __init__(self, limit_mb: int) -> None:
        self.handed, self.limit_mb, self.room = HandedIn(), limit_mb, limit_mb * 2**20
        #: Files that are not named as notebooks or archives, each with its depth in archives.
        self.waiting: list[tuple[FileEntry, int]] = []
        self.zipped = 0

    def _read(self, entry: FileEntry, room: int) -> bytes:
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

    def _entries_in(self, name: str, content: bytes) -> list[FileEntry]:
        return archive_entries(io.BytesIO(content), name, _TAR_FACTOR * self.limit_mb)

    def _holds_notebooks(self, content: bytes) -> bool:
        """True if this is an archive with a notebook in it. A Word file is a zip too, with none."""
        with suppress(BadInput):
            return any(NOTEBOOK.search(entry.name) for entry in self._entries_in("", content))
        return False

    def _open_archive(self, name: str, content: bytes, depth: int) -> None:
        try:
            if depth == _DEEPEST:
                raise UnreadableFile(flag("zips-too-deep", file=name, limit=_DEEPEST))
            self.zipped += len(content)
            inside = self._entries_in(name, content)
        except UnreadableFile as error:
            self.handed.unopened[error.flag] = content
            raise
        for inner in inside:
            self.take(replace(inner, name=f"{name}/{inner.name}"), depth + 1)

    def take(self, entry: FileEntry, depth: int) -> None:
        """Read a notebook or open an archive now. Any other file waits for `take_the_rest`."""
        is_archive = ARCHIVE.search(entry.name)
        try:
            if CLUTTER.search(entry.name) or not (is_archive or NOTEBOOK.search(entry.name)):
                if PurePosixPath(entry.name).name not in EXCHANGE_FILES or entry.size > 100:
                    self.waiting.append((entry, depth))
            elif is_archive:
                self._open_archive(entry.name, self._read(entry, self.room), depth)
            else:
                self._keep(self.handed.notebooks, entry.name, self._read(entry, self.room))
        except UnreadableFile as error:
            self.handed.faults.append(error.flag)

    def take_the_rest(self) -> None:
        """Read the waiting files, smallest first, and recognise misnamed notebooks and archives.

        A hidden file, such as a Jupyter checkpoint, is never taken as a notebook to grade.
        """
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
                elif not is_hidden and self._holds_notebooks(content):
                    self._open_archive(entry.name, content, depth)
                else:
                    self._keep(handed.rest, entry.name, content)
            except UnreadableFile as error:
                handed.unread.append(error.flag)


def unpack(entries: Iterable[FileEntry], limit_mb: int) -> HandedIn:
    """Read a submission's files up to the size limit, starting with notebooks and archives."""
    unpacking = _Unpacking(limit_mb)
    for entry in entries:
        unpacking.take(entry, 0)
    unpacking.take_the_rest()
    handed = unpacking.handed
    others = [FileEntry(name, len(c), c.__bytes__) for name, c in sorted(handed.rest.items())]
    handed.files = read_small(files_beside_notebooks(handed.notebooks, others))
    return handed
