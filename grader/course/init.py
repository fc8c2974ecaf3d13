"""Creating a course folder. course.toml is written last, so an interrupted run can be repeated."""

import re
import tomllib
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit

from assignment2 import datasets
from assignment2.exceptions import BadInput, read_text
from assignment2.notebook.files import CLUTTER
from assignment2.notebook.variants import REVISED
from assignment2.own_treebank import import_treebank
from grader.common.files import NAME, TEMPLATES, warn, write_file
from grader.course import join_nbgrader, originals
from grader.course.settings import FILE, CourseSettings, NbgraderSettings, with_settings_changed
from grader.course.source_notebooks import as_files, read_source_notebooks

#: Counting tag pairs scores 94 on the practice treebank, so 88 would let a broken parser through.
_PRACTICE_GATE = 96.0


def notices(folder: Path) -> list[Path]:
    """List the licence and README files in a treebank's folder, which are copied along with it."""
    pattern = r"(?i)(licen[cs]e|readme)(\.md|\.txt)?"
    return [path for path in folder.iterdir() if re.fullmatch(pattern, path.name)]


def files_under(folder: Path) -> dict[str, Path]:
    """Return the files under a folder, by relative path, without clutter such as checkpoints."""
    paths = {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*"))}
    return {name: p for name, p in paths.items() if p.is_file() and not CLUTTER.search(name)}


def _refuse_a_course(root: Path) -> None:
    if (root / FILE).exists():
        raise BadInput(f"{root} is already a course with {NAME} in it, and is left as it is.")


def _start(
    root: Path, settings: str, source: Mapping[str, bytes], rest: Mapping[str, bytes]
) -> None:
    """Write a new course's files: `source` beside the source notebooks, and `rest` in `root`."""
    is_joining = join_nbgrader.is_nbgrader_course(root)
    joined = join_nbgrader.settings_for(root) if is_joining else {}
    layout = NbgraderSettings(**joined.get("nbgrader") or {})
    folder = root / layout.folder("source") / NAME
    if any(path.read_bytes() != source.get(name) for name, path in files_under(folder).items()):
        raise BadInput(f"{folder} holds another assignment of that name. Rename that one.")
    root.mkdir(0o770, parents=True, exist_ok=True)  # it holds the solutions
    if is_joining:
        join_nbgrader.join(root, layout.gradebook)
    else:
        write_file(root / join_nbgrader.CONFIG, join_nbgrader.config_from())
    for step in join_nbgrader.STEPS:
        (root / layout.folder(step)).mkdir(parents=True, exist_ok=True)
    for private in (folder, root / "treebank", (root / originals.FILE).parent):
        private.mkdir(0o770, exist_ok=True)  # a course that we join may be open to all
    for top, files in ((folder, source), (root, rest)):
        for name, content in files.items():
            write_file(top / name, content)
    term = f"{date.today():%Y-%m}-{token_hex(3)}{REVISED}"
    write_file(root / FILE, with_settings_changed(settings, joined | {"term": term}).encode())


def create_course(root: Path, treebank: str, source_folder: Path | None) -> None:
    """Create a course.

    `treebank` is the name of a shipped treebank, or a folder that has one. The source notebooks
    come from `source_folder`, or else from this package.
    """
    _refuse_a_course(root)
    shipped, credit = originals.shipped_notebooks(), []
    source = as_files(read_source_notebooks([source_folder]) if source_folder else shipped)
    with TemporaryDirectory() as checked:
        if is_shipped := treebank in datasets.SHIPPED:
            name = treebank
            splits = {split: datasets.treebank_file(name, split) for split in datasets.SPLITS}
            datasets.copy_treebank(name, splits, Path(checked))
        else:
            folder = Path(treebank).resolve()
            name = re.sub(r"[^\w-]+", "-", folder.name)
            name = f"{name}-own" if name in datasets.SHIPPED else name
            for change in import_treebank(name, folder, datasets.SPLITS, Path(checked)):
                warn(change)
            credit = notices(folder)
        rest = {f"treebank/{p.name}": p.read_bytes() for p in [*Path(checked).iterdir(), *credit]}
    gate = _PRACTICE_GATE if name == "practice" else CourseSettings().gate
    chosen = {"treebank": name, "share_treebank": is_shipped, "gate": gate}
    rest[originals.FILE] = originals.as_originals(shipped)
    _start(root, with_settings_changed(read_text(TEMPLATES / FILE), chosen), source, rest)


def _without_the_term(settings: str) -> str:
    """Return a course.toml with an old course's settings, but none of its dates or students.

    Only values are copied, since a comment may be about a student.
    """
    document: Any = tomlkit.parse(read_text(TEMPLATES / FILE))
    old = tomllib.loads(settings)
    old.get("late", {}).pop("file", None)
    if old.get("sandbox") != "required":  # a new course cannot be without one
        old.pop("sandbox", None)
    for key in (key for key in old if key not in ("due", "extensions", "nbgrader")):
        if isinstance(old[key], dict):
            document[key].update(old[key])
        elif isinstance(old[key], str):
            document[key] = tomlkit.string(old[key], multiline="\n" in old[key])
        else:
            document[key] = old[key]
    return tomlkit.dumps(document)


def create_course_from(root: Path, old: Path, source_folder: Path) -> None:
    """Create a course from `old`'s settings, source notebooks, treebank and originals.

    Nothing else is copied, so no student's data is.
    """
    _refuse_a_course(root)
    source = {name: path.read_bytes() for name, path in files_under(source_folder).items()}
    rest = {f"treebank/{n}": path.read_bytes() for n, path in files_under(old / "treebank").items()}
    rest[originals.FILE] = originals.as_originals(originals.read_originals(old))
    _start(root, _without_the_term(read_text(old / FILE)), source, rest)
