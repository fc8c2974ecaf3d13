"""The `drop` setting: leaving exercises and notebooks out of a course.

A dropped exercise's model answer is given to students if code that remains uses it, or if it has a
tag such as `for:softmax` that names an exercise which remains. The first of these is read from the
code, so that an instructor's own notebooks need no tags for it, and a forgotten tag cannot break
the later work.
"""

import ast
import re
from collections.abc import Collection, Iterator
from itertools import takewhile

from assignment2.notebook.notebooks import Cell, Notebook, Role, SourceNotebooks, gate_notebooks_for
from assignment2.notebook.statements import parse, statements_of
from grader.course.regions import as_answered

_OF_AN_EXERCISE = (Role.ANSWER, Role.TEST, Role.WRITTEN)
#: The points in a heading, such as "(2 points)", once the placeholder is filled in.
POINTS = r"\([\d.]+ points?\)"
_GIVEN = "Your course gives you this answer."
_ONLY_READ = "You need only read this exercise: its answer is under it."


def exercises_in(source_notebook: Notebook) -> set[str]:
    return {cell.exercise for cell in source_notebook.having(Role.TEST, Role.WRITTEN)}


def given_in(source_notebooks: SourceNotebooks) -> list[str]:
    """List the dropped exercises whose model answers students get."""
    cells = (cell for notebook in source_notebooks.values() for cell in notebook.cells)
    return [cell.id.removeprefix("given_") for cell in cells if _GIVEN in cell.source]


def _points(exercise: str) -> str:
    """Return the placeholder for an exercise's points, which marks the heading of its section."""
    return f"{{{{points:{exercise}}}}}"


def _needed_by(cell: Cell) -> set[str]:
    """Return the exercises that the cell's `for:` tags name."""
    return {tag.removeprefix("for:") for tag in cell.tags if tag.startswith("for:")}


def _is_only_for(cell: Cell, exercises: set[str]) -> bool:
    """True if the cell has `for:` tags, and they all name exercises in this set."""
    return bool(_needed_by(cell)) and _needed_by(cell) <= exercises


def section(notebook: Notebook, exercise: str) -> list[Cell]:
    """Return an exercise's cells, from the text that has its points to its last demonstration."""
    cells = notebook.cells
    own = [i for i, c in enumerate(cells) if c.role in _OF_AN_EXERCISE and c.exercise == exercise]
    above = [*takewhile(lambda i: cells[i].role not in _OF_AN_EXERCISE, range(own[0] - 1, 0, -1))]
    texts = [i for i in above if cells[i].role is Role.TEXT]
    has_points = re.compile(rf"{re.escape(_points(exercise))}|{POINTS}")
    start = next((i for i in texts if has_points.search(cells[i].source)), None)
    if start is None:
        start = own[0] - 1 if own[0] - 1 in texts else own[0]
    inside = cells[start : own[-1] + 1]
    inside = [c for c in inside if c.role not in _OF_AN_EXERCISE or c.exercise == exercise]
    return [*inside, *takewhile(lambda cell: cell.role is Role.DEMO, cells[own[-1] + 1 :])]


def _background(cell: Cell, exercise: str) -> str:
    """Return a cell's text above the exercise's heading, or all of it if it asks another too."""
    if "{{points:" in cell.source.replace(_points(exercise), ""):
        return cell.source
    heading = re.search(rf"(?m)^#+ .*{re.escape(_points(exercise))}", cell.source)
    return cell.source[: heading.start()].rstrip() if heading else ""


def _still_used(notebook: Notebook, leaving: Collection[str], loaded: set[str]) -> set[str]:
    """Return the ids in `leaving` of cells that define a name which the remaining code reads.

    `loaded` has the names that later notebooks take from this one.
    """
    needed, used = set(loaded), set()
    for cell in (cell for cell in reversed(notebook.cells) if cell.is_code):
        statements = statements_of(cell.id, cell.source)
        if cell.id in leaving:
            if not any(statement.sets & needed for statement in statements):
                continue
            used.add(cell.id)
        for statement in reversed(statements):
            needed = (needed - statement.sets) | statement.reads
    return used


def _as_given(cell: Cell) -> Cell:
    """Return a cell as students get it when their course gives them its exercise's answer.

    An answer gets a new id, so that a student's own from an earlier handout is not taken for it.
    """
    if cell.role is Role.TEST:
        cell.nbgrader["points"] = 0
    if cell.role not in (Role.ANSWER, Role.WRITTEN):
        return cell
    said = f"# {_GIVEN}\n" if cell.is_code else f"**{_GIVEN}**\n\n"
    metadata = {"tags": [Role.SETUP.value] if cell.is_code else []}
    source = said + as_answered(cell.source).rstrip()
    return cell | {"id": f"given_{cell.id}"[:64], "source": source, "metadata": metadata}


