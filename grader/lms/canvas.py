"""Canvas: the names in its download, and the part of its gradebook that we send back."""

import re
from collections.abc import Iterable, Sequence

from assignment2.exceptions import BadInput
from grader.lms.common import Placed, Upload
from grader.roster import Aliases, Roster, fold, is_assignment, student_called

#: What Canvas adds to the name of a file that is uploaded again.
AGAIN = re.compile(r"-(\d+|[0-9a-f]{8}-[0-9a-f-]{27})(?=\.\w+$)")
_ANONYMOUS = re.compile(r"((LATE_)?(anon_[A-Za-z0-9]+)_(\d+)_)(.+)")
_TYPED = re.compile(r"(.*?(_?LATE)?_?(?:(anon_[A-Za-z0-9]+)|_(\d+))_)((?:text|link)\.html)")
_IDENTITY = (
    *("Student", "LastName", "FirstName", "ID", "SIS User ID", "SIS Login ID"),
    *("Integration ID", "Root Account", "Section"),
)
ANONYMOUS_ADVICE = (
    "Canvas's anonymous ids are not in its gradebook, so these grades cannot be uploaded yet. Mark "
    "them, turn anonymous grading off in Canvas, and collect a new download: the marks are kept."
)
_IDS = re.compile(r"(?=_(\d+)_(\d+)_(.+))")


def is_anonymous(student: str) -> bool:
    return student.startswith("anon_")


def place(name: str, aliases: Aliases, notebooks: Iterable[str]) -> Placed | None:
    """Names hold digits and underscores too, so each pair of numbers is tried."""
    if match := _TYPED.fullmatch(name):
        student = match[3] or student_called(match[4], aliases)
        return Placed(student, match[5], match[1], late=bool(match[2]))
    if match := _ANONYMOUS.fullmatch(name):
        return Placed(match[3], match[5], match[1], int(match[4]), bool(match[2]))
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
    return Placed(match[1], match[3], name.removesuffix(match[3]), int(match[2]), late)


def as_the_notebooks_name_them(
    files: dict[str, bytes], notebooks: Sequence[tuple[str, bytes]]
) -> dict[str, bytes]:
    """Canvas makes utils.py utils-1.py the second time. No module has a hyphen in its name."""
    text, named = b"".join(content for _, content in notebooks), dict[str, bytes]()
    for name, content in files.items():  # the latest first
        first = AGAIN.sub("", name)
        is_meant = name.endswith(".py") or (first.encode() in text and name.encode() not in text)
        name = first if is_meant and first not in named else name
        named[f"earlier {name}" if name in named else name] = content
    return named


def answered(files: Sequence[Placed]) -> tuple[str, str]:
    """The prefix and name of the file that feedback can pose as: the latest zip or notebook."""
    chosen = max(files, key=lambda p: (p.file.lower().endswith((".zip", ".ipynb")), p.attachment))
    return chosen.prefix, chosen.file


def _column(roster: Roster, wanted: str | None) -> int:
    columns = list(filter(is_assignment, roster.header))
    pattern = rf"{re.escape(fold(wanted))}( \(\d+\))?$" if wanted else r"(assignment|a) ?2\b"
    named = [name for name in columns if re.match(pattern, fold(name))]
    is_alone = not named and not wanted and len(columns) == 1
    if is_alone and not any(roster.value(s, fold(columns[0])) for s in roster.students):
        named = columns  # safe only while it has no grades
    if len(named) != 1:
        raise BadInput(f"{roster.path}: which column? Give --column, one of: {', '.join(columns)}")
    return roster.header.index(named[0])


def upload(roster: Roster, column: str | None) -> Upload:
    """Canvas counts a blank or a stale value in any other column, Notes too, as a change."""
    target = _column(roster, column)
    possible = [row for row in roster.preamble if "points possible" in map(fold, row[:2])]
    maximum = possible[0][target] if possible else ""
    kept = [*(i for i, name in enumerate(roster.header) if name in _IDENTITY), target]
    preamble = [["    Points Possible", "", *row[2:]] for row in possible]
    return Upload(target, kept, maximum, preamble, separator=";" if "," in maximum else ",")
