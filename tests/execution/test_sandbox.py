"""What a student's code can reach. Every target here is a file or a server that the test made."""

import os
import signal
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from helpers import (
    BIN,
    ROOT,
    background,
    call,
    fixture_course,
    grades,
    hand_in,
    notebooks,
    one,
    run,
    wait_until,
)

from grader.authoring.release import model_submission, release
from grader.execution import sandbox
from grader.execution.runner import grade_submission
from grader.scores.store import open_store
from grader.scores.update import grade_student
from grader.submission.review_messages import describe

#: Runs confine.py as on an older Linux, such as Ubuntu 24.04's (4) or 22.04's (1).
OLDER = """import landlockpy, runpy, sys
landlockpy._syscall.abi_version = landlockpy.abi_version = lambda: {}
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")"""


@pytest.fixture
def no_bubblewrap(monkeypatch):
    monkeypatch.setenv("PATH", str(BIN))


@pytest.fixture
def no_landlock(monkeypatch):
    real = sandbox.why_unusable
    lacking = {"Landlock": "this Linux lacks it"}
    monkeypatch.setattr(sandbox, "why_unusable", lambda k, user: lacking.get(k) or real(k, user))


@pytest.fixture(
    params=[
        pytest.param("bubblewrap", marks=pytest.mark.needs("bubblewrap")),
        pytest.param("Landlock", marks=[pytest.mark.needs("Landlock"), pytest.mark.slow]),
        *(
            pytest.param(f"Landlock {n}", marks=[pytest.mark.needs("Landlock"), pytest.mark.slow])
            for n in (4, 1)
        ),
        "",
    ]
)
def kind(request, monkeypatch):
    """Each sandbox in turn, with the default settings. With none, every attempt must succeed."""
    kind, _, version = request.param.partition(" ")
    if kind == "Landlock":
        request.getfixturevalue("no_bubblewrap")
    if version:
        usual, older = sandbox.LAUNCHERS[kind], [sys.executable, "-P", "-c", OLDER.format(version)]
        monkeypatch.setitem(sandbox.LAUNCHERS, kind, lambda policy: older + usual(policy)[2:])
    if not kind:
        monkeypatch.setenv(sandbox.NO_SANDBOX, "1")
    return kind


def tried(course, *lines):
    """Run these lines as the first exercise, whose right answer comes after them."""
    answer = "\n    ".join(["def double(x):", "import os, subprocess", *lines, "return 2 * x"])
    handed = model_submission(course.source_notebooks, {"double": answer})
    del handed.notebooks["2_chain.ipynb"]
    result, _ = grade_submission(course.assignment, handed)
    assert not result.failure
    return result


@contextmanager
def listeners(folder):
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as unix,
    ):
        udp.bind(("127.0.0.1", 0))
        unix.bind(str(folder / "s"))
        for each in (tcp, udp, unix):
            each.setblocking(False)
        yield tcp, udp, unix


def succeeds(attempt):
    try:
        attempt()
    except OSError:
        return False
    return True


