"""Time students who train at once on shared cores, with no thread settings, for `speed`."""

import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import Manager, get_context
from threading import Barrier

from assignment2 import load_treebank
from assignment2.recipe import Recipe
from benchmarks.common import model_parser, timed


def _student(ready: Barrier) -> float:
    from assignment2.training import train_parser

    code, train = model_parser(), load_treebank("ewt", "train")
    ready.wait()
    return timed(train_parser, code, train, Recipe(), progress=False)[1]


def slowest_of(students: int, cores: list[int]) -> float:
    """Train this many parsers at once on these cores, and return the slowest one's seconds."""
    os.environ.pop("OMP_NUM_THREADS", None)
    os.sched_setaffinity(0, cores)
    with Manager() as manager, ProcessPoolExecutor(students, get_context("spawn")) as pool:
        return max(pool.map(_student, [manager.Barrier(students)] * students))
