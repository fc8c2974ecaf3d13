"""Word vectors for notebook 6 to probe: a parser's hidden states, and the controls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from assignment2.parsing import Parser
from assignment2.progress import progress, progress_bar
from assignment2.threads import torch_threads
from assignment2.transitions import Configuration
from assignment2.treebank import Sentence

Vectors = list[torch.Tensor]


@torch_threads()
@torch.no_grad()
def parser_vectors(
    parser: Parser, sentences: Sequence[Sentence], trained: bool = True
) -> dict[str, Vectors]:
    """Parse the sentences, and return each word's hidden states, collected in four ways.

    Each way has an (n, m) tensor for each sentence. "shifted" and "attached" are the states at
    those moves. "top" is the mean while the word is s1, and "top two" while it is s1 or s2.

    With trained=False the moves are still the trained parser's, but a network with fresh random
    weights gives the states.
    """
    fresh = replace(parser.recipe, seed=parser.recipe.seed + 1)
    reader = parser if trained else Parser.untrained(parser.code, fresh, parser.vocabulary)
    reader.network.eval()
    lengths = [len(s) for s in sentences]
    before = (np.cumsum(lengths) - lengths).tolist()
    # Row 0 collects what belongs to ROOT or to no word.
    shifted, attached, top, top_two = torch.zeros(4, sum(lengths) + 1, parser.recipe.hidden)
    as_s1, as_s2 = torch.zeros(2, sum(lengths) + 1, 1)

    def observe(batch: list[Configuration], ids: list[torch.Tensor], scores: Any) -> None:
        h = reader.network.hidden_state(ids)
        places = [[c.buffer[0] if c.buffer else 0, *[0, *c.stack[-2:]][-2:]] for c in batch]
        words = torch.tensor(places)
        offsets = torch.tensor([[before[c.sentence]] for c in batch])
        b1, s2, s1 = ((words + offsets) * (words > 0)).T
        # A word is last b1 as it is shifted, and last s1 or s2 as it is attached.
        shifted[b1] = attached[s2] = attached[s1] = h
        top[s1] += h
        top_two[s2] += h
        as_s1[s1] += 1
        as_s2[s2] += 1
        bar.update(sum(len(c.stack) == 2 and not c.buffer for c in batch))

    with progress_bar("reading hidden states", total=len(sentences)) as bar:
        parser.parse(sentences, observe)
    top_two = (top_two + top) / (as_s1 + as_s2).clamp(min=1)
    top /= as_s1.clamp(min=1)
    ways = {"shifted": shifted, "attached": attached, "top": top, "top two": top_two}
    return {way: list(states[1:].split(lengths)) for way, states in ways.items()}


def side_by_side(ways: dict[str, Vectors]) -> Vectors:
    """Concatenate each word's vectors."""
    return [torch.cat(parts, dim=1) for parts in zip(*ways.values(), strict=True)]


def embeddings(parser: Parser, sentences: Sequence[Sentence]) -> Vectors:
    """Return the parser's word and tag embeddings, which know nothing of context or position."""
    features = parser.features(sentences)
    words, tags = (table.detach() for table in parser.embedding_tables()[:2])
    rows = torch.cat([words[features.words], tags[features.tags]], dim=1)
    starts = features.roots + 1
    return [rows[start : start + len(s)] for start, s in zip(starts, sentences, strict=True)]


@torch_threads()
def decay0(vectors: Vectors) -> Vectors:
    """Replace each word's vector with a weighted average over its sentence (the DECAY0 control).

    The weights halve at every step away from the word.
    """
    mixed = []
    for x in vectors:
        places = torch.arange(len(x))
        weights = 0.5 ** (places - places[:, None]).abs()
        mixed.append(weights / weights.sum(dim=1, keepdim=True) @ x)
    return mixed


@torch_threads()
@torch.no_grad()
def proj0(vectors: Vectors, size: int = 192) -> Vectors:
    """Pass the vectors through a bidirectional LSTM with random weights (the PROJ0 control)."""
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(vectors[0].shape[1], size // 2, bidirectional=True)
    scale = torch.cat(vectors).std()
    return [lstm(x / scale)[0] for x in progress(vectors, "PROJ0")]
