"""The commands that try the tests, and the one that writes this repository's notebooks."""

from pathlib import Path
from typing import Annotated

import typer

from assignment2.checks.harness import KNOWN
from assignment2.exceptions import read_text
from assignment2.installation import DATA
from assignment2.notebook.variants import BANK, case_numbers
from grader.authoring.audit import Attempt, catalogued, read_catalogue, try_answers
from grader.authoring.audit import audit as audit_attempts
from grader.authoring.bank_audit import audit_bank
from grader.authoring.mistakes import record_mistakes
from grader.authoring.release import all_source_notebooks, checkout_notebooks, default_course_file
from grader.commands.options import OwnCourse
from grader.course import Course
from grader.course.assignment import Assignment
from grader.course.case_bank import public_bank
from grader.course.settings import CourseSettings
from grader.migrations import open_course


def _assignment(course: Path | None) -> Assignment:
    if course:
        opened = open_course(course)
        whole = opened.settings.model_copy(update={"drop": [], "honours": True})
        return Course(opened.root, whole).assignment
    return Assignment(all_source_notebooks(), CourseSettings(), {})


def try_answer(
    exercise: Annotated[str, typer.Argument(help="Its name, such as softmax.")],
    file: Annotated[Path, typer.Argument(help="A .py file that defines the answer.")],
    course: OwnCourse = None,
) -> None:
    """Run one exercise's public and hidden tests on a .py file."""
    ((_, outcome),) = try_answers(_assignment(course), [Attempt(exercise, "", read_text(file))])
    print(outcome.diagnosis or f"✓ {exercise}", f"{outcome.share:.0%} of the points.", sep="\n")
    raise typer.Exit(0 if outcome.share == 1 else 1)


def audit(
    catalogues: Annotated[
        list[Path] | None, typer.Argument(help="By default, this package's.")
    ] = None,
    course: OwnCourse = None,
) -> None:
    """Test the tests: they must fail a catalogue's wrong answers, and pass its right ones."""
    assignment = _assignment(course)
    own = [
        a for path in catalogues or () for a in read_catalogue(path, assignment.source_notebooks)
    ]
    attempts = own if catalogues else catalogued(assignment.source_notebooks)
    is_sound = not case_numbers(assignment.source_notebooks) or audit_bank()
    raise typer.Exit(0 if audit_attempts(assignment, attempts) and is_sound else 1)


def notebooks() -> None:
    """In a checkout, write the student notebooks and the recorded mistakes again."""
    BANK.write_bytes(public_bank())
    for path, content in checkout_notebooks().items():
        path.write_bytes(content)
    (DATA / "course.json").write_bytes(default_course_file())
    KNOWN.write_bytes(record_mistakes(_assignment(None).source_notebooks))
