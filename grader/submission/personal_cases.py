"""Reading a student's answers to their personal cases, and flagging those that a TA should see."""

import ast
import re
from collections.abc import Iterator, Mapping
from typing import Any

from assignment2.cases import sentence_to_parse
from assignment2.notebook.copies import Submission
from assignment2.notebook.files import HandedIn
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.notebook.statements import dependencies_of, parse
from assignment2.notebook.variants import case_numbers, has_fixed_cases
from assignment2.transitions import MOVES
from grader.course.assignment import Assignment
from grader.course.case_bank import PersonalCase, by_exercise, cases_by_text, read_bank

_PICTURED = re.compile(rb"Arc diagram of: ([\w ]+)")
_CHECKING = re.compile(r"(?m)^ *(assert |raise |print\(|if len\().*")


def _value(node: ast.expr | None, known: Mapping[str, Any]) -> Any:
    """Return the value of a constant or a name, or of a list or tuple of those, or else None."""
    match node:
        case ast.List(parts) | ast.Tuple(parts):
            return [_value(part, known) for part in parts]
        case ast.Name(name):
            return name.lower() if name.lower() in MOVES else known.get(name)
        case ast.Constant(value):
            return value.lower().strip() if isinstance(value, str) else value
    return None


def literal_answer(source: str) -> tuple[str | int, ...] | None:
    """Return the value that an answer returns, or None if only running it could tell."""
    known, returned = dict[str, Any](), []
    for line in (line for top in parse(source) for line in getattr(top, "body", [top])):
        match line:
            case ast.Return(value):
                returned.append(_value(value, known))
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                known[name] = _value(value, known)
            case ast.Assign([ast.Tuple(names)], ast.Tuple(values)):
                known |= {
                    ast.unparse(n): _value(v, known) for n, v in zip(names, values, strict=False)
                }
            case _:  # it may change whatever it mentions
                known |= {node.id: None for node in ast.walk(line) if isinstance(node, ast.Name)}
    match returned:
        case [list(parts)] if all(isinstance(part, str | int) for part in parts):
            return tuple(parts)
    return None


def _is_for_another(case: PersonalCase, given: tuple[str | int, ...]) -> bool:
    """True if an answer is right for another case in the bank, and names no arc of this one."""
    answers = {each.answer for each in read_bank()[0]} - {case.answer}
    return given in answers and given[1:3] not in [*enumerate(case.shown.heads, 1)]


def other_cases(
    assignment: Assignment, handed: HandedIn, work: Submission
) -> Iterator[tuple[str, str]]:
    """Yield (exercise, a review flag's code) where an answer may be to a case that is not theirs.

    That happens when a name is changed, typed twice, or typed after the answers.
    """
    source_notebooks = assignment.source_notebooks
    fixed = by_exercise(source_notebooks, [case.text for case in read_bank()[1]])
    was_fixed = has_fixed_cases(source_notebooks, assignment.handout_versions)
    for exercise, case in by_exercise(source_notebooks, work.cases).items():
        if exercise not in work.answers:
            continue
        (notebook,) = (name for name, script in work.scripts.items() if exercise in script.answers)
        saved = handed.notebooks[work.files[notebook]]
        pictured = {text.decode() for text in _PICTURED.findall(saved)} & cases_by_text().keys()
        given = literal_answer(work.answers[exercise])
        may_be_fixed = not given or given[1:] == fixed[exercise].answer[1:]
        if pictured and case.text not in pictured:
            yield exercise, "pictures-of-other-cases"
        elif was_fixed and case is not fixed[exercise] and may_be_fixed:
            yield exercise, "cases-of-earlier-handout"
        elif given and _is_for_another(case, given):
            yield exercise, "right-for-other-cases"


def not_by_hand(work: Submission) -> Iterator[ReviewFlag]:
    """Flag moves that are worked out from the tree, since such code is right for everyone.

    Code that only checks the moves against the sentence, or prints it, is fine.
    """
    source = sentence_to_parse.__name__
    for exercise in (e for e, slot in case_numbers(work.notebooks).items() if slot == 0):
        for script in (each for each in work.scripts.values() if exercise in each.answers):
            behind = dependencies_of(script.before(), [exercise])
            names = {source}.union(*(s.sets for s in behind if source in s.reads)) - {exercise}
            own = (s.code for s in behind if not s.sets & names)
            if names & set(re.findall(r"\w+", _CHECKING.sub("", "\n".join(own)))):
                yield flag("not-by-hand", exercise=exercise)


def on_the_fixed_cases(assignment: Assignment, handed: HandedIn, work: Submission) -> set[str]:
    """Return the exercises that are graded on the same case that an earlier handout spelt out."""
    saved = b"".join(handed.notebooks[file] for file in work.files.values())
    cases = {} if work.name else by_exercise(assignment.source_notebooks, work.cases)
    return {exercise for exercise, case in cases.items() if case.text.encode() in saved}
