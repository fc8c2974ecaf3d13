"""Change each operator, constant and index in the model answers, and list what the tests miss."""

import ast
import copy
import sys
from collections.abc import Iterator

from grader.assignment import Assignment
from grader.authoring.audit import Attempt, model_answers, try_on_every_core
from grader.masters import fill, read_masters, staff_folders
from grader.settings import Limits, Settings

_PAIRS = [
    *[(ast.Add, ast.Sub), (ast.Mult, ast.Div), (ast.And, ast.Or), (ast.BitAnd, ast.BitOr)],
    *[(ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.USub, ast.UAdd)],
]
_OTHER = dict(_PAIRS) | {b: a for a, b in _PAIRS} | {ast.Pow: ast.Mult}


def _changes(node: ast.AST) -> Iterator[tuple[str, object]]:
    if type(op := getattr(node, "op", None)) in _OTHER:
        yield "op", _OTHER[type(op)]()  # type: ignore[index]
    if isinstance(node, ast.Compare):
        for i, op in enumerate(node.ops):
            if type(op) in _OTHER:
                yield "ops", [*node.ops[:i], _OTHER[type(op)](), *node.ops[i + 1 :]]
    if isinstance(node, ast.Constant) and isinstance(node.value, bool):
        yield "value", not node.value
    elif isinstance(node, ast.Constant) and isinstance(node.value, int | float):
        yield from (("value", node.value + step) for step in (1, -1))


def mutants(exercise: str, source: str) -> Iterator[Attempt]:
    tree = ast.parse(source)
    original = ast.unparse(tree).split("\n")
    for i, node in enumerate(ast.walk(tree)):
        for field, value in _changes(node):
            setattr(list(ast.walk(changed := copy.deepcopy(tree)))[i], field, value)
            lines = ast.unparse(changed).split("\n")
            line = next(b for a, b in zip(original, lines, strict=False) if a != b)
            yield Attempt(exercise, line.strip(), "\n".join(lines))


def main(*only: str) -> None:
    settings = Settings(limits=Limits(test_seconds=10))
    masters = fill(read_masters(staff_folders()), settings)
    answers = {e: source for e, source in model_answers(masters).items() if not only or e in only}
    attempts = [mutant for pair in answers.items() for mutant in mutants(*pair)]
    killed = 0
    for attempt, outcome in try_on_every_core(Assignment(masters, settings, {}), attempts):
        killed += outcome.share < 1
        if outcome.share == 1:
            print(f"survives: {attempt.exercise}: {attempt.name}", flush=True)
    print(f"{killed} of {len(attempts)} mutants lose points.")


if __name__ == "__main__":
    main(*sys.argv[1:])
