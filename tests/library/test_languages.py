"""Treebanks that are not English: their tags, their scripts, and how they are published."""

import re
from base64 import b64decode
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import ROOT, SHARED, call
from hypothesis import given
from hypothesis import strategies as st

from assignment2 import load_treebank, read_treebank, write_treebank
from assignment2.datasets import SPLITS
from assignment2.diagrams import draw_tree
from assignment2.exceptions import BadInput
from assignment2.own_treebank import import_treebank
from assignment2.tags import common_tags, nearest_tags
from assignment2.treebank import sentence
from assignment2.writing import split_words
from benchmarks.languages import unseen_tags
from grader.authoring.calibrate import epochs_for_size
from grader.authoring.treebank_summary import warnings

PRACTICE = {split: load_treebank("practice", split) for split in SPLITS}
FEW = PRACTICE["train"][:40]
HEBREW, CHINESE = "הילד אכל תפוח", "孩子 吃 苹果"


@pytest.mark.parametrize(
    "tag, nearest",
    [
        ("VERB new Number=Sing|Tense=Past", "VERB VBD Tense=Past"),
        ("VERB VBZ Mood=New|Tense=Pres", "VERB VBZ Number=Sing|Person=3|Tense=Pres"),
        ("VERB new New=Yes", "VERB VB _"),
        ("NOUN new Tense=Past", "NOUN ncn+jca _"),
        ("NOUN ncn+xsn+jco _", "NOUN ncn+jco _"),
        ("NEW VBD _", "VERB VBD Tense=Past"),
        ("NEW new _", None),
    ],
)
def test_an_unseen_tag_gives_what_is_known_of_it(tag, nearest):
    tags = ["VERB VBD Tense=Past", "VERB VBZ Number=Sing|Person=3|Tense=Pres", "VERB VB _"]
    known = {t: i for i, t in enumerate([*tags, "NOUN ncn+jca _", "NOUN ncn+jco _"], 3)}
    assert nearest_tags([tag], known).get(tag) == known.get(nearest)


@given(st.lists(st.tuples(*map(st.sampled_from, ("AB", "stuvwxyz", ["_", "F=1"]))), max_size=90))
def test_every_training_tag_keeps_its_upos_and_any_common_feats(columns):
    tags = list(map(" ".join, columns))
    symbols = common_tags(tags)
    numbers = nearest_tags(tags, {tag: i for i, tag in enumerate(symbols, 1)})
    for tag, (upos, _, feats) in zip(tags, columns, strict=True):
        read = symbols[numbers[tag] - 1].split()
        is_common = sum((u, f) == (upos, feats) for u, _, f in columns) >= 10
        assert read[0] == upos and (feats in ("_", read[2]) or not is_common)


@pytest.mark.release
@pytest.mark.needs("Wolof")
def test_wolof_survives_respelled_tags_and_a_huge_tag_set():
    scores = unseen_tags(SHARED / "ud-wolof-wtb")
    assert scores["as it is"] > 84.2 and min(scores.values()) > scores["as it is"] - 3


@pytest.mark.parametrize(
    "text, known, words",
    [
        ("I don't pay $3.50, Sam's cat does.", "", "I|do|n't|pay|$|3.50|,|Sam|'s|cat|does|."),
        ("Học  sinh đi học.", "học sinh|học|đi", "Học sinh|đi|học|."),
        ("孩子吃苹果。", "孩子|苹果", "孩子|吃|苹果|。"),
        ("In the U.S. (mostly)", "u.s.", "In|the|U.S.|(|mostly|)"),
        ("बच्चा सेब खाता है।", "", "बच्चा|सेब|खाता|है|।"),
    ],
)
def test_text_is_cut_into_the_treebanks_words(text, known, words):
    assert split_words(text, known.split("|")) == words.split("|")


@given(st.text("ab .'n孩子\t"), st.sets(st.text("ab .孩子", min_size=1)))
def test_cutting_text_loses_nothing(text, known):
    assert "".join("".join(split_words(text, known)).split()) == "".join(text.split())


@pytest.mark.xdist_group("torch")
def test_a_word_with_a_space_stays_one_word():
    from assignment2.tagger import Tagger

    words = ["học sinh", "đi", "học"]
    tagger = Tagger([sentence(words, [2, 0, 2], upos="NOUN VERB VERB")] * 3)
    assert tagger.read("học sinh đi học").words == tagger.read(words).words == words


def texts(picture):
    svg = b64decode(re.search(r'base64,([^"]+)', picture)[1])
    return {t.text: t for t in ElementTree.fromstring(svg).iterfind(".//{*}text")}


@pytest.mark.parametrize("text, step", [(CHINESE, 1), (HEBREW, -1), ("ولد 2 تفاحة", -1)])
def test_a_tree_runs_the_way_that_its_words_do(text, step):
    drawn = texts(draw_tree(sentence(text, [2, 0, 2])))
    xs = [float(drawn[word].get("x")) for word in ["ROOT", *text.split()]]
    assert xs[::step] == sorted(xs)


