"""Time each public check on the model answer: its first run, and the slowest of three more."""

import io
from contextlib import redirect_stdout
from typing import Any

from assignment2.notebook.notebooks import Role
from benchmarks.common import timed
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import apply_settings, read_source_notebooks, staff_folders

if __name__ == "__main__":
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
