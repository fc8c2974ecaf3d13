"""Running the commands as a user does, and making submissions."""

import atexit
import base64
import contextlib
import copy
import csv
import functools
import importlib
import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import matplotlib
import pytest
from bs4 import BeautifulSoup
from matplotlib.backends.backend_pdf import PdfPages
from matplotlib.figure import Figure
from PIL import Image

import grader.__main__  # noqa: F401  (it spares every later import two seconds)
from assignment2.datasets import SPLITS, treebank_file
from assignment2.exceptions import run_command
from assignment2.notebook.released import FILE, course_file
from grader.authoring.release import student_files
from grader.course import NAME, Course, change_settings, init_course
from grader.course.case_bank import answers_of
from grader.course.source_notebooks import as_files, solved
from grader.lms.export import export_csv
from grader.scores.gradebook import open_gradebook
from grader.scores.standings import standings
from grader.scores.store import open_store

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
        errors="replace",
    )
    output = done.stdout + done.stderr
    assert done.returncode == code, output
    assert "Traceback" not in output or command[0] == "nbgrader", output
    return output


def call(program, *arguments, code=0):
    """A command of ours, in this process."""
    app = importlib.import_module(f"{program}.commands.cli").app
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


def without_our_package(folder):
    """Variables under which `import grader` fails, as in an environment that is broken."""
    (folder / "broken").mkdir()
    (folder / "broken" / "grader.py").write_text("raise RuntimeError('broken')", "utf-8")
    return {"PYTHONPATH": str(folder / "broken")}


def ewt():
    return {split: treebank_file("ewt", split) for split in SPLITS}


@functools.cache
def _made_once():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    course = init_course(Path(folder.name), "practice", ROOT / "tests" / "fixture")
    with open_store(course):
        return course.root


@functools.cache
def _real_once():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return init_course(Path(folder.name), "practice").root


def real_course(root, **settings):
    """The real notebooks, on the practice treebank."""
    shutil.copytree(_real_once(), root)
    change_settings(root, **settings)
    return Course.open(root)


def fixture_course(root, **settings):
    shutil.copytree(_made_once(), root)
    change_settings(root, **{"gate": 30.0, "limits": {"test_seconds": 2}} | settings)
    return Course.open(root)


def notebooks(course, name="Ada Lovelace", **answers):
    """Right answers under a name, as JSON that a test can damage, by file name."""
    answers = answers_of(course.source_notebooks, name) | answers
    files = as_files(
        {
            each: solved(source_notebook, answers)
            for each, source_notebook in course.source_notebooks.items()
        }
    )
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
    released = course_file(
        student_files(course.source_notebooks), course.settings.limits.model_dump()
    )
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


def edit_source(course, name, old, new):
    path = course.folder("source") / f"{name}.ipynb"
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


def edit_cell(path, name, change):
    """`change` takes the cell's text. If it returns None, the cell is deleted."""
    notebook = json.loads(path.read_bytes())
    chosen = cell(notebook, name)
    chosen["source"] = change("".join(chosen["source"]))
    notebook["cells"] = [c for c in notebook["cells"] if c["source"] is not None]
    path.write_text(json.dumps(notebook), "utf-8")


def sources(content):
    """Of a notebook's cells, by their ids."""
    notebook = json.loads(content.read_bytes() if isinstance(content, Path) else content)
    return {c["id"]: "".join(c["source"]) for c in notebook["cells"]}


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def thaw(name, folder, release="1.0"):
    """Unpack something that a user of an earlier release has."""
    zipfile.ZipFile(ROOT / "tests" / "released" / release / f"{name}.zip").extractall(folder)
    return folder


def one(course, student="ada"):
    return next(standings(Course.open(course.root), student))


def type_in(course, student, exercise, points=None, comment=None):
    """Save a box as Formgrader's own handlers do. With neither value, empty the points."""
    (e,) = (e for e in Course.open(course.root).exercises if e.name == exercise)
    with open_gradebook(course) as book:
        if comment is not None:
            book.find_comment(e.name, e.notebook, NAME, student).manual_comment = comment
        if comment is None or points is not None:
            grade = book.find_grade(e.cell, e.notebook, NAME, student)
            grade.manual_score, grade.extra_credit = (None, points) if e.bonus else (points, None)
            grade.needs_manual_grade = grade.manual_score is None and grade.auto_score is None
        book.db.commit()


@functools.cache
def _formgraders_exporter():
    from nbconvert import HTMLExporter
    from nbgrader.server_extensions.formgrader import handlers

    prefix = Path(sys.prefix, "share", "jupyter")
    paths = [handlers.template_path, str(prefix), str(prefix / "nbconvert" / "templates")]
    return HTMLExporter(
        extra_template_basedirs=[handlers.template_path],
        extra_template_paths=paths,
        template_name="formgrade",
    )


def as_formgrader_shows(content):
    """A page of autograded/, through Formgrader's own template."""
    resources = {"index": 0, "total": 1}
    html, _ = _formgraders_exporter().from_file(io.StringIO(content.decode()), resources)
    return BeautifulSoup(html, "html.parser").find(id="notebook")


def picture(colour, size=(8, 8), kind="PNG"):
    Image.new("RGB", size, colour).save(buffer := io.BytesIO(), kind)
    return buffer.getvalue()


def scan(*colours):
    """A PDF as a scanner makes it: one picture a page, and no text."""
    first, *rest = (Image.new("RGB", (210, 297), colour) for colour in colours)
    first.save(buffer := io.BytesIO(), "PDF", save_all=True, append_images=rest)
    return buffer.getvalue()


def printed(notebook):
    """A PDF with a notebook's text, as printing it makes."""
    lines = [line for c in notebook["cells"] for line in "".join(c["source"]).split("\n")]
    options = {"pdf.use14corefonts": True, "text.parse_math": False, "font.family": "monospace"}
    with matplotlib.rc_context(options), PdfPages(buffer := io.BytesIO()) as pdf:
        for start in range(0, len(lines), 60):
            text = "\n".join(lines[start : start + 60]).encode("ascii", "replace").decode()
            (page := Figure((8.3, 11.7))).text(0.05, 0.95, text, size=7, va="top")
            pdf.savefig(page)
    return buffer.getvalue()


def pictures_in(page):
    """None of them may come from anywhere but the page."""
    addresses = [tag["src"] for tag in page.select("[src]")]
    assert all(address.startswith("data:image/") for address in addresses), addresses
    return [Image.open(io.BytesIO(base64.b64decode(a.partition(",")[2]))) for a in addresses]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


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
