"""Plain nbgrader commands in a course folder."""

import json
import zipfile

import pytest
from damage import CASES, Work
from helpers import (
    call,
    cell,
    contents,
    edit_source,
    grades,
    hand_in,
    notebooks,
    read_csv,
    run,
    type_in,
)
from nbgrader.apps.api import NbGraderAPI
from traitlets.config.loader import PyFileConfigLoader

from grader.authoring.release import release
from grader.common.files import write_file
from grader.course import Course, change_settings
from grader.scores.update import grade_class

PITFALLS = (
    *("correct", "untouched", "duplicated_cells", "stripped_metadata", "shadowing_files"),
    *("deleted_test_and_imports", "warnings_and_20_mb_of_output", "wrong_with_the_test_disarmed"),
    *("one_truncated_notebook", "all_truncated", "exits_at_once", "renamed_copy", "nested_folder"),
)


@pytest.mark.slow
def test_autograde_gives_the_graders_scores(course):
    release(course)
    for name in PITFALLS:
        CASES[name][0](work := Work(course))
        hand_in(course, name, work.files)
    run("nbgrader", "autograde", "assignment2", cwd=course.root, code=1)  # for all_truncated
    run("nbgrader", "export", "--to", "plain.csv", cwd=course.root)
    plain = {row["student_id"]: row for row in read_csv(course.root / "plain.csv")}
    assert "grader grade" in plain.pop("nested_folder")["notes"]
    assert not list(course.root.glob("autograded/**/*.py"))
    grade_class(course, force=True)
    assert plain == {name: row for name, row in grades(course).items() if name != "nested_folder"}
    assert plain["correct"]["auto"] == "17"


@pytest.mark.slow
def test_a_tests_last_value_is_not_partial_credit(course):
    path = course.folder("source") / "1_sums.ipynb"
    source_notebook = json.loads(path.read_bytes())
    for i, last in enumerate(["np.float64(0)", "False", "-1", "float('nan')"]):
        test = json.loads(
            json.dumps(cell(source_notebook, "mean_test")).replace("mean_test", f"m{i}_test")
        )
        source_notebook["cells"].append(test | {"source": [*test["source"], f"\n{last}"]})
    path.write_text(json.dumps(source_notebook), encoding="utf-8")
    hand_in(course, "right", notebooks(course))
    hand_in(course, "wrong", notebooks(course, mean="def mean(v): return 2"))
    assert grade_class(course) == {"right": (None, 39), "wrong": (None, 14)}


@pytest.mark.release
def test_generate_assignment_after_grading_began(course):
    (course.folder("source") / "helper.py").write_text("### BEGIN SOLUTION", encoding="utf-8")
    hand_in(course, "ada", notebooks(course))
    grade_class(course)
    path = course.folder("source") / "1_sums.ipynb"
    source_notebook = json.loads(path.read_bytes())
    new = json.loads(
        json.dumps(cell(source_notebook, "mean_test")).replace("mean_test", "more_test")
    )
    path.write_text(
        json.dumps(source_notebook | {"cells": [*source_notebook["cells"], new]}), encoding="utf-8"
    )
    run("nbgrader", "generate_assignment", "assignment2", "--force", cwd=course.root)
    released = b"".join(path.read_bytes() for path in course.folder("release").iterdir())
    assert b"more_test" in released
    for secret in (b"SOLUTION", b"62674", b"x + x", b"istribut"):
        assert secret not in released
    assert "changed: ada: 19 -> 24" in call("grader", "grade", course.root)


@pytest.mark.release
def test_formgraders_buttons_while_a_class_is_being_graded(course):
    hand_in(course, "ada", notebooks(course))
    grade_class(course)
    call("grader", "feedback", course.root)
    type_in(course, "ada", "why", 3)
    with course.writing():
        for button in ("autograde", "generate_feedback"):
            run("nbgrader", button, "assignment2", "--student=ada", "--force", cwd=course.root)
    assert (course.folder("autograded", "ada") / "1_sums.ipynb").exists()
    assert b"22 / 20" in zipfile.ZipFile(course.root / "feedback.zip").read("ada/feedback.html")


@pytest.mark.slow
def test_generate_solution_is_refused_and_deletes_nothing(course):
    write_file(course.folder("solution") / "1_sums.ipynb", b"ours")
    command = "nbgrader", "generate_solution", "assignment2", "--force"
    assert "grader solutions" in run(*command, cwd=course.root, code=1)
    assert [*contents(course.step("solution")).values()] == [b"ours"]


def formgraders_api(course, exchange):
    """What Formgrader's buttons call."""
    config = PyFileConfigLoader("nbgrader_config.py", str(course.root)).load_config()
    config.Exchange.root = str(exchange)
    return NbGraderAPI(config=config)


@pytest.mark.slow
def test_formgraders_generate_works_with_submissions_and_a_failure_deletes_nothing(
    course, tmp_path
):
    change_settings(course.root, bonus=False)  # so the gradebook lacks a source notebook
    hand_in(course, "ada", notebooks(course := Course.open(course.root)))
    grade_class(course)
    done = formgraders_api(course, tmp_path).generate_assignment("assignment2")
    released = contents(course.folder("release"))
    assert done["success"] and {"1_sums.ipynb", "2_chain.ipynb"} <= set(map(str, released))
    edit_source(course, "1_sums", "return x + x", "return x")
    done = formgraders_api(course, tmp_path).generate_assignment("assignment2")
    assert "do not earn full marks" in done["error"]
    assert contents(course.folder("release")) == released


@pytest.mark.slow
@pytest.mark.xdist_group("class")
def test_formgrader_releases_feedback_to_a_class_that_did_not_use_the_exchange(graded, tmp_path):
    (exchange := tmp_path / "exchange").mkdir(0o777)
    api = formgraders_api(graded, exchange)
    assert api.generate_feedback("assignment2")["success"]
    assert api.release_feedback("assignment2")["success"]
    assert len([*exchange.rglob("*.html")]) == 5
    assert api.generate_feedback("assignment2", "ada")["success"]
    assert len(zipfile.ZipFile(graded.root / "feedback.zip").namelist()) == 5


@pytest.mark.release
def test_feedback_reaches_a_student_through_the_exchange(course, tmp_path):
    release(course)
    for name in ("exchange", "home"):
        (tmp_path / name).mkdir(0o777)
    exchange = [f"--Exchange.root={tmp_path}/exchange", f"--Exchange.cache={tmp_path}/cache"]
    as_student = {"cwd": tmp_path / "home"}
    student = ["assignment2", "--course=default_course", *exchange]
    run("nbgrader", "release_assignment", "assignment2", *exchange, cwd=course.root)
    run("nbgrader", "fetch_assignment", *student, **as_student)
    run("nbgrader", "submit", *student, **as_student)
    run("nbgrader", "collect", "assignment2", *exchange, cwd=course.root)
    hand_in(course, "from-the-lms", notebooks(course))
    grade_class(course)
    run("nbgrader", "generate_feedback", "assignment2", cwd=course.root)
    assert "19 / 20" in (course.folder("feedback", "from-the-lms") / "1_sums.html").read_text(
        "utf-8"
    )
    call("grader", "feedback", course.root)
    run("nbgrader", "release_feedback", "assignment2", *exchange, cwd=course.root)
    run("nbgrader", "fetch_feedback", *student, **as_student)
    (page,) = {path.read_text("utf-8") for path in (tmp_path / "home").rglob("*.html")}
    assert "0 / 20" in page
    listed = run("nbgrader", "list", "--cached", *student[1:], **as_student)
    assert "feedback already fetched" in listed
