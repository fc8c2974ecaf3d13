"""Weighing what two authors share by its rarity, against what others in the class share.

Each kind of evidence is scored in several ways, for every pair. The class then says what is usual:
the middle score, and how far above that a student's nearest classmates lie. A pair's *surprise* is
its height on that scale. So the more a class's answers converge, the more it takes to be listed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from math import log

import numpy as np
from scipy.sparse import csr_array

from grader.similarity.authors import Author
from grader.similarity.fingerprints import Kind
from grader.similarity.table import SAMPLE, Table

#: The surprise that lists a pair in a class of up to 100. It grows with the number of pairs.
_ENOUGH = 10.5
#: A kind adds to the others only what it has over this, which chance often reaches.
_BY_CHANCE = 4.0
#: What more students than this have is no evidence between two of them; or within one passage.
_COMMON, _RARE = 60, 4
#: Samples are bounded for each passage, so chance takes a pair less far on them than on runs.
_STEADIER = 4 / 3
#: Whatever the class, it takes this many keys that nobody else has: runs in all, runs in one
#: passage, and samples.
_IN_ALL = {Kind.CODE: 70, Kind.PROSE: 35, Kind.ASIDE: 21, Kind.NAME: 15, Kind.WRONG: 2.3}
_IN_ONE = {Kind.CODE: 44, Kind.PROSE: 18, Kind.ASIDE: 15}
_SAMPLED = {Kind.CODE: 90, Kind.PROSE: 18, Kind.ASIDE: 11}


@dataclass(frozen=True)
class Pair:
    student: Author
    other: Author
    #: 1 is just enough to be listed.
    strength: float
    #: Those that stand out, the most surprising first.
    kinds: list[Kind]


def _low_median(values: np.ndarray, axis: int | None = None) -> np.ndarray:
    return np.asarray(np.quantile(values, 0.5, axis, method="lower"))


def _usual(scores: np.ndarray) -> tuple[float, float]:
    """The middle score, and the step above it at which scores grow e times rarer.

    Copies are among students' nearest classmates, so the step is read from below those.
    """
    if (size := len(scores)) < 3:
        return 0, 0
    middle = float(_low_median(_low_median(scores, axis=1)))
    second, nearest = np.partition(scores, -2, axis=1)[:, -2:].T - middle
    steps = [middle / 8, float(_low_median(second)) / log(max(size, 8) / 4)]
    if size >= 40:
        steps.append(float(np.quantile(nearest, 0.7)) / log(1.5 * size))
    return middle, max(steps)


def _among_students(
    scores: np.ndarray, least: np.ndarray | float, like: np.ndarray | None = None
) -> np.ndarray:
    middle, step = _usual(scores if like is None else like)
    return np.asarray((scores - middle) / np.maximum(step, least / _ENOUGH), np.float32)


def _with_the_solutions(scores: np.ndarray, least: np.ndarray | float) -> np.ndarray:
    """Honest answers lean towards the model ones, so these pairs have a scale of their own."""
    middle = step = 0.0
    if len(scores) > 4:
        middle = float(_low_median(scores))
        step = max(float(_low_median(abs(scores - middle))) / log(2), middle / 8)
    return np.asarray((scores - middle) / np.maximum(step, least / _ENOUGH), np.float32)


def _in_all(table: Table, own: csr_array, weights: np.ndarray, least: float) -> np.ndarray:
    """A row for each student, and a column for each student and then for the solutions."""
    # A small class cannot say what is common, so there it takes a share of all that they wrote.
    enough = np.maximum(own @ weights * 1.5 / max(table.size, 2), least)
    scores = table.in_all(own, weights * ~table.is_model * (table.holders <= _COMMON))
    among = _among_students(scores, np.minimum.outer(enough, enough))
    return np.column_stack([among, _with_the_solutions(own @ (weights * table.is_model), enough)])


def _in_one_passage(table: Table, weights: np.ndarray, least: float) -> np.ndarray:
    """Where small groups often have a long passage in common, so will some pairs, by chance."""
    holders, enough = table.holders + table.is_model, least * max(1, 8 / table.size)
    rare = weights * (holders <= _RARE) / np.maximum(holders - 1, 1)
    in_groups = table.in_one_passage(weights * ~table.is_model * (holders <= 2 * _RARE))
    among = _among_students(table.in_one_passage(rare * ~table.is_model), enough, in_groups)
    solutions = _with_the_solutions(table.most_in_a_passage(rare * table.is_model), enough)
    return np.column_stack([among, solutions])


def _surprise(table: Table, kind: Kind) -> np.ndarray:
    runs, own = table.rarity * (table.kinds == kind), table.authors
    surprise = _in_all(table, table.wrong if kind is Kind.WRONG else own, runs, _IN_ALL[kind])
    if kind in _IN_ONE:
        sampled = table.rarity**2 * (table.kinds == kind + SAMPLE)
        whole = _STEADIER * _in_all(table, own, sampled, _STEADIER * _SAMPLED[kind])
        surprise = np.maximum(surprise, whole)
        surprise = np.maximum(surprise, _in_one_passage(table, runs, _IN_ONE[kind]))
    return surprise


def _listed(table: Table) -> Iterator[Pair]:
    students, others = table.students, [*table.students, table.solutions]
    surprise = [_surprise(table, kind) for kind in Kind]
    total = _BY_CHANCE + reduce(np.add, (np.maximum(each - _BY_CHANCE, 0) for each in surprise))
    strength = total / (_ENOUGH + 2 * log(max(len(students), 100) / 100))
    has_the_solutions = strength[:, -1] >= 1  # which is enough to explain their likeness
    strength[:, :-1][np.outer(has_the_solutions, has_the_solutions)] = 0
    for i, j in np.argwhere(np.triu(strength >= 1, 1)):
        if students[i].is_in_class:  # they come before the earlier terms
            kinds = sorted(Kind, key=lambda kind: -surprise[kind][i, j])
            kinds = [kind for kind in kinds if surprise[kind][i, j] > _BY_CHANCE]
            yield Pair(students[i], others[j], float(strength[i, j]), kinds)


def similar_pairs(table: Table) -> list[Pair]:
    """The strongest first."""
    return sorted(_listed(table), key=lambda pair: -pair.strength)
