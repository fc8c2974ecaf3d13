"""Whose each file in a download is."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from assignment2.exceptions import BadInput
from assignment2.notebook.files import DAMAGED, NOTEBOOK, Entry
from grader.course import NAME
from grader.lms import canvas, moodle
from grader.lms.common import Placed
from grader.roster import Aliases, Roster, fold, student_called
from grader.submission.archives import folder_entries, zip_entries

LARGEST_DOWNLOAD_GB = 20
_LMS_NAME = re.compile(r"_assignsubmission_|^(?!\d+_\D).*_\d+_\d+_.")


def place(path: str, lms: str, aliases: Aliases, notebooks: Iterable[str]) -> Placed:
    """`lms` and `aliases` come from the roster, if there is one. Raises if there is no owner."""
    top, _, rest = path.partition("/")
    if placed := moodle.place(path, lms, aliases):
        return placed
    if rest:
        return Placed(student_called(top, aliases), rest, f"{top}/")
    if placed := canvas.place(top, aliases, notebooks):
        return placed
    stem, _, extension = top.rpartition(".")
    if extension.lower() != "zip":
        raise BadInput("its name does not say whose it is")
    return Placed(student_called(stem, aliases), top, f"{stem}/")


def _holders(entries: Iterable[Entry]) -> set[str]:
    """The files and folders at the top that have work in them."""
    work = (e.name for e in entries if NOTEBOOK.search(e.name) or e.name.lower().endswith(".zip"))
    return {name.partition("/")[0] for name in work}


def _inside(entries: list[Entry], top: str) -> list[Entry]:
    inside = [e for e in entries if e.name.startswith(f"{top}/")]
    for entry in (e for e in entries if e.name == top and e.read and e.size < 2**31):
        with suppress(BadInput, *DAMAGED):
            return zip_entries(io.BytesIO(entry.read()), top) if entry.read else []
    return [replace(entry, name=entry.name.partition("/")[2]) for entry in inside]


def _is_one_set(entries: list[Entry]) -> bool:
    """Each notebook once, as when a student keeps each part in a folder of its own."""
    names = [entry.name.rpartition("/")[2] for entry in entries if _holders([entry])]
    is_ours = all(re.fullmatch(r"\d_\w+\.ipynb", name) for name in names)
    return is_ours and len(set(names)) == len(names)


def _is_a_class(entries: list[Entry], aliases: Aliases) -> bool:
    holders = _holders(entries)
    if any(_LMS_NAME.search(name) for name in holders):
        return True
    if aliases is not None:
        return any(fold(re.sub(r"(?i)\.zip$", "", name)) in map(fold, aliases) for name in holders)
    is_own = any(NOTEBOOK.search(name) or name == NAME for name in holders) or _is_one_set(entries)
    return len(holders) > 1 and not is_own


def read_download(source: Path, roster: Roster | None) -> tuple[list[Entry], list[str]]:
    """The class's files, however many folders and zips are around them, and any left outside."""
    if not source.exists():
        raise BadInput(f"{source}: no such file or folder")
    entries = list(folder_entries(source)) if source.is_dir() else zip_entries(source, str(source))
    if sum(entry.size for entry in entries) > LARGEST_DOWNLOAD_GB * 2**30:
        raise BadInput(f"{source}: refused, because it holds over {LARGEST_DOWNLOAD_GB} GB")
    aliases, level, outside = roster.aliases() if roster else None, entries, list[str]()
    for _ in range(20):
        if _is_a_class(level, aliases):
            return level, outside
        if len(holders := _holders(level)) != 1:
            break
        (top,) = holders
        inside = _inside(level, top)
        if _holders(inside) == {NAME} and aliases is None and not top.lower().endswith(".zip"):
            return level, outside
        outside += [entry.name for entry in level if entry.name.partition("/")[0] != top]
        level = inside
    return entries, []


def _why_not_one_student(own: list[tuple[Placed, Entry]]) -> str:
    """With no roster to say who is who."""
    if len({moodle.name_in(placed.prefix) for placed, _ in own}) > 1:
        return "Moodle gives that number to more than one name; give its worksheet as --roster"
    folders = defaultdict(set)
    for placed, _ in own:
        folder, _, name = placed.file.rpartition("/")
        if name.lower().endswith(".zip") and not placed.attachment:
            folders[".zip"].add(placed.file)
        elif NOTEBOOK.search(name) and not re.search(r"(^|/)\.", placed.file):
            folders[name].add(folder)
    is_many = any(len(holders) > 2 for holders in folders.values())
    return (
        "it looks like several students' work; collect that folder, or give --roster"
        if is_many
        else ""
    )


def by_student(
    entries: list[Entry], roster: Roster | None, notebooks: Iterable[str]
) -> tuple[dict[str, list[tuple[Placed, Entry]]], list[tuple[str, str]]]:
    """Each student's files, and (file, cause) for those that have no owner."""
    aliases, owned, unplaced = roster.aliases() if roster else None, defaultdict(list), []
    for entry in entries:
        try:
            if roster and roster.lms == "moodle" and (group := moodle.owners(entry.name, roster)):
                everyone = group
            else:
                everyone = [place(entry.name, roster.lms if roster else "", aliases, notebooks)]
        except BadInput as error:
            unplaced.append((entry.name, str(error)))
            continue
        for placed in everyone:
            owned[placed.student].append((placed, entry))
    for student in [] if roster else list(owned):
        if cause := _why_not_one_student(owned[student]):
            unplaced.append((owned.pop(student)[0][0].prefix.rstrip("/_"), cause))
    return owned, unplaced
