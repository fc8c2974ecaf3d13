"""Review flags for code that may have been handed in somewhere that cannot be run."""

import re
from collections.abc import Collection, Iterator
from pathlib import PurePosixPath

from assignment2.exceptions import BadInput
from assignment2.notebook.copies import Submission, read_notebook_bytes
from assignment2.notebook.files import HandedIn
from assignment2.notebook.notebooks import Role, SourceNotebooks, cells_in
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.notebook.uses import modules_used
from grader.course.drop import exercises_in
from grader.course.handout_history import HandoutHistory, lines_of
from grader.submission.extras import own_files, text_of
from grader.submission.scans import is_a_pdf, pdf_text


def _answered_in(text: str, exercises: Collection[str]) -> set[str]:
    """Return the exercises that a text defines as more than their stubs, whatever its layout."""
    parts = re.split(rf"\b(?:def|class)\s+({'|'.join(map(re.escape, exercises))})\s*[(:]", text)
    pairs = zip(parts[1::2], parts[2::2], strict=True)
    return {name for name, code in pairs if "NotImplementedError" not in "".join(code.split())}


def _not_run(
    source_notebooks: SourceNotebooks,
    handout_history: HandoutHistory,
    handed: HandedIn,
    work: Submission,
) -> Iterator[tuple[str, str, str]]:
    """Yield (file, cell, text) for all that grading does not run. A whole file has no cell."""
    modules = {work.own_files[name] for name in modules_used(work.own_code, work.own_files)}
    rivals = {file for own in work.differing_answers.values() for file in own} - {
        *work.files.values()
    }
    for file, content in own_files(source_notebooks, handout_history, handed).items():
        if file in rivals or content in modules:
            continue
        try:
            for number, cell in enumerate(read_notebook_bytes(file, content).cells, 1):
                is_run = cell.is_code and file in work.files.values()
                if not is_run and not lines_of([cell.source]) <= handout_history.lines:
                    yield file, f"cell {number}", cell.source
        except BadInput:
            if file not in handed.notebooks:  # one that cannot be read has a flag of its own
                yield (
                    file,
                    "",
                    "\n".join(pdf_text(content)) if is_a_pdf(content) else text_of(content),
                )


def misplaced_code(
    source_notebooks: SourceNotebooks,
    handout_history: HandoutHistory,
    handed: HandedIn,
    work: Submission,
    expected: Collection[str],
) -> Iterator[ReviewFlag]:
    """Flag an exercise that is not started but is defined elsewhere, or may be in a scan.

    The files in `expected` are taken to be written answers, and not to stand for a notebook.
    """
    coded = {cell.id for cell in cells_in(source_notebooks, Role.ANSWER)}
    texts = (
        list(_not_run(source_notebooks, handout_history, handed, work))
        if coded - work.answers.keys()
        else []
    )
    for file, place, text in texts:
        found = _answered_in(text, coded) - work.answers.keys()
        for name, source_notebook in source_notebooks.items():
            own = [cell.id for cell in source_notebook.cells if cell.id in found]
            is_named = name not in work.files and name.lower() in PurePosixPath(file).name.lower()
            if place:
                yield from (
                    flag("answer-elsewhere", exercise=e, file=file, place=place) for e in own
                )
            elif own or is_named:
                yield flag("notebook-in-another-form", file=file, notebook=name)
    unreadable = [
        file for file, place, text in texts if not (place or text.strip() or file in expected)
    ]
    absent = [
        n
        for n, each in source_notebooks.items()
        if n not in work.files and exercises_in(each) and not each.bonus
    ]
    if unreadable and absent and work.files:
        yield flag("answers-may-be-in-a-file", notebooks=", ".join(absent), file=unreadable[0])
