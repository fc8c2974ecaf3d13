"""The `grader` command, for staff."""

from collections.abc import Callable, Sequence

import typer

from assignment2.commands.cli import Version
from assignment2.exceptions import TYPER_OPTIONS, run_command
from grader.commands.audit import audit, notebooks, try_answer
from grader.commands.course import calibrate, gradescope, init, release, solutions, upgrade
from grader.commands.grading import (
    collect,
    demo,
    export,
    feedback,
    grade,
    mark,
    marks,
    override,
    report,
    status,
)
from grader.commands.integrity import conversation, quiz, similar

#: Each group is in the order of a term.
_PANELS: dict[str, Sequence[Callable[..., None]]] = {
    "Set up and release": (demo, init, release, solutions),
    "Grade a class": (status, collect, grade, mark, marks, override, feedback, export, report),
    "Find out whose work it is": (quiz, conversation, similar),
    "Change the assignment": (calibrate, upgrade, gradescope, audit),
}
_HELP = """Release the assignment, and grade it. `grader status COURSE` says what to do next.

Three commands have similar names. `grade` runs the tests on students' code. `mark` opens a web \
page on which you grade their written answers by hand, and `marks` does that through a spreadsheet.
"""

app = typer.Typer(help=_HELP, **TYPER_OPTIONS)
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.command("try", rich_help_panel="Change the assignment")(try_answer)
app.command(hidden=True)(notebooks)


@app.callback()
def _options(version: Version = False) -> None:
    pass


def main() -> None:
    run_command(app)
