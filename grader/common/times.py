"""Parsing times, and counting the days by which a submission misses its deadline.

A deadline is a time on the wall clock in the course's zone, and a late day ends at that same time
on a later date. So a late day has 23 or 25 hours when the clocks change. A time that was given
with no zone is stored with none, and is read in the course's zone whenever it is used.

Python compares two times in one zone by the wall clock, so comparisons here are made in UTC.
"""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from assignment2.exceptions import BadInput

_YEARS = range(1970, 9000)


def in_zone(when: datetime, zone: tzinfo | None) -> datetime:
    """Return the same moment in this zone. A time with no zone is taken to be in it already."""
    return when.astimezone(zone or UTC) if when.tzinfo else when.replace(tzinfo=zone or UTC)


def first_late_moment(deadline: datetime) -> datetime:
    """Return the earliest time that counts as late, in UTC.

    A deadline that is given to the minute includes the whole of that minute.
    """
    return deadline.astimezone(UTC) + timedelta(seconds=1 if deadline.second else 60)


def days_late(when: datetime, deadline: datetime, grace_minutes: float = 0) -> int:
    """Count the calendar days, or parts of one, by which `when` misses a deadline."""
    when = in_zone(when, deadline.tzinfo).astimezone(UTC)
    if when < first_late_moment(deadline) + timedelta(minutes=grace_minutes):
        return 0
    days = max(1, (when - first_late_moment(deadline)).days)
    while when >= first_late_moment(deadline + timedelta(days)):
        days += 1
    return days


@cache
def zones_like(wall_clock: datetime, offset: timedelta | None) -> list[ZoneInfo]:
    """List the zones that have this offset at this time, one for each way of changing clocks."""
    year = [wall_clock + timedelta(days) for days in range(-1, 400)]
    zones = [ZoneInfo(name) for name in sorted(available_timezones())]
    alike = [zone for zone in zones if zone.utcoffset(wall_clock) == offset]
    return [*{tuple(map(zone.utcoffset, year)): zone for zone in alike}.values()]


def in_words(when: datetime) -> str:
    """Format a time for people, such as "Monday 1 March 2027, 23:59 (EST)"."""
    return f"{when:%A} {when.day} {when:%B %Y, %H:%M} ({when.tzname() or f'{when:%z}'})"


def _offset(name: str | None, seconds: int | None) -> timezone | None:
    """Return the zone for an offset that dateutil has parsed. Raise for an unknown zone name."""
    if name and seconds is None:
        raise BadInput(f"{name} is not a zone that is known here; give an offset, such as -05:00")
    return None if seconds is None else timezone(timedelta(seconds=seconds))


def read_time(text: str, day_ends_like: datetime | None = None) -> datetime:
    """Read a date and time, which has a zone only if the text gives one.

    With `day_ends_like`, a date alone is allowed, and takes that deadline's time of day.
    """
    cure, defaults = "write it as 2027-03-01 23:59", (datetime(2000, 1, 1), datetime(2004, 3, 2, 1))
    plain = re.sub(r"(?i)\(?(?:UTC|GMT) ?([+-][\d:]+)\)?", r" \1", text)  # dateutil flips the sign
    try:
        one, other = (
            parser.parse(
                plain,
                default=default,
                dayfirst=day_first and not re.match(r"\d{4}", text),
                tzinfos=_offset,
            )
            for default, day_first in zip(defaults, (False, True), strict=True)
        )
    except BadInput:
        raise
    except (ValueError, OverflowError):
        raise BadInput(f"{text!r} is not a date; {cure}") from None
    if one.year not in _YEARS:
        raise BadInput(f"{text!r} is not a date; {cure}")
    if day_ends_like and one != other and one.date() == other.date():
        return datetime.combine(one.date(), day_ends_like.time())
    if one != other:
        raise BadInput(f"{text!r} is ambiguous or partial; {cure}")
    return one
