"""What a copy of the solutions earns; and what `grader similar` finds in synthetic classes."""

import csv
import json
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from random import Random
from statistics import mean

from assignment2.notebook.notebooks import Role
from assignment2.notebook.variants import NAME_CELL, case_numbers
from benchmarks.common import timed
from benchmarks.synthetic import Student, make_class
from grader.authoring.handout import student_files
from grader.authoring.release import model_submission
from grader.common.files import write_folder
from grader.course import Course, init_course
from grader.course.case_bank import answers_of
from grader.course.source_notebooks import solved
from grader.scores.standings import standings
from grader.scores.update import grade_class

Planted = Mapping[tuple[str, str], str]


def hand_in_all(course: Course, students: Mapping[str, Student]) -> None:
    """Each answers their own cases, and gets one wrong parse in six wrong."""
    handout = student_files(course.source_notebooks)
    for id, student in students.items():
        answers, rng, files = answers_of(course.source_notebooks, f"Synthetic {id}"), Random(id), {}
        for cell in [
            c for c in answers if c not in (NAME_CELL, "moves_by_hand") and rng.random() < 1 / 6
        ]:
            answers[cell] = f"{answers[cell].rpartition(',')[0]}, {rng.randrange(6)}"
        answers |= student.answers
        for file, content in handout.items():
            notebook, cells = json.loads(content), []
            for cell in notebook["cells"]:
                cells.append(cell | {"source": answers.get(cell["id"], cell["source"])})
                added = (new for new in student.added if new[0] == cell["id"])
                for _, kind, source in added:
                    cells.append({"id": f"added-{len(cells)}", "cell_type": kind, "source": source})
            files[file] = json.dumps(notebook | {"cells": cells}).encode()
        write_folder(course.folder("submitted", id), files)


def synthetic_course(root: Path, size: int, seed: int) -> tuple[Course, Planted]:
    course = init_course(root, "practice")
    cells = (
        c
        for each in course.source_notebooks.values()
        for c in solved(each).having(Role.ANSWER, Role.WRITTEN)
    )
    students, planted = make_class({cell.id: cell.source for cell in cells}, size, seed)
    hand_in_all(course, students)
    return course, planted


def score(course: Course, planted: Planted) -> tuple[list[str], int]:
    """The disguises that were missed, and how many innocent pairs are listed."""
    with (course.root / "similar.csv").open(encoding="utf-8", newline="") as file:
        listed = {frozenset([row["student_id"], row["other"]]) for row in csv.DictReader(file)}
    missed = [disguise for pair, disguise in planted.items() if frozenset(pair) not in listed]
    return missed, len(listed - set(map(frozenset, planted)))


def measure(size: int, seed: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        course, planted = synthetic_course(Path(folder), size, seed)
        command = [sys.executable, "-m", "grader", "similar", folder]
        seconds = timed(subprocess.run, command, check=True, capture_output=True)[1]
        missed, innocent = score(course, planted)
    found = f"{len(planted) - len(missed)} of {len(planted)} copies found"
    print(f"{size} synthetic students, seed {seed}: {seconds:.1f} s, {found}, {innocent} innocent")
    print(*(f"    missed {missed.count(d)}: {d}\n" for d in dict.fromkeys(missed)), sep="", end="")
    return seconds


def copied_solutions(count: int) -> None:
    """The solutions' notebooks, really graded, with only the name changed."""
    with tempfile.TemporaryDirectory() as folder:
        course = init_course(Path(folder), "practice")
        personal = [e for e in course.exercises if e.name in case_numbers(course.source_notebooks)]
        for id in map(str, range(count)):
            name = {NAME_CELL: answers_of(course.source_notebooks, f"Synthetic {id}")[NAME_CELL]}
            files = model_submission(course.source_notebooks, name).notebooks
            files = {f"{e.notebook}.ipynb": files[f"{e.notebook}.ipynb"] for e in personal}
            write_folder(course.folder("submitted", id), files)
        grade_class(course)
        earned = [sum(s.marks[e.name].points for e in personal) for s in standings(course)]
    most = sum(e.points for e in personal)
    print(f"Under {count} names, the solutions earn {mean(earned):.2f} of {most:g} on average.")


if __name__ == "__main__":
    copied_solutions(100)
    for seed in range(101, 111):
        measure(100, seed)
    small, large = measure(500, 101), measure(5000, 101)
    print(f"Ten times the class takes {large / small:.1f} times as long.")
