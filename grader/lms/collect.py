"""From an LMS download to submitted/STUDENT/assignment2/."""

import re
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

from dateutil import parser as dates

from assignment2.exceptions import BadInput
from assignment2.runtime.copies import evidence, read_notebook_bytes
from assignment2.runtime.files import EXCHANGE_FILES, Entry, digest, read_small
from grader.course import NAME, Course
from grader.files import write_file
from grader.lms import canvas, moodle
from grader.lms.common import Aliases, Placed, student_called
from grader.roster import Roster, fold, read_roster, saved_roster
from grader.scores.lateness import submitted_at
from grader.scores.records import Collected, load_record, save_record
from grader.submission.archives import folder_entries, unpack, zip_entries

LARGEST_DOWNLOAD_GB = 20


@dataclass
class Collection:
    #: For each student: new, replaced, unchanged, older (than what we have) or refused.
    outcomes: dict[str, str] = field(default_factory=dict)
    #: (file, cause)
    unplaced: list[tuple[str, str]] = field(default_factory=list)
    nothing: list[str] = field(default_factory=list)
    untimed: int = 0


def place(path: str, lms: str, aliases: Aliases, notebooks: Iterable[str]) -> Placed:
    """`lms` and `aliases` come from the roster, if there is one. Raises if there is no owner."""
    top, _, rest = path.partition("/")
    if placed := moodle.place(path, lms, aliases):
        return placed
    if rest:
        return Placed(student_called(top, aliases), rest, f"{top}/")
    if placed := canvas.place(top, aliases, notebooks):
        return placed
    stem, _, extension = top.rpartition(".")
    if extension.lower() != "zip":
        raise BadInput("its name does not say whose it is")
    return Placed(student_called(stem, aliases), top, f"{stem}/")


def _entries(source: Path, roster: Roster | None) -> list[Entry]:
    if not source.exists():
        raise BadInput(f"{source}: no such file or folder")
    entries = list(folder_entries(source)) if source.is_dir() else zip_entries(source, str(source))
    if sum(entry.size for entry in entries) > LARGEST_DOWNLOAD_GB * 2**30:
        raise BadInput(f"{source}: refused, because it holds over {LARGEST_DOWNLOAD_GB} GB")
    # Zipping a folder again puts everything under one more level.
    paths = [entry.name.split("/") for entry in entries]
    if len({path[0] for path in paths}) == 1 and min(map(len, paths)) > 1:
        top, inside = paths[0][0], {path[1] for path in paths}
        has_our_names = any(re.match(r"\d+_\D|assignment2$", name) for name in inside)
        is_one_student = len(inside) == 1 or has_our_names
        wrapped = fold(top) not in roster.aliases() if roster else not is_one_student
        if wrapped and "_assignsubmission_" not in top:
            return [replace(entry, name=entry.name.partition("/")[2]) for entry in entries]
    return entries


def _roster_time(course: Course, roster: Roster | None, student: str) -> datetime | None:
    """A time with no zone is taken to be in the due date's."""
    if not roster or student not in roster.students or not course.settings.due:
        return None
    if not (text := roster.time(student)):
        return None
    where = f"{roster.path}, line {roster.lines[student]}"
    try:
        defaults = (datetime(2000, 1, 1), datetime(2004, 3, 2, 1))
        readings = {
            dates.parse(text, default=default, dayfirst=day_first and not re.match(r"\d{4}", text))
            for default, day_first in zip(defaults, (False, True), strict=True)
        }
    except (ValueError, OverflowError):
        raise BadInput(f"{where}: {text!r} is not a date; write it as 2027-03-01 23:59") from None
    if len(readings) > 1:
        raise BadInput(f"{where}: {text!r} is ambiguous or partial; write it as 2027-03-01 23:59")
    (when,) = readings
    return when if when.tzinfo else when.replace(tzinfo=course.settings.due.tzinfo)


def _own_files(own: list[tuple[Placed, Entry]], limit_mb: int) -> dict[str, bytes]:
    """The small files beside the notebooks. Of two uploads of one, the later counts."""
    found = []
    for upload in sorted({placed.attachment for placed, _ in own}, reverse=True):
        entries = [replace(e, name=p.file) for p, e in own if p.attachment == upload]
        for name, content in unpack(entries, limit_mb).files.items():
            is_renamed = upload and any(entry.name == name for entry in entries)
            names = [name, canvas.AGAIN.sub("", name)] if is_renamed else [name]
            found += [Entry(each, len(content), content.__bytes__) for each in names]
    return read_small(found)


