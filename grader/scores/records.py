"""One JSON file a student, for what nbgrader's gradebook has no field for."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from assignment2.runtime.files import HandedIn
from grader.course import Course
from grader.execution.results import Result
from grader.files import is_later_format, write_file
from grader.settings import explain
from grader.submission.archives import folder_entries, unpack
from grader.submission.history import Collected, collected_students, load_collected
from grader.submission.rulings import Rulings

NOT_GRADED = "not graded yet: run `grader grade`, which also finds misnamed and nested files"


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
    #: A digest of the answer to each exercise, which is what a mark belongs to.
    answers: dict[str, str] = {}
    #: 1.0 kept these two here. They are in the log now.
    lapsed: list[str] = []
    decisions: list[Decision] = []
    #: A digest of the masters that Formgrader's pages were drawn from. 1.0 recorded none.
    drawn: str = ""
    #: Those that it was read with.
    rulings: Rulings = Rulings()
    #: The number of the handout that it was done on. 0 if that is not known.
    handout: int = 0

    @property
    def is_graded(self) -> bool:
        return bool(self.result and not self.result.failure)


def _path(course: Course, student: str) -> Path:
    return course.root / "records" / f"{student}.json"


def recorded_students(course: Course) -> list[str]:
    graded = {path.stem for path in (course.root / "records").glob("[!.]*.json")}
    return sorted(graded | collected_students(course))


def load_record(course: Course, student: str) -> Record:
    """One that is damaged reads as a failure, which the next run puts right."""
    path = _path(course, student)
    try:
        record = Record.model_validate_json(path.read_bytes()) if path.exists() else Record()
    except ValidationError as error:
        if is_later_format(path.read_bytes()):
            raise explain(path, error) from None
        course.set_aside(path)
        failure = f"records/{path.name} is damaged: `grader grade` makes it again"
        record = Record(result=Result(failure=failure))
    record.collected = load_collected(course, student) or record.collected
    return record


def save_record(course: Course, student: str, record: Record) -> None:
    write_file(_path(course, student), record.model_dump_json(indent=1).encode())


def handed_in(course: Course, student: str) -> tuple[HandedIn, str]:
    """A student's files and their digest. Files beside a missing assignment folder count too."""
    folder = course.folder("submitted", student)
    entries = folder_entries(folder)
    if not any(folder.glob("*")):
        names = (path.name for path in folder.parent.glob("*/"))
        others = tuple(f"{name}/" for name in names if course.is_another_assignment(name, student))
        entries = (e for e in folder_entries(folder.parent) if not e.name.startswith(others))
    handed = unpack(entries, course.settings.limits.submission_mb)
    return handed, handed.digest


def is_same(stored: str, inputs: str) -> bool:
    """Whether a stored digest is of these files. 1.0's left out all but the notebooks."""
    return stored in (inputs, inputs.partition("+")[0])


def why_no_score(course: Course, record: Record, inputs: str, is_stored: bool) -> str:
    """Empty if the stored result still holds for the files whose digest is `inputs`."""
    if not record.result or not is_stored:
        return NOT_GRADED
    if record.collected.is_half_done:
        return "`grader collect` was interrupted: run it again"
    if record.inputs and not is_same(record.inputs, inputs):
        return "the submission has changed since it was graded: run `grader grade`"
    if record.result.failure:
        return record.result.failure
    is_1_0 = not record.result.version and not record.drawn
    if record.course != (course.fingerprint_in_1_0 if is_1_0 else course.fingerprint):
        return "the tests or the settings have changed since it was graded: run `grader grade`"
    return ""
