"""Each student's variant of the personal exercises: which cases their name and the term draw.

The name is read from the notebook's source, which is not run, both in Jupyter and at grading. The
cases come from data/cases.json, which holds no answer.
"""

import ast
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from assignment2.exceptions import read_text
from assignment2.installation import DATA
from assignment2.notebook.handout_versions import HandoutVersion
from assignment2.notebook.notebooks import Role, SourceNotebooks, cells_in
from assignment2.notebook.statements import Statement, statements_of
from assignment2.treebank import Sentence, sentence

#: The cell in which a student types their name, and the variable.
NAME_CELL, NAME = "my_name", "MY_NAME"
BANK = DATA / "cases.json"
#: The name that the solutions use. It draws a set of cases that no student gets.
MODEL_NAME = "Model Answer"
#: A term that ends in this draws from the revised bank. Any other term keeps the original cases.
REVISED = "+2"
#: Grading leaves a student's cases in this file, beside their notebooks.
CASES_FILE = ".cases.json"


@cache
def _bank() -> Any:
    return json.loads(read_text(BANK))


def fold_name(name: str) -> str:
    """Normalise a name, so that capitals, accents, word order and punctuation do not matter.

    Other marks, such as the vowels of Indian scripts, still tell names apart.
    """
    plain = re.sub("[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", name.upper().casefold()))
    letters = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in plain)
    return " ".join(sorted(letters.split()))


def is_the_solutions(name: str) -> bool:
    """True if this is the name that the solutions use."""
    return fold_name(name) == fold_name(MODEL_NAME)


def draw(name: str, term: str) -> list[str]:
    """Return the texts of a student's cases: the sentence to parse, and then each wrong parse."""
    bank, folded = _bank(), fold_name(name)
    if is_the_solutions(name):
        return list(bank["model"])

    def chance(about: object) -> int:
        return int(sha256(json.dumps([folded, term, about]).encode()).hexdigest(), 16)

    pools = [bank["by_hand"], *bank["triples"]]
    by_hand, first, second = (pool[chance(i) % len(pool)] for i, pool in enumerate(pools))
    texts = list(bank["trees"])
    drawn = [texts[by_hand], *sorted((texts[i] for i in first + second), key=chance)]
    return [bank["revised"].get(t, t) for t in drawn] if term.endswith(REVISED) else drawn


def as_shown(case: str) -> Sentence:
    """Return a case's sentence, with the tree that the student is shown."""
    return sentence(case, *_bank()["trees"][case])


def write_cases_file(folder: Path, cases: list[str]) -> None:
    """Write a student's cases to `CASES_FILE` in `folder`, or the solutions' if there are none.

    The file is for a kernel that can read neither the notebooks nor the bank.
    """
    rows = [[case, *_bank()["trees"][case]] for case in cases or draw(MODEL_NAME, "")]
    (folder / CASES_FILE).write_text(json.dumps(rows), "utf-8")


def case_numbers(source_notebooks: SourceNotebooks) -> dict[str, int]:
    """Return, for each personal exercise, the index of its case: the N of its tag `case:N`."""
    tests = cells_in(source_notebooks, Role.TEST)
    tags = ((cell.exercise, tag.partition(":")) for cell in tests for tag in cell.tags)
    return {e: int(n) for e, (kind, _, n) in tags if kind == "case" and n in tuple("0123456")}


def _texts_given_to(
    variable: str, statements: Iterable[Statement]
) -> Iterator[tuple[Statement, str]]:
    """Yield each statement that assigns a constant to `variable`, with that constant as text."""
    for statement in statements:
        node = statement.node
        value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
        if statement.sets == {variable} and isinstance(value, ast.Constant):
            yield statement, str(value.value)


def term_of(source_notebooks: SourceNotebooks) -> str:
    """Return the `TERM` that the notebooks' `course` cells set, or ""."""
    cells = (
        cell
        for notebook in source_notebooks.values()
        for cell in notebook.cells
        if cell.id == "course"
    )
    statements = (s for cell in cells for s in statements_of(cell.id, cell.source))
    return max((term for _, term in _texts_given_to("TERM", statements)), default="")


def typed_names(statements: Iterable[Statement]) -> list[tuple[Statement, str]]:
    """Return the statements that set `MY_NAME`, with their names.

    The first is the one that counts. That is the last assignment in the name's own cell, or else
    the first anywhere.
    """
    typed = [(s, name) for s, name in _texts_given_to(NAME, statements) if fold_name(name)]
    return [pair for pair in reversed(typed) if pair[0].cell == NAME_CELL] + typed


def has_fixed_cases(
    source_notebooks: SourceNotebooks, handout_versions: Sequence[HandoutVersion]
) -> bool:
    """True if some handout of this course gave everyone the same cases, and asked for no name."""
    handouts = (
        {id for cells in e.cells.values() for id in cells} for e in handout_versions if e.number
    )
    return any(
        NAME_CELL not in ids and ids & case_numbers(source_notebooks).keys() for ids in handouts
    )


def cases_for(
    source_notebooks: SourceNotebooks, name: str, handout_versions: Sequence[HandoutVersion]
) -> list[str]:
    """Return the texts of the cases that a name draws.

    The list is empty if the course has no personal exercises, or if a name is needed and missing.
    """
    if not case_numbers(source_notebooks) or not (
        name or has_fixed_cases(source_notebooks, handout_versions)
    ):
        return []
    return draw(name or MODEL_NAME, term_of(source_notebooks))
