"""Grades as a plain CSV, or as the LMS's own sheet, ready to upload."""

import re
from collections.abc import Iterable
from pathlib import Path

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.lms import canvas, moodle
from grader.roster import saved_roster
from grader.scores.extensions import DAYS_LEFT
from grader.scores.standings import Standing, Status
from grader.tables import number, write_table


def export_csv(
    course: Course, standings: Iterable[Standing], path: Path, by_exercise: bool = False
) -> None:
    if path.resolve() == (course.root / course.settings.late.file).resolve():
        raise BadInput(f"{path} is late.file in course.toml, so its days would be spent twice")
    points = ("auto", "written", "late_penalty", "bonus", "score")
    exercises = [e.name for e in course.exercises] if by_exercise else []
    everyone, rows = list(standings), []
    groups = ["group"] if any(s.group for s in everyone) else []
    has_days = course.settings.late.free_days or any(s.late_days_left is not None for s in everyone)
    days = [DAYS_LEFT] if has_days else []
    ranked = ["challenge_uas"] if any(s.challenge_uas is not None for s in everyone) else []
    for s in everyone:
        numbers = *(getattr(s, name) for name in points), course.max_score, s.dev_uas, s.test_uas
        notes = "; ".join(s.review + s.notes + s.staff_notes)
        each = (number(s.points_for(name)) for name in exercises)
        more = {"group": s.group.name if s.group else "", DAYS_LEFT: number(s.late_days_left)}
        more["challenge_uas"] = number(s.challenge_uas)
        own = (more[column] for column in groups + days + ranked)
        rows.append([s.student, s.status, *map(number, numbers), notes, *own, *each])
    header = ["student_id", "status", *points, "max_score", "dev_uas", "test_uas", "notes"]
    write_table(path, [header + groups + days + ranked + exercises, *rows])


def export_lms(
    course: Course, standings: Iterable[Standing], lms: str, path: Path, column: str | None = None
) -> tuple[int, list[str]]:
    """Write only finished grades, so that an upload changes nothing else.

    Return how many, and a line for each student who was left out or whose grade was adjusted.
    """
    roster = saved_roster(course)
    if not roster or roster.lms != lms:
        raise BadInput(f"this needs {lms}'s own sheet: run `grader collect` with it as --roster")
    upload = canvas.upload(roster, column) if lms == "canvas" else moodle.upload(roster)
    if upload.maximum and not re.fullmatch(r"\d+([.,]\d+)?", upload.maximum):
        raise BadInput(f"{roster.path}: the maximum grade {upload.maximum!r} is not a number")
    out_of = float(upload.maximum.replace(",", ".") or 0) or course.max_score
    rows, target, advice = [], upload.target, moodle.SECOND_UPLOAD if lms == "moodle" else ""
    said = [] if out_of == course.max_score else [f"scaled to the sheet's maximum, {out_of:g}"]
    for s in standings:
        row = list(roster.students.get(s.record.collected.lms_id or s.student, []))
        if not row and canvas.is_anonymous(s.student):
            said.append(f"left out {s.student}: anonymous")
            advice = canvas.ANONYMOUS_ADVICE
        elif not row:
            said.append(f"left out {s.student}: not in the {lms} sheet")
        elif row[target].upper() == "EX":
            said.append(f"left out {s.student}: excused")
        elif s.status is not Status.GRADED or s.score is None:
            causes = s.review or (s.notes if s.score is None else ["written answers await a TA"])
            said.append(f"left out {s.student} ({s.status}): {'; '.join(causes)}")
        else:
            grade = s.score * out_of / course.max_score
            if upload.is_capped and grade > out_of:
                said.append(f"capped {s.student} at {out_of:g}: Moodle would skip {grade:g}")
                grade = out_of
            row[target] = number(grade).replace(".", "," if "," in upload.maximum else ".")
            rows.append(row)
    table = [[row[i] for i in upload.kept] for row in (roster.header, *upload.preamble, *rows)]
    write_table(path, table, upload.separator)
    return len(rows), [*said, advice] if advice else said
