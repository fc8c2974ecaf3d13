"""The courses that release 2.0 made open whole. 2.0/freeze.py says what is in them."""

import pytest
from helpers import call, one, run, thaw

from grader.migrations import open_course
from grader.scores.update import grade_class


def exports_the_same(root):
    call("grader", "export", root, "--exercises", "--out", again := root.with_suffix(".csv"))
    return again.read_bytes() == (root / "grades.csv").read_bytes()


@pytest.mark.parametrize("name", ["course", "real-course"])
def test_it_exports_the_same(tmp_path, name):
    assert exports_the_same(thaw(name, tmp_path / "course", "2.0"))


def test_each_kind_of_decision_is_there_with_its_author(tmp_path):
    course = open_course(thaw("course", tmp_path / "course", "2.0"))
    ada, hal, ivy = (one(course, student) for student in ("ada", "hal", "ivy"))
    why = ada.marks["why"]
    assert (why.selected, why.comment) == ({"law", "sum"}, "Say which law.")
    assert (why.mark_event.who, ada.marks["opinion"].comment, ada.quiz) == (
        "Ann Marker",
        "Agreed.",
        6,
    )
    assert (hal.score, hal.hold.reason, hal.hold.who) == (None, "referred to the dean", "Cat")
    assert ivy.review == ["why was flagged by Ann Marker: Is this enough?"]
    assert one(course, "quin").owner == "pat" and one(course, "dee").record.has_scans
    assert one(course, "jo").marks["why"].unmarked  # a draft is no mark


@pytest.mark.slow
def test_its_decisions_outlast_grading_everyone_again(tmp_path):
    root = thaw("course", tmp_path / "course", "2.0")
    assert len(grade_class(open_course(root), force=True)) == 12
    assert exports_the_same(root)


@pytest.mark.release
def test_started_notebooks_pass_the_check_and_earn_what_they_did(tmp_path):
    said = run("assignment2", "check", cwd=thaw("started", tmp_path / "home", "2.0"), code=1)
    assert "Total: 52 of the 65" in said and "✗" not in said
    course = open_course(thaw("real-course", tmp_path / "course", "2.0"))
    grade_class(course, force=True)
    assert (one(course).auto, one(course).review) == (55, [])
