"""Points and marks, in nbgrader's gradebook.

A bonus cell has a max_score of 0 there and earns extra credit, so the denominator leaves it out.
"""

import json
import os
import sysconfig
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from nbgrader import api

from assignment2.runtime.notebooks import Role
from grader.course import NAME, Course
from grader.execution.results import Result
from grader.masters import Exercise, to_node


@dataclass(frozen=True)
class Mark:
    points: float
    #: A written answer that awaits a TA.
    unmarked: bool = False
    by_hand: bool = False
    comment: str = ""


@contextmanager
def open_gradebook(course: Course) -> Iterator[api.Gradebook]:
    path = course.root / "gradebook.db"
    if not path.exists():  # nbgrader runs `alembic` to make one, and our venv may not be active
        os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    with api.Gradebook(f"sqlite:///{path}") as book:
        yield book


def sync(book: api.Gradebook, course: Course) -> None:
    """Make the gradebook's cells those of the masters, even after grading has begun.

    nbgrader's SaveCells refuses that. A cell that has gone keeps its marks and is worth nothing.
    """
    assignment = book.update_or_create_assignment(NAME, duedate=course.settings.due)
    for old in [n for n in assignment.notebooks if n.name not in course.masters]:
        for cell in old.grade_cells:
            cell.max_score = 0
        if not old.submissions:
            book.remove_notebook(old.name, NAME)
    for name, master in course.masters.items():
        kernel = json.dumps(to_node(master).metadata.kernelspec)
        notebook = book.update_or_create_notebook(name, NAME, kernelspec=kernel)
        if len(notebook.submissions) < len(assignment.submissions):
            having = {submitted.assignment_id for submitted in notebook.submissions}
            for submission in (s for s in assignment.submissions if s.id not in having):
                book.db.add(api.SubmittedNotebook(notebook=notebook, assignment=submission))
        graded = {cell.name: cell for cell in notebook.grade_cells}
        for e in (e for e in course.exercises if e.notebook == name):
            if not (cell := graded.pop(e.cell, None)):
                cell = api.GradeCell(name=e.cell, max_score=0, cell_type="code", notebook=notebook)
                book.db.add(cell)
                book.db.add_all([api.Grade(cell=cell, notebook=s) for s in notebook.submissions])
            cell.max_score = 0 if e.bonus else e.points
            cell.cell_type = "markdown" if e.written else "code"
        for cell in graded.values():
            cell.max_score = 0
        answers = {cell.id for cell in master.having(Role.ANSWER, Role.WRITTEN)}
        for new in answers - {cell.name for cell in notebook.solution_cells}:
            cell = api.SolutionCell(name=new, notebook=notebook)
            book.db.add(cell)
            book.db.add_all([api.Comment(cell=cell, notebook=s) for s in notebook.submissions])
    book.db.commit()


def _rows(book: api.Gradebook, table: Any, student: str | None) -> Iterator[tuple]:
    """(student, notebook, cell, Grade or Comment), in one query."""
    submitted = api.SubmittedAssignment
    query = (
        book.db.query(submitted.student_id, api.Notebook.name, api.BaseCell.name, table)
        .select_from(table)
        .join(api.BaseCell, api.BaseCell.id == table.cell_id)
        .join(api.SubmittedNotebook, api.SubmittedNotebook.id == table.notebook_id)
        .join(api.Notebook, api.Notebook.id == api.SubmittedNotebook.notebook_id)
        .join(submitted, submitted.id == api.SubmittedNotebook.assignment_id)
        .join(api.Assignment, api.Assignment.id == submitted.assignment_id)
        .filter(api.Assignment.name == NAME)
    )
    if student is not None:
        query = query.filter(submitted.student_id == student)
    yield from query.yield_per(1000)


def read_marks(
    book: api.Gradebook, course: Course, student: str | None = None
) -> dict[str, dict[str, Mark]]:
    """By student, then by exercise."""
    remarks = _rows(book, api.Comment, student)
    comments = {(who, cell): row.manual_comment for who, _, cell, row in remarks}
    by_cell = {(e.notebook, e.cell): e for e in course.exercises}
    marks: dict[str, dict[str, Mark]] = defaultdict(dict)
    for who, notebook, cell, grade in _rows(book, api.Grade, student):
        if exercise := by_cell.get((notebook, cell)):
            unmarked = exercise.written and grade.needs_manual_grade
            by_hand, comment = grade.manual_score is not None, comments.get((who, exercise.name))
            marks[who][exercise.name] = Mark(grade.score, unmarked, by_hand, comment or "")
    return marks


def save_scores(
    book: api.Gradebook,
    course: Course,
    student: str,
    result: Result,
    answered: Collection[str],
    changed: Collection[str],
) -> list[str]:
    """Store a run, keeping a TA's marks on unchanged answers. Return the marks that lapsed."""
    book.update_or_create_student(student)
    with book.db.no_autoflush:
        book.update_or_create_submission(NAME, student)
    grades = {(notebook, cell): row for _, notebook, cell, row in _rows(book, api.Grade, student)}
    lapsed, tests = [], result.tests
    for e in course.exercises:
        grade = grades.pop((e.notebook, e.cell))
        automatic_extra = e.bonus and not e.written
        marked = grade.manual_score is not None
        marked |= grade.extra_credit is not None and not automatic_extra
        if e.name in changed and marked:
            lapsed.append(f"{e.name} changed after it was given {grade.score:g}, so that lapsed")
            grade.manual_score, grade.extra_credit, marked = None, None, False
        if e.written:
            if not result.failure:
                grade.auto_score = None if e.name in answered and not e.bonus else 0
                grade.needs_manual_grade = e.name in answered and not marked
            continue
        earned = None if result.failure else round(tests[e.name].share * e.points, 2)
        grade.auto_score = 0 if e.bonus and not result.failure else earned
        grade.needs_manual_grade = bool(result.failure)
        if automatic_extra and not marked:
            grade.extra_credit = earned
    for gone in grades.values():
        gone.auto_score, gone.needs_manual_grade = None, False
    for _, _, cell, comment in list(_rows(book, api.Comment, student)):
        if cell in changed and comment.manual_comment:
            lapsed.append(f"{cell} changed after the comment {comment.manual_comment!r}")
            comment.manual_comment = None
    book.db.commit()
    return lapsed


def set_mark(
    book: api.Gradebook, student: str, exercise: Exercise, points: float | None, share: float | None
) -> None:
    """None takes a mark back, which leaves the `share` that the exercise's test gave, if any."""
    grade = book.find_grade(exercise.cell, exercise.notebook, NAME, student)
    grade.manual_score = 0 if exercise.bonus and points is not None else points
    grade.needs_manual_grade = exercise.written and points is None
    if points is None and share is not None:
        points = round(share * exercise.points, 2)
    grade.extra_credit = points if exercise.bonus else None
    book.db.commit()
