"""`assignment2 update`, and the grading of work on an earlier handout."""

import json
import os
import shutil
import zipfile
from contextlib import chdir
from pathlib import Path

import nbformat
import pytest
from helpers import (
    add_cell,
    call,
    cell,
    contents,
    edit_cell,
    edit_source,
    fixture_course,
    hand_in,
    notebooks,
    one,
    sources,
    thaw,
    to_bytes,
    zipped,
)
from hypothesis import given
from hypothesis import strategies as st

from assignment2.notebook.copies import read_notebook_bytes
from assignment2.notebook.handout_versions import HandoutVersion, cells_of
from assignment2.notebook.merging import merge
from grader.authoring.handout import student_files
from grader.authoring.release import model_submission, write_handout
from grader.common.files import write_folder
from grader.course import Course, change_settings, init_course
from grader.course.case_bank import answers_of
from grader.scores.update import grade_class
from grader.submission.parsed import parse_submission

ANSWER = "def double(x):\n    return 2 * x"


@pytest.fixture
def home(course, tmp_path):
    zipfile.ZipFile(write_handout(course)).extractall(tmp_path)
    edit_cell(tmp_path / "assignment2" / "1_sums.ipynb", "double", lambda text: ANSWER)
    with chdir(tmp_path / "assignment2"):
        yield Path.cwd()


def update(course, code=0):
    return call("assignment2", "update", write_handout(Course.open(course.root)), code=code)


def test_the_new_text_checks_and_package_arrive_around_the_students_work(course, home):
    notebook = json.loads((home / "1_sums.ipynb").read_bytes())
    add_cell(notebook, "double", "print(double(3))")
    notebook["cells"][4]["outputs"] = [{"output_type": "stream", "name": "stdout", "text": "6"}]
    cell(notebook, "imports")["source"] = "import numpy as np\nimport math"
    (home / "1_sums.ipynb").write_bytes(to_bytes(notebook))
    (home / "assignment2" / "scoring.py").write_bytes(b"old")
    (home / "assignment2" / "gone.py").write_bytes(b"old")
    before = contents(home)
    edit_source(course, "1_sums", "## Doubling", "## Twice")
    edit_source(course, "1_sums", "double(2) == 4", "double(3) == 6")
    said = update(course)
    assert '1_sums.ipynb: changed in "Twice".' in said and "The checks or the package" in said
    nbformat.validate(nbformat.read(home / "1_sums.ipynb", 4))
    now = sources(home / "1_sums.ipynb")
    assert [*now] == [*sources(to_bytes(notebook))] and now["double"] == ANSWER
    assert (now["double_test"], now["imports"][-4:]) == ("assert double(3) == 6", "math")
    assert json.loads((home / "1_sums.ipynb").read_bytes())["cells"][4] == notebook["cells"][4]
    assert b"def " in Path("assignment2/scoring.py").read_bytes()
    assert not Path("assignment2/gone.py").exists()
    after, backup = contents(home), contents(next(home.glob("backups/*")))
    assert backup == {name: old for name, old in before.items() if after.get(name) != old}
    assert "Nothing has changed" in update(course) and contents(home) == after


def test_what_they_wrote_in_a_cell_that_changed_keeps_its_place(course, home):
    own = "def helper():\n    assert double(2) == 4\n\n{}\nprint('mine')".format
    edit_cell(home / "1_sums.ipynb", "double_test", own)
    edit_cell(home / "1_sums.ipynb", "why_text", lambda text: f"{text}\n\nIt distributes.")
    edit_source(course, "1_sums", "double(2) == 4", "double(3) == 6")
    edit_source(course, "1_sums", "Why is doubling", "Why should doubling be")
    edit_source(course, "1_sums", "def double(x: float)", "def double(x: complex)")
    said, now = update(course), [*sources(home / "1_sums.ipynb").values()]
    assert now[3:7] == [
        *(ANSWER, "def helper():\n    assert double(2) == 4"),
        *("assert double(3) == 6", "print('mine')"),
    ]
    assert now[7].startswith("Why should") and now[8] == "It distributes."
    assert "Your double is as you left it" in said and "x: complex" in said


