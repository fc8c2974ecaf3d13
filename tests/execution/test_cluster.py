"""A real Dask scheduler and workers, on loopback."""

from contextlib import ExitStack

import psutil
import pytest
from helpers import background, free_port, grades, hand_in, notebooks, wait_until


@pytest.mark.slow
@pytest.mark.needs("bubblewrap")
def test_a_worker_is_killed_mid_submission(course, tmp_path):
    slow = "import time\ntime.sleep(1)\ndef double(x): return 2 * x"
    for i in range(3):
        hand_in(course, f"right{i}", notebooks(course, double=slow))
    hand_in(course, "wrong", notebooks(course, double="def double(x): return 4"))
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["dask", "worker", address, *local, "--nthreads", 1, "--no-nanny"]
    with ExitStack() as stack:
        stack.enter_context(background("dask", "scheduler", "--port", port, *local, cwd=tmp_path))
        doomed, _ = (stack.enter_context(background(*worker, cwd=tmp_path)) for _ in range(2))
        grader = stack.enter_context(
            background("grader", "grade", course.root, "--scheduler", address)
        )

        def kernel():
            try:
                family = psutil.Process(doomed.pid).children(recursive=True)
                return family if len(family) > 2 and "-P" in family[0].cmdline() else None
            except psutil.Error:
                return None

        family = wait_until(kernel)
        doomed.kill()
        assert grader.wait(180) == 0
        wait_until(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 10)
    assert [row["auto"] for row in grades(course).values()] == ["17", "17", "17", "15"]
