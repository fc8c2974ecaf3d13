"""Time `grader grade` on one whole EWT submission, in this checkout and in another.

    python -m benchmarks.beside OTHER_CHECKOUT

The speed of a virtual machine drifts from minute to minute. So both run at once, each held to one
core, and they swap cores each round. Each time is that of the whole command, as a TA waits for it.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median

from benchmarks.common import timed

_HAND_IN = """
import sys
from pathlib import Path
from grader.authoring.release import model_submission
from grader.course import change_settings, init_course
course = init_course(Path(sys.argv[1]))
change_settings(course.root, limits={"training_seconds": int(sys.argv[2])})
answers = {"make_optimizer": sys.argv[3]} if sys.argv[3] else {}
# The other checkout may be of release 1.1, which calls the source notebooks `masters`.
sources = getattr(course, "masters", None) or course.source_notebooks
(folder := course.folder("submitted", "a")).mkdir(parents=True)
for name, content in model_submission(sources, answers).notebooks.items():
    (folder / name).write_bytes(content)
"""
#: An answer that passes its own check, and then never returns in training.
_HANG = """def make_optimizer(groups, lr, weight_decay):
    while groups[0]["params"][0].numel() > 2: pass
    return torch.optim.AdamW(groups, lr=lr, weight_decay=weight_decay)"""
_LIMIT = 60


def _seconds(checkout: Path, core: int, answer: str) -> float:
    """Return the seconds that a checkout takes, on one core, to grade the model submission.

    `answer`, unless it is empty, replaces the model `make_optimizer`.
    """

    def python(*arguments: str) -> None:
        command = ["taskset", "-c", str(core), sys.executable, *arguments]
        subprocess.run(command, cwd=checkout, check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as folder:
        python("-m", "compileall", "assignment2", "grader")  # as installing does
        python("-c", _HAND_IN, folder, str(_LIMIT), answer)
        return timed(python, "-m", "grader", "grade", folder)[1]


def main(other: str) -> None:
    checkouts, cores = (
        [Path(__file__).parents[1], Path(other)],
        sorted(os.sched_getaffinity(0))[-2:],
    )
    for title, answer, rounds in [
        ("whole", "", 6),
        (f"a hang, with a limit of {_LIMIT} s", _HANG, 1),
    ]:
        times = []
        for _ in range(rounds):
            with ThreadPoolExecutor(2) as pool:
                times.append([*pool.map(_seconds, checkouts, cores, [answer] * 2)])
            cores.reverse()
            print(f"{title}: {times[-1][0]:.1f} s here, {times[-1][1]:.1f} s there", flush=True)
        print(f"{title}: median ratio {median(here / there for here, there in times):.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
