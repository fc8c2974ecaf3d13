"""A student's own page at the desk: copies, leftovers, regrades and partners."""

import pytest
from helpers import hand_in, one, picture, zipped
from marking import HOSTILE, first_notebook, written

from grader.lms.collect import collect
from grader.scores.override import override
from grader.scores.piles import handle
from grader.scores.update import grade_class

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("class")]


def test_the_chosen_copy_is_graded_until_a_notebook_changes(course, ann):
    page = ann.open("/review").follow("eve")
    assert (
        "different answers" in page.text
        and "At last." in page.text
        and one(course, "eve").auto == 2
    )
    page.press("Count this copy")
    assert (one(course, "eve").auto, one(course, "eve").review) == (7, [])
    assert "At last." in ann.answer("eve").text and not one(course, "eve").marks["opinion"].unmarked
    grade_class(course, ["eve"], force=True)
    assert one(course, "eve").auto == 7
    hand_in(course, "eve", first_notebook(course, why="A third."))
    grade_class(course)
    assert one(course, "eve").status == "review"


def test_an_earlier_upload_can_be_the_one_that_counts(course, ann, tmp_path):
    for i, mean in enumerate([{}, {"mean": "def mean(values): return 0"}]):
        (download := tmp_path / f"{i}.zip").write_bytes(
            zipped({"ada.zip": zipped(first_notebook(course, why="Hm.", **mean))})
        )
        collect(course, download)
    grade_class(course)
    assert one(course).auto == 2
    override(course, "ada", "late_penalty", 0, "on time")
    page = ann.open("/student/ada").press("Count this upload")
    assert (one(course).auto, one(course).review) == (7, [])
    assert "np.sum" in page.follow("earlier upload").text and grade_class(course) == {}
    page.press("Count this copy")
    assert one(course).auto == 2


def test_a_leftover_answers_what_a_ta_says_and_nothing_else(course, ann):
    def awaiting():
        return [name for name, mark in one(course, "dee").marks.items() if mark.unmarked]

    assert awaiting() == ["why", "opinion"]
    ann.open("/student/dee").press(
        "It answers", "section:-soup-contains('dee.txt')", question="why"
    )
    assert "Twice is once" not in ann.answer("dee", "opinion").text
    ann.answer("dee", "opinion").press("None of this")
    ann.answer("dee").tick(2)
    assert (awaiting(), one(course, "dee").status, one(course, "dee").written) == (
        [],
        "graded",
        1.5,
    )
    assert "Twice is once" in ann.open("/student/dee/feedback").text
    ann.open("/student/dee").press(
        "It answers", "section:-soup-contains('page.html')", question="why"
    )
    assert awaiting() == ["why"] and "was given 1.5 of 3" in ann.answer("dee").text


def test_a_regrade_from_the_students_page(course, ann, ben):
    stale = ben.open("/student/ada")
    page = (
        ann.open("/students")
        .follow("ada")
        .press("Set the points", "#mean", points="4", reason="a loop")
    )
    page = page.press("Set the penalty", points="1", reason="a day late")
    page = page.press("Save the comment", "#mean", comment="Vectorise it.")
    assert one(course).score == 5 and one(course).marks["mean"].comment == "Vectorise it."
    assert stale.press("Set the total", points="9", reason="mine").status == 409
    assert page.press("Set the total", points="9", reason=" ").status == 400
    page = page.press("Take back", "#mean", reason="it was fine")
    assert one(course).score == 6 and "a loop" in page.text


def test_a_file_that_was_handed_in_stays_text(course, ann):
    svg = b"<svg xmlns='http://www.w3.org/2000/svg' onload='alert(1)'/>"
    output = {"output_type": "display_data", "data": {"text/html": f"<b>shown</b>{HOSTILE}"}}
    cells = [{"cell_type": "code", "source": HOSTILE, "outputs": [output]}]
    files = {"a.svg": svg, "fake.pdf": HOSTILE.encode(), "b.ipynb": {"cells": cells}}
    hand_in(course, "dee", files | {"c.png": picture("red"), "d.exe": b"\0", "e.pdf": b"%PDF-1.4"})
    page = ann.open("/student/dee")
    kinds = {"page.html": "text/plain", "fake.pdf": "text/plain", "d.exe": "octet", "e.pdf": "pdf"}
    for name, kind in kinds.items():
        headers = page.follow(name).reply.headers
        assert kind in headers["Content-Type"] and headers["X-Content-Type-Options"] == "nosniff"
    for name in ("a.svg", "c.png"):
        assert page.follow(name).soup.main.img["src"].startswith("data:image/")
    shown = page.follow("b.ipynb")
    assert HOSTILE in shown.text and "shown" in shown.text and not shown.soup.select("script, img")
    assert ann.open(f"/file/{handle('dee')}?name=../../../course.toml").status == 404


def test_choosing_between_the_work_of_partners(course, ann):
    (course.root / "roster.csv").write_text("id,group\nada,Red\ncyd,Red\nzed,Red\n", "utf-8")
    page = ann.open("/student/zed")
    assert "ada and cyd are partners" in page.text and "It distributes" in page.text
    page = page.press("Count these", chosen="cyd", reason="they say so")
    assert page.soup.find(id="status").text == "unmarked" and HOSTILE in page.text
    page.follow("Mark it on the scheme").tick(1, 2)
    assert written(course, "ada", "cyd", "zed", "bob") == ["2.5", "2.5", "2.5", "0"]
