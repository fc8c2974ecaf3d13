"""Make what the users of 1.0 hold. Run it in an environment that has commit 9da68d6 installed:

    python tests/released/1.0/freeze.py CHECKOUT OUT

CHECKOUT is a checkout of that commit, whose commands and test helpers do all the work here.
"""

import importlib
import json
import os
import socket
import sys
import tempfile
import time
import urllib.request
import zipfile
from contextlib import chdir
from datetime import datetime
from pathlib import Path

import nbformat

CHECKOUT, OUT = (Path(argument).resolve() for argument in sys.argv[1:])
sys.path[:0] = [str(CHECKOUT), str(CHECKOUT / "tests")]
os.environ |= {"LOGNAME": "ta", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
helpers = importlib.import_module("helpers")
courses = importlib.import_module("grader.course")


def pack(folder, name):
    with zipfile.ZipFile(OUT / name, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not {"__pycache__", ".lock", "assignment2.zip"} & {*path.parts}:
                archive.write(path, path.relative_to(folder))


def mark_in_formgrader(course, marks):
    """`marks` has (student, notebook, question, fields of the grade, comment)."""
    from grader.gradebook import open_gradebook

    port = helpers.free_port()
    options = ["--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=t"]

    def put(kind, row, fields):
        address = f"http://127.0.0.1:{port}/formgrader/api/{kind}/{row.id}?token=t"
        urllib.request.urlopen(
            urllib.request.Request(address, json.dumps(fields).encode(), method="PUT")
        )

    with helpers.background("jupyter-server", *options, cwd=course.root):
        while socket.socket().connect_ex(("127.0.0.1", port)):
            time.sleep(0.5)
        for student, notebook, question, fields, comment in marks:
            with open_gradebook(course) as book:
                grade = book.find_grade(question, notebook, "assignment2", student)
                remark = book.find_comment(question, notebook, "assignment2", student)
            put("grade", grade, fields)
            put("comment", remark, {"manual_comment": comment})


def graded_course(folder):
    due = datetime.fromisoformat("2027-03-01T23:59:00-05:00")
    course = helpers.fixture_course(folder / "course", due=due)
    right = helpers.notebooks(course)
    work = {
        "ada": right,
        "bo": helpers.notebooks(course, mean="def mean(values): return 2", opinion=""),
        "cy": right | {"draft.ipynb": b"{"},
        "di": helpers.notebooks(course, why="", opinion="") | {"draft.ipynb": b"{"},
        "ed": {"answers.pdf": b"%PDF"},
        "gus": right,
    }
    download = {f"{student}.zip": helpers.zipped(files) for student, files in work.items()}
    (folder / "download.zip").write_bytes(helpers.zipped(download))
    rows = [f"{s},2027-03-0{2 if s == 'bo' else 1} 12:00" for s in [*work, "fay"]]
    (folder / "roster.csv").write_text("\n".join(["student_id,submitted_at", *rows]), "utf-8")

    def grader(command, *arguments):
        helpers.run("grader", command, course.root, *arguments)

    grader("release")
    grader("collect", folder / "download.zip", "--roster", folder / "roster.csv")
    grader("grade")
    mark_in_formgrader(
        course,
        [
            ("ada", "1_sums", "why", {"manual_score": 2.5}, "Say which law."),
            ("ada", "3_extra", "opinion", {"extra_credit": 1}, "Agreed."),
            ("bo", "1_sums", "why", {"manual_score": 1}, "Too short."),
        ],
    )
    grader("override", "bo", "mean", 4, "--reason", "right but for a typo")
    grader("override", "di", "review", "--reason", "the draft is empty")
    grader("override", "di", "total", 18, "--reason", "marked on paper")
    grader("feedback")
    grader("export")
    pack(course.root, "course.zip")


def started_notebooks(folder):
    """A student half-way through the real notebooks, and the course that has graded them."""
    from assignment2 import load_answers, load_treebank, write_treebank
    from assignment2.recipe import Recipe
    from assignment2.training import train_parser
    from grader.audit import model_answers
    from grader.release import student_files
    from grader.solutions import execute

    course, home = courses.init_course(folder / "real", "practice"), folder / "home"
    home.mkdir()
    answers = model_answers(course.masters)
    answers["softmax"] = (
        "def softmax(x):\n    e = np.exp(shifted(x))\n    return e / e.sum(-1, keepdims=True)"
    )
    answers["cross_entropy"] = "Only the term for $o$ is left, because $y$ is one-hot."
    del answers["negative_sampling"], answers["skip_gram"]
    for name, content in student_files(course.masters).items():
        notebook = nbformat.reads(content.decode(), 4)
        for cell in notebook.cells if name < "5" else ():
            cell.source = answers.get(cell.id, cell.source)
        if name.startswith("1"):
            helper = "def shifted(x):\n    return x - x.max(-1, keepdims=True)"
            at = [cell.id for cell in notebook.cells].index("softmax")
            notebook.cells.insert(at, nbformat.v4.new_code_cell(helper, id="helper"))
        done = [c for c in notebook.cells if not {"demo", "slow"} & {*c.metadata.get("tags", ())}]
        if name < "5":
            run = nbformat.from_dict({**notebook, "cells": []})
            run.cells = done[: [c.id for c in done].index("negative_text")] if name < "2" else done
            execute(run, folder, course.root / "treebank", 60)
        nbformat.write(notebook, home / name)
    with chdir(home):
        code = load_answers("4_parser.ipynb").parser_code()
        small = Recipe(hidden=16, word_size=8, tag_size=4)
        parser, _ = train_parser(code, load_treebank("practice", "train"), small, progress=False)
        parser.save("parser.pt")
        write_treebank(parser.parse(load_treebank("practice", "dev")[:60]), "parsed.conllu")
    pack(home, "started.zip")
    helpers.hand_in(course, "ada", {path.name: path.read_bytes() for path in home.glob("*.ipynb")})
    for command in ("grade", "export"):
        helpers.run("grader", command, course.root)
    pack(course.root, "real-course.zip")


def right_answers():
    from grader.audit import model_answers, read_catalogue
    from grader.masters import fill, read_masters, staff_folders
    from grader.settings import Settings

    masters = fill(read_masters(staff_folders()), Settings())
    listed = [a for f in staff_folders() for a in read_catalogue(f / "catalogue.toml", masters)]
    rows = [[exercise, "model", source] for exercise, source in model_answers(masters).items()]
    rows += [[a.exercise, a.name, a.source] for a in listed if not a.mistake]
    text = "[\n" + ",\n".join(map(json.dumps, rows)) + "\n]\n"
    (OUT / "right-answers.json").write_text(text, "utf-8")


OUT.mkdir(exist_ok=True)
right_answers()
with tempfile.TemporaryDirectory() as temporary:
    graded_course(Path(temporary))
    started_notebooks(Path(temporary))
