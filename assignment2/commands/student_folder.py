"""A student's folder: which of its files make up their submission."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path, PurePosixPath

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import (
    Note,
    Submission,
    assemble,
    read_notebook_bytes,
    with_course_files,
)
from assignment2.notebook.files import (
    CLUTTER,
    LARGEST_MB,
    NOTEBOOK,
    RECEIPT,
    FileEntry,
    HandedIn,
    digest,
    files_beside_notebooks,
    read_small,
)
from assignment2.notebook.handout_versions import HandoutVersion, cells_of
from assignment2.notebook.matching import nearest_source_notebook
from assignment2.notebook.notebooks import Notebook, Role, cells_in
from assignment2.notebook.released import ReleasedCourse, adapt, read_released
from assignment2.notebook.review import describe_each, flag
from assignment2.notebook.uses import files_used
from assignment2.notebook.variants import NAME_CELL, has_fixed_cases
from assignment2.running.answers import locate

_MOST_LOOKED_AT = 20_000
_DOCUMENT = re.compile(r"\.(pdf|docx?|odt|jpe?g|png|heic|webp|tiff?)$", re.I)


@dataclass(frozen=True)
class StudentFolder:
    """A student's folder, read as the submission that it would make."""

    released: ReleasedCourse
    #: What goes in the zip.
    handed: HandedIn
    #: The zip as the grader will read it. Its `files` and notes use the names on the disk.
    submission: Submission
    #: The notebooks to check, and for those that are here, the folder that each is in.
    names: list[str]
    folders: dict[str, Path]


def find_notebooks(folder: Path) -> list[Path]:
    """Return the notebooks in a folder.

    If none is numbered, as in a checkout, look one level down too.
    """
    found = [path for path in folder.glob("[!.]*") if NOTEBOOK.search(path.name)]
    if not any(path.name[0].isdigit() for path in found):
        found += folder.glob("[!.]*/[0-9]*.ipynb")
    if not found:
        raise BadInput(f"{folder.resolve()} has no notebooks. Run this in the handout's folder.")
    return sorted((path for path in found if path.is_file()), key=lambda path: path.name)


def _entries(folder: Path) -> Iterator[FileEntry]:
    for parent, folders, files in os.walk(folder):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [] if is_environment else sorted(f for f in folders if not CLUTTER.search(f))
        for path in (Path(parent, file) for file in sorted(files)):
            if path.is_file():
                yield FileEntry(path.as_posix(), path.stat().st_size, path.read_bytes)


def _read(paths: Sequence[Path]) -> dict[str, bytes]:
    try:
        return {path.as_posix(): path.read_bytes() for path in paths}
    except OSError as error:
        raise BadInput(f"{error.filename}: {error.strerror}") from None


def _readable(files: dict[str, bytes]) -> dict[str, Notebook]:
    notebooks = {}
    for file, content in files.items():
        with suppress(BadInput):
            notebooks[file] = read_notebook_bytes(file, content)
    return notebooks


def _with_the_rest(chosen: Sequence[Path]) -> dict[str, bytes]:
    """Read the chosen notebooks, and those around them, which they may load."""
    folders = [*(path.parent for path in chosen), locate("4_parser.ipynb", chosen[0].parent).parent]
    around = [path for folder in folders for path in sorted(folder.glob("[!.]*.ipynb"))]
    return _read(list({path.resolve(): path for path in [*around, *chosen]}.values()))


def _courses_files(
    released: ReleasedCourse, folder: Path, submission: Submission
) -> dict[str, bytes]:
    """Read the files that the course added to the handout, and note any changed or missing."""
    files = {}
    for name, expected in released.files.items():
        if (folder / name).is_file():
            files[name] = (folder / name).read_bytes()
        if name not in files or digest(files[name]) != expected:
            state = "has been changed" if name in files else "is missing"
            submission.notes.append(Note(f"{name} {state}; grading uses the one in the handout"))
    return files


