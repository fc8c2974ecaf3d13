"""UAS and LAS as the CoNLL 2018 scorer computes them: every word counts, punctuation too."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.treebank import Sentence, base_label, read_treebank


@dataclass(frozen=True)
class Scores:
    """UAS and LAS as unrounded percentages, and the number of words that were scored."""

    uas: float
    las: float
    words: int


def attachment_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> Scores:
    """Return the UAS and LAS of predicted trees. LAS ignores a label's subtype."""
    words = heads = labels = 0
    for g, p in zip(gold, predicted, strict=True):
        words += len(g)
        arcs = zip(g.heads, p.heads, g.labels, p.labels, strict=True)
        for gold_head, head, gold_label, label in arcs:
            heads += head == gold_head
            labels += head == gold_head and base_label(label) == base_label(gold_label)
    return Scores(100 * heads / words, 100 * labels / words, words)


def read_aligned(gold_path: Path, predicted_path: Path) -> tuple[list[Sentence], list[Sentence]]:
    """Read two files that must have the same words in the same sentences."""
    gold, predicted = read_treebank(gold_path), read_treebank(predicted_path)
    for number, (g, p) in enumerate(zip(gold, predicted, strict=False), 1):
        if g.words == p.words:
            continue
        differing = [i for i, (a, b) in enumerate(zip(g.words, p.words, strict=False)) if a != b]
        i = differing[0] if differing else 0
        cause = f"sentence {number} has {len(p)} words, not {len(g)}"
        if differing:
            cause = f"the word is {p.words[i]!r}, not {g.words[i]!r}"
        in_gold = f"{gold_path}, line {g.lines[i]}"
        raise BadInput(f"{predicted_path}, line {p.lines[i]}: {cause} as in {in_gold}")
    if len(gold) != len(predicted):
        path = gold_path if len(gold) > len(predicted) else predicted_path
        line = max(gold, predicted, key=len)[min(len(gold), len(predicted))].lines[0]
        raise BadInput(
            f"{path}, line {line}: this sentence has no partner: {gold_path} has {len(gold)} "
            f"sentences and {predicted_path} has {len(predicted)}"
        )
    return gold, predicted
