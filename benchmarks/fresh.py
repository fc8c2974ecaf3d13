"""Grade answers that were written from the handout alone, and print each wrong one's feedback.

A reader must judge whether that feedback names the mistake, or points elsewhere.
"""

import re
import sys
from pathlib import Path

from grader.authoring.audit import Attempt, try_on_every_core
from grader.course.assignment import Assignment
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import apply_settings, read_source_notebooks, staff_folders

ANSWERS = Path(__file__).with_name("fresh-answers.txt")


def read_answers(path: Path) -> list[Attempt]:
    """Read a file of answers.

    Each starts `### exercise | name | right or wrong | what is wrong with it`.
    """
    attempts = []
    for block in re.split(r"(?m)^### (?=\w+ \|)", path.read_text("utf-8"))[1:]:
        header, _, source = block.partition("\n")
        exercise, name, label, fault = (field.strip() for field in header.split("|", 3))
        attempts.append(Attempt(exercise, name, source, fault if label == "wrong" else ""))
    return attempts


def main(path: Path) -> None:
    source_notebooks, attempts = (
        apply_settings(read_source_notebooks(staff_folders()), CourseSettings()),
        read_answers(path),
    )
    wrong = sum(bool(attempt.mistake) for attempt in attempts)
    caught = accepted = 0
    for attempt, outcome in try_on_every_core(
        Assignment(source_notebooks, CourseSettings(), {}), attempts
    ):
        caught += bool(attempt.mistake) and outcome.share < 1
        accepted += not attempt.mistake and outcome.share == 1
        if attempt.mistake or outcome.share < 1:
            print(f"## {attempt.exercise}.{attempt.name}: {attempt.mistake or 'IT IS RIGHT'}")
            print(outcome.diagnosis or "IT EARNS FULL MARKS", end="\n\n", flush=True)
    print(f"{caught} of {wrong} caught; {accepted} of {len(attempts) - wrong} accepted.")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else ANSWERS)
