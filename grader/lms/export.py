"""Exporting grades as a plain CSV, or as the LMS's own sheet, ready to upload."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from assignment2.exceptions import BadInput, listed
from grader.common.files import write_file, zip_bytes
from grader.common.tables import number, table_bytes
from grader.common.times import in_words
from grader.course import Course
from grader.course.lms_formats import FORMATS
from grader.course.output_files import FOLDER, write_output
from grader.course.roster import saved_roster
from grader.lms import canvas, unplaced
from grader.lms.grade_sheets import GradeSheet
from grader.pages.feedback import feedback_page, for_the_lms
from grader.scores import event_table
from grader.scores.extensions import DAYS_LEFT
from grader.scores.standings import Standing, Status


class Exported(NamedTuple):
    """A student's final score at the time of an export."""

    score: float
    #: False if the score was left out of the file, because the LMS would not have taken it.
    is_written: bool


_EXPORTED = TypeAdapter(dict[str, Exported])
_ZERO_NOTE = "given 0, since nothing was handed in"


def _log_of(course: Course, kind: str) -> Path:
    return course.root / FOLDER / f"{kind}.json"


def last_export(course: Course, kind: str) -> dict[str, Exported]:
    """Return each student's last exported score. `kind` is "csv" or an LMS's name."""
    try:
        return _EXPORTED.validate_json(_log_of(course, kind).read_bytes())
    except (FileNotFoundError, ValidationError):
        return {}


def is_feedback_outdated(course: Course, kind: str) -> bool:
    """True if grades have been exported, and feedback.zip is older than that or than a mark."""
    log, feedback = _log_of(course, kind), course.root / "feedback.zip"
    if not log.exists() or not feedback.exists():
        return log.exists()
    changes = (path for path in (log, course.root / event_table.FILE) if path.exists())
    return any(path.stat().st_mtime_ns > feedback.stat().st_mtime_ns for path in changes)


def _record(
    course: Course, kind: str, everyone: Iterable[Standing], written: Container[str]
) -> None:
    """Log the final scores of this export, for `last_export`."""
    before = last_export(course, kind)
    log = dict(before)
    for s in everyone:
        if s.status in (Status.GRADED, Status.MISSING) and s.score is not None:
            log[s.student] = Exported(s.score, s.student in written)
        elif s.status is Status.MISSING and kind == "csv":  # the new file has no 0 for them
            log.pop(s.student, None)
    if log != before:  # `is_feedback_outdated` goes by this file's time
        write_file(_log_of(course, kind), _EXPORTED.dump_json(log, indent=1))


def with_zeros(course: Course, standings: Iterable[Standing]) -> list[Standing]:
    """Give 0 to each student who is missing, and has no extension that is still open.

    Quiz points still count. Raise if some collected work could be a missing student's.
    """
    everyone, roster, now = list(standings), saved_roster(course), datetime.now(UTC)
    ids = (s.roster_id for s in everyone if s.status is not Status.MISSING)
    if roster and (strangers := [student for student in ids if student not in roster.students]):
        cause = f"{listed(strangers)} handed in work under an id that the roster lacks"
        raise BadInput(f"nobody was given 0, because {cause}. It may be a missing student's.")

    if waiting := unplaced.awaiting_an_owner(course):
        cause = f"{course.root / unplaced.FILE} has no owner for {listed(waiting)}"
        raise BadInput(f"nobody was given 0, because {cause}. It may be a missing student's.")

    def zeroed(s: Standing) -> Standing:
        if s.due and s.due != course.settings.due and s.due > now:
            return replace(s, notes=[*s.notes, f"their extension lasts until {in_words(s.due)}"])
        kept = ["the points are for the quiz"] if s.quiz_points else []
        return replace(s, score=s.quiz_points or 0.0, notes=[_ZERO_NOTE, *kept])

    return [zeroed(s) if s.status is Status.MISSING else s for s in everyone]


def csv_bytes(
    course: Course,
    everyone: Sequence[Standing],
    by_exercise: bool = False,
    with_names: bool = False,
) -> bytes:
    """Return grades.csv, with a row for each student.

    `by_exercise` adds a column for each exercise, and `with_names` one for the students' names.
    """
    points = ("auto", "written", "late_penalty", "bonus", "score")
    exercises, rows = [e.name for e in course.exercises] if by_exercise else [], []
    groups = ["group"] if any(s.group for s in everyone) else []
    has_days = course.settings.late.free_days or any(s.late_days_left is not None for s in everyone)
    days = [DAYS_LEFT] if has_days else []
    ranked = ["challenge_uas"] if any(s.challenge_uas is not None for s in everyone) else []
    ranked += ["quiz"] if course.settings.quiz.points else []
    out_of = course.max_score
    for s in everyone:
        numbers = *(getattr(s, name) for name in points), out_of, s.dev_uas, s.test_uas
        notes = "; ".join(s.review + s.notes + s.staff_notes)
        each = (number(s.points_for(name)) for name in exercises)
        more = {"group": s.group.name if s.group else "", DAYS_LEFT: number(s.late_days_left)}
        more |= {"challenge_uas": number(s.challenge_uas), "quiz": number(s.quiz_points)}
        own = (more[column] for column in groups + days + ranked)
        who = [s.student, s.name] if with_names else [s.student]
        rows.append([*who, s.status, *map(number, numbers), notes, *own, *each])
    header = ["student_id", "name"] if with_names else ["student_id"]
    header += ["status", *points, "max_score", "dev_uas", "test_uas", "notes"]
    return table_bytes([header + groups + days + ranked + exercises, *rows])


