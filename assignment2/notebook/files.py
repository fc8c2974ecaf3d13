"""What a student hands in: notebooks, and their own small files that go beside them."""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from assignment2.notebook.review import ReviewFlag

RECEIPT = "receipt.json"
#: What nbgrader's exchange adds to a submission.
EXCHANGE_FILES = ("timestamp.txt", "submission_secret.txt")
#: The prefix of the folder in which `assignment2 update` keeps the files that it replaced.
BACKUP = "before-update-"
CLUTTER = re.compile(
    rf"(^|/)(\.[^/]+|__MACOSX|__pycache__|site-packages|Thumbs\.db|{BACKUP}[\d-]+)(/|$)"
)
NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.I)
_ARCHIVES = r"\.(zip|tar|tgz|tbz2?|txz|(tar|ipynb)\.(gz|bz2|xz|zst)|7z|rar)"
ARCHIVE = re.compile(rf"{_ARCHIVES}$", re.I)
DAMAGED = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError)
#: Limits on a student's own files: the size of one, their total size, and their number.
LARGEST_MB, _ALL_MB, _MOST = 2, 10, 500
#: Never the student's own: the handout's package, its build files, treebanks, checkpoints and zips.
_NOT_THEIRS = re.compile(
    r"(assignment2(\.egg-info|\.py)?|build|staff)(/.*)?|.*\.(conllu|pt|zip)", re.I
)


def digest(*parts: object) -> str:
    """Return a short hash of JSON-like values, which may hold bytes."""

    def encode(value: object) -> str:
        return hashlib.sha256(value).hexdigest() if isinstance(value, bytes) else repr(value)

    text = json.dumps(parts, default=encode, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


@dataclass(frozen=True)
class FileEntry:
    """A file in a folder or a zip, not yet read. A link has no `read`."""

    name: str
    size: int
    read: Callable[[], bytes] | None


@dataclass
class HandedIn:
    """The files of one submission, split into notebooks and other files."""

    notebooks: dict[str, bytes] = field(default_factory=dict)
    #: A review flag for each file that may hold answers but could not be opened.
    faults: list[ReviewFlag] = field(default_factory=list)
    #: The other files that are small enough to go beside the notebooks, by their path from there.
    files: dict[str, bytes] = field(default_factory=dict)
    #: The other files, by their path in the submission. At grading, this includes those in `files`.
    #: In `assignment2 submit`, it has only the scans and large files that `files` lacks.
    rest: dict[str, bytes] = field(default_factory=dict)
    #: A review flag for each other file that was not read.
    unread: list[ReviewFlag] = field(default_factory=list)
    #: The archives that could not be opened, by the review flag that says why.
    unopened: dict[ReviewFlag, bytes] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """The digest of the notebooks and, after a +, that of any other files."""
        notebooks = digest(self.notebooks, [fault.key for fault in self.faults])
        others = self.files, self.rest, [fault.key for fault in self.unread]
        return notebooks + (f"+{digest(others)}" if any(others) else "")


def is_portable(path: str) -> bool:
    """True if every operating system can store a file under this relative path."""
    parts = path.split("/")
    is_plain = all(re.fullmatch(r"[^.:\\][^:\\]*", part) and part.isprintable() for part in parts)
    return is_plain and len(parts) < 10 and all(len(part.encode()) < 200 for part in parts)


def path_from_notebooks(notebooks: Collection[str], name: str) -> str:
    """Return a file's path relative to the folder of the nearest notebook above it."""
    folders = [notebook[: notebook.rfind("/") + 1] for notebook in notebooks]
    folder = max((folder for folder in folders if name.startswith(folder)), key=len, default="")
    return re.sub(rf"(?i).*{_ARCHIVES}/", "", name.removeprefix(folder))


def files_beside_notebooks(
    notebooks: Collection[str], others: Iterable[FileEntry]
) -> list[FileEntry]:
    """Return the files that may be the student's own, renamed to their paths from the notebooks."""
    found = []
    for entry in others:
        name = path_from_notebooks(notebooks, entry.name)
        top = name.partition("/")[0]
        is_reserved = top.lower() in EXCHANGE_FILES or NOTEBOOK.search(top)
        if is_portable(name) and not is_reserved and not _NOT_THEIRS.fullmatch(name):
            found.append(replace(entry, name=name))
    return found


def read_small(entries: Iterable[FileEntry]) -> dict[str, bytes]:
    """Read as many files as fit the limits, Python files first.

    If two paths clash, the file that was read first is kept.
    """

    def rank(entry: FileEntry) -> tuple[bool, int]:
        return not entry.name.endswith((".py", RECEIPT)), entry.name.count("/")

    files, room = dict[str, bytes](), _ALL_MB * 2**20
    taken, folders = set[PurePosixPath](), set[PurePosixPath]()
    for entry in sorted(entries, key=rank):
        path = PurePosixPath(entry.name.casefold())
        is_free = path not in folders and taken.isdisjoint([path, *path.parents])
        fits = entry.size <= min(room, LARGEST_MB * 2**20) and len(files) < _MOST
        if entry.read and is_free and fits:
            with suppress(*DAMAGED):
                files[entry.name] = entry.read()
                room -= entry.size
                taken.add(path)
                folders.update(path.parents)
    return files
