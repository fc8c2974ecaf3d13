"""An answer to notebook 4's open challenge: parsers that read in both directions, and a vote.

Every voter is the assigned network, with the assigned moves and greedy search. Put this file
beside the finished notebooks and run `python challenge.py`, or `python challenge.py TREEBANK`.
"""

import sys
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from assignment2 import Sentence, attachment_scores, load_answers, load_treebank
from assignment2.baseline import best_tree
from assignment2.parsing import Parser, ParserCode
from assignment2.recipe import CORE, Recipe
from assignment2.training import train_parser

VOTERS = 8
RECIPE = Recipe(word_slots=CORE, word_size=32, hidden=320, dropout=0.2, lr=7e-3, epochs=5)


def mirror(s: Sentence) -> Sentence:
    """The same tree with its words in reverse order."""
    heads = [head and len(s) + 1 - head for head in s.heads]
    words, labels, upos, xpos, feats = (
        c[::-1] for c in (s.words, s.labels, s.upos, s.xpos, s.feats)
    )
    return Sentence(words, heads[::-1], labels, upos, xpos, feats)


def train_voters(
    code: ParserCode, train: Sequence[Sentence], progress: bool = True
) -> list[Parser]:
    """The odd ones read from right to left, and so make different mistakes."""
    both = [train, [mirror(s) for s in train]]
    return [
        train_parser(code, both[i % 2], replace(RECIPE, seed=i), progress=progress)[0]
        for i in range(VOTERS)
    ]


def vote(voters: Sequence[Parser], sentences: Sequence[Sentence]) -> list[Sentence]:
    """For each sentence, the tree whose arcs have the most votes in all."""
    mirrored = [mirror(s) for s in sentences]
    opinions = [
        [mirror(s) for s in voter.parse(mirrored)] if i % 2 else voter.parse(sentences)
        for i, voter in enumerate(voters)
    ]
    elected = []
    for trees in zip(*opinions, strict=True):
        n = len(trees[0])
        votes = np.zeros((n + 1, n + 1))
        for tree in trees:
            votes[tree.heads, range(1, n + 1)] += 1
        heads, labels = best_tree(votes), []
        for i, head in enumerate(heads):
            proposed = [tree.labels[i] for tree in trees if tree.heads[i] == head] or ["dep"]
            labels.append(max(proposed, key=proposed.count))
        elected.append(replace(trees[0], heads=heads, labels=labels))
    return elected


def main(treebank: str = "ewt") -> None:
    code, dev = load_answers("4_parser.ipynb").parser_code(), load_treebank(treebank, "dev")
    scores = attachment_scores(dev, vote(train_voters(code, load_treebank(treebank, "train")), dev))
    print(f"dev UAS {scores.uas:.2f}, LAS {scores.las:.2f}, with gold tags")


if __name__ == "__main__":
    main(*sys.argv[1:])
