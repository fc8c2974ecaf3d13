"""Converting upload histories: format 1 named each file by digest, and format 2 uses folders."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from assignment2.exceptions import BadInput
from grader.common.files import write_file
from grader.common.tables import table_bytes
from grader.common.times import in_zone
from grader.course import Course
from grader.course.roster import Roster, saved_roster
from grader.migrations.format_1 import Json, parse
from grader.submission.history import TIMESTAMP, UploadHistory, history_folder, upload_folder
from grader.submission.overlay import time_of_the_submission


def keep_the_rosters_ids(course: Course) -> None:
    """Add a `student_id` column to a Blackboard or Brightspace roster, so that no id changes.

    Format 1 read those rosters as plain CSVs, and so took the ids from a different column.
    """
    with suppress(BadInput):  # a faulty roster is for the command to report
        if (roster := saved_roster(course)) and roster.lms in ("blackboard", "brightspace"):
            rows = roster.students.items()
            table = [[roster.value(s, "student id", "id", "username"), *row] for s, row in rows]
            write_file(course.roster_file, table_bytes([["student_id", *roster.header], *table]))


def _as_the_roster_has_it(
    course: Course, roster: Roster | None, student: str, when: datetime
) -> datetime:
    """Return the roster's own form of a submission time, if the roster has that time.

    Format 1 added the due date's offset to a time that had none, and this removes it again.
    """
    with suppress(BadInput):
        listed = roster and roster.submitted_at(student)
        if listed and in_zone(listed, course.settings.zone) == when:
            return listed
    return when


def with_a_folder_each(course: Course, roster: Roster | None, student: str, old: Json) -> Json:
    """Copy each upload's files to its folder, and return the history as format 2 has it."""
    try:
        uploads = [
            upload | {"number": n, "about": upload["about"] | {"when": upload["when"]}}
            for n, upload in enumerate(old["uploads"], 1)
        ]
        history = UploadHistory.model_validate(old | {"format": 2, "uploads": uploads})
    except (ValidationError, KeyError, TypeError):
        return old  # it is damaged, and the next command says so
    for upload in history.uploads:
        upload.files.pop(TIMESTAMP, None)
        if upload.about.when:
            upload.about.when = _as_the_roster_has_it(course, roster, student, upload.about.when)
        for name, digest in upload.files.items():
            target = upload_folder(course, student, upload) / name
            if not target.exists():
                write_file(target, (history_folder(course, student) / digest).read_bytes())
    if history.uploads:
        timing = time_of_the_submission(course, student, history)
        timing["timestamp"] = history.applied.get(TIMESTAMP, "")
        history.collected = history.collected.model_copy(update=timing)
    return history.model_dump(mode="json")


def remove_digest_named_files(history_file: Path) -> None:
    """Delete format 1's digest-named files, once the history is converted. The backup has them."""
    if (fields := parse(history_file.read_bytes())).get("format") == 2 and "last_seen" in fields:
        for path in history_file.parent.iterdir():
            if path.is_file() and re.fullmatch("[0-9a-f]{24}", path.name):
                path.unlink()