def export_csv(
    course: Course,
    standings: Iterable[Standing],
    path: Path,
    by_exercise: bool = False,
    with_names: bool = False,
) -> None:
    """Write the grades as a plain CSV, and log the export."""
    everyone = list(standings)
    write_output(course, path, csv_bytes(course, everyone, by_exercise, with_names))
    _record(course, "csv", everyone, {s.student for s in everyone})


def _why_left_out(sheet: GradeSheet, s: Standing, student: str) -> str:
    """Say why a grade cannot be uploaded, or return "". `student` is the id in the sheet."""
    if student not in sheet.roster.students:
        return ": anonymous" if canvas.is_anonymous(student) else ": not in the sheet"
    if cause := sheet.why_skipped(student):
        return f": {cause}"
    if s.status is Status.MISSING and s.score is not None:
        has = sheet.grade_of(student)
        return f" (missing): the sheet has {has} for them" if has not in ("", "0") else ""
    if s.status is not Status.GRADED or s.score is None:
        causes = s.review or (s.notes if s.score is None else [s.what_is_unmarked])
        return f" ({s.status}): {'; '.join(causes)}"
    return ""


def _sakais_zip(
    course: Course, sheet: GradeSheet, table: bytes, final: Sequence[Standing]
) -> bytes:
    """Return the one zip of grades and feedback that Sakai takes.

    Its folder is named after the assignment's title.
    """
    title = re.sub(r"[/\\]", "_", (sheet.roster.title_rows or [["assignment2"]])[0][0].strip())
    files = {"grades.csv": table}
    for s in (s for s in final if s.status is Status.GRADED):
        files |= for_the_lms(s, feedback_page(course, s))
    return zip_bytes({f"{title.lstrip('.')}/{name}": content for name, content in files.items()})


def _grades(
    course: Course, sheet: GradeSheet, standings: Iterable[Standing], said: list[str]
) -> Iterator[tuple[Standing, str, float]]:
    """Yield each final grade with its student's id in the sheet, and add the rest to `said`."""
    out_of, ours = sheet.maximum or course.max_score, course.max_score
    if out_of != ours:
        said.append(f"scaled to the sheet's maximum, {out_of:g}")
    for s in standings:
        student = s.roster_id
        if cause := _why_left_out(sheet, s, student):
            said.append(f"left out {s.student}{cause}")
            continue
        grade = round((s.score or 0) * out_of / ours, 2)
        if grade > out_of and sheet.roster.lms == "moodle":
            said.append(f"capped {s.student} at {out_of:g}: Moodle would skip {grade:g}")
            grade = out_of
        elif grade > out_of and sheet.roster.lms == "brightspace":
            said.append(f"{s.student} has {grade:g}, which needs the grade item's Can Exceed")
        if (before := sheet.grade_of(student)) not in ("", number(grade)):
            said.append(f"changes {s.student} from {before} to {grade:g}")
        yield s, student, grade


def export_lms(
    course: Course, standings: Iterable[Standing], lms: str, path: Path, column: str | None = None
) -> tuple[int, list[str]]:
    """Write the LMS's sheet with only the final grades, so that an upload changes nothing else.

    Return the number of grades, and lines that name the column and each student who was left out or
    adjusted.
    """
    roster = saved_roster(course)
    if not roster or roster.lms != lms:
        title = FORMATS[lms].title
        raise BadInput(f"this needs {title}'s own sheet: run `grader collect` with it as --roster")
    sheet, everyone = GradeSheet.from_roster(roster, column), list(standings)
    said = [f"The grades are in the column “{roster.header[sheet.target]}”."]
    final = [*_grades(course, sheet, everyone, said)]
    content, written = sheet.filled({s: grade for _, s, grade in final}), [s for s, _, _ in final]
    if lms == "sakai":
        content = _sakais_zip(course, sheet, content, written)
    write_output(course, path, content)
    _record(course, lms, everyone, {s.student for s in written})
    if any(canvas.is_anonymous(s.roster_id) for s in everyone):
        said.append(canvas.ANONYMOUS_ADVICE)
    return len(final), said + sheet.advice(course.max_score)
