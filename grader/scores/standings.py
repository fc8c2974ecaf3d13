"""Where each student stands: the one account that the exports, feedback and report all give."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto
from functools import cached_property

from assignment2.cases import fold_name, is_the_solutions
from assignment2.exceptions import BadInput
from assignment2.notebook.review import ReviewFlag, flag
from grader.course import Course
from grader.roster import Roster, saved_roster
from grader.scores import records
from grader.scores.deadlines import Deadlines, count_of_days
from grader.scores.lateness import LatePolicy, submitted_at
from grader.scores.ledger import open_ledger
from grader.scores.log import (
    DAYS_LATE,
    WHOLE,
    Act,
    Entry,
    Mark,
    as_review_flag,
    earlier_mark,
    flag_on,
    mark_on,
    marks_of,
    rulings_in,
)
from grader.scores.partners import Group, groups_in, marked_twice, whose_work, without_the_others
from grader.submission.history import Collected, as_collected
from grader.submission.review import describe_each


class Status(StrEnum):
    GRADED = auto()
    UNMARKED = auto()
    REVIEW = auto()
    FAILED = auto()
    MISSING = auto()


@dataclass
class Standing:
    student: str
    record: records.Record
    status: Status = Status.GRADED
    marks: dict[str, Mark] = field(default_factory=dict)
    auto: float | None = None
    written: float | None = None
    late_penalty: float | None = None
    bonus: float | None = None
    score: float | None = None
    total_by_hand: bool = False
    dev_uas: float | None = None
    test_uas: float | None = None
    #: For the student as well as the staff.
    notes: list[str] = field(default_factory=list)
    #: For the staff alone: what a TA has yet to look at, and what else is on record.
    flags: list[ReviewFlag] = field(default_factory=list)
    staff_notes: list[str] = field(default_factory=list)
    #: The one in `flags` that is settled only by setting the days late, or the penalty.
    lateness_flag: ReviewFlag | None = None
    #: `notes`, with each marker under the name that students know.
    feedback_notes: list[str] = field(default_factory=list)
    #: The digest of their files as they are now, and all that the log has about them.
    inputs: str = ""
    entries: Sequence[Entry] = ()
    group: Group | None = None
    #: Whose submission the record is of: theirs, or a partner's.
    owner: str = ""
    submitted_at: datetime | None = None
    due: datetime | None = None
    #: After this assignment. None if the course has no budget, or their lateness is not known.
    late_days_left: int | None = None
    challenge_uas: float | None = None
    #: It has no score only because `grader grade` has yet to run on it as it now is.
    awaits_grading: bool = False

    def __post_init__(self) -> None:
        self.owner = self.owner or self.student

    @property
    def roster_id(self) -> str:
        """Their id on the roster, which differs if their work was first collected under another."""
        return self.record.collected.lms_id or self.student

    @property
    def reasons(self) -> dict[ReviewFlag, str]:
        """Each distinct flag, with its text."""
        return describe_each(self.flags)

    @property
    def review(self) -> list[str]:
        """Why the student is in review, in words."""
        return list(self.reasons.values())

    def points_for(self, exercise: str) -> float | None:
        """None until it is known."""
        mark = self.marks.get(exercise) if self.auto is not None else None
        return mark.points if mark and (mark.by_hand or not mark.unmarked) else None


def shown_name(course: Course, entry: Entry) -> str:
    """Never a login."""
    return entry.name or course.settings.markers.get(entry.by, "the course staff")


def _add_up(course: Course, s: Standing) -> None:
    assert s.record.result
    result = s.record.result
    s.notes += result.notes + [note for n in result.notebooks.values() for note in n.notes]
    s.flags += result.all_review
    s.staff_notes += s.record.staff_notes + (
        [] if result.sandboxed else ["graded without a sandbox"]
    )
    (s.dev_uas, s.test_uas), s.challenge_uas = result.uas, result.challenge_uas
    sums = {"auto": 0.0, "written": 0.0, "bonus": 0.0}
    for e in course.exercises:
        points = s.marks[e.name].points
        sums["bonus" if e.bonus else "written" if e.written else "auto"] += points
        if not 0 <= points <= e.points:
            given = {"points": f"{points:g}", "out_of": f"{e.points:g}"}
            s.flags.append(flag("points-out-of-range", exercise=e.name, **given))
    s.auto, s.written, s.bonus = (round(points, 2) for points in sums.values())
    s.score = s.auto + s.written + s.bonus
    if any(mark.unmarked for mark in s.marks.values()):
        s.status = Status.UNMARKED


def set_by_hand(s: Standing, what: str) -> Entry | None:
    """Return the decision that stands on `total`, `late_penalty` or `days_late`."""
    whose = s.owner if what == DAYS_LATE else s.student
    return mark_on([entry for entry in s.entries if entry.student == whose], what)


def _explain(course: Course, s: Standing, given: Entry, points: float | None) -> None:
    what, said = given.what, f"set to {points:g} by"
    s.notes.append(f"{what} {said} {given.who}: {given.reason}")
    shown = what if what in s.marks else what.replace("_", " ")
    s.feedback_notes.append(f"{shown} {said} {shown_name(course, given)}: {given.reason}")


def _apply_to_the_whole(course: Course, s: Standing, given: Entry) -> None:
    """A total or a penalty keeps its share of the assignment, if that is now worth more or less."""
    _explain(course, s, given, points := given.scaled(course.max_score) or 0)
    if points != given.points:
        s.staff_notes.append(f"{given.what} was set to {given.points:g} of {given.out_of:g}")
    if given.inputs != s.inputs:
        s.flags.append(flag("override-of-earlier-submission", what=given.what))
    if given.what == "total":
        s.score, s.status, s.total_by_hand = points, Status.GRADED, True
        if points > (most := sum(e.points for e in course.exercises)):
            shown = {"points": f"{points:g}", "out_of": f"{most:g}"}
            s.flags.append(flag("points-out-of-range", exercise="total", **shown))


def _apply_decisions(course: Course, s: Standing, entries: Sequence[Entry], inputs: str) -> None:
    answers = {name: s.record.answers.get(name, "") for name in s.marks}
    s.feedback_notes = list(s.notes)
    for what in dict.fromkeys(entry.what for entry in entries):
        if what in (*WHOLE, DAYS_LATE) and (given := set_by_hand(s, what)):
            _apply_to_the_whole(course, s, given)
        elif what in answers and (given := mark_on(entries, what, answers[what])) and given.reason:
            _explain(course, s, given, s.marks[what].points)
    for e in (e for e in course.exercises if e.name in s.marks and not s.marks[e.name].by_hand):
        s.staff_notes[:0] = filter(None, [earlier_mark(entries, e, answers[e.name])])
    for entry in entries:
        if entry.act is Act.REVIEW and entry.inputs == inputs:
            s.flags = [each for each in s.flags if each not in entry.cleared]
            s.staff_notes.append(f"review cleared by {entry.who}: {entry.reason}")
    # A flag outlasts the answer that it was about.
    flagged = {entry.what: entry.answer for entry in entries if entry.act is Act.FLAG}
    flags = (flag_on(entries, *about) for about in [*answers.items(), *flagged.items()])
    s.flags += dict.fromkeys(as_review_flag(entry) for entry in flags if entry)


_Found = Mapping[str, tuple[records.Record, Sequence[Entry]]]


class _Class:
    """What every standing rests on."""

    def __init__(self, course: Course, roster: Roster | None, groups: Mapping[str, Group]) -> None:
        self.course, self.roster, self.groups = course, roster, groups
        self.deadlines, self.handouts = Deadlines(course, roster), len(course.editions)
        self.submitted = set(course.students())

    @cached_property
    def _under_each_name(self) -> dict[str, list[str]]:
        students = defaultdict(list)
        for student in sorted(self.submitted):
            if result := records.load_record(self.course, student).result:
                students[fold_name(result.name)].append(student)
        return students

    def _namesakes(self, s: Standing) -> Iterator[ReviewFlag]:
        name = s.record.result.name if s.record.result else ""
        if name and not is_the_solutions(name):  # that has a review of its own
            own = s.group.members if s.group else [s.student]
            if others := [
                each for each in self._under_each_name[fold_name(name)] if each not in own
            ]:
                yield flag("same-name", name=name[:80], students=", ".join(others))

    def _take_off_for_lateness(self, s: Standing, earned: float, partners: Sequence[str]) -> None:
        free = s.late_days_left or 0
        if penalty := set_by_hand(s, "late_penalty"):
            s.late_penalty = min(penalty.scaled(self.course.max_score) or 0, earned)
        else:
            about, days = s.record.collected, set_by_hand(s, DAYS_LATE)
            policy = LatePolicy(self.deadlines, about.lms_id or s.owner, partners, free)
            late = policy.lateness(self.course, s.owner, about, days.points if days else None)
            s.late_penalty = round(earned * late.percent / 100, 2)
            s.notes += [late.note] if late.note else []
            if late.flag and not set_by_hand(s, "total"):  # no penalty is taken off that
                s.flags.append(late.flag)
                s.lateness_flag = late.flag
            if s.late_days_left is not None:
                s.late_days_left = None if late.flag else free - late.free_days_used
        if s.late_days_left is not None:
            s.notes.append(f"{count_of_days(s.late_days_left, 'free late ')} left")
        s.score = round(earned - s.late_penalty, 2)

    def _score(self, s: Standing, submitted: bool, on_the_roster: str) -> None:
        course, record = self.course, s.record
        partners = s.group.on_the_roster if s.group else [on_the_roster]
        with suppress(BadInput):  # the review says what is wrong with them
            s.due = self.deadlines.due(partners)
            s.submitted_at = submitted_at(course, s.owner, record.collected)
        if self.deadlines.has_a_budget:
            s.late_days_left = self.deadlines.days_left(on_the_roster)
        failure = records.why_no_score(course, record, s.inputs)
        owners = [entry for entry in s.entries if entry.student == s.owner]
        if not failure and record.rulings != rulings_in(owners, s.inputs):
            failure = "a TA has decided how to read it since it was graded: run `grader grade`"
        if not submitted:
            s.status = Status.FAILED if s.flags else Status.MISSING
            s.notes, s.flags = s.review or ["nothing was handed in"], []
        elif failure or len(s.marks) < len(course.exercises):
            s.status, s.notes, s.flags = Status.FAILED, [failure or records.NOT_GRADED], []
            s.awaits_grading = not record.result or failure != record.result.failure or not failure
        else:
            _add_up(course, s)
            s.flags += self._namesakes(s)
            if 0 < record.handout < self.handouts:
                s.notes.append(
                    f"done on handout {record.handout}, and the latest is {self.handouts}"
                )
            self._take_off_for_lateness(s, s.score or 0, partners)
            if self.roster and self.roster.is_draft(s.owner):
                s.flags.append(flag("moodle-draft"))
        if s.status is Status.FAILED:
            s.late_days_left = None

    def complete(
        self, s: Standing, submitted: bool, own: Collected, doubt: ReviewFlag | None
    ) -> Standing:
        """`s` has its owner's record, and its marks. `own` is what the LMS said of the student."""
        record, s.inputs = s.record, records.handed_in(self.course, s.owner)[1]
        s.notes, s.flags = list(record.collected.notes), list(record.collected.faults)
        self._score(s, submitted, own.lms_id or s.student)
        if s.group and submitted:
            others = ", ".join(member for member in s.group.members if member != s.student)
            s.notes.append(f"partnered with {others}, and graded on what {s.owner} handed in")
            s.flags += filter(None, [doubt, *marked_twice(s.entries, record.answers)])
        _apply_decisions(self.course, s, s.entries, s.inputs)
        if s.flags and s.score is not None:
            s.status = Status.REVIEW
        s.record = record.model_copy(update={"collected": own})
        return s

    def standings(self, found: _Found, only: str | None = None) -> Iterator[Standing]:
        named = {record.collected.lms_id for record, _ in found.values()} - self.submitted
        for student in (s for s in found if s not in named and only in (None, s)):
            (own, entries), owner, doubt = found[student], student, None
            if group := self.groups.get(student):
                owner, doubt = whose_work(self.course, student, group, found, self.submitted)
            if doubt:
                entries = without_the_others(self.course, entries, student, owner)
            record = found[owner][0]
            marks = marks_of(self.course, record, entries)
            s = Standing(student, record, marks=marks, entries=entries, group=group, owner=owner)
            yield self.complete(s, owner in self.submitted, own.collected, doubt)


