"""Errors that a user can put right, and how the commands report them."""

import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

TYPER_OPTIONS: Any = {"no_args_is_help": True, "add_completion": False}
TYPER_OPTIONS["pretty_exceptions_enable"] = False


class Explained(Exception):
    """An error whose message says it all."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [str(self)]


class BadInput(Explained, ValueError):
    """A file or an argument cannot be used. Commands exit with 2."""


class Refused(Explained):
    """The thing that was checked is wrong. Commands exit with 1."""


def listed(names: Sequence[str], most: int = 3) -> str:
    """For a message: "a, b, c and 2 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def decode(content: bytes, where: object) -> str:
    """Read UTF-8, with or without a byte-order mark, whatever the line endings."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{where}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    try:
        return decode(path.read_bytes(), path)
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def run_command(command: Callable[[], object]) -> None:
    """Run a command line, turning a user's mistake into a message and an exit code."""
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        command()
    except (BadInput, Refused, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(1 if isinstance(error, Refused) else 2)
