"""Regrading, marks and overrides, on the fixture course."""

import json
import shutil

import pytest
from helpers import (
    ROOT,
    background,
    call,
    edit_source,
    grades,
    hand_in,
    notebooks,
    one,
    type_in,
    wait_until,
)

from assignment2.exceptions import BadInput
from assignment2.running.kernel import Kernel
from grader.authoring.release import release
from grader.course import NAME, Course, change_settings
from grader.pages.feedback import write_feedback
from grader.scores.gradebook import open_gradebook
from grader.scores.override import override
from grader.scores.standings import standings, version_notes
from grader.scores.update import grade_class

pytestmark = pytest.mark.slow


def mark(course, student, points, comment):
    type_in(course, student, "why", points, comment)


def test_a_mark_lasts_as_long_as_its_answer(course):
    hand_in(course, "ada", notebooks(course, opinion=""))
    grade_class(course)
    assert (one(course).status, one(course).score) == ("unmarked", 19)
    mark(course, "ada", 2.5, "Nearly.")
    hand_in(course, "ada", notebooks(course, opinion="", double="def double(x): return 0"))
    assert (one(course).status, one(course).score) == ("failed", None)  # until it is regraded
    grade_class(course)
    s = one(course)
    assert (s.status, s.auto, s.written, s.marks["why"].comment) == ("graded", 15, 2.5, "Nearly.")
    hand_in(course, "ada", notebooks(course, opinion="", why="Something else."))
    grade_class(course)
    s = one(course)
    assert (s.status, s.written, s.marks["why"].comment) == ("unmarked", 0, "")
    assert "2.5" in s.staff_notes[0]


def test_a_failed_regrade_shows_no_score_and_loses_no_mark(course):
    hand_in(course, "ada", files := notebooks(course, opinion=""))
    grade_class(course)
    mark(course, "ada", 3, "Yes.")
    write_feedback(course, [one(course)])
    hand_in(course, "ada", dict.fromkeys(files, b"{"))
    assert grade_class(course) == {"ada": (22, None)}
    assert (one(course).status, one(course).score) == ("failed", None)
    assert not course.folder("feedback", "ada").exists()
    hand_in(course, "ada", files)
    grade_class(course)
    assert (one(course).status, one(course).score) == ("graded", 22)


def test_fixing_a_test_shows_who_moved_and_trains_nothing(course, monkeypatch):
    handout = release(course).read_bytes()
    hand_in(course, "ada", notebooks(course))
    hand_in(course, "bo", notebooks(course, double="def double(x): return abs(2 * x)"))
    grade_class(course)
    mark(course, "bo", 3, "Good.")
    edit_source(course, "1_sums", "double(31337) == 62674", "double(-1) == -2")
    assert one(course).status == "failed"

    ran, real = [], Kernel.call
    monkeypatch.setattr(Kernel, "call", lambda *a: ran.append(a[3:5]) or real(*a))
    assert grade_class(Course.open(course.root), ["ada"]) == {"ada": (19, 19)}
    assert {a[1] for a in ran if a[:1] == ("open_script",)} == {"1_sums"}
    assert "changed: bo: 22 -> 20 (-2)" in call("grader", "grade", course.root)
    assert one(course, "bo").written == 3 and one(course).dev_uas
    assert (course.root / "assignment2.zip").read_bytes() == handout
    assert "Ran 0." in call("grader", "grade", course.root)


def test_only_what_decides_a_grade_makes_it_stale(course):
    hand_in(course, "ada", notebooks(course))
    grade_class(course)
    for old, new in [("x + x", "2 * x"), ("Doubling", "Twice"), ("a demonstration", "a show")]:
        edit_source(course, "1_sums", old, new)
    change_settings(course.root, late={"percent_per_day": 5})
    assert one(course).auto == 17 and grade_class(Course.open(course.root)) == {}
    before = (course.root / "course.toml").read_bytes()
    for change in [{"gate": 31}, {"limits": {"test_seconds": 6}}, {"points": {"mean": 1}}]:
        change_settings(course.root, **change)
        assert "have changed" in one(course).notes[0]
        (course.root / "course.toml").write_bytes(before)
    edit_source(course, "1_sums", "import numpy as np", "import numpy as np, math")
    assert "have changed" in one(course).notes[0]