def _gather(course: Course, own: list[tuple[Placed, Entry]]) -> tuple[dict[str, bytes], Collected]:
    """A student's files, with the assignment's names for notebooks that are beyond doubt."""
    newest = max((placed for placed, _ in own), key=lambda placed: placed.attachment)
    about = Collected(prefix=newest.prefix, attachment=newest.attachment, late=newest.late)
    uploads = {(f"{p.attachment}:" if p.attachment else "") + p.file: (p, e) for p, e in own}
    entries = [replace(entry, name=name) for name, (_, entry) in uploads.items()]
    handed = unpack(entries, course.settings.limits.submission_mb)
    about.faults = handed.faults
    if not handed.notebooks and not handed.faults:
        about.faults = [f"no notebook among {', '.join(p.file for p, _ in own[:5])}"]

    versions = defaultdict(list)
    for name, content in handed.notebooks.items():
        upload, file = re.fullmatch(r"(?:(\d+):)?(.*)", name, re.S).groups()  # type: ignore[union-attr]
        base = canvas.AGAIN.sub("", PurePosixPath(file).name) if upload else file
        versions[base].append((int(upload or 0), file, content))
    kept = []
    for same in versions.values():
        latest = max(upload for upload, _, _ in same)
        kept += [(file, content) for upload, file, content in same if upload == latest]
        about.notes += [f"ignored an earlier upload, {f}" for u, f, _ in same if u < latest]

    def which(file: str, content: bytes) -> str:
        try:
            found = evidence(course.masters, file, read_notebook_bytes(file, content))
        except BadInput:
            return ""
        return max(found, key=found.__getitem__, default="")

    names, files = [which(*pair) for pair in kept], {}
    for name, (file, content) in zip(names, kept, strict=True):
        target = PurePosixPath(file).name.rstrip("+")[-120:]
        if name and Counter(names)[name] == 1 and target != f"{name}.ipynb":
            about.notes.append(f"read {file} as {name}.ipynb")
            target = f"{name}.ipynb"
        while target in files:
            target = f"another {target}"
        files[target] = content
    if files:
        files |= _own_files(own, course.settings.limits.submission_mb)
    # Only in a folder that nbgrader collected; inside a student's own zip, the time is a claim.
    for placed, entry in own:
        trusted = placed.prefix.endswith("/") and "_assignsubmission_" not in placed.prefix
        name = placed.file.removeprefix(f"{NAME}/")
        if trusted and entry.read and name in EXCHANGE_FILES:
            files[name] = entry.read()
    return files, about


def _put(
    course: Course, student: str, files: dict[str, bytes], about: Collected, when: datetime | None
) -> str:
    folder, record = course.folder("submitted", student), load_record(course, student)
    if when:
        files["timestamp.txt"] = f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC".encode()
    old = {e.name: e.read() for e in folder_entries(folder) if e.read}
    answers = {name: files[name] for name in files if name not in EXCHANGE_FILES}
    old_answers = {name: old[name] for name in old if name not in EXCHANGE_FILES}
    known = submitted_at(course, student) if when else None
    earlier = when and known and when < known and answers != old_answers
    if 0 < about.attachment < record.collected.attachment or earlier:
        return "older"
    record.collected = about
    outcome = "refused" if not answers else "unchanged" if answers == old_answers else "new"
    if outcome == "new" and old:
        outcome, keep = "replaced", course.root / "superseded" / student / digest(old)
        shutil.copytree(folder, keep, symlinks=True, dirs_exist_ok=True)
        shutil.rmtree(folder)
    for name, content in files.items() if answers else ():
        if outcome != "unchanged" or old.get(name) != content:
            write_file(folder / name, content)
    save_record(course, student, record)
    return outcome


def collect(course: Course, source: Path, roster_file: Path | None = None) -> Collection:
    """Safe to repeat. A submission that is replaced is kept under superseded/."""
    roster = read_roster(roster_file) if roster_file else saved_roster(course)
    aliases, done = roster.aliases() if roster else None, Collection()
    by_student = defaultdict(list)
    for entry in _entries(source, roster):
        try:
            placed = place(entry.name, roster.lms if roster else "", aliases, course.masters)
            by_student[placed.student].append((placed, entry))
        except BadInput as error:
            done.unplaced.append((entry.name, str(error)))
    times = {student: _roster_time(course, roster, student) for student in by_student}
    with course.writing():
        if roster_file:
            write_file(course.root / "roster.csv", roster_file.read_bytes())
        for student, own in sorted(by_student.items()):
            files, about = _gather(course, own)
            done.outcomes[student] = _put(course, student, files, about, times[student])
            done.unplaced += [(about.prefix.rstrip("/_"), fault) for fault in about.faults]
            done.untimed += "timestamp.txt" not in files
    if roster:
        done.nothing = sorted(roster.students.keys() - {*course.students(), *by_student})
    return done
