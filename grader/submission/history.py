"""Every upload that a student has made, and the submission that they add up to.

history/ID/ has each file once, under its digest, and uploads.json says what each one was.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from assignment2.notebook.files import EXCHANGE_FILES, RECEIPT, HandedIn, digest
from assignment2.notebook.review import ReviewFlag, flag
from grader.course import Course
from grader.files import refuse_another_format, write_file
from grader.submission.rulings import Rulings

_FILE = "uploads.json"


class Collected(BaseModel):
    """What the LMS said about a submission."""

    #: What the LMS put before the file's name.
    prefix: str = ""
    #: Canvas's attachment id, which grows with each upload.
    attachment: int = 0
    late: bool = False
    notes: list[str] = []
    faults: list[ReviewFlag] = []
    #: The file that Canvas will take the feedback to be a new version of.
    file: str = ""
    #: Canvas's id for a student who was first collected anonymously.
    lms_id: str = ""
    #: The LMS gives times, but has given none for the latest version.
    is_undated: bool = False
    is_half_done: bool = False


class Upload(BaseModel):
    about: Collected = Collected()
    when: datetime | None = None
    #: When the download's own file was last changed. It tells a second collection of that file
    #: from a student who has gone back to their earlier work.
    stamp: int = 0
    #: The digest of each file.
    files: dict[str, str] = {}
    #: The notebook that a file is, where that is beyond doubt.
    copies: dict[str, str] = {}
    #: Those of them that are not just as they were handed out.
    begun: list[str] = []

    @property
    def work(self) -> dict[str, str]:
        return {name: file for name, file in self.files.items() if name not in EXCHANGE_FILES}


class History(BaseModel):
    format: Literal[2] = 2
    #: The oldest first.
    uploads: list[Upload] = []
    #: What we have put in submitted/. A file there that differs is a TA's repair.
    applied: dict[str, str] = {}
    collected: Collected = Collected()


class _Version(NamedTuple):
    upload: Upload
    name: str

    @property
    def digest(self) -> str:
        return self.upload.files[self.name]

    @property
    def notebook(self) -> str:
        return self.upload.copies.get(self.name, "")


def _folder(course: Course, student: str) -> Path:
    return course.root / "history" / student


def collected_students(course: Course) -> set[str]:
    return {path.parent.name for path in (course.root / "history").glob(f"*/{_FILE}")}


def load_history(course: Course, student: str) -> History | None:
    """One that is damaged has no uploads, so the next `collect` begins it again."""
    if not (path := _folder(course, student) / _FILE).exists():
        return None
    try:
        return History.model_validate_json(path.read_bytes())
    except ValidationError:
        refuse_another_format(path.read_bytes(), path, 2)
        course.set_aside(path)
        return History(collected=Collected(faults=[flag("history-damaged", student=student)]))


def load_collected(course: Course, student: str) -> Collected | None:
    history = load_history(course, student)
    return history.collected if history else None


def anonymous_ids(course: Course, others_than: Collection[str]) -> dict[str, str]:
    """The id under which each student was first collected, by the one that Canvas gave later."""
    found = {s: load_collected(course, s) for s in collected_students(course) - set(others_than)}
    return {about.lms_id: student for student, about in found.items() if about and about.lms_id}


def as_collected(course: Course, student: str, on_the_roster: Collection[str]) -> str:
    """The id that a student's work is kept under, given either of theirs."""
    if course.folder("submitted", student).is_dir():
        return student
    return anonymous_ids(course, on_the_roster).get(student, student)


class Earlier(NamedTuple):
    """A begun notebook that a later upload has replaced."""

    notebook: str
    when: datetime | None
    path: Path


def earlier_notebooks(course: Course, student: str) -> dict[str, Earlier]:
    """Return the notebooks that were replaced, by a name that no file of the submission has."""
    history, found = load_history(course, student) or History(), {}
    for upload in history.uploads:
        for name in (n for n in upload.begun if upload.files[n] not in history.applied.values()):
            path = _folder(course, student) / upload.files[name]
            key = f"history/{path.name[:6]}/{name}"
            found[key] = Earlier(upload.copies[name], upload.when, path)
    return found


def with_earlier(course: Course, student: str, handed: HandedIn, rulings: Rulings) -> HandedIn:
    """With any earlier notebook that a TA has said counts."""
    earlier = earlier_notebooks(course, student) if rulings.copies else {}
    chosen = {
        name: earlier[name].path.read_bytes() for name in rulings.copies.values() if name in earlier
    }
    return replace(handed, notebooks=handed.notebooks | chosen)


def keep_files(course: Course, student: str, files: Mapping[str, bytes]) -> dict[str, str]:
    """Return the digest of each."""
    digests = {name: digest(content) for name, content in files.items()}
    for name, content in files.items():
        if not (path := _folder(course, student) / digests[name]).exists():
            write_file(path, content)
    return digests


