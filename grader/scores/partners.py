"""Who hands in together, and whose submission then counts."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.review import ReviewFlag, flag
from grader.course import Course
from grader.roster import GROUP, Roster, fold
from grader.scores.lateness import submitted_at
from grader.scores.log import Act, Entry, marks_on
from grader.scores.records import Record, handed_in, why_no_score
from grader.scores.student_tables import rows_by_student
from grader.submission.answers import BLANK
from grader.submission.history import first_ids

_COLUMNS = ("group", "group_name")
#: What people type for a student who works alone, and how Moodle's words for one begin.
_ALONE = ("", "-", "none", "n/a", "na", "#n/a", "solo", "alone", "default group")
_NO_GROUP = ("not a member of any group", "member of more than one group")


class Group(NamedTuple):
    name: str
    members: tuple[str, ...]
    #: Their ids on the roster, which differ for work that was first collected under other ids.
    on_the_roster: tuple[str, ...]


def read_partners(course: Course, roster: Roster | None, path: Path) -> dict[str, str]:
    """Each student's group, from a table such as Canvas's export of a group set."""

    def group(row: dict[str, str]) -> str:
        return next((row[column] for column in _COLUMNS if row.get(column)), "")

    expected = "student_id and group, or Canvas's canvas_user_id and group_name"
    return rows_by_student(course, roster, path, _COLUMNS, expected, group, keeps_empty=True)


def _together(named: Mapping[str, str]) -> dict[tuple[str, ...], str]:
    """The name of each group of two or more."""
    members = defaultdict(list)
    for student, name in sorted(named.items()):
        if fold(name) not in _ALONE and not fold(name).startswith(_NO_GROUP):
            members[fold(name)].append(student)
    return {tuple(own): named[own[0]] for own in members.values() if len(own) > 1}


def groups_in(course: Course, roster: Roster | None) -> dict[str, Group]:
    """For each student who has a partner."""
    path = course.partners_file
    return groups_from(
        course, roster, read_partners(course, roster, path) if path.exists() else None
    )


def groups_from(
    course: Course, roster: Roster | None, partners: Mapping[str, str] | None
) -> dict[str, Group]:
    """Make the groups from a roster, and from what partners.csv says if there is one."""
    found = _together({s: roster.value(s, *GROUP) for s in roster.students} if roster else {})
    if partners is not None:
        listed, path = _together(partners), course.partners_file
        for own in sorted(found.keys() - listed.keys()):
            cure = "Correct one, delete that file, or rename the roster's group column."
            raise BadInput(f"the roster groups {', '.join(own)}, and {path} does not. {cure}")
        found = listed
    kept_under = first_ids(course, roster.students if roster else ()) if found else {}
    groups = [Group(n, tuple(kept_under.get(s, s) for s in own), own) for own, n in found.items()]
    return {student: group for group in groups for student in group.members}


def _is_set_aside(student: str, inputs: str, entries: Sequence[Entry], group: Group | None) -> bool:
    """Whether a TA has chosen a partner's work over this. That lapses if they hand in again."""
    own = [entry for entry in entries if entry.act is Act.PARTNER and entry.student == student]
    if not group or not own or own[-1].inputs != inputs:
        return False
    return own[-1].chosen[0] in set(group.members) - {student}


def is_for_marking(
    student: str, record: Record, entries: Sequence[Entry], groups: Mapping[str, Group]
) -> bool:
    return record.is_graded and not _is_set_aside(
        student, record.inputs, entries, groups.get(student)
    )


class _Work(NamedTuple):
    """In order of preference."""

    has_no_score: bool
    is_called_late: bool
    when: datetime
    student: str
    inputs: str
    #: All that grading made of it.
    graded: object


def _work(course: Course, student: str, record: Record) -> _Work:
    inputs, when = handed_in(course, student)[1], None
    with suppress(BadInput):
        when = submitted_at(course, student, record.collected)
    graded = None
    if record.result and not why_no_score(course, record, inputs):
        shares = {name: test.share for name, test in record.result.tests.items()}
        graded = record.answers, shares, {*record.result.all_review, *record.collected.faults}
    never = datetime.max.replace(tzinfo=UTC)
    return _Work(
        not graded,
        record.collected.late,
        when.astimezone(UTC) if when else never,
        student,
        inputs,
        graded,
    )


def whose_work(
    course: Course,
    student: str,
    group: Group,
    found: Mapping[str, tuple[Record, Sequence[Entry]]],
    submitted: Collection[str],
) -> tuple[str, ReviewFlag | None]:
    """Whose submission a student's grade is for, and any doubt. Of equal ones, the earliest."""
    works = sorted(_work(course, s, found[s][0]) for s in group.members if s in submitted)
    entries = found[student][1]
    works = [w for w in works if not _is_set_aside(w.student, w.inputs, entries, group)] or works
    if not works:
        return student, None
    first, rivals = works[0], sorted(work.student for work in works)
    if all(w.inputs == first.inputs or (w.graded and w.graded == first.graded) for w in works):
        return first.student, None
    names = " and ".join(rivals)
    if student in rivals:
        return student, flag("partners-differ", students=names)
    return first.student, flag("partners-differ-for-another", students=names, student=student)


def without_the_others(
    course: Course, entries: Sequence[Entry], student: str, owner: str
) -> list[Entry]:
    """Partners with different work share a mark only on something that both of them wrote."""
    written = {exercise.name for exercise in course.exercises if exercise.written}
    return [
        entry
        for entry in entries
        if entry.student in (student, owner) or (entry.what in written and entry.answer != BLANK)
    ]


def marked_twice(entries: Sequence[Entry], answers: Mapping[str, str]) -> Iterator[ReviewFlag]:
    """Formgrader has a page for each partner, and cannot show what was typed on the other."""
    for what, answer in answers.items():
        if len(marks := marks_on(entries, what, answer)) > 1:
            earlier, last = marks[-2:]
            is_deliberate = last.name or last.reason or earlier.is_shared
            if (
                earlier.student != last.student
                and earlier.points != last.points
                and not is_deliberate
            ):
                both = {"first": earlier.student, "second": last.student}
                yield flag("partners-marked-twice", exercise=what, **both)
