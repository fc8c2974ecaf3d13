"""Checks for notebook 5b, on small tensors. Each case is built around its answer."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from assignment2.checks.cases import (
    Case,
    Situations,
    assert_matches,
    no_side_effects,
    only_if_passes,
)
from assignment2.checks.core import Function, Property, require
from assignment2.checks.harness import run_with_rules, seed_torch
from assignment2.checks.network import operations
from assignment2.checks.probes import TENSOR, same_gradient


def pool_pieces(function: Function, seed: int = 0) -> None:
    """Check each word's vector, also with other numbers of marks, and words with no piece."""
    rng = np.random.default_rng(seed)

    def draw(
        counts: Sequence[int], d: int = 2, before: int = 1, after: int = 1, first: float = 1
    ) -> Case:
        """Draw a case in which word i has counts[i] pieces, whose offsets from it cancel out."""
        words = rng.uniform(1, 5, (len(counts), d)).round(1) * rng.choice([-1, 1], (len(counts), d))
        words[0] *= first
        words[np.equal(counts, 0)] = 0
        pieces, word_ids = [rng.uniform(6, 9, (before, d))], [None] * before
        for word, count in enumerate(counts):
            offsets = rng.uniform(0.2, 1, (count, d)).round(1)
            offsets[-1:] = -offsets[:-1].sum(axis=0)
            pieces.append(words[word] + offsets)
            word_ids += [word] * count  # type: ignore[list-item]
        pieces.append(rng.uniform(6, 9, (after, d)))
        stacked = torch.tensor(np.vstack(pieces).round(1), dtype=torch.float32)
        return Case(words, pieces=stacked, word_ids=word_ids + [None] * after, n=len(counts))

    plain = [draw([1, 1]), draw([2, 1]), draw([1, 3, 2], 3), draw([3], 1), draw([1, 2, 1, 4], 4)]
    plain += [draw([1, 2, 1] * 100 + [300], 3), draw([2, 1, 3], first=1e7), draw([2])]
    marks = [
        draw([2, 1], 2, 0, 0),
        draw([1, 2], 2, 1, 0),
        draw([2, 3], 2, 0, 1),
        draw([2, 1], 2, 2, 3),
    ]
    empty = [draw([1, 0, 2]), draw([2, 0]), draw([0, 1, 0, 0, 3], 3), draw([0])]
    situations: Situations = {
        "a word has several pieces": lambda c: len(c.word_ids) - c.word_ids.count(None) > c.n,
        "the sentence is long": lambda c: c.n > 99,
    }
    test = partial(assert_matches, function, read=TENSOR, situations=situations, tolerance=1e-3)
    easy = partial(test, plain)
    anywhere = "It is right with one mark at each end. Other encoders have more marks, or none."
    zeros = "It is right until a word has no piece. That word gets zeros, and keeps its row."
    run_with_rules(
        "pool_pieces",
        function,
        Property("the mean of each word's pieces", 4, easy),
        Property("marks", 1, only_if_passes(easy, partial(test, marks, hint=anywhere)), extra=True),
        Property(
            "a word with no piece",
            1,
            only_if_passes(easy, partial(test, empty, hint=zeros)),
            extra=True,
        ),
        no_side_effects(function, plain[:5] + empty, 0.25),
    )


def _possible_heads(length: int, word: int) -> list[int]:
    return [*range(min(word, length + 1)), *range(word + 1, length + 1)]


def _ruled_out(case: Case) -> np.ndarray:
    """Return a table that is True wherever a head is impossible for a word."""
    table = np.ones(case.expected.shape, bool)
    for rows, length in zip(table, case.lengths.tolist(), strict=True):
        for word, row in enumerate(rows):
            row[_possible_heads(length, word)] = False
    return table


