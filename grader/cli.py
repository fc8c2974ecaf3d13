"""The `grader` command, for staff."""

import sys
from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Column, Table

from assignment2.cases import BANK
from assignment2.checks.exam import KNOWN
from assignment2.cli import Version
from assignment2.datasets import SPLITS, title
from assignment2.exceptions import TYPER_OPTIONS, BadInput, read_text, run_command
from assignment2.installation import DATA
from assignment2.runtime.dealing import slots
from assignment2.treebank import read_treebank
from grader import survey
from grader.assignment import Assignment
from grader.authoring.audit import Attempt, catalogued, read_catalogue, try_answers
from grader.authoring.audit import audit as audit_attempts
from grader.authoring.bank_audit import audit_bank
from grader.authoring.calibrate import (
    challenge_scores,
    epochs_for,
    propose_bands,
    propose_gate,
    seed_scores,
)
from grader.authoring.mistakes import record_mistakes
from grader.authoring.release import all_masters, checkout_notebooks, default_course_file
from grader.authoring.release import release as release_course
from grader.authoring.solutions import write_solutions
from grader.authoring.upgrade import plan_upgrade
from grader.authoring.upgrade import upgrade as upgrade_masters
from grader.bank import public_bank
from grader.course import NAME, Course, change_settings, init_course, init_from
from grader.demo import run_demo
from grader.dropping import given_in
from grader.execution.queue import default_jobs
from grader.files import write_file
from grader.joining import is_nbgraders
from grader.lms.collect import collect as collect_download
from grader.lms.export import export_csv, export_lms
from grader.lms.gradescope import MINUTES, build
from grader.pages.conversation import conversation_page
from grader.pages.feedback import write_feedback
from grader.pages.report import write_report
from grader.scores.ledger import open_ledger
from grader.scores.log import WHOLE, Marker
from grader.scores.offline import export_marks, import_marks
from grader.scores.override import find_student
from grader.scores.override import override as record_override
from grader.scores.standings import Standing, Status, standings, version_notes
from grader.scores.update import grade_class
from grader.settings import Settings

