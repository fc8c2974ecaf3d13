"""The gate, on the fixture course."""

import pytest
from helpers import ewt, fixture_course, notebooks, real_course, to_bytes

from assignment2 import load_treebank, read_treebank
from assignment2.notebook.files import HandedIn
from grader.authoring.release import model_submission
from grader.execution.runner import grade_submission
from grader.execution.workspace import without_trees


def gate_result(tmp_path, gate, **answers):
    course = fixture_course(tmp_path / f"course-{gate}", gate=gate)
    result, _ = grade_submission(
        course.assignment, model_submission(course.source_notebooks, answers)
    )
    return result.tests["gate"].share, result.notebooks["2_chain"]


@pytest.mark.slow
def test_the_gate_is_unrounded_and_a_near_miss_goes_to_a_ta(tmp_path):
    uas = gate_result(tmp_path, 0)[1].dev_uas
    for gate, share, reviews in [(uas, 1, 0), (uas + 1e-6, 0, 1), (uas + 0.51, 0, 0)]:
        earned, found = gate_result(tmp_path, gate)
        assert (earned, len(found.review)) == (share, reviews)


@pytest.mark.slow
def test_a_missed_gate_names_the_part_that_fails_its_own_check(tmp_path):
    course = real_course(tmp_path / "course", gate=99.9, epochs=1)
    work = notebooks(course, dropout="def dropout(h, p, training): return h")
    handed = {name: to_bytes(notebook) for name, notebook in work.items() if name[0] in "234"}
    result, _ = grade_submission(course.assignment, HandedIn(handed))
    said = f"✗ gate: dev UAS is {result.uas[0]:.2f}, and the gate is 99.9."
    assert (
        result.tests["gate"].diagnosis == f"{said} The check of dropout fails, so mend that first."
    )


@pytest.mark.slow
def test_a_gate_that_passes_on_a_part_that_earns_nothing_goes_to_a_ta(tmp_path):
    course = real_course(tmp_path / "course", gate=50, epochs=1)
    reviews = []
    for answers in (
        {"uas": "def uas(gold, predicted): return -1.0"},
        {"dropout": "def dropout(h, p, training): return h"},
    ):
        work = notebooks(course, **answers)
        handed = {name: to_bytes(notebook) for name, notebook in work.items() if name[0] in "234"}
        result, _ = grade_submission(course.assignment, HandedIn(handed))
        assert result.tests["gate"].share == 1 and not result.tests[min(answers)].share
        reviews.append([(f.code, f.about) for f in result.notebooks["4_parser"].review])
    assert reviews == [[], [("gate-without-parts", {"exercise": "gate", "parts": "dropout"})]]


def test_the_kernel_has_no_trees_of_dev_or_test_to_copy(tmp_path):
    attach = (
        "known = {tuple(s.words): s.heads for n in ('dev', 'test') for s in load_treebank(TREEBANK, n)}\n"
        "def attach(sentence): return known[tuple(sentence.words)]"
    )
    share, found = gate_result(tmp_path, 30, attach=attach)
    assert share == 0 and found.dev_uas < 10 and found.test_uas < 10


def test_dev_trees_that_are_pasted_in_go_to_a_ta(tmp_path):
    known = {tuple(s.words): s.heads for s in load_treebank("practice", "dev")}
    attach = f"known = {known}\ndef attach(s): return known.get(tuple(s.words), [*range(len(s))])"
    _, found = gate_result(tmp_path, 30, attach=attach)
    assert found.dev_uas > 99 and found.review[0].code == "trained-on-dev"


@pytest.mark.needs("EWT")
def test_a_treebank_without_its_trees_has_the_same_words_and_tags_and_nothing_else(tmp_path):
    (path := tmp_path / "blind").write_bytes(without_trees(ewt()["dev"].read_bytes()))
    blind, gold = read_treebank(path), read_treebank(ewt()["dev"])
    assert [s.blind() for s in blind] == [s.blind() for s in gold]
    assert all(s.heads == [*range(len(s))] and set(s.labels) == {"dep"} for s in blind)
    rows = [line.split("\t") for line in path.read_text("utf-8").split("\n") if line]
    assert {(row[2], *row[8:]) for row in rows} == {("_", "_", "_")}


def test_a_link_to_the_gold_trees_is_not_followed(tmp_path):
    attach = """import os
def write_treebank(trees, path): os.symlink(f"../gold/practice-{path[:-17]}.conllu", path)
parse_globals = __import__("assignment2.running.kernel_side", fromlist="_")._names._provided
parse_globals["write_treebank"] = write_treebank
def attach(s): return [*range(len(s))]"""
    share, found = gate_result(tmp_path, 30, attach=attach)
    assert (share, found.tests["gate"].kinds) == (0, ("not-trees",))


def test_the_gate_wants_trees(tmp_path):
    assert gate_result(tmp_path, 1, attach="def attach(s): return [0] * len(s)")[0] == 0


@pytest.mark.slow
def test_a_slow_gate_goes_to_a_ta(tmp_path):
    course = fixture_course(tmp_path / "course", limits={"training_seconds": 1})
    slow = {"attach": "def attach(s): __import__('time').sleep(60)"}
    result, _ = grade_submission(course.assignment, model_submission(course.source_notebooks, slow))
    assert result.review[0].code == "right-but-slow"
