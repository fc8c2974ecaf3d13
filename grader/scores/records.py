"""One JSON file a student, for what nbgrader's gradebook has no field for."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from assignment2.runtime.files import HandedIn
from grader.course import Course
from grader.execution.results import Result
from grader.files import write_file
from grader.settings import explain
from grader.submission.archives import folder_entries, unpack


class Collected(BaseModel):
    """What the LMS said about a submission."""

    #: What the LMS put before the file's name.
    prefix: str = ""
    #: Canvas's attachment id, which grows with each upload.
    attachment: int = 0
    late: bool = False
    notes: list[str] = []
    faults: list[str] = []


class Decision(BaseModel):
    """A TA's override of an exercise, `total` or `late_penalty`, or the clearing of a `review`."""

    what: str
    #: None takes an override back.
    points: float | None = None
    cleared: list[str] = []
    reason: str
    by: str
    when: datetime
    #: The digest of the files that it was about.
    inputs: str = ""


class Record(BaseModel):
    format: Literal[1] = 1
    collected: Collected = Collected()
    #: Digests of the files and of the course, as they were when `result` was found.
    inputs: str = ""
    course: str = ""
    result: Result | None = None
    #: A digest of the answer to each exercise. A mark lasts as long as its answer does.
    answers: dict[str, str] = {}
    #: Marks that were removed because the answer changed.
    lapsed: list[str] = []
    decisions: list[Decision] = []


def _path(course: Course, student: str) -> Path:
    return course.root / "records" / f"{student}.json"


def recorded_students(course: Course) -> list[str]:
    return sorted(path.stem for path in (course.root / "records").glob("[!.]*.json"))


def load_record(course: Course, student: str) -> Record:
    path = _path(course, student)
    try:
        return Record.model_validate_json(path.read_bytes()) if path.exists() else Record()
    except ValidationError as error:
        raise explain(path, error) from None


def save_record(course: Course, student: str, record: Record) -> None:
    write_file(_path(course, student), record.model_dump_json(indent=1).encode())


def handed_in(course: Course, student: str) -> tuple[HandedIn, str]:
    """A student's files and their digest. Files beside a missing assignment folder count too."""
    folder = course.folder("submitted", student)
    if not any(folder.glob("*")):
        folder = folder.parent
    handed = unpack(folder_entries(folder), course.settings.limits.submission_mb)
    return handed, handed.digest


def is_same(stored: str, inputs: str) -> bool:
    """Whether a stored digest is of these files. 1.0's left out all but the notebooks."""
    return stored in (inputs, inputs.partition("+")[0])


def why_no_score(course: Course, record: Record, inputs: str, is_stored: bool) -> str:
    """Empty if the stored result still holds for the files whose digest is `inputs`."""
    if not record.result or not is_stored:
        return "not graded yet: run `grader grade`, which also finds misnamed and nested files"
    if not is_same(record.inputs, inputs):
        return "the submission has changed since it was graded: run `grader grade`"
    if record.result.failure:
        return record.result.failure
    now = course.fingerprint if record.result.version else course.fingerprint_in_1_0
    if record.course != now:
        return "the tests or the settings have changed since it was graded: run `grader grade`"
    return ""
