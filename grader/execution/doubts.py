"""What a TA should look at in a run, beyond what the files and each notebook showed."""

import ast
import re
from collections.abc import Iterator

from assignment2.checks.core import Kind
from assignment2.installation import versions
from assignment2.runtime.copies import Submission
from assignment2.runtime.files import Entry
from assignment2.runtime.notebooks import with_needed
from assignment2.runtime.receipt import describe, witness
from assignment2.runtime.statements import reached
from assignment2.runtime.uses import files_used, modules_used
from grader.execution.results import Result
from grader.submission.account import Account

#: No answer needs these, and code that has them could change its own test's verdict. Asking
#: whether a module is loaded, or reloading one's own, is harmless.
_TAMPERING = re.compile(
    r"assignment2\.(inside|runtime)|import inside|kernel_side|_getframe|currentframe"
    r"|(?<! in )sys\.modules(?!(\[|\.pop\(|\.get\()(__name__|'(?!assignment2)\w+'[],)]))"
)


def _tampering(submission: Submission) -> Iterator[str]:
    for name, script in submission.scripts.items():
        places = [(f"{name}, {statement.cell}", statement.code) for statement in script.own]
        for file, nodes in modules_used(script.own, submission.own_files).items():
            places += [(file, ast.unparse(node)) for node in nodes]
        for place, code in places:
            if found := _TAMPERING.search(code):
                yield f"{place}: uses `{found[0]}`, which can reach the tests"


def _right_but_slow(submission: Submission, result: Result) -> Iterator[str]:
    for name, notebook in submission.notebooks.items():
        needed = with_needed(name, submission.notebooks.get)
        outcomes = [pair for n in needed for pair in result.notebooks[n].tests.items()]
        hung = [e for e, test in outcomes if {Kind.TIMEOUT, Kind.MEMORY} & set(test.kinds)]
        for slow in notebook.tagged("slow"):
            if hung == [slow.exercise]:
                yield f"{slow.exercise} hit a limit though no part of it did: right but slow?"


def _head_start(submission: Submission, result: Result) -> Iterator[str]:
    """An entry to the challenge is to learn from its argument alone, and within its budget."""
    own = [name for name in submission.own_files if not name.endswith((".py", ".ipynb"))]
    for name, notebook in submission.notebooks.items():
        for exercise in (test.exercise for test in notebook.tagged("challenge")):
            if not result.tests[exercise].share:
                continue
            behind = reached(submission.scripts[name].before(), [exercise])
            for file in files_used(behind, [Entry(file, 0, None) for file in own]):
                yield f"{exercise} names {file.name}, which was handed in: saved weights?"
            if any(s.reads & {"load_treebank", "read_treebank"} for s in behind):
                yield f"{exercise} uses trees that it is not given: trained beforehand, or on dev?"


def _passed_at_home(submission: Account, result: Result, receipt: bytes | None) -> Iterator[str]:
    for name in submission.files:
        for exercise, outcome in result.notebooks[name].tests.items():
            if outcome.passes_in_public or exercise in submission.other_cases:
                continue
            if shown_by := witness(receipt, submission.scripts[name], exercise):
                here = f"fails here, with {describe(versions())}"
                why = outcome.diagnosis.partition("\n")[0].partition(": ")[2].rstrip(".")
                yield f"{exercise} passed at home (by {shown_by}) and {here}: {why}"


def doubts(submission: Account, result: Result, receipt: bytes | None) -> Iterator[str]:
    if any(Kind.OUT_OF_TIME in test.kinds for test in result.tests.values()):
        yield "it ran out of time before every test was run"
    for exercise, cause in submission.earlier.if_wrong.items():
        if exercise in result.tests and result.tests[exercise].share < 1:
            yield f"{exercise} fails, but {cause}"
    wrong = {e: why for e, why in submission.other_cases.items() if result.tests[e].share < 1}
    for cause in dict.fromkeys(wrong.values()):
        yield f"points are lost on {', '.join(e for e in wrong if wrong[e] == cause)}, but {cause}"
    yield from _tampering(submission)
    yield from _right_but_slow(submission, result)
    yield from _head_start(submission, result)
    yield from _passed_at_home(submission, result, receipt)
