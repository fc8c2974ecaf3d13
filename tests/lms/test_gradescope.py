"""The Gradescope zip, unpacked and run."""

import json
import shutil
import socket
import subprocess
import sys
import zipfile

import pytest
from helpers import add_cell, call, fixture_course, notebooks, real_course, run, zipped
from machines import with_folders

from assignment2.notebook.variants import MODEL_NAME
from grader.course import init_course

pytestmark = pytest.mark.slow

# As root it would run the kernel as `nobody`, who cannot enter pytest's folders.
PYTHON = f"""#!{sys.executable} -P
import os, runpy, sys
sys.path.insert(0, os.getcwd())
sys.modules["rfc3987_syntax"], os.geteuid = None, lambda: 1
module, sys.argv[1:] = sys.argv[2], sys.argv[3:]
assert "source" in runpy.run_module(module, run_name="__main__")["__file__"]
"""
#: If it reaches anything, it breaks the answers that come after it.
LOOK = """import contextlib, socket
reached = []
for name in ("source/code/grader/bank.toml", "submission_metadata.json", "source/course/course.toml"):
    with contextlib.suppress(OSError): reached.append(open(f"/autograder/{{name}}"))
with contextlib.suppress(OSError): reached.append(socket.create_connection({}))
if reached: np = None"""


def unpacked(course, root, files, *options):
    call("grader", "gradescope", course.root, *options)
    zipfile.ZipFile(course.root / "gradescope.zip").extractall(root / "source")
    shutil.copy(root / "source" / "run_autograder", root)
    (root / "submission").mkdir()
    for name, content in files.items():
        (root / "submission" / name).write_bytes(content)
    return root


def results(root, python=PYTHON):
    """setup.sh builds an environment, and `python` stands in for it."""
    (program := root / "source" / "env" / "bin" / "python").parent.mkdir(parents=True)
    program.write_text(python, "utf-8")
    program.chmod(0o755)
    subprocess.run(["bash", root / "run_autograder"], check=True)
    return json.loads((root / "results" / "results.json").read_bytes())


def is_unscored(report):
    """Gradescope refuses a result that has neither a score nor tests."""
    return (report["score"], report["extra_data"]["status"]) == (0, "failed")


@pytest.mark.needs("Landlock")
def test_a_submission_is_scored_in_a_container_without_bubblewrap(tmp_path):
    course = fixture_course(tmp_path / "course", sandbox="off")
    work = zipped(notebooks(course, double="def double(x): return 4"))
    root = unpacked(course, tmp_path, {"submission.zip": work})
    # Without a PATH there is no bubblewrap.
    python = PYTHON.replace("module, sys", "os.environ['PATH'] = ''\nmodule, sys")
    report = results(root, python)
    assert [(t["score"], t["max_score"]) for t in report["tests"][:4]] == [
        (0, 2),
        (5, 5),
        (10, 10),
        (2, 0),
    ]
    assert report["extra_data"]["sandbox"] == "Landlock"
    closed = [root / "submission", root / "source/code/grader/bank.toml", root / "source/course"]
    assert [path.stat().st_mode & 0o077 for path in closed] == [0] * 3
    assert report["leaderboard"][0]["value"] == 41.59 and "62674" not in json.dumps(report)


@pytest.mark.release
@pytest.mark.parametrize("name", ["submission.zip", "answers.pdf"])
def test_no_notebook_is_no_score_and_the_student_is_told_what_to_upload(course, tmp_path, name):
    report = results(unpacked(course, tmp_path, {name: b"%PDF"}))
    assert is_unscored(report) and name in report["output"]
    assert "Run `assignment2 submit`" in report["output"]


@pytest.mark.parametrize("python", ["#!/no/such/python", "#!/bin/sh\nkill -9 $$"])
def test_nor_is_a_python_that_is_missing_or_killed(course, tmp_path, python):
    report = results(unpacked(course, tmp_path, {"a.zip": zipped(notebooks(course))}), python)
    assert is_unscored(report) and "tell the course staff" in report["output"]


def test_nor_is_a_damaged_course(course, tmp_path):
    root = unpacked(course, tmp_path, {"a.zip": zipped(notebooks(course))})
    shutil.rmtree(root / "source" / "course" / "treebank")
    assert is_unscored(report := results(root)) and "tell the course staff" in report["output"]


def test_a_run_that_is_stopped_keeps_the_notebooks_that_it_finished(course, tmp_path):
    root = unpacked(course, tmp_path, {"a.zip": zipped(notebooks(course))}, "--minutes", 2)
    assert "total_seconds = 56.25" in (root / "source/course/course.toml").read_text("utf-8")
    stop = "from grader.common.files import Path; rename = Path.replace\n"
    stop += (
        "Path.replace = lambda a, b: (rename(a, b), b.name == 'results.json' and os._exit(124))\n"
    )
    report = results(root, PYTHON.replace("module, sys", f"{stop}module, sys"))
    assert [test["score"] for test in report["tests"]] == [2, 5, 0, 0]
    assert "stopped before it had run 2_chain, 3_extra" in report["output"]


@pytest.mark.release
def test_it_stops_itself_before_gradescope_does(course, tmp_path):
    root = unpacked(course, tmp_path, {}, "--minutes", 1)
    assert is_unscored(results(root, "#!/bin/sh\nexec sleep 3000"))


@pytest.mark.release
@pytest.mark.platform
@pytest.mark.needs("EWT", "bubblewrap", "root")
def test_the_two_scripts_as_gradescope_runs_them(tmp_path):
    course, server = init_course(tmp_path / "course"), socket.create_server(("127.0.0.1", 0))
    work = notebooks(course)
    add_cell(work["1_word2vec.ipynb"], "imports", LOOK.format(server.getsockname()))
    root = unpacked(course, tmp_path / "autograder", {"a.zip": zipped(work)})
    (root / "submission_metadata.json").write_bytes(b"{}")
    container = with_folders({"/autograder": root}, ["/root"])
    clean = {"PATH": "/usr/sbin:/usr/bin:/bin", "PYTHONPATH": "", "ASSIGNMENT2_DATA": ""}
    run(*container, "bash", "/autograder/source/setup.sh", env=clean, cwd="/")
    launchers = root / "source/code/grader/execution/sandbox.py"
    text = launchers.read_text("utf-8")
    for kinds in (["bubblewrap"], ["Landlock"], []):  # Docker lacks the first, and gVisor both
        launchers.write_text(text.replace('["bubblewrap", "Landlock"]', str(kinds)), "utf-8")
        print(run(*container, "bash", "/autograder/run_autograder", env=clean, cwd="/"))
        report = json.loads((root / "results" / "results.json").read_bytes())
        assert sum(test["score"] for test in report["tests"]) == 76, report
        assert report["extra_data"]["sandbox"] in (kinds or ["seccomp"])
    server.close()


def test_a_student_is_told_of_a_broken_file_and_not_of_a_suspicion(tmp_path):
    course = real_course(tmp_path / "course")
    copied = {"3_transitions.ipynb": notebooks(course, MODEL_NAME)["3_transitions.ipynb"]}
    work = zipped(copied | {"draft.ipynb": b"{"})
    report = results(unpacked(course, tmp_path, {"submission.zip": work}))
    for_staff = [test for test in report["tests"] if test.get("visibility") == "hidden"]
    seen = json.dumps([report["output"], *(t for t in report["tests"] if t not in for_staff)])
    assert "submit again: submission.zip/draft.ipynb" in seen and "solutions' own" not in seen
    assert "solutions' own" in json.dumps(for_staff)
