"""Every upload that a student has made, and what the LMS said about each.

history/ID/N/ has the files of the Nth upload that we saw, and history/ID/N-original/ has the
archives that they came in. uploads.json lists the uploads in the order in which they were made.
`overlay` makes the submission from them.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from enum import StrEnum, auto
from pathlib import Path
from typing import Literal, NamedTuple

from dateutil import tz
from pydantic import BaseModel, ValidationError

from assignment2.exceptions import BadInput
from assignment2.notebook.files import EXCHANGE_FILES, HandedIn, digest
from assignment2.notebook.review import ReviewFlag, flag
from grader.common.files import refuse_another_format, write_file
from grader.common.times import in_zone, read_time
from grader.course import Course

_FILE = "uploads.json"
TIMESTAMP = "timestamp.txt"


class UploadInfo(BaseModel):
    """What the LMS said about an upload, or about the submission that the uploads add up to."""

    #: When it was handed in. The time has no zone if the LMS gave none.
    when: datetime | None = None
    #: What the LMS put before the file's name.
    prefix: str = ""
    #: Canvas's attachment id, which grows with each upload.
    attachment: int = 0
    #: Whether Canvas calls it late.
    late: bool = False
    #: True if it should have a time, and has none that can be trusted.
    is_undated: bool = False
    #: True if it has a timestamp.txt that the student could have written.
    has_own_timestamp: bool = False
    notes: list[str] = []
    faults: list[ReviewFlag] = []
    #: The file that Canvas will take the feedback to be a new version of.
    file: str = ""
    #: The roster's id for a student who was first collected under another.
    lms_id: str = ""

    # The remaining fields are only for a submission.
    #: True while submitted/ is being rewritten, so that an interrupted `collect` is noticed.
    is_half_done: bool = False
    #: A later upload than the one whose time counts, which may or may not change the grade.
    #: Its `file` names its files.
    later: "UploadInfo | None" = None
    #: The digest of the timestamp.txt that we wrote for nbgrader.
    timestamp: str = ""


class Change(StrEnum):
    """What an upload did to the submission that was there before it."""

    ANSWERS = auto()
    #: It left the answers alone, but has something that a TA might give points for.
    UNCLEAR = auto()
    NOTHING = auto()


class Upload(BaseModel):
    """The record of one upload: its files, and what the LMS said about it."""

    #: The name of its folder.
    number: int
    about: UploadInfo = UploadInfo()
    #: When the download's own file was last changed. It tells a second collection of that file
    #: from a student who has gone back to their earlier work.
    stamp: int = 0
    #: A digest of the download, if that is an archive, by which a copy of it is known.
    download: str = ""
    #: The digest of each file.
    files: dict[str, str] = {}
    #: By file, the notebook that it is a copy of, where that is certain.
    copies: dict[str, str] = {}
    #: The files in `copies` that differ from what was handed out.
    begun: list[str] = []
    #: The archives among its files, which could not be opened.
    unopened: list[str] = []
    #: None until it has been worked out.
    change: Change | None = None


class UploadHistory(BaseModel):
    """The contents of one student's uploads.json."""

    format: Literal[2] = 2
    #: The oldest first.
    uploads: list[Upload] = []
    #: The latest time at which the LMS has said that the student handed something in.
    last_seen: datetime | None = None
    #: The digest of each file that we put in submitted/. A file there that differs is a TA's
    #: repair.
    applied: dict[str, str] = {}
    collected: UploadInfo = UploadInfo()


def history_folder(course: Course, student: str) -> Path:
    return course.root / "history" / student


def upload_folder(course: Course, student: str, upload: Upload) -> Path:
    return history_folder(course, student) / str(upload.number)


def collected_students(course: Course) -> set[str]:
    return {path.parent.name for path in (course.root / "history").glob(f"*/{_FILE}")}


def load_history(course: Course, student: str) -> UploadHistory | None:
    """Return a student's upload history, or None if they have none.

    A damaged file is set aside and gives a history with no uploads, so the next `collect` begins it
    again.
    """
    if not (path := history_folder(course, student) / _FILE).exists():
        return None
    try:
        return UploadHistory.model_validate_json(path.read_bytes())
    except ValidationError:
        refuse_another_format(path.read_bytes(), path, 2)
        course.set_aside(path)
        return UploadHistory(
            collected=UploadInfo(faults=[flag("history-damaged", student=student)])
        )