def head_scores(function: Function, seed: int = 0) -> None:
    """Check the scores, which heads are ruled out, the gradients, and that there is no loop."""
    seed_torch(seed)

    def draw(lengths: Sequence[int], d: int, k: int, spare: int = 0, scale: float = 1) -> Case:
        n = 1 + max(lengths) + spare
        H, W_q, W_k = (
            torch.randn(shape).round(decimals=1) + 0.05
            for shape in ((len(lengths), n, d), (d, k), (d, k))
        )
        H[0, -1] *= scale
        form, rows = (W_q.numpy() @ W_k.numpy().T) * k**-0.5, H.numpy()
        expected = np.zeros((len(lengths), n, n))
        for s, i in np.ndindex(len(lengths), n):
            heads = _possible_heads(lengths[s], i)
            expected[s, i, heads] = rows[s, heads] @ (rows[s, i] @ form)
        return Case(expected, H=H, W_q=W_q, W_k=W_k, lengths=torch.tensor(lengths))

    cases = [draw([2], 3, 2), draw([1], 2, 4), draw([3, 3], 3, 3), draw([1, 3], 2, 5)]
    cases += [draw([3, 2], 2, 5)]
    cases += [draw([3, 1, 2, 2], 4, 1), draw([2, 1], 3, 2, spare=2), draw([2, 2], 2, 3, scale=0)]
    cases += [draw([2], 2, 2, scale=300), draw([2], 1, 1, scale=1e7), draw([130], 2, 3)]
    situations: Situations = {
        "the batch has several sentences": lambda c: len(c.H) > 1,
        "a sentence is padded": lambda c: c.lengths.min() + 1 < c.H.shape[1],
        "d and d_k differ": lambda c: c.W_q.shape[0] != c.W_q.shape[1],
        "a word's vector is all zeros": lambda c: not c.H.any(dim=2).all(),
        "the sentence is long": lambda c: c.H.shape[1] > 99,
    }
    test = partial(assert_matches, function, cases, situations=situations, tolerance=1e-3)

    def open_scores(result: Any, given: Case) -> Any:
        """Return the scores, with the expected value wherever a head is or should be masked.

        Another property charges for a wrong mask.
        """
        scores = TENSOR(result, given).detach().numpy()
        if scores.shape != given.expected.shape:
            return scores
        is_masked = _ruled_out(given) | np.isneginf(scores)
        require(not is_masked.all(), "all-masked", "every head is ruled out.")
        return np.where(is_masked, given.expected, scores)

    def mask() -> None:
        def read(result: Any, given: Case) -> Any:
            return np.isneginf(TENSOR(result, given).detach().numpy())

        own = [Case(1.0 * _ruled_out(c), **c.inputs) for c in cases]
        name = "the table of where the score is -inf (1 if it is)"
        assert_matches(function, own, name, read=read, situations=situations)

    def broadcast() -> None:
        few, many = (operations(function, *draw([n, n], 2, 2).inputs.values()) for n in (2, 30))
        hint = "Multiply whole matrices instead, or training will take hours."
        require(many < few + 20, "word-loop", "loops over the words.", hint)

    def gradients() -> None:
        for name in ("H", "W_q", "W_k"):
            same_gradient(function, name, cases[3:4])

    values = partial(test, "the table of scores (shown with 0 for -inf)", read=open_scores)
    run_with_rules(
        "head_scores",
        function,
        Property("the scores", 4, values),
        Property("which heads are ruled out", 2, mask, extra=True),
        Property("gradients", 0.75, only_if_passes(values, gradients), extra=True),
        Property("no loop over words", 0.5, broadcast, extra=True),
        no_side_effects(function, cases[:6], 0.25),
    )


def head_loss(function: Function, seed: int = 0) -> None:
    """Check the loss and its gradient, also on padded batches and large scores."""
    rng = np.random.default_rng(seed)

    def draw(*lengths: int, spare: int = 0, scale: float = 1) -> Case:
        """Draw a case whose rows are log-probabilities, plus a constant that softmax ignores."""
        n = 1 + max(lengths) + spare
        scores, heads, costs = np.full((len(lengths), n, n), -np.inf), [], []
        for rows, length in zip(scores, lengths, strict=True):
            heads.append([0] * (n - 1))
            for word, row in enumerate(rows):
                choices = _possible_heads(length, word)
                log_p = scale * rng.uniform(-3, 0, len(choices))
                log_p -= np.logaddexp.reduce(log_p)
                row[choices] = log_p + scale * rng.uniform(-2, 4)
                if 1 <= word <= length:
                    pick = 0 if word == 1 + length // 2 else int(rng.integers(len(choices)))
                    heads[-1][word - 1] = choices[pick]
                    costs.append(-log_p[pick])
        inputs = torch.tensor(scores, dtype=torch.float32), torch.tensor(heads)
        mean = sum(costs) / len(costs)
        return Case(mean, scores=inputs[0], heads=inputs[1], lengths=torch.tensor(lengths))

    even = [draw(3), draw(2), draw(4, 4), draw(3, 3, 3, 3), draw(1), draw(300)]
    padded = [draw(2, 4), draw(5, 1, 3), draw(3, 3, spare=2), draw(2, 9, 4, 6)]
    large = [draw(5, scale=300), draw(6, 6, scale=40), draw(5, scale=1e5)]
    situations: Situations = {
        "the batch has several sentences": lambda c: len(c.lengths) > 1,
        "the sentences differ in length": lambda c: len(c.lengths.unique()) > 1,
        "the sentence is long": lambda c: c.lengths.max() > 99,
    }
    test = partial(
        assert_matches,
        function,
        name="the loss",
        read=TENSOR,
        situations=situations,
        tolerance=1e-4,
    )
    easy = partial(test, even)
    unpadded = "It is right when no sentence is padded. Every real word counts once, and no other."
    exact = "It is right on ordinary scores. A probability can round to 0, so work with logarithms."
    run_with_rules(
        "head_loss",
        function,
        Property("sentences of one length", 3, easy),
        Property(
            "a padded batch", 2, only_if_passes(easy, partial(test, padded, hint=unpadded)), True
        ),
        Property("large scores", 0.5, only_if_passes(easy, partial(test, large, hint=exact)), True),
        Property(
            "a gradient",
            0.75,
            only_if_passes(easy, partial(same_gradient, function, "scores", [even[0], padded[0]])),
            extra=True,
        ),
        no_side_effects(function, padded, 0.25),
    )
