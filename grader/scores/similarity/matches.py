"""What a listed pair has in common, passage by passage, for a person to judge."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from assignment2.cases import fold_name
from grader.scores.similarity.authors import Author, Passage
from grader.scores.similarity.fingerprints import Kind, Print
from grader.scores.similarity.pairs import Pair
from grader.scores.similarity.table import Table

_IN_WORDS = {
    Kind.CODE: "code",
    Kind.PROSE: "prose",
    Kind.ASIDE: "comments or added cells",
    Kind.NAME: "variable names",
    Kind.WRONG: "wrong answers",
}
_NAMED = 3


@dataclass(frozen=True)
class Match:
    passages: tuple[Passage, Passage]
    #: Each passage in pieces, with whether that piece is shared.
    pieces: tuple[list[tuple[str, bool]], list[tuple[str, bool]]]
    #: By kind, the weight of what is shared.
    weights: Counter[Kind]
    #: How many other students have the typical run of it.
    others: int

    @property
    def is_for_the_others_case(self) -> bool:
        first, second = self.passages
        is_shared = first.answer == second.answer and first.case != second.case
        return first.is_personal and is_shared and first.is_wrong != second.is_wrong


def _pieces(text: str, prints: Sequence[Print]) -> list[tuple[str, bool]]:
    is_shared = np.zeros(len(text), bool)
    for each in prints:
        is_shared[each.start : each.end] = True
    runs = groupby(zip(text, is_shared.tolist(), strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in run), marked) for marked, run in runs]


def _telling(table: Table, pair: Pair, author: Author) -> Iterator[dict[int, list[Print]]]:
    """For each passage, by column, the runs that count for this pair."""
    for prints in (passage.prints() for passage in author.passages):
        found, keys = defaultdict(list), [each.key for each in prints]
        columns = np.searchsorted(table.keys, keys).clip(max=len(table.keys) - 1)
        counts = (table.keys[columns] == keys) & (table.rarity[columns] > 0)
        counts &= table.is_model[columns] == (pair.other is table.solutions)
        for each, column in zip(np.flatnonzero(counts), columns[counts].tolist(), strict=True):
            found[column].append(prints[each])
        yield found


def matches_of(table: Table, pair: Pair) -> list[Match]:
    """Each of the student's passages with the other's nearest, the weightiest first."""
    theirs = [*zip(pair.other.passages, _telling(table, pair, pair.other), strict=True)]
    matches = []
    for passage, own in zip(
        pair.student.passages, _telling(table, pair, pair.student), strict=True
    ):
        other, found = max(theirs, key=lambda each: len(own.keys() & each[1].keys()))
        is_wrong = passage.is_wrong or other.is_wrong
        shared = [c for c in own.keys() & found.keys() if is_wrong or table.kinds[c] != Kind.WRONG]
        weights = Counter[Kind]()
        for column in shared:
            weights[Kind(table.kinds[column])] += table.rarity[column].item()
        if weights.keys() & pair.kinds:
            sides = ((passage, own), (other, found))
            first, second = (
                _pieces(p.text, [e for c in shared for e in runs[c]]) for p, runs in sides
            )
            others = int(np.median(table.holders[shared])) - (
                1 if pair.other is table.solutions else 2
            )
            matches.append(Match((passage, other), (first, second), weights, max(others, 0)))
    totals: Mapping[Kind, float] = sum((match.weights for match in matches), Counter())
    return sorted(
        matches, key=lambda m: -sum(m.weights[k] / totals[k] for k in pair.kinds if totals[k])
    )


def _places(matches: Sequence[Match]) -> str:
    places = [*dict.fromkeys(match.passages[0].place for match in matches)]
    more = f" and {len(places) - _NAMED} more" if places[_NAMED:] else ""
    return ", ".join(places[:_NAMED]) + more


def evidence(pair: Pair, matches: Sequence[Match]) -> str:
    """In a line. It says what is the same, and not how that came about."""
    said = []
    for kind in pair.kinds:
        own = sorted((m for m in matches if m.weights[kind]), key=lambda m: -m.weights[kind])
        if kind is Kind.WRONG and (swapped := [m for m in own if m.is_for_the_others_case]):
            said.append(
                f"answers that fit the other's cases and not their own in {_places(swapped)}"
            )
            own = [match for match in own if not match.is_for_the_others_case]
        if own:
            said.append(f"the same uncommon {_IN_WORDS[kind]} in {_places(own)}")
    if pair.student.name and fold_name(pair.student.name) == fold_name(pair.other.name):
        said.append("the same name is typed")
    return "; ".join(said)
