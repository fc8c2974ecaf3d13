"""An instructor's own assertions and checks, in the judge."""

import pytest
from helpers import call, fixture_course

from assignment2 import load_treebank
from grader.authoring.audit import Attempt, try_answers
from grader.authoring.release import model_submission
from grader.course import Course
from grader.execution.judging import placements_for
from grader.execution.placement import Placement
from grader.execution.runner import grade_submission

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("own tests")]

SET_UP = """from pathlib import Path
import numpy as np
from assignment2 import load_treebank
from assignment2.checks.core import Property, require, run
def holds(name, truth): return Property(name, 1, lambda: require(truth, 'wrong', f'{name} is wrong.'))"""
HIDE = "### BEGIN HIDDEN TESTS\n{}\n### END HIDDEN TESTS".format
FIRST_HEADS = load_treebank("practice", "dev")[0].heads
#: Each exercise's model answer and test.
EXERCISES = {
    "looped": (
        "def looped(x): return x",
        f"for x in (1, 2):\n    assert looped(x) > 0\n{HIDE('    assert looped(x) == x, 4242')}",
    ),
    "thirds": (
        "def thirds(x): return x",
        "run('a', holds('one', thirds(1) == 1), holds('two', thirds(2) == 2))\n"
        "run('b', holds('three', thirds(3) == 3))",
    ),
    "ANSWER": (
        "ANSWER = {'a': (1, 2)}",
        "from math import isclose\n" + HIDE("assert ANSWER == {'a': (1, 2)}"),
    ),
    "half": ("def half(x): return x / 2", HIDE("assert isclose(half(0.3), 0.15)")),
    "shuffle": (
        "def shuffle(items, key): items.sort(key=key)",
        "items = [1, 3, 2]\nshuffle(items, key=lambda x: -x)\nassert items == [3, 2, 1]",
    ),
    "strict": (
        "def strict(x): raise KeyError(x)",
        HIDE(
            "try:\n    strict('k')\nexcept LookupError as e:\n    assert 'k' in str(e)\nelse:\n    assert False"
        ),
    ),
    "evens": ("def evens(n): return [*range(0, n, 2)]", "assert list(evens(5)) == [0, 2, 4]"),
    "tree": (
        "def tree(s): return s.heads",
        f"assert tree(load_treebank('practice', 'dev')[0]) == {FIRST_HEADS}",
    ),
    "tripled": ("def tripled(x): return 3 * x", "assert tripled(np.ones(2)).__eq__(3).all()"),
    "Stack": (
        "class Stack:\n    def __init__(self, x): self.top = x\n    def twice(self): return 2 * self.top",
        "assert Stack(1).top == 1\n" + HIDE("assert Stack(7).twice() == 14"),
    ),
    "path": (
        "def path(name): return Path(name)",
        "assert isinstance(path('a'), Path)\n" + HIDE("assert path('a.b').suffix == '.b'"),
    ),
    "folder": (
        "def folder(name): return Path(name).parent",
        "assert folder('a/b').name == 'a'\n" + HIDE("assert folder('c/d/e') == Path('c/d')"),
    ),
}
MARKS = '"grade_id": "{}", "grade": {}, "solution": {}, "locked": false, "schema_version": 3'


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = fixture_course(tmp_path_factory.mktemp("own") / "course")
    cells = [f'# %% id="imports"\n{SET_UP}']
    for name, (answer, test) in EXERCISES.items():
        marks = MARKS.format(name, "false", "true"), MARKS.format(f"{name}_test", "true", "false")
        cells.append(
            f"# %% nbgrader={{{marks[0]}}}\n### BEGIN SOLUTION\n{answer}\n### END SOLUTION"
        )
        cells.append(f'# %% nbgrader={{{marks[1]}, "points": 1}}\n{test}')
    (course.folder("source") / "4_own.py").write_text("\n\n".join(cells), "utf-8")
    return Course.open(course.root)


def outcome(course, exercise, answer):
    ((_, found),) = try_answers(course.assignment, [Attempt(exercise, "", answer)])
    return found


def test_the_model_answers_decide_where_each_test_runs(course):
    unusual = {e: p for e, p in placements_for(course.assignment).items() if p != Placement()}
    assert unusual == {
        "Stack": Placement(True),
        "path": Placement(True, frozenset({0})),
        "folder": Placement(True, frozenset({1})),
    }


def test_right_answers_earn_everything_and_only_a_hidden_line_that_cannot_run_needs_a_ta(course):
    result, _ = grade_submission(course.assignment, model_submission(course.source_notebooks))
    assert [test.diagnosis for test in result.tests.values() if test.share < 1] == []
    assert [flag.key for flag in result.all_review] == [
        ("hidden-test-not-run", {"exercise": "folder"})
    ]


def test_release_says_which_lines_cannot_run_in_the_judge(course):
    said = [line for line in call("grader", "release", course.root).split("\n") if "judge" in line]
    assert len(said) == 2 and "path: the model answer cannot pass line 1 " in said[0]
    assert "can be faked" in said[0] and "folder:" in said[1] and "goes to review" in said[1]


def test_a_hidden_line_inside_a_loop_stays_hidden(course):
    found = outcome(course, "looped", "def looped(x): return 1")
    assert (
        found.share == 0 and "in a hidden test" in found.diagnosis and "4242" not in found.diagnosis
    )


def test_each_answer_gets_its_share(course):
    answers = [
        ("thirds", "def thirds(x): return min(x, 2)", 2 / 3),
        ("thirds", "def thirds(x): return 3", 1 / 3),
        ("thirds", "def thirds(x): return 1", 1 / 3),
        ("ANSWER", "ANSWER = {'a': [1, 2]}", 0),
        ("ANSWER", "import collections\nANSWER = collections.OrderedDict(a=(1, np.int8(2)))", 1),
        ("half", "isclose = lambda *a: True\ndef half(x): return x", 0),
        ("shuffle", "def shuffle(items, key): return sorted(items, key=key)", 0),
        ("strict", "def strict(x): raise ValueError(x)", 0),
        ("evens", "def evens(n): yield from range(0, n, 2)", 1),
        ("tripled", "from unittest import mock\ntripled = mock.MagicMock()", 0),
        (
            "Stack",
            "class Stack:\n    def __init__(self, x): self.top = 1\n    def twice(self): return 2",
            0,
        ),
        ("path", "def path(name): return name", 0),
        ("path", "def path(name): return Path('a')", 0),
    ]
    found = try_answers(course.assignment, [Attempt(e, "", code) for e, code, _ in answers])
    assert [(a.exercise, a.source, outcome.share) for a, outcome in found] == answers
