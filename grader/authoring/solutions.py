"""The solutions for students: executed, without markers, hidden tests or marking schemes."""

import os
import tempfile
from pathlib import Path

import nbformat
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError, CellTimeoutError, DeadKernelError

from assignment2.exceptions import Refused
from assignment2.runtime.notebooks import Role
from grader.course import Course
from grader.files import write_folder
from grader.masters import as_files, solved, staff_folders, to_node


def execute(notebook: nbformat.NotebookNode, folder: Path, data: Path, seconds: float) -> None:
    """Run every cell with this very Python, whatever kernels the user has installed."""
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    if os.name != "nt":
        manager.transport, manager.ip = "ipc", str(folder / "socket")
    client = NotebookClient(
        notebook, manager, timeout=int(seconds), record_timing=False, coalesce_streams=True
    )
    environment = os.environ | {"ASSIGNMENT2_DATA": str(data)}
    environment.pop("MPLBACKEND", None)
    client.execute(cwd=str(folder), env=environment, cleanup_kc=True)


def write_solutions(course: Course) -> Path:
    notebooks = {name: solved(master) for name, master in course.masters.items()}
    for cell in (c for notebook in notebooks.values() for c in notebook.having(Role.WRITTEN)):
        cell.source = f"**Model answer**\n\n{cell.source}"
    files = {}
    with tempfile.TemporaryDirectory() as temporary:
        write_folder(Path(temporary), as_files(notebooks))
        for name, notebook in notebooks.items():
            print(f"Running {name}…", flush=True)
            node, seconds = to_node(notebook), 3 * course.settings.limits.training_seconds
            try:
                execute(node, Path(temporary), course.treebank_file("dev").parent, seconds)
            except (CellExecutionError, CellTimeoutError, DeadKernelError) as error:
                last = ["the start", *(c.id for c in node.cells if c.get("execution_count"))][-1]
                is_raised = isinstance(error, CellExecutionError)
                cause = "{ename}: {evalue}".format_map(vars(error)) if is_raised else error
                raise Refused(f"no solutions, because {name} failed at {last}: {cause}") from None
            files[f"{name}.ipynb"] = nbformat.writes(node).encode()
    for script in (path for folder in staff_folders() for path in folder.glob("challenge.py")):
        if any(path.stem in notebooks for path in script.parent.glob("[0-9]*.py")):
            files[script.name] = script.read_bytes()
    write_folder(course.folder("solution"), files)
    return course.folder("solution")
