"""From an LMS download to submitted/STUDENT/assignment2/."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.notebook.files import NOTEBOOK, Entry
from grader.course import Course
from grader.files import write_file
from grader.lms import canvas
from grader.lms.common import Placed
from grader.lms.downloads import by_student, read_download
from grader.lms.uploads import as_upload, batches, named
from grader.roster import Roster, read_roster, saved_roster
from grader.scores import partners
from grader.scores.lateness import read_timestamp
from grader.scores.records import load_record
from grader.submission import history as histories
from grader.submission.archives import folder_entries
from grader.submission.history import Collected, History, Upload
from grader.submission.review import describe


@dataclass
class Collection:
    #: For each student: new, replaced, unchanged, older (than what we have) or refused.
    outcomes: dict[str, str] = field(default_factory=dict)
    #: (file, cause)
    unplaced: list[tuple[str, str]] = field(default_factory=list)
    nothing: list[str] = field(default_factory=list)
    untimed: int = 0
    notes: list[str] = field(default_factory=list)


def _time_in(files: dict[str, bytes]) -> datetime | None:
    with suppress(BadInput):
        return read_timestamp(files.get("timestamp.txt", b""))
    return None


def _history(course: Course, student: str) -> History:
    """What was there before there was a history is its first upload."""
    known = histories.load_history(course, student)
    if known and known.uploads:
        if not any(course.folder("submitted", student).glob("*")):  # removed, to start again
            known.applied = {}
        return known
    files = {
        e.name: e.read() for e in folder_entries(course.folder("submitted", student)) if e.read
    }
    if not files:
        return History()
    first = as_upload(
        course, student, files, Collected() if known else load_record(course, student).collected
    )
    first.when = _time_in(files)
    return History(uploads=[first], applied=first.files)


def _stamp(source: Path, own: list[tuple[Placed, Entry]]) -> int:
    """A file's time of change, or that of the zip which it is in."""
    paths = ([source / entry.name, *(source / entry.name).parents] for _, entry in own)
    return max(next(p for p in around if p.exists()).stat().st_mtime_ns for around in paths)


def _is_the_source_of(first: Upload, upload: Upload) -> bool:
    """True if `first` was found in submitted/ with no history, and its notebooks are `upload`'s.

    The two are then one upload, and whatever else `upload` has is added without changing its time.
    """
    notebooks = {name: file for name, file in upload.files.items() if NOTEBOOK.search(name)}
    has_the_same = notebooks and notebooks.items() <= first.files.items()
    is_same = first.about.attachment == upload.about.attachment > 0
    return not first.stamp and bool(is_same or (has_the_same and first.when == upload.when))


def _put(course: Course, student: str, uploads: list[Upload], corrects_times: bool) -> str:
    history, upload = _history(course, student), uploads[-1]
    had_work, count = any(each.work for each in history.uploads), len(history.uploads)
    if len(history.uploads) == 1 and _is_the_source_of(first := history.uploads[0], upload):
        dropped = {name: f for name, f in upload.files.items() if not NOTEBOOK.search(name)}
        first.files, first.about = dropped | first.files, upload.about
        upload = first
    else:
        upload = [histories.add(history, each, corrects_times) for each in uploads][-1]
    is_older = upload is not history.uploads[-1] and len(history.uploads) > 1
    if histories.apply(course, student, history):
        return "replaced" if had_work else "new"
    if not upload.work:
        return "refused"
    return "older" if is_older and count else "unchanged"


def _anonymous_ids(course: Course, owned: dict[str, list[tuple[Placed, Entry]]]) -> dict[str, str]:
    """The id under which each student was graded anonymously. Their attachments' ids tell."""
    ids, attachments = (
        {},
        {p.attachment: s for s, own in owned.items() for p, _ in own if p.attachment},
    )
    for anonymous in filter(canvas.is_anonymous, histories.collected_students(course)):
        history = histories.load_history(course, anonymous) or History()
        known = [attachments.get(upload.about.attachment) for upload in history.uploads]
        for student in filter(None, [history.collected.lms_id, *known]):
            ids[student] = anonymous
    return {student: anonymous for student, anonymous in ids.items() if student != anonymous}


def _times(
    course: Course, roster: Roster | None, students: list[str]
) -> dict[str, datetime | None]:
    if not roster or not course.settings.due:
        return {}
    return {
        s: roster.submitted_at(s, course.settings.due) for s in students if s in roster.students
    }


def collect(
    course: Course, source: Path, roster_file: Path | None = None, groups_file: Path | None = None
) -> Collection:
    """Safe to repeat. A file that is replaced is kept under superseded/."""
    roster = read_roster(roster_file) if roster_file else saved_roster(course)
    if groups_file:
        partners.read_partners(course, roster, groups_file)  # so that a faulty one is not saved
    entries, outside = read_download(source, roster)
    owned, unplaced = by_student(entries, roster, course.masters)
    done = Collection(unplaced=[(name, "it is outside the class's folder") for name in outside])
    done.unplaced += unplaced
    times, anonymous = _times(course, roster, list(owned)), _anonymous_ids(course, owned)
    is_moodle = bool(roster and roster.lms == "moodle" and times)
    with course.writing():
        for saved, file in (
            (course.roster_file, roster_file),
            (course.root / partners.FILE, groups_file),
        ):
            if file:
                write_file(saved, file.read_bytes())
        for label, own in sorted(owned.items()):
            student, uploads = anonymous.get(label, label), []
            for batch in batches(course, own):
                files = named(course, batch)
                if when := times.get(label) if batch.about.prefix else None:
                    text = f"{when.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f} UTC"
                    files["timestamp.txt"] = text.encode()
                batch.about.lms_id = label if label != student else ""
                batch.about.is_undated = is_moodle and not when
                uploads.append(upload := as_upload(course, student, files, batch.about))
                upload.when, upload.stamp = _time_in(files), _stamp(source, own)
            done.outcomes[student] = _put(course, student, uploads, bool(roster_file))
            prefix = upload.about.prefix.rstrip("/_")
            done.unplaced += [(prefix, cause) for cause in describe(upload.about.faults)]
            done.untimed += not upload.when
            if not batch.notebooks and batch.others:
                done.notes.append(
                    f"no notebook from {student}, only {', '.join([*batch.others][:5])}"
                )
    groups, here = partners.groups_in(course, roster), {*course.students(), *owned, *anonymous}
    if sizes := Counter(len(group.members) for group in set(groups.values())):
        counts = ", ".join(f"{count} with {size} members" for size, count in sorted(sizes.items()))
        done.notes.append(f"Groups that hand in together: {counts}.")
    if any(map(canvas.is_anonymous, owned)):
        done.notes.append(canvas.ANONYMOUS_ADVICE)
    elif roster:
        here |= {s for s, group in groups.items() if here & set(group.members)}
        done.nothing = sorted(roster.students.keys() - here)
    return done
