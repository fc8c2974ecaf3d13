"""What a student's code can reach. Every target here is a file or a server that the test made."""

import socket
from dataclasses import replace

import psutil
import pytest
from helpers import BIN, ROOT, call, fixture_course, grades, hand_in, notebooks, run, wait_until

from grader.authoring.release import model_submission
from grader.execution.runner import grade_submission
from grader.submission.review import describe

SANDBOXED = pytest.mark.needs("bubblewrap")


def tried(course, *lines, **changes):
    """Run these lines as the first exercise, whose right answer comes after them."""
    answer = "\n    ".join(["def double(x):", "import os, subprocess", *lines, "return 2 * x"])
    handed = model_submission(course.masters, {"double": answer})
    result, _ = grade_submission(replace(course.assignment, **changes), handed)
    assert not result.failure
    return result.tests["double"]


@pytest.mark.parametrize(
    "sandbox, share", [pytest.param("required", 1, marks=SANDBOXED), ("off", 0)]
)
def test_nothing_private_is_in_sight(tmp_path, sandbox, share):
    course = fixture_course(tmp_path / "course", sandbox=sandbox)
    hand_in(course, "bo", notebooks(course))
    secrets = [
        course.folder("source") / "1_sums.ipynb",
        course.folder("submitted", "bo") / "1_sums.ipynb",
        course.treebank_file("test"),
        ROOT / "parser" / "staff" / "4_parser.py",
        ROOT / "data" / "practice" / "practice-test.conllu",
    ]
    assert all(path.exists() for path in secrets)
    look = f"assert not any(map(os.path.exists, {list(map(str, secrets))} + ['../gold']))"
    assert tried(course, look, "assert os.listdir() == []").share == share


@pytest.mark.parametrize(
    "sandbox, share", [pytest.param("required", 0, marks=SANDBOXED), ("off", 1)]
)
def test_there_is_no_network(tmp_path, sandbox, share):
    course = fixture_course(tmp_path / "course", sandbox=sandbox)
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"__import__('socket').create_connection({server.getsockname()}, 2)"
        assert tried(course, connect).share == share


@SANDBOXED
def test_the_treebank_is_read_only(course):
    assert tried(course, "assert not os.access(os.environ['ASSIGNMENT2_DATA'], os.W_OK)").share == 1


@SANDBOXED
def test_a_pool_of_processes_works(course):
    pool = "with __import__('multiprocessing').Pool(1) as pool: x = pool.apply(float, [x])"
    assert tried(course, pool).share == 1


@SANDBOXED
def test_a_failure_from_writing_elsewhere_goes_to_a_ta(course, tmp_path):
    answer = f"def double(x):\n    os.makedirs({str(tmp_path)!r})\n    return 2 * x"
    handed = model_submission(course.masters, {"double": f"import os\n{answer}"})
    result, _ = grade_submission(course.assignment, handed)
    assert any("double fails, and wrote outside" in cause for cause in describe(result.all_review))


def test_the_environment_is_bare(course, monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", "made up")
    assert tried(course, "assert 'CANVAS_TOKEN' not in os.environ").share == 1


@pytest.mark.parametrize("sandbox", [pytest.param("required", marks=SANDBOXED), "off"])
@pytest.mark.needs("Linux")
def test_no_process_outlives_its_submission(tmp_path, sandbox):
    course, seconds = fixture_course(tmp_path / "course", sandbox=sandbox), f"61.{id(tmp_path)}"
    daemon = f"subprocess.run('sleep {seconds} &', shell=True, check=True, start_new_session=True)"
    assert tried(course, daemon).share == 1

    def running():
        return [p for p in psutil.process_iter(["cmdline"]) if seconds in (p.info["cmdline"] or ())]

    wait_until(lambda: not running(), 10)


def test_without_bubblewrap(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    for mode, code, said in [("required", 2, "not installed"), ("auto", 0, "WITHOUT A SANDBOX")]:
        course = fixture_course(tmp_path / mode, sandbox=mode)
        hand_in(course, "ada", notebooks(course))
        assert said in call("grader", "grade", course.root, code=code)
    assert "without a sandbox" in grades(course)["ada"]["notes"]


@pytest.mark.parametrize(
    "refusal",
    [
        "setting up uid map: Permission denied",
        "loopback: Failed RTM_NEWADDR: Operation not permitted",
    ],
)
def test_bubblewrap_that_apparmor_blocks_gets_the_remedy(tmp_path, monkeypatch, refusal):
    """These are its words on Ubuntu 24.04."""
    (bwrap := tmp_path / "bwrap").write_text(
        f"#!/bin/sh\necho 'bwrap: {refusal}' >&2; exit 1", "utf-8"
    )
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    course = fixture_course(tmp_path / "course", sandbox="required")
    hand_in(course, "ada", notebooks(course))
    said = call("grader", "grade", course.root, code=2)
    assert "installed, but blocked" in said and refusal in said
    assert f'profile bwrap "{bwrap}"' in said and "apparmor_parser -r" in said


@pytest.mark.slow
@SANDBOXED
def test_so_does_the_real_one_where_it_may_make_no_namespace(tmp_path):
    course = fixture_course(tmp_path / "course", sandbox="required")
    hand_in(course, "ada", notebooks(course))
    forbidding = "bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--uid", "1"
    said = run(*forbidding, BIN / "grader", "grade", course.root, code=2)
    assert "installed, but blocked" in said and "user namespaces" in said


@pytest.mark.slow
def test_running_out_of_time_goes_to_a_ta(tmp_path):
    course = fixture_course(tmp_path / "course", limits={"total_seconds": 4})
    handed = model_submission(course.masters, {"double": "def double(x):\n    while True: pass"})
    result, _ = grade_submission(course.assignment, handed)
    assert result.review[0].code == "out-of-time" and result.tests["mean"].share == 0


def test_a_link_to_the_masters_is_not_followed(course):
    course.folder("submitted", "ada").mkdir(parents=True)
    (course.folder("submitted", "ada") / "1_sums.ipynb").symlink_to(
        course.folder("source") / "1_sums.ipynb"
    )
    assert "it is a link" in call("grader", "grade", course.root)
