"""Parsing from words alone: the encoder, both parsers, and `assignment2 parse`."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from assignment2 import attachment_scores, load_treebank
from assignment2.encoder import Encoder, NoEncoder, find_encoder, first_piece
from assignment2.exceptions import BadInput
from assignment2.head_selection import train_head_selector
from assignment2.inputs import Settings, Vectors
from assignment2.notebook.cells import rebuild
from assignment2.text_parser import TextParser
from assignment2.treebank import from_conllu, sentence, to_conllu
from assignment2.trees import tree_fault
from assignment2.words_parser import train_words_parser
from assignment2.writing import known_words, split_sentences
from benchmarks.common import model_answers, model_parser
from grader.authoring.handout import whole_handout
from grader.authoring.mistakes import catalogued
from grader.authoring.release import all_source_notebooks
from grader.authoring.solutions import answered
from grader.common.files import write_folder
from grader.course import change_settings, init_course
from grader.course.source_notebooks import as_files, solved

pytestmark = pytest.mark.xdist_group("torch")
TRAIN, DEV = load_treebank("practice", "train")[:400], load_treebank("practice", "dev")[:60]
SMALL = Settings(size=16, hidden=48, epochs=6, lr=0.02)


@pytest.fixture(scope="module")
def answers():
    return model_answers("5b_words")


@pytest.fixture(scope="module")
def tags_as_vectors():
    """Vectors that say all that the gold tags say, so a parser that reads them must do well."""
    tags = [tag for s in TRAIN + DEV for tag in zip(s.upos, s.xpos, strict=True)]
    number = {tag: i for i, tag in enumerate(sorted(set(tags)))}
    return Vectors(TRAIN + DEV, torch.eye(len(number))[[number[tag] for tag in tags]])


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    """The folder of a small BERT with random weights, which knows the practice treebank's words."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word.lower() for s in TRAIN for word in s.words} - {"a", "b"})
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "b", "##b", *words]
    folder = tmp_path_factory.mktemp("model")
    BertTokenizer(vocab={piece: i for i, piece in enumerate(pieces)}).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(pieces), hidden_size=48, **sizes)).save_pretrained(folder)
    return folder


