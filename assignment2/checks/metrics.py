"""Checks for notebook 6's trees and metrics: against recorded trees, and by trying every tree."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
from scipy.stats import rankdata, spearmanr

from assignment2.checks.arrays import Suspect, call, compare, leaves_alone
from assignment2.checks.core import Function, Mistake, Property, case, require, run, show
from assignment2.treebank import Sentence, sentence
from assignment2.trees import tree_fault

Corpus = list[tuple[np.ndarray, Sentence]]
_DISTANCES, _DEPTHS = range(2)


class _Forest:
    """Random trees, with the distances and depths that were noted as each one grew."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self._noted: dict[tuple[int, ...], tuple[np.ndarray, np.ndarray]] = {}
        self.stand_ins: dict[str, Function] = {
            "tree_distances": partial(self.recorded, _DISTANCES),
            "tree_depths": partial(self.recorded, _DEPTHS),
            "spanning_tree": _lightest,
        }

    def grow(self, n: int, punctuation: Sequence[int] = ()) -> Sentence:
        """Hang the words on a tree in a random order, noting how far each leaf is from the rest."""
        order, heads, far = self.rng.permutation(n).tolist(), [0] * n, np.zeros((n, n), int)
        for count, word in enumerate(order[1:], 1):
            parent = order[self.rng.integers(max(0, count - 3), count)]
            heads[word], placed = parent + 1, order[:count]
            far[word, placed] = far[placed, word] = far[parent, placed] + 1
        self._noted[tuple(heads)] = far, far[order[0]]
        upos = " ".join("PUNCT" if i in punctuation else "X" for i in range(n))
        return sentence("w " * n, heads, upos=upos)

    def recorded(self, part: int, heads: Sequence[int]) -> np.ndarray:
        return self._noted[tuple(heads)][part].copy()

    def corpus(self, part: int, *sentences: int | tuple[int, ...], noise: float = 2.5) -> Corpus:
        """Gold values plus noise. A sentence is its length, then the indices of its punctuation."""
        corpus = []
        for n, *punctuation in (np.atleast_1d(s).tolist() for s in sentences):
            grown = self.grow(n, punctuation)
            gold = self.recorded(part, grown.heads)
            noisy = (gold + self.rng.uniform(0, noise, gold.shape)).round(2)
            corpus.append((noisy if part == _DEPTHS else _symmetric(noisy), grown))
        return corpus


@cache
def _every_tree(n: int) -> np.ndarray:
    rooted = ([0, *heads] for heads in product(range(1, n + 1), repeat=n - 1))
    return np.array([heads[1:] for heads in rooted if not tree_fault(heads)]) - 1


def _lightest(distances: np.ndarray) -> set[tuple[int, int]]:
    """Weigh every tree on these words. There are 1,296 on six, so this is for checks alone."""
    if (n := len(distances)) < 2:
        return set()
    ranks, upper = np.zeros((n, n)), np.triu_indices(n, 1)
    ranks[upper] = rankdata(distances[upper], "ordinal")
    best = _every_tree(n)[(ranks + ranks.T)[range(1, n), _every_tree(n)].sum(axis=1).argmin()]
    return {(min(word, head), max(word, head)) for word, head in enumerate(best.tolist(), 1)}


def _tree_shape(name: str, part: int, function: Function, seed: int = 0) -> None:
    forest = _Forest(seed)

    def test() -> None:
        for n in (2, 1, 3, 3, 4, 4, 5, 6, 8, 12, 12, 40):
            heads = forest.grow(n).heads
            expected = forest.recorded(part, heads)
            with case(heads=heads):
                yours = call(function, heads)
                suspects: list[Suspect] = [
                    ("off-by-one", expected + 1, "Count edges between words. ROOT is not a word."),
                    ("with-root", np.pad(expected, (1, 0)), "ROOT is not a word."),
                ]
                compare("the result", yours, expected, suspects)
                require(isinstance(yours, np.ndarray), "type", "must return a NumPy array.")

    unchanged = partial(leaves_alone, function, heads=forest.grow(5).heads)
    others = {key: value for key, value in forest.stand_ins.items() if key != name}
    alone = Property("heads unchanged", 0.5, unchanged, extra=True)
    run(name, Property("the values", 3.5, test), alone, function=function, stand_ins=others)


