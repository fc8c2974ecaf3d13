"""Grading a whole class: many submissions at once, on threads or on a Dask cluster."""

import logging
import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import NamedTuple

import psutil
from tqdm import tqdm

from assignment2.exceptions import BadInput
from assignment2.notebook.files import HandedIn
from assignment2.progress import bar_interval
from grader.course import Course
from grader.course.assignment import Assignment, Sandboxing
from grader.execution.results import Result
from grader.execution.runner import grade_submission
from grader.execution.sandbox import sandbox_for
from grader.submission.parsed import ParsedSubmission

_LOOK_SECONDS = 5
#: The memory that a judge and the libraries take, on top of what the student may use.
_JUDGE_MB = 500


class Job(NamedTuple):
    """One student's submission, waiting to be graded."""

    student: str
    handed: HandedIn
    #: The digest of what is in submitted/.
    inputs: str
    previous: Result | None
    #: By notebook, the file that a TA has chosen for it.
    copies: dict[str, str]


class _Pool(NamedTuple):
    executor: Executor
    #: How many jobs to have submitted at once.
    width: int
    #: Called while no job finishes. It warns if there is no worker, and raises if the pool is lost.
    check_alive: Callable[[], None]


def check_sandbox(assignment: Assignment) -> None:
    """Raise if students' code may not be run here, and warn if it is to run unconfined."""
    if not sandbox_for(assignment) and assignment.sandboxing is not Sandboxing.IF_POSSIBLE:
        said = (
            "grading WITHOUT A SANDBOX: students' code can read and change anything that you can."
        )
        print(f"WARNING: {said}", file=sys.stderr)


def default_jobs(course: Course) -> int:
    """Return how many submissions to grade at once: one for each core, as far as memory allows."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    each = (course.settings.limits.memory_mb + _JUDGE_MB) * 2**20
    room = psutil.virtual_memory().available // each
    return max(1, min(cores, room))


@contextmanager
def _threads(jobs: int) -> Iterator[_Pool]:
    """Yield a pool of threads. Threads are enough, since each one only waits for a kernel."""
    pool = ThreadPoolExecutor(jobs)
    try:
        yield _Pool(pool, jobs + 1, lambda: None)
    except KeyboardInterrupt:
        print("\nStopped. Run it again to grade the rest.", file=sys.stderr, flush=True)
        os._exit(130)  # the kernels end with their parent; waiting could take minutes
    pool.shutdown()


@contextmanager
def _cluster(jobs: int, scheduler: str) -> Iterator[_Pool]:
    try:
        from distributed import Client

        client = Client(scheduler, timeout=15)
    except ImportError:
        raise BadInput("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler at {scheduler}: {error}") from None
    threads = 1

    def look() -> None:
        nonlocal threads
        try:
            before, threads = threads, sum(client.nthreads().values())
        except Exception:
            cure = "The grades that were finished are kept. Run this again for the rest."
            raise BadInput(f"the Dask scheduler at {scheduler} was lost. {cure}") from None
        if before and not threads:
            tqdm.write(f"The Dask scheduler at {scheduler} has no worker. Waiting…", sys.stderr)

    with ExitStack() as stack:
        logging.disable(logging.ERROR)  # Dask logs whole tracebacks when it loses its scheduler
        stack.callback(logging.disable, logging.NOTSET)
        stack.enter_context(client)
        look()
        # At least 64, so that a cluster which is still growing has work for its new workers.
        yield _Pool(client.get_executor(pure=False), max(jobs, 64, 2 * threads), look)


def _next_done(pool: _Pool, running: Collection[Future]) -> Future:
    while not (done := wait(running, _LOOK_SECONDS, FIRST_COMPLETED).done):
        pool.check_alive()
    # A run that did finish is stored before the one that shows that the scheduler has gone.
    future = min(done, key=lambda each: each.cancelled() or bool(each.exception()))
    if future.cancelled() or future.exception():
        pool.check_alive()
    return future


def run_class(
    assignment: Assignment,
    students: Sequence[str],
    prepare: Callable[[str], Job],
    finish: Callable[[Job, Result, ParsedSubmission], None],
    jobs: int,
    scheduler: str | None,
) -> None:
    """Grade each student's job from `prepare`, and pass its result to `finish`.

    Both are called in this thread. Only a few jobs are in memory at once.
    """
    waiting, running = map(prepare, students), dict[Future, Job]()
    options = {
        "unit": "submission",
        "disable": not students,
        "mininterval": bar_interval(sys.stderr),
    }
    with (
        _cluster(jobs, scheduler) if scheduler else _threads(jobs) as pool,
        tqdm(total=len(students), desc="grading", **options) as bar,
    ):
        for _ in students:
            for job in islice(waiting, pool.width - len(running)):
                arguments = assignment, job.handed, job.previous, job.copies
                running[pool.executor.submit(grade_submission, *arguments)] = job
            job = running.pop(future := _next_done(pool, running))
            try:
                result, submission = future.result()
            except Exception as error:  # one submission must not stop the class
                result, submission = (
                    Result(failure=f"the grader failed: {error!r}"[:500]),
                    ParsedSubmission(),
                )
            if scheduler and not result.failure and not result.sandboxed:
                bar.write(f"WARNING: {job.student} was graded WITHOUT A SANDBOX", sys.stderr)
            finish(job, result, submission)
            bar.update()
