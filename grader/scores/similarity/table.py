"""Which passage has which run, and the ways of adding up what two students share."""

from collections.abc import Iterator, Sequence
from math import log

import numpy as np
from scipy.sparse import coo_array, csr_array

from grader.scores.similarity.authors import Everyone, Passage
from grader.scores.similarity.fingerprints import Kind

#: A class is taken to have this many more, so that a tiny one does not make everything common.
_UNSEEN = 8
_PASSAGES_AT_ONCE = 4000


def _keys(passage: Passage, handout: set[int]) -> tuple[np.ndarray, np.ndarray]:
    found = {key: kind for kind, key, _, _ in passage.prints() if key not in handout}
    return np.fromiter(found, np.int64), np.fromiter(found.values(), np.int8)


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
    """Each column is a run. Scores are by pair of students, and are 0 for partners."""

    def __init__(self, everyone: Everyone) -> None:
        self.students, self.solutions = everyone.students, everyone.solutions
        passages = [passage for author in self.students for passage in author.passages]
        keys, kinds = zip(*(_keys(passage, everyone.handout) for passage in passages), strict=True)
        self.keys, columns = np.unique(np.concatenate(keys), return_inverse=True)
        self.kinds = np.full(len(self.keys), max(Kind), np.int8)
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
        model = [each.key for passage in self.solutions.passages for each in passage.prints()]
        self.is_model = np.isin(self.keys, model)
        #: 1 for what two have, and 0 for what half the class has.
        self.rarity = self._rarity_of(self.holders + self.is_model)

    def _rarity_of(self, holders: np.ndarray) -> np.ndarray:
        half = (self.size + _UNSEEN) / 2
        return np.asarray(np.log(half / np.maximum(holders, 2)).clip(0) / log(half / 2), np.float32)

    def _no_scores(self) -> np.ndarray:
        return np.zeros(self._are_apart.shape, np.float32)

    def _shared(self, weights: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Passages, students who are not their authors, and the weight that those have of them."""
        passages = _weighed(self.passages, weights * (self.holders > 1))
        authors = csr_array(_weighed(self.authors, weights > 0).T)
        for start in range(0, passages.shape[0], _PASSAGES_AT_ONCE):
            shared = coo_array(passages[start : start + _PASSAGES_AT_ONCE] @ authors)
            kept = self._are_apart[self._owners[start + shared.row], shared.col]
            yield start + shared.row[kept], shared.col[kept], shared.data[kept]

    def in_all(self, own: csr_array, weights: np.ndarray) -> np.ndarray:
        """What one has among `own`, and the other has anywhere."""
        scores = (_weighed(own, weights) @ self.authors.T).toarray()
        return np.asarray(np.maximum(scores, scores.T) * self._are_apart)

    def in_one_passage(self, weights: np.ndarray) -> np.ndarray:
        scores = self._no_scores()
        for passages, others, shared in self._shared(weights):
            np.maximum.at(scores, (self._owners[passages], others), shared)
        return np.minimum(scores, scores.T)

    def by_passages(self, weights: np.ndarray, long: float) -> np.ndarray:
        """A passage gives 1 if the other has all of it and nobody else has; more if it is `long`."""
        scores, whole = self._no_scores(), self.passages @ weights
        worth = np.sqrt(np.maximum(whole / long, 1))
        for passages, others, shared in self._shared(weights):
            likeness = (shared / (whole[passages] + 1)) ** 4
            alike = np.bincount(passages, likeness)[passages]
            likeness *= worth[passages]
            np.add.at(
                scores, (self._owners[passages], others), likeness * self._rarity_of(1 + alike)
            )
        return (scores + scores.T) / 2

    def most_in_a_passage(self, weights: np.ndarray) -> np.ndarray:
        """For each student."""
        most = np.zeros(len(self.students), np.float32)
        np.maximum.at(most, self._owners, self.passages @ weights)
        return most
