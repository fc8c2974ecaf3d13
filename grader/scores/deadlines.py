"""When each student's work is due, and the late policy in words."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from assignment2.exceptions import BadInput, listed
from grader.common import times
from grader.common.files import write_file
from grader.course import Course
from grader.course.roster import Roster, saved_roster
from grader.course.settings import CourseSettings
from grader.scores.extensions import Allowance, read_allowances

#: The file that stores each student's due date, as Canvas last gave it.
CANVAS_FILE = "canvas-due-dates.json"
_DUE_DATES = TypeAdapter(dict[str, AwareDatetime])


def save_canvas_due_dates(course: Course, due_dates: Mapping[str, datetime]) -> None:
    write_file(course.root / CANVAS_FILE, _DUE_DATES.dump_json(dict(due_dates), indent=1))


def canvas_due_dates(course: Course) -> dict[str, datetime]:
    path = course.root / CANVAS_FILE
    try:
        return _DUE_DATES.validate_json(path.read_bytes()) if path.exists() else {}
    except ValidationError:
        raise BadInput(f"{path} is damaged. Delete it, and collect with --canvas again.") from None


def latest(deadlines: Sequence[datetime | None]) -> datetime | None:
    """Return the latest of these dates, or None if they are all None."""
    return max(filter(None, deadlines), key=lambda due: due.astimezone(UTC), default=None)


class Deadlines:
    """Each student's due date and free late days. Students are named by their roster ids."""

    def __init__(self, course: Course, roster: Roster | None) -> None:
        self.settings, self.roster = course.settings, roster
        self.allowances, self._in_canvas = read_allowances(course, roster), canvas_due_dates(course)

    @property
    def has_a_budget(self) -> bool:
        """True if course.toml or the late file gives students free late days."""
        listed = (allowance.days_left is not None for allowance in self.allowances.values())
        return bool(self.settings.late.free_days) or any(listed)

    def days_left(self, student: str) -> int:
        """Return the student's free late days, before this assignment."""
        left = self.allowances.get(student, Allowance()).days_left
        return self.settings.late.free_days if left is None else left

    def extension(self, student: str) -> datetime | None:
        """Return the due date that course.toml or the late file gives this student."""
        in_the_file = self.allowances.get(student, Allowance()).due
        return self.settings.extensions.get(student) or in_the_file

    def in_the_lms(self, student: str) -> datetime | None:
        """Return the student's due date in the LMS, or the course's if that is not known."""
        if not (due := self.settings.due):
            return None
        own = self._in_canvas.get(student) or (self.roster and self.roster.due(student, due))
        return times.in_zone(own, due.tzinfo) if own else due

    def due(self, partners: Sequence[str]) -> datetime | None:
        """Return the latest due date that any of these partners has.

        An extension overrides the LMS. The LMS can make the course's date later, but not earlier.
        """
        return latest(
            [self.extension(s) or latest([self.settings.due, self.in_the_lms(s)]) for s in partners]
        )


def count_of_days(count: float, kind: str = "") -> str:
    """Return a phrase such as "1 day" or "2 free late days"."""
    return f"{count:g} {kind}day{'' if count == 1 else 's'}"


def policy_in_words(settings: CourseSettings) -> str:
    """Describe the due date and the late policy for students, or return "" if nothing is due."""
    if not (due := settings.due):
        return ""
    late, said = settings.late, [f"**Due {times.in_words(due)}.**"]
    if late.percent_per_day and late.max_percent:
        most = f", up to {late.max_percent:g}%" if late.max_percent < 100 else ""
        cost = f"{late.percent_per_day:g}% of its points for each day or part of one{most}"
        said.append(f"Late work loses {cost}.")
        if late.grace_minutes:
            said.append(f"The first {late.grace_minutes:g} minutes are not counted as late.")
        if late.free_days:
            budget = count_of_days(late.free_days, "free late ")
            said.append(f"The course allows you {budget}; any that are left are spent first.")
    return " ".join(said)


def open_deadline_messages(
    course: Course, now: datetime, partners: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """Yield a message for each way in which a student could still hand in and earn points."""
    deadlines, due = Deadlines(course, roster := saved_roster(course)), course.settings.due
    if due and due > now:
        yield f"the assignment is not due until {times.in_words(due)}"
    known = {*course.settings.extensions, *deadlines.allowances, *canvas_due_dates(course)}
    own = {}
    for student in sorted({*known, *partners, *(roster.students if roster else ())}):
        with suppress(BadInput):  # an unreadable date is reported by a review flag
            own[student] = deadlines.due(partners.get(student, [student]))
    extended = {s: until for s, until in own.items() if until and until > now and until != due}
    if extended:
        who = listed([*extended], most=10)
        yield f"an extension is open for {who}, until {times.in_words(max(extended.values()))}"
    ends = [(until, deadlines.days_left(student)) for student, until in own.items()]
    ends.append((due, course.settings.late.free_days))
    last = max((until + timedelta(days) for until, days in ends if until and days), default=now)
    if last > now:
        yield f"free late days can be spent until {times.in_words(last)}"
    late, latest_due = course.settings.late, latest([due, *own.values()])
    if latest_due and latest_due < now and last <= now:
        days = times.days_late(now, latest_due, late.grace_minutes) - late.free_days
        if (kept := 100 - late.percent_off(max(days, 0))) > 0:
            yield f"work that is handed in now could still earn {kept:g}% of its points"
