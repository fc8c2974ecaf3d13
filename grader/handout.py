"""What goes in the handout beside the notebooks. Everything is chosen by name or by pattern."""

from pathlib import Path

import assignment2
from assignment2.datasets import DATA, file_name, title
from assignment2.problems import read_text
from grader.course import TEMPLATES, Course, notices


def package_files(package: Path, *patterns: str) -> dict[str, bytes]:
    paths = sorted(path for pattern in patterns for path in package.glob(pattern) if path.is_file())
    return {path.relative_to(package.parent).as_posix(): path.read_bytes() for path in paths}


def library_files() -> dict[str, bytes]:
    """The `assignment2` package, and the data that it needs whatever the treebank."""
    package = Path(assignment2.__file__).resolve().parent
    files = package_files(package, "*.py", "checks/*.py")
    return files | package_files(
        DATA, "*.json", "README.md", "practice/*-train.*", "practice/*-dev.*"
    )


def handout_files(course: Course) -> dict[str, bytes]:
    name, files = course.settings.treebank, library_files()
    data = f"Ask the staff for it, then run `assignment2 data --treebank {name} --from FOLDER`."
    if name == "ewt":
        data = "Run `assignment2 data` to download it."
    if course.settings.share_treebank:
        data = "Its training and development sets are in `data/`, with their credit and licence."
        files |= {
            f"data/{name}/{p.name}": p.read_bytes() for p in notices(course.root / "treebank")
        }
        for split in ("train", "dev"):
            files[f"data/{name}/{file_name(name, split)}"] = course.treebank_file(
                split
            ).read_bytes()
    files["environment.yml"] = (TEMPLATES / "handout-environment.yml").read_bytes()
    files["pyproject.toml"] = (TEMPLATES / "handout-pyproject.toml").read_bytes()
    guide = read_text(TEMPLATES / "handout-README.md")
    files["README.md"] = guide.replace(
        "{{data}}", f"Your course uses {title(name)}. {data}"
    ).encode()
    return files