def test_a_name_that_the_handout_has_lost_stays_if_they_use_it(course, home):
    edit_cell(home / "1_sums.ipynb", "mean", lambda text: "def mean(v): return np.mean(v)")
    edit_source(course, "1_sums", "import numpy as np", "import numpy")
    assert "has lost np, which you use" in update(course)
    assert [*sources(home / "1_sums.ipynb").values()][1:3] == ["import numpy", "import numpy as np"]
    assert "Nothing has changed" in update(course)


def test_an_exercise_and_a_notebook_that_are_dropped(course, home):
    edit_cell(home / "1_sums.ipynb", "why", lambda text: "Mine.")
    change_settings(course.root, drop=["double", "why", "mean", "3_extra"])
    said, now = update(course), sources(home / "1_sums.ipynb")
    assert now == {
        "title": now["title"],
        "imports": now["imports"],
        "double": ANSWER,
        "why": "Mine.",
    }
    assert "3_extra.ipynb is no longer part" in said and (home / "3_extra.ipynb").exists()


def test_a_renamed_notebook_is_updated_and_a_lost_one_comes_back(course, home):
    (home / "1_sums.ipynb").rename(home / "mine (1).ipynb")
    (home / "2_chain.ipynb").unlink()
    edit_source(course, "1_sums", "## Doubling", "## Twice")
    update(course)
    assert "Twice" in sources(home / "mine (1).ipynb")["double_text"]
    assert (home / "2_chain.ipynb").exists() and not (home / "1_sums.ipynb").exists()


def test_a_notebook_that_jupyter_saved_over_the_update_is_updated_again(course, home):
    open_in_jupyter = (home / "1_sums.ipynb").read_bytes()
    edit_source(course, "1_sums", "A small", "Read this.\\n\\nA small")
    update(course)
    (home / "1_sums.ipynb").write_bytes(open_in_jupyter)
    update(course)
    assert "Read this" in sources(home / "1_sums.ipynb")["title"]


def test_an_update_that_was_interrupted_is_finished_by_the_next(course, home, monkeypatch):
    def replace(source, target):
        if target == "2_chain.ipynb":
            raise OSError("the disk is full")
        os.rename(source, target)  # noqa: PTH104

    edit_source(course, "1_sums", "A small", "A tiny")
    edit_source(course, "2_chain", "Reach", "Pass")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace)
        update(course, code=2)
    update(course)
    assert sources(home / "1_sums.ipynb")["double"] == ANSWER and not list(home.rglob("*.partial"))
    assert "Pass" in sources(home / "2_chain.ipynb")["title"]


def test_what_cannot_be_taken_changes_nothing(course, home, tmp_path):
    first = shutil.copy(course.root / "assignment2.zip", tmp_path / "first.zip")
    files = {n: zipfile.ZipFile(first).read(n) for n in zipfile.ZipFile(first).namelist()}
    released = json.loads(Path("data/course.json").read_bytes())
    released["editions"][-1]["time"] += 60
    before = contents(home)
    for content, message in [
        (first.read_bytes()[:5000], "Download it again"),
        (zipped(notebooks(course)), "Give the corrected handout"),
        (zipped(files | {"assignment2/../x.py": b""}), "leads out of its folder"),
        (zipped({n: c for n, c in files.items() if "2_chain" not in n}), "lacks 2_chain.ipynb"),
    ]:
        (tmp_path / "bad.zip").write_bytes(content)
        assert message in call("assignment2", "update", tmp_path / "bad.zip", code=2)
    assert "No such file" in call("assignment2", "update", "none.zip", code=2)
    with chdir(tmp_path):
        assert "none of the assignment's" in call("assignment2", "update", first, code=2)
    assert contents(home) == before
    Path("2_chain.ipynb").write_bytes(b"{")
    assert "2_chain.ipynb, line 1" in call("assignment2", "update", first, code=2)
    Path("data/course.json").write_text(json.dumps(released), "utf-8")
    assert "is older than this folder" in call("assignment2", "update", first, code=2)


