"""Colab's package versions and folders, and a stand-in for its Drive and its downloads."""

import json
import shutil
import sys
from importlib import metadata
from pathlib import Path

import pytest
from helpers import cell, notebooks, to_bytes
from machines import (
    RUN_NOTEBOOK,
    Machine,
    conda_python,
    earns_everything,
    environment,
    graded,
    handed_out,
    install,
    lend_torch,
    with_folders,
    write_answers,
)

COLAB = Path(__file__).with_name("colab")
pytestmark = pytest.mark.needs("bubblewrap")


def runtime(tmp_path, scripts, *others):
    install(scripts, "-r", COLAB / "pins.txt", "transformers", *others)
    folders = {f"/{name}": tmp_path / name for name in ("content", "cloud", "downloads")}
    startup = scripts.parent / "own" / "profile_default" / "startup"
    for folder in (*folders.values(), startup):
        folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(COLAB / "startup.py", startup)
    shared = sys.prefix, sys.base_prefix, tmp_path, RUN_NOTEBOOK
    return Machine(scripts, tmp_path, with_folders(folders, shared))


def printed(path, name):
    outputs = cell(json.loads(path.read_bytes()), name)["outputs"]
    return "".join("".join(o.get("text") or o["data"]["text/plain"]) for o in outputs)


@pytest.mark.release
def test_from_a_misplaced_folder_to_a_downloaded_zip(tmp_path):
    needs = [need for need in metadata.requires("torch") if ";" not in need]
    colab = runtime(tmp_path, lend_torch(environment(tmp_path / "env")), *needs)
    before = colab.packages()
    # Windows unzips into a new folder, which makes one too many.
    drive = tmp_path / "cloud" / "MyDrive"
    course, nested = handed_out(tmp_path, drive / "assignment2", "practice")
    last = json.loads((nested / "5b_words.ipynb").read_bytes())
    last["cells"] = [cell(last, "colab"), cell(last, "hand_in")]
    (opened := tmp_path / "opened.ipynb").write_bytes(to_bytes(last))

    said = colab.run("python", RUN_NOTEBOOK, opened, code=1)
    assert "The handout is not at /content/drive/MyDrive/assignment2" in said
    home = nested.rename(drive / "moved").replace(nested.parent)

    (home / "1_word2vec.ipynb").write_bytes(to_bytes(notebooks(course)["1_word2vec.ipynb"]))
    (drive / "Colab Notebooks").mkdir()
    shutil.copy(home / "4_parser.ipynb", drive / "Colab Notebooks" / "Copy of 4_parser.ipynb")
    colab.run("python", RUN_NOTEBOOK, opened)
    assert "Copy of 4_parser.ipynb is not handed in" in printed(opened, "colab")
    assert "Total: 14 of the 68 points" in printed(opened, "hand_in")
    assert graded(course, tmp_path / "downloads" / "submission.zip")["auto"] == "14"
    assert "Total: 14 of the 14" in colab.run("assignment2", "check", home / "1_word2vec.ipynb")

    after = colab.packages()
    assert before.items() <= after.items()
    assert after.keys() - before.keys() == {"assignment2", "conllu", "rapidfuzz", "syntok"}


@pytest.mark.platform
@pytest.mark.needs("EWT", "micromamba")
def test_a_student_on_colabs_python_and_torch(tmp_path):
    python = conda_python(tmp_path / "python", "3.13")
    colab = runtime(tmp_path, environment(tmp_path / "env", python), "torch==2.11.0")
    before = colab.packages()
    course, home = handed_out(tmp_path, tmp_path / "cloud" / "MyDrive")
    for path in write_answers(course, home):
        colab.run("python", RUN_NOTEBOOK, path)
    print(colab.run("assignment2", "--version"))
    assert "Total: 59 of the 59 points" in printed(home / "6_probe.ipynb", "hand_in")
    earns_everything(course, home, tmp_path / "downloads" / "submission.zip")
    assert before.items() <= colab.packages().items()