def _to_hand_in(
    submission: Submission, notebooks: dict[str, bytes], released: ReleasedCourse
) -> HandedIn:
    """Choose what goes in the zip.

    That is the notebooks under the course's names, any copies that a TA must review, scans, and the
    files that the student's work uses.
    """
    most = released.limits["submission_mb"] / 3  # for scans and large files
    room = most * 2**20
    handed = HandedIn({f"{name}.ipynb": notebooks[file] for name, file in submission.files.items()})
    for file in submission.files_to_review:
        name = PurePosixPath(file).name
        while name in handed.notebooks:
            name = f"another {name}"
        handed.notebooks[name] = notebooks[file]
    folders = dict.fromkeys(Path(file).parent for file in submission.files.values())
    entries = [entry for folder in folders for entry in islice(_entries(folder), _MOST_LOOKED_AT)]
    own = submission.own_code
    cells = [cell for notebook in _readable(handed.notebooks).values() for cell in notebook.cells]
    given = {cell.source for cell in cells_in(submission.notebooks, Role.TEXT)}
    prose = [cell.source for cell in cells if not cell.is_code and cell.source not in given]
    others = [
        entry
        for entry in files_beside_notebooks(notebooks, entries)
        if entry.name not in (RECEIPT, *released.files)
    ]
    used = files_used(own, others, "\n".join(prose))
    handed.files = read_small(used)
    for entry in (entry for entry in others if entry.name not in handed.files):
        is_a_document = _DOCUMENT.search(entry.name) and re.fullmatch(
            r"(?i)(scans?/)?[^/]+", entry.name
        )
        if (is_a_document or entry in used) and entry.read and entry.size <= room:
            handed.rest[entry.name], room = entry.read(), room - entry.size
            if not is_a_document:
                said = f"{entry.name} is over {LARGEST_MB} MB: only a TA will see it"
                submission.notes.append(Note(said))
        elif is_a_document:
            submission.review.append(flag("scan-left-out", file=entry.name, limit=f"{most:.0f}"))
        elif entry in used:
            submission.notes.append(Note(f"{entry.name} is left out, because it is too large"))
    spare = notebooks.keys() - {*submission.files.values(), *submission.files_to_review}
    for entry in files_used(
        own, [FileEntry(PurePosixPath(f).name, 0, None) for f in sorted(spare)]
    ):
        file = next(file for file in spare if PurePosixPath(file).name == entry.name)
        handed.notebooks.setdefault(entry.name, notebooks[file])
    return handed


def _released_for(
    folder: Path, notebooks: dict[str, Notebook]
) -> tuple[ReleasedCourse, Sequence[HandoutVersion]]:
    """Return the released course and its handout versions.

    If it lists none, the student's notebooks are taken as the only version.
    """
    by_stem = {PurePosixPath(file).stem: notebook for file, notebook in notebooks.items()}
    released = adapt(read_released(folder), by_stem)
    return released, released.handout_versions or [HandoutVersion(1, cells_of(by_stem))]


def name_in_this_folder() -> tuple[str, str, bool]:
    """Return the name that grading would find here, its notebook, and whether it is optional."""
    files = _read(find_notebooks(Path()))
    notebooks = _readable(files)
    released, handout_versions = _released_for(Path(), notebooks)
    name = assemble(released.source_notebooks, HandedIn(files), released.retired).name
    places = (f for f, n in notebooks.items() if any(c.name == NAME_CELL for c in n.cells))
    where = next(places, "the notebook that asks for it, beside this one")
    return name, where, has_fixed_cases(released.source_notebooks, handout_versions)


def read_student_folder(chosen: Sequence[Path] = ()) -> StudentFolder:
    """Read the `chosen` notebooks, or the whole assignment in the current folder."""
    files = _with_the_rest(chosen) if chosen else _read(find_notebooks(Path()))
    notebooks, folder = _readable(files), Path(next(iter(files))).parent
    released, handout_versions = _released_for(folder, notebooks)

    def which(file: str) -> str:
        return nearest_source_notebook(
            released.source_notebooks, file, notebooks.get(file, Notebook(cells=[]))
        )[0]

    named = {path.as_posix(): which(path.as_posix()) for path in chosen}
    for file, name in named.items():
        read_notebook_bytes(file, files[file])
        if not name:
            raise BadInput(
                f"{file} is none of the notebooks {', '.join(released.source_notebooks)}"
            )
    files = {f: files[f] for f in files if f in named or which(f) not in named.values()}
    submission = assemble(
        released.source_notebooks,
        HandedIn(files),
        released.retired,
        handout_versions=handout_versions,
    )
    if not submission.files:
        cause = "; ".join(describe_each(submission.review).values())
        cause = cause or "no notebook here is one of the assignment's"
        raise BadInput(f"{Path().resolve()}: {cause}")
    handed = _to_hand_in(submission, files, released)
    courses = _courses_files(released, folder, submission)
    submission.own_files = with_course_files(
        assemble(released.source_notebooks, handed).own_files, courses
    )
    names = [name for name in released.source_notebooks if not chosen or name in named.values()]
    folders = {name: Path(file).parent for name, file in submission.files.items()}
    return StudentFolder(released, handed, submission, names, folders)


def without_large_outputs(content: bytes, largest: int) -> bytes:
    """Return a notebook with the outputs cleared in each cell that has over `largest` bytes."""
    try:
        notebook = json.loads(content)
        large = [c for c in notebook["cells"] if len(json.dumps(c.get("outputs", ""))) > largest]
    except (ValueError, KeyError, TypeError, AttributeError):
        return content
    for cell in large:
        cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1).encode() if large else content
