"""Errors that a user can put right, and how the commands report them."""

import io
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

TYPER_OPTIONS: Any = {"no_args_is_help": True, "add_completion": False}
TYPER_OPTIONS["pretty_exceptions_enable"] = False


class Explained(Exception):
    """An error whose message is enough, so that a notebook shows it without a traceback."""

    def _render_traceback_(self) -> list[str]:
        """Return the lines that IPython shows in place of a traceback."""
        return [str(self)]


class BadInput(Explained, ValueError):
    """A file or an argument cannot be used. Commands exit with 2."""


class Refused(Explained):
    """The input could be read, but it failed a check. Commands exit with 1."""


def listed(names: Sequence[str], most: int = 3) -> str:
    """Join names for a message, as in "a, b, c and 2 more"."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if names[most:] else "")


def decode(content: bytes, where: object) -> str:
    """Decode UTF-8, with or without a byte-order mark, whatever the line endings.

    Anything else raises BadInput, which names `where` and the line.
    """
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{where}, line {line}: not UTF-8 text. Save the file as UTF-8.") from None


def read_text(path: Path) -> str:
    """Read a UTF-8 file, or raise BadInput to say why it cannot be read."""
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
