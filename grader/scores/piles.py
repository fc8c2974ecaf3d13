"""The class's written answers by question. Identical ones are one pile, which is marked once."""

import os
import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import NamedTuple

from assignment2.notebook.files import digest
from grader.masters import Exercise
from grader.scheme import Tick
from grader.scores import logfile
from grader.scores.boxes import students_typed_for
from grader.scores.ledger import Ledger, Stale
from grader.scores.log import Act, Entry, Mark, Marker, check_points, flag_on, is_shared, mark_for
from grader.scores.partners import is_for_marking
from grader.scores.records import Record, load_record
from grader.submission.answers import BLANK

#: An answer that nobody has touched for this long is handed to someone else.
HELD_SECONDS = 15 * 60
#: With fewer piles free than this, nobody is handed one in advance.
_PLENTY = 12


def handle(student: str) -> str:
    """Stands for a student in an address, where their id would say who they are."""
    return digest(student)[:12]


@dataclass
class Pile:
    #: The digest of the answer, and the student too if the pile is only theirs and a partner's.
    key: str
    answer: str
    is_shared: bool
    mark: Mark
    flag: Entry | None
    students: list[str] = field(default_factory=list)

    @property
    def state(self) -> tuple[object, ...]:
        return self.answer, self.mark, self.flag and self.flag.comment

    def version(self, e: Exercise) -> str:
        """Of what a page about it asks, and then of what it has been given."""
        return f"{digest(self.answer, repr(e))}-{digest(repr(self.state))}"

    def awaits(self, holds: Container[str]) -> bool:
        """One that its marker left half ticked has that mark meanwhile, and awaits one still."""
        return not self.flag and (self.mark.unmarked or self.key in holds)


class Verdict(NamedTuple):
    """All that a marker has entered for an answer."""

    ticked: Iterable[int] = ()
    #: With no ticks either, None is no mark. With some, it is what they add up to.
    points: float | None = None
    comment: str = ""
    flag: str = ""
    #: They are moving on, and so vouch for ticks that were made on an earlier scheme.
    is_final: bool = False


class Hold(NamedTuple):
    """An answer that was handed to a marker, who has not moved on from it."""

    browser: str
    name: str
    until: float

    @property
    def is_live(self) -> bool:
        return self.until > time.time()

    def is_against(self, marker: Marker) -> bool:
        return self.is_live and self.browser != marker.browser


def _as_marked(e: Exercise, verdict: Verdict) -> tuple[float | None, list[Tick], float]:
    """The points, the ticks and the adjustment. Points with no tick say nothing of the items."""
    ticks = e.scheme.ticked(verdict.ticked)
    earned, points = e.scheme.earned(ticks, e.points), verdict.points and round(verdict.points, 2)
    if points != 0 and not any(tick.is_ticked for tick in ticks):
        return points, [], 0
    points = earned if points is None else points
    return points, ticks, round(points - earned, 2)


def _changes(e: Exercise, pile: Pile, verdict: Verdict) -> list[dict[str, object]]:
    """The fields of an entry for each thing that the verdict changes."""
    (points, ticks, adjustment), mark = _as_marked(e, verdict), pile.mark
    changes: list[dict[str, object]] = []
    now, before = ([t for t in own if t.is_ticked] for own in (ticks, mark.ticks))
    is_confirmed = verdict.is_final and mark.by_hand and mark.unmarked
    if (points, now) != (mark.points if mark.by_hand else None, before) or is_confirmed:
        changes.append({"points": points, "ticks": ticks, "adjustment": adjustment})
    if verdict.comment != mark.comment.strip():
        changes.append({"act": Act.COMMENT, "comment": verdict.comment})
    if verdict.flag != (pile.flag.comment if pile.flag else ""):
        changes.append({"act": Act.FLAG, "comment": verdict.flag})
    return changes


