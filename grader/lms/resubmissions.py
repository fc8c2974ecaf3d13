"""Adding a download's uploads to one student's history, in order and without repeats."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

from assignment2.exceptions import BadInput
from assignment2.notebook.files import NOTEBOOK, digest
from grader.common.files import write_file
from grader.common.times import in_zone
from grader.course import Course
from grader.lms.canvas_api import CanvasTimes
from grader.lms.uploads import UnpackedUpload, as_upload, files_by_final_name
from grader.scores.records import load_record
from grader.submission.archives import folder_entries
from grader.submission.history import (
    TIMESTAMP,
    Upload,
    UploadHistory,
    UploadInfo,
    keep_upload,
    load_history,
    student_files,
    upload_folder,
    with_timestamp_file,
)


def _history_so_far(course: Course, student: str) -> UploadHistory:
    """Load a student's history. If there is none, their submitted/ folder is the first upload."""
    known, folder = load_history(course, student), course.folder("submitted", student)
    if known and known.uploads:
        if not any(folder.glob("*")):  # a TA has removed it, to start again
            known.applied = {}
        return known
    if not (files := {e.name: e.read() for e in folder_entries(folder) if e.read}):
        return UploadHistory()
    applied = {name: digest(content) for name, content in files.items()}
    about = UploadInfo() if known else load_record(course, student).collected
    with suppress(BadInput):
        about.when = with_timestamp_file(course, student, about).when
    files.pop(TIMESTAMP, None)
    keep_upload(course, student, first := as_upload(course, files, about), files, {})
    return UploadHistory(uploads=[first], applied=applied)


@dataclass
class Resubmissions:
    """A student's history, while `collect` adds to it."""

    course: Course
    student: str
    history: UploadHistory

    @classmethod
    def of(cls, course: Course, student: str) -> "Resubmissions":
        return cls(course, student, _history_so_far(course, student))

    def _moment(self, when: datetime | None) -> datetime | None:
        return when and in_zone(when, self.course.settings.zone).astimezone(UTC)

    def _time_of(self, upload: Upload) -> datetime | None:
        return self._moment(upload.about.when)

    def _is_a_repeat(self, new: Upload, old: Upload, is_timed_by_roster: bool) -> bool:
        """True if `new` is `old` collected again, and not the same files handed in again."""
        if student_files(new.files) != student_files(old.files):
            return False
        if new.about.attachment and old.about.attachment:
            return new.about.attachment == old.about.attachment
        is_last, times = old is self.history.uploads[-1], {*map(self._time_of, (new, old))}
        if None not in times and (len(times) == 1 or not is_timed_by_roster):
            return len(times) == 1
        is_a_copy = bool(new.download) and new.download == old.download
        return new.stamp == old.stamp or (is_last and (None in times or is_a_copy))

    def _was_found_in_submitted(self, upload: Upload) -> bool:
        """True if this is the only upload so far, which was found in submitted/ uncollected."""
        if len(self.history.uploads) != 1 or (first := self.history.uploads[0]).stamp:
            return False
        notebooks = {name: file for name, file in upload.files.items() if NOTEBOOK.search(name)}
        has_the_same = notebooks and notebooks.items() <= first.files.items()
        is_same = first.about.attachment == upload.about.attachment > 0
        return is_same or bool(has_the_same and self._time_of(first) == self._time_of(upload))

    def _insert(self, upload: Upload) -> None:
        """Insert an upload in order of time, and clear `change` from there on."""

        def is_later(other: Upload) -> bool:
            ours, theirs = self._time_of(upload), self._time_of(other)
            if ours and theirs:
                return theirs > ours
            return 0 < upload.about.attachment < other.about.attachment

        uploads = self.history.uploads
        place = next((i for i, other in enumerate(uploads) if is_later(other)), len(uploads))
        uploads.insert(place, upload)
        for each in uploads[place:]:
            each.change = None

    def add(
        self, batch: UnpackedUpload, source: tuple[int, str], listed: datetime | None
    ) -> Upload:
        """Store an upload, and return it. If it repeats an earlier upload, return that one.

        `source` gives the upload's `stamp` and `download`. `listed` is the roster's time. That is
        for the latest upload when the roster was made, which may not be this one.
        """
        files, uploads = files_by_final_name(self.course, batch), self.history.uploads
        new = as_upload(self.course, files, batch.about)
        (new.stamp, new.download), new.unopened = source, [*batch.unopened]
        is_timed_by_roster = not new.about.when
        new.about.when = new.about.when or listed
        if self._was_found_in_submitted(new):
            self._complete_the_first(new, files)
            return uploads[0]
        repeats = (u for u in reversed(uploads) if self._is_a_repeat(new, u, is_timed_by_roster))
        known = next(repeats, None)
        others = [self._time_of(upload) for upload in uploads if upload is not known]
        if is_timed_by_roster and self._time_of(new) in others:
            new.about.when = None
        if not known:
            keep_upload(self.course, self.student, new, files, batch.originals)
            self._insert(new)
            return new
        new.about.when = known.about.when or new.about.when  # the first time that is given stands
        if new.about.attachment and new.stamp > known.stamp:
            known.stamp = new.stamp  # Canvas's verdict is as new as its download
        else:
            new.about.late = known.about.late
        new.about.is_undated |= known.about.is_undated
        known.about = new.about
        return known

    def _complete_the_first(self, new: Upload, files: dict[str, bytes]) -> None:
        """Add to the first upload the files that it lacks. They came with it, so its time stays."""
        first = self.history.uploads[0]
        for name in (n for n in files if not NOTEBOOK.search(n) and n not in first.files):
            write_file(upload_folder(self.course, self.student, first) / name, files[name])
            first.files[name] = new.files[name]
        new.about.when = new.about.when or first.about.when
        first.about = new.about

    def take_the_rosters_time(self, listed: datetime, corrects: bool) -> None:
        """Record the roster's time as when the LMS last heard from the student.

        With `corrects`, it also becomes the latest upload's time, unless an upload already has it.
        """
        history, known = self.history, [*map(self._time_of, self.history.uploads)]
        seen, now = self._moment(history.last_seen), self._moment(listed)
        if corrects and now not in known:
            history.uploads[-1].about.when = listed
        is_from_an_older_roster = seen and now and now in known and now < seen
        if corrects or not is_from_an_older_roster:
            history.last_seen = listed

    def take_canvas_times(self, canvas: CanvasTimes) -> None:
        """Give each upload the time and lateness that Canvas's API reported for its file."""
        for about in (upload.about for upload in self.history.uploads):
            if told := canvas.files.get(about.attachment):
                about.when, about.late, self.history.last_seen = told.when, told.late, told.newest
