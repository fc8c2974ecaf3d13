"""Google Colab: setting up a new runtime, and downloading the zip.

A notebook's first cell runs this file by its path, when the package cannot be imported yet.
"""

import os
import re
import shutil
import subprocess
import sys
import time
import tomllib
from importlib import import_module, invalidate_caches, metadata
from pathlib import Path

_DRIVE = Path("/content/drive/MyDrive")
_FOLDER = Path(__file__).resolve().parents[1]


def _is_installed(requirement: str) -> bool:
    return any(metadata.distributions(name=re.split(r"[^\w.-]", requirement)[0]))


def _install(*arguments: str) -> None:
    command = [sys.executable, "-m", "pip", "install", "--quiet", *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"pip failed. Run this cell again, or ask a TA.\n{done.stderr[-2000:]}")


def _warn_of_copies() -> None:
    """Warn of copies of the notebooks in Drive's "Colab Notebooks", which are not handed in.

    Colab puts a notebook there if it was uploaded, or saved as a copy.
    """
    for notebook in sorted(_FOLDER.glob("[0-9]*.ipynb")):
        for copy in (_DRIVE / "Colab Notebooks").glob(f"*{notebook.stem}*"):
            print(f"warning: what you write in Colab Notebooks/{copy.name} is not handed in.")
            print(f"  Work in {_FOLDER.name}/{notebook.name}, or put the copy in its place.")


def set_up() -> None:
    """Install what Colab lacks, and leave every package that it has as it is."""
    for name in ("pyproject.toml", "data/course.json"):
        if not (_FOLDER / name).is_file():
            raise FileNotFoundError(f"{_FOLDER} lacks {name}. Upload the whole unzipped handout.")
    _warn_of_copies()
    os.chdir(_FOLDER)
    sys.path.insert(0, str(_FOLDER))
    needs = tomllib.loads((_FOLDER / "pyproject.toml").read_text("utf-8"))["project"]
    if missing := [need for need in needs["dependencies"] if not _is_installed(need)]:
        _install(*missing)
    if not shutil.which("assignment2"):
        print("Installing the assignment, which takes a few seconds…")
        _install("--no-deps", "--editable", ".")
    invalidate_caches()


def hand_in() -> None:
    """On Colab, run `assignment2 submit` and download the zip. Elsewhere, do nothing."""
    if "google.colab" not in sys.modules:
        return
    from assignment2.commands.submit import submit

    os.chdir(_FOLDER)
    _warn_of_copies()
    for notebook in sorted(_FOLDER.glob("[0-9]*.ipynb")):
        minutes = (time.time() - notebook.stat().st_mtime) / 60
        print(f"{notebook.name} was last saved {minutes:,.0f} min ago")
    submit(zipped := Path("submission.zip"))
    import_module("google.colab.files").download(str(zipped))