class Piles:
    """Kept in memory, and brought up to date with what any other process has stored since."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self.course = ledger, ledger.course
        self.questions = {e.name: e for e in self.course.exercises if e.written}
        self.records: dict[str, Record] = {}
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        self.students: dict[str, str] = {}
        #: By student and question, a pile of that student alone.
        self._own: dict[str, dict[str, Pile]] = {}
        self._stamps: dict[str, tuple[int, int]] = {}
        self._last_row, self._last_id = 0, ""

    @property
    def is_intact(self) -> bool:
        """False once the gradebook has been put back to an earlier state."""
        return logfile.id_at(self.ledger.db, self._last_row) == self._last_id

    def _key_alone(self, answer: str, student: str) -> str:
        return f"{answer}/{handle(self.ledger.with_partners(student)[0])}"

    def _pile_of(self, student: str, e: Exercise) -> Pile:
        record, entries = self.records[student], self.entries[student]
        about = [entry for entry in entries if entry.what in (e.name, "review")]
        answer = record.answers[e.name]
        shared = is_shared(about, e.name, answer)
        key = answer if shared else self._key_alone(answer, student)
        mark, flag = mark_for(about, record, e, answer), flag_on(about, e.name, answer)
        return Pile(key, answer, shared, mark, flag, [student])

    def _stack(self, student: str, names: Container[str]) -> None:
        record, own = self.records[student], self._own.setdefault(student, {})
        is_marked = is_for_marking(student, record, self.entries[student], self.ledger.groups)
        for e in (e for e in self.questions.values() if e.name in names):
            own.pop(e.name, None)
            if is_marked and e.name in record.answers:
                own[e.name] = self._pile_of(student, e)

    def _read_the_log(self) -> None:
        new, self._last_row = logfile.entries_after(self.ledger.db, self._last_row)
        changed = set()
        for entry in new:
            for student in filter(entry.is_about, self.ledger.with_partners(entry.student)):
                self.entries[student].append(entry)
                changed.add((student, entry.what))
            self._last_id = entry.id
        for student, what in (pair for pair in changed if pair[0] in self.records):
            self._stack(student, self.questions if what in ("review", "partners") else [what])

    def _read_the_records(self) -> None:
        folder = self.course.root / "records"
        stamps = {
            file.name.removesuffix(".json"): (file.inode(), file.stat().st_mtime_ns)
            for file in (os.scandir(folder) if folder.is_dir() else ())
            if file.name.endswith(".json") and not file.name.startswith(".")
        }
        for student in {student for student, _ in stamps.items() ^ self._stamps.items()}:
            self.records[student] = load_record(self.course, student)
            self.students[handle(student)] = student
            self._stack(student, self.questions)
        self._stamps = stamps

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Up to date, and staying so. Raise nothing in here that the piles should outlive."""
        with self.ledger.locked():
            self._read_the_log()
            self._read_the_records()
            yield

    def take_in(self, students: Iterable[str]) -> None:
        """What has been typed for them in Formgrader. This, `find` and `hold` need the lock."""
        for student in students:
            self.ledger.take_in(student, load_record(self.course, student))
        self._read_the_log()

    def catch_up(self) -> None:
        """With the whole class's boxes in Formgrader too."""
        with self.locked():
            self.take_in(students_typed_for(self.ledger.db))

    def of(self, question: str) -> list[Pile]:
        """In an order that says nothing of whose they are. A blank that needs no TA is not here."""
        piles: dict[tuple[object, ...], Pile] = {}
        for student in sorted(self._own):
            own = self._own[student].get(question)
            if own and (own.answer != BLANK or own.mark.by_hand or own.flag):
                pile = Pile(own.key, own.answer, own.is_shared, own.mark, own.flag)
                piles.setdefault((own.key, *own.state), pile).students.append(student)
        return sorted(piles.values(), key=lambda pile: pile.key)

    def find(self, question: str, student: str, is_alone: bool = False) -> Pile | None:
        """The pile that a student is in. None if they are not graded."""
        if not (own := self._own.get(student, {}).get(question)):
            return None
        twins = [s for s, p in self._own.items() if question in p and p[question].key == own.key]
        self.take_in([student] if is_alone else twins)
        own = self._own[student][question]
        if is_alone:
            return replace(own, key=self._key_alone(own.answer, student), is_shared=False)
        now = {twin: self._own[twin][question] for twin in sorted(twins)}
        same = [s for s, pile in now.items() if (pile.key, pile.state) == (own.key, own.state)]
        return replace(own, students=same)

    def holds(self, question: str) -> dict[str, Hold]:
        query = "select pile, browser, name, until from assignment2_held where question = ?"
        return {key: Hold(*rest) for key, *rest in self.ledger.db.execute(query, [question])}

    def hold(self, question: str, pile: Pile, marker: Marker) -> bool:
        """Unless someone else has it. The ledger must be locked."""
        held = self.holds(question).get(pile.key)
        if held and held.is_against(marker):
            return False
        row = question, pile.key, marker.browser, marker.name, time.time() + HELD_SECONDS
        self.ledger.db.execute("insert or replace into assignment2_held values (?,?,?,?,?)", row)
        return True

    def hand_out(self, question: str, marker: Marker, after: str = "", on: str = "") -> Pile | None:
        """The next pile that awaits a marker who has left the pile called `after`.

        If they are still `on` one, it is handed to them in advance.
        """
        with self.locked():
            leave = "delete from assignment2_held where (question, pile, browser) = (?,?,?)"
            self.ledger.db.execute(leave, [question, after, marker.browser])
            holds = self.holds(question)
            mine = {key for key, held in holds.items() if held.browser == marker.browser}
            waiting = [p for p in self.of(question) if p.key not in (after, on) and p.awaits(holds)]
            if on and len(waiting) - len(holds) < _PLENTY:
                return None
            for found in sorted(waiting, key=lambda p: (p.key not in mine, p.key < (on or after))):
                pile = self.find(question, found.students[0])
                if pile and pile.awaits(holds) and self.hold(question, pile, marker):
                    return pile
        return None

    def save(
        self, e: Exercise, who: str, is_alone: bool, seen: str, verdict: Verdict, marker: Marker
    ) -> Pile:
        """`who` is a handle, and `seen` the version that was shown. A repeat is harmless."""
        check_points(e.name, verdict.points, e.points)
        with self.locked():
            student = self.students.get(who, "")
            pile = self.find(e.name, student, is_alone)
            changes = _changes(e, pile, verdict) if pile else []
            if pile and changes and seen == pile.version(e):
                self._record(e, pile, changes, marker)
                if not is_alone and pile.awaits(self.holds(e.name)):
                    self.hold(e.name, pile, marker)
                return self._own[student][e.name]
        # Raising this under the lock would roll back what Formgrader's boxes have just added.
        if not pile or changes or not seen.startswith(pile.version(e).partition("-")[0]):
            raise Stale("someone else changed this since your page was shown.")
        return pile

    def _record(
        self, e: Exercise, pile: Pile, changes: list[dict[str, object]], marker: Marker
    ) -> None:
        about = {"what": e.name, "answer": pile.answer, "out_of": e.points}
        about |= {"is_shared": pile.is_shared, "when": datetime.now(UTC)}
        self.ledger.record(
            [
                marker.entry(student=s, **about, **change)
                for s in pile.students
                for change in changes
            ]
        )
        self._read_the_log()
