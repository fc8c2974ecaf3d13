"""One class of damaged, careless and runaway submissions, graded in one run."""

import pytest
from damage import CASES, Work
from helpers import fixture_course, grades, hand_in

from grader.course import Course, change_settings, init_course
from grader.scores.records import load_record
from grader.scores.standings import standings
from grader.scores.update import grade_class

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("damaged")]


def snapshot(course):
    return {p: p.read_bytes() for p in (course.root / "submitted").rglob("*") if p.is_file()}


@pytest.fixture(scope="module")
def graded(tmp_path_factory, request):
    root = tmp_path_factory.mktemp("damaged") / "course"
    if request.config.getoption("--real-notebooks"):
        init_course(root, "practice")
        change_settings(root, limits={"test_seconds": 15})
    else:
        fixture_course(root, limits={"test_seconds": 2, "memory_mb": 500})
    course = Course.open(root)
    chosen = "".join(item.name for item in request.session.items)  # -k grades only some
    for name in (name for name in CASES if f"test_a_fair_grade[{name}]" in chosen):
        CASES[name][0](work := Work(course))
        hand_in(course, name, work.files)
    before = snapshot(course)
    grade_class(course)
    assert snapshot(course) == before
    return course, grades(course)


def test_there_are_at_least_forty():
    assert len(CASES) >= 40


@pytest.mark.parametrize("name", CASES)
def test_a_fair_grade(graded, name):
    course, rows = graded
    _, status, loses, note, kind = CASES[name]
    row, first = rows[name], course.exercises[0]
    assert (row["status"], note in row["notes"]) == (status, True), row
    if status == "failed":
        assert row["score"] == row["auto"] == ""
        return
    coded = [e for e in course.exercises if not e.written and not e.bonus]
    lost = {
        "nothing": [],
        "exercise": [first],
        "notebook": [e for e in coded if e.notebook == first.notebook],
        "everything": coded,
    }[loses]
    tests = load_record(course, name).result.tests
    assert float(row["auto"]) == sum(e.points for e in coded if e not in lost), tests
    bonus = sum(e.points for e in course.exercises if e.bonus and not e.written)
    assert float(row["bonus"]) == (0 if name in ("untouched", "no_bonus_notebook") else bonus)
    assert not kind or kind in tests[first.name].kinds


def test_the_same_answers_give_the_same_uas(graded):
    scores = {(row["dev_uas"], row["test_uas"]) for row in graded[1].values() if row["dev_uas"]}
    assert len(scores) == 1


def test_written_answers_survive_the_damage(graded):
    course, _ = graded
    written = [e.name for e in course.exercises if e.written and not e.bonus]
    for s in standings(course):
        _, status, loses, _, _ = CASES[s.student]
        if status != "failed" and loses in ("nothing", "exercise"):
            assert all(s.marks[name].unmarked for name in written), s.student
