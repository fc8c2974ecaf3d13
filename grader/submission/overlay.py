"""Combining a student's uploads into one submission, and finding the upload whose time counts.

Each upload is laid over those before it. A notebook replaces every copy of that notebook, and any
other file replaces the one of its name. Only what that changes is written to submitted/, so a TA's
repair there stays until the student changes the same file.
"""

from collections.abc import Mapping, Sequence
from datetime import UTC
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from assignment2.exceptions import listed
from assignment2.notebook.files import EXCHANGE_FILES, RECEIPT, FileEntry, digest
from assignment2.notebook.review import flag
from assignment2.notebook.uses import files_used
from grader.common.files import write_file
from grader.common.times import in_words, in_zone
from grader.course import Course
from grader.submission.archives import unpack
from grader.submission.history import (
    TIMESTAMP,
    Change,
    Upload,
    UploadHistory,
    UploadInfo,
    save_history,
    upload_folder,
)
from grader.submission.parsed import parse_submission


class _Version(NamedTuple):
    """One file of one upload."""

    upload: Upload
    name: str

    @property
    def digest(self) -> str:
        return self.upload.files[self.name]

    @property
    def notebook(self) -> str:
        return self.upload.copies.get(self.name, "")

    def read(self, course: Course, student: str) -> bytes:
        return (upload_folder(course, student, self.upload) / self.name).read_bytes()


def _overlay(uploads: Sequence[Upload]) -> dict[str, _Version]:
    """Return the files that remain, by name, when each upload is laid over those before it."""
    current: dict[str, _Version] = {}
    for upload in uploads:
        before = current
        current = {n: v for n, v in before.items() if v.notebook not in upload.copies.values()}
        if upload.copies:  # an archive that could not be opened gives way to one that could
            current = {n: v for n, v in current.items() if v.name not in v.upload.unopened}
        for name in upload.files:
            version = _Version(upload, name)
            while name in current and current[name].notebook:
                name = f"another {name}"
            is_unchanged = name in before and before[name].digest == version.digest
            current[name] = before[name] if is_unchanged else version
    return current


def _what_is_graded(
    course: Course, student: str, versions: Mapping[str, _Version]
) -> tuple[object, object]:
    """Return the answers in these files, and whatever else in them might move a point."""
    contents = {name: version.read(course, student) for name, version in versions.items()}
    entries = [FileEntry(name, len(c), c.__bytes__) for name, c in sorted(contents.items())]
    handed = unpack(entries, course.settings.limits.submission_mb)
    parsed = parse_submission(course.assignment, handed)
    code = [statement for script in parsed.scripts.values() for statement in script.own]
    own = [FileEntry(name, 0, content.__bytes__) for name, content in handed.files.items()]
    # After the + in an answer's digest comes the other material that its marker is shown.
    answers = [
        {exercise: key.partition("+")[0] for exercise, key in parsed.digests.items()},
        [picture.name for written in parsed.written.values() for picture in written.pictures],
        parsed.name_in_use,
    ]
    data = {entry.name: handed.files[entry.name] for entry in files_used(code, own)}
    return answers, [parsed.digests, [s.code for s in code], data, set(parsed.review)]


def _change(course: Course, student: str, uploads: Sequence[Upload]) -> Change:
    """Work out what the last of these uploads did."""
    before, after = _overlay(uploads[:-1]), _overlay(uploads)
    faults = uploads[-1].about.faults
    if not any(v.upload is uploads[-1] and name != RECEIPT for name, v in after.items()):
        return Change.UNCLEAR if faults else Change.NOTHING
    old, new = (_what_is_graded(course, student, versions) for versions in (before, after))
    if old[0] != new[0]:
        return Change.ANSWERS
    return Change.UNCLEAR if faults or old[1] != new[1] else Change.NOTHING


def deciding_uploads(
    course: Course, student: str, uploads: Sequence[Upload]
) -> tuple[Upload, Upload | None]:
    """Return the last upload that changed an answer, and the last unclear one after that."""
    unclear = None
    for count in range(len(uploads), 1, -1):
        upload = uploads[count - 1]
        upload.change = upload.change or _change(course, student, uploads[:count])
        if upload.change is Change.ANSWERS:
            return upload, unclear
        unclear = unclear or (upload if upload.change is Change.UNCLEAR else None)
    return uploads[0], unclear


