"""What every LMS has: an owner for each file in its download, and a sheet for the grades."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assignment2.exceptions import BadInput
from grader.roster import fold, is_safe_id

#: The students that each label could mean; None if there is no roster.
Aliases = Mapping[str, set[str]] | None


@dataclass(frozen=True)
class Upload:
    """Which of a roster's columns takes the grade, which go back with it, and in what form."""

    target: int
    kept: Sequence[int]
    maximum: str
    preamble: Sequence[list[str]] = ()
    separator: str = ","
    is_capped: bool = False


@dataclass(frozen=True)
class Placed:
    student: str
    #: The name that the student gave the file, and what the LMS put before it.
    file: str
    prefix: str
    attachment: int = 0
    late: bool = False


def student_called(label: str, aliases: Aliases) -> str:
    if aliases is None:
        if not is_safe_id(label):
            raise BadInput(f"{label!r} cannot be a student's id")
        return unicodedata.normalize("NFC", label)
    found = aliases.get(label) or aliases.get(fold(label), set())
    if len(found) > 1:
        raise BadInput(f"{label} could be any of {', '.join(sorted(found))}")
    if not found:
        raise BadInput(f"{label} is not on the roster")
    return min(found)
