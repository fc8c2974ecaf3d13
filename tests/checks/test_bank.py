"""The bank of personal cases, and what names draw from it."""

import json
from collections import Counter
from dataclasses import replace
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assignment2.cases import sentence_to_parse
from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from assignment2.notebook.variants import BANK, MODEL_NAME, as_shown, draw
from grader.authoring import bank_audit
from grader.course.case_bank import cases_by_text, read_bank, revised_cases

HANDS = [draw(f"Student {number}", "spring") for number in range(300)]


def test_every_case_is_sound():
    assert list(bank_audit.bank_faults()) == []


@pytest.mark.parametrize(
    "number, change, fault",
    [
        (0, lambda answer: (*answer[:2], "shift", "left", *answer[4:]), "the oracle makes other"),
        (-1, lambda answer: ("pp", *answer[1:]), "not of the kind pp"),
        (-1, lambda answer: (*answer[:2], 1, answer[3]), "its right answer loses points"),
    ],
)
def test_the_audit_finds_a_case_with_a_wrong_answer(monkeypatch, number, change, fault):
    case = read_bank()[0][number]
    monkeypatch.setattr(
        bank_audit, "read_bank", lambda: ([replace(case, answer=change(case.answer))], [])
    )
    assert any(fault in said for said in bank_audit.bank_faults())


def test_a_name_draws_what_it_drew_when_the_bank_was_released():
    assert (
        digest(HANDS, [case.answer for cases in read_bank() for case in cases])
        == "6139558bc306eaeba7e3f008"
    )


def test_a_new_term_draws_the_revised_cases_in_place_of_others_of_their_kind():
    hands = [draw(f"Student {number}", "spring+2") for number in range(300)]
    drawn = {text for hand in hands for text in hand}
    for text, case in revised_cases().items():
        assert case.text in drawn and text not in drawn and cases_by_text()[text].kind == case.kind
    assert (
        digest(hands, [case.answer for case in revised_cases().values()])
        == "ea2f5420ed7b382d3613463e"
    )


def test_every_hand_has_the_same_kinds_and_none_of_the_solutions_cases():
    model = draw(MODEL_NAME, "spring")
    kinds = Counter(cases_by_text()[text].kind for text in model)
    assert model == draw(MODEL_NAME, "autumn") and len(kinds) == 5
    for hand in HANDS:
        assert Counter(cases_by_text()[text].kind for text in set(hand)) == kinds
        assert cases_by_text()[hand[0]].kind == "by hand" and set(hand).isdisjoint(model)
    assert {text for hand in HANDS for text in hand} == {case.text for case in read_bank()[0]}


def test_two_students_seldom_share_half_and_nor_do_two_terms():
    shared = [len({*a[1:]} & {*b[1:]}) for a, b in combinations(HANDS, 2)]
    assert sum(count >= 3 for count in shared) < len(shared) / 100
    again = [draw(f"Student {number}", "autumn") for number in range(300)]
    assert sum(len({*a} & {*b}) >= 4 for a, b in zip(HANDS, again, strict=True)) < 3


@pytest.mark.parametrize("typed", ["zoe  o'brien", "O’Brien, ZOË ", "Zoe\u0308\tOBrien."])
def test_a_name_is_the_same_however_it_is_typed(typed):
    assert draw(typed, "") == draw("Zoë O'Brien", "") != draw("Zoë Brien", "")


@pytest.mark.parametrize(
    "name, other, is_same",
    [
        ("Ayşe Yılmaz", "AYŞE YILMAZ", True),
        ("Strauß", "STRAUSS", True),
        ("राम शर्मा", "रीमा शर्मा", False),
    ],
)
def test_names_are_told_apart_in_any_script(name, other, is_same):
    assert (draw(name, "") == draw(other, "")) == is_same


@pytest.mark.parametrize("typed", [20231235, ("Flo Gray", 20231235), None])
def test_a_name_that_is_not_text_is_explained(typed):
    with pytest.raises(BadInput, match="between one pair of quotes"):
        sentence_to_parse(typed, "")


@given(st.text(), st.text())
def test_any_name_draws_seven_cases(name, term):
    assert len(set(draw(name, term))) == 7


def test_the_solutions_answers_fit_no_students_cases():
    model = [cases_by_text()[text].answer for text in draw(MODEL_NAME, "spring")]
    for hand in HANDS[:100]:
        assert all(cases_by_text()[t].answer[1:] != a[1:] for t, a in zip(hand, model, strict=True))


def test_what_students_get_has_only_the_trees_that_they_are_shown():
    assert json.loads(BANK.read_bytes()).keys() == {
        "format",
        "trees",
        "model",
        "by_hand",
        "triples",
        "revised",
    }
    assert all(as_shown(text) == case.shown for text, case in cases_by_text().items())
    assert not any(word in BANK.read_text("utf-8") for word in ('"pp"', "coordination", "shift"))
