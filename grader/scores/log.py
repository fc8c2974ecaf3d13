"""The log of marks: whatever a TA has decided, in order. Everything else is derived from it."""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Literal
from uuid import uuid4

from pydantic import Field

from grader.course import Course
from grader.masters import Exercise
from grader.scores.records import Decision, Record
from grader.submission.answers import BLANK

#: What can be set by hand that is not an exercise.
WHOLE = ("total", "late_penalty")


class Act(StrEnum):
    #: With no points, it empties the box.
    MARK = auto()
    #: Takes back the latest mark, and so restores the one before.
    UNDO = auto()
    COMMENT = auto()
    REVIEW = auto()


class Entry(Decision):
    format: Literal[1] = 1
    id: str = Field(default_factory=lambda: uuid4().hex)
    student: str
    act: Act = Act.MARK
    #: The digest of the answer that was marked.
    answer: str = ""
    #: What the exercise was worth then.
    out_of: float = 0
    comment: str = ""
    #: An override has one.
    reason: str = ""
    by: str = Field(default_factory=getpass.getuser)
    when: datetime = Field(default_factory=lambda: datetime.now(UTC))

    def scaled(self, worth: float) -> float | None:
        if self.points is None or self.out_of in (0, worth):
            return self.points
        return round(self.points * worth / self.out_of, 2)


@dataclass(frozen=True)
class Mark:
    points: float
    #: A written answer that awaits a TA.
    unmarked: bool = False
    by_hand: bool = False
    comment: str = ""


def marks_on(entries: Sequence[Entry], what: str, answer: str = "") -> list[Entry]:
    """Those that have not been undone. The last one counts."""
    stack: list[Entry] = []
    for entry in (entry for entry in entries if (entry.what, entry.answer) == (what, answer)):
        if entry.act is Act.MARK:
            stack.append(entry)
        elif entry.act is Act.UNDO:
            del stack[-1:]
    return stack


def mark_on(entries: Sequence[Entry], what: str, answer: str = "") -> Entry | None:
    stack = marks_on(entries, what, answer)
    return stack[-1] if stack and stack[-1].points is not None else None


def comment_on(entries: Sequence[Entry], what: str, answer: str) -> Entry | None:
    own = (e for e in reversed(entries) if (e.act, e.what, e.answer) == (Act.COMMENT, what, answer))
    latest = next(own, None)
    return latest if latest and latest.comment else None


def tested(record: Record, exercise: Exercise) -> float:
    """What the autograder gave."""
    test = record.result.tests.get(exercise.name) if record.result else None
    return round(test.share * exercise.points, 2) if test else 0.0


def mark_for(entries: Sequence[Entry], record: Record, exercise: Exercise, answer: str) -> Mark:
    given, remark = (find(entries, exercise.name, answer) for find in (mark_on, comment_on))
    comment = remark.comment if remark else ""
    if given:
        return Mark(given.scaled(exercise.points) or 0.0, by_hand=True, comment=comment)
    return Mark(tested(record, exercise), exercise.written and answer != BLANK, comment=comment)


def marks_of(course: Course, record: Record, entries: Sequence[Entry]) -> dict[str, Mark]:
    graded = [exercise for exercise in course.exercises if exercise.name in record.answers]
    return {e.name: mark_for(entries, record, e, record.answers[e.name]) for e in graded}


def earlier_mark(entries: Sequence[Entry], exercise: Exercise, answer: str) -> str:
    """What the last of the student's other answers was given, in words. Empty if nothing."""
    name = exercise.name
    for other in (e.answer for e in reversed(entries) if e.what == name and e.answer != answer):
        given, remark = mark_on(entries, name, other), comment_on(entries, name, other)
        said = [f"{given.scaled(exercise.points):g} of {exercise.points:g}"] if given else []
        said += [f"the comment {remark.comment!r}"] if remark else []
        if said and other:
            return f"an earlier answer to {name} was given {' and '.join(said)}"
    return ""
