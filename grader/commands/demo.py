"""`grader demo`: a sample course, with a small made-up class taken from release to export."""

import shutil
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from assignment2.datasets import title
from assignment2.exceptions import BadInput, read_text
from grader.authoring.audit import catalogued
from grader.authoring.release import model_submission, release, student_files
from grader.authoring.solutions import write_solutions
from grader.common.files import TEMPLATES, write_zip
from grader.course import Course, init_course
from grader.course.assignment import Sandboxing
from grader.course.case_bank import answers_of
from grader.lms.collect import collect
from grader.lms.export import export_csv
from grader.pages.feedback import write_feedback
from grader.pages.report import write_report
from grader.scores.standings import standings
from grader.scores.store import open_store
from grader.scores.update import grade_class

_MARK = ".demo"


def _for_the_desk(course: Course) -> dict[str, dict[str, bytes]]:
    """Return the files of students who are quick to grade, and give a TA something to do."""
    first = f"{next(iter(course.source_notebooks))}.ipynb"
    students = {}
    for student, answers in tomllib.loads(read_text(TEMPLATES / "demo-class.toml")).items():
        files = {name: text.encode() for name, text in answers.pop("files", {}).items()}
        copies = {f"final {first}": answers.pop("second_copy", None), first: answers}
        for name, own in copies.items():
            if own:
                files[name] = model_submission(course.source_notebooks, own).notebooks[first]
        students[student] = files
    return students


def _sample_class(course: Course) -> dict[str, dict[str, bytes]]:
    """Return each student's files. The buggy one makes the catalogued mistakes flagged `demo`."""
    source_notebooks = course.source_notebooks
    bugs = {
        attempt.exercise: attempt.source for attempt in catalogued(source_notebooks) if attempt.demo
    }
    return {
        "correct": model_submission(
            source_notebooks, answers_of(source_notebooks, "Correct Student")
        ).notebooks,
        "buggy": model_submission(
            source_notebooks, answers_of(source_notebooks, "Buggy Student") | bugs
        ).notebooks,
        "blank": student_files(source_notebooks),
        **_for_the_desk(course),
    }


def run_demo(root: Path, treebank: str) -> Course:
    if (root / _MARK).exists():
        shutil.rmtree(root)
    elif root.exists() and any(root.iterdir()):
        raise BadInput(f"{root} is in use, and is not an earlier demo. Give another --out.")
    course = init_course(root, treebank)
    (root / _MARK).touch()
    with open_store(course):  # before two threads can both make it
        pass
    print(f"Made a course in {root}, on {title(course.settings.treebank)}.")
    with ThreadPoolExecutor(1) as beside:
        solutions = beside.submit(write_solutions, course)
        _release_and_grade(course)
        solutions.result()
    return course


def _release_and_grade(course: Course) -> None:
    root = course.root
    print(f"Released {release(course).name}.")
    for student, files in _sample_class(course).items():
        write_zip(root / "download" / f"{student}.zip", files)
    collect(course, root / "download")
    grade_class(course, sandboxing=Sandboxing.IF_POSSIBLE)
    everyone = list(standings(course))
    export_csv(course, everyone, root / "grades.csv")
    write_feedback(course, everyone)
    write_report(course, everyone, root / "report.html")
