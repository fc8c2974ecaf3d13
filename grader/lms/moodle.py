"""Moodle: the names in its download, and its grading worksheet."""

import re

from assignment2.exceptions import BadInput
from grader.lms.common import Placed, Upload
from grader.roster import Aliases, Roster, fold, student_called

_NAME = re.compile(r"(?:^|/)(([^/]*)_(\d+)_assignsubmission_[a-z]+(?:_?/|_))(.+)")
SECOND_UPLOAD = (
    "Moodle skips a grade that has changed there since this worksheet was downloaded. For a second "
    "upload, tick the box that allows updating such records, or collect with a new worksheet."
)


def _letters(name: str) -> str:
    """Moodle drops punctuation from a folder's name."""
    return re.sub(r"[\W_]", "", fold(name))


def name_in(prefix: str) -> str:
    match = _NAME.search(f"{prefix}file")
    return _letters(match[2]) if match else ""


def place(path: str, lms: str, aliases: Aliases) -> Placed | None:
    if not (match := _NAME.search(path)):
        return None
    prefix, name, participant, file = match.groups()
    # A participant's number means nothing outside Moodle's own worksheet.
    label = participant if lms in ("", "moodle") else name
    return Placed(student_called(label, aliases), file, prefix)


def owners(path: str, roster: Roster) -> list[Placed]:
    """A group's number may equal a participant's, so the name before it must agree too."""
    if not (match := _NAME.search(path)):
        return []
    prefix, name, number, file = match.groups()
    group = [
        s for s in roster.students if _letters(roster.value(s, "group")) == _letters(name) != ""
    ]
    if not group:
        student = student_called(number, roster.aliases())
        called = roster.value(student, "full name") or roster.value(student, "identifier")
        blind = re.sub(r"\d", "", _letters(roster.value(student, "identifier")))
        words = map(_letters, re.sub(r"\d", "", called).split())
        if _letters(name) != blind and not all(word in _letters(name) for word in words):
            cure = "If it is a group's, give a worksheet that has the Group column"
            raise BadInput(f"participant {number} is {called}, and not {name}. {cure}")
        group = [student]
    return [Placed(student, file, prefix) for student in group]


def upload(roster: Roster) -> Upload:
    """Moodle would take the comments too, and so put old ones back."""
    maximum = roster.value(next(iter(roster.students)), "maximum grade")
    kept = [i for i, name in enumerate(roster.header) if name != "Feedback comments"]
    return Upload(roster.header.index("Grade"), kept, maximum, is_capped=True)