app = typer.Typer(help="Release, grade and export the assignment.", **TYPER_OPTIONS)
Folder = Annotated[Path, typer.Argument(metavar="COURSE", help="The course folder.")]
Out = Annotated[Path | None, typer.Option(help="The file to write. By default it is in COURSE.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="By default, what cores and memory allow.")]
Treebank = Annotated[str, typer.Option(help="ewt, practice, or a folder of CoNLL-U files.")]
OwnCourse = Annotated[Path | None, typer.Option("--course", help="Use this course's masters.")]

Name = Annotated[str, typer.Option(help="Your name, as students will see it.")]


class Format(StrEnum):
    csv = "csv"
    canvas = "canvas"
    moodle = "moodle"


def _tally(counted: Iterable[str]) -> str:
    return ", ".join(f"{count} {what}" for what, count in Counter(counted).most_common()) or "none"


def _standings(course: Course) -> list[Standing]:
    everyone = list(standings(course))
    for line in version_notes(course, everyone):
        print(line)
    return everyone


def _assignment(course: Path | None) -> Assignment:
    if course:
        opened = Course.open(course)
        whole = opened.settings.model_copy(update={"drop": [], "honours": True})
        return Course(opened.root, whole).assignment
    return Assignment(all_masters(), Settings(), {})


@app.callback()
def _options(version: Version = False) -> None:
    pass


@app.command()
def demo(treebank: Treebank = "practice", out: Path = Path("demo-course")) -> None:
    """Take a sample class through the whole cycle."""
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


@app.command()
def init(
    course: Folder,
    treebank: Annotated[
        str | None, typer.Option(help="ewt (the default), practice, or a folder of CoNLL-U files.")
    ] = None,
    masters: Annotated[Path | None, typer.Option(help="A folder of your own masters.")] = None,
    old: Annotated[
        Path | None, typer.Option("--from", help="Take settings and edits from an earlier term.")
    ] = None,
) -> None:
    """Make a course folder, or add the assignment to an nbgrader course that exists."""
    if old and (treebank or masters):
        raise BadInput("--from brings its own treebank and masters")
    is_joining = is_nbgraders(course)
    made = (
        init_from(course, Course.open(old))
        if old
        else init_course(course, treebank or "ewt", masters)
    )
    with open_ledger(made, syncs=True):
        pass
    is_own = made.settings.treebank not in ("ewt", "practice")
    step = "calibrate" if is_own and not old else "release"
    done = f"Added {NAME} to" if is_joining else "Made"
    print(f"{done} {course}, on {title(made.settings.treebank)}.")
    splits = {split: read_treebank(made.treebank_file(split)) for split in SPLITS}
    for line in survey.findings(splits):
        print(f"  {line}")
    for line in survey.warnings(splits) if is_own else ():
        print(f"warning: {line}")
    if old:
        print(f"It has the settings and masters of {old}, with no due date, extension or student.")
        print(f"`grader upgrade {course}` shows whether this version has newer masters.")
    print(f"Look through {course / 'course.toml'}, then run `grader {step} {course}`.")


@app.command()
def upgrade(
    course: Folder,
    yes: Annotated[bool, typer.Option("--yes", help="Make the changes.")] = False,
    keep: Annotated[list[str] | None, typer.Option(help="Settle a conflict your way.")] = None,
    take: Annotated[list[str] | None, typer.Option(help="Settle it this version's way.")] = None,
) -> None:
    """Take this version's masters, keeping your edits. Without --yes, only list the changes."""
    opened = Course.open(course)
    plan = plan_upgrade(opened, keep or (), take or ())
    for line in plan.said:
        print(line)
    for conflict in plan.conflicts:
        print(f"\nconflict: {conflict.name}", *conflict.describe(), sep="\n")
    if plan.conflicts:
        print("\nNothing has changed. For each conflict, add --keep NAME for your cell, or")
        print("--take NAME for this version's. To combine the two, edit your cell and keep it.")
        raise typer.Exit(1)
    if plan.is_needless:
        print("There is nothing to upgrade.")
    elif yes:
        print(f"Upgraded. The old masters are in {upgrade_masters(opened, plan)}.")
        print(f"Students get this when you run `grader release {course}`.")
    else:
        print("Nothing has changed. Add --yes to go ahead.")
    if plan.masters and opened.students():
        print("An upgrade changes tests, so `grader grade` must follow it. Marks are kept.")


@app.command()
def calibrate(
    course: Folder,
    seeds: Annotated[int, typer.Option(min=2)] = 5,
    write: Annotated[bool, typer.Option("--write", help="Save them in course.toml.")] = False,
    jobs: Jobs = None,
) -> None:
    """Train the model answers on several seeds, and propose epochs, a gate and any bands."""
    opened = Course.open(course)
    epochs = epochs_for(opened)
    print(f"Training for {epochs} epochs, with gold tags…", flush=True)
    gate = propose_gate(seed_scores(opened, epochs, seeds, jobs or default_jobs(opened)))
    proposed: dict[str, object] = {"gate": gate, "epochs": epochs}
    if any(master.tagged("challenge") for master in opened.masters.values()):
        proposed["bands"] = propose_bands(*challenge_scores(opened, epochs))
    print(*(f"{name} = {value}" for name, value in proposed.items()), sep="\n")
    if write:
        change_settings(course, **proposed)
    print("Saved in course.toml." if write else "Put these in course.toml, or add --write.")


@app.command()
def release(course: Folder) -> None:
    """Write the student notebooks and the handout, if the model answers earn full marks."""
    opened = Course.open(course)
    before = len(opened.editions)
    print(f"Give students {release_course(opened)}. It is out of {opened.max_score:g} points.")
    if (number := len(opened.editions)) > 1:
        print(f"It is handout {number}{', as it was' if number == before else ''}.", end=" ")
        print(f"A student who has begun runs `assignment2 update {NAME}.zip`.")
    if given := given_in(opened.masters):
        print(f"It gives the model answers to {', '.join(given)}, which later work needs.")
    if not opened.settings.share_treebank:
        print("It does not hold the treebank: see share_treebank in course.toml.")


@app.command()
def collect(
    course: Folder,
    source: Annotated[Path, typer.Argument(metavar="ZIP_OR_DIR")],
    roster: Annotated[Path | None, typer.Option(help="The LMS's sheet, or a plain CSV.")] = None,
    groups: Annotated[Path | None, typer.Option(help="A CSV of who hands in together.")] = None,
) -> None:
    """Sort a Canvas or Moodle download, or a folder of submissions, into submitted/."""
    opened = Course.open(course)
    done = collect_download(opened, source, roster, groups)
    print(f"Submissions: {_tally(done.outcomes.values())}.")
    for file, cause in done.unplaced:
        print(f"not placed: {file}: {cause}")
    for student in done.nothing:
        print(f"nothing from: {student}")
    for note in done.notes:
        print(note)
    if done.untimed and opened.settings.due:
        print(f"{done.untimed} have no time, and so no late penalty; any marked LATE go to review.")
    raise typer.Exit(0 if done.outcomes else 1)


@app.command()
def grade(
    course: Folder,
    student: Annotated[list[str] | None, typer.Option(help="Only this student.")] = None,
    jobs: Jobs = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Rerun unchanged work too.")] = False,
) -> None:
    """Grade whatever is new or changed, and show whose points moved."""
    opened = Course.open(course)
    moved = grade_class(opened, student or (), jobs, scheduler, force)
    everyone = [s for s in _standings(Course.open(course)) if not student or s.student in student]
    kept = {s.student: "; the total stays as set" for s in everyone if s.total_by_hand}
    for who, (before, after) in sorted(moved.items()):
        if before is not None and before != after:
            change = "no score" if after is None else f"{after:g} ({after - before:+.4g})"
            print(f"changed: {who}: {before:g} -> {change}{kept.get(who, '')}")
    for s in (s for s in everyone if s.status in (Status.REVIEW, Status.FAILED)):
        print(f"{s.status}: {s.student}: {'; '.join(s.review or s.notes)}")
    print(f"Ran {len(moved)}. In all: {_tally(s.status for s in everyone)}.")


@app.command()
def mark(
    course: Folder,
    port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="By default, a free one.")
    ] = None,
    ip: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open it in a browser.")] = True,
) -> None:
    """Open the marking desk: written answers, reviews and regrades."""
    from grader.pages.desk.server import serve  # no other command needs Jupyter Server

    serve(Course.open(course), ip, port, browser)


