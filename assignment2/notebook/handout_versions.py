"""The versions of a course's handout, and finding which one a notebook was started from.

A handout version holds checksums and no text, so a handout can list the earlier ones without
repeating what was corrected.
"""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from assignment2.notebook.notebooks import TEXT_STUB, Notebook

#: Stub lines, which checksums skip because releases word them differently.
_STUB = re.compile(rf"# YOUR CODE HERE|raise NotImplementedError\((\"\w+\")?\)|{TEXT_STUB}")


def checksums(source: str) -> list[int]:
    """Return a checksum for each line that is neither blank nor a stub."""
    lines = (line.rstrip() for line in source.split("\n"))
    return [zlib.crc32(t.encode()) for t in lines if t and not _STUB.fullmatch(t.strip())]


@dataclass(frozen=True)
class HandoutVersion:
    """The checksums of one released handout."""

    #: Counts from 1. It is 0 for notebooks that the course did not release itself.
    number: int
    #: The checksums of each cell, by notebook and then by cell.
    cells: dict[str, dict[str, list[int]]]
    #: When it was released, in seconds since 1970. 0 if that is not known.
    time: int = 0
    #: A digest of all that its handout holds.
    contents: str = ""
    #: A digest of each of the course's own files.
    files: dict[str, str] = field(default_factory=dict)
    #: The term that personal cases are drawn with. None if every student gets the same cases.
    term: str | None = None


def cells_of(notebooks: Mapping[str, Notebook]) -> dict[str, dict[str, list[int]]]:
    """Return the checksums of every cell, in the form of `HandoutVersion.cells`."""
    return {n: {c.name: checksums(c.source) for c in b.cells} for n, b in notebooks.items()}


def nearest_version(
    handout_versions: Sequence[HandoutVersion], name: str, notebook: Notebook
) -> HandoutVersion | None:
    """Return the handout version whose lines are most like the notebook's.

    The latest wins a tie. A version counts only if the notebook has over half of its lines, so the
    result may be None.
    """
    own = {line for cell in notebook.cells for line in checksums(cell.source)}

    def lines(handout_version: HandoutVersion) -> set[int]:
        return {line for cell in handout_version.cells.get(name, {}).values() for line in cell}

    alike = [e for e in reversed(handout_versions) if 2 * len(own & lines(e)) > len(lines(e))]
    return min(alike, key=lambda handout_version: len(own ^ lines(handout_version)), default=None)
