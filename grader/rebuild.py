"""One notebook, rebuilt: the master's cells, with the student's answers and helpers put in."""

import ast
import re
from collections import ChainMap, defaultdict
from dataclasses import dataclass, field

from rapidfuzz import fuzz, process

from assignment2.definitions import is_stub, parse, to_python
from assignment2.notebooks import Cell, Notebook, cell_name, is_blank, role

_ALIKE = 88


@dataclass
class Rebuilt:
    notebook: Notebook
    #: What the student wrote, for each answer cell and written cell that they have started.
    answers: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)


def defines(source: str, name: str) -> bool:
    """True even if the cell has a syntax error."""
    return bool(re.search(rf"^(def|class)\s+{re.escape(name)}\b", source, re.M))


def _is_started(source: str) -> bool:
    body = parse(source)
    code = re.sub(r"#.*", "", source).strip()
    return not all(map(is_stub, body)) if body else bool(code)


def _own_code(source: str, provided: set[str]) -> str:
    """A cell without the statements that the master has elsewhere, on the same line numbers."""
    body = parse(source)
    own = [node for node in body if ast.dump(node) not in provided]
    if len(own) == len(body):
        return source
    lines = to_python(source).split("\n")
    kept = {
        line
        for node in own
        for line in range(
            min(n.lineno for n in [node, *getattr(node, "decorator_list", [])]),
            (node.end_lineno or 0) + 1,
        )
    }
    return "\n".join(line * (i in kept) for i, line in enumerate(lines, 1)).rstrip()


def _recognise(master: Notebook, cells: list[Cell]) -> list[str]:
    """For each of the student's cells, the master cell that it is a copy of, or nothing."""
    ids = {cell["id"] for cell in master["cells"]}
    texts = {cell["id"]: cell["source"] for cell in master["cells"] if role(cell) == "text"}
    names = [cell_name(cell) if cell_name(cell) in ids else "" for cell in cells]
    lost = {name: text for name, text in texts.items() if name not in names}
    for i, cell in enumerate(cells):
        if not names[i] and cell["cell_type"] == "markdown":
            alike = process.extractOne(cell["source"], lost, scorer=fuzz.ratio, score_cutoff=_ALIKE)
            extended = (name for name, text in lost.items() if cell["source"].startswith(text))
            names[i] = str(alike[2]) if alike else next(extended, "")
    return names


def _written(
    master: Notebook, cells: list[Cell], names: list[str], out: Rebuilt
) -> dict[str, Cell]:
    """Everything that a student wrote between a question and the next of the master's cells."""
    model = {cell["id"]: cell for cell in master["cells"]}
    question_of: dict[str, str] = {}
    for before, cell in zip(master["cells"], master["cells"][1:], strict=False):
        if role(cell) == "written":
            question_of |= {before["id"]: cell["id"], cell["id"]: cell["id"]}
    parts: dict[str, list[Cell]] = defaultdict(list)
    fallback: dict[str, list[Cell]] = defaultdict(list)
    current, stray = "", False
    for cell, name in zip(cells, names, strict=True):
        current = question_of.get(name, "") if name else current
        if is_blank(cell):
            continue
        if name == current != "" or (not name and cell["cell_type"] != "code"):
            parts[current].append(cell)
            stray |= not current
        elif current and not name and not parse(cell["source"]):  # prose typed into a code cell
            fallback[current].append(cell | {"source": f"```\n{cell['source']}\n```"})
        elif current and name and len(cell["source"]) > len(model[name]["source"]) + 10:
            extra = [
                x for x in cell["source"].split("\n") if x not in model[name]["source"].split("\n")
            ]
            fallback[current].append(cell | {"source": "\n".join(extra)})

    answers: dict[str, Cell] = {}
    for name in sorted(set(question_of.values())):
        found = parts[name] or fallback[name]
        texts = list(dict.fromkeys(cell["source"] for cell in found))
        if found and (len(texts) > 1 or cell_name(found[0]) != name) and name in names:
            out.notes.append(f"gathered the answer to {name} from the cells around it")
        if not found and stray and name not in names:
            out.review.append(f"the answer cell of {name} is gone, and some text has no question")
        pictures = dict(ChainMap(*(cell["attachments"] for cell in found)))
        answers[name] = {"source": "\n\n".join(texts), "attachments": pictures}
    return answers


def rebuild(master: Notebook, student: Notebook) -> Rebuilt:
    cells, out = student["cells"], Rebuilt({"cells": [], "bonus": master["bonus"]})
    names = _recognise(master, cells)
    answers = _written(master, cells, names, out)
    provided = {
        ast.dump(node)
        for cell in master["cells"]
        if role(cell) in ("setup", "demo", "test")
        for node in parse(cell["source"])
    }
    code = [_own_code(c["source"], provided) * (c["cell_type"] == "code") for c in cells]

    taken = {}
    for name in (cell["id"] for cell in master["cells"] if role(cell) == "answer"):
        in_place = [i for i in range(len(cells)) if names[i] == name]
        defining = [i for i in range(len(cells)) if defines(code[i], name) and _is_started(code[i])]
        elsewhere = [i for i in reversed(defining) if not names[i] and i not in taken]
        elsewhere.sort(key=lambda i: not parse(code[i]))  # a draft that does not compile goes last
        chosen = [i for i in in_place if i in defining] or elsewhere or in_place
        chosen = chosen or [i for i in range(len(cells)) if not names[i] and defines(code[i], name)]
        answers[name] = {"source": ""}
        if chosen and chosen[0] not in taken:
            taken[i := chosen[0]] = name
            answers[name] = {"source": code[i] or cells[i]["source"]}
            if cells[i]["cell_type"] != "code":
                out.notes.append(f"read the answer cell of {name} as code")
            elif in_place and i not in in_place:
                out.notes.append(f"took {name} from outside its answer cell")

    added, anchor = defaultdict(list), master["cells"][0]["id"]
    for i, source in enumerate(code):
        anchor = taken.get(i) or names[i] or anchor
        if i not in taken and source.strip():
            cell = {"id": f"added-{i + 1}", "cell_type": "code", "source": source, "metadata": {}}
            added[anchor].append(cell)
    for cell in master["cells"]:
        out.notebook["cells"] += [own := cell | answers.get(cell["id"], {}), *added[cell["id"]]]
        if role(cell) == "answer" and _is_started(own["source"]):
            out.answers[cell["id"]] = own["source"]
        elif role(cell) == "written" and own["source"]:
            out.answers[cell["id"]] = own["source"] + "".join(map(str, own["attachments"].values()))

    graded = [c["id"] for c in master["cells"] if role(c) in ("answer", "test", "written")]
    present = [name for name in names if name in graded]
    if cells and not present:
        out.notes.append("its cells had lost their metadata, and were recognised by their text")
    elif cells and present != graded:
        out.notes.append("restored cells that were deleted, duplicated or out of order")
    return out
