"""A course of 1.0 lives through the rest of its term, and starts the next."""

import shutil
import zipfile
from datetime import datetime

import pytest
from helpers import call, contents, edit_cell, grades, read_csv, run, sources, thaw, type_in

from grader.authoring.audit import model_answers
from grader.course import Course, change_settings
from grader.migrations import open_course

ONE = "1_word2vec.ipynb"
ROSTER = """student_id,group,submitted_at
ada,,
bo,Red,2027-03-01 20:00
cy,Red,
di,,2027-03-04 09:00
"""


def grader(command, course, *arguments, code=0):
    return call("grader", command, course.root, *arguments, code=code)


def upgrade_with_an_edit_and_a_conflict(course):
    source_notebook = course.folder("source") / ONE
    edit_cell(source_notebook, "model_text", lambda text: f"{text}\n\nSee lectrue 3.")
    edit_cell(source_notebook, "naive_text", lambda text: f"{text}\n\nAsk in the lab.")
    before = contents(course.root)
    assert "conflict: 1_word2vec:naive_text" in grader("upgrade", course, "--yes", code=1)
    assert contents(course.root) == before
    grader("upgrade", course, "--keep", "1_word2vec:naive_text", "--yes")
    now = sources(source_notebook)
    assert "lectrue" in now["model_text"] and "the lab" in now["naive_text"] and "how" in now


def correct_the_handout(course, home):
    """bo began with 1.0, and takes each handout as it comes."""
    began = {path.name: sources(path) for path in home.glob("*.ipynb")}
    checkpoint = (home / "parser.pt").read_bytes()
    assert "handout 2" in grader("release", course)
    run("assignment2", "update", course.root / "assignment2.zip", cwd=home)
    edit_cell(
        home / ONE, "skip_gram", lambda text: model_answers(course.source_notebooks)["skip_gram"]
    )
    second = (home / ONE).read_bytes()

    edit_cell(course.folder("source") / ONE, "model_text", lambda t: t.replace("ctrue", "cture"))
    assert "handout 3" in grader("release", course)
    said = run("assignment2", "update", course.root / "assignment2.zip", cwd=home)
    assert f'{ONE}: changed in "Why this is cross-entropy".' in said
    now = sources(home / ONE)
    assert "lecture 3" in now["model_text"] and "**NLP, spring**" in now["about_the_course"]
    for name in ("helper", "softmax", "cross_entropy", "naive_softmax"):
        assert now[name] == began[ONE][name]
    assert [sources(p) for p in sorted(home.glob(f"backups/*/{ONE}"))] == [
        began[ONE],
        sources(second),
    ]
    assert (home / "parser.pt").read_bytes() == checkpoint
    return second


@pytest.mark.release
def test_two_terms(tmp_path):
    course, home = open_course(thaw("real-course", tmp_path / "spring")), tmp_path / "bo"
    type_in(course, "ada", "cross_entropy", 1.5, "Give the bound.")
    handed_in = contents(course.root / "submitted" / "ada")

    upgrade_with_an_edit_and_a_conflict(course)
    due = datetime.fromisoformat("2027-03-01T23:59:00-05:00")
    late = {"free_days": 1, "file": "extensions.csv"}
    change_settings(course.root, name="NLP, spring", due=due, late=late, bonus=False)
    (course.root / "extensions.csv").write_text("student_id,days\ndi,1\n", "utf-8")
    course = Course.open(course.root)
    on_the_second_handout = correct_the_handout(course, thaw("started", home))

    assert "Total: 45 of the 65" in run("assignment2", "submit", cwd=home, code=1)
    (download := tmp_path / "download").mkdir()
    shutil.copy(home / "submission.zip", download / "bo.zip")
    with zipfile.ZipFile(download / "di.zip", "w") as archive:
        archive.writestr(ONE, on_the_second_handout)
    (tmp_path / "roster.csv").write_text(ROSTER, "utf-8")
    grader("collect", course, download, "--roster", tmp_path / "roster.csv")
    grader("grade", course)
    marks = "student_id,question,points\nbo,cross_entropy,2\ndi,cross_entropy,1\n"
    (tmp_path / "marks.csv").write_text(marks, "utf-8")
    grader("marks", course, "--import", tmp_path / "marks.csv")
    grader("export", course)
    rows = {row["student_id"]: row for row in read_csv(course.root / "grades.csv")}
    columns = "status", "auto", "written", "late_penalty", "score", "late_days_left"
    assert {student: [row[c] for c in columns] for student, row in rows.items()} == {
        "ada": ["review", "45", "1.5", "0", "46.5", "1"],  # her handout lacked some exercises
        "bo": ["graded", "48", "2", "0", "50", "1"],
        "cy": ["graded", "48", "2", "0", "50", "1"],
        "di": ["graded", "9", "1", "1", "9", "0"],
    }
    assert ["handout 1" in rows["ada"]["notes"], "handout 2" in rows["di"]["notes"]] == [True, True]
    assert "handout" not in rows["bo"]["notes"] and "Error" not in rows["ada"]["notes"]
    assert contents(course.root / "submitted" / "ada") == handed_in

    spring = contents(course.root)
    call("grader", "init", tmp_path / "autumn", "--from", course.root)
    autumn = Course.open(tmp_path / "autumn")
    assert contents(course.root) == spring and grades(autumn) == {}
    assert "nothing to upgrade" in grader("upgrade", autumn)
    change_settings(autumn.root, name="NLP, autumn")
    grader("release", autumn)
    released = sources(autumn.folder("release") / ONE)
    assert "lecture 3" in released["model_text"] and "the lab" in released["naive_text"]
    assert released["about_the_course"] == "**NLP, autumn**"
    assert not any(b"Give the bound" in file for file in contents(autumn.root).values())
