"""A parser in which each word chooses its own head, using the student's scores and loss."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from assignment2.baseline import best_tree
from assignment2.checks.blame import checking_answers_on_error
from assignment2.inputs import Settings, Vectors, new_reader
from assignment2.progress import progress
from assignment2.threads import torch_threads
from assignment2.training import learning_rate, without_subnormals
from assignment2.treebank import Sentence, sentence

Function = Callable[..., Any]
_BATCH, _FARTHEST = 16, 10


class HeadSelector(nn.Module):
    """A network that scores every head for every word.

    Each word goes through a ReLU layer and then the student's `head_scores`. A learned preference
    for the offset from word to head is added.
    """

    def __init__(
        self,
        head_scores: Function,
        train: Sequence[Sentence],
        vectors: Vectors | None,
        settings: Settings,
    ) -> None:
        super().__init__()
        self.head_scores, self.p_drop = head_scores, settings.dropout
        self.reader = new_reader(train, vectors, settings.hidden)
        self.root = nn.Parameter(torch.rand(settings.hidden))
        self.W_q, self.W_k = (
            nn.Parameter(torch.randn(settings.hidden, settings.size) / settings.hidden**0.5)
            for _ in range(2)
        )
        self.by_offset = nn.Linear(settings.hidden, 2 * _FARTHEST + 2)

    def words(self, sentences: Sequence[Sentence], vectors: Any) -> torch.Tensor:
        """Return H, the words' padded vectors, of shape (b, n, d), with ROOT first."""
        rows = self.reader(self.reader.table(sentences, vectors)).relu()
        rows = F.dropout(rows, self.p_drop, self.training)
        padded = pad_sequence([*rows.split([*map(len, sentences)])], batch_first=True)
        return torch.cat([self.root.expand(len(sentences), 1, -1), padded], dim=1)

    def forward(self, sentences: Sequence[Sentence], vectors: Any) -> torch.Tensor:
        H, lengths = self.words(sentences, vectors), torch.tensor([*map(len, sentences)])
        places = torch.arange(H.shape[1])
        offsets = (places - places[:, None]).clamp(-_FARTHEST, _FARTHEST) + _FARTHEST
        offsets[:, 0] = 2 * _FARTHEST + 1  # the distance to ROOT means nothing
        liking = self.by_offset(H).gather(2, offsets.expand(len(H), -1, -1))
        return self.head_scores(H, self.W_q, self.W_k, lengths) + liking

    @torch_threads()
    @torch.no_grad()
    def probabilities(self, sentence: Sentence, vectors: Any = None) -> np.ndarray:
        """Return an (n, n + 1) array, whose row w - 1 has each head's probability for word w."""
        return np.asarray(self.eval()([sentence], vectors)[0, 1:].softmax(dim=1))

    def parse(
        self, sentences: Sequence[Sentence], vectors: Any = None, as_trees: bool = False
    ) -> list[Sentence]:
        """Give each word its likeliest head or, with `as_trees`, take the likeliest tree."""
        parsed = []
        for s in progress(sentences, "parsing"):
            p = self.probabilities(s, vectors)
            arcs = np.log(np.pad(p.T, ((0, 0), (1, 0))) + 1e-30)
            heads = best_tree(arcs) if as_trees else p.argmax(axis=1).tolist()
            parsed.append(sentence(s.words, heads))
        return parsed


def train_head_selector(
    head_scores: Function,
    head_loss: Function,
    sentences: Sequence[Sentence],
    vectors: Vectors | None,
    settings: Settings | None = None,
) -> HeadSelector:
    """Train a new HeadSelector with the student's `head_scores` and `head_loss`.

    Of `settings`, it reads size, hidden, dropout, lr, weight_decay, epochs and seed.
    """
    settings = settings or Settings()
    torch.manual_seed(settings.seed)
    rng, batches = np.random.default_rng(settings.seed), []
    for _ in range(settings.epochs):  # sentences of like length need little padding
        order = np.argsort([len(s) for s in sentences] * rng.uniform(1, 1.5, len(sentences)))
        epoch = np.split(order, range(_BATCH, len(order), _BATCH))
        batches += [[sentences[i] for i in epoch[b]] for b in rng.permutation(len(epoch))]

    blame = checking_answers_on_error(head_scores=head_scores, head_loss=head_loss)
    with blame, torch_threads(), without_subnormals():
        network = HeadSelector(head_scores, sentences, vectors, settings)
        optimizer = torch.optim.AdamW(
            network.parameters(), betas=(0.9, 0.95), weight_decay=settings.weight_decay, fused=True
        )
        for step, batch in enumerate(progress(batches, "training")):
            heads = pad_sequence([torch.tensor(s.heads) for s in batch], batch_first=True)
            loss = head_loss(network(batch, vectors), heads, torch.tensor([*map(len, batch)]))
            if not loss.isfinite():
                raise ValueError(f"the loss became {loss.item()}")
            optimizer.param_groups[0]["lr"] = settings.lr * learning_rate(
                (step + 0.5) / len(batches)
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
    return network
