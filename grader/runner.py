"""The one way to run a submission. It uses no database, and never changes directory."""

import ast
import re
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import assignment2
from assignment2.datasets import file_name
from assignment2.definitions import definitions, parse
from assignment2.kernel import CannotRun
from assignment2.notebooks import Cell, Notebook, exercise_of, has_tag, role
from assignment2.running import Outcome, Run, Timing, with_needs
from grader.archives import HandedIn
from grader.files import digest
from grader.gate import judge_gate, write_without_trees
from grader.masters import Masters
from grader.results import NotebookResult, Result
from grader.sandbox import LimitedKernel, why_no_sandbox
from grader.settings import Settings
from grader.submission import Submission, assemble

_LIBRARY = Path(assignment2.__file__).resolve().parent
#: No answer needs these, and code that has them could change its own test's verdict.
_TAMPERING = re.compile(r"assignment2\.inside|import inside|_getframe|currentframe|sys\.modules")


def library_digest(master: Notebook | None = None) -> str:
    """Of the `assignment2` package, with only those checks that `master`, if given, uses."""
    files = {p.relative_to(_LIBRARY).as_posix(): p.read_bytes() for p in _LIBRARY.glob("*.py")}
    unread = {p.stem: p.read_bytes() for p in (_LIBRARY / "checks").glob("*.py")}
    text = "\n".join(cell["source"] for cell in master["cells"]) if master else ""
    text += "\nassignment2.checks.core"
    while wanted := [
        name
        for name in unread
        if not master or re.search(rf"assignment2\.checks(\.| import .*\b){name}\b", text)
    ]:
        for name in wanted:
            files[f"checks/{name}"] = unread.pop(name)
            text += files[f"checks/{name}"].decode()
    return digest(files)


@dataclass(frozen=True)
class Assignment:
    """All that grading needs, in a form that can be sent to another machine."""

    masters: Masters
    settings: Settings
    #: Each split of the treebank, compressed with zlib.
    treebank: Mapping[str, bytes]
    #: Folders that the kernel must not see.
    private: tuple[Path, ...] = ()
    #: If set, the kernel runs as this user.
    user: str = ""
    library: str = field(default_factory=library_digest)


def use_sandbox(assignment: Assignment) -> bool:
    mode = assignment.settings.sandbox
    cause = "it is off" if mode == "off" else why_no_sandbox(assignment.user)
    if cause and mode == "required":
        raise CannotRun(f'course.toml has sandbox = "required", but {cause}')
    return not cause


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
            gold[split].write_bytes(content := zlib.decompress(content))
            if split != "test":
                (root / "data" / name).write_bytes(content)
        with LimitedKernel(
            root / "work",
            root / "data",
            settings.limits,
            use_sandbox(assignment),
            assignment.private,
            assignment.user,
        ) as kernel:
            yield kernel, gold


def timing(settings: Settings) -> Timing:
    limits = settings.limits
    return Timing(limits.test_seconds, limits.training_seconds, limits.total_seconds)


def tests_in(notebook: Notebook) -> list[Cell]:
    return [cell for cell in notebook["cells"] if role(cell) == "test"]


def _digest(assignment: Assignment, submission: Submission, name: str) -> str:
    parts: list[object] = [dict(assignment.treebank), assignment.settings.limits]
    for needed in with_needs(name, submission.notebooks):
        notebook = submission.notebooks[needed]
        tests = [(c["id"], c["source"], c["metadata"]["tags"]) for c in tests_in(notebook)]
        found = definitions(notebook)
        parts += [found.statements, found.broken, needed in submission.files]
        if needed == name or any("gate" in tags for *_, tags in tests):
            parts += [tests, library_digest(assignment.masters[needed])]
        if any("gate" in tags for *_, tags in tests):
            parts.append(assignment.settings.gate)
    return digest(*parts)


