"""Time and memory for classes of 50 and 500, on the real notebooks.

Everyone hands in notebook 5 alone, so that no parser is trained. To save time, one submission in
ten is run in a kernel. The others start with the first one's outcomes, as they would in a regrade.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from grader.authoring.release import model_submission
from grader.course import init_course
from grader.files import write_zip
from grader.scores.records import Record, load_record, save_record


def _measure(*arguments: str | Path) -> str:
    started, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        [sys.executable, "-m", "grader", *arguments], stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return f"{arguments[0]} {time.perf_counter() - started:.1f} s, {usage.ru_maxrss // 1024} MB"


def main() -> None:
    for size in (50, 500):
        with tempfile.TemporaryDirectory() as folder:
            course, download = (
                init_course(Path(folder, "course"), "practice"),
                Path(folder, "d.zip"),
            )
            work = model_submission(course.masters).notebooks["5_errors.ipynb"]
            write_zip(download, {f"name_{i}_{9000 + i}_work.ipynb": work for i in range(size)})
            steps = [_measure("collect", course.root, download)]
            _measure("grade", course.root, "--student", "0")
            known = Record(result=load_record(course, "0").result)
            for i in (i for i in range(size) if i % 10):
                save_record(course, str(i), known)
            steps += [_measure(step, course.root) for step in ("grade", "export", "report")]
            print(f"{size} students: {'; '.join(steps)}", flush=True)


if __name__ == "__main__":
    main()
