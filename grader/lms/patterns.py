"""Matching files to students in downloads from Sakai, Brightspace, Blackboard and Gradescope.

Each of these has a `path_pattern` in `lms_formats`. Canvas and Moodle have their own modules.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any

import yaml

from assignment2.exceptions import BadInput, decode
from assignment2.notebook.files import FileEntry
from grader.common.times import read_time
from grader.course.lms_formats import FORMATS
from grader.course.roster import Roster, fold, student_called
from grader.lms.placed_files import PlacedFile

#: The files at the top of a download that are about the whole class.
SAKAI_SHEET, _METADATA = "grades.csv", "submission_metadata.yml"
_ABOUT_THE_CLASS = (SAKAI_SHEET, _METADATA, "index.html")
#: Digits with no separator, or with hyphens alone, as Blackboard and old Sakai write a time.
_DIGITS = re.compile(r"(\d{4})-?(\d\d)-?(\d\d)-?(\d\d)-?(\d\d)-?(\d\d)(\d{3})?")


def format_of(entries: Sequence[FileEntry]) -> str:
    """Name the LMS whose pattern fits at least half of the files and folders at the top, if any."""
    names = [entry.name for entry in entries if entry.name not in _ABOUT_THE_CLASS]
    tops = {name.partition("/")[0] for name in names}
    counts = Counter[str]()
    for lms, known in FORMATS.items():
        fitting = filter(re.compile(known.path_pattern).fullmatch, names)
        counts[lms] = len({name.partition("/")[0] for name in fitting})
    ((lms, count),) = counts.most_common(1)
    return lms if count and 2 * count >= len(tops) else ""


def _read_time(text: str) -> datetime:
    if found := _DIGITS.fullmatch(text := text.strip()):
        zone = "Z" if found[7] else ""  # Sakai's has thousandths of a second, and is in UTC
        return read_time("{}-{}-{} {}:{}:{}".format(*found.groups()) + zone)
    return read_time(re.sub(r" (\d\d?)(\d\d)( ?[AP]M)?$", r" \1:\2\3", text))  # Brightspace's


class PatternDownload:
    """A download whose paths fit an LMS's pattern, which gives each file's owners and time."""

    def __init__(self, lms: str, entries: Sequence[FileEntry], roster: Roster | None) -> None:
        self.lms, self.format, self.roster = lms, FORMATS[lms], roster
        self.aliases = roster.aliases if roster else None
        self.entries = {entry.name: entry for entry in entries}

    def _bytes(self, name: str) -> bytes:
        entry = self.entries.get(name)
        return entry.read() if entry and entry.read and entry.size < 2**30 else b""

    @cached_property
    def _submissions(self) -> dict[str, Any]:
        """Gradescope's metadata. Every value is read as text, so an id like 007 keeps its zeros."""
        with suppress(yaml.YAMLError):
            if isinstance(found := yaml.load(self._bytes(_METADATA), yaml.CBaseLoader), dict):
                return found
        return {}

    def _submitters(self, folder: str) -> Iterator[tuple[str, str]]:
        """Yield each submitter's id, and the one that they would have with no roster."""
        try:
            people = [
                [person[key] for key in (":sid", ":email", ":name") if person.get(key)]
                for person in self._submissions[folder][":submitters"]
            ]
            first_labels = [labels[0] for labels in people]
        except (LookupError, TypeError, AttributeError):
            raise BadInput(f"Gradescope's {_METADATA} does not say whose it is") from None
        for labels, first in zip(people, first_labels, strict=True):
            known = (label for label in labels if fold(label) in (self.aliases or ()))
            yield student_called(next(known, first), self.aliases), first

    def _blackboard_user(self, found: re.Match[str]) -> str:
        """Return the id of the student that a Blackboard file's name gives.

        The title and the username can both have underscores, so the attempt's .txt receipt is used
        to tell them apart.
        """
        who, receipt = found["who"], self._bytes(f"{found['upload']}.txt").decode(errors="replace")
        named = re.search(r"\(([^()]+)\)\s*$", receipt.partition("\n")[0])
        if named and who.endswith(f"_{named[1]}"):
            return student_called(named[1], self.aliases)
        endings = [who[cut.end() :] for cut in re.finditer("_", who)]
        if self.aliases is None and len(endings) != 1:
            raise BadInput("Blackboard's .txt for this attempt is missing; give --roster")
        known = [ending for ending in endings if fold(ending) in (self.aliases or ())]
        if len(known) > 1:
            raise BadInput(f"it could belong to {' or '.join(known)}")
        return student_called([*known, *reversed(endings), who][0], self.aliases)

    def _brightspace_user(self, who: str, user: str) -> str:
        """Return the id of the student that a Brightspace file's name gives.

        `who` is a name, with or without a username before it. `user` is a number that no sheet has,
        and is the id only if there is no roster.
        """
        if not self.roster:
            return user
        username, _, name = who.partition(" ")
        if fold(who) not in self.roster.aliases:
            for student in self.roster.aliases.get(fold(username), ()):
                if set(fold(self.roster.name(student)).split()) <= set(fold(name).split()):
                    return student_called(username, self.aliases)
            if fold(name) in self.roster.aliases and " " in name:
                return student_called(name, self.aliases)
        return student_called(who, self.aliases)

    def _owners(self, found: re.Match[str]) -> list[tuple[str, str]]:
        """Return (id, `id_without_roster`) for each owner of a file."""
        if self.lms == "gradescope":
            return [*self._submitters(found["who"])]
        if self.lms == "brightspace":
            return [(self._brightspace_user(found["who"], found["user"]), found["user"])]
        if self.lms == "blackboard":
            return [(self._blackboard_user(found), "")]
        return [(student_called(found["who"], self.aliases), "")]

    def _time(self, found: re.Match[str]) -> datetime | None:
        if self.lms == "gradescope":
            text = str(self._submissions[found["who"]].get(":created_at", ""))
        else:
            name = (
                f"{found['upload']}timestamp.txt"  # Sakai's, which is outside the student's files
            )
            text = found.groupdict().get("time") or decode(self._bytes(name), name)
        return _read_time(text) if text.strip() else None

    def place(self, path: str) -> list[PlacedFile]:
        """Return a `PlacedFile` for each of a file's owners, or raise if its owner is unknown.

        A file that the LMS itself added has no owners.
        """
        if path in _ABOUT_THE_CLASS:
            return []
        if not (found := re.fullmatch(self.format.path_pattern, path)):
            raise BadInput(f"its name is not like those that {self.format.title} gives")
        if not found["file"]:
            return []
        owners, when, place = self._owners(found), self._time(found), self.format.feedback_place
        prefix = "" if place is None else found["upload"] + place
        user = found.groupdict().get("user", "")
        return [
            PlacedFile(
                student, found["file"], prefix, when=when, owner=user, id_without_roster=other
            )
            for student, other in owners
        ]
