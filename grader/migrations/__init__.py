"""Converting a course folder that an earlier release made to the current format.

Start with `open_course` below, and then `to_format_2`, which lists the steps. `format` in
course.toml says which steps a folder needs. They run once, under a lock and after a backup, and
`format` is written last. Every step can be repeated, so the next command finishes a migration that
was interrupted. No other package knows what an earlier release stored.
"""

import shutil
import sqlite3
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from filelock import FileLock

from assignment2.exceptions import BadInput
from grader.common.files import warn
from grader.course import Course, change_settings
from grader.course.join_nbgrader import CONFIG
from grader.course.settings import FILE, FORMAT, read_settings
from grader.migrations import to_format_2

#: For each format, a function that lists the steps that convert the previous format to it.
STEPS_TO: dict[int, Callable[[Course], Sequence[Callable[[], None]]]] = {2: to_format_2.steps}
#: With the gradebook, these are all the files that a step may change.
_BACKED_UP = (
    FILE,
    CONFIG,
    "marks.jsonl",
    "records/*.json",
    "sheets/*.json",
    "history/*/*",
    "*roster.csv",
    *to_format_2.EXPORTED_TABLES,
)
#: A backup has a file of this name until its migration has finished.
_UNFINISHED = "unfinished"


def _back_up(course: Course) -> Path:
    """Back up the files that a migration may change, and return the backup's folder.

    If an earlier attempt was interrupted, its backup is reused.
    """
    stem = f"format-{course.settings.format}"
    folders = (course.root / "backups" / (f"{stem}-{n}" if n > 1 else stem) for n in count(1))
    backup = next(f for f in folders if not f.exists() or (f / _UNFINISHED).exists())
    if backup.exists():
        return backup
    partial = backup.with_name(f".{backup.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(0o770, parents=True)  # it holds marks, and a joined course may be open to all
    paths = [path for pattern in _BACKED_UP for path in course.root.glob(pattern) if path.is_file()]
    files = {path.relative_to(course.root): path for path in paths}
    for path in (Path(f"{course.gradebook}{end}") for end in ("", "-journal", "-wal")):
        files |= {Path(path.name): path} if path.exists() else {}
    for name, path in files.items():
        (partial / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, partial / name)
    (partial / _UNFINISHED).touch()
    return partial.rename(backup)


def _migrate(course: Course) -> None:
    """Convert a course to the next format."""
    target = course.settings.format + 1
    with course.writing():
        backup = _back_up(course)
        for step in STEPS_TO[target](course):
            step()
        change_settings(course.root, format=target)
        (backup / _UNFINISHED).unlink()
    warn(f"{course.root} is now in format {target}. Its files as they were are in {backup}.")


def open_course(root: Path) -> Course:
    """Open a course folder, and migrate it first if an earlier release made it."""
    if (root / FILE).is_file() and read_settings(root / FILE).format < FORMAT:
        try:
            # A second command waits here, and then finds that there is nothing left to do.
            with FileLock(root / ".migration.lock"):
                while (settings := read_settings(root / FILE)).format < FORMAT:
                    _migrate(Course(root.resolve(), settings))
        except (BadInput, OSError, sqlite3.Error) as error:
            stopped = f"{root} could not be migrated to format {FORMAT}, and nothing is lost"
            raise BadInput(f"{stopped}. Put this right, and try again: {error}") from None
    return Course.open(root)
