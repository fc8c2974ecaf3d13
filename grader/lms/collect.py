"""`grader collect`: copying an LMS's download into submitted/STUDENT/assignment2/."""

import os
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NoReturn

from assignment2.exceptions import BadInput, decode, listed
from assignment2.notebook.files import digest
from grader.common.times import days_late, in_zone
from grader.course import Course
from grader.course.roster import TIME, Roster, read_roster, saved_roster
from grader.lms import canvas, rosters, unplaced
from grader.lms.canvas_api import CanvasTimes, ask_canvas
from grader.lms.downloads import Download, by_student, read_download
from grader.lms.patterns import SAKAI_SHEET
from grader.lms.placed_files import OwnFiles
from grader.lms.resubmissions import Resubmissions
from grader.lms.uploads import UnpackedUpload, split_into_uploads
from grader.scores.deadlines import save_canvas_due_dates
from grader.scores.partners import PartnerGroup, groups_from, groups_in, read_partners
from grader.submission.history import (
    UploadHistory,
    UploadInfo,
    collected_students,
    first_ids,
    load_history,
)
from grader.submission.overlay import write_submission
from grader.submission.review_messages import describe


@dataclass
class CollectReport:
    """What `collect` did, and what it has to tell the TA."""

    #: For each student: new, replaced, unchanged, older (than what we have) or refused.
    outcomes: dict[str, str] = field(default_factory=dict)
    #: (file, cause) for each file that has no owner or could not be used.
    unplaced: list[tuple[str, str]] = field(default_factory=list)
    #: The students on the roster who have handed nothing in.
    nothing: list[str] = field(default_factory=list)
    #: The time of each new or replaced submission that came after the course's due date.
    late: dict[str, datetime] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _merged(
    course: Course, old: Roster | None, new: Roster | None, notes: list[str]
) -> Roster | None:
    """Merge two rosters, either of which may be None, and add the changes to `notes`."""
    if not old or not new:
        return old or new
    merged = rosters.merge_rosters(course, old, new)
    notes += rosters.roster_changes(old, new, merged)
    return merged


def _sheet_inside(download: Download, source: Path) -> Roster | None:
    """Return the roster that is inside a Sakai download, or None for any other download."""
    for entry in download.entries if download.lms == "sakai" else ():
        if entry.name == SAKAI_SHEET and entry.read:
            return read_roster(path := source / entry.name, decode(entry.read(), path))
    return None


def _ids_in_use(
    course: Course, roster: Roster | None, owned: dict[str, OwnFiles]
) -> dict[str, str]:
    """Return the id that each student's work is kept under, if that is not the download's."""
    on_the_roster, collected = roster.students if roster else (), collected_students(course)
    ids = first_ids(course, on_the_roster)
    attachments = {p.attachment: s for s, own in owned.items() for p, _ in own if p.attachment}
    for anonymous in filter(canvas.is_anonymous, collected):
        for upload in (load_history(course, anonymous) or UploadHistory()).uploads:
            if student := attachments.get(upload.about.attachment):
                ids[student] = anonymous
    for student, own in owned.items():
        if (earlier := own[0][0].id_without_roster) in collected and earlier not in on_the_roster:
            ids[student] = earlier
    return {student: kept_under for student, kept_under in ids.items() if student != kept_under}


def _gradescopes_groups(owned: dict[str, OwnFiles]) -> dict[str, str]:
    """Return a group name for each student who shares a folder of Gradescope's export."""
    folders = {student: own[0][1].name.partition("/")[0] for student, own in owned.items()}
    sizes = Counter(folders.values())
    return {student: folder for student, folder in folders.items() if sizes[folder] > 1}


def _roster_times(course: Course, roster: Roster | None) -> dict[str, datetime]:
    times = {}
    for student in roster.students if roster else ():
        with suppress(*[] if course.settings.due else [BadInput]):  # no due date needs no times
            if roster and (when := roster.submitted_at(student)):
                times[student] = when
    return times


