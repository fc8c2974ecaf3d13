"""The honours notebook, its challenge, and the setting that takes the hints away."""

import json
import re

import numpy as np
import pytest
from helpers import call, edit_source, grades, hand_in, notebooks, real_course, unzipped_handout

from assignment2 import load_treebank, write_treebank
from assignment2.checks.core import CheckFailed
from assignment2.checks.further import Entry
from assignment2.commands.student_folder import read_student_folder
from assignment2.datasets import treebank_file
from assignment2.exceptions import BadInput
from assignment2.further import greedy, put_right, search
from assignment2.notebook.notebooks import Role
from assignment2.recipe import Recipe
from assignment2.running.outcomes import Outcome
from assignment2.training import train_parser
from assignment2.treebank import sentence
from benchmarks.common import model_answers
from grader.authoring import release
from grader.authoring.calibrate import propose_bands
from grader.authoring.handout import student_files, whole_handout
from grader.course import Course, change_settings
from grader.execution.gate import judge_challenge
from grader.execution.results import NotebookResult, Result
from grader.lms.gradescope import results
from grader.scores.records import load_record
from grader.scores.update import grade_class

SEVEN = "7_further.ipynb"
FOREST = "def challenge(train): return lambda sentences: [[0] * len(s) for s in sentences]"
CHAIN = FOREST.replace("[0] * len(s)", "[*range(2, len(s) + 1), 0]")


def test_with_it_off_a_course_is_as_if_it_were_not_there(tmp_path):
    course = real_course(tmp_path / "course")
    before = whole_handout(course)[0], course.fingerprint
    (course.folder("source") / SEVEN).unlink()
    without = Course.open(course.root)
    after = whole_handout(without)[0]
    assert {n for n in before[0] if before[0][n] != after[n]} <= {"data/course.json"}  # its time
    assert (before[0].keys(), before[1]) == (after.keys(), without.fingerprint)
    assert b"7_further" not in b"".join(c for n, c in after.items() if not n.endswith(".py"))


@pytest.mark.parametrize("bonus, extra", [(True, 35), (False, 20)])
def test_with_it_on_the_denominator_stays(tmp_path, bonus, extra):
    course = real_course(tmp_path / "course", honours=True, bonus=bonus, bands=[70, 80.5])
    assert (course.max_score, sum(e.points for e in course.exercises if e.bonus)) == (100, extra)
    released = student_files(course.source_notebooks)[SEVEN].decode()
    assert "**70 and 80.5**" in released and "{{" not in released and "nn.LSTM(" not in released
    for name in ["5b_words", "6_probe"][: 1 + bonus]:
        assert "`7_further`" in course.source_notebooks[name].cells[-2].source


@pytest.mark.parametrize("assigned, warns", [(89.3, False), (97.6, True)])
def test_release_warns_of_bands_that_need_no_work(tmp_path, monkeypatch, capsys, assigned, warns):
    found = NotebookResult(digest="", dev_uas=assigned, test_uas=assigned, challenge_uas=98)
    monkeypatch.setattr(release, "grade_submission", lambda *_: (Result(notebooks={"7": found}), 0))
    release.require_full_marks(real_course(tmp_path / "course", honours=True))
    assert ("grader calibrate" in capsys.readouterr().err) == warns


def test_with_no_courses_file_it_is_asked_only_of_those_who_have_it(tmp_path, monkeypatch):
    course = real_course(tmp_path / "course", honours=True)
    home = unzipped_handout(course, tmp_path, student_files(course.source_notebooks))
    (home / "data" / "course.json").unlink()
    monkeypatch.chdir(home)
    assert len(read_student_folder().names) == 8
    (home / SEVEN).unlink()
    assert len(read_student_folder().names) == 7


def test_without_hints_only_text_goes(tmp_path):
    full = real_course(tmp_path / "course", honours=True)
    change_settings(full.root, hints=False)
    bare = Course.open(full.root)
    assert bare.fingerprint == full.fingerprint
    shorter = set()
    for name, source_notebook in full.source_notebooks.items():
        for cell, other in zip(
            source_notebook.cells, bare.source_notebooks[name].cells, strict=True
        ):
            words = iter(re.findall(r"\w+", cell.source))
            assert all(word in words for word in re.findall(r"\w+", other.source))
            assert "hint}}" not in cell.source + other.source
            assert cell.source == other.source or cell.role is Role.TEXT
            assert not re.search("(?i)to try by hand", other.source)
            shorter |= {name} if cell.source != other.source else set()
    assert len(shorter) == 7


def test_a_hint_that_never_ends_is_refused(course):
    edit_source(course, "1_sums", "Why", "{{hint}} Why")
    with pytest.raises(BadInput, match="`{{hint}}` is misspelt, or has no partner"):
        _ = Course.open(course.root).source_notebooks


@pytest.mark.xdist_group("torch")
def test_a_challenge_that_is_not_started_says_so():
    def challenge(train):
        raise NotImplementedError("challenge")

    with pytest.raises(CheckFailed, match="○ challenge: not started"):
        Entry(challenge, "practice", 300).train_and_score()