@app.command()
def marks(
    course: Folder,
    to: Annotated[Path | None, typer.Option("--export", help="Write every written answer.")] = None,
    source: Annotated[Path | None, typer.Option("--import", help="Read their marks back.")] = None,
    name: Name = "",
) -> None:
    """Mark written answers in a spreadsheet."""
    if to and not source:
        print(f"Wrote {to}, with {export_marks(Course.open(course), to)} answers.")
    elif source and not to:
        done = import_marks(Course.open(course), source, Marker(name=name))
        for line in done.replaced:
            print(f"changed: {line}")
        print(f"Imported {source}: {done.changed} answers have a new mark or comment.")
    else:
        raise BadInput("give either --export FILE or --import FILE")


@app.command()
def override(
    course: Folder,
    student: str,
    what: Annotated[
        str, typer.Argument(help="An exercise, total, late_penalty, review, or partners.")
    ],
    reason: Annotated[str, typer.Option(help="Recorded, and shown with the points it explains.")],
    points: Annotated[float | None, typer.Argument()] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take an override back.")] = False,
    name: Name = "",
) -> None:
    """Set a score by hand, clear a review, or say whose work counts for their partners."""
    takes_neither = what in ("review", "partners")
    if (points is None) != (undo or takes_neither) or (undo and takes_neither):
        raise BadInput("give either POINTS or --undo; `review` and `partners` take neither")
    s = record_override(Course.open(course), student, what, points, reason, name)
    print(f"{student} is now {s.status}" + (f", with {s.score:g}." if s.score is not None else "."))
    if s.group and what in WHOLE:
        print(f"That is for {student} alone, and not for the rest of {s.group.name}.")


@app.command()
def feedback(course: Folder) -> None:
    """Write each student's feedback page, and feedback.zip."""
    opened = Course.open(course)
    count = write_feedback(opened, _standings(opened))
    print(f"Wrote {count} pages in {opened.step('feedback')}, and {course / 'feedback.zip'}.")


