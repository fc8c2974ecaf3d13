"""A word's UPOS, XPOS and FEATS as one symbol, however many combinations a language has."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

from assignment2.treebank import Sentence

#: With fewer examples than this, a tag learns less alone than as part of a commoner one.
_ENOUGH = 10


def joined_tags(sentence: Sentence, rich: bool = True) -> list[str]:
    """For each word, `VERB VBD Mood=Ind|Tense=Past`, or `VERB` if not `rich`."""
    if not rich:
        return sentence.upos
    return list(map(" ".join, zip(sentence.upos, sentence.xpos, sentence.feats, strict=True)))


def _upos(tag: str) -> str:
    return tag.partition(" ")[0]


def _upos_and_feats(tag: str) -> str:
    return f"{_upos(tag)} {tag.rpartition(' ')[2]}"


def _details(tag: str) -> frozenset[str]:
    """Each feature, and the XPOS, which some treebanks build from pieces, as in `ncn+jca`."""
    return frozenset(re.split(r"[ |+]", tag)[1:]) - {"_", ""}


def common_tags(tags: Iterable[str]) -> list[str]:
    """The tags that get a symbol of their own, commonest first.

    Tags that are rare one by one may be common together, and then their commonest speaks for all.
    """
    counts = Counter(tags).most_common()
    kept = set()
    for family_of, enough in ((str, _ENOUGH), (_upos_and_feats, _ENOUGH), (_upos, 1)):
        sizes, commonest = Counter[str](), dict[str, str]()
        for tag, count in counts:
            sizes[family_of(tag)] += count
            commonest.setdefault(family_of(tag), tag)
        kept |= {tag for family, tag in commonest.items() if sizes[family] >= enough}
    return [tag for tag, _ in counts if tag in kept]


def nearest_tags(tags: Iterable[str], known: Mapping[str, int]) -> dict[str, int]:
    """The number of the known tag that is most like each tag. One like none is left out.

    The UPOS decides, then the most details in common, then the fewest others, then the order.
    """
    candidates = [(_upos(tag), _details(tag), number) for tag, number in known.items()]
    familiar = frozenset[str]().union(*(details for _, details, _ in candidates))

    @cache
    def nearest(upos: str, details: frozenset[str]) -> int | None:
        alike = [c for c in candidates if c[0] == upos] or [c for c in candidates if c[1] & details]
        if not alike:
            return None
        return max(alike, key=lambda c: (len(c[1] & details), -len(c[1])))[2]

    numbers = {tag: known.get(tag) or nearest(_upos(tag), _details(tag) & familiar) for tag in tags}
    return {tag: number for tag, number in numbers.items() if number}
