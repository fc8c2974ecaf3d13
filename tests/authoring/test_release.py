"""Masters, the release and the solutions: nothing leaks, and nothing is stale."""

import base64
import json
import re
import tempfile
import zipfile
from pathlib import Path

import nbformat
import pytest
from helpers import (
    ROOT,
    as_formgrader_shows,
    call,
    cell,
    edit_source,
    fixture_course,
    grades,
    hand_in,
    notebooks,
    picture,
    pictures_in,
    run,
)

from assignment2.exceptions import BadInput
from grader.authoring.handout import handout_files
from grader.authoring.release import (
    checkout_notebooks,
    default_course_file,
    release,
    student_files,
    warn_if_others_can_read,
)
from grader.course import Course, init_course
from grader.course.regions import split_region
from grader.course.source_notebooks import exercises, read_source_notebooks, staff_folders
from grader.scores.update import grade_class


def test_the_committed_notebooks_are_fresh():
    for path, content in checkout_notebooks().items():
        assert path.read_bytes() == content, "run `make notebooks`"
        nbformat.validate(nbformat.reads(content.decode(), 4))
        assert not re.search(rb"{{[a-z]", content)


def test_the_committed_course_file_is_fresh():
    assert (ROOT / "data" / "course.json").read_bytes() == default_course_file(), "`make notebooks`"


def test_the_points_add_up():
    found = exercises(read_source_notebooks(staff_folders()))
    assert sum(e.points for e in found if not e.bonus) == 100
    for notebook, extra in (("6_probe", 15), ("7_further", 20)):
        assert sum(e.points for e in found if e.bonus and e.notebook == notebook) == extra


def test_the_handout_holds_no_secret(tmp_path):
    course = init_course(tmp_path / "course", "practice")
    files = student_files(course.source_notebooks) | handout_files(course)
    assert not [name for name in files if re.search("test|staff|grader", name)]
    text = ""
    for name, content in files.items():
        cells = json.loads(content)["cells"] if name.endswith("ipynb") else []
        text += "\n".join("".join(c["source"]) for c in cells) or content.decode()
    secrets = []
    for c in (
        c for source_notebook in course.source_notebooks.values() for c in source_notebook["cells"]
    ):
        public, scheme = split_region(c["source"], "MARK SCHEME")
        regions = [split_region(c["source"], r)[1] for r in ("SOLUTION", "HIDDEN TESTS")]
        lines = "\n".join([*regions, scheme, public * bool(scheme)]).split("\n")
        secrets += [line.strip() for line in lines if len(line.strip()) > 45]
    assert len(secrets) > 120
    assert [secret for secret in secrets if secret in text] == []


@pytest.mark.parametrize(
    "old, new",
    [
        ("BEGIN HIDDEN TESTS", "BEGIN HIDEN TESTS"),
        ("HIDDEN TESTS", "hidden tests"),
        ("HIDDEN TESTS", "SOLUTION"),
        ("### END SOLUTION", ""),
    ],
)
def test_a_broken_marker_is_refused(course, old, new):
    edit_source(course, "1_sums", old, new)
    with pytest.raises(BadInput, match=r"1_sums.ipynb, cell \d"):
        _ = Course.open(course.root).source_notebooks


def with_secret_pictures(course):
    """Return each picture's data. Only the first is the question's."""
    path = course.folder("source") / "1_sums.ipynb"
    source_notebook, data = json.loads(path.read_bytes()), {}
    for i, name in enumerate(["question", "unused", "model", "scheme"]):
        data[name] = base64.b64encode(picture((i, 9, 9))).decode()
        own = cell(source_notebook, "why_text" if i < 2 else "why").setdefault("attachments", {})
        own[f"{name} 1.png"] = {"image/png": data[name]}
    shown = "![](attachment:{}%201.png)\n".format
    question, answer = cell(source_notebook, "why_text"), cell(source_notebook, "why")
    question["source"].insert(0, shown("question"))
    answer["source"][3:3] = [shown("scheme")]
    answer["source"][:0] = [shown("model"), "![](drawn.png)\n"]
    answer["metadata"] |= {"tags": ["sesame"], "draft": "sesame"}
    output = {"output_type": "stream", "name": "stdout", "text": "sesame"}
    cell(source_notebook, "double")["outputs"] = [output]
    source_notebook["metadata"]["widgets"] = {"state": "sesame"}
    path.write_text(json.dumps(source_notebook), "utf-8")
    (path.parent / "drawn.png").write_bytes(b"sesame")
    return data


