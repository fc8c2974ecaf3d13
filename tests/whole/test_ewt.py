"""The real notebooks on the real treebank, from an installed wheel to the export."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from helpers import ewt, grades, hand_in, notebooks, read_csv, run
from machines import copy_of_the_repository, environment, environment_with, lend_torch

from assignment2 import read_treebank
from assignment2.probing import linear_baseline
from benchmarks.common import model_answers
from grader.course import init_course
from grader.scores.update import grade_class

# One worker takes them all, because they share a wheel and most of them share a course.
pytestmark = [pytest.mark.slow, pytest.mark.needs("EWT", "git"), pytest.mark.xdist_group("ewt")]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    copy = copy_of_the_repository(tmp_path_factory.mktemp("repository"))
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], [*who, "commit", "-m", "Copy"]):
        run("git", *command, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, repository):
    run(
        "pip",
        "wheel",
        "--no-deps",
        "--wheel-dir",
        folder := tmp_path_factory.mktemp("wheel"),
        repository,
    )
    return next(folder.glob("*.whl"))


def test_the_wheel_has_every_file_of_both_packages_and_no_other_package(wheel, repository):
    shipped = set(zipfile.ZipFile(wheel).namelist())
    tops = {name.partition("/")[0] for name in shipped if "dist-info" not in name}
    assert tops == {"assignment2", "grader"}
    tracked = run("git", "ls-files", *tops, cwd=repository).splitlines()
    assert len(tracked) > 200 and set(tracked) - shipped == set()


def test_the_model_answers_earn_everything(tmp_path):
    course = init_course(tmp_path / "course", "ewt")
    hand_in(course, "ada", notebooks(course))
    grade_class(course)
    row = grades(course)["ada"]
    assert [row[key] for key in ("auto", "bonus", "max_score")] == ["68", "8", "100"]
    assert row["status"] == "unmarked" and float(row["dev_uas"]) >= 88.5


@pytest.fixture(scope="module")
def staff(tmp_path_factory, wheel):
    """(a function that runs the wheel's commands in a course, the course)"""
    ewt()
    folder = tmp_path_factory.mktemp("staff")
    scripts, course = environment_with(folder / "env", wheel), folder / "course"
    run(scripts / "grader", "init", course)

    def command(name, *arguments):
        return run(scripts / "python", "-m", name, *arguments, cwd=course)

    command("grader", "release", ".")
    command("grader", "solutions", ".")
    return command, course


@pytest.mark.release
def test_solutions_earn_everything_and_the_release_nothing(staff):
    command, course = staff
    for student, step in [("solutions", "solution"), ("untouched", "release")]:
        shutil.copytree(course / step, course / "submitted" / student)
    command("nbgrader", "autograde", "assignment2")
    command("grader", "export", ".")
    full, blank = read_csv(course / "grades.csv")
    assert [full[key] for key in ("auto", "bonus", "max_score")] == ["68", "8", "100"]
    assert full["notes"] == "the name typed is the solutions' own, and so are the cases"
    assert float(full["dev_uas"]) >= 88.5
    assert (blank["status"], blank["score"]) == ("graded", "0")
    pages = "".join(path.read_text("utf-8") for path in course.glob("autograded/**/*.ipynb"))
    assert set(re.findall(r"Also handed in:\*\* (\S+)", pages)) == {"challenge.py"}


@pytest.mark.release
def test_solutions_show_their_results(staff):
    solutions = {p.stem: p.read_text("utf-8") for p in (staff[1] / "solution").rglob("*.ipynb")}
    assert len(solutions) == 7
    for text in solutions.values():
        assert "image/" in text and not re.search("BEGIN [A-Z]|seed=[1-6]0|stderr", text)
    rows = re.findall(r'"\| ([\w\' ]+) \| ([\d.]+) \| 0\.', solutions["6_probe"])
    uuas = {name: float(score) for name, score in rows}
    assert len(uuas) == 7 and uuas.pop("the parser's own trees") > (ours := uuas.pop("parser"))
    assert ours >= 80 and ours > max(uuas.values())


@pytest.mark.release
def test_a_clean_install_of_the_handout_submits_and_agrees_with_udeval(staff, tmp_path):
    _, course = staff
    zipfile.ZipFile(course / "assignment2.zip").extractall(tmp_path)
    home, alone = (
        tmp_path / "assignment2",
        {"ASSIGNMENT2_DATA": "", "XDG_CACHE_HOME": str(tmp_path)},
    )
    assert (
        not list(home.rglob("*test*")) and (home / "data" / "ewt" / "en_ewt-ud-dev.conllu").exists()
    )
    assert not (home / "assignment2" / "data").exists()
    scripts = lend_torch(environment(tmp_path / "env"))
    run(scripts / "pip", "install", "--no-compile", ".", cwd=home)
    student = scripts / "assignment2"
    for solution in (course / "solution").rglob("*.ipynb"):
        shutil.copy(solution, home)
    assert "Total: 59 of the 59 points" in run(student, "submit", cwd=home, env=alone)
    files = ewt()["dev"], home / "dev.predicted.conllu"
    ours, theirs = (
        json.loads(run(student, "evaluate", *files, "--json")),
        run("udeval", "-v", *files),
    )
    for name in ("uas", "las"):
        assert f"{ours[name]:.2f}" == re.search(rf"^{name.upper()} +\| +([\d.]+)", theirs, re.M)[1]


@pytest.mark.release
@pytest.mark.needs("bubblewrap")
def test_installed_from_a_git_url(repository, tmp_path):
    grader = environment_with(tmp_path / "env", f"git+{repository.as_uri()}") / "grader"
    run(grader, "init", course := tmp_path / "course", "--treebank", "practice")
    run(grader, "release", course)
    shutil.copytree(course / "release", course / "submitted" / "untouched")
    for step in ("grade", "feedback", "export"):
        run(grader, step, course)
    assert read_csv(course / "grades.csv")[0]["score"] == "0"

    (package,) = (tmp_path / "env").glob("lib/*/site-packages")
    secrets = [
        package / "grader/parts/parser/staff/4_parser.py",
        package / "assignment2/data/practice",
    ]
    assert all(map(Path.exists, secrets))
    look = f"import os\nassert not any(map(os.path.exists, {list(map(os.fspath, secrets))}))\n"
    (tmp_path / "a.py").write_text(
        f"def count_moves(n):\n    exec({look!r})\n    return 2 * n", "utf-8"
    )
    run(grader, "try", "count_moves", tmp_path / "a.py")


@pytest.mark.release
def test_the_wheels_gradescope_zip_holds_the_code_but_no_second_copy_of_the_source_notebooks(staff):
    command, course = staff
    command("grader", "gradescope", ".")
    names = zipfile.ZipFile(course / "gradescope.zip").namelist()
    assert "code/grader/lms/gradescope.py" in names and not [n for n in names if "parts/" in n]


def test_linear_matches_the_published_evaluation():
    a, dev = model_answers("6_probe"), read_treebank(ewt()["dev"])
    distances, depths = linear_baseline(dev)
    figures = a.uuas(distances, dev), a.dspr(distances, dev), a.nspr(depths, dev)
    assert [round(figure, 6) for figure in figures] == [0.430869, 0.569168, 0.347439]
    assert a.root_accuracy(depths, dev) == 521 / 2001
