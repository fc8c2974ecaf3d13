"""Other people's machines, and a student's way from the handout to a grade on one."""

import json
import os
import shutil
import site
import sys
import zipfile
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path

from helpers import ROOT, grades, notebooks, run, to_bytes

from grader.authoring.release import write_handout
from grader.course import NAME, init_course
from grader.lms.collect import collect
from grader.scores.update import grade_class

RUN_NOTEBOOK = Path(__file__).parent / "platforms" / "run_notebook.py"
SYSTEM = "/usr /bin /sbin /lib /lib64 /etc /opt /var /run /tmp /proc"


@dataclass
class Machine:
    """`run("python", ...)` runs a program of the environment, with nothing of the tests' own."""

    scripts: Path
    folder: Path
    prefix: tuple = ()
    variables: dict = field(default_factory=dict)
    suffix: str = ""

    def run(self, program, *arguments, code=0):
        own = {"PATH": f"{self.scripts}:{os.defpath}", "PYTHONPATH": "", "ASSIGNMENT2_DATA": ""}
        own |= {name: str(self.scripts.parent / "own") for name in ("XDG_CACHE_HOME", "IPYTHONDIR")}
        command = *self.prefix, self.scripts / f"{program}{self.suffix}", *arguments
        return run(*command, code=code, cwd=self.folder, env=own | self.variables)

    def packages(self):
        listed = "{d.name.lower(): d.version for d in importlib.metadata.distributions()}"
        code = f"import importlib.metadata, json; print(json.dumps({listed}))"
        return json.loads(self.run("python", "-P", "-c", code).splitlines()[0])


def conda_python(folder, version, platform="linux-64"):
    options = ["--quiet", "--yes", "--channel=conda-forge", f"--platform={platform}"]
    run("micromamba", "create", *options, "--prefix", folder, f"python={version}")
    return folder / "bin" / "python"


def environment(folder, python=sys.executable):
    """An empty one, but for pip. Return its scripts' folder."""
    run("uv", "venv", "--quiet", "--seed", "--python", python, folder)
    return folder / "bin"


def environment_with(folder, project):
    """One with only `project` in it, which borrows its dependencies from the tests' own."""
    run(sys.executable, "-m", "venv", "--without-pip", folder)
    run("pip", "--python", folder / "bin" / "python", "install", "--no-deps", project)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()), "utf-8")
    return folder / "bin"


def lend_torch(scripts):
    """It is the one package that is too large to fetch for a test."""
    torch, (packages,) = metadata.distribution("torch"), scripts.parent.glob("lib/*/site-packages")
    # Not in site-packages itself, where an installer would write through the links.
    (lent := packages / "lent").mkdir()
    for top in {path.parts[0] for path in torch.files} - {".."}:
        (lent / top).symlink_to(torch.locate_file(top))
    (packages / "lent.pth").write_text("lent", "utf-8")
    return scripts


def install(scripts, *arguments):
    run("uv", "pip", "install", "--quiet", "--python", scripts / "python", *arguments)


def copy_of_the_repository(copy):
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy / name)
    return copy


def with_folders(folders, shared=()):
    """The start of a command that sees the system, these other folders, and what is `shared`."""
    command = [shutil.which("bwrap"), "--die-with-parent", "--dev", "/dev"]
    # In this order, so that a shared path can lie in one of the folders, as under /tmp.
    mounts = [(path, path) for path in SYSTEM.split()]
    mounts += [*folders.items(), *((path, path) for path in shared)]
    for inside, outside in mounts:
        command += [word for parent in Path(inside).parents[::-1] for word in ("--dir", parent)]
        command += ["--bind-try", outside, inside]
    return tuple(command)


def handed_out(tmp_path, parent, treebank="ewt"):
    """(a new course, its handout unzipped in `parent`)"""
    course = init_course(tmp_path / "course", treebank)
    zipfile.ZipFile(write_handout(course)).extractall(parent)
    return course, parent / NAME


def write_answers(course, home):
    for name, notebook in notebooks(course).items():
        (home / name).write_bytes(to_bytes(notebook))
    return sorted(home.glob("*.ipynb"))


def graded(course, submission):
    """The row of grades.csv that this zip gets, here."""
    (download := course.root.parent / "download").mkdir()
    shutil.copy(submission, download / "ada.zip")
    assert collect(course, download).unplaced == []
    grade_class(course)
    return grades(course)["ada"]


def earns_everything(course, home, submission):
    """Every saved cell has run without an error or a warning, and the zip gets all that it can."""
    cells = [c for path in home.glob("*.ipynb") for c in json.loads(path.read_bytes())["cells"]]
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    assert [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"] == []
    assert sum("image/png" in output.get("data", ()) for output in outputs) >= 5
    row = graded(course, submission)
    assert [row[c] for c in ("status", "auto", "bonus", "notes")] == ["unmarked", "68", "8", ""]


def does_the_assignment(machine, course):
    """Run each notebook with the model answers, check, submit, and be graded."""
    print(machine.run("assignment2", "--version"))
    for path in write_answers(course, machine.folder):
        machine.run("python", RUN_NOTEBOOK, path.name)
    print(
        machine.run(
            "assignment2", "evaluate", "data/ewt/en_ewt-ud-dev.conllu", "dev.predicted.conllu"
        )
    )
    for command in ("check", "submit"):
        assert "Total: 59 of the 59 points" in machine.run("assignment2", command)
    earns_everything(course, machine.folder, machine.folder / "submission.zip")
