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

_PANELS: dict[str, Sequence[Callable[..., None]]] = {
    "For instructors": (
        demo,
        init,
        calibrate,
        release,
        solutions,
        upgrade,
        gradescope,
        report,
        audit,
    ),
    "For TAs": (
        status,
        collect,
        grade,
        mark,
        marks,
        override,
        similar,
        quiz,
        conversation,
        feedback,
        export,
    ),
}

app = typer.Typer(help="Release, grade and export the assignment.", **TYPER_OPTIONS)
for _panel, _commands in _PANELS.items():
    for _command in _commands:
        app.command(rich_help_panel=_panel)(_command)
app.command("try", rich_help_panel="For TAs")(try_answer)
app.command(hidden=True)(notebooks)


@app.callback()
def _options(version: Version = False) -> None:
    pass


def main() -> None:
    run_command(app)
