"""Time the grading of one EWT class by plain nbgrader, by `--jobs 2`, and by two Dask workers."""

import subprocess
import sys
import tempfile
from pathlib import Path

from distributed import LocalCluster

from benchmarks.common import timed
from grader.authoring.release import model_submission
from grader.common.files import write_folder
from grader.course import init_course
from grader.scores.gradebook import sync
from grader.scores.standings import standings

STUDENTS = 4


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        sync(course := init_course(Path(folder)))
        for i in range(STUDENTS):
            wrong = {"softmax": "def softmax(x): return x"} if i % 2 else {}
            files = model_submission(course.source_notebooks, wrong).notebooks
            write_folder(course.folder("submitted", f"s{i}"), files)

        def measure(*arguments: str) -> float:
            command = [sys.executable, "-m", *arguments, "--force"]
            _, seconds = timed(subprocess.run, command, cwd=folder, check=True, capture_output=True)
            scores = [(s.score, s.dev_uas, s.test_uas) for s in standings(course)]
            print(f"{' '.join(arguments[:4])}: {seconds:.0f} s; {scores}", flush=True)
            return seconds

        serial = measure("nbgrader", "autograde", "assignment2")
        print(f"speed-up {serial / measure('grader', 'grade', '.', '--jobs=2'):.2f}", flush=True)
        with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
            measure("grader", "grade", ".", "--scheduler", cluster.scheduler_address)


if __name__ == "__main__":
    main()
