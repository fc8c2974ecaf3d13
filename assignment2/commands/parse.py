"""`assignment2 parse`, and `assignment2 encoder`, which fetches the model that it needs."""

import re
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

from assignment2 import load_answers, load_treebank, locate
from assignment2.checks.blame import find_failing_answers
from assignment2.encoder import Encoder, take_encoder
from assignment2.exceptions import BadInput, Explained, Refused, decode, read_text
from assignment2.notebook.released import read_released
from assignment2.text_parser import FILE, TextParser
from assignment2.treebank import from_conllu, sentence, to_conllu
from assignment2.words_parser import train_words_parser
from assignment2.writing import split_sentences

_NOTEBOOK = "5b_words"
#: After any comments, CoNLL-U starts with a word's number and a tab. A row that has lost its tabs
#: is known by its underscores, and is refused rather than parsed as prose.
_CONLLU = re.compile(r"(\s*#.*\n)*\s*\d+([-.]\d+)?(\t| .* _ +_)")


def _constants() -> dict[str, Any]:
    """Return the constants that the course set, such as TREEBANK and ENCODER."""
    if not (notebook := read_released(Path()).source_notebooks.get(_NOTEBOOK)):
        raise BadInput(f"this needs {_NOTEBOOK}.ipynb, which your course's handout does not have")
    constants: dict[str, Any] = {}
    exec(next(cell.source for cell in notebook.cells if cell.id == "course"), constants)
    return constants


def get_encoder(source: Path | None) -> None:
    """Download the course's encoder, or take it from `source`, and check that it loads."""
    name = _constants()["ENCODER"]
    if source:
        take_encoder(name, source)
    print(f"Ready: {name}, with {Encoder(name, fetch=True).depth} layers")


def _own_parser(treebank: str, encoder: Encoder) -> TextParser:
    """Load the student's saved parser, or train it and save it."""
    answers = load_answers(notebook := locate(f"{_NOTEBOOK}.ipynb"))
    code, pool, path = answers.parser_code(), answers.pool_pieces, notebook.with_name(FILE)
    if path.exists():
        return TextParser.load(path, treebank, code, encoder, pool)
    if fault := find_failing_answers(
        "your parser cannot be trained yet", pool_pieces=pool, **vars(code)
    ):
        raise fault
    print(f"There is no {FILE} yet, so your parser is trained first. That takes a few minutes.")
    train = load_treebank(treebank, "train")
    # With dev, these are the vectors that the notebook caches too.
    vectors = encoder.vectors(train + load_treebank(treebank, "dev"), pool)
    parser = TextParser.of(train_words_parser(code, train, vectors), train, encoder, pool)
    parser.save(path, treebank)
    return parser


def parse_file(file: Path | None) -> None:
    """Parse text or CoNLL-U, from a file or standard input, and print the trees as CoNLL-U."""
    where = file or "standard input"
    text = read_text(file) if file else decode(sys.stdin.buffer.read(), where)
    if not text.strip():
        raise BadInput(f"{where}: there are no words to parse")
    given = from_conllu(text, where, has_trees=False) if _CONLLU.match(text) else []
    words = [replace(sentence(s.words, []), multiwords=s.multiwords) for s in given]
    constants = _constants()
    encoder = Encoder(constants["ENCODER"])
    try:  # so that a sentence which is too long is refused before any training
        encoder.word_ids(words or [sentence(each, []) for each in split_sentences(text, ())])
    except BadInput as error:
        raise BadInput(f"{where}: {error}") from None
    with redirect_stdout(sys.stderr):  # progress, and whatever the student's code prints
        try:
            parser = _own_parser(constants["TREEBANK"], encoder)
            parsed = parser.parse(words) if words else parser.read(text)
        except (BadInput, OSError):
            raise
        except (Explained, NotImplementedError) as error:
            raise Refused(str(error) or "an exercise that it needs is not started") from None
    sys.stdout.writelines(map(to_conllu, parsed))
