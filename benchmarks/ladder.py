"""Measure each rung from the textbook recipe to ours, and write data/ladder.json."""

import json
from dataclasses import replace
from statistics import mean

from assignment2 import attachment_scores, load_treebank
from assignment2.datasets import title
from assignment2.installation import DATA
from assignment2.recipe import ladder
from assignment2.training import train_parser
from benchmarks.common import model_parser

SEEDS = 2


def main() -> None:
    code, train, dev = model_parser(), load_treebank("ewt", "train"), load_treebank("ewt", "dev")
    rungs = []
    for name, recipe in ladder().items():
        recipes = [replace(recipe, seed=seed) for seed in range(SEEDS)]
        parsers = [train_parser(code, train, each, progress=False)[0] for each in recipes]
        uas = mean(attachment_scores(dev, parser.parse(dev)).uas for parser in parsers)
        rungs.append({"name": name, "uas": round(uas, 2)})
        print(rungs[-1], flush=True)
    measured = {"format": 1, "treebank": title("ewt"), "seeds": SEEDS, "rungs": rungs}
    (DATA / "ladder.json").write_text(json.dumps(measured, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
