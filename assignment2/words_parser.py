"""The student's own parser, reading vectors in place of words and tags.

The student's network is used as it is. Its first table of embeddings has a row for each word of the
current batch, and those rows are filled with the words' vectors before each batch.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional as F

from assignment2.checks.blame import checking_answers_on_error
from assignment2.exceptions import BadInput
from assignment2.features import UNKNOWN, Features, Group, Vocabulary
from assignment2.inputs import Reader, Settings, Vectors, new_reader
from assignment2.parsing import Parser, ParserCode
from assignment2.progress import progress
from assignment2.recipe import Recipe
from assignment2.threads import torch_threads
from assignment2.training import learning_rate, prepare, seed_generators, without_subnormals
from assignment2.treebank import Sentence, base_label

#: The most words that the table holds at once, and so the longest sentence.
LONGEST = 1000
_BATCH_WORDS = 400
#: The first row that holds a batch's word. The earlier ones are learned, as for ROOT and absent.
_FIRST = UNKNOWN + 1


class _Rows(Vocabulary):
    """A vocabulary with one group in place of words and tags: the rows for a batch's words."""

    def groups(self, recipe: Recipe) -> list[Group]:
        rows = Group(len(recipe.word_slots), _FIRST + LONGEST, recipe.word_size)
        return [rows, *super().groups(recipe)[2:]]


class _RowFeatures(Features):
    """Features that number the words in the order that they come in, and read no tag."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        is_word = self.words == UNKNOWN
        self.words[is_word] = _FIRST + np.arange(is_word.sum())

    def take(self) -> list[np.ndarray]:
        rows, _tags, *others = super().take()
        return [rows, *others]


class _RowParser(Parser):
    def features(self, sentences: Sequence[Sentence]) -> Features:
        return _RowFeatures(sentences, self.vocabulary, self.recipe, self.code.core_positions)


def _runs(order: Sequence[int], sentences: Sequence[Sentence], most: int) -> Iterator[list[int]]:
    """Cut a list of sentences' numbers into runs of `most` words or fewer, or of one sentence."""
    run, words = list[int](), 0
    for i in order:
        if (n := len(sentences[i])) > LONGEST:
            raise BadInput(f"sentence {i + 1} has {n:,} words, and the most is {LONGEST:,}")
        if run and words + n > most:
            yield run
            run, words = [], 0
        run.append(i)
        words += n
    yield from [run] if run else []


@dataclass(frozen=True)
class WordsParser:
    """A parser that sees nothing of a sentence but its words."""

    settings: Settings
    reader: Reader
    parser: Parser

    @classmethod
    def untrained(
        cls, code: ParserCode, labels: list[str], reader: Reader, settings: Settings
    ) -> "WordsParser":
        recipe = Recipe(
            word_slots=settings.slots,
            tag_slots=(),
            labelled=settings.labelled,
            word_size=settings.size,
            hidden=settings.hidden,
            dropout=settings.dropout,
            count_slots=("distance",),  # the other counts would need tags
            seed=settings.seed,
        )
        return cls(settings, reader, _RowParser.untrained(code, recipe, _Rows({}, {}, labels)))

    def fill_table(self, rows: torch.Tensor) -> None:
        """Copy a batch's word vectors into the network's first embedding table."""
        self.parser.embedding_tables()[0].data[_FIRST : _FIRST + len(rows)] = rows.detach()

    @torch_threads()
    @torch.no_grad()
    def parse(self, sentences: Sequence[Sentence], vectors: Any = None) -> list[Sentence]:
        """Return the sentences with predicted trees. `vectors` must be of the kind trained on."""
        self.reader.eval()
        order = sorted(range(len(sentences)), key=lambda i: len(sentences[i]))
        parsed: dict[int, Sentence] = {}
        for run in _runs(order, sentences, LONGEST):
            batch = [sentences[i] for i in run]
            self.fill_table(self.reader(self.reader.table(batch, vectors)))
            parsed.update(zip(run, self.parser.parse(batch), strict=True))
        return [parsed[i] for i in range(len(sentences))]


def train_words_parser(
    code: ParserCode,
    sentences: Sequence[Sentence],
    vectors: Vectors | None,
    settings: Settings | None = None,
) -> WordsParser:
    """Train a new WordsParser on frozen `vectors` or, given None, on embeddings that it learns."""
    settings = settings or Settings()
    with checking_answers_on_error(**vars(code)), torch_threads(), without_subnormals():
        seed_generators(settings.seed)
        labels = sorted({base_label(label) for s in sentences for label in s.labels})
        reader = new_reader(sentences, vectors, settings.size)
        trained = WordsParser.untrained(
            code, labels if settings.labelled else ["dep"], reader, settings
        )
        _train(trained, sentences, vectors)
        return trained


def _train(trained: WordsParser, sentences: Sequence[Sentence], vectors: Any) -> None:
    settings, reader, parser = trained.settings, trained.reader, trained.parser
    ids, gold = prepare(parser, sentences)
    # The examples of sentence i are those from firsts[i] up to firsts[i + 1].
    starts = np.cumsum([_FIRST, *map(len, sentences)])
    sentence_of = np.searchsorted(starts, ids[0].max(axis=1), side="right") - 1
    firsts = np.searchsorted(np.maximum.accumulate(sentence_of), np.arange(len(sentences) + 1))
    word_counts, example_counts = np.diff(starts), np.diff(firsts)
    rng, usable = np.random.default_rng(settings.seed), np.flatnonzero(example_counts)
    orders = (rng.permutation(usable).tolist() for _ in range(settings.epochs))
    batches = [run for order in orders for run in _runs(order, sentences, _BATCH_WORDS)]

    groups = (
        [{"params": [*m.parameters()], "betas": (0.9, 0.95)}] for m in (parser.network, reader)
    )
    theirs, ours = (
        parser.code.make_optimizer(g, settings.lr, settings.weight_decay) for g in groups
    )
    gradients: list[torch.Tensor] = []
    hook = parser.embedding_tables()[0].register_hook(lambda g: gradients.append(g.to_dense() + 0))
    for step, batch in enumerate(progress(batches, "training")):
        rate = settings.lr * learning_rate((step + 0.5) / len(batches))
        theirs.param_groups[0]["lr"] = rate
        ours.param_groups[0]["lr"] = rate * (4 if vectors is None else 1)
        rows = reader(reader.table([sentences[i] for i in batch], vectors))
        trained.fill_table(rows := F.dropout(rows, settings.vector_dropout))

        examples = np.concatenate([np.arange(firsts[i], firsts[i + 1]) for i in batch])
        x = [group[examples].astype(np.int64) for group in ids]
        lengths, counts = word_counts[batch], example_counts[batch]
        moved = np.repeat(_FIRST + lengths.cumsum() - lengths - starts[batch], counts)
        x[0] += moved[:, None] * (x[0] >= _FIRST)  # from all the words' numbers to the batch's
        tensors, y = [*map(torch.from_numpy, x)], torch.from_numpy(gold[examples])
        loss, _ = parser.code.train_step(parser.network, theirs, tensors, y, settings.smoothing)
        if not math.isfinite(loss):
            raise ValueError(f"the loss became {loss}")

        # The table's gradient goes on, by the chain rule, to whatever made its rows.
        ours.zero_grad()
        rows.backward(gradients.pop()[_FIRST : _FIRST + len(rows)])
        ours.step()
    hook.remove()
