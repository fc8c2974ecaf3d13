"""Partners: one submission, one marking, and a row each."""

import shutil
import zipfile
from datetime import datetime

import pytest
from helpers import call, fixture_course, grades, hand_in, one, read_csv, type_in, zipped
from marking import confirm, first_notebook

from grader.course import Course, change_settings
from grader.scores.answer_groups import LiveClass
from grader.scores.override import override
from grader.scores.store import open_store
from grader.scores.update import grade_class

pytestmark = pytest.mark.xdist_group("partners")
ROSTER = "student_id,Group\nada,Red\nbo, red\ncy,Blue\ndi,Blue\ned,Gold\nfi,Gold\ngus,Gold\nhal,-\nian,-\n"
DUE = datetime.fromisoformat("2027-03-01T23:59:00+00:00")


@pytest.fixture(scope="module")
def graded_once(tmp_path_factory):
    """One of Red hands in. Both of Blue do, the same work. Two of Gold do, with other work."""
    course = fixture_course(tmp_path_factory.mktemp("partners") / "course")
    (course.root / "roster.csv").write_text(ROSTER, "utf-8")
    answers = {"ada": "Red.", "cy": "Blue.", "di": "Blue.", "ed": "Gold.", "hal": "Mine."}
    for student, why in answers.items():
        hand_in(course, student, first_notebook(course, why=why))
    hand_in(course, "fi", first_notebook(course, why="Old gold.", mean="def mean(v): return 0"))
    grade_class(course)
    return course


def column(course, name, *students):
    rows = grades(course)
    return [rows[student][name] for student in students]


def to_mark(course):
    with open_store(course) as store, (live := LiveClass(store)).locked():
        return sorted([s.student for s in group.members] for group in live.groups("why"))


@pytest.mark.slow
def test_one_submission_and_one_mark_give_a_row_each(graded):
    type_in(graded, "ada", "why", 2, "Good.")
    override(graded, "bo", "mean", 4, "no docstring")
    assert column(graded, "score", "ada", "bo", "hal", "ian") == ["8", "8", "7", ""]
    assert column(graded, "status", "ada", "bo", "ian") == ["graded", "graded", "missing"]
    assert column(graded, "group", "bo", "ian") == ["Red", ""]
    call("grader", "feedback", graded.root)
    page = (graded.folder("feedback", "bo") / "1_sums.html").read_text("utf-8")
    assert "feedback for bo" in page and "Red." in page and "Good." in page


def test_the_same_work_from_both_is_marked_once_wherever_that_is(graded):
    type_in(graded, "di", "why", 2)
    assert column(graded, "score", "cy", "di") == ["9", "9"] and ["cy"] in to_mark(graded)
    override(graded, "cy", "why", 3, "on appeal")
    assert column(graded, "score", "cy", "di") == ["10", "10"]
    override(graded, "di", "why", None, "withdrawn")
    assert column(graded, "score", "cy", "di") == ["9", "9"]
    call("grader", "marks", graded.root, "--export", graded.root / "marks.csv")
    rows = [row["student_id"] for row in read_csv(graded.root / "marks.csv")]
    assert rows.count("cy") == 2 and "di" not in rows


def imported(course, *rows, code=0):
    (path := course.root / "marks.csv").write_text("\n".join(rows), "utf-8")
    return call("grader", "marks", course.root, "--import", path, "--name", "Ann", code=code)


def test_a_spreadsheets_mark_is_for_the_work_that_counts(graded):
    override(graded, "ed", "partners", None, "they say so")
    rows = "ada,why,,", "bo,why,1,", "cy,why,2,Good.", "di,why,2,", "fi,why,3,"
    imported(graded, "student_id,question,points,comment", *rows)
    assert one(graded, "di").marks["why"].comment == "Good."
    students = "ada", "bo", "cy", "di", "ed", "fi", "gus"
    assert column(graded, "written", *students) == [*"1122333"]


@pytest.mark.parametrize("first, second", [("ada", "bo"), ("di", "cy")])
def test_a_spreadsheet_cannot_give_one_answer_two_marks(graded, first, second):
    rows = "student_id,question,points", f"{first},why,1", f"{second},why,2"
    assert "line 2 says something else" in imported(graded, *rows, code=2)


