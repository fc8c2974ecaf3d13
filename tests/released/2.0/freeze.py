"""Make what the users of 2.0 hold. Run it from a checkout of that release, where it is installed:

    python tests/released/2.0/freeze.py OUT

Each course's grades.csv is what that release exports from the course as it is frozen.
"""

import json
import os
import shutil
import sys
import tempfile
import zipfile
from contextlib import chdir
from datetime import datetime
from importlib import import_module
from pathlib import Path

OUT = Path(sys.argv[1]).resolve()
sys.path.insert(0, str(Path(__file__).parents[2]))
os.environ |= {"LOGNAME": "ta", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}

import helpers  # noqa: E402
import marking  # noqa: E402
import nbformat  # noqa: E402
import typer  # noqa: E402
from helpers import cell, notebooks, run, zipped  # noqa: E402

from assignment2 import load_answers, load_treebank, write_treebank  # noqa: E402
from assignment2.recipe import Recipe  # noqa: E402
from assignment2.training import train_parser  # noqa: E402
from grader.course import Course, init_course  # noqa: E402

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


def collect_and_grade(course, work, days):
    """`days` has the day in March on which each student on the roster last handed in."""
    download, roster = course.root.parent / "download.zip", course.root.parent / "roster.csv"
    uploads = {f"{student}.zip": zipped(files) for student, files in work.items()}
    download.write_bytes(zipped(uploads))
    groups = {"pat": "Red", "quin": "Red"}
    rows = [f"{s},2027-03-0{day} 12:00,{groups.get(s, '')}" for s, day in days.items()]
    roster.write_text("\n".join(["student_id,submitted_at,group", *rows]), "utf-8")
    run("grader", "collect", course.root, download, "--roster", roster)
    run("grader", "grade", course.root)


def override(course, student, *what, reason):
    run("grader", "override", course.root, student, *what, "--reason", reason, "--name", "Cat")


def mark_at_the_desk(course):
    with marking.serving(port := helpers.free_port(), "grader", "mark", course.root):
        ann = marking.TA(f"http://127.0.0.1:{port}/desk", "Ann Marker")
        for student, items, typed in [
            ("ada", (1, 2), {"comment": "Say which law."}),
            ("dee", (2,), {}),
            ("ivy", (1,), {"flag": "Is this enough?"}),
            ("jo", (1,), {"draft": "1"}),
            ("pat", (1, 3), {}),
            ("rex", (1,), {}),
        ]:
            assert ann.answer(student).tick(*items, **typed).status in (200, 204)


def graded_course(folder):
    """A class with each kind of decision, a scan, partners, late work and a resubmission."""
    due = datetime.fromisoformat("2027-03-01T23:59:00")
    settings = {"timezone": "America/New_York", "due": due, "quiz": {"points": 4}}
    course = helpers.fixture_course(folder / "course", **settings)
    helpers.edit_source(course, "1_sums", "- 3: names distributivity.", marking.RUBRIC)
    run("grader", "release", (course := Course.open(course.root)).root)

    def work(why, **answers):
        return notebooks(course, why=why, opinion="", **answers)

    first = {
        "ada": notebooks(course, why="It distributes."),
        "bo": work("Just because.", mean=WRONG_MEAN),
        "cy": work("See the draft.") | {"draft.ipynb": b"{"},
        "dee": work("") | {"scan.pdf": helpers.scan("white")},
        "di": work("On paper.") | {"more.zip": b"no zip"},
        "gus": work("It distributes."),
        "hal": work("Referred."),
        "ivy": work("Is this allowed?"),
        "jo": work("Not confirmed."),
        "pat": work("Ours, by Pat."),
        "quin": work("Ours, by Quin.", mean=WRONG_MEAN),
        "rex": work("A first try."),
    }
    helpers.edit_source(course, "1_sums", "## Doubling", "Doubling is not squaring.\\n## Doubling")
    run("grader", "release", course.root)
    days = dict.fromkeys([*first, "fay"], 1) | {"bo": 2}
    collect_and_grade(course := Course.open(course.root), first, days)
    override(course, "pat", "partners", reason="they say so")
    mark_at_the_desk(course)

    rows = ["student_id,question,points,comment", "bo,why,1,Too short."]
    rows += [f"{student},quiz,6," for student in first if student != "jo"]
    (sheet := folder / "marks.csv").write_text("\n".join(rows), "utf-8")
    run("grader", "marks", course.root, "--import", sheet, "--name", "Ben")
    override(course, "bo", "mean", 4, reason="right but for a typo")
    override(course, "ada", "double", 1, reason="the wrong student")
    override(course, "ada", "double", "--undo", reason="it was not hers")
    override(course, "di", "total", 18, reason="marked on paper")
    override(course, "di", "review", reason="looked at it")
    override(course, "gus", "days_late", 2, reason="it came by email")
    override(course, "dee", "late_penalty", 1, reason="as agreed")
    override(course, "hal", "hold", reason="referred to the dean")
    collect_and_grade(course, {"rex": work("A second try.")}, days | {"rex": 3})
    run("grader", "feedback", course.root)
    helpers.type_in(course, "ada", "opinion", 1, "Agreed.")
    pack_course(course.root, "course.zip")


def started_folder(folder):
    """A student who has done the real notebooks 1 to 4, and the course that has graded them."""
    course, home = init_course(folder / "real", "practice"), folder / "assignment2"
    run("grader", "release", course.root)
    zipfile.ZipFile(course.root / "assignment2.zip").extractall(folder)
    for name, answered in notebooks(course).items():
        notebook = nbformat.read(home / name, 4)
        for own in notebook.cells if name < "5" else ():
            if own.metadata.get("nbgrader", {}).get("solution") or own.id == "my_name":
                own.source = "".join(cell(answered, own.id)["source"])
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
    pack(home, "started.zip")


def commands():
    """Each command's arguments and flags."""
    lines = []
    for program in ("assignment2", "grader"):
        app = typer.main.get_command(import_module(f"{program}.commands.cli").app)
        for name, command in app.commands.items():
            flags = [flag for parameter in command.params for flag in parameter.opts]
            lines.append(f'"{program} {name}": {json.dumps(flags)}')
    (OUT / "commands.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")


OUT.mkdir(exist_ok=True)
commands()
for freeze in (graded_course, started_folder):
    with tempfile.TemporaryDirectory() as temporary:
        freeze(Path(temporary))
