"""Finding, fetching and checking the treebanks. Only `download` uses the network."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from assignment2.exceptions import BadInput, read_text
from assignment2.installation import DATA, cache_folder, data_folders
from assignment2.treebank import Sentence, read_treebank

#: The treebanks that come with this package.
SHIPPED = ("ewt", "practice")
SPLITS = ("train", "dev", "test")


def manifest() -> dict[str, Any]:
    """Return EWT's title, address, licence and checksums."""
    return dict(json.loads(read_text(DATA / "ewt.json")))


def title(name: str) -> str:
    """Return the name to show for a treebank, beside a figure that was measured on it."""
    known = {"ewt": "UD English-EWT 2.16", "practice": "the synthetic practice treebank"}
    return known.get(name, f"the {name} treebank")


def file_name(name: str, split: str) -> str:
    return f"{'en_ewt-ud' if name == 'ewt' else name}-{split}.conllu"


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def treebank_file(name: str, split: str) -> Path:
    """Return the path of one split of a treebank, or raise BadInput.

    The search order is $ASSIGNMENT2_DATA, the shipped files, and then the user's cache.
    """
    wanted = file_name(name, split)
    for folder in data_folders(name):
        if (folder / wanted).is_file():
            return folder / wanted
    fetch = "" if name == "ewt" else f" --treebank {name} --from FOLDER"
    chosen = os.environ.get("ASSIGNMENT2_DATA")
    raise BadInput(
        f"{wanted} is not in {chosen or cache_folder()}. Run `assignment2 data{fetch}` in a "
        "terminal, or set ASSIGNMENT2_DATA to a folder that holds the file."
    )


def load_treebank(name: str, split: str) -> list[Sentence]:
    """Read the train, dev or test split of `ewt`, `practice` or a course's own treebank."""
    return read_treebank(treebank_file(name, split))


def verify(name: str, split: str, path: Path) -> None:
    """Raise BadInput if an EWT file has the wrong checksum, or another treebank's is malformed."""
    if name != "ewt":
        read_treebank(path)
    elif sha256(path) != manifest()["sha256"][file_name(name, split)]:
        raise BadInput(f"{path}: the checksum is not that of the {split} file of {title(name)}")


def files_of_split(folder: Path, split: str) -> list[Path]:
    """Return the .conllu files of a folder that have `split` in their names."""
    if not folder.is_dir():
        raise BadInput(f"{folder}: no such folder")
    files = [p for p in folder.glob("[!.]*") if p.suffix.lower() == ".conllu"]
    matches = [p for p in files if split in re.split(r"[^a-z]+", p.stem.lower())]
    return sorted(matches, key=lambda path: path.name.lower())


def splits_in(folder: Path, required: Sequence[str]) -> dict[str, Path]:
    """Return the file of each split in a folder.

    Raise BadInput if a split has several files, or if a `required` one has none.
    """
    found = {}
    for split in SPLITS:
        matches = files_of_split(folder, split)
        if len(matches) > 1 or (not matches and split in required):
            raise BadInput(
                f"{folder}: expected one .conllu file with `{split}` in its name, found "
                f"{', '.join(p.name for p in matches) or 'none'}"
            )
        if matches:
            found[split] = matches[0]
    return found


def copy_treebank(name: str, files: dict[str, Path], destination: Path) -> None:
    """Copy the splits under their standard names, once all of them have been verified."""
    for split, path in files.items():
        verify(name, split, path)
    destination.mkdir(parents=True, exist_ok=True)
    for split, path in files.items():
        target = destination / file_name(name, split)
        if path.resolve() != target.resolve():
            shutil.copyfile(path, target)


def download(url: str, destination: Path) -> None:
    """Fetch whichever EWT files are missing or damaged from the folder at `url`."""
    import pooch

    for name, checksum in manifest()["sha256"].items():
        address = f"{url.rstrip('/')}/{name}"
        try:
            pooch.retrieve(address, checksum, fname=name, path=destination, progressbar=True)
        except (OSError, ValueError) as error:
            raise BadInput(
                f"could not download {address}: {error}\n"
                "If you have the files, run `assignment2 data --from FOLDER`."
            ) from None


def complete_folder(name: str) -> Path | None:
    """Return the folder of a treebank if all three splits are found intact, and otherwise None."""
    try:
        for split in SPLITS:
            verify(name, split, treebank_file(name, split))
    except BadInput:
        return None
    return treebank_file(name, "test").parent
