"""The masters as this package supplied them. What differs in a course is an instructor's edit."""

import json
import zipfile
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.notebook.files import DAMAGED
from assignment2.notebook.notebooks import SourceNotebooks, parse_notebook
from grader.common.files import GRADER, refuse_another_format, zip_bytes
from grader.course.source_notebooks import as_files, read_source_notebooks, staff_folders

#: Not at the top, where it could be taken for the handout.
FILE = "originals/masters.zip"
_ABOUT = "format.json"


def shipped_notebooks() -> SourceNotebooks:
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
    """Return, by release, masters that this package used to supply, and students may have seen."""
    return {path.stem: _read(path) for path in sorted((GRADER / "published").glob("*.zip"))}


def read_originals(root: Path) -> SourceNotebooks:
    """Return the masters that a course started from. Empty if that file has been deleted."""
    return _read(root / FILE) if (root / FILE).exists() else {}


def as_originals(source_notebooks: SourceNotebooks) -> bytes:
    return zip_bytes({_ABOUT: json.dumps({"format": 1}).encode()} | as_files(source_notebooks))
