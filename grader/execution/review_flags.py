"""The review flags that can be decided only after all of a submission's notebooks have run."""

from collections.abc import Callable, Iterator

from assignment2.checks.core import Kind
from assignment2.installation import versions
from assignment2.notebook.copies import Submission
from assignment2.notebook.files import FileEntry
from assignment2.notebook.notebooks import with_dependencies
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.notebook.statements import dependencies_of
from assignment2.notebook.uses import files_used
from assignment2.running.receipt import describe_versions, passed_locally
from grader.course.handout_history import lines_of
from grader.execution.results import Result
from grader.submission.parsed import ParsedSubmission


def _right_but_slow(submission: Submission, result: Result) -> Iterator[ReviewFlag]:
    """Flag a test that trains if it is the only test to hit a limit of time or memory."""
    for name, notebook in submission.notebooks.items():
        needed = with_dependencies(name, submission.notebooks.get)
        outcomes = [pair for n in needed for pair in result.notebooks[n].tests.items()]
        hung = [e for e, test in outcomes if {Kind.TIMEOUT, Kind.MEMORY} & set(test.kinds)]
        for slow in notebook.tagged("slow"):
            if hung == [slow.exercise]:
                yield flag("right-but-slow", exercise=slow.exercise)


def _challenge_flags(submission: Submission, result: Result) -> Iterator[ReviewFlag]:
    """Flag a challenge entry that uses a handed-in file or loads a treebank.

    An entry must learn from its argument alone, and within its time limit.
    """
    own = [name for name in submission.own_files if not name.endswith((".py", ".ipynb"))]
    for name, notebook in submission.notebooks.items():
        for exercise in (test.exercise for test in notebook.tagged("challenge")):
            if not result.tests[exercise].share:
                continue
            behind = dependencies_of(submission.scripts[name].before(), [exercise])
            for file in files_used(behind, [FileEntry(file, 0, None) for file in own]):
                yield flag("challenge-uses-a-file", exercise=exercise, file=file.name)
            if any(s.reads & {"load_treebank", "read_treebank"} for s in behind):
                yield flag("challenge-uses-trees", exercise=exercise)


def _passed_locally(
    submission: ParsedSubmission, result: Result, receipt: bytes | None
) -> Iterator[ReviewFlag]:
    """Flag each public test that fails here but passed on the student's own machine."""
    for name in submission.files:
        for exercise, outcome in result.notebooks[name].tests.items():
            if outcome.passes_in_public or exercise in submission.other_cases:
                continue
            if not (local_pass := passed_locally(receipt, submission.scripts[name], exercise)):
                continue
            why = outcome.diagnosis.partition("\n")[0].partition(": ")[2].rstrip(".")
            here = {"exercise": exercise, "versions": describe_versions(versions()), "error": why}
            if local_pass.versions is None:
                yield flag("passed-by-saved-output", **here)
            else:
                yield flag("passed-by-receipt", home_versions=local_pass.versions, **here)


def _has_unseen_words(file: str, submission: ParsedSubmission) -> bool:
    """True if a copy that was not graded has a written answer which no marker will be shown."""
    for copies in submission.differing_answers.values():
        for exercise, text in copies.get(file, {}).items():
            if written := submission.written.get(exercise):
                is_shown = any(extra.file == file for extra in written.extras)
                is_same = text == submission.answers.get(exercise)
                if not (is_shown or is_same or lines_of([text]) <= lines_of([written.text])):
                    return True
    return False


def can_matter(
    reason: ReviewFlag, submission: ParsedSubmission, earns_more: Callable[[str], bool]
) -> bool:
    """True if a TA's decision on this flag about the files could change the score.

    `earns_more` says whether a copy that was not graded would score higher on some test.
    """
    if reason.code == "copies-differ":
        return _has_unseen_words(file := reason.about["file"], submission) or earns_more(file)
    return reason.code != "answer-cell-gone"  # the marker sees the stray text beside the question


def review_flags_for(
    submission: ParsedSubmission, result: Result, receipt: bytes | None
) -> Iterator[ReviewFlag]:
    """Yield the review flags that depend on a submission's test results."""
    if any(Kind.OUT_OF_TIME in test.kinds for test in result.tests.values()):
        yield flag("out-of-time")
    for exercise, reason in submission.earlier.if_wrong.items():
        if exercise in result.tests and result.tests[exercise].share < 1:
            yield reason
    wrong = {e: code for e, code in submission.other_cases.items() if result.tests[e].share < 1}
    for code in dict.fromkeys(wrong.values()):
        yield flag(code, exercises=", ".join(e for e in wrong if wrong[e] == code))
    yield from _right_but_slow(submission, result)
    yield from _challenge_flags(submission, result)
    yield from _passed_locally(submission, result, receipt)
