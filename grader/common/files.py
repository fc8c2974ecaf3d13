"""Writing files and zips, and reading this package's own files.

Each file is written by renaming, so a reader or a killed run never finds half of one.
"""

import io
import json
import os
import sys
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.installation import PACKAGE

GRADER = Path(__file__).resolve().parents[1]
TEMPLATES = GRADER / "templates"
#: The assignment's name in nbgrader.
NAME = "assignment2"


def warn(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


def refuse_another_format(content: bytes, where: object, expected: int) -> None:
    """Raise if a JSON file's `format` is not the expected one. Damaged JSON does not raise."""
    try:
        found = int(json.loads(content)["format"])
    except (ValueError, KeyError, TypeError):
        return
    if found > expected:
        raise BadInput(f"{where} is from a later release. Upgrade this one.")
    if 0 < found < expected:
        cure = f"Set `format = {found}` in course.toml, and the next command will migrate it."
        raise BadInput(f"{where} is in an earlier format than the rest of the course. {cure}")


def write_file(path: Path, content: bytes, is_for_students: bool = False) -> None:
    """Write a file atomically. Unless it is for students, only its owner and group can read it.

    This matters in a joined nbgrader course, which may be open to every user of the machine.
    """
    path.parent.mkdir(0o770, parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    partial.touch(0o666 if is_for_students else 0o660)
    partial.write_bytes(content)
    partial.replace(path)


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files into a folder, and delete its other notebooks, which would be out of date."""
    for name, content in files.items():
        write_file(folder / name, content)
    for path in folder.glob("*.ipynb"):
        if path.name not in files:
            path.unlink()


def zip_bytes(files: Mapping[str, bytes], seconds: int = 0) -> bytes:
    """Return a zip of the files, all dated `seconds` after the start of 1970.

    A file that starts with #! is marked executable.
    """
    date = max(time.localtime(seconds)[:6], (1980, 1, 1, 0, 0, 0))
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name, date)
            entry.external_attr = (0o100755 if content.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def write_zip(path: Path, files: Mapping[str, bytes]) -> None:
    write_file(path, zip_bytes(files))


def package_files(package: Path, *patterns: str) -> dict[str, bytes]:
    """Return the contents of the files that match, by path from the package's parent folder."""
    paths = sorted(path for pattern in patterns for path in package.glob(pattern) if path.is_file())
    return {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in paths}


def library_code() -> dict[str, bytes]:
    """Return the `assignment2` package's .py files, without the data/ that installation adds."""
    code = package_files(PACKAGE, "**/*.py")
    return {name: code[name] for name in code if not name.startswith(f"{PACKAGE.name}/data/")}
