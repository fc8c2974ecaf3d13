"""What the checks accept, what they say, and what the handout does not give away."""

import copy
import json
import pkgutil
import re
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from inspect import isclass, isfunction, signature
from itertools import count, product
from types import FunctionType

import numpy as np
import pytest
import torch
from helpers import ROOT

import assignment2
from assignment2 import load_treebank
from assignment2.attachment_errors import KINDS
from assignment2.checks import errors, harness, parser, transitions, word2vec
from assignment2.checks.blame import PartFails
from assignment2.checks.cases import Case, assert_matches
from assignment2.checks.core import CheckFailed, Mistake
from assignment2.checks.recorded import records
from assignment2.features import Vocabulary
from assignment2.notebook.notebooks import Role
from assignment2.notebook.variants import write_cases_file
from assignment2.parsing import Parser
from assignment2.progress import progress
from assignment2.recipe import Recipe
from assignment2.running.outcomes import outcome_of
from assignment2.training import train_parser
from assignment2.transitions import Configuration
from grader.authoring.audit import Attempt, model_answers
from grader.authoring.mistakes import catalogued, try_here
from grader.authoring.release import all_source_notebooks
from grader.course.case_bank import read_bank
from grader.course.originals import published_notebooks
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import apply_settings

with_torch = pytest.mark.xdist_group("torch")


@pytest.fixture(scope="module")
def source_notebooks():
    source_notebooks = all_source_notebooks()
    for (
        source_notebook
    ) in source_notebooks.values():  # the challenge trains, and has a test of its own
        source_notebook.cells = [
            cell for cell in source_notebook.cells if cell.exercise != "challenge"
        ]
    return source_notebooks


def test_a_failure_shows_the_smallest_input_both_values_and_where_they_differ():
    with pytest.raises(
        CheckFailed, match=r"(?s)x = \[ ?\S+ +\S+ ?\]\n.*yours.*expected.*differ at \[0\]"
    ):
        word2vec.softmax(lambda x: x)


def test_a_situation_is_named_only_if_it_holds_every_failure():
    cases = [Case(float(n), n=n) for n in range(-4, 5)]
    situations = {"n is negative": lambda c: c.n < 0, "n is odd": lambda c: c.n % 2}
    for function, hint in [
        (abs, "In this test, it fails only when n is negative."),
        (lambda n: n**3, ""),
    ]:
        with pytest.raises(Mistake) as found:
            assert_matches(function, cases, situations=situations)
        assert found.value.hint == hint


def test_a_mistake_is_named_only_if_every_case_fits_it():
    def kinds(function):
        with pytest.raises(CheckFailed) as found:
            word2vec.softmax(function)
        return {verdict.kind for verdict in found.value.verdicts}

    def flat(x):
        return np.exp(x - x.max()) / np.exp(x - x.max()).sum()

    assert "axis" in kinds(flat)
    assert "axis" not in kinds(lambda x: flat(x) if x.ndim < 4 else x)


def test_the_recorded_options_are_the_legal_moves(code):
    for seed in range(20):
        for record in records(seed):
            for step in range(len(record.states)):
                assert record.options(step) == code.legal_moves(record.config(step))


def test_one_guess_for_every_case_earns_only_where_it_is_the_answer():
    for case in read_bank()[1][1:]:
        parse, answer = case.shown, case.answer
        for guess in product(KINDS[:2], *[range(1, 8)] * 3):
            try:
                errors.wrong_parse(lambda guess=guess: guess, parse, answer)
            except CheckFailed as failure:
                report = {"check": "", "hidden": True, "verdicts": [*map(vars, failure.verdicts)]}
                assert outcome_of("", [report]).share == 0.75 * (guess[1:] == answer[1:])


def test_the_buffer_equals_a_list_of_its_words():
    assert Configuration(0).buffer == [] and Configuration(2).buffer == [1, 2]
    assert Configuration(1).buffer != [] and copy.deepcopy(Configuration(0)).buffer == []


