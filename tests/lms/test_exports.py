"""Exports do no harm, and `grader status` says what is left."""

import pytest
from helpers import call, contents, grades, hand_in, one, read_csv, type_in, zipped
from terms import BUG, NEW_YORK, WORKSHEET, Downloads, grade, participant, under, work

from grader.course import Course, change_settings
from grader.scores.override import override

pytestmark = pytest.mark.slow


@pytest.fixture
def download(course):
    return Downloads(course)


def canvas_class(course, download, columns, *cells):
    """Ada and Bo have handed in, and Cy and Di have not. `cells` has each one's grades."""
    rows = [
        f"{name},{i},A,{own}" for i, (name, own) in enumerate(zip("ABCD", cells, strict=False), 1)
    ]
    possible = "    Points Possible,," + ",20" * len(columns.split(","))
    sheet = "\n".join([f"Student,ID,Section,{columns}", possible, *rows])
    download({f"s_{i}_{i}0_a.zip": zipped(work(course)) for i in (1, 2)}, sheet)
    return "grader", "export", grade(course).root, "--format=canvas"


@pytest.mark.parametrize(
    "columns, cells",
    [("Assignment 2 peer review (1),HW2: parsing (2)", "5,"), ("Assignment 2 peer review (1),HW2 (2)", ","), ("Quiz (1)", "5")],
)  # fmt: skip
def test_a_column_is_never_guessed(course, download, columns, cells):
    said = call(*canvas_class(course, download, columns, cells, cells), code=2)
    assert "which column? Give --column" in said and columns.split(",")[-1] in said
    assert not (course.root / "canvas.csv").exists()


def test_the_column_and_each_change_and_each_skipped_row_are_named(course, download):
    said = call(
        *canvas_class(course, download, "Quiz (1),HW2 (2)", "5,12", "5,N/A"), "--column=hw2"
    )
    assert "“HW2 (2)”" in said and "changes 1 from 12 to 19" in said
    assert "left out 2: Canvas has N/A" in said and "with 1 grades" in said


def test_rows_that_moodle_would_skip(course, download):
    files = {f"S_{i}_assignsubmission_file/a.zip": zipped(work(course)) for i in (1, 2)}
    download(files, WORKSHEET + participant(1, "S", open="No") + participant(2, "S"))
    export = "grader", "export", grade(course).root, "--format=moodle"
    said = call(*export)
    assert "left out 1: their grade is locked" in said and "with 1 grades" in said
    download(
        files,
        (WORKSHEET + participant(1, "S") + participant(2, "S")).replace("Maximum Grade", "Scale"),
    )
    assert "grades this by a scale" in call(*export, code=2)


def test_missing_students_get_0_in_one_step(course, download):
    export = canvas_class(course, download, "A2 (1)", "", "", "", "12")
    said = call(*export, "--missing-as-zero")
    assert "left out 4 (missing): the sheet has 12 for them" in said
    assert [row["A2 (1)"] for row in read_csv(course.root / "canvas.csv")[1:]] == ["19", "19", "0"]
    change_settings(course.root, **NEW_YORK | {"extensions": {"3": "2199-01-01"}})
    call("grader", "export", course.root, "--missing-as-zero")
    assert [(row["status"], row["score"]) for row in read_csv(course.root / "grades.csv")[2:]] == [
        ("missing", ""),
        ("missing", "0"),
    ]
    hand_in(course, "someone", work(course))
    assert "may be a missing student's" in call(*export, "--missing-as-zero", code=2)


def test_names_are_exported_when_asked_for_and_stay_text(course, download):
    download(under("1/", work(course)), "student_id,name\n1,Ada Zeller\n2,=1+1\n")
    export = "grader", "export", grade(course).root
    call(*export)
    plain = read_csv(course.root / "grades.csv")
    call(*export, "--names")
    named = read_csv(course.root / "grades.csv")
    assert [row.pop("name") for row in named] == ["Ada Zeller", "'=1+1"] and named == plain
    assert "--names is for the plain CSV" in call(*export, "--names", "--format=canvas", code=2)


def test_a_total_by_hand_keeps_its_share_when_a_notebook_is_dropped(course):
    hand_in(course, "ada", work(course))
    hand_in(course, "bo", work(course))
    override(grade(course), "ada", "total", 15, "on paper")
    override(course, "bo", "late_penalty", 2, "by email")
    change_settings(course.root, drop=["2_chain"])
    assert grade(course).max_score == 10
    assert (one(course).status, one(course).score, one(course, "bo").late_penalty) == (
        "graded",
        7.5,
        1,
    )
    assert "total was set to 15 of 20" in grades(course)["ada"]["notes"]


@pytest.mark.parametrize(
    "command", ["export --out", "report --out", "marks --export", "gradescope --out"]
)
@pytest.mark.parametrize("name", ["course.toml", "roster.csv", "source/assignment2/1_sums.ipynb"])
def test_no_command_overwrites_a_file_of_the_course(graded, command, name):
    before, (verb, option) = (graded.root / name).read_bytes(), command.split()
    assert "left as it is" in call(
        "grader", verb, graded.root, option, graded.root / name, code=2
    ).replace("nothing was written", "left as it is")
    assert (graded.root / name).read_bytes() == before


def test_a_sheet_with_marks_in_it_is_replaced_only_once_they_are_imported(graded):
    export = "grader", "marks", graded.root, "--export", (path := graded.root / "m.csv")
    call(*export), call(*export)
    path.write_bytes(filled := path.read_bytes().replace(b"ada,why,,", b"ada,why,2,"))
    assert "import it first" in call(*export, code=2) and path.read_bytes() == filled
    call("grader", "marks", graded.root, "--import", path)
    call(*export)
    assert read_csv(path)[0]["points"] == "2" and path.read_bytes() != filled


def test_status_follows_a_term_and_changes_nothing(course, download):
    def status():
        before = contents(course.root)
        said = call("grader", "status", course.root).replace(str(course.root), "nlp")
        assert contents(course.root) == before
        return said

    grade(course)  # which makes the course's secret
    assert "Next: grader release nlp" in status()
    files = under("ada/", work(course, why="It adds.")) | under(
        "bo/", work(course) | {"x.ipynb": b"{"}
    )
    download(files, "student_id\nada\nbo\ncy\n")
    assert "2 handed in" in status() and status().endswith("Next: grader grade nlp\n")
    grade(course)
    assert (
        "1 unmarked" in status() and "1 in review" in status() and "Next: grader mark" in status()
    )
    override(Course.open(course.root), "bo", "review", None, "x is empty")
    type_in(course, "ada", "why", 2)
    assert "2 graded" in status() and status().endswith("Next: grader export nlp\n")
    call("grader", "export", course.root)
    assert "2 exported" in status() and "Next: grader feedback nlp" in status()
    call("grader", "feedback", course.root)
    assert "Next: grader export nlp --missing-as-zero, once" in status()
    call("grader", "export", course.root, "--missing-as-zero")
    call("grader", "feedback", course.root)
    assert "3 exported" in status() and "Next: nothing" in status()
    override(Course.open(course.root), "ada", "why", 3, "on a regrade")
    assert status().endswith("Next: grader export nlp --missing-as-zero\n")
    call("grader", "export", course.root)
    assert "2 exported" in status() and "Next: grader feedback nlp" in status()
    call("grader", "export", course.root, "--missing-as-zero")
    download(under("bo/", work(course, **BUG)))
    assert "Out of date: the exported grades of bo" in status()
    assert "Out of date for 1: the submission has changed" in status()
