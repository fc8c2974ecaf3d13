"""`assignment2 check`: the public checks on a student's saved notebooks, with a table."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Column, Table

from assignment2.checks.core import Kind
from assignment2.exceptions import BadInput
from assignment2.runtime.answers import locate
from assignment2.runtime.definitions import definitions
from assignment2.runtime.kernel import Kernel
from assignment2.runtime.notebooks import Cell, Notebook, Role, read_notebook, with_needed
from assignment2.runtime.outcomes import Run, Timing

#: Longer than the limits at grading, because laptops vary more than servers do.
_AT_HOME = Timing(test=60, slow=900)


class _State(StrEnum):
    PASSES = "passes"
    FAILS = "fails"
    NOT_STARTED = "not started"
    TWO_ANSWERS = "two answers"
    ANSWERED = "answered"
    WRITTEN = "written"
    BLANK = "blank"


class _Row(NamedTuple):
    state: _State
    points: float
    #: None if a check cannot tell.
    earned: float | None = None


def find_notebooks(folder: Path) -> list[Path]:
    """The numbered notebooks in a folder or, as in a checkout, one level down."""
    found = list(folder.glob("[0-9]*.ipynb")) or list(folder.glob("[!.]*/[0-9]*.ipynb"))
    if not found:
        raise BadInput(f"{folder.resolve()} has no notebooks. Run this where 1_word2vec.ipynb is.")
    return sorted(found, key=lambda path: path.name)


def _test(run: Run, name: str, cell: Cell) -> _Row:
    """Run one test, printing its failure."""
    points, is_slow = cell.nbgrader.get("points", 0), "slow" in cell.tags
    if is_slow:
        print(f"{cell.exercise}: this can take a minute…", flush=True)
    outcome, state = run.test(name, cell), _State.PASSES
    if Kind.NOT_STARTED in outcome.kinds:
        state = _State.NOT_STARTED
    elif outcome.share < 1:
        state = _State.FAILS
        print(outcome.diagnosis, end="\n\n")
    elif "form" in cell.tags:
        return _Row(_State.ANSWERED, points)
    elif is_slow:
        print(run.kernel.call(_AT_HOME.test, "last_printed"))
    if cell.exercise in definitions(run.notebooks[name]).conflicts:
        print(f"✗ {cell.exercise} is defined twice, differently. Delete one.\n")
        state = _State.TWO_ANSWERS
    return _Row(state, points, round(outcome.share * points, 2))


def _rows(path: Path, notebook: Notebook) -> dict[str, _Row]:
    def find(name: str) -> Notebook | None:
        other = locate(f"{name}.ipynb", path.parent)
        return read_notebook(other) if name < path.stem else {path.stem: notebook}.get(name)

    rows = {}
    with Kernel(path.parent) as kernel:
        run = Run(kernel, with_needed(path.stem, find), _AT_HOME)
        for cell in notebook.having(Role.WRITTEN, Role.TEST):
            state = _State.BLANK if cell.is_blank else _State.WRITTEN
            written = _Row(state, cell.nbgrader.get("points", 0))
            rows[cell.exercise] = _test(run, path.stem, cell) if cell.is_code else written
    for cell_name, fault in run.faults.get(path.stem, {}).items():
        print(f"note: {path.name}, {cell_name}: {fault}")
    if not rows:
        raise BadInput(f"{path} has no check cells. Copy your answers into a fresh copy of it.")
    return rows


def check_notebooks(paths: Sequence[Path]) -> bool:
    """Whether every public check passes. A bonus exercise that is not started does not count."""
    numbers = (Column(title, justify="right") for title in ("passing", "of"))
    table = Table("notebook", "exercise", "result", *numbers, box=None)
    parts: dict[str, list[_Row]] = {"Total": [], "Bonus": []}
    for path, notebook in [(path, read_notebook(path)) for path in paths]:
        rows = _rows(path, notebook)
        parts["Bonus" if notebook.bonus else "Total"] += rows.values()
        for i, (exercise, row) in enumerate(rows.items()):
            earned = "?" if row.earned is None else f"{row.earned:g}"
            label = path.stem if i == 0 else ""
            table.add_row(label, exercise, row.state, earned, f"{row.points:g}")
    Console(markup=False, highlight=False).print(table)
    for title, part in parts.items():
        later = sum(row.points for row in part if row.earned is None)
        checked = sum(row.points for row in part) - later
        if checked + later:
            said = f"{title}: {sum(row.earned or 0 for row in part):g} of the {checked:g} points"
            print(f"{said} that can be checked here.", end=" ")
            print(f"{later:g} more (?) are marked after you hand in.")
    states = {row.state for part in parts.values() for row in part}
    is_started = all(row.state is not _State.NOT_STARTED for row in parts["Total"])
    return is_started and not states & {_State.FAILS, _State.TWO_ANSWERS}
