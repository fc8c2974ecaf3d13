"""`assignment2 check`: the grader without its hidden tests, and a table of what it finds."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.table import Column, Table

from assignment2.checks.core import Kind
from assignment2.commands.student_folder import StudentFolder, read_student_folder
from assignment2.installation import diagnosis
from assignment2.notebook.copies import names_file
from assignment2.notebook.notebooks import Cell, Role, gate_notebooks_for
from assignment2.notebook.review import describe_each
from assignment2.notebook.uses import outside_the_environment, packages_used
from assignment2.running.kernel import CannotRun, Kernel
from assignment2.running.outcomes import Outcome
from assignment2.running.run import Budget, Findings, SubmissionRun, Timing, public_test

#: Local time limits are this many times the course's, because laptops vary more than servers.
_SLOWER = 2


class _State(StrEnum):
    PASSES = "passes"
    FAILS = "fails"
    NOT_STARTED = "not started"
    MISSING = "missing"
    ANSWERED = "answered"
    WRITTEN = "written"
    BLANK = "blank"


class _Row(NamedTuple):
    state: _State
    points: float
    #: None if the points are only known after grading.
    earned: float | None = None
    is_written: bool = False


@dataclass(frozen=True)
class Checked:
    """What `check` found."""

    #: By notebook, and then by exercise.
    outcomes: dict[str, dict[str, Outcome]]
    #: True if nothing fails, is missing or has a review flag. A bonus exercise need not be started.
    is_ready: bool


def _row(cell: Cell, found: Findings | None) -> _Row:
    points = cell.nbgrader.get("points", 0)
    if not found:
        return _Row(_State.MISSING, points, 0 if cell.is_code else None, not cell.is_code)
    if not cell.is_code:
        return _Row(_State.BLANK if cell.is_blank else _State.WRITTEN, points, None, True)
    outcome = found.tests[cell.exercise]
    if outcome.share == 1 and "form" in cell.tags:
        return _Row(_State.ANSWERED, points)
    state = _State.PASSES if outcome.share == 1 else _State.FAILS
    is_started = Kind.NOT_STARTED not in outcome.kinds
    return _Row(
        state if is_started else _State.NOT_STARTED, points, round(outcome.share * points, 2)
    )


def _to_run(student_folder: StudentFolder) -> list[str]:
    wanted = {
        *student_folder.names,
        *gate_notebooks_for(student_folder.names, student_folder.submission.notebooks),
    }
    return [name for name in student_folder.submission.files if name in wanted]


def _run(student_folder: StudentFolder) -> dict[str, Findings]:
    """Run the notebooks in a temporary folder that holds only what the zip would."""
    limits, findings = student_folder.released.limits, {}
    timing = Timing(_SLOWER * limits["test_seconds"], _SLOWER * limits["training_seconds"])

    def announce(notebook: str, cell: Cell, budget: Budget) -> Outcome:
        if is_slow := "slow" in cell.tags:
            wait = "a few minutes" if "challenge" in cell.tags else "a minute"
            print(f"{cell.exercise}: this can take {wait}…", flush=True)
        if (outcome := public_test(notebook, cell, budget)).share == 1 and is_slow:
            print(budget.call("in_kernel", "last_printed"))
        return outcome

    with (
        tempfile.TemporaryDirectory(prefix="check-", ignore_cleanup_errors=True) as folder,
        Kernel(Path(folder)) as kernel,
    ):
        run = SubmissionRun(
            kernel, student_folder.submission, _to_run(student_folder), timing, announce
        )
        for name in run.names:
            findings[name] = run.notebook(name)
            for outcome in findings[name].tests.values():
                if outcome.is_wrong:
                    print(outcome.diagnosis, end="\n\n", flush=True)
            # Later notebooks read what a gate saves.
            for gate in student_folder.submission.notebooks[name].tagged("gate"):
                for path in (p for p in kernel.folder.iterdir() if names_file(gate.source, p.name)):
                    shutil.copy(path, student_folder.folders[name])
    return findings


def _warnings(student_folder: StudentFolder, findings: dict[str, Findings]) -> Iterator[str]:
    """Yield the grader's notes on the notebooks being checked, and warnings about their imports."""
    submission = student_folder.submission
    for text, name in (
        note for note in submission.notes if note.notebook in ("", *student_folder.names)
    ):
        is_missing = name and name not in submission.files
        yield f"note: {name}.ipynb is missing" if is_missing else f"note: {text}"
    for name in (name for name in findings if name in student_folder.names):
        yield from (f"note: {note}" for note in findings[name].notes)
    for name in student_folder.names:
        packages = packages_used(submission.scripts[name].own, submission.own_files)
        for package in outside_the_environment(packages):
            said = f"{name} imports {package}, which the course's environment lacks"
            yield f"warning: {said}. An answer that needs it may fail at grading."


def _print_points(student_folder: StudentFolder, findings: dict[str, Findings]) -> bool:
    """Print the table of points. Return True if all required code is started and none fails."""
    numbers = (Column(title, justify="right") for title in ("passing", "of"))
    table = Table("notebook", "exercise", "result", *numbers, box=None)
    parts: dict[str, list[_Row]] = {"Total": [], "Bonus": []}
    for name in student_folder.names:
        notebook = student_folder.submission.notebooks[name]
        for i, cell in enumerate(notebook.having(Role.WRITTEN, Role.TEST)):
            row = _row(cell, findings.get(name))
            parts["Bonus" if notebook.bonus else "Total"].append(row)
            earned = "?" if row.earned is None else f"{row.earned:g}"
            label = name if i == 0 else ""
            table.add_row(label, cell.exercise, row.state, earned, f"{row.points:g}")
    Console(markup=False, highlight=False).print(table)
    for title, part in parts.items():
        later = sum(row.points for row in part if row.earned is None)
        checked = sum(row.points for row in part) - later
        if checked + later:
            said = f"{title}: {sum(row.earned or 0 for row in part):g} of the {checked:g} points"
            print(f"{said} that can be checked here.", end=" ")
            written = sum(row.points for row in part if row.is_written)
            parts_later = {
                "code checked only for its form": later - written,
                "written answers": written,
            }
            rest = " and ".join(
                f"{points:g} for {what}" for what, points in parts_later.items() if points
            )
            print(
                f"Of its {checked + later:g}, {rest} are marked after you hand in." if rest else ""
            )
    is_begun = {row.state for row in parts["Total"]}.isdisjoint(
        [_State.NOT_STARTED, _State.MISSING]
    )
    return is_begun and all(row.state is not _State.FAILS for p in parts.values() for row in p)


def check(student_folder: StudentFolder) -> Checked:
    """Run the public tests, and print the failures, notes, review flags and points."""
    try:
        findings = _run(student_folder)
    except CannotRun as error:
        raise CannotRun(diagnosis(error)) from None
    print(*_warnings(student_folder, findings), sep="\n")
    flags = student_folder.submission.review + [
        each for found in findings.values() for each in found.review
    ]
    flags = [each for each in flags if each.about.get("notebook") in (None, *student_folder.names)]
    for each, reason in describe_each(flags).items():
        cure = (
            "" if each.code == "scan-left-out" else " Put that right, or a TA will have to decide."
        )
        print(f"✗ {reason}.{cure}")
    passes = _print_points(student_folder, findings)
    return Checked({name: found.tests for name, found in findings.items()}, passes and not flags)


def check_notebooks(paths: Sequence[Path]) -> bool:
    """Check these notebooks, or with no paths all of them. Return True if they are ready."""
    return check(read_student_folder(paths)).is_ready
