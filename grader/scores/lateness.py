"""Late penalties. They are worked out at export, when every mark is known."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from nbgrader.utils import parse_utc

from assignment2.exceptions import BadInput, listed
from assignment2.notebook.review import ReviewFlag, flag
from grader.course import Course
from grader.roster import Roster, saved_roster
from grader.scores.extensions import Allowance, read_allowances
from grader.settings import Settings
from grader.submission.history import Collected


class Lateness(NamedTuple):
    percent: float = 0
    note: str = ""
    #: Set if a TA has to decide the penalty.
    flag: ReviewFlag | None = None
    free_days_used: int = 0


def read_timestamp(content: bytes) -> datetime | None:
    """nbgrader's timestamp.txt."""
    text = content.decode("utf-8-sig", errors="replace").strip()
    try:
        return parse_utc(text).replace(tzinfo=UTC) if text else None
    except (ValueError, OverflowError):
        raise BadInput(f"timestamp.txt: {text[:40]!r} is not a date and time") from None


def submitted_at(course: Course, student: str) -> datetime | None:
    path = course.folder("submitted", student) / "timestamp.txt"
    return read_timestamp(path.read_bytes()) if path.is_file() else None


def _days(count: int, kind: str = "") -> str:
    return f"{count} {kind}day{'' if count == 1 else 's'}"


class Deadlines:
    """When each student's work is due. A student is known here by their id on the roster."""

    def __init__(self, course: Course, roster: Roster | None) -> None:
        self.course, self.roster = course, roster
        self.allowances = read_allowances(course, roster)

    @property
    def has_a_budget(self) -> bool:
        listed = (allowance.days_left is not None for allowance in self.allowances.values())
        return bool(self.course.settings.late.free_days) or any(listed)

    def days_left(self, student: str) -> int:
        """Before this assignment."""
        left = self.allowances.get(student, Allowance()).days_left
        return self.course.settings.late.free_days if left is None else left

    def _due(self, student: str) -> datetime | None:
        settings = self.course.settings
        own = settings.extensions.get(student) or self.allowances.get(student, Allowance()).due
        if own or not settings.due:
            return own
        return (self.roster and self.roster.extension(student, settings.due)) or settings.due

    def due(self, partners: Sequence[str]) -> datetime | None:
        """With the longest extension that any of them has."""
        return max(filter(None, map(self._due, partners)), default=None)

    def lateness(
        self, owner: str, about: Collected, partners: Sequence[str], free: int
    ) -> Lateness:
        """Of the `owner`'s submission, for a student who has `free` late days to spend."""
        late = self.course.settings.late
        try:
            if not (due := self.due(partners)):
                return Lateness()
            when = submitted_at(self.course, owner)
        except BadInput as error:
            return Lateness(flag=flag("time-unreadable", error=error))
        if not when and about.is_undated:
            return Lateness(flag=flag("latest-upload-has-no-time"))
        if not when and about.late:
            return Lateness(flag=flag("late-without-a-time"))
        if not when:
            return Lateness(note="no submission time is known, so there is no late penalty")
        if when - due <= timedelta(minutes=late.grace_minutes):
            return Lateness()
        days = math.ceil((when - due) / timedelta(days=1))
        used = min(days, free)
        percent = min((days - used) * late.percent_per_day, late.max_percent)
        spent = f", with {_days(used, 'free late ')} used" if used else ""
        return Lateness(percent, f"{_days(days)} late{spent}: {percent:g}% off", None, used)


def days_left_in_words(count: int) -> str:
    return f"{_days(count, 'free late ')} left"


def _time(when: datetime) -> str:
    return f"{when:%A} {when.day} {when:%B %Y, %H:%M} ({when.tzname() or f'{when:%z}'})"


def in_words(settings: Settings) -> str:
    """The due date and the late policy, for students. Empty if there is no due date."""
    if not (due := settings.due):
        return ""
    late, said = settings.late, [f"**Due {_time(due)}.**"]
    if late.percent_per_day and late.max_percent:
        most = f", up to {late.max_percent:g}%" if late.max_percent < 100 else ""
        cost = f"{late.percent_per_day:g}% of its points for each day or part of one{most}"
        said.append(f"Late work loses {cost}.")
        if late.grace_minutes:
            said.append(f"The first {late.grace_minutes:g} minutes are not counted as late.")
        if late.free_days:
            budget = _days(late.free_days, "free late ")
            said.append(f"The course allows you {budget}; any that are left are spent first.")
    return " ".join(said)


def still_open(
    course: Course, now: datetime, partners: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """Each way in which someone can still hand in without a penalty."""
    deadlines, due = Deadlines(course, roster := saved_roster(course)), course.settings.due
    if due and due > now:
        yield f"the assignment is not due until {_time(due)}"
    known = {
        *course.settings.extensions,
        *deadlines.allowances,
        *(roster.students if roster else ()),
    }
    own = {}
    for student in sorted({*known, *partners}):
        with suppress(BadInput):  # their review says what is wrong with it
            own[student] = deadlines.due(partners.get(student, [student]))
    extended = {s: until for s, until in own.items() if until and until > now and until != due}
    if extended:
        who = listed([*extended], most=10)
        yield f"an extension is open for {who}, until {_time(max(extended.values()))}"
    ends = [(until, deadlines.days_left(student)) for student, until in own.items()]
    ends.append((due, course.settings.late.free_days))
    last = max((until + timedelta(days) for until, days in ends if until and days), default=now)
    if last > now:
        yield f"free late days can be spent until {_time(last)}"
