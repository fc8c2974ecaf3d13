"""The class's written answers by question. Identical ones form a group, which is marked once."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from typing import NamedTuple

from assignment2.notebook.files import digest
from grader.course.source_notebooks import Exercise
from grader.scores.events import EventType, JudgedItem, Marker, MarkEvent
from grader.scores.marks import Mark, check_points
from grader.scores.override import require_reason
from grader.scores.standings import Standing, standing_of
from grader.scores.store import MarkStore
from grader.scores.stored_class import StoredClass
from grader.submission.answers import BLANK


@cache
def student_token(student: str) -> str:
    """Return a digest that stands for a student in URLs, so that marking stays anonymous."""
    return digest(student)[:12]


def is_for_marking(s: Standing) -> bool:
    """True if the work is graded and is the student's own, and not a partner's."""
    return s.record.is_graded and s.owner == s.student


@dataclass
class AnswerGroup:
    """The students who gave the same answer to a question and have the same mark for it."""

    #: The answer's digest, followed by "/" and a student token if the answer is marked on its own.
    key: str
    mark: Mark
    members: list[Standing]

    @property
    def label(self) -> str:
        """A few characters by which markers can refer to the answer."""
        return self.key.partition("/")[0][-5:]

    @property
    def needs_marking(self) -> bool:
        """True if the group has no confirmed mark and is not flagged for the instructor."""
        return self.mark.unmarked and not self.mark.flag


class Marking(NamedTuple):
    """All that a marker has entered for an answer. `points` is None if nothing is typed there."""

    selected: frozenset[str] = frozenset()
    points: float | None = None
    comment: str = ""
    flag: str = ""
    reason: str = ""


def _as_a_mark(e: Exercise, marking: Marking) -> tuple[float | None, frozenset[str] | None]:
    """Return a marking's points and selected items.

    The items are None if none is selected and the points are not 0, since the rubric was not used.
    """
    points = marking.points and round(marking.points, 2)
    if points != 0 and not marking.selected:
        return points, None
    return e.rubric.earned(
        marking.selected, e.points
    ) if points is None else points, marking.selected


def changes_in(e: Exercise, mark: Mark, marking: Marking) -> list[dict[str, object]]:
    """Return an event's fields for each change that a marking makes: points, comment or flag."""
    (points, selected), changes = _as_a_mark(e, marking), list[dict[str, object]]()
    saved = mark.points if mark.by_hand else None, mark.selected or None
    if (points, selected or None) != saved or (mark.by_hand and mark.unmarked):
        changes.append({"points": points, "out_of": e.points})
        if points is not None and selected is not None:
            items = [JudgedItem(i.id, i.text, i.points, i.id in selected) for i in e.rubric.items]
            extra = round(points - e.rubric.earned(selected, e.points), 2)
            changes[0] |= {"items": items, "adjustment": extra}
    if marking.comment != mark.comment.strip():
        changes.append({"event_type": EventType.COMMENT, "comment": marking.comment})
    if marking.flag != (mark.flag.comment if mark.flag else ""):
        changes.append({"event_type": EventType.FLAG, "comment": marking.flag})
    return changes


def marking_events(
    e: Exercise, group: AnswerGroup, marking: Marking, marker: Marker, is_a_regrade: bool
) -> list[MarkEvent]:
    """Build the events for what a marking changes. A regrade is an override, with a reason."""
    check_points(e.name, marking.points, e.points)
    changes = changes_in(e, group.mark, marking)
    if is_a_regrade and changes and "points" in changes[0]:
        changes[0]["reason"] = require_reason(marking.reason)
    about = {"what": e.name, "answer": group.members[0].record.answers[e.name]}
    shared = {"is_shared": group.mark.is_shared and not is_a_regrade, "when": datetime.now(UTC)}
    return [
        marker.event(student=s.owner, **about, **shared, **change)
        for s in group.members
        for change in changes
    ]


class LiveClass:
    """Everyone's standing, kept in memory and brought up to date whenever the lock is taken."""

    def __init__(self, store: MarkStore) -> None:
        self.store, self.course, self.stored = store, store.course, StoredClass(store)
        self.questions = {e.name: e for e in self.course.exercises if e.written}
        self.standings: dict[str, Standing] = {}
        self.by_token: dict[str, str] = {}
        self._groups: dict[str, list[AnswerGroup]] = {}
        self._catch_up(())  # the first call takes seconds, so it is made without the lock

    def _catch_up(self, reread: Iterable[str]) -> None:
        """Work out the standings again for the students whose data has changed."""
        changed = self.stored.refresh(reread)
        if changed or not self.standings:
            kept = {s: old for s, old in self.standings.items() if s not in changed}
            # Empty the caches first, so that an error from a faulty file leaves nothing stale.
            self.standings, self._groups = {}, {}
            self.standings = {
                s: kept.get(s) or standing_of(self.stored, s) for s in self.stored.students
            }
            self.by_token |= {student_token(s): s for s in self.standings.keys() - kept.keys()}

    @contextmanager
    def locked(self, reread: Iterable[str] = ()) -> Iterator[None]:
        """Lock the store and refresh the standings. Always reread the students in `reread`."""
        with self.store.locked():
            self._catch_up(reread)
            yield

    def alone(self, question: str, s: Standing) -> AnswerGroup:
        """Return a group that holds only this student. Their partners get the same key."""
        whose = student_token(self.store.with_partners(s.student)[0])
        return AnswerGroup(f"{s.record.answers[question]}/{whose}", s.marks[question], [s])

    def groups(self, question: str) -> list[AnswerGroup]:
        """Return a question's answer groups, in an order that does not reveal the students.

        Blank answers are left out, unless a TA has marked or flagged them.
        """
        if question in self._groups:
            return self._groups[question]
        groups: dict[object, AnswerGroup] = {}
        for s in self.standings.values():
            mark, answer = s.marks.get(question), s.record.answers.get(question, "")
            if mark and is_for_marking(s) and (answer != BLANK or mark.by_hand or mark.flag):
                key = answer if mark.is_shared else self.alone(question, s).key
                state = key, mark, bool(mark.flag)
                groups.setdefault(state, AnswerGroup(key, mark, [])).members.append(s)
        return self._groups.setdefault(question, sorted(groups.values(), key=lambda g: g.key))

    def group_of(self, question: str, s: Standing) -> AnswerGroup:
        """Return the group that holds a student's answer, or else a group of that student alone."""
        groups = (g for g in self.groups(question) if any(s is each for each in g.members))
        return next(groups, None) or self.alone(question, s)
