"""Unpacking one student's files into uploads, with the names that they will have in submitted/."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import PurePosixPath

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.files import (
    ARCHIVE,
    DAMAGED,
    EXCHANGE_FILES,
    HandedIn,
    digest,
    path_from_notebooks,
)
from assignment2.notebook.matching import nearest_source_notebook
from assignment2.notebook.review import ReviewFlag
from grader.course import NAME, Course
from grader.course.handout_history import lines_of
from grader.lms import canvas
from grader.lms.placed_files import OwnFiles
from grader.submission.archives import unpack
from grader.submission.history import TIMESTAMP, Upload, UploadInfo, read_timestamp


@dataclass
class UnpackedUpload:
    """The files of one upload, before it has a place in the student's history."""

    about: UploadInfo
    #: Each notebook's content, with the name that the student gave it.
    notebooks: list[tuple[str, bytes]] = field(default_factory=list)
    others: dict[str, bytes] = field(default_factory=dict)
    #: The names among `others` of the archives that could not be opened, each with the cause.
    unopened: dict[str, ReviewFlag] = field(default_factory=dict)
    #: The archives that the upload came in.
    originals: dict[str, bytes] = field(default_factory=dict)


def _match_source_notebook(course: Course, file: str, content: bytes) -> tuple[str, bool]:
    """Return the nearest source notebook's name or "", and whether the file is a copy of it."""
    with suppress(BadInput):
        return nearest_source_notebook(
            course.source_notebooks, file, read_notebook_bytes(file, content)
        )
    return "", False


def _storable(name: str) -> str:
    """Return a path with its unsafe characters replaced, and short enough to store."""
    parts = re.sub(r'[<>:"\\|?*\x00-\x1f]', "_", name).split("/")[-8:]
    parts = [part.encode()[-180:].decode(errors="ignore") for part in parts]
    return "/".join(part if part.strip(". ") else "_" for part in parts)


def _put(files: dict[str, bytes], name: str, content: bytes) -> str:
    """Add a file under a name that no other file or folder has in any case, and return the name."""
    taken = [PurePosixPath(other.casefold()) for other in files if files[other] != content]
    while any(
        (path := PurePosixPath(name.casefold())).is_relative_to(t) or t.is_relative_to(path)
        for t in taken
    ):
        name = f"another {name}"
    files[name] = content
    return name


def _take_the_rest(course: Course, handed: HandedIn, batch: UnpackedUpload) -> None:
    """Add the files that are not notebooks to an upload, except those that were handed out.

    An archive that could not be opened goes to submitted/, where grading will name the cause.
    """
    batch.about.faults += [f for f in handed.faults + handed.unread if f not in handed.unopened]
    for fault, content in handed.unopened.items():
        name = _storable(fault.about["file"].rpartition("/")[2])
        batch.unopened[_put(batch.others, name, content)] = fault
    for file, content in handed.rest.items():
        if not course.handout_history.has_file(content) or not content:
            _put(batch.others, _storable(path_from_notebooks(handed.notebooks, file)), content)


def _take_the_exchanges_files(own: OwnFiles, batch: UnpackedUpload, is_trusted: bool) -> None:
    """Read the files that nbgrader's exchange adds, such as timestamp.txt, if they are trusted.

    A student could write the same files, so only a TA can vouch for them.
    """
    for placed, entry in own:
        name = placed.file.removeprefix(f"{NAME}/")
        is_in_a_folder = placed.prefix.endswith("/") and not (placed.owner or placed.when)
        if is_in_a_folder and name in EXCHANGE_FILES and entry.read and entry.size <= 100:
            if name == TIMESTAMP and is_trusted:
                batch.about.when = read_timestamp(entry.read())
            elif name == TIMESTAMP:
                batch.about.is_undated = batch.about.has_own_timestamp = True
            elif is_trusted:
                batch.others[name] = entry.read()


def _keep_the_archives(course: Course, own: OwnFiles, batch: UnpackedUpload) -> None:
    room = course.settings.limits.submission_mb * 2**20
    for placed, entry in own:
        if ARCHIVE.search(placed.file) and entry.read and entry.size <= room:
            with suppress(*DAMAGED):  # unpacking it has said so
                _put(batch.originals, _storable(placed.file), entry.read())
                room -= entry.size


