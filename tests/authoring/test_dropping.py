"""`drop`: what goes, what is given, and that the rest still works."""

import builtins
import functools
import re

import pytest
from helpers import call, grades, hand_in, notebooks, one, sources
from hypothesis import given, settings
from hypothesis import strategies as st

from assignment2.exceptions import BadInput
from assignment2.notebook.notebooks import Role
from assignment2.notebook.statements import statements_of
from grader.authoring.handout import student_files
from grader.course import Course, change_settings, init_course
from grader.course.drop import given_in
from grader.course.originals import shipped_notebooks
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import apply_settings, exercises
from grader.scores.update import grade_class

MASTERS = shipped_notebooks()
NAMES = [*MASTERS, *(e.name for e in exercises(MASTERS))]


@functools.cache
def without(*names):
    return apply_settings(MASTERS, CourseSettings(drop=list(names)))


def text(source_notebooks):
    return "\n".join(
        cell.source
        for source_notebook in source_notebooks.values()
        for cell in source_notebook.cells
    )


@pytest.mark.parametrize(
    "dropped, answers, total",
    [
        (["count_moves", "why_adam", "case_3", "why_tags"], [], 94),
        (["dropout"], ["dropout"], 98),
        (["derive_negative"], ["derive_negative"], 99),
        (["derive_centre", "naive_softmax"], [], 93),
        (["2_adam_dropout"], ["dropout"], 89),
        (["1_word2vec", "5_errors"], [], 67),
        (["2_adam_dropout", "3_transitions", "4_parser", "5b_words", "6_probe"], [], 33),
        (["5b_words"], [], 80),
        (["pool_pieces"], ["pool_pieces"], 97),
        (["gate"], [], 92),
    ],
)
def test_an_answer_is_given_only_where_later_work_needs_it(dropped, answers, total):
    source_notebooks = without(*dropped)
    assert given_in(source_notebooks) == answers
    assert f"completes the {total} points" in text(source_notebooks)
    assert sum(e.points for e in exercises(source_notebooks) if not e.bonus) == total


def test_a_question_goes_and_its_background_stays():
    said = text(without("cross_entropy", *(f"case_{i}" for i in range(1, 7))))
    assert "## 1.2 The model" in said and "Why this is cross-entropy" not in said
    assert "Find the error" not in said and "binoculars" not in said


def test_what_is_given_reaches_students_without_its_scheme_or_tests():
    files = student_files(without("dropout", "derive_negative"))
    one, two = sources(files["1_word2vec.ipynb"]), sources(files["2_adam_dropout.ipynb"])
    assert "## 2.3 Dropout (given)" in two["dropout_text"] and "dropout_test" not in two
    assert "keep / (1 - p)" in two["given_dropout"] and "SOLUTION" not in two["given_dropout"]
    assert r"r\, \sigma" in one["given_derive_negative"]
    assert "0.5:" not in one["given_derive_negative"]


def test_the_way_in_and_the_way_out_outlive_their_notebooks():
    source_notebooks = without("1_word2vec", "3_transitions", "5_errors", "5b_words")
    assert source_notebooks["2_adam_dropout"].cells[1].id == "how"
    assert "Next is `4_parser`" in source_notebooks["2_adam_dropout"].cells[-1].source
    assert [cell.id for cell in source_notebooks["4_parser"].cells[-3:]] == [
        "challenge",
        "end",
        "hand_in",
    ]


def test_the_way_out_names_every_notebook_that_is_left():
    source_notebooks = dict(MASTERS)
    source_notebooks["8_added"] = source_notebooks.pop("1_word2vec")
    said = (
        apply_settings(source_notebooks, CourseSettings(bonus=False))["5b_words"].cells[-2].source
    )
    assert said.startswith("The rest of the 100 points are in `8_added`. To hand in")


@pytest.mark.slow
@settings(max_examples=25)
@given(st.lists(st.sampled_from(NAMES), min_size=1, max_size=8))
def test_whatever_is_dropped_every_name_is_defined_before_it_is_used(dropped):
    def undefined(source_notebooks):
        for name, source_notebook in source_notebooks.items():
            known = set(vars(builtins))
            for cell in (cell for cell in source_notebook.cells if cell.is_code):
                for statement in statements_of(cell.id, cell.source):
                    known |= statement.sets
                    yield from ((name, word) for word in statement.reads - known)

    source_notebooks = apply_settings(MASTERS, CourseSettings(drop=dropped))
    assert set(undefined(source_notebooks)) <= set(undefined(without()))
    assert all(
        name in source_notebooks
        for source_notebook in source_notebooks.values()
        for name in source_notebook.needs()
    )
    assert not [
        e for e in exercises(source_notebooks) if e.points and {e.name, e.notebook} & {*dropped}
    ]
    assert not re.search(r"\{\{[a-z]", text(source_notebooks))
    for source_notebook in source_notebooks.values():
        assert len({cell.id for cell in source_notebook.cells}) == len(source_notebook.cells)
        assert source_notebook.having(Role.SETUP)


@pytest.mark.parametrize(
    "drop, message",
    [
        (["duble"], "course.toml, drop: .* duble. Did you mean double"),
        (["1_sums", "2_chain"], "leaves no points"),
    ],
)
def test_a_mistake_in_the_setting(course, drop, message):
    change_settings(course.root, drop=drop)
    with pytest.raises(BadInput, match=message):
        _ = Course.open(course.root).source_notebooks


def test_work_on_what_was_dropped_since_neither_counts_nor_keeps_a_question_open(course):
    hand_in(course, "ada", notebooks(course, why="", double="def double(x): return 'mine'"))
    change_settings(course.root, drop=["double", "3_extra"])
    grade_class(Course.open(course.root))
    row = grades(course)["ada"]
    assert [row[c] for c in ("status", "auto", "bonus", "max_score")] == ["graded", "15", "0", "18"]
    assert "3_extra.ipynb, which the course no longer asks for" in row["notes"]


@pytest.mark.release
def test_the_gate_is_reached_on_answers_that_were_given(tmp_path):
    before = init_course(tmp_path / "course", "practice")
    change_settings(before.root, drop=["3_transitions", "dropout", "ParserNetwork"], bonus=False)
    course = Course.open(before.root)
    blank = student_files(before.source_notebooks)
    earlier = {name: blank[name] for name in ("2_adam_dropout.ipynb", "3_transitions.ipynb")}
    hand_in(course, "ada", earlier | {"4_parser.ipynb": notebooks(course)["4_parser.ipynb"]})
    call("grader", "grade", course.root)
    assert (one(course).auto, one(course).marks["gate"].points, one(course).review) == (15, 8, [])
