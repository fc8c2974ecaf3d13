"""Reading the outputs that a notebook was saved with."""

import json
from collections.abc import Iterator
from typing import Any

from bs4 import BeautifulSoup

from grader.submission.pictures import Picture, as_string, picture_in

#: The MIME types that an output may have, from the most to the least readable.
BEST_FIRST = ("text/markdown", "text/latex", "text/html", "application/json", "text/plain")


def html_text(text: str) -> str:
    """Return the text of some HTML, keeping only the tags of its pictures."""
    soup = BeautifulSoup(text, "html.parser")
    for tag in soup(["img", "p", "div", "tr", "li", "br", "pre", "h1", "h2", "h3"]):
        tag.insert_after(f'\n<img src="{tag.get("src")}">\n' if tag.name == "img" else "\n")
    return soup.get_text()


def read_output(output: dict[str, Any]) -> tuple[dict[str, Any], str, str]:
    """Return an output's data by MIME type, the best of those types, and the text of that one."""
    data = output["data"] if isinstance(output.get("data"), dict) else {}
    kind = next((kind for kind in (*BEST_FIRST, *data) if kind in data), "")
    return (
        data,
        kind,
        as_string(data[kind] if kind else output.get("text") or output.get("evalue", "")),
    )


def outputs_by_cell(content: bytes) -> Iterator[list[dict[str, Any]]]:
    """Yield the saved outputs of each cell of a notebook."""
    for cell in json.loads(content.decode("utf-8-sig", errors="replace"))["cells"]:
        outputs = cell.get("outputs")
        yield [o for o in outputs if isinstance(o, dict)] if isinstance(outputs, list) else []


def saved_outputs(content: bytes) -> Iterator[list[tuple[str, list[Picture]]]]:
    """Yield, for each cell of a valid notebook, the text or the picture of each saved output."""

    def shown(data: dict[str, Any], kind: str, text: str) -> tuple[str, list[Picture]]:
        if picture := picture_in(data):
            return "", [picture]
        return html_text(text) if kind == "text/html" else text, []

    for outputs in outputs_by_cell(content):
        yield [shown(*read_output(output)) for output in outputs]