def time_of_the_submission(
    course: Course, student: str, history: UploadHistory
) -> dict[str, object]:
    """Return the fields of a submission's `UploadInfo` that its lateness is worked out from."""
    counted, unclear = deciding_uploads(course, student, history.uploads)
    any_is_dated = any(upload.about.when for upload in history.uploads)

    def timing(about: UploadInfo) -> dict[str, object]:
        fields = about.model_dump(include={"when", "late", "has_own_timestamp"})
        return fields | {"is_undated": not about.when and (about.is_undated or any_is_dated)}

    if not unclear:
        return timing(counted.about) | {"later": None}
    later = UploadInfo(attachment=unclear.about.attachment, file=listed([*unclear.files]))
    return timing(counted.about) | {"later": later.model_copy(update=timing(unclear.about))}


def _summary(
    course: Course, student: str, history: UploadHistory, versions: Mapping[str, _Version]
) -> UploadInfo:
    """Return the time, notes and review flags of the submission that the uploads add up to."""
    uploads, latest, zone = history.uploads, history.uploads[-1], course.settings.zone
    about = latest.about.model_copy(update=time_of_the_submission(course, student, history))
    in_use = {version.upload.number for version in versions.values()}
    abouts = [upload.about for upload in uploads if upload.number in in_use or upload is latest]
    about.notes = [*dict.fromkeys(note for each in abouts for note in each.notes)]
    about.faults = [*dict.fromkeys(fault for each in abouts for fault in each.faults)]
    if latest.change is Change.NOTHING and (when := latest.about.when):
        again = in_words(in_zone(when, zone))
        about.notes.append(f"handed in again on {again}, with no change to an answer")
    for name in (name for upload in uploads for name in upload.unopened if name not in versions):
        about.notes.append(f"{name} could not be opened, and a later upload took its place")
    had = {upload.copies[name] for upload in uploads for name in upload.begun}
    has = {v.notebook for v in versions.values() if v.name in v.upload.begun}
    about.faults += [flag("resubmitted-blank", notebook=name) for name in sorted(had - has)]
    known = [in_zone(upload.about.when, zone) for upload in uploads if upload.about.when]
    if history.last_seen and known and (seen := in_zone(history.last_seen, zone)) not in known:
        about.faults.append(flag("time-changed", new=in_words(seen), old=in_words(max(known))))
    return about


def _on_disk(path: Path) -> str:
    return digest(path.read_bytes()) if path.is_file() and not path.is_symlink() else ""


def _make_room(folder: Path, name: str, wanted: str | None, superseded: Path) -> None:
    """Move to `superseded` whatever is at a file's path, or blocks a folder above it."""
    path = folder / name
    for old in (path, *(folder / parent for parent in PurePosixPath(name).parents)):
        is_in_the_way = old.is_file() or old.is_symlink() or (old == path and old.exists())
        if is_in_the_way and _on_disk(old) != wanted:
            (kept := superseded / old.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            old.replace(kept)


def write_submission(course: Course, student: str, history: UploadHistory) -> bool:
    """Bring submitted/ and the history up to date. Return whether any of the work changed."""
    folder, versions = course.folder("submitted", student), _overlay(history.uploads)
    about = _summary(course, student, history, versions)
    wanted, timestamp = {name: version.digest for name, version in versions.items()}, b""
    if about.when:
        utc = in_zone(about.when, course.settings.zone).astimezone(UTC)
        timestamp = f"{utc:%Y-%m-%d %H:%M:%S.%f} UTC".encode()
        about.timestamp = wanted[TIMESTAMP] = digest(timestamp)
    changed = [n for n in {**history.applied, **wanted} if history.applied.get(n) != wanted.get(n)]
    if changed:
        history.collected.is_half_done = True
        save_history(course, student, history)
    superseded = course.root / "superseded" / student / digest(history.applied)
    for name in changed:
        _make_room(folder, name, wanted.get(name), superseded)
        if name in wanted:
            content = versions[name].read(course, student) if name in versions else timestamp
            write_file(folder / name, content)
    history.applied, history.collected = wanted, about
    save_history(course, student, history)
    return any(name not in EXCHANGE_FILES for name in changed)
