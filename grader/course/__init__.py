"""A course folder: its settings, source notebooks and roster, and where its files are.

Start with `Course`, below. Then read `settings` (course.toml) and `source_notebooks`.
"""

import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from secrets import token_hex

from filelock import FileLock, Timeout

from assignment2 import datasets
from assignment2.exceptions import BadInput, read_text
from assignment2.notebook.files import NOTEBOOK, digest, is_portable
from assignment2.notebook.handout_versions import HandoutVersion
from assignment2.notebook.notebooks import Role
from grader.common.files import NAME, write_file
from grader.course.assignment import Assignment
from grader.course.handout_history import (
    HandoutHistory,
    history_of,
    read_handout_history,
    read_handout_versions,
    with_files,
    write_handout_history,
    write_handout_versions,
)
from grader.course.init import create_course, create_course_from, files_under
from grader.course.settings import FORMAT, CourseSettings, read_settings, with_settings_changed
from grader.course.source_notebooks import (
    Exercise,
    SourceNotebooks,
    apply_settings,
    exercises,
    read_source_notebooks,
)

#: The folder, beside the source notebooks, whose files students get beside their notebooks.
OWN_FILES = "handout"
_OWN_FILES_MB = 20
#: The file that the seeds of the hidden tests are made from.
SECRET = "originals/secret"


