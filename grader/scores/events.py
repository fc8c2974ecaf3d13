"""Mark events: each thing that a TA has decided, with who decided it, when and why.

Events are only ever added. Among the events on one subject (an exercise, `total`, and so on), the
last one that has not been cancelled counts.
"""

import getpass
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum, auto
from typing import Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field

from assignment2.notebook.review import ReviewFlag

#: The subjects that a TA can set for a whole submission, in points.
WHOLE_SUBMISSION = ("total", "late_penalty")
#: The subject of a TA's decision on how late a submission was. Partners share it, like a mark.
DAYS_LATE = "days_late"
#: The subject of the events that keep a student's grade out of the exports.
HOLD = "hold"
#: The subject of a mark for the paper quiz, and the most that the quiz can score.
QUIZ, QUIZ_MARKS = "quiz", 8


class EventType(StrEnum):
    #: Sets points. A mark with a reason is an override, and one with no points unmarks the answer.
    MARK = auto()
    #: Cancels the events in `cancels`, and does nothing else.
    UNDO = auto()
    COMMENT = auto()
    #: Clears the review flags in `cleared`.
    REVIEW = auto()
    #: Asks the instructor the question in `comment`. An empty comment removes the flag.
    FLAG = auto()
    #: Keeps the student's score out of every export.
    HOLD = auto()
    #: Chooses the file, in `chosen`, that is graded as the notebook `what`.
    COPY = auto()
    #: Chooses the partner, in `chosen`, whose submission counts for the group.
    PARTNER = auto()
    #: Records an edit to a question's rubric, described in `comment`. Its `student` is empty.
    RUBRIC = auto()
    #: Records the decision in `comment`, and changes no score.
    NOTE = auto()


@dataclass(frozen=True)
class JudgedItem:
    """A rubric item as it was when a marker decided on it."""

    id: str
    text: str
    points: float
    is_selected: bool


class MarkEvent(BaseModel):
    """One decision by a TA. Which fields are used depends on `event_type`."""

    format: Literal[2] = 2
    id: str = Field(default_factory=lambda: uuid4().hex)
    student: str
    event_type: EventType = EventType.MARK
    #: The subject: an exercise, a notebook, `total`, `review` and so on.
    what: str
    #: If the subject is an exercise, the digest of the student's answer.
    answer: str = ""
    #: For any other subject, the digest of the student's files.
    inputs: str = ""
    points: float | None = None
    #: What the exercise was worth at the time or, for a total or a penalty, the assignment.
    out_of: float = 0
    #: The rubric's items at the time. Empty if the marker typed points without using the rubric.
    items: list[JudgedItem] = []
    #: What the marker added to the points of the selected items.
    adjustment: float = 0
    comment: str = ""
    reason: str = ""
    cleared: list[ReviewFlag] = []
    chosen: list[str] = []
    #: The ids of the events that no longer count because of this one.
    cancels: list[str] = []
    #: True if the event was meant for every student with this answer.
    is_shared: bool = False
    #: The author's login, and then the name that students see.
    by: str = Field(default_factory=getpass.getuser)
    name: str = ""
    when: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def who(self) -> str:
        """The author's name or login, for the staff. Students never see a login."""
        return self.name or self.by

    def applies_to(self, student: str) -> bool:
        """True if this event, which is the student's or a partner's, applies to the student.

        Partners share every event except a total, a late penalty, a hold and a quiz mark.
        """
        return self.student == student or self.what not in (*WHOLE_SUBMISSION, HOLD, QUIZ)

    def copied(self, **changes: object) -> "MarkEvent":
        """Return the same decision, by the same author, for another student or answer."""
        return self.model_copy(update={"id": uuid4().hex, "cancels": [], **changes})

    def scaled(self, worth: float) -> float | None:
        """Return the points, rescaled from `out_of` to a maximum of `worth`."""
        if self.points is None or self.out_of in (0, worth):
            return self.points
        return round(self.points * worth / self.out_of, 2)


@dataclass(frozen=True)
class Marker:
    """The TA who is making decisions."""

    login: str = field(default_factory=getpass.getuser)
    name: str = ""

    def event(self, **fields: Any) -> MarkEvent:
        """Build an event with this marker as its author."""
        return MarkEvent(by=self.login, name=self.name, **fields)


def in_force(events: Sequence[MarkEvent], what: str, answer: str = "") -> list[MarkEvent]:
    """Return the events on one subject and answer that have not been cancelled, in order."""
    own = [event for event in events if event.what == what]
    cancelled = {id for event in own for id in event.cancels}
    own = [
        event for event in own if event.answer == answer and event.event_type is not EventType.UNDO
    ]
    return [event for event in own if event.id not in cancelled]


def last_of(events: Sequence[MarkEvent], event_type: EventType) -> MarkEvent | None:
    """Return the last event of a type, or None if that event erases a mark, comment or flag."""
    last = next((event for event in reversed(events) if event.event_type is event_type), None)
    if last and event_type is EventType.MARK:
        return None if last.points is None else last
    return last if last and (last.comment or last.reason) else None


def mark_on(events: Sequence[MarkEvent], what: str, answer: str = "") -> MarkEvent | None:
    """Return the event whose points count for a subject and answer, or None if it is unmarked."""
    return last_of(in_force(events, what, answer), EventType.MARK)


def chosen_copies(events: Sequence[MarkEvent], inputs: str) -> dict[str, str]:
    """Return the file that a TA chose for each notebook. Choices lapse if any notebook changes."""
    notebooks = inputs.partition("+")[0]
    choices = (event for event in events if event.event_type is EventType.COPY)
    return {e.what: e.chosen[0] for e in choices if e.inputs.partition("+")[0] == notebooks}
