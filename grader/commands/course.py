"""The instructor's commands: making a course, and writing what students get."""

from pathlib import Path
from typing import Annotated

import typer

from assignment2.datasets import SHIPPED, SPLITS, title
from assignment2.exceptions import BadInput
from assignment2.notebook.notebooks import exercises_tagged
from assignment2.treebank import read_treebank
from grader.authoring import treebank_summary
from grader.authoring.calibrate import (
    challenge_scores,
    epochs_for,
    propose_bands,
    propose_gate,
    seed_scores,
)
from grader.authoring.release import release as release_course
from grader.authoring.release import warn_if_others_can_read
from grader.authoring.solutions import write_solutions
from grader.authoring.upgrade import plan_upgrade
from grader.authoring.upgrade import upgrade as upgrade_course
from grader.commands.options import Folder, Jobs, Out
from grader.course import NAME, change_settings, init_course, init_from
from grader.course.drop import given_in
from grader.course.join_nbgrader import is_nbgrader_course
from grader.execution.queue import default_jobs
from grader.lms.gradescope import MINUTES, build
from grader.migrations import open_course
from grader.scores.store import open_store


def init(
    course: Folder,
    treebank: Annotated[
        str | None, typer.Option(help="ewt (the default), practice, or a folder of CoNLL-U files.")
    ] = None,
    masters: Annotated[
        Path | None, typer.Option(help="A folder of your own source notebooks.")
    ] = None,
    old: Annotated[
        Path | None, typer.Option("--from", help="Take settings and edits from an earlier term.")
    ] = None,
) -> None:
    """Make a course folder, or add the assignment to an nbgrader course that exists."""
    if old and (treebank or masters):
        raise BadInput("--from brings its own treebank and source notebooks")
    is_joining = is_nbgrader_course(course)
    made = (
        init_from(course, open_course(old))
        if old
        else init_course(course, treebank or "ewt", masters)
    )
    with open_store(made, syncs=True):
        pass
    is_own = made.settings.treebank not in SHIPPED
    step = "calibrate" if is_own and not old else "release"
    done = f"Added {NAME} to" if is_joining else "Made"
    print(f"{done} {course}, on {title(made.settings.treebank)}.")
    splits = {split: read_treebank(made.treebank_file(split)) for split in SPLITS}
    for line in treebank_summary.findings(splits):
        print(f"  {line}")
    for line in treebank_summary.warnings(splits) if is_own else ():
        print(f"warning: {line}")
    warn_if_others_can_read(made)
    if old:
        print(f"It has the settings and notebooks of {old}, but no due date or student.")
        print(f"`grader upgrade {course}` shows whether this version has newer notebooks.")
    print(f"Look through {course / 'course.toml'}, then run `grader {step} {course}`.")


def upgrade(
    course: Folder,
    yes: Annotated[bool, typer.Option("--yes", help="Make the changes.")] = False,
    keep: Annotated[list[str] | None, typer.Option(help="Keep your NOTEBOOK:CELL.")] = None,
    take: Annotated[list[str] | None, typer.Option(help="Take the new NOTEBOOK:CELL.")] = None,
) -> None:
    """Merge this version's notebooks into the course's. Without --yes, only list the changes."""
    opened = open_course(course)
    plan = plan_upgrade(opened, keep or (), take or ())
    for line in plan.messages:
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
        print(f"Upgraded. The old source notebooks are in {upgrade_course(opened, plan)}.")
        print(f"Students get this when you run `grader release {course}`.")
    else:
        print("Nothing has changed. Add --yes to go ahead.")
    if plan.source_notebooks and opened.students():
        print("An upgrade changes tests, so `grader grade` must follow it. Marks are kept.")


def calibrate(
    course: Folder,
    seeds: Annotated[int, typer.Option(min=2, help="How many times to train.")] = 5,
    write: Annotated[bool, typer.Option("--write", help="Save it in course.toml.")] = False,
    jobs: Jobs = None,
) -> None:
    """For another treebank, train the model answers and propose the UAS that students need."""
    opened = open_course(course)
    epochs = epochs_for(opened)
    print(f"Training for {epochs} epochs, with gold tags…", flush=True)
    gate = propose_gate(seed_scores(opened, epochs, seeds, jobs or default_jobs(opened)))
    proposed: dict[str, object] = {"gate": gate, "epochs": epochs}
    if exercises_tagged(opened.source_notebooks, "challenge"):
        proposed["bands"] = propose_bands(*challenge_scores(opened, epochs))
    print(*(f"{name} = {value}" for name, value in proposed.items()), sep="\n")
    if write:
        change_settings(course, **proposed)
    print("Saved in course.toml." if write else "Put these in course.toml, or add --write.")


def release(course: Folder) -> None:
    """Write the handout for students, after checking that the model answers earn full marks."""
    opened = open_course(course)
    before = len(opened.handout_versions)
    print(
        f"Give students {release_course(opened)}. It is out of {opened.homework_points:g} points."
    )
    if (number := len(opened.handout_versions)) > 1:
        print(f"It is handout {number}{', as it was' if number == before else ''}.", end=" ")
        print(f"A student who has begun runs `assignment2 update {NAME}.zip`.")
    if given := given_in(opened.source_notebooks):
        print(f"It gives the model answers to {', '.join(given)}, which later work needs.")
    if not opened.settings.share_treebank:
        print("It does not hold the treebank: see share_treebank in course.toml.")


def solutions(course: Folder) -> None:
    """Write the solutions for students: the notebooks with model answers and their outputs."""
    print(f"Wrote {write_solutions(open_course(course))}.")


def gradescope(
    course: Folder,
    out: Out = None,
    minutes: Annotated[int, typer.Option(min=1, max=40, help="Its time limit there.")] = MINUTES,
) -> None:
    """Build an autograder zip for Gradescope."""
    out = out or course / "gradescope.zip"
    build(open_course(course), out, minutes)
    print(f"Wrote {out}. It holds the solutions: upload it as the autograder, and nowhere else.")
    print(f"Give it at least 1 CPU and 3 GB, and a time limit of {minutes} minutes.")
