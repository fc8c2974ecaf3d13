"""Checking that the handout works. Grading cannot show that, since it skips the demonstrations."""

import re
from collections.abc import Iterator

from assignment2.datasets import SHIPPED
from assignment2.exceptions import Refused
from assignment2.notebook.files import digest
from assignment2.notebook.notebooks import (
    Cell,
    Notebook,
    Role,
    SourceNotebooks,
    gate_notebooks_for,
    parse_notebook,
    with_dependencies,
)
from assignment2.notebook.statements import statements_of, why_unreadable
from grader.authoring.handout import student_files
from grader.authoring.solutions import answered, run_in_the_handout
from grader.common.files import warn, write_file
from grader.course import OWN_FILES, Course
from grader.course.originals import shipped_notebooks
from grader.course.regions import ANY_MARKER, MARKER
from grader.course.source_notebooks import apply_settings, solved

_THE_REST = "the handout's provided code"
_UNFILLED = re.compile(r"\{\{points:[\w-]+\}\}")
_PICTURE = re.compile(r"!\[[^\]]*\]\((?!\w+:)(?:\./)?([^)\s]+)")


def _faults(course: Course) -> Iterator[str]:
    for file, content in student_files(course.source_notebooks).items():
        for cell in parse_notebook(content.decode(), file).cells:
            if cell.is_code and (fault := why_unreadable(cell.source)):
                yield f"{file}, cell {cell.name}: as students get it, it gives {fault}"
            elif not cell.is_code and (found := _UNFILLED.search(cell.source)):
                yield f"{file}, cell {cell.name}: {found[0]} names no exercise"
            for name in _PICTURE.findall(cell.source) if cell.role is Role.TEXT else ():
                if name.replace("%20", " ") not in course.own_files:
                    warn(f"{file} shows {name}, which students lack. Put it in {OWN_FILES}/.")
    test_set = b"".join(course.treebank_file("test").read_bytes().split())
    for name, content in course.own_files.items():
        text = content.decode(errors="replace")
        if found := ANY_MARKER.search(text) or MARKER.search(text):
            yield f"{OWN_FILES}/{name} has `{found[0].strip()}`, and students get it as it is"
        elif test_set in b"".join(content.split()):
            yield f"{OWN_FILES}/{name} holds the test set"


def refuse_a_faulty_handout(course: Course) -> None:
    """Raise if the handout has a fault that can be found without running anything."""
    if faults := list(_faults(course)):
        raise Refused("\n".join(["not released:", *faults]))


def _code(source_notebooks: SourceNotebooks, name: str) -> str:
    """Return a digest of the public code in a notebook and in the notebooks that it needs."""
    needed = with_dependencies(name, source_notebooks.get).values()
    return digest([cell.public for notebook in needed for cell in notebook.cells if cell.is_code])


def _changed(course: Course) -> set[str]:
    """Return the names of the notebooks whose code the package's own tests have not run.

    Those tests run the unedited notebooks on the two shipped treebanks.
    """
    plain = course.settings.model_copy(update={"drop": [], "points": {}})
    shipped = apply_settings(shipped_notebooks(), plain) if plain.treebank in SHIPPED else {}
    return {
        name
        for name in course.source_notebooks
        if _code(course.source_notebooks, name) != _code(shipped, name)
    }


def _before_any_answer(name: str, source_notebook: Notebook) -> Iterator[Cell]:
    """Yield a notebook's code cells, with only the statements that need no student's answer."""
    unanswered = {"load_answers"}
    yield Cell.new(f"{name}-reset", "code", "%reset -f")
    for cell in (cell for cell in solved(source_notebook).cells if cell.is_code):
        code = []
        for statement in statements_of(cell.id, cell.source):
            if cell.role is Role.ANSWER or statement.reads & unanswered:
                unanswered |= statement.sets
            else:
                code.append(statement.code)
        yield Cell.new(f"{name}-{cell.id}"[:64], "code", "\n".join(code))


def refuse_a_broken_notebook(course: Course) -> None:
    """Run the notebooks that have not passed before, and raise if one fails.

    A notebook with changed code runs in full. The rest share one short run of their provided code.
    """
    record, source_notebooks = course.root / ".ran", course.source_notebooks
    passed = set(record.read_text("utf-8").split() if record.exists() else ())
    around = course.own_files, course.assignment.version, course.settings.share_treebank
    cache_key = {name: digest(_code(source_notebooks, name), around) for name in source_notebooks}
    untried = {name for name in source_notebooks if cache_key[name] not in passed}
    whole = untried & _changed(course)
    whole |= gate_notebooks_for(whole, source_notebooks)
    notebooks = {name: notebook for name, notebook in answered(course).items() if name in whole}
    if cells := [
        c for n in sorted(untried - whole) for c in _before_any_answer(n, source_notebooks[n])
    ]:
        notebooks = {_THE_REST: Notebook(cells=cells, bonus=False)} | notebooks
    try:
        for name, _ in run_in_the_handout(course, notebooks) if notebooks else ():
            passed.update(
                cache_key[each] for each in ([name] if name in whole else untried - whole)
            )
            write_file(record, "\n".join(sorted(passed)).encode())
    except Refused as error:
        lacks = "FileNotFound" in str(error) or "ModuleNotFound" in str(error)
        cure = f"\nFiles for students go in {course.folder('source') / OWN_FILES}." if lacks else ""
        raise Refused(f"not released, because {error}{cure}") from None
