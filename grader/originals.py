"""The masters as this package supplied them. What differs in a course is an instructor's edit."""

import json
import zipfile
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.runtime.files import DAMAGED
from assignment2.runtime.notebooks import Masters, parse_notebook
from grader.files import GRADER, is_later_format, zip_bytes
from grader.masters import as_files, read_masters, staff_folders

#: Not at the top, where it could be taken for the handout.
FILE = "originals/masters.zip"
_ABOUT = "format.json"


def shipped_masters() -> Masters:
    return read_masters(staff_folders())


def _read(path: Path) -> Masters:
    try:
        with zipfile.ZipFile(path) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
        if not is_later_format(files.pop(_ABOUT, b"")):
            return {Path(n).stem: parse_notebook(c.decode(), n) for n, c in files.items()}
    except DAMAGED as error:
        cure = "Put it back from a backup, or delete it to compare with the masters of 1.0."
        raise BadInput(f"{path} is damaged ({error}). {cure}") from None
    raise BadInput(f"{path} is from a later release. Upgrade this one.")


def masters_of_1_0() -> Masters:
    return _read(GRADER / "masters_1_0.zip")


def read_originals(root: Path) -> Masters:
    """1.0 kept none."""
    return _read(root / FILE) if (root / FILE).exists() else masters_of_1_0()


def as_originals(masters: Masters) -> bytes:
    return zip_bytes({_ABOUT: json.dumps({"format": 1}).encode()} | as_files(masters))