def test_a_handout_that_the_browser_unzipped(course, home, tmp_path):
    edit_source(course, "1_sums", "A small", "A tiny")
    zipfile.ZipFile(write_handout(Course.open(course.root))).extractall(tmp_path / "Downloads")
    call("assignment2", "update", tmp_path / "Downloads" / "assignment2")
    assert "A tiny" in sources(home / "1_sums.ipynb")["title"]


def test_on_a_hub_the_package_stays_out_of_the_folder(course, home, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", "ada")
    for folder in ("assignment2", "data"):
        shutil.rmtree(folder)
    edit_source(course, "1_sums", "A small", "A tiny")
    assert "1_sums.ipynb: changed" in update(course)
    assert [path.name for path in home.glob("*/")] == ["backups"]


def test_a_folder_of_1_0_ends_as_the_new_handout_with_the_same_answers(tmp_path):
    home, course = thaw("started", tmp_path / "home"), init_course(tmp_path / "course", "practice")
    before = {path.name: sources(path) for path in home.glob("*.ipynb")}
    with chdir(home):
        update(course)
    own = {}
    for name, released in student_files(course.source_notebooks).items():
        now, new = sources(home / name), sources(released)
        assert [id for id in now if id in new] == [*new]
        own |= {id: text == before[name][id] for id, text in now.items() if text != new.get(id)}
    assert len(own) == 17 and all(own.values()) and "helper" in own


@pytest.fixture(scope="module")
def two_handouts(tmp_path_factory):
    course = fixture_course(tmp_path_factory.mktemp("editions") / "course")
    first = student_files(course.source_notebooks)["1_sums.ipynb"]
    for old, new in [
        ("A small", "A tiny"),
        ("as np", "as np, math"),
        ("[1, 3]) == 2", "[2]) == 2"),
    ]:
        edit_source(course, "1_sums", old, new)
    change_settings(course.root, drop=["why"])
    both = first, student_files(Course.open(course.root).source_notebooks)["1_sums.ipynb"]
    cells = [cells_of({"1_sums": read_notebook_bytes("", each)}) for each in both]
    return *both, [HandoutVersion(number, each) for number, each in enumerate(cells, 1)]


HABITS = ["above", "under", "replace", "add", "duplicate", "delete", "strip", "move"]


@given(st.lists(st.tuples(st.sampled_from(HABITS), st.integers(0, 99)), max_size=8))
def test_no_line_is_lost_and_every_correction_arrives(two_handouts, habits):
    first, second, handout_versions = two_handouts
    notebook = json.loads(first)
    cells = notebook["cells"]
    for number, (habit, place) in enumerate(habits):
        chosen, line = cells[place % len(cells)], f"mine_{number} = {number}"
        text, at = "".join(chosen["source"]), place % len(cells)
        written = {"above": f"{line}\n{text}", "under": f"{text}\n{line}", "replace": line}
        chosen["source"] = written.get(habit, text)
        if habit == "add":
            cells.insert(at, {"cell_type": "markdown", "metadata": {}, "source": line})
        elif habit == "duplicate":
            cells.insert(at, dict(chosen))
        elif habit == "strip":
            cells[at] = {k: v for k, v in chosen.items() if k != "id"} | {"metadata": {}}
        elif habit in ("delete", "move"):
            cells[:0] = [cells.pop(at)][: habit == "move"]

    def lines(content):
        return {t for c in json.loads(content)["cells"] for t in "".join(c["source"]).split("\n")}

    merged = merge("1_sums", to_bytes(notebook), second, handout_versions).content
    nbformat.validate(json.loads(merged))
    assert lines(to_bytes(notebook)) - lines(first) <= lines(merged)
    assert lines(second) - lines(first) <= lines(merged)
    assert merge("1_sums", merged, second, handout_versions).content == merged


@pytest.mark.slow
def test_work_on_an_earlier_handout_is_graded_and_the_notes_say_which(course):
    for number, (old, new) in enumerate(
        [("A small", "A tiny"), ("2) == 4", "3) == 6"), ("", "")], 1
    ):
        write_handout(course)
        work = notebooks(course)
        hand_in(course, f"on{number}", {"1_sums.ipynb": work["1_sums.ipynb"]})
        edit_source(course, "1_sums", old, new)
        course = Course.open(course.root)
    hand_in(
        course, "checks", {"1_sums.ipynb": work["1_sums.ipynb"], "receipt.json": {"handout": 2}}
    )
    grade_class(course)
    for student, number in [("on1", 1), ("on2", 2), ("on3", None), ("checks", 2)]:
        s = one(course, student)
        expected = [f"done on handout {number}, and the latest is 3"] if number else []
        assert (s.auto, s.review, [n for n in s.notes if "handout" in n]) == (7, [], expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    "dropped, edits, review",
    [
        (["mean"], [], ["mean was not in handout 1"]),
        (["double"], [], ["handout 1 gave the answer to double"]),
        ([], [("{{points:double}})", "{{points:double}})\\nTreble it."), ("62674", "94011")], ["double fails, but its question has changed since handout 1"]),
        ([], [("x: float)", "x: float, y=0)"), ("62674", "94011")], ["double fails, but its question has changed since handout 1"]),
        ([], [("Doubling", "Twice")], []),
        ([], [('"points": 2', '"points": 4'), ("62674", "94011")], []),
    ],
)  # fmt: skip
def test_what_has_changed_under_a_student_goes_to_a_ta(course, dropped, edits, review):
    change_settings(course.root, drop=dropped)
    edit_source(course, "1_sums", "float(np.sum(values))", "double(sum(values)) / 2")
    write_handout(course := Course.open(course.root))
    hand_in(course, "ada", {"1_sums.ipynb": notebooks(course)["1_sums.ipynb"]})
    change_settings(course.root, drop=[])
    for old, new in edits:
        edit_source(course, "1_sums", old, new)
    grade_class(Course.open(course.root))
    assert one(course).review == review


@pytest.mark.slow
def test_only_the_question_that_was_corrected_is_in_doubt(tmp_path):
    write_handout(course := init_course(tmp_path / "course", "practice"))
    handed, released = (
        model_submission(course.source_notebooks, answers_of(course.source_notebooks, "Ada")),
        student_files(course.source_notebooks),
    )
    write_folder(course.folder("release"), released)
    assert not Course.open(course.root).handout_history.outdated_tests(course.source_notebooks)
    edit_source(course, "5_errors", "### Parse 2 ", "### The second parse\\n\\nLook twice. ")
    change_settings(course.root, points={"softmax": 1, "case_3": 2})
    parsed = parse_submission(Course.open(course.root).assignment, handed)
    assert ([*parsed.earlier.if_wrong], parsed.review) == (["case_2"], [])


@pytest.mark.slow
def test_a_file_that_has_gone_or_has_taken_the_place_of_theirs_goes_to_a_ta(course):
    (own := course.folder("source") / "handout").mkdir()
    (own / "two.txt").write_bytes(b"2")
    write_handout(Course.open(course.root))
    (own / "two.txt").rename(own / "utils.py")
    for student, body in [("ada", "int(open('two.txt').read())"), ("bo", "utils.TWO")]:
        answer = f"{'import utils' if student == 'bo' else ''}\ndef double(x): return x * {body}"
        work = {"1_sums.ipynb": notebooks(course, double=answer)["1_sums.ipynb"]}
        hand_in(course, student, work | {"utils.py": b"TWO = 2"})
    grade_class(Course.open(course.root))
    assert [one(course, student).review for student in ("ada", "bo")] == [
        ["double fails, but it may need two.txt, which only an earlier handout had"],
        ["double fails, but the course's utils.py was used in place of theirs"],
    ]
