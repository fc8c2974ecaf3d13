"""A small tagger, so that the parser can read text that nobody has tagged."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import torch
from torch import nn

from assignment2.installation import cache_folder
from assignment2.notebook.files import digest
from assignment2.progress import progress
from assignment2.threads import torch_threads
from assignment2.treebank import Sentence, sentence
from assignment2.writing import known_words, split_words

_EPOCHS, _BATCH, _SIZE = 3, 256, 64


def _clues(sentences: Iterable[Sentence]) -> Iterator[list[str]]:
    """Yield each word's features: its spelling, affixes and shape, and its neighbours."""
    for s in sentences:
        lower = ["<", "<", *(word.lower() for word in s.words), ">", ">"]
        for i, word in enumerate(s.words):
            far_left, left, own, right, far_right = lower[i : i + 5]
            shape = f"{word[0].isupper():d}{word.isupper():d}{word[0].isdigit():d}{'-' in word:d}"
            yield [
                *(f"w{own}", f"l{left}", f"r{right}", f"L{far_left}", f"R{far_right}"),
                *(f"1{own[-1:]}", f"2{own[-2:]}", f"3{own[-3:]}", f"4{own[-4:]}", f"p{own[:3]}"),
                *(f"<{left[-2:]}", f">{right[-2:]}", f"s{shape}{i == 0:d}"),
            ]


class Tagger:
    """A tagger that predicts UPOS, XPOS and FEATS together, from a word and its neighbours."""

    @torch_threads()
    def __init__(self, sentences: Sequence[Sentence]) -> None:
        torch.manual_seed(0)
        self._words = known_words([s.words for s in sentences])
        clues = list(_clues(progress(sentences, "reading")))
        counts = Counter(clue for row in clues for clue in row)
        self._numbers = {c: i for i, c in enumerate((c for c in counts if counts[c] > 1), 1)}
        tags = [tag for s in sentences for tag in zip(s.upos, s.xpos, s.feats, strict=True)]
        self._tags = sorted(set(tags))
        classes = {tag: i for i, tag in enumerate(self._tags)}
        x, y = self._encode(clues), torch.tensor([classes[tag] for tag in tags])

        table = nn.EmbeddingBag(len(self._numbers) + 1, _SIZE, mode="sum", sparse=True)
        nn.init.normal_(table.weight, std=0.02)
        output = nn.Linear(_SIZE, len(classes))
        self._network = nn.Sequential(table, nn.ReLU(), output)
        optimizers = [torch.optim.SGD(table.parameters()), torch.optim.Adam(output.parameters())]
        epochs = max(_EPOCHS, min(10, 200_000 // len(x)))
        batches = [rows for _ in range(epochs) for rows in torch.randperm(len(x)).split(_BATCH)]
        for step, rows in enumerate(progress(batches, "training a tagger")):
            known = x[rows] * (torch.rand(x[rows].shape) > 0.15)  # practice for unseen words
            nn.functional.cross_entropy(self._network(known), y[rows]).backward()
            for optimizer, peak in zip(optimizers, (8.0, 0.01), strict=True):
                optimizer.param_groups[0]["lr"] = peak * (1 - step / len(batches))
                optimizer.step()
                optimizer.zero_grad()

    def _encode(self, clues: Sequence[list[str]]) -> torch.Tensor:
        return torch.tensor([[self._numbers.get(clue, 0) for clue in row] for row in clues])

    @torch_threads()
    @torch.no_grad()
    def tag(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """Return the sentences with predicted tags in place of their own."""
        best = iter(self._network(self._encode(list(_clues(sentences)))).argmax(dim=1).tolist())
        tagged = []
        for s in sentences:
            upos, xpos, feats = zip(*(self._tags[next(best)] for _ in s.words), strict=True)
            tagged.append(replace(s, upos=list(upos), xpos=list(xpos), feats=list(feats)))
        return tagged

    def read(self, text: str | Sequence[str]) -> Sentence:
        """Tag a list of words, or text, which is first cut into words like the treebank's."""
        words = split_words(text, self._words) if isinstance(text, str) else text
        if not words:
            raise ValueError("type a sentence with at least one word")
        return self.tag([sentence(words, []).blind()])[0]


def cached_tagger(sentences: Sequence[Sentence]) -> Tagger:
    """Return a tagger trained on these sentences, from the user's cache folder if it is there.

    The tagger uses none of a student's code, so it needs training only once.
    """
    tagged = [(s.words, s.upos, s.xpos, s.feats) for s in sentences]
    key = digest(tagged, Path(__file__).read_text("utf-8"), torch.__version__)
    path = cache_folder() / f"tagger-{key[:16]}.pickle"
    with suppress(OSError, EOFError, pickle.UnpicklingError):
        return cast(Tagger, pickle.loads(path.read_bytes()))
    tagger = Tagger(sentences)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pickle.dumps(tagger))
    return tagger
