"""The quiz question that shows a student their own function with one line changed.

A change is used only if the exercise's public check passes without it and catches it. Both versions
run in the sandbox, among the model answers, so a function that needs another cell is not used.
"""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cache, lru_cache
from random import Random
from textwrap import wrap
from typing import Any

from assignment2.checks.core import Kind
from assignment2.notebook.statements import DEFINITION, IMPORT, UNREADABLE, parse, syntax_tree
from assignment2.running.outcomes import Outcome
from grader.authoring.audit import Attempt, try_answers
from grader.course.assignment import Assignment
from grader.pages.quiz.worked import QuizQuestion

#: The most code that fits on the paper, and the least in which a changed line is hard to spot.
_MOST_ROWS, _COLUMNS, _FEWEST_ROWS = 18, 90, 5
_MOST_EXERCISES, _MOST_CHANGES, _SECONDS = 4, 4, 5
_PAIRS = [
    *[(ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.And, ast.Or), (ast.BitAnd, ast.BitOr)],
    *[(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.USub, ast.UAdd)],
]
_OTHER: dict[Any, Any] = dict(_PAIRS) | {b: a for a, b in _PAIRS} | {ast.Pow: ast.Mult}
#: A function that takes an exercise's name and some code, and returns its test's outcome.
Tester = Callable[[str, str], Outcome]


def _changes(node: ast.AST) -> Iterator[tuple[str, object]]:
    """Yield (attribute, new value) for each way to change this node's operator or constant."""
    if type(op := getattr(node, "op", None)) in _OTHER:
        yield "op", _OTHER[type(op)]()
    if isinstance(node, ast.Compare):
        for i, op in enumerate(node.ops):
            if type(op) in _OTHER:
                yield "ops", [*node.ops[:i], _OTHER[type(op)](), *node.ops[i + 1 :]]
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield "value", not node.value
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield from (("value", node.value + step) for step in (1, -1))


def mutants(source: str) -> Iterator[str]:
    """Yield the code with each operator or number changed in turn."""
    tree = syntax_tree(source)
    for node in ast.walk(tree):
        for field, value in [*_changes(node)]:
            original = getattr(node, field)
            setattr(node, field, value)
            yield ast.unparse(tree)
            setattr(node, field, original)


@lru_cache(1024)
def plain_code(source: str) -> str:
    """Return a cell's imports and definitions with no comments, docstrings or annotations.

    The code is reformatted, so that the changed line does not look different from the others.
    """
    kept: list[ast.stmt] = [node for node in parse(source) if isinstance(node, DEFINITION + IMPORT)]
    try:
        tree = syntax_tree(ast.unparse(ast.Module(kept, [])))  # `parse` shares its own nodes
    except UNREADABLE:
        return ""
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef):
            node.returns = None
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    code = re.sub(r"(?<!\w)\+(?=[\w(])", "", ast.unparse(tree))  # +1 would stand out
    return "\n".join(filter(None, code.split("\n")))


@contextmanager
def tester(assignment: Assignment) -> Iterator[Tester]:
    """Yield a `Tester` that runs the public tests in one sandbox, started when first needed."""
    limits = assignment.settings.limits.model_copy(update={"test_seconds": _SECONDS})
    public = {
        name: notebook | {"cells": [cell | {"source": cell.public} for cell in notebook.cells]}
        for name, notebook in assignment.source_notebooks.items()
    }
    settings = assignment.settings.model_copy(update={"limits": limits})
    hasty = replace(assignment, source_notebooks=public, settings=settings)
    waiting: list[Attempt] = []
    with closing(try_answers(hasty, iter(waiting.pop, None))) as outcomes:

        def test(exercise: str, source: str) -> Outcome:
            waiting.append(Attempt(exercise, "", source))
            return next(outcomes)[1]

        yield cache(test)


def _question(exercise: str, model: str, code: str, changed: str, outcome: Outcome) -> QuizQuestion:
    pairs = enumerate(zip(code.split("\n"), changed.split("\n"), strict=True), 1)
    number, was, now = next((n, a.strip(), b.strip()) for n, (a, b) in pairs if a != b)
    # The stub in the handout has this docstring too.
    given = [ast.get_docstring(n) for n in parse(model) if isinstance(n, ast.FunctionDef)]
    task = "".join(f" The handout said: “{' '.join(text.split())}”" for text in given[-1:] if text)
    task += " `MOVES` is `(SHIFT, LEFT, RIGHT)`." if "MOVES" in code else ""
    ask = (
        f"This is your own `{exercise}`, laid out afresh with no comments.{task} We have changed "
        "one operator or value in it. Which line is now wrong, what should it be, and what goes "
        "wrong in the result?"
    )
    key = (
        f"**Line {number}.** Give 1 for that line, with a correction that works. Separately, give "
        "1 for a specific effect of the change; “wrong results” is not one. The check below shows "
        "the first effect that it met, and any other that follows from the line is as good."
    )
    said = "\n".join(outcome.diagnosis.split("\n✗")[0].split("\n")[:8])
    evidence = f"They wrote:  {was}\nSheet has:   {now}\n\n{said}"
    return QuizQuestion("Your own code", ask, key, code=changed, evidence=evidence)


def changed_line(
    chance: Random,
    answers: Mapping[str, str],
    models: Mapping[str, str],
    first: Sequence[str],
    test: Tester,
) -> tuple[str, QuizQuestion] | None:
    """Return an exercise and a question on the student's code for it, or None if none suits.

    The exercises in `first` are tried before the others.
    """
    codes = {exercise: plain_code(answers[exercise]) for exercise in sorted(answers)}
    rows = {e: sum(len(wrap(n, _COLUMNS)) for n in code.split("\n")) for e, code in codes.items()}
    fitting = [e for e in codes if rows[e] <= _MOST_ROWS and codes[e] != plain_code(models[e])]
    chance.shuffle(fitting)
    fitting.sort(key=lambda e: (e not in first, rows[e] < _FEWEST_ROWS))
    for exercise in fitting[:_MOST_EXERCISES]:
        changes = [each for each in mutants(codes[exercise]) if not re.search(r"-0(?![.\d])", each)]
        if not changes or test(exercise, codes[exercise]).share < 1:
            continue
        for changed in map(plain_code, chance.sample(changes, min(len(changes), _MOST_CHANGES))):
            outcome = test(exercise, changed)
            # A crash or a hang says little about what the code means.
            if outcome.share < 1 and (set(Kind) - {Kind.FAILED}).isdisjoint(outcome.kinds):
                return exercise, _question(
                    exercise, models[exercise], codes[exercise], changed, outcome
                )
    return None