@dataclass
class _Collecting:
    """Stores the students' uploads, one student at a time."""

    course: Course
    source: Path
    roster: Roster | None
    roster_times: dict[str, datetime]
    canvas_times: CanvasTimes
    trusts_timestamps: bool
    corrects_times: bool
    done: CollectReport

    def _identity(self, own: OwnFiles) -> tuple[int, str]:
        """Return an upload's `stamp` and `download`."""
        paths = ([self.source / e.name, *(self.source / e.name).parents] for _, e in own)
        stamp = max(next(filter(os.path.exists, around)).stat().st_mtime_ns for around in paths)
        if not self.source.is_file():
            return stamp, ""
        with self.source.open("rb") as file:  # an archive ends with its files' dates or checksums
            file.seek(max(0, self.source.stat().st_size - 2**14))
            return stamp, digest(file.read())

    def _report(self, student: str, batch: UnpackedUpload) -> None:
        where = batch.about.prefix.rstrip("/_") or student
        self.done.unplaced += [(where, cause) for cause in describe(batch.about.faults)]
        for cause in describe(batch.unopened.values()):
            self.done.notes.append(f"not opened, from {student}: {cause}")
        if not batch.notebooks and batch.others and not batch.unopened:
            only, folder = ", ".join([*batch.others][:5]), self.course.folder("submitted", student)
            rest = ". Their earlier notebooks still count." if any(folder.glob("*.ipynb")) else ""
            self.done.notes.append(f"no notebook from {student}, only {only}{rest}")

    def _with_the_lms_times(self, label: str, work: Resubmissions, is_timed: bool) -> None:
        """Apply the roster's and Canvas's times to a student's history.

        `is_timed` says that the download has its own times, which overrule the roster's.
        """
        if not is_timed and (listed := self.roster_times.get(label)):
            work.take_the_rosters_time(listed, self.corrects_times)
        work.take_canvas_times(self.canvas_times)

    def _needs_a_time(self, batch: UnpackedUpload) -> bool:
        """True if the roster should have this upload's time, so a TA decides if it has none."""
        if not self.roster:
            return False
        has_times = self.roster.lms != "plain" or self.roster.column(*TIME) is not None
        is_from_a_folder = batch.about.prefix.endswith("/")  # as work that came by email is
        return self.roster.lms == "moodle" or (has_times and is_from_a_folder)

    def student(self, label: str, student: str, own: OwnFiles) -> None:
        """Store one student's uploads, and update their folder in submitted/.

        `label` is the student's id in the download, and `student` is their id in the course.
        """
        work, identity = Resubmissions.of(self.course, student), self._identity(own)
        uploads = work.history.uploads
        count, had_work = len(uploads), any(upload.files for upload in uploads)
        found = split_into_uploads(self.course, student, own, self.trusts_timestamps)
        is_timed = bool(found[-1].about.when)
        for batch in found:
            batch.about.lms_id = label if label != student else ""
            batch.about.is_undated |= self._needs_a_time(batch)
            listed = self.roster_times.get(label) if batch is found[-1] else None
            upload = work.add(batch, identity, listed)
        self._with_the_lms_times(label, work, is_timed)
        if write_submission(self.course, student, work.history):
            outcome = "replaced" if had_work else "new"
        else:
            outcome = "older" if count and upload is not uploads[-1] else "unchanged"
        is_refused = upload.files.keys() <= {*upload.unopened}
        self.done.outcomes[student] = "refused" if is_refused else outcome
        for batch in found:
            self._report(student, batch)

    def absent_student(self, label: str, student: str) -> None:
        """Apply any new time from the roster or Canvas to a student whom this download lacks."""
        history = load_history(self.course, student)
        if history and history.uploads and not history.collected.is_half_done:
            work = Resubmissions(self.course, student, history.model_copy(deep=True))
            self._with_the_lms_times(label, work, False)
            if work.history != history:
                write_submission(self.course, student, work.history)


def _late_times(
    course: Course, abouts: dict[str, UploadInfo], outcomes: dict[str, str]
) -> dict[str, datetime]:
    """Return the times for `CollectReport.late`, in the course's zone. Extensions are ignored."""
    late, due = {}, course.settings.due
    for student in (s for s, outcome in outcomes.items() if outcome in ("new", "replaced")):
        when = abouts[student].when
        if when and due and days_late(when, due, course.settings.late.grace_minutes):
            late[student] = in_zone(when, due.tzinfo)
    return late


def _notes_on_the_class(
    course: Course,
    owned: dict[str, OwnFiles],
    groups: dict[str, PartnerGroup],
    abouts: dict[str, UploadInfo],
) -> list[str]:
    notes, settings = [], course.settings
    if any(map(canvas.is_anonymous, owned)):
        notes.append(canvas.ANONYMOUS_ADVICE)
    if sizes := Counter(len(group.members) for group in set(groups.values())):
        counts = ", ".join(f"{count} with {size} members" for size, count in sorted(sizes.items()))
        notes.append(f"Groups that hand in together: {counts}.")
    late = [s for s, about in abouts.items() if about.late]
    if late and not settings.due:
        cure = "Set `due` in course.toml, unless Canvas takes off its own penalty"
        notes.append(f"Canvas marks {listed(late)} LATE, but this course has no due date. {cure}.")
    elif untimed := [s for s in late if not abouts[s].when]:
        cure = "Collect again with --canvas, or override days_late for each"
        notes.append(f"Canvas marks {listed(untimed)} LATE, and its download has no times. {cure}.")
    if claimed := [s for s, about in abouts.items() if about.has_own_timestamp and not about.when]:
        cure = "If nbgrader's exchange made these folders, add --trust-timestamps"
        notes.append(f"timestamp.txt is ignored for {listed(claimed)}, who could write it. {cure}.")
    others = (s for s, a in abouts.items() if not (a.when or a.attachment or a.has_own_timestamp))
    if settings.due and (untimed := [*others]):
        cure = "A roster with `submitted_at` gives one"
        notes.append(f"No time is known for {listed(untimed)}, so no lateness is either. {cure}.")
    if waiting := unplaced.awaiting_an_owner(course):
        cure = "Type each one's student_id there, or `none`, and collect again"
        notes.append(f"{course.root / unplaced.FILE} lists {len(waiting)} with no owner. {cure}.")
    if settings.due and not settings.timezone:
        notes.append("course.toml has no `timezone`, so a change of the clocks can cause reviews.")
    return notes


