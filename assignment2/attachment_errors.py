"""Sorting a parser's wrong heads into the four classic attachment errors."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from assignment2.scoring import attachment_scores
from assignment2.treebank import Sentence, base_label

KINDS = ("pp", "vp", "modifier", "coordination", "other")
_KIND_OF_LABEL = {
    "conj": "coordination",
    **dict.fromkeys(("advcl", "acl", "xcomp", "ccomp"), "vp"),
    **dict.fromkeys(("advmod", "amod"), "modifier"),
}


@dataclass(frozen=True)
class AttachmentError:
    """A word with a wrong head. Sentences and words count from 1."""

    sentence: int
    word: int
    kind: str
    head: int
    gold_head: int


def arc_kind(gold: Sentence, word: int) -> str:
    """Return the kind of error that a wrong head for `word` would be, judged by its gold arc."""
    label = base_label(gold.labels[word - 1])
    if label in ("obl", "nmod") and any(
        head == word and base_label(relation) == "case" and upos == "ADP"
        for head, relation, upos in zip(gold.heads, gold.labels, gold.upos, strict=True)
    ):
        return "pp"
    return _KIND_OF_LABEL.get(label, "other")


def find_errors(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> list[AttachmentError]:
    """Return an error for every word whose predicted head is wrong, in order."""
    return [
        AttachmentError(number, word, arc_kind(g, word), head, gold_head)
        for number, (g, p) in enumerate(zip(gold, predicted, strict=True), 1)
        for word, (gold_head, head) in enumerate(zip(g.heads, p.heads, strict=True), 1)
        if head != gold_head
    ]


@dataclass(frozen=True)
class Profile:
    """A parser's errors, broken down by kind, by arc length and by sentence length."""

    las: float
    #: For each kind, how many words have a wrong head, and how many words are of that kind.
    kinds: dict[str, tuple[int, int]]
    #: UAS by the length of the gold arc, and of the sentence.
    arcs: dict[str, float]
    sentences: dict[str, float]


def _uas_by(sizes: Sequence[int], right: Sequence[bool], starts: list[int]) -> dict[str, float]:
    """Return the UAS in each bin of `sizes`, by the bin's name.

    A bin begins at each of `starts`.
    """
    spans = zip(starts, starts[1:], strict=False)
    names = [f"{a}" if b == a + 1 else f"{a}–{b - 1}" for a, b in spans] + [f"{starts[-1]}+"]
    bins = [bisect(starts, size) - 1 for size in sizes]
    every, hits = (
        Counter(bins),
        Counter(i for i, is_right in zip(bins, right, strict=True) if is_right),
    )
    return {name: 100 * hits[i] / every[i] for i, name in enumerate(names) if every[i]}


def profile(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Profile:
    """Break the errors in `predicted` down by kind, by arc length and by sentence length."""
    words = [
        (arc_kind(g, word), abs(word - head) if head else 0, len(g), head == guess)
        for g, p in zip(gold, predicted, strict=True)
        for word, (head, guess) in enumerate(zip(g.heads, p.heads, strict=True), 1)
    ]
    kinds, arcs, lengths, right = zip(*words, strict=True)
    every, wrong = Counter(kinds), Counter(kind for kind, _, _, is_right in words if not is_right)
    return Profile(
        attachment_scores(gold, predicted).las,
        {kind: (wrong[kind], every[kind]) for kind in KINDS},
        _uas_by(arcs, right, [1, 2, 3, 5, 8, 15]),
        _uas_by(lengths, right, [1, 6, 11, 21, 31, 41]),
    )


def clearest_first(
    errors: Sequence[AttachmentError], gold: Sequence[Sentence]
) -> list[AttachmentError]:
    """Sort errors so that those in ordinary sentences of about ten words come first.

    Errors in headers and addresses come last.
    """

    def rank(error: AttachmentError) -> tuple[bool, int]:
        s = gold[error.sentence - 1]
        has_subject = any(base_label(label) == "nsubj" for label in s.labels)
        is_wordy = {"NUM", "SYM", "X"}.isdisjoint(s.upos) and "PUNCT" not in s.upos[:-1]
        return not (has_subject and is_wordy and s.upos[-1] == "PUNCT"), abs(len(s) - 10)

    return sorted(errors, key=rank)
