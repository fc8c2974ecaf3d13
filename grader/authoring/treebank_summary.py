"""Statistics about a treebank, and warnings about anything in it that would hurt a course."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from assignment2.attachment_errors import KINDS, arc_kind
from assignment2.own_treebank import blank_share
from assignment2.tags import joined_tags
from assignment2.treebank import Sentence
from assignment2.trees import lift

Splits = Mapping[str, Sequence[Sentence]]
Column = Callable[[Sentence], Sequence[str]]
#: A split with fewer words than this gets a warning.
_SMALL = {"train": 20_000, "dev": 5_000}


def _size(sentences: Sequence[Sentence]) -> int:
    return sum(map(len, sentences))


def _values(sentences: Sequence[Sentence], column: Column) -> set[str]:
    return {value for s in sentences for value in column(s)} - {"_"}


def _lowercased(sentence: Sentence) -> list[str]:
    return [word.lower() for word in sentence.words]


def _unseen(splits: Splits, column: Column) -> float:
    """Return the share of dev's words whose value in this column is not in train."""
    seen = _values(splits["train"], column) | {"_"}
    return sum(v not in seen for s in splits["dev"] for v in column(s)) / _size(splits["dev"])


def _best_uas(sentences: Sequence[Sentence]) -> float:
    """Return the oracle's UAS, which is under 100 if crossing arcs have to be lifted."""
    kept = sum(a == b for s in sentences for a, b in zip(s.heads, lift(s.heads), strict=True))
    return 100 * kept / _size(sentences)


def findings(splits: Splits) -> list[str]:
    """Return lines that give the treebank's sizes, its unseen words and the best possible UAS."""
    train = splits["train"]
    columns: dict[str, Column] = {
        "words": _lowercased,
        "UPOS": lambda s: s.upos,
        "XPOS": lambda s: s.xpos,
        "FEATS": lambda s: s.feats,
        "labels": lambda s: s.labels,
    }
    distinct = [f"{len(_values(train, column)):,} {name}" for name, column in columns.items()]
    return [
        *(f"{split}: {len(s):,} sentences, {_size(s):,} words" for split, s in splits.items()),
        f"distinct in train: {', '.join(distinct)}",
        f"of dev, not in train: {_unseen(splits, _lowercased):.1%} of words, "
        f"{_unseen(splits, joined_tags):.1%} of tags (UPOS, XPOS and FEATS together)",
        f"dev UAS of the oracle, which builds no crossing arcs: {_best_uas(splits['dev']):.1f}",
    ]


def _about_the_splits(splits: Splits) -> Iterator[str]:
    trained_on = {tuple(s.words) for s in splits["train"]}
    for split, sentences in splits.items():
        if _size(sentences) < _SMALL.get(split, 0):
            yield (
                f"{split} has only {_size(sentences):,} words, so right answers may score far "
                "apart. Choose the gate with `grader calibrate --seeds 10`."
            )
        if (share := blank_share(sentences)) > 0.01:
            yield f"{share:.0%} of {split}'s words are `_`. The treebank's README may restore them."
        again = _size([s for s in sentences if tuple(s.words) in trained_on]) / _size(sentences)
        if split != "train" and again > 0.1:
            yield f"{again:.0%} of {split} is also in train, so its score will be too high."


def warnings(splits: Splits) -> Iterator[str]:
    """Yield a warning for each thing about the treebank that would hurt a course."""
    yield from _about_the_splits(splits)
    dev = splits["dev"]
    if not any("PUNCT" in s.upos or "NOUN" in s.upos for s in splits["train"]):
        yield (
            "The UPOS column lacks UD's tags, such as NOUN and PUNCT, so notebook 1 cannot colour "
            "words by them, and notebook 6 will count punctuation."
        )
    if (share := _unseen(splits, joined_tags)) > 0.05:
        yield (
            f"{share:.0%} of dev's tags are not in train. The parser reads each as the nearest "
            "that it knows, which is less exact."
        )
    if (best := _best_uas(dev)) < 95:
        yield f"Many arcs cross, which this parser cannot build: it loses {100 - best:.0f} UAS."
    found = {arc_kind(s, word) for s in dev for word in range(1, len(s) + 1)}
    if absent := [kind for kind in KINDS if kind not in found]:
        yield (
            f"No arc in dev is of kind {' or '.join(absent)}, so notebook 5 will find no such "
            "errors. It goes by UD's labels."
        )
