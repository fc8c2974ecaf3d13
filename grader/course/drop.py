"""Leaving exercises and notebooks out. A model answer is given only if what remains needs it."""

import ast
import re
from collections.abc import Collection, Iterator
from itertools import takewhile

from assignment2.notebook.notebooks import Cell, Notebook, Role, SourceNotebooks, gates_behind
from assignment2.notebook.statements import parse, statements_of
from grader.course.regions import as_answered

_OF_AN_EXERCISE = (Role.ANSWER, Role.TEST, Role.WRITTEN)
#: As a heading has them, once they are filled in.
POINTS = r"\([\d.]+ points?\)"
_GIVEN = "Your course gives you this answer."
_ONLY_READ = "You need only read this exercise: its answer is under it."


def exercises_in(source_notebook: Notebook) -> set[str]:
    return {cell.exercise for cell in source_notebook.having(Role.TEST, Role.WRITTEN)}


def given_in(source_notebooks: SourceNotebooks) -> list[str]:
    """The dropped exercises whose model answers students get."""
    cells = (
        cell for source_notebook in source_notebooks.values() for cell in source_notebook.cells
    )
    return [cell.id.removeprefix("given_") for cell in cells if _GIVEN in cell.source]


def _points(exercise: str) -> str:
    return f"{{{{points:{exercise}}}}}"


def _is_for(cell: Cell) -> set[str]:
    """The exercises that a tag such as `for:softmax` says need it."""
    return {tag.removeprefix("for:") for tag in cell.tags if tag.startswith("for:")}


def _is_needless_code(cell: Cell, gone: set[str]) -> bool:
    return cell.role in (Role.SETUP, Role.DEMO) and bool(_is_for(cell)) and _is_for(cell) <= gone


def section(source_notebook: Notebook, exercise: str) -> list[Cell]:
    """From the text that has its points to its last cell, and the demonstrations under that."""
    cells = source_notebook.cells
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
    """What a text says before the exercise's own heading. All of it, if it asks another too."""
    if "{{points:" in cell.source.replace(_points(exercise), ""):
        return cell.source
    heading = re.search(rf"(?m)^#+ .*{re.escape(_points(exercise))}", cell.source)
    return cell.source[: heading.start()].rstrip() if heading else ""


def _in_use(source_notebook: Notebook, leaving: Collection[str], wanted: set[str]) -> set[str]:
    """The `leaving` cells that make a name which is `wanted`, or which later code reads."""
    live, used = set(wanted), set()
    for cell in (cell for cell in reversed(source_notebook.cells) if cell.is_code):
        statements = statements_of(cell.id, cell.source)
        if cell.id in leaving:
            if not any(statement.sets & live for statement in statements):
                continue
            used.add(cell.id)
        for statement in reversed(statements):
            live = (live - statement.sets) | statement.reads
    return used


def _as_given(cell: Cell) -> Cell:
    """It gets a new id, so that an answer from an earlier handout is not taken for a copy of it."""
    if cell.role is Role.TEST:
        cell.nbgrader["points"] = 0
    if cell.role not in (Role.ANSWER, Role.WRITTEN):
        return cell
    said = f"# {_GIVEN}\n" if cell.is_code else f"**{_GIVEN}**\n\n"
    metadata = {"tags": [Role.SETUP.value] if cell.is_code else []}
    source = said + as_answered(cell.source).rstrip()
    return cell | {"id": f"given_{cell.id}"[:64], "source": source, "metadata": metadata}


def _without_exercises(
    source_notebook: Notebook, gone: set[str], wanted: set[str]
) -> Iterator[Cell]:
    source_notebook = source_notebook | {
        "cells": [c for c in source_notebook.cells if not _is_needless_code(c, gone)]
    }
    sections = {
        exercise: section(source_notebook, exercise)
        for exercise in exercises_in(source_notebook) & gone
    }
    exercise_of = {cell.id: exercise for exercise, cells in sections.items() for cell in cells}
    answers = [cell for cell in source_notebook.having(*_OF_AN_EXERCISE) if cell.exercise in gone]
    tests = {cell.id for cell in answers if cell.role is Role.TEST}
    given = {cell.exercise for cell in answers if _is_for(cell) - gone}
    while True:  # the demonstrations of one that is given may need another
        leaving = tests | {id for id, exercise in exercise_of.items() if exercise not in given}
        leaving -= _in_use(source_notebook, leaving, wanted)
        if not (more := {cell.exercise for cell in answers if cell.id not in leaving} - given):
            break
        given |= more
    for cell in source_notebook.cells:
        exercise = exercise_of.get(cell.id, "")
        if cell.role is Role.TEXT and _is_for(cell) and _is_for(cell) <= gone - given:
            continue
        if cell.id not in leaving:
            is_run = exercise in (c.exercise for c in answers if c.id in tests - leaving)
            if not is_run:
                heading = rf"(?m)^#+ .*{re.escape(_points(exercise))}.*"
                cell.source = re.sub(heading, rf"\g<0>\n\n*{_ONLY_READ}*", cell.source)
            cell.source = cell.source.replace(_points(exercise), "no points" if is_run else "given")
            yield _as_given(cell) if exercise else cell
        elif cell.role is Role.TEXT and (text := _background(cell, exercise)):
            yield cell | {"source": text}


