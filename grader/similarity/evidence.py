"""What a listed pair has in common, text by text, for a person to judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from assignment2.exceptions import listed
from assignment2.notebook.variants import fold_name
from grader.course.handout_history import plain
from grader.similarity.authors import SubmittedText
from grader.similarity.fingerprints import EvidenceKind, Fingerprint, comment_spans
from grader.similarity.index import FingerprintIndex
from grader.similarity.pairs import SimilarPair

_KIND_NAMES = {
    EvidenceKind.CODE: "code",
    EvidenceKind.PROSE: "prose",
    EvidenceKind.COMMENT: "comments or added cells",
    EvidenceKind.NAME: "variable names",
    EvidenceKind.WRONG_ANSWER: "wrong answers",
}
#: The summary prefers the places that no more than this many other teams share.
_FEW_OTHERS = 3
#: Another team has "nearly all" that a pair shares if it has this part of the weight.
_NEARLY_ALL = 0.9

#: A text in pieces, each with whether it is shared.
Pieces = list[tuple[str, bool]]


@dataclass(frozen=True)
class SideBySide:
    """A side-by-side holds one text of each author of a pair, and what the two texts share."""

    texts: tuple[SubmittedText, SubmittedText]
    pieces: tuple[Pieces, Pieces]
    #: By kind, the weight of what is shared.
    weights: Counter[EvidenceKind]
    #: How many other teams have nearly all that is shared.
    others: int

    @property
    def answers_the_others_case(self) -> bool:
        """True if two personal cases have the same answer, which is right for only one of them."""
        first, second = self.texts
        is_shared = first.answer_key == second.answer_key and first.case != second.case
        return first.is_personal and is_shared and first.is_wrong != second.is_wrong


def _pieces(text: SubmittedText, shared: Sequence[Fingerprint], handout: Container[str]) -> Pieces:
    """Split a text into the pieces that the shared fingerprints cover, and the pieces between."""
    is_shared = np.zeros(len(text.text), bool)
    for each in shared:
        is_shared[each.start : each.end] = True
    # A run of code reaches over any comment in its way, which does not make the comment shared.
    for start, end in comment_spans(text.text) if text.is_code else ():
        is_shared[start:end] = False
        for each in shared:
            if start <= each.start < end:
                is_shared[each.start : each.end] = True
    for line in re.finditer(r"(?m)^(?P<indent>[ \t]*).*$", text.text):
        start, end = line.span() if plain(line[0]) in handout else line.span("indent")
        is_shared[start:end] = False
    pieces = groupby(zip(text.text, is_shared.tolist(), strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in piece), marked) for marked, piece in pieces]


def _rare_fingerprints(
    index: FingerprintIndex, text: SubmittedText
) -> dict[int, list[Fingerprint]]:
    """Return the text's fingerprints that have any weight, by their column in the index."""
    fingerprints = text.fingerprints()
    keys = [each.key for each in fingerprints]
    columns = np.searchsorted(index.keys, keys).clip(max=len(index.keys) - 1)
    has_weight = (index.keys[columns] == keys) & (index.weights[columns] > 0)
    by_column = defaultdict(list)
    for i in np.flatnonzero(has_weight):
        by_column[int(columns[i])].append(fingerprints[i])
    return by_column


def _count_others(index: FingerprintIndex, pair: SimilarPair, columns: Sequence[int]) -> int:
    """Count the teams, besides the pair's own, that have nearly all of these fingerprints."""
    weights = index.weights[columns]
    held = index.by_author[:, columns] @ weights
    students = np.flatnonzero(held[:-1] >= _NEARLY_ALL * weights.sum())
    return len({index.authors[i].team for i in students} - {pair.student.team, pair.other.team})


def _compare(
    index: FingerprintIndex, pair: SimilarPair, handout: Container[str]
) -> Iterator[SideBySide]:
    others_texts = [(text, _rare_fingerprints(index, text)) for text in pair.other.texts]
    for text in pair.student.texts:
        own = _rare_fingerprints(index, text)
        closest, theirs = max(others_texts, key=lambda each: len(own.keys() & each[1].keys()))
        columns = sorted(own.keys() & theirs.keys())
        if not text.is_wrong and not closest.is_wrong:
            columns = [c for c in columns if index.kinds[c] != EvidenceKind.WRONG_ANSWER]
        weights = Counter[EvidenceKind]()
        for column in columns:
            weights[EvidenceKind(index.kinds[column])] += index.weights[column].item()
        if weights.keys() & pair.kinds:
            left = _pieces(text, [each for c in columns for each in own[c]], handout)
            right = _pieces(closest, [each for c in columns for each in theirs[c]], handout)
            others = _count_others(index, pair, columns)
            yield SideBySide((text, closest), (left, right), weights, others)


def side_by_sides(
    index: FingerprintIndex, pair: SimilarPair, handout: Container[str]
) -> list[SideBySide]:
    """Return each of the student's texts beside the other's closest text, the best evidence first.

    `handout` has the lines that were handed out, which are never marked as shared.
    """
    found = list(_compare(index, pair, handout))
    totals = {kind: sum(each.weights[kind] for each in found) or 1 for kind in pair.kinds}

    def importance(each: SideBySide) -> float:
        return sum(each.weights[kind] / totals[kind] for kind in totals) / (1 + each.others)

    return sorted(found, key=importance, reverse=True)


def _places(found: Sequence[SideBySide]) -> str:
    return listed([*dict.fromkeys(each.texts[0].place for each in found)])


def summary(pair: SimilarPair, found: Sequence[SideBySide]) -> str:
    """Return one line that says what is the same in a pair's work, and not how that came about."""
    clauses = []
    for kind in pair.kinds:
        of_kind = [each for each in found if each.weights[kind]]
        swapped = [each for each in of_kind if each.answers_the_others_case]
        if kind is EvidenceKind.WRONG_ANSWER and swapped:
            clauses.append(f"one's answers fit the other's cases in {_places(swapped)}")
            of_kind = [each for each in of_kind if not each.answers_the_others_case]
        if of_kind:
            rarest = [each for each in of_kind if each.others <= _FEW_OTHERS] or of_kind
            clauses.append(f"the same uncommon {_KIND_NAMES[kind]} in {_places(rarest)}")
    name = pair.student.typed_name
    if name and fold_name(name) == fold_name(pair.other.typed_name):
        clauses.append("the same name is typed")
    return "; ".join(clauses)
