"""How long each public check takes on the model answer, at first and in three more runs."""

import io
from contextlib import redirect_stdout
from typing import Any

from assignment2.notebook.notebooks import Role
from benchmarks.common import timed
from grader.course.settings import Settings
from grader.course.source_notebooks import fill, read_masters, staff_folders

if __name__ == "__main__":
    for master in fill(read_masters(staff_folders()), Settings()).values():
        names: dict[str, Any] = {"__name__": "__main__"}
        for cell in master.having(Role.SETUP, Role.ANSWER):
            exec(cell.source, names)
        for cell in (cell for cell in master.having(Role.TEST) if "slow" not in cell.tags):
            with redirect_stdout(io.StringIO()):
                first, *again = (timed(exec, cell.public, names)[1] for _ in range(4))
            print(f"{cell.exercise:20} {first:.2f} s, then {max(again):.2f} s")
