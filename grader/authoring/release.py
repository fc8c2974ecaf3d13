"""The students' notebooks, made from the masters by nbgrader's own preprocessors."""

import json
import os
import stat
from pathlib import Path
from urllib.parse import unquote

import nbformat
from nbgrader import preprocessors
from nbgrader.utils import is_solution

from assignment2.checks.core import Kind
from assignment2.exceptions import Refused
from assignment2.runtime.files import HandedIn, digest
from assignment2.runtime.notebooks import Notebook
from assignment2.runtime.released import FILE, course_file
from grader.authoring.handout import handout_files
from grader.course import NAME, Course
from grader.execution.runner import grade_submission
from grader.files import warn, write_file, write_folder, write_zip
from grader.given import from_masters
from grader.masters import (
    Masters,
    as_files,
    fill,
    read_masters,
    shown_in,
    solved,
    staff_folders,
    to_node,
)
from grader.scores.ledger import open_ledger
from grader.settings import Settings


def student_notebook(master: Notebook) -> str:
    notebook, resources = to_node(master), {"language": "python"}
    for i, cell in enumerate(notebook.cells):
        task = json.dumps(cell.id) if is_solution(cell) else ""
        stub = {"python": f"# YOUR CODE HERE\nraise NotImplementedError({task})"}
        attachments = cell.pop("attachments", {})
        preprocessors.ClearMarkScheme(
            enforce_metadata=False, check_attachment_leakage=False
        ).preprocess_cell(cell, resources, i)
        preprocessors.ClearSolutions(code_stub=stub).preprocess_cell(cell, resources, i)
        if shown := shown_in(cell.source, attachments):
            cell.attachments = shown
        if task:
            cell.metadata.pop("tags", None)
    for step in ("LockCells", "ClearHiddenTests", "ComputeChecksums", "CheckCellMetadata"):
        notebook, _ = getattr(preprocessors, step)().preprocess(notebook, resources)
    return str(nbformat.writes(notebook)) + "\n"


def student_files(masters: Masters) -> dict[str, bytes]:
    return {f"{name}.ipynb": student_notebook(master).encode() for name, master in masters.items()}


def checkout_notebooks() -> dict[Path, bytes]:
    """The student notebooks that belong beside each part's staff/ folder."""
    files = student_files(fill(read_masters(staff_folders()), Settings()))
    masters = (path for folder in staff_folders() for path in folder.glob("[0-9]*.py"))
    return {m.parents[1] / f"{m.stem}.ipynb": files[f"{m.stem}.ipynb"] for m in masters}


def default_course_file() -> bytes:
    """What `assignment2 check` goes by in a checkout."""
    files = student_files(fill(read_masters(staff_folders()), Settings()))
    return course_file(files, Settings().limits.model_dump(), is_default=True)


def model_submission(masters: Masters, answers: dict[str, str] | None = None) -> HandedIn:
    return HandedIn(as_files({name: solved(master, answers) for name, master in masters.items()}))


def prove(course: Course) -> None:
    """Refuse a course whose own solutions do not earn every autograded point."""
    proof = course.root / ".proved"
    rests_on = digest(course.assignment.digests(course.masters), course.assignment.version).encode()
    if proof.exists() and proof.read_bytes() == rests_on:
        return
    print("Grading the model answers first…", flush=True)
    result, _ = grade_submission(course.assignment, model_submission(course.masters))
    faults = [test.diagnosis for test in result.tests.values() if test.share < 1]
    if result.failure or faults:
        if any(Kind.BELOW_GATE in test.kinds for test in result.tests.values()):
            faults.append("`grader calibrate` proposes a gate for this treebank.")
        lines = "\n".join(faults or [result.failure])
        raise Refused(f"not released, because the model answers do not earn full marks:\n{lines}")
    write_file(proof, rests_on)


def remove_secrets(course: Course) -> None:
    """nbgrader copies every file that is beside the masters, a model answer's picture too."""
    public = unquote("\n".join(from_masters(course.masters).texts))
    private = unquote("\n".join(c.source for m in course.masters.values() for c in m.cells))
    for path in [path for path in course.folder("release").rglob("*") if path.is_file()]:
        if path.suffix != ".ipynb" and path.name in private and path.name not in public:
            path.unlink()


def _anyone_can_read(path: Path) -> bool:
    can_enter = all(folder.stat().st_mode & stat.S_IXOTH for folder in path.parents)
    return can_enter and bool(path.stat().st_mode & stat.S_IROTH)


def warn_of_open_masters(course: Course) -> None:
    """On a Hub, students have accounts on this machine."""
    if "JUPYTERHUB_USER" not in os.environ:
        return
    folders = [course.folder("source"), *staff_folders()]
    if exposed := [str(f) for f in folders if any(map(_anyone_can_read, f.glob("[0-9]*")))]:
        warn(
            f"every user of this machine can read the solutions in {', '.join(exposed)}. "
            "Run `chmod o-rwx` on the course folder and on the staff's environment."
        )


def write_handout(course: Course) -> Path:
    notebooks = student_files(course.masters)
    files = notebooks | handout_files(course)
    files[FILE] = course_file(notebooks, course.settings.limits.model_dump())
    handout = course.root / f"{NAME}.zip"
    write_zip(handout, {f"{NAME}/{name}": content for name, content in files.items()})
    return handout


def release(course: Course) -> Path:
    """Write release/assignment2/ and the handout, and return the handout."""
    notebooks = student_files(course.masters)
    warn_of_open_masters(course)
    prove(course)
    with course.writing(), open_ledger(course, syncs=True):
        course.remember_handout()  # the one that is about to be replaced
    write_folder(course.folder("release"), notebooks)
    remove_secrets(course)
    handout = write_handout(course)
    Course.open(course.root).remember_handout()
    return handout