def _what_others_load(source_notebook: Notebook, gone: set[str], wanted: set[str]) -> list[Cell]:
    """All that is left of a notebook that is dropped: some answers, and their text."""
    asked = {cell.id for e in exercises_in(source_notebook) for cell in section(source_notebook, e)}
    head = {
        cell.id
        for cell in takewhile(lambda c: c.id not in asked, source_notebook.cells)
        if cell.is_code
    }
    said = "Your course gives you these answers. A later notebook loads them, so keep this file"
    heading = "".join(re.findall(r"\A# .*\n?", source_notebook.cells[0].source))
    title = Cell.new("about_the_answers", "markdown", f"{heading}\n{said} beside the others.")
    cells = [
        title,
        *(c for c in source_notebook.cells if c.id in asked | head or c.role is Role.SETUP),
    ]
    cells = [cell for cell in cells if "first" not in cell.tags]
    cells = list(_without_exercises(source_notebook | {"cells": cells}, gone, wanted))
    is_run = any(cell.role is Role.TEST for cell in cells)
    title.source += " Read it, and run it once." if is_run else " Read it; you write nothing here."
    return cells if is_run or any(c.is_code and _GIVEN in c.source for c in cells) else []


def _wanted_from(name: str, source_notebook: Notebook, later: SourceNotebooks) -> set[str]:
    """The names that later notebooks take from it. One that trains reads what its gate saves."""
    wanted = set()
    for other, notebook in later.items():
        if name in notebook.needs():
            cells = notebook.having(Role.SETUP, Role.ANSWER, Role.TEST)
            nodes = (n for cell in cells for top in parse(cell.source) for n in ast.walk(top))
            wanted |= {node.attr for node in nodes if isinstance(node, ast.Attribute)}
        if name in gates_behind([other], later | {name: source_notebook}):
            gates = source_notebook.tagged("gate")
            wanted.update(*(s.sets for c in gates for s in statements_of(c.id, c.source)))
    return wanted


def _move_the_ends(dropped: list[Notebook], kept: SourceNotebooks, gone: set[str]) -> None:
    """Cells tagged `first` and `last` are about the whole assignment, so they are never dropped."""
    homes = [m for m in kept.values() if exercises_in(m) and not m.bonus]
    cells = [cell for source_notebook in dropped for cell in source_notebook.cells if homes]
    cells = [cell for cell in cells if not _is_for(cell) or _is_for(cell) - gone]
    for cell in (cell for cell in reversed(cells) if "first" in cell.tags):
        homes[0].cells.insert(1, cell)
    for cell in (cell for cell in cells if "last" in cell.tags):
        homes[-1].cells = [*(c for c in homes[-1].cells if c.id != cell.id), cell]


def without(source_notebooks: SourceNotebooks, names: Collection[str]) -> SourceNotebooks:
    """`names` are of exercises and notebooks. This changes the masters' cells."""
    dropped = [
        source_notebook for name, source_notebook in source_notebooks.items() if name in names
    ]
    gone, kept = set(names).union(*map(exercises_in, dropped)), SourceNotebooks()
    for name, source_notebook in reversed(source_notebooks.items()):
        wanted = _wanted_from(name, source_notebook, kept) if gone else set()
        if name in names:
            cells = _what_others_load(source_notebook, gone, wanted)
        elif exercises_in(source_notebook) & gone:
            cells = list(_without_exercises(source_notebook, gone, wanted))
        else:
            cells = source_notebook.cells
        if cells:
            kept = {name: source_notebook | {"cells": cells}} | kept
    _move_the_ends(dropped, kept, gone)
    return kept
