"""Grading one submission. Every way of grading calls `grade_submission`.

It uses no database, and never changes the working directory.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from assignment2.checks.core import Kind
from assignment2.notebook.copies import Submission, names_file
from assignment2.notebook.files import RECEIPT, HandedIn, digest
from assignment2.notebook.notebooks import (
    Cell,
    Role,
    cells_in,
    gate_notebooks_for,
    with_dependencies,
)
from assignment2.notebook.review import flag
from assignment2.notebook.script import Script
from assignment2.notebook.statements import Statement, dependencies_of
from assignment2.running.kernel import CannotRun
from assignment2.running.outcomes import Outcome
from assignment2.running.run import Findings, SubmissionRun
from grader.course.assignment import Assignment, library_digest
from grader.execution.judging import Judging, placements_for, timing
from grader.execution.placement import is_scored_by_trees
from grader.execution.results import NotebookResult, Result
from grader.execution.review_flags import can_matter, review_flags_for
from grader.execution.sandbox import sandbox_for
from grader.execution.workspace import workspace
from grader.submission.parsed import ParsedSubmission, parse_submission
from grader.submission.review_messages import describe

#: A submission is run this many times before a fault of the machine is reported as a failure.
_ATTEMPTS = 3
#: If a student has more copies of one notebook than this, a TA compares them.
_MOST_COPIES_RUN = 3
#: A callback that gets the results of the notebooks that have been run so far.
Progress = Callable[[Mapping[str, NotebookResult]], None]


def _files_of_theirs(folder: Path, submission: Submission) -> dict[Path, int]:
    """Return when each file in the folder last changed, except treebanks and the tests' files."""
    tests = "".join(cell.source for cell in cells_in(submission.notebooks, Role.TEST))
    paths = [path for path in folder.rglob("*") if path.suffix != ".conllu"]
    return {path: path.lstat().st_mtime_ns for path in paths if not names_file(tests, path.name)}


def _result(found: Findings, judging: Judging, most_characters: int) -> NotebookResult:
    """Combine a notebook's findings with the figures from its best try at each test."""
    result = NotebookResult(digest="", notes=found.notes, review=found.review)
    for exercise, outcome in found.tests.items():
        result.tests[exercise] = replace(outcome, diagnosis=outcome.diagnosis[:most_characters])
        if figures := judging.findings.get((exercise, outcome.share)):
            result.review += figures.review
            result.printed |= figures.printed
            scores = {"dev_uas", "test_uas", "profile", "challenge_uas"} & figures.model_fields_set
            result = result.model_copy(update={name: getattr(figures, name) for name in scores})
    return result


def _parts_of_the_gate(script: Script, gate: str, tests: Mapping[str, Outcome]) -> list[str]:
    """Return the exercises that the notebook's set-up puts together into the gate's parser."""
    set_up = [statement for statement in script.before() if statement.provided]
    code = "\n".join(s.code for s in dependencies_of(set_up, script.test_steps(gate)[0].reads))
    words = set(re.findall(r"\w+", code)) - {gate}
    return [exercise for exercise in tests if exercise in words]


def _compare_gate_with_parts(
    script: Script, gate: str, result: NotebookResult, tests: Mapping[str, Outcome]
) -> None:
    """Name a failing part in a missed gate's diagnosis, and flag a pass that no parser explains.

    The treebank is public, so trees that score well may have been pasted in.
    """
    parts, outcome = _parts_of_the_gate(script, gate, tests), result.tests[gate]
    if Kind.BELOW_GATE in outcome.kinds and (weak := [e for e in parts if tests[e].share < 1]):
        cure = f" The check of {weak[0]} fails, so mend that first."
        result.tests[gate] = replace(outcome, diagnosis=outcome.diagnosis + cure)
    if outcome.share and (broken := [e for e in parts if not tests[e].share]):
        result.review.append(flag("gate-without-parts", exercise=gate, parts=", ".join(broken)))


def _compare_with_parts(
    submission: Submission, name: str, cell: Cell, results: Mapping[str, NotebookResult]
) -> None:
    """Compare a test that trains with the judge's results for the exercises that it uses.

    Unless the grader scores its trees, its verdict comes from the student's kernel, so it earns
    nothing if most of those exercises do not work.
    """
    result, notebooks, exercise = results[name], submission.notebooks, cell.exercise
    needed = (results[n] for n in with_dependencies(name, notebooks.get) if n in results)
    tests = {e: outcome for each in needed for e, outcome in each.tests.items()}
    if "gate" in cell.tags:
        _compare_gate_with_parts(submission.scripts[name], exercise, result, tests)
    if is_scored_by_trees(cell) or not result.tests[exercise].share:
        return
    parts = tests.keys() & submission.scripts[name].test_steps(exercise)[0].reads - {exercise}
    broken = sorted(part for part in parts if not tests[part].share)
    lacking = broken if 2 * len(broken) > len(parts) else []  # one bug costs its points once
    gates = (results.get(each) for each in gate_notebooks_for([name], notebooks) - {name})
    lacking += ["the gate's parser" for gate in gates if not gate or gate.dev_uas is None]
    if lacking:
        said = f"✗ {exercise}: it rests on {lacking[0]}, which does not work."
        result.tests[exercise] = Outcome(0, (Kind.FAILED,), said, is_hidden=True)
        result.review.append(flag("parts-fail", exercise=exercise, part=lacking[0]))


