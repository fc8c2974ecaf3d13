"""Claims beside facts, and the sheet for a conversation."""

import json
import tomllib

import pytest
from bs4 import BeautifulSoup
from helpers import (
    add_cell,
    call,
    cell,
    free_port,
    hand_in,
    notebooks,
    one,
    real_course,
)
from marking import HOSTILE, TA, first_notebook, serving

from assignment2.diagrams import draw_tree
from assignment2.treebank import sentence
from grader.course import Course
from grader.masters import exercises, staff_folders
from grader.originals import shipped_masters
from grader.scores.update import grade_class
from grader.submission.saved import beside


def sheet(course, student):
    call("grader", "conversation", course.root, student)
    page = BeautifulSoup(
        (course.root / "conversations" / f"{student}.html").read_bytes(), "html.parser"
    )
    return page, page.find(id="answers").extract()


def printing(text):
    return [{"output_type": "stream", "name": "stdout", "text": text}]


def test_what_the_masters_name_is_there():
    masters = shipped_masters()
    ids = {each.id for master in masters.values() for each in master.cells}
    wanted = {question: own for question, own in beside(masters).items() if own}
    assert len(wanted) == 11 and all(set(own) <= ids for own in wanted.values())
    for folder in staff_folders():
        asked = tomllib.loads((folder / "conversation.toml").read_text("utf-8"))
        assert asked.keys() <= {e.name for e in exercises(masters)}
        assert all(each.keys() == {"ask", "good"} for each in asked.values())


@pytest.mark.slow
def test_the_desk_shows_each_students_own_figures_and_saved_output(course):
    path = course.folder("source") / "3_extra.ipynb"
    master = json.loads(path.read_bytes())
    cell(master, "opinion")["metadata"]["tags"] = ["beside:gate_test", "beside:shout_test"]
    cell(master, "shout_test")["source"] += ['\nprint(shout("ran"))']
    path.write_text(json.dumps(master), "utf-8")
    course = Course.open(course.root)
    for student, saved in [("ada", f"10%\r   \rUAS 99.9 {HOSTILE}"), ("bob", "UAS 12.3")]:
        files = notebooks(course, opinion="Mine got 99.9.")
        cell(files["3_extra.ipynb"], "shout_test")["outputs"] = printing(saved)
        add_cell(files["3_extra.ipynb"], "shout_test", "draw(my_tree)")
        tree = {"text/html": str(draw_tree(sentence("Owls hoot", [2, 0])))}
        added = next(c for c in files["3_extra.ipynb"]["cells"] if c["source"] == "draw(my_tree)")
        added["outputs"] = [{"output_type": "display_data", "data": tree, "metadata": {}}]
        hand_in(course, student, files)
    grade_class(course)
    with serving(port := free_port(), "grader", "mark", course.root):
        ta = TA(f"http://127.0.0.1:{port}/desk", "Ann")
        facts = ta.answer("ada", "opinion").soup.find(id="facts")
        assert not ta.answer("ada", "why").soup.find(id="facts")
        assert "Five minutes with ada" in ta.open("/student/ada").follow("to ask them").text
    other, said = facts.details.extract().get_text(), facts.get_text()
    assert f"Dev UAS {one(course).dev_uas:.2f}" in said and "RAN" in said and "wrong heads" in said
    assert f"UAS 99.9 {HOSTILE}" in said and "10%" not in said and "12.3" not in said
    assert "UAS 12.3" in other and "draw(my_tree)" in said and not facts.script
    assert [image["src"][:18] for image in facts("img")] == ["data:image/svg+xml"]


def test_a_sheet_has_three_questions_on_their_own_work_and_the_answers_apart(course):
    wrong = f"def mean(values):\n    return 0  # {HOSTILE}"
    hand_in(course, "ada", first_notebook(course, mean=wrong, why="Twice."))
    grade_class(course)
    asked, answers = sheet(course, "ada")
    assert len(asked.select(".ask")) == len(answers.select(".good-answer")) == 3
    assert HOSTILE in asked.get_text() and "Twice." in asked.get_text() and not asked.script
    assert "✗ mean" in answers.get_text() and "distributivity" in answers.get_text()
    assert "no student" in call("grader", "conversation", course.root, "nobody", code=2)


@pytest.mark.parametrize("is_blank", [False, True])
def test_a_sheet_on_the_real_notebooks_needs_no_grade(tmp_path, is_blank):
    course = real_course(tmp_path / "course")
    blank = {e.name: "" for e in course.exercises if is_blank}
    hand_in(course, "ada", notebooks(course, **blank))
    asked, good = sheet(course, "ada")
    assert len(asked.select(".ask")) == len(good.select(".good-answer")) == 3
    assert (len(asked.select(".lines")), len(asked("img"))) == ((0, 0) if blank else (2, 1))


def test_a_sheet_asks_about_no_case_that_they_may_never_have_seen(tmp_path):
    course = real_course(tmp_path / "course", term="spring")
    hand_in(course, "tom", notebooks(course, "Tom", my_name='MY_NAME = "Tom Baker"'))
    asked, _ = sheet(course, "tom")
    assert len(asked.select(".ask")) == 3 and not asked("img")
