"""Deciding whether each statement of a test runs in the judge or in the kernel.

Only the source notebooks decide this, never a student's. A test runs in the judge. The exceptions
are the public part of a test that trains, which is too slow to run call by call, and a statement
that the model answer cannot pass in the judge.
"""

import ast
import hmac
import re
from dataclasses import dataclass, replace

from assignment2.notebook.notebooks import Cell, Notebook, Role, hidden_lines
from assignment2.notebook.statements import (
    IMPORT,
    Statement,
    dependencies_of,
    span,
    statements_of,
    to_python,
)


@dataclass(frozen=True)
class Placement:
    """The exceptions that a test needs for the model answer to pass it in the judge."""

    #: True if the test uses the attributes or methods of one of the student's objects.
    uses_attributes: bool = False
    #: The statements that fail in the judge even so, by their number in the test.
    unjudged: frozenset[int] = frozenset()


def is_scored_by_trees(test: Cell) -> bool:
    return "gate" in test.tags or "challenge" in test.tags


def _statements(cell: Cell, source: str | None = None) -> list[Statement]:
    name = "test" if cell.role is Role.TEST else cell.id
    return statements_of(name, to_python(cell.source if source is None else source))


class SourceTest:
    """A test cell, in the source notebook that has the model answers."""

    def __init__(self, notebook: Notebook, cell: Cell) -> None:
        self.cell, self.hidden_lines = cell, hidden_lines(cell.source)
        self.trains, self.statements = "slow" in cell.tags, _statements(cell)
        above = notebook.cells[: [c.id for c in notebook.cells].index(cell.id)]
        self._above = [(c, s) for c in above if c.is_code for s in _statements(c)]
        ours = (s for _, s in self._above if s.code.startswith("from assignment2.checks import"))
        self._checks = {name for statement in ours for name in statement.sets}
        # Only these names are taken from the kernel.
        answers = [s for cell in notebook.having(Role.ANSWER) for s in _statements(cell)]
        names = {name for s in answers if not isinstance(s.node, IMPORT) for name in s.sets}
        self.answers = sorted(names | {cell.id for cell in notebook.having(Role.ANSWER)})

    def _calls_our_check(self, statement: Statement) -> bool:
        match statement.node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(module)))):
                return module in self._checks
        return False

    @property
    def is_custom(self) -> bool:
        """True if the judge would run code other than calls to our checks, so it needs a trial."""
        others = (s for s in self.for_the_judge(Placement()) if not self._calls_our_check(s))
        return not is_scored_by_trees(self.cell) and any(s.sets != {"_right"} for s in others)

    def set_up(self) -> list[Statement]:
        """Return the statements that the judge runs before this test.

        They are the set-up above it, and any import or statement of an earlier test that it needs.
        """
        free, bound = set[str](), set[str]()
        for statement in self.statements:
            free, bound = free | (statement.reads - bound), bound | statement.sets
        is_quick_test = {
            c.id for c, _ in self._above if c.role is Role.TEST and "slow" not in c.tags
        }
        offered = [
            (cell, s)
            for cell, s in self._above
            if cell.role is Role.SETUP or cell.id in is_quick_test or isinstance(s.node, IMPORT)
        ]
        used = set(dependencies_of([s for _, s in offered], free - set(self.answers)))
        return [s for cell, s in offered if cell.role is Role.SETUP or s in used]

    def for_the_kernel(self, placement: Placement) -> list[Statement]:
        """Return the statements to run in the kernel.

        They never include a hidden line, or the gate's own comparison, which needs dev's trees.
        """
        if not self.trains and not placement.unjudged:
            return []
        public = (
            s for s in _statements(self.cell, self.cell.public) if not self._calls_our_check(s)
        )
        is_gate = "gate" in self.cell.tags
        return [
            s for s in public if not (is_gate and type(s.node) is ast.Assert and "GATE" in s.reads)
        ]

    def for_the_judge(self, placement: Placement) -> list[Statement]:
        return [
            s
            for s in self.statements
            if s.index not in placement.unjudged
            and (not self.trains or s.touches(self.hidden_lines) or self._calls_our_check(s))
        ]

    def hidden_but_unjudged(self, placement: Placement) -> list[Statement]:
        """Return the hidden statements that cannot run in the judge, and so never run."""
        skipped = (s for s in self.statements if s.index in placement.unjudged)
        return [statement for statement in skipped if statement.touches(self.hidden_lines)]

    def names_from_the_kernel(self, statement: Statement) -> list[str]:
        """Return the names that a statement in the judge needs from the test's kernel part."""
        left = (s.sets for s in self.for_the_kernel(Placement()) if not isinstance(s.node, IMPORT))
        return sorted(statement.reads & set().union(*left))

    def with_secret_seed(self, statement: Statement, secret: str) -> Statement:
        """Replace the seed in a hidden call of our check with one made from the course's secret.

        Students have our checks, so with the written seed they could generate the hidden cases.
        """
        if not (self._calls_our_check(statement) and statement.touches(self.hidden_lines)):
            return statement

        def seed(found: re.Match[str]) -> str:
            about = f"{self.cell.id} {found[1]}".encode()
            return f"seed={int.from_bytes(hmac.digest(secret.encode(), about, 'sha256')[:7])}"

        lines = statement.source.split("\n")
        for number in span(statement.node):
            lines[number] = re.sub(r"\bseed *= *(\d+)", seed, lines[number])
        return replace(statement, source="\n".join(lines))
