"""Whose file is this? Reading the names in a Canvas, Moodle or plain download."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from assignment2.problems import BadInput
from grader.roster import fold, is_safe_id

_MOODLE = re.compile(r"(?:^|/)(([^/]*)_(\d+)_assignsubmission_([a-z]+)(?:_?/|_))(.+)")
_ANONYMOUS = re.compile(r"((LATE_)?(anon_[A-Za-z0-9]+)_(\d+)_)(.+)")
_CANVAS = re.compile(r"(?=_(\d+)_(\d+)_(.+))")


@dataclass(frozen=True)
class Placed:
    student: str
    #: The name that the student gave the file, and what the LMS put before it.
    file: str
    prefix: str
    attachment: int = 0
    late: bool = False


def _student(label: str, aliases: Mapping[str, set[str]] | None) -> str:
    if aliases is None:
        if not is_safe_id(label):
            raise BadInput(f"{label!r} cannot be a student's id")
        return unicodedata.normalize("NFC", label)
    found = aliases.get(label) or aliases.get(fold(label), set())
    if len(found) > 1:
        raise BadInput(f"{label} could be any of {', '.join(sorted(found))}")
    if not found:
        raise BadInput(f"{label} is not on the roster")
    return min(found)


def _canvas(
    name: str, aliases: Mapping[str, set[str]] | None, notebooks: Collection[str]
) -> Placed | None:
    """Names hold digits and underscores too, so each pair of numbers is tried."""
    pairs = [
        match
        for match in _CANVAS.finditer(name)
        if not f"{match[2]}_{match[3]}".lower().startswith(tuple(n.lower() for n in notebooks))
    ]
    known = [m for m in pairs if aliases is None or aliases.get(m[1]) == {m[1]}]
    if len(known) > 1 and aliases is not None:  # an attachment's id may equal a classmate's
        known = [m for m in known if not re.search(r"_\d+$", name[: m.start()])] or known
    if len(known) > 1:
        raise BadInput(f"it could belong to {' or '.join(m[1] for m in known)}; give --roster")
    if pairs and not known:
        raise BadInput(f"{pairs[0][1]} is not on the roster")
    if not known:
        return None
    (match,) = known
    late = name[: match.start()].endswith("_LATE")
    return Placed(match[1], match[3], name.removesuffix(match[3]), int(match[2]), late)


def place(
    path: str, lms: str, aliases: Mapping[str, set[str]] | None, notebooks: Collection[str]
) -> Placed:
    """`lms` and `aliases` come from the roster, if there is one. Raises if there is no owner."""
    if match := _MOODLE.search(path):
        prefix, name, participant, kind, file = match.groups()
        if kind != "file":
            raise BadInput("it is typed text, not a file")
        # A participant's number means nothing outside Moodle's own worksheet.
        label = participant if lms in ("", "moodle") else name
        return Placed(_student(label, aliases), file, prefix)
    top, _, rest = path.partition("/")
    if rest:
        return Placed(_student(top, aliases), rest, f"{top}/")
    if top.endswith(("_text.html", "_link.html")):
        raise BadInput("it is typed text or a link, not a file")
    if match := _ANONYMOUS.fullmatch(top):
        return Placed(match[3], match[5], match[1], int(match[4]), bool(match[2]))
    stem, _, extension = top.rpartition(".")
    if fold(stem) not in (aliases or ()) and (placed := _canvas(top, aliases, notebooks)):
        return placed
    if extension.lower() != "zip":
        raise BadInput("its name does not say whose it is")
    return Placed(_student(stem, aliases), top, f"{stem}/")
