"""What a listed pair has in common, passage by passage, for a person to judge."""

import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from assignment2.exceptions import listed
from assignment2.notebook.variants import fold_name
from grader.course.handout_history import plain
from grader.similarity.authors import Author, Passage
from grader.similarity.fingerprints import Kind, Print, remarks
from grader.similarity.pairs import Pair
from grader.similarity.table import Table

_IN_WORDS = {
    Kind.CODE: "code",
    Kind.PROSE: "prose",
    Kind.ASIDE: "comments or added cells",
    Kind.NAME: "variable names",
    Kind.WRONG: "wrong answers",
}
#: The evidence names the places that no more than this many others share.
_FEW = 3


#: A passage in pieces, with whether each is shared.
Pieces = list[tuple[str, bool]]
#: By the table's column, the runs of a passage that count for a pair.
_Runs = dict[int, list[Print]]


@dataclass(frozen=True)
class Match:
    passages: tuple[Passage, Passage]
    pieces: tuple[Pieces, Pieces]
    #: By kind, the weight of what is shared.
    weights: Counter[Kind]
    #: How many other students have nearly all of that.
    others: int

    @property
    def is_for_the_others_case(self) -> bool:
        first, second = self.passages
        is_shared = first.answer == second.answer and first.case != second.case
        return first.is_personal and is_shared and first.is_wrong != second.is_wrong


def _pieces(passage: Passage, prints: Sequence[Print], handout: Container[str]) -> Pieces:
    """A run of code reaches over any comment in its way, which is not shared for that."""
    text, is_shared = passage.text, np.zeros(len(passage.text), bool)
    for each in prints:
        is_shared[each.start : each.end] = True
    for start, end in remarks(text) if passage.is_code else ():
        is_shared[start:end] = False
        for each in (each for each in prints if start <= each.start < end):
            is_shared[each.start : each.end] = True
    for line in re.finditer(r"(?m)^([ \t]*).*$", text):
        is_shared[slice(*line.span(0 if plain(line[0]) in handout else 1))] = False
    runs = groupby(zip(text, is_shared.tolist(), strict=True), key=lambda pair: pair[1])
    return [("".join(letter for letter, _ in run), marked) for marked, run in runs]


def _telling(table: Table, pair: Pair, author: Author) -> Iterator[tuple[Passage, _Runs]]:
    for passage in author.passages:
        prints, found = passage.prints(), defaultdict(list)
        keys = [each.key for each in prints]
        columns = np.searchsorted(table.keys, keys).clip(max=len(table.keys) - 1)
        counts = (table.keys[columns] == keys) & (table.rarity[columns] > 0)
        counts &= table.is_model[columns] == (pair.other is table.solutions)
        for each, column in zip(np.flatnonzero(counts), columns[counts].tolist(), strict=True):
            found[column].append(prints[each])
        yield passage, found


def _matches(table: Table, pair: Pair, handout: Container[str]) -> Iterator[Match]:
    theirs = list(_telling(table, pair, pair.other))
    for passage, own in _telling(table, pair, pair.student):
        other, found = max(theirs, key=lambda each: len(own.keys() & each[1].keys()))
        shared, weights = sorted(own.keys() & found.keys()), Counter[Kind]()
        if not passage.is_wrong and not other.is_wrong:
            shared = [column for column in shared if table.kinds[column] != Kind.WRONG]
        for column in shared:
            weights[Kind(table.kinds[column])] += table.rarity[column].item()
        if weights.keys() & pair.kinds:
            first = _pieces(passage, [each for c in shared for each in own[c]], handout)
            second = _pieces(other, [each for c in shared for each in found[c]], handout)
            others = table.others_with(shared, [pair.student, pair.other])
            yield Match((passage, other), (first, second), weights, others)


def matches_of(table: Table, pair: Pair, handout: Container[str]) -> list[Match]:
    """Each of the student's passages with the other's nearest, the most telling first.

    `handout` has the lines that were handed out.
    """
    matches = list(_matches(table, pair, handout))
    totals = {kind: sum(match.weights[kind] for match in matches) or 1 for kind in pair.kinds}
    return sorted(
        matches, key=lambda m: -sum(m.weights[k] / totals[k] for k in totals) / (1 + m.others)
    )


def _places(matches: Sequence[Match]) -> str:
    return listed([*dict.fromkeys(match.passages[0].place for match in matches)])


def evidence(pair: Pair, matches: Sequence[Match]) -> str:
    """In a line. It says what is the same, and not how that came about."""
    said = []
    for kind in pair.kinds:
        own = [match for match in matches if match.weights[kind]]
        if kind is Kind.WRONG and (swapped := [m for m in own if m.is_for_the_others_case]):
            said.append(f"one's answers fit the other's cases in {_places(swapped)}")
            own = [match for match in own if not match.is_for_the_others_case]
        if own := [match for match in own if match.others <= _FEW] or own:
            said.append(f"the same uncommon {_IN_WORDS[kind]} in {_places(own)}")
    if pair.student.name and fold_name(pair.student.name) == fold_name(pair.other.name):
        said.append("the same name is typed")
    return "; ".join(said)
