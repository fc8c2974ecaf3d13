"""The notebooks that a TA sees in Formgrader: answers, diagnoses and marking schemes."""

import re
from typing import Any

from assignment2.runtime.notebooks import Cell, Notebook, Role
from grader.execution.results import Result
from grader.masters import split_region

# The gradebook gives a bonus cell a maximum of 0, so Formgrader's "Full credit" would award 0.
# A bonus test's extra credit belongs to the autograder, and a regrade would overwrite an edit.
_BONUS_HELP = """**This notebook is extra credit.** Type a written mark in its *extra credit* box.
To change a test's points, use `grader override`.

<style>
.full-credit, .no-credit, .mark-graded, .nbgrader_cell span:has(> .score) { display: none }
.code_cell .extra-credit { pointer-events: none; background: #eee }
</style>"""


def as_text(markdown: str) -> str:
    """Formgrader renders Markdown unfiltered. Here HTML and links are made inert."""
    markdown = re.sub(r"<(?=[^\s=\d])", "< ", markdown)
    markdown = re.sub(r"\](?=:|\((?!attachment:[\w.% -]+\)))", "] ", markdown)
    commands = r"\\(href|style|class|cssId|require|unicode|mmlToken)"
    return re.sub(commands, r"\\backslash \1", markdown)


def _pictures(attachments: dict[str, Any]) -> dict[str, dict[str, str]]:
    return {
        name: {kind: data}
        for name, bundle in attachments.items()
        if isinstance(bundle, dict)
        for kind, data in bundle.items()
        if kind in ("image/png", "image/jpeg") and re.fullmatch(r"[\w+/=\s]+", str(data))
    }


def _answer_and_scheme(answer: Cell, model: Cell) -> list[Cell]:
    source, pictures = as_text(answer.source) or "*No answer.*", _pictures(answer.attachments)
    # A picture that is not attached would stop the whole page from rendering.
    for name in set(re.findall(r"\]\(attachment:(.*?)\)", source)):
        if name not in pictures or " " in name:
            source = source.replace(f"](attachment:{name})", f"] (attachment:{name})")
    text, scheme = split_region(model.source, "MARK SCHEME")
    guide = f"**Marking scheme, out of {model.nbgrader['points']:g}**\n\n{scheme}"
    guide += f"\n\n**Model answer**\n\n{text}"
    quoted = "\n".join(f"> {line}" for line in guide.split("\n"))
    shown = answer | {"source": source, "attachments": pictures}
    return [shown, Cell.new(f"scheme-{answer.id}"[:64], "markdown", quoted)]


def for_marking(master: Notebook, rebuilt: Notebook, result: Result) -> Notebook:
    models = {cell.id: cell for cell in master.cells}
    cells = [Cell.new("bonus-help", "markdown", _BONUS_HELP)] if master.bonus else []
    for cell in rebuilt.cells:
        if cell.role is Role.TEST:
            text = result.tests[cell.exercise].diagnosis or "✓ passed"
            output = {"output_type": "stream", "name": "stdout", "text": text}
            cells.append(cell | {"outputs": [output]})
        elif cell.role is Role.WRITTEN:
            cells += _answer_and_scheme(cell, models[cell.id])
        elif cell.role is not Role.DEMO:
            cells.append(cell)
    return rebuilt | {"cells": cells}
