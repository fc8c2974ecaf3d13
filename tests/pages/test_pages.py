"""Feedback, the report, and what Formgrader is given."""

import re

import pytest
from bs4 import BeautifulSoup
from helpers import (
    as_formgrader_shows,
    call,
    edit_source,
    grades,
    hand_in,
    notebooks,
    one,
    read_csv,
    real_course,
    scan,
    type_in,
)
from marking import HOSTILE, confirm, first_notebook
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from grader.course import Course, change_settings
from grader.pages.feedback import feedback_page
from grader.scores.formgrader_pages import sanitise_markdown
from grader.scores.gradebook import open_gradebook
from grader.scores.override import override
from grader.scores.update import grade_class

SCRIPT = "<script>alert(1)</script>"


def test_pages_hide_tests_and_keep_text_as_text(course):
    hidden = "def secret(): return 62674 / 0\\nassert mean([2, 4, 9]) == 5 or secret()"
    edit_source(course, "1_sums", "assert mean([2, 4, 9]) == 5", hidden)
    course = Course.open(course.root)
    answers = {
        "double": "def double(x):\n    if x > 2: raise ValueError(x)\n    return 4",
        "mean": "def mean(v): return 2",
        "shout": f"def shout(text): raise ValueError('{SCRIPT}')",
    }
    hand_in(course, "ada", notebooks(course, **answers) | {"<img src=x>.ipynb": b"{"})
    grade_class(course)
    override(course, "ada", "why", 1, f"because {SCRIPT}")
    for page in ("feedback", "report"):
        call("grader", page, course.root)
    (page,) = course.folder("feedback", "ada").glob("*.html")
    feedback, report = (path.read_text("utf-8") for path in (page, course.root / "report.html"))
    assert "in a hidden test, your code raised ValueError" in feedback and "UAS on dev" in feedback
    assert "&lt;script&gt;" in feedback and "&lt;img" in report
    for text in ("31337", "62674", "secret", "<script", "<img"):
        assert text not in feedback + report
    assert "names distributivity" in (
        course.folder("autograded", "ada") / "1_sums.ipynb"
    ).read_text("utf-8")


@pytest.mark.slow
def test_feedback_opens_with_a_regrade_and_accounts_for_partial_credit(tmp_path):
    course = real_course(tmp_path / "course")
    overflows = "def softmax(x):\n    return np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)"
    hand_in(course, "ada", {"1.ipynb": notebooks(course, softmax=overflows)["1_word2vec.ipynb"]})
    grade_class(course)
    s = override(course, "ada", "cross_entropy", 2, "page 2 was missed", "Dr Ng")
    page = BeautifulSoup(feedback_page(course, s), "html.parser")
    (regrade,) = page.find(id="lost").find_all_previous(class_="regraded")
    assert regrade.text == "Dr Ng set cross_entropy to 2 of 2: page 2 was missed"
    costs = re.findall(r"” \(([\d.]+)\)", page.find(id="softmax").text)
    assert 0 < s.marks["softmax"].points < 2
    assert sum(map(float, costs)) + s.marks["softmax"].points == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize(
    "markdown",
    [
        SCRIPT,
        "<img src=x onerror=a()>",
        "[a](javascript:b())",
        "[a][1]\n\n[1]: javascript:b()",
        "<!--",
    ],
)
def test_a_written_answer_stays_text(markdown):
    html = markdown2html_mistune(sanitise_markdown(markdown))
    assert "<" not in html.replace("<p>", "").replace("</p>", "")


def test_formulas_are_left_alone():
    assert sanitise_markdown(formula := r"$0 < p <1$, $\frac{a}{b}$ and **bold**") == formula


def feedback(course, student):
    course = Course.open(course.root)
    return BeautifulSoup(feedback_page(course, one(course, student)), "html.parser")


@pytest.mark.xdist_group("class")
def test_feedback_opens_with_the_name_the_score_and_each_lost_point_with_its_reason(graded):
    confirm(graded, "ada", "sum", points=2, comment="Name the law.")
    override(graded, "ada", "shout", 1, "it came by email")
    change_settings(graded.root, feedback={"regrade": "Use the <form> by Friday."})
    page = feedback(graded, "ada")
    for folded in page("details"):
        folded.decompose()
    text, lost = (" ".join(part.get_text().split()) for part in (page.body, page.find(id="lost")))
    assert text.startswith("Assignment 2: feedback for Ada Zeller 10 / 20")
    assert "To ask for a regrade: Use the <form> by Friday." in text.partition(lost)[0]
    assert "2 / 3 ✗ No law was named. −1 ✗ Part of the answer was missing" in lost
    assert "adjusted the points. +0.5 Comment from Ann Marker: Name the law." in lost
    assert "2_chain 0 / 10 This notebook was not handed in." in lost
    assert "shout" not in lost and "it came by email" in text and len(text.split()) < 160


