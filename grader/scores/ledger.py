"""The one way to read or add to the log. It keeps the gradebook in step, and mends either."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from assignment2.exceptions import BadInput
from grader.course import NAME, Course, change_settings
from grader.files import warn
from grader.roster import saved_roster
from grader.scores import boxes, gradebook, logfile
from grader.scores.gradebook import WAITING_SECONDS, tables_in
from grader.scores.log import Act, Entry, is_shared, marks_on
from grader.scores.partners import Group, groups_in
from grader.scores.records import Record, load_record, recorded_students
from grader.settings import Settings

_TABLES = (
    *logfile.TABLES,
    *boxes.TABLES,
    "create table if not exists assignment2_due (duedate)",
    """create table if not exists assignment2_held (question, pile, browser, name, until,
    primary key (question, pile))""",
)


class Stale(BadInput):
    """A decision was made on a page, or in a file, that is out of date."""


@dataclass
class Ledger:
    #: With the due date as it now is.
    course: Course
    db: sqlite3.Connection

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Other commands, and Formgrader, wait while this is held. All of it happens, or none."""
        with self.db:
            self.db.execute("begin immediate")
            yield
        with self.db:
            self.db.execute("begin immediate")
            logfile.append_new(self.db, self.course)

    def add(self, entry: Entry) -> None:
        logfile.add_entry(self.db, entry)

    @cached_property
    def groups(self) -> dict[str, Group]:
        return groups_in(self.course, saved_roster(self.course))

    def with_partners(self, student: str) -> Sequence[str]:
        return self.groups[student].members if student in self.groups else [student]

    def entries(self, student: str) -> list[Entry]:
        """Their partners' too. A mark is for an answer, so it counts where that is the same."""
        everyones = logfile.read_entries(self.db, *self.with_partners(student))
        return [entry for entry in everyones if entry.is_about(student)]

    def take_in(self, student: str, record: Record) -> list[Entry]:
        """Log what has been typed in Formgrader. Return the student's entries."""
        for each in self.with_partners(student):
            own = record if each == student else load_record(self.course, each)
            for entry in boxes.typed_in(self.db, self.course, each, own, self.entries(each)):
                self.add(entry)
        return self.entries(student)

    def fill(self, student: str, record: Record, is_redrawn: bool = False) -> list[Entry]:
        entries = self.take_in(student, record)
        if record.inputs and record.result:
            boxes.fill(self.db, self.course, student, record, entries, is_redrawn)
        return entries

    def read(self, student: str) -> tuple[Record, list[Entry]]:
        with self.locked():
            record = load_record(self.course, student)
            return record, self.fill(student, record)

    def record(self, entries: Sequence[Entry]) -> None:
        """While it is locked."""
        students = dict.fromkeys(entry.student for entry in entries)
        records = {student: load_record(self.course, student) for student in students}
        for student, record in records.items():
            self.fill(student, record)
        for entry in entries:
            self.add(entry)
        for student in {entry.student for entry in entries if entry.act is Act.UNDO}:
            self.join_identical(student, records[student])
        for student, record in records.items():
            self.fill(student, record)

    def join_identical(self, student: str, record: Record) -> None:
        """Give a student what the desk has given since to others with the same answers."""
        own = self.entries(student)
        for what in (e.name for e in self.course.exercises if e.written):
            answer = record.answers.get(what, "")
            said = [
                e for e in own if (e.what, e.answer) == (what, answer) and e.kind is not Act.MARK
            ]
            known = {(e.kind, e.when) for e in said + marks_on(own, what, answer)}
            for latest in logfile.latest_shared(self.db, what, answer):
                if (latest.kind, latest.when) not in known and is_shared(own, what, answer):
                    self.add(latest.again(student=student, act=latest.kind))

    def write(self, *entries: Entry) -> None:
        with self.locked():
            self.record(entries)

    def students(self) -> set[str]:
        rows = self.db.execute("select id from student union select student from assignment2_log")
        return {student for (student,) in rows if student}

    def name_students(self) -> None:
        """Formgrader calls a student with no name "None, None", and does not escape one."""
        if self.course.is_shared:  # the names are every assignment's
            return
        roster = saved_roster(self.course)
        unnamed = "select id from student where coalesce(last_name, first_name, id) = id"
        update = "update student set last_name = ?, first_name = ? where id = ?"
        with self.locked():
            for (student,) in self.db.execute(unnamed).fetchall():
                name = (roster and roster.name(student)) or ""
                self.db.execute(
                    update, [*(re.sub("[<>]", "", n) for n in (student, name)), student]
                )


