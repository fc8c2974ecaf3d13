"""A notebook read as its definitions alone, which is the second try of a test that has failed."""

import ast
import builtins
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from assignment2.notebook.notebooks import Notebook, Role
from assignment2.notebook.statements import (
    DEFINITION,
    IMPORT,
    Statement,
    binds,
    is_stub,
    parse,
    reads,
    to_python,
    why_unreadable,
)


@dataclass(frozen=True)
class Definitions:
    statements: list[Statement]
    #: Why a cell could not be read, by the cell's name.
    broken: dict[str, str]
    notes: list[str]
    #: Exercises that have two different answers.
    conflicts: list[str]


class _Found(NamedTuple):
    role: Role
    statement: Statement
    node: ast.stmt


def _is_literal(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    try:
        ast.literal_eval(node.value)
    except (ValueError, TypeError):
        return False
    return True


def _is_answer(node: ast.stmt, exercises: set[str]) -> bool:
    return isinstance(node, DEFINITION) and node.name in exercises


def _statements(notebook: Notebook, out: Definitions) -> Iterator[_Found]:
    for number, cell in enumerate(notebook.cells, 1):
        if not cell.is_code or cell.role is Role.TEST:
            continue
        name = f"cell {number}" if cell.role is Role.ADDED else cell.name
        if fault := why_unreadable(cell.source):
            out.broken[name] = fault
            continue
        source = to_python(cell.source)
        for index, node in enumerate(parse(source)):
            if cell.role is Role.DEMO and not isinstance(node, IMPORT):
                continue
            may_be_magic = "get_ipython()" in source and not isinstance(node, DEFINITION)
            if may_be_magic and "get_ipython()" in ast.unparse(node):
                continue
            yield _Found(cell.role, Statement(name, source, index, cell.role is Role.SETUP), node)


def _without_rivals(found: list[_Found], exercises: set[str], out: Definitions) -> list[_Found]:
    """Of several answers to an exercise, keep the last one in its own cell, or else the last."""
    for exercise in sorted(exercises):
        rivals = [f for f in found if _is_answer(f.node, {exercise})]
        written = [f for f in rivals if not is_stub(f.node)]
        in_place = [f for f in written if f.statement.cell == exercise]
        if written:
            winner = (in_place or written)[-1]
            found = [f for f in found if f is winner or f not in rivals]
            elsewhere = (f for f in written if f.statement.cell != winner.statement.cell)
            if any(ast.dump(f.node) != ast.dump(winner.node) for f in elsewhere):
                out.conflicts.append(exercise)
            if not in_place:
                out.notes.append(f"took {exercise} from outside its answer cell")
    return found


def definitions(notebook: Notebook) -> Definitions:
    """Choose what to run: set-up cells, answer cells, and the helpers in added cells.

    A helper is an import, a function, a class, a literal assignment, or a statement that sets a
    name which other definitions read. It may not replace a provided name or a written answer.
    """
    out, exercises = Definitions([], {}, [], []), {c.name for c in notebook.having(Role.ANSWER)}
    found = list(_statements(notebook, out))
    owned = exercises.union(*(binds(f.node) for f in found if f.role in (Role.SETUP, Role.ANSWER)))
    reached = [f.node for f in found if f.role is Role.ANSWER or _is_answer(f.node, exercises)]
    kept, spare = set[_Found](), set[_Found]()
    for f in _without_rivals(found, exercises, out):
        is_ours = f.role in (Role.SETUP, Role.ANSWER) or _is_answer(f.node, exercises)
        if is_ours or (f.role is Role.ADDED and isinstance(f.node, IMPORT)):
            kept.add(f)
        elif binds(f.node) & owned:
            continue
        elif isinstance(f.node, DEFINITION):
            kept.add(f)
        elif f.role is Role.DEMO or not binds(f.node) & set(dir(builtins)):
            (kept if _is_literal(f.node) else spare).add(f)
    # Only what the answers reach, so that a scratch function cannot pull in a scratch run.
    helpers = spare | {f for f in kept if f.role is Role.ADDED}
    while reached and spare:
        names = reads(ast.unparse(reached.pop()))
        wanted = {f for f in helpers if binds(f.node) & names}
        kept, helpers = kept | wanted, helpers - wanted
        reached += [f.node for f in wanted]

    # Added imports go first: there they serve every cell, and cannot replace anything.
    first = [f for f in found if f.role in (Role.ADDED, Role.DEMO) and isinstance(f.node, IMPORT)]
    statements = [f.statement for f in dict.fromkeys(first + found) if f in kept]
    return Definitions(statements, out.broken, list(dict.fromkeys(out.notes)), out.conflicts)
