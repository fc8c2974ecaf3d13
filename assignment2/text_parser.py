"""The words-alone parser together with its encoder, so that it can parse any text."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch

from assignment2.diagrams import Html, draw_tree
from assignment2.encoder import Encoder, Pool
from assignment2.exceptions import BadInput
from assignment2.inputs import Projection, Settings
from assignment2.parsing import BAD_CHECKPOINT, ParserCode, save_state
from assignment2.progress import progress
from assignment2.treebank import Sentence, sentence
from assignment2.words_parser import WordsParser
from assignment2.writing import known_words, split_sentences

FILE = "words_parser.pt"
_FORMAT = 1
#: The number of sentences whose vectors are in memory at a time.
_AT_ONCE = 1000


@dataclass(frozen=True)
class TextParser:
    """A parser of raw text, which it cuts into words, encodes and parses.

    `parser` must have been trained on the encoder's usual layers, pooled by `pool`.
    """

    parser: WordsParser
    encoder: Encoder
    pool: Pool
    known: frozenset[str]

    @classmethod
    def of(
        cls, parser: WordsParser, train: Sequence[Sentence], encoder: Encoder, pool: Pool
    ) -> "TextParser":
        """Make a TextParser that cuts text into words as the treebank `train` does."""
        return cls(parser, encoder, pool, known_words([s.words for s in train]))

    def read(self, text: str) -> list[Sentence]:
        """Cut a text into sentences and words, and parse those."""
        if not (found := split_sentences(text, self.known)):
            raise BadInput("there are no words to parse")
        return self.parse([sentence(words, []) for words in found])

    def parse(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Encode and parse sentences. Warn if most of their letters are not in the treebank."""
        counts = Counter("".join(self.known))
        alphabet = {letter for letter in counts if counts[letter] > 2}
        letters = [x for s in sentences for x in "".join(s.words).lower() if x.isalpha()]
        if 2 * sum(letter not in alphabet for letter in letters) > len(letters):
            said = "most of these letters are not in the treebank, so the trees will be poor"
            print(f"warning: {said}.", file=sys.stderr)
        parsed = []
        for start in progress(range(0, len(sentences), _AT_ONCE), "parsing"):
            some = sentences[start : start + _AT_ONCE]
            parsed += self.parser.parse(some, self.encoder.vectors(some, self.pool, cache=False))
        return parsed

    def draw(self, text: str) -> Html:
        """Draw the labelled tree of each sentence in a text."""
        return Html("".join(map(draw_tree, self.read(text))))

    def save(self, path: str | Path, treebank: str) -> None:
        inner = self.parser.parser
        state = {
            "format": _FORMAT,
            "made from": [treebank, self.encoder.fingerprint],
            "settings": asdict(self.parser.settings),
            "labels": inner.vocabulary.labels,
            "known": sorted(self.known),
            "projection": self.parser.reader.state_dict(),
            "weights": inner.network.state_dict(),
        }
        save_state(state, path)

    @classmethod
    def load(
        cls, path: Path, treebank: str, code: ParserCode, encoder: Encoder, pool: Pool
    ) -> "TextParser":
        """Load a saved parser. Raise BadInput if it was made from another treebank or encoder."""
        again = "Delete it, and a new one will be trained."
        try:
            state = torch.load(path, weights_only=True)
            if state["format"] != _FORMAT:
                raise BadInput(f"{path} is in format {state['format']}; update assignment2.")
            if state["made from"] != [treebank, encoder.fingerprint]:
                raise BadInput(f"{path} is not from the course's treebank and encoder. {again}")
            settings = Settings(**state["settings"])
            reader = Projection(len(state["projection"]["mean"]), settings.size)
            reader.load_state_dict(state["projection"])
            parser = WordsParser.untrained(code, state["labels"], reader, settings)
            parser.parser.network.load_state_dict(state["weights"])
        except BAD_CHECKPOINT:
            raise BadInput(f"{path} is damaged, or does not fit your network. {again}") from None
        return cls(parser, encoder, pool, frozenset(state["known"]))
