"""The rules for running a notebook's statements, shared by grading and `load_answers`.

Cells run once, from top to bottom, as in Jupyter. An error or a time limit ends that cell, and the
next cell runs.
"""

from assignment2.notebook.script import Script
from assignment2.notebook.statements import IMPORT, Statement, dependencies_of
from assignment2.running.names import Fault

#: CPU seconds for an import, or for a statement of the course's set-up.
SETUP_SECONDS = 180


class RunProgress:
    """Says which statements are to run and for how long, and remembers those that failed.

    A statement that an answer seems to need gets `needed` seconds. Any other is an experiment, and
    gets `other` seconds, or a tenth of that once experiments have used twice as much in all.
    """

    def __init__(self, script: Script, needed: float, other: float) -> None:
        self._needed_seconds, self._other_seconds, self._spare = needed, other, 2 * other
        self._needed = set(dependencies_of(script.own, script.answers))
        self._tried: set[Statement] = set()
        self.faults: dict[Statement, Fault] = {}

    def ended_by(self, statement: Statement) -> Statement | None:
        """Return the statement, at or above this one, at which its cell stopped, or None."""
        above = (s for s in self.faults if s.cell == statement.cell and s.index <= statement.index)
        return next((s for s in above if not s.provided and not statement.provided), None)

    def is_skipped(self, statement: Statement) -> bool:
        """True if this statement must not run, because its cell stopped at or above it.

        After a crash, a statement that raised an error does run again, for the effects that it had
        before the error.
        """
        end = self.ended_by(statement)
        return end is not None and (end != statement or self.faults[end].is_left_out)

    def seconds_for(self, statement: Statement) -> float:
        """Return a statement's time limit, in CPU seconds."""
        if not statement.is_own or isinstance(statement.node, IMPORT):
            return SETUP_SECONDS if statement.provided else max(self._needed_seconds, 30)
        if statement in self._needed or statement in self._tried:
            return self._needed_seconds
        return min(self._other_seconds, max(self._spare, self._other_seconds / 10))

    def note(self, statement: Statement, fault: Fault | None, seconds: float) -> None:
        """Record that a statement has run, how long it took, and any fault."""
        if statement.is_own and statement not in self._needed and statement not in self._tried:
            self._spare -= seconds
        self._tried.add(statement)
        if fault:
            self.faults[statement] = fault

    def cell_faults(self) -> dict[str, str]:
        """Return the first fault in each cell, by the cell's name."""
        return {s.cell: fault.text for s, fault in reversed(self.faults.items())}
