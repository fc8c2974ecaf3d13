"""Grading a class: many runs at once, and one process that stores their results."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import islice

import psutil
from nbgrader.api import Gradebook
from tqdm import tqdm

from assignment2.kernel import CannotRun
from assignment2.problems import BadInput
from assignment2.running import with_needs
from grader.archives import EXCHANGE_FILES
from grader.course import Course
from grader.files import digest, write_file, write_folder
from grader.gradebook import open_gradebook, read_marks, save_scores, sync
from grader.marking import for_marking
from grader.masters import as_files
from grader.records import handed_in, load_record, save_record
from grader.results import Result
from grader.runner import grade_submission, use_sandbox
from grader.sandbox import why_no_sandbox
from grader.submission import Submission


def check_sandbox(course: Course) -> None:
    try:
        sandboxed = use_sandbox(course.assignment)
    except CannotRun as error:
        raise BadInput(str(error)) from None
    if not sandboxed:
        cause = 'sandbox = "off"' if course.settings.sandbox == "off" else why_no_sandbox()
        print(
            f"WARNING: grading WITHOUT A SANDBOX ({cause}).\n"
            "WARNING: students' code can read and change anything that you can.",
            file=sys.stderr,
        )


def default_jobs(course: Course) -> int:
    """One for each core that we may use, if there is memory for them all."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
    room = psutil.virtual_memory().available // (course.settings.limits.memory_mb * 2**20)
    return max(1, min(cores, room))


def _answer_digests(course: Course, submission: Submission) -> dict[str, str]:
    """An exercise with no answer cell of its own, like the gate, rests on all the code it runs."""
    digests = {}
    for e in course.exercises:
        cells = [
            c for n in with_needs(e.notebook, course.masters) for c in course.masters[n]["cells"]
        ]
        own = [c["id"] for c in cells if c["id"] == e.name]
        names = own or [c["id"] for c in cells if c["cell_type"] == "code"]
        digests[e.name] = digest(
            [submission.answers[n].split() for n in names if n in submission.answers]
        )
    return digests


def store(
    course: Course, book: Gradebook, student: str, inputs: str, run: tuple[Result, Submission]
) -> None:
    """The record is written last, so a run that is killed part-way is done again."""
    (result, submission), record = run, load_record(course, student)
    folder = course.folder("autograded", student)
    shutil.rmtree(course.folder("feedback", student), ignore_errors=True)
    answers = record.answers
    if result.failure:
        shutil.rmtree(folder, ignore_errors=True)
    else:
        answers = _answer_digests(course, submission)
        marked = {
            n: for_marking(m, submission.notebooks[n], result) for n, m in course.masters.items()
        }
        write_folder(folder, as_files(marked))
        for path in (course.folder("submitted", student) / name for name in EXCHANGE_FILES):
            if path.is_file() and not path.is_symlink():
                write_file(folder / path.name, path.read_bytes())
    changed = [name for name, old in record.answers.items() if answers.get(name, old) != old]
    record.lapsed += save_scores(book, course, student, result, submission.answers, changed)
    record.inputs, record.course = inputs, course.fingerprint
    record.result, record.answers = result, answers
    save_record(course, student, record)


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


def _is_current(course: Course, student: str, in_gradebook: bool) -> bool:
    record = load_record(course, student)
    return bool(
        in_gradebook
        and record.result
        and not record.result.failure
        and (record.course, record.inputs) == (course.fingerprint, handed_in(course, student)[1])
        and course.folder("autograded", student).is_dir()
    )


def grade_class(
    course: Course,
    students: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> dict[str, tuple[float | None, float | None]]:
    """Grade what is new or changed. Return those students' points, before and after."""
    if unknown := set(students) - set(course.students()):
        raise BadInput(f"{course.root / 'submitted'} has nothing from {', '.join(sorted(unknown))}")
    if not scheduler:
        check_sandbox(course)

    def points(student: str) -> float | None:
        result, marks = load_record(course, student).result, read_marks(book, course, student)
        if result and not result.failure:
            return round(sum(mark.points for mark in marks[student].values()), 2)
        return None

    with course.writing(), open_gradebook(course) as book:
        sync(book, course)
        known = {student.id for student in book.students if student.submissions}
        todo = [
            student
            for student in students or course.students()
            if force or not _is_current(course, student, student in known)
        ]
        waiting = iter(todo)
        moved: dict[str, tuple[float | None, float | None]] = {}
        running: dict[Future, tuple[str, str]] = {}
        with (
            _executor(jobs or default_jobs(course), scheduler) as (executor, width),
            tqdm(total=len(todo), desc="grading", unit="submission", disable=not todo) as bar,
        ):
            while len(moved) < len(todo):
                for student in islice(waiting, width - len(running)):
                    handed, inputs = handed_in(course, student)
                    previous = None if force else load_record(course, student).result
                    future = executor.submit(grade_submission, course.assignment, handed, previous)
                    running[future] = student, inputs
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    student, inputs = running.pop(future)
                    before = points(student)
                    if error := future.exception():  # one submission must not stop the class
                        failure = Result(failure=f"the grader failed: {error!r}"[:500])
                        store(course, book, student, inputs, (failure, Submission()))
                    else:
                        store(course, book, student, inputs, run := future.result())
                        if scheduler and not run[0].failure and not run[0].sandboxed:
                            bar.write(
                                f"WARNING: {student} was graded WITHOUT A SANDBOX", sys.stderr
                            )
                    moved[student] = before, points(student)
                    bar.update()
    return moved
