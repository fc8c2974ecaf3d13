"""The one way to run a submission. It uses no database, and never changes directory."""

import ast
import re
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from assignment2.checks.core import Kind
from assignment2.datasets import file_name
from assignment2.runtime.definitions import definitions, parse
from assignment2.runtime.kernel import CannotRun
from assignment2.runtime.notebooks import Role, with_needed
from assignment2.runtime.outcomes import Outcome, Run, Timing
from grader.assignment import Assignment, library_digest
from grader.execution.gate import judge_gate, write_without_trees
from grader.execution.results import NotebookResult, Result
from grader.execution.sandbox import LimitedKernel, why_no_sandbox
from grader.files import digest
from grader.settings import Settings
from grader.submission.archives import HandedIn
from grader.submission.copies import Submission, assemble

#: No answer needs these, and code that has them could change its own test's verdict.
_TAMPERING = re.compile(
    r"assignment2\.inside|import inside|kernel_side|_getframe|currentframe|sys\.modules"
)


def why_not_sandboxed(assignment: Assignment) -> str:
    """Empty if runs are sandboxed. Raises if they must be and cannot."""
    mode = assignment.settings.sandbox
    cause = 'sandbox = "off"' if mode == "off" else why_no_sandbox(assignment.user)
    if cause and mode == "required":
        raise CannotRun(f'course.toml has sandbox = "required", but {cause}')
    return cause


@contextmanager
def workspace(assignment: Assignment) -> Iterator[tuple[LimitedKernel, dict[str, Path]]]:
    """A kernel in an empty folder, and the paths of the gold trees, which it is not given."""
    settings = assignment.settings
    with tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True) as temporary:
        root = Path(temporary).resolve()
        root.chmod(0o711)
        for name, mode in (("work", 0o755), ("data", 0o755), ("gold", 0o700)):
            (root / name).mkdir(mode)
        gold = {}
        for split, content in assignment.treebank.items():
            name = file_name(settings.treebank, split)
            gold[split] = root / "gold" / name
            gold[split].write_bytes(zlib.decompress(content))
            if split != "test":
                shutil.copyfile(gold[split], root / "data" / name)
        confined = not why_not_sandboxed(assignment), assignment.private, assignment.user
        with LimitedKernel(root / "work", root / "data", settings.limits, *confined) as kernel:
            yield kernel, gold


def timing(settings: Settings) -> Timing:
    limits = settings.limits
    return Timing(limits.test_seconds, limits.training_seconds, limits.total_seconds)


def _run_notebook(
    run: Run, name: str, assignment: Assignment, gold: dict[str, Path], result: NotebookResult
) -> None:
    kernel, settings = run.kernel, assignment.settings
    assert isinstance(kernel, LimitedKernel)
    for cell in run.notebooks[name].having(Role.TEST):
        if "gate" in cell.tags:
            write_without_trees(gold["test"], kernel.data / gold["test"].name)
        outcome = run.test(name, cell)
        if "gate" in cell.tags:
            outcome = judge_gate(outcome, gold, kernel.folder, settings.gate, result)
            kernel.keep_files()
        shortened = outcome.diagnosis[: settings.limits.output_characters]
        result.tests[cell.exercise] = replace(outcome, diagnosis=shortened)
    result.notes += [f"{name}, {cell}: {why}" for cell, why in run.faults.get(name, {}).items()]


def _doubts(submission: Submission, result: Result) -> Iterator[str]:
    """What a TA should look at, beyond what the files and the gate showed."""
    tests = result.tests
    if any(Kind.OUT_OF_TIME in test.kinds for test in tests.values()):
        yield "it ran out of time before every test was run"
    for name, notebook in submission.notebooks.items():
        for statement in definitions(notebook).statements:
            code = ast.unparse(parse(statement.source)[statement.index])
            if not statement.provided and (found := _TAMPERING.search(code)):
                yield f"{name}, {statement.cell}: uses `{found[0]}`, which can reach the tests"
        needed = with_needed(name, submission.notebooks.get)
        outcomes = [pair for n in needed for pair in result.notebooks[n].tests.items()]
        hung = [e for e, test in outcomes if {Kind.TIMEOUT, Kind.MEMORY} & set(test.kinds)]
        for slow in notebook.tagged("slow"):
            if hung == [slow.exercise]:
                yield f"{slow.exercise} hit a limit though no part of it did: right but slow?"


def _reusable(submission: Submission, result: Result, previous: Result | None) -> set[str]:
    """The notebooks whose previous outcomes still hold."""
    if not previous or (previous.version, previous.sandboxed) != (result.version, result.sandboxed):
        return set()
    digests = {name: found.digest for name, found in previous.notebooks.items()}
    same = {name for name, found in result.notebooks.items() if digests.get(name) == found.digest}
    for name in submission.files.keys() - same:
        if submission.notebooks[name].tagged("slow"):  # it reads what the gate cell leaves behind
            needed = with_needed(name, submission.notebooks.get)
            same -= {other for other, notebook in needed.items() if notebook.tagged("gate")}
    return same


def grade_submission(
    assignment: Assignment, handed: HandedIn, previous: Result | None = None
) -> tuple[Result, Submission]:
    """Run every test. A notebook keeps its `previous` outcomes if nothing they rest on changed."""
    submission = assemble(assignment.masters, handed)
    if not submission.files:
        causes = submission.review or [f"only {', '.join(handed.others[:5]) or 'other files'}"]
        return Result(failure=f"no notebook to grade: {'; '.join(causes)}"), submission
    result = Result(notes=submission.notes, review=submission.review, version=assignment.version)
    for name, rests_on in assignment.digests(submission.notebooks).items():
        result.notebooks[name] = NotebookResult(digest=digest(rests_on, name in submission.files))
    try:
        if assignment.library != library_digest():
            raise CannotRun("this worker has another version of the assignment2 package")
        result.sandboxed = not why_not_sandboxed(assignment)
        reusable = _reusable(submission, result, previous)
        with workspace(assignment) as (kernel, gold):
            run = Run(kernel, submission.notebooks, timing(assignment.settings))
            for name, fresh in result.notebooks.items():
                if previous and name in reusable:
                    result.notebooks[name] = previous.notebooks[name]
                elif name in submission.files:
                    _run_notebook(run, name, assignment, gold, fresh)
                else:
                    absent = Outcome(0, (Kind.NOT_STARTED,), "○ This notebook was not handed in.")
                    tests = run.notebooks[name].having(Role.TEST)
                    fresh.tests = {cell.exercise: absent for cell in tests}
    except (CannotRun, OSError) as error:
        return Result(failure=str(error)), submission
    result.review += dict.fromkeys(_doubts(submission, result))
    return result, submission
