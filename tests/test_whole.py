"""The audit, the demo and Gradescope."""

import json
import re
import subprocess
import sys
import zipfile

import pytest
from helpers import notebooks, read_csv, run, zipped


@pytest.mark.slow
def test_the_audit():
    wrong, right = map(int, re.findall(r"of (\d+) (?:caught|accepted)", run("grader", "audit")))
    assert wrong >= 70 and right >= 25


@pytest.mark.slow
def test_the_demo(tmp_path):
    said = run("grader", "demo", cwd=tmp_path, env={"ASSIGNMENT2_DATA": ""})
    assert "synthetic" in said and "feedback/buggy" in said
    blank, buggy, correct = (
        float(r["auto"]) for r in read_csv(tmp_path / "demo-course" / "grades.csv")
    )
    assert 0 == blank < buggy < correct == 80


def test_gradescope_results(course, tmp_path):
    """setup.sh builds an environment; this one stands in for it."""
    run("grader", "gradescope", course.root)
    zipfile.ZipFile(course.root / "gradescope.zip").extractall(tmp_path / "source")
    (tmp_path / "submission").mkdir()
    work = tmp_path / "submission" / "submission.zip"
    work.write_bytes(zipped(notebooks(course, double="def double(x): return 4")))
    # As root it would run the kernel as `nobody`, who cannot enter pytest's folders.
    main = "import os, sys; os.geteuid = lambda: 1; from grader.gradescope import Path, run; run(Path(sys.argv[1]))"
    command, code = [sys.executable, "-c", main, tmp_path], tmp_path / "source" / "code"
    subprocess.run(command, cwd=code, check=True)
    results = json.loads((tmp_path / "results" / "results.json").read_bytes())
    assert [(t["score"], t["max_score"]) for t in results["tests"]] == [
        (0, 2),
        (5, 5),
        (10, 10),
        (2, 0),
    ]
    assert results["leaderboard"][0]["value"] == 41.59 and "62674" not in json.dumps(results)
    work.write_bytes(b"not a zip")
    assert subprocess.run(command, cwd=code).returncode == 1
    assert not (tmp_path / "results" / "results.json").exists()
