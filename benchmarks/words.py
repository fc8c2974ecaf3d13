"""Measure notebook 5b's figures with the model answers, on one core. Name parts to run only those.

    python -m benchmarks.words [PART ...]

ENCODER names another model, and SEEDS is the number of seeds. `peer` needs spaCy.
"""

import os
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from assignment2 import Sentence, attachment_scores, load_treebank
from assignment2.encoder import Encoder, first_piece
from assignment2.head_selection import train_head_selector
from assignment2.inputs import Settings, Vectors, looked_up
from assignment2.probing import Probe, sample
from assignment2.recipe import Recipe
from assignment2.tagger import cached_tagger
from assignment2.text_parser import TextParser
from assignment2.training import train_parser
from assignment2.trees import tree_fault
from assignment2.vectors import train_vectors
from assignment2.words_parser import train_words_parser
from benchmarks.common import model_answers, model_parser

TRAIN, DEV, TEST = (load_treebank("ewt", split) for split in ("train", "dev", "test"))
FEW, SEEDS = TRAIN[::6], range(int(os.environ.get("SEEDS", 5)))
CODE, ANSWERS = model_parser(), model_answers("5b_words")


@cache
def _encoder() -> Encoder:
    return Encoder(os.environ.get("ENCODER", ANSWERS.ENCODER), fetch=True)


@cache
def _in_context() -> Vectors:
    return _encoder().vectors(TRAIN + DEV, ANSWERS.pool_pieces)


def _uas(parsed: Sequence[Sentence]) -> float:
    return attachment_scores(DEV, parsed).uas


def _report(run: Callable[[int], dict[str, float]]) -> None:
    rows = [run(seed) for seed in SEEDS]
    for name in rows[0]:
        own = np.array([row[name] for row in rows], float)
        print(f"  {name}: mean {own.mean():.2f}; by seed {own.round(2)}", flush=True)


def whole() -> None:
    """Train and score the parser that `assignment2 parse` uses, on all the trees."""
    started, vectors = time.process_time(), _in_context()
    print(f"  {_encoder().name}: its vectors took {time.process_time() - started:.0f} s")
    for_test = _encoder().vectors(TEST, ANSWERS.pool_pieces)

    def run(seed: int) -> dict[str, float]:
        started = time.process_time()
        parser = train_words_parser(CODE, TRAIN, vectors, Settings(seed=seed))
        found = {"training s": time.process_time() - started}
        for split, gold, own in (("dev", DEV, vectors), ("test", TEST, for_test)):
            scores = attachment_scores(gold, parser.parse(gold, own))
            found |= {f"{split} UAS": scores.uas, f"{split} LAS": scores.las}
        reader = TextParser.of(parser, TRAIN, _encoder(), ANSWERS.pool_pieces)
        (moscow,) = reader.read("Moscow sent troops into Afghanistan.")
        return found | {"the Moscow sentence is right": moscow.heads == [2, 0, 2, 5, 2, 2]}

    _report(run)


def tags() -> None:
    """Score notebook 4's parser with gold tags, with predicted tags, and with tags but no words."""
    predicted = cached_tagger(TRAIN).tag(DEV)
    x_train, x_dev = ([replace(s, words=["x"] * len(s)) for s in split] for split in (TRAIN, DEV))

    def run(seed: int) -> dict[str, float]:
        parser, wordless = (
            train_parser(CODE, own, Recipe(seed=seed), progress=False)[0]
            for own in (TRAIN, x_train)
        )
        return {
            "gold tags": _uas(parser.parse(DEV)),
            "predicted tags": _uas(parser.parse(predicted)),
            "every word is x": _uas(wordless.parse(x_dev)),
        }

    _report(run)


def kinds() -> None:
    """Score each kind of vector, and the model answer's experiment, on a sixth of the trees."""
    one = model_answers("1_word2vec")
    word2vec = train_vectors(TRAIN, one.skip_gram, one.negative_sampling, 40, 2000)
    sources = {
        "learned": None,
        "word2vec": looked_up(TRAIN + DEV, word2vec),
        "no context": _encoder().vectors(FEW + DEV, ANSWERS.pool_pieces, [0]),
        "in context": _in_context(),
    }

    def trained(vectors: Vectors | None, **changes: Any) -> float:
        parser = train_words_parser(CODE, FEW, vectors, Settings(**changes))
        return _uas(parser.parse(DEV, vectors))

    def run(seed: int) -> dict[str, float]:
        found = {name: trained(vectors, seed=seed) for name, vectors in sources.items()}
        bare = trained(_in_context(), seed=seed, dropout=0, vector_dropout=0)
        return found | {"in context, with no dropout": bare}

    _report(run)


def heads() -> None:
    """Score head selection, trained on a sixth of the trees."""

    def run(seed: int) -> dict[str, float]:
        code, vectors = (ANSWERS.head_scores, ANSWERS.head_loss), _in_context()
        selector = train_head_selector(*code, FEW, vectors, Settings(seed=seed))
        alone = selector.parse(DEV, vectors)
        return {
            "each word alone": _uas(alone),
            "% that are not trees": 100
            * np.mean([bool(tree_fault(s.heads)) for s in alone]).item(),
            "the best tree": _uas(selector.parse(DEV, vectors, as_trees=True)),
        }

    _report(run)


def probe() -> None:
    """Run notebook 6's probe on some layers.

    A seed draws the random weights and the control task.
    """
    six, fitting = model_answers("6_probe"), sample(TRAIN, 1500)
    real, distance = (
        fitting + sample(DEV, 600),
        Probe(six.tree_distances, six.distance_probe, six.distance_loss),
    )

    def run(seed: int) -> dict[str, float]:
        made_up = six.control_trees([s.words for s in real], seed)
        control = [replace(s, heads=heads) for s, heads in zip(real, made_up, strict=True)]
        found, layers = {}, (0, 3, 6)
        for name, encoder in (("trained", _encoder()), ("untrained", _encoder().untrained(seed))):
            each = encoder.each_layer(real, first_piece, layers)
            for layer, vectors in zip(layers, map(list, each), strict=True):
                for task, own in (("real trees", real), ("control task", control)):
                    predicted = distance.fit_and_predict(own[: len(fitting)], vectors, rank=64)
                    uuas = 100 * six.uuas(predicted, own[len(fitting) :])
                    found[f"{name}, layer {layer}, {task}"] = uuas
        return found

    _report(run)


def peer() -> None:
    """Train and score spaCy's parser, for comparison."""
    from benchmarks.spacy_peer import measure

    measure(TRAIN, {"dev": DEV, "test": TEST})


if __name__ == "__main__":
    for part in (whole, tags, kinds, heads, probe, peer):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"{part.__name__}:", flush=True)
            part()
