"""A written answer is shown beside the figures that it is about."""

import json

import pytest
from helpers import (
    add_cell,
    cell,
    free_port,
    hand_in,
    notebooks,
    one,
)
from marking import HOSTILE, TA, serving

from assignment2.diagrams import draw_tree
from assignment2.treebank import sentence
from grader.course import Course
from grader.course.originals import shipped_notebooks
from grader.scores.update import grade_class
from grader.submission.student_results import cells_shown_beside


def printing(text):
    return [{"output_type": "stream", "name": "stdout", "text": text}]


def test_what_the_source_notebooks_name_is_there():
    source_notebooks = shipped_notebooks()
    ids = {
        each.id for source_notebook in source_notebooks.values() for each in source_notebook.cells
    }
    wanted = {
        question: own for question, own in cells_shown_beside(source_notebooks).items() if own
    }
    assert len(wanted) == 11 and all(set(own) <= ids for own in wanted.values())


@pytest.mark.slow
def test_the_desk_shows_each_students_own_figures_and_saved_output(course):
    path = course.folder("source") / "3_extra.ipynb"
    source_notebook = json.loads(path.read_bytes())
    cell(source_notebook, "opinion")["metadata"]["tags"] = ["beside:gate_test", "beside:shout_test"]
    cell(source_notebook, "shout_test")["source"] += ['\nprint(shout("ran"))']
    path.write_text(json.dumps(source_notebook), "utf-8")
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
        assert "Five minutes with ada" in ta.open("/student/ada").follow("to ask in person").text
    other, said = facts.details.extract().get_text(), facts.get_text()
    assert f"Dev UAS {one(course).dev_uas:.2f}" in said and "RAN" in said and "wrong heads" in said
    assert f"UAS 99.9 {HOSTILE}" in said and "10%" not in said and "12.3" not in said
    assert "UAS 12.3" in other and "draw(my_tree)" in said and not facts.script
    assert [image["src"][:18] for image in facts("img")] == ["data:image/svg+xml"]
