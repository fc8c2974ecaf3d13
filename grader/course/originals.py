"""The source notebooks as this package supplied them, before any instructor's edits.

A course keeps a copy, so that `grader upgrade` can tell what the instructor has changed.
"""

import json
import zipfile
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.notebook.files import DAMAGED
from assignment2.notebook.notebooks import SourceNotebooks, parse_notebook
from grader.common.files import GRADER, refuse_another_format, zip_bytes
from grader.course.source_notebooks import as_files, read_source_notebooks, staff_folders

#: The course's copy. It is in a subfolder, so that nobody takes it for the handout's zip.
FILE = "originals/masters.zip"
_ABOUT = "format.json"


def shipped_notebooks() -> SourceNotebooks:
    """Return the source notebooks that come with this version of the package."""
    return read_source_notebooks(staff_folders())


def _read(path: Path) -> SourceNotebooks:
    try:
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        about = files.pop(_ABOUT, b"")
    except DAMAGED as error:
        cure = "Put it back from a backup, or delete it to have every difference be a conflict."
        raise BadInput(f"{path} is damaged ({error}). {cure}") from None
    refuse_another_format(about, path, 1)
    return {Path(n).stem: parse_notebook(c.decode(), f"{path}, {n}") for n, c in files.items()}


def published_notebooks() -> dict[str, SourceNotebooks]:
    """Return the source notebooks of earlier releases, which students may have seen, by release."""
    return {path.stem: _read(path) for path in sorted((GRADER / "published").glob("*.zip"))}


def read_originals(root: Path) -> SourceNotebooks:
    """Return the source notebooks that a course started from, or {} if that file was deleted."""
    return _read(root / FILE) if (root / FILE).exists() else {}


def as_originals(source_notebooks: SourceNotebooks) -> bytes:
    """Return the notebooks as the zip that `read_originals` reads."""
    return zip_bytes({_ABOUT: json.dumps({"format": 1}).encode()} | as_files(source_notebooks))
