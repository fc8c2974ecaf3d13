"""Writing files for people (exports, spreadsheets and reports) without overwriting their work.

A command replaces such a file only if this course wrote it, and nobody has changed it since.
exports/ has an empty file for each one that was written, named after the digest of its content.
"""

from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from grader.common.files import write_file
from grader.course import Course

FOLDER = "exports"


def _marker(course: Course, content: bytes) -> Path:
    return course.root / FOLDER / "written" / digest(content)


def allow_replacing(course: Course, content: bytes) -> None:
    """Record that a file with this content is safe to overwrite: the course has all its data."""
    write_file(_marker(course, content), b"")


def has_outside_edits(course: Course, path: Path) -> bool:
    """True if the file is not empty, and its content is not something that this course wrote."""
    content = path.read_bytes() if path.exists() else b""
    return bool(content) and not _marker(course, content).exists()


def refuse_an_input(course: Course, path: Path) -> None:
    """Raise if `path` is the roster, partners.csv or `late.file`, which the course reads.

    An earlier export may have been made one of these, and must not be overwritten then.
    """
    if path.resolve() == (course.root / course.settings.late.file).resolve() and not path.is_dir():
        raise BadInput(f"{path} is late.file in course.toml, so its days would be spent twice")
    if path.resolve() in (course.roster_file.resolve(), course.partners_file.resolve()):
        raise BadInput(f"{path} says who is in the class, so nothing was written to it")


def write_output(course: Course, path: Path, content: bytes, advice: str = "") -> None:
    """Write a file, unless that would lose someone's work. `advice` says how to keep that work."""
    refuse_an_input(course, path)
    if has_outside_edits(course, path) and path.read_bytes() != content:
        cause = "this course did not write it, or someone has changed it since"
        cure = "Rename it, or give the command another file to write."
        raise BadInput(f"{path} was left as it is, because {cause}. {advice or cure}")
    allow_replacing(course, content)
    write_file(path, content)
