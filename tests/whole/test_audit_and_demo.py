"""The audit and the demo, on the real notebooks."""

import re
import tomllib

import pytest
import tomlkit
from helpers import call, read_csv, run

from grader.course.source_notebooks import staff_folders


@pytest.mark.release
def test_the_audit(tmp_path):
    """On the first wrong and the last answer to each exercise. tests/checks has them all."""
    sample = {}
    for folder in staff_folders():
        for exercise, own in tomllib.loads((folder / "catalogue.toml").read_text("utf-8")).items():
            sample[exercise] = {
                name: own[name]
                for name in (min(own, key=lambda n: "mistake" not in own[n]), [*own][-1])
            }
    (path := tmp_path / "sample.toml").write_text(tomlkit.dumps(sample), "utf-8")
    said = call("grader", "audit", path)
    assert "Personal cases: 156 checked, with 0 faults" in said
    wrong, right = map(int, re.findall(r"of (\d+) (?:caught|accepted)", said))
    assert wrong >= 34 and right >= 20


@pytest.mark.release
def test_the_demo(tmp_path):
    said = run("grader", "demo", cwd=tmp_path, env={"ASSIGNMENT2_DATA": ""})
    assert "synthetic" in said and "feedback/buggy" in said
    rows = {row["student_id"]: row for row in read_csv(tmp_path / "demo-course" / "grades.csv")}
    blank, buggy, correct = (float(rows[name]["auto"]) for name in ("blank", "buggy", "correct"))
    assert 0 == blank < buggy < correct == 68
    assert rows["correct"]["status"] == rows["buggy"]["status"] == "unmarked"
    assert (rows["terse"]["status"], rows["two_copies"]["status"]) == ("unmarked", "review")
    assert "grader mark demo-course" in said
