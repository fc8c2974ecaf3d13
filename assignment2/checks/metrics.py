"""Checks for notebook 6's trees and metrics, on cases that are built around their answers."""

from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from assignment2.checks.cases import (
    Case,
    Situations,
    assert_matches,
    no_side_effects,
    of_type,
    only_if_passes,
)
from assignment2.checks.core import Function, Property, require, show
from assignment2.checks.harness import run_with_rules
from assignment2.checks.random_trees import (
    DEPTHS,
    DISTANCES,
    RandomTrees,
    brute_force_spanning_tree,
    symmetric,
)
from assignment2.probing import spearman
from assignment2.treebank import Sentence

Corpus = list[tuple[np.ndarray, Sentence]]


def _tree_shape(name: str, part: int, function: Function, seed: int = 0) -> None:
    """Check `tree_distances` or `tree_depths` against the values recorded for random trees."""
    forest = RandomTrees(seed)
    trees = [
        forest.grow(n, first=i % n) for i, n in enumerate((3, 2, 1, 3, 4, 4, 5, 6, 8, 12, 12, 20))
    ]
    trees += [forest.grow(6, reach=9), forest.grow(45, reach=1), forest.grow(160, reach=1)]
    cases = [Case(forest.recorded(part, s.heads), heads=s.heads) for s in trees]
    situations: Situations = {
        "the sentence has one word": lambda c: len(c.heads) == 1,
        "a word comes before its head": lambda c: any(h > w for w, h in enumerate(c.heads, 1)),
        "the root word is not the first": lambda c: c.heads[0],
        "some path has several edges": lambda c: c.expected.max() > 1,
        "some path is long": lambda c: c.expected.max() > 9,
    }
    test = partial(
        assert_matches,
        function,
        cases,
        read=of_type(np.ndarray, "a NumPy array"),
        situations=situations,
    )
    others = {key: value for key, value in forest.stand_ins.items() if key != name}
    run_with_rules(
        name,
        function,
        Property("the values", 3.5, test),
        no_side_effects(function, cases[:8], 0.5),
        stand_ins=others,
    )


tree_distances = partial(_tree_shape, "tree_distances", DISTANCES)
tree_depths = partial(_tree_shape, "tree_depths", DEPTHS)


def _edges(result: Any, given: Case) -> list[tuple[int, ...]]:
    """Check that a result is a set of edges (i, j) with i < j, and return them sorted."""
    edges = sorted(
        tuple(map(int, edge)) for edge in of_type(set | frozenset, "a set")(result, given)
    )
    headline = "an edge (i, j) does not have i < j."
    require(all(i < j for i, j in edges), "edge-order", headline, "", f"yours  {show(edges)}")
    return edges