def test_a_row_for_work_that_has_been_set_aside_since_the_export_is_refused(graded):
    call("grader", "marks", graded.root, "--export", graded.root / "marks.csv")
    exported = read_csv(graded.root / "marks.csv")
    versions = {row["student_id"]: row["version"] for row in exported if row["question"] == "why"}
    override(graded, "ed", "partners", None, "they say so")
    rows = f"ed,why,3,{versions['ed']}", f"fi,why,1,{versions['fi']}"
    header = "student_id,question,points,version"
    assert "line 3: fi, why: the answer" in imported(graded, header, *rows, code=2)
    imported(graded, header, rows[0])
    assert column(graded, "written", "ed", "fi") == ["3", "3"]


def test_copies_that_differ_by_a_comment_are_the_same_work(graded):
    mean = "def mean(values):  # Di's note\n    return sum(values) / len(values)"
    hand_in(graded, "di", first_notebook(graded, why="Blue.", mean=mean))
    grade_class(graded)
    assert column(graded, "status", "cy", "di") == ["unmarked"] * 2
    override(graded, "di", "mean", 4, "no NumPy")
    assert (one(graded, "di").review, column(graded, "auto", "cy", "di")) == ([], ["6", "6"])
    type_in(graded, "di", "mean", 1)  # on the page of the copy that does not count
    assert "handed in different work" in one(graded, "di").review[0]


def test_a_mark_at_the_desk_for_one_of_them_is_for_both(graded):
    (item,) = graded.exercises[1].rubric.items
    confirm(graded, "di", item.id, is_a_regrade=True, reason="on appeal")
    assert column(graded, "written", "cy", "di") == ["3", "3"]


def test_two_marks_for_their_one_answer_go_to_review(graded):
    type_in(graded, "cy", "why", 1)
    type_in(graded, "di", "why", 3)
    assert "were given different marks for why" in one(graded, "cy").review[0]


def test_a_total_set_by_hand_is_for_one_student(graded):
    said = call("grader", "override", graded.root, "bo", "total", 1, "--reason", "did nothing")
    assert "for bo alone" in said and column(graded, "score", "ada", "bo") == ["7", "1"]


def test_different_work_is_in_review_until_a_ta_chooses(graded):
    gold = "ed", "fi", "gus"
    assert column(graded, "status", *gold) == ["review"] * 3
    assert "ed and fi are partners, and handed in different work" in grades(graded)["gus"]["notes"]
    call("grader", "override", graded.root, "gus", "partners", "--reason", "?", code=2)
    call("grader", "override", graded.root, "fi", "partners", "--reason", "they say so")
    assert column(graded, "auto", *gold) == ["2"] * 3 and ["ed"] not in to_mark(graded)
    override(graded, "ed", "partners", None, "no, the other")
    assert column(graded, "auto", *gold) == ["7"] * 3 and ["fi"] not in to_mark(graded)
    assert column(graded, "status", *gold) == ["unmarked"] * 3
    hand_in(graded, "fi", first_notebook(graded, why="New gold."))
    assert column(graded, "status", *gold) == ["review", "failed", "review"]


def test_clearing_that_review_leaves_each_with_their_own(graded):
    for student in ("ed", "fi"):
        override(graded, student, "review", None, "they split up")
    assert column(graded, "auto", "ed", "fi") == ["7", "2"]
    assert column(graded, "status", "ed", "fi", "gus") == ["unmarked", "unmarked", "review"]


def test_partners_with_different_work_do_not_share_an_override(graded):
    for exercise in ("double", "opinion"):
        override(graded, "ed", exercise, 1, "by email")
    assert column(graded, "score", "ed", "fi") == ["7", "2"]


def test_an_override_stays_with_the_work_when_the_groups_are_corrected(graded):
    override(graded, "bo", "mean", 1, "hard-coded")
    (graded.root / "roster.csv").write_text("id,group\nada,Red\nbo,\nian,Red\n", "utf-8")
    assert column(graded, "auto", "ada", "bo", "ian") == ["3", "", "3"]
    assert [*grade_class(graded, ["ian"], force=True)] == ["ada"]


