"""The quiz's marks, on their way to the grades, the feedback and the report; and conversations."""

import zipfile

import pytest
from bs4 import BeautifulSoup
from helpers import call, grades, hand_in, one, read_csv
from marking import confirm, first_notebook

from grader.authoring.release import write_handout
from grader.common.tables import table_bytes
from grader.course import Course, change_settings
from grader.pages.feedback import feedback_page
from grader.scores.override import override

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("class")]


def imported(course, *rows, code=0):
    (path := course.root / "q.csv").write_text(
        "\n".join(["student_id,question,points", *rows]), "utf-8"
    )
    return call("grader", "marks", course.root, "--import", path, code=code)


def page_of(path):
    return BeautifulSoup(path.read_bytes(), "html.parser")


def test_marks_come_back_from_the_sheet_and_a_make_up_is_for_the_absent(graded):
    confirm(graded, "ada", "law")
    call("grader", "quiz", graded.root)
    rows = read_csv(sheet := graded.root / "quiz" / "marks.csv")
    assert [row["name"] or row["student_id"] for row in rows] == [
        "Ada Zeller",
        "bob",
        "cyd",
        "dee",
        "eve",
    ]
    rows[0]["points"], rows[1]["comment"], rows[2]["points"] = "6", "absent", "0"
    sheet.write_bytes(filled := table_bytes([[*rows[0]], *([*row.values()] for row in rows)]))
    assert (
        "import it first" in call("grader", "quiz", graded.root, code=2)
        and sheet.read_bytes() == filled
    )
    for count in (2, 0):
        assert f"{count} answers" in call("grader", "marks", graded.root, "--import", sheet)
    assert [(one(graded, s).status, one(graded, s).score) for s in ("ada", "bob")] == [
        ("graded", 8)
    ] * 2
    call("grader", "quiz", graded.root, "--round", 2)
    again = read_csv(graded.root / "quiz" / "round-2" / "marks.csv")
    assert [row["student_id"] for row in again] == ["bob", "dee", "eve"]


def test_when_it_counts_an_absent_student_is_unmarked_and_never_0(graded):
    confirm(graded, "ada", "law")
    imported(graded, "ada,quiz,6")
    change_settings(graded.root, quiz={"points": 10})
    ada, bob = (grades(graded)[s] for s in ("ada", "bob"))
    assert [ada[c] for c in ("status", "score", "quiz", "max_score")] == [
        "graded",
        "15.5",
        "7.5",
        "30",
    ]
    assert [bob[c] for c in ("status", "quiz")] == ["unmarked", ""]
    course = Course.open(graded.root)
    assert "you had 6 of 8, which adds 7.5 of 10 points" in feedback_page(course, one(course))
    assert "no mark for the quiz yet" in feedback_page(course, one(course, "bob"))
    assert override(course, "bob", "quiz", 0, "did not come").status == "graded"
    assert "from 0 to 8" in imported(graded, "ada,quiz,9", code=2)


def test_the_quiz_is_a_students_own_and_is_never_late(graded):
    (graded.root / "roster.csv").write_text("id,group\nada,Red\nzed,Red\nyan,\n", "utf-8")
    hand_in(graded, "ada", {"timestamp.txt": b"2027-03-02 12:00:00 UTC"})
    override(graded, "bob", "late_penalty", 2, "by email")
    change_settings(graded.root, quiz={"points": 8}, timezone="UTC", due="2027-03-01T23:59:00")
    imported(graded, "ada,quiz,8", "zed,quiz,2", "yan,quiz,5", "bob,quiz,1")
    call("grader", "export", graded.root, "--missing-as-zero", code=2)  # bob is not on the roster
    assert [one(graded, s).score for s in ("ada", "zed", "bob")] == [14.3, 8.3, 6]


def test_a_student_who_handed_in_nothing_keeps_their_quiz(course):
    (course.root / "roster.csv").write_text("id\nyan\n", "utf-8")
    change_settings(course.root, quiz={"points": 4})
    imported(course, "yan,quiz,5")
    call("grader", "export", course.root, "--missing-as-zero")
    assert read_csv(course.root / "grades.csv")[0]["score"] == "2.5"


def test_the_report_plots_both_marks_and_lists_the_widest_gaps(graded):
    for student in ("ada", "cyd"):
        confirm(graded, student, "law", "sum", "brief")
    imported(graded, "ada,quiz,1", "bob,quiz,0", "cyd,quiz,4", "dee,quiz,0")
    call("grader", "report", graded.root)
    page = page_of(graded.root / "report.html")
    assert len(page.select("#quiz circle")) == 3 and "not evidence" in page.get_text()
    rows = [[cell.text for cell in row("td")] for row in page.select("#gaps tr")[1:]]
    assert rows == [["bob", "50%", "0%"], ["Ada Zeller (ada)", "50%", "12%"]]


def test_a_conversation_starts_from_what_similar_listed_and_takes_several_students(graded):
    mean = "def mean(values):\n    return sum(values) / len(values)"
    hand_in(graded, "fay", first_notebook(graded, why="Twice <b>over</b>.", mean=mean))
    evidence = "the same uncommon code in mean; the same uncommon prose in why"
    (graded.root / "similar.csv").write_text(
        f"student_id,other,evidence\nada,fay,{evidence}", "utf-8"
    )
    call("grader", "conversation", graded.root, "fay", "ada", "--sample", 2)
    assert len([*(graded.root / "conversations").iterdir()]) == 4
    page = page_of(graded.root / "conversations" / "fay.html")
    key, (first, second, *_) = page.find(id="answers").extract(), page.select(".question")
    assert (
        "Twice <b>over</b>." in first.get_text()
        and "sum(values) * len(values)" in second.get_text()
    )
    assert "distributivity" in key.get_text() and "distributivity" not in page.get_text()
    assert len(page.select(".question")) == len(key.select(".answer")) == 5
    assert "no student" in call("grader", "conversation", graded.root, "nobody", code=2)


@pytest.mark.parametrize("policy, words", [("as a tutor", "Do not ask"), ("allowed", "any part")])
def test_a_policy_on_language_models_heads_the_handout(course, policy, words):
    change_settings(course.root, language_models=policy)
    handout = zipfile.ZipFile(write_handout(Course.open(course.root)))
    for name in ("README.md", "1_sums.ipynb"):
        assert words.encode() in handout.read(f"assignment2/{name}")