def _versions(uploads: Sequence[Upload]) -> dict[str, _Version]:
    """A notebook replaces every copy of that notebook, and any other file the one of its name."""
    current: dict[str, _Version] = {}
    for upload in uploads:
        before = current
        current = {n: v for n, v in before.items() if v.notebook not in upload.copies.values()}
        for name in upload.work:
            version = _Version(upload, name)
            while name in current and current[name].notebook:
                name = f"another {name}"
            is_unchanged = name in before and before[name].digest == version.digest
            current[name] = before[name] if is_unchanged else version
    return current


def _summary(
    uploads: Sequence[Upload], versions: Mapping[str, _Version]
) -> tuple[Upload, Collected]:
    """The last upload that changed the work, whose time counts, and what is to be said."""
    changing = [v.upload for name, v in versions.items() if name != RECEIPT]
    counted = [upload for upload in uploads if any(upload is each for each in changing)] or uploads
    last, latest = counted[-1], uploads[-1]
    abouts = [upload.about for upload in (*counted, latest)]
    about = latest.about.model_copy(update={"late": last.about.late})
    about.notes = [*dict.fromkeys(note for each in abouts for note in each.notes)]
    about.faults = [*dict.fromkeys(fault for each in abouts for fault in each.faults)]
    about.is_undated = last.about.is_undated or (not last.when and any(u.when for u in uploads))
    if latest.when and latest is not last:
        about.notes.append(f"handed in again, unchanged, on {latest.when:%Y-%m-%d %H:%M}")
    had = {upload.copies[name] for upload in uploads for name in upload.begun}
    has = {v.notebook for v in versions.values() if v.name in v.upload.begun}
    for name in sorted(had - has):
        about.faults.append(flag("resubmitted-blank", notebook=name))
    return last, about


def _save(course: Course, student: str, history: History) -> None:
    write_file(_folder(course, student) / _FILE, history.model_dump_json(indent=1).encode())


def _on_disk(path: Path) -> str:
    return digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else ""


def apply(course: Course, student: str, history: History) -> bool:
    """Change in submitted/ only what the uploads have changed. Return whether any work did."""
    folder, versions = course.folder("submitted", student), _versions(history.uploads)
    last, about = _summary(history.uploads, versions)
    wanted = {name: version.digest for name, version in versions.items()}
    wanted |= {name: last.files[name] for name in EXCHANGE_FILES if name in last.files}
    changed = [n for n in {**history.applied, **wanted} if history.applied.get(n) != wanted.get(n)]
    is_new_work = any(name not in EXCHANGE_FILES for name in changed)
    if changed:
        history.collected.is_half_done = True
        _save(course, student, history)
    superseded = course.root / "superseded" / student / digest(history.applied)
    for name in changed:
        path = folder / name
        for old in (path, *(folder / parent for parent in PurePosixPath(name).parents)):
            is_in_the_way = old.is_file() or old.is_symlink() or (old == path and old.exists())
            if is_in_the_way and _on_disk(old) != wanted.get(name):
                (kept := superseded / old.relative_to(folder)).parent.mkdir(
                    parents=True, exist_ok=True
                )
                old.replace(kept)
        if name in wanted:
            write_file(path, (_folder(course, student) / wanted[name]).read_bytes())
    history.applied, history.collected = wanted, about
    _save(course, student, history)
    return is_new_work


def add(history: History, upload: Upload, corrects_times: bool) -> Upload:
    """Put an upload in its place, and return it; or return the one that it is a repeat of."""
    uploads, attachment = history.uploads, upload.about.attachment

    def is_repeat(other: Upload) -> bool:
        if attachment and other.about.attachment:
            return attachment == other.about.attachment
        is_same_time = upload.when and upload.when == other.when
        is_still_it = other is uploads[-1] and not (upload.when and other.when)
        return bool(is_same_time or is_still_it or other.stamp == upload.stamp)

    known = next((u for u in reversed(uploads) if u.work == upload.work and is_repeat(u)), None)
    if upload.when and any(u.when == upload.when and u.work != upload.work for u in uploads):
        upload.when = None  # the roster is older than this upload, or newer
        upload.files.pop("timestamp.txt", None)
    if known:
        known.about = upload.about.model_copy(update={"is_undated": known.about.is_undated})
        if upload.when and (corrects_times or not known.when):
            known.when, known.files, known.about.is_undated = upload.when, upload.files, False
        return known

    def is_later(other: Upload) -> bool:
        if upload.when and other.when:
            return other.when > upload.when
        return 0 < attachment < other.about.attachment

    uploads.insert(next((i for i, u in enumerate(uploads) if is_later(u)), len(uploads)), upload)
    return upload
