"""Writing the solutions for students: executed, and without markers, hidden tests or rubrics."""

import os
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from assignment2.exceptions import Refused
from assignment2.notebook.notebooks import Role, SourceNotebooks, cells_in
from grader.authoring.handout import whole_handout
from grader.common.files import write_folder
from grader.course import Course
from grader.course.source_notebooks import as_files, solved, staff_folders, to_node
from grader.scores.deadlines import open_deadline_messages
from grader.scores.store import open_store


def execute(
    notebook: nbformat.NotebookNode, folder: Path, data: Path | None, seconds: float
) -> None:
    """Run every cell with this very Python, whatever kernels the user has installed."""
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    if os.name != "nt":
        manager.transport, manager.ip = "ipc", str(folder / "socket")
    client = NotebookClient(
        notebook, manager, timeout=int(seconds), record_timing=False, coalesce_streams=True
    )
    environment = os.environ | {"ASSIGNMENT2_DATA": str(data or "")}
    environment.pop("MPLBACKEND", None)
    client.execute(cwd=str(folder), env=environment, cleanup_kc=True)


def answered(course: Course) -> SourceNotebooks:
    """Return the course's notebooks with the model answers, and a label on each written one."""
    notebooks = {name: solved(notebook) for name, notebook in course.source_notebooks.items()}
    for cell in cells_in(notebooks, Role.WRITTEN):
        cell.source = f"**Model answer**\n\n{cell.source}"
    return notebooks


def run_in_the_handout(course: Course, notebooks: SourceNotebooks) -> Iterator[tuple[str, bytes]]:
    """Run each notebook from the top, and yield its name and the executed file.

    They run in an unzipped handout whose notebooks have the model answers.
    """
    data = None if course.settings.share_treebank else course.treebank_file("dev").parent
    with tempfile.TemporaryDirectory() as temporary:
        write_folder(Path(temporary), whole_handout(course)[0] | as_files(answered(course)))
        for name, notebook in notebooks.items():
            print(f"Running {name}…", flush=True)
            node, seconds = to_node(notebook), 3 * course.settings.limits.training_seconds
            try:
                execute(node, Path(temporary), data, seconds)
            except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
                last = ["the start", *(c.id for c in node.cells if c.get("execution_count"))][-1]
                is_raised = isinstance(error, CellExecutionError)
                cause = "{ename}: {evalue}".format_map(vars(error)) if is_raised else error
                raise Refused(f"{name} failed at {last}: {cause}") from None
            yield name, nbformat.writes(node).encode()


def write_solutions(course: Course) -> Path:
    """Run and write the solutions, and return their folder. Warn if a deadline is still open."""
    with open_store(course) as store:  # the due date may have been changed in Formgrader
        partners = {s: g.on_the_roster for g in store.groups.values() for s in g.on_the_roster}
    for line in open_deadline_messages(store.course, datetime.now(UTC), partners):
        print(
            f"WARNING: {line}. Do not publish the solutions while you accept work.", file=sys.stderr
        )
    try:
        files = {
            f"{name}.ipynb": text for name, text in run_in_the_handout(course, answered(course))
        }
    except Refused as error:
        raise Refused(f"no solutions, because {error}") from None
    for script in (path for folder in staff_folders() for path in folder.glob("challenge.py")):
        if any(path.stem in course.source_notebooks for path in script.parent.glob("[0-9]*.py")):
            files[script.name] = script.read_bytes()
    write_folder(course.folder("solution"), files)
    return course.folder("solution")
