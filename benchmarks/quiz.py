"""Time `grader quiz` on 300 synthetic students, each with code of their own."""

import ast
import random
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from assignment2.notebook.notebooks import exercises_tagged
from assignment2.notebook.statements import is_python
from benchmarks.common import timed
from grader.authoring.audit import catalogued, model_answers
from grader.authoring.release import model_submission
from grader.common.files import write_folder
from grader.course import Course, init_course
from grader.course.case_bank import answers_of
from grader.execution.runner import grade_submission
from grader.scores.records import handed_in
from grader.scores.store import open_store
from grader.scores.stored_answers import read_submission
from grader.scores.update import save_result


def renamed(source: str, suffix: str) -> str:
    """Return the same code with other names for its variables."""
    tree = ast.parse(source)
    names = [n for n in ast.walk(tree) if isinstance(n, ast.Name)]
    own = {n.id for n in names if isinstance(n.ctx, ast.Store)}
    own -= {n.arg for n in ast.walk(tree) if isinstance(n, ast.arg)}
    for name in (n for n in names if n.id in own):
        name.id += suffix
    return ast.unparse(tree)


def varied_class(course: Course, size: int) -> None:
    """Make a class that hands in catalogued answers, with their variables renamed.

    A tenth of the answers are wrong, and a twentieth are missing.
    """
    source_notebooks, right, wrong = (
        course.source_notebooks,
        defaultdict[str, list[str]](list),
        defaultdict[str, list[str]](list),
    )
    for attempt in (each for each in catalogued(source_notebooks) if is_python(each.source)):
        (wrong if attempt.mistake else right)[attempt.exercise].append(attempt.source)
    varied = wrong.keys() - exercises_tagged(source_notebooks, "form")
    models = {e: source for e, source in model_answers(source_notebooks).items() if e in varied}
    rows = ["student_id,name", "absent,Nobody Here"]
    for number in range(size):
        chance, answers = random.Random(number), answers_of(source_notebooks, f"Student {number}")
        for e, model in models.items():
            source = chance.choice(wrong[e] if chance.random() < 0.1 else [model, *right[e]])
            answers[e] = "" if chance.random() < 0.05 else renamed(source, f"_{number}")
        files = model_submission(source_notebooks, answers).notebooks
        write_folder(course.folder("submitted", f"s{number}"), files)
        rows.append(f"s{number},Student {number}")
    (course.root / "roster.csv").write_text("\n".join(rows), "utf-8")


def grade_all_alike(course: Course) -> None:
    """Give everyone the model answers' result, which spares hours of grading."""
    result, _ = grade_submission(course.assignment, model_submission(course.source_notebooks))
    with open_store(course, syncs=True) as store:
        for student in course.students():
            inputs, parsed = handed_in(course, student)[1], read_submission(course, student, {})
            save_result(store, student, inputs, result, parsed)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        varied_class(made := init_course(Path(folder)), 300)
        grade_all_alike(made)
        command = [sys.executable, "-m", "grader", "quiz", folder]
        print(f"{timed(subprocess.run, command, check=True)[1]:.0f} s")