def _run_notebooks(
    assignment: Assignment,
    submission: Submission,
    digests: dict[str, str],
    kept: dict[str, NotebookResult],
    report: Progress,
) -> dict[str, NotebookResult]:
    """Run the notebooks that have `digests`. Return their results beside those that are `kept`."""
    results, placements = dict(kept), placements_for(assignment)
    with workspace(assignment, submission.cases) as space:
        kernel, judging = space.kernel, Judging(space, assignment, placements)
        run = SubmissionRun(kernel, submission, [*digests], timing(assignment), judging.run_test)
        kernel.keep_files()
        for name, cache_key in digests.items():
            before, found = _files_of_theirs(kernel.folder, submission), run.notebook(name)
            results[name] = _result(found, judging, assignment.settings.limits.output_characters)
            results[name].digest = cache_key
            results[name].left_files = before != _files_of_theirs(kernel.folder, submission)
            for cell in submission.notebooks[name].tagged("slow"):
                _compare_with_parts(submission, name, cell, results)
            report(results)
    return results


def _digests(assignment: Assignment, submission: Submission) -> dict[str, str]:
    """Return a cache key for each notebook.

    It covers the course's part, the student's code in its order, and the student's files.
    """
    digests = {}
    for name, course in assignment.digests(submission.notebooks).items():
        needed = with_dependencies(name, submission.notebooks.get)
        steps = [step for each in needed for step in submission.scripts[each].steps]
        code = [step.code if isinstance(step, Statement) else step.exercise for step in steps]
        code += [
            e for e in submission.answered_without_a_case if e in submission.scripts[name].answers
        ]
        digests[name] = digest(course, name in submission.files, code, submission.own_files)
    return digests


def _reusable(submission: Submission, digests: dict[str, str], previous: Result) -> set[str]:
    """Return the names of the notebooks whose previous outcomes still hold."""
    if any(found.left_files for found in previous.notebooks.values()):
        return set()
    same = {name for name, found in previous.notebooks.items() if digests.get(name) == found.digest}
    return same - gate_notebooks_for(submission.files.keys() - same, submission.notebooks)


def _results(
    assignment: Assignment, submission: Submission, previous: Result, report: Progress
) -> dict[str, NotebookResult]:
    """Return every notebook's result, running only those whose `previous` result is out of date."""
    digests = _digests(assignment, submission)
    kept = {name: previous.notebooks[name] for name in _reusable(submission, digests, previous)}
    to_run = {name: digests[name] for name in submission.files if name not in kept}
    found = _run_notebooks(assignment, submission, to_run, kept, report) if to_run else kept
    if kept and any(result.left_files for result in found.values()):
        return _results(assignment, submission, Result(), report)
    for name in digests.keys() - found.keys():
        absent = Outcome(0, (Kind.NOT_STARTED,), f"○ {name}.ipynb was not handed in.")
        tests = submission.notebooks[name].having(Role.TEST)
        found[name] = NotebookResult(
            digest=digests[name], tests={c.exercise: absent for c in tests}
        )
    return {name: found[name] for name in digests}


def _earns_more(
    assignment: Assignment,
    handed: HandedIn,
    submission: ParsedSubmission,
    result: Result,
    file: str,
) -> bool:
    """True if some test would give more to a copy of a notebook than to the one that was graded."""
    name, copies = next(pair for pair in submission.differing_answers.items() if file in pair[1])
    failing = [e for e, test in result.notebooks[name].tests.items() if test.share < 1]
    if copies[file].keys().isdisjoint(failing):
        return False
    if len(copies) > _MOST_COPIES_RUN:
        return True
    other = parse_submission(assignment, handed, submission.copies | {name: file})
    tests = _results(assignment, other, result, lambda _: None)[name].tests
    return any(tests[e].share > result.tests[e].share for e in failing)


def why_no_notebook(submission: ParsedSubmission, handed: HandedIn) -> str:
    """Say what a submission has in place of a notebook that can be graded."""
    others = ", ".join(sorted(handed.rest)[:5]) or "other files"
    return "; ".join(describe(submission.review)) or f"only {others}"


def grade_submission(
    assignment: Assignment,
    handed: HandedIn,
    previous: Result | None = None,
    copies: Mapping[str, str] | None = None,
    after_each_notebook: Progress = lambda results: None,
) -> tuple[Result, ParsedSubmission]:
    """Run every test on a student's files. Return the result and the parsed submission.

    A notebook keeps its `previous` outcomes if nothing that they depend on has changed. `copies`
    has, by notebook, the file that a TA chose to grade.
    """
    submission = parse_submission(assignment, handed, copies)
    has_an_export = any(each.code == "notebook-in-another-form" for each in submission.review)
    if not submission.files and not has_an_export:
        failure = f"no notebook to grade: {why_no_notebook(submission, handed)}"
        return Result(failure=failure), submission
    notes = [note.text for note in submission.notes]
    result = Result(notes=notes, review=submission.review, version=assignment.version)
    result.name = submission.name_in_use
    for _ in range(_ATTEMPTS):
        try:
            if assignment.library != library_digest():
                raise CannotRun("this worker has another version of the assignment2 package")
            result.sandbox = sandbox_for(assignment)
            result.sandboxed = bool(result.sandbox)
            made_by = result.version, result.sandboxed
            if not previous or (previous.version, previous.sandboxed) != made_by:
                previous = Result()
            result.notebooks = _results(assignment, submission, previous, after_each_notebook)
            earns_more = partial(_earns_more, assignment, handed, submission, result)
            result.review = [f for f in submission.review if can_matter(f, submission, earns_more)]
        except (CannotRun, OSError) as error:
            failure = str(error)
        else:
            result.review += review_flags_for(submission, result, handed.files.get(RECEIPT))
            return result, submission
    return Result(failure=failure), submission
