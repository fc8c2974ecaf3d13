"""A student's own page at the desk: copies, reviews, regrades and partners."""

import shutil

import pytest
from helpers import ROOT, hand_in, one, picture, zipped
from marking import HOSTILE, first_notebook, written

from assignment2.notebook.review import MESSAGES, flag
from grader.lms.collect import collect
from grader.pages.desk.advice import advice_for
from grader.scores.answer_groups import student_token
from grader.scores.override import override
from grader.scores.update import grade_class
from grader.submission.review_messages import STAFF_MESSAGES

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("class")]


def test_the_chosen_copy_is_graded_until_a_notebook_changes(course, ann):
    assert "Choose the copy" in ann.answer("eve").text
    page = ann.open("/review").follow("eve")
    assert (
        "different answers" in page.text
        and "At last." in page.text
        and one(course, "eve").auto == 2
    )
    page.press("Grade this copy instead")
    assert (one(course, "eve").auto, one(course, "eve").review) == (7, [])
    assert "At last." in ann.answer("eve").text and not one(course, "eve").marks["opinion"].unmarked
    assert "Choose the copy" not in ann.answer("eve").text
    grade_class(course, ["eve"], force=True)
    assert one(course, "eve").auto == 7
    hand_in(
        course, "eve", first_notebook(course, why="A third.", mean="def mean(values): return 1")
    )
    grade_class(course)
    assert one(course, "eve").status == "review"


def test_a_copy_can_be_chosen_although_a_new_partner_had_the_same_one_chosen(course, ann):
    shutil.copytree(course.folder("submitted", "eve"), course.folder("submitted", "zed"))
    grade_class(course, ["zed"])
    ann.open("/student/eve").press("Keep grading this copy")
    ann.open("/student/zed").press("Grade this copy instead")
    (course.root / "roster.csv").write_text("id,group\neve,Red\nzed,Red\n", "utf-8")
    page = ann.open("/student/eve").press("Count these", chosen="eve", reason="they say so")
    assert one(course, "zed").auto == 2
    page.press("Grade this copy instead")
    assert one(course, "eve").auto == one(course, "zed").auto == 7


def test_an_earlier_upload_can_be_the_one_that_counts(course, ann, tmp_path):
    for i, mean in enumerate([{}, {"mean": "def mean(values): return 0"}]):
        (download := tmp_path / f"{i}.zip").write_bytes(
            zipped({"ada.zip": zipped(first_notebook(course, why="Hm.", **mean))})
        )
        collect(course, download)
    grade_class(course)
    assert one(course).auto == 2
    override(course, "ada", "late_penalty", 0, "on time")
    page = ann.open("/student/ada").press("Grade this upload instead")
    assert (one(course).auto, one(course).review) == (7, [])
    assert "np.sum" in page.follow("earlier upload").text and grade_class(course) == {}
    page.press("Grade this copy instead")
    assert one(course).auto == 2


def test_a_regrade_from_the_students_page(course, ann, ben):
    stale = ben.open("/student/ada")
    page = ann.open("/students").follow("ada")
    page = page.press("Save the points", "#mean", points="4", reason="a loop", comment="Use NumPy.")
    page = page.press("Set the penalty", points="1", reason="a day late")
    assert one(course).score == 5 and one(course).marks["mean"].comment == "Use NumPy."
    refused = stale.press("Save the points", "#mean", points="3", reason="mine", comment="Ben's.")
    assert (
        refused.status == 409 and refused.soup.select_one("#mean[open] textarea").text == "Ben's."
    )
    assert page.press("Set the total", points="9", reason=" ").status == 400
    assert [page.press("Take back", "#mean", reason="it was fine").status for _ in "12"] == [
        200
    ] * 2
    assert one(course).score == 6 and len(one(course).events) == 4


def test_a_review_says_what_to_do_and_offers_it(course, ann):
    override(course, "ada", "mean", 0, "copied")
    commented = "def mean(values):  # mine\n    return sum(values) / len(values)"
    hand_in(course, "ada", first_notebook(course, mean=commented))
    grade_class(course)
    page = ann.open("/review").follow("Ada Zeller")
    assert "as a 0 for copying would, set it again" in page.text and "# mine" in page.text
    page.press("Settle this", reason="still copied", **{"points-mean": "0"})
    assert (one(course).review, one(course).auto) == ([], 2)


def test_every_reason_for_review_has_advice():
    lateness = (ROOT / "grader" / "scores" / "lateness.py").read_text("utf-8")
    for code in (MESSAGES | STAFF_MESSAGES).keys() - {"scan-left-out"}:  # only students see that
        assert advice_for(flag(code), f'"{code}"' in lateness).endswith(".")


def test_a_student_is_held_and_released(course, ann):
    ann.answer("ada").tick(1)
    ann.open("/student/ada").press("Hold their grade", reason="referred")
    assert (one(course).status, one(course).score, one(course, "bob").score) == ("review", None, 8)
    assert "referred" in ann.open("/review").text
    assert "referred" not in ann.open("/student/ada/feedback").text
    ann.open("/student/ada").press("Release", reason="cleared")
    assert (one(course).status, one(course).score) == ("graded", 8)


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
    assert ann.open(f"/file/{student_token('dee')}?name=../../../course.toml").status == 404


def test_choosing_between_the_work_of_partners(course, ann):
    (course.root / "roster.csv").write_text("id,group\nada,Red\ncyd,Red\nzed,Red\n", "utf-8")
    page = ann.open("/student/zed")
    assert "ada and cyd are partners" in page.text and "It distributes" in page.text
    page = page.press("Count these", chosen="cyd", reason="they say so")
    assert page.soup.find(id="status").text == "awaits marking" and HOSTILE in page.text
    page.follow("Mark it on the rubric").tick(1, 2)
    assert written(course, "ada", "cyd", "zed", "bob") == ["2.5", "2.5", "2.5", "0"]
