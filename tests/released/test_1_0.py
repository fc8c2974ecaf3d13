"""What the users of 1.0 hold still works. freeze.py made it, with commit 9da68d6."""

import inspect
import json
import pkgutil
import re
import subprocess
import sys
from contextlib import chdir
from dataclasses import replace
from enum import EnumType
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import typer
from bs4 import BeautifulSoup
from helpers import call, edit_master, grades, one, read_csv, run, thaw, zipped

from assignment2 import load_answers, load_treebank, read_treebank
from assignment2.old_names import MOVED
from grader.authoring.handout import library_files
from grader.course import Course, change_settings
from grader.files import write_folder
from grader.scores.update import grade_class

FROZEN = Path(__file__).parent / "1.0"
NAMES = json.loads((FROZEN / "names.json").read_bytes())
COMMANDS = json.loads((FROZEN / "commands.json").read_bytes())


@pytest.fixture
def course(tmp_path):
    return Course.open(thaw("course", tmp_path / "course"))


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("module", sorted({name.partition(":")[0] for name in NAMES}))
def test_every_name_imports_and_takes_the_same_arguments(module):
    starred = {}
    exec(f"from {module} import *", starred)
    for old, parameters in NAMES.items():
        if not old.startswith(f"{module}:"):
            continue
        value = pkgutil.resolve_name(old) if parameters is not None else None
        top, _, member = old.partition(":")[2].partition(".")
        found = getattr(import_module(module), top)
        assert not member or hasattr(found, member), old
        assert top in starred or module.endswith("checks.parser"), old
        if parameters is not None and not isinstance(value, EnumType):  # those are Python's
            now = list(inspect.signature(value).parameters.values())
            for (name, kind, had_default), p in zip(parameters, now, strict=False):
                assert (p.name, p.kind.name) == (name, kind), old
                assert p.default is not p.empty or not had_default, old
            assert len(now) >= len(parameters), old
            assert all(p.default is not p.empty for p in now[len(parameters) :]), old


def test_the_table_holds_only_names_of_1_0():
    assert set(MOVED) <= {*NAMES, *(name.partition(":")[0] for name in NAMES)}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_keeps_its_arguments_and_flags(name):
    program, command = name.split()
    app = typer.main.get_command(import_module(f"{program}.cli").app)
    now = [flag for p in app.commands[command].params for flag in p.opts]
    assert [flag for flag in now if flag in COMMANDS[name]] == COMMANDS[name]


def test_a_program_that_treats_notebooks_as_dicts(course):
    from assignment2.definitions import definitions
    from assignment2.notebooks import cell_name, role
    from assignment2.running import with_needs
    from grader.masters import as_files, solved
    from grader.rebuild import rebuild

    master = json.loads(json.dumps(course.masters["1_sums"]))
    mine = {"id": "mine", "cell_type": "code", "source": "K = 2", "metadata": {}}
    work = solved(master)
    work["cells"].append(mine)
    assert [role(c) for c in work["cells"] if cell_name(c) in ("why", "mine")] == [
        "written",
        "added",
    ]
    assert definitions(rebuild(master, work).notebook).statements[-1].source == "K = 2"
    assert b"K = 2" in as_files({"a": work})["a.ipynb"]
    assert with_needs("3_extra", course.masters) == ["2_chain", "3_extra"]


