"""The Gradescope zip, unpacked and run."""

import json
import subprocess
import sys
import zipfile

import pytest
from helpers import call, notebooks, zipped


@pytest.mark.parametrize("module", ["grader.lms.gradescope", "grader.gradescope"])
def test_gradescope_results(course, tmp_path, module):
    """setup.sh builds an environment; this one stands in for it."""
    call("grader", "gradescope", course.root)
    zipfile.ZipFile(course.root / "gradescope.zip").extractall(tmp_path / "source")
    (tmp_path / "submission").mkdir()
    work = tmp_path / "submission" / "submission.zip"
    work.write_bytes(zipped(notebooks(course, double="def double(x): return 4")))
    # As root it would run the kernel as `nobody`, who cannot enter pytest's folders.
    main = f"import os, runpy; os.geteuid = lambda: 1; runpy.run_module({module!r}, run_name='__main__')"
    main = f"import grader; assert 'source' in grader.__file__; {main}"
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
