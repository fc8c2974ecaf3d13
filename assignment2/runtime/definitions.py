"""A notebook's definitions: the statements that later notebooks, `check` and grading run."""

import ast
import builtins
import re
import symtable
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from assignment2.runtime.notebooks import Notebook, Role

_DEFINITION = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_IMPORT = (ast.Import, ast.ImportFrom)
_UNREADABLE = (SyntaxError, ValueError, RecursionError, MemoryError)


@dataclass(frozen=True)
class Statement:
    """Top-level statement number `index` of a cell."""

    cell: str
    source: str
    index: int
    provided: bool = False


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


@lru_cache(maxsize=512)
def to_python(source: str) -> str:
    """Turn IPython's `%magic` and `!shell` lines into Python, keeping the line numbers."""
    try:
        ast.parse(source)
    except SyntaxError:
        from IPython.core.inputtransformer2 import TransformerManager

        body = re.sub(r"\A\s*%%(time|timeit|capture|prun)\b", "#", source)
        return str(TransformerManager().transform_cell(body))
    return source


@lru_cache(maxsize=512)
def parse(source: str) -> list[ast.stmt]:
    """The statements of a cell; none if it does not compile."""
    try:
        return ast.parse(to_python(source)).body
    except _UNREADABLE:
        return []


def binds(node: ast.AST) -> set[str]:
    """The global names that a statement sets, or sets a part of."""
    if isinstance(node, _DEFINITION):
        return {node.name}
    if isinstance(node, _IMPORT):
        return {(alias.asname or alias.name).partition(".")[0] for alias in node.names}
    if isinstance(getattr(node, "ctx", None), ast.Store):
        while isinstance(node, ast.Subscript | ast.Attribute):
            node = node.value
        if isinstance(node, ast.Name):
            return {node.id}
    if isinstance(node, ast.comprehension):
        return set()
    return {name for child in ast.iter_child_nodes(node) for name in binds(child)}


def _reads(node: ast.stmt) -> set[str]:
    def names(table: symtable.SymbolTable) -> Iterator[str]:
        symbols = table.get_symbols()
        yield from (s.get_name() for s in symbols if s.is_global() and s.is_referenced())
        for child in table.get_children():
            yield from names(child)

    try:
        return set(names(symtable.symtable(ast.unparse(node), "<cell>", "exec")))
    except SyntaxError:  # it will fail when it is run, with a better message
        return set()


def is_stub(node: ast.stmt) -> bool:
    """Whether a function or class is still as it was handed out: it raises and never returns."""
    inside = list(ast.walk(node))
    raises = any(isinstance(n, ast.Raise) and "NotImplementedError" in ast.dump(n) for n in inside)
    return raises and not any(isinstance(n, ast.Return) for n in inside)


def _is_literal(node: ast.stmt) -> bool:
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    try:
        ast.literal_eval(node.value)
    except (ValueError, TypeError):
        return False
    return True


def _is_answer(node: ast.stmt, exercises: set[str]) -> bool:
    return isinstance(node, _DEFINITION) and node.name in exercises


def _statements(notebook: Notebook, out: Definitions) -> Iterator[_Found]:
    for number, cell in enumerate(notebook.cells, 1):
        if not cell.is_code or cell.role is Role.TEST:
            continue
        name = f"cell {number}" if cell.role is Role.ADDED else cell.name
        try:
            source = to_python(cell.source)
            body = parse(source) or ast.parse(source).body
        except _UNREADABLE as error:
            out.broken[name] = f"{type(error).__name__}: {error}".replace("<unknown>, ", "")
            continue
        for index, node in enumerate(body):
            if cell.role is Role.DEMO and not isinstance(node, _IMPORT):
                continue
            may_be_magic = "get_ipython()" in source and not isinstance(node, _DEFINITION)
            if may_be_magic and "get_ipython()" in ast.unparse(node):
                out.notes.append("skipped a % or ! command")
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
        if is_ours or (f.role is Role.ADDED and isinstance(f.node, _IMPORT)):
            kept.add(f)
        elif binds(f.node) & owned:
            continue
        elif isinstance(f.node, _DEFINITION):
            kept.add(f)
        elif f.role is Role.DEMO or not binds(f.node) & set(dir(builtins)):
            (kept if _is_literal(f.node) else spare).add(f)
    # Only what the answers reach, so that a scratch function cannot pull in a scratch run.
    helpers = spare | {f for f in kept if f.role is Role.ADDED}
    while reached and spare:
        names = _reads(reached.pop())
        wanted = {f for f in helpers if binds(f.node) & names}
        kept, helpers = kept | wanted, helpers - wanted
        reached += [f.node for f in wanted]

    # Added imports go first: there they serve every cell, and cannot replace anything.
    first = [f for f in found if f.role in (Role.ADDED, Role.DEMO) and isinstance(f.node, _IMPORT)]
    statements = [f.statement for f in dict.fromkeys(first + found) if f in kept]
    return Definitions(statements, out.broken, list(dict.fromkeys(out.notes)), out.conflicts)
