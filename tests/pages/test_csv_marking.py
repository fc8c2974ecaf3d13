"""Marking in a spreadsheet."""

import pytest
from helpers import call, hand_in, one, read_csv, scan, type_in
from marking import HOSTILE, first_notebook

from grader.common.tables import table_bytes
from grader.scores.update import grade_class

pytestmark = pytest.mark.xdist_group("class")
HEADER = "student_id,question,points,comment\n"


def exported(course):
    call("grader", "marks", course.root, "--export", course.root / "m.csv")
    return {(row["student_id"], row["question"]): row for row in read_csv(course.root / "m.csv")}


def bring_in(course, rows, code=0):
    path = course.root / "m.csv"
    if isinstance(rows, str):
        path.write_text(rows, "utf-8")
    else:
        table = [list(rows["ada", "why"]), *(list(row.values()) for row in rows.values())]
        path.write_bytes(table_bytes(table))
    return call("grader", "marks", course.root, "--import", path, "--name", "Ann", code=code)


def test_out_and_back(graded):
    type_in(graded, "bob", "why", 1, "=1+1")
    rows = exported(graded)
    assert list(rows["ada", "why"])[:4] == HEADER.strip().split(",")
    assert HOSTILE in rows["cyd", "why"]["answer"] and "Twice" in rows["dee", "why"]["answer"]
    assert (rows["ada", "why"]["points"], rows["bob", "why"]["comment"]) == ("", "'=1+1")
    assert "0 answers" in bring_in(graded, rows)
    rows["ada", "why"] |= {"points": "2.5", "comment": "- one,\n- two"}
    rows["bob", "why"] |= {"points": "0", "comment": ""}
    assert "bob, why: 1 -> 0" in bring_in(graded, rows)
    ada, bob = (one(graded, student).marks["why"] for student in ("ada", "bob"))
    assert (ada.points, ada.comment, ada.mark_event.name) == (2.5, "- one,\n- two", "Ann")
    assert (bob.points, bob.comment, bob.unmarked) == (0, "", False)
    assert "0 answers" in bring_in(graded, rows)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffMarks\r\n\r\nStudent ID;Question;Points;Comment\r\nADA;Why;2,5;Good\r\n;;;\r\n",
        "comment\tpoints\tquestion\tstudent_id\n Good \t 2.50 \twhy\tada\nGood\t2.5\twhy\tada\n",
    ],
)
def test_as_spreadsheets_save_it(graded, text):
    bring_in(graded, text)
    assert (one(graded).written, one(graded).marks["why"].comment) == (2.5, "Good")


def test_every_bad_row_is_named_and_nothing_is_imported(graded):
    bad = ["zed,why,1,", "bob,mean,1,", "bob,why,3.5,", "bob,why,nan,", "bob,why,-1,"]
    bad += ["bob,why,1-Feb,", "ada,why,1,", "cyd,why,2,5,Good"]
    said = bring_in(graded, HEADER + 'ada,why,2,"two\nlines"\n' + "\n".join(bad), code=2)
    assert [f"m.csv, line {n}:" in said for n in range(2, 12)] == [False] * 2 + [True] * 8
    assert not one(graded).events
    assert "line 2" in bring_in(graded, HEADER + 'ada,why,2,"Nice\ncyd,why,0,weak\n', code=2)
    assert "no header row" in bring_in(graded, "ada,why,1,\n", code=2)


def test_a_stale_file_overwrites_nothing(graded):
    rows = exported(graded)
    type_in(graded, "bob", "why", 3)
    rows["ada", "why"]["points"] = "1"
    bring_in(graded, rows)
    assert (one(graded).written, one(graded, "bob").written) == (1, 3)
    hand_in(graded, "cyd", first_notebook(graded, why="New."))
    grade_class(graded)
    rows["bob", "why"]["points"] = rows["cyd", "why"]["points"] = "2"
    said = bring_in(graded, rows, code=2)
    assert "bob, why: the answer, the rubric or the mark" in said and "cyd, why: the" in said


def test_the_sheet_has_all_that_marking_needs(graded):
    hand_in(graded, "bob", {"scan.pdf": scan("red")})
    grade_class(graded)
    rows = exported(graded)
    assert rows["ada", "why"]["prompt"].startswith("Why is doubling")
    assert rows["ada", "why"]["model_answer"] == "Multiplication distributes over addition."
    assert "(1.5) writes $2x = x + x$." in rows["cyd", "why"]["rubric"]
    assert "scan.pdf] Open it at the desk" in rows["bob", "why"]["answer"]
