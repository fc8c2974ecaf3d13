"""What is particular to a course that 1.0 made."""

import re

import pytest
from bs4 import BeautifulSoup
from helpers import call, edit_source, grades, one, read_csv, thaw, zipped

from grader.course import Course, change_settings
from grader.course.settings import read_settings
from grader.migrations import open_course
from grader.scores.update import grade_class


@pytest.fixture
def old(tmp_path):
    """The course as 1.0 left it, for a test to change before it is migrated."""
    root = thaw("course", tmp_path / "course")
    return Course(root, read_settings(root / "course.toml"))


def test_feedback_and_the_report_keep_the_marks(old):
    page = old.folder("feedback", "ada") / "1_sums.html"

    def marks():
        text = BeautifulSoup(page.read_bytes(), "html.parser").body.get_text()
        return sorted(re.findall(r"[\d.?]+ / \d+|Say which law", text))

    before = marks()
    page.unlink()
    for command in ("feedback", "report"):
        call("grader", command, old.root)
    assert marks() == before and len(before) == 8
    assert "Version 1.0.0 made 5" in (old.root / "report.html").read_text("utf-8")


@pytest.mark.parametrize("is_migrated_first", [True, False])
def test_a_grade_goes_stale_when_its_test_changes(old, is_migrated_first):
    if is_migrated_first:
        open_course(old.root)
    edit_source(old, "1_sums", "double(2) == 4", "double(3) == 6")
    assert "have changed" in one(open_course(old.root)).notes[0]


def test_its_marks_and_decisions_are_in_the_log(old):
    frozen = read_csv(old.root / "grades.csv")
    grades(course := open_course(old.root))
    course.gradebook.unlink()
    assert [*grades(course).values()] == frozen
    assert one(course).marks["why"].comment == "Say which law."


@pytest.mark.slow
@pytest.mark.parametrize("is_migrated_first", [True, False])
@pytest.mark.parametrize("indent, points", [("", 4), ("\\n    ", 0)])
def test_marks_follow_their_answers_into_a_resubmission(old, indent, points, is_migrated_first):
    if is_migrated_first:
        open_course(old.root)
    path = old.folder("submitted", "bo") / "1_sums.ipynb"
    text = path.read_text("utf-8").replace("x + x", "2 * x")
    path.write_text(text.replace("(values): return", f"(values): {indent}return"), "utf-8")
    change_settings(old.root, points={"why": 6})
    grade_class(course := open_course(old.root), ["bo"])
    assert (one(course, "bo").marks["mean"].points, one(course, "bo").written) == (points, 2)


@pytest.mark.slow
def test_collecting_the_same_download_adds_what_1_0_dropped(old, tmp_path):
    work = {p.name: p.read_bytes() for p in old.folder("submitted", "bo").glob("*.ipynb")}
    (download := tmp_path / "d.zip").write_bytes(
        zipped({"bo.zip": zipped(work | {"a.pdf": b"%PDF"})})
    )
    call("grader", "collect", old.root, download)
    grade_class(course := Course.open(old.root), ["bo"])
    bo = one(course, "bo")
    assert (bo.status, bo.score, bo.marks["opinion"].unmarked) == ("unmarked", 17.1, True)
