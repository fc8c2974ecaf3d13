"""`assignment2 update`: merging a corrected handout into a folder that is already in use."""

import os
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import count
from pathlib import Path

from assignment2.exceptions import BadInput, listed
from assignment2.installation import PACKAGE
from assignment2.notebook.copies import assemble, read_notebook_bytes
from assignment2.notebook.files import BACKUP, CLUTTER, DAMAGED, NOTEBOOK, HandedIn, is_portable
from assignment2.notebook.handout_versions import HandoutVersion, cells_of
from assignment2.notebook.merging import merge
from assignment2.notebook.released import FILE, ReleasedCourse, parse_released

_LARGEST_MB = 500


def _read_handout(path: Path) -> dict[str, bytes]:
    """Read a handout's files, by their path from the folder that has the notebooks.

    `path` is a zip or a folder, since a browser may have unzipped it.
    """
    try:
        if path.is_dir():
            root: Path | zipfile.Path = path
            sizes = {p.relative_to(path).as_posix(): p.stat().st_size for p in path.rglob("*.*")}
        else:
            root = zipfile.Path(archive := zipfile.ZipFile(path))
            sizes = {member.filename: member.file_size for member in archive.infolist()}
        names = [name for name in sizes if not CLUTTER.search(name)]
        tops = [name.removesuffix(FILE) for name in names if f"/{name}".endswith(f"/{FILE}")]
        if not tops:
            raise BadInput(f"{path} has no {FILE}. Give the corrected handout, assignment2.zip.")
        if sum(sizes.values()) > _LARGEST_MB * 2**20:
            raise BadInput(f"{path} holds over {_LARGEST_MB} MB, which no handout does.")
        top = min(tops, key=len)
        for name in (name for name in sizes if not is_portable(name.rstrip("/"))):
            if ".." in name.split("/") or name in names:
                raise BadInput(f"{path}: refused, because {name} leads out of its folder")
        inside = [name for name in names if name.startswith(top) and (root / name).is_file()]
        return {name.removeprefix(top): (root / name).read_bytes() for name in inside}
    except BadInput:
        raise
    except DAMAGED as error:
        cause = getattr(error, "strerror", None) or f"{error}. Download it again."
        raise BadInput(f"{path}: {cause}") from None


def _known_versions(new: ReleasedCourse, source: Path) -> list[HandoutVersion]:
    """Return this folder's handout version, then the course's. Refuse an older handout."""
    try:
        here = parse_released(Path(FILE).read_bytes(), FILE)
    except (OSError, BadInput):  # a missing or damaged one is about to be replaced
        return list(new.handout_versions)
    if (
        here.handout_versions
        and new.handout_versions
        and here.handout_versions[-1].time > new.handout_versions[-1].time
    ):
        numbers = (
            f"handout {new.handout_versions[-1].number}, against {here.handout_versions[-1].number}"
        )
        raise BadInput(f"{source} is older than this folder ({numbers}). Give the latest one.")
    return [HandoutVersion(0, cells_of(here.source_notebooks)), *new.handout_versions]


def _notebooks(
    handout: Mapping[str, bytes],
    new: ReleasedCourse,
    handout_versions: list[HandoutVersion],
    said: list[str],
) -> Iterator[tuple[str, bytes]]:
    """Yield the file name and updated contents of each notebook, and add messages to `said`."""
    files = {p.name: p.read_bytes() for p in Path().glob("[!.]*") if NOTEBOOK.search(p.name)}
    graded = assemble(new.source_notebooks, HandedIn(files), new.retired).files
    if not graded:
        where = f"{Path.cwd()} has none of the assignment's notebooks"
        raise BadInput(f"{where}. Run this in the folder that you have been working in.")
    for name in new.source_notebooks:
        corrected = handout[f"{name}.ipynb"]
        copies = files.keys() & {f"{name}.ipynb", graded.get(name, "")}
        # A file that holds the answers of two notebooks is not rewritten as either.
        copies -= {f for other, f in graded.items() if other != name and f != f"{name}.ipynb"}
        if not copies:
            said.append(f"{name}.ipynb is new.")
            yield f"{name}.ipynb", corrected
        for file in sorted(copies):
            read_notebook_bytes(file, files[file])
            merged = merge(name, files[file], corrected, handout_versions)
            if merged.content != files[file]:
                places = f"changed in {listed(merged.places)}" if merged.places else "changed"
                said += [f"{file}: {places}.", *(f"    {note}" for note in merged.notes)]
            yield file, merged.content
    for name in (name for name in new.retired if f"{name}.ipynb" in files):
        said.append(f"{name}.ipynb is no longer part of the assignment, and is left as it is.")