def test_a_roster_and_a_file_of_groups_must_agree(graded):
    (graded.root / "partners.csv").write_text("id,group\nada,Red\ncy,Red\n", "utf-8")
    assert "the roster groups ada, bo, and" in call("grader", "export", graded.root, code=2)


def test_a_moodle_group_is_not_sent_what_was_set_for_one_of_them(course, tmp_path):
    rows = "".join(f"Participant {i},P{i},Red,,20\n" for i in (11, 12))
    (tmp_path / "sheet.csv").write_text(
        f"Identifier,Full name,Group,Grade,Maximum Grade\n{rows}", "utf-8"
    )
    work = {"Red_5_assignsubmission_file/hw.zip": zipped(first_notebook(course, why=""))}
    (tmp_path / "d.zip").write_bytes(zipped(work))
    call("grader", "collect", course.root, tmp_path / "d.zip", "--roster", tmp_path / "sheet.csv")
    grade_class(course)
    override(course, "12", "total", 1, "misconduct")
    assert "feedback.zip lacks 12" in call("grader", "feedback", course.root)
    assert zipfile.ZipFile(course.root / "feedback.zip").namelist() == [
        "Red_5_assignsubmission_file/feedback-11.html"
    ]


def test_the_earliest_copy_and_the_longest_extension_count_and_each_spends_their_own_days(graded):
    for student, day in [("ada", 4), ("cy", 9), ("di", 1)]:
        hand_in(graded, student, {"timestamp.txt": b"2027-03-0%d 12:00:00 UTC" % day})
    (graded.root / "late.csv").write_text("id,days,late_days_left\nbo,1,1\n", "utf-8")
    change_settings(graded.root, due=DUE, late={"file": "late.csv", "free_days": 3})
    assert column(graded, "late_penalty", "ada", "bo", "cy") == ["0", "0.7", "0"]
    assert column(graded, "late_days_left", "ada", "bo", "cy") == ["1", "0", "3"]


def test_canvas_groups_come_from_its_export_of_the_group_set(course, tmp_path):
    files = {
        "book.csv": b"Student,ID,Section,Assignment 2 (7)\nPoints Possible,,,20\nA,1,S,\nB,2,S,\nC,3,S,\n",
        "groups.csv": b"name,canvas_user_id,user_id,login_id,sections,group_name\nA,1,,,S,Red\nB,2,,,S,Red\nC,3,,,S,\n",
        "bad.csv": b"canvas_user_id,group_name\n1,Red\n9,Red\n",
        "download.zip": zipped({"red_2_50_submission.zip": zipped(first_notebook(course, why=""))}),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    command = "grader", "collect", course.root, tmp_path / "download.zip"
    command += "--roster", tmp_path / "book.csv", "--groups"
    assert "bad.csv, line 3: 9 is not on the roster" in call(*command, tmp_path / "bad.csv", code=2)
    said = call(*command, tmp_path / "groups.csv")
    assert "1 with 2" in said and "nothing from: 3" in said and "nothing from: 1" not in said
    grade_class(course)
    call("grader", "export", course.root, "--format", "canvas")
    rows = read_csv(course.root / "canvas.csv")[1:]
    assert [(row["ID"], row["Assignment 2 (7)"]) for row in rows] == [("1", "7"), ("2", "7")]


@pytest.mark.parametrize("words", ["Default group", "Not a member of any group, so unable to."])
def test_moodles_words_for_no_group_make_no_group(graded, words):
    (graded.root / "roster.csv").write_text(f'id,group\nada,"{words}"\nbo,"{words}"\n', "utf-8")
    assert column(graded, "status", "ada", "bo") == ["unmarked", "missing"]


def test_a_zip_may_have_its_groups_name(graded, tmp_path):
    shutil.rmtree(graded.root / "submitted" / "ada")
    (tmp_path / "d.zip").write_bytes(zipped({"Red.zip": zipped(first_notebook(graded))}))
    call("grader", "collect", graded.root, tmp_path / "d.zip")
    assert "ada" in Course.open(graded.root).students()
