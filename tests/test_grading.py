"""Regrading, marks, overrides and the gate, on the fixture course."""

import json
import shutil

import pytest
from helpers import (
    ROOT,
    background,
    edit_master,
    fixture_course,
    grades,
    hand_in,
    notebooks,
    run,
    wait_until,
)

from assignment2.kernel import Kernel
from assignment2.problems import BadInput
from grader.course import NAME, Course, change_settings
from grader.gradebook import open_gradebook
from grader.grades import standings
from grader.grading import grade_class
from grader.override import override
from grader.release import model_submission, release
from grader.runner import grade_submission, library_digest


def one(course, student="ada"):
    return next(standings(Course.open(course.root), student))


def mark(course, student, points, comment):
    with open_gradebook(course) as book:
        grade = book.find_grade("why", "1_sums", NAME, student)
        grade.manual_score, grade.needs_manual_grade = points, False
        book.find_comment("why", "1_sums", NAME, student).manual_comment = comment
        book.db.commit()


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
    run("grader", "feedback", course.root)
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
    edit_master(course, "1_sums", "double(31337) == 62674", "double(-1) == -2")
    assert one(course).status == "failed"

    ran, call = [], Kernel.call
    monkeypatch.setattr(Kernel, "call", lambda *a: ran.append(a[2:4]) or call(*a))
    assert grade_class(Course.open(course.root), ["ada"]) == {"ada": (19, 19)}
    assert {a[1] for a in ran if a[0] == "test"} == {"1_sums"}
    assert "changed: bo: 22 -> 20 (-2)" in run("grader", "grade", course.root)
    assert one(course, "bo").written == 3 and one(course).dev_uas
    assert (course.root / "assignment2.zip").read_bytes() == handout
    assert "Ran 0." in run("grader", "grade", course.root)


def test_a_change_to_one_check_touches_only_its_notebook(tmp_path, monkeypatch):
    from grader.masters import read_masters, staff_folders

    masters = read_masters(staff_folders())
    shutil.copytree(ROOT / "assignment2", tmp_path / "copy")
    monkeypatch.setattr("grader.runner._LIBRARY", tmp_path / "copy")
    for file, touched in [("word2vec", "1"), ("network", "4"), ("core", "123456")]:
        before = {name: library_digest(master) for name, master in masters.items()}
        with (tmp_path / "copy" / "checks" / f"{file}.py").open("a", encoding="utf-8") as check:
            check.write("# changed")
        assert (
            "".join(n[0] for n, m in masters.items() if library_digest(m) != before[n]) == touched
        )


def test_overrides_are_recorded_and_survive(course):
    files = notebooks(course, mean="def mean(v): return 2", shout="", opinion="")
    hand_in(course, "ada", files | {"broken.ipynb": b"{"})
    grade_class(course)
    run("grader", "override", course.root, "ada", "mean", 4, "--reason", "seen")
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


def gate_result(tmp_path, gate, **answers):
    course = fixture_course(tmp_path / f"course-{gate}", gate=gate)
    result, _ = grade_submission(course.assignment, model_submission(course.masters, answers))
    return result.tests["gate"].share, result.notebooks["2_chain"]


def test_the_gate_is_unrounded_and_a_near_miss_goes_to_a_ta(tmp_path):
    uas = gate_result(tmp_path, 0)[1].dev_uas
    for gate, share, reviews in [(uas, 1, 0), (uas + 1e-6, 0, 1), (uas + 0.51, 0, 0)]:
        earned, found = gate_result(tmp_path, gate)
        assert (earned, len(found.review)) == (share, reviews)


def test_memorising_dev_is_flagged(tmp_path):
    attach = (
        "known = {tuple(s.words): s.heads for n in ('dev', 'test') for s in load_treebank(TREEBANK, n)}\n"
        "def attach(sentence): return known[tuple(sentence.words)]"
    )
    _, found = gate_result(tmp_path, 30, attach=attach)
    assert found.dev_uas > 99 and found.test_uas < 10 and "trained on dev" in found.review[0]


def test_the_gate_wants_trees(tmp_path):
    assert gate_result(tmp_path, 1, attach="def attach(s): return [0] * len(s)")[0] == 0


def test_a_slow_gate_goes_to_a_ta(tmp_path):
    course = fixture_course(tmp_path / "course", limits={"training_seconds": 1})
    slow = {"attach": "def attach(s): __import__('time').sleep(60)"}
    result, _ = grade_submission(course.assignment, model_submission(course.masters, slow))
    assert "right but slow" in result.review[0]


def test_killing_the_grader_loses_nothing(course):
    for i in range(5):
        hand_in(course, f"s{i}", notebooks(course))
    with background("grader", "grade", course.root, "--jobs", 1) as grader:
        wait_until(lambda: len(list(course.root.glob("records/*.json"))) >= 2)
        grader.kill()
    done = {path.stem for path in course.root.glob("records/*.json")}
    assert set(grade_class(course)) == {f"s{i}" for i in range(5)} - done != set()
    assert {s.auto for s in standings(course)} == {17}


def test_only_one_command_writes_at_a_time(course):
    with course.writing():
        assert "another command" in run("grader", "grade", course.root, code=2)


def test_a_record_from_a_later_release_is_refused(course):
    hand_in(course, "ada", notebooks(course))
    (course.root / "records").mkdir()
    (course.root / "records" / "ada.json").write_text(json.dumps({"format": 2}), encoding="utf-8")
    assert "ada.json: format" in run("grader", "export", course.root, code=2)


def test_grading_never_falls_back_to_another_treebank(course):
    hand_in(course, "ada", notebooks(course))
    course.treebank_file("dev").unlink()
    assert "practice-dev.conllu is missing" in run("grader", "grade", course.root, code=2)


@pytest.mark.parametrize(
    "line, message",
    [
        ("gaet = 3", "gaet: this setting is not permitted"),
        ("due = 2027-03-01T23:59:00", "due: Input should have timezone"),
        ("gate = ", "line 1"),
        ("points = { duble = 3 }", "no exercise is called duble"),
    ],
)
def test_mistakes_in_course_toml(course, line, message):
    (course.root / "course.toml").write_text(f"{line}\n", encoding="utf-8")
    with pytest.raises(BadInput, match=message):
        _ = Course.open(course.root).masters
