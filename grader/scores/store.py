"""The one store of marks, used by the desk, Formgrader, the spreadsheet and `grader override`.

Taking the lock first turns anything typed in Formgrader into events, and adding an event rewrites
Formgrader's fields. So the events are always up to date, and marks are read only from them.
"""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property

from assignment2.exceptions import BadInput
from grader.common.files import warn
from grader.course import NAME, Course
from grader.course.roster import saved_roster
from grader.scores import event_table, formgrader_fields, gradebook
from grader.scores.events import EventType, MarkEvent, in_force
from grader.scores.marks import mark_for
from grader.scores.partners import PartnerGroup, groups_in
from grader.scores.records import StudentRecord, load_record, recorded_students


@dataclass
class MarkStore:
    """A course's mark events, in its open gradebook. Get one from `open_store`."""

    #: The course, with any change of due date made in Formgrader applied.
    course: Course
    db: sqlite3.Connection

    @cached_property
    def groups(self) -> dict[str, PartnerGroup]:
        """The partner group of each student who has one."""
        return groups_in(self.course, saved_roster(self.course))

    def with_partners(self, student: str) -> Sequence[str]:
        """Return the ids in a student's partner group, or only their own if they work alone."""
        return self.groups[student].members if student in self.groups else [student]

    def events(self, student: str) -> list[MarkEvent]:
        """Return a student's events, and their partners' events that apply to them too."""
        everyones = event_table.of_students(self.db, *self.with_partners(student))
        return [event for event in everyones if event.applies_to(student)]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the gradebook, and import anything that has been typed in Formgrader.

        Other commands and Formgrader wait meanwhile. An exception rolls back all that was added.
        """
        with self.db:
            self.db.execute("begin immediate")
            self.import_typed(formgrader_fields.students_with_edits(self.db))
            yield
        self.update_marks_jsonl()

    def update_marks_jsonl(self) -> None:
        """Append any new events to marks.jsonl."""
        with self.db:
            self.db.execute("begin immediate")
            event_table.append_to_marks_jsonl(self.db, self.course)

    # Everything below needs the lock.

    def import_typed(self, students: Sequence[str]) -> None:
        """Add an event for each of these students' fields in Formgrader that a TA has changed."""
        for student in students:
            about = self.course, student, load_record(self.course, student), self.events(student)
            for event in formgrader_fields.typed_events(self.db, *about):
                event_table.insert(self.db, event)
        self.write_fields(students)

    def write_fields(self, students: Iterable[str], is_redrawn: bool = False) -> None:
        """Write these students' marks into Formgrader's fields, and their partners' too."""
        own = set(students)
        for student in sorted({each for s in own for each in self.with_partners(s)}):
            if (record := load_record(self.course, student)).inputs and record.result:
                about = self.course, student, record, self.events(student)
                formgrader_fields.write(self.db, *about, is_redrawn and student in own)
        formgrader_fields.forget_changes(self.db)

    def add(self, events: Sequence[MarkEvent]) -> None:
        """Store events, and update Formgrader's fields to match."""
        for event in events:
            event_table.insert(self.db, event)
        for student in {event.student for event in events if event.event_type is EventType.UNDO}:
            self.copy_shared_marks_to(student, load_record(self.course, student))
        self.write_fields(event.student for event in events)

    def copy_shared_marks_to(self, student: str, record: StudentRecord) -> None:
        """Copy to a student the latest marks, comments and flags given to identical answers."""
        events = self.events(student)
        for e in (e for e in self.course.exercises if e.written and e.name in record.answers):
            answer = record.answers[e.name]
            if not mark_for(events, record, e, answer).is_shared:
                continue
            theirs = {event.event_type: event.when for event in in_force(events, e.name, answer)}
            given = event_table.on_answer(self.db, answer)
            latest = {
                each.event_type: each for each in given if each.is_shared and each.what == e.name
            }
            for event in (
                each for event_type, each in latest.items() if theirs.get(event_type) != each.when
            ):
                event_table.insert(self.db, event.copied(student=student))


def _prepare(store: MarkStore, may_write: bool) -> None:
    """Create our tables, restore lost events, and import any changes made in Formgrader."""
    with store.db as db:
        db.execute("begin immediate")
        # Triggers record whose fields were edited. If they were missing, read every student's.
        was_watched = formgrader_fields.is_watched(db)
        for statement in (*event_table.SCHEMA, *formgrader_fields.SCHEMA):
            db.execute(statement)
        has_gained = event_table.restore(db, store.course, may_write)
        store.course = gradebook.with_the_due_date(db, store.course, may_write)
        is_behind = has_gained or not was_watched
        store.import_typed(
            recorded_students(store.course)
            if is_behind
            else formgrader_fields.students_with_edits(db)
        )


@contextmanager
def peek_at_store(course: Course) -> Iterator[MarkStore]:
    """Open a copy of the store in memory, which changes no file. Do not lock it."""
    try:
        with closing(gradebook.copy_in_memory(course)) as db:
            _prepare(store := MarkStore(course, db), may_write=False)
            yield store
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{course.gradebook}: {error}. Any other command rebuilds it.") from None


@contextmanager
def open_store(course: Course, syncs: bool = False) -> Iterator[MarkStore]:
    """Open the store of marks, and rebuild the gradebook if it is missing or damaged.

    With `syncs`, also update the gradebook's cells to match the source notebooks.
    """
    path = course.gradebook
    try:
        if not gradebook.tables_in(course):
            if any((course.root / "records").glob("*.json")):
                since = "Marks typed into Formgrader since the last `grader` command are not in it"
                cure = "Restart Formgrader if it is open"
                warn(f"Rebuilding {path} from {event_table.FILE}. {since}. {cure}.")
            gradebook.sync(course)
        with closing(gradebook.connect(course)) as db:
            if not db.execute("select 1 from assignment where name = ?", [NAME]).fetchone():
                gradebook.sync(course)
            _prepare(store := MarkStore(course, db), may_write=True)
            if syncs:
                gradebook.sync(course)
            store.update_marks_jsonl()
            yield store
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{path}: {error}") from None
