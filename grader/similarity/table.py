"""Which passage has which run, and the ways of adding up what two students share."""

from collections.abc import Sequence
from functools import cached_property
from math import log

import numpy as np
from scipy.sparse import coo_array, csc_array, csr_array

from grader.similarity.authors import Author, Everyone, Passage
from grader.similarity.fingerprints import Kind, samples

#: A class is taken to have this many more, so that a tiny one does not make everything common.
_UNSEEN = 8
#: Added to the kind of a key that is a sample of a passage, and not a run.
SAMPLE = len(Kind)


def _keys(passage: Passage, handout: set[int]) -> tuple[np.ndarray, np.ndarray]:
    """Its runs and its samples, with the kind of each."""
    found = {key: kind for kind, key, _, _ in passage.prints() if key not in handout}
    keys, kinds = [np.fromiter(found, np.int64)], [np.fromiter(found.values(), np.int8)]
    for kind in set(found.values()) - {Kind.NAME, Kind.WRONG}:
        keys.append(samples(keys[0][kinds[0] == kind]))
        kinds.append(np.full(len(keys[-1]), kind + SAMPLE, np.int8))
    return np.concatenate(keys), np.concatenate(kinds)


def _rarity(holders: np.ndarray, size: int) -> np.ndarray:
    half = (size + _UNSEEN) / 2
    return np.asarray(np.log(half / np.maximum(holders, 2)).clip(0) / log(half / 2), np.float32)


def _adding(groups: np.ndarray, size: int, chosen: Sequence[bool] | None = None) -> csr_array:
    """The matrix that adds up the `chosen` rows of each group."""
    ones = np.array([True] * len(groups) if chosen is None else chosen, np.float32)
    return csr_array((ones, (groups, np.arange(len(groups)))), (size, len(groups)))


def _weighed(matrix: csr_array, weights: np.ndarray) -> csr_array:
    weighed = matrix.copy()
    weighed.data *= weights[weighed.indices]
    weighed.eliminate_zeros()
    return weighed


class Table:
    """Each column is a key. Scores are by pair of students, and are 0 for partners."""

    def __init__(self, everyone: Everyone) -> None:
        self.students, self.solutions = everyone.students, everyone.solutions
        passages = [passage for author in self.students for passage in author.passages]
        keys, kinds = zip(*(_keys(passage, everyone.handout) for passage in passages), strict=True)
        self.keys, columns = np.unique(np.concatenate(keys), return_inverse=True)
        self.kinds = np.full(len(self.keys), 2 * SAMPLE, np.int8)
        np.minimum.at(self.kinds, columns, np.concatenate(kinds))
        rows = np.ones(len(columns), np.float32), columns, np.cumsum([0, *map(len, keys)])
        self.passages = csr_array(rows, (len(passages), len(self.keys)))

        count = len(self.students)
        self._owners = np.repeat(np.arange(count), [len(a.passages) for a in self.students])
        self.authors = (_adding(self._owners, count) @ self.passages).sign()
        is_wrong = [passage.is_wrong for passage in passages]
        self.wrong = (_adding(self._owners, count, is_wrong) @ self.passages).sign()
        names, teams = np.unique([author.team for author in self.students], return_inverse=True)
        #: Partners count as one, here and in `holders`.
        self.size, self._are_apart = len(names), teams[:, None] != teams
        self.holders = (_adding(teams, self.size) @ self.authors).sign().sum(axis=0)
        model = [_keys(passage, everyone.handout)[0] for passage in self.solutions.passages]
        self.is_model = np.isin(self.keys, np.concatenate([self.keys[:0], *model]))
        #: 1 for what two have, and 0 for what half the class has.
        self.rarity = _rarity(self.holders + self.is_model, self.size)

    def in_all(self, own: csr_array, weights: np.ndarray) -> np.ndarray:
        """What one has among `own`, and the other has anywhere."""
        scores = (_weighed(own, weights) @ self.authors.T).toarray()
        return np.asarray(np.maximum(scores, scores.T) * self._are_apart)

    def in_one_passage(self, weights: np.ndarray) -> np.ndarray:
        shared = coo_array(_weighed(self.passages, weights * (self.holders > 1)) @ self.authors.T)
        scores = np.zeros(self._are_apart.shape, np.float32)
        np.maximum.at(scores, (self._owners[shared.row], shared.col), shared.data)
        return np.asarray(np.minimum(scores, scores.T) * self._are_apart)

    def most_in_a_passage(self, weights: np.ndarray) -> np.ndarray:
        """For each student."""
        most = np.zeros(len(self.students), np.float32)
        np.maximum.at(most, self._owners, self.passages @ weights)
        return most

    @cached_property
    def _by_column(self) -> csc_array:
        return csc_array(self.authors)

    def others_with(self, columns: Sequence[int], besides: Sequence[Author]) -> int:
        """How many students, partners aside, have nine tenths of these keys by weight."""
        weights = self.rarity[columns]
        have = np.flatnonzero(self._by_column[:, columns] @ weights >= 0.9 * weights.sum())
        return len({self.students[i].team for i in have} - {author.team for author in besides})
