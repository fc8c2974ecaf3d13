"""Fitting and scoring probes with the student's functions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import pad

from assignment2.checks.blame import checking_answers_on_error
from assignment2.progress import progress
from assignment2.threads import torch_threads
from assignment2.treebank import Sentence

Function = Callable[..., Any]
_BATCH, _LONGEST = 20, 50


def spearman(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return Spearman's correlation along the last axis, or nan where either side is constant."""
    values = np.stack([a, b]).astype(float)
    # The count of smaller values, less that of larger ones, is twice a rank less the mean rank.
    # SciPy's rankdata would add a second of importing to the grading of every submission.
    x, y = np.sign(values[..., None] - values[..., None, :]).sum(axis=-1)
    with np.errstate(invalid="ignore"):
        return np.asarray((x * y).sum(-1) / np.sqrt((x * x).sum(-1) * (y * y).sum(-1)))


def sample(sentences: Sequence[Sentence], count: int) -> list[Sentence]:
    """Return up to `count` sentences of 2 to 50 words, spread evenly through a treebank."""
    usable = [s for s in sentences if 1 < len(s) <= _LONGEST]
    return [usable[i] for i in np.linspace(0, len(usable) - 1, min(count, len(usable)), dtype=int)]


def linear_baseline(sentences: Sequence[Sentence]) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return each sentence's distances and depths, as if its tree were a left-to-right chain."""
    depths = [np.arange(len(s)) for s in sentences]
    return [abs(depth[:, None] - depth) for depth in depths], depths


def _stack(items: Sequence[torch.Tensor]) -> torch.Tensor:
    """Pad every axis with zeros to the largest size that it has, and stack."""
    sizes = np.max([item.shape for item in items], axis=0)
    widths = [[n for gap in (sizes - item.shape)[::-1] for n in (0, int(gap))] for item in items]
    return torch.stack([pad(item, width) for item, width in zip(items, widths, strict=True)])


@dataclass(frozen=True)
class Probe:
    """The student's three functions for one kind of probe: distance or depth."""

    gold: Function
    probe: Function
    loss: Function

    @property
    def answers(self) -> dict[str, Function]:
        """The three functions, keyed by the names of their exercises."""
        return {getattr(f, "__name__", ""): f for f in (self.gold, self.probe, self.loss)}

    def try_out(self) -> None:
        """Run the three functions on one word, so that an unwritten one is found at once."""
        with checking_answers_on_error(**self.answers):
            gold = torch.tensor(np.array([self.gold([0])], "f"))
            self.loss(self.probe(torch.ones(1, 1), torch.ones(1, 1, 1)), gold, torch.tensor([1]))

    def fit_and_predict(
        self,
        train: Sequence[Sentence],
        vectors: Sequence[torch.Tensor],
        rank: int = 128,
        epochs: int = 5,
    ) -> list[np.ndarray]:
        """Fit the probe's matrix B on `train`, and return its predictions for other sentences.

        `vectors` has a tensor for each sentence of `train`, and then one for each sentence to
        predict.
        """
        with checking_answers_on_error(**self.answers), torch_threads():
            return self._fit_and_predict(train, vectors, rank, epochs)

    def _fit_and_predict(
        self, train: Sequence[Sentence], vectors: Sequence[torch.Tensor], rank: int, epochs: int
    ) -> list[np.ndarray]:
        torch.manual_seed(0)
        # Standardised, because unscaled activations make training diverge.
        spread, mean = torch.std_mean(torch.cat(list(vectors[: len(train)])), dim=0)
        spread = spread + 0.01 * spread.mean() + 1e-8

        def batches(rows: Sequence[int]) -> list[tuple[Sequence[int], torch.Tensor]]:
            rows = sorted(rows, key=lambda i: len(vectors[i]))  # like lengths need little padding
            groups = [rows[i : i + _BATCH] for i in range(0, len(rows), _BATCH)]
            return [(g, _stack([(vectors[i] - mean) / spread for i in g])) for g in groups]

        examples = [
            (
                H,
                _stack([torch.tensor(np.array(self.gold(train[i].heads), "f")) for i in rows]),
                torch.tensor([len(train[i]) for i in rows]),
            )
            for rows, H in batches(range(len(train)))
        ]
        B = (torch.randn(rank, len(mean)) / (rank * len(mean)) ** 0.5).requires_grad_()
        optimizer = torch.optim.Adam([B], fused=True)
        order = torch.cat([torch.randperm(len(examples)) for _ in range(epochs)]).tolist()
        peak = 0.25 / (len(mean) ** 0.5 * (rank + 16) ** 0.5)
        for step, i in enumerate(progress(order, "fitting a probe")):
            H, gold, lengths = examples[i]
            optimizer.param_groups[0]["lr"] = peak * (1 - step / len(order))
            optimizer.zero_grad()
            self.loss(self.probe(B, H), gold, lengths).backward()
            optimizer.step()

        predicted = {}
        with torch.no_grad():
            for rows, H in batches(range(len(train), len(vectors))):
                for i, padded in zip(rows, self.probe(B, H).numpy(), strict=True):
                    predicted[i] = padded[(slice(len(vectors[i])),) * padded.ndim].copy()
        return [predicted[i] for i in sorted(predicted)]