@pytest.mark.slow
def test_a_parse_batches_that_is_cubic_but_ends_is_called_too_slow(code):
    def parse_batches(configs, score, size, legal_moves, apply_move):
        for _ in product(configs, repeat=3):
            pass
        return code.parse_batches(configs, score, size, legal_moves, apply_move)

    own = FunctionType(
        parse_batches.__code__,
        globals() | {"__name__": "__main__"},
        closure=parse_batches.__closure__,
    )
    with pytest.raises(CheckFailed, match="too slow") as failure:
        transitions.parse_batches(own)
    assert "ever end" not in str(failure.value)


@pytest.mark.slow
@with_torch
def test_an_endless_parse_batches_is_stopped_and_named(code, monkeypatch):
    def endless(configs, *others):
        while len(configs) > 500:
            pass
        return code.parse_batches(configs, *others)

    monkeypatch.setattr("assignment2.parsing._STUCK_SECONDS", 0.5)
    sentences = load_treebank("practice", "train")[:501]
    parser = Parser.untrained(
        replace(code, parse_batches=endless), Recipe(), Vocabulary.of(sentences, Recipe())
    )
    with pytest.raises(ValueError, match="parse_batches was stopped"):
        parser.parse(sentences)


def test_a_bar_that_is_written_to_a_file_is_drawn_only_a_few_times(capsys, monkeypatch):
    monkeypatch.setattr("tqdm.std.time", count().__next__)  # a second passes whenever it looks
    list(progress(range(1000), "working"))
    assert 1 <= capsys.readouterr().out.count("working") <= 20


def test_a_form_check_gives_no_tick(capsys):
    transitions.count_moves(lambda n: 0)
    assert capsys.readouterr().out.startswith("? count_moves")


@with_torch
def test_a_setting_that_an_answer_changes_is_put_back(code):
    def predict(network, ids):
        torch.set_grad_enabled(False)
        return code.predict(network, ids)

    with pytest.raises(CheckFailed, match="whether torch records"):
        parser.predict(predict)
    assert torch.is_grad_enabled()


@pytest.mark.slow
@with_torch
@pytest.mark.parametrize(
    "part, wrong",
    [
        ("oracle", lambda config, heads, labels: ("shift", "")),
        ("legal_moves", lambda config: (config.buffer, True, True)),
    ],
)
def test_a_run_that_fails_names_the_exercise_at_fault(code, capsys, part, wrong):
    sentences, broken = load_treebank("practice", "dev")[:20], replace(code, **{part: wrong})
    with pytest.raises(PartFails, match=rf"the check of {part} \(notebook 3\) fails"):
        train_parser(broken, sentences, Recipe(epochs=1), sentences, progress=False)
    assert "✓" not in capsys.readouterr().out


@with_torch
def test_the_gate_says_nothing_before_it_has_a_score(code, capsys):
    parser.assigned_model(code.network)
    assert not capsys.readouterr().out


def everything_in_the_package():
    """Functions, classes and methods, private ones too. Not those that run, fetch or draw."""
    for found in pkgutil.walk_packages(assignment2.__path__, "assignment2."):
        if not re.search(
            r"\.(notebook|running|commands|cli|colab|__main__|datasets|encoder|plots)\b", found.name
        ):
            for name, value in vars(import_module(found.name)).items():
                own = value.func if isinstance(value, partial) else value
                # `_watch` would leave its tracing switched on.
                if (
                    name != "_watch"
                    and callable(value)
                    and getattr(own, "__module__", "") == found.name
                ):
                    yield name, value
                    methods = vars(value).items() if isclass(value) else ()
                    yield from ((f"{name}.{m}", f) for m, f in methods if isfunction(f))


class Asked(BaseException):
    pass


def passes(cell, names, answer):
    try:
        exec(cell.source, names | {cell.exercise: answer})
    except CheckFailed:
        return False
    return True


