import compileall
import functools
import gc
import os
import shutil
import sys
import tempfile

import pytest
from browsers import firefox_program
from helpers import BIN, ROOT, SHARED, fixture_course
from hypothesis import settings
from marking import sample_class
from nbgrader import api
from playwright.sync_api import sync_playwright

from assignment2.datasets import complete_folder
from assignment2.installation import PACKAGE
from grader.course import Course
from grader.execution.sandbox import why_unusable

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
# nbgrader starts a process to ask this for each new gradebook, which takes three seconds.
api.get_alembic_version = functools.cache(api.get_alembic_version)
for package in (PACKAGE, ROOT / "grader"):
    compileall.compile_dir(package, quiet=1)  # as installing does; a kernel cannot write there
os.environ["PATH"] += f"{os.pathsep}{BIN}"
# So that the notebooks run as they do without an encoder, whatever this machine has downloaded.
os.environ["HF_HOME"] = (_NO_MODELS := tempfile.TemporaryDirectory()).name
os.environ.setdefault("OMP_NUM_THREADS", "1")
if (SHARED / "ud-english-ewt").is_dir():
    os.environ.setdefault("ASSIGNMENT2_DATA", str(SHARED / "ud-english-ewt"))

IS_HERE = {
    "bubblewrap": lambda: not why_unusable("bubblewrap"),
    "Landlock": lambda: sys.platform == "linux" and not why_unusable("Landlock"),
    "Chromium": lambda: shutil.which("chromium"),
    "EWT": lambda: complete_folder("ewt"),
    "Firefox": firefox_program,
    "git": lambda: shutil.which("git"),
    "Linux": lambda: sys.platform == "linux",
    "micromamba": lambda: shutil.which("micromamba"),
    "root": lambda: sys.platform == "linux" and os.geteuid() == 0,
    "the Hub's proxy": lambda: shutil.which("configurable-http-proxy"),
    "the tiny ELMo": (SHARED / "elmo-test-model").is_dir,
    "Wine": lambda: shutil.which("wine") and shutil.which("x86_64-w64-mingw32-ld"),
    "Wolof": (SHARED / "ud-wolof-wtb").is_dir,
}


def pytest_addoption(parser):
    text = "grade the damaged class on the real notebooks, not the fixture course"
    parser.addoption("--real-notebooks", action="store_true", help=text)
    text = "how many random notebooks to run both in Jupyter and in the grader"
    parser.addoption("--notebooks", type=int, default=24, help=text)
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector off the imported libraries, which it takes seconds to walk."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    for need in (need for mark in item.iter_markers("needs") for need in mark.args):
        if not IS_HERE[need]():
            pytest.skip(f"needs {need}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture
def course(tmp_path):
    return fixture_course(tmp_path / "course")


@pytest.fixture(scope="session")
def code():
    from benchmarks.common import model_parser

    return model_parser()


@pytest.fixture(scope="session")
def graded_once(tmp_path_factory):
    return sample_class(tmp_path_factory.mktemp("class") / "course")


@pytest.fixture
def graded(graded_once, tmp_path):
    return Course.open(shutil.copytree(graded_once.root, tmp_path / "course"))


@pytest.fixture
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))
