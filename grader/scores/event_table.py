"""The gradebook's table of mark events, and its backup copy, marks.jsonl."""

import os
import sqlite3

from pydantic import ValidationError

from assignment2.exceptions import BadInput
from grader.common.files import refuse_another_format, warn, write_file
from grader.course import Course
from grader.scores.events import MarkEvent

FILE = "marks.jsonl"
_ANSWER = "json_extract(cast(line as text), '$.answer')"
SCHEMA = (
    "create table if not exists assignment2_log (id unique, student, line, is_written)",
    "create index if not exists assignment2_log_student on assignment2_log (student)",
    "create index if not exists assignment2_log_is_written on assignment2_log (is_written)",
    f"create index if not exists assignment2_log_answer on assignment2_log ({_ANSWER})",
)


def _select(db: sqlite3.Connection, condition: str, *values: str) -> list[MarkEvent]:
    rows = db.execute(f"select line from assignment2_log where {condition} order by rowid", values)
    return [MarkEvent.model_validate_json(line) for (line,) in rows]


def of_students(db: sqlite3.Connection, *students: str) -> list[MarkEvent]:
    """Return these students' events, oldest first."""
    return _select(db, f"student in ({','.join('?' * len(students))})", *students)


def on_answer(db: sqlite3.Connection, answer: str) -> list[MarkEvent]:
    """Return every student's events on the answer that has this digest."""
    return _select(db, f"{_ANSWER} = ?", answer)


def insert(db: sqlite3.Connection, event: MarkEvent, line: bytes = b"") -> bool:
    """Add an event, and return False if its id was already in the table.

    `line` is the event's line in marks.jsonl, if it is being restored from there.
    """
    row = event.id, event.student, line or event.model_dump_json().encode(), bool(line)
    return bool(db.execute("insert or ignore into assignment2_log values (?,?,?,?)", row).rowcount)


def append_to_marks_jsonl(db: sqlite3.Connection, course: Course) -> None:
    """Append to marks.jsonl the events that have not been written there yet.

    Call this after the commit, so that the file has nothing that was rolled back.
    """
    rows = db.execute("select line from assignment2_log where is_written = 0 order by rowid")
    if text := b"".join(line + b"\n" for (line,) in rows):
        if not (course.root / FILE).exists():
            write_file(course.root / FILE, b"")
        with (course.root / FILE).open("ab") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        db.execute("update assignment2_log set is_written = 1 where is_written = 0")


def restore(db: sqlite3.Connection, course: Course, may_write: bool) -> bool:
    """Add to the table any events that only marks.jsonl has, and return True if there were some.

    If `may_write`, also rewrite a marks.jsonl that is damaged or incomplete.
    """
    path = course.root / FILE
    content = path.read_bytes() if path.exists() else b""
    stored = dict(db.execute("select line, is_written from assignment2_log").fetchall())
    refuse_another_format(next(iter(stored), b""), course.gradebook, 2)
    lines, is_damaged, has_gained = content.splitlines(), content[-1:] not in (b"", b"\n"), False
    for number, line in enumerate(lines, 1):
        if stored.get(line) == 0:  # a command was killed just after it had appended this
            db.execute("update assignment2_log set is_written = 1 where line = ?", [line])
        if line in stored or not line.strip():
            continue
        refuse_another_format(line, f"{path}, line {number}: it", 2)
        try:
            is_new = insert(db, MarkEvent.model_validate_json(line), line)
            has_gained, is_damaged = has_gained or is_new, is_damaged or not is_new
        except ValidationError:
            if not stored and (number < len(lines) or content.endswith(b"\n")):
                cure = "The gradebook has no copy of it, so mend or delete that line."
                raise BadInput(f"{path}, line {number}: this entry is damaged. {cure}") from None
            is_damaged = True
    lost = {line for line, is_written in stored.items() if is_written} - set(lines)
    if may_write and (is_damaged or lost):
        kept = f" What was there is in {course.set_aside(path)}." if content else ""
        rows = db.execute("select line from assignment2_log order by rowid")
        write_file(path, b"".join(line + b"\n" for (line,) in rows))
        db.execute("update assignment2_log set is_written = 1")
        warn(f"{path} was damaged or incomplete, and is rebuilt from the gradebook.{kept}")
    return has_gained
