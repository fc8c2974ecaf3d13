"""Checking every case in the bank: that it is sound, as hard as the rest, and graded rightly."""

import io
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from itertools import product
from typing import Any

from assignment2.attachment_errors import KINDS, arc_kind
from assignment2.checks.core import CheckFailed
from assignment2.checks.errors import wrong_parse
from assignment2.checks.transitions import moves_by_hand
from assignment2.notebook.notebooks import Role
from assignment2.notebook.variants import BANK
from assignment2.transitions import LEFT, MOVES, Configuration
from assignment2.treebank import Sentence
from assignment2.trees import is_projective, tree_fault
from grader.course.case_bank import (
    PersonalCase,
    cases_by_text,
    public_bank,
    read_bank,
    revised_cases,
)
from grader.course.originals import shipped_notebooks
from grader.course.source_notebooks import solved

#: The most cases that one answer may be right for, so that no guess is worth passing on.
_MOST_ALIKE = 6


def _oracles_moves() -> Callable[[Sentence], tuple[str, ...]]:
    """Return a function that gives the moves which the model answers' oracle makes for a tree."""
    (source_notebook,) = (
        each for each in shipped_notebooks().values() if any(c.id == "oracle" for c in each.cells)
    )
    names: dict[str, Any] = {}
    for cell in solved(source_notebook).having(Role.SETUP, Role.ANSWER):
        exec(cell.source, names)

    def moves(tree: Sentence) -> tuple[str, ...]:
        config, made = Configuration(len(tree)), []
        while not config.finished:
            made.append(names["oracle"](config, tree.heads, tree.labels)[0])
            names["apply_move"](config, made[-1])
        return tuple(made)

    return moves


def _kinds_in(tree: Sentence) -> list[str]:
    tagged = replace(tree, upos=["ADP" if label == "case" else "X" for label in tree.labels])
    return [arc_kind(tagged, word) for word in range(1, len(tree) + 1)]


def _earns_everything(case: PersonalCase, given: tuple[str | int, ...]) -> bool:
    right: Any = case.answer
    try:
        with redirect_stdout(io.StringIO()):
            if case.kind == "by hand":
                moves_by_hand(lambda: given, right)
            else:
                wrong_parse(lambda: given, case.shown, right)
    except CheckFailed:
        return False
    return True


def _near_misses(case: PersonalCase) -> set[tuple[str | int, ...]]:
    """Return every answer that differs from the right one in one place."""
    others = MOVES if case.kind == "by hand" else (*KINDS, *range(len(case.shown) + 1))
    changes, right = product(range(len(case.answer)), others), case.answer
    return {(*right[:i], other, *right[i + 1 :]) for i, other in changes} - {right}


def _unsound(case: PersonalCase, moves: Callable[[Sentence], tuple[str, ...]]) -> Iterator[str]:
    """Yield each way in which a case is wrong, or is graded wrongly."""
    if any(tree_fault(t.heads) or not is_projective(t.heads) for t in (case.shown, case.right)):
        yield "it is not a projective tree"
    elif case.kind == "by hand" and moves(case.right) != case.answer:
        yield "the oracle makes other moves"
    elif case.kind != "by hand" and _kinds_in(case.right)[int(case.answer[1]) - 1] != case.kind:
        yield f"its error is not of the kind {case.kind}"
    if not _earns_everything(case, case.answer):
        yield "its right answer loses points"
    if any(_earns_everything(case, given) for given in _near_misses(case)):
        yield "a wrong answer earns full marks"


def _uneven(case: PersonalCase) -> Iterator[str]:
    """Yield each way in which a case is easier or harder than the rest."""
    heads = case.shown.heads
    if case.kind == "by hand":
        if len(heads) != 7 or case.answer.count(LEFT) not in (3, 4):
            yield "it needs seven words, with three or four LEFT moves"
        if not any(0 < heads[head - 1] < head < word for word, head in enumerate(heads, 1) if head):
            yield "it needs a RIGHT move that must wait"
    elif not 8 <= len(heads) <= 10:
        yield "it needs eight to ten words"
    elif sum(kind != "other" for kind in _kinds_in(case.shown)) < 2:
        yield "it needs a second word that could be the misplaced one"


def bank_faults() -> Iterator[str]:
    (drawn, model), moves = read_bank(), _oracles_moves()
    drawn = [*drawn, *revised_cases().values()]
    alike = Counter(case.answer[1:] for case in drawn)
    for case in drawn + model:
        yield from (f"{case.text}: {fault}" for fault in _unsound(case, moves))
    for case in drawn:
        yield from (f"{case.text}: {fault}" for fault in _uneven(case))
        if alike[case.answer[1:]] > (1 if case.kind == "by hand" else _MOST_ALIKE):
            yield f"{case.text}: too many cases have its answer"
        if any(case.answer[1:] == other.answer[1:] for other in model):
            yield f"{case.text}: the solutions have its answer"
    if BANK.read_bytes().strip() != public_bank().strip():
        yield f"{BANK.name} is not the bank's: run `make notebooks`"


def audit_bank() -> bool:
    """Print the bank's faults and a summary. Return True if there are none."""
    faults = list(bank_faults())
    for fault in faults:
        print(f"BANK      {fault}")
    print(f"Personal cases: {len(cases_by_text())} checked, with {len(faults)} faults.")
    return not faults
