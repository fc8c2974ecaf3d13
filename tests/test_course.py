"""A course folder and its settings."""

import sqlite3
from contextlib import closing

import pytest
from helpers import (
    hand_in,
    notebooks,
)
from nbgrader import api

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.scores.update import grade_class


def test_only_one_command_writes_at_a_time(course):
    with course.writing(), pytest.raises(BadInput, match="another command"):
        grade_class(course)


def test_grading_never_falls_back_to_another_treebank(course):
    hand_in(course, "ada", notebooks(course))
    course.treebank_file("dev").unlink()
    with pytest.raises(BadInput, match="practice-dev.conllu is missing"):
        grade_class(course)


@pytest.mark.parametrize(
    "line, message",
    [
        ("gaet = 3", "gaet: this setting is not permitted"),
        ("due = 2027-03-01T23:59:00", "due: .* has no zone"),
        ("gate = ", "line 2"),
        ("[limits]\ndrop = []", r"limits.drop: .* Move it above the first \[table\]"),
        ("policy = 'x ### BEGIN SOLUTION'", "policy: .* one of its markers"),
        ("late = { free_days = 1000000000 }", "late.free_days: Input should be less"),
        ("points = { duble = 3 }", "no exercise is called duble"),
    ],
)
def test_mistakes_in_course_toml(course, line, message):
    (course.root / "course.toml").write_text(f"format = 2\n{line}\n", encoding="utf-8")
    with pytest.raises(BadInput, match=message):
        _ = Course.open(course.root).source_notebooks


def test_a_new_gradebook_has_nbgraders_own_version(course):
    with closing(sqlite3.connect(course.gradebook)) as book:
        stamps = book.execute("select version_num from alembic_version").fetchall()
    assert stamps == [(api.get_alembic_version(),)]
