"""A fault of the machine is never a grade."""

import threading

import pytest
from helpers import BIN, fixture_course, hand_in, notebooks, one, run

from grader.execution.limits import LimitedKernel
from grader.scores.update import grade_class

pytestmark = [pytest.mark.slow, pytest.mark.needs("Linux")]

#: A right answer that is busy for long enough to be caught in the act.
BUSY = """import time
def double(x):
    open("busy", "w").close()
    end = time.process_time() + 0.2
    while time.process_time() < end: pass
    return 2 * x"""


def during_the_test(monkeypatch, action, times):
    """Do this to the kernel, so many times, while it runs BUSY. Return what is left to do."""
    watch, left = LimitedKernel.watch, [action] * times

    def interfere(kernel):
        if left and (kernel.folder / "busy").exists():
            (kernel.folder / "busy").unlink()
            left.pop()(kernel)
        watch(kernel)

    monkeypatch.setattr(LimitedKernel, "watch", interfere)
    return left


def pause(kernel, seconds=2.5):
    for process in kernel.workers:
        process.suspend()
        threading.Timer(seconds, lambda p=process: p.is_running() and p.resume()).start()


def test_a_pause_longer_than_the_limit_costs_nothing(tmp_path, monkeypatch):
    course = fixture_course(tmp_path / "course", limits={"test_seconds": 1})
    hand_in(course, "ada", notebooks(course, double=BUSY))
    left = during_the_test(monkeypatch, pause, 1)
    grade_class(course)
    assert (left, one(course).status, one(course).auto) == ([], "unmarked", 17)


@pytest.mark.parametrize("victims", ["workers", "family"])
def test_a_kernel_that_is_killed_once_is_tried_again(course, monkeypatch, victims):
    def kill(kernel):
        (kernel.workers if victims == "workers" else kernel.family())[0].kill()

    hand_in(course, "ada", notebooks(course, double=BUSY))
    left = during_the_test(monkeypatch, kill, 1)
    grade_class(course)
    assert (left, one(course).status, one(course).auto) == ([], "unmarked", 17)


@pytest.mark.parametrize(
    "fault, said", [(lambda k: k.workers[0].kill(), "killed from outside"), (pause, "held the")]
)
def test_a_fault_that_lasts_is_failed_and_is_not_kept(course, monkeypatch, fault, said):
    monkeypatch.setattr("assignment2.running.kernel._LONGEST_STALL", 0.3)
    hand_in(course, "ada", notebooks(course, double=BUSY))
    during_the_test(monkeypatch, fault, 3)
    grade_class(course)
    s = one(course)
    assert (s.status, s.score) == ("failed", None) and said in s.notes[0]
    monkeypatch.undo()
    assert grade_class(course) == {"ada": (None, 19)}


@pytest.mark.needs("bubblewrap")
def test_a_disk_that_fills_during_the_gate(tmp_path):
    course = fixture_course(tmp_path / "course", sandbox="off")
    attach = """def attach(s):
    Path("log").exists() or Path("log").write_bytes(bytes(9_000_000))
    return [*range(2, len(s) + 1), 0]"""
    hand_in(course, "ada", notebooks(course, attach=attach))
    (small := tmp_path / "small").mkdir()
    with_a_small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", 6_000_000, "--tmpfs", small]
    run(*with_a_small_disk, BIN / "grader", "grade", course.root, env={"TMPDIR": str(small)})
    s = one(course)
    assert (s.status, s.score) == ("failed", None) and "the disk" in s.notes[0]
    assert grade_class(course) == {"ada": (None, 19)}
