"""marks.jsonl, and its copy inside the gradebook. Either one restores the other."""

import os
import sqlite3
from contextlib import suppress

from pydantic import ValidationError

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.files import refuse_another_format, warn, write_file
from grader.scores.log import Entry

FILE = "marks.jsonl"
TABLES = (
    "create table if not exists assignment2_log (id unique, student, line, is_written)",
    "create index if not exists assignment2_log_student on assignment2_log (student)",
    "create index if not exists assignment2_log_is_written on assignment2_log (is_written)",
    """create table if not exists assignment2_latest (answer, what, act, seconds, line,
    primary key (answer, what, act))""",
)
_NOTE_LATEST = """insert into assignment2_latest values (?,?,?,?,?) on conflict (answer, what, act)
do update set seconds = excluded.seconds, line = excluded.line where excluded.seconds >= seconds"""


def read_entries(db: sqlite3.Connection, *students: str) -> list[Entry]:
    among = ",".join("?" * len(students))
    rows = db.execute(
        f"select line from assignment2_log where student in ({among}) order by rowid", students
    )
    return [Entry.model_validate_json(line) for (line,) in rows]


def latest_shared(db: sqlite3.Connection, what: str, answer: str) -> list[Entry]:
    """The last mark, comment and flag that were meant for everyone with this answer."""
    query = "select line from assignment2_latest where (answer, what) = (?,?)"
    return [Entry.model_validate_json(line) for (line,) in db.execute(query, [answer, what])]


def id_at(db: sqlite3.Connection, row: int) -> str:
    found = db.execute("select id from assignment2_log where rowid = ?", [row]).fetchone()
    return found[0] if found else ""


def entries_after(db: sqlite3.Connection, row: int) -> tuple[list[Entry], int]:
    """Everyone's, and the last row that there is now."""
    query = "select rowid, line from assignment2_log where rowid > ? order by rowid"
    rows = db.execute(query, [row]).fetchall()
    return [Entry.model_validate_json(line) for _, line in rows], rows[-1][0] if rows else row


def _insert(db: sqlite3.Connection, entry: Entry, line: bytes, is_written: bool) -> bool:
    row = entry.id, entry.student, line, is_written
    is_new = db.execute("insert or ignore into assignment2_log values (?,?,?,?)", row).rowcount
    if is_new and entry.is_shared:
        db.execute(
            _NOTE_LATEST, [entry.answer, entry.what, entry.kind, entry.when.timestamp(), line]
        )
    return bool(is_new)


def add_entry(db: sqlite3.Connection, entry: Entry) -> None:
    """It goes to the file after the commit, so the file has nothing that was rolled back."""
    _insert(db, entry, entry.model_dump_json().encode(), False)


def append_new(db: sqlite3.Connection, course: Course) -> None:
    rows = db.execute("select line from assignment2_log where is_written = 0 order by rowid")
    if text := b"".join(line + b"\n" for (line,) in rows):
        with (course.root / FILE).open("ab") as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        db.execute("update assignment2_log set is_written = 1 where is_written = 0")


def take_from_the_file(db: sqlite3.Connection, course: Course) -> None:
    """Add to the gradebook's copy whatever it lacks of the file's sound lines. Mend nothing."""
    path = course.root / FILE
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValidationError):
            _insert(db, Entry.model_validate_json(line), line, True)


def reconcile(db: sqlite3.Connection, course: Course) -> None:
    path = course.root / FILE
    content = path.read_bytes() if path.exists() else b""
    copied = dict(db.execute("select line, is_written from assignment2_log").fetchall())
    refuse_another_format(next(iter(copied), b""), course.gradebook, 2)
    lines, damaged = content.splitlines(), []
    for number, line in enumerate(lines, 1):
        if copied.get(line) == 0:
            db.execute("update assignment2_log set is_written = 1 where line = ?", [line])
        if line in copied or not line.strip():
            continue
        refuse_another_format(line, f"{path}, line {number}: it", 2)
        try:
            if not _insert(db, Entry.model_validate_json(line), line, True):
                damaged += [number] if line not in lines[: number - 1] else []
        except ValidationError:
            if not copied and (number < len(lines) or content.endswith(b"\n")):
                cure = "The gradebook has no copy of it, so mend or delete that line."
                raise BadInput(f"{path}, line {number}: this entry is damaged. {cure}") from None
            damaged.append(number)
    lost = {line for line, is_written in copied.items() if is_written} - set(lines)
    if damaged or lost or content[-1:] not in (b"", b"\n"):
        kept = f" What was there is in {course.set_aside(path)}." if content else ""
        rows = db.execute("select line from assignment2_log order by rowid")
        write_file(path, b"".join(line + b"\n" for (line,) in rows))
        db.execute("update assignment2_log set is_written = 1")
        fault = f"damaged at line {damaged[0]}" if damaged else f"short of {len(lost)} entries"
        warn(f"{path} was {fault}, and is rebuilt from the gradebook's copy.{kept}")
