"""`PlacedFile`: a file in an LMS's download, once it has been matched to a student."""

from dataclasses import dataclass
from datetime import datetime

from assignment2.notebook.files import FileEntry


@dataclass(frozen=True)
class PlacedFile:
    """A file's owner, and what its name in the download says."""

    student: str
    #: The name that the student gave the file, and what the LMS put before it.
    file: str
    prefix: str
    #: Only Canvas gives `attachment` (the file's id) and `late`.
    attachment: int = 0
    late: bool = False
    when: datetime | None = None
    #: The LMS's own name or number for the owner. All of one student's files must agree on it.
    owner: str = ""
    #: The id that the student gets if there is no roster, where that can differ from the roster's.
    id_without_roster: str = ""


#: One student's part of a download.
OwnFiles = list[tuple[PlacedFile, FileEntry]]
