"""Building the handout's files. A file is included only if it is chosen by name or by pattern."""

import json
import re
import time
from collections.abc import Sequence
from typing import Any

import nbformat
import tomlkit
from nbgrader import preprocessors
from nbgrader.utils import is_solution

from assignment2.datasets import title
from assignment2.exceptions import BadInput, read_text
from assignment2.installation import DATA, PACKAGE
from assignment2.notebook.files import digest
from assignment2.notebook.handout_versions import HandoutVersion, cells_of
from assignment2.notebook.notebooks import Cell, Notebook, SourceNotebooks, parse_notebook
from assignment2.notebook.released import FILE, course_file
from assignment2.notebook.variants import case_numbers
from grader.common.files import TEMPLATES, library_code, package_files
from grader.course import OWN_FILES, Course
from grader.course.drop import exercises_in
from grader.course.handout_history import as_released
from grader.course.init import notices
from grader.course.originals import published_notebooks
from grader.course.source_notebooks import apply_settings, attachments_used, to_node
from grader.scores.deadlines import policy_in_words

LOCK = TEMPLATES / "handout-requirements.lock"

#: The policy that students read, by the value of `language_models` in course.toml.
_ON_LANGUAGE_MODELS = {
    "as a tutor": (
        "**Language models.** You may ask one to explain an idea or an error message. Do not ask "
        "it for an exercise's code or a written answer, and do not paste in what it writes. Say "
        "in notebook 1 what help you used. You may be asked to explain your work in person."
    ),
    "allowed": (
        "**Language models.** You may use one for any part, if you say in notebook 1 what help you "
        "used. You must understand every line that you hand in, and may be asked to show that "
        "without a computer, on your own code."
    ),
}


def student_notebook(source_notebook: Notebook) -> str:
    """Return the .ipynb text that students get: with stubs, and no hidden tests or rubrics."""
    notebook, resources = to_node(source_notebook), {"language": "python"}
    for i, cell in enumerate(notebook.cells):
        task = json.dumps(cell.id) if is_solution(cell) else ""
        stub = {"python": f"# YOUR CODE HERE\nraise NotImplementedError({task})"}
        attachments = cell.pop("attachments", {})
        preprocessors.ClearMarkScheme(
            enforce_metadata=False, check_attachment_leakage=False
        ).preprocess_cell(cell, resources, i)
        preprocessors.ClearSolutions(code_stub=stub).preprocess_cell(cell, resources, i)
        if shown := attachments_used(cell.source, attachments):
            cell.attachments = shown
        if task:
            cell.metadata.pop("tags", None)
    for step in ("LockCells", "ClearHiddenTests", "ComputeChecksums", "CheckCellMetadata"):
        notebook, _ = getattr(preprocessors, step)().preprocess(notebook, resources)
    return str(nbformat.writes(notebook)) + "\n"


def student_files(source_notebooks: SourceNotebooks) -> dict[str, bytes]:
    return {
        f"{name}.ipynb": student_notebook(source_notebook).encode()
        for name, source_notebook in source_notebooks.items()
    }


def _about(course: Course) -> str:
    """Return the course's name, due date and policy in Markdown, or "" if it has set none."""
    name = re.sub(r"([^\w\s,.:'-]|_)", r"\\\1", " ".join(course.settings.name.split()))
    parts = [
        name and f"**{name}**",
        policy_in_words(course.settings),
        course.settings.policy.strip(),
        _ON_LANGUAGE_MODELS.get(course.settings.language_models, ""),
    ]
    return "\n\n".join(filter(None, parts))


def course_notebooks(course: Course) -> dict[str, bytes]:
    """Return the students' notebook files, with the course's name and policy in the first one.

    The README has those too, but a JupyterHub hands out no README.
    """
    source_notebooks = dict(course.source_notebooks)
    if about := _about(course):
        first = next(
            (name for name in source_notebooks if exercises_in(source_notebooks[name])),
            min(source_notebooks),
        )
        title, *rest = source_notebooks[first].cells
        cells = [title, Cell.new("about_the_course", "markdown", about), *rest]
        source_notebooks[first] = source_notebooks[first] | {"cells": cells}
    return student_files(source_notebooks)


