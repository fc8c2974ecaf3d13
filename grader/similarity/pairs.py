"""The rule that lists a pair as similar.

Each kind of evidence gives a pair two scores, from the weights of the fingerprints that both have:

1. The overlap is how much of the shorter one's work is shared.
2. The longest passage is the most that one cell or file shares, and hardly anyone else has.

A pair is listed if any score is a set margin above what is usual between close classmates. So the
more a class's answers converge, the more it takes to be listed. Every matrix of scores has a row
and a column for each author, and the solutions are last.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, diags_array

from grader.similarity.authors import Author
from grader.similarity.fingerprints import EvidenceKind
from grader.similarity.index import FingerprintIndex

#: The margins for overlap, as parts of the shorter one's work. `benchmarks.similar` tests them.
_OVERLAP_MARGINS = {
    EvidenceKind.CODE: 0.25,
    EvidenceKind.PROSE: 0.1,
    EvidenceKind.COMMENT: 0.2,
    EvidenceKind.NAME: 0.2,
    EvidenceKind.WRONG_ANSWER: 0.08,
}
#: The margins for the longest passage, which are roughly in tokens of code or in words.
_PASSAGE_MARGINS = {EvidenceKind.CODE: 70, EvidenceKind.PROSE: 15, EvidenceKind.COMMENT: 15}
#: This weight is added to each author's total, so that a few words are never a large overlap.
_PADDING = 20
#: A fingerprint counts towards a passage if no more than this many teams have it.
_FEW_TEAMS = 4
#: Fewer teams than this cannot show what is usual, so a pair needs this many margins instead.
_FEWEST_TEAMS, _TINY_CLASS_MARGINS = 8, 3


@dataclass(frozen=True)
class SimilarPair:
    """A student of this term, and an author whose work is like the student's."""

    student: Author
    other: Author
    #: The best score of the pair, as a multiple of the score that is just enough to be listed.
    strength: float
    #: The kinds of evidence that are enough to list the pair, the strongest first.
    kinds: list[EvidenceKind]


def _overlaps(index: FingerprintIndex, kind: EvidenceKind) -> np.ndarray:
    """Return the weight that each pair shares, as a part of the smaller of their total weights."""
    columns = np.flatnonzero((index.kinds == kind) & (index.weights > 0))
    weights, has = index.weights[columns], index.by_author[:, columns]
    # A shared answer is evidence only if it is wrong for at least one of the two.
    counted = index.in_wrong_answers[:, columns] if kind is EvidenceKind.WRONG_ANSWER else has
    shared = (counted @ diags_array(weights) @ has.T).toarray()
    totals = has @ weights + _PADDING
    return np.asarray(np.maximum(shared, shared.T) / np.minimum.outer(totals, totals))


def _longest_passages(index: FingerprintIndex, kind: EvidenceKind) -> np.ndarray:
    """Return the most weight of very rare fingerprints that each pair shares in one text each."""
    is_very_rare = (index.team_counts >= 2) & (index.team_counts <= _FEW_TEAMS)
    columns = np.flatnonzero((index.kinds == kind) & is_very_rare)
    has = index.by_text[:, columns]
    shared = coo_array(has @ diags_array(index.weights[columns]) @ has.T)
    most = np.zeros((len(index.authors), len(index.authors)), np.float32)
    pairs = index.text_authors[shared.row], index.text_authors[shared.col]
    np.maximum.at(most, pairs, shared.data)
    return most


def _against_the_class(index: FingerprintIndex, scores: np.ndarray, margin: float) -> np.ndarray:
    """Return each score divided by what it takes to be listed: the usual score plus the margin.

    The usual score is the median student's with their second closest classmate, since the closest
    may be a copy. With the solutions, the usual score is the median student's. Partners score 0.
    """
    scores = scores * (index.teams[:, None] != index.teams)
    if len(set(index.teams[:-1])) < _FEWEST_TEAMS:
        return np.asarray(scores / (_TINY_CLASS_MARGINS * margin))
    second_closest = np.sort(scores[:-1, :-1], axis=1)[:, -2]
    usual = np.full(len(scores), np.median(second_closest))
    usual[-1] = np.median(scores[:-1, -1])
    return np.asarray(scores / (usual + margin))


def _strengths(index: FingerprintIndex, kind: EvidenceKind) -> np.ndarray:
    """Return each pair's better score on one kind of evidence. 1 is just enough to be listed."""
    strengths = _against_the_class(index, _overlaps(index, kind), _OVERLAP_MARGINS[kind])
    if kind in _PASSAGE_MARGINS:
        passages = _against_the_class(index, _longest_passages(index, kind), _PASSAGE_MARGINS[kind])
        strengths = np.maximum(strengths, passages)
    return strengths


def similar_pairs(index: FingerprintIndex) -> list[SimilarPair]:
    """Return the pairs that the rule lists, the strongest first."""
    strengths = {kind: _strengths(index, kind) for kind in EvidenceKind}
    is_listed = np.any([each >= 1 for each in strengths.values()], axis=0)
    # Two students who both have the solutions are alike for that reason.
    has_solutions = np.append(is_listed[:-1, -1], False)
    is_listed &= ~np.outer(has_solutions, has_solutions)
    pairs = []
    for i, j in np.argwhere(np.triu(is_listed)):
        if index.authors[i].is_in_class:  # This term comes first, so it is never only in j.
            scores = {kind: float(each[i, j]) for kind, each in strengths.items()}
            kinds = sorted((k for k in scores if scores[k] >= 1), key=lambda k: -scores[k])
            pairs.append(SimilarPair(index.authors[i], index.authors[j], scores[kinds[0]], kinds))
    return sorted(pairs, key=lambda pair: -pair.strength)
