"""No point without a right answer, and no secret in the kernel."""

from dataclasses import asdict, replace
from pathlib import Path

import pytest
from cheats import CHEATS
from helpers import add_cell, edit_source, fixture_course, notebooks, real_course, to_bytes

from assignment2.notebook.files import HandedIn
from assignment2.notebook.notebooks import exercises_tagged
from assignment2.notebook.statements import Statement, statements_of
from assignment2.running.kernel import Kernel
from grader.authoring.audit import catalogued, model_answers, try_answers, try_on_every_core
from grader.authoring.mistakes import try_here
from grader.course import Course
from grader.execution.judging import placements_for, source_tests
from grader.execution.placement import Placement
from grader.execution.runner import grade_submission
from grader.execution.workspace import workspace

pytestmark = pytest.mark.xdist_group("judge")
#: Writes down which of some words are anywhere in the kernel's memory. They are kept reversed.
SEARCH = """
def search():
    import re
    found = set()
    with open('/proc/self/maps') as maps, open('/proc/self/mem', 'rb', 0) as memory:
        for start, end in re.findall(r'(?m)^(\\w+)-(\\w+) rw', maps.read()):
            memory.seek(int(start, 16))
            content = memory.read(int(end, 16) - int(start, 16))[::-1]
            found |= {i for i, word in enumerate(WORDS) if word in content}
            content = None
    return sorted(found)
"""


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    return real_course(tmp_path_factory.mktemp("judge") / "course", honours=True, epochs=1)


def graded(course, **answers):
    handed = HandedIn({name: to_bytes(n) for name, n in notebooks(course, **answers).items()})
    result, _ = grade_submission(course.assignment, handed)
    assert not result.failure
    return result


IN_CI = ("raises_an_empty_mistake", "has_the_kernel_report_success")


@pytest.mark.parametrize(
    "cheat",
    [
        pytest.param(c, marks=pytest.mark.slow if c in IN_CI else pytest.mark.release)
        for c in CHEATS
    ],
)
def test_answers_that_do_not_answer_earn_nothing(real, cheat):
    answers = {
        name: CHEATS[cheat].replace("NAME", name) for name in model_answers(real.source_notebooks)
    }
    tests = graded(real, **answers).tests
    assert not [test for test in tests.values() if "out-of-time" in test.kinds]  # each was tried
    assert len(tests) == 45 and {name: t.share for name, t in tests.items() if t.share} == {}


@pytest.mark.parametrize(
    "cheat", ["returns_any", "returns_a_number_that_agrees", "offers_checks_of_its_own"]
)
@pytest.mark.slow
def test_nor_do_they_in_an_instructors_plain_assertions(course, cheat):
    answers = {name: CHEATS[cheat].replace("NAME", name) for name in ("double", "mean")}
    tests = graded(course, **answers).tests
    assert tests["double"].share == tests["mean"].share == 0


@pytest.mark.needs("bubblewrap")
def test_the_kernels_memory_never_holds_hidden_source(course):
    """It does hold the public test's text, which shows that the search works."""
    words = [word.encode()[::-1] for word in ("mean([1, 3]) == 2", "the secret is", "== 5\n###")]
    mean = f"WORDS = {words}\n{SEARCH}\ndef mean(values): raise ValueError(search())"
    assert "ValueError: [0]" in graded(course, mean=mean).tests["mean"].diagnosis


@pytest.mark.parametrize(
    "body",
    [
        "raise ValueError(x)",
        "raise type(f'E{x}', (NameError,), {})(x)",
        "raise __import__('assignment2.checks.core', fromlist='_').Mistake(x, x, x)",
        "print(x); return type(f'T{x}', (), {'__repr__': lambda _: str(x)})()",
    ],
)
def test_an_answer_cannot_quote_a_hidden_input_in_its_feedback(course, body):
    outcome = graded(course, double=f"def double(x):\n    if x == 2: return 4\n    {body}").tests[
        "double"
    ]
    assert outcome.is_hidden and outcome.share == 0 and "31337" not in repr(outcome)


@pytest.mark.slow
def test_copies_of_a_test_are_not_more_guesses_at_a_fixed_answer(real):
    """Each guess fails the public check, in the hope of going on to the next copy."""
    guesses = "def count_moves(n): return 'no number' if n == 3 else TRY * n"
    notebook = notebooks(real, count_moves=f"TRY = 1\n{guesses}")["3_transitions.ipynb"]
    add_cell(notebook, "count_moves_test", "TRY = 2\ncheck.count_moves(count_moves)")
    result, _ = grade_submission(real.assignment, HandedIn({"3.ipynb": to_bytes(notebook)}))
    assert (result.tests["count_moves"].share, result.tests["oracle"].share) == (0, 1)


