"""Opening a download of the class's submissions, and working out whose each file is."""

import io
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from assignment2.exceptions import BadInput, listed
from assignment2.notebook.files import ARCHIVE, DAMAGED, NOTEBOOK, FileEntry
from grader.course import NAME
from grader.course.roster import Aliases, Roster, fold, student_called
from grader.lms import canvas, moodle
from grader.lms.patterns import PatternDownload, format_of
from grader.lms.placed_files import OwnFiles, PlacedFile
from grader.lms.unplaced import Unplaced
from grader.submission.archives import archive_entries, folder_entries

LARGEST_DOWNLOAD_GB = 20
_LMS_NAME = re.compile(r"_assignsubmission_|^(?!\d+_\D).*_\d+_\d+_.")
#: What an LMS puts in a name, and nobody's id has: a date, brackets, or a dash between spaces.
_NOT_AN_ID = re.compile(r"\d{4}-\d\d-\d\d|[()]| - |^submission_\d+$")


@dataclass
class Download:
    """The files of a download, with paths from the folder that holds the whole class."""

    entries: list[FileEntry]
    #: (file, cause) for each file that has no owner.
    unplaced: list[tuple[str, str]] = field(default_factory=list)
    #: The LMS, if one of the patterns fits.
    lms: str = ""

    @property
    def tops(self) -> set[str]:
        """The names of the files and folders at the top of the download."""
        return {entry.name.partition("/")[0] for entry in self.entries}


def _id_in(name: str, aliases: Aliases) -> str:
    if aliases is None and _NOT_AN_ID.search(name):
        raise BadInput("its name is neither a student's id nor one that a known LMS gives")
    return student_called(name, aliases)


def place(path: str, lms: str, aliases: Aliases, notebooks: Iterable[str]) -> PlacedFile:
    """Find a file's owner from a Moodle or Canvas name, or a folder or archive named by id.

    Raise if there is no owner. `lms` and `aliases` come from the roster, if there is one.
    """
    top, _, rest = path.partition("/")
    if placed := moodle.place(path, lms, aliases):
        return placed
    if rest:
        return PlacedFile(_id_in(top, aliases), rest, f"{top}/")
    if placed := canvas.place(top, aliases, notebooks):
        return placed
    if (stem := ARCHIVE.sub("", top)) == top:
        raise BadInput("its name does not say whose it is")
    return PlacedFile(_id_in(stem, aliases), top, f"{stem}/")


def _holders(entries: Iterable[FileEntry]) -> set[str]:
    """Return the top-level names that are, or that contain, a notebook or an archive."""
    work = (e.name for e in entries if NOTEBOOK.search(e.name) or ARCHIVE.search(e.name))
    return {name.partition("/")[0] for name in work}


def _inside(entries: list[FileEntry], top: str) -> list[FileEntry]:
    """Return the entries inside a top-level folder or archive, with paths from there."""
    inside = [e for e in entries if e.name.startswith(f"{top}/")]
    for entry in (e for e in entries if e.name == top and e.read and e.size < 2**31):
        with suppress(BadInput, *DAMAGED):
            content = io.BytesIO(entry.read() if entry.read else b"")
            return archive_entries(content, top, LARGEST_DOWNLOAD_GB * 2**10)
    return [replace(entry, name=entry.name.partition("/")[2]) for entry in inside]


def _is_one_set(entries: list[FileEntry]) -> bool:
    """True if each notebook appears once, as when one student has a folder for each part."""
    names = [entry.name.rpartition("/")[2] for entry in entries if _holders([entry])]
    is_ours = all(re.fullmatch(r"\d_\w+\.ipynb", name) for name in names)
    return is_ours and len(set(names)) == len(names)


def _is_a_class(entries: list[FileEntry], aliases: Aliases) -> bool:
    """True if the top-level names look like students, and not like one student's files."""
    holders = _holders(entries)
    if any(_LMS_NAME.search(name) for name in holders):
        return True
    if aliases is not None:
        return not {*map(fold, aliases)}.isdisjoint(fold(ARCHIVE.sub("", n)) for n in holders)
    is_own = any(NOTEBOOK.search(name) or name == NAME for name in holders) or _is_one_set(entries)
    return len(holders) > 1 and not is_own


