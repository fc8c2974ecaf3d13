"""What goes in the handout beside the notebooks. Everything is chosen by name or by pattern."""

from typing import Any

import tomlkit

from assignment2.datasets import title
from assignment2.exceptions import read_text
from assignment2.installation import DATA, PACKAGE
from grader.course import TEMPLATES, Course, notices
from grader.files import package_files

LOCK = TEMPLATES / "handout-requirements.lock"


def _project() -> bytes:
    """With the lock in it, since that is the one place where `uv run` looks."""
    project: Any = tomlkit.parse(read_text(TEMPLATES / "handout-pyproject.toml"))
    pins = project["tool"]["uv"]["constraint-dependencies"].multiline(True)
    pins.extend(line for line in read_text(LOCK).splitlines() if not line.startswith("#"))
    return tomlkit.dumps(project).encode()


def library_files() -> dict[str, bytes]:
    """The `assignment2` package, and the data that it needs whatever the treebank."""
    data = package_files(DATA, "*.json", "README.md", "practice/*-train.*", "practice/*-dev.*")
    return package_files(PACKAGE, "**/*.py", "checks/*.json") | data


def handout_files(course: Course) -> dict[str, bytes]:
    name, files = course.settings.treebank, library_files()
    data = f"Ask the staff for it, then run `assignment2 data --treebank {name} --from FOLDER`."
    if name == "ewt":
        data = "Run `assignment2 data` to download it."
    if course.settings.share_treebank:
        data = "Its training and development sets are in `data/`, with their credit and licence."
        shared = [*notices(course.root / "treebank"), *map(course.treebank_file, ("train", "dev"))]
        files |= {f"data/{name}/{path.name}": path.read_bytes() for path in shared}
    files["environment.yml"] = (TEMPLATES / "handout-environment.yml").read_bytes()
    files |= {"pyproject.toml": _project(), "requirements.lock": LOCK.read_bytes()}
    guide = read_text(TEMPLATES / "handout-README.md")
    guide = guide.replace("{{data}}", f"Your course uses {title(name)}. {data}")
    return files | {"README.md": guide.encode()}
