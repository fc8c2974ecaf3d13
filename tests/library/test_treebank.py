"""Reading, scoring and fetching treebanks."""

import http.server
import json
import threading
from dataclasses import replace
from functools import partial

import pytest
from helpers import ROOT, call

from assignment2 import datasets, read_treebank, write_treebank
from assignment2.attachment_errors import find_errors
from assignment2.exceptions import BadInput
from assignment2.treebank import sentence
from data import grammar


def row(number, form, head, label="dep"):
    return f"{number}\t{form}\t_\tX\t_\t_\t{head}\t{label}\t_\t_\n"


def save(tmp_path, text, name="t.conllu"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


REAL = (
    "# text = du\n" + row("1-2", "du", "_") + row(1, "New  York", 0) + row(2, "猫 が\u2028", 1)
    + row("2.1", "gone", "_") + "\n" + row(1, "#", 0)
)  # fmt: skip


@pytest.mark.parametrize(
    "text",
    [REAL, REAL + "\n\n\n", REAL.rstrip(), "\ufeff" + REAL.replace("\n", "\r\n"), "\n" + REAL],
)
def test_real_files(tmp_path, text):
    read = read_treebank(save(tmp_path, text))
    assert [(s.words, s.heads) for s in read] == [
        (["New  York", "猫 が\u2028"], [0, 1]),
        (["#"], [0]),
    ]
    write_treebank(read, tmp_path / "out.conllu")
    assert read_treebank(tmp_path / "out.conllu") == read


@pytest.mark.parametrize(
    "text, message",
    [
        (row(1, "a", 0) + "2\tb\t_\n", "line 2: expected 10 columns"),
        (row(1, "a", 0) + row(1, "b", 0), "line 2: .*blank line missing"),
        (row(1, "a", 0) + row(2, "b", 3), "line 2: head 3 is out of range"),
        (row(1, "a", "_"), "line 1: the head must be"),
        (row(1, "a", 0) + "\n# only this\n", "line 3: .*only comments"),
        (row(1, "a", 0) + row(2, "b", 3) + row(3, "c", 2), "line 2: .*cycle"),
        (row(1, "a", 0) + row(2, "b", 0), "line 2: several roots"),
        ("", "line 1: .*no sentences"),
    ],
)
def test_malformed_files(tmp_path, text, message):
    with pytest.raises(BadInput, match=f"t.conllu, {message}"):
        read_treebank(save(tmp_path, text))


def test_evaluate_and_errors(tmp_path):
    gold = save(
        tmp_path, row(1, "a", 0) + row(2, "b", 1, "conj") + row(3, "c", 1, "nmod:poss"), "g"
    )
    guess = save(tmp_path, row(1, "a", 0) + row(2, "b", 3) + row(3, "c", 1, "nmod"), "p")
    scores = json.loads(call("assignment2", "evaluate", gold, guess, "--json"))
    assert scores == {"uas": 66.67, "las": 66.67, "words": 3}
    (error,) = json.loads(call("assignment2", "errors", gold, guess, "--json"))
    assert error == {"sentence": 1, "word": 2, "kind": "coordination", "head": 3, "gold_head": 1}
    for text, cause in [
        (row(1, "z", 0), "line 1: the word is 'z'"),
        (row(1, "a", 0), "1 words, not 3"),
    ]:
        assert cause in call("assignment2", "evaluate", gold, save(tmp_path, text, "p"), code=2)


@pytest.mark.parametrize(
    "label, upos, kind",
    [
        ("obl:agent", "ADP", "pp"),
        ("nmod", "PART", "other"),
        ("acl:relcl", "X", "vp"),
        ("amod", "X", "modifier"),
    ],
)
def test_kinds_of_error(label, upos, kind):
    gold = sentence("a b c d", [0, 1, 4, 1], f"root obj case {label}", f"X X {upos} X")
    assert [e.kind for e in find_errors([gold], [replace(gold, heads=[0, 1, 4, 2])])] == [kind]


def test_the_practice_treebank_is_its_grammars(tmp_path):
    grammar.write(tmp_path)
    for path in (ROOT / "data" / "practice").iterdir():
        assert path.read_bytes() == (tmp_path / path.name).read_bytes()


def test_download_from_loopback(tmp_path, monkeypatch):
    served = save(tmp_path, REAL, "en_ewt-ud-dev.conllu")
    manifest = {"sha256": {served.name: datasets.sha256(served)}}
    monkeypatch.setattr(datasets, "manifest", lambda: manifest)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        datasets.download(url, tmp_path / "good")
        assert (tmp_path / "good" / served.name).read_bytes() == served.read_bytes()
        served.write_bytes(b"damaged")
        with pytest.raises(BadInput, match="does not match"):
            datasets.download(url, tmp_path / "bad")
        server.shutdown()
    assert not list((tmp_path / "bad").iterdir())


def test_a_copy_that_is_not_ewt_is_refused(tmp_path):
    files = datasets.splits_in(ROOT / "data" / "practice", ["train"])
    with pytest.raises(BadInput, match="checksum"):
        datasets.copy_treebank("ewt", files, tmp_path)
