"""A real Dask scheduler and workers, on loopback."""

from contextlib import ExitStack, suppress

import psutil
import pytest
from helpers import background, free_port, grades, hand_in, is_listening, notebooks, wait_until


def kernel_of(worker):
    found = []
    for process in psutil.Process(worker.pid).children(recursive=True):
        with suppress(psutil.Error):
            found += [process] if "-P" in process.cmdline() else []
    return found


@pytest.mark.release
@pytest.mark.needs("bubblewrap")
def test_a_worker_is_killed_mid_submission(course, tmp_path):
    from distributed import Client  # slow to import, for the quick tests that never need it

    slow = "import time\ntime.sleep(1)\ndef double(x): return 2 * x"
    for i in range(3):
        hand_in(course, f"right{i}", notebooks(course, double=slow))
    hand_in(course, "wrong", notebooks(course, double="def double(x): return 4"))
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["dask", "worker", address, *local, "--nthreads", 1, "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(background("dask", "scheduler", "--port", port, *local, cwd=tmp_path))
        wait_until(lambda: is_listening(port))
        workers = [stack.enter_context(background(*worker, cwd=tmp_path)) for _ in range(2)]
        with Client(address) as client:
            client.wait_for_workers(2, 120)
        command = "grader", "grade", course.root, "--scheduler", address
        grader = stack.enter_context(background(*command, stderr=None))

        def one_at_work():
            """Dask chooses which worker gets a submission, and may give them all to one."""
            assert grader.poll() is None, "grading ended before a kernel was seen"
            return next(((w, found) for w in workers if len(found := kernel_of(w)) > 2), None)

        doomed, family = wait_until(one_at_work)
        doomed.kill()
        assert grader.wait(180) == 0
        wait_until(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 10)
    assert [row["auto"] for row in grades(course).values()] == ["17", "17", "17", "15"]


@pytest.mark.release
def test_a_scheduler_with_no_worker_and_one_that_is_lost_each_get_a_line(course, tmp_path):
    hand_in(course, "ada", notebooks(course))
    hand_in(course, "bo", notebooks(course, "Bo", double="import time\n" + "time.sleep(2)\n" * 9))
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:
        scheduler = background("dask", "scheduler", "--port", port, *local, cwd=tmp_path)
        scheduler, log = stack.enter_context(scheduler), tmp_path / "log"
        wait_until(lambda: is_listening(port))
        command = "grader", "grade", course.root, "--scheduler", address
        grader = stack.enter_context(
            background(*command, stderr=stack.enter_context(log.open("wb")))
        )
        wait_until(lambda: b"has no worker" in log.read_bytes())
        worker = "dask", "worker", address, *local, "--nthreads", 2, "--no-nanny"
        stack.enter_context(background(*worker, cwd=tmp_path))
        wait_until(course.folder("autograded", "ada").is_dir)
        scheduler.kill()
        assert grader.wait(120) == 2
    said = log.read_text("utf-8")
    assert said.count("has no worker") == said.count("was lost") == 1 and "Traceback" not in said
    assert [row["auto"] for row in grades(course).values()] == ["17", ""]
