"""A trained parser: the student's functions, a vocabulary and a network."""

import io
import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from assignment2.checks.blame import checking_answers_on_error
from assignment2.clock import within
from assignment2.exceptions import BadInput
from assignment2.features import Features, Vocabulary
from assignment2.recipe import CHILDREN, SIZES, Recipe
from assignment2.threads import torch_threads
from assignment2.transitions import MOVES, Configuration
from assignment2.treebank import Sentence
from assignment2.trees import tree_fault

CHECKPOINT_FORMAT = 2
#: Parsing is stopped after this many CPU seconds with no new arc. A whole batch takes about 0.01.
_STUCK_SECONDS = 15
#: The settings that checkpoints of format 1 used, and did not store in their recipes.
_FORMAT_1 = {"label_slots": CHILDREN, "count_slots": SIZES, "count_size": 4, "beta2": 0.999}
BAD_CHECKPOINT = (RuntimeError, KeyError, EOFError, pickle.UnpicklingError)
#: Called before each round of moves with the configurations, their feature ids, and the
#: probabilities of shift, left and right.
Observer = Callable[[list[Configuration], list[torch.Tensor], np.ndarray], None]


@dataclass(frozen=True)
class ParserCode:
    """The answers from notebooks 2, 3 and 4 that together make a parser."""

    dropout: Callable[..., Any]
    legal_moves: Callable[..., Any]
    apply_move: Callable[..., Any]
    oracle: Callable[..., Any]
    parse_batches: Callable[..., Any]
    core_positions: Callable[..., Any]
    network: Callable[..., Any]
    make_optimizer: Callable[..., Any]
    train_step: Callable[..., Any]
    predict: Callable[..., Any]


def save_state(state: dict[str, Any], path: str | Path) -> None:
    """Write a checkpoint to a file."""
    torch.save(state, saved := io.BytesIO())  # on a file, its error would not say the disk is full
    Path(path).write_bytes(saved.getvalue())


def _is_from_a_real_run(path: str | Path) -> bool:
    with suppress(OSError, *BAD_CHECKPOINT):
        return not torch.load(path, weights_only=True).get("is_practice")
    return False


