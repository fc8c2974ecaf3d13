"""Measure the UAS that unseen tags cost, on any treebank: python -m benchmarks.languages FOLDER"""

import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from assignment2 import Sentence, attachment_scores, read_treebank
from assignment2.datasets import splits_in
from assignment2.recipe import Recipe
from benchmarks.common import model_parser


def respelled(
    sentences: Sequence[Sentence], column: str, spell: Callable[[str], str], share: float = 0.5
) -> list[Sentence]:
    """Return the sentences with `spell` applied to this column, for a random share of the words."""
    draw = random.Random(0).random

    def changed(s: Sentence) -> dict[str, Any]:
        return {column: [spell(value) if draw() < share else value for value in getattr(s, column)]}

    return [replace(s, **changed(s)) for s in sentences]


def unseen_tags(folder: Path) -> dict[str, float]:
    """Return the dev UAS on a treebank as it is, and with its tags changed in several ways."""
    from assignment2.training import train_parser
    from grader.authoring.calibrate import epochs_for_size

    files, code = splits_in(folder, ["train", "dev"]), model_parser()
    train, dev = read_treebank(files["train"]), read_treebank(files["dev"])
    recipe = replace(Recipe(), epochs=epochs_for_size(sum(map(len, train))))
    parser, _ = train_parser(code, train, recipe, progress=False)
    parsed = {
        "as it is": parser.parse(dev),
        "half of dev's XPOS respelled": parser.parse(respelled(dev, "xpos", "{}x".format)),
        "half of dev's FEATS extended": parser.parse(respelled(dev, "feats", "{}|New=Yes".format)),
    }
    number = random.Random(0).randrange
    spellings: dict[str, Callable[[str], str]] = {
        "each XPOS split into 1,000": lambda tag: f"{tag}{number(1000)}",
        "no XPOS": lambda tag: "_",
    }
    for name, spell in spellings.items():
        parser, _ = train_parser(code, respelled(train, "xpos", spell, 1), recipe, progress=False)
        parsed[name] = parser.parse(respelled(dev, "xpos", spell, 1))
    return {name: attachment_scores(dev, trees).uas for name, trees in parsed.items()}


if __name__ == "__main__":
    for name, uas in unseen_tags(Path(sys.argv[1])).items():
        print(f"{name}: dev UAS {uas:.2f}")
