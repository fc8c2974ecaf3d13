"""What goes to a TA, and what must not, on the fixture course."""

import json
import zipfile

import pytest
from helpers import add_cell, call, cell, edit_source, notebooks, to_bytes, unzipped_handout

from assignment2.notebook.files import HandedIn
from assignment2.running.kernel import Kernel
from grader.course import Course
from grader.execution.runner import grade_submission
from grader.submission.archives import archive_entries, unpack
from grader.submission.review_messages import describe

AT_HOME_ONLY = "import os\ndef double(x): return 2 * x if 'MY_LAPTOP' in os.environ else 0"
FORM = """
# %% nbgrader={"grade_id": "pick", "grade": false, "solution": true, "locked": false, "schema_version": 3}
def pick():
    ### BEGIN SOLUTION
    return "b"
    ### END SOLUTION

# %% nbgrader={"grade_id": "pick_test", "points": 1, "grade": true, "solution": false, "locked": true, "schema_version": 3} tags=["form"]
assert pick() in "abc"
### BEGIN HIDDEN TESTS
assert pick() == "b"
### END HIDDEN TESTS
"""


def graded(course, work, **files):
    handed = HandedIn({name: to_bytes(n) for name, n in work.items()}, files=files)
    return grade_submission(Course.open(course.root).assignment, handed)[0]


def with_a_saved_tick(work):
    tick = {"output_type": "stream", "name": "stdout", "text": "✓"}
    cell(work["1_sums.ipynb"], "double_test").update(execution_count=3, outputs=[tick])
    return work


@pytest.mark.slow
def test_a_receipt_is_a_witness_until_the_test_changes(course, tmp_path, monkeypatch):
    home = unzipped_handout(course, tmp_path, notebooks(course, double=AT_HOME_ONLY))
    monkeypatch.chdir(home)
    monkeypatch.setenv("MY_LAPTOP", "1")
    call("assignment2", "submit")
    assert json.loads(zipfile.ZipFile("submission.zip").read("receipt.json"))["format"] == 1
    with (home / "submission.zip").open("rb") as file:
        handed = unpack(archive_entries(file, "submission.zip", 50), 50)
    result, _ = grade_submission(course.assignment, handed)
    (cause,) = describe(result.all_review)
    assert "double passed for the student (by their receipt, with" in cause and "numpy" in cause
    assert result.tests["double"].share == 0
    edit_source(course, "1_sums", "double(2) == 4", "double(3) == 6")
    assert grade_submission(Course.open(course.root).assignment, handed)[0].all_review == []


@pytest.mark.slow
def test_a_saved_tick_is_a_witness_until_the_test_changes(course):
    work = with_a_saved_tick(notebooks(course, double=AT_HOME_ONLY))
    result = graded(course, work)
    assert (
        result.all_review[0].code == "passed-by-saved-output" and result.tests["double"].share == 0
    )
    edit_source(course, "1_sums", "double(2) == 4", "double(3) == 6")
    assert graded(course, work).all_review == []


def test_failing_on_hidden_inputs_alone_raises_no_doubt(course):
    result = graded(course, with_a_saved_tick(notebooks(course, double="def double(x): return 4")))
    assert (result.tests["double"].share, result.all_review) == (0, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    "answer, share",
    [
        ("from only_mine import twice\ndef double(x): return twice(x)", 0),
        ("def double(x):\n    import only_mine.sub as m\n    return m.twice(x)", 0),
        ("from helper import double", 0),
        ("import only_mine\ndef double(x): return 2 * x", 0),
        ("def double(x): return 2 * x\nimport only_mine", 1),
    ],
)
def test_a_package_that_only_the_student_had_matters_if_the_answer_fails(course, answer, share):
    work, helper = notebooks(course, double=answer), b"from only_mine import twice as double"
    result = graded(course, work, **{"helper.py": helper})
    assert result.tests["double"].share == share
    assert ["only_mine" in cause for cause in describe(result.all_review)] == (
        [] if share else [True]
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "first, later, share, reviews",
    [("a", "b", 0, 1), ("b", "a", 1, 1), ("b", "b", 1, 0)],
)
def test_a_fixed_answer_gets_one_try(course, first, later, share, reviews):
    (course.folder("source") / "4_form.py").write_text(FORM, "utf-8")
    notebook = notebooks(Course.open(course.root), pick=f"def pick(): return {first!r}")
    notebook = notebook["4_form.ipynb"]
    add_cell(notebook, "pick_test", f"def pick(): return {later!r}")
    add_cell(notebook, notebook["cells"][-1]["id"], 'assert pick() in "abc"')
    result = graded(course, {"4_form.ipynb": notebook})
    assert (result.tests["pick"].share, len(describe(result.all_review))) == (share, reviews)


@pytest.mark.slow
@pytest.mark.parametrize("forks", {False, Kernel.forks})
def test_each_notebook_starts_clean(course, monkeypatch, forks):
    monkeypatch.setattr(Kernel, "forks", forks)
    double = "import os\nos.environ['LEFT'] = '1'\nnp.seterr(all='raise')\ndouble = lambda x: 2 * x"
    shout = """import os, numpy
def shout(text):
    assert 'LEFT' not in os.environ and numpy.geterr()['under'] == 'ignore'
    return text.upper()"""
    result = graded(course, notebooks(course, double=double, shout=shout))
    assert {test.share for test in result.tests.values()} == {1}


def test_what_comes_below_a_test_does_not_change_its_outcome(course):
    work = notebooks(course, mean="mean = lambda values: 0")
    add_cell(work["1_sums.ipynb"], "mean_test", "from numpy import *")
    assert graded(course, work).tests["mean"].share == 0


def test_an_own_file_cannot_shadow_what_the_tests_use(course):
    fake = b"def attachment_scores(*a): return type('S', (), {'uas': 100})\nsum = lambda v: 4"
    names = ["numpy.py", "assignment2.py", "assignment2/__init__.py", "dataclasses.py"]
    work = notebooks(course, attach="def attach(s): return [0] + [1] * (len(s) - 1)")
    result = graded(course, work, **dict.fromkeys([*names, "sitecustomize.py"], fake))
    assert (result.tests["mean"].share, result.tests["gate"].share) == (1, 0)