def _differs(path: Path, content: bytes) -> bool:
    return not path.is_file() or path.read_bytes() != content


def _back_up(names: list[str]) -> Path:
    """Copy these files to a new folder under backups/, and return that folder."""
    stem = f"{BACKUP}{datetime.now():%Y-%m-%d}"
    backup = next(p for n in count(1) if not (p := Path("backups", f"{stem}-{n}")).exists())
    for name in names:
        (backup / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(name, backup / name)
    return backup


def _put_in_place(files: Mapping[str, bytes], stale: list[str]) -> None:
    """Write these files, and delete the `stale` ones.

    All are written before any is renamed, so a full disk changes nothing.
    """
    staged = {Path(name).with_name(f".{Path(name).name}.partial"): name for name in files}
    try:
        for partial, name in staged.items():
            partial.parent.mkdir(parents=True, exist_ok=True)
            partial.write_bytes(files[name])
        for partial, name in staged.items():
            partial.replace(name)
    finally:
        for partial in staged:
            partial.unlink(missing_ok=True)
    for name in stale:
        Path(name).unlink()


def _must_install(handout: Mapping[str, bytes]) -> bool:
    """True if this command runs from an installed package that differs from the new handout's."""
    if Path("assignment2").resolve() == PACKAGE:
        return False
    package = (name for name in handout if name.startswith("assignment2/"))
    return any(_differs(PACKAGE.parent / name, handout[name]) for name in package)


def update(source: Path) -> list[str]:
    """Update this folder from a handout, and return the lines to print.

    Nothing is changed until the old files are backed up.
    """
    handout = _read_handout(source)
    new, said = parse_released(handout[FILE], f"{source}, {FILE}"), list[str]()
    for name in (name for name in new.source_notebooks if f"{name}.ipynb" not in handout):
        raise BadInput(f"{source} lacks {name}.ipynb. Download it again.")
    wanted = dict(_notebooks(handout, new, _known_versions(new, source), said))
    # A Hub has one copy of the package for everyone, and its exchange takes the whole folder.
    is_shared = "JUPYTERHUB_USER" in os.environ and not Path("assignment2").is_dir()
    rest = new.files if is_shared else [name for name in handout if not NOTEBOOK.search(name)]
    wanted |= {name: handout[name] for name in rest}
    changed = {name: content for name, content in wanted.items() if _differs(Path(name), content)}
    stale = [p.as_posix() for p in Path("assignment2").rglob("*.py") if p.as_posix() not in handout]
    if not changed and not stale:
        said = ["Nothing has changed: this folder has that handout already."]
    else:
        others = [name for name in changed if not NOTEBOOK.search(name) and name != FILE]
        if any(name.startswith("assignment2/") for name in [*others, *stale]):
            said.append("The checks or the package have changed.")
        if others := [name for name in others if not name.startswith("assignment2/")]:
            said.append(f"Also new or changed: {listed(others)}.")
        if replaced := [name for name in [*changed, *stale] if Path(name).is_file()]:
            said.append(f"Your answers are in place. The old files are in {_back_up(replaced)}.")
        _put_in_place(changed, stale)
        said.append(
            "Close any open notebook without saving, open it again, and restart its kernel."
        )
    if not is_shared and _must_install(handout):
        said.append("Now run `pip install .` here, so that `assignment2 check` has the new checks.")
    return said