def read_download(source: Path, roster: Roster | None, open_files: ExitStack) -> Download:
    """Find the class's files, however many folders and archives are around them."""
    if not source.exists():
        raise BadInput(f"{source}: no such file or folder")
    if source.is_dir():
        entries = list(folder_entries(source))
    else:
        file = open_files.enter_context(source.open("rb"))
        entries = archive_entries(file, str(source), LARGEST_DOWNLOAD_GB * 2**10)
    if sum(entry.size for entry in entries) > LARGEST_DOWNLOAD_GB * 2**30:
        raise BadInput(f"{source}: refused, because it holds over {LARGEST_DOWNLOAD_GB} GB")
    aliases, found = roster.aliases if roster else None, Download(entries)
    for _ in range(20):
        found.lms = format_of(level := found.entries)
        if found.lms or _is_a_class(level, aliases):
            return found
        if len(holders := _holders(level)) != 1:
            break
        (top,) = holders
        found.entries = _inside(level, top)
        if _holders(found.entries) == {NAME} and aliases is None and not ARCHIVE.search(top):
            return replace(found, entries=level)
        outside = (entry.name for entry in level if entry.name.partition("/")[0] != top)
        found.unplaced += [(name, "it is outside the class's folder") for name in outside]
    return Download(entries)


def _why_not_one_student(own: OwnFiles, has_a_roster: bool) -> str:
    """Say why these files cannot all be one student's, or return "" if they can."""
    owners = sorted({placed.owner for placed, _ in own if placed.owner})
    if len(owners) > 1:
        cure = "" if has_a_roster else "; give the LMS's sheet as --roster"
        return f"{listed(owners)} would all be the student {own[0][0].student}{cure}"
    folders = defaultdict(set)
    for placed, _ in own:
        folder, _, name = placed.file.rpartition("/")
        if ARCHIVE.search(name) and not placed.attachment and not placed.when:
            folders[".zip"].add(placed.file)
        elif NOTEBOOK.search(name) and not re.search(r"(^|/)\.", placed.file):
            folders[name].add(folder)
    if not has_a_roster and any(len(holders) > 2 for holders in folders.values()):
        return "it looks like several students' work; collect that folder, or give --roster"
    return ""


def _placer(
    download: Download, roster: Roster | None, notebooks: Sequence[str]
) -> Callable[[str], list[PlacedFile]]:
    """Choose the function that finds a file's owners. A group's file has several."""
    if download.lms:
        return PatternDownload(download.lms, download.entries, roster).place
    known = (roster.lms, roster.aliases) if roster else ("", None)
    alone = partial(place, lms=known[0], aliases=known[1], notebooks=notebooks)
    if roster and roster.lms == "moodle":
        worksheet = moodle.Worksheet(roster)
        return lambda path: worksheet.owners(path) or [alone(path)]
    return lambda path: [alone(path)]


def _as_the_ta_says(
    path: str, student: str, by_name: Callable[[str], list[PlacedFile]]
) -> list[PlacedFile]:
    """Give a file to the student that a TA chose. Keep what else its name says, such as a time."""
    top, _, rest = path.partition("/")
    try:
        found = by_name(path)[:1]
    except BadInput:
        found = [PlacedFile(student, rest or top, "")]
    return [replace(placed, student=student, owner="", id_without_roster="") for placed in found]


def by_student(
    download: Download,
    roster: Roster | None,
    notebooks: Sequence[str],
    chosen: Mapping[str, Unplaced],
) -> dict[str, OwnFiles]:
    """Return each student's files, and add the rest to the download's `unplaced`.

    `chosen` has what a TA has said of the files that could not be placed before.
    """
    owned = defaultdict[str, OwnFiles](list)
    owners, by_name = (_placer(download, each, notebooks) for each in (roster, None))
    for entry in download.entries:
        choice = chosen.get(entry.name.partition("/")[0], Unplaced())
        try:
            if choice.owner and not choice.is_nobodys:
                student = student_called(choice.owner, roster.aliases if roster else None)
                found = _as_the_ta_says(entry.name, student, by_name)
            else:
                found = [] if choice.is_nobodys else owners(entry.name)
        except BadInput as error:
            download.unplaced.append((entry.name, str(error)))
            continue
        for placed in found:
            owned[placed.student].append((placed, entry))
    for student in list(owned):
        if cause := _why_not_one_student(owned[student], bool(roster)):
            tops = {entry.name.partition("/")[0]: None for _, entry in owned.pop(student)}
            download.unplaced += [(top, cause) for top in tops]
    return dict(owned)