@dataclass(frozen=True)
class Course:
    """A course folder and its settings. Everything else is read from the folder when needed."""

    root: Path
    settings: CourseSettings

    @classmethod
    def open(cls, root: Path) -> "Course":
        """Open a course in the current format. `grader.migrations.open_course` opens any."""
        if not (root / "course.toml").is_file():
            raise BadInput(f"{root} has no course.toml. Make a course with `grader init`.")
        settings = read_settings(root / "course.toml")
        if settings.format < FORMAT:
            cure = f"Any `grader` command migrates it, such as `grader report {root}`."
            raise BadInput(f"{root} is in format {settings.format}, and not {FORMAT}. {cure}")
        return cls(root.resolve(), settings)

    def step(self, step: str) -> Path:
        """Return nbgrader's top-level folder for a step, such as source/ or submitted/."""
        return self.root / self.settings.nbgrader.folder(step)

    @property
    def gradebook(self) -> Path:
        return self.root / self.settings.nbgrader.gradebook

    @property
    def roster_file(self) -> Path:
        return self.root / self.settings.nbgrader.roster

    @property
    def partners_file(self) -> Path:
        return self.root / "partners.csv"

    def folder(self, step: str, student: str = "") -> Path:
        """Return this assignment's folder for an nbgrader step, and for a student if given."""
        return self.step(step) / student / NAME

    def is_another_assignment(self, name: str, student: str) -> bool:
        """True if `name`, in a student's submitted/ folder, is another nbgrader assignment."""
        folders = (self.step("source"), self.step("release"), self.step("autograded") / student)
        return name != NAME and any((folder / name).is_dir() for folder in folders)

    @property
    def is_shared(self) -> bool:
        """True if the course folder has other nbgrader assignments too."""
        return any(folder.name != NAME for folder in self.step("source").glob("[!.]*/"))

    def _has_handed_in(self, folder: Path) -> bool:
        ours = (p for p in folder.iterdir() if not self.is_another_assignment(p.name, folder.name))
        return any("." in path.name or any(path.glob("*")) for path in ours)

    def students(self) -> list[str]:
        """List the students who have work in submitted/, apart from other assignments' work."""
        folders = self.step("submitted").glob("[!.]*/")
        names = sorted(folder.name for folder in folders if self._has_handed_in(folder))
        for name in (name for name in names if re.search("[\udc80-\udcff]", name)):
            raise BadInput(f"{self.step('submitted')}: rename {name!r}, which is not UTF-8 text")
        return names

    @cached_property
    def source_notebooks(self) -> SourceNotebooks:
        """The source notebooks, with the course's settings applied."""
        return apply_settings(read_source_notebooks([self.folder("source")]), self.settings)

    @cached_property
    def exercises(self) -> list[Exercise]:
        return exercises(self.source_notebooks)

    @property
    def homework_points(self) -> float:
        """The points for the notebooks, without the bonus or the quiz."""
        return sum(exercise.points for exercise in self.exercises if not exercise.bonus)

    @property
    def max_score(self) -> float:
        return self.homework_points + self.settings.quiz.points

    @property
    def max_with_bonus(self) -> float:
        return self.max_score + sum(e.points for e in self.exercises if e.bonus)

    def treebank_file(self, split: str) -> Path:
        path = self.root / "treebank" / datasets.file_name(self.settings.treebank, split)
        if not path.is_file():
            raise BadInput(f"{path} is missing. Put it back: grading uses no other treebank.")
        return path

    @cached_property
    def own_files(self) -> dict[str, bytes]:
        """The instructor's own data and checks, which students get beside their notebooks."""
        paths = files_under(folder := self.folder("source") / OWN_FILES)
        if sum(path.stat().st_size for path in paths.values()) > _OWN_FILES_MB * 2**20:
            raise BadInput(f"{folder}: its files may not pass {_OWN_FILES_MB} MB in all")
        for name, path in paths.items():
            if not is_portable(name) or NOTEBOOK.search(name) or re.match(rf"{NAME}\b", name):
                raise BadInput(f"{path}: rename it. It cannot go beside the notebooks as that.")
        return {name: path.read_bytes() for name, path in paths.items()}

    @cached_property
    def assignment(self) -> Assignment:
        """Everything that grading needs. Raises if `term` has changed since a release."""
        for term in {version.term for version in self.handout_versions} - {
            None,
            self.settings.term,
        }:
            cause = "students' cases have been drawn with that"
            raise BadInput(f'{self.root / "course.toml"}: put back term = "{term}", since {cause}')
        splits = {s: zlib.compress(self.treebank_file(s).read_bytes(), 1) for s in datasets.SPLITS}
        return Assignment(
            self.source_notebooks,
            self.settings,
            splits,
            (self.root,),
            handout_history=self.handout_history,
            handout_versions=self.handout_versions,
            files=self.own_files,
            secret=self._secret(),
        )

    def _secret(self) -> str:
        """Return the secret that seeds the hidden tests, and create it if it is missing.

        Losing it changes only the numbers in the hidden cases.
        """
        if not (path := self.root / SECRET).exists():
            path.parent.mkdir(0o770, exist_ok=True)
            with FileLock(f"{path}.lock"):
                if not path.exists():
                    write_file(path, token_hex().encode())
        return read_text(path).strip()

    def restrict_private_folders(self) -> None:
        """Close originals/ and treebank/ to anyone who may not enter source/.

        They hold the model answers and the test set.
        """
        allowed = 0o7700 | self.step("source").stat().st_mode & self.folder("source").stat().st_mode
        for folder in (self.root / "originals", self.root / "treebank"):
            with suppress(OSError):  # the folder is missing, or another TA owns it
                folder.chmod(folder.stat().st_mode & allowed)

    @cached_property
    def handout_history(self) -> HandoutHistory:
        """The cells and files of every handout so far, including the current one."""
        handout_history = read_handout_history(self.root) | history_of(self.source_notebooks)
        return with_files(handout_history, self.root, self.folder("release"))

    @property
    def handout_versions(self) -> list[HandoutVersion]:
        """The handout versions that have been released, oldest first."""
        return read_handout_versions(self.root, self.folder("release"))

    def remember_handout(self) -> None:
        """Save the handout history and versions, and close the folders that hold answers.

        Students keep the handout that they were given, however the source notebooks change later.
        """
        self.restrict_private_folders()
        write_handout_history(self.root, read_handout_history(self.root) | self.handout_history)
        write_handout_versions(self.root, self.handout_versions)

    @cached_property
    def source_hash(self) -> str:
        """A digest of everything in the source notebooks, which Formgrader's pages show."""
        return digest(self.source_notebooks)

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the tests, the points and the grading settings, but not the model answers."""
        roles = set(Role) - {Role.ANSWER}
        tests = {
            name: each | {"cells": each.having(*roles)}
            for name, each in self.source_notebooks.items()
        }
        points = [(e.notebook, e.cell, e.points, e.bonus) for e in self.exercises]
        return digest(self.assignment.digests(tests), points)

    def set_aside(self, path: Path, kind: str = "damaged") -> Path:
        """Keep a copy of a file in backups/KIND/, and return the copy's path."""
        content = path.read_bytes()
        copy = self.root / "backups" / kind / f"{digest(content)[:8]}-{path.name}"
        if not copy.exists():
            write_file(copy, content)
        return copy

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Lock the course, as for collecting or grading.

        Raise if it is already locked. Marks have a separate lock, which is held more briefly.
        """
        try:
            lock = FileLock(self.root / ".lock").acquire(timeout=0)
        except Timeout:
            raise BadInput(f"{self.root}: another command is changing this course") from None
        with lock:
            yield


def change_settings(root: Path, **changes: object) -> None:
    """Edit course.toml, keeping its comments. None removes a setting."""
    write_file(
        root / "course.toml",
        with_settings_changed(read_text(root / "course.toml"), changes).encode(),
    )


def _opened_anew(root: Path) -> Course:
    course = Course.open(root)
    course.remember_handout()
    return course


def init_course(root: Path, treebank: str = "ewt", masters: Path | None = None) -> Course:
    """Create a course folder, and open it. An existing nbgrader course gains one assignment."""
    create_course(root, treebank, masters)
    return _opened_anew(root)


def init_from(root: Path, old: Course) -> Course:
    """Create a course for another term, with `old`'s settings, source notebooks and treebank.

    Dates and students are not copied.
    """
    _ = old.assignment  # raises if there is anything wrong with the old course
    create_course_from(root, old.root, old.folder("source"))
    return _opened_anew(root)
