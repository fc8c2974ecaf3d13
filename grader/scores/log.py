"""The log of marks: whatever a TA has decided, in order. Everything else is derived from it."""

import getpass
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from assignment2.exceptions import BadInput
from assignment2.notebook import review
from assignment2.notebook.review import ReviewFlag
from grader.course import Course
from grader.masters import Exercise
from grader.scheme import Tick
from grader.scores.records import Record
from grader.submission.answers import BLANK
from grader.submission.rulings import Rulings

#: What can be set by hand that is not an exercise.
WHOLE = ("total", "late_penalty")
#: A TA can also say how late a submission was. Like a mark, that is shared by partners.
DAYS_LATE = "days_late"


class Act(StrEnum):
    #: With no points, it empties the box.
    MARK = auto()
    #: Takes back the latest mark, and so restores the one before.
    UNDO = auto()
    COMMENT = auto()
    REVIEW = auto()
    #: Its comment is a question for the instructor. With none, it takes the flag down.
    FLAG = auto()
    #: The notebook `what` is to be read from the file in `chosen`.
    COPY = auto()
    #: The leftover whose digest is `answer` answers the questions in `chosen`, and no other.
    LEFTOVER = auto()
    #: Of the work that partners have handed in, that of the student in `chosen` counts.
    PARTNER = auto()
    #: A scheme was edited, as the comment says. It is about no one student.
    SCHEME = auto()
    #: The latest mark again, as an edit of its scheme has left it.
    FOLLOW = auto()


class Entry(BaseModel):
    """One line of the log: a mark, a comment or another decision, with who made it and when."""

    format: Literal[2] = 2
    id: str = Field(default_factory=lambda: uuid4().hex)
    student: str
    act: Act = Act.MARK
    #: An exercise, `total`, `late_penalty`, or whatever else the act is about.
    what: str
    #: None takes an override back.
    points: float | None = None
    #: The flags that a review has settled.
    cleared: list[ReviewFlag] = []
    #: The digest of the files that it was about.
    inputs: str = ""
    #: The digest of the answer that was marked.
    answer: str = ""
    #: What the exercise was worth then or, for a total or a penalty, what the assignment was.
    out_of: float = 0
    comment: str = ""
    #: An override has one.
    reason: str = ""
    by: str = Field(default_factory=getpass.getuser)
    when: datetime = Field(default_factory=lambda: datetime.now(UTC))
    #: The name that students see.
    name: str = ""
    #: The scheme as it was then, and what was added to the points that its ticks earned.
    ticks: list[Tick] = []
    adjustment: float = 0
    #: An edit at the desk left these ticks behind, so an item is theirs only by its exact wording.
    is_outdated: bool = False
    #: It was meant for everyone with this answer.
    is_shared: bool = False
    chosen: list[str] = []

    @property
    def who(self) -> str:
        """For staff. Students never see a login."""
        return self.name or self.by

    @property
    def kind(self) -> Act:
        return Act.MARK if self.act is Act.FOLLOW else self.act

    def is_about(self, student: str) -> bool:
        """Of one of its student's partners. A total and a late penalty are a student's own."""
        return self.student == student or self.what not in WHOLE

    def again(self, **changes: object) -> "Entry":
        return self.model_copy(update={"id": uuid4().hex, **changes})

    def amends(self, last: "Entry") -> bool:
        """The desk saves every tick, and one marker's ticks on one answer are one mark."""
        is_ticking = self.name and not (self.reason or last.reason)
        is_same = (self.by, self.name, self.is_shared) == (last.by, last.name, last.is_shared)
        return self.act is Act.FOLLOW or bool(is_ticking and is_same)

    def scaled(self, worth: float) -> float | None:
        if self.points is None or self.out_of in (0, worth):
            return self.points
        return round(self.points * worth / self.out_of, 2)


@dataclass(frozen=True)
class Marker:
    login: str = field(default_factory=getpass.getuser)
    name: str = ""
    #: Tells apart two markers at the desk, whatever they call themselves.
    browser: str = ""

    def entry(self, **fields: Any) -> Entry:
        return Entry(by=self.login, name=self.name, **fields)


@dataclass(frozen=True)
class Mark:
    points: float
    #: A written answer that awaits a TA.
    unmarked: bool = False
    by_hand: bool = False
    comment: str = ""
    #: On today's scheme. Points that were only typed have none.
    ticks: tuple[Tick, ...] = ()
    adjustment: float = 0
    #: Where the points and the comment come from.
    given: Entry | None = field(default=None, compare=False, repr=False)
    remark: Entry | None = field(default=None, compare=False, repr=False)


def check_points(what: str, points: float | None, most: float) -> None:
    if points is not None and not 0 <= points <= most:
        unit = "days" if what == DAYS_LATE else "points"
        raise BadInput(f"{what} takes from 0 to {most:g} {unit}, not {points:g}")


def by_exercise(entries: Sequence[Entry]) -> defaultdict[str, list[Entry]]:
    about = defaultdict(list)
    for entry in entries:
        about[entry.what].append(entry)
    return about


