"""The commands that show whose work a submission is, and what its student knows."""

import random
from pathlib import Path
from typing import Annotated

import typer

from assignment2.exceptions import BadInput
from grader.commands.options import Folder, Out
from grader.course.output_files import write_output
from grader.migrations import open_course
from grader.pages.quiz.conversation import conversation_pages
from grader.pages.quiz.paper import write_quiz
from grader.scores.override import find_student
from grader.scores.standings import Status, standings


def similar(
    course: Folder,
    earlier: Annotated[list[Path] | None, typer.Option(help="An earlier term's folder.")] = None,
) -> None:
    """List work that is unusually like a classmate's or the solutions. No grade changes."""
    from grader.pages.similar import write_similar  # no other command needs SciPy

    size, pairs = write_similar(open_course(course), [open_course(old) for old in earlier or ()])
    print(f"Submissions compared: {size}. Pairs listed: {pairs}.")
    print(f"Wrote {course / 'similar.csv'}. Read the passages in {course / 'similar.html'}.")


def quiz(
    course: Folder,
    number: Annotated[
        int,
        typer.Option("--round", min=1, help="2 or more draws a make-up for those with no mark."),
    ] = 1,
    student: Annotated[list[str] | None, typer.Option(help="In a make-up, this student.")] = None,
) -> None:
    """Write a paper quiz on each student's own work, its key, and a sheet for the marks."""
    if student and number == 1:
        raise BadInput("--student is for a make-up, so give --round 2 or more with it")
    opened = open_course(course)
    chosen = [find_student(opened, each) for each in dict.fromkeys(student or ())]
    chosen = chosen or [s for s in standings(opened) if number == 1 or s.quiz is None]
    if not chosen:
        cure = "Name a student with --student." if number > 1 else "Run `grader collect` first."
        raise BadInput(f"{course} has nobody who needs this quiz. {cure}")
    folder, papers = write_quiz(opened, chosen, number)
    print(f"Sheets: {len(papers)}. With their own code: {sum(bool(p.exercise) for p in papers)}.")
    if waiting := sum(s.awaits_grading for s in chosen):
        print(
            f"Not graded yet: {waiting}. Run `grader grade` first, for questions on their parsers."
        )
    print(f"Print {folder / 'quiz.html'} on one side of the paper. Keep key.html to yourself.")
    print(f"Fill in the marks, and run: grader marks {course} --import {folder / 'marks.csv'}")


def conversation(
    course: Folder,
    student: Annotated[list[str] | None, typer.Argument(help="One or more students' ids.")] = None,
    sample: Annotated[int, typer.Option(min=0, help="Add this many others, at random.")] = 0,
    out: Out = None,
) -> None:
    """Write the quiz's questions to ask a student aloud, with the answers on a last page."""
    opened = open_course(course)
    chosen = {s.student: s for s in (find_student(opened, each) for each in student or ())}
    everyone = standings(opened) if sample else ()
    others = [s for s in everyone if s.status is not Status.MISSING and s.student not in chosen]
    students = [*chosen.values(), *random.sample(others, min(sample, len(others)))]
    if not students or (out and len(students) > 1):
        raise BadInput("name some students, or give --sample N. --out is for a single student.")
    for s, page in conversation_pages(opened, students):
        path = out or course / "conversations" / f"{s.student}.html"
        write_output(opened, path, page.encode(errors="replace"))
        print(f"Wrote {path}. Its last page is for you alone.")
