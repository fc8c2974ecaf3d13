"""The bank of cases from which each student's variant is drawn, with their answers.

Students get the bank without the answers.
"""

import json
import random
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from assignment2.exceptions import read_text
from assignment2.notebook.notebooks import Notebook, Role, SourceNotebooks
from assignment2.notebook.variants import NAME, NAME_CELL, case_numbers, draw, term_of
from assignment2.transitions import MOVES
from assignment2.treebank import Sentence, sentence
from grader.common.files import GRADER

FILE = GRADER / "bank.toml"
#: A student's six wrong parses are two triples, with these kinds of error. Each triple is drawn
#: from a list of `_LISTED` triples.
_TRIPLES, _LISTED = (("pp", "modifier", "vp"), ("pp", "modifier", "coordination")), 1000


@dataclass(frozen=True)
class PersonalCase:
    """A sentence to parse by hand, or a wrong parse in which to find the error."""

    shown: Sentence
    right: Sentence
    #: For parsing by hand, the moves. For a wrong parse, (kind, word, wrong head, right head).
    answer: tuple[str | int, ...]

    @property
    def text(self) -> str:
        return " ".join(self.shown.words)

    @property
    def kind(self) -> str:
        """The kind of attachment error, or "by hand" for a sentence to parse."""
        return "by hand" if self.shown is self.right else str(self.answer[0])

    @property
    def as_code(self) -> str:
        """The answer as a student would write it after `return`."""
        if self.kind == "by hand":
            return f"[{', '.join(str(move).upper() for move in self.answer)}]"
        return json.dumps(self.answer)[1:-1]


def _by_hand(text: str, heads: list[int], labels: str, moves: str) -> PersonalCase:
    tree, named = sentence(text, heads, labels), {move[0].upper(): move for move in MOVES}
    return PersonalCase(tree, tree, tuple(named[initial] for initial in moves))


def _error(
    kind: str, text: str, heads: list[int], labels: str, word: int, head: int, label: str
) -> PersonalCase:
    right = sentence(text, heads, labels)
    shown = replace(right, heads=heads.copy(), labels=labels.split())
    shown.heads[word - 1], shown.labels[word - 1] = head, label
    return PersonalCase(shown, right, (kind, word, head, heads[word - 1]))


@cache
def read_bank() -> tuple[list[PersonalCase], list[PersonalCase]]:
    """Return the cases that are drawn for students, and the cases that the solutions use."""
    bank = tomllib.loads(read_text(FILE))
    drawn = [_by_hand(*row) for row in bank["by_hand"]]
    drawn += [_error(kind, *row) for kind, rows in bank["errors"].items() for row in rows]
    model = bank["model"]
    return drawn, [_by_hand(*model["by_hand"]), *(_error(*row) for row in model["errors"])]


@cache
def revised_cases() -> dict[str, PersonalCase]:
    """Return the revised cases, each by the text of the case that it replaces."""
    return {text: _error(*row) for text, row in tomllib.loads(read_text(FILE))["revised"].items()}


@cache
def cases_by_text() -> dict[str, PersonalCase]:
    return {case.text: case for cases in (*read_bank(), revised_cases().values()) for case in cases}


def public_bank() -> bytes:
    """Return the students' copy of the bank, as JSON, without the answers.

    It lists triples to draw from, so that every variant has each kind of error and no case is
    labelled with its kind.
    """
    (drawn, model), triples = read_bank(), []
    revised = {text: case.text for text, case in revised_cases().items()}
    texts = sorted(case.text for case in drawn + model) + sorted(revised.values())

    def cases_of_kind(kind: str) -> list[int]:
        return [texts.index(case.text) for case in drawn if case.kind == kind]

    for half, kinds in enumerate(_TRIPLES):
        pools = [
            cases_of_kind(k)[half::2] if all(k in each for each in _TRIPLES) else cases_of_kind(k)
            for k in kinds
        ]
        chance = random.Random(half).random  # the one method whose results Python promises to keep
        chosen = sorted(product(*pools), key=lambda _: chance())[:_LISTED]
        triples.append(sorted(map(sorted, chosen)))
    shown = {text: cases_by_text()[text].shown for text in texts}
    fields = {
        "format": 1,
        "trees": {text: [tree.heads, " ".join(tree.labels)] for text, tree in shown.items()},
        "model": [case.text for case in model],
        "by_hand": sorted(cases_of_kind("by hand")),
        "triples": triples,
        "revised": revised,
    }
    return json.dumps(fields, separators=(",", ":")).encode() + b"\n"


def by_exercise(source_notebooks: SourceNotebooks, texts: list[str]) -> dict[str, PersonalCase]:
    """Return the case for each personal exercise, given the sentences that `draw` chose."""
    return {
        e: cases_by_text()[texts[slot]]
        for e, slot in case_numbers(source_notebooks).items()
        if texts
    }


def with_answers(notebook: Notebook, cases: Mapping[str, PersonalCase]) -> Notebook:
    """Return the notebook with hidden tests that expect the answers to these cases."""
    cells = []
    for cell in notebook.cells:
        if cell.role is Role.TEST and (case := cases.get(cell.exercise)):
            line = f"_right = {case.answer}  # for: {case.text}"
            cell = cell | {"source": re.sub(r"(?m)^_right = .*", line, cell.source)}
        cells.append(cell)
    return notebook | {"cells": cells}


def with_name_filled_in(source: str, name: str) -> str:
    """Return the name cell's source with a student's name filled in."""
    return source.replace(f'{NAME} = ""', f"{NAME} = {json.dumps(name, ensure_ascii=False)}")


def answers_of(source_notebooks: SourceNotebooks, name: str) -> dict[str, str]:
    """Return the name cell and the right answers to this student's cases, to pass to `solved`."""
    cells = {
        cell.id: cell.source for notebook in source_notebooks.values() for cell in notebook.cells
    }
    answers = {NAME_CELL: with_name_filled_in(cells.get(NAME_CELL, ""), name)}
    for exercise, case in by_exercise(
        source_notebooks, draw(name, term_of(source_notebooks))
    ).items():
        answers[exercise] = f"{cells[exercise].partition('### BEGIN')[0]}return {case.as_code}"
    return answers
