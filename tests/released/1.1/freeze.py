"""Make what the users of 1.1 hold. Run it in an environment that has commit e5d36d5 installed:

    python tests/released/1.1/freeze.py CHECKOUT OUT

CHECKOUT is a checkout of that commit, whose commands and test helpers do all the work here. Each
course's grades.csv is what that commit exports from the course as it is frozen.
"""

import json
import os
import shutil
import sys
import tempfile
import zipfile
from contextlib import chdir, contextmanager
from datetime import datetime
from importlib import import_module
from pathlib import Path

CHECKOUT, OUT = (Path(argument).resolve() for argument in sys.argv[1:])
sys.path[:0] = [str(CHECKOUT), str(CHECKOUT / "tests")]
os.environ |= {"LOGNAME": "ta", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

import helpers  # noqa: E402
import marking  # noqa: E402
import nbformat  # noqa: E402
import typer  # noqa: E402
from helpers import cell, notebooks, run, zipped  # noqa: E402
from nbclient import NotebookClient  # noqa: E402
from nbgrader.api import Gradebook  # noqa: E402

from grader.course import Course, init_course  # noqa: E402

ONE = "1_sums.ipynb"
WRONG_MEAN = "def mean(values): return 0"
#: These are large, and hold nothing that a user made.
LEFT_OUT = {"__pycache__", ".lock", "assignment2.zip"}


def pack(folder, name):
    with zipfile.ZipFile(OUT / name, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and not LEFT_OUT & {*path.parts}:
                archive.write(path, path.relative_to(folder))


def pack_course(root, name):
    """An export changes the course, by logging what is in Formgrader, so a copy is exported."""
    copy = shutil.copytree(root, root.with_name(f"{root.name}-copy"))
    run("grader", "export", copy, "--exercises", "--out", root / "grades.csv")
    pack(root, name)


def collect(course, work, days, groups=None):
    """`days` has the day in March on which each student on the roster last handed in."""
    download, roster = course.root.parent / "download.zip", course.root.parent / "roster.csv"
    download.write_bytes(zipped({f"{s}.zip": zipped(files) for s, files in work.items()}))
    rows = [f"{s},2027-03-0{day} 12:00,{(groups or {}).get(s, '')}" for s, day in days.items()]
    roster.write_text("\n".join(["student_id,submitted_at,group", *rows]), "utf-8")
    run("grader", "collect", course.root, download, "--roster", roster)


def override(course, student, *what, reason):
    run("grader", "override", course.root, student, *what, "--reason", reason, "--name", "Cat")


@contextmanager
def desk(course):
    with marking.serving(port := helpers.free_port(), "grader", "mark", course.root):
        yield marking.TA(f"http://127.0.0.1:{port}/desk", "Ann Marker")


def saved(page):
    assert page.status == 200, page.text


def first_uploads(course):
    def work(**answers):
        return notebooks(course, **{"opinion": ""} | answers)

    ticked = work(why="It ticked for me.", mean=WRONG_MEAN)
    output = {"output_type": "stream", "name": "stdout", "text": "✓"}
    cell(ticked[ONE], "mean_test").update(execution_count=3, outputs=[output])
    elsewhere = work(why="")
    helpers.add_cell(elsewhere[ONE], "show", "Twice is once more. ![proof](lost.png)", "markdown")
    return {
        "ada": notebooks(course, why="It distributes."),
        "bo": work(why="Just because.", mean="def mean(values): return 2"),
        "cy": work(why="See the draft.") | {"draft.ipynb": b"{"},
        "dee": elsewhere,
        "di": work(why="On paper."),
        "ed": {"answers.pdf": b"%PDF"},
        "gus": work(why="It distributes."),
        "hal": ticked,
        "ivy": work(why="Is this allowed?"),
        "jo": work(why="And is this?"),
        "kit": work(why="Old handout.", double="def double(x): return x"),
        "pat": work(why="Ours, by Pat."),
        "quin": work(why="Ours, by Quin.", mean=WRONG_MEAN),
        "ray": work(why="Both of us.") | {"draft.ipynb": b"[]"},
        "rex": work(why="A first try."),
        "sam": work(why="Both of us.") | {"draft.ipynb": b"[]", "receipt.json": b"{}"},
        "val": work(why="The better one."),
    }


def mark_at_the_desk(course):
    with desk(course) as ann:
        saved(ann.answer("ada").tick(1, 2, comment="Say which law."))
        saved(ann.answer("rex").tick(1))
        saved(ann.answer("ray").tick(1, 2, 3))
        saved(ann.answer("hal").tick(3))
        saved(ann.answer("kit").tick(3))
        saved(ann.answer("ivy").tick(1, flag="Is this: enough?"))
        saved(ann.answer("jo").tick(1, flag="Ask the instructor."))
        saved(ann.open("/student/dee").press("It answers", question="why"))
        saved(ann.answer("dee").tick(2))
        saved(ann.open("/student/quin").press("Count these", chosen="pat", reason="they say so"))
        saved(ann.answer("pat").tick(1, 3))


def graded_course(folder):
    due = datetime.fromisoformat("2027-03-01T23:59:00-05:00")
    limits = {"test_seconds": 2, "submission_mb": 1}
    course = helpers.fixture_course(folder / "course", due=due, limits=limits)
    helpers.edit_master(course, "1_sums", "- 3: names distributivity.", marking.SCHEME)
    course = Course.open(course.root)
    run("grader", "release", course.root)
    work = first_uploads(course)
    helpers.edit_master(course, "1_sums", "## Doubling", "Doubling is not squaring.\\n## Doubling")
    run("grader", "release", course.root)
    course = Course.open(course.root)

    days = dict.fromkeys([*work, "fay"], 1) | {"bo": 2}
    groups = {"pat": "Red", "quin": "Red", "ray": "Blue", "sam": "Blue"}
    collect(course, work, days, groups)
    # As nbgrader's exchange leaves them: 1.1 hashes its messages about these into the digest.
    helpers.hand_in(course, "di", {"more.zip": b"no zip", "film.mov": bytes(2**21)})
    run("grader", "grade", course.root)
    mark_at_the_desk(course)

    sheet = folder / "marks.csv"
    sheet.write_text("student_id,question,points,comment\nbo,why,1,Too short.\n", "utf-8")
    run("grader", "marks", course.root, "--import", sheet, "--name", "Ben")
    override(course, "bo", "mean", 4, reason="right but for a typo")
    override(course, "ada", "double", 1, reason="the wrong student")
    override(course, "ada", "double", "--undo", reason="it was not hers")
    override(course, "di", "total", 18, reason="marked on paper")
    override(course, "gus", "late_penalty", 1, reason="it came by email")
    for student in ("di", "hal", "ivy", "kit", "sam"):
        override(course, student, "review", reason="looked at it")

    again = {
        "rex": notebooks(course, why="A second try.", opinion=""),
        "val": notebooks(course, why="The worse one.", opinion="", mean=WRONG_MEAN),
    }
    collect(course, again, days | {"rex": 3, "val": 2}, groups)
    run("grader", "grade", course.root)
    with desk(course) as ann:
        saved(ann.open("/student/val").press("Count this upload"))
        saved(ann.answer("val").tick(2, 3))
    run("grader", "feedback", course.root)
    helpers.type_in(course, "ada", "opinion", 1, "Agreed.")
    pack_course(course.root, "course.zip")


def half_migrated_course(folder):
    """1.0's frozen course, in which 1.1 has logged the marks and graded two students again."""
    course = Course.open(helpers.thaw("course", folder / "half"))
    run("grader", "grade", course.root, "--student", "ada", "--force")
    run("grader", "grade", course.root, "--student", "cy")
    override(course, "cy", "review", reason="that draft is empty too")
    with desk(course) as ann:
        saved(ann.answer("gus").tick(1, comment="Marked in 1.1, graded by 1.0."))
    bo = {p.name: p.read_bytes() for p in course.folder("submitted", "bo").glob("*.ipynb")}
    download = folder / "again.zip"
    download.write_bytes(zipped({"bo.zip": zipped(bo | {"dropped.pdf": b"%PDF"})}))
    run("grader", "collect", course.root, download)
    pack_course(course.root, "half-migrated.zip")


def joined_course(folder):
    """An nbgrader course that was there first, and has its own name for the gradebook."""
    (root := folder / "ling201").mkdir()
    (root / "source" / "ps1").mkdir(parents=True)
    nbformat.write(nbformat.v4.new_notebook(), root / "source" / "ps1" / "p.ipynb")
    config = ["c = get_config()", 'c.CourseDirectory.course_id = "ling201"']
    config += ['c.CourseDirectory.db_url = "sqlite:///marks.db"']
    (root / "nbgrader_config.py").write_text("\n".join(config), "utf-8")
    with Gradebook(f"sqlite:///{root}/marks.db", "ling201") as book:
        book.add_assignment("ps1")
    run("grader", "init", root, "--treebank", "practice", "--masters", CHECKOUT / "tests/fixture")
    settings = root / "course.toml"
    settings.write_text(settings.read_text("utf-8").replace("gate = 96.0", "gate = 30.0"), "utf-8")
    course = Course.open(root)
    helpers.hand_in(course, "bo", notebooks(course) | {"old.zip": b"no zip"})
    run("grader", "grade", root)
    override(course, "bo", "why", 2, reason="marked on paper")
    override(course, "bo", "review", reason="that zip is empty")
    pack_course(root, "joined.zip")


def started_folder(folder):
    """A student who has done the real notebooks 1 to 4, and the course that has graded them."""
    from assignment2 import load_answers, load_treebank, write_treebank
    from assignment2.recipe import Recipe
    from assignment2.training import train_parser

    course, home = init_course(folder / "real", "practice"), folder / "assignment2"
    run("grader", "release", course.root)
    zipfile.ZipFile(course.root / "assignment2.zip").extractall(folder)
    for name, answered in notebooks(course).items():
        notebook = nbformat.read(home / name, 4)
        for own in notebook.cells if name < "5" else ():
            if own.metadata.get("nbgrader", {}).get("solution") or own.id == "my_name":
                own.source = "".join(cell(answered, own.id)["source"])
        nbformat.write(notebook, home / name)
        if name < "5":
            quick = nbformat.from_dict({**notebook, "cells": []})
            skipped = {"demo", "slow"}
            quick.cells = [c for c in notebook.cells if not skipped & {*c.metadata.get("tags", ())}]
            NotebookClient(quick, record_timing=False).execute(cwd=home)
            nbformat.write(notebook, home / name)
    run("assignment2", "submit", cwd=home, code=1)
    with chdir(home):
        code = load_answers("4_parser.ipynb").parser_code()
        small = Recipe(hidden=16, word_size=8, tag_size=4)
        parser, _ = train_parser(code, load_treebank("practice", "train"), small, progress=False)
        Path("parser.pt").unlink()
        parser.save("parser.pt")
        write_treebank(parser.parse(load_treebank("practice", "dev")[:60]), "parsed.conllu")
    (download := folder / "uploads").mkdir()
    (home / "submission.zip").rename(download / "ada.zip")
    run("grader", "collect", course.root, download)
    run("grader", "grade", course.root)
    pack_course(course.root, "real-course.zip")
    # The package is left out so that today's is the one that runs.
    for supplied in ("assignment2", "data/practice"):
        shutil.rmtree(home / supplied)
    for predicted in home.glob("*.predicted.conllu"):
        predicted.unlink()
    assert json.loads((home / "data" / "course.json").read_bytes())["editions"]
    pack(home, "started.zip")


def commands():
    """Each command's arguments and flags."""
    lines = []
    for program in ("assignment2", "grader"):
        app = typer.main.get_command(import_module(f"{program}.cli").app)
        for name, command in app.commands.items():
            flags = [flag for parameter in command.params for flag in parameter.opts]
            lines.append(f'"{program} {name}": {json.dumps(flags)}')
    (OUT / "commands.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


OUT.mkdir(exist_ok=True)
commands()
for freeze in (graded_course, half_migrated_course, joined_course, started_folder):
    with tempfile.TemporaryDirectory() as temporary:
        freeze(Path(temporary))
