"""What a student hands in: notebooks, and the small files of their own that stand beside them."""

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
#: How the name starts of the folder in which `assignment2 update` keeps what it replaced.
BACKUP = "before-update-"
CLUTTER = re.compile(
    rf"(^|/)(\.[^/]+|__MACOSX|__pycache__|site-packages|Thumbs\.db|{BACKUP}[\d-]+)(/|$)"
)
NOTEBOOK = re.compile(r"\.ipynb(\.json|\.txt)?$", re.I)
_ARCHIVES = r"\.(zip|tar|tgz|tbz2?|txz|(tar|ipynb)\.(gz|bz2|xz|zst)|7z|rar)"
ARCHIVE = re.compile(rf"{_ARCHIVES}$", re.I)
DAMAGED = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OSError)
#: For a student's own files: the size of one, of all, and their number.
LARGEST_MB, _ALL_MB, _MOST = 2, 10, 500
#: The handout's package, what installing it leaves, treebanks and checkpoints.
_NOT_THEIRS = re.compile(
    r"(assignment2(\.egg-info|\.py)?|build|staff)(/.*)?|.*\.(conllu|pt|zip)", re.I
)


def digest(*parts: object) -> str:
    """A hash of JSON-like values, which may hold bytes."""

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
    notebooks: dict[str, bytes] = field(default_factory=dict)
    #: The name of every other file.
    others: list[str] = field(default_factory=list)
    #: Files that may hold answers but could not be opened.
    faults: list[ReviewFlag] = field(default_factory=list)
    #: The small ones among the others, by their path from the notebooks.
    files: dict[str, bytes] = field(default_factory=dict)
    #: All of the others, by their own paths.
    rest: dict[str, bytes] = field(default_factory=dict)
    #: Why each of the remaining ones was not read.
    unread: list[ReviewFlag] = field(default_factory=list)
    #: The archives that could not be opened, by the fault that says why.
    unopened: dict[ReviewFlag, bytes] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        """The digest of the notebooks and, after a +, that of any other files."""
        notebooks = digest(self.notebooks, [fault.key for fault in self.faults])
        others = self.files, self.rest, [fault.key for fault in self.unread]
        return notebooks + (f"+{digest(others)}" if any(others) else "")


def is_portable(path: str) -> bool:
    """Whether any system can store a file under this relative path."""
    parts = path.split("/")
    is_plain = all(re.fullmatch(r"[^.:\\][^:\\]*", part) and part.isprintable() for part in parts)
    return is_plain and len(parts) < 10 and all(len(part.encode()) < 200 for part in parts)


def from_the_notebooks(notebooks: Collection[str], name: str) -> str:
    """A file's path from the nearest notebook above it."""
    folders = [notebook[: notebook.rfind("/") + 1] for notebook in notebooks]
    folder = max((folder for folder in folders if name.startswith(folder)), key=len, default="")
    return re.sub(rf"(?i).*{_ARCHIVES}/", "", name.removeprefix(folder))


def beside(notebooks: Collection[str], others: Iterable[FileEntry]) -> list[FileEntry]:
    """The files that may be the student's own, each named by its path from the nearest notebook."""
    found = []
    for entry in others:
        name = from_the_notebooks(notebooks, entry.name)
        top = name.partition("/")[0]
        is_reserved = top.lower() in EXCHANGE_FILES or NOTEBOOK.search(top)
        if is_portable(name) and not is_reserved and not _NOT_THEIRS.fullmatch(name):
            found.append(replace(entry, name=name))
    return found


def read_small(entries: Iterable[FileEntry]) -> dict[str, bytes]:
    """As many as fit, code first. Of two that want the same place, the earlier gets it."""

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
