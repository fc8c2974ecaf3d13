"""The notebooks that a TA sees in Formgrader: answers, diagnoses and marking schemes."""

import re
from typing import Any

from assignment2.notebooks import Cell, Notebook, exercise_of, grading, role
from grader.masters import split_region
from grader.results import Result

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
    return re.sub(
        r"\\(href|style|class|cssId|require|unicode|mmlToken)", r"\\backslash \1", markdown
    )


def _pictures(attachments: dict[str, Any]) -> dict[str, dict[str, str]]:
    return {
        name: {kind: data}
        for name, bundle in attachments.items()
        if isinstance(bundle, dict)
        for kind, data in bundle.items()
        if kind in ("image/png", "image/jpeg") and re.fullmatch(r"[\w+/=\s]+", str(data))
    }


def _note(name: str, text: str) -> Cell:
    return {"id": name[:64], "cell_type": "markdown", "source": text, "metadata": {}}


def for_marking(master: Notebook, rebuilt: Notebook, result: Result) -> Notebook:
    models = {cell["id"]: cell["source"] for cell in master["cells"]}
    cells = [_note("bonus-help", _BONUS_HELP)] * master["bonus"]
    for cell in rebuilt["cells"]:
        if role(cell) == "test":
            text = result.tests[exercise_of(cell)].diagnosis or "✓ passed"
            cells.append(
                cell | {"outputs": [{"output_type": "stream", "name": "stdout", "text": text}]}
            )
        elif role(cell) == "written":
            source = as_text(cell["source"]) or "*No answer.*"
            # A picture that is not attached would stop the whole page from rendering.
            pictures = _pictures(cell["attachments"])
            for name in set(re.findall(r"\]\(attachment:(.*?)\)", source)):
                if name not in pictures or " " in name:
                    source = source.replace(f"](attachment:{name})", f"] (attachment:{name})")
            model, scheme = split_region(models[cell["id"]], "MARK SCHEME")
            guide = f"**Marking scheme, out of {grading(cell)['points']:g}**\n\n{scheme}"
            guide += f"\n\n**Model answer**\n\n{model}"
            quoted = "\n".join(f"> {line}" for line in guide.split("\n"))
            cells.append(cell | {"source": source, "attachments": pictures})
            cells.append(_note(f"scheme-{cell['id']}", quoted))
        elif role(cell) != "demo":
            cells.append(cell)
    return rebuilt | {"cells": cells}