def test_an_upgrade_leaves_grades_standing_with_a_note(course, tmp_path, monkeypatch):
    hand_in(course, "ada", notebooks(course))
    grade_class(course)
    assert version_notes(course, [one(course)]) == []
    shutil.copytree(ROOT / "assignment2", tmp_path / "assignment2")
    (tmp_path / "assignment2" / "running" / "new.py").touch()
    monkeypatch.setattr("grader.common.files.PACKAGE", tmp_path / "assignment2")
    upgraded = Course.open(course.root)
    assert one(upgraded).auto == 17 and grade_class(upgraded) == {}
    (note,) = version_notes(upgraded, [one(upgraded)])
    assert f"Version {course.assignment.version} made 1" in note
    grade_class(upgraded, force=True)
    assert version_notes(upgraded, [one(upgraded)]) == []


def test_overrides_are_recorded_and_survive(course):
    files = notebooks(course, mean="def mean(v): return 2", shout="", opinion="")
    hand_in(course, "ada", files | {"broken.ipynb": b"{"})
    grade_class(course)
    call("grader", "override", course.root, "ada", "mean", 4, "--reason", "seen")
    for what, points in [("why", 3), ("shout", 1), ("review", None)]:
        override(course, "ada", what, points, "seen")
    grade_class(course, force=True)
    row = grades(course)["ada"]
    assert [row[c] for c in ("status", "auto", "bonus", "score")] == ["graded", "16", "1", "20"]
    assert "mean set to 4" in row["notes"] and "review cleared" in row["notes"]
    assert override(course, "ada", "mean", None, "a slip").score == 16
    assert override(course, "ada", "shout", None, "a slip").score == 15
    assert override(course, "ada", "total", 7, "agreed").score == 7
    hand_in(course, "ada", {"broken.ipynb": b"\n\n["})
    grade_class(course)
    assert one(course).status == "review"
    for what, points in [("mean", 6), ("mean", -1), ("mean", float("nan")), ("nothing", 1)]:
        with pytest.raises(BadInput):
            override(course, "ada", what, points, "why not")


def test_bonus_is_extra_credit_in_the_gradebook(course):
    hand_in(course, "ada", notebooks(course))
    grade_class(course)
    with open_gradebook(course) as book:
        submission = book.find_submission(NAME, "ada")
        assert (submission.score, submission.max_score) == (19, 20)
        assert book.find_grade("shout_test", "3_extra", NAME, "ada").extra_credit == 2
    change_settings(course.root, bonus=False, points={"mean": 7})
    grade_class(course := Course.open(course.root))
    assert (one(course).auto, one(course).bonus, course.max_score) == (19, 0, 22)


def test_killing_the_grader_loses_nothing(course):
    for i in range(5):
        hand_in(course, f"s{i}", notebooks(course))
    with background("grader", "grade", course.root, "--jobs", 1) as grader:
        wait_until(lambda: len(list(course.root.glob("records/*.json"))) >= 2)
        grader.kill()
    done = {path.stem for path in course.root.glob("records/*.json")}
    assert set(grade_class(course)) == {f"s{i}" for i in range(5)} - done != set()
    assert {s.auto for s in standings(course)} == {17}


def test_a_record_from_a_later_release_is_refused(course):
    hand_in(course, "ada", notebooks(course))
    (course.root / "records").mkdir()
    (course.root / "records" / "ada.json").write_text(json.dumps({"format": 3}), encoding="utf-8")
    with pytest.raises(BadInput, match="ada.json is from a later release"):
        one(course)
