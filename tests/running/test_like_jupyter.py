"""Whatever ticks in real Jupyter earns its points. `--notebooks N` tries more notebooks."""

import json

import habits
import nbformat
import pytest
from helpers import fixture_course
from nbclient import NotebookClient

from assignment2.notebook.files import HandedIn
from grader.authoring.release import student_files
from grader.course import Course
from grader.execution.runner import grade_submission

#: The second of these notebooks has a wrong answer.
QUICK = [0, 15]
TESTS = {"double": "assert double(2) == 4", "mean": "assert mean([1, 3]) == 2"}
LATER = """
# %% nbgrader={"grade_id": "later_NAME_test", "points": 1, "grade": true, "solution": false, "locked": true, "schema_version": 3}
from assignment2 import load_answers
NAME = load_answers("1_sums.ipynb").NAME
"""


def pytest_generate_tests(metafunc):
    many = sorted({*QUICK, *range(metafunc.config.getoption("--notebooks"))})
    runs = [pytest.param(QUICK, id="few"), pytest.param(many, id="many", marks=pytest.mark.release)]
    metafunc.parametrize("seeds", runs)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    course = fixture_course(tmp_path_factory.mktemp("like") / "course")
    later = "".join(LATER.replace("NAME", name) + test for name, test in TESTS.items())
    (course.folder("source") / "4_later.py").write_text(later, "utf-8")
    return Course.open(course.root)


def ticks_in_jupyter(notebook, folder):
    """The tests that tick where they stand, and those that would at the end of the notebook."""
    for name, content in habits.FILES.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    node = nbformat.reads(json.dumps(notebook), 4)
    node.cells += map(nbformat.v4.new_code_cell, TESTS.values())
    NotebookClient(node, allow_errors=True, resources={"metadata": {"path": folder}}).execute()

    def ticks(cells):
        # IPython reports a magic that it does not know, and SystemExit, without an error output.
        ran = [c for c in cells if c.cell_type == "code" and "Error" not in json.dumps(c.outputs)]
        ran = [c for c in ran if all(output.output_type != "error" for output in c.outputs)]
        return {name for name, test in TESTS.items() if any(test in c.source for c in ran)}

    return ticks(node.cells[: -len(TESTS)]), ticks(node.cells[-len(TESTS) :])


def compare(course, seed, folder):
    """Return how many tests ticked in Jupyter, and how many wrong answers did not."""
    folder.mkdir()
    files = student_files(course.source_notebooks)
    wrong = habits.write(seed, notebook := json.loads(files["1_sums.ipynb"]))
    ticked, at_the_end = ticks_in_jupyter(notebook, folder)
    handed = {
        "1_sums.ipynb": json.dumps(notebook).encode(),
        "4_later.ipynb": files["4_later.ipynb"],
    }
    result, _ = grade_submission(course.assignment, HandedIn(handed, files=habits.FILES))
    shown = "\n----\n".join("".join(c["source"]) for c in notebook["cells"] if "outputs" in c)
    for name in [*ticked, *(f"later_{name}" for name in ticked & at_the_end)]:
        assert result.tests[name].share == 1, f"{seed}: {result.tests[name].diagnosis}\n{shown}"
    if len(ticked & at_the_end) == len(TESTS):
        assert result.all_review == [], shown
    for name in wrong - ticked:
        assert result.tests[name].share == 0, shown
    return len(ticked), len(wrong - ticked)


def test_a_tick_at_home_is_a_tick_at_grading(course, seeds, tmp_path):
    counts = [compare(course, seed, tmp_path / str(seed)) for seed in seeds]
    ticked, refused = map(sum, zip(*counts, strict=True))
    print(
        f"{ticked} of {len(TESTS) * len(seeds)} tests ticked, and {refused} wrong answers did not"
    )
    assert ticked >= 0.7 * len(TESTS) * len(seeds) and refused >= 1, counts