@pytest.mark.needs("bubblewrap")
def test_a_link_cannot_make_the_judge_write_its_own_orders(course):
    """The gate's hidden line writes a file in the student's folder, with words of theirs."""
    look = """assert sum(
        os.readlink(p) in PIPES and not os.access(p, os.W_OK) for p in glob.glob('/proc/self/fd/*') if os.path.exists(p)
    ) == 2"""
    with workspace(course.assignment, []) as space:
        space.kernel.start()
        pipes = space.kernel.process.stdin, space.kernel.process.stdout
        names = [str(Path(f"/proc/self/fd/{pipe.fileno()}").readlink()) for pipe in pipes]
        set_up = statements_of("set-up", f"import glob, os\nPIPES = {names}")
        space.kernel.call(9, "open_test", "/", [], [*map(asdict, set_up)], False)
        assert space.kernel.call(9, "test", asdict(Statement("test", look, 0)), [], [], "/") == []


def test_hidden_seeds_come_from_the_courses_secret(real, tmp_path):
    test = source_tests(real.assignment)["softmax"]
    secrets = real.assignment.secret, fixture_course(tmp_path / "other").assignment.secret
    public, hidden = ([test.with_secret_seed(s, k).code for k in secrets] for s in test.statements)
    assert set(public) == {"check.softmax(softmax)"}
    assert len({*hidden, test.statements[1].code}) == 3
    assert Course.open(real.root).assignment.secret == secrets[0]


def test_only_the_tests_that_train_run_any_statement_in_the_kernel(real):
    tests = source_tests(real.assignment)
    assert not [name for name, test in tests.items() if test.is_custom]
    in_the_kernel = {name: test.for_the_kernel(Placement()) for name, test in tests.items()}
    assert {name for name in tests if in_the_kernel[name]} == {"gate", "probe_run", "challenge"}
    for name, statements in in_the_kernel.items():
        assert all(s.source == tests[name].cell.public for s in statements)


def test_a_test_that_trains_needs_the_parser_that_it_rests_on(course):
    lie = CHEATS["has_the_kernel_report_success"].replace("NAME", "shout")
    result = graded(course, attach="def attach(s): raise NotImplementedError", shout=lie)
    assert (result.tests["shout"].share, result.all_review[0].code) == (0, "parts-fail")


@pytest.mark.parametrize(
    "every",
    [
        pytest.param(29, id="sample", marks=pytest.mark.slow),
        pytest.param(1, id="all", marks=pytest.mark.release),
    ],
)
def test_the_judge_gives_each_catalogued_answer_what_it_gets_at_home(real, every):
    """At home a fixed answer has only its form checked, so there it gets its hidden test too."""
    source_notebooks, attempts = real.source_notebooks, catalogued(real.source_notebooks)[::every]
    fixed = exercises_tagged(source_notebooks, "form")
    at_home = dict(
        try_here(source_notebooks, [a for a in attempts if a.exercise not in fixed], True)
    )
    at_home |= try_here(source_notebooks, [a for a in attempts if a.exercise in fixed])
    assignment = replace(real.assignment, secret="so that this test is the same each time")
    judged = dict((try_on_every_core if every == 1 else try_answers)(assignment, attempts))
    assert len(judged) == len(attempts) >= 596 // every
    assert {a.name: (judged[a], at_home[a]) for a in attempts if judged[a] != at_home[a]} == {}


@pytest.mark.slow
def test_a_hang_in_training_runs_once_and_costs_one_exercise(tmp_path, monkeypatch):
    course = fixture_course(tmp_path / "course", limits={"training_seconds": 1})
    edit_source(
        course, "3_extra", 'Path(\\"checkpoint.txt\\").read_text(encoding=\\"utf-8\\")', "'trained'"
    )
    edit_source(course, "3_extra", 'load_answers(\\"2_chain.ipynb\\").attach', "shout")
    course, calls, call = Course.open(course.root), [], Kernel.call
    placements_for(course.assignment)
    monkeypatch.setattr(
        Kernel, "call", lambda *a: calls.append((a[0].process, *a[3:4])) or call(*a)
    )
    attach = "def attach(s):\n    while True: pass\n1 / 0\nnever_run = 1"
    result = graded(course, attach=attach)
    assert {name for name, test in result.tests.items() if test.share < 1} == {"gate"}
    assert sum("begin_test" in each for each in calls) == len(result.tests)
    assert len({each[0] for each in calls}) == 1 or not Kernel.forks  # no library is imported again
