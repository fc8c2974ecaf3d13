"""The training loop around the student's oracle, network and training step."""

import math
import random
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from assignment2.checks.blame import checking_answers_on_error
from assignment2.features import UNKNOWN, Features, Vocabulary
from assignment2.parsing import Parser, ParserCode, class_numbers
from assignment2.progress import progress, progress_bar
from assignment2.recipe import Recipe
from assignment2.scoring import attachment_scores
from assignment2.skipping import first_chances, later_chances
from assignment2.threads import torch_threads
from assignment2.transitions import SHIFT, Configuration
from assignment2.treebank import Sentence, base_label
from assignment2.trees import lift

_WARM_UP = 0.04


@dataclass
class History:
    """The curves of a run, as (epochs done, value), and where its time went."""

    losses: list[tuple[float, float]] = field(default_factory=list)
    uas: list[tuple[float, float]] = field(default_factory=list)
    examples: int = 0
    preparing_seconds: float = 0.0
    training_seconds: float = 0.0
    #: The loss on fixed sets of sentences, by their names.
    fixed_losses: dict[str, list[tuple[float, float]]] = field(default_factory=dict)
    #: The network's weights, after each quarter of an epoch, by the epochs done.
    weights: dict[float, dict[str, Any]] = field(default_factory=dict, repr=False)

    @torch_threads()
    def score_each_epoch(
        self, parser: Parser, dev: Sequence[Sentence], train: Sequence[Sentence] = ()
    ) -> None:
        """Fill in `uas` and `fixed_losses` from the saved `weights`.

        The parser is left as it was.
        """
        known = set(parser.vocabulary.labels)
        sets = {"a sample of train": train[:: 1 + len(train) // len(dev)], "dev": dev}
        examples = {
            name: prepare(
                parser, [s for s in own if known >= {*map(base_label, s.labels)} or len(known) == 1]
            )
            for name, own in sets.items()
            if own
        }
        last = deepcopy(parser.network.state_dict())
        self.uas, self.fixed_losses = [], {name: [] for name in examples}
        try:
            for done, weights in progress(self.weights.items(), "scoring"):
                parser.network.load_state_dict(weights)
                for name, (ids, gold) in examples.items():
                    p = parser.code.predict(
                        parser.network, [torch.from_numpy(g).long() for g in ids]
                    )
                    loss = -np.log(np.asarray(p)[np.arange(len(gold)), gold]).mean()
                    self.fixed_losses[name].append((done, float(loss)))
                if done == int(done):
                    self.uas.append((done, attachment_scores(dev, parser.parse(dev)).uas))
        finally:
            parser.network.load_state_dict(last)


def prepare(parser: Parser, sentences: Sequence[Sentence]) -> tuple[list[np.ndarray], np.ndarray]:
    """Follow the oracle through each tree; return the feature ids and the gold classes."""
    return _follow_the_oracle(parser, sentences, parser.features(sentences))


def _follow_the_oracle(
    parser: Parser, sentences: Sequence[Sentence], features: Features
) -> tuple[list[np.ndarray], np.ndarray]:
    oracle, apply_move, vocabulary = parser.code.oracle, parser.code.apply_move, parser.vocabulary
    number = class_numbers(vocabulary)
    label_number = {label: i for i, label in enumerate(vocabulary.labels, 1)}
    gold = []
    for i, (sentence, root) in enumerate(
        zip(progress(sentences, "preparing"), features.roots.tolist(), strict=True)
    ):
        heads = lift(sentence.heads)
        labels = [base_label(x) if parser.recipe.labelled else "dep" for x in sentence.labels]
        features.labels[root + 1 : root + 1 + len(labels)] = [label_number[x] for x in labels]
        config = Configuration(len(sentence), i)
        for _ in range(10 * len(sentence)):  # more than any parse takes
            if len(config.stack) == 1 and not config.buffer:
                break
            move, label = oracle(config, heads, labels)
            if len(config.stack) > 2:  # with fewer, there is no choice to learn
                features.note(config)
                gold.append(0 if move == SHIFT else number[move, label])
            apply_move(config, move, label)
        if config.heads != heads:
            raise ValueError(f"oracle and apply_move do not rebuild training sentence {i + 1}")
    return features.take(), np.array(gold, np.int64)  # on Windows, NumPy 1 would choose int32


def seed_generators(seed: int) -> None:
    """Seed the generators of Python, NumPy and torch, since a student's dropout may use any."""
    random.seed(seed)
    np.random.seed(seed)
    torch.manual_seed(seed)


def learning_rate(done: float) -> float:
    """Return the learning rate as a share of its peak, when the share `done` of the run is over.

    The rate warms up, and then falls to 0.
    """
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


@contextmanager
def without_subnormals() -> Iterator[None]:
    """Treat subnormal floats as zero inside a `with` block.

    Adam's moments for rare words decay into subnormals, which are slow. The setting is undone
    afterwards, because NumPy needs them.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def train_parser(
    code: ParserCode,
    sentences: Sequence[Sentence],
    recipe: Recipe,
    watch: Sequence[Sentence] = (),
    progress: bool = True,
    threads: int = 1,
    start: Callable[[Parser], None] | None = None,
) -> tuple[Parser, History]:
    """Train a new parser with the student's code, and return it with its history.

    `watch` is parsed after each epoch, only to draw the learning curve. More `threads` help a large
    network on an idle machine, and are far slower on a busy one. `start` is given the parser before
    it is trained, and may change its weights.
    """
    with (
        checking_answers_on_error(**vars(code)),
        torch_threads(threads),
        without_subnormals(),
        progress_bar("training", total=recipe.epochs, disable=not progress, leave=True) as bar,
    ):
        return _train(code, sentences, recipe, watch, bar, start)


def _optimizer(parser: Parser) -> tuple[Any, list[float]]:
    """Return the student's optimizer, and the peak learning rate of each parameter group."""
    recipe, tables = parser.recipe, parser.embedding_tables()
    layers = [p for p in parser.network.parameters() if not any(p is table for table in tables)]
    groups = [{"params": each, "betas": (0.9, recipe.beta2)} for each in (layers, tables)]
    optimizer = parser.code.make_optimizer(groups, recipe.lr, recipe.weight_decay)
    factors = zip(optimizer.param_groups, (1, recipe.embedding_lr_factor), strict=True)
    return optimizer, [group["lr"] * factor for group, factor in factors]


def _train(
    code: ParserCode,
    sentences: Sequence[Sentence],
    recipe: Recipe,
    watch: Sequence[Sentence],
    bar: Any,
    begin: Callable[[Parser], None] | None,
) -> tuple[Parser, History]:
    history, started = History(), time.perf_counter()
    seed_generators(recipe.seed)
    rng = np.random.default_rng(recipe.seed)
    parser = Parser.untrained(code, recipe, Vocabulary.of(sentences, recipe))
    if begin:
        begin(parser)
    features = parser.features(sentences)
    ids, gold = _follow_the_oracle(parser, sentences, features)
    moves = np.ceil(gold / len(parser.vocabulary.labels)).astype(int)  # shift, left or right
    counts = np.bincount(features.words).clip(1)
    forget = (recipe.word_dropout / (recipe.word_dropout + counts)).astype(np.float32)
    forget[:UNKNOWN] = 0
    chance = first_chances(recipe, ids[1], moves) if recipe.skip_easy else np.ones(len(gold))
    optimizer, peaks = _optimizer(parser)
    history.preparing_seconds = time.perf_counter() - started

    # Later epochs are shorter, so progress is counted in epochs rather than in steps.
    for epoch in range(recipe.epochs):
        started = time.perf_counter()
        order = rng.permutation(np.flatnonzero(rng.random(len(gold)) < chance))
        for start in range(0, len(order), recipe.batch_size):
            rows = order[start : start + recipe.batch_size]
            done = epoch + (start + len(rows) / 2) / len(order)
            rate = learning_rate(done / recipe.epochs) if recipe.schedule else 1
            for group, peak in zip(optimizer.param_groups, peaks, strict=True):
                group["lr"] = peak * rate
            batch = [group.take(rows, axis=0).astype(np.int64) for group in ids]
            batch[0][rng.random(batch[0].shape, np.float32) < forget[batch[0]]] = UNKNOWN
            x, y = [torch.from_numpy(group) for group in batch], torch.from_numpy(gold[rows])
            loss, logits = code.train_step(parser.network, optimizer, x, y, recipe.smoothing)
            loss = float(loss)
            if not math.isfinite(loss):
                raise ValueError(f"the loss became {loss}")
            if recipe.skip_easy and epoch + 1 < recipe.epochs:
                chance[rows] = later_chances(recipe, logits, moves[rows])
            history.losses.append((done, loss))
            if 4 * (end := start + len(rows)) // len(order) > 4 * start // len(order):
                history.weights[epoch + end / len(order)] = deepcopy(parser.network.state_dict())
            bar.update(done - bar.n)
        history.examples += len(order)
        history.training_seconds += time.perf_counter() - started
        if watch:
            history.uas.append((epoch + 1, attachment_scores(watch, parser.parse(watch)).uas))
            bar.set_postfix_str(f"UAS on the sample {history.uas[-1][1]:.1f}")
    bar.update(recipe.epochs - bar.n)
    return parser, history
