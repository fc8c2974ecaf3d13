"""Time each public check on the model answer: its first run, and the slowest of three more."""

import io
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from assignment2.notebook.notebooks import Role
from assignment2.notebook.variants import write_cases_file
from benchmarks.common import timed
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import apply_settings, read_source_notebooks, staff_folders


def main() -> None:
    write_cases_file(Path(), [])  # the solutions' cases, since no name is typed
    for source_notebook in apply_settings(
        read_source_notebooks(staff_folders()), CourseSettings()
    ).values():
        names: dict[str, Any] = {"__name__": "__main__"}
        for cell in source_notebook.having(Role.SETUP, Role.ANSWER):
            exec(cell.source, names)
        for cell in (cell for cell in source_notebook.having(Role.TEST) if "slow" not in cell.tags):
            with redirect_stdout(io.StringIO()):
                first, *again = (timed(exec, cell.public, names)[1] for _ in range(4))
            print(f"{cell.exercise:20} {first:.2f} s, then {max(again):.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as folder, chdir(folder):
        main()