@pytest.mark.xdist_group("class")
def test_feedback_has_the_question_and_the_answer_folded_and_gives_no_answer_away(graded):
    confirm(graded, "cyd", "law", "brief")
    page = feedback(graded, "cyd")
    folded = " ".join(page.find(id="why").details.get_text().split())
    assert "Why is doubling" in folded and HOSTILE in folded and "return x + x" in page.get_text()
    assert not page.select("script, link[href^=h], [src], a")
    secrets = ("names distributivity", "distributes over")
    assert not any(words in str(page) for words in (*secrets, "am123"))
    for setting, words in zip(("scheme", "model_answers"), secrets, strict=True):
        change_settings(graded.root, feedback={setting: True})
        assert [each for each in secrets if each in str(feedback(graded, "cyd"))] == [words]


@pytest.mark.slow
@pytest.mark.xdist_group("class")
def test_a_blank_that_a_scan_did_not_answer_has_its_rubric_folded_away(graded):
    hand_in(graded, "zed", first_notebook(graded, why="") | {"scan.pdf": scan("red")})
    grade_class(graded, ["zed"])
    confirm(graded, "zed", points=0)
    card = feedback(graded, "zed").find(id="why")
    assert "nothing else that you handed in earned these points" in card.p.text
    assert "No law was named." in card.details.text and not card.find("ul", recursive=False)
    confirm(graded, "zed", "sum")
    card = feedback(graded, "zed").find(id="why")
    assert "No law was named." in card.find("ul", recursive=False).text


@pytest.mark.xdist_group("class")
def test_an_override_keeps_the_reasons_for_what_is_still_lost_and_no_others(graded):
    confirm(graded, "eve", "sum")
    override(graded, "eve", "why", 2, "on appeal")
    override(graded, "eve", "mean", 5, "it is in the other copy")
    page = feedback(graded, "eve")
    assert "No law was named." in page.find(id="why").get_text()
    assert "✗" not in page.find(id="mean").get_text()


@pytest.mark.xdist_group("class")
def test_feedback_names_no_login(graded, monkeypatch):
    monkeypatch.setenv("LOGNAME", "am123")
    override(graded, "ada", "mean", 4, "a loop")
    assert "by am123" in grades(graded)["ada"]["notes"] and "am123" not in str(
        feedback(graded, "ada")
    )
    change_settings(graded.root, markers={"am123": "Ann Marker"})
    assert "Set by Ann Marker: a loop" in feedback(graded, "ada").get_text()


@pytest.mark.xdist_group("class")
def test_the_report_says_what_to_teach_and_agrees_with_the_export(graded):
    confirm(graded, "ada", "law")
    confirm(graded, "cyd", "law", "sum")
    hand_in(graded, "fay", {"work.pdf": b"%PDF"})
    override(graded, "fay", "total", 19, "marked on paper")
    call("grader", "report", graded.root)
    call("grader", "export", graded.root, "--exercises")
    rows = {row["student_id"]: row for row in read_csv(graded.root / "grades.csv")}
    assert [[rows[s][e] for e in ("mean", "why")] for s in ("cyd", "eve", "fay")] == [
        ["5", "2.5"],
        ["0", ""],
        ["", ""],
    ]
    page = BeautifulSoup((graded.root / "report.html").read_bytes(), "html.parser")
    text, scores = " ".join(page.get_text(" ").split()), [float(r["score"]) for r in rows.values()]
    assert (
        "60% why : is brief." in text and "40% why : writes" in text and "20% mean : fails" in text
    )
    assert "distributivity" not in text and "fay (19)" in text
    assert f"6 scores, as in grades.csv. The mean is {round(sum(scores) / 6, 2):g}," in text
    counts = [int(row("td")[1].get_text()) for row in reversed(page.select("#scores tr"))]
    assert counts == [sum(score // 2 == i for score in scores) for i in range(11)]


@pytest.mark.xdist_group("class")
def test_the_report_counts_marks_from_formgrader_and_from_a_spreadsheet(graded):
    type_in(graded, "ada", "why", 1)
    (sheet := graded.root / "m.csv").write_text("student_id,question,points\ncyd,why,2", "utf-8")
    call("grader", "marks", graded.root, "--import", sheet)
    call("grader", "report", graded.root)
    page = BeautifulSoup((graded.root / "report.html").read_bytes(), "html.parser")
    text = " ".join(page.get_text(" ").split())
    assert "40% why : lost 1.5 of 3 on average" in text and "None so far" not in text


@pytest.mark.xdist_group("class")
def test_formgrader_has_names_and_reviews(graded):
    with open_gradebook(graded) as book:
        names = [
            (book.find_student(s).last_name, book.find_student(s).first_name)
            for s in ("ada", "bob")
        ]
    assert names == [("ada", "Ada Zeller"), ("bob", "")]
    page = as_formgrader_shows((graded.folder("autograded", "eve") / "1_sums.ipynb").read_bytes())
    assert "have different answers" in page.get_text()
