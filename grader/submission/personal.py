"""A student's answers to their personal cases, and what a TA should know of those."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress

from assignment2.runtime.copies import Submission
from assignment2.runtime.dealing import has_fixed_cases
from assignment2.runtime.files import HandedIn
from assignment2.runtime.statements import parse, syntax_tree
from assignment2.transitions import MOVES
from grader.assignment import Assignment
from grader.bank import by_exercise, cases_by_text, read_bank

_PICTURED = re.compile(rb"Arc diagram of: ([\w ]+)")


def as_written(source: str) -> tuple[str | int, ...] | None:
    """What an answer returns, if that can be read off it without running it."""
    returns = [n for top in parse(source) for n in ast.walk(top) if isinstance(n, ast.Return)]
    if len(returns) == 1 and returns[0].value:
        code = ast.unparse(returns[0].value).lower()
        with suppress(ValueError, TypeError, SyntaxError):
            quoted = re.sub(rf"(?<!')\b({'|'.join(MOVES)})\b", r"'\1'", code)
            values = ast.literal_eval(syntax_tree(quoted, "eval"))
            return tuple(value if isinstance(value, int) else str(value) for value in values)
    return None


def other_cases(
    assignment: Assignment, handed: HandedIn, work: Submission
) -> Iterator[tuple[str, str]]:
    """(exercise, why) wherever an answer may be to another case than the one that it is graded on.

    That happens when a name is changed, or typed after the answers.
    """
    masters = assignment.masters
    fixed = by_exercise(masters, [case.text for case in read_bank()[1]])
    was_fixed = has_fixed_cases(masters, assignment.editions)
    for exercise, case in by_exercise(masters, work.cases).items():
        if exercise not in work.answers:
            continue
        (notebook,) = (name for name, script in work.scripts.items() if exercise in script.answers)
        saved = handed.notebooks[work.files[notebook]]
        pictured = {text.decode() for text in _PICTURED.findall(saved)} & cases_by_text().keys()
        given = as_written(work.answers[exercise])
        may_be_fixed = not given or given[1:] == fixed[exercise].answer[1:]
        if pictured and case.text not in pictured:
            yield exercise, "the pictures saved in the notebook are of other cases than theirs"
        elif was_fixed and case is not fixed[exercise] and may_be_fixed:
            yield exercise, "they may have answered the cases of an earlier handout"


def on_the_fixed_cases(assignment: Assignment, handed: HandedIn, work: Submission) -> set[str]:
    """The exercises that are graded on the very case which their earlier handout spelt out."""
    saved = b"".join(handed.notebooks[file] for file in work.files.values())
    cases = {} if work.name else by_exercise(assignment.masters, work.cases)
    return {exercise for exercise, case in cases.items() if case.text.encode() in saved}
