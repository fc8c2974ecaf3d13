"""Converting a course's own treebank from its published folder to one file for each split.

The instructor and the students both use this module, so they get the same dev set.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from assignment2.datasets import SPLITS, file_name, files_of_split
from assignment2.exceptions import BadInput, read_text
from assignment2.treebank import Sentence, read_treebank

_PART = re.compile(r"([-_. ]*(part[-_. ]*)?([a-z]{1,2}|\d+)(?![a-z\d]))+")
_ADVICE = {
    "train": "Some treebanks are published for testing only, and cannot train a parser.",
    "test": "Grading scores trees that students do not have. Move some to a file of that name.",
}


def blank_share(sentences: Sequence[Sentence]) -> float:
    """Return the share of the words that are `_`."""
    return sum(s.words.count("_") for s in sentences) / sum(map(len, sentences))


def _parts(folder: Path, split: str) -> list[Path]:
    """Return the files that make up one split.

    There may be several only if their names differ just in a label after `split`, as in train-a and
    train-b.
    """
    paths = files_of_split(folder, split)
    names = [path.stem.lower().rpartition(split) for path in paths]
    starts = {start for start, _, _ in names}
    are_parts = len(starts) == 1 and all(_PART.fullmatch(label) for _, _, label in names)
    if len(paths) > 1 and not are_parts:
        raise BadInput(
            f"{folder}: {', '.join(path.name for path in paths)} all have `{split}` in their "
            f"names. Leave one, or if they are parts, call them {split}-a, {split}-b and so on."
        )
    return paths


def _sentences(paths: Sequence[Path]) -> list[str]:
    """Return the CoNLL-U text of each sentence in these files, with its comments."""
    read = [sentence for path in paths for sentence in read_treebank(path)]
    if read and (share := blank_share(read)) > 0.5:
        raise BadInput(
            f"{paths[0]}: {share:.0%} of the words are `_`. A treebank whose text is licensed is "
            "published like this. Its README says how to put the words back."
        )
    text = "\n\n".join(map(read_text, paths))
    return [block for block in re.split(r"\n\s*\n", f"\n\n{text}\n\n") if block]


def import_treebank(
    name: str, folder: Path, required: Sequence[str], destination: Path
) -> list[str]:
    """Check a folder's splits, and then write them to `destination` under their standard names.

    Return a message for each change: parts that were joined, or a dev set that was cut from train.
    """
    parts = {split: _parts(folder, split) for split in SPLITS}
    for split in _ADVICE:
        if split in required and not parts[split]:
            said = f"expected a .conllu file with `{split}` in its name, found none"
            raise BadInput(f"{folder}: {said}. {_ADVICE[split]}")
    splits = {split: _sentences(paths) for split, paths in parts.items()}
    changes = [
        f"The {split} set is {', '.join(path.name for path in paths)}, joined."
        for split, paths in parts.items()
        if len(paths) > 1
    ]
    if not splits["dev"]:
        # The end, not every tenth sentence: a dev set from the same documents would be too easy.
        if not (count := len(splits["train"]) // 10):
            raise BadInput(f"{folder}: no `dev` file, and too few sentences to spare any for one.")
        splits["train"], splits["dev"] = splits["train"][:-count], splits["train"][-count:]
        changes.append(f"There is no dev file, so the last {count} training sentences are dev.")
    destination.mkdir(parents=True, exist_ok=True)
    for split, sentences in splits.items():
        if sentences:
            text = "".join(f"{lines}\n\n" for lines in sentences)
            (destination / file_name(name, split)).write_bytes(text.encode())
    return changes
