"""The audit and the demo, on the real notebooks."""

import re

import pytest
from helpers import call, read_csv, run


@pytest.mark.slow
def test_the_audit():
    wrong, right = map(int, re.findall(r"of (\d+) (?:caught|accepted)", call("grader", "audit")))
    assert wrong >= 70 and right >= 25


@pytest.mark.slow
def test_the_demo(tmp_path):
    said = run("grader", "demo", cwd=tmp_path, env={"ASSIGNMENT2_DATA": ""})
    assert "synthetic" in said and "feedback/buggy" in said
    rows = {row["student_id"]: row for row in read_csv(tmp_path / "demo-course" / "grades.csv")}
    blank, buggy, correct = (float(rows[name]["auto"]) for name in ("blank", "buggy", "correct"))
    assert 0 == blank < buggy < correct == 80
    assert (rows["terse"]["status"], rows["two_copies"]["status"]) == ("unmarked", "review")
    assert "grader mark demo-course" in said
