"""Measure dev UAS with some of the recipe's features taken out, and with others put in."""

from dataclasses import replace
from statistics import mean

from assignment2 import attachment_scores, load_treebank
from assignment2.recipe import CHILDREN, CORE, SIZES, SLOTS, Recipe, without
from assignment2.training import train_parser
from benchmarks.common import model_parser

SEEDS = 5
OFFERED = {"word_slots": CORE, "tag_slots": SLOTS, "label_slots": CHILDREN, "count_slots": SIZES}


def main() -> None:
    code, train, dev = model_parser(), load_treebank("ewt", "train"), load_treebank("ewt", "dev")
    recipes = {"the recipe": Recipe()}
    for rung in ("labelled arcs", "better-placed tags", "counts and distance"):
        recipes[f"without {rung}"] = without(rung)
    for kind, offered in OFFERED.items():
        ours = getattr(Recipe(), kind)
        more = tuple(slot for slot in offered if slot not in ours)
        recipes[f"with {len(more)} more {kind}"] = replace(Recipe(), **{kind: ours + more})
    for name, recipe in recipes.items():
        scores = []
        for seed in range(SEEDS):
            parser, _ = train_parser(code, train, replace(recipe, seed=seed), progress=False)
            scores.append(attachment_scores(dev, parser.parse(dev)).uas)
        print(
            f"{name}: mean {mean(scores):.2f}, {min(scores):.2f} to {max(scores):.2f}", flush=True
        )


if __name__ == "__main__":
    main()
