"""A course folder: making one, and finding things in it."""

import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tomlkit
from filelock import FileLock, Timeout

from assignment2 import datasets
from assignment2.exceptions import BadInput, read_text
from assignment2.runtime.files import digest
from assignment2.runtime.notebooks import Role
from grader import version_1_0
from grader.assignment import Assignment
from grader.files import GRADER, write_file, write_folder
from grader.given import Given, from_masters, read_given, with_files, write_given
from grader.masters import Exercise, Masters, as_files, exercises, fill, read_masters, staff_folders
from grader.settings import Settings, read_settings

NAME = "assignment2"
TEMPLATES = GRADER / "templates"
#: Counting tag pairs scores 94 on the practice treebank, so 88 would let a broken parser through.
_PRACTICE_GATE = 96.0


@dataclass(frozen=True)
class Course:
    root: Path
    settings: Settings

    @classmethod
    def open(cls, root: Path) -> "Course":
        if not (root / "course.toml").is_file():
            raise BadInput(f"{root} has no course.toml. Make a course with `grader init`.")
        return cls(root.resolve(), read_settings(root / "course.toml"))

    def folder(self, step: str, student: str = "") -> Path:
        """nbgrader's folder for a step, such as `release`, or `submitted` and a student."""
        return self.root / step / student / NAME

    def students(self) -> list[str]:
        """Everyone with something under submitted/."""
        folders = (self.root / "submitted").glob("[!.]*/")
        names = sorted(f.name for f in folders if any(f.glob("*/*")) or any(f.glob("*.*")))
        for name in (name for name in names if re.search("[\udc80-\udcff]", name)):
            raise BadInput(f"{self.root / 'submitted'}: rename {name!r}, which is not UTF-8 text")
        return names

    @cached_property
    def masters(self) -> Masters:
        return fill(read_masters([self.folder("source")]), self.settings)

    @cached_property
    def exercises(self) -> list[Exercise]:
        return exercises(self.masters)

    @property
    def max_score(self) -> float:
        return sum(exercise.points for exercise in self.exercises if not exercise.bonus)

    def treebank_file(self, split: str) -> Path:
        path = self.root / "treebank" / datasets.file_name(self.settings.treebank, split)
        if not path.is_file():
            raise BadInput(f"{path} is missing. Put it back: grading uses no other treebank.")
        return path

    @cached_property
    def assignment(self) -> Assignment:
        splits = {s: zlib.compress(self.treebank_file(s).read_bytes(), 1) for s in datasets.SPLITS}
        return Assignment(self.masters, self.settings, splits, (self.root,), given=self.given)

    @cached_property
    def given(self) -> Given:
        """What any handout has held, this one included."""
        return with_files(read_given(self.root) | from_masters(self.masters), self.root, NAME)

    def remember_handout(self) -> None:
        """Students keep what they were given, whatever becomes of the masters."""
        write_given(self.root, self.given)

    @cached_property
    def look(self) -> str:
        """Changes with anything in the masters, which Formgrader's pages show."""
        return digest(self.masters)

    @cached_property
    def fingerprint(self) -> str:
        """Changes with the tests, the points or the settings, but not with a model answer."""
        roles = set(Role) - {Role.ANSWER}
        tests = {name: m | {"cells": m.having(*roles)} for name, m in self.masters.items()}
        points = [(e.notebook, e.cell, e.points, e.bonus) for e in self.exercises]
        return digest(self.assignment.digests(tests), points)

    @cached_property
    def fingerprint_in_1_0(self) -> str:
        treebank = [datasets.sha256(self.treebank_file(split)) for split in datasets.SPLITS]
        return version_1_0.fingerprint(self.masters, self.settings, treebank)

    def set_aside(self, path: Path) -> Path:
        """Keep a copy of a damaged file."""
        content = path.read_bytes()
        copy = self.root / "backups" / "damaged" / f"{digest(content)[:8]}-{path.name}"
        if not copy.exists():
            write_file(copy, content)
        return copy

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Held while a class is collected or graded. Marks have a shorter lock of their own."""
        try:
            lock = FileLock(self.root / ".lock").acquire(timeout=0)
        except Timeout:
            raise BadInput(f"{self.root}: another command is changing this course") from None
        with lock:
            yield


def notices(folder: Path) -> list[Path]:
    """A treebank's licence and README, which travel with it."""
    pattern = r"(?i)(licen[cs]e|readme)(\.md|\.txt)?"
    return [path for path in folder.iterdir() if re.fullmatch(pattern, path.name)]


def change_settings(root: Path, **changes: object) -> None:
    """Edit course.toml, keeping its comments. None removes a setting."""
    document = tomlkit.parse(read_text(root / "course.toml"))
    for key, value in changes.items():
        if value is None:
            document.pop(key, None)
        else:
            document[key] = value
    write_file(root / "course.toml", tomlkit.dumps(document).encode())


def init_course(root: Path, treebank: str = "ewt", masters: Path | None = None) -> Course:
    if (root / "course.toml").exists() or (root / "source" / NAME).exists():
        raise BadInput(f"{root} is already a course. Choose another folder.")
    sources = read_masters([masters] if masters else staff_folders())
    credit = []
    if shipped := treebank in ("ewt", "practice"):
        name = treebank
        splits = {split: datasets.treebank_file(name, split) for split in datasets.SPLITS}
    else:
        folder = Path(treebank).resolve()
        name = re.sub(r"[^\w-]+", "-", folder.name)
        name = f"{name}-own" if name in ("ewt", "practice") else name
        splits = datasets.splits_in(folder, datasets.SPLITS)
        credit = notices(folder)
    root.mkdir(0o770, parents=True, exist_ok=True)  # it holds the solutions
    datasets.copy_treebank(name, splits, root / "treebank")
    for path in credit:
        shutil.copyfile(path, root / "treebank" / path.name)
    write_folder(root / "source" / NAME, as_files(sources))
    for step in ("release", "submitted", "autograded", "feedback", "solution"):
        (root / step).mkdir(exist_ok=True)
    for template in ("nbgrader_config.py", "course.toml"):
        shutil.copyfile(TEMPLATES / template, root / template)
    gate = _PRACTICE_GATE if name == "practice" else Settings().gate
    change_settings(root, treebank=name, share_treebank=shipped, gate=gate)
    course = Course.open(root)
    course.remember_handout()
    return course
