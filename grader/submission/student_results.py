"""The saved outputs that a TA sees beside a written answer, and the student's note on help used."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from assignment2.notebook.copies import Submission, read_notebook_bytes
from assignment2.notebook.files import HandedIn
from assignment2.notebook.matching import likeness
from assignment2.notebook.notebooks import Cell, Notebook, Role, SourceNotebooks
from grader.course.handout_history import lines_of
from grader.submission.extras import HELP_CELL, ExtraMaterial, Style
from grader.submission.outputs import saved_outputs
from grader.submission.pictures import embed

#: A progress bar draws over itself, and rubs itself out when it ends.
_DRAWN_OVER = re.compile(r"(?m)^.*\r(?!$)")


def cells_shown_beside(source_notebooks: SourceNotebooks) -> dict[str, list[str]]:
    """Return, for each written question, the ids of the cells that its `beside:` tags name."""
    return {
        cell.id: [tag.removeprefix("beside:") for tag in cell.tags if tag.startswith("beside:")]
        for notebook in source_notebooks.values()
        for cell in notebook.having(Role.WRITTEN)
    }


def _copies(ours: Cell, source_notebook: Notebook, cells: Sequence[Cell]) -> list[int]:
    """Return the indices of the student's copies of a cell, and of code cells added under those."""
    known = {mark for cell in source_notebook.cells for mark in (cell.id, cell.public)}

    def is_added(i: int) -> bool:
        return known.isdisjoint([cells[i].name, cells[i].source])

    found = []
    for i, cell in enumerate(cells):
        is_like = cell.name not in known and likeness(cell, ours)
        if cell.name == ours.id or is_like:
            found += [i, *takewhile(is_added, range(i + 1, len(cells)))]
    return [i for i in dict.fromkeys(found) if cells[i].is_code]


def _shown(
    file: str, content: bytes, ours: Cell, source_notebook: Notebook
) -> Iterator[ExtraMaterial]:
    """Yield the saved outputs of the student's copies of a cell, with any changed code."""
    cells, outputs = read_notebook_bytes(file, content).cells, list(saved_outputs(content))
    for i in (i for i in _copies(ours, source_notebook, cells) if outputs[i]):
        if not lines_of([cells[i].source]) <= lines_of([ours.source]):
            yield ExtraMaterial(file, text=cells[i].source, style=Style.CODE)
        for text, pictures in outputs[i]:
            if pictures:
                yield ExtraMaterial(file, "", pictures[0].markdown, Style.MARKDOWN, pictures)
            elif text.lstrip().startswith(('<img src="data:', "|")):  # a drawing, or a table
                markdown, pictures = embed(text, {}, {})
                yield ExtraMaterial(file, "", markdown, Style.MARKDOWN, pictures)
            elif text := _DRAWN_OVER.sub("", text).strip():
                yield ExtraMaterial(file, text=text)


def saved_runs(
    source_notebooks: SourceNotebooks, handed: HandedIn, work: Submission
) -> dict[str, list[ExtraMaterial]]:
    """Return the student's saved outputs for each cell that a `beside:` tag names, by cell id."""
    wanted, saved = {id for ids in cells_shown_beside(source_notebooks).values() for id in ids}, {}
    for name, source_notebook in source_notebooks.items():
        for cell in (cell for cell in source_notebook.cells if cell.id in wanted):
            file = work.files.get(name)
            saved[cell.id] = (
                [*_shown(file, handed.notebooks[file], cell, source_notebook)] if file else []
            )
    return saved


def help_used(handed: HandedIn, work: Submission) -> str:
    """Return the text of the cell on what help a student used, with the handout's prompt."""
    notebooks = (read_notebook_bytes(file, handed.notebooks[file]) for file in work.files.values())
    return "\n\n".join(c.source for n in notebooks for c in n.cells if c.name == HELP_CELL)
