"""Feedback, the report, and what Formgrader is given."""

import pytest
from bs4 import BeautifulSoup
from helpers import (
    as_formgrader_shows,
    call,
    edit_master,
    grades,
    hand_in,
    notebooks,
    one,
    read_csv,
)
from marking import HOSTILE
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from grader.course import Course, change_settings
from grader.pages.feedback import feedback_page
from grader.scores.formgrader import as_text
from grader.scores.gradebook import open_gradebook
from grader.scores.ledger import open_ledger
from grader.scores.log import Marker
from grader.scores.override import override
from grader.scores.piles import Piles, Verdict, handle
from grader.scores.update import grade_class

SCRIPT = "<script>alert(1)</script>"


def test_pages_hide_tests_and_keep_text_as_text(course):
    hidden = "def secret(): return 62674 / 0\\nassert mean([2, 4, 9]) == 5 or secret()"
    edit_master(course, "1_sums", "assert mean([2, 4, 9]) == 5", hidden)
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
    html = markdown2html_mistune(as_text(markdown))
    assert "<" not in html.replace("<p>", "").replace("</p>", "")


def test_formulas_are_left_alone():
    assert as_text(formula := r"$0 < p <1$, $\frac{a}{b}$ and **bold**") == formula


def mark(course, student, ticked, **more):
    with open_ledger(course) as ledger:
        piles = Piles(ledger)
        why, marker = piles.questions["why"], Marker("am123", "Ann Marker")
        with piles.locked():
            seen = piles.find("why", student).version(why)
        piles.save(why, handle(student), False, seen, Verdict(ticked, **more), marker)


def feedback(course, student):
    course = Course.open(course.root)
    return BeautifulSoup(feedback_page(course, one(course, student)), "html.parser")


@pytest.mark.xdist_group("class")
def test_feedback_shows_the_question_the_answer_and_the_items(graded):
    mark(graded, "cyd", [0, 2], points=2, comment="Write $2x$ out.")
    page = feedback(graded, "cyd")
    text = " ".join(page.find(id="why").get_text().split())
    for words in ("Why is doubling", HOSTILE, "2 / 3", "Met: item 1", "Missed: item 2", "+0.5"):
        assert words in text
    assert "Comment from Ann Marker: Write 2x out." in text and "return x + x" in page.get_text()
    assert "lostwhy (−1)." in page.get_text() and "2_chain\nIt was not" in page.get_text()
    assert not page.select("script, link[href^=h], [src], a")
    secrets = ("names distributivity", "distributes over")
    assert not any(words in str(page) for words in (*secrets, "am123"))
    for setting, words in zip(("scheme", "model_answers"), secrets, strict=True):
        change_settings(graded.root, feedback={setting: True})
        assert [each for each in secrets if each in str(feedback(graded, "cyd"))] == [words]


@pytest.mark.xdist_group("class")
def test_feedback_names_no_login(graded, monkeypatch):
    monkeypatch.setenv("LOGNAME", "am123")
    override(graded, "ada", "mean", 4, "a loop")
    assert "by am123" in grades(graded)["ada"]["notes"] and "am123" not in str(
        feedback(graded, "ada")
    )
    change_settings(graded.root, markers={"am123": "Ann Marker"})
    assert "mean set to 4 by Ann Marker: a loop" in feedback(graded, "ada").get_text()


@pytest.mark.xdist_group("class")
def test_the_report_says_what_to_teach_and_agrees_with_the_export(graded):
    mark(graded, "ada", [0])
    mark(graded, "cyd", [0, 1])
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
def test_formgrader_has_names_and_reviews(graded):
    with open_gradebook(graded) as book:
        names = [
            (book.find_student(s).last_name, book.find_student(s).first_name)
            for s in ("ada", "bob")
        ]
    assert names == [("ada", "Ada Zeller"), ("bob", "")]
    page = as_formgrader_shows((graded.folder("autograded", "eve") / "1_sums.ipynb").read_bytes())
    assert "have different answers" in page.get_text()