@pytest.fixture
def encoder(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("assignment2.encoder.cache_folder", lambda: tmp_path)
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it used the network"))
    return Encoder(str(tiny_model))


def without_tags(sentences):
    return [sentence(s.words, []) for s in sentences]


def test_the_parser_learns_from_its_vectors_and_reads_no_tag(code, tags_as_vectors):
    parser = train_words_parser(code, TRAIN, tags_as_vectors, SMALL)
    parsed = parser.parse(without_tags(DEV), tags_as_vectors)
    assert attachment_scores(DEV, parsed).uas > 85
    assert [s.heads for s in parser.parse(DEV, tags_as_vectors)] == [s.heads for s in parsed]
    blank = Vectors(DEV, torch.zeros(sum(map(len, DEV)), tags_as_vectors.rows.shape[1]))
    assert attachment_scores(DEV, parser.parse(DEV, blank)).uas < 60


def test_with_no_vectors_the_gradient_reaches_embeddings_of_its_own(code):
    before, after = (
        train_words_parser(code, TRAIN, None, replace(SMALL, epochs=epochs)) for epochs in (0, 6)
    )
    assert attachment_scores(DEV, after.parse(without_tags(DEV))).uas > 85
    similarity = torch.cosine_similarity(before.reader.embeddings, after.reader.embeddings)
    assert similarity.mean() < 0.9  # weight decay alone would leave it at 1


@pytest.mark.release
def test_every_right_network_and_training_step_can_read_vectors(tags_as_vectors):
    parts = ("ParserNetwork", "make_optimizer", "train_step", "predict")
    right = [a for a in catalogued(all_source_notebooks()) if a.exercise in parts and not a.mistake]
    assert len(right) > 5
    for attempt in right:
        code = model_parser({attempt.exercise: attempt.source})
        parser = train_words_parser(code, TRAIN, tags_as_vectors, SMALL)
        assert attachment_scores(DEV, parser.parse(DEV, tags_as_vectors)).uas > 85, attempt.name


def test_head_selection_learns_and_only_its_repaired_output_is_always_a_tree(answers):
    code = answers.head_scores, answers.head_loss
    trained = train_head_selector(*code, TRAIN, None, SMALL)
    assert attachment_scores(DEV, trained.parse(DEV)).uas > 80
    untrained = train_head_selector(*code, TRAIN, None, replace(SMALL, epochs=0))
    assert any(tree_fault(s.heads) for s in untrained.parse(DEV))
    assert not any(tree_fault(s.heads) for s in untrained.parse(DEV, as_trees=True))


@pytest.mark.slow
def test_each_word_gets_the_mean_of_its_pieces_at_each_layer(encoder, tiny_model, answers):
    from transformers import BertModel

    sentences = [sentence("abb b", []), sentence("a", [])]
    vectors = encoder.vectors(sentences, answers.pool_pieces, layers=[0, 2])
    ids = torch.tensor([[2, 5, 7, 7, 6, 3]])
    states = BertModel.from_pretrained(tiny_model)(ids, output_hidden_states=True).hidden_states
    pieces = torch.cat([states[0][0], states[2][0]], dim=1)
    expected = torch.stack([pieces[1:4].mean(0), pieces[4]])
    assert torch.allclose(vectors[sentences[0]], expected, atol=0.01)


@pytest.mark.slow
def test_the_cache_serves_any_pooling_but_no_other_weights(encoder, answers, monkeypatch):
    sentences = [sentence("abb b", [])]
    first = encoder.vectors(sentences, first_piece).rows
    assert not torch.equal(encoder.untrained(1).vectors(sentences, first_piece).rows, first)
    monkeypatch.delattr(Encoder, "_encode")
    mean = encoder.vectors(sentences, answers.pool_pieces).rows
    assert torch.equal(mean[1], first[1]) and not torch.equal(mean[0], first[0])


@pytest.mark.slow
def test_a_missing_encoder_is_explained_and_not_fetched(capsys, monkeypatch):
    monkeypatch.setattr("socket.socket.connect", lambda *_: pytest.fail("it used the network"))
    with pytest.raises(NoEncoder, match="assignment2 encoder"):
        Encoder("nobody/nothing")
    assert find_encoder("nobody/nothing", skipped="the rest") is None
    assert "skips the rest" in capsys.readouterr().out


@pytest.mark.slow
def test_a_saved_parser_is_the_same_and_needs_its_own_encoder(code, encoder, tmp_path):
    parser = train_words_parser(code, TRAIN, encoder.vectors(TRAIN, first_piece), SMALL)
    (saved := TextParser.of(parser, TRAIN, encoder, first_piece)).save(tmp_path / "p", "practice")
    loaded = TextParser.load(tmp_path / "p", "practice", code, encoder, first_piece)
    assert loaded.parse(DEV) == saved.parse(DEV)
    with pytest.raises(BadInput, match="not from the course's treebank and encoder"):
        TextParser.load(tmp_path / "p", "practice", code, encoder.untrained(1), first_piece)


def test_grading_skips_a_students_experiment_unless_an_answer_needs_it():
    source_notebook = all_source_notebooks()["5b_words"]
    experiment = "def helper(): return 1\nresults = train_words_parser(parser_code(), few, vectors)"

    def run_at_grading(**cells):
        script = rebuild(
            source_notebook, solved(source_notebook, {"experiment": experiment} | cells)
        ).script
        return {name for statement in script.before() for name in statement.sets}

    assert run_at_grading().isdisjoint({"helper", "results", "few", "encoder"})
    needed = run_at_grading(head_loss="def head_loss(*arguments): return helper()")
    assert "helper" in needed and "results" not in needed


def test_text_is_cut_as_the_treebank_cuts_it():
    known = known_words([["Dr.", "No", "."], ["no", "."], ["No.", "e-mail"]])
    found = split_sentences("Dr. McDonald can't e-mail. I said no.\n\nA heading\n\nयह घर है।", known)
    assert [" ".join(words) for words in found] == [
        "Dr. McDonald ca n't e-mail .",
        "I said no .",
        "A heading",
        "यह घर है ।",
    ]


@given(st.text(st.sampled_from("aB1 \n\t.,-_'’t n!?()\"#我。ैя\u200b")))
def test_cutting_a_text_loses_no_letter_and_leaves_no_space_in_a_word(text):
    words = [word for words in split_sentences(text, {"a."}) for word in words]
    assert "".join(words) == "".join(text.replace("\u200b", "").split())
    assert all(word and word == word.strip() for word in words)


@pytest.mark.release
def test_the_parse_command(tiny_model, tmp_path):
    course = init_course(tmp_path / "course", "practice")
    change_settings(course.root, encoder="ours/tiny")
    course = type(course).open(course.root)
    write_folder(home := tmp_path / "home", whole_handout(course)[0] | as_files(answered(course)))

    def command(*arguments, text="", code=0):
        done = subprocess.run(
            [sys.executable, "-m", "assignment2", *map(str, arguments)],
            input=text.encode(),
            capture_output=True,
            cwd=home,
            env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        )
        assert done.returncode == code and b"Traceback" not in done.stderr, done.stderr
        return done.stdout.decode(), done.stderr.decode()

    assert "Ready: ours/tiny" in command("encoder", "--from", tiny_model)[0]
    no_heads = [replace(s, heads=["_"] * len(s), upos=["X"] * len(s)) for s in DEV]
    (home / "dev.conllu").write_text("# a title\n" + "".join(map(to_conllu, no_heads)), "utf-8")
    trees, said = command("parse", "dev.conllu")
    parsed = from_conllu(trees, "the output")
    assert "trained first" in said and [s.words for s in parsed] == [s.words for s in DEV]
    assert attachment_scores(DEV, parsed).uas > 80
    trees, said = command("parse", text="Я люблю кошек. А ты?")
    assert [*map(len, from_conllu(trees, "the output"))] == [4, 3]
    assert "trained first" not in said and "not in the treebank" in said
    assert "standard input: sentence 1" in command("parse", text="a " * 2000, code=2)[1]
    said = command("parse", text="1 Owls _ _ _ _ 0 root _ _", code=2)[1]
    assert "line 1: expected 10 columns separated by tabs" in said
    assert "no words" in command("parse", text=" \n", code=2)[1]


@pytest.mark.release
@pytest.mark.needs("EWT")
def test_the_real_encoder_parses_real_text(code, answers, tmp_path, monkeypatch):
    """This downloads the default encoder."""
    monkeypatch.setattr("assignment2.encoder.cache_folder", lambda: tmp_path)
    encoder, train = Encoder(answers.ENCODER, fetch=True), load_treebank("ewt", "train")[::4]
    parser = train_words_parser(code, train, encoder.vectors(train, answers.pool_pieces))
    reader = TextParser.of(parser, train, encoder, answers.pool_pieces)
    first, second = reader.read("Moscow sent troops into Afghanistan. They left.")
    assert (first.heads, second.heads) == ([2, 0, 2, 5, 2, 2], [2, 0, 2])
    assert first.labels == ["nsubj", "root", "obj", "case", "obl", "punct"]
