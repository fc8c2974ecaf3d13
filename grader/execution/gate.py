"""Scoring the gate and the challenge, outside the kernel, from the trees that their cells wrote."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from assignment2.attachment_errors import profile
from assignment2.checks.core import Kind
from assignment2.exceptions import BadInput
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.running.outcomes import Outcome
from assignment2.scoring import attachment_scores, read_aligned
from assignment2.treebank import Sentence
from grader.execution.results import NotebookResult

_NO_TREES = (BadInput, FileNotFoundError, PermissionError)
_NEAR_MISS = 0.5
#: Honest parsers score within about 1.5 of each other on dev and test; training on dev adds more.
_SUSPICIOUS_GAP = 3.0


def predictions(folder: Path, split: str) -> Path:
    """Return the path to which a notebook writes its predicted trees for a split."""
    return folder / f"{split}.predicted.conllu"


def _trees(gold: Path, predicted: Path) -> tuple[list[Sentence], list[Sentence]] | None:
    """Return the gold and the predicted trees, or None if the predictions cannot be read.

    The file is first hard-linked outside the kernel's folder, so that the kernel cannot swap it for
    a link to the gold trees.
    """
    with TemporaryDirectory(dir=predicted.parents[1]) as folder, suppress(*_NO_TREES):
        os.link(predicted, ours := Path(folder, predicted.name), follow_symlinks=False)
        if not ours.is_symlink() and ours.is_file():
            return read_aligned(gold, ours)
    return None


def _if_trained_on_dev(code: str, dev: float, test: float) -> list[ReviewFlag]:
    reason = flag(code, dev_uas=f"{dev:.2f}", test_uas=f"{test:.2f}")
    return [reason] if dev - test > _SUSPICIOUS_GAP else []


def judge_gate(
    outcome: Outcome, gold: dict[str, Path], folder: Path, gate: float, result: NotebookResult
) -> Outcome:
    """Return the gate's outcome: full points if its test passed and dev UAS reaches `gate`, or 0.

    The scores and any review flags go into `result`.
    """
    trees = [_trees(gold[split], predictions(folder, split)) for split in ("dev", "test")]
    dev, test = (attachment_scores(*pair).uas if pair else None for pair in trees)
    result.dev_uas, result.test_uas = dev, test
    result.profile = profile(*trees[0]) if trees[0] else None
    if dev is None or test is None:
        if outcome.share == 1:
            return Outcome(0, (Kind.NOT_TREES,), "✗ gate: the output is not one tree a sentence.")
        return replace(outcome, share=0)
    result.review += _if_trained_on_dev("trained-on-dev", dev, test)
    if dev >= gate:
        return outcome if outcome.share == 1 else replace(outcome, share=0)
    shown = min(dev, gate - 0.01)  # 87.998 must not read as 88.00
    if gate - dev < _NEAR_MISS:
        figures = {"dev_uas": f"{shown:.2f}", "gate": f"{gate:g}", "margin": _NEAR_MISS}
        result.review.append(flag("gate-near-miss", **figures))
    return Outcome(
        0, (Kind.BELOW_GATE,), f"✗ gate: dev UAS is {shown:.2f}, and the gate is {gate:g}."
    )


def judge_challenge(
    outcome: Outcome,
    gold: dict[str, Path],
    folder: Path,
    bands: Sequence[float],
    result: NotebookResult,
) -> Outcome:
    """Return the challenge's outcome: an equal share for each band that the test UAS reaches.

    The UAS and any review flags go into `result`.
    """
    if outcome.share < 1:
        return replace(outcome, share=0)
    dev, test = (_trees(gold[s], predictions(folder, f"challenge_{s}")) for s in ("dev", "test"))
    if not dev or not test:
        return Outcome(0, (Kind.NOT_TREES,), "✗ challenge: there are no trees to score.")
    result.challenge_uas = uas = attachment_scores(*test).uas
    dev_uas = attachment_scores(*dev).uas
    result.review += _if_trained_on_dev("challenge-trained-on-dev", dev_uas, uas)
    if not (above := [band for band in bands if uas < band]):
        return Outcome(1.0)
    shown = min(uas, above[0] - 0.01)
    said = f"✗ challenge: test UAS is {shown:.2f}, and the next band starts at {above[0]:g}."
    return Outcome(1 - len(above) / len(bands), (Kind.BELOW_BAND,), said, is_hidden=True)
