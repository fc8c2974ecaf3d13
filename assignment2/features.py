"""Turning configurations into the rows of symbol numbers that the network reads."""

from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from assignment2.recipe import CORE, Recipe
from assignment2.tags import common_tags, joined_tags, nearest_tags
from assignment2.transitions import NONE, Configuration
from assignment2.treebank import Sentence, base_label

#: The first three rows of the word and tag tables.
ABSENT, ROOT_SYMBOL, UNKNOWN = range(3)
_EDGES = (1, 2, 3, 4, 5, 7, 10, 15, 25)
_BUCKET = np.searchsorted(_EDGES, np.arange(_EDGES[-1] + 1), side="right").astype(np.int32)
_BUCKETS = len(_EDGES) + 1
#: The columns that `Features.note` records: _NEAR always, and _FAR if the recipe reads any of them.
_NEAR = (*CORE, "s1.l2", "s2.l2", "s4", "buffer", "sentence")
_FAR = (
    *("s1.r2", "s2.r2", "s1.ll", "s1.rr", "s2.ll", "s2.rr", "s3.l1", "s3.r1"),
    *("stack", "s1.left", "s1.right", "s2.left", "s2.right"),
)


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
    #: Whether a tag that is not in `tags` is read as the nearest one that is, rather than as
    #: UNKNOWN. False in checkpoints of format 1.
    nearest: bool = False

    @classmethod
    def of(cls, sentences: Sequence[Sentence], recipe: Recipe) -> "Vocabulary":
        """Build the vocabulary of a training set.

        Words are lowercased, and a word that is seen only once is unknown.
        """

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
        """Return the recipe's feature groups: words, tags, and then any labels and counts."""
        groups = [
            Group(len(recipe.word_slots), len(self.words) + UNKNOWN + 1, recipe.word_size),
            Group(len(recipe.tag_slots), len(self.tags) + UNKNOWN + 1, recipe.tag_size),
        ]
        if recipe.labelled:
            groups.append(Group(len(recipe.label_slots), len(self.labels) + 1, 4))
        if recipe.counts:
            counts = len(recipe.count_slots)
            groups.append(Group(counts, counts * _BUCKETS, recipe.count_size))
        return groups

    @property
    def classes(self) -> int:
        """The number of outputs: shift, a left arc for each label, then a right arc for each."""
        return 1 + 2 * len(self.labels)


def _far(config: Configuration, core: Sequence[int]) -> list[int]:
    """Return the values of the `_FAR` columns for a configuration."""
    s1, s2, s3, _, _, _, s1_l1, s1_r1, s2_l1, s2_r1 = core
    left, right = config.left, config.right
    outermost = [right[s1][:-1], right[s2][:-1], left[s1_l1], right[s1_r1]]
    outermost += [left[s2_l1], right[s2_r1], left[s3], right[s3]]
    sizes = map(len, (config.stack, left[s1], right[s1], left[s2], right[s2]))
    return [*(children[-1] if children else NONE for children in outermost), *sizes]


def _next_verbs(sentence: Sentence) -> list[int]:
    """Return the first verb at or after each word, following two NONEs for absent and ROOT."""
    verbs = [NONE]
    for word in range(len(sentence), 0, -1):
        verbs.append(word if sentence.upos[word - 1] in ("VERB", "AUX") else verbs[-1])
    return [NONE, NONE, *verbs[:0:-1]]


class Features:
    """The feature ids of many configurations: `note` records each, and `take` looks them all up.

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
        self._lengths = lengths
        upos = np.array([tag for s in sentences for tag in ("", "", *s.upos)], object)
        self._punctuation = np.cumsum(upos == "PUNCT", dtype=np.int32)
        self._next_verb = np.array([v for s in sentences for v in _next_verbs(s)], np.int32)
        read = {*recipe.word_slots, *recipe.tag_slots, *recipe.label_slots, *recipe.count_slots}
        self._reads_far = not read.isdisjoint(_FAR)
        self._rows = array("i")

    def note(self, config: Configuration) -> None:
        """Record a configuration: the student's core positions, and whatever else is read."""
        core = self._core_positions(config)
        if len(core) != len(CORE):
            raise ValueError(f"core_positions returned {len(core)} positions, not {len(CORE)}")
        l1, l2, stack = config.left[core[0]], config.left[core[1]], config.stack
        # Written out for speed, because this runs 400,000 times in a training run.
        self._rows.fromlist(
            [
                *core,
                l1[-2] if len(l1) > 1 else NONE,
                l2[-2] if len(l2) > 1 else NONE,
                stack[-4] if len(stack) > 3 else NONE,
                len(config.buffer),
                config.sentence,
            ]
        )
        if self._reads_far:
            self._rows.fromlist(_far(config, core))

    def _take_columns(self) -> dict[str, np.ndarray]:
        """Return the noted rows as a column for each slot and each count, and forget the rows."""
        names = _NEAR + _FAR if self._reads_far else _NEAR
        rows = np.frombuffer(self._rows, np.int32).reshape(-1, len(names))
        self._rows = array("i")
        noted = dict(zip(names, rows.T, strict=True))
        s1, s2, b1, buffered = (noted[name] for name in ("s1", "s2", "b1", "buffer"))
        root = self.roots[noted["sentence"]]
        verb = self._next_verb[root + b1]
        return noted | {
            "root": root,
            "b4": np.where(buffered > 3, b1 + 3, NONE),
            "b5": np.where(buffered > 4, b1 + 4, NONE),
            "before s1": np.maximum(s1 - 1, NONE),
            "after s2": np.where(s2 == NONE, NONE, s2 + 1),
            "before b1": self._lengths[noted["sentence"]] - buffered,
            "next verb": verb,
            "distance": np.where(s2 > 0, s1 - s2, 0),
            "to next verb": np.where(verb == NONE, 0, verb - b1 + 1),
            "punctuation": self._punctuation[root + s1] - self._punctuation[root + s2],
        }

    def take(self) -> list[np.ndarray]:
        """Return the rows noted since the last call, as a (rows, features) array for each group."""
        columns, recipe = self._take_columns(), self._recipe
        root = columns["root"]

        def look_up(symbols: np.ndarray, slots: Sequence[str]) -> np.ndarray:
            ids = np.empty((len(root), len(slots)), np.int32)
            for i, slot in enumerate(slots):
                ids[:, i] = symbols[root + columns[slot]]
            return ids

        ids = [look_up(self.words, recipe.word_slots), look_up(self.tags, recipe.tag_slots)]
        if recipe.labelled:
            ids.append(look_up(self.labels, recipe.label_slots))
        if recipe.counts:
            buckets = [
                i * _BUCKETS + _BUCKET.take(columns[slot], mode="clip")
                for i, slot in enumerate(recipe.count_slots)
            ]
            ids.append(np.column_stack(buckets))
        return ids
