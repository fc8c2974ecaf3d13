"""`assignment2 check`: the public checks on a student's saved notebooks, with a table."""

from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Column, Table

from assignment2.checks.core import NOT_STARTED
from assignment2.definitions import definitions, locate
from assignment2.kernel import CannotRun, Kernel
from assignment2.notebooks import (
    Notebook,
    exercise_of,
    grading,
    has_tag,
    is_blank,
    read_notebook,
    role,
)
from assignment2.problems import BadInput
from assignment2.running import Run, Timing, needs

#: Longer than the limits at grading, because laptops vary more than servers do.
_AT_HOME = Timing(test=60, slow=900)
#: Exercise, result, points that pass (None if a check cannot tell), and points.
_Row = tuple[str, str, float | None, float]


def find_notebooks(folder: Path) -> list[Path]:
    """The numbered notebooks in a folder or, as in a checkout, one level down."""
    found = list(folder.glob("[0-9]*.ipynb")) or list(folder.glob("[!.]*/[0-9]*.ipynb"))
    if not found:
        raise BadInput(f"{folder.resolve()} has no notebooks. Run this where 1_word2vec.ipynb is.")
    return sorted(found, key=lambda path: path.name)


def _with_earlier(path: Path) -> dict[str, Notebook]:
    notebooks = {path.stem: read_notebook(path)}
    for name in needs(notebooks[path.stem]):
        earlier = locate(f"{name}.ipynb", path.parent)
        if earlier.name < path.name:
            notebooks |= _with_earlier(earlier)
    return notebooks


def _rows(path: Path, notebooks: dict[str, Notebook]) -> list[_Row]:
    """A row for each graded cell, printing each failure."""
    notebook = notebooks[path.stem]
    rows: list[_Row] = []
    conflicts = definitions(notebook).conflicts
    with Kernel(path.parent) as kernel:
        run = Run(kernel, notebooks, _AT_HOME)
        for cell in notebook["cells"]:
            exercise, points = exercise_of(cell), float(grading(cell).get("points", 0))
            if role(cell) == "written":
                rows.append((exercise, "blank" if is_blank(cell) else "written", None, points))
            elif role(cell) == "test":
                if has_tag(cell, "slow"):
                    print(f"{exercise}: this can take a minute…", flush=True)
                outcome = run.test(path.stem, cell)
                if has_tag(cell, "slow") and outcome.share == 1:
                    print(kernel.call(_AT_HOME.test, "last_printed"))
                result = "passes" if outcome.share == 1 else "fails"
                if NOT_STARTED in outcome.kinds:
                    result = "not started"
                elif outcome.share < 1:
                    print(outcome.diagnosis, end="\n\n")
                elif has_tag(cell, "form"):
                    rows.append((exercise, "answered", None, points))
                    continue
                if exercise in conflicts:
                    print(f"✗ {exercise} is defined twice, differently. Delete one.\n")
                    result = "two answers"
                rows.append((exercise, result, round(outcome.share * points, 2), points))
        for cell_name, fault in run.faults.get(path.stem, {}).items():
            print(f"note: {path.name}, {cell_name}: {fault}")
    if not rows:
        raise BadInput(f"{path} has no check cells. Copy your answers into a fresh copy of it.")
    return rows


def check_notebooks(paths: Sequence[Path]) -> bool:
    """Whether every public check passes. A bonus exercise that is not started does not count."""
    numbers = (Column(title, justify="right") for title in ("passing", "of"))
    table = Table("notebook", "exercise", "result", *numbers, box=None)
    totals = {False: [0.0, 0.0, 0.0], True: [0.0, 0.0, 0.0]}
    passed = True
    for path, notebooks in [(path, _with_earlier(path)) for path in paths]:
        bonus = notebooks[path.stem]["bonus"]
        try:
            rows = _rows(path, notebooks)
        except CannotRun as error:
            raise BadInput(str(error)) from None
        for i, (exercise, result, earned, points) in enumerate(rows):
            shown = "?" if earned is None else f"{earned:g}"
            table.add_row(path.stem * (i == 0), exercise, result, shown, f"{points:g}")
            totals[bonus][0] += earned or 0
            totals[bonus][1 if earned is not None else 2] += points
            passed &= result not in ("fails", "two answers") and (bonus or result != "not started")
    Console(markup=False, highlight=False).print(table)
    for bonus, (earned, checked, unchecked) in totals.items():
        if checked + unchecked:
            print(
                f"{'Bonus' if bonus else 'Total'}: {earned:g} of the {checked:g} points that can "
                f"be checked here. {unchecked:g} more (?) are marked after you hand in."
            )
    return passed
