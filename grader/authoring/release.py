"""Releasing the students' notebooks and the handout, once they are known to work."""

import os
import shlex
import stat
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import unquote

from assignment2.checks.core import Kind
from assignment2.exceptions import Refused, listed
from assignment2.notebook.files import HandedIn, digest
from assignment2.notebook.released import course_file
from grader.authoring.handout import course_notebooks, student_files, whole_handout
from grader.authoring.validate import refuse_a_broken_notebook, refuse_a_faulty_handout
from grader.common.files import GRADER, warn, write_file, write_folder, zip_bytes
from grader.course import NAME, OWN_FILES, Course
from grader.course.assignment import Assignment
from grader.course.handout_history import history_of, write_handout_versions
from grader.course.settings import CourseSettings
from grader.course.source_notebooks import (
    SourceNotebooks,
    apply_settings,
    as_files,
    read_source_notebooks,
    solved,
    staff_folders,
)
from grader.execution.judging import placements_for, source_tests
from grader.execution.runner import grade_submission
from grader.scores.store import open_store

#: Of the files that nbgrader copies from beside the source notebooks, these are never for students.
_THE_STAFFS = (".*", "*.py", "*.pyc", "*.conllu", "*.pt", "*.zip", "*.toml", "*.json", "*.md")


def all_source_notebooks() -> SourceNotebooks:
    """Return this package's source notebooks, with default settings and the honours notebook."""
    return apply_settings(read_source_notebooks(staff_folders()), CourseSettings(honours=True))


def checkout_notebooks() -> dict[Path, bytes]:
    """Return the student notebooks that belong beside each part's staff/ folder, by path."""
    files = student_files(all_source_notebooks())
    source_notebooks = (path for folder in staff_folders() for path in folder.glob("[0-9]*.py"))
    return {m.parents[1] / f"{m.stem}.ipynb": files[f"{m.stem}.ipynb"] for m in source_notebooks}


def default_course_file() -> bytes:
    """Return the course.json that `assignment2 check` uses in a checkout."""
    return course_file(
        student_files(all_source_notebooks()), CourseSettings().limits.model_dump(), is_default=True
    )


def model_submission(
    source_notebooks: SourceNotebooks, answers: dict[str, str] | None = None
) -> HandedIn:
    """Return a submission of the model answers. `answers` replaces some cells, by cell id."""
    return HandedIn(
        as_files({name: solved(notebook, answers) for name, notebook in source_notebooks.items()})
    )


def _warn_of_tests_in_the_kernel(assignment: Assignment) -> None:
    """Warn of each line of a test that cannot run in the judge."""
    tests = source_tests(assignment)
    for exercise, placement in placements_for(assignment).items():
        skipped = [tests[exercise].statements[i] for i in sorted(placement.unjudged)]
        hidden = tests[exercise].hidden_but_unjudged(placement)
        for statement in skipped:
            said = (
                f"{exercise}: the model answer cannot pass line {statement.node.lineno} of its test"
            )
            result = "It runs in the student's kernel, where its verdict can be faked"
            if statement in hidden:
                result = "It is hidden, so it will not run, and whoever passes goes to review"
            cure = "To mend that, pass and compare plain values, such as numbers, lists and arrays."
            warn(f"{said} in the judge. {result}. {cure}")


def require_full_marks(course: Course) -> None:
    """Grade the model answers, and raise unless they earn every autograded point.

    A pass is remembered until the code or the settings change.
    """
    proof = course.root / ".proved"
    cache_key = digest(
        course.assignment.digests(course.source_notebooks), course.assignment.version
    ).encode()
    if proof.exists() and proof.read_bytes() == cache_key:
        return
    print("Grading the model answers first…", flush=True)
    assignment = course.assignment.for_staff_code()
    result, _ = grade_submission(assignment, model_submission(course.source_notebooks))
    faults = [test.diagnosis for test in result.tests.values() if test.share < 1]
    if result.failure or faults:
        if any({Kind.BELOW_GATE, Kind.BELOW_BAND} & {*t.kinds} for t in result.tests.values()):
            faults.append("`grader calibrate` proposes a gate and bands for this treebank.")
        lines = "\n".join(faults or [result.failure])
        raise Refused(f"not released, because the model answers do not earn full marks:\n{lines}")
    _warn_of_tests_in_the_kernel(assignment)
    assigned = result.uas[1] or 0
    if result.challenge_uas and assigned >= course.settings.bands[0]:
        cure = "`grader calibrate` proposes bands for this treebank."
        warn(f"the assigned parser, at {assigned:.1f}, wins points in the challenge. {cure}")
    write_file(proof, cache_key)


