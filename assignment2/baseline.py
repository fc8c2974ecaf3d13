"""A weak parser that needs none of the student's code: counts of tag pairs, and Eisner's search."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from assignment2.progress import progress
from assignment2.treebank import Sentence, base_label

_DISTANCES = (-10, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 11)
_QUESTIONS = {"nsubj": "who?", "obj": "what, or whom?", "iobj": "to whom?"}
_QUESTIONS |= dict.fromkeys(("obl", "advmod", "advcl"), "where, when or how?")


def best_tree(scores: np.ndarray) -> list[int]:
    """Return the heads of the projective tree with the largest sum of scores[head, word].

    Index 0 is ROOT, and the tree has one root word. The algorithm is Eisner's (1996).
    """
    n = len(scores) - 1
    # [h, w] is the best span from its head h to w: closed at w, or ending in the arc h -> w.
    closed, opened = np.zeros((2, n, n))
    closed_at, opened_at = np.zeros((2, n, n), int)
    for width in range(1, n):
        i = np.arange(n - width)[:, None]
        j, k = i + width, i + np.arange(width)
        halves = closed[i, k] + closed[j, k + 1]
        for head, word, middle in ((i, j, k + 1), (j, i, k)):
            opened[head, word] = halves.max(1, keepdims=True) + scores[head + 1, word + 1]
            opened_at[head, word] = i + halves.argmax(1, keepdims=True)
            whole = opened[head, middle] + closed[middle, word]
            closed[head, word] = whole.max(1, keepdims=True)
            closed_at[head, word] = middle[:, :1] + whole.argmax(1, keepdims=True)
    root = int(np.argmax(scores[0, 1:] + closed[:, 0] + closed[:, -1]))
    heads, spans = [0] * n, [(root, 0), (root, n - 1)]
    while spans:
        top, end = spans.pop()
        if top != end:
            child = int(closed_at[top, end])
            heads[child], split = top + 1, int(opened_at[top, child])
            spans += [(child, end), (min(top, child), split), (max(top, child), split + 1)]
    return heads


def baseline_parse(train: Sequence[Sentence], sentences: Sequence[Sentence]) -> list[Sentence]:
    """Parse `sentences` from their UPOS tags alone.

    An arc is scored by how often two such tags, that far apart, are joined in `train`.
    """
    number = {tag: i for i, tag in enumerate(sorted({t for s in train for t in s.upos}), 2)}
    shape = (len(number) + 2, len(number) + 2, len(_DISTANCES) + 1)

    def pairs(s: Sentence) -> np.ndarray:
        tags = np.array([0, *(number.get(tag, 1) for tag in s.upos)])
        places = np.arange(len(tags))
        distance = np.searchsorted(_DISTANCES, places - places[:, None], side="right")
        return np.asarray(np.ravel_multi_index((tags[:, None], tags, distance), shape))

    seen, joined = np.zeros((2, np.prod(shape)))
    labels: Counter[tuple[int, str]] = Counter()
    for s in progress(train, "counting"):
        kinds = pairs(s)
        arcs = kinds[s.heads, range(1, len(s) + 1)]
        np.add.at(seen, kinds, 1)
        np.add.at(joined, arcs, 1)
        labels.update(zip(arcs.tolist(), map(base_label, s.labels), strict=True))
    score = np.log((joined + 0.01) / (seen + 1))
    commonest = {kind: label for (kind, label), _ in reversed(labels.most_common())}

    parsed = []
    for s in progress(sentences, "parsing"):
        kinds = pairs(s)
        heads = best_tree(score[kinds])
        names = [commonest.get(kinds[head, word], "dep") for word, head in enumerate(heads, 1)]
        parsed.append(replace(s, heads=heads, labels=names))
    return parsed


def who_did_what(tree: Sentence) -> str:
    """List the root and each verb, with the phrase that hangs from each of its dependents."""

    def under(top: int) -> list[int]:
        below = (word for word, head in enumerate(tree.heads, 1) if head == top)
        return sorted([top, *(each for word in below for each in under(word))])

    lines = []
    for verb, (spelling, tag) in enumerate(zip(tree.words, tree.upos, strict=True), 1):
        if tag == "VERB" or not tree.heads[verb - 1]:
            lines.append(spelling)
            for word, (head, label) in enumerate(zip(tree.heads, tree.labels, strict=True), 1):
                if head == verb and label in _QUESTIONS:
                    phrase = " ".join(tree.words[each - 1] for each in under(word))
                    lines.append(f"  {_QUESTIONS[label]:22}{phrase}")
    return "\n".join(lines)
