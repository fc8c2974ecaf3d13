"""What 1.0 had that no longer has a place, for its programs and its stored grades."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from assignment2.runtime.files import digest
from assignment2.transitions import Configuration
from grader import assignment
from grader.masters import Masters
from grader.settings import Settings

#: Which of shift, left and right are legal, by (stack size up to 3, words are left to shift).
LEGAL = {
    (size, more): (more, size == 3, size == 3 or (size == 2 and not more))
    for size in (1, 2, 3)
    for more in (True, False)
}
_LIMITS = """test_seconds training_seconds total_seconds memory_mb processes disk_mb
output_characters submission_mb"""


def legal(config: Configuration) -> tuple[bool, bool, bool]:
    return LEGAL[min(len(config.stack), 3), bool(config.buffer)]


def central_difference(f: Callable[[np.ndarray], float], x: np.ndarray) -> np.ndarray:
    steps = 1e-5 * np.eye(x.size).reshape(x.size, *x.shape)
    return np.reshape([(f(x + step) - f(x - step)) / 2e-5 for step in steps], x.shape)


def library_digest(master: Any = None) -> str:
    return assignment.library_digest()


def fingerprint(masters: Masters, settings: Settings, treebank: Sequence[str]) -> str:
    """What 1.0 would store with a grade made today. It covered 1.0's own code, by checksum."""
    library = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    cells, libraries = [], []
    for master in masters.values():
        cells += [(c.id, c["metadata"], c.source if c.is_code else "") for c in master.cells]
        text, used = "\n".join(cell.source for cell in master.cells), {"checks/core"}
        for name, imported in library["checks"].items():
            if re.search(rf"assignment2\.checks(\.| import .*\b){name}\b", text):
                used |= {f"checks/{check}" for check in imported}
        sums = library["sha256"]
        libraries.append(digest({f: sums[f] for f in sums if f in used or "/" not in f}))
    limits = ", ".join(f"{name}={getattr(settings.limits, name)!r}" for name in _LIMITS.split())
    return digest(cells, treebank, libraries, settings.gate, f"Limits({limits})")