def remove_staff_files(course: Course) -> None:
    """Delete the staff's files that nbgrader has copied into release/.

    nbgrader copies every file beside the source notebooks, even a model answer's picture.
    """
    public = unquote("\n".join(history_of(course.source_notebooks).texts))
    private = unquote(
        "\n".join(
            c.source
            for each in read_source_notebooks([course.folder("source")]).values()
            for c in each.cells
        )
    )
    folder = course.folder("release")
    for path in sorted(folder.rglob("*"), reverse=True):  # a folder comes after what is in it
        name = path.relative_to(folder)
        is_staffs = any(fnmatch(part, kind) for part in name.parts for kind in _THE_STAFFS)
        is_an_answers = path.name in private and path.name not in public
        is_copied = path.suffix != ".ipynb" and (course.folder("source") / name).exists()
        if is_copied and path.is_dir() and not any(path.iterdir()):
            path.rmdir()
        elif (
            is_copied
            and path.is_file()
            and (is_staffs or is_an_answers or name.parts[0] == OWN_FILES)
        ):
            path.unlink()


def _anyone_can_enter(folder: Path) -> bool:
    modes = (each.stat().st_mode for each in (folder, *folder.parents))
    return os.name == "posix" and all(mode & stat.S_IXOTH for mode in modes)


def warn_if_others_can_read(course: Course) -> None:
    """Warn if other users of the machine can read the course folder or the solutions.

    Such folders, like a joined nbgrader course, are not ours to close.
    """
    if _anyone_can_enter(course.root):
        cure = f"Run `chmod o-rwx {shlex.quote(str(course.root))}`."
        exposed = "such as its gradebook, and the work that nbgrader collects"
        warn(f"every user of this machine can read files in this course, {exposed}. {cure}")
    # On a Hub, students are sure to have accounts here.
    if "JUPYTERHUB_USER" in os.environ and any(map(_anyone_can_enter, staff_folders())):
        cure = "Run `chmod o-rwx` on the staff's environment."
        warn(f"every user of this machine can read the solutions in {GRADER.parent}. {cure}")


def write_handout(course: Course) -> Path:
    """Write the handout's zip, and return its path.

    The handout version is recorded first, so that no student can hold one that the course does not
    know.
    """
    files, handout_versions = whole_handout(course)
    write_handout_versions(course.root, handout_versions)
    files = {f"{NAME}/{name}": content for name, content in files.items()}
    handout = course.root / f"{NAME}.zip"
    write_file(handout, zip_bytes(files, handout_versions[-1].time), is_for_students=True)
    return handout


def release(course: Course) -> Path:
    """Check the course, write release/assignment2/ and the handout's zip, and return the zip."""
    remove_staff_files(course)
    warn_if_others_can_read(course)
    refuse_a_faulty_handout(course)
    require_full_marks(course)
    refuse_a_broken_notebook(course)
    if bare := [
        e.name for e in course.exercises if any(not i.for_students for i in e.rubric.items)
    ]:
        cure = "Add a line `For students:` under each, or write it at the desk."
        warn(f"students will not read why they lost some rubric items of {listed(bare)}. {cure}")
    with course.writing(), open_store(course, syncs=True) as store:
        course = store.course  # the due date may have been changed in Formgrader
        course.remember_handout()  # the one that is about to be replaced
        handout = write_handout(course)
        for name in {name for version in course.handout_versions for name in version.files}:
            (course.folder("release") / name).unlink(missing_ok=True)
        write_folder(course.folder("release"), course_notebooks(course) | course.own_files)
        Course.open(course.root).remember_handout()
    return handout
