"""What every LMS has: an owner for each file in its download, and a sheet for the grades."""

from collections.abc import Sequence
from dataclasses import dataclass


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
