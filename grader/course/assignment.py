"""`Assignment`: everything that grading needs, and the digests that say when a grade is stale."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from assignment2 import __version__
from assignment2.notebook.files import digest
from assignment2.notebook.handout_versions import HandoutVersion
from assignment2.notebook.notebooks import Cell, Role, with_dependencies
from grader.common.files import library_code
from grader.course.handout_history import HandoutHistory
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import SourceNotebooks


def library_digest() -> str:
    return digest(library_code())


class Sandboxing(Enum):
    """Whether code must run in a sandbox."""

    #: For students' code.
    REQUIRED = auto()
    #: For the staff's own code, such as the model answers.
    IF_POSSIBLE = auto()
    #: A TA has chosen `--no-sandbox`.
    NONE = auto()


@dataclass(frozen=True)
class Assignment:
    """All that grading needs, in a form that can be sent to another machine."""

    source_notebooks: SourceNotebooks
    settings: CourseSettings
    #: Each split of the treebank, compressed with zlib.
    treebank: Mapping[str, bytes]
    #: Folders that the kernel must not see.
    private: tuple[Path, ...] = ()
    #: If set, the kernel runs as this user.
    user: str = ""
    #: A digest of the `assignment2` package's code.
    library: str = field(default_factory=library_digest)
    #: What earlier handouts held.
    handout_history: HandoutHistory = field(default_factory=HandoutHistory)
    handout_versions: Sequence[HandoutVersion] = ()
    #: The course's own data and checks, which stand beside the notebooks.
    files: Mapping[str, bytes] = field(default_factory=dict)
    #: The seeds of the hidden tests are made from this. With no course, each run has a new one.
    secret: str = field(default_factory=token_hex)
    sandboxing: Sandboxing = Sandboxing.REQUIRED

    def for_staff_code(self) -> "Assignment":
        """Return a copy that can run without a sandbox if the machine has none."""
        return replace(self, sandboxing=Sandboxing.IF_POSSIBLE)

    @cached_property
    def _treebank_digest(self) -> str:
        return digest({split: zlib.decompress(z) for split, z in self.treebank.items()})

    @cached_property
    def version(self) -> str:
        """This package's version. It is stored with a grade, but never makes one stale."""
        return f"{__version__}+{self.library[:8]}"

    def digests(self, notebooks: SourceNotebooks) -> dict[str, str]:
        """Return each notebook's digest of what decides its results: code, data and settings.

        It must not depend on this package's code, or an upgrade would make every grade stale.
        """
        files = [digest(self.files)] if self.files else []
        limits = self.settings.limits.model_dump(exclude_defaults=True)

        def is_run(cell: Cell, in_own_notebook: bool) -> bool:
            if cell.role is Role.TEST:
                return in_own_notebook or "gate" in cell.tags
            return cell.is_code and cell.role is not Role.DEMO

        digests = {}
        for name in notebooks:
            needed = with_dependencies(name, notebooks.get)
            cells = [c for n in needed for c in needed[n].cells if is_run(c, n == name)]
            gates = [self.settings.gate for cell in cells if "gate" in cell.tags]
            gates += [b for cell in cells if "challenge" in cell.tags for b in self.settings.bands]
            code = [(cell.id, cell.tags, cell.source) for cell in cells]
            digests[name] = digest(code, gates, self._treebank_digest, limits, *files)
        return digests
