"""Choosing the length of training, the gate and the challenge's bands for a treebank."""

import math
import statistics
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from assignment2.exceptions import Refused
from assignment2.notebook.notebooks import Role
from assignment2.treebank import read_treebank
from grader.authoring.release import model_submission
from grader.common.files import warn
from grader.course import Course
from grader.execution.results import Result
from grader.execution.runner import grade_submission

_FEWEST_WORDS, _MOST_WORDS = 100_000, 820_000
#: In UAS: how far a seed may fall from the mean, and a band's width, which is over their range.
_LUCK, _BAND = 0.5, 0.8


def epochs_for_size(words: int) -> int:
    """Return the number of epochs for a training set of this many words.

    That is four, since more overfit, unless four would show the parser too few words or too many.
    """
    to_see = min(max(4 * words, _FEWEST_WORDS), _MOST_WORDS)
    return min(20, max(2, round(to_see / words)))


def epochs_for(course: Course) -> int:
    return epochs_for_size(sum(map(len, read_treebank(course.treebank_file("train")))))


def _graded(course: Course, tags: set[str], **changes: object) -> Result:
    """Grade the model answers on only the tests with these tags, with some settings changed."""
    settings = course.settings.model_copy(update={"gate": 0, **changes})
    source_notebooks = Course(course.root, settings).source_notebooks
    for source_notebook in source_notebooks.values():
        source_notebook.cells = [
            c for c in source_notebook.cells if c.role != Role.TEST or tags & {*c.tags}
        ]
    assignment = replace(
        course.assignment.for_staff_code(), source_notebooks=source_notebooks, settings=settings
    )
    return grade_submission(assignment, model_submission(source_notebooks))[0]


def _scored(uas: float | None, result: Result) -> float:
    if uas is None:
        causes = result.failure or "".join(test.diagnosis for test in result.tests.values())
        raise Refused(f"the model answers did not train: {causes or 'there is no gate cell'}")
    return uas


def challenge_scores(course: Course, epochs: int) -> tuple[float, float]:
    """Return the test UAS of the assigned parser, and of the challenge's model answer."""
    result = _graded(course, {"gate", "challenge"}, epochs=epochs, bands=[0])
    assigned, best = _scored(result.uas[1], result), _scored(result.challenge_uas, result)
    print(f"test UAS: {assigned:.2f} for the assigned parser, and {best:.2f} in the challenge")
    return assigned, best


def propose_bands(assigned: float, best: float) -> list[float]:
    """Propose one or two UAS bands for the challenge, from the scores of `challenge_scores`.

    The model answer safely reaches the top band. A lower band is added only if the assigned parser
    cannot reach it with a lucky seed.
    """
    top = max(0, math.floor(10 * (best - _LUCK)) / 10)
    if top < assigned + _LUCK:
        warn("the assigned parser may reach this band by luck. Consider dropping the challenge.")
    lower = round(top - _BAND, 1)
    return [lower, top] if lower >= assigned + _LUCK else [top]


def seed_scores(course: Course, epochs: int, seeds: int, jobs: int) -> list[float]:
    """Return the model answers' dev UAS for each seed, from the gate cell as grading runs it."""

    def score(seed: int) -> float:
        result = _graded(course, {"gate"}, epochs=epochs, seed=seed)
        uas = _scored(result.uas[0], result)
        print(f"seed {seed}: dev UAS {uas:.2f}", flush=True)
        return uas

    with ThreadPoolExecutor(jobs) as pool:
        return list(pool.map(score, range(seeds)))


def propose_gate(scores: Sequence[float]) -> float:
    """Propose a gate that a right answer passes with any seed.

    It is at least four standard deviations under the mean and 0.5 under the worst seed, rounded
    down to a half. A right answer that draws its random numbers in another order is just another
    seed.
    """
    safe = min(statistics.mean(scores) - 4 * statistics.stdev(scores), min(scores) - 0.5)
    return max(0, math.floor(2 * safe) / 2)