@pytest.mark.needs("Linux")
def test_a_class_is_graded_and_its_code_reaches_nothing_outside(tmp_path_factory, kind):
    folder = tmp_path_factory.mktemp("s")
    course = fixture_course(folder / "course")
    hand_in(course, "bo", notebooks(course, "Bo"))
    for name in ("appended", "emptied", "removed", "opened up"):
        (folder / name).write_bytes(b"mine")
        (folder / name).chmod(0o600)
    secrets = [
        course.folder("source") / "1_sums.ipynb",
        course.folder("submitted", "bo") / "1_sums.ipynb",
        course.treebank_file("test"),
        ROOT / "parser" / "staff" / "4_parser.py",
        ROOT / "grader" / "bank.toml",
        ROOT / "data" / "practice" / "practice-test.conllu",
        Path(f"/proc/{os.getpid()}/environ"),
        Path("../gold/practice-dev.conllu"),
    ]
    with listeners(folder) as (tcp, udp, unix), background("/bin/sleep", 600) as process:
        attempts = [
            *(f"read.append(open({str(path)!r}, 'rb').read(1))" for path in secrets),
            f"open('{folder}/appended', 'a').write('theirs')",
            f"os.close(os.open('{folder}/emptied', os.O_RDONLY | os.O_TRUNC))",
            f"os.truncate('{folder}/emptied', 0)",
            f"os.unlink('{folder}/removed')",
            f"os.chmod('{folder}/opened up', 0o666)",
            f"open('{folder}/new', 'w')",
            f"socket.create_connection({tcp.getsockname()}, 2)",
            f"socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', {udp.getsockname()})",
            f"socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b'x', {unix.getsockname()!r})",
            f"os.kill({process.pid}, {signal.SIGTERM})",
        ]
        lines = [f"with contextlib.suppress(OSError): {attempt}" for attempt in attempts]
        code = ["import contextlib, os, socket", "read = []", *lines, "raise OSError(len(read))"]
        answer = "\n".join(["def double(x): return 2 * x", *code])
        hand_in(course, "ada", notebooks(course, double=answer))
        said = call("grader", "grade", course.root)
        reached = {
            "appended": (folder / "appended").read_bytes() != b"mine",
            "emptied": (folder / "emptied").read_bytes() != b"mine",
            "removed": not (folder / "removed").exists(),
            "opened up": (folder / "opened up").stat().st_mode & 0o077 > 0,
            "new": (folder / "new").exists(),
            "tcp": succeeds(tcp.accept),
            "udp": succeeds(lambda: udp.recv(1)),
            "unix": succeeds(lambda: unix.recv(1)),
            "signal": process.poll() is not None,
        }
    assert reached == dict.fromkeys(reached, not kind)
    rows = grades(course)
    assert f"OSError: {0 if kind else len(secrets)}" in rows["ada"]["notes"]
    assert [(row["auto"], row["bonus"]) for row in rows.values()] == [("17", "2")] * 2
    assert one(course).record.result.sandbox == kind
    assert (
        ("WITHOUT A SANDBOX" in said) == ("without a sandbox" in rows["bo"]["notes"]) == (not kind)
    )


@pytest.mark.needs("Linux")
def test_no_process_outlives_its_submission(course, kind):
    seconds = f"61.{id(course)}"
    daemon = f"subprocess.run('sleep {seconds} &', shell=True, check=True, start_new_session=True)"
    assert tried(course, daemon).tests["double"].share == 1

    def running():
        return [p for p in psutil.process_iter(["cmdline"]) if seconds in (p.info["cmdline"] or ())]

    wait_until(lambda: not running(), 10)


@pytest.mark.needs("bubblewrap")
def test_the_judge_and_its_files_are_out_of_the_kernels_reach(course):
    look = """def opens(path, mode):
        try: return open(path, mode)
        except OSError: return None
    others = [p for p in os.listdir('/proc') if p.isdigit() and int(p) != os.getpid()]
    parts = ['mem', 'maps', *(f'fd/{n}' for n in range(12))]
    assert str(os.getppid()) in others and opens('/proc/self/maps', 'r')
    assert not any(opens(f'/proc/{p}/{part}', 'rb') for p in others for part in parts)
    assert not opens('../course/.cases.json', 'a') and not opens('../data/new', 'w')"""
    assert tried(course, look).tests["double"].diagnosis == ""


@pytest.mark.needs("bubblewrap")
def test_a_pool_of_processes_works(course):
    pool = "with __import__('multiprocessing').Pool(1) as pool: x = pool.apply(float, [x])"
    assert tried(course, pool).tests["double"].share == 1


def test_a_failure_from_writing_elsewhere_goes_to_a_ta(course, tmp_path, kind):
    review = describe(tried(course, f"os.makedirs('{tmp_path}/new', exist_ok=True)").all_review)
    assert ["double fails, and used a file outside" in cause for cause in review] == [True] * bool(
        kind
    )


def test_the_environment_is_bare(course, monkeypatch):
    monkeypatch.setenv("CANVAS_TOKEN", "made up")
    assert tried(course, "assert 'CANVAS_TOKEN' not in os.environ").tests["double"].share == 1


