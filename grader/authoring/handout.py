"""What goes in the handout beside the notebooks. Everything is chosen by name or by pattern."""

from assignment2.datasets import DATA, PACKAGE, title
from assignment2.exceptions import read_text
from grader.course import TEMPLATES, Course, notices
from grader.files import package_files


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
    files["pyproject.toml"] = (TEMPLATES / "handout-pyproject.toml").read_bytes()
    guide = read_text(TEMPLATES / "handout-README.md")
    guide = guide.replace("{{data}}", f"Your course uses {title(name)}. {data}")
    return files | {"README.md": guide.encode()}
