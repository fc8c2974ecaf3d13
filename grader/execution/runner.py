"""The one way to run a submission. It uses no database, and never changes directory."""

import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from assignment2.checks.core import Kind
from assignment2.datasets import file_name
from assignment2.notebook.copies import Submission, names_file
from assignment2.notebook.files import RECEIPT, HandedIn, digest
from assignment2.notebook.notebooks import Role, cells_in, gates_behind, with_needed
from assignment2.notebook.statements import Statement
from assignment2.running.kernel import CannotRun
from assignment2.running.outcomes import Outcome
from assignment2.running.readings import Timing
from assignment2.running.run import SubmissionRun
from grader.assignment import Assignment, library_digest
from grader.execution.doubts import doubts
from grader.execution.figures import Figures
from grader.execution.results import NotebookResult, Result
from grader.execution.sandbox import LimitedKernel, why_no_sandbox
from grader.settings import Settings
from grader.submission.account import Account, account_for
from grader.submission.review import describe
from grader.submission.rulings import Rulings

#: A submission is run this many times before a fault of the machine makes it `failed`.
_ATTEMPTS = 3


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


def _files_of_theirs(kernel: LimitedKernel, submission: Submission) -> dict[Path, int]:
    tests = "".join(cell.source for cell in cells_in(submission.notebooks, Role.TEST))
    paths = [path for path in kernel.folder.rglob("*") if path.suffix != ".conllu"]
    return {path: path.lstat().st_mtime_ns for path in paths if not names_file(tests, path.name)}


def _run_notebooks(
    assignment: Assignment, submission: Submission, digests: dict[str, str]
) -> Iterator[tuple[str, NotebookResult]]:
    settings = assignment.settings
    with workspace(assignment) as (kernel, gold):
        figures = Figures(kernel, gold, settings)
        run = SubmissionRun(kernel, submission, timing(settings), figures.around)
        kernel.keep_files()
        for name, rests_on in digests.items():
            before, found = _files_of_theirs(kernel, submission), run.notebook(name)
            result = figures.take(found.tests)
            result.digest, result.notes = rests_on, found.notes
            result.review += found.review
            result.left_files = before != _files_of_theirs(kernel, submission)
            for exercise, outcome in found.tests.items():
                shortened = outcome.diagnosis[: settings.limits.output_characters]
                result.tests[exercise] = replace(outcome, diagnosis=shortened)
            yield name, result


def _digests(assignment: Assignment, submission: Submission) -> dict[str, str]:
    """For each notebook, of the course's part, the student's code in its order, and their files."""
    digests = {}
    for name, course in assignment.digests(submission.notebooks).items():
        needed = with_needed(name, submission.notebooks.get)
        steps = [step for each in needed for step in submission.scripts[each].steps]
        code = [step.code if isinstance(step, Statement) else step.exercise for step in steps]
        code += [e for e in submission.undealt if e in submission.scripts[name].answers]
        digests[name] = digest(course, name in submission.files, code, submission.own_files)
    return digests


def _reusable(submission: Submission, digests: dict[str, str], previous: Result) -> set[str]:
    """The notebooks whose previous outcomes still hold."""
    if any(found.left_files for found in previous.notebooks.values()):
        return set()
    same = {name for name, found in previous.notebooks.items() if digests.get(name) == found.digest}
    return same - gates_behind(submission.files.keys() - same, submission.notebooks)


def _results(
    assignment: Assignment, submission: Submission, previous: Result
) -> dict[str, NotebookResult]:
    digests = _digests(assignment, submission)
    kept = {name: previous.notebooks[name] for name in _reusable(submission, digests, previous)}
    to_run = {name: digests[name] for name in submission.files if name not in kept}
    found = kept | dict(_run_notebooks(assignment, submission, to_run))
    if kept and any(result.left_files for result in found.values()):
        return _results(assignment, submission, Result())
    for name in digests.keys() - found.keys():
        absent = Outcome(0, (Kind.NOT_STARTED,), f"○ {name}.ipynb was not handed in.")
        tests = submission.notebooks[name].having(Role.TEST)
        found[name] = NotebookResult(
            digest=digests[name], tests={c.exercise: absent for c in tests}
        )
    return {name: found[name] for name in digests}


def why_no_notebook(submission: Account, handed: HandedIn) -> str:
    """Say what a submission has in place of a notebook that can be graded."""
    others = ", ".join(handed.others[:5]) or "other files"
    return "; ".join(describe(submission.review)) or f"only {others}"


def grade_submission(
    assignment: Assignment,
    handed: HandedIn,
    previous: Result | None = None,
    rulings: Rulings | None = None,
) -> tuple[Result, Account]:
    """Run every test. A notebook keeps its `previous` outcomes if nothing they rest on changed."""
    submission = account_for(assignment, handed, rulings)
    if not submission.files and not submission.forms:
        failure = f"no notebook to grade: {why_no_notebook(submission, handed)}"
        return Result(failure=failure), submission
    notes = [note.text for note in submission.notes]
    result = Result(notes=notes, review=submission.review, version=assignment.version)
    result.name = submission.name_in_use
    for _ in range(_ATTEMPTS):
        try:
            if assignment.library != library_digest():
                raise CannotRun("this worker has another version of the assignment2 package")
            result.sandboxed = not why_not_sandboxed(assignment)
            made_by = result.version, result.sandboxed
            if not previous or (previous.version, previous.sandboxed) != made_by:
                previous = Result()
            result.notebooks = _results(assignment, submission, previous)
        except (CannotRun, OSError) as error:
            failure = str(error)
        else:
            result.review += doubts(submission, result, handed.files.get(RECEIPT))
            return result, submission
    return Result(failure=failure), submission
