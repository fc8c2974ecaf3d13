"""Reading the file names in a Canvas download, and undoing Canvas's renaming of files."""

import re
from collections.abc import Iterable, Sequence

from assignment2.exceptions import BadInput
from grader.course.roster import Aliases, fold, student_called
from grader.lms.placed_files import PlacedFile

#: What Canvas adds, before the first dot, to the name of a file that is uploaded again.
_AGAIN = re.compile(r"^([^./]+?)-(?:\d+|[0-9a-f]{8}-[0-9a-f-]{27})(?=\.[^/]*$|$)")
_ANONYMOUS = re.compile(r"((LATE_)?(anon_[A-Za-z0-9]+)_(\d+)_)(.+)")
_TYPED = re.compile(r"(.*?(_?LATE)?_?(?:(anon_[A-Za-z0-9]+)|_(\d+))_)((?:text|link)\.html)")
ANONYMOUS_ADVICE = (
    "Canvas's anonymous ids are not in its gradebook, so these grades cannot be uploaded yet. Mark "
    "them, turn anonymous grading off in Canvas, and collect a new download: the marks are kept."
)
_IDS = re.compile(r"(?=_(\d+)_(\d+)_(.+))")


def is_anonymous(student: str) -> bool:
    return student.startswith("anon_")


def place(name: str, aliases: Aliases, notebooks: Iterable[str]) -> PlacedFile | None:
    """Find a file's owner from its name, or return None if the name is not Canvas's.

    The name has a student's id and an attachment's id. Its other parts can have digits and
    underscores too, so each pair of numbers is tried.
    """
    if match := _TYPED.fullmatch(name):
        student = match[3] or student_called(match[4], aliases)
        return PlacedFile(student, match[5], match[1], late=bool(match[2]))
    if match := _ANONYMOUS.fullmatch(name):
        return PlacedFile(match[3], match[5], match[1], int(match[4]), bool(match[2]))
    ours = tuple(notebook.lower() for notebook in notebooks)
    pairs = [m for m in _IDS.finditer(name) if not f"{m[2]}_{m[3]}".lower().startswith(ours)]
    if not pairs or fold(name.rpartition(".")[0]) in (aliases or ()):
        return None
    known = [m for m in pairs if aliases is None or aliases.get(m[1]) == {m[1]}]
    if len(known) > 1 and aliases is not None:  # an attachment's id may equal a classmate's
        known = [m for m in known if not re.search(r"_\d+$", name[: m.start()])] or known
    if len(known) > 1:
        raise BadInput(f"it could belong to {' or '.join(m[1] for m in known)}; give --roster")
    if not known:
        raise BadInput(f"{pairs[0][1]} is not on the roster")
    (match,) = known
    late = name[: match.start()].endswith("_LATE")
    # With no roster, one id under several names shows that these names are not Canvas's.
    owner = name[: match.start()].removesuffix("_LATE") if aliases is None else ""
    return PlacedFile(
        match[1], match[3], name.removesuffix(match[3]), int(match[2]), late, owner=owner
    )


def name_before_renaming(file: str) -> str:
    """Return the name that a file may have had before Canvas renamed it."""
    return _AGAIN.sub(r"\1", file)


def undo_renaming(files: dict[str, bytes], text: bytes) -> dict[str, bytes]:
    """Undo Canvas's renaming of files where the student's code, `text`, uses the original name.

    Canvas renames a second utils.py to utils-1.py. That is always undone for a .py file, since no
    module has a hyphen in its name.
    """
    named: dict[str, bytes] = {}
    for name, content in files.items():  # the latest first
        first = name_before_renaming(name)
        is_meant = name.endswith(".py") or (first.encode() in text and name.encode() not in text)
        name = first if is_meant and first not in named else name
        named[f"earlier {name}" if name in named else name] = content
    return named


def feedback_file_name(files: Sequence[PlacedFile]) -> tuple[str, str]:
    """Return the prefix and name that Canvas feedback must use: the latest zip's or notebook's."""
    chosen = max(files, key=lambda p: (p.file.lower().endswith((".zip", ".ipynb")), p.attachment))
    return chosen.prefix, chosen.file
