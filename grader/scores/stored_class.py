"""A cache of each student's record, events and file digest, read when first needed."""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.notebook.variants import fold_name
from grader.course import NAME
from grader.course.roster import saved_roster
from grader.scores.deadlines import Deadlines
from grader.scores.events import MarkEvent
from grader.scores.records import StudentRecord, handed_in, load_record, recorded_students
from grader.scores.store import MarkStore


class StoredClass:
    """The stored data that standings are worked out from. It is cached until `refresh`."""

    def __init__(self, store: MarkStore) -> None:
        self.store, self.course = store, store.course
        self.roster, self.handouts = saved_roster(self.course), len(self.course.handout_versions)
        self.deadlines = Deadlines(self.course, self.roster)
        self._records: dict[str, StudentRecord] = {}
        self._inputs: dict[str, str] = {}
        self._events: dict[str, list[MarkEvent]] = {}
        self._stamps: set[tuple[str, int, int]] = set()
        #: The row and the id of the last event that `refresh` has seen.
        self._last = 0, ""

    def record(self, student: str) -> StudentRecord:
        if student not in self._records:
            self._records[student] = load_record(self.course, student)
        return self._records[student]

    def inputs(self, student: str) -> str:
        """Return the digest of a student's files."""
        if student not in self._inputs:
            self._inputs[student] = handed_in(self.course, student)[1]
        return self._inputs[student]

    def events(self, student: str) -> list[MarkEvent]:
        if student not in self._events:
            self._events[student] = self.store.events(student)
        return self._events[student]

    @cached_property
    def submitted(self) -> set[str]:
        return set(self.course.students())

    @cached_property
    def known(self) -> set[str]:
        """Every id on the roster, in the gradebook, or with a submission."""
        rows = self.store.db.execute(
            "select id from student union select student from assignment2_log where student != ''"
        )
        ids = {*self.submitted, *self.store.groups, *recorded_students(self.course)}
        ids |= {student for (student,) in rows} | set(self.roster.students if self.roster else ())
        if self.roster and (strangers := self.course.settings.extensions.keys() - ids):
            raise BadInput(f"course.toml, [extensions]: no student has the id {min(strangers)}")
        return ids

    @cached_property
    def students(self) -> list[str]:
        """Each student's id, sorted. One with two ids is listed under the id that has the work."""
        second_ids = {self.record(student).collected.lms_id for student in self.known}
        return sorted(self.known - (second_ids - self.submitted))

    def _typed_name(self, student: str) -> str:
        result = self.record(student).result
        return fold_name(result.name) if result else ""

    @cached_property
    def by_typed_name(self) -> defaultdict[str, list[str]]:
        """The students who typed each name to draw their cases, keyed by `fold_name(name)`."""
        students = defaultdict(list)
        for student in sorted(self.submitted):
            students[self._typed_name(student)].append(student)
        return students

    def _stamps_now(self) -> set[tuple[str, int, int]]:
        """Return (student, inode, mtime) for the paths that collecting or grading changes."""
        stamps, root = set(), self.course.root
        places = {root / "records": "", root / "history": "", self.course.step("submitted"): NAME}
        for folder, inside in places.items():
            for entry in os.scandir(folder) if folder.is_dir() else ():
                with suppress(OSError):
                    stat = Path(entry, inside).stat() if inside else entry.stat()
                    stamps.add((entry.name.removesuffix(".json"), stat.st_ino, stat.st_mtime_ns))
        return {stamp for stamp in stamps if not stamp[0].startswith(".")}

    @property
    def is_intact(self) -> bool:
        """False if the last event seen has gone, after a rollback or a restored backup."""
        query = "select rowid, id from assignment2_log where rowid = ?"
        return (self.store.db.execute(query, self._last[:1]).fetchone() or (0, "")) == self._last

    def refresh(self, reread: Iterable[str] = ()) -> set[str]:
        """Drop out-of-date data from the cache, and return the students who may be affected.

        The files of the students in `reread` are read again even if they look unchanged.
        """
        stamps, namesakes = self._stamps_now(), set[str]()
        changed = {stamp[0] for stamp in stamps ^ self._stamps}
        for name in ("submitted", "known", "students", "by_typed_name") if changed else ():
            vars(self).pop(name, None)
        changed |= {each for student in reread for each in self.store.with_partners(student)}
        names = {self._typed_name(student) for student in changed & self._records.keys()}
        for student in changed:
            self._records.pop(student, None)
            self._inputs.pop(student, None)
        for name in (names | set(map(self._typed_name, changed))) - {""}:
            namesakes.update(self.by_typed_name[name])
        query = "select rowid, id, student from assignment2_log where rowid > ? order by rowid"
        for row, id, student in self.store.db.execute(query, self._last[:1]):
            self._last = row, id
            changed.add(student)
        changed = {each for student in changed for each in self.store.with_partners(student)}
        for student in changed:
            self._events.pop(student, None)
        self._stamps = stamps
        return changed | namesakes
