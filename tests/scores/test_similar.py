"""`grader similar`, on synthetic students."""

import pytest
from bs4 import BeautifulSoup
from helpers import (
    add_cell,
    call,
    cell,
    contents,
    fixture_course,
    hand_in,
    notebooks,
    read_csv,
    real_course,
    run,
)
from marking import HOSTILE, first_notebook

from assignment2.notebook.variants import MODEL_NAME
from benchmarks.similar import score, synthetic_course
from grader.similarity.fingerprints import EvidenceKind, code_fingerprints

ESSAY = (
    "Picture two baskets that each hold the same pile of pebbles. Tipping one into the other leaves "
    "a heap exactly twice as tall, whichever pebbles they were, and nobody needs to count a single "
    "stone to be sure of that. Multiplying by two is only a name for such tipping."
)
ODD = """def mean(values):
    heap, seen = sorted(values)[::-1], {}
    while len(heap) > 0:
        seen[len(seen) * 3 + 7] = heap.pop() / 16.0  # stash it sideways
    carry = [abs(seen[k]) * (-1 if seen[k] < 0 else 1) for k in reversed(list(seen))]
    assert isinstance(carry, list) and not heap
    for step in range(4):
        carry = list(map(lambda c: c + c, carry))
    return round(sum(carry[::2] + carry[1::2]) / max(1, len(carry)), 12)
"""
RENAMED = (
    ODD.replace("heap", "xs").replace("carry", "out").replace("seen", "d").replace("16.0", "16")
)


def fill_up(course, count=12):
    """Honest students, whose short answers are all alike."""
    for i in range(count):
        why = ["It distributes.", "Because 2x = x + x.", "Twice is once and once more."][i % 3]
        hand_in(course, f"honest{i}", first_notebook(course, why=why))


def listed(course, *options):
    call("grader", "similar", course.root, *options)
    rows = read_csv(course.root / "similar.csv")
    return {(row["student_id"], row["other"]): row["evidence"] for row in rows}


def test_code_is_the_same_after_renaming_and_reformatting():
    def keys(source):
        return {each.key for each in code_fingerprints(source) if each.kind is EvidenceKind.CODE}

    spread = RENAMED.replace("(xs) > 0", " (xs)>0").replace("# stash it sideways", "\n\n")
    assert keys(ODD) == keys(spread) != keys(ODD.replace("pop", "popleft"))


def test_rare_work_is_listed_and_nothing_else_changes(course):
    fill_up(course)
    hand_in(course, "=ada", first_notebook(course, why=f"{HOSTILE} {ESSAY}"))
    hand_in(course, "bob", first_notebook(course, why=f"{ESSAY.upper()}\n\n{HOSTILE}"))
    hand_in(course, "cy", first_notebook(course, mean=ODD, why=""))
    hand_in(course, "di", {"sums.py": RENAMED.encode(), "broken.ipynb": b'{"cells": ['})
    ids = "\n".join(s for s in course.students() if s != "bob")
    (course.root / "roster.csv").write_text(f"student_id,name\nbob,Bob Ng\n{ids}", "utf-8")
    before, pairs = contents(course.root), listed(course)
    assert pairs.keys() == {("'=ada", "bob"), ("cy", "di")}
    assert "prose in why" in pairs["'=ada", "bob"] and "code in mean" in pairs["cy", "di"]
    now = contents(course.root)
    changed = {p.name for p in now if now[p] != before.get(p) and p.parts[0] != "exports"}
    assert changed == {"similar.csv", "similar.html"}
    page = BeautifulSoup((course.root / "similar.html").read_bytes(), "html.parser")
    assert not page(["script", "img"]) and HOSTILE in page.get_text()
    assert "=ada and Bob Ng (bob)" in page.get_text()
    assert any("two baskets" in mark.get_text() for mark in page("mark"))


def test_prose_with_no_spaces_is_listed_if_it_is_copied_and_not_for_its_script(course):
    essay = (
        "想象两个篮子里各有一堆同样的石子。把一个篮子倒进另一个篮子以后那一堆就正好高了一倍。"
        "无论是哪些石子都是这样而且谁也不必去数其中任何一颗。乘以二只不过是给这种倒法起的名字。"
    )
    other = (
        "乘法对加法满足分配律所以把每一个数都乘以二再求和与先求和再乘以二的结果正好一样。"
        "无论是哪些数都是这样而且项数不变因此平均值也只不过是原来的两倍。"
    )
    fill_up(course)
    for student, why in {"ada": essay, "bob": f"我认为{essay}", "cy": other}.items():
        hand_in(course, student, first_notebook(course, why=why))
    assert [*listed(course)] == [("ada", "bob")]


def test_partners_handout_text_and_what_most_have_count_for_nothing(course):
    (course.root / "roster.csv").write_text("student_id,group\nada,Red\nbob,Red\n", "utf-8")
    fill_up(course, 4)
    quoted = "\n".join(course.handout_history.texts)
    for student in ("ada", "bob"):
        hand_in(course, student, first_notebook(course, why=ESSAY))
    for student in ("cy", "di"):
        hand_in(course, student, first_notebook(course, why=quoted))
    for i in range(20):
        hand_in(course, f"taught{i}", first_notebook(course, why="", mean=ODD))
    assert listed(course) == {}


def test_an_earlier_term_is_compared_but_not_with_itself(course, tmp_path):
    fill_up(old := fixture_course(tmp_path / "spring"))
    hand_in(old, "ann", first_notebook(old, why=ESSAY))
    for student in ("cy", "di"):
        hand_in(old, student, first_notebook(old, mean=ODD))
    assert listed(course) == listed(course, "--earlier", old.root) == {}
    add_cell((files := first_notebook(course))["1_sums.ipynb"], "mean", ESSAY, "markdown")
    hand_in(course, "ada", files)
    assert [*listed(course, "--earlier", old.root)] == [("ada", "spring/ann")]
    assert "itself" in call("grader", "similar", course.root, "--earlier", course.root, code=2)


def test_answers_to_anothers_cases_are_evidence(tmp_path):
    course = real_course(tmp_path / "course", term="spring")
    whose = {f"s{i}": f"s{i}" for i in range(20)} | {"s0": "s1", "s2": MODEL_NAME}
    for student, name in whose.items():
        own = notebooks(course, name, my_name=f'MY_NAME = "{student}"', analysis="")
        naming = own["3_transitions.ipynb"] | {
            "cells": [cell(own["3_transitions.ipynb"], "my_name")]
        }
        hand_in(course, student, {"3.ipynb": naming, "5.ipynb": own["5_errors.ipynb"]})
    pairs = listed(course)
    assert pairs.keys() == {("s0", "s1"), ("s2", "solutions")}
    assert all("fit the other's cases" in said for said in pairs.values())


@pytest.mark.release
def test_a_synthetic_class_of_100(tmp_path):
    course, planted = synthetic_course(tmp_path / "course", 100, seed=1)
    reports = set()
    for seed in "12":
        run("grader", "similar", course.root, env={"PYTHONHASHSEED": seed})
        reports.add((course.root / "similar.html").read_bytes())
    missed, innocent = score(course, planted)
    assert len(planted) == 10 and len(missed) <= 1 and innocent <= 1 and len(reports) == 1
