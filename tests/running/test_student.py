"""What a student sees at home: checks, `load_answers`, `check` and `submit`."""

import json
import zipfile

import pytest
from helpers import ROOT, add_cell, call, cell, run

from assignment2 import load_answers
from assignment2.checks import word2vec
from assignment2.checks.core import CheckFailed, Verdict
from assignment2.running.outcomes import outcome_of
from grader.authoring.audit import model_answers
from grader.course.source_notebooks import read_source_notebooks, staff_folders

#: A machine whose default encoding is ASCII.
STRICT = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
SOFTMAX = "def softmax(x):\n    e = np.exp(x - x.max(-1, keepdims=True))\n    return e / e.sum(-1, keepdims=True)"


@pytest.fixture
def notebook():
    return json.loads((ROOT / "word2vec_math" / "1_word2vec.ipynb").read_bytes())


def save(tmp_path, notebook):
    (path := tmp_path / "1_word2vec.ipynb").write_text(
        json.dumps(notebook, ensure_ascii=False), "utf-8"
    )
    return path


def test_an_unwritten_exercise_is_not_started(tmp_path, notebook):
    with pytest.raises(CheckFailed) as failure:
        word2vec.softmax(load_answers(save(tmp_path, notebook)).softmax)
    (shown,) = failure.value._render_traceback_()
    assert "not started" in shown and "Traceback" not in shown


def test_load_answers_keeps_helpers_and_skips_experiments(tmp_path, notebook):
    cell(notebook, "softmax")["source"] = "def softmax(x): return helper(x)"
    add_cell(notebook, "softmax_test", "import math\nK = 2\nT = [K] * 2\nrun = 1 / 0\nprint(run)")
    add_cell(notebook, "softmax_test", "def helper(x): return math.sqrt(x) * T[0], title('ewt')")
    answers = load_answers(save(tmp_path, notebook))
    assert answers.softmax(9) == (6, "UD English-EWT 2.16") and not hasattr(answers, "run")


def test_check_and_submit(tmp_path, notebook):
    cell(notebook, "softmax")["source"] = SOFTMAX
    cell(notebook, "skip_gram")["source"] = "def skip_gram(*arguments): return 0"
    save(tmp_path, notebook)
    (tmp_path / "numpy.py").write_text("raise SystemExit", "utf-8")
    said = run("assignment2", "submit", cwd=tmp_path, code=1, env=STRICT)
    assert "✗ skip_gram: never calls pair_loss" in said and said.count("not started") == 2
    assert "Total: 2 of the 68 points" in said
    zipped = zipfile.ZipFile(tmp_path / "submission.zip").namelist()
    assert zipped == ["1_word2vec.ipynb", "receipt.json"]
    assert "No such file" in call("assignment2", "check", tmp_path / "9.ipynb", code=2)


def report(hidden, *failing):
    properties = [("a", 2, False), ("b", 1, False), ("unchanged", 1, True)]
    verdicts = [
        Verdict(n, w, e, "x" * (n in failing), n, "", ["input 42"]) for n, w, e in properties
    ]
    return {"check": "f", "hidden": hidden, "verdicts": [vars(verdict) for verdict in verdicts]}


def test_credit_follows_properties_that_hold_everywhere():
    assert outcome_of("f", [report(False, "b")]).share == 0.75
    assert outcome_of("f", [report(False, "b"), report(True, "a")]).share == 0
    assert "42" in outcome_of("f", [report(False, "a")]).diagnosis
    assert "42" not in outcome_of("f", [report(True, "a")]).diagnosis


@pytest.mark.parametrize(
    "softmax",
    [
        "def softmax(x): raise SystemExit",
        "def softmax(x): return (",
        "def softmax(x):\n    while True: pass",
    ],
)
def test_a_broken_helper_costs_its_points_once(tmp_path, notebook, softmax, capsys):
    right = model_answers(read_source_notebooks(staff_folders()))["naive_softmax"]
    cell(notebook, "softmax")["source"], cell(notebook, "naive_softmax")["source"] = softmax, right
    word2vec.naive_softmax(load_answers(save(tmp_path, notebook)).naive_softmax)
    assert "✓ naive_softmax" in capsys.readouterr().out
