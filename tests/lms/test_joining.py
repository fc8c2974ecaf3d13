"""One assignment among others, in an nbgrader course that was there first."""

import shutil
from datetime import UTC, datetime

import nbformat
import pytest
from helpers import (
    ROOT,
    call,
    contents,
    grades,
    hand_in,
    notebooks,
    read_csv,
    run,
    to_bytes,
    without_our_package,
)
from nbgrader.api import Gradebook

from grader.authoring.release import write_handout
from grader.common.files import write_zip
from grader.course import Course, change_settings
from grader.scores.update import grade_class

pytestmark = pytest.mark.slow

CONFIG = """c = get_config()
c.CourseDirectory.course_id = "ling201"
c.CourseDirectory.submitted_directory = "handed-in"
c.CourseDirectory.db_url = "sqlite:///marks.db"
c.ClearSolutions.code_stub = {"python": "pass  # yours"}"""
FIXTURE = ROOT / "tests" / "fixture"


def join(root, code=0):
    return call("grader", "init", root, "--treebank", "practice", "--masters", FIXTURE, code=code)


@pytest.fixture
def theirs(tmp_path):
    """A course whose ps1 has a supporting file, and has been handed in by ada and bo."""
    root = tmp_path / "ling201"
    (source := root / "source" / "ps1").mkdir(parents=True)
    (root / "nbgrader_config.py").write_text(CONFIG, "utf-8")
    marks = {"schema_version": 3, "locked": False, "solution": False, "grade": False}
    cells = [
        (
            "from helper import ONE\n### BEGIN SOLUTION\nx = ONE\n### END SOLUTION",
            {"solution": True},
        ),
        ("assert x == 1", {"grade": True, "points": 4}),
    ]
    notebook = nbformat.v4.new_notebook()
    notebook.metadata.kernelspec = {
        "name": "python3",
        "display_name": "Python",
        "language": "python",
    }
    for i, (text, own) in enumerate(cells):
        metadata = {"nbgrader": marks | own | {"grade_id": f"c{i}"}}
        notebook.cells.append(nbformat.v4.new_code_cell(text, metadata=metadata))
    nbformat.write(notebook, source / "p.ipynb")
    (source / "helper.py").write_text("ONE = 1", "utf-8")
    for student in ("ada", "bo"):
        shutil.copytree(source, root / "handed-in" / student / "ps1")
    with Gradebook(f"sqlite:///{root}/marks.db", "ling201") as book:
        book.add_assignment("ps1")
        book.add_assignment("assignment2", duedate="2027-03-02 04:59:00 UTC")
        book.add_student("ada", first_name="Ada", last_name="Lee")
    return root


def test_init_adds_the_assignment_and_changes_only_the_configuration(theirs):
    (theirs / "grades.csv").write_bytes(b"last week's")
    before = contents(theirs)
    assert "Added assignment2" in join(theirs)
    after, course = contents(theirs), Course.open(theirs)
    changed = {name.name for name in before if after[name] != before[name]}
    assert changed == {"nbgrader_config.py", "marks.db"}
    assert (theirs / "nbgrader_config.py").read_text("utf-8").startswith(f"{CONFIG}\n")
    assert (theirs / "backups/before-joining/grades.csv").read_bytes() == b"last week's"
    assert not {"submitted", "gradebook.db"} & {path.name for path in theirs.iterdir()}
    assert not course.folder("source").stat().st_mode & 0o007
    assert course.settings.due == datetime(2027, 3, 2, 4, 59, tzinfo=UTC)
    with Gradebook(f"sqlite:///{theirs}/marks.db", "ling201") as book:
        ours = book.find_assignment("assignment2")
        assert (ours.course_id, ours.max_score) == ("ling201", 20)


def test_work_for_another_assignment_is_not_work_for_this_one(theirs):
    (theirs / "roster.csv").write_text("id,group\nada,Tuesday\nbo,Tuesday\n", "utf-8")
    join(theirs)
    change_settings(theirs, gate=30)
    course = Course.open(theirs)
    (misplaced := theirs / "handed-in" / "bo" / "Assignment 2").mkdir()
    nbformat.write(
        nbformat.from_dict(notebooks(course, why="")["1_sums.ipynb"]), misplaced / "a.ipynb"
    )
    grade_class(course)
    rows = grades(course)
    assert [(rows[s]["status"], rows[s]["auto"]) for s in rows] == [
        ("missing", ""),
        ("graded", "7"),
    ]
    assert "p.ipynb" not in rows["bo"]["notes"]


def test_a_damaged_gradebook_is_not_replaced_by_one_without_their_grades(theirs):
    join(theirs)
    (theirs / "marks.db").write_bytes(b"damaged" * 99)
    assert "other assignments' grades" in call("grader", "export", theirs, code=2)
    assert (theirs / "marks.db").read_bytes() == b"damaged" * 99


@pytest.mark.parametrize(
    "line, message",
    [
        ("c.CourseDirectory.db_url = 'postgresql://localhost/x'", "db_url: only a gradebook in"),
        ("c.CourseDirectory.root = '/elsewhere'", "root is /elsewhere"),
        ("c.CourseDirectory.directory_structure = '{student_id}'", "directory_structure"),
        ("import nothing_of_that_name", "nbgrader_config.py: ModuleNotFoundError"),
        ("c.CourseDirectory.source_directory = 'taken'", "holds another assignment"),
    ],
)
def test_a_course_that_cannot_be_joined_is_left_as_it_was(theirs, line, message):
    shutil.copytree(theirs / "source" / "ps1", theirs / "taken" / "assignment2")
    (theirs / "nbgrader_config.py").write_text(f"{CONFIG}\n{line}", "utf-8")
    before = contents(theirs)
    assert message in join(theirs, code=2) and contents(theirs) == before