def _without_exercises(notebook: Notebook, gone: set[str], loaded: set[str]) -> Iterator[Cell]:
    """Yield the cells that remain of a notebook when the exercises in `gone` are dropped."""
    needless = [c for c in notebook.having(Role.SETUP, Role.DEMO) if _is_only_for(c, gone)]
    notebook = notebook | {"cells": [cell for cell in notebook.cells if cell not in needless]}
    sections = {exercise: section(notebook, exercise) for exercise in exercises_in(notebook) & gone}
    exercise_of = {cell.id: exercise for exercise, cells in sections.items() for cell in cells}
    dropped = [cell for cell in notebook.having(*_OF_AN_EXERCISE) if cell.exercise in gone]
    tests = {cell.id for cell in dropped if cell.role is Role.TEST}
    given = {cell.exercise for cell in dropped if _needed_by(cell) - gone}
    while True:  # the demonstrations of an answer that is given may need another answer
        leaving = tests | {id for id, exercise in exercise_of.items() if exercise not in given}
        leaving -= _still_used(notebook, leaving, loaded)
        if not (more := {cell.exercise for cell in dropped if cell.id not in leaving} - given):
            break
        given |= more
    still_run = {cell.exercise for cell in dropped if cell.id in tests - leaving}
    for cell in notebook.cells:
        exercise = exercise_of.get(cell.id, "")
        if cell.role is Role.TEXT and _is_only_for(cell, gone - given):
            continue
        if cell.id not in leaving:
            if exercise not in still_run:
                heading = rf"(?m)^#+ .*{re.escape(_points(exercise))}.*"
                cell.source = re.sub(heading, rf"\g<0>\n\n*{_ONLY_READ}*", cell.source)
            label = "no points" if exercise in still_run else "given"
            cell.source = cell.source.replace(_points(exercise), label)
            yield _as_given(cell) if exercise else cell
        elif cell.role is Role.TEXT and (text := _background(cell, exercise)):
            yield cell | {"source": text}


def _remains_of_dropped(notebook: Notebook, gone: set[str], loaded: set[str]) -> list[Cell]:
    """Return what is left of a dropped notebook: the answers that others load, and their text."""
    asked = {cell.id for e in exercises_in(notebook) for cell in section(notebook, e)}
    head = {c.id for c in takewhile(lambda c: c.id not in asked, notebook.cells) if c.is_code}
    said = "Your course gives you these answers. A later notebook loads them, so keep this file"
    heading = "".join(re.findall(r"\A# .*\n?", notebook.cells[0].source))
    title = Cell.new("about_the_answers", "markdown", f"{heading}\n{said} beside the others.")
    cells = [title, *(c for c in notebook.cells if c.id in asked | head or c.role is Role.SETUP)]
    cells = [cell for cell in cells if "first" not in cell.tags]
    cells = list(_without_exercises(notebook | {"cells": cells}, gone, loaded))
    is_run = any(cell.role is Role.TEST for cell in cells)
    title.source += " Read it, and run it once." if is_run else " Read it; you write nothing here."
    return cells if is_run or any(c.is_code and _GIVEN in c.source for c in cells) else []


def _names_loaded_from(name: str, earlier: Notebook, later: SourceNotebooks) -> set[str]:
    """Return the names that later notebooks may take from an earlier one, as in `two.dropout`.

    A later test that trains reads the parser that a gate saves, so it needs that gate too.
    """
    loaded = set()
    for other, notebook in later.items():
        if name in notebook.needs():
            cells = notebook.having(Role.SETUP, Role.ANSWER, Role.TEST)
            nodes = (n for cell in cells for top in parse(cell.source) for n in ast.walk(top))
            loaded |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        if name in gate_notebooks_for([other], later | {name: earlier}):
            gates = earlier.tagged("gate")
            loaded.update(*(s.sets for c in gates for s in statements_of(c.id, c.source)))
    return loaded


def _move_first_and_last(dropped: list[Notebook], kept: SourceNotebooks, gone: set[str]) -> None:
    """Move the dropped notebooks' cells tagged `first` and `last` to the notebooks that remain."""
    required = [each for each in kept.values() if exercises_in(each) and not each.bonus]
    cells = [cell for notebook in dropped for cell in notebook.cells if required]
    cells = [cell for cell in cells if not _is_only_for(cell, gone)]
    for cell in (cell for cell in reversed(cells) if "first" in cell.tags):
        required[0].cells.insert(1, cell)
    for cell in (cell for cell in cells if "last" in cell.tags):
        required[-1].cells = [*(c for c in required[-1].cells if c.id != cell.id), cell]


def apply_drop(source_notebooks: SourceNotebooks, names: Collection[str]) -> SourceNotebooks:
    """Return the notebooks without these exercises and notebooks. Their cells change in place."""
    dropped = [notebook for name, notebook in source_notebooks.items() if name in names]
    gone, kept = set(names).union(*map(exercises_in, dropped)), SourceNotebooks()
    for name, notebook in reversed(source_notebooks.items()):
        loaded = _names_loaded_from(name, notebook, kept) if gone else set()
        if name in names:
            cells = _remains_of_dropped(notebook, gone, loaded)
        elif exercises_in(notebook) & gone:
            cells = list(_without_exercises(notebook, gone, loaded))
        else:
            cells = notebook.cells
        if cells:
            kept = {name: notebook | {"cells": cells}} | kept
    _move_first_and_last(dropped, kept, gone)
    return kept
