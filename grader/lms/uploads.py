"""One student's part of a download, under the names that it will have in submitted/."""

import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.files import EXCHANGE_FILES, Entry, from_the_notebooks
from assignment2.notebook.matching import nearest_master
from grader.course import NAME, Course
from grader.given import lines_of
from grader.lms import canvas
from grader.lms.common import Placed
from grader.submission.archives import unpack
from grader.submission.history import Collected, Upload, keep_files


@dataclass
class Batch:
    about: Collected
    #: Each with the name that the student gave it.
    notebooks: list[tuple[str, bytes]] = field(default_factory=list)
    others: dict[str, bytes] = field(default_factory=dict)


def _which(course: Course, file: str, content: bytes) -> tuple[str, bool]:
    with suppress(BadInput):
        return nearest_master(course.masters, file, read_notebook_bytes(file, content))
    return "", False


def _storable(name: str) -> str:
    parts = re.sub(r'[<>:"\\|?*\x00-\x1f]', "_", name).split("/")[-8:]
    parts = [part.encode()[-180:].decode(errors="ignore") for part in parts]
    return "/".join(part if part.strip(". ") else "_" for part in parts)


def _put(files: dict[str, bytes], name: str, content: bytes) -> str:
    """Under a name that no other file or folder has, in any letter case."""
    taken = [PurePosixPath(other.casefold()) for other in files if files[other] != content]
    while any(
        (path := PurePosixPath(name.casefold())).is_relative_to(t) or t.is_relative_to(path)
        for t in taken
    ):
        name = f"another {name}"
    files[name] = content
    return name


def batches(course: Course, own: list[tuple[Placed, Entry]]) -> list[Batch]:
    """The files that later ones in the same download replace, if there are any, and the rest."""
    newest = max((placed for placed, _ in own), key=lambda p: (p.attachment, "_file" in p.prefix))
    about = Collected(prefix=newest.prefix, attachment=newest.attachment, late=newest.late)
    earlier, latest, seen = Batch(Collected()), Batch(about), dict[object, int]()
    for attachment in sorted({placed.attachment for placed, _ in own}, reverse=True):
        entries = [replace(e, name=p.file) for p, e in own if p.attachment == attachment]
        handed = unpack(entries, course.settings.limits.submission_mb)
        about.faults += handed.faults + handed.unread
        for file, content in handed.notebooks.items():
            name, is_copy = _which(course, file, content)
            key = name, canvas.AGAIN.sub("", PurePosixPath(file).name)
            if is_copy and seen.setdefault(key, attachment) != attachment:
                about.notes.append(f"ignored an earlier upload, {file}")
                earlier.notebooks.append((file, content))
                earlier.about.attachment = max(earlier.about.attachment, attachment)
            else:
                latest.notebooks.append((file, content))
        for file, content in handed.rest.items():
            if not course.given.has_file(content) or not content:
                _put(latest.others, _storable(from_the_notebooks(handed.notebooks, file)), content)
    if newest.attachment:
        latest.others = canvas.as_the_notebooks_name_them(latest.others, latest.notebooks)
        about.prefix, about.file = canvas.answered([placed for placed, _ in own])
    # Only in a folder that nbgrader collected; inside a student's own zip, the time is a claim.
    for placed, entry in own:
        is_trusted = placed.prefix.endswith("/") and "_assignsubmission_" not in placed.prefix
        name = placed.file.removeprefix(f"{NAME}/")
        if is_trusted and entry.read and name in EXCHANGE_FILES:
            latest.others[name] = entry.read()
    return [earlier, latest] if earlier.notebooks else [latest]


def named(course: Course, batch: Batch) -> dict[str, bytes]:
    """A notebook gets the assignment's name for it, if no other has a claim to that."""
    names, files = [_which(course, *pair)[0] for pair in batch.notebooks], dict[str, bytes]()
    for name, (file, content) in zip(names, batch.notebooks, strict=True):
        target = _storable(PurePosixPath(file).name.rstrip("+"))
        if name and Counter(names)[name] == 1 and target != f"{name}.ipynb":
            batch.about.notes.append(f"read {file} as {name}.ipynb")
            target = f"{name}.ipynb"
        _put(files, target, content)
    for name, content in batch.others.items():
        is_a_claim = name in EXCHANGE_FILES and len(content) > 100
        _put(files, f"their {name}" if is_a_claim else name, content)
    return files


def as_upload(course: Course, student: str, files: Mapping[str, bytes], about: Collected) -> Upload:
    upload = Upload(about=about, files=keep_files(course, student, files))
    for file in (file for file in files if "/" not in file and b'"cell_type"' in files[file]):
        name, is_copy = _which(course, file, files[file])
        if is_copy:
            upload.copies[file] = name
            cells = read_notebook_bytes(file, files[file]).cells
            if lines_of(cell.source for cell in cells) - course.given.lines:
                upload.begun.append(file)
    return upload
