"""Finding the groups of partners, and deciding whose submission counts for each group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.review import ReviewFlag, flag
from grader.course import Course
from grader.course.roster import GROUP, Roster, fold
from grader.scores.events import EventType, MarkEvent, in_force
from grader.scores.lateness import submitted_at
from grader.scores.records import StudentRecord, why_no_score
from grader.scores.student_tables import rows_by_student
from grader.submission.answers import BLANK
from grader.submission.history import first_ids

_COLUMNS = ("group", "group_name")
#: What people type as the group of a student who works alone, and how Moodle's wordings begin.
_ALONE = ("", "-", "none", "n/a", "na", "#n/a", "solo", "alone", "default group")
_NO_GROUP = ("not a member of any group", "member of more than one group")


class PartnerGroup(NamedTuple):
    """Two or more students who hand in together."""

    name: str
    members: tuple[str, ...]
    #: The members' roster ids, which differ if their work was first collected under other ids.
    on_the_roster: tuple[str, ...]


def read_partners(course: Course, roster: Roster | None, path: Path) -> dict[str, str]:
    """Return each student's group name, from a table such as Canvas's export of a group set."""

    def group(row: dict[str, str]) -> str:
        return next((row[column] for column in _COLUMNS if row.get(column)), "")

    expected = "student_id and group, or Canvas's canvas_user_id and group_name"
    return rows_by_student(course, roster, path, _COLUMNS, expected, group, keeps_empty=True)


def _together(named: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    """Return {members: group name} for each group of two or more, given each student's group."""
    members = defaultdict(list)
    for student, name in sorted(named.items()):
        if fold(name) not in _ALONE and not fold(name).startswith(_NO_GROUP):
            members[fold(name)].append(student)
    return {tuple(own): named[own[0]] for own in members.values() if len(own) > 1}


def groups_in(course: Course, roster: Roster | None) -> dict[str, PartnerGroup]:
    """Return the group of each student who has a partner, from the roster and partners.csv."""
    path = course.partners_file
    return groups_from(
        course, roster, read_partners(course, roster, path) if path.exists() else None
    )


def groups_from(
    course: Course, roster: Roster | None, partners: Mapping[str, str] | None
) -> dict[str, PartnerGroup]:
    """Make the groups from a roster, and from what partners.csv says if there is one."""
    found = _together({s: roster.value(s, *GROUP) for s in roster.students} if roster else {})
    if partners is not None:
        listed, path = _together(partners), course.partners_file
        for own in sorted(found.keys() - listed.keys()):
            cure = "Correct one, delete that file, or rename the roster's group column."
            raise BadInput(f"the roster groups {', '.join(own)}, and {path} does not. {cure}")
        found = listed
    kept_under = first_ids(course, roster.students if roster else ()) if found else {}
    groups = [
        PartnerGroup(n, tuple(kept_under.get(s, s) for s in own), own) for own, n in found.items()
    ]
    return {student: group for group in groups for student in group.members}


class PartnerSubmission(NamedTuple):
    """One partner's submission."""

    student: str
    record: StudentRecord
    #: The digest of their files as they are now.
    inputs: str


def _is_set_aside(
    work: PartnerSubmission, events: Sequence[MarkEvent], group: PartnerGroup
) -> bool:
    """True if a TA chose a partner's submission over this one, and this one is unchanged since."""
    own = [e for e in events if e.event_type is EventType.PARTNER and e.student == work.student]
    others = set(group.members) - {work.student}
    return bool(own) and own[-1].inputs == work.inputs and own[-1].chosen[0] in others


def _preference(course: Course, work: PartnerSubmission) -> tuple[bool, bool, datetime, str]:
    """Return a sort key that puts the earliest submission with a score first."""
    when, about = None, work.record.collected
    with suppress(BadInput):
        when = submitted_at(course, work.student, about)
    in_utc = when.astimezone(UTC) if when else datetime.max.replace(tzinfo=UTC)
    return bool(why_no_score(course, work.record, work.inputs)), about.late, in_utc, work.student


def _what_earns_points(course: Course, work: PartnerSubmission) -> object:
    """Return a value that is equal for two submissions only if they would be graded alike."""
    record = work.record
    if not record.result or why_no_score(course, record, work.inputs):
        return work.inputs
    written = [record.answers.get(e.name) for e in course.exercises if e.written]
    shares = {name: test.share for name, test in record.result.tests.items()}
    return written, shares, {*record.result.all_review, *record.collected.faults}


def _differ(
    course: Course, first: PartnerSubmission, other: PartnerSubmission, events: Sequence[MarkEvent]
) -> bool:
    """True if a grade could depend on which of two submissions counts."""
    only_theirs = other.record.answers.items() - first.record.answers.items()
    return first.inputs != other.inputs and (
        _what_earns_points(course, first) != _what_earns_points(course, other)
        or any(in_force(events, *answer) for answer in only_theirs)
    )


def whose_work(
    course: Course,
    student: str,
    group: PartnerGroup,
    works: Sequence[PartnerSubmission],
    events: Sequence[MarkEvent],
) -> tuple[str, ReviewFlag | None]:
    """Return whose submission a student's grade is for, and a flag if a TA has to choose."""
    works = [work for work in works if not _is_set_aside(work, events, group)] or works
    if not works:
        return student, None
    first = min(works, key=lambda work: _preference(course, work))
    if not any(_differ(course, first, other, events) for other in works):
        return first.student, None
    rivals = sorted(work.student for work in works)
    names = " and ".join(rivals)
    if student in rivals:
        return student, flag("partners-differ", students=names)
    return first.student, flag("partners-differ-for-another", students=names, student=student)


def events_for_separate_work(
    course: Course, events: Sequence[MarkEvent], student: str, owner: str
) -> list[MarkEvent]:
    """Return the events that apply to a student whose partners handed in different work.

    Other partners' events are dropped, except those on written answers, which may be identical.
    """
    written = {exercise.name for exercise in course.exercises if exercise.written}
    return [
        event
        for event in events
        if event.student in (student, owner) or (event.what in written and event.answer != BLANK)
    ]


def marked_twice(events: Sequence[MarkEvent], answers: Mapping[str, str]) -> Iterator[ReviewFlag]:
    """Yield a flag for each answer that was given different marks under two partners' ids.

    That is an easy mistake in Formgrader, which has a separate page for each partner.
    """
    for what, answer in answers.items():
        marks = [
            event for event in in_force(events, what, answer) if event.event_type is EventType.MARK
        ]
        if len(marks) > 1:
            earlier, last = marks[-2:]
            is_deliberate = last.name or last.reason or earlier.is_shared
            is_another = earlier.student != last.student and earlier.points != last.points
            if is_another and not is_deliberate:
                both = {"first": earlier.student, "second": last.student}
                yield flag("partners-marked-twice", exercise=what, **both)
