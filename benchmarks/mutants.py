"""Change each operator, constant and index in the model answers, and list what the tests miss."""

import ast
import sys
from collections.abc import Iterator

from grader.authoring.audit import Attempt, model_answers, try_on_every_core
from grader.course.assignment import Assignment
from grader.course.settings import CourseSettings, Limits
from grader.course.source_notebooks import apply_settings, read_source_notebooks, staff_folders
from grader.pages.quiz.changed_line import mutants


def attempts_on(exercise: str, source: str) -> Iterator[Attempt]:
    """Yield an attempt for each mutant of an answer, named by its changed line."""
    original = ast.unparse(ast.parse(source)).split("\n")
    for changed in mutants(source):
        line = next(b for a, b in zip(original, changed.split("\n"), strict=False) if a != b)
        yield Attempt(exercise, line.strip(), changed)


def main(*only: str) -> None:
    settings = CourseSettings(limits=Limits(test_seconds=10))
    source_notebooks = apply_settings(read_source_notebooks(staff_folders()), settings)
    answers = {
        e: source for e, source in model_answers(source_notebooks).items() if not only or e in only
    }
    attempts = [mutant for pair in answers.items() for mutant in attempts_on(*pair)]
    killed = 0
    for attempt, outcome in try_on_every_core(Assignment(source_notebooks, settings, {}), attempts):
        killed += outcome.share < 1
        if outcome.share == 1:
            print(f"survives: {attempt.exercise}: {attempt.name}", flush=True)
    print(f"{killed} of {len(attempts)} mutants lose points.")


if __name__ == "__main__":
    main(*sys.argv[1:])