def _of_one_time(
    course: Course, student: str, own: OwnFiles, trusts_timestamps: bool
) -> Iterator[UnpackedUpload]:
    """Yield the upload that these files make, which all have the same time.

    If later Canvas attachments replace some notebooks, those are yielded first, as an earlier
    upload.
    """
    newest = max((placed for placed, _ in own), key=lambda p: (p.attachment, "_file" in p.prefix))
    about = UploadInfo(
        **{key: getattr(newest, key) for key in ("prefix", "attachment", "late", "when")}
    )
    earlier, latest, seen = (
        UnpackedUpload(UploadInfo(late=newest.late)),
        UnpackedUpload(about),
        dict[object, int](),
    )
    for attachment in sorted({placed.attachment for placed, _ in own}, reverse=True):
        entries = [replace(e, name=p.file) for p, e in own if p.attachment == attachment]
        handed = unpack(entries, course.settings.limits.submission_mb)
        for file, content in handed.notebooks.items():
            name, is_copy = _match_source_notebook(course, file, content)
            key = name, canvas.name_before_renaming(PurePosixPath(file).name)
            if is_copy and seen.setdefault(key, attachment) != attachment:
                about.notes.append(f"ignored an earlier upload, {file}")
                earlier.notebooks.append((file, content))
                earlier.about.attachment = max(earlier.about.attachment, attachment)
            else:
                latest.notebooks.append((file, content))
        _take_the_rest(course, handed, latest)
    if newest.attachment:
        folder, code = course.folder("submitted", student), [c for _, c in latest.notebooks]
        code += [
            p.read_bytes()
            for p in folder.glob("*")
            if p.suffix in (".ipynb", ".py") and p.is_file()
        ]
        latest.others = canvas.undo_renaming(latest.others, b"".join(code))
        about.prefix, about.file = canvas.feedback_file_name([placed for placed, _ in own])
    _take_the_exchanges_files(own, latest, trusts_timestamps)
    _keep_the_archives(course, own, latest)
    yield from [earlier, latest] if earlier.notebooks else [latest]


def split_into_uploads(
    course: Course, student: str, own: OwnFiles, trusts_timestamps: bool
) -> list[UnpackedUpload]:
    """Split a student's files into uploads, the oldest first."""
    by_time: dict[datetime | None, OwnFiles] = {}
    for placed, entry in sorted(own, key=lambda pair: str(pair[0].when)):
        by_time.setdefault(placed.when, []).append((placed, entry))
    parts = by_time.values()
    return [b for part in parts for b in _of_one_time(course, student, part, trusts_timestamps)]


def files_by_final_name(course: Course, batch: UnpackedUpload) -> dict[str, bytes]:
    """Return an upload's files, by the names that they will have in submitted/.

    A notebook is renamed after its source notebook, unless another one matches that too.
    """
    names, files = (
        [_match_source_notebook(course, *pair)[0] for pair in batch.notebooks],
        dict[str, bytes](),
    )
    for name, (file, content) in zip(names, batch.notebooks, strict=True):
        target = _storable(PurePosixPath(file).name.rstrip("+"))
        if name and Counter(names)[name] == 1 and target != f"{name}.ipynb":
            batch.about.notes.append(f"read {file} as {name}.ipynb")
            target = f"{name}.ipynb"
        _put(files, target, content)
    for name, content in batch.others.items():
        is_a_claim = name.casefold() in EXCHANGE_FILES and (
            len(content) > 100 or name != name.lower()
        )
        _put(files, f"their {name}" if is_a_claim else name, content)
    return files


def as_upload(course: Course, files: Mapping[str, bytes], about: UploadInfo) -> Upload:
    """Return the history's record of an upload. It has no number until `keep_upload` stores it."""
    upload = Upload(number=0, about=about, files={name: digest(c) for name, c in files.items()})
    for file in (file for file in files if "/" not in file and b'"cell_type"' in files[file]):
        name, is_copy = _match_source_notebook(course, file, files[file])
        if is_copy:
            upload.copies[file] = name
            cells = read_notebook_bytes(file, files[file]).cells
            if lines_of(cell.source for cell in cells) - course.handout_history.lines:
                upload.begun.append(file)
    return upload
