"""The Gradescope zip, unpacked and run."""

import json
import re
import subprocess
import sys
import zipfile

from helpers import call, notebooks, zipped


def test_gradescope_results(course, tmp_path):
    """setup.sh builds an environment; this one stands in for it."""
    call("grader", "gradescope", course.root)
    zipfile.ZipFile(course.root / "gradescope.zip").extractall(tmp_path / "source")
    (tmp_path / "submission").mkdir()
    work = tmp_path / "submission" / "submission.zip"
    work.write_bytes(zipped(notebooks(course, double="def double(x): return 4")))
    # As root it would run the kernel as `nobody`, who cannot enter pytest's folders.
    main = "import grader, os, runpy, sys; assert 'source' in grader.__file__; os.geteuid = lambda: 1; "
    main += "sys.modules['rfc3987_syntax'] = None; runpy.run_module(sys.argv.pop(), run_name='__main__')"
    command, code = [sys.executable, "-c", main, tmp_path], tmp_path / "source" / "code"
    subprocess.run([*command, "grader.gradescope"], cwd=code, check=True)  # its name in 1.0
    results = json.loads((tmp_path / "results" / "results.json").read_bytes())
    assert [(t["score"], t["max_score"]) for t in results["tests"]] == [
        (0, 2),
        (5, 5),
        (10, 10),
        (2, 0),
    ]
    assert results["leaderboard"][0]["value"] == 41.59 and "62674" not in json.dumps(results)
    work.write_bytes(b"not a zip")
    module = re.search(
        r"python -m (\S+)", (tmp_path / "source" / "run_autograder").read_text("utf-8")
    )[1]
    done = subprocess.run([*command, module], cwd=code, capture_output=True, text=True)
    assert done.returncode == 1 and "no notebook to grade" in done.stderr
    assert not (tmp_path / "results" / "results.json").exists()
