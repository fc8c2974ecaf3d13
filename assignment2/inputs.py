"""The settings and inputs of parsers that have no tags, and read one vector for each word."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from assignment2.treebank import Sentence
from assignment2.vectors import WordVectors

#: A word seen c times in training is read as unknown with the chance 1 / (1 + c).
_WORD_DROPOUT = 1.0


@dataclass(frozen=True)
class Settings:
    """How a parser is trained from words alone. The defaults are those of the notebook."""

    #: The positions whose vectors are read. Any of the ten in section 4.1 will do, and there are
    #: more in `assignment2.recipe.SLOTS`.
    slots: tuple[str, ...] = ("s1", "s2", "s3", "b1", "b2", "s1.l1", "s2.r1")
    #: Predict labels, and read the labels of the dependents so far.
    labelled: bool = True
    #: The length of a word's vector after the linear map.
    size: int = 64
    hidden: int = 384
    #: Dropout on the hidden layer.
    dropout: float = 0.1
    #: Dropout on the words' vectors, after the linear map.
    vector_dropout: float = 0.05
    #: Label smoothing, as in section 4.4.
    smoothing: float = 0.05
    lr: float = 5e-3
    weight_decay: float = 0.1
    epochs: int = 5
    seed: int = 0


class Vectors:
    """Frozen vectors for the words of some sentences.

    `vectors[sentence]` has a row for each word.
    """

    def __init__(self, sentences: Sequence[Sentence], rows: torch.Tensor) -> None:
        """Keep `rows`, which has a row for each word of all the sentences, in order."""
        self.rows = rows
        starts = np.cumsum([0, *map(len, sentences)]).tolist()
        self._starts = {tuple(s.words): i for s, i in zip(sentences, starts, strict=False)}

    def row_numbers(self, sentence: Sentence) -> range:
        if (start := self._starts.get(tuple(sentence.words))) is None:
            raise ValueError(f"these vectors were not made for {' '.join(sentence.words)!r}")
        return range(start, start + len(sentence))

    def __getitem__(self, sentence: Sentence) -> torch.Tensor:
        return self.rows[self.row_numbers(sentence)].float()


def looked_up(sentences: Sequence[Sentence], word2vec: WordVectors) -> Vectors:
    """Give each word its word2vec vector wherever it stands, or zeros if it has none."""
    number = {word: i for i, word in enumerate(word2vec.words, 1)}
    table = F.pad(torch.tensor(word2vec.vectors), (0, 0, 1, 0)).half()
    return Vectors(sentences, table[[number.get(w.lower(), 0) for s in sentences for w in s.words]])


class Projection(nn.Module):
    """A layer that standardises frozen vectors, and maps them linearly to the network's size."""

    mean: torch.Tensor
    spread: torch.Tensor

    def __init__(self, width: int, size: int) -> None:
        super().__init__()
        self.linear = nn.Linear(width, size)
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def table(self, sentences: Sequence[Sentence], vectors: Vectors | None) -> torch.Tensor:
        """Return the input of `forward`: the frozen vector of each word of these sentences."""
        if vectors is None:
            raise ValueError(
                "this parser was trained on vectors, so give it those of the sentences"
            )
        return vectors.rows[[i for s in sentences for i in vectors.row_numbers(s)]]

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return 0.3 * self.linear((rows - self.mean) / self.spread)


class LearnedWords(nn.Module):
    """An embedding for each word of the training trees, learned from those trees alone."""

    def __init__(self, train: Sequence[Sentence], size: int) -> None:
        super().__init__()
        counts = Counter(word.lower() for s in train for word in s.words)
        self._number = {word: i for i, word in enumerate(counts, 1)}
        self._forget = _WORD_DROPOUT / (_WORD_DROPOUT + torch.tensor([0, *counts.values()]))
        self.embeddings = nn.Parameter(0.1 * torch.randn(len(counts) + 1, size))

    def table(self, sentences: Sequence[Sentence], vectors: None) -> torch.Tensor:
        """Return the input of `forward`: each word's number, or 0 if the word is unknown."""
        return torch.tensor([self._number.get(w.lower(), 0) for s in sentences for w in s.words])

    def forward(self, words: torch.Tensor) -> torch.Tensor:
        if self.training:
            words = words * (torch.rand(words.shape) >= self._forget[words])
        return self.embeddings.index_select(0, words)


Reader = Projection | LearnedWords


def new_reader(train: Sequence[Sentence], vectors: Vectors | None, size: int) -> Reader:
    """Return the first, linear part of a network, which gives each word a vector of `size`.

    It projects `vectors` or, if that is None, learns embeddings of its own.
    """
    if vectors is None:
        return LearnedWords(train, size)
    reader = Projection(vectors.rows.shape[1], size)
    sample = reader.table(train[:: 1 + len(train) // 1000], vectors).float()
    reader.mean, reader.spread = sample.mean(dim=0), sample.std(dim=0, correction=0) + 1e-3
    return reader