def collect(
    course: Course,
    source: Path,
    roster_file: Path | None = None,
    groups_file: Path | None = None,
    *,
    canvas_address: str = "",
    trusts_timestamps: bool = False,
    corrects_times: bool = False,
) -> CollectReport:
    """Add a download to the course. It is safe to repeat, and nothing that was there is lost."""
    done, given = CollectReport(), read_roster(roster_file) if roster_file else None
    canvas_times = ask_canvas(canvas_address) if canvas_address else CanvasTimes()
    with course.writing(), ExitStack() as open_files:
        saved = saved_roster(course)
        download = read_download(source, _merged(course, saved, given, []), open_files)
        inside = _sheet_inside(download, source)
        roster = _merged(course, _merged(course, saved, inside, done.notes), given, done.notes)
        owned = by_student(
            download, roster, [*course.source_notebooks], unplaced.read_unplaced(course)
        )
        done.unplaced += download.unplaced
        if not owned:
            _refuse_the_download(course, source, download)
        _refuse_another_assignment(canvas_address, canvas_times, owned)
        _roster_times(course, given)  # so that an error names the TA's own file and line
        times, ids = _roster_times(course, roster), _ids_in_use(course, roster, owned)
        in_gradescope = _gradescopes_groups(owned) if download.lms == "gradescope" else {}
        done.notes += _save_who_is_who(course, saved, roster, groups_file, in_gradescope)
        unplaced.update_unplaced(course, download.tops, download.unplaced)
        if canvas_address:
            files = ((s, canvas_times.files.get(own[0][0].attachment)) for s, own in owned.items())
            by_file = {student: told.due for student, told in files if told and told.due}
            save_canvas_due_dates(course, canvas_times.due_dates | by_file)
        options = trusts_timestamps, corrects_times
        collecting = _Collecting(course, source, roster, times, canvas_times, *options, done)
        for label, own in sorted(owned.items()):
            collecting.student(label, ids.get(label, label), own)
        heard_from = set() if download.lms else {*times, *canvas_times.due_dates}
        for label in sorted(heard_from - owned.keys()):
            collecting.absent_student(label, ids.get(label, label))
    groups, here = groups_in(course, roster), {*course.students(), *owned, *ids}
    abouts = {s: (load_history(course, s) or UploadHistory()).collected for s in done.outcomes}
    done.late = _late_times(course, abouts, done.outcomes)
    done.notes += _notes_on_the_class(course, owned, groups, abouts)
    if roster and not any(map(canvas.is_anonymous, owned)):
        here |= {s for s, group in groups.items() if not here.isdisjoint(group.members)}
        done.nothing = sorted(roster.students.keys() - here)
    return done


def _refuse_the_download(course: Course, source: Path, download: Download) -> NoReturn:
    """Raise because no file in the download has an owner.

    A known LMS's download must hold someone's work, so its files are first listed in unplaced.csv
    for a TA.
    """
    cure = "docs/lms.md lists the downloads that are understood"
    if download.lms:
        unplaced.update_unplaced(course, download.tops, download.unplaced)
        cure = f"say whose they are in {course.root / unplaced.FILE}"
    causes = "".join(f"\n  {file}: {cause}" for file, cause in download.unplaced[:5])
    raise BadInput(f"{source}: no file in it is any student's; {cure}.{causes}")


def _refuse_another_assignment(address: str, told: CanvasTimes, owned: dict[str, OwnFiles]) -> None:
    """Raise if the assignment at the Canvas address has none of the download's files."""
    attachments = {placed.attachment for own in owned.values() for placed, _ in own}
    if address and attachments.isdisjoint(told.files):
        raise BadInput(f"{address} has none of this download's files. Is it another assignment?")


def _save_who_is_who(
    course: Course,
    old: Roster | None,
    roster: Roster | None,
    groups_file: Path | None,
    more_groups: dict[str, str],
) -> list[str]:
    """Save the roster and the groups, if they agree with each other. Return what has changed."""
    before, path = {}, course.partners_file
    with suppress(BadInput):  # the saved groups may be invalid until the new files are saved
        before = groups_in(course, old)
    partners = read_partners(course, roster, path) if path.exists() else None
    if groups_file or more_groups:
        given = read_partners(course, roster, groups_file) if groups_file else {}
        partners = (partners or {}) | more_groups | given
    notes = [*rosters.group_changes(before, groups_from(course, roster, partners))]
    if roster and roster is not old:
        content = rosters.roster_bytes(roster)
        notes += rosters.save_keeping_the_old(course, course.roster_file, content)
    if partners and (groups_file or more_groups):
        notes += rosters.save_keeping_the_old(course, path, rosters.partners_bytes(partners))
    return notes