def save_history(course: Course, student: str, history: UploadHistory) -> None:
    write_file(history_folder(course, student) / _FILE, history.model_dump_json(indent=1).encode())


def load_collected(course: Course, student: str) -> UploadInfo | None:
    """Return what is known of a student's submission, or None if it was never collected."""
    history = load_history(course, student)
    return history.collected if history else None


def keep_upload(
    course: Course,
    student: str,
    upload: Upload,
    files: Mapping[str, bytes],
    originals: Mapping[str, bytes],
) -> None:
    """Give a new upload a folder that no other has had, and put its files there."""
    upload.number = 1
    while (folder := upload_folder(course, student, upload)).exists():
        upload.number += 1
    folder.mkdir(parents=True)
    for name, content in files.items():
        write_file(folder / name, content)
    for name, content in originals.items():
        write_file(folder.with_name(f"{upload.number}-original") / name, content)


def read_timestamp(content: bytes) -> datetime | None:
    """Read nbgrader's timestamp.txt, which is in UTC unless it says otherwise.

    nbgrader's own reader is not used, because it takes an offset such as -05:00 to be UTC.
    """
    text = content.decode("utf-8-sig", errors="replace").strip()[:100]
    clock, _, name = text.rpartition(" ")
    zone = tz.gettz(name) if re.fullmatch(r"[A-Z]{3,4}|[A-Z]\w+/[\w/]+", name) else None
    try:
        when = read_time(clock if zone else text) if text else None
    except BadInput as error:
        raise BadInput(f"{TIMESTAMP}: {error}") from None
    return when and in_zone(when, zone).astimezone(UTC)


def with_timestamp_file(course: Course, student: str, about: UploadInfo) -> UploadInfo:
    """Return `about`, or else what timestamp.txt says if nbgrader's exchange or a TA wrote that.

    In a student's git clone the file is not trusted, and the submission counts as undated.
    """
    path = course.folder("submitted", student) / TIMESTAMP
    if not path.is_file() or digest(content := path.read_bytes()) == about.timestamp:
        return about
    if any((folder / ".git").exists() for folder in path.parents[:2]):  # it is the student's clone
        return UploadInfo(is_undated=True, has_own_timestamp=True)
    return UploadInfo(when=when) if (when := read_timestamp(content)) else about


def first_ids(course: Course, others_than: Collection[str]) -> dict[str, str]:
    """Map each student's id on the roster to the different id that they were first collected under.

    They differ after Canvas's anonymous grading, and if a download was collected with no roster.
    """
    found = {s: load_collected(course, s) for s in collected_students(course) - set(others_than)}
    return {about.lms_id: student for student, about in found.items() if about and about.lms_id}


def as_collected(course: Course, student: str, on_the_roster: Collection[str]) -> str:
    """Return the id that a student's work is kept under, given that id or the roster's."""
    if course.folder("submitted", student).is_dir():
        return student
    return first_ids(course, on_the_roster).get(student, student)


class EarlierNotebook(NamedTuple):
    """A started notebook that a later upload has replaced."""

    notebook: str
    when: datetime | None
    path: Path


def earlier_notebooks(course: Course, student: str) -> dict[str, EarlierNotebook]:
    """Return the notebooks that were replaced, by a name that no file of the submission has."""
    history, found = load_history(course, student) or UploadHistory(), {}
    for upload in history.uploads:
        for name in (n for n in upload.begun if upload.files[n] not in history.applied.values()):
            path = upload_folder(course, student, upload) / name
            key = f"history/{upload.files[name][:6]}/{name}"
            found[key] = EarlierNotebook(upload.copies[name], upload.about.when, path)
    return found


def with_earlier(
    course: Course, student: str, handed: HandedIn, copies: Mapping[str, str]
) -> HandedIn:
    """Return `handed` with any replaced notebook that a TA has chosen to grade, in `copies`."""
    earlier = earlier_notebooks(course, student) if copies else {}
    chosen = {name: earlier[name].path.read_bytes() for name in copies.values() if name in earlier}
    return replace(handed, notebooks=handed.notebooks | chosen)


def student_files(files: Mapping[str, str]) -> dict[str, str]:
    """Return these files without those that nbgrader's exchange adds to a submission."""
    return {name: file for name, file in files.items() if name not in EXCHANGE_FILES}
