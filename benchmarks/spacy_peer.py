"""A baseline for parsing from words alone: spaCy's default CPU parser, trained on the same trees.

It has no pretrained vectors, and is given each sentence's words and where the sentence ends.
"""

import random
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

import spacy
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import fix_random_seed, minibatch

from assignment2 import Sentence, attachment_scores
from assignment2.treebank import base_label

EPOCHS = 5


def measure(train: Sequence[Sentence], splits: Mapping[str, Sequence[Sentence]]) -> None:
    """Train spaCy's parser, and print its scores on each of `splits` after every epoch."""
    fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("parser")

    def words(s: Sentence) -> Doc:
        return Doc(nlp.vocab, s.words, sent_starts=[i == 0 for i in range(len(s))])

    def example(s: Sentence) -> Example:
        heads = [head - 1 if head else i for i, head in enumerate(s.heads)]
        labels = ["ROOT" if label == "root" else base_label(label) for label in s.labels]
        return Example(words(s), Doc(nlp.vocab, s.words, heads=heads, deps=labels))

    def parsed(s: Sentence, doc: Doc) -> Sentence:
        heads = [0 if token.head == token else token.head.i + 1 for token in doc]
        return replace(s, heads=heads, labels=[token.dep_.lower() for token in doc])

    examples, seconds = [*map(example, train)], 0.0
    optimizer = nlp.initialize(lambda: examples)
    for epoch in range(1, EPOCHS + 1):
        started = time.process_time()
        random.shuffle(examples)
        for batch in minibatch(examples, 32):
            nlp.update(batch, sgd=optimizer, drop=0.1)
        seconds += time.process_time() - started
        for name, gold in splits.items():
            scores = attachment_scores(gold, [*map(parsed, gold, nlp.pipe(map(words, gold)))])
            said = f"{name} UAS {scores.uas:.2f}, LAS {scores.las:.2f}"
            print(
                f"  spaCy {spacy.__version__}, epoch {epoch}, {seconds:.0f} s: {said}", flush=True
            )
