"""Recognising the course's cells in a student's notebook: by id, then by `def name`, then by text.

Editors strip ids, and students rename, copy and delete things. Grading, `update` and the marking
desk all use this one rule. A file is taken to be the source notebook that it shares most with.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

from rapidfuzz import fuzz

from assignment2.notebook.handout_versions import checksums
from assignment2.notebook.notebooks import Cell, Notebook, Role, SourceNotebooks
from assignment2.notebook.statements import is_stub, parse

#: Two texts are alike if they share this much of their lines, or of their characters.
_LINES, _CHARACTERS = 0.5, 0.8


def defines(source: str, name: str) -> bool:
    """True if a cell has a top-level `def` or `class` of this name, even with a syntax error."""
    return bool(re.search(rf"^(def|class)\s+{re.escape(name)}\b", source, re.M))


def is_started(source: str) -> bool:
    """True if a cell has any code other than stubs, whether or not it compiles."""
    body = parse(source)
    code = re.sub(r"#.*", "", source).strip()
    return not all(map(is_stub, body)) if body else bool(code)


def likeness(cell: Cell, ours: Cell | None, earlier: Sequence[list[int]] = ()) -> float:
    """Return how alike the texts of a student's cell and the course's are, from 0 to 1.

    `earlier` has the checksums of the course's cell in earlier handouts.
    """
    if ours and (ours.is_code != cell.is_code or ours.role is Role.WRITTEN):
        return 0
    text, own = ours.public if ours else "", set(checksums(cell.source))
    versions = [*earlier, checksums(text)]
    lines = max(len(own & set(each)) / max(len(own), len(each), 1) for each in versions)
    characters = fuzz.ratio(cell.source, text, score_cutoff=100 * _CHARACTERS) / 100
    is_extended = not cell.is_code and cell.source.startswith(text)
    by_text = max(characters, _LINES * is_extended) if text.strip() else 0
    return max(lines if lines >= _LINES else 0, by_text)


def match_cells(
    cells: Sequence[Cell],
    course: Sequence[Cell],
    earlier: Mapping[str, Sequence[list[int]]] | None = None,
) -> list[str]:
    """Return, for each of the student's cells, the id of the matching course cell, or "".

    A copied cell keeps its id, so two cells may get the same one. `earlier` has, by id, each cell's
    checksums in earlier handouts.
    """
    ours, earlier = {cell.name: cell for cell in course}, earlier or {}
    names = [cell.name if cell.name in ours or cell.name in earlier else "" for cell in cells]
    lost = [name for name in {**ours, **earlier} if name not in names]

    def rank(name: str, i: int) -> tuple[float, ...]:
        if name in ours and ours[name].role is Role.ANSWER:
            source = cells[i].source  # prefer one that is started, then compiles, then is last
            is_it = cells[i].is_code and defines(source, name)
            return (2, is_started(source), bool(parse(source)), i) if is_it else (0,)
        return likeness(cells[i], ours.get(name), earlier.get(name, ())), -i

    ranked = [(rank(name, i), name, i) for name in lost for i, n in enumerate(names) if not n]
    for (score, *_), name, i in sorted(ranked, key=lambda each: each[0], reverse=True):
        if score and not names[i] and name not in names:
            names[i] = name
    return names


def evidence(source_notebooks: SourceNotebooks, file: str, notebook: Notebook) -> Counter[str]:
    """Count the signs that a file is a copy of each source notebook.

    The signs are shared cell ids and texts, answers that it defines, and the file's name.
    """
    owners: dict[str, set[str]] = {}
    for name, source_notebook in source_notebooks.items():
        for cell in source_notebook.cells:
            for mark in (cell.id, cell.source):
                owners.setdefault(mark, set()).add(name)
    found: Counter[str] = Counter()
    for cell in notebook.cells:
        marks = [owners.get(mark, set()) for mark in (cell.name, cell.source)]
        found.update({name for names in marks if len(names) == 1 for name in names})
    code = "\n".join(cell.source for cell in notebook.cells if cell.is_code)
    for name, source_notebook in source_notebooks.items():
        found[name] += sum(defines(code, cell.id) for cell in source_notebook.having(Role.ANSWER))
        found[name] += name.lower() in PurePosixPath(file).name.lower()
    return +found


def nearest_source_notebook(
    source_notebooks: SourceNotebooks, file: str, notebook: Notebook
) -> tuple[str, bool]:
    """Return the name of the source notebook most like a file, and whether the file is a copy."""
    for name, count in evidence(source_notebooks, file, notebook).most_common(1):
        return name, 2 * count >= len(source_notebooks[name].cells)
    return "", False