@dataclass(frozen=True)
class Parser:
    """A transition parser: the student's code, with a recipe, a vocabulary and a network."""

    code: ParserCode
    recipe: Recipe
    vocabulary: Vocabulary
    network: Any

    @classmethod
    def untrained(cls, code: ParserCode, recipe: Recipe, vocabulary: Vocabulary) -> "Parser":
        torch.manual_seed(recipe.seed)
        groups, classes = vocabulary.groups(recipe), vocabulary.classes
        network = code.network(groups, recipe.hidden, classes, recipe.dropout, code.dropout)
        return cls(code, recipe, vocabulary, network)

    def embedding_tables(self) -> list[torch.nn.Parameter]:
        """Return the network's embedding table for each feature group, in the groups' order.

        They are found by shape, so the student may name them freely.
        """
        shapes = [(group.symbols, group.size) for group in self.vocabulary.groups(self.recipe)]
        tables = [p for p in self.network.parameters() if tuple(p.shape) in shapes]
        return sorted(tables, key=lambda table: shapes.index(tuple(table.shape)))

    def features(self, sentences: Sequence[Sentence]) -> Features:
        return Features(sentences, self.vocabulary, self.recipe, self.code.core_positions)

    def parse(
        self, sentences: Sequence[Sentence], observer: Observer | None = None
    ) -> list[Sentence]:
        """Return the sentences with predicted trees. The parser never sees their gold trees."""
        with checking_answers_on_error(**vars(self.code)), torch_threads():
            return self._parse(sentences, observer)

    def score(
        self, features: Features, batch: Sequence[Configuration]
    ) -> tuple[list[torch.Tensor], np.ndarray, list[tuple[str, ...]]]:
        """Run the network on `batch`, which `features` has just noted.

        Return the feature ids, the probabilities of shift, left and right, and each move's best
        label.
        """
        ids, labels = [torch.from_numpy(g).long() for g in features.take()], self.vocabulary.labels
        p = np.asarray(self.code.predict(self.network, ids))
        # The move is chosen first, with its labels' probabilities pooled; then its label.
        arcs = p[:, 1:].reshape(len(batch), 2, len(labels))
        # The arc from ROOT is never a choice, so the network has not learned its label.
        best: list[tuple[str, ...]] = [
            ("", labels[i], labels[j] if len(config.stack) > 2 else "root")
            for config, (i, j) in zip(batch, arcs.argmax(axis=2).tolist(), strict=True)
        ]
        return ids, np.column_stack([p[:, 0], arcs.sum(axis=2)]), best

    def _parse(self, sentences: Sequence[Sentence], observer: Observer | None) -> list[Sentence]:
        blind = [sentence.blind() for sentence in sentences]
        features = self.features(blind)
        label_number = {label: i for i, label in enumerate(self.vocabulary.labels, 1)}
        roots = features.roots.tolist()

        def score(batch: list[Configuration]) -> tuple[np.ndarray, list[tuple[str, ...]]]:
            for config in batch:
                features.note(config)
                if config.arcs:
                    _, word, label = config.arcs[-1]
                    features.labels[roots[config.sentence] + word] = label_number.get(label, 0)
            ids, scores, labels = self.score(features, batch)
            if observer:
                observer(list(batch), ids, scores)
            return scores, labels

        configs = [Configuration(len(sentence), i) for i, sentence in enumerate(blind)]
        code, words = self.code, sum(map(len, blind))
        finish = partial(code.parse_batches, configs, score, 512, code.legal_moves, code.apply_move)
        if not within(
            _STUCK_SECONDS, finish, lambda: min(words, sum(len(c.arcs) for c in configs))
        ):
            raise ValueError(f"parse_batches was stopped: it made no arc for {_STUCK_SECONDS} s")
        parsed = []
        for sentence, config in zip(blind, configs, strict=True):
            if fault := tree_fault(config.heads):
                raise ValueError(f"the parser's output is not a tree ({fault[1]})")
            parsed.append(replace(sentence, heads=config.heads, labels=config.labels[1:-1]))
        return parsed

    def save(self, path: str | Path, is_practice: bool = False) -> bool:
        """Save the parser, and return whether it was saved.

        A practice run never overwrites a parser from a real run.
        """
        if is_practice and _is_from_a_real_run(path):
            print(f"{path} is from a real run, and is kept. Delete it to use this parser instead.")
            return False
        state = {
            "format": CHECKPOINT_FORMAT,
            "recipe": asdict(self.recipe),
            "vocabulary": asdict(self.vocabulary),
            "weights": self.network.state_dict(),
            "is_practice": is_practice,
        }
        save_state(state, path)
        return True

    @classmethod
    def load(cls, path: str | Path, code: ParserCode) -> "Parser":
        """Load a saved parser into the student's network, or raise BadInput to say what to do."""
        again = "Run the gate cell of 4_parser.ipynb to train and save your parser."
        try:
            state = torch.load(path, weights_only=True)
            if state["format"] not in (1, CHECKPOINT_FORMAT):
                raise BadInput(f"{path} is in format {state['format']}; update assignment2.")
            recipe = Recipe(**_FORMAT_1 | state["recipe"])
            parser = cls.untrained(code, recipe, Vocabulary(**state["vocabulary"]))
            parser.network.load_state_dict(state["weights"])
        except FileNotFoundError:
            raise BadInput(f"{path} does not exist. {again}") from None
        except NotImplementedError:
            raise BadInput(f"{path} needs your ParserNetwork, which is not written.") from None
        except BAD_CHECKPOINT as error:
            raise BadInput(f"{path} does not fit your network ({error}). {again}") from None
        return parser


def class_numbers(vocabulary: Vocabulary) -> dict[tuple[str, str], int]:
    """Return the index of the network's output for each (move, label)."""
    count = len(vocabulary.labels)
    return {
        (move, label): 0 if side == 0 else 1 + (side - 1) * count + i
        for side, move in enumerate(MOVES)
        for i, label in enumerate(vocabulary.labels)
    }
