"""Joining a word's UPOS, XPOS and FEATS into one tag, and coping with tags that are rare or new."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache

from assignment2.treebank import Sentence

#: With fewer examples than this, a tag learns less alone than as part of a commoner one.
_ENOUGH = 10


def joined_tags(sentence: Sentence, rich: bool = True) -> list[str]:
    """Return each word's tag, such as `VERB VBD Mood=Ind|Tense=Past`, or `VERB` if not `rich`."""
    if not rich:
        return sentence.upos
    return list(map(" ".join, zip(sentence.upos, sentence.xpos, sentence.feats, strict=True)))


def _upos(tag: str) -> str:
    return tag.partition(" ")[0]


def _upos_and_feats(tag: str) -> str:
    return f"{_upos(tag)} {tag.rpartition(' ')[2]}"


def _details(tag: str) -> frozenset[str]:
    """Return a tag's features and its XPOS.

    An XPOS that is built from pieces, as in `ncn+jca`, is split into them.
    """
    return frozenset(re.split(r"[ |+]", tag)[1:]) - {"_", ""}


def common_tags(tags: Iterable[str]) -> list[str]:
    """Return the tags that get a symbol of their own, commonest first.

    Rare tags that share their UPOS and FEATS may be common together, and then the commonest of them
    is kept to stand for all. So is the commonest tag of each UPOS.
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
    """Map each tag to the number of the known tag that is most like it.

    The UPOS decides, then the most details in common, then the fewest others, then the order. A tag
    that is like no known tag is left out.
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
