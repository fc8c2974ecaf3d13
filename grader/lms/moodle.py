"""Reading the file names in a Moodle download, to find the owners of each file."""

import re
from collections import defaultdict

from assignment2.exceptions import BadInput
from grader.course.roster import GROUP, IN_ENGLISH, Aliases, Roster, fold, letters, student_called
from grader.lms.placed_files import PlacedFile

_NAME = re.compile(r"(?:^|/)(([^/]*)_(\d+)_assignsubmission_[a-z]+(?:_?/|_))(.+)")


def _as_a_folder(name: str) -> str:
    """Return a name as Moodle writes it in a folder's name, folded for comparison.

    Moodle turns underscores into spaces, and drops what a file's name cannot have.
    """
    return fold(re.sub(r"[&<>\"`|':\\/]", "", name).replace("_", " "))


def place(path: str, lms: str, aliases: Aliases) -> PlacedFile | None:
    """Find a file's owner without Moodle's worksheet. Return None if the name is not Moodle's."""
    if not (match := _NAME.search(path)):
        return None
    prefix, name, participant, file = match.groups()
    if not lms:
        return PlacedFile(participant, file, prefix, owner=fold(name))
    try:  # a participant's number means nothing outside Moodle's own worksheet
        return PlacedFile(student_called(name, aliases), file, prefix, owner=participant)
    except BadInput as error:
        raise BadInput(f"{error}, which is not Moodle's worksheet. {IN_ENGLISH}") from None


class Worksheet:
    """Moodle's grading worksheet, used to find a file's owners: one participant, or a group."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        #: By the letters and digits of a group's name, and then by the name, its members.
        self._groups: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
        for student in roster.students:
            if key := letters(group := roster.value(student, *GROUP)):
                self._groups[key][fold(group)].append(student)

    def _members(self, name: str) -> list[str]:
        """Return the members of the group with this name, or [] if there is no such group.

        Moodle may have dropped punctuation, so that counts only where it tells two groups apart.
        """
        alike = self._groups.get(letters(name), {})
        if len(alike) > 1:
            exact = [group for group in alike if _as_a_folder(group) == _as_a_folder(name)]
            if len(exact) != 1:
                raise BadInput(f"it could belong to the group {' or '.join(alike)}")
            return alike[exact[0]]
        return next(iter(alike.values()), [])

    def _participant(self, name: str, number: str) -> str:
        """Return the id of the participant with this number, and raise if the name does not match.

        The name is checked because a group's number may equal a participant's.
        """
        student = student_called(number, self.roster.aliases)
        identifier = self.roster.value(student, "identifier")
        called = self.roster.value(student, "full name") or identifier
        is_blind = letters(name) == re.sub(r"\d", "", letters(identifier))
        words = map(letters, re.sub(r"\d", "", called).split())
        if not is_blind and not all(word in letters(name) for word in words):
            cure = "If it is a group's, give a worksheet that has the Group column"
            raise BadInput(f"participant {number} is {called}, and not {name}. {cure}")
        return student

    def owners(self, path: str) -> list[PlacedFile]:
        """Return a `PlacedFile` for each of a file's owners, or [] if the name is not Moodle's."""
        if not (match := _NAME.search(path)):
            return []
        prefix, name, number, file = match.groups()
        if members := self._members(name):
            return [
                PlacedFile(student, file, prefix, owner=f"{name}_{number}") for student in members
            ]
        return [PlacedFile(self._participant(name, number), file, prefix, owner=number)]