def _run_notebook(
    run: Run, name: str, assignment: Assignment, gold: dict[str, Path], result: NotebookResult
) -> None:
    kernel, settings = run.kernel, assignment.settings
    assert isinstance(kernel, LimitedKernel)
    for cell in tests_in(run.notebooks[name]):
        if is_gate := has_tag(cell, "gate"):
            write_without_trees(gold["test"], kernel.data / gold["test"].name)
        outcome = run.test(name, cell)
        if is_gate:
            outcome = judge_gate(outcome, gold, kernel.folder, settings.gate, result)
            kernel.keep_files()
        shortened = outcome.diagnosis[: settings.limits.output_characters]
        result.tests[exercise_of(cell)] = replace(outcome, diagnosis=shortened)
    result.notes += [f"{name}, {cell}: {why}" for cell, why in run.faults.get(name, {}).items()]


def _doubts(submission: Submission, result: Result) -> Iterator[str]:
    """What a TA should look at, beyond what the files and the gate showed."""
    tests = result.tests
    if any("out-of-time" in test.kinds for test in tests.values()):
        yield "it ran out of time before every test was run"
    for name, notebook in submission.notebooks.items():
        for statement in definitions(notebook).statements:
            code = ast.unparse(parse(statement.source)[statement.index])
            if not statement.provided and (found := _TAMPERING.search(code)):
                yield f"{name}, {statement.cell}: uses `{found[0]}`, which can reach the tests"
        for slow in (exercise_of(c) for c in tests_in(notebook) if has_tag(c, "slow")):
            needed = with_needs(name, submission.notebooks)
            kinds = [
                t.kinds for n in needed for e, t in result.notebooks[n].tests.items() if e != slow
            ]
            hung = any({"timeout", "memory"} & set(k) for k in kinds)
            if {"timeout", "memory"} & set(tests[slow].kinds) and not hung:
                yield f"{slow} hit a limit though no part of it did: right but slow?"


def grade_submission(
    assignment: Assignment, handed: HandedIn, previous: Result | None = None
) -> tuple[Result, Submission]:
    """Run every test. A notebook keeps its `previous` outcomes if nothing they rest on changed."""
    submission = assemble(assignment.masters, handed)
    if not submission.files:
        causes = submission.review or [f"only {', '.join(handed.others[:5]) or 'other files'}"]
        return Result(failure=f"no notebook to grade: {'; '.join(causes)}"), submission
    result = Result(notes=submission.notes, review=submission.review)
    notebooks, stale = submission.notebooks, set()
    try:
        if assignment.library != library_digest():
            raise CannotRun("this worker has another version of the assignment2 package")
        result.sandboxed = use_sandbox(assignment)
        known = previous.notebooks if previous and previous.sandboxed == result.sandboxed else {}
        for name in notebooks:
            result.notebooks[name] = NotebookResult(digest=_digest(assignment, submission, name))
            if name not in known or known[name].digest != result.notebooks[name].digest:
                stale.add(name)
                if name in submission.files and any(
                    has_tag(c, "slow") for c in tests_in(notebooks[name])
                ):
                    # It reads what the gate cell leaves behind.
                    needed = with_needs(name, notebooks)
                    stale |= {
                        n for n in needed for c in tests_in(notebooks[n]) if has_tag(c, "gate")
                    }
        with workspace(assignment) as (kernel, gold):
            run = Run(kernel, notebooks, timing(assignment.settings))
            for name, fresh in result.notebooks.items():
                if name not in stale:
                    result.notebooks[name] = known[name]
                elif name in submission.files:
                    _run_notebook(run, name, assignment, gold, fresh)
                else:
                    absent = Outcome(0, ("not-started",), "○ This notebook was not handed in.")
                    fresh.tests = {exercise_of(cell): absent for cell in tests_in(notebooks[name])}
    except (CannotRun, OSError) as error:
        return Result(failure=str(error)), submission
    result.review += dict.fromkeys(_doubts(submission, result))
    return result, submission
