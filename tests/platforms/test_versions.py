"""What resolves where, and the oldest and the newest versions that are allowed."""

import re
import shutil
import subprocess
import tomllib

import pytest
from helpers import ROOT, background, free_port, is_listening, run, wait_until
from machines import (
    Machine,
    conda_python,
    does_the_assignment,
    environment,
    graded,
    handed_out,
    install,
    write_answers,
)
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from grader.authoring.handout import LOCK
from grader.common.files import TEMPLATES

PROJECTS = {"handout": TEMPLATES / "handout-pyproject.toml", "staff": ROOT / "pyproject.toml"}
SYSTEMS = ("x86_64-pc-windows-msvc", "x86_64-manylinux_2_28", "aarch64-apple-darwin")
OLDEST_AND_NEWEST = [("3.11", "lowest-direct"), ("3.14", "highest")]


def claimed(project):
    allowed = tomllib.loads(PROJECTS[project].read_text("utf-8"))["project"]["requires-python"]
    return list(SpecifierSet(allowed).filter(f"3.{minor}" for minor in range(40)))


def resolved(tmp_path, project, system, python, *options):
    """Each package's version, from wheels alone: students have no compiler."""
    shutil.copy(PROJECTS[project], tmp_path / "pyproject.toml")
    options += ("--python-platform", system, "--python-version", python, "--only-binary=:all:")
    options += ("--no-sources", "--no-python-downloads")
    options += ("--group=lab",) if project == "handout" else ()
    said = run("uv", "pip", "compile", "pyproject.toml", *options, cwd=tmp_path)
    return dict(re.findall(r"^([\w.-]+)==([\w.]+)", said, re.M))


@pytest.mark.release
@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("project", PROJECTS)
def test_it_resolves_for_each_python_that_it_claims(tmp_path, project, system):
    assert claimed(project) == ["3.11", "3.12", "3.13", "3.14"]
    for python in claimed(project):
        assert resolved(tmp_path, project, system, python)["torch"] in ("2.11.0", "2.13.0")


def unpinned(packages):
    """PyPI's torch pins its own GPU libraries."""
    pins = set(re.findall(r"^([\w.-]+)==([\w.]+)", LOCK.read_text("utf-8"), re.M))
    found = {(canonicalize_name(name), v.removesuffix("+cpu")) for name, v in packages.items()}
    return [name for name, _ in found - pins if not re.match("nvidia-|cuda-|triton", name)]


@pytest.mark.release
@pytest.mark.parametrize("system", SYSTEMS)
def test_the_lock_pins_everything(tmp_path, system):
    for python in claimed("handout"):
        assert (
            unpinned(resolved(tmp_path, "handout", system, python, f"--constraints={LOCK}")) == []
        )


@pytest.mark.release
def test_an_intel_mac_gets_all_but_torch(tmp_path):
    """So that the first cell, and not pip, says what to do."""
    found = resolved(tmp_path, "handout", "x86_64-apple-darwin", "3.12", f"--constraints={LOCK}")
    assert "jupyterlab" in found and "torch" not in found


@pytest.mark.platform
@pytest.mark.needs("EWT", "micromamba")
@pytest.mark.parametrize("python, resolution", OLDEST_AND_NEWEST)
def test_a_student_at_the_limits(tmp_path, python, resolution):
    course, home = handed_out(tmp_path, tmp_path)
    scripts = environment(tmp_path / "env", conda_python(tmp_path / "python", python))
    options = "--no-config", "--no-sources", f"--resolution={resolution}"
    install(scripts, *options, "-r", home / "pyproject.toml", f"--group={home}/pyproject.toml:lab")
    install(scripts, "--no-deps", home)
    does_the_assignment(Machine(scripts, home), course)


@pytest.mark.platform
@pytest.mark.needs("EWT")
def test_one_command_sets_up_and_opens_jupyterlab(tmp_path):
    course, home = handed_out(tmp_path, tmp_path)
    options = "--no-browser", "--allow-root", f"--port={(port := free_port())}"
    with background("uv", "run", "jupyter", "lab", *options, cwd=home, stderr=None) as lab:
        wait_until(lambda: lab.poll() is not None or is_listening(port), 1800)
        assert lab.poll() is None
    student = Machine(home / ".venv" / "bin", home)
    assert unpinned(student.packages()) == ["assignment2"]
    write_answers(course, home)
    assert "Total: 59 of the 59 points" in run("uv", "run", "assignment2", "submit", cwd=home)
    assert graded(course, home / "submission.zip")["notes"] == ""


@pytest.mark.platform
@pytest.mark.needs("micromamba")
@pytest.mark.parametrize("python, resolution", OLDEST_AND_NEWEST)
def test_the_quick_tests_at_the_limits(tmp_path, python, resolution):
    scripts = environment(tmp_path / "env", conda_python(tmp_path / "python", python))
    install(scripts, f"--resolution={resolution}", "-r", ROOT / "pyproject.toml")
    install(scripts, "--no-deps", "--editable", ROOT)
    install(
        scripts, "hypothesis", "import-linter", "playwright", "pytest", "pytest-xdist", "udtools"
    )
    command = [scripts / "pytest", "-q", f"--basetemp={tmp_path}/tests", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-20_000:]
