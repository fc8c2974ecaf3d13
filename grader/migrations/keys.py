"""Converting the keys that marks and decisions are stored under, from format 1 to format 2.

Releases 1.0 and 1.1 both wrote format 1. A key is a digest (a hash) of a submission or an answer,
or the name of a file. A ruling is a TA's decision on how to read a submission (`format_1.Rulings`).

Two of format 1's keys depended on English wording: the digest of a submission with an unreadable
file, and the name of an earlier upload. Format 1 also had a different rule for which extra material
is part of an answer's digest, and 1.0 had its own digests of submissions and answers. A key is
replaced only if it matches the student's current files, so whatever was out of date stays so.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from assignment2.notebook.review import MESSAGES
from grader.course import Course
from grader.course.roster import saved_roster
from grader.migrations import format_1, release_1_0
from grader.migrations.format_1 import OldRecord
from grader.migrations.sentences import SENTENCES
from grader.scores.partners import PartnerGroup, groups_in
from grader.scores.records import handed_in
from grader.scores.stored_answers import read_submission
from grader.submission.answers import BLANK


def new_file_name(name: str) -> str:
    """Return format 2's name for a file of an earlier upload. Other names are unchanged."""
    found = re.fullmatch(r"(.+) \(earlier upload ([0-9a-f]{6})\)", name)
    return f"history/{found[2]}/{found[1]}" if found else name


def _before_the_plus(key: str) -> str:
    """Return the part of a digest that is for the notebooks alone, or for an answer's text."""
    return key.partition("+")[0]


class SubmissionDigests(NamedTuple):
    """The digest of a student's current files, in format 1 and in format 2."""

    old: str
    new: str


def new_copies(record: OldRecord) -> dict[str, str]:
    """Return the file that a TA chose for each notebook, under its name in format 2."""
    return {notebook: new_file_name(file) for notebook, file in record.rulings.copies.items()}


class NewKeys:
    """Each student's format 2 keys, cached. The upload histories must be migrated first."""

    def __init__(self, course: Course) -> None:
        self.course, self.records = course, format_1.read_records(course)
        self.submission, self.of_answers = cache(self._submission), cache(self._of_answers)
        self._groups: dict[str, PartnerGroup] = {}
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
        """Return format 2's digest for a stored digest of one of these students' files.

        In format 1, a digest of the notebooks alone matched whatever other files came with them. A
        digest that matches none of these students is returned unchanged.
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

    def _of_answers(self, student: str) -> dict[tuple[str, str], str]:
        """Return the new digest of each of a student's answers, by its exercise and old digest."""
        keys, record = dict[tuple[str, str], str](), self.records.get(student, OldRecord())
        if not record.answers:
            return keys
        parsed = read_submission(self.course, student, new_copies(record))
        is_same_work = self.inputs(record.inputs, [student]) == self.submission(student).new
        is_same_work = is_same_work and record.is_graded
        for e in (e for e in self.course.exercises if e.name in record.answers):
            old, new = record.answers[e.name], parsed.digests[e.name]
            if e.written:
                # A blank keeps its digest until the next `grader grade`, so no export changes.
                # But a blank that a TA's ruling left at 0 gets its new digest, and a mark of 0.
                is_ruled = old == BLANK and record.rulings.leftovers and is_same_work
                # A written answer's digest is that of its text, a +, and its extra material's.
                is_same = _before_the_plus(old) == _before_the_plus(new)
                is_same = is_same and (bool(is_ruled) or BLANK not in (old, new))
                is_same = is_same and (is_same_work or record.is_from_1_0)
            else:  # only 1.0 had another digest for code
                is_same = record.is_from_1_0 and (
                    is_same_work or release_1_0.graded_this_code(self.course, student, e, parsed)
                )
            if is_same:
                keys[e.name, old] = new
        return keys
