"""The library around the model answers, on the practice treebank."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from assignment2 import attachment_scores, load_treebank
from assignment2.baseline import baseline_parse, best_tree
from assignment2.checks.core import CheckFailed
from assignment2.checks.parser import rehearsal
from assignment2.diagrams import draw_tree
from assignment2.features import Features, Vocabulary
from assignment2.parsing import Parser
from assignment2.probing import Probe
from assignment2.recipe import LANDMARKS, Recipe, ladder, without
from assignment2.states import embeddings, parser_vectors
from assignment2.tagger import Tagger, cached_tagger
from assignment2.threads import torch_threads
from assignment2.training import train_parser
from assignment2.transitions import Configuration, configuration
from assignment2.treebank import sentence
from assignment2.trees import hang, is_projective, lift, tree_fault
from assignment2.viewer import replay, step_through
from benchmarks.common import model_answers, model_parser

pytestmark = pytest.mark.xdist_group("torch")
TRAIN, DEV = load_treebank("practice", "train"), load_treebank("practice", "dev")


@st.composite
def trees(draw):
    order = draw(st.permutations(range(1, draw(st.integers(1, 12)) + 1)))
    heads = {word: order[draw(st.integers(0, i - 1))] if i else 0 for i, word in enumerate(order)}
    return [heads[word] for word in sorted(heads)]


@pytest.fixture(scope="module")
def parser(code):
    return train_parser(code, TRAIN, Recipe(), progress=False)[0]


@pytest.fixture(scope="module")
def probe():
    return model_answers("6_probe")


@given(trees())
def test_the_oracle_rebuilds_any_lifted_tree(code, heads):
    lifted, config = lift(heads), Configuration(len(heads))
    assert not tree_fault(lifted) and (lifted == heads) == is_projective(heads)
    for _ in range(2 * len(heads)):
        code.apply_move(config, *code.oracle(config, lifted, ["x"] * len(heads)))
    assert config.finished and config.heads == lifted


@given(trees())
def test_distances_and_depths_determine_the_tree(probe, heads):
    edges = probe.spanning_tree(probe.tree_distances(heads))
    assert hang(edges, probe.tree_depths(heads).argmin()) == heads


@given(st.integers(1, 4), st.integers(0, 10**6))
def test_eisner_finds_the_best_projective_tree(n, seed):
    scores = np.random.default_rng(seed).normal(size=(n + 1, n + 1))
    every = [
        list(h) for h in product(range(n + 1), repeat=n) if not tree_fault(h) and is_projective(h)
    ]
    assert best_tree(scores) == max(every, key=lambda heads: scores[heads, range(1, n + 1)].sum())


def test_the_practice_gate_separates_a_parser_from_counting(parser):
    parsed = parser.parse(DEV)
    assert (
        attachment_scores(DEV, baseline_parse(TRAIN, DEV)).uas
        < 96
        < attachment_scores(DEV, parsed).uas
    )
    assert {s.labels[s.heads.index(0)] for s in parsed} == {"root"}


def test_a_checkpoint_gives_the_same_trees(parser, code, tmp_path):
    parser.save(tmp_path / "p.pt")
    assert Parser.load(tmp_path / "p.pt", code).parse(DEV) == parser.parse(DEV)


def test_a_thousand_words(parser):
    (parsed,) = parser.parse([sentence("the box " * 500, [])])
    assert len(parsed.heads) == 1000 and not tree_fault(parsed.heads)


def test_scrambling_the_gold_trees_leaves_the_vectors_identical(parser):
    rng = np.random.default_rng(0)
    scrambled = [
        replace(s, heads=list(rng.permutation(s.heads)), labels=s.labels[::-1]) for s in DEV
    ]

    def vectors(sentences):
        ways = [parser_vectors(parser, sentences, trained).values() for trained in (True, False)]
        return [torch.cat(v) for v in (*ways[0], *ways[1], embeddings(parser, sentences))]

    assert all(
        torch.equal(a, b) and a.any() for a, b in zip(vectors(DEV), vectors(scrambled), strict=True)
    )


def test_the_ladder_ends_at_the_assigned_recipe():
    assert [*ladder().values()][-1] == Recipe()
    assert without("seven more tags") == without("better-placed tags") != Recipe()


@pytest.mark.slow
def test_the_rehearsal_names_the_part_at_fault(code):
    rehearsal(code)
    with pytest.raises(CheckFailed, match="(?s)dropout.*notebook 2"):
        rehearsal(model_parser({"dropout": "def dropout(h, p, training): return h"}))


def test_a_typed_sentence_is_tagged():
    typed = Tagger(TRAIN).read("The nurse washed a boat.")
    assert typed.words[-2:] == ["boat", "."] and typed.upos[1:3] == ["NOUN", "VERB"]


def test_a_tagger_is_trained_once_for_each_treebank(tmp_path, monkeypatch):
    monkeypatch.setattr("assignment2.tagger.cache_folder", lambda: tmp_path)
    tagged = cached_tagger(TRAIN[:30]).tag(DEV)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:1000])
    assert cached_tagger(TRAIN[:30]).tag(DEV) == tagged != cached_tagger(TRAIN[:5]).tag(DEV)
    monkeypatch.delattr(Tagger, "__init__")
    assert cached_tagger(TRAIN[:30]).tag(DEV) == tagged


def test_provided_code_takes_one_thread_and_gives_the_others_back(code, probe):
    seen = set()

    def watched(function):
        return lambda *arguments: seen.add(torch.get_num_threads()) or function(*arguments)

    spy = replace(code, train_step=watched(code.train_step), predict=watched(code.predict))
    depth = Probe(probe.tree_depths, watched(probe.depth_probe), probe.depth_loss)
    with torch_threads(3):
        parser, _ = train_parser(spy, TRAIN[:9], Recipe(epochs=1), progress=False)
        depth.fit_and_predict(DEV[:5], parser_vectors(parser, DEV[:9])["top"])
        assert seen == {1} and torch.get_num_threads() == 3
        train_parser(spy, TRAIN[:9], Recipe(epochs=1), progress=False, threads=2)
    assert seen == {1, 2}


def test_features_of_one_configuration(code):
    words = "Owls , we know , can hunt mice"
    s = sentence(words, [], upos="NOUN PUNCT PRON VERB PUNCT AUX VERB NOUN")
    recipe = Recipe(word_slots=("s1", "s1.l2", "after s2", *LANDMARKS))
    vocabulary = Vocabulary.of([s, s], recipe)
    features = Features([DEV[0], s], vocabulary, recipe, code.core_positions)
    for stack, arcs in [([1, 4], [(4, 3), (4, 2)]), ([1, 7, 8], [(7, w) for w in range(6, 1, -1)])]:
        config = configuration(8, [0, *stack], [(*arc, "") for arc in arcs])
        config.sentence = 1
        features.note(config)
    found, _, _, counts = features.take()
    spelling = {number: word for word, number in vocabulary.words.items()}
    assert [[spelling.get(number) for number in row] for row in found] == [
        ["know", "we", ",", "know", "can"],
        ["mice", None, "mice", "mice", None],
    ]
    assert (counts % 10).tolist() == [[3, 2, 1], [1, 0, 0]]


def test_the_viewer_marks_the_first_departure_and_keeps_words_as_text(parser):
    pairs = list(zip(DEV, parser.parse(DEV), strict=True))
    right, wrong = (
        next(g for g, p in pairs if (g.heads == p.heads) == same) for same in (True, False)
    )
    assert "Every move is the oracle" in step_through(parser, right)
    assert step_through(parser, wrong).count("off the oracle's path") == 1
    odd = sentence('<script> "x', [0, 1])
    assert "<script>" not in step_through(parser, odd) + draw_tree(odd)


RAVENS = sentence("Ravens steal scraps of bread", [2, 0, 2, 5, 3])


def moves(letters):
    return [{"S": "shift", "L": "left", "R": "right"}.get(letter, letter) for letter in letters]


@pytest.mark.parametrize(
    "letters, where, why",
    [
        ("SSR", "at move 3", "the head of “steal” is ROOT, and not “Ravens”"),
        ("SSLSRSSLRR", "at move 5", "“scraps” leaves the stack without its dependent “bread”"),
        ("SSSSSLRRLR", "at move 3", "the arc to “Ravens” could be made now"),
        ("SL", "at move 2", "ROOT is never a dependent"),
        ("SSLSSSS", "at move 7", "no word left to shift"),
        ("SSLSSSLRRRR", "at move 11", "the parse has ended"),
        ("SSLSSSLRR", "at the end", "the moves run out"),
        ("S<", "at move 2", "this is not a move"),
    ],
)
def test_the_viewer_says_where_a_list_goes_wrong_and_why(code, letters, where, why):
    page = replay(RAVENS, moves(letters), code.apply_move)
    assert f"it goes wrong {where}<" in page and why in page
    assert "is finished" not in page
    assert ("gold tree, but move 3 is not" in page) == ("could be made now" in why)


@given(trees().map(lift), st.data())
def test_the_viewer_finds_a_fault_just_where_a_list_leaves_the_oracle(code, heads, data):
    tree, config, made, departure = (
        sentence("w " * len(heads), heads),
        Configuration(len(heads)),
        [],
        0,
    )
    while not config.finished:
        right = code.oracle(config, heads, tree.labels)[0]
        legal = [
            m
            for m, is_legal in zip(moves("SLR"), code.legal_moves(config), strict=True)
            if is_legal
        ]
        made.append(data.draw(st.sampled_from(legal + [right] * 5 * (not departure))))
        departure = departure or (len(made) if made[-1] != right else 0)
        code.apply_move(config, made[-1])
    page = replay(tree, made, code.apply_move)
    assert (f"it goes wrong at move {departure}<" if departure else "this is the gold tree") in page


def test_the_viewer_does_not_blame_a_list_for_apply_move():
    page = replay(RAVENS, moves("SSL"), lambda config, move, label="": config.stack.pop())
    assert "Your apply_move fails its check" in page


def test_a_practice_run_replaces_no_real_parser(parser, tmp_path):
    path = tmp_path / "parser.pt"
    assert [parser.save(path, is_practice) for is_practice in (True, True, False, True)] == [
        True,
        True,
        True,
        False,
    ]


def test_the_learning_curve_ends_at_the_score(code):
    parser, history = train_parser(code, TRAIN[:200], Recipe(epochs=2), progress=False)
    history.score_each_epoch(parser, DEV[:40], TRAIN[:200])
    for losses in history.fixed_losses.values():
        assert losses[-1][0] == 2 and losses[-1][1] < losses[0][1]
    assert list(history.fixed_losses) == ["a sample of train", "dev"]
    assert history.uas[1:] == [(2, attachment_scores(DEV[:40], parser.parse(DEV[:40])).uas)]
    assert history.uas[0][1] != history.uas[1][1]


def test_training_leaves_the_processors_arithmetic_as_it_was(parser):
    assert np.float32(1e-30) * np.float32(1e-10) > 0
