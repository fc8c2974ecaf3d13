"""Which cases a submission answers: those of the name typed in it, in the course's term.

The name is read from the notebook's source, which is not run, both in Jupyter and at grading.
"""

import ast
from collections.abc import Iterable, Iterator, Sequence

from assignment2.cases import MODEL_NAME, draw, fold_name
from assignment2.notebook.editions import Edition
from assignment2.notebook.notebooks import Masters, Role, cells_in
from assignment2.notebook.statements import Statement, statements_of

#: The cell in which a student types their name, and the variable.
NAME_CELL, NAME = "my_name", "MY_NAME"


def slots(masters: Masters) -> dict[str, int]:
    """For each personal exercise, which of a student's cases it is about: its tag is `case:N`."""
    tests = cells_in(masters, Role.TEST)
    tags = ((cell.exercise, tag.partition(":")) for cell in tests for tag in cell.tags)
    return {e: int(n) for e, (kind, _, n) in tags if kind == "case" and n in tuple("0123456")}


def _texts_given_to(
    variable: str, statements: Iterable[Statement]
) -> Iterator[tuple[Statement, str]]:
    for statement in statements:
        node = statement.node
        value = node.value if isinstance(node, ast.Assign | ast.AnnAssign) else None
        if statement.sets == {variable} and isinstance(value, ast.Constant):
            yield statement, str(value.value)


def term_of(masters: Masters) -> str:
    cells = (cell for master in masters.values() for cell in master.cells if cell.id == "course")
    statements = (s for cell in cells for s in statements_of(cell.id, cell.source))
    return max((term for _, term in _texts_given_to("TERM", statements)), default="")


def typed_names(statements: Iterable[Statement]) -> list[tuple[Statement, str]]:
    """The one that counts comes first: the last in the name's own cell, or else the first."""
    typed = [(s, name) for s, name in _texts_given_to(NAME, statements) if fold_name(name)]
    return [pair for pair in reversed(typed) if pair[0].cell == NAME_CELL] + typed


def has_fixed_cases(masters: Masters, editions: Sequence[Edition]) -> bool:
    """Whether a handout of this course gave everyone the same cases, and asked for no name."""
    handouts = ({id for cells in e.cells.values() for id in cells} for e in editions if e.number)
    return any(NAME_CELL not in ids and ids & slots(masters).keys() for ids in handouts)


def cases_for(masters: Masters, name: str, editions: Sequence[Edition]) -> list[str]:
    """Empty if there are none to be had."""
    if not slots(masters) or not (name or has_fixed_cases(masters, editions)):
        return []
    return draw(name or MODEL_NAME, term_of(masters))