def _everyone(course: Course, others: Iterable[str], roster: Roster | None) -> list[str]:
    students = {*course.students(), *others, *records.recorded_students(course)}
    students |= set(roster.students if roster else ())
    if strangers := course.settings.extensions.keys() - students if roster else ():
        raise BadInput(f"course.toml, [extensions]: no student has the id {min(strangers)}")
    return sorted(students)


def standings(course: Course, only: str | None = None) -> Iterator[Standing]:
    """Everyone on the roster, in the gradebook or with a submission, in order of id."""
    roster = saved_roster(course)
    if only:
        only = as_collected(course, only, roster.students if roster else ())
    with open_ledger(course) as ledger:
        students = _everyone(course, [*ledger.students(), *ledger.groups], roster)
        needed = students if only is None else set(ledger.with_partners(only)) & set(students)
        found = {student: ledger.read(student) for student in needed}
    yield from _Class(ledger.course, roster, ledger.groups).standings(found, only)


def standings_by(course: Course, log: Mapping[str, Sequence[Entry]]) -> Iterator[Standing]:
    """The same, from a log that has been read already. It keeps no marker waiting."""
    groups = groups_in(course, roster := saved_roster(course))
    students = _everyone(course, [*log, *groups], roster)
    found = {s: (records.load_record(course, s), log.get(s, ())) for s in students}
    return _Class(course, roster, groups).standings(found)


def version_notes(course: Course, standings: Iterable[Standing]) -> list[str]:
    """A line for each other version of this package that made some of these grades."""
    results = (s.record.result for s in standings if s.auto is not None)
    versions = Counter(result.version for result in results if result)
    return [
        f"Version {version} made {count} of these grades, and they stand. "
        f"`grader grade --force` makes them again with {course.assignment.version}."
        for version, count in sorted(versions.items())
        if version != course.assignment.version
    ]