@pytest.mark.release
@with_torch
@pytest.mark.filterwarnings("ignore")  # functions are given what they were never meant for
def test_nothing_in_the_package_passes_an_exercise(source_notebooks, tmp_path, monkeypatch):
    """Even without the rule against calling the checks. What raises at once is not tried in full."""

    def first_question(*arguments):
        raise Asked(*arguments)

    def runs(answer, arguments):
        with suppress(Exception):
            answer(*copy.deepcopy(arguments))
            return True
        return False

    monkeypatch.chdir(tmp_path)
    write_cases_file(tmp_path, [])
    monkeypatch.setattr(harness, "_uses_check_code", lambda *_: False)
    candidates, passing = list(everything_in_the_package()), []
    assert "brute_force_spanning_tree" in dict(candidates) and len(candidates) > 200
    for source_notebook in source_notebooks.values():
        names = {}
        for cell in source_notebook.having(Role.SETUP, Role.ANSWER):
            exec(cell.source, names)
        for cell in (cell for cell in source_notebook.having(Role.TEST) if cell.exercise in names):
            with pytest.raises(Asked) as asked:
                passes(cell, names, first_question)
            can_screen = runs(names[cell.exercise], asked.value.args)
            for name, answer in [("model", names[cell.exercise]), *candidates]:
                if (name == "model" or "seed" not in parameters(answer)) and (
                    runs(answer, asked.value.args) or not can_screen
                ):
                    passing += [name] if passes(cell, names, answer) else []
    assert passing == ["model"] * 42


def parameters(function):
    with suppress(ValueError):
        return signature(function).parameters
    return ()


@pytest.mark.slow
@with_torch
@pytest.mark.parametrize(
    "every", [pytest.param(7, id="sample"), pytest.param(1, id="all", marks=pytest.mark.release)]
)
def test_the_catalogues(source_notebooks, every):
    """Each mistake is caught at home and named. With other recorded behaviour, it would not be."""
    fixed = {
        cell.exercise
        for source_notebook in source_notebooks.values()
        for cell in source_notebook.tagged("form")
    }
    attempts = [
        Attempt(name, "model", code) for name, code in model_answers(source_notebooks).items()
    ]
    for attempt, outcome in try_here(
        source_notebooks, attempts + catalogued(source_notebooks)[::every]
    ):
        about = attempt.exercise, attempt.name, outcome
        assert (outcome.share == 1) == (not attempt.mistake), about
        assert not attempt.mistake or attempt.mistake in outcome.kinds, about
        assert not outcome.is_hidden or attempt.exercise in fixed, about


def test_the_recorded_hints_are_the_catalogues_and_each_is_given_for_some_behaviour(
    source_notebooks,
):
    """A hint whose behaviour another mistake shares is not recorded, but 90% must be."""
    known = json.loads(harness.KNOWN.read_bytes())
    recorded = {tuple(pair) for pair in known["mistakes"]}
    listed = {
        (attempt.mistake, attempt.hint) for attempt in catalogued(source_notebooks) if attempt.hint
    }
    assert recorded <= listed and len(recorded) >= 0.9 * len(listed) > 0
    given = {row[0] for rows in known["behaviours"].values() for row in rows}
    assert given == set(range(len(recorded)))


@pytest.mark.slow
@with_torch
def test_right_answers_written_for_earlier_notebooks_earn_full_marks_on_those():
    source_notebooks = apply_settings(published_notebooks()["1.1"], CourseSettings(honours=True))
    slow = {
        cell.exercise
        for source_notebook in source_notebooks.values()
        for cell in source_notebook.tagged("slow")
    }
    models = [
        Attempt(e, "1.1", code)
        for e, code in model_answers(source_notebooks).items()
        if e not in slow
    ]
    frozen = json.loads((ROOT / "tests" / "released" / "1.0" / "right-answers.json").read_bytes())
    attempts = [Attempt(*fields) for fields in frozen]
    assert len(attempts) == 34 + 38
    assert [
        a.name for a, outcome in try_here(source_notebooks, attempts + models) if outcome.share < 1
    ] == []
