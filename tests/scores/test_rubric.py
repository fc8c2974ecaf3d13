"""Schemes, and how a mark follows one that changes."""

import shutil
from dataclasses import replace

import pytest
from helpers import ROOT, fixture_course, notebooks
from hypothesis import given
from hypothesis import strategies as st

from assignment2.notebook.files import HandedIn
from grader.authoring.release import model_submission, student_files
from grader.course import Course, init_course
from grader.masters import Exercise, exercises, read_masters, staff_folders
from grader.scheme import Item, Scheme
from grader.scores.log import Entry, Marker, worth_now
from grader.scores.rubric import edit_scheme, scheme_version
from grader.submission.account import account_for

OLD = Scheme.read("- 1: red\n- 1.5: green\n- 0.5: a shade of blue", 3)


def follow(scheme, ticked, points=3, adjustment=0):
    ticks = OLD.ticked(ticked)
    entry = Entry(student="a", what="q", out_of=3, ticks=ticks, adjustment=adjustment)
    entry.points = OLD.earned(ticks, 3) + adjustment
    mark = worth_now(entry, Exercise("q", "", "", points, True, False, scheme))
    return mark.points, mark.unmarked


def test_lines_as_people_write_them():
    text = "Be kind.\n\n* 1 point: a\n  and b\n- **0,5**: c\n+ -0.5 pts: d: e\n- no points here"
    scheme = Scheme.read(text, 1.5)
    assert scheme.items == (Item("a and b", 1), Item("c", 0.5), Item("d: e", -0.5))
    assert (
        scheme.guidance == "Be kind.\n\n- no points here"
        and Scheme.read(scheme.text, 1.5) == scheme
    )
    assert [item.worth for item in Scheme.read("Use your judgement.", 2).items] == [2]


def test_each_real_scheme_adds_up_and_needs_at_most_five_keys():
    """With up to eight items, ticking some or unticking the rest takes four keys."""
    written = [e for e in exercises(read_masters(staff_folders())) if e.written]
    assert len(written) == 18
    for e in written:
        assert e.scheme.full_marks == e.points and 2 <= len(e.scheme.items) <= 8
        assert not any("(0.5" in item.text for item in e.scheme.items)


@pytest.mark.parametrize(
    "text, expected",
    [
        ("- 2: crimson\n- 0.5: green\n- 0.5: a shade of blue", (2.5, False)),
        ("- 1: red\n- 1.5: green\n- 0.25: a shade of blue\n- -1: rude", (1.25, False)),
        ("- 1: purple, instead\n- 1: red\n- 1.5: green\n- 0.5: any shade of blue", (1.5, False)),
        ("- 2.5: red\n- 0.5: a shade of blue", (3, False)),
        ("- 3: red\n- 1.5: green\n- 0.5: a shade of blue", (3, False)),
        ("- 2.5: green\n- 0.5: a shade of blue", (1.5, True)),
        ("- 1.5: green\n- 0.5: a shade of blue\n- 1: yellow", (1.5, True)),
        ("- 0.5: red\n- 1: green\n- 0.5: a shade of blue\n- 1: yellow", (1.5, True)),
    ],
)
def test_a_mark_follows_its_items_or_awaits_a_ta(text, expected):
    assert follow(Scheme.read(text, 3), [0, 2]) == expected


def test_a_mark_is_still_a_share_of_its_question():
    doubled = Scheme(tuple(replace(item, worth=2 * item.worth) for item in OLD.items), "", 6)
    for scheme in (OLD, replace(OLD, out_of=6), doubled):
        assert follow(scheme, [1], 6, 0.5) == (4, False)
    assert follow(Scheme((*OLD.items[:2], Item("a shade of blue", 1.5)), "", 4), [0, 1], 4) == (
        2.5,
        False,
    )


@given(st.permutations(range(3)), st.sets(st.integers(0, 2)), st.permutations([1, 1.5, 0.5]))
def test_items_in_any_order_earn_their_new_worths(order, ticked, worths):
    scheme = Scheme(tuple(Item(OLD.items[i].text, worths[i]) for i in order), "", 3)
    assert follow(scheme, ticked) == (sum(worths[i] for i in ticked), False)


@pytest.mark.parametrize("is_text", [False, True])
def test_an_edit_changes_the_scheme_and_nothing_that_students_get(tmp_path, is_text):
    source = fixture_course(tmp_path / "course").folder("source")
    if is_text:
        (source / "1_sums.ipynb").unlink()
        shutil.copy(ROOT / "tests" / "fixture" / "1_sums.py", source)
    before = Course.open(tmp_path / "course")
    why, items = before.exercises[1], (Item('a "b" \\c # %% d', 2), Item("e", 1))
    edit_scheme(before, why, items, scheme_version(why.scheme), Marker())
    after = Course.open(before.root)
    assert after.exercises[1].scheme.items == items and after.fingerprint == before.fingerprint
    assert student_files(after.masters) == student_files(before.masters)
    assert notebooks(after) == notebooks(before)


def test_see_above_is_not_one_answer_for_everyone(tmp_path):
    course = init_course(tmp_path, "practice")

    def digest(above, text):
        work = model_submission(course.masters, {"cross_entropy": above, "derive_centre": text})
        first = HandedIn({"1_word2vec.ipynb": work.notebooks["1_word2vec.ipynb"]})
        return account_for(course.assignment, first).digests["derive_centre"]

    assert digest("Red.", "See above.") != digest("Green.", "See above.")
    assert digest("Red.", "Blue.") == digest("Green.", "Blue.")
