"""A reason for review is a code with arguments, and its wording decides nothing."""

import ast
from string import Formatter

import pytest
from helpers import ROOT, cell, hand_in, one
from hypothesis import given
from hypothesis import strategies as st
from marking import first_notebook

from assignment2.notebook import review
from assignment2.notebook.review import flag
from grader.migrations.sentences import SENTENCES, as_flag
from grader.scores.override import override
from grader.scores.records import handed_in
from grader.scores.update import grade_class
from grader.submission.review_messages import STAFF_MESSAGES, describe

MESSAGES = review.MESSAGES | STAFF_MESSAGES


def arguments_of(message):
    return {name for _, name, _, _ in Formatter().parse(message) if name}


def test_each_flag_that_the_code_raises_has_a_message_and_the_reverse():
    texts, calls = set(), []
    for path in (path for top in ("assignment2", "grader") for path in (ROOT / top).rglob("*.py")):
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        calls += [n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == "flag"]
        if path.name not in ("review.py", "review_messages.py", "sentences.py"):
            texts |= {node.value for node in nodes if isinstance(node, ast.Constant)}
    assert MESSAGES.keys() - texts == {"reaches-the-tests"}  # only stored grades have it
    for call in (call for call in calls if isinstance(call.args[0], ast.Constant)):
        given, wanted = {k.arg for k in call.keywords}, arguments_of(MESSAGES[call.args[0].value])
        assert given - {None} < wanted if None in given else given == wanted, ast.unparse(call)


def test_a_stored_sentence_has_the_arguments_of_todays_message():
    for code, sentence in SENTENCES.items():
        assert arguments_of(sentence) >= arguments_of(MESSAGES[code]), code


words = st.sampled_from(["Ann and Bo", "it is mine", "1_sums (1)", "a, b: c", "é\n{x}", "hw.zip/1"])
files = st.builds("{}{}".format, words, st.sampled_from([".ipynb", ".ipynb+", ".zip"]))


@given(file=files, other=files, error=words)
def test_a_stored_sentence_becomes_the_flag_that_grading_would_raise(file, other, error):
    values = {"file": file, "graded": other, "member": other, "error": error, "comment": error}
    values |= {"exercise": "case_1", "notebook": "5_errors", "notebooks": "1_a, 2_b"}
    for code, sentence in SENTENCES.items():
        raised = flag(code, **{name: values.get(name, "12") for name in arguments_of(sentence)})
        found = as_flag(text := raised.describe(SENTENCES))
        assert found == raised and found.describe(SENTENCES) == text


def test_a_sentence_that_no_release_is_known_to_write_is_kept_whole():
    assert describe([as_flag("something {else}")]) == ["something {else}"]
    assert as_flag("something") == as_flag("something") != as_flag("something else")


def test_flags_that_differ_in_their_evidence_are_one_reason_with_all_of_it():
    flags = [flag("reaches-the-tests", place=place, name="_getframe") for place in "aba"]
    (text,) = describe(flags)
    assert text.count("_getframe") == 2 and text.startswith("a: ") and "; b: " in text


def test_rewording_an_error_does_not_change_a_submissions_digest(course, monkeypatch):
    hand_in(course, "ada", {"work.zip": b"no zip"})
    before = handed_in(course, "ada")[1]
    monkeypatch.setitem(review.MESSAGES, "not-a-zip", "{file} is broken")
    assert handed_in(course, "ada")[1] == before
    hand_in(course, "ada", {"more.zip": b"no zip"})
    assert handed_in(course, "ada")[1] != before


def test_a_settled_review_stays_settled_when_numpy_is_upgraded(course, monkeypatch):
    work = first_notebook(course, mean="def mean(values): return 0")
    tick = {"output_type": "stream", "name": "stdout", "text": "✓"}
    cell(work["1_sums.ipynb"], "mean_test").update(execution_count=3, outputs=[tick])
    hand_in(course, "ada", work)
    grade_class(course)
    override(course, "ada", "review", None, "the tick is an old one")
    monkeypatch.setattr("grader.execution.review_flags.versions", lambda: {"numpy": "99"})
    grade_class(course, force=True)
    (raised,) = one(course).record.result.all_review
    assert raised.evidence["versions"] == "numpy 99" and one(course).review == []


@pytest.mark.xdist_group("class")
def test_a_file_that_is_added_beside_graded_notebooks_is_not_exported_unseen(graded):
    override(graded, "bob", "total", 5, "marked on paper")
    for student in ("ada", "bob"):
        hand_in(graded, student, {"helpers.py": b"ONE = 1"})
    assert (one(graded).status, one(graded).score) == ("failed", None)
    assert one(graded, "bob").review == ["total was set by hand for an earlier submission"]
