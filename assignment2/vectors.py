"""Training small word vectors with the student's gradients."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from assignment2.checks.blame import checking_answers_on_error
from assignment2.progress import progress
from assignment2.treebank import Sentence

_NEGATIVES = 8
_WINDOWS = 110_000
#: A word whose share of the text is above this is sampled less often than it occurs.
_COMMON = 1e-3


@dataclass(frozen=True)
class WordVectors:
    """Words, commonest first, each with its usual UPOS and a row of `vectors` of length 1."""

    words: list[str]
    upos: list[str]
    vectors: np.ndarray

    def neighbours(self, word: str, count: int = 5) -> list[str]:
        """Return the words nearest to `word`, by cosine.

        If it has no vector, say so and return [].
        """
        if (word := word.strip().lower()) not in self.words:
            some = ", ".join(self.words[len(self.words) // 4 :: 1 + len(self.words) // 10])
            print(f"Only the {len(self.words):,} commonest words have vectors. Try: {some}.")
            return []
        cosines = self.vectors @ self.vectors[self.words.index(word)]
        return [self.words[i] for i in np.argsort(-cosines)[1 : count + 1]]

    def examples(self, upos: str, count: int) -> list[str]:
        """Return the commonest words that mostly have this part of speech."""
        return [w for w, tag in zip(self.words, self.upos, strict=True) if tag == upos][:count]


def train_vectors(
    sentences: Sequence[Sentence],
    skip_gram: Callable[..., Any],
    negative_sampling: Callable[..., Any],
    size: int = 20,
    vocabulary: int = 500,
    lr: float = 0.15,
) -> WordVectors:
    """Train word vectors with the student's `skip_gram` and `negative_sampling`.

    It uses stochastic gradient descent, on windows of one word each side.
    """
    rng = np.random.default_rng(0)
    tags: dict[str, Counter[str]] = defaultdict(Counter)
    for s in sentences:
        for word, tag in zip(s.words, s.upos, strict=True):
            tags[word.lower()][tag] += 1
    words = sorted(tags, key=lambda word: -tags[word].total())[:vocabulary]
    number = {word: i for i, word in enumerate(words)}
    # Two more outside words stand for a rarer word and for the edge of a sentence.
    rare, edge = len(words), len(words) + 1
    numbered = ([number.get(word.lower(), rare) for word in s.words] for s in sentences)
    text = np.array([edge, *(i for row in numbered for i in (*row, edge))])
    share = np.bincount(text) / len(text)
    weight = np.where(text < rare, np.minimum(1, _COMMON / share[text]), 0)
    places = rng.choice(len(text), min(_WINDOWS, 2 * len(text)), p=weight / weight.sum())
    noise = rng.choice(len(share), (len(places), _NEGATIVES), p=share**0.75 / sum(share**0.75))
    outside = np.column_stack([text[places - 1], text[places + 1], noise])

    W, U = rng.normal(0, 0.1, (size, len(words))), np.zeros((size, len(share)))
    negatives = list(range(2, 2 + _NEGATIVES))

    def pair_loss(v_c: np.ndarray, o: int, U: np.ndarray) -> Any:
        return negative_sampling(v_c, o, negatives[o::2], U)

    # The student's functions get only the columns in play, so a step costs the same for any V.
    window = np.zeros((size, outside.shape[1]))
    with checking_answers_on_error(skip_gram=skip_gram, negative_sampling=negative_sampling):
        for step, centre in enumerate(progress(text[places].tolist(), "training")):
            columns, rate = outside[step], lr * (1 - step / len(places))
            window[:, 0] = W[:, centre]
            _, grad_W, grad_U = skip_gram(0, [0, 1], window, U[:, columns], pair_loss)
            W[:, centre] -= rate * grad_W[:, 0]
            np.subtract.at(U.T, columns, rate * grad_U.T)
        if not np.isfinite(W).all():
            raise ValueError("the vectors have inf or nan in them")
    centred = W.T - W.mean(axis=1)
    upos = [tags[word].most_common(1)[0][0] for word in words]
    return WordVectors(words, upos, centred / np.linalg.norm(centred, axis=1, keepdims=True))
