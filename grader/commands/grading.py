"""The commands that take a class from the LMS's download to its grades."""

import sys
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from assignment2.datasets import title
from assignment2.exceptions import BadInput
from grader.commands.demo import run_demo
from grader.commands.options import Folder, Jobs, Name, Out, Treebank
from grader.common.times import in_words
from grader.course import Course
from grader.course.assignment import Sandboxing
from grader.lms.canvas_api import TOKEN_VARIABLE
from grader.lms.collect import collect as collect_download
from grader.lms.export import export_csv, export_lms, with_zeros
from grader.lms.status import status_lines
from grader.migrations import open_course
from grader.pages.csv_marking import export_marks, import_marks
from grader.pages.feedback import write_feedback
from grader.pages.report import write_report
from grader.scores.events import HOLD, WHOLE_SUBMISSION, Marker
from grader.scores.override import override as record_override
from grader.scores.standings import Standing, Status, standings, version_notes
from grader.scores.update import grade_class


class Format(StrEnum):
    csv = "csv"
    canvas = "canvas"
    moodle = "moodle"
    blackboard = "blackboard"
    brightspace = "brightspace"
    sakai = "sakai"


def _tally(counted: Iterable[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in Counter(counted).most_common()) or "none"


def _standings(course: Course) -> list[Standing]:
    everyone = list(standings(course))
    for line in version_notes(course, everyone):
        print(line)
    return everyone


def collect(
    course: Folder,
    source: Annotated[Path, typer.Argument(metavar="ZIP_OR_DIR", help="The class's download.")],
    roster: Annotated[Path | None, typer.Option(help="The LMS's sheet, or a plain CSV.")] = None,
    groups: Annotated[Path | None, typer.Option(help="A CSV of who hands in together.")] = None,
    canvas: Annotated[
        str,
        typer.Option(
            metavar="URL",
            help=f"Ask Canvas for this assignment's times, with the token in {TOKEN_VARIABLE}.",
        ),
    ] = "",
    trust_timestamps: Annotated[
        bool, typer.Option("--trust-timestamps", help="nbgrader's exchange made these folders.")
    ] = False,
    correct_times: Annotated[
        bool, typer.Option("--correct-times", help="The roster's times replace those given before.")
    ] = False,
) -> None:
    """Add submissions to the course, from your LMS's download or from a folder."""
    done = collect_download(
        open_course(course),
        source,
        roster,
        groups,
        canvas_address=canvas,
        trusts_timestamps=trust_timestamps,
        corrects_times=correct_times,
    )
    print(f"Submissions: {_tally(done.outcomes.values())}.")
    for file, cause in done.unplaced:
        print(f"not placed: {file}: {cause}")
    for student in done.nothing:
        print(f"nothing from: {student}")
    for student, when in done.late.items():
        print(f"after the course's due date: {student}, on {in_words(when)}")
    for note in done.notes:
        print(note)


def status(course: Folder) -> None:
    """Show where the term stands, and the next command to run. It changes nothing."""
    print(*status_lines(open_course(course), str(course)), sep="\n")


def grade(
    course: Folder,
    student: Annotated[list[str] | None, typer.Option(help="Only this student.")] = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Rerun unchanged work too.")] = False,
    no_sandbox: Annotated[
        bool, typer.Option("--no-sandbox", help="Run students' code with all of your rights.")
    ] = False,
) -> None:
    """Autograde: run the tests on students' code. Work that has not changed is skipped."""
    opened = open_course(course)
    sandboxing = Sandboxing.NONE if no_sandbox else Sandboxing.REQUIRED
    moved = grade_class(opened, student or (), jobs, scheduler, force, sandboxing)
    again = open_course(course)  # the due date may have come from Formgrader
    everyone = _standings(opened if again == opened else again)  # `opened` has read the notebooks
    if student:
        everyone = [s for s in everyone if {s.student, s.record.collected.lms_id} & {*student}]
    kept = {s.student: ", before the late penalty" for s in everyone if s.late_penalty}
    kept |= {s.student: "; the total stays as set" for s in everyone if s.total_by_hand}
    for who, (before, after) in sorted(moved.items()):
        if before is not None and before != after:
            change = "no score" if after is None else f"{after:g} ({after - before:+.4g})"
            print(f"changed: {who}: {before:g} -> {change}{kept.get(who, '')}")
    for s in (s for s in everyone if s.status in (Status.REVIEW, Status.FAILED)):
        print(f"{s.status}: {s.student}: {'; '.join(s.review or s.notes)}")
    print(f"Ran {len(moved)}. In all: {_tally(s.status for s in everyone)}.")


def mark(
    course: Folder,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default, a free one.")
    ] = None,
    ip: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
) -> None:
    """Grade by hand in a browser: written answers, reviews and regrades, at the marking desk."""
    from grader.pages.desk.server import serve  # no other command needs Jupyter Server

    serve(open_course(course), ip, port, browser)


