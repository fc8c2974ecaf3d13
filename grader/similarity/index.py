"""The index records who has each fingerprint, and weighs each fingerprint by its rarity."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csc_array, csr_array

from grader.similarity.authors import Author, ClassWork
from grader.similarity.fingerprints import EvidenceKind

#: These teams are added to the size of a class, so that a tiny class does not make all runs common.
_EXTRA_TEAMS = 8


@dataclass(frozen=True)
class FingerprintIndex:
    """A table with a column for each fingerprint that is not the handout's, in order of key."""

    #: The students, and last the solutions.
    authors: list[Author]
    #: By author, a number that partners share.
    teams: np.ndarray
    #: By text, the number of its author.
    text_authors: np.ndarray

    #: These matrices have 1 where a text, an author or an author's wrong answer has a fingerprint.
    by_text: csr_array
    by_author: csc_array  # Stored by column, because `evidence` reads a few columns at a time.
    in_wrong_answers: csr_array

    #: By column, the fingerprint's key, its kind, how many teams have it, and its weight.
    keys: np.ndarray
    kinds: np.ndarray
    team_counts: np.ndarray
    weights: np.ndarray


def _rarity(team_counts: np.ndarray, class_size: int) -> np.ndarray:
    """Return weights that fall on a log scale, from 1 for two teams to 0 for half the class."""
    half = (class_size + _EXTRA_TEAMS) / 2
    weights = np.log(half / np.maximum(team_counts, 2)) / np.log(half / 2)
    return np.asarray(weights.clip(min=0), np.float32)


def _merge_rows(matrix: csr_array, groups: np.ndarray, group_count: int) -> csr_array:
    """Return a row for each group, with 1 where any of its rows has 1. Row i is in `groups[i]`."""
    rows = np.arange(len(groups))
    members = csr_array((np.ones(len(rows), np.float32), (groups, rows)), (group_count, len(rows)))
    return (members @ matrix).sign()


def build_index(work: ClassWork) -> FingerprintIndex:
    """Index the fingerprints of the students and the solutions."""
    authors = [*work.students, work.solutions]
    texts = [text for author in authors for text in author.texts]
    text_keys, text_kinds = [], []
    for text in texts:
        found = {f.key: f.kind for f in text.fingerprints() if f.key not in work.handout_keys}
        text_keys.append(np.fromiter(found.keys(), np.int64))
        text_kinds.append(np.fromiter(found.values(), np.int8))

    keys, columns = np.unique(np.concatenate(text_keys), return_inverse=True)
    kinds = np.full(len(keys), max(EvidenceKind), np.int8)
    np.minimum.at(kinds, columns, np.concatenate(text_kinds))
    row_starts = np.cumsum([0, *map(len, text_keys)])
    ones = np.ones(len(columns), np.float32)
    by_text = csr_array((ones, columns, row_starts), (len(texts), len(keys)))

    text_authors = np.repeat(np.arange(len(authors)), [len(author.texts) for author in authors])
    by_author = _merge_rows(by_text, text_authors, len(authors))
    wrong = np.flatnonzero([text.is_wrong for text in texts])
    team_names, teams = np.unique([author.team for author in authors], return_inverse=True)
    team_counts = _merge_rows(by_author, teams, len(team_names)).sum(axis=0)
    return FingerprintIndex(
        authors=authors,
        teams=teams,
        text_authors=text_authors,
        by_text=by_text,
        by_author=csc_array(by_author),
        in_wrong_answers=_merge_rows(by_text[wrong], text_authors[wrong], len(authors)),
        keys=keys,
        kinds=kinds,
        team_counts=team_counts,
        weights=_rarity(team_counts, class_size=len(team_names) - 1),
    )