@app.command()
def export(
    course: Folder,
    kind: Annotated[Format, typer.Option("--format")] = Format.csv,
    out: Out = None,
    column: Annotated[str | None, typer.Option(help="The title of Canvas's column.")] = None,
    exercises: Annotated[bool, typer.Option("--exercises", help="Add a column for each.")] = False,
) -> None:
    """Write the grades. For an LMS, fill in its own sheet and write feedback.zip too."""
    if exercises and kind != Format.csv:
        raise BadInput(f"--exercises is for the plain CSV: {kind} takes one column of grades")
    opened = Course.open(course)
    everyone = _standings(opened)
    out = out or course / ("grades.csv" if kind == Format.csv else f"{kind}.csv")
    if kind == Format.csv:
        export_csv(opened, everyone, out, exercises)
        print(f"Wrote {out}: {_tally(s.status for s in everyone)}.")
        return
    count, said = export_lms(opened, everyone, kind, out, column)
    write_feedback(opened, everyone)
    print(*said, f"Wrote {out}, with {count} grades, and {course / 'feedback.zip'}.", sep="\n")


@app.command()
def report(course: Folder, out: Out = None) -> None:
    """Write one page about the whole class."""
    opened, out = Course.open(course), out or course / "report.html"
    write_report(opened, _standings(opened), out)
    print(f"Wrote {out}.")


@app.command()
def similar(
    course: Folder,
    earlier: Annotated[list[Path] | None, typer.Option(help="An earlier term's folder.")] = None,
) -> None:
    """List work that is unusually like a classmate's or the solutions. No grade changes."""
    from grader.pages.similar import write_similar  # no other command needs SciPy

    size, pairs = write_similar(Course.open(course), [Course.open(old) for old in earlier or ()])
    print(f"Submissions compared: {size}. Pairs listed: {pairs}.")
    print(f"Wrote {course / 'similar.csv'}. Read the passages in {course / 'similar.html'}.")


@app.command()
def conversation(course: Folder, student: str, out: Out = None) -> None:
    """Write a sheet to print: three questions on a student's own work, and good answers."""
    opened = Course.open(course)
    page = conversation_page(opened, s := find_student(opened, student))
    out = out or course / "conversations" / f"{s.student}.html"
    write_file(out, page.encode(errors="replace"))
    print(f"Wrote {out}. Its last page is for you alone.")


@app.command()
def solutions(course: Folder) -> None:
    """Run the model answers, and write them for students."""
    print(f"Wrote {write_solutions(Course.open(course))}.")


@app.command()
def gradescope(
    course: Folder,
    out: Out = None,
    minutes: Annotated[int, typer.Option(min=1, max=40, help="Its time limit there.")] = MINUTES,
) -> None:
    """Build an autograder zip for Gradescope."""
    out = out or course / "gradescope.zip"
    build(opened := Course.open(course), out, minutes)
    print(f"Wrote {out}. It holds the solutions: upload it as the autograder, and nowhere else.")
    print(f"Give it at least 1 CPU and 3 GB, and a time limit of {minutes} minutes.")
    if opened.settings.sandbox == "required":
        print("There, bubblewrap is used only if the container allows it; code runs as `nobody`.")


@app.command("try")
def try_answer(exercise: str, file: Path, course: OwnCourse = None) -> None:
    """Run one exercise's public and hidden tests on a .py file."""
    ((_, outcome),) = try_answers(_assignment(course), [Attempt(exercise, "", read_text(file))])
    print(outcome.diagnosis or f"✓ {exercise}", f"{outcome.share:.0%} of the points.", sep="\n")
    raise typer.Exit(0 if outcome.share == 1 else 1)


@app.command()
def audit(
    catalogues: Annotated[list[Path] | None, typer.Argument(help="By default, the parts'.")] = None,
    course: OwnCourse = None,
) -> None:
    """Test the tests, on catalogues of wrong answers and of unusual right ones."""
    assignment = _assignment(course)
    own = [a for path in catalogues or () for a in read_catalogue(path, assignment.masters)]
    attempts = own if catalogues else catalogued(assignment.masters)
    is_sound = not slots(assignment.masters) or audit_bank()
    raise typer.Exit(0 if audit_attempts(assignment, attempts) and is_sound else 1)


@app.command(hidden=True)
def notebooks() -> None:
    """In a checkout, write the student notebooks and the recorded mistakes again."""
    BANK.write_bytes(public_bank())
    for path, content in checkout_notebooks().items():
        path.write_bytes(content)
    (DATA / "course.json").write_bytes(default_course_file())
    KNOWN.write_bytes(record_mistakes(_assignment(None).masters))


def main() -> None:
    run_command(app)