def _project() -> bytes:
    """Return the handout's pyproject.toml, with the pinned versions, where `uv run` finds them."""
    project: Any = tomlkit.parse(read_text(TEMPLATES / "handout-pyproject.toml"))
    pins = project["tool"]["uv"]["constraint-dependencies"].multiline(True)
    pins.extend(line for line in read_text(LOCK).splitlines() if not line.startswith("#"))
    return tomlkit.dumps(project).encode()


def library_files() -> dict[str, bytes]:
    """Return the `assignment2` package, and the data that it needs whatever the treebank."""
    data = package_files(DATA, "*.json", "README.md", "practice/*-train.*", "practice/*-dev.*")
    return library_code() | package_files(PACKAGE, "checks/*.json") | data


def handout_files(course: Course) -> dict[str, bytes]:
    """Return the handout's files, apart from the notebooks and course.json."""
    name, files = course.settings.treebank, library_files()
    data = f"Ask the staff for it, then run `assignment2 data --treebank {name} --from FOLDER`."
    if name == "ewt":
        data = "Run `assignment2 data` to download it."
    if course.settings.share_treebank:
        data = "Its training and development sets are in `data/`, with their credit and licence."
        shared = [*notices(course.root / "treebank"), *map(course.treebank_file, ("train", "dev"))]
        files |= {f"data/{name}/{path.name}": path.read_bytes() for path in shared}
    files["environment.yml"] = (TEMPLATES / "handout-environment.yml").read_bytes()
    files |= {"pyproject.toml": _project(), "requirements.lock": LOCK.read_bytes()}
    guide = read_text(TEMPLATES / "handout-README.md")
    guide = guide.replace("{{data}}", f"Your course uses {title(name)}. {data}")
    guide = guide.replace("{{course}}\n\n", f"{_about(course)}\n\n".lstrip("\n"))
    files["README.md"] = guide.encode()
    for name in (name for name in course.own_files if name.lower() in map(str.lower, files)):
        raise BadInput(f"{course.folder('source') / OWN_FILES / name}: the handout has its own")
    return files | course.own_files


def _published_versions(course: Course) -> Sequence[HandoutVersion]:
    """List the package's earlier notebooks, for `update` in a folder with no list of its own."""
    settings = course.settings.model_copy(update={"drop": [], "points": {}, "bonus": True})
    earlier = [
        apply_settings(source_notebooks, settings)
        for source_notebooks in published_notebooks().values()
    ]
    return [
        HandoutVersion(0, cells_of(as_released(m)))
        for m in earlier
        if m.keys() & course.source_notebooks
    ]


def whole_handout(course: Course) -> tuple[dict[str, bytes], list[HandoutVersion]]:
    """Return all the handout's files, and the handout versions up to and including this one.

    A new version is added if anything in the handout has changed.
    """
    notebooks, handout_versions = course_notebooks(course), course.handout_versions
    files, limits = notebooks | handout_files(course), course.settings.limits.model_dump()
    if not handout_versions or handout_versions[-1].contents != digest(files, limits):
        read = {
            n.removesuffix(".ipynb"): parse_notebook(c.decode(), n) for n, c in notebooks.items()
        }
        own = {name: digest(content) for name, content in course.own_files.items()}
        number, now = len(handout_versions) + 1, int(time.time())
        term = course.settings.term if case_numbers(course.source_notebooks) else None
        handout_versions.append(
            HandoutVersion(number, cells_of(read), now, digest(files, limits), own, term)
        )
    known = [*_published_versions(course), *handout_versions]
    return files | {FILE: course_file(notebooks, limits, handout_versions=known)}, handout_versions
