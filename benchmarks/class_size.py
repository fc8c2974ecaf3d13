"""Measure how the commands' time and memory, and the cost of storing a result, grow with a class.

Everyone hands in the real notebook 5 alone, so that no parser is trained. To save time, one
submission in ten is run in a kernel. The others start with the first one's outcomes, as they would
in a regrade.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from benchmarks.common import timed
from grader.authoring.release import model_submission
from grader.common.files import write_zip
from grader.course import init_course
from grader.execution.runner import grade_submission
from grader.scores.events import Marker
from grader.scores.records import StudentRecord, load_record, save_record
from grader.scores.store import MarkStore, open_store
from grader.scores.update import save_result


def _measure(*arguments: str | Path) -> str:
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-m", "grader", *arguments], stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{arguments[0]} {time.perf_counter() - started:.1f} s, {usage.ru_maxrss // 1024} MB"


def commands(size: int) -> None:
    """Print the time and memory of collect, grade, export and report, for a class of this size."""
    with tempfile.TemporaryDirectory() as folder:
        course, download = init_course(Path(folder, "course"), "practice"), Path(folder, "d.zip")
        work = model_submission(course.source_notebooks).notebooks["5_errors.ipynb"]
        write_zip(download, {f"name_{i}_{9000 + i}_work.ipynb": work for i in range(size)})
        steps = [_measure("collect", course.root, download)]
        _measure("grade", course.root, "--student", "0")
        known = StudentRecord(result=load_record(course, "0").result)
        for i in (i for i in range(size) if i % 10):
            save_record(course, str(i), known)
        steps += [_measure(step, course.root) for step in ("grade", "export", "report")]
        print(f"{size} students: {'; '.join(steps)}", flush=True)


def storing(*sizes: int) -> None:
    """Print the time to store one more result in a class of each size.

    Each class is first stored in full and marked. Then the classes take turns to store one more.
    """
    stores: dict[int, MarkStore] = {}
    with ExitStack() as stack:
        for size in sizes:
            course = init_course(
                Path(stack.enter_context(tempfile.TemporaryDirectory())), "practice"
            )
            handed = model_submission(course.source_notebooks)
            handed.notebooks = {"5_errors.ipynb": handed.notebooks["5_errors.ipynb"]}
            result, parsed = grade_submission(course.assignment, handed)
            store = stores[size] = stack.enter_context(open_store(course))
            written = {e.name: parsed.digests[e.name] for e in course.exercises if e.written}
            for student in map(str, range(size)):
                save_result(store, student, handed.digest, result, parsed)
                about = {"student": student, "points": 1}
                with store.locked():
                    store.add(
                        [Marker().event(what=q, answer=a, **about) for q, a in written.items()]
                    )
        seconds: dict[int, list[float]] = {size: [] for size in sizes}
        for i in range(40):
            for size, store in stores.items():
                seconds[size].append(
                    timed(save_result, store, f"new{i}", handed.digest, result, parsed)[1]
                )
    for size in sizes:
        print(f"storing one more of {size} students: {1000 * median(seconds[size]):.0f} ms")


if __name__ == "__main__":
    storing(50, 5000)
    commands(50)
    commands(500)