def marks(
    course: Folder,
    to: Annotated[Path | None, typer.Option("--export", help="Write every written answer.")] = None,
    source: Annotated[Path | None, typer.Option("--import", help="Read their marks back.")] = None,
    name: Name = "",
) -> None:
    """Grade by hand in a spreadsheet: --export the written answers, and --import their marks.

    The marks of the paper quiz are imported in the same way.
    """
    if to and not source:
        print(f"Wrote {to}, with {export_marks(open_course(course), to)} answers.")
    elif source and not to:
        done = import_marks(open_course(course), source, Marker(name=name))
        for line in done.replaced:
            print(f"changed: {line}")
        print(f"Imported {source}: {done.changed} answers have a new mark or comment.")
    else:
        raise BadInput("give either --export FILE or --import FILE")


def override(
    course: Folder,
    student: Annotated[str, typer.Argument(help="Their id, as in grades.csv.")],
    what: Annotated[
        str,
        typer.Argument(
            help="An exercise, total, days_late, late_penalty, quiz, review, partners, "
            "hold or release."
        ),
    ],
    reason: Annotated[str, typer.Option(help="Why. The student sees it beside the points.")],
    points: Annotated[float | None, typer.Argument(help="Points, or days for days_late.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take an override back.")] = False,
    name: Name = "",
) -> None:
    """Change one student's points or days late, settle their review, or hold their grade."""
    if what == HOLD and undo:
        what, undo = "release", False
    takes_neither = what in ("review", "partners", HOLD, "release")
    if (points is None) != (undo or takes_neither) or (undo and takes_neither):
        raise BadInput(
            "give either POINTS or --undo; review, partners, hold and release take neither"
        )
    s = record_override(open_course(course), student, what, points, reason, name)
    state = "held" if s.hold else s.status
    print(f"{student} is now {state}" + (f", with {s.score:g}." if s.score is not None else "."))
    if s.late_penalty and not s.total_by_hand:
        print(f"That is after a late penalty of {s.late_penalty:g} points.")
    if s.group and what in (*WHOLE_SUBMISSION, HOLD):
        print(f"That is for {student} alone, and not for the rest of {s.group.name}.")


def feedback(course: Folder) -> None:
    """Write each student's feedback page, and feedback.zip."""
    opened = open_course(course)
    count = write_feedback(opened, _standings(opened))
    print(f"Wrote {count} pages in {opened.step('feedback')}, and {course / 'feedback.zip'}.")


def export(
    course: Folder,
    kind: Annotated[
        Format, typer.Option("--format", help="Your LMS, or a plain CSV.")
    ] = Format.csv,
    out: Out = None,
    column: Annotated[str | None, typer.Option(help="The title of the LMS's column.")] = None,
    exercises: Annotated[
        bool, typer.Option("--exercises", help="Add a column for each exercise.")
    ] = False,
    names: Annotated[
        bool, typer.Option("--names", help="Add a column of names, from the roster.")
    ] = False,
    missing_as_zero: Annotated[
        bool, typer.Option("--missing-as-zero", help="Give 0 to whoever handed nothing in.")
    ] = False,
) -> None:
    """Write grades.csv, or the sheet of grades and the feedback to upload to your LMS."""
    if (exercises or names) and kind != Format.csv:
        option = "--exercises" if exercises else "--names"
        raise BadInput(f"{option} is for the plain CSV: {kind} takes one column of grades")
    opened = open_course(course)
    everyone = _standings(opened)
    if missing_as_zero:
        everyone = with_zeros(opened, everyone)
        zeros = [s.student for s in everyone if s.status is Status.MISSING and s.score is not None]
        print(f"Missing, and so given 0: {', '.join(zeros) or 'nobody'}.")
    out = out or course / {"csv": "grades.csv", "sakai": "sakai.zip"}.get(kind, f"{kind}.csv")
    if kind == Format.csv:
        export_csv(opened, everyone, out, exercises, names)
        print(f"Wrote {out}: {_tally(s.status for s in everyone)}.")
        return
    count, said = export_lms(opened, everyone, kind, out, column)
    write_feedback(opened, everyone)
    print(*said, f"Wrote {out}, with {count} grades, and {course / 'feedback.zip'}.", sep="\n")


def report(course: Folder, out: Out = None) -> None:
    """Write a page on how the class did, and what to teach again."""
    opened, out = open_course(course), out or course / "report.html"
    write_report(opened, _standings(opened), out)
    print(f"Wrote {out}.")


def demo(treebank: Treebank = "practice", out: Path = Path("demo-course")) -> None:
    """Make a sample course, and take a made-up class from its release to its grades."""
    course = run_demo(out, treebank)
    numbers = ("auto", "written", "bonus", "score", "dev_uas")
    columns = (Column(name, justify="right") for name in numbers)
    table = Table("student", "status", *columns, box=None)
    for s in _standings(course):
        values = (getattr(s, name) for name in numbers)
        table.add_row(s.student, s.status, *("" if v is None else f"{v:.4g}" for v in values))
    Console().print("", table, "")
    print(f"UAS is on {title(course.settings.treebank)}, with gold tags.")
    print("`unmarked` means that written answers await a TA.")
    print(f"To mark them, run: {Path(sys.executable).with_name('grader')} mark {out}")
    for page in sorted(out.glob("feedback/*/*/*.html")):
        print(f"Feedback: {page}")
    print(f"Also in {out}: grades.csv, report.html, the handout assignment2.zip, and solution/")
