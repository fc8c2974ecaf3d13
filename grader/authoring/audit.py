"""Testing the tests, by running them on catalogued wrong and right answers."""

import os
import sys
import tomllib
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from assignment2.exceptions import BadInput, read_text
from assignment2.notebook.cells import rebuild
from assignment2.notebook.notebooks import Role, exercises_tagged
from assignment2.progress import bar_interval
from assignment2.running.outcomes import Outcome
from assignment2.running.run import SubmissionRun, imports_of
from grader.course.assignment import Assignment
from grader.course.source_notebooks import SourceNotebooks, solved, staff_folders
from grader.execution.judging import Judging, model_work, placements_for, timing
from grader.execution.workspace import workspace


@dataclass(frozen=True)
class Attempt:
    """A trial answer to one exercise. If it is wrong, `mistake` is the diagnosis it should get."""

    exercise: str
    name: str
    source: str
    mistake: str = ""
    #: Whether the demo's buggy student makes this mistake.
    demo: bool = False
    #: What to tell a student whose answer behaves as this one does.
    hint: str = ""


def model_answers(source_notebooks: SourceNotebooks) -> dict[str, str]:
    """Return the model answer's code for each answer cell, by cell id."""
    return {
        c.id: c.source
        for each in source_notebooks.values()
        for c in solved(each).having(Role.ANSWER)
    }


def _challenge_exercises(source_notebooks: SourceNotebooks) -> set[str]:
    """Return the challenge's exercises, which cannot be tried alone.

    They are scored outside the kernel, which only a full grading run does.
    """
    return exercises_tagged(source_notebooks, "challenge")


def read_catalogue(
    path: Path, source_notebooks: SourceNotebooks, skips_others: bool = False
) -> list[Attempt]:
    """Read the attempts in a catalogue.toml.

    Each entry is a list of edits to the model answer, or a whole answer as `code`. An unknown
    exercise is an error, unless `skips_others`.
    """
    try:
        tables = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{path}: {error}") from None
    models, attempts = model_answers(source_notebooks), []
    for exercise, entries in tables.items():
        if exercise not in models:
            if skips_others:
                continue
            raise BadInput(f"{path}: no coded exercise is called {exercise}")
        for name, entry in entries.items():
            source = entry.get("code", models[exercise])
            for old, new in entry.get("edits", []):
                if old not in source:
                    raise BadInput(f"{path}, {exercise}.{name}: the answer has no `{old}` to edit")
                source = source.replace(old, new)
            hint, demo = entry.get("hint", ""), entry.get("demo", False)
            mistake = entry.get("mistake", name.replace("_", "-") if hint else "")
            attempts.append(Attempt(exercise, name, source, mistake, demo, hint))
    return attempts


def catalogued(source_notebooks: SourceNotebooks) -> list[Attempt]:
    """Return the attempts that this package's catalogues have for these source notebooks."""
    paths = (folder / "catalogue.toml" for folder in staff_folders())
    return [attempt for path in paths for attempt in read_catalogue(path, source_notebooks, True)]


def try_answers(
    assignment: Assignment, attempts: Iterable[Attempt]
) -> Generator[tuple[Attempt, Outcome], None, None]:
    """Run each attempt's public and hidden tests, and yield the attempt with its outcome."""
    source_notebooks = assignment.source_notebooks
    tests = {
        c.exercise: name for name, each in source_notebooks.items() for c in each.having(Role.TEST)
    }
    coded = (model_answers(source_notebooks).keys() & tests) - _challenge_exercises(
        source_notebooks
    )
    models = {
        name: rebuild(notebook, solved(notebook)) for name, notebook in source_notebooks.items()
    }
    placements = placements_for(assignment)
    with workspace(assignment, []) as space:
        judging = Judging(space, assignment, placements)
        for attempt in attempts:
            if attempt.exercise not in coded:
                choices = ", ".join(name for name in tests if name in coded)
                raise BadInput(
                    f"{attempt.exercise} is no exercise to try alone. Try one of: {choices}"
                )
            name, answer = tests[attempt.exercise], {attempt.exercise: attempt.source}
            changed = rebuild(source_notebooks[name], solved(source_notebooks[name], answer))
            work = model_work(assignment, models | {name: changed})
            space.kernel.imports = space.kernel.imports or imports_of(work, [*source_notebooks])
            run = SubmissionRun(space.kernel, work, [name], timing(assignment), judging.run_test)
            yield attempt, run.notebook(name, attempt.exercise).tests[attempt.exercise]


def try_on_every_core(
    assignment: Assignment, attempts: Sequence[Attempt]
) -> list[tuple[Attempt, Outcome]]:
    """Run `try_answers` on up to four cores. The results are in no particular order."""
    waiting, cores = iter(attempts), min(os.cpu_count() or 1, 4)
    found: list[tuple[Attempt, Outcome]] = []
    with (
        tqdm(
            total=len(attempts), unit="answer", leave=False, mininterval=bar_interval(sys.stderr)
        ) as bar,
        ThreadPoolExecutor(cores) as pool,
    ):

        def work(_: int) -> None:
            for pair in try_answers(assignment, waiting):
                found.append(pair)
                bar.update()

        try:
            list(pool.map(work, range(cores)))
        finally:
            list(waiting)  # after an error or an interrupt, this leaves the other threads no work
    return found


def audit(assignment: Assignment, attempts: list[Attempt]) -> bool:
    """Print what the tests get wrong, and a summary. Return True if the tests pass the audit."""
    wrong = [attempt for attempt in attempts if attempt.mistake]
    caught = named = accepted = 0
    fixed = exercises_tagged(assignment.source_notebooks, "form")
    for attempt, outcome in try_on_every_core(assignment.for_staff_code(), attempts):
        label, full = f"{attempt.exercise}.{attempt.name}", outcome.share == 1
        caught += bool(attempt.mistake) and not full
        named += attempt.mistake in outcome.kinds
        accepted += not attempt.mistake and full
        if attempt.mistake and full:
            print(f"MISSED    {label} earns full marks")
        elif attempt.mistake and outcome.is_hidden and attempt.exercise not in fixed:
            print(f"HIDDEN    {label} passes the public check, and loses points")
        elif not attempt.mistake and not full:
            print(f"REJECTED  {label}\n{outcome.diagnosis}")
        elif attempt.mistake and attempt.mistake not in outcome.kinds:
            print(f"misnamed  {label}: {', '.join(outcome.kinds)}, not {attempt.mistake}")
    uncovered = model_answers(assignment.source_notebooks).keys() - {
        attempt.exercise for attempt in wrong
    }
    uncovered -= _challenge_exercises(assignment.source_notebooks)
    if uncovered:
        print(f"No wrong answer is listed for {', '.join(sorted(uncovered))}")
    right = len(attempts) - len(wrong)
    print(f"Wrong answers: {caught} of {len(wrong)} caught, and {named} named.")
    print(f"Right answers: {accepted} of {right} accepted.")
    return caught == len(wrong) and named >= 0.9 * caught and accepted == right and not uncovered
