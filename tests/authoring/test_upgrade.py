"""`grader upgrade`, and `grader init --from`."""

import json
import os
from pathlib import Path

import jupytext
import pytest
from helpers import call, cell, contents, edit_cell, hand_in, notebooks, sources, thaw

from grader.authoring.upgrade import plan_upgrade, upgrade
from grader.course import Course, change_settings, init_course, init_from
from grader.course.originals import shipped_notebooks
from grader.course.source_notebooks import as_files, read_source_notebooks
from grader.migrations import open_course

TODAY = as_files(shipped_notebooks())
ONE = Path("source/assignment2/1_word2vec.ipynb")


@pytest.fixture
def old(tmp_path):
    return open_course(thaw("real-course", tmp_path / "old")).root


def source_notebooks(root):
    return as_files(read_source_notebooks([root / "source" / "assignment2"]))


def test_a_course_with_no_edits_gets_todays_source_notebooks_once_its_instructor_agrees(old):
    before = contents(old)
    assert "Nothing has changed" in call("grader", "upgrade", old) and contents(old) == before
    call("grader", "upgrade", old, "--yes")
    assert source_notebooks(old) == TODAY
    assert next(old.glob(f"backups/before-upgrade-*/{ONE.name}")).read_bytes() == before[ONE]
    assert "nothing to upgrade" in call("grader", "upgrade", old, "--yes")


def test_edits_are_kept_beside_what_is_new(old):
    edit_cell(old / ONE, "model_text", lambda text: f"{text}\n\nSee lecture 3.")
    edit_cell(old / ONE, "train_vectors", lambda text: None)
    notebook = json.loads((old / ONE).read_bytes())
    mine = {"cell_type": "markdown", "id": "mine", "metadata": {"slide": 1}, "source": "Ours."}
    notebook["cells"].insert(1, mine)
    cell(notebook, "cross_entropy")["metadata"]["nbgrader"]["points"] = 4
    (old / ONE).write_text(json.dumps(notebook), "utf-8")
    (old / ONE).with_name("5_errors.ipynb").unlink()
    call("grader", "upgrade", old, "--yes")
    now, new = sources(old / ONE), sources(TODAY[ONE.name])
    assert [*now][:3] == ["title", "mine", "how"] and "5_errors.ipynb" not in source_notebooks(old)
    assert {id for id in now | new if now.get(id) != new.get(id)} == {
        *("mine", "model_text", "train_vectors")
    }
    notebook = json.loads((old / ONE).read_bytes())
    assert cell(notebook, "cross_entropy")["metadata"]["nbgrader"]["points"] == 4
    assert cell(notebook, "mine")["metadata"] == {"slide": 1}


@pytest.mark.slow
@pytest.mark.parametrize("edit", [lambda text: f"{text} Ours.", lambda text: None])
@pytest.mark.parametrize("way", ["--keep", "--take"])
def test_a_conflict_changes_nothing_until_it_is_settled(old, edit, way):
    edit_cell(old / ONE, "naive_text", edit)
    before, ours = contents(old), sources(old / ONE).get("naive_text")
    said = call("grader", "upgrade", old, "--yes", code=1)
    assert "conflict: 1_word2vec:naive_text" in said and contents(old) == before
    assert "no cell is called" in call("grader", "upgrade", old, way, "naive_text", code=2)
    call("grader", "upgrade", old, "--yes", way, "1_word2vec:naive_text")
    expected = ours if way == "--keep" else sources(TODAY[ONE.name])["naive_text"]
    assert sources(old / ONE).get("naive_text") == expected
    assert "nothing to upgrade" in call("grader", "upgrade", old)


def test_a_source_notebooks_that_is_a_script_stays_one(old):
    notebook = jupytext.read(old / ONE)
    for each in notebook.cells:
        each.metadata.id = each.id
    jupytext.write(notebook, (old / ONE).with_suffix(".py"), fmt="py:percent")
    (old / ONE).unlink()
    call("grader", "upgrade", old, "--yes")
    assert source_notebooks(old) == TODAY and not (old / ONE).exists()


def test_an_upgrade_that_was_interrupted_is_finished_by_the_next(old, monkeypatch):
    def replace(source, target):
        if target.name == "4_parser.ipynb" and "backups" not in target.parts:
            raise KeyboardInterrupt
        os.rename(source, target)  # noqa: PTH104

    course = Course.open(old)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", replace)
        upgrade(course, plan_upgrade(course))
    call("grader", "upgrade", old, "--yes")
    assert source_notebooks(old) == TODAY


def test_source_notebooks_of_an_instructors_own_are_left_alone(tmp_path):
    before = contents(root := open_course(thaw("course", tmp_path)).root)
    assert "nothing to upgrade" in call("grader", "upgrade", root, "--yes")
    assert contents(root) == before


def test_edits_given_to_init_are_edits(old, tmp_path):
    course = init_course(tmp_path / "new", "practice", old / ONE.parent)
    assert plan_upgrade(course).source_notebooks == {}


def test_next_term_has_the_settings_and_edits_and_no_student(course, tmp_path):
    (course.folder("source") / "handout").mkdir()
    (course.folder("source") / "handout" / "words.txt").write_bytes(b"ours")
    edit_cell(course.folder("source") / "1_sums.ipynb", "title", lambda text: "# Our sums")
    hand_in(course, "zelda", notebooks(course))
    settings = course.root / "course.toml"
    text = (
        settings.read_text("utf-8")
        .replace("# due =", "due =")
        .replace("# timezone =", "timezone =")
        .replace('file = ""', 'file = "extensions.csv"')
    )
    text = text.replace('# "student_id" =', '# zelda is ill\n"zelda" =')
    settings.write_text(text.replace("free_days = 0", "free_days = 3 # zelda has 4"), "utf-8")
    for name in ("roster.csv", "extensions.csv", "partners.csv", "marks.jsonl"):
        (course.root / name).write_bytes(b"student_id\nzelda\n")
    call("grader", "init", tmp_path / "next", "--from", course.root)
    new, was = Course.open(tmp_path / "next"), Course.open(course.root)
    assert not [name for name, file in contents(new.root).items() if b"zelda" in file]
    assert (new.source_notebooks, new.own_files, new.students()) == (
        was.source_notebooks,
        was.own_files,
        [],
    )
    assert (new.settings.due, new.settings.late.free_days, new.settings.gate) == (None, 3, 30)
    assert new.settings.timezone == "America/New_York"
    assert not new.settings.late.file and new.settings.limits == was.settings.limits


def test_a_term_that_follows_one_of_1_0_can_be_upgraded(old, tmp_path):
    new = init_from(tmp_path / "next", Course.open(old))
    call("grader", "upgrade", new.root, "--yes")
    assert source_notebooks(new.root) == TODAY


def test_an_init_that_was_interrupted_is_finished_by_the_next(course, tmp_path):
    whole = contents((first := init_from(tmp_path / "next", course)).root)
    for name in ("course.toml", "source/assignment2/2_chain.ipynb", "handouts.json"):
        (tmp_path / "next" / name).unlink()
    again = init_from(tmp_path / "next", course)
    change_settings(again.root, term=first.settings.term)
    assert contents(again.root) == whole and again.settings.term != course.settings.term
    assert "already a course" in call("grader", "init", tmp_path / "next", code=2)
    change_settings(course.root, gaet=1)
    assert "gaet" in call("grader", "init", tmp_path / "other", "--from", course.root, code=2)
