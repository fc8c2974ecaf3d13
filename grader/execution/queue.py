"""Running a class: many submissions at once, on threads or on a Dask cluster."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice
from typing import NamedTuple

import psutil
from tqdm import tqdm

from assignment2.exceptions import BadInput
from assignment2.notebook.files import HandedIn
from grader.course import Course
from grader.execution.results import Result
from grader.execution.runner import grade_submission, why_not_sandboxed
from grader.submission.account import Account
from grader.submission.rulings import Rulings


class Job(NamedTuple):
    student: str
    handed: HandedIn
    #: The digest of what is in submitted/.
    inputs: str
    previous: Result | None
    rulings: Rulings


def check_sandbox(course: Course) -> None:
    if cause := why_not_sandboxed(course.assignment):
        print(f"WARNING: grading WITHOUT A SANDBOX, because {cause}", file=sys.stderr)
        print("WARNING: students' code can read and change anything that you can.", file=sys.stderr)


def default_jobs(course: Course) -> int:
    """One for each core that we may use, if there is memory for them all."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    room = psutil.virtual_memory().available // (course.settings.limits.memory_mb * 2**20)
    return max(1, min(cores, room))


@contextmanager
def _executor(jobs: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    """Somewhere to send runs, and how many to have out at once."""
    if not scheduler:
        # Threads are enough: each one only waits for a kernel.
        pool = ThreadPoolExecutor(jobs)
        try:
            yield pool, jobs + 1
        except KeyboardInterrupt:
            print("\nStopped. Run it again to grade the rest.", file=sys.stderr, flush=True)
            os._exit(130)  # the kernels end with their parent; waiting could take minutes
        pool.shutdown()
        return
    try:
        from distributed import Client

        client = Client(scheduler, timeout=15)
    except ImportError:
        raise BadInput("--scheduler needs Dask: pip install 'dask[distributed]'") from None
    except (OSError, ValueError) as error:
        raise BadInput(f"no Dask scheduler at {scheduler}: {error}") from None
    with client:
        # At least 64, so that a cluster which is still growing has work for its new workers.
        yield client.get_executor(pure=False), max(jobs, 64, 2 * sum(client.nthreads().values()))


def run_class(
    course: Course,
    students: Sequence[str],
    prepare: Callable[[str], Job],
    finish: Callable[[Job, Result, Account], None],
    jobs: int | None,
    scheduler: str | None,
) -> None:
    """Only a few jobs are in memory at once. `prepare` and `finish` are called in this thread."""
    waiting, running = map(prepare, students), dict[Future, Job]()
    with (
        _executor(jobs or default_jobs(course), scheduler) as (executor, width),
        tqdm(total=len(students), desc="grading", unit="submission", disable=not students) as bar,
    ):
        for _ in students:
            for job in islice(waiting, width - len(running)):
                arguments = course.assignment, job.handed, job.previous, job.rulings
                running[executor.submit(grade_submission, *arguments)] = job
            future = wait(running, return_when=FIRST_COMPLETED).done.pop()
            job = running.pop(future)
            if error := future.exception():  # one submission must not stop the class
                result = Result(failure=f"the grader failed: {error!r}"[:500])
                submission = Account()
            else:
                result, submission = future.result()
            if scheduler and not result.failure and not result.sandboxed:
                bar.write(f"WARNING: {job.student} was graded WITHOUT A SANDBOX", sys.stderr)
            finish(job, result, submission)
            bar.update()
