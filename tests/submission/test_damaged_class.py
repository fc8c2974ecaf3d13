"""One class of damaged, careless and runaway submissions, graded in one run."""

import pytest
from damage import CASES, Work
from helpers import cell, fixture_course, grades, hand_in, notebooks, one

from grader.course import Course, change_settings, init_course
from grader.scores.records import load_record
from grader.scores.stored_answers import load_stored_answers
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
        fixture_course(root, limits={"test_seconds": 4, "memory_mb": 400})
    course = Course.open(root)
    chosen = "".join(item.name for item in request.session.items)  # -k grades only some
    for name in (name for name in CASES if f"test_a_fair_grade[{name}]" in chosen):
        CASES[name][0](work := Work(course))
        hand_in(course, name, work.files)
    before = snapshot(course)
    grade_class(course)
    assert snapshot(course) == before
    return course, grades(course)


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


def test_everyone_whose_parser_is_undamaged_gets_the_same_uas(graded):
    _, rows = graded
    parsers = [row for name, row in rows.items() if row["auto"] and CASES[name][2] == "nothing"]
    ((dev, test),) = {(row["dev_uas"], row["test_uas"]) for row in parsers}
    assert len(parsers) > 20 and float(dev) > 30 and float(test) > 30


def test_the_marker_is_shown_each_written_answer_whatever_the_damage(graded):
    course, rows = graded
    question = next(e for e in course.exercises if e.written)
    written = "".join(
        cell(notebooks(course)[f"{question.notebook}.ipynb"], question.name)["source"]
    )
    kept = [s for s in rows if rows[s]["auto"] and CASES[s][2] in ("nothing", "exercise")]
    for student in kept:
        moved = student == "written_answer_in_a_new_cell"
        shown = load_stored_answers(course, student, load_record(course, student)).answers[
            question.name
        ]
        assert shown.text.strip() == ("Because it distributes." if moved else written.strip()), (
            student
        )
        assert one(course, student).marks[question.name].unmarked, student
    assert len(kept) > 30
