"""The keys that marks and decisions are stored under: from format 1's to format 2's.

Format 1 made three of them from English: the digest of a submission with a file that could not be
read, the digest of extra material with a missing picture, and the name of an earlier upload. And
1.0 had its own digests of submissions and of answers. A key is replaced only if it belongs to the
files that are here now, so whatever was out of date stays out of date.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from assignment2.notebook.review import MESSAGES
from grader.course import Course
from grader.migrations import format_1, release_1_0
from grader.migrations.format_1 import OldRecord
from grader.migrations.sentences import SENTENCES
from grader.roster import saved_roster
from grader.scores.partners import Group, groups_in
from grader.scores.records import handed_in
from grader.submission.account import Account, account_for
from grader.submission.answers import BLANK
from grader.submission.history import with_earlier
from grader.submission.pictures import MISSING_PICTURE
from grader.submission.rulings import Rulings

_OLD_MISSING_PICTURE = " *(a picture that is not here)*"


def new_file_name(name: str) -> str:
    """Rename an earlier upload. Any other name is returned as it is."""
    found = re.fullmatch(r"(.+) \(earlier upload ([0-9a-f]{6})\)", name)
    return f"history/{found[2]}/{found[1]}" if found else name


def _before_the_plus(key: str) -> str:
    """Return the part of a digest that is for the notebooks alone, or for an answer's text."""
    return key.partition("+")[0]


class SubmissionDigests(NamedTuple):
    old: str
    new: str


@dataclass
class AnswerKeys:
    """One student's new digests."""

    #: By the exercise and the old digest of its answer.
    answers: dict[tuple[str, str], str] = field(default_factory=dict)
    #: By the old digest of a piece of extra material.
    leftovers: dict[str, str] = field(default_factory=dict)


class NewKeys:
    """Works out each student's keys once. The upload histories must have been migrated."""

    def __init__(self, course: Course) -> None:
        self.course, self.records = course, format_1.read_records(course)
        self.submission, self.of_answers = cache(self._submission), cache(self._of_answers)
        self._groups: dict[str, Group] = {}
        with suppress(BadInput):  # a faulty roster is for the command to report, or to replace
            self._groups = groups_in(course, saved_roster(course))

    def _submission(self, student: str) -> SubmissionDigests:
        handed, new = handed_in(self.course, student)
        sentences = MESSAGES | SENTENCES  # an archive may have a fault that format 1 never found
        faults = [fault.describe(sentences) for fault in handed.faults]
        others = handed.files, handed.rest, [fault.describe(sentences) for fault in handed.unread]
        old = digest(handed.notebooks, faults) + (f"+{digest(others)}" if any(others) else "")
        return SubmissionDigests(old, new)

    def with_partners(self, student: str) -> Sequence[str]:
        return [student, *(self._groups[student].members if student in self._groups else ())]

    def inputs(self, stored: str, students: Sequence[str]) -> str:
        """Return the new digest for a stored one, which is of one of these students' files.

        In format 1, a digest of the notebooks alone held whatever other files came with them.
        """
        submissions = [self.submission(student) for student in students] if stored else []
        for old, new in submissions:
            if stored == old:
                return new
        notebooks, plus, others = stored.partition("+")
        for old, new in submissions:
            if notebooks == _before_the_plus(old):
                return f"{_before_the_plus(new)}+{others}" if plus else new
        return stored

    def _may_lack_a_picture(self, student: str) -> bool:
        sheet = self.course.root / "sheets" / f"{student}.json"
        return not sheet.exists() or _OLD_MISSING_PICTURE.encode() in sheet.read_bytes()

    def _read_submission(self, student: str, old: Rulings, leftovers: dict[str, str]) -> Account:
        rulings = Rulings(
            copies={notebook: new_file_name(file) for notebook, file in old.copies.items()},
            leftovers={leftovers.get(key, key): old.leftovers[key] for key in old.leftovers},
        )
        handed = with_earlier(self.course, student, handed_in(self.course, student)[0], rulings)
        return account_for(self.course.assignment, handed, rulings)

    def _of_answers(self, student: str) -> AnswerKeys:
        keys, record = AnswerKeys(), self.records.get(student, OldRecord())
        if not record.answers or not (record.is_from_1_0 or self._may_lack_a_picture(student)):
            return keys
        account = self._read_submission(student, record.rulings, {})
        for left in (left for left in account.leftovers if MISSING_PICTURE in left.text):
            words = left.text.replace(MISSING_PICTURE, _OLD_MISSING_PICTURE).split()
            old = digest(words, [picture.name for picture in left.pictures] or left.content)
            keys.leftovers[old] = left.digest
        if keys.leftovers:
            account = self._read_submission(student, record.rulings, keys.leftovers)
        is_same_work = self.inputs(record.inputs, [student]) == self.submission(student).new
        is_same_work = is_same_work and record.is_graded
        for e in (e for e in self.course.exercises if e.name in record.answers):
            old, new = record.answers[e.name], account.digests[e.name]
            if e.written:
                # A blank stays one until the next `grader grade`, or an export would change.
                is_same = _before_the_plus(old) == _before_the_plus(new) and BLANK not in (old, new)
                is_same = is_same and (is_same_work or record.is_from_1_0)
            else:
                is_same = record.is_from_1_0 and (
                    is_same_work or release_1_0.graded_this_code(self.course, student, e, account)
                )
            if is_same:
                keys.answers[e.name, old] = new
        return keys
