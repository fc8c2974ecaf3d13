"""Choosing the training examples for the next epoch. Most are easy, and soon teach nothing."""

import numpy as np
import torch

from assignment2.recipe import Recipe


def _alike(keys: np.ndarray) -> np.ndarray:
    """Return, for each key, how many times it occurs."""
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[which]


def first_chances(recipe: Recipe, tags: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Return each example's chance of being in the first epoch.

    The chance is low where the tags of s1, s2 and b1 nearly always mean this move. `tags` is the
    tag group's ids, and `moves` has 0, 1 or 2 for shift, left and right.
    """
    tags = tags[:, [slot in ("s1", "s2", "b1") for slot in recipe.tag_slots]]
    same_tags = tags @ (tags.max(initial=0) + 1) ** np.arange(tags.shape[1], dtype=np.int64)
    p = _alike(3 * same_tags + moves) / (_alike(same_tags) + 1)  # rare tags give little away
    return np.asarray((5 * (1 - p)).clip(0.15, 1), np.float32)


def later_chances(recipe: Recipe, logits: torch.Tensor, moves: np.ndarray) -> np.ndarray:
    """Return each example's chance of being in the next epoch.

    The chance is low where the network has just been sure of the right move, whatever its label.
    """
    by_class = logits.detach().softmax(dim=1).numpy()
    by_move = np.add.reduceat(by_class, [0, 1, 1 + by_class.shape[1] // 2], axis=1)
    surest = 1 - 0.75 * recipe.smoothing  # about what a smoothed target gives a move
    return np.asarray((6 * (surest - by_move[np.arange(len(moves)), moves])).clip(0.05, 1))
