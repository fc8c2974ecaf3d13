import os

import pytest
from helpers import BIN, SHARED, fixture_course
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")
os.environ["PATH"] += f"{os.pathsep}{BIN}"
os.environ.setdefault("OMP_NUM_THREADS", "1")
if (SHARED / "ud-english-ewt").is_dir():
    os.environ.setdefault("ASSIGNMENT2_DATA", str(SHARED / "ud-english-ewt"))


def pytest_addoption(parser):
    text = "grade the damaged class on the real notebooks, not the fixture course"
    parser.addoption("--real-notebooks", action="store_true", help=text)


@pytest.fixture
def course(tmp_path):
    return fixture_course(tmp_path / "course")


@pytest.fixture(scope="session")
def code():
    from benchmarks.common import model_parser

    return model_parser()
