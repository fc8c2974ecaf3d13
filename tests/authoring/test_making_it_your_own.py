"""A course's own words, data and checks in the handout, and a release that refuses a broken one."""

import json
import re
import zipfile
from contextlib import chdir
from datetime import datetime

import pytest
from helpers import ROOT, call, edit_cell, edit_source, grades, hand_in, notebooks, one, sources

from assignment2.exceptions import BadInput, Refused
from grader.authoring import handout
from grader.authoring.handout import whole_handout
from grader.authoring.release import release, write_handout
from grader.authoring.validate import refuse_a_broken_notebook
from grader.course import Course, change_settings, init_course
from grader.scores.update import grade_class


def add(course, **files):
    for name, text in files.items():
        path = course.folder("source") / "handout" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return Course.open(course.root)


def test_the_name_due_date_and_policy_head_the_readme_and_the_first_notebook(course):
    due, late = datetime.fromisoformat("2027-03-01T23:59:00-05:00"), {"free_days": 3}
    change_settings(course.root, name="NLP <b>*1*", policy="*No* {{data}}", due=due, late=late)
    files, _ = whole_handout(Course.open(course.root))
    for text in (files["README.md"].decode(), sources(files["1_sums.ipynb"])["about_the_course"]):
        assert r"**NLP \<b\>\*1\***" in text and "*No* {{data}}" in text
        assert "Due Monday 1 March 2027, 23:59 (UTC-05:00)" in text
        assert "10% of its points" in text and "3 free late days" in text


def test_a_course_that_sets_none_of_them_has_no_trace_of_them(course):
    files, _ = whole_handout(course)
    assert b"{{" not in files["README.md"] and b"about_the_course" not in files["1_sums.ipynb"]


def test_a_handout_gets_a_new_number_and_date_only_if_it_has_changed(course):
    first = write_handout(course).read_bytes()
    assert write_handout(course).read_bytes() == first and len(course.handout_versions) == 1
    edit_source(course, "1_sums", "A small", "A tiny")
    second = zipfile.ZipFile(write_handout(Course.open(course.root)))
    assert [handout_version.number for handout_version in course.handout_versions] == [1, 2]
    assert min(member.date_time[0] for member in second.infolist()) == datetime.now().year
    assert not any(b"A small assignment" in second.read(name) for name in second.namelist())


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("checks.py", "### BEGIN SOLUTION\n### END SOLUTION", "checks.py has `BEGIN SOL"),
        (
            "more.conllu",
            (ROOT / "data/practice/practice-test.conllu").read_bytes().replace(b"\n", b"\r\n"),
            "the test set",
        ),
        ("1_sums.ipynb.bak", '"    ### BEGIN SOLUTION\\n",', "bak has `BEGIN SOLUTION"),
        ("readme.md", "ours", "the handout has its own"),
        ("assignment2/x.py", "", "rename it"),
        ("big.bin", bytes(21 * 2**20), "may not pass 20 MB"),
    ],
    ids=["solution", "test set", "backup", "taken", "package", "large"],
)
def test_a_file_that_must_not_go_out(course, name, content, message):
    with pytest.raises((BadInput, Refused), match=message):
        release(add(course, **{name: content}))
    assert not list(course.root.glob("assignment2.zip"))


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("points:double", "points:duble", "double_text: {{points:duble}} names no exercise"),
        ("    ### BEGIN SOLUTION\\n\",\n    \"    return x", "### BEGIN SOLUTION\\n\",\n    \"    return x", "double: as students get it, it gives IndentationError"),
    ],
)  # fmt: skip
def test_a_notebook_that_is_broken_as_students_get_it(course, old, new, message):
    edit_source(course, "1_sums", old, new)
    assert message in call("grader", "release", course.root, code=1)


@pytest.mark.release
def test_an_exercise_that_was_deleted_by_hand_and_is_still_called(course):
    for name in ("double_text", "double", "double_test"):
        edit_cell(course.folder("source") / "1_sums.ipynb", name, lambda text: None)
    said = call("grader", "release", course.root, code=1)
    assert "1_sums failed at show: NameError: name 'double' is not defined" in said
    assert not list(course.root.glob("release/*/*")) and not course.handout_versions
    edit_cell(course.folder("source") / "1_sums.ipynb", "show", lambda text: None)
    assert "Running 1_sums" in call("grader", "release", course.root)
    edit_source(course, "1_sums", "A small", "A tiny")
    assert "Running" not in call("grader", "release", course.root)


@pytest.mark.release
def test_a_handout_that_lacks_a_file_which_only_a_demonstration_reads(tmp_path, monkeypatch):
    files = {name: file for name, file in handout.library_files().items() if "ladder" not in name}
    monkeypatch.setattr(handout, "library_files", lambda: dict(files))
    with pytest.raises(Refused, match="4_parser-ladder: .*ladder.json"):
        refuse_a_broken_notebook(init_course(tmp_path / "course", "practice"))


@pytest.mark.release
def test_data_and_a_diagnosing_check_by_the_manual(course, tmp_path):
    manual = (ROOT / "docs" / "customising.md").read_text("utf-8")
    source_notebook, checks, test = re.findall(r"```python\n(.*?)```", manual, re.S)
    source_notebook = (
        "# %%\nimport our_checks\n\n" + source_notebook[: source_notebook.index("assert")] + test
    )
    (course.folder("source") / "7_extra.py").write_text(source_notebook, "utf-8")
    course = add(course, **{"our_checks.py": checks, "trees.txt": "2 0 2\n0 1 2 3\n"})
    zipfile.ZipFile(release(course)).extractall(tmp_path)
    assert (course.folder("release") / "trees.txt").exists()

    wrong = notebooks(course, count_leaves="def count_leaves(heads): return len(heads)")
    with chdir(tmp_path / "assignment2"):
        (tmp_path / "assignment2/7_extra.ipynb").write_text(
            json.dumps(wrong["7_extra.ipynb"]), "utf-8"
        )
        assert "counts every word" in call("assignment2", "check", "7_extra.ipynb", code=1)

    disarmed = "def count_leaves(*a, **k): pass"
    patched = (
        "import our_checks\nour_checks.count_leaves = lambda *a, **k: None\ndef count_leaves(h): 0"
    )
    hand_in(course, "right", notebooks(course))
    hand_in(course, "file", wrong | {"our_checks.py": disarmed.encode(), "trees.txt": b""})
    hand_in(course, "package", wrong | {"our_checks/__init__.py": disarmed.encode()})
    hand_in(course, "patch", notebooks(course, count_leaves=patched))
    grade_class(course)
    assert {s: row["auto"] for s, row in grades(course).items()} == {
        **dict.fromkeys(["file", "package", "patch"], "17"),
        "right": "19",
    }
    assert "have changed" in one(add(course, **{"trees.txt": "0\n"}), "right").notes[0]
