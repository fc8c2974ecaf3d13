"""Mark events: each thing that a TA has decided, with who decided it, when and why.

Events are only ever added. Of those on one subject, the last that no other has cancelled stands.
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

#: The figures that a TA can set for a whole submission, in points.
WHOLE = ("total", "late_penalty")
#: A TA can also say how late a submission was. Like a mark, that is shared by partners.
DAYS_LATE = "days_late"
#: The subject of the events that keep a student's grade out of the exports.
HOLD = "hold"
#: The subject of a mark for the paper quiz, and what that is marked out of.
QUIZ, QUIZ_MARKS = "quiz", 8


class EventType(StrEnum):
    #: One with a reason is an override. One with no points makes the answer unmarked again.
    MARK = auto()
    #: It does nothing but cancel other events.
    UNDO = auto()
    COMMENT = auto()
    #: It settles the review flags in `cleared`.
    REVIEW = auto()
    #: Its comment is a question for the instructor. With none, it takes the flag down.
    FLAG = auto()
    HOLD = auto()
    #: The notebook `what` is to be read from the file in `chosen`.
    COPY = auto()
    #: Of the work that partners have handed in, that of the student in `chosen` counts.
    PARTNER = auto()
    #: A question's rubric was edited, as the comment says. It is about no one student.
    RUBRIC = auto()
    #: Its comment is a decision that is only kept on record.
    NOTE = auto()


@dataclass(frozen=True)
class JudgedItem:
    """A rubric item as it was when a marker decided on it."""

    id: str
    text: str
    points: float
    is_selected: bool


class MarkEvent(BaseModel):
    format: Literal[2] = 2
    id: str = Field(default_factory=lambda: uuid4().hex)
    student: str
    event_type: EventType = EventType.MARK
    #: Its subject: an exercise, a notebook, `total`, `review` and so on.
    what: str
    #: For an exercise, the digest of the answer that it is about.
    answer: str = ""
    #: For any other subject, the digest of the files that it is about.
    inputs: str = ""
    points: float | None = None
    #: What the exercise was worth then or, for a total or a penalty, what the assignment was.
    out_of: float = 0
    #: Empty if the points were only typed.
    items: list[JudgedItem] = []
    #: What the marker added to the points of the selected items.
    adjustment: float = 0
    comment: str = ""
    reason: str = ""
    cleared: list[ReviewFlag] = []
    chosen: list[str] = []
    #: The ids of the events that no longer count because of this one.
    cancels: list[str] = []
    #: It was meant for everyone with this answer.
    is_shared: bool = False
    #: A login, and the name that students see.
    by: str = Field(default_factory=getpass.getuser)
    name: str = ""
    when: datetime = Field(default_factory=lambda: datetime.now(UTC))

    @property
    def who(self) -> str:
        """Its author, for the staff. Students never see a login."""
        return self.name or self.by

    def is_about(self, student: str) -> bool:
        """True if it holds for this student, who is its own or one of their partners."""
        return self.student == student or self.what not in (*WHOLE, HOLD, QUIZ)

    def copied(self, **changes: object) -> "MarkEvent":
        """Return the same decision, by the same author, for another student or answer."""
        return self.model_copy(update={"id": uuid4().hex, "cancels": [], **changes})

    def scaled(self, worth: float) -> float | None:
        """Return its points as the same share of something that is now worth this much."""
        if self.points is None or self.out_of in (0, worth):
            return self.points
        return round(self.points * worth / self.out_of, 2)


@dataclass(frozen=True)
class Marker:
    login: str = field(default_factory=getpass.getuser)
    name: str = ""

    def event(self, **fields: Any) -> MarkEvent:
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
    """Return the last event of a type, unless it is one that empties a mark, comment or flag."""
    last = next((event for event in reversed(events) if event.event_type is event_type), None)
    if last and event_type is EventType.MARK:
        return None if last.points is None else last
    return last if last and (last.comment or last.reason) else None


def mark_on(events: Sequence[MarkEvent], what: str, answer: str = "") -> MarkEvent | None:
    return last_of(in_force(events, what, answer), EventType.MARK)


def chosen_copies(events: Sequence[MarkEvent], inputs: str) -> dict[str, str]:
    """Return the file that a TA chose for each notebook. That lapses when any notebook changes."""
    notebooks = inputs.partition("+")[0]
    choices = (event for event in events if event.event_type is EventType.COPY)
    return {e.what: e.chosen[0] for e in choices if e.inputs.partition("+")[0] == notebooks}
