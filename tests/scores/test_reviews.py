"""A review is raised where a decision can change a point, and nowhere else."""

import json

import jupytext
import nbformat
import pytest
from helpers import call, cell, grades, hand_in, one, printed, read_csv, scan, type_in
from marking import first_notebook
from nbconvert import HTMLExporter
from terms import BUG, grade, work

from grader.authoring.release import student_files
from grader.scores.override import override
from grader.scores.stored_answers import load_stored_answers

pytestmark = pytest.mark.slow
ONE = "1_sums.ipynb"


def exports(notebook):
    node = nbformat.reads(json.dumps(notebook), 4)
    return {
        "1_sums.pdf": printed(notebook),
        "1_sums.html": HTMLExporter(template_name="basic").from_notebook_node(node)[0].encode(),
        "1_sums.py": jupytext.writes(node, "py:percent").encode(),
        "notes on 1_sums.txt": b"It took an hour.",
    }


def with_a_stub(course, files):
    stub = cell(json.loads(student_files(course.source_notebooks)[ONE]), "mean")["source"]
    cell(files[ONE], "mean")["source"] = stub
    return files


def test_an_export_beside_its_notebook_needs_no_review_unless_it_has_more_code(course):
    whole, partial = work(course), with_a_stub(course, work(course))
    hand_in(course, "whole", whole | exports(whole[ONE]))
    hand_in(course, "partial", partial | exports(partial[ONE]))
    hand_in(course, "unsaved", partial | exports(whole[ONE]))
    grade(course)
    assert one(course, "whole").review == one(course, "partial").review == []
    named = {flag.about["file"] for flag in one(course, "unsaved").flags}
    assert named == {"1_sums.pdf", "1_sums.html", "1_sums.py"}


def test_an_older_copy_needs_no_review_and_its_other_words_are_shown(course):
    older = first_notebook(course, why="A first thought.", mean="def mean(v): return 0")[ONE]
    hand_in(course, "ada", work(course, why="Final.") | {"1_sums-Copy1.ipynb": older})
    s = one(grade(course))
    stored_answers = load_stored_answers(course, "ada", s.record)
    assert (s.status, s.auto, s.marks["opinion"].unmarked) == ("unmarked", 17, False)
    assert [stored_answers.extras[key].text for key in stored_answers.answers["why"].extras] == [
        "A first thought."
    ]


@pytest.mark.parametrize("other, reviews", [("return 1", 0), ("return sum(v) / len(v)", 1)])
def test_two_tries_at_a_failing_exercise_need_a_review_only_if_the_other_earns_more(
    course, other, reviews
):
    copy = first_notebook(course, why="", mean=f"def mean(v): {other}")[ONE]
    hand_in(course, "ada", work(course, mean="def mean(v): return 0") | {"old.ipynb": copy})
    assert len(one(grade(course)).review) == reviews


@pytest.mark.parametrize("answer_run, reviews", [(2, 1), (9, 0)])
def test_a_tick_that_is_older_than_the_answer_needs_no_review(course, answer_run, reviews):
    files = work(course, mean="def mean(values): return 0")
    tick = {"output_type": "stream", "name": "stdout", "text": "✓"}
    cell(files[ONE], "mean_test").update(execution_count=3, outputs=[tick])
    cell(files[ONE], "mean")["execution_count"] = answer_run
    hand_in(course, "ada", files)
    assert len(one(grade(course)).review) == reviews


def test_written_answers_in_a_pdf_beside_finished_code_all_await_a_ta(course):
    hand_in(course, "ada", work(course) | {"answers.pdf": scan("white", "white")})
    s = one(grade(course))
    stored_answers = load_stored_answers(course, "ada", s.record)
    for question in ("why", "opinion"):
        (key,) = stored_answers.answers[question].extras
        assert s.marks[question].unmarked and stored_answers.extras[key].pages == 2
    assert s.status == "unmarked"


def test_the_same_typed_words_are_marked_apart_if_there_is_a_scan_too(course):
    for student, files in {"ada": {"a.pdf": scan("red")}, "bo": {}, "cy": {}}.items():
        hand_in(course, student, work(course, why="It is twice.") | files)
    shared = [one(grade(course), s).marks["why"].is_shared for s in ("ada", "bo", "cy")]
    assert shared == [False, True, True]


@pytest.mark.parametrize("why, status", [("", "review"), ("Other words.", "unmarked")])
def test_a_marked_answer_that_is_handed_in_again_blank_goes_to_review(course, why, status):
    hand_in(course, "ada", work(course, why="It distributes."))
    type_in(grade(course), "ada", "why", 3)
    hand_in(course, "ada", work(course, why=why))
    assert one(grade(course)).status == status


@pytest.mark.parametrize("exercise", ["double", "why"])
def test_a_zero_for_copying_does_not_lapse_unseen(course, exercise):
    answers = {"double": "def double(x):\n    return x + x", "why": "It distributes."}
    hand_in(course, "ada", work(course, **answers))
    override(grade(course), "ada", exercise, 0, "copied", "Ann")
    hand_in(course, "ada", work(course, **answers | {exercise: answers[exercise] + "  # mine"}))
    assert one(grade(course)).review == [
        f"Ann gave {exercise} 0 points, and then its answer was changed"
    ]
    assert override(course, "ada", exercise, 0, "still copied").review == []


def test_a_held_student_stays_out_of_every_export_until_they_are_released(course):
    stored_answers = (
        "Student,ID,Section,Assignment 2 (7)\nPoints Possible,,,20\nA,1,S,\nB,2,S,\nC,3,S,\n"
    )
    (course.root / "roster.csv").write_text(stored_answers, "utf-8")
    for student in "12":
        hand_in(course, student, work(course) | {"junk.ipynb": b"{"})
    grade(course)

    def override_by_command(student, *what):
        return call("grader", "override", course.root, student, *what, "--reason=a private matter")

    def uploaded():
        call("grader", "export", course.root, "--format=canvas", "--missing-as-zero")
        return [row["ID"] for row in read_csv(course.root / "canvas.csv")[1:]]

    for student in "13":
        assert "is now held" in override_by_command(student, "hold")
    hand_in(course, "1", work(course, **BUG))
    grade(course)
    for student in "12":
        override_by_command(student, "review")
    override_by_command("1", "total", 20)
    assert uploaded() == ["2"] and grades(course)["1"]["score"] == ""
    page = (course.folder("feedback", "1") / "1_sums.html").read_text("utf-8")
    assert "not ready yet" in page and "private" not in page and "/ 20" not in page
    assert "release" in call("grader", "status", course.root)
    override_by_command("1", "release")
    override_by_command("3", "hold", "--undo")
    assert uploaded() == ["1", "2", "3"]
