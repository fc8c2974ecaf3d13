"""Notebook 7's experiments with the student's backpropagation, first embeddings and beam search."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch

from assignment2.attachment_errors import clearest_first, find_errors
from assignment2.checks.blame import checking_answers_on_error
from assignment2.features import Vocabulary
from assignment2.parsing import Parser, ParserCode
from assignment2.progress import progress
from assignment2.recipe import Recipe
from assignment2.scoring import attachment_scores
from assignment2.threads import torch_threads
from assignment2.training import prepare, train_parser
from assignment2.transitions import Configuration
from assignment2.treebank import Sentence
from assignment2.vectors import WordVectors

Function = Callable[..., Any]
Params = dict[str, np.ndarray]
#: A recipe that reads only words and tags. Their embeddings have one size, so they share a table.
_PLAIN = Recipe(labelled=False, counts=False)


class NumpyParser:
    """A parser with the student's moves and features, whose network is a dict of NumPy arrays."""

    def __init__(self, code: ParserCode, train: Sequence[Sentence]) -> None:
        self._parser = Parser(code, _PLAIN, Vocabulary.of(train, _PLAIN), None)
        self._words, self._tags = self._parser.vocabulary.groups(_PLAIN)
        with checking_answers_on_error(**vars(code)):
            groups, self.gold = prepare(self._parser, train)
        #: A row of symbols for each training example, whose move is in `gold`.
        self.ids = self._joined(groups)

    def _joined(self, groups: Sequence[Any]) -> np.ndarray:
        return np.hstack([groups[0], groups[1] + self._words.symbols])

    def first_params(self, rng: np.random.Generator) -> Params:
        """Return the network's initial parameters, drawn as notebook 4 prescribes."""
        symbols, size = self._words.symbols + self._tags.symbols, _PLAIN.word_size
        inputs, hidden = self.ids.shape[1] * size, _PLAIN.hidden
        params = {
            "E": rng.normal(0, 0.1, (symbols, size)),
            "W": rng.uniform(-1, 1, (inputs, hidden)) / inputs**0.5,
            "b1": rng.uniform(-1, 1, hidden) / inputs**0.5,
            "U": rng.uniform(-1, 1, (hidden, 3)) / hidden**0.5,
            "b2": rng.uniform(-1, 1, 3) / hidden**0.5,
        }
        return {name: value.astype(np.float32) for name, value in params.items()}

    def parse(
        self, forward: Function, params: Params, sentences: Sequence[Sentence]
    ) -> list[Sentence]:
        """Parse with the network `forward(params, ids)`, whose last result is log-probabilities."""

        def predict(network: None, groups: Sequence[torch.Tensor]) -> np.ndarray:
            return np.asarray(np.exp(forward(params, self._joined(groups))[-1]))

        code = replace(self._parser.code, predict=predict)
        return replace(self._parser, code=code).parse(sentences)


def _start_from(first_embeddings: Function, vectors: WordVectors, parser: Parser) -> None:
    """Overwrite the parser's word embeddings with what the student's `first_embeddings` returns."""
    table = parser.embedding_tables()[0].detach()
    by_word = dict(zip(vectors.words, vectors.vectors, strict=True))
    table[:] = torch.as_tensor(first_embeddings(table.numpy(), parser.vocabulary.words, by_word))


def compare_starts(
    code: ParserCode,
    train: Sequence[Sentence],
    dev: Sequence[Sentence],
    recipes: Sequence[Recipe],
    first_embeddings: Function,
    vectors: WordVectors,
) -> dict[str, list[float]]:
    """Return each recipe's dev UAS from random word embeddings, and from word2vec's `vectors`.

    Nothing else differs between the two runs.
    """
    starts = {"random": None, "word2vec": partial(_start_from, first_embeddings, vectors)}
    scores: dict[str, list[float]] = {name: [] for name in starts}
    for recipe in progress(recipes, "training pairs of parsers"):
        for name, start in starts.items():
            parser, _ = train_parser(code, train, recipe, progress=False, start=start)
            scores[name].append(attachment_scores(dev, parser.parse(dev)).uas)
    return scores


@dataclass(frozen=True)
class Search:
    """The result of parsing some sentences greedily, or with a beam of one width."""

    trees: list[Sentence]
    uas: float
    #: CPU time, not wall-clock time.
    seconds: float


class _Scorer:
    """The `score` function for beam search, which gives each move's log-probability and label.

    The parses in a beam have different labels, so each place in the beam has its own copy of each
    sentence.
    """

    def __init__(self, parser: Parser, sentences: Sequence[Sentence], width: int) -> None:
        self.parser, self.width = parser, width
        self.features = parser.features([s.blind() for s in sentences for _ in range(width)])
        self.number = {label: i for i, label in enumerate(parser.vocabulary.labels, 1)}

    def __call__(self, beam: Sequence[Configuration]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
        if len(beam) > self.width:
            raise ValueError(f"beam_search scored {len(beam)} parses at once, not {self.width}")
        for place, config in enumerate(beam):
            (twin := copy(config)).sentence = config.sentence * self.width + place
            root, labels = self.features.roots[twin.sentence], config.labels[:-1]
            self.features.labels[root : root + len(labels)] = [
                self.number.get(x, 0) for x in labels
            ]
            self.features.note(twin)
        _, p, names = self.parser.score(self.features, beam)
        # The network never learned that a move is illegal, so renormalise over the legal ones.
        p = np.maximum(p, 1e-9) * [self.parser.code.legal_moves(config) for config in beam]
        return np.log(np.maximum(p / p.sum(axis=1, keepdims=True), 1e-30)), names


@torch_threads()
def search(
    parser: Parser, sentences: Sequence[Sentence], beam_search: Function, width: int
) -> Search:
    """Parse, score and time the sentences with the student's `beam_search`, at this width."""
    started, trees = time.process_time(), []
    score, moves = (
        _Scorer(parser, sentences, width),
        (parser.code.legal_moves, parser.code.apply_move),
    )
    with checking_answers_on_error(beam_search=beam_search, **vars(parser.code)):
        for i, s in enumerate(progress(sentences, f"a beam of {width}")):
            best, _ = beam_search(Configuration(len(s), i), score, width, *moves)
            trees.append(replace(s, heads=best.heads, labels=best.labels[1:-1]))
    return Search(trees, attachment_scores(sentences, trees).uas, time.process_time() - started)


@torch_threads()
def greedy(parser: Parser, sentences: Sequence[Sentence]) -> Search:
    """Parse, score and time the sentences greedily and in batches, as notebook 4 does."""
    started, trees = time.process_time(), parser.parse(sentences)
    return Search(trees, attachment_scores(sentences, trees).uas, time.process_time() - started)


def put_right(gold: Sequence[Sentence], before: Search, after: Search) -> list[int]:
    """Return the indices of the sentences that are wrong `before` and wholly right `after`.

    The clearest examples come first.
    """
    errors = clearest_first(find_errors(gold, before.trees), gold)
    count = Counter(error.sentence for error in errors)
    errors.sort(key=lambda error: (error.kind == "other", count[error.sentence]))
    wrong = [error.sentence - 1 for error in errors]
    return [i for i in dict.fromkeys(wrong) if after.trees[i].heads == gold[i].heads]
