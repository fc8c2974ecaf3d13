"""A student's files, however deep in folders and zips they lie."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath

from assignment2.exceptions import BadInput
from assignment2.runtime.files import (
    CLUTTER,
    DAMAGED,
    EXCHANGE_FILES,
    NOTEBOOK,
    Entry,
    HandedIn,
    beside,
    read_small,
)

_DEEPEST, _MOST_FILES = 3, 100_000


def folder_entries(folder: Path) -> Iterator[Entry]:
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder).as_posix()
        if not CLUTTER.search(name) and (path.is_symlink() or not path.is_dir()):
            plain = path.is_file() and not path.is_symlink()
            yield Entry(name, path.lstat().st_size, path.read_bytes if plain else None)


def zip_entries(file: Path | io.BytesIO, name: str) -> list[Entry]:
    try:
        archive = zipfile.ZipFile(file)
    except DAMAGED as error:
        raise BadInput(f"{name}: cannot be opened as a zip ({error})") from None
    if len(archive.infolist()) > _MOST_FILES:
        raise BadInput(f"{name}: refused, because it has over {_MOST_FILES:,} files")

    def read(member: zipfile.ZipInfo) -> bytes:
        with archive.open(member) as stream:
            return stream.read(member.file_size)  # a header may understate the size

    entries = []
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)
        if path.anchor or ".." in path.parts:
            raise BadInput(f"{name}: refused, because {member.filename} leads out of its folder")
        if not member.is_dir() and not CLUTTER.search(path.as_posix()):
            entries.append(Entry(path.as_posix(), member.file_size, partial(read, member)))
    return entries


def unpack(entries: Iterable[Entry], limit_mb: int) -> HandedIn:
    """The notebooks and zips together may not pass the limit. Other files are read if small."""
    handed, others, room = HandedIn(), [], limit_mb * 2**20

    def take(entry: Entry, within: str, depth: int) -> None:
        nonlocal room
        name, is_zip = within + entry.name, entry.name.lower().endswith(".zip")
        if not is_zip and not NOTEBOOK.search(name):
            if PurePosixPath(name).name not in EXCHANGE_FILES:
                others.append(replace(entry, name=name))
            return
        try:
            if not entry.read:
                raise BadInput(f"{name}: refused, because it is a link and not a file")
            if entry.size > room:
                raise BadInput(f"{name}: refused, because it passes the limit of {limit_mb} MB")
            room -= entry.size
            if not is_zip:
                handed.notebooks[f"{name}+" if name in handed.notebooks else name] = entry.read()
            elif depth == _DEEPEST:
                raise BadInput(f"{name}: refused, because zips are nested over {_DEEPEST} deep")
            else:
                for inner in zip_entries(io.BytesIO(entry.read()), name):
                    take(inner, f"{name}/", depth + 1)
        except BadInput as error:
            handed.faults.append(str(error))
        except DAMAGED as error:
            handed.faults.append(f"{name}: cannot be read ({error})")

    for entry in entries:
        take(entry, "", 0)
    handed.others = [entry.name for entry in others]
    handed.files = read_small(beside(handed.notebooks, others))
    return handed
