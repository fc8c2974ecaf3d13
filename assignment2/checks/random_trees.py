"""Random trees for notebook 6, with the distances and depths that were noted as each one grew."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import product

import numpy as np

from assignment2.checks.core import Function
from assignment2.treebank import Sentence, sentence
from assignment2.trees import tree_fault

DISTANCES, DEPTHS = range(2)


class RandomTrees:
    """A seeded source of random trees, which remembers each tree's distances and depths.

    `stand_ins` use those records to take the place of the student's earlier exercises.
    """

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._noted: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}
        self.stand_ins: dict[str, Function] = {
            "tree_distances": partial(self.recorded, DISTANCES),
            "tree_depths": partial(self.recorded, DEPTHS),
            "spanning_tree": self._edges,
        }

    def grow(
        self, n: int, punctuation: Sequence[int] = (), reach: int = 3, first: int | None = None
    ) -> Sentence:
        """Return a random tree of `n` words, and record its distances and depths.

        Words are added in a random order, and each hangs on one of the last `reach` to be added.
        `first` is the root word, and `punctuation` the words to tag PUNCT, all counting from 0.
        """
        order, heads, far = self.rng.permutation(n).tolist(), [0] * n, np.zeros((n, n), int)
        order.sort(key=lambda word: word != first)
        for count, word in enumerate(order[1:], 1):
            parent = order[self.rng.integers(max(0, count - reach), count)]
            heads[word], placed = parent + 1, order[:count]
            far[word, placed] = far[placed, word] = far[parent, placed] + 1
        self._noted[tuple(heads)] = far, far[order[0]]
        # Only its tag makes a word punctuation.
        upos = ["PUNCT" if i in punctuation else ("NOUN", "SYM", "X")[i % 3] for i in range(n)]
        return sentence(" ".join("ww,w."[i % 5] for i in range(n)), heads, upos=" ".join(upos))

    def recorded(self, part: int, heads: Sequence[int]) -> np.ndarray:
        """Return the DISTANCES or the DEPTHS of a tree that `grow` made."""
        return self._noted[tuple(heads)][part].copy()

    def _edges(self, distances: np.ndarray) -> set[tuple[int, int]]:
        """Stand in for `spanning_tree`.

        Beyond six words, this knows only the recorded trees, with less than 1 added to each
        distance.
        """
        for far, _ in self._noted.values():
            if len(far) > 6 and np.array_equal(far, np.floor(distances)):
                return {(i, j) for i, j in np.argwhere(far == 1).tolist() if i < j}
        return brute_force_spanning_tree(distances)

    def noisy(self, part: int, s: Sentence, noise: float = 2.5) -> np.ndarray:
        """Return a tree's DISTANCES or DEPTHS with up to `noise` added to each, as a prediction."""
        gold = self.recorded(part, s.heads)
        values = (gold + self.rng.uniform(0, noise, gold.shape)).round(2)
        return values if part == DEPTHS else symmetric(values)


def symmetric(values: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix with this upper triangle, and zeros on its diagonal."""
    return np.asarray(np.triu(values, 1) + np.triu(values, 1).T)


@cache
def _every_tree(n: int) -> np.ndarray:
    rooted = ([0, *heads] for heads in product(range(1, n + 1), repeat=n - 1))
    return np.array([heads[1:] for heads in rooted if not tree_fault(heads)]) - 1


def brute_force_spanning_tree(distances: np.ndarray) -> set[tuple[int, int]]:
    """Return the edges of the minimum spanning tree, found by trying every tree.

    There are 1,296 trees on six words. With more words, this raises LookupError.
    """
    if (n := len(distances)) > 6:
        raise LookupError("too many trees")
    if n < 2:
        return set()
    ranks, upper = np.zeros((n, n)), np.less.outer(range(n), range(n))
    ranks[upper] = np.asarray(distances)[upper].argsort(kind="stable").argsort()
    best = _every_tree(n)[(ranks + ranks.T)[range(1, n), _every_tree(n)].sum(axis=1).argmin()]
    return {(min(word, head), max(word, head)) for word, head in enumerate(best.tolist(), 1)}
