"""Choosing the length of training and the gate for a treebank."""

import math
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from assignment2.exceptions import Refused
from assignment2.runtime.notebooks import Role
from assignment2.treebank import read_treebank
from grader.authoring.release import model_submission
from grader.course import Course
from grader.execution.runner import grade_submission

_FEWEST_WORDS, _MOST_WORDS = 100_000, 820_000


def epochs_for_size(words: int) -> int:
    """Four, since more overfit, unless that is too few words to learn from, or too many."""
    to_see = min(max(4 * words, _FEWEST_WORDS), _MOST_WORDS)
    return min(20, max(2, round(to_see / words)))


def epochs_for(course: Course) -> int:
    return epochs_for_size(sum(map(len, read_treebank(course.treebank_file("train")))))


def seed_scores(course: Course, epochs: int, seeds: int, jobs: int) -> list[float]:
    """The model answers' dev UAS for each seed, from the gate cell as grading runs it."""

    def score(seed: int) -> float:
        settings = course.settings.model_copy(update={"epochs": epochs, "seed": seed, "gate": 0})
        masters = Course(course.root, settings).masters
        for master in masters.values():
            master.cells = [c for c in master.cells if c.role != Role.TEST or "gate" in c.tags]
        assignment = replace(course.assignment, masters=masters, settings=settings)
        result, _ = grade_submission(assignment, model_submission(masters))
        if (uas := result.uas[0]) is None:
            causes = result.failure or "".join(test.diagnosis for test in result.tests.values())
            raise Refused(f"the model answers did not train: {causes or 'there is no gate cell'}")
        print(f"seed {seed}: dev UAS {uas:.2f}", flush=True)
        return uas

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(score, range(seeds)))


def propose_gate(scores: Sequence[float]) -> float:
    """Four standard deviations under the mean and 0.5 under the worst seed, down to a half.

    A right answer that draws its random numbers in another order is just another seed.
    """
    safe = min(statistics.mean(scores) - 4 * statistics.stdev(scores), min(scores) - 0.5)
    return max(0, math.floor(2 * safe) / 2)
