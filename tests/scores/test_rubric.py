"""Rubrics, and how a mark follows one that changes."""

import re
import shutil
from dataclasses import replace

import pytest
from helpers import ROOT, edit_source, fixture_course, notebooks
from hypothesis import given
from hypothesis import strategies as st

from assignment2.exceptions import BadInput
from assignment2.notebook.files import HandedIn, digest
from grader.authoring.release import model_submission, student_files
from grader.course import Course, init_course
from grader.course.rubric import Rubric, RubricItem
from grader.course.source_notebooks import Exercise, exercises, read_source_notebooks, staff_folders
from grader.scores.events import JudgedItem, Marker, MarkEvent
from grader.scores.marks import under_current_rubric
from grader.scores.rubric_edits import edit_rubric
from grader.submission.parsed import parse_submission

OLD = Rubric.read("- 1 [r]: red\n- 1.5: green\n- 0.5: blue", 3)


def follow(rubric, ticked, points=3, adjustment=0):
    items = [JudgedItem(i.id, i.text, i.points, n in ticked) for n, i in enumerate(OLD.items)]
    event = MarkEvent(student="a", what="q", out_of=3, items=items, adjustment=adjustment)
    event.points = sum(item.points for item in items if item.is_selected) + adjustment
    mark = under_current_rubric(event, Exercise("q", "", "", points, True, False, rubric))
    return mark.points, mark.unmarked


def test_lines_as_people_write_them():
    text = (
        "Be kind.\n\n* 1 point: a\n  and b\n  for students: No a\n  or b.\n- **0,5** [c]: c\n"
        "    - **For students:** No c.\n+ -0.5 pts: d: e\n- no points here\n- 0: d: e"
    )
    rubric = Rubric.read(text, 1.5)
    assert [(item.text, item.points, item.for_students) for item in rubric.items] == [
        ("a and b", 1, "No a or b."),
        ("c", 0.5, "No c."),
        ("d: e", -0.5, ""),
        ("d: e", 0, ""),
    ]
    assert rubric.guidance == "Be kind.\n\n- no points here" and rubric.items[1].id == "c"
    assert Rubric.read(rubric.text, 1.5) == rubric
    assert [item.points for item in Rubric.read("Use your judgement.", 2).items] == [2]


def test_an_id_that_is_used_twice_is_refused(course):
    edit_source(course, "1_sums", "- 3: names", "- 1 [a]: is short.\\n- 2 [a]: names")
    with pytest.raises(BadInput, match=r"1_sums, cell why: two items .* the id \[a\]"):
        _ = Course.open(course.root).exercises


def test_each_real_rubric_adds_up_and_tells_students_what_was_missing_and_not_the_answer():
    written = [e for e in exercises(read_source_notebooks(staff_folders())) if e.written]
    assert len(written) == 18
    for e in written:
        assert e.rubric.full_marks() == e.points and 2 <= len(e.rubric.items) <= 8
        for item in e.rubric.items:
            assert len(item.for_students.split()) >= 6 and "$" not in item.for_students, item
            assert re.sub(r"^\w+ (that )?", "", item.text) not in item.for_students


@pytest.mark.parametrize(
    "text, expected",
    [
        ("- 2 [r]: crimson\n- 0.5: green\n- 0.5: blue", (2.5, False)),
        ("- 1 [r]: red\n- 1.5: green\n- 0.25: blue\n- -1: rude", (1.25, False)),
        ("- 1: purple, instead\n- 1 [r]: red\n- 1.5: green\n- 0.5: blue", (1.5, False)),
        ("- 2.5 [r]: red\n- 0.5: blue", (3, False)),
        ("- 3 [r]: red\n- 1.5: green\n- 0.5: blue", (3, False)),
        ("- 2.5: green\n- 0.5: blue", (1.5, True)),
        ("- 1 [y]: yellow\n- 1.5: green\n- 0.5: blue", (1.5, True)),
        ("- 1 [r]: red\n- 1.5: green\n- 0.5: navy", (1.5, True)),
        ("- 0.5 [r]: red\n- 1: green\n- 0.5: blue\n- 1: yellow", (1.5, True)),
    ],
)
def test_a_mark_follows_its_items_or_awaits_a_ta(text, expected):
    assert follow(Rubric.read(text, 3), [0, 2]) == expected


def test_a_mark_is_still_a_share_of_its_question():
    doubled = Rubric(tuple(replace(item, points=2 * item.points) for item in OLD.items), "", 6)
    for rubric in (OLD, replace(OLD, out_of=6), doubled):
        assert follow(rubric, [1], 6, 0.5) == (4, False)
    longer = Rubric((*OLD.items[:2], replace(OLD.items[2], points=1.5)), "", 4)
    assert follow(longer, [0, 1], 4) == (2.5, False)


@given(st.permutations(range(3)), st.sets(st.integers(0, 2)), st.permutations([1, 1.5, 0.5]))
def test_items_in_any_order_and_wording_earn_their_new_points(order, ticked, points):
    items = tuple(replace(OLD.items[i], text="new", points=points[i]) for i in order)
    assert follow(Rubric(items, "", 3), ticked) == (sum(points[i] for i in ticked), False)


@pytest.mark.parametrize("is_text", [False, True])
def test_an_edit_changes_the_rubric_and_nothing_that_students_get(tmp_path, is_text):
    source = fixture_course(tmp_path / "course").folder("source")
    if is_text:
        (source / "1_sums.ipynb").unlink()
        shutil.copy(ROOT / "tests" / "fixture" / "1_sums.py", source)
    before = Course.open(tmp_path / "course")
    why = before.exercises[1]
    items = RubricItem("a", 'a "b" \\c # %% d', 2, "No b."), RubricItem("e", "e", 1)
    edit_rubric(before, why, items, digest(why.rubric.text), Marker())
    after = Course.open(before.root)
    assert after.exercises[1].rubric.items == items and after.fingerprint == before.fingerprint
    assert student_files(after.source_notebooks) == student_files(before.source_notebooks)
    assert notebooks(after) == notebooks(before)


def test_see_above_is_not_one_answer_for_everyone(tmp_path):
    course = init_course(tmp_path, "practice")

    def digest(above, text):
        work = model_submission(
            course.source_notebooks, {"cross_entropy": above, "derive_centre": text}
        )
        first = HandedIn({"1_word2vec.ipynb": work.notebooks["1_word2vec.ipynb"]})
        return parse_submission(course.assignment, first).digests["derive_centre"]

    assert digest("Red.", "See above.") != digest("Green.", "See above.")
    assert digest("Red.", "Blue.") == digest("Green.", "Blue.")