tree_distances = partial(_tree_shape, "tree_distances", _DISTANCES)
tree_depths = partial(_tree_shape, "tree_depths", _DEPTHS)


def _symmetric(values: np.ndarray) -> np.ndarray:
    return np.asarray(np.triu(values, 1) + np.triu(values, 1).T, float)


def spanning_tree(function: Function, seed: int = 0) -> None:
    rng = np.random.default_rng(seed)

    def test(kind: str, hint: str, draw: Callable[[int], np.ndarray], *sizes: int) -> None:
        for distances in (_symmetric(draw(n)) for n in sizes):
            with case(distances=distances):
                result, expected = call(function, distances), _lightest(distances)
                require(result is not None, "missing-result", "returned None.")
                yours = sorted((int(min(edge)), int(max(edge))) for edge in result)
                if yours == sorted(expected):
                    continue
                if yours == sorted((i + 1, j + 1) for i, j in expected):
                    kind, hint = "off-by-one", "Edges are pairs of row numbers, counting from 0."
                rows = (f"yours     {show(yours)}", f"expected  {sorted(expected)}")
                raise Mistake(kind, "this is not the minimum spanning tree.", hint, *rows)

    def distinct(least: int, n: int) -> np.ndarray:
        values = np.zeros((n, n))
        values[np.triu_indices(n, 1)] = (rng.permutation(n * (n - 1) // 2) + least) / 4
        return values

    cycle = "Take the shortest edges first, and skip any whose ends are already connected."
    zero = "A distance of 0 is the best edge there is. SciPy reads it as no edge."
    tie = "Among equal distances, the pair that comes first in row-major order wins."
    ordinary = partial(test, "wrong-tree", cycle, partial(distinct, 1), 2, 3, 4, 1, 0, *[5, 6] * 6)
    zeros = partial(test, "zero-edge", zero, partial(distinct, 0), 2, 3, 5)
    ties = partial(test, "tie", tie, lambda n: rng.integers(1, 3, (n, n)), *[3] * 6, *[4, 6] * 25)
    run(
        "spanning_tree",
        Property("distinct distances", 2, ordinary),
        Property("a distance of zero", 1, zeros, extra=True),
        Property("ties", 1, ties, extra=True),
    )


def _metric(
    name: str,
    function: Function,
    forest: _Forest,
    reference: Callable[..., float],
    suspects: dict[str, tuple[str, dict[str, Any]]],
    corpora: dict[str, list[Corpus]],
) -> None:
    """A suspect is a kind of mistake, its hint, and the options that make `reference` commit it."""

    def test(cases: list[Corpus]) -> None:
        for corpus in cases:
            predicted, sentences = [values for values, _ in corpus], [s for _, s in corpus]
            marks = [[i for i, t in enumerate(s.upos, 1) if t == "PUNCT"] for s in sentences]
            with case(heads=[s.heads for s in sentences], punctuation=marks, predicted=predicted):
                yours, expected = call(function, predicted, sentences), reference(corpus)
                wrong = [(k, reference(corpus, **how), h) for k, (h, how) in suspects.items()]
                wrong.append(("percent", 100 * expected, "Return a fraction, not a percentage."))
                hint = "Is there a sentence or a row with nothing to measure?"
                compare("the result", yours, expected, wrong, non_finite=hint)

    properties = [
        Property(title, 1 if i else 2, partial(test, cases), extra=i > 0)
        for i, (title, cases) in enumerate(corpora.items())
    ]
    run(name, *properties, function=function, stand_ins=forest.stand_ins)


def uuas(function: Function, seed: int = 0) -> None:
    forest = _Forest(seed)
    draw = partial(forest.corpus, _DISTANCES, noise=4)

    def reference(corpus: Corpus, dropped: str = "PUNCT", by_sentence: bool = False) -> float:
        found: list[list[bool]] = []
        for predicted, s in corpus:
            words = np.not_equal(s.upos, dropped)
            gold = _lightest(forest.recorded(_DISTANCES, s.heads)[words][:, words])
            guess = _lightest(predicted[words][:, words])
            if gold:
                found.append([edge in guess for edge in gold])
        return float(np.mean([np.mean(f) for f in found] if by_sentence else sum(found, [])))

    suspects: dict[str, tuple[str, dict[str, Any]]] = {
        "punctuation": ("Remove punctuation before building either tree.", {"dropped": ""}),
        "by-sentence": ("Sum the edges over the corpus, then divide.", {"by_sentence": True}),
    }
    corpora = {
        "plain sentences": [draw(3), draw(2, 5), draw(6, 3, 4, 6), draw(2, 6, 6, 5)],
        "punctuation": [
            *(draw((4, 3)) for _ in range(4)),
            draw((6, 2), (6, 0, 5), (5, 1)),
            draw(*[(6, 1, 3)] * 5),
        ],
        "sentences with no edges": [draw(1, 4), draw((2, 0, 1), 5, (2, 1))],
    }
    _metric("uuas", function, forest, reference, suspects, corpora)


def _correlation(name: str, part: int, function: Function, seed: int = 0) -> None:
    forest = _Forest(seed)
    draw = partial(forest.corpus, part)

    @cache
    def rho(a: tuple[float, ...], b: tuple[float, ...]) -> float:
        return float(spearmanr(a, b).statistic) if len(set(a)) > 1 < len(set(b)) else np.nan

    def reference(
        corpus: Corpus,
        lengths: range = range(5, 51),
        pooled: bool = False,
        constant: float = np.nan,
    ) -> float:
        table = [
            (len(s), rho(tuple(a), tuple(b)))
            for predicted, s in corpus
            for a, b in zip(*np.atleast_2d(predicted, forest.recorded(part, s.heads)), strict=True)
            if len(s) in lengths
        ]
        n, r = np.nan_to_num(table, nan=constant).T
        n, r = n[~np.isnan(r)], r[~np.isnan(r)]
        return float(np.average(r, weights=None if pooled else 1 / (n == n[:, None]).sum(axis=0)))

    suspects: dict[str, tuple[str, dict[str, Any]]] = {
        "pooled": ("Average within each length first, then over lengths.", {"pooled": True}),
        "lengths": ("Only lengths from 5 to 50, inclusive, count.", {"lengths": range(99)}),
        "constant-row": ("Leave out a constant row; do not count it as 0.", {"constant": 0}),
    }
    flat = [(predicted * 0, s) for predicted, s in draw(6, 7)]
    corpora = {
        "averaging": [draw(6), draw(6, 6, 8), draw((7, 6), 9, 7, 7)],
        "which lengths count": [draw(4, 1, 5, 7), draw(6, 50, 51)],
        "constant rows": [draw(6, 8) + flat],
    }
    _metric(name, function, forest, reference, suspects, corpora)


dspr = partial(_correlation, "dspr", _DISTANCES)
nspr = partial(_correlation, "nspr", _DEPTHS)


def root_accuracy(function: Function, seed: int = 0) -> None:
    forest = _Forest(seed)
    draw = partial(forest.corpus, _DEPTHS)

    def reference(corpus: Corpus, dropped: str = "PUNCT", side: int = 1, depth: int = 1) -> float:
        right = 0
        for predicted, s in corpus:
            rows = enumerate(zip(predicted, s.upos, s.heads, strict=True))
            ranked = sorted((depth * d, side * i, h) for i, (d, tag, h) in rows if tag != dropped)
            right += (ranked[0][-1] if ranked else s.heads[0]) == 0
        return right / len(corpus)

    suspects: dict[str, tuple[str, dict[str, Any]]] = {
        "punctuation": ("Treat punctuation as infinitely deep.", {"dropped": ""}),
        "tie": ("Among equally shallow words, the first wins.", {"side": -1}),
        "deepest": ("The root is the shallowest word.", {"depth": -1}),
    }
    shallow = [(np.where(np.equal(s.upos, "PUNCT"), -1, d), s) for d, s in draw(*[(4, 1)] * 12)]
    level = [(d * 0, s) for d, s in draw(*[2] * 7)]
    corpora = {
        "plain sentences": [draw(3, noise=0.5), draw(*[4] * 5), draw(*[6] * 11)],
        "punctuation": [*([pair] for pair in shallow), draw((1, 0)), draw(*[(2, 0, 1)] * 5)],
        "ties": [[pair] for pair in level],
    }
    _metric("root_accuracy", function, forest, reference, suspects, corpora)
