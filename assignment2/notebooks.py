"""Reading a notebook however it was saved, and telling what each cell is for."""

import json
from pathlib import Path
from typing import Any

from assignment2.problems import BadInput, read_text

Cell = dict[str, Any]
Notebook = dict[str, Any]
TEST_SUFFIX = "_test"
TEXT_STUB = "YOUR ANSWER HERE"


def parse_notebook(text: str, where: str) -> Notebook:
    """Parse a notebook, keeping only what we read, each part in the type that we expect.

    nbformat's reader is not used because it rejects, or renumbers the cells of, notebooks that
    Colab and VS Code really save.
    """

    def mapping(value: object) -> dict[str, Any]:
        return value if isinstance(value, dict) else {}

    try:
        saved, cells = json.loads(text), []
        for cell in saved["cells"]:
            metadata = mapping(cell.get("metadata"))
            tags = metadata.get("tags")
            source = "".join(cell.get("source") or "").replace("\r\n", "\n")
            cells.append(
                {
                    "id": str(cell.get("id") or metadata.get("id") or ""),
                    "cell_type": cell["cell_type"],
                    "source": source.encode(errors="replace").decode(),
                    "attachments": mapping(cell.get("attachments")),
                    "metadata": {
                        "nbgrader": mapping(metadata.get("nbgrader")),
                        "tags": tags if isinstance(tags, list) else [],
                    },
                }
            )
    except json.JSONDecodeError as error:
        raise BadInput(f"{where}, line {error.lineno}: not valid JSON ({error.msg})") from None
    except (KeyError, TypeError, AttributeError, RecursionError, ValueError):
        raise BadInput(f"{where}: JSON, but not a Jupyter notebook") from None
    return {"cells": cells, "bonus": is_bonus(mapping(saved.get("metadata")))}


def read_notebook(path: Path) -> Notebook:
    return parse_notebook(read_text(path), str(path))


def grading(cell: Cell) -> dict[str, Any]:
    """A cell's nbgrader metadata."""
    return dict(cell["metadata"].get("nbgrader", {}))


def has_tag(cell: Cell, tag: str) -> bool:
    return tag in cell["metadata"].get("tags", ())


def cell_name(cell: Cell) -> str:
    return str(grading(cell).get("grade_id") or cell.get("id", ""))


def role(cell: Cell) -> str:
    """One of: written, text (both Markdown); answer, test, setup, demo, added (all code)."""
    marks = grading(cell)
    if cell["cell_type"] != "code":
        return "written" if marks.get("solution") else "text"
    if marks.get("solution"):
        return "answer"
    if marks.get("grade"):
        return "test"
    return next((tag for tag in ("setup", "demo") if has_tag(cell, tag)), "added")


def exercise_of(cell: Cell) -> str:
    """The test cell `softmax_test` belongs to the exercise `softmax`."""
    return cell_name(cell).removesuffix(TEST_SUFFIX)


def is_bonus(metadata: dict[str, Any]) -> bool:
    """Whether a notebook with this metadata is extra credit."""
    return metadata.get("bonus") is True


def is_blank(cell: Cell) -> bool:
    """Whether a written answer has nothing in it but the stub."""
    return not cell["source"].replace(TEXT_STUB, "").strip()
