"""From configurations to the rows of symbol numbers that the network reads."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from assignment2.recipe import CHILDREN, CORE, SLOTS, Recipe
from assignment2.tags import common_tags, joined_tags, nearest_tags
from assignment2.transitions import NONE, Configuration
from assignment2.treebank import Sentence, base_label

#: The first three rows of the word and tag tables.
ABSENT, ROOT_SYMBOL, UNKNOWN = range(3)
_EDGES = (1, 2, 3, 4, 5, 7, 10, 15, 25)
_BUCKET = np.searchsorted(_EDGES, np.arange(_EDGES[-1] + 1), side="right")
_COUNTS = 7
#: A row of `note`: the slots up to s4, then the counts but for the distance, then the sentence.
_NOTED = SLOTS.index("s4") + 1
_ROW = _NOTED + _COUNTS


class Group(NamedTuple):
    """One kind of feature, with one embedding table of shape (symbols, size)."""

    features: int
    symbols: int
    size: int


@dataclass(frozen=True)
class Vocabulary:
    """The symbols of a training set and their numbers."""

    words: dict[str, int]
    tags: dict[str, int]
    labels: list[str]
    #: Read any other tag as the nearest of these. In checkpoints of format 1 it is unknown.
    nearest: bool = False

    @classmethod
    def of(cls, sentences: Sequence[Sentence], recipe: Recipe) -> "Vocabulary":
        """Words are lowercased, and one seen only once is unknown."""

        def number(symbols: Iterable[str]) -> dict[str, int]:
            return {symbol: i for i, symbol in enumerate(symbols, UNKNOWN + 1)}

        words = Counter(word.lower() for s in sentences for word in s.words)
        labels = {base_label(label) for label in {x for s in sentences for x in s.labels}}
        return cls(
            number(sorted(word for word, count in words.items() if count > 1)),
            number(common_tags(tag for s in sentences for tag in joined_tags(s, recipe.rich_tags))),
            sorted(labels) if recipe.labelled else ["dep"],
            nearest=True,
        )

    def groups(self, recipe: Recipe) -> list[Group]:
        groups = [
            Group(len(recipe.word_slots), len(self.words) + UNKNOWN + 1, recipe.word_size),
            Group(len(recipe.tag_slots), len(self.tags) + UNKNOWN + 1, recipe.tag_size),
        ]
        if recipe.labelled:
            groups.append(Group(len(CHILDREN), len(self.labels) + 1, 4))
        if recipe.counts:
            groups.append(Group(_COUNTS, _COUNTS * (len(_EDGES) + 1), 4))
        return groups

    @property
    def classes(self) -> int:
        """Shift, then a left arc for each label, then a right arc for each label."""
        return 1 + 2 * len(self.labels)


class Features:
    """Notes which words matter in each configuration, then looks them all up at once.

    The words of all the sentences lie in one array, each sentence as [absent, ROOT, words...],
    so that position NONE, which is -1, lands on the absent symbol with no test.
    """

    def __init__(
        self,
        sentences: Sequence[Sentence],
        vocabulary: Vocabulary,
        recipe: Recipe,
        core_positions: Callable[[Configuration], Sequence[int]],
    ) -> None:
        self._recipe, self._core_positions = recipe, core_positions
        joined, known = [joined_tags(s, recipe.rich_tags) for s in sentences], vocabulary.tags
        if vocabulary.nearest:
            known = nearest_tags(set().union(*joined), known)
        words, tags = [], []
        for s, its_tags in zip(sentences, joined, strict=True):
            words += [ABSENT, ROOT_SYMBOL]
            words += [vocabulary.words.get(word.lower(), UNKNOWN) for word in s.words]
            tags += [ABSENT, ROOT_SYMBOL]
            tags += [known.get(tag, UNKNOWN) for tag in its_tags]
        self.words, self.tags = np.array(words, np.int32), np.array(tags, np.int32)
        #: 1 + the number of the label on the arc into each word; the caller fills these in.
        self.labels = np.zeros_like(self.words)
        lengths = np.array([len(s) for s in sentences], np.int32)
        self.roots = np.cumsum(lengths + 2, dtype=np.int32) - lengths - 1
        self._rows = array("i")

    def note(self, config: Configuration) -> None:
        """Add a row: the student's core positions, and the rest of what the recipe reads."""
        core = self._core_positions(config)
        if len(core) != len(CORE):
            raise ValueError(f"core_positions returned {len(core)} positions, not {len(CORE)}")
        s1, s2, s3, _, _, _, s1_l1, s1_r1, s2_l1, s2_r1 = core
        left, right, stack = config.left, config.right, config.stack
        l1, r1, l2, r2 = left[s1], right[s1], left[s2], right[s2]
        ll1, rr1, ll2, rr2 = left[s1_l1], right[s1_r1], left[s2_l1], right[s2_r1]
        l3, r3 = left[s3], right[s3]
        # Written out, because this runs 400,000 times a training run.
        self._rows.fromlist(
            [
                *core,
                l1[-2] if len(l1) > 1 else NONE,
                r1[-2] if len(r1) > 1 else NONE,
                ll1[-1] if ll1 else NONE,
                rr1[-1] if rr1 else NONE,
                l2[-2] if len(l2) > 1 else NONE,
                r2[-2] if len(r2) > 1 else NONE,
                ll2[-1] if ll2 else NONE,
                rr2[-1] if rr2 else NONE,
                l3[-1] if l3 else NONE,
                r3[-1] if r3 else NONE,
                stack[-4] if len(stack) > 3 else NONE,
                *(len(stack), len(config.buffer), len(l1), len(r1), len(l2), len(r2)),
                config.sentence,
            ]
        )

    def take(self) -> list[np.ndarray]:
        """The rows noted since the last call, as one (rows, features) array for each group."""
        rows = np.frombuffer(self._rows, np.int32).reshape(-1, _ROW)
        self._rows = array("i")
        s1, s2, b1, buffered = rows[:, 0], rows[:, 1], rows[:, 3], rows[:, _NOTED + 1]
        neighbours = [
            np.where(buffered > 3, b1 + 3, NONE),
            np.where(buffered > 4, b1 + 4, NONE),
            np.maximum(s1 - 1, NONE),
            np.where(s2 == NONE, NONE, s2 + 1),
        ]
        places = np.column_stack([rows[:, :_NOTED], *neighbours]) + self.roots[rows[:, -1:]]

        def look_up(symbols: np.ndarray, slots: Sequence[str]) -> np.ndarray:
            return symbols[places.take([SLOTS.index(slot) for slot in slots], axis=1)]

        recipe = self._recipe
        ids = [look_up(self.words, recipe.word_slots), look_up(self.tags, recipe.tag_slots)]
        if recipe.labelled:
            ids.append(look_up(self.labels, CHILDREN))
        if recipe.counts:
            counts = np.column_stack([np.where(s2 > 0, s1 - s2, 0), rows[:, _NOTED:-1]])
            buckets = _BUCKET.take(counts, mode="clip") + np.arange(_COUNTS) * (len(_EDGES) + 1)
            ids.append(buckets.astype(np.int32))
        return ids
