"""Reporting which Python, packages and data are in use, and what to do if something is missing.

This module imports only the standard library, so that it still works when nothing else does.
"""

import os
import platform
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from types import TracebackType

from assignment2.exceptions import Explained

__version__ = "2.0.0"

PACKAGE = Path(__file__).resolve().parent
#: The data folder: inside the package when installed, and beside it in a checkout or a handout.
DATA = PACKAGE / "data" if (PACKAGE / "data/course.json").exists() else PACKAGE.parent / "data"
#: The handout's dependencies, except transformers. Every grading machine has these, and whatever
#: they need.
ENVIRONMENT = (
    *("conllu", "ipykernel", "matplotlib", "numpy", "pooch", "psutil", "rapidfuzz", "rich"),
    *("scipy", "syntok", "torch", "tqdm", "typer"),
)
#: The handout's pyproject.toml leaves torch out on these machines, so that the rest will install.
WITHOUT_TORCH = {
    ("Darwin", "x86_64"): "an Intel Mac (or an Intel Python on a newer Mac)",
    ("Windows", "ARM64"): "Windows on ARM",
}


class CannotStart(Explained, ImportError):
    """A package is missing or broken."""


def cache_folder() -> Path:
    import pooch  # slow to import, and most runs find their files without it

    return Path(pooch.os_cache("assignment2"))


def data_folders(treebank: str) -> Iterator[Path]:
    """Yield the folders in which a treebank is looked for, in order."""
    if chosen := os.environ.get("ASSIGNMENT2_DATA"):
        yield Path(chosen)
    yield DATA / treebank
    yield cache_folder()


def _training_sets() -> list[Path]:
    found: dict[str, Path] = {}
    with suppress(ImportError):
        for folder in data_folders("*"):
            is_shipped = folder.parent == DATA
            paths = DATA.glob("*/*-train.conllu") if is_shipped else folder.glob("*-train.conllu")
            for path in sorted(paths):
                found.setdefault(path.name, path)
    return list(found.values())


def versions() -> dict[str, str]:
    """Return the system's name, and the versions of Python, the main libraries and this package."""
    found = {"system": platform.system(), "Python": platform.python_version()}
    for package in ("numpy", "scipy", "torch"):
        with suppress(metadata.PackageNotFoundError):
            found[package] = metadata.version(package)
    return found | {"assignment2": __version__}


def in_use() -> str:
    """Return a few lines that say which package, Python, libraries and treebanks are in use."""
    found = versions()
    libraries = (f"{name} {found.get(name, 'missing')}" for name in ("numpy", "scipy", "torch"))
    lines = [
        f"assignment2 {__version__}, in {PACKAGE}",
        f"Python {found['Python']} for {found['system']} {platform.machine()}, at {sys.executable}",
        ", ".join(libraries),
    ]
    data = [f"data: {path}" for path in _training_sets()] or ["data: none found"]
    return "\n".join(lines + data)


def what_is_missing() -> str:
    """Return a message that says which packages are missing and what to do, or "" if none is."""
    missing = [name for name in ENVIRONMENT if not find_spec(name)]
    machine = WITHOUT_TORCH.get((platform.system(), platform.machine()))
    if "torch" in missing and machine:
        return f"PyPI has no recent PyTorch for {machine}: work on Colab, as README.md describes."
    if missing:
        return (
            f"This Python lacks {', '.join(missing)}. In the handout's folder, run "
            "`uv run jupyter lab`, or set up as README.md describes and choose that Python."
        )
    return ""


def require_everything() -> None:
    """Raise CannotStart if a package is missing, so that a student finds out in the first cell."""
    if missing := what_is_missing():
        raise CannotStart(f"{missing}\n{in_use()}")


def diagnosis(error: BaseException) -> str:
    """Return a message with the error, any missing packages, and the versions in use."""
    return "\n".join(filter(None, [str(error), what_is_missing(), in_use()]))


@contextmanager
def explaining_failed_imports() -> Iterator[None]:
    """Turn an ImportError into a CannotStart that says what to do.

    Imports run before a command's own error handler, so if nothing catches the error, it is printed
    without a traceback and the exit status is 2.
    """
    try:
        yield
    except ImportError as cause:
        explained, otherwise = CannotStart(diagnosis(cause), name=cause.name), sys.excepthook

        def report(kind: type, error: BaseException, trace: TracebackType | None) -> None:
            if error is explained:
                print(f"error: {error}", file=sys.stderr)
                sys.exit(2)
            otherwise(kind, error, trace)

        sys.excepthook = report
        raise explained from cause
