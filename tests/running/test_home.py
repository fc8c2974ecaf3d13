"""`assignment2 check` and `submit` in a student's folder, on the fixture course."""

import os
import re
import tomllib
import zipfile
from pathlib import Path

import pytest
from helpers import ROOT, add_cell, call, cell, notebooks, one, to_bytes, unzipped_handout

from assignment2.installation import ENVIRONMENT
from grader.lms.collect import collect
from grader.scores.update import grade_class

FULL = "Total: 17 of the 17 points"


@pytest.fixture
def work(course):
    return notebooks(course)


@pytest.fixture
def at_home(course, work, tmp_path, monkeypatch):
    """Save `work` in a handout's folder, and run a command there."""

    def command(*arguments, code=0):
        monkeypatch.chdir(unzipped_handout(course, tmp_path, work))
        return call("assignment2", *arguments, code=code)

    return command


def handed_in(course, tmp_path):
    """The standing that submission.zip gets."""
    (tmp_path / "download").mkdir()
    Path("submission.zip").rename(tmp_path / "download" / "ada.zip")
    assert collect(course, tmp_path / "download").unplaced == []
    grade_class(course)
    return one(course)


@pytest.mark.slow
def test_a_messy_folder_is_handed_in_whole(course, work, at_home, tmp_path):
    sums = work["Copy of sums (2).ipynb"] = work.pop("1_sums.ipynb")
    cell(sums, "double")["source"] = "from utils import twice\ndef double(x): return twice(x)"
    for each in (c for notebook in work.values() for c in notebook["cells"]):
        each["metadata"] = {}
    work["1_test.ipynb"] = {"cells": [{"cell_type": "code", "source": "1 / 0"}]}
    work["utils.py"] = b"from mine.numbers import BY\ntwice = lambda x: BY * x"
    work["mine/numbers.py"], work["diary.txt"] = b"BY = 2", b"private"
    assert FULL in at_home("submit")
    assert set(zipfile.ZipFile("submission.zip").namelist()) == {
        *("1_sums.ipynb", "2_chain.ipynb", "3_extra.ipynb"),
        *("utils.py", "mine/numbers.py", "receipt.json"),
    }
    s = handed_in(course, tmp_path)
    assert (s.status, s.auto) == ("unmarked", 17)


def test_every_scan_is_handed_in_whether_or_not_a_notebook_mentions_it(work, at_home):
    cell(work["1_sums.ipynb"], "why")["source"] = "![](my%20proof.jpg)"
    scans = {"my proof.jpg": bytes(5_000_000), "answers.pdf": b"%PDF", "scans/IMG_1.HEIC": b"\0"}
    scans["Scan/page 2.png"] = b"\1"
    work |= scans | {"slides/week1.pdf": b"%PDF"}
    at_home("submit")
    names = zipfile.ZipFile("submission.zip").namelist()
    assert {name for name in names if not name.endswith(("ipynb", "json"))} == scans.keys()


def test_a_scan_that_does_not_fit_is_named_and_the_work_is_not_ready(work, at_home):
    work["scan.pdf"] = bytes(18_000_000)
    assert "✗ scan.pdf is not in the zip, because scans may come" in at_home("submit", code=1)


def test_a_missing_notebook_counts_as_missing(work, at_home):
    del work["1_sums.ipynb"]
    said = at_home("check", code=1)
    assert "Total: 10 of the 17 points" in said and "1_sums.ipynb is missing" in said


def test_a_copy_counts_once(work, at_home):
    work["1_sums-Copy1.ipynb"] = work["1_sums.ipynb"]
    assert FULL in at_home("check")


@pytest.mark.slow
def test_two_versions_are_both_handed_in(course, work, at_home, tmp_path):
    work["new.ipynb"] = work["1_sums.ipynb"]
    work["1_sums.ipynb"] = notebooks(course, double="def double(x): return 0")["1_sums.ipynb"]
    assert "have different answers" in at_home("submit", code=1)
    assert handed_in(course, tmp_path).status == "review"


@pytest.mark.slow
def test_62_mb_of_output_is_left_at_home(course, work, at_home, tmp_path):
    output = {"output_type": "stream", "name": "stdout", "text": os.urandom(31_000_000).hex()}
    cell(work["1_sums.ipynb"], "show")["outputs"] = [output]
    assert "without its largest outputs" in at_home("submit")
    assert Path("1_sums.ipynb").stat().st_size > 62_000_000
    assert handed_in(course, tmp_path).auto == 17


def test_submit_does_not_write_over_a_notebook(work, at_home):
    assert "is not a zip, and was left" in at_home("submit", "--out", "1_sums.ipynb", code=2)
    assert Path("1_sums.ipynb").read_bytes().startswith(b"{")


def test_an_old_zip_is_kept_if_no_new_one_can_be_written(work, at_home):
    work.update(dict.fromkeys(work, b"{"), **{"submission.zip": b"old"})
    said = at_home("submit", code=2)
    assert "not valid JSON" in said and "is from an earlier run" in said
    assert Path("submission.zip").read_bytes() == b"old"


def test_the_zip_is_written_though_the_check_crashes(work, at_home):
    cell(work["1_sums.ipynb"], "double")["source"] = "import os\ndouble = lambda x: os._exit(1)"
    assert "Total: 15 of the 17" in at_home("submit", code=1)
    assert "1_sums.ipynb" in zipfile.ZipFile("submission.zip").namelist()


def test_the_courses_gate_counts_whatever_was_typed(work, at_home):
    chain = work["2_chain.ipynb"]
    cell(chain, "course")["source"] = 'TREEBANK = "practice"\nGATE = 1'
    cell(chain, "attach")["source"] = "def attach(s): return [0] + [1] * (len(s) - 1)"
    said = at_home("check", "2_chain.ipynb", code=1)
    assert "Total: 0 of the 10" in said and "`GATE = 1`" in said and "`GATE = 30.0`" in said


@pytest.mark.slow
def test_an_import_that_the_course_lacks_gets_a_warning(work, at_home):
    add_cell(work["1_sums.ipynb"], "imports", "import hypothesis, scipy.stats, PIL, os")
    said = at_home("check", "1_sums.ipynb")
    assert re.findall(r"imports (\w+), which the course's environment lacks", said) == [
        "hypothesis"
    ]


def test_a_course_file_from_a_later_release_is_refused(work, at_home):
    work["data/course.json"] = to_bytes({"format": 2})
    assert "later handout" in at_home("check", code=2)


def test_the_environment_is_the_handouts():
    text = (ROOT / "grader" / "templates" / "handout-pyproject.toml").read_text("utf-8")
    needs = tomllib.loads(text)["project"]["dependencies"]
    assert sorted(re.match(r"\w+", need)[0] for need in needs) == sorted(
        [*ENVIRONMENT, "transformers"]
    )
