"""The one store of marks, under the desk, Formgrader, the spreadsheet and `grader override`.

Whoever takes its lock first imports what has been typed in Formgrader, and whoever adds an event
writes Formgrader's fields again. So the events are never behind, and nothing else is ever read.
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
    #: With the due date as it now is.
    course: Course
    db: sqlite3.Connection

    @cached_property
    def groups(self) -> dict[str, PartnerGroup]:
        return groups_in(self.course, saved_roster(self.course))

    def with_partners(self, student: str) -> Sequence[str]:
        return self.groups[student].members if student in self.groups else [student]

    def events(self, student: str) -> list[MarkEvent]:
        """Return a student's events, with those of their partners that hold for them too."""
        everyones = event_table.of_students(self.db, *self.with_partners(student))
        return [event for event in everyones if event.is_about(student)]

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Make other commands and Formgrader wait. An exception undoes all that was added."""
        with self.db:
            self.db.execute("begin immediate")
            self.import_typed(formgrader_fields.students_typed_for(self.db))
            yield
        self.update_the_copy()

    def update_the_copy(self) -> None:
        with self.db:
            self.db.execute("begin immediate")
            event_table.append_to_the_copy(self.db, self.course)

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
        for event in events:
            event_table.insert(self.db, event)
        for student in {event.student for event in events if event.event_type is EventType.UNDO}:
            self.share_with(student, load_record(self.course, student))
        self.write_fields(event.student for event in events)

    def share_with(self, student: str, record: StudentRecord) -> None:
        """Give a student whatever the desk has since given to answers identical to theirs."""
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
    """Make our tables, mend the events or their copy, and settle the due date."""
    with store.db as db:
        db.execute("begin immediate")
        # Only the triggers tell of what is typed in Formgrader, so without them all is read.
        was_watched = formgrader_fields.is_watched(db)
        for statement in (*event_table.SCHEMA, *formgrader_fields.SCHEMA):
            db.execute(statement)
        has_gained = event_table.restore(db, store.course, may_write)
        store.course = gradebook.with_the_due_date(db, store.course, may_write)
        is_behind = has_gained or not was_watched
        store.import_typed(
            recorded_students(store.course)
            if is_behind
            else formgrader_fields.students_typed_for(db)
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
    """Open the store. If it `syncs`, the gradebook is given the source notebooks' cells."""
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
            store.update_the_copy()
            yield store
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{path}: {error}") from None