def test_names_that_give_an_answer_away_are_for_staff_alone(tmp_path):
    from assignment2.checks.arrays import central_difference
    from assignment2.checks.recorded import legal
    from assignment2.transitions import configuration

    assert legal(configuration(1, [0, 1])) == (False, False, True)
    assert np.allclose(central_difference(lambda x: (x**2).sum(), np.eye(2)), 2 * np.eye(2))
    write_folder(tmp_path, library_files())
    student = """
import sys
sys.modules["grader"] = None
import assignment2.errors, assignment2.checks.arrays as arrays, assignment2.checks.recorded as recorded
assert assignment2.__file__.startswith(sys.argv[1]) and assignment2.problems.BadInput
assert not hasattr(recorded, "LEGAL") and not hasattr(arrays, "central_difference")
recorded.legal
"""
    command = [sys.executable, "-c", student, tmp_path.resolve()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "legal gives an answer away" in done.stderr


@pytest.mark.parametrize("name", ["course", "real-course"])
def test_a_course_exports_the_same_without_being_graded_again(tmp_path, name):
    root = thaw(name, tmp_path)
    said = call("grader", "export", root, "--out", tmp_path / "again.csv")
    assert (tmp_path / "again.csv").read_bytes() == (root / "grades.csv").read_bytes()
    assert "Version 1.0.0 made" in said
    assert grade_class(Course.open(root)) == {}


def test_feedback_and_the_report_keep_the_marks(course):
    page = course.folder("feedback", "ada") / "1_sums.html"

    def marks():
        text = BeautifulSoup(page.read_bytes(), "html.parser").body.get_text()
        return re.findall(r"[\d.?]+ / \d+|Say which law", text)

    before = marks()
    for command in ("feedback", "report"):
        call("grader", command, course.root)
    assert marks() == before and len(before) == 8
    assert "Version 1.0.0 made 5" in (course.root / "report.html").read_text("utf-8")


def test_a_grade_of_1_0_goes_stale_when_its_test_changes(course):
    edit_master(course, "1_sums", "double(2) == 4", "double(3) == 6")
    assert "have changed" in one(course).notes[0]


@pytest.mark.slow
def test_grading_again_keeps_every_mark_override_and_review(course):
    before = {row["student_id"]: row for row in read_csv(course.root / "grades.csv")}
    assert len(grade_class(course, force=True)) == 5
    after = grades(course)
    for row in after.values():
        row["notes"] = "; ".join(n for n in row["notes"].split("; ") if "sandbox" not in n)
    assert after == before and one(course).marks["why"].comment == "Say which law."


def test_marks_move_into_the_log_after_a_backup(course):
    files = ["gradebook.db", "records/bo.json", "grades.csv"]
    before = [(course.root / file).read_bytes() for file in files]
    assert "backups" in call("grader", "export", course.root)
    assert [(course.root / "backups/1.0" / file).read_bytes() for file in files[:2]] == before[:2]
    (course.root / "gradebook.db").unlink()
    call("grader", "export", course.root)
    assert (course.root / "grades.csv").read_bytes() == before[2]
    assert one(course).marks["why"].comment == "Say which law."


@pytest.mark.parametrize("indent, points", [("", 4), ("\\n    ", 0)])
def test_marks_of_1_0_follow_their_answers_into_a_resubmission(course, indent, points):
    path = course.folder("submitted", "bo") / "1_sums.ipynb"
    text = path.read_text("utf-8").replace("x + x", "2 * x")
    path.write_text(text.replace("(values): return", f"(values): {indent}return"), "utf-8")
    change_settings(course.root, points={"why": 6})
    grade_class(Course.open(course.root), ["bo"])
    assert (one(course, "bo").marks["mean"].points, one(course, "bo").written) == (points, 2)


def test_collecting_the_same_download_adds_what_1_0_dropped(course, tmp_path):
    work = {p.name: p.read_bytes() for p in course.folder("submitted", "bo").glob("*.ipynb")}
    (download := tmp_path / "d.zip").write_bytes(
        zipped({"bo.zip": zipped(work | {"a.pdf": b"%PDF"})})
    )
    call("grader", "collect", course.root, download)
    grade_class(course, ["bo"])
    bo = one(course, "bo")
    assert (bo.status, bo.score, bo.marks["opinion"].unmarked) == ("unmarked", 17.1, True)


def test_a_program_that_writes_to_the_gradebook(course):
    from grader.gradebook import open_gradebook, read_marks, save_scores, set_mark
    from grader.grades import standing
    from grader.grading import store
    from grader.records import handed_in, load_record
    from grader.runner import grade_submission

    with open_gradebook(course) as book:
        set_mark(book, "gus", course.exercises[1], 1.5, None)
        handed, inputs = handed_in(course, "gus")
        store(course, book, "gus", inputs, grade_submission(course.assignment, handed))
        assert standing(course, "gus", read_marks(book, course)["gus"], True).written == 1.5
        result = load_record(course, "gus").result
        assert "1.5" in save_scores(book, course, "gus", result, ["why"], ["why"])[0]
        assert read_marks(book, course, "gus")["gus"]["why"].unmarked


@pytest.mark.slow
def test_the_nbgrader_configuration_still_works(course):
    assert "grader.plugins" in (course.root / "nbgrader_config.py").read_text("utf-8")
    run("nbgrader", "autograde", "assignment2", "--student=bo", "--force", cwd=course.root)
    bo = one(course, "bo")
    assert (bo.score, bo.record.result.version) == (17.1, course.assignment.version)


@pytest.mark.xdist_group("torch")
def test_a_checkpoint_parses_as_it_did_with_the_started_notebooks(tmp_path):
    from assignment2.features import UNKNOWN
    from assignment2.parsing import Parser

    with chdir(thaw("started", tmp_path)):
        parser = Parser.load("parser.pt", load_answers("4_parser.ipynb").parser_code())
        assert parser.parse(load_treebank("practice", "dev")[:60]) == read_treebank("parsed.conllu")
    unseen = [replace(s, xpos=["new"] * len(s)) for s in load_treebank("practice", "dev")[:1]]
    assert set(parser.features(unseen).tags[2:]) == {UNKNOWN}


@pytest.mark.slow
def test_started_notebooks_earn_what_they_did(tmp_path):
    """At home, under the masters of 1.0, and once the course has taken today's."""
    home, old = (
        thaw("started", tmp_path / "home"),
        Course.open(thaw("real-course", tmp_path / "old")),
    )
    assert "Total: 59 of the 77" in run("assignment2", "check", cwd=home, code=1)
    call("grader", "upgrade", thaw("real-course", tmp_path / "new"), "--yes")
    new = Course.open(tmp_path / "new")
    write_folder(
        new.folder("submitted", "ada"), {p.name: p.read_bytes() for p in home.glob("*.ipynb")}
    )
    for course in (old, new):
        grade_class(course, force=True)
        assert (one(course).auto, one(course).status, one(course).review) == (62, "unmarked", [])