@pytest.mark.xdist_group("torch")
@pytest.mark.parametrize("number", [float, np.array])
def test_heads_are_whole_numbers_of_any_type_and_the_sentences_are_the_entrys_own(number, capsys):
    def parse(sentences):
        for s in sentences:
            s.words.insert(0, "ROOT")
        return [[*map(number, range(len(s) - 1))] for s in sentences]

    Entry(lambda train: parse, "practice", 300).train_and_score()
    assert "dev UAS" in capsys.readouterr().out


@pytest.mark.parametrize("bands, share", [([99, 100], 1), ([101], 0), ([9, 101], 0.5)])
def test_each_band_that_is_reached_earns_its_share(tmp_path, bands, share):
    gold = {split: treebank_file("practice", split) for split in ("dev", "test")}
    found = NotebookResult(digest="")
    assert judge_challenge(Outcome(1), gold, tmp_path, bands, found).share == 0
    for split in gold:
        trees = [sentence(s.words, s.heads) for s in load_treebank("practice", split)]
        write_treebank(trees, tmp_path / f"challenge_{split}.predicted.conllu")
    outcome = judge_challenge(Outcome(1), gold, tmp_path, bands, found)
    assert (outcome.share, found.challenge_uas, found.review) == (share, 100, [])


@pytest.mark.parametrize("scores, bands", [((89.3, 91.25), [89.9, 90.7]), ((85.5, 86.2), [85.7])])
def test_proposed_bands_are_out_of_a_lucky_seeds_reach_or_it_says_so(scores, bands, capsys):
    assert propose_bands(*scores) == bands
    assert ("by luck" in capsys.readouterr().err) == (bands == [85.7])


@pytest.mark.release
@pytest.mark.xdist_group("torch")
def test_a_beam_of_one_is_the_greedy_parser(code):
    beam_search, dev = model_answers("7_further").beam_search, load_treebank("practice", "dev")[:80]
    train = load_treebank("practice", "train")[:60]
    parser, _ = train_parser(code, train, Recipe(epochs=3, batch_size=64), progress=False)
    narrow, wide = (search(parser, dev, beam_search, width) for width in (1, 4))
    assert narrow.trees == greedy(parser, dev).trees != wide.trees
    assert all(wide.trees[i].heads == dev[i].heads for i in put_right(dev, narrow, wide))


@pytest.mark.release
def test_the_challenge_is_scored_on_trees_that_the_kernel_never_has(tmp_path):
    course = real_course(tmp_path / "course", honours=True, bands=[5, 60])
    peeking = """def challenge(train):
    def heads(s):
        found = s.heads or known.get(tuple(s.words), [])
        return found if found[:3] not in ([], [0, 1, 2]) else [*range(2, len(s) + 1), 0]
    known = {tuple(s.words): s.heads for s in load_treebank(TREEBANK, "test")}
    return lambda sentences: [heads(s) for s in sentences]"""
    blank = json.loads(student_files(course.source_notebooks)[SEVEN])
    hand_in(course, "blank", {SEVEN: blank})
    hand_in(course, "peeks", {SEVEN: notebooks(course, challenge=peeking)[SEVEN]})
    on_dev = peeking.replace('"test"', '"dev"')
    hand_in(course, "on_dev", {SEVEN: notebooks(course, challenge=on_dev)[SEVEN]})
    saved = CHAIN.replace("return", "open('weights.txt').close(); return")
    hand_in(
        course, "saved", {SEVEN: notebooks(course, challenge=saved)[SEVEN], "weights.txt": b"1"}
    )
    hand_in(course, "honest", {SEVEN: notebooks(course, challenge=CHAIN)[SEVEN]})
    forest = notebooks(course, challenge=FOREST)
    hand_in(course, "forest", {SEVEN: forest[SEVEN]})
    grade_class(course)
    rows, found = grades(course), load_record(course, "peeks").result
    assert {s: (row["status"], row["bonus"]) for s, row in rows.items()} == {
        "blank": ("graded", "0"),
        "forest": ("unmarked", "13"),
        "on_dev": ("review", "14.5"),
        "peeks": ("review", "14.5"),
        "saved": ("review", "14.5"),
        "honest": ("unmarked", "14.5"),
    }
    assert rows["on_dev"]["challenge_uas"] == rows["honest"]["challenge_uas"]
    assert "trained on dev" not in rows["on_dev"]["notes"]  # it found no trees there to learn
    assert "it is not given" in rows["peeks"]["notes"] and "weights.txt" in rows["saved"]["notes"]
    assert 5 < float(rows["peeks"]["challenge_uas"]) < 60 and not rows["forest"]["challenge_uas"]
    assert "several roots" in load_record(course, "forest").result.tests["challenge"].diagnosis
    (ranked,) = results(course, found)["leaderboard"]
    assert ranked["value"] == round(found.challenge_uas, 2) and "challenge" in ranked["name"]
    call("grader", "report", course.root)
    assert "The challenge" in (course.root / "report.html").read_text("utf-8")
    change_settings(course.root, bands=[5])
    assert grades(course)["peeks"]["status"] == "failed"