def marks_on(entries: Sequence[Entry], what: str, answer: str = "") -> list[Entry]:
    """Those that have not been undone. The last one counts."""
    stack: list[Entry] = []
    for entry in (entry for entry in entries if (entry.what, entry.answer) == (what, answer)):
        if entry.kind is Act.MARK:
            if stack and entry.amends(stack[-1]):
                stack.pop()
            stack.append(entry)
        elif entry.act is Act.UNDO:
            del stack[-1:]
    return stack


def mark_on(entries: Sequence[Entry], what: str, answer: str = "") -> Entry | None:
    stack = marks_on(entries, what, answer)
    return stack[-1] if stack and stack[-1].points is not None else None


def _latest(entries: Sequence[Entry], act: Act, what: str, answer: str) -> Entry | None:
    own = (e for e in reversed(entries) if (e.act, e.what, e.answer) == (act, what, answer))
    latest = next(own, None)
    return latest if latest and latest.comment else None


def comment_on(entries: Sequence[Entry], what: str, answer: str) -> Entry | None:
    return _latest(entries, Act.COMMENT, what, answer)


def as_review_flag(flag: Entry) -> ReviewFlag:
    """Return the reason for review that a marker's flag on an answer gives."""
    about = {"exercise": flag.what, "marker": flag.who, "comment": flag.comment}
    return review.flag("flagged-by-marker", **about)


def flag_on(entries: Sequence[Entry], what: str, answer: str) -> Entry | None:
    """One that no review has cleared since."""
    flag = _latest(entries, Act.FLAG, what, answer)
    since = entries[entries.index(flag) :] if flag else []
    return None if flag and any(as_review_flag(flag) in e.cleared for e in since) else flag


def decided_on(entries: Sequence[Entry], what: str, answer: str) -> list[Entry]:
    """The marks, the comment and the flag that stand."""
    said = (find(entries, what, answer) for find in (comment_on, flag_on))
    return [*marks_on(entries, what, answer), *filter(None, said)]


def is_shared(entries: Sequence[Entry], what: str, answer: str) -> bool:
    """Whether it goes with identical answers: nothing has been decided for this student alone."""
    return answer != BLANK and all(e.is_shared for e in decided_on(entries, what, answer))


def rulings_in(entries: Sequence[Entry], inputs: str) -> Rulings:
    """The choice of a copy lapses when any notebook changes. A leftover is known by its content."""
    notebooks = inputs.partition("+")[0]
    copies = (e for e in entries if e.act is Act.COPY and e.inputs.partition("+")[0] == notebooks)
    return Rulings(
        copies={e.what: e.chosen[0] for e in copies},
        leftovers={e.answer: e.chosen for e in entries if e.act is Act.LEFTOVER},
    )


def tested(record: Record, exercise: Exercise) -> float:
    """What the autograder gave."""
    test = record.result.tests.get(exercise.name) if record.result else None
    return round(test.share * exercise.points, 2) if test else 0.0


def worth_now(given: Entry, exercise: Exercise) -> Mark:
    """A mark under today's points and scheme. If its ticks no longer decide it, it awaits a TA."""
    scheme, most = exercise.scheme, exercise.points
    points = given.scaled(most) or 0.0
    if not given.ticks:
        return Mark(points, by_hand=True)
    ticks, is_decided = scheme.follow(given.ticks, not given.is_outdated)
    adjustment = round(given.adjustment * most / (given.out_of or 1), 2)
    now, then = (sorted((t.worth, t.is_ticked) for t in own) for own in (ticks, given.ticks))
    if is_decided and now != then:
        points = round(min(max(scheme.earned(ticks, most) + adjustment, 0), most), 2)
    return Mark(points, not is_decided, True, ticks=tuple(ticks), adjustment=adjustment)


def mark_for(entries: Sequence[Entry], record: Record, exercise: Exercise, answer: str) -> Mark:
    given, remark = (find(entries, exercise.name, answer) for find in (mark_on, comment_on))
    mark = Mark(tested(record, exercise), exercise.written and answer != BLANK)
    mark = worth_now(given, exercise) if given else mark
    return replace(mark, comment=remark.comment if remark else "", given=given, remark=remark)


def marks_of(course: Course, record: Record, entries: Sequence[Entry]) -> dict[str, Mark]:
    graded = [exercise for exercise in course.exercises if exercise.name in record.answers]
    about = by_exercise(entries)
    return {e.name: mark_for(about[e.name], record, e, record.answers[e.name]) for e in graded}


def earlier_mark(entries: Sequence[Entry], exercise: Exercise, answer: str) -> str:
    """What the last of the student's other answers was given, in words. Empty if nothing."""
    name = exercise.name
    for other in (e.answer for e in reversed(entries) if e.what == name and e.answer != answer):
        given, remark = mark_on(entries, name, other), comment_on(entries, name, other)
        said = [f"{worth_now(given, exercise).points:g} of {exercise.points:g}"] if given else []
        said += [f"the comment {remark.comment!r}"] if remark else []
        if said and other:
            return f"an earlier answer to {name} was given {' and '.join(said)}"
    return ""
