"""Working out late penalties, which are applied at export, when every mark is known.

The time that counts is that of the last upload which changed a graded answer. Where the evidence
can be read in two ways (say, the LMS disagrees with that time), the penalty is worked out both
ways. Only if the two differ is a TA asked to say how many days late the work was.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.review import ReviewFlag, flag
from grader.common import times
from grader.course import Course
from grader.scores.deadlines import Deadlines, count_of_days, latest
from grader.submission.history import UploadInfo, with_timestamp_file

#: The units of a Moodle status such as "Submitted for grading - 1 day 3 hours late", in seconds.
_UNITS = {"day": 86400, "hour": 3600, "min": 60, "sec": 1}
_AMOUNT = re.compile(r"(\d+) (day|hour|min|sec)")
#: An LMS's sheet leaves out the seconds, so its times may be early by this much.
_MINUTE = timedelta(minutes=1)


class Lateness(NamedTuple):
    """A late penalty: the percentage taken off, the free days spent, and a note to explain it."""

    percent: float = 0
    free_days_used: int = 0
    note: str = ""
    #: Set if a TA has to decide the penalty.
    flag: ReviewFlag | None = None


def submitted_at(course: Course, student: str, about: UploadInfo) -> datetime | None:
    """Return the submission time that counts for lateness, in the course's time zone."""
    when = with_timestamp_file(course, student, about).when
    return when and times.in_zone(when, course.settings.zone)


def _as_the_lms_has_it(when: datetime, due: datetime, status: str) -> datetime:
    """Return the time nearest to `when` that agrees with the LMS's status, given its due date."""
    when, due = when.astimezone(UTC), due.astimezone(UTC)
    if not (late := re.search(r"(?:^| - )([^-]*)\blate\b", status)):
        return min(when, due)
    # Moodle gives the two largest units. Some versions count from before any extension.
    amounts = [] if "extension" in status else _AMOUNT.findall(late[1])
    parts = [(int(count), _UNITS[unit]) for count, unit in amounts]
    earliest = due + timedelta(seconds=sum(count * unit for count, unit in parts))
    if when < earliest - _MINUTE + timedelta(seconds=1):
        return max(earliest, times.first_late_moment(due))
    slack = timedelta(hours=1) if parts and parts[0][1] == _UNITS["day"] else _MINUTE
    return min(when, earliest + slack) if parts else when


@dataclass(frozen=True)
class LatePolicy:
    """The late policy as it applies to one student. Ids are those on the roster."""

    deadlines: Deadlines
    #: The student whose submission is graded.
    owner: str
    #: The student and any partners, who share the longest extension.
    partners: Sequence[str]
    free_days: int

    def _penalty(self, when: datetime, due: datetime) -> Lateness:
        late = self.deadlines.settings.late
        if not (days := times.days_late(when, due, late.grace_minutes)):
            return Lateness()
        used = min(days, self.free_days)
        percent = late.percent_off(days - used)
        spent = f", with {count_of_days(used, 'free late ')} used" if used else ""
        return Lateness(percent, used, f"{count_of_days(days)} late{spent}: {percent:g}% off")

    def _status(self, about: UploadInfo, when: datetime) -> str:
        """Return what the LMS says about an upload's lateness, or "" if it says nothing."""
        roster = self.deadlines.roster
        if about.attachment:
            return "late" if about.late else "on time"
        if not roster or not (status := roster.status(self.owner)):
            return ""
        listed = roster.submitted_at(self.owner)
        return status if listed and abs(times.in_zone(listed, when.tzinfo) - when) < _MINUTE else ""

    def _other_readings(
        self, about: UploadInfo, when: datetime, due: datetime
    ) -> Iterator[tuple[datetime, datetime, ReviewFlag]]:
        """Yield (time, deadline, the flag to raise) for each other way to read the evidence."""
        deadlines, ours = self.deadlines, times.in_zone(when, due.tzinfo)
        if (status := self._status(about, ours)) and (theirs := deadlines.in_the_lms(self.owner)):
            dues = [deadlines.extension(s) or deadlines.in_the_lms(s) for s in self.partners]
            said = {"status": status, "time": times.in_words(ours), "due": times.in_words(due)}
            review_flag = flag("lms-disagrees", **said)
            yield _as_the_lms_has_it(ours, theirs, status), latest(dues) or due, review_flag
        if not deadlines.settings.timezone and (base := deadlines.settings.due):
            is_wall_clock = due.utcoffset() == base.utcoffset()
            for zone in times.zones_like(base.replace(tzinfo=None), base.utcoffset()):
                there = due.replace(tzinfo=zone) if is_wall_clock else due.astimezone(zone)
                yield when, there, flag("clocks-may-have-changed")

    def _of_one_upload(self, about: UploadInfo, due: datetime) -> Lateness:
        """Return the penalty for one upload, or a flag if its time is missing or uncertain."""
        if about.when:
            ours = self._penalty(about.when, due)
            for when, deadline, review_flag in self._other_readings(about, about.when, due):
                if self._penalty(when, deadline)[:2] != ours[:2]:
                    return Lateness(flag=review_flag)
            return ours
        can_cost = any(self._penalty(due + timedelta(400), due)[:2])
        if about.late and can_cost:
            return Lateness(flag=flag("late-without-a-time"))
        if about.is_undated and not about.attachment and can_cost:
            code = "own-timestamp" if about.has_own_timestamp else "latest-upload-has-no-time"
            return Lateness(flag=flag(code))
        has_an_lms = self.deadlines.roster and self.deadlines.roster.lms != "plain"
        if has_an_lms and not (about.prefix or about.attachment) and can_cost:
            return Lateness(flag=flag("not-collected"))
        return Lateness(note="no submission time is known, so there is no late penalty")

    def lateness(
        self, course: Course, student: str, about: UploadInfo, days_by_hand: float | None = None
    ) -> Lateness:
        """Return the penalty for `student`'s submission, or a flag if a TA has to decide it.

        `about` is what the LMS said about the submission. A TA's `days_by_hand` count from the
        course's due date, before any extension.
        """
        try:
            if not (due := self.deadlines.due(self.partners)):
                return Lateness()
            if days_by_hand is not None:
                return self._penalty((course.settings.due or due) + timedelta(days_by_hand), due)
            about = with_timestamp_file(course, student, about)
            counted = self._of_one_upload(about, due)
            later = self._of_one_upload(about.later, due) if about.later else counted
        except BadInput as error:
            return Lateness(flag=flag("time-unreadable", error=error))
        if counted.flag or not about.later or (later[:2], later.flag) == (counted[:2], None):
            return counted
        return Lateness(flag=flag("later-upload-may-count", files=about.later.file or "no file"))