@pytest.mark.parametrize("text, step", [(CHINESE, 1), (HEBREW, -1)])
@pytest.mark.filterwarnings("error")
def test_charts_leave_words_to_the_browsers_fonts(text, step, monkeypatch):
    from assignment2 import plots

    shown, words = [], text.split()
    monkeypatch.setattr(plots.plt, "get_backend", lambda: "inline")
    monkeypatch.setattr(plots, "display", shown.append)
    plots.distance_matrices(words, np.eye(3), np.eye(3))
    plots.depths(words, np.ones(3), np.ones(3))
    assert set(words) <= texts(shown[0]).keys()
    xs = [float(texts(shown[1])[word].get("x")) for word in words]
    assert xs[::step] == sorted(xs)


def published(folder, **files):
    folder.mkdir()
    for name, sentences in files.items():
        write_treebank(sentences, folder / f"xx-ud-{name.replace('_', '-')}.conllu")
    return folder


def test_parts_are_joined_and_a_dev_set_is_cut_alike_for_staff_and_students(tmp_path, monkeypatch):
    folder = published(tmp_path / "xx", train_b_1=FEW[25:], train_a=FEW[:25], test=FEW[:3])
    first = folder / "xx-ud-train-a.conllu"
    first.write_bytes(b"\n# text = a\n" + first.read_bytes().strip().replace(b"\n", b"\r\n"))
    fixture = ROOT / "tests" / "fixture"
    said = call("grader", "init", tmp_path / "c", "--treebank", folder, "--masters", fixture)
    assert "train-a.conllu, xx-ud-train-b-1.conllu, joined" in said and "the last 4 " in said
    assert "train: 36 sentences" in said and "warning: dev has only" in said
    monkeypatch.setattr("assignment2.commands.cli.cache_folder", lambda: tmp_path / "home")
    call("assignment2", "data", "--treebank", "xx", "--from", folder)
    for place in (tmp_path / "c" / "treebank", tmp_path / "home"):
        assert read_treebank(place / "xx-train.conllu") == FEW[:36]
        assert read_treebank(place / "xx-dev.conllu") == FEW[36:]


@pytest.mark.parametrize("labels", [("_a_1", "_a_2"), ("1", "2"), (".Part 1", ".part2")])
def test_parts_may_be_labelled_in_any_usual_way(labels, tmp_path):
    for label, part in zip(labels, (FEW[:10], FEW[10:]), strict=True):
        write_treebank(part, tmp_path / f"Train{label}.conllu")
    import_treebank("xx", tmp_path, ["train"], tmp_path / "out")
    assert read_treebank(tmp_path / "out" / "xx-train.conllu") == FEW[:36]


BLANK = [replace(s, words=["_"] * len(s)) for s in FEW]


@pytest.mark.parametrize(
    "files, message",
    [
        (
            {"train": BLANK, "dev": BLANK, "test": BLANK},
            "train.conllu: 100% of the words .* README",
        ),
        ({"train": FEW, "dev": FEW, "test": BLANK}, "test.conllu: 100% of the words"),
        ({"test": FEW}, "`train` in its name.* for testing only"),
        ({"train": FEW, "dev": FEW}, "`test` in its name.* Move some"),
        ({"train": FEW, "train_old": FEW, "test": FEW}, "Leave one, or if they are parts"),
        ({"train": FEW[:5], "test": FEW}, "too few sentences"),
    ],
)
def test_an_unusable_treebank_is_refused_with_advice(files, message, tmp_path):
    with pytest.raises(BadInput, match=message):
        import_treebank("xx", published(tmp_path / "xx", **files), SPLITS, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def each(column, value):
    return lambda split: [replace(s, **{column: [value] * len(s)}) for s in split]


@pytest.mark.parametrize(
    "split, change, message",
    [
        ("dev", lambda dev: dev + BLANK, "of dev's words are `_`"),
        ("dev", lambda dev: dev + PRACTICE["train"], "of dev is also in train"),
        ("dev", each("xpos", "new"), "100% of dev's tags are not in train"),
        ("dev", each("labels", "SBJ"), "of kind pp or vp or modifier or coordination"),
        ("dev", lambda dev: [sentence("a b c d", [3, 4, 0, 3])], "it loses 25 UAS"),
        ("train", each("upos", "_"), "The UPOS column lacks"),
        ("train", lambda train: FEW[:1], f"train has only {len(FEW[0])} words"),
    ],
)
def test_init_warns_of_what_will_hurt(split, change, message):
    assert message not in " ".join(warnings(PRACTICE))
    assert message in " ".join(warnings(PRACTICE | {split: change(PRACTICE[split])}))


def test_only_a_tiny_or_a_huge_treebank_gets_other_than_four_epochs():
    sizes = [500, 10_000, 25_000, 200_000, 280_000, 3_000_000]
    assert list(map(epochs_for_size, sizes)) == [20, 10, 4, 4, 3, 2]
