"""Feedback, the report, and what Formgrader is given."""

import pytest
from helpers import call, edit_master, hand_in, notebooks
from nbconvert.filters.markdown_mistune import markdown2html_mistune

from grader.course import Course
from grader.scores.formgrader import as_text
from grader.scores.override import override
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
    assert "in a hidden test, double raised ValueError" in feedback and "UAS on dev" in feedback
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
