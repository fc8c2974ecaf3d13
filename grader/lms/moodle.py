"""Moodle: the names in its download, and its grading worksheet."""

import re

from assignment2.exceptions import BadInput
from grader.lms.common import Aliases, Placed, Upload, student_called
from grader.roster import Roster

_NAME = re.compile(r"(?:^|/)(([^/]*)_(\d+)_assignsubmission_([a-z]+)(?:_?/|_))(.+)")


def place(path: str, lms: str, aliases: Aliases) -> Placed | None:
    if not (match := _NAME.search(path)):
        return None
    prefix, name, participant, kind, file = match.groups()
    if kind != "file":
        raise BadInput("it is typed text, not a file")
    # A participant's number means nothing outside Moodle's own worksheet.
    label = participant if lms in ("", "moodle") else name
    return Placed(student_called(label, aliases), file, prefix)


def upload(roster: Roster) -> Upload:
    maximum = roster.value(next(iter(roster.students)), "maximum grade")
    return Upload(roster.header.index("Grade"), range(len(roster.header)), maximum, is_capped=True)