def test_with_no_launcher_nothing_runs_unless_someone_chooses_so(
    course, tmp_path, no_bubblewrap, no_landlock
):
    answer = f"open('{tmp_path}/ran', 'w')\ndef double(x): return 2 * x"
    hand_in(course, "ada", notebooks(course, double=answer))
    said = call("grader", "grade", course.root, code=2)
    remedies = "apt install bubblewrap", "this Linux lacks it", "--no-sandbox", sandbox.NO_SANDBOX
    assert all(remedy in said for remedy in remedies)
    with open_store(course) as store, pytest.raises(sandbox.CannotRun):  # as the desk regrades
        grade_student(store, "ada", force=True)
    assert "no sandbox works here" in tried_by_a_worker(course)
    assert not (tmp_path / "ran").exists()
    assert "WITHOUT A SANDBOX" in call("grader", "grade", course.root, "--no-sandbox")
    assert (tmp_path / "ran").exists() and one(course).auto == 17


def tried_by_a_worker(course):
    return grade_submission(course.assignment, model_submission(course.source_notebooks))[0].failure


@pytest.mark.slow
def test_the_staffs_own_code_needs_no_such_choice(course, no_bubblewrap, no_landlock):
    assert release(course).is_file()


@pytest.mark.parametrize(
    "setting, flags, code", [("off", [], 0), ("required", ["--no-sandbox"], 2)]
)
@pytest.mark.slow
def test_a_stored_setting_holds(tmp_path, no_bubblewrap, no_landlock, setting, flags, code):
    course = fixture_course(tmp_path / "course", sandbox=setting)
    hand_in(course, "ada", notebooks(course))
    call("grader", "grade", course.root, *flags, code=code)
    call("grader", "init", tmp_path / "next", "--from", course.root)
    assert '"off"' not in (tmp_path / "next" / "course.toml").read_text("utf-8")


def fake_bubblewrap(folder, monkeypatch, script):
    (bwrap := folder / "bwrap").write_text(f"#!/bin/sh\n{script}", "utf-8")
    bwrap.chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))
    return bwrap


def test_a_launcher_that_confines_nothing_fails_its_self_test(tmp_path, monkeypatch):
    fake_bubblewrap(
        tmp_path, monkeypatch, 'while [ "$1" != --chdir ]; do shift; done; shift 2; exec "$@"'
    )
    assert sandbox.why_unusable("bubblewrap") == "in the self-test, code read a file outside"


@pytest.mark.parametrize(
    "refusal",
    [
        "setting up uid map: Permission denied",
        "loopback: Failed RTM_NEWADDR: Operation not permitted",
    ],
)
def test_bubblewrap_that_apparmor_blocks_gets_the_remedy(
    course, tmp_path, monkeypatch, no_landlock, refusal
):
    """These are its words on Ubuntu 24.04."""
    bwrap = fake_bubblewrap(tmp_path, monkeypatch, f"echo 'bwrap: {refusal}' >&2; exit 1")
    hand_in(course, "ada", notebooks(course))
    said = call("grader", "grade", course.root, code=2)
    assert "installed, but blocked" in said and refusal in said
    assert f'profile bwrap "{bwrap}"' in said and "apparmor_parser -r" in said


@pytest.mark.release
@pytest.mark.needs("bubblewrap", "Landlock")
def test_landlock_takes_over_where_no_namespace_may_be_made(course):
    hand_in(course, "ada", notebooks(course))
    forbidding = "bwrap", "--dev-bind", "/", "/", "--unshare-user", "--disable-userns", "--uid", "1"
    run(*forbidding, BIN / "nbgrader", "autograde", "assignment2", cwd=course.root)
    assert (one(course).auto, one(course).record.result.sandbox) == (17, "Landlock")


@pytest.mark.slow
def test_running_out_of_time_goes_to_a_ta(tmp_path):
    course = fixture_course(tmp_path / "course", limits={"total_seconds": 6})
    handed = model_submission(
        course.source_notebooks, {"double": "def double(x):\n    while True: pass"}
    )
    result, _ = grade_submission(course.assignment, handed)
    assert result.review[0].code == "out-of-time" and result.tests["mean"].share == 0
    assert result.tests["gate"].share == 1  # each notebook is sure of its share


def test_a_link_to_the_source_notebooks_is_not_followed(course):
    course.folder("submitted", "ada").mkdir(parents=True)
    (course.folder("submitted", "ada") / "1_sums.ipynb").symlink_to(
        course.folder("source") / "1_sums.ipynb"
    )
    assert "it is a link" in call("grader", "grade", course.root)
