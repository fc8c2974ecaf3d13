"""Each student's grading result, in records/ID.json, since nbgrader has no place for it."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from assignment2.notebook.files import HandedIn
from grader.common.files import refuse_another_format, write_file
from grader.course import Course
from grader.course.roster import Roster
from grader.execution.results import Result
from grader.submission.archives import folder_entries, unpack
from grader.submission.history import UploadInfo, collected_students, load_collected

NOT_GRADED = "not graded yet: run `grader grade`, which also finds misnamed and nested files"


class StudentRecord(BaseModel):
    """The result of grading one student, and digests that show whether it is up to date."""

    format: Literal[2] = 2
    #: What the LMS said about the submission, such as its time.
    collected: UploadInfo = UploadInfo()
    #: The digest (a hash) of the student's files when they were graded. If their files now have
    #: another, the result is out of date.
    inputs: str = ""
    #: `Course.fingerprint` at that time, which changes with the tests, points and settings.
    course: str = ""
    result: Result | None = None
    #: The digest of the answer to each exercise. Marks are stored against these digests.
    answers: dict[str, str] = {}
    #: Remarks for the staff, which outlast a regrade.
    staff_notes: list[str] = []
    #: True if the next `grader grade` must grade this again. The result counts until then.
    needs_a_run: bool = False
    #: A digest of the source notebooks that Formgrader's pages were rendered from.
    rendered_from: str = ""
    #: If a notebook was handed in twice, the file that a TA had chosen when this was graded.
    copies: dict[str, str] = {}
    #: True if the submission has a PDF or a photo, which may add to the typed answers.
    has_scans: bool = False
    #: The number of the handout version that the student worked on, or 0 if that is not known.
    handout: int = 0

    @property
    def is_graded(self) -> bool:
        return bool(self.result and not self.result.failure)


def name_of(roster: Roster | None, student: str, record: StudentRecord) -> str:
    """Return a student's name from the roster, or "" if the roster has none."""
    return roster.name(record.collected.lms_id or student) if roster else ""


def _path(course: Course, student: str) -> Path:
    return course.root / "records" / f"{student}.json"


def recorded_students(course: Course) -> list[str]:
    """Return the id of every student who has a record or has been collected, sorted."""
    graded = {path.stem for path in (course.root / "records").glob("[!.]*.json")}
    return sorted(graded | collected_students(course))


def load_record(course: Course, student: str) -> StudentRecord:
    """Return a student's record, or an empty one if they have not been graded.

    A damaged record is copied to backups/ and read as a failure, which `grader grade` repairs.
    """
    path = _path(course, student)
    try:
        record = (
            StudentRecord.model_validate_json(path.read_bytes())
            if path.exists()
            else StudentRecord()
        )
    except ValidationError:
        refuse_another_format(path.read_bytes(), path, 2)
        course.set_aside(path)
        failure = f"records/{path.name} is damaged: `grader grade` makes it again"
        record = StudentRecord(result=Result(failure=failure))
    record.collected = load_collected(course, student) or record.collected
    return record


def save_record(course: Course, student: str, record: StudentRecord) -> None:
    write_file(_path(course, student), record.model_dump_json(indent=1).encode())


def handed_in(course: Course, student: str) -> tuple[HandedIn, str]:
    """Return a student's submitted files and their digest.

    If the assignment's folder is missing or empty, the files beside that folder are used.
    """
    folder = course.folder("submitted", student)
    entries = folder_entries(folder)
    if not any(folder.glob("*")):
        names = (path.name for path in folder.parent.glob("*/"))
        others = tuple(f"{name}/" for name in names if course.is_another_assignment(name, student))
        entries = (e for e in folder_entries(folder.parent) if not e.name.startswith(others))
    handed = unpack(entries, course.settings.limits.submission_mb)
    return handed, handed.digest


def why_no_score(course: Course, record: StudentRecord, inputs: str) -> str:
    """Return why the stored result cannot give a score, or "" if it can.

    `inputs` is the digest of the student's files as they are now.
    """
    if not record.result:
        return NOT_GRADED
    if record.collected.is_half_done:
        return "`grader collect` was interrupted: run it again"
    if record.inputs and record.inputs != inputs:
        return "the submission has changed since it was graded: run `grader grade`"
    if record.result.failure:
        return record.result.failure
    if record.course != course.fingerprint:
        return "the tests or the settings have changed since it was graded: run `grader grade`"
    return ""
