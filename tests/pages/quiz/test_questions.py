"""The quiz's questions and keys, on the real notebooks."""

import re
import shutil
from collections import defaultdict
from random import Random

import pytest
from bs4 import BeautifulSoup
from helpers import call, contents, hand_in, notebooks, real_course
from hypothesis import given, settings
from hypothesis import strategies as st
from quiz_reader import is_confirmed

from assignment2.attachment_errors import Profile
from assignment2.datasets import treebank_file
from assignment2.treebank import read_treebank
from benchmarks.quiz import grade_all_alike, renamed, varied_class
from grader.authoring.audit import Attempt, model_answers, try_on_every_core
from grader.course import SECRET, Course
from grader.execution.results import NotebookResult
from grader.execution.sandbox import NO_SANDBOX
from grader.pages.quiz.changed_line import plain_code
from grader.pages.quiz.paper import draw_papers, own_answers, write_quiz
from grader.pages.quiz.worked import NUMERIC, oracle_moves, prediction
from grader.scores.standings import standings
from grader.submission.scans import pdf_text

#: A student's own text, which a page must not run.
MARKUP = "</li></ol><script>document.title = 'run'</script>"
one_class = pytest.mark.xdist_group("quiz")


@pytest.fixture(scope="module")
def trees():
    found = defaultdict(list)
    for s in read_treebank(treebank_file("practice", "test")):
        found[" ".join(s.words)].append(s.heads)
    return found


@pytest.mark.slow
@settings(max_examples=40)
@given(seed=st.integers(), make=st.sampled_from([oracle_moves, *NUMERIC.values()]))
def test_a_key_is_what_the_sheets_own_words_work_out_to(trees, seed, make):
    assert is_confirmed(make(Random(seed)), trees)


@given(seed=st.integers())
def test_a_prediction_is_about_their_own_figures_and_never_a_toss_up(seed):
    kinds = {"pp": (30, 100), "vp": (15, 100), "modifier": (9, 100), "coordination": (9, 10)}
    run = NotebookResult(digest="", dev_uas=90, profile=Profile(88, kinds, {"1": 97.0}, {}))
    question = prediction(Random(seed), run)
    answers = {"`pp`": "(c)", "`modifier`": "(b)", "distance of 1,": "(a)"}
    (letter,) = (letter for words, letter in answers.items() if words in question.ask)
    assert question.key.startswith(f"**{letter}") and "to 10.0% of" in question.ask


def check_papers(course, papers, trees):
    """Every key is confirmed, by this test's own working or by running the checks afresh."""
    models, changed, own = model_answers(course.source_notebooks), [], []
    for paper in papers:
        assert len({q.ask for q in paper.questions}) == 4
        for q in paper.questions:
            if q.code:
                code = plain_code(own_answers(course, paper.s)[paper.exercise])
                pairs = enumerate(zip(code.split("\n"), q.code.split("\n"), strict=True), 1)
                (line,) = (number for number, (a, b) in pairs if a != b)
                assert q.key.startswith(f"**Line {line}.") and code != plain_code(
                    models[paper.exercise]
                )
                changed.append(Attempt(paper.exercise, "changed", q.code))
                own.append(Attempt(paper.exercise, "own", code))
            elif q.title == "Your own parser":
                rate, low, high = map(
                    float,
                    re.search(r"was ([\d.]+)%.*from ([\d.]+)% to ([\d.]+)", q.key + q.ask).groups(),
                )
                assert q.key[3] == "abc"[(rate > low) + (rate > high)]
            else:
                assert is_confirmed(q, trees)
    for attempt, outcome in try_on_every_core(course.assignment, [*changed, *own]):
        assert (outcome.share == 1) == (attempt.name == "own"), attempt
    assert len({paper.serial for paper in papers}) == len(papers)
    return len(changed)


def printed_pages(browser, path, size):
    (page := browser.new_page()).goto(path.as_uri())
    assert page.title() == "Assignment 2: quiz"
    return pdf_text(page.pdf(format=size))


