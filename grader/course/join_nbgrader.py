"""Adding this assignment to an nbgrader course that has its own configuration and assignments."""

import shutil
import sqlite3
from contextlib import chdir, closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, get_args

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from assignment2.exceptions import BadInput, read_text
from grader.common.files import NAME, TEMPLATES, warn, write_file
from grader.course.settings import NbgraderSettings, Step

CONFIG = "nbgrader_config.py"
STEPS = get_args(Step)
#: Files that `grader` writes, and that the existing course may already have.
_OURS_TOO = (
    "partners.csv",
    "grades.csv",
    "report.html",
    "feedback.zip",
    f"{NAME}.zip",
)
_TAKEN = f"""select duedate, (select count(*) from notebook where assignment_id = assignment.id)
from assignment where name = '{NAME}'"""


def guarded_import() -> str:
    """Return the configuration lines that import our plug-in, or else refuse the assignment."""
    return read_text(TEMPLATES / "nbgrader_config-import.py").rstrip()


def config_from(template: str = CONFIG) -> bytes:
    """Return a template of nbgrader_config.py, with the import of our plug-in filled in."""
    return read_text(TEMPLATES / template).replace("# {{import}}", guarded_import() + "\n").encode()


def is_nbgrader_course(root: Path) -> bool:
    """True if the folder is already an nbgrader course, and not one that `init` left half made."""
    if (root / CONFIG).exists() and (root / CONFIG).read_bytes() == config_from():
        return False
    return (root / CONFIG).exists() or (root / NbgraderSettings().gradebook).exists()


def _load(folder: Path) -> Config:
    if not (folder / CONFIG).exists():
        return Config()
    try:
        return PyFileConfigLoader(CONFIG, str(folder)).load_config()
    except Exception as error:
        raise BadInput(f"{folder / CONFIG}: {type(error).__name__}: {error}") from None


def _layout(root: Path) -> NbgraderSettings:
    """Return the course's folders and gradebook, as nbgrader finds them when run in `root`."""
    from nbgrader.coursedir import CourseDirectory
    from sqlalchemy import make_url

    config, where = Config(), f"{root / CONFIG}: CourseDirectory"
    with chdir(root):
        for folder in reversed(jupyter_config_path()):
            config.merge(_load(Path(folder)))
        config.CourseDirectory.root = str(root)
        config.merge(_load(root))
        theirs = CourseDirectory(config=config)
    if Path(theirs.root).resolve() != root:
        raise BadInput(f"{where}.root is {theirs.root}. Correct that, or give that folder.")
    if theirs.directory_structure != CourseDirectory().directory_structure:
        raise BadInput(f"{where}.directory_structure: only the default, step/student/assignment")
    if (url := make_url(theirs.db_url)).get_backend_name() != "sqlite" or not url.database:
        raise BadInput(f"{where}.db_url: only a gradebook in an SQLite file can be joined")

    def from_root(path: str) -> str:
        whole = (root / path).resolve()
        return (whole.relative_to(root) if whole.is_relative_to(root) else whole).as_posix()

    named = {step: getattr(theirs, f"{step}_directory") for step in STEPS}
    folders = {step: name for step, name in named.items() if name != step}
    files = {"gradebook": from_root(url.database), "roster": f"{NAME}-roster.csv"}
    return NbgraderSettings(course_id=theirs.course_id, folders=folders, **files)


def _due_in(gradebook: Path) -> datetime | None:
    """Return the assignment's due date, if it was entered in the gradebook in advance.

    Raise if an assignment of this name already has notebooks there.
    """
    if not gradebook.exists():
        return None
    try:
        with closing(sqlite3.connect(gradebook)) as db:
            due, notebooks = db.execute(_TAKEN).fetchone() or (None, 0)
    except sqlite3.DatabaseError as error:
        raise BadInput(f"{gradebook}: {error}") from None
    if notebooks:
        raise BadInput(f"{gradebook} already has an assignment called {NAME}. Rename that one.")
    return datetime.fromisoformat(due).replace(tzinfo=UTC) if due else None


def settings_for(root: Path) -> dict[str, Any]:
    """Return the course.toml settings for joining this course, or raise if it cannot be joined.

    This changes no file.
    """
    layout = _layout(root.resolve())
    settings = {"nbgrader": layout.model_dump(exclude_defaults=True) or None}
    due = _due_in(root / layout.gradebook)
    return settings | ({"due": due} if due else {})


def join(root: Path, gradebook: str) -> None:
    """Append our lines to nbgrader_config.py, after backing up the files that we may change."""
    config, backup = root / CONFIG, root / "backups" / "before-joining"
    if config.exists() and b"grader.lms.nbgrader" in config.read_bytes():
        return
    for path in (root / name for name in (CONFIG, gradebook, *_OURS_TOO)):
        if path.is_file():
            write_file(backup / path.name, path.read_bytes())
            shutil.copymode(path, backup / path.name)
            if path.name in _OURS_TOO:
                warn(f"`grader` will take {path} for its own file. A copy is in {backup}.")
    with config.open("ab") as file:
        file.write(b"\n\n" + config_from("nbgrader_config-joined.py"))
