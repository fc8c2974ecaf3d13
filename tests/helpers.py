"""Running the commands as a user does, and making submissions."""

import contextlib
import copy
import csv
import importlib
import io
import json
import os
import socket
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

import grader.__main__  # noqa: F401  (it spares every later import two seconds)
from assignment2.datasets import SPLITS, treebank_file
from assignment2.exceptions import run_command
from assignment2.runtime.released import FILE, course_file
from grader.authoring.release import student_files
from grader.course import Course, change_settings, init_course
from grader.lms.export import export_csv
from grader.masters import as_files, solved
from grader.scores.standings import standings

ROOT = Path(__file__).resolve().parents[1]
BIN = Path(sys.executable).parent
SHARED = ROOT.parent / "shared"


def run(*command, code=0, cwd=None, env=None):
    """Any command, in a process of its own."""
    program = BIN / command[0] if (BIN / command[0]).exists() else command[0]
    done = subprocess.run(
        [program, *map(str, command[1:])],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        encoding="utf-8",
    )
    output = done.stdout + done.stderr
    assert done.returncode == code, output
    assert "Traceback" not in output or command[0] == "nbgrader", output
    return output


def call(program, *arguments, code=0):
    """A command of ours, in this process."""
    app = importlib.import_module(f"{program}.cli").app
    printed = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with (
        contextlib.redirect_stdout(printed),
        contextlib.redirect_stderr(printed),
        pytest.raises(SystemExit) as stop,
    ):
        run_command(lambda: app(list(map(str, arguments))))
    output = printed.buffer.getvalue().decode()
    assert stop.value.code == code, output
    return output


def ewt():
    return {split: treebank_file("ewt", split) for split in SPLITS}


def fixture_course(root, **settings):
    init_course(root, "practice", ROOT / "tests" / "fixture")
    change_settings(root, **{"gate": 30.0, "limits": {"test_seconds": 2}} | settings)
    return Course.open(root)


def notebooks(course, **answers):
    """The model answers, as JSON that a test can damage, by file name."""
    files = as_files({name: solved(master, answers) for name, master in course.masters.items()})
    return {name: json.loads(content) for name, content in files.items()}


def cell(notebook, name):
    return next(c for c in notebook["cells"] if c.get("id") == name)


def add_cell(notebook, after, source, kind="code"):
    new = {
        "cell_type": kind,
        "id": f"mine{len(notebook['cells'])}",
        "metadata": {},
        "source": source,
    }
    new |= {"outputs": [], "execution_count": None} if kind == "code" else {}
    notebook["cells"].insert(notebook["cells"].index(cell(notebook, after)) + 1, new)


def duplicate(notebook, name, **changes):
    original = cell(notebook, name)
    twin = copy.deepcopy(original) | {"id": f"copy-{name}"} | changes
    notebook["cells"].insert(notebook["cells"].index(original) + 1, twin)


def to_bytes(content):
    return content if isinstance(content, bytes) else json.dumps(content).encode()


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, to_bytes(content))
    return buffer.getvalue()


def hand_in(course, student, files):
    for name, content in files.items():
        path = course.folder("submitted", student) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_bytes(content))


def unzipped_handout(course, parent, files):
    """A student's folder, with the course's data and these files."""
    released = course_file(student_files(course.masters), course.settings.limits.model_dump())
    for name, content in ({FILE: released} | files).items():
        (path := parent / "home" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(to_bytes(content))
    return parent / "home"


def read_csv(path, **options):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, **options))


def grades(course):
    course = Course.open(course.root)
    export_csv(course, standings(course), course.root / "grades.csv")
    return {row["student_id"]: row for row in read_csv(course.root / "grades.csv")}


def edit_master(course, name, old, new):
    path = course.folder("source") / f"{name}.ipynb"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def one(course, student="ada"):
    return next(standings(Course.open(course.root), student))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


@contextlib.contextmanager
def background(*command, **options):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([BIN / command[0], *map(str, command[1:])], **quiet | options)
    try:
        yield process
    finally:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(15)
        process.kill()