@pytest.fixture(scope="module")
def quizzed(tmp_path_factory):
    course = real_course(tmp_path_factory.mktemp("quiz") / "course")
    varied_class(course, 3)
    nothing = dict.fromkeys(model_answers(course.source_notebooks), "")
    longest = (
        f"def adam_step(theta, grad, m, v, t, lr, beta1, beta2, eps):\n    note = {MARKUP!r}\n"
    )
    longest += "".join(f"    unused_{i} = '{'x' * 70}'\n" for i in range(12))
    longest += renamed(model_answers(course.source_notebooks)["adam_step"], "2").partition('"""\n')[
        2
    ]
    needs_a_helper = "def softmax(x):\n    e = exp_of(x - x.max(-1, keepdims=True))\n    return e / e.sum(-1, keepdims=True)"
    for student, answers in {
        "copier": {},
        "long": nothing | {"adam_step": longest},
        "wrong": nothing | {"softmax": "def softmax(x):\n    return x + 1"},
        "helped": nothing | {"softmax": needs_a_helper, "dropout": "exp_of = np.exp"},
    }.items():
        hand_in(course, student, notebooks(course, student, **answers))
    folder, papers = write_quiz(course, list(standings(course)), 1)
    return course, folder, {paper.s.student: paper for paper in papers}


@one_class
@pytest.mark.slow
def test_code_is_their_own_and_right_or_the_question_is_another(quizzed, trees):
    course, _, papers = quizzed
    assert {s for s, paper in papers.items() if paper.exercise} == {"s0", "s1", "s2", "long"}
    assert check_papers(course, [*papers.values()], trees) == 4 and "absent" in papers


@one_class
@pytest.mark.slow
def test_the_quiz_has_no_key_and_no_model_answer_and_code_stays_text(quizzed):
    course, folder, papers = quizzed
    quiz, key = (
        BeautifulSoup((folder / f"{n}.html").read_bytes(), "html.parser") for n in ("quiz", "key")
    )
    assert MARKUP in quiz.get_text() and not quiz.script and not key.script
    assert not re.search(r"Give [12] |They wrote|Line \d|✗", quiz.get_text())
    for model in filter(
        lambda code: "\n" in code, map(plain_code, model_answers(course.source_notebooks).values())
    ):
        assert model.replace("\n", "") not in quiz.get_text()
    for paper in papers.values():
        assert paper.serial in quiz.get_text() and paper.serial in key.get_text()


@one_class
@pytest.mark.slow
@pytest.mark.needs("Chromium")
@pytest.mark.parametrize("size", ["A4", "Letter"])
def test_each_sheet_is_one_page(quizzed, browser, size):
    _, folder, papers = quizzed
    pages = printed_pages(browser, folder / "quiz.html", size)
    assert [re.search(r"sheet (\w{5})", text)[1] for text in pages] == [
        p.serial for p in papers.values()
    ]


@one_class
@pytest.mark.release
def test_the_same_quiz_is_drawn_again_and_another_round_or_secret_draws_another(quizzed, tmp_path):
    course = Course.open(shutil.copytree(quizzed[0].root, tmp_path / "course"))
    before = contents(course.root / "quiz")
    call("grader", "quiz", course.root)
    assert contents(course.root / "quiz") == before
    (absent,) = standings(course, "absent")
    serials = {quizzed[2]["absent"].serial, draw_papers(course, [absent], "round 2", {})[0].serial}
    (course.root / SECRET).write_text("another", "utf-8")
    serials.add(draw_papers(Course.open(course.root), [absent], "round 1", {})[0].serial)
    assert len(serials) == 3


@one_class
@pytest.mark.slow
def test_with_no_sandbox_no_code_is_run(quizzed, monkeypatch, capsys):
    monkeypatch.setenv(NO_SANDBOX, "1")
    monkeypatch.delattr("grader.authoring.audit.workspace")
    (paper,) = draw_papers(quizzed[0], [quizzed[2]["s0"].s], "round 1", {})
    assert (
        not paper.exercise and len(paper.questions) == 4 and "no sandbox" in capsys.readouterr().err
    )


@pytest.mark.release
@pytest.mark.needs("Chromium")
def test_a_class_of_300(tmp_path, trees, browser):
    course = real_course(tmp_path / "course", epochs=1, gate=30.0)
    varied_class(course, 300)
    grade_all_alike(course)
    folder, papers = write_quiz(course, [s for s in standings(course) if s.auto is not None], 1)
    assert len(papers) == 300 and check_papers(course, papers, trees) >= 290
    for size in ("A4", "Letter"):
        pages = printed_pages(browser, folder / "quiz.html", size)
        assert [re.search(r"sheet (\w{5})", text)[1] for text in pages] == [
            p.serial for p in papers
        ]
