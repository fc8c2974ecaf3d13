"""Reading students' records and the log of marks as format 1 stored them.

Releases 1.0 and 1.1 both wrote format 1. 1.1 rewrote each of 1.0's records only when it graded that
student again, so one folder can hold records from both.
"""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from grader.common.files import write_file
from grader.course import Course
from grader.scores import gradebook
from grader.scores.gradebook import tables_in

LOG = "marks.jsonl"
Json = dict[str, Any]


class OldResult(BaseModel):
    failure: str = ""
    #: The release that graded the submission. Empty for 1.0, which did not record it.
    version: str = ""


class Rulings(BaseModel):
    """Format 1's `rulings`: TAs' decisions about how to read a submission."""

    #: The file that a TA chose for each notebook.
    copies: dict[str, str] = {}
    #: The only questions that each piece of extra material (a "leftover") answers, by its digest.
    leftovers: dict[str, list[str]] = {}


class OldRecord(BaseModel):
    """The parts of records/ID.json that the migration reads."""

    format: Literal[1] = 1
    inputs: str = ""
    course: str = ""
    result: OldResult | None = None
    answers: dict[str, str] = {}
    #: 1.0 kept TAs' overrides and cleared reviews here. 1.1 copied them to the log.
    decisions: list[Json] = []
    #: The old name of `rendered_from`. 1.1 set it whenever it stored a grade, and 1.0 never did.
    drawn: str = ""
    rulings: Rulings = Rulings()

    @property
    def is_graded(self) -> bool:
        return bool(self.result and not self.result.failure)

    @property
    def is_from_1_0(self) -> bool:
        """True if 1.0 made this record's digests of the answers and of the course."""
        return not self.drawn


def record_files(course: Course) -> list[Path]:
    return sorted((course.root / "records").glob("[!.]*.json"))


def read_records(course: Course) -> dict[str, OldRecord]:
    """Return each student's record, unless it is damaged or has been migrated already."""
    records = {}
    for path in record_files(course):
        with suppress(ValidationError):
            records[path.stem] = OldRecord.model_validate_json(path.read_bytes())
    return records


def parse(content: bytes) -> Json:
    """Return the JSON object in a file or a line of the log, or {} if it is damaged."""
    with suppress(ValueError):
        if isinstance(fields := json.loads(content), dict):
            return fields
    return {}


def connect(course: Course) -> closing[sqlite3.Connection]:
    return closing(gradebook.connect(course))


def lines_in_the_file(course: Course) -> list[bytes]:
    """Return the lines of marks.jsonl. The last is empty, unless a write was cut short."""
    return (path.read_bytes() if (path := course.root / LOG).exists() else b"").split(b"\n")


def lines_in_the_gradebook(course: Course) -> Sequence[bytes]:
    """Return the gradebook's copy of the log, which 1.0 did not keep."""
    if "assignment2_log" not in tables_in(course):
        return []
    with connect(course) as db:
        return [line for (line,) in db.execute("select line from assignment2_log")]


def logged(course: Course) -> list[Json]:
    """Return each undamaged log entry once, in order, from the gradebook and marks.jsonl."""
    entries = map(parse, [*lines_in_the_gradebook(course), *lines_in_the_file(course)])
    return list({(e["id"], e.get("format")): e for e in entries if "id" in e}.values())


def add_to_the_log(course: Course, entries: Iterable[Json]) -> None:
    """Append entries to marks.jsonl, keeping any half-written line last."""
    *lines, unfinished = lines_in_the_file(course)
    if new := [json.dumps(entry).encode() for entry in entries]:
        write_file(course.root / LOG, b"\n".join([*lines, *new, unfinished]))