@pytest.mark.slow
def test_a_release_leaks_no_attachment_output_or_metadata(course):
    data = with_secret_pictures(course)
    handout = zipfile.ZipFile(release(course := Course.open(course.root)))
    released = "".join(handout.read(name).decode() for name in handout.namelist())
    solved = json.dumps(notebooks(course))
    assert [name for name in data if data[name] in released] == ["question"]
    assert [name for name in data if data[name] in solved] == ["question", "model"]
    assert "sesame" not in released
    hand_in(course, "ada", student_files(course.source_notebooks))
    grade_class(course)
    page = as_formgrader_shows((course.folder("autograded", "ada") / "1_sums.ipynb").read_bytes())
    assert len(pictures_in(page)) == 3 and grades(course)["ada"]["status"] == "graded"


@pytest.mark.slow
def test_nor_does_nbgraders_own_release(course):
    data = with_secret_pictures(course)
    run("nbgrader", "generate_assignment", "assignment2", cwd=course.root)
    released = "".join(path.read_text("utf-8") for path in course.folder("release").iterdir())
    assert [name for name in data if data[name] in released] == ["question"]
    assert "sesame" not in released


@pytest.mark.slow
def test_a_release_that_misses_its_own_gate_is_refused(tmp_path):
    course = fixture_course(tmp_path / "course", gate=90)
    assert "grader calibrate" in call("grader", "release", course.root, code=1)
    assert not list(course.root.glob("release/*")) and not list(course.root.glob("*.zip"))
    assert "gate = 41.0" in call("grader", "calibrate", course.root, "--seeds", 2, "--write")
    call("grader", "release", course.root)


def test_an_own_treebank_is_shared_only_on_request(tmp_path):
    course = init_course(tmp_path / "course", str(ROOT / "data" / "practice"))
    assert not [name for name in handout_files(course) if "practice-own" in name]
    shared = Course(course.root, course.settings.model_copy(update={"share_treebank": True}))
    assert len([name for name in handout_files(shared) if "practice-own" in name]) == 2


@pytest.mark.slow
def test_solutions_are_run_and_refused_if_a_cell_fails(course):
    edit_source(course, "1_sums", "double(4))", "double(4) / 0)")
    assert "1_sums failed" in call("grader", "solutions", course.root, code=1)
    assert not list(course.root.glob("solution/*"))
    edit_source(course, "1_sums", " / 0", "")
    call("grader", "solutions", course.root)
    text = (course.folder("solution") / "1_sums.ipynb").read_text("utf-8")
    assert "a demonstration 8" in text and "x + x" in text and "distributes" in text
    assert not re.search("BEGIN|62674|names distrib", text)


@pytest.mark.release
def test_adding_an_exercise_by_the_manual(course):
    manual = (ROOT / "docs" / "customising.md").read_text("utf-8")
    (course.folder("source") / "7_extra.py").write_text(
        re.search(r"```python\n(.*?)```", manual, re.S)[1], "utf-8"
    )
    release(course)
    released = zipfile.ZipFile(course.root / "assignment2.zip").read("assignment2/7_extra.ipynb")
    assert b"(2 points)" in released and b"HIDDEN" not in released
    course = Course.open(course.root)
    hand_in(course, "right", notebooks(course))
    hand_in(course, "blank", notebooks(course) | {"7_extra.ipynb": released})
    grade_class(course)
    assert [(r["auto"], r["max_score"]) for r in grades(course).values()] == [
        ("17", "22"),
        ("19", "22"),
    ]


def test_a_new_course_is_closed_to_other_users(tmp_path):
    course = init_course(tmp_path / "new" / "course", "practice", ROOT / "tests" / "fixture")
    assert course.root.stat().st_mode & 0o007 == 0


@pytest.mark.needs("Linux")
@pytest.mark.parametrize("mode, warns", [(0o755, True), (0o711, True), (0o750, False)])
def test_release_warns_of_a_course_that_anyone_can_enter(capsys, mode, warns):
    with tempfile.TemporaryDirectory(dir="/tmp") as top:  # pytest's own folders are private
        course = fixture_course(Path(top, "course"))
        Path(top).chmod(0o755)
        course.root.chmod(mode)
        warn_if_others_can_read(course)
    assert (f"chmod o-rwx {course.root}" in capsys.readouterr().err) == warns


@pytest.mark.needs("Linux")
@pytest.mark.parametrize("mode, warns", [(0o755, True), (0o750, False)])
def test_on_a_hub_it_warns_of_the_staffs_environment_too(course, monkeypatch, capsys, mode, warns):
    monkeypatch.setenv("JUPYTERHUB_USER", "tess")
    with tempfile.TemporaryDirectory(dir="/tmp") as staff:
        monkeypatch.setattr("grader.authoring.release.staff_folders", lambda: [Path(staff)])
        Path(staff).chmod(mode)
        warn_if_others_can_read(course)
    assert ("staff's environment" in capsys.readouterr().err) == warns