@pytest.mark.release
def test_nbgrader_does_for_their_assignment_what_it_did_without_ours(theirs, tmp_path):
    def nbgrader(root, *arguments):
        return run("nbgrader", *arguments, cwd=root)

    alone = shutil.copytree(theirs, tmp_path / "alone")
    join(theirs)
    change_settings(theirs, gate=30, drop=["3_extra"])
    hand_in(Course.open(theirs), "ada", notebooks(Course.open(theirs), why=""))
    (theirs / "handed-in/ada/assignment2/timestamp.txt").write_bytes(b"2027-03-02 12:00:00 UTC")
    (theirs / "source/assignment2/notes.py").write_bytes(b"the staff's")
    for root, names in [(alone, "ps1"), (theirs, "*")]:
        for step in ("generate_assignment", "autograde", "generate_feedback"):
            assert "not recognized" not in nbgrader(root, step, names)
        nbgrader(root, "export")
    assert contents(theirs / "release/ps1") == contents(alone / "release/ps1")
    assert (
        contents(theirs / "feedback/ada/ps1").keys() == contents(alone / "feedback/ada/ps1").keys()
    )
    assert b"Score: 4.0 / 4.0" in (theirs / "feedback/ada/ps1/p.html").read_bytes()
    assert {p.name for p in contents(theirs / "release/assignment2")} == {
        "1_sums.ipynb",
        "2_chain.ipynb",
    }
    assert not list(theirs.glob("autograded/*/assignment2/*.py"))
    rows, expected = read_csv(theirs / "grades.csv"), read_csv(alone / "grades.csv")
    assert rows[:2] == [row for row in expected if row["assignment"] == "ps1"]
    assert [(r["student_id"], r["first_name"], r["raw_score"], r["score"]) for r in rows[2:]] == [
        ("ada", "Ada", "17", "15.3"),
        ("bo", "", "", ""),
    ]


def test_nbgraders_export_has_only_final_scores_and_loses_no_file(theirs):
    join(theirs)
    change_settings(theirs, gate=30, drop=["2_chain", "3_extra"], due=None)
    course = Course.open(theirs)
    hand_in(course, "ada", notebooks(course))
    hand_in(course, "bo", notebooks(course, why=""))
    hand_in(course, "cy", notebooks(course, why="") | {"x.ipynb": b"{"})
    grade_class(course)
    assert [row["status"] for row in grades(course).values()] == ["unmarked", "graded", "review"]
    ours = (theirs / "grades.csv").read_bytes()
    run("nbgrader", "export", "--student=bo", "--assignment=assignment2", cwd=theirs)
    assert (theirs / "grades.csv").read_bytes() == ours
    assert [row["student_id"] for row in read_csv(theirs / "grades-selected.csv")] == ["bo"]
    run("nbgrader", "export", cwd=theirs)
    rows = [row for row in read_csv(theirs / "grades.csv") if row["assignment"] == "assignment2"]
    assert [(row["raw_score"], row["score"]) for row in rows] == [("", ""), ("7", "7"), ("", "")]
    assert ours in contents(theirs / "backups" / "exports").values()


def test_our_folders_are_as_closed_as_their_source_folder(theirs):
    join(theirs)
    for name in ("originals", "treebank"):  # as an earlier release could leave them
        (theirs / name).chmod(0o755)
    (theirs / "source").chmod(0o700)
    grade_class(Course.open(theirs))
    assert [(theirs / name).stat().st_mode & 0o777 for name in ("originals", "treebank")] == [
        0o700
    ] * 2


def test_in_an_open_course_other_users_can_read_nothing_of_ours_but_the_handout(theirs, tmp_path):
    def readable_by_all():
        paths = {p.relative_to(theirs) for p in theirs.rglob("*") if p.is_file()}
        around = {p: [theirs / each for each in (p, *p.parents[:-1])] for p in paths}
        return {p for p in paths if all(each.stat().st_mode & 0o005 for each in around[p])}

    before = readable_by_all()
    join(theirs)
    change_settings(theirs, gate=30)
    work = notebooks(course := Course.open(theirs), why="Mine.")
    write_zip(tmp_path / "download" / "ada.zip", {n: to_bytes(each) for n, each in work.items()})
    write_handout(course)
    call("grader", "collect", theirs, tmp_path / "download")
    call("grader", "grade", theirs)
    call("grader", "override", theirs, "ada", "why", "1", "--reason", "half of it")
    call("grader", "marks", theirs, "--export", theirs / "marks.csv")
    for command in ("export", "feedback", "report", "similar", "gradescope"):
        call("grader", command, theirs)
    new = {path.name for path in readable_by_all() - before if (theirs / path).stat().st_size}
    assert before and new == {"assignment2.zip"}
    assert next(course.folder("feedback", "ada").glob("*.html")).stat().st_mode & 0o004


@pytest.mark.release
def test_without_our_package_nbgrader_refuses_this_assignment_alone(theirs, tmp_path):
    join(theirs)
    course, answer = Course.open(theirs), f"open({str(tmp_path / 'ran')!r}, 'w')"
    hand_in(course, "ada", notebooks(course, double=answer))
    broken = without_our_package(tmp_path)
    run("nbgrader", "generate_assignment", "ps1", cwd=theirs, env=broken)
    said = run("nbgrader", "autograde", "*", "--student=ada", cwd=theirs, env=broken, code=1)
    assert "assignment2 needs its own package" in said and not (tmp_path / "ran").exists()
    assert (theirs / "autograded/ada/ps1/p.ipynb").exists()
