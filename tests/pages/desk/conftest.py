"""One real server for all of the desk's tests."""

import shutil

import pytest
from helpers import free_port
from marking import TA, put_back, serving


@pytest.fixture(scope="session")
def server(graded_once, tmp_path_factory):
    root, port = (
        shutil.copytree(graded_once.root, tmp_path_factory.mktemp("desk") / "a b"),
        free_port(),
    )
    with serving(port, "grader", "mark", root):
        yield root, f"http://127.0.0.1:{port}/desk"


@pytest.fixture
def course(server, graded_once):
    """The class as it was, put back under the running server."""
    return put_back(graded_once.root, server[0])


@pytest.fixture
def ann(server, course):
    return TA(server[1], "Ann Marker")


@pytest.fixture
def ben(server, course):
    return TA(server[1], "Ben Marker")