def _due_dates(db: sqlite3.Connection, settings: Settings) -> tuple[Any, Any, Any]:
    """Return course.toml's, the gradebook's, and the row of the one that they last agreed on."""
    ours = settings.due and f"{settings.due.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}"
    (theirs,) = db.execute("select duedate from assignment where name = ?", [NAME]).fetchone()
    return ours, theirs, db.execute("select duedate from assignment2_due").fetchone()


def _due_now(db: sqlite3.Connection, settings: Settings) -> datetime | None:
    """Return course.toml's due date, or Formgrader's if that alone has been changed."""
    ours, theirs, agreed = _due_dates(db, settings)
    if theirs == ours or agreed != (ours,):
        return settings.due
    typed = theirs and datetime.fromisoformat(theirs).replace(tzinfo=UTC)
    return typed.astimezone(settings.zone) if typed else None


def _agree_on_the_due_date(ledger: Ledger) -> None:
    """Formgrader changes it in the gradebook, which holds UTC."""
    db, root = ledger.db, ledger.course.root
    ours, theirs, agreed = _due_dates(db, settings := Course.open(root).settings)
    if (typed := _due_now(db, settings)) != settings.due:
        change_settings(root, due=typed)
        warn(f"The due date was changed in Formgrader, so course.toml now has {typed or 'none'}.")
        ledger.course, ours = Course.open(root), theirs
    elif theirs and theirs != ours and agreed != (theirs,):
        warn(f"Formgrader had the due date {theirs[:16]} UTC. The one in course.toml counts.")
    if (ours, (ours,)) != (theirs, agreed):
        db.execute("update assignment set duedate = ? where name = ?", [ours, NAME])
        db.execute("insert or replace into assignment2_due (rowid, duedate) values (1, ?)", [ours])


def peek_at_the_log(course: Course) -> tuple[Course, dict[str, list[Entry]]]:
    """Return the course and each student's entries as `open_ledger` would, but change no file.

    Formgrader's changes are taken in on a copy of the gradebook, in memory.
    """
    try:
        with closing(sqlite3.connect(":memory:", isolation_level=None)) as db:
            if course.gradebook.exists():
                with closing(sqlite3.connect(course.gradebook, timeout=WAITING_SECONDS)) as real:
                    real.backup(db)
            is_ours = db.execute("select 1 from sqlite_master where name = 'assignment2_due'")
            has_boxes = bool(is_ours.fetchone())
            for statement in logfile.TABLES:
                db.execute(statement)
            logfile.take_from_the_file(db, course)
            ledger, recorded = Ledger(course, db), recorded_students(course)
            for student in recorded if has_boxes else ():
                ledger.take_in(student, load_record(course, student))
            if has_boxes and (typed := _due_now(db, course.settings)) != course.settings.due:
                course = Course(course.root, course.settings.model_copy(update={"due": typed}))
            logged = [s for (s,) in db.execute("select distinct student from assignment2_log") if s]
            students = {*logged, *(ledger.students() if has_boxes else ()), *ledger.groups}
            return course, {student: ledger.entries(student) for student in students}
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{course.gradebook}: {error}. Any other command rebuilds it.") from None


def _sync(course: Course) -> None:
    with gradebook.open_gradebook(course) as book:
        gradebook.sync(book, course)


@contextmanager
def open_ledger(course: Course, syncs: bool = False) -> Iterator[Ledger]:
    """If it `syncs`, the gradebook is given the masters' cells and points."""
    path = course.gradebook
    try:
        tables = tables_in(course)
        is_new = "assignment2_log" not in tables
        graded = recorded_students(course) if is_new else []
        has_records = is_new and any((course.root / "records").glob("*.json"))
        if has_records and not tables:
            since = "Marks typed into Formgrader since the last `grader` command are not in it"
            warn(f"Rebuilding {path} from the log. {since}. Restart Formgrader if it is open.")
        if is_new:
            with gradebook.open_gradebook(course):
                pass
        with closing(sqlite3.connect(path, timeout=WAITING_SECONDS, isolation_level=None)) as db:
            if not db.execute("select 1 from assignment where name = ?", [NAME]).fetchone():
                _sync(course)
            ledger = Ledger(course, db)
            with ledger.locked():
                for statement in _TABLES:
                    db.execute(statement)
                logfile.reconcile(db, course)
                _agree_on_the_due_date(ledger)
                for student in graded:
                    ledger.fill(student, load_record(course, student))
            if syncs:
                _sync(course)
            yield ledger
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{path}: {error}") from None