def spanning_tree(function: Function, seed: int = 0) -> None:
    """Check the tree on distinct distances, on distances of 0 or less, and on ties."""
    rng = (forest := RandomTrees(seed)).rng

    def small(values: np.ndarray) -> Case:
        return Case(
            sorted(brute_force_spanning_tree(symmetric(values))), distances=symmetric(values)
        )

    def distinct(n: int, least: float = 1) -> Case:
        values = np.zeros((n, n))
        values[np.triu_indices(n, 1)] = (rng.permutation(n * (n - 1) // 2) + least) / 4
        return small(values)

    def planted(n: int) -> Case:
        heads = (s := forest.grow(n)).heads
        arcs = sorted((min(i, h - 1), max(i, h - 1)) for i, h in enumerate(heads) if h)
        return Case(arcs, distances=forest.noisy(DISTANCES, s, 0.9))

    def in_groups(n: int) -> Case:
        """Make a case with many ties, in which words are nearer within each of three groups.

        Each word joins the first of its group, and those join word 0.
        """
        group = rng.integers(3, size=n).tolist()
        joined = [
            (group.index(g) if group.index(g) < j else 0, j) for j, g in enumerate(group) if j
        ]
        return Case(sorted(joined), distances=symmetric(1.0 + np.not_equal.outer(group, group)))

    ordinary = [*map(distinct, (3, 2, 4, 1, 0, *[5, 6] * 6)), planted(25), planted(75)]
    ordinary += [small(distinct(6).distances * scale) for scale in (1e-12, 1e12)]
    zeros = [distinct(n, least) for least in (0, -1) for n in (2, 3, 5)]
    ties = [small(rng.integers(1, 3, (n, n))) for n in (*[3] * 6, *[4, 6] * 20)] + [
        *map(in_groups, (12, 25))
    ]
    ties.insert(6, small(np.array([[0, 1, 3, 2], [0, 0, 2, 3], [0, 0, 0, 1], [0] * 4])))
    situations: Situations = {
        "there are fewer than two words": lambda c: len(c.distances) < 2,
        "there are four words or more": lambda c: len(c.distances) > 3,
        "there are many words": lambda c: len(c.distances) > 6,
        "the distances are integers": lambda c: c.distances.dtype.kind == "i",
    }
    test = partial(
        assert_matches, function, name="the set of edges", read=_edges, situations=situations
    )
    zero = "It is right until a distance is 0 or less. That is an edge like any other."
    tie = "It is right until distances are equal. Then the first in row-major order wins."
    easy = partial(test, ordinary)
    run_with_rules(
        "spanning_tree",
        function,
        Property("distinct distances", 2, easy),
        Property(
            "a distance of zero",
            1,
            only_if_passes(easy, partial(test, zeros, hint=zero)),
            extra=True,
        ),
        Property("ties", 1, only_if_passes(easy, partial(test, ties, hint=tie)), extra=True),
        no_side_effects(function, ordinary[:8], 0.25),
    )


class _Awkward(NamedTuple):
    """Harder cases for a metric, which together make one extra property."""

    cases: list[Case]
    #: How these cases differ from the plain ones, in words that can follow "wrong when".
    difference: str


def _corpus(expected: Any, corpus: Corpus) -> Case:
    return Case(float(expected), predicted=[p for p, _ in corpus], sentences=[s for _, s in corpus])


def _as_integers(cases: Sequence[Case]) -> _Awkward:
    """Return the cases with their predictions scaled to integers.

    Predictions have two decimal places, so multiplying by 100 keeps their order.
    """
    whole = ([(100 * p).round().astype(int) for p in c.predicted] for c in cases)
    own = [
        Case(c.expected, predicted=p, sentences=c.sentences)
        for c, p in zip(cases, whole, strict=True)
    ]
    return _Awkward(own, "the predictions are integers")


def _metric(
    name: str,
    function: Function,
    forest: RandomTrees,
    plain: list[Case],
    awkward: dict[str, _Awkward],
) -> None:
    """Check a metric on plain cases, and then on each kind of awkward case."""
    situations: Situations = {"there are several sentences": lambda c: len(c.sentences) > 1}
    test = partial(
        assert_matches, function, read=of_type(Real | np.ndarray, "a number"), situations=situations
    )
    easy = partial(test, plain)

    def again(cases: list[Case], difference: str) -> None:
        test(cases, hint=f"It is right on plain sentences, and wrong when {difference}.")

    weight = 2 / len(awkward)
    run_with_rules(
        name,
        function,
        Property("plain sentences", 2, easy),
        *(
            Property(title, weight, only_if_passes(easy, partial(again, *own)), extra=True)
            for title, own in awkward.items()
        ),
        no_side_effects(function, [own.cases[:5][-1] for own in awkward.values()], 0.25),
        stand_ins=forest.stand_ins,
    )


def uuas(function: Function, seed: int = 0) -> None:
    """Check UUAS, also with long sentences, punctuation, and sentences that have no edges."""
    forest = RandomTrees(seed)

    def draw(*shapes: int | tuple[int, ...]) -> Case:
        """Draw a corpus. Each shape is a sentence's length, then any places of punctuation."""
        corpus, found = [], []
        for n, *marks in (np.atleast_1d(shape).tolist() for shape in shapes):
            predicted = forest.noisy(DISTANCES, s := forest.grow(n, marks), 5)
            both = forest.recorded(DISTANCES, s.heads), predicted
            gold, guess = (
                brute_force_spanning_tree(np.delete(np.delete(d, marks, 0), marks, 1)) for d in both
            )
            corpus.append((predicted, s))
            found += [edge in guess for edge in gold]
        return _corpus(np.mean(found), corpus)

    plain = [draw(4), draw(5), draw(2, 5), draw(6, 3, 4, 6), draw(2, 6, 6, 5), draw(3, 6, 2, 6, 6)]
    marked = [
        *(draw((4, 3)) for _ in range(4)),
        draw((6, 2), (6, 0, 5), (5, 1)),
        draw(*[(6, 1, 3)] * 9),
        draw(*[(6, 2)] * 9),
    ]
    marked += [draw(*[(4, place % 4) for place in range(50)])]  # some have the same tree
    imperfect = (c for c in iter(partial(draw, (2, 0, 1), 5, (2, 1), 6, 6), None) if c.expected < 1)
    empty = [draw(1, 4), next(imperfect)]  # with a score of 1, extra edges would not show
    long, short = forest.grow(75), next(c for c in iter(partial(draw, 6), None) if c.expected < 1)
    both = [(forest.noisy(DISTANCES, long, 0.9), long), (*short.predicted, *short.sentences)]
    awkward = {
        "long sentences": _Awkward(
            [_corpus((74 + 5 * short.expected) / 79, both)], "a sentence is long"
        ),
        "punctuation": _Awkward(marked, "there is punctuation"),
        "sentences with no edges": _Awkward(empty, "a sentence has no edges"),
        "integers": _as_integers(plain[2:4]),
    }
    _metric("uuas", function, forest, plain, awkward)


def _correlation(name: str, part: int, function: Function, seed: int = 0) -> None:
    """Check `dspr` or `nspr`, also with extreme lengths, constant rows and low correlations."""
    forest = RandomTrees(seed)

    def noisy(n: int, *marks: int, noise: float = 4) -> tuple[np.ndarray, Sentence]:
        return forest.noisy(part, s := forest.grow(n, marks), noise), s

    def rho(predicted: np.ndarray, s: Sentence) -> np.ndarray:
        return np.ravel(spearman(predicted, forest.recorded(part, s.heads)))

    def positive(draw: Function) -> tuple[np.ndarray, Sentence]:
        """Call `draw` until its correlations are all positive.

        A low correlation is a kind of case of its own, so it must not come up by chance.
        """
        return next(pair for pair in iter(draw, None) if not (rho(*pair) < 0.01).any())

    def drawn(n: int, *marks: int) -> tuple[np.ndarray, Sentence]:
        return positive(partial(noisy, n, *marks))

    def made(*groups: Corpus, ignored: Sequence[tuple[np.ndarray, Sentence]] = ()) -> Case:
        """Make a case from groups of sentences. Each group has one length, and counts once."""
        means = [np.nanmean([rho(*pair) for pair in group]) for group in groups]
        return _corpus(
            np.mean(means), [*(g[0] for g in groups), *ignored, *(p for g in groups for p in g[1:])]
        )

    def uncorrelated() -> tuple[np.ndarray, Sentence]:
        return next(
            pair for pair in iter(lambda: noisy(5, noise=30), None) if (rho(*pair) == 0).any()
        )

    def flat(n: int, rows: Any = ...) -> tuple[np.ndarray, Sentence]:
        predicted, s = drawn(n)
        predicted[rows] = predicted.T[rows] = 0
        return predicted, s

    def backwards(n: int) -> tuple[np.ndarray, Sentence]:
        predicted, s = drawn(n)
        return (20 - predicted).round(2), s

    plain = [
        made([drawn(6)]),
        made([drawn(6), drawn(6)], [drawn(8)]),
        made([drawn(7) for _ in range(3)], [drawn(9)], [drawn(12)]),
    ]
    edges = [made([drawn(7)], [drawn(n)]) for n in (5, 50)] + [
        made([drawn(7)], ignored=[drawn(n)]) for n in (4, 51, 1)
    ]
    constant = [
        made([drawn(6)], ignored=[flat(6)]),
        made([drawn(6)], [drawn(8)], ignored=[flat(7)]),
    ]
    constant += [made([drawn(6), positive(partial(flat, 6, 2))])] if part == DISTANCES else []
    low = [
        made([drawn(5), uncorrelated()], [drawn(6)]),
        made([uncorrelated()], [drawn(6)]),
        made([backwards(6)], [drawn(7)]),
    ]
    awkward = {
        "which lengths count": _Awkward(edges, "a length is at or beyond 5 or 50"),
        "constant rows": _Awkward(constant, "a prediction is constant, and has no correlation"),
        "low correlations": _Awkward(low, "a correlation is 0 or negative"),
        "punctuation": _Awkward(
            [made([drawn(8, 7)]), made([drawn(9, 2, 8)], [drawn(5, 4)])],
            "there is punctuation, which counts here",
        ),
        "integers": _as_integers(plain[:2]),
    }
    _metric(name, function, forest, plain, awkward)


dspr = partial(_correlation, "dspr", DISTANCES)
nspr = partial(_correlation, "nspr", DEPTHS)


def root_accuracy(function: Function, seed: int = 0) -> None:
    """Check root accuracy, also with punctuation and with ties."""
    rng = (forest := RandomTrees(seed)).rng

    def draw(
        lengths: Sequence[int],
        marks: int = 0,
        mark_depth: float = 0.1,
        tie: bool = False,
        depth: float = 1,
    ) -> Case:
        """Draw a corpus in which one chosen word a sentence is the shallowest that counts.

        In two sentences out of three, that word is the root.
        """
        corpus, right = [], 0
        for i, n in enumerate(lengths):
            places = rng.permutation(n).tolist()
            punctuation, words = places[:marks], places[marks:] or [0]
            winner, rival = sorted(words[:2]) if tie else (words[0], words[-1])
            root = winner if i % 3 < 2 else punctuation[-1] if punctuation and i % 2 else rival
            predicted = depth + rng.uniform(1, 4, n).round(2)
            predicted[[winner, rival] if tie else winner], predicted[punctuation] = (
                depth,
                mark_depth,
            )
            corpus.append((predicted, forest.grow(n, punctuation, first=root)))
            right += root == winner
        return _corpus(right / len(lengths), corpus)

    plain = [
        draw([3]),
        draw([4, 2, 5]),
        draw([6, 1, 8, 3, 4, 7, 5]),
        draw([6, 7, 6, 60, 6, 9, 6, 8, 6, 6, 7]),
    ]
    marked = [
        draw([4], 1),
        draw([5] * 7, 2),
        draw([6] * 11, 1),
        draw([5] * 7, 1, mark_depth=9),
        draw([4] * 5, 1, depth=5000),
    ]
    only_marks = [draw([1], 1), draw([2, 3, 2, 4, 2, 3, 3], 4), draw([2, 5, 5, 2, 6], 2)]
    awkward = {
        "punctuation": _Awkward(marked, "punctuation is predicted to be shallowest"),
        "nothing but punctuation": _Awkward(only_marks, "a sentence is all punctuation"),
        "ties": _Awkward(
            [draw([2], tie=True), draw([4] * 7, tie=True)], "words tie for shallowest"
        ),
        "integers": _as_integers([plain[1], marked[1]]),
    }
    _metric("root_accuracy", function, forest, plain, awkward)
