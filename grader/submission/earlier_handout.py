"""Finding which handout version a student worked on, and what has changed since then."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from assignment2.notebook.copies import Submission, read_notebook_bytes
from assignment2.notebook.files import RECEIPT, FileEntry, HandedIn, digest
from assignment2.notebook.handout_versions import HandoutVersion, checksums, nearest_version
from assignment2.notebook.notebooks import Cell, Notebook, Role
from assignment2.notebook.review import ReviewFlag, flag
from assignment2.notebook.uses import files_used
from assignment2.running.receipt import handout_in
from grader.course.assignment import Assignment
from grader.course.drop import POINTS, section
from grader.course.handout_history import as_released

_POINTS = re.compile(rf"(?m)^.*{POINTS}.*$")


@dataclass
class HandoutChanges:
    """A student's handout version, and review flags for what has changed since."""

    #: The number of the handout. 0 if that is not known.
    handout: int = 0
    review: list[ReviewFlag] = field(default_factory=list)
    #: By exercise, a review flag to raise only if that exercise fails.
    if_wrong: dict[str, ReviewFlag] = field(default_factory=dict)


def _has_changed(cell: Cell, had: Mapping[str, list[int]]) -> bool:
    """True if a cell differs from the student's handout, `had`, in more than its points."""
    before, reweighted = had.get(cell.id, []), len(_POINTS.findall(cell.source))
    now = checksums(_POINTS.sub("", cell.source))
    return len(before) != len(now) + reweighted or not set(now) <= set(before)


def _compare(
    name: str,
    source_notebook: Notebook,
    theirs: HandoutVersion,
    work: Submission,
    found: HandoutChanges,
) -> None:
    """Add to `found` a flag for each exercise of a notebook that differs from their handout's."""
    had, handout = theirs.cells.get(name, {}), theirs.number
    for cell in (c for c in source_notebook.having(Role.ANSWER, Role.WRITTEN) if c.id not in had):
        if f"given_{cell.id}" in had:
            found.review.append(flag("handout-gave-the-answer", handout=handout, exercise=cell.id))
        elif cell.id not in work.answers and not source_notebook.bonus:
            found.review.append(flag("not-in-handout", handout=handout, exercise=cell.id))
    for exercise in (test.exercise for test in source_notebook.having(Role.TEST)):
        cells = [cell for cell in section(source_notebook, exercise) if cell.role is not Role.DEMO]
        if exercise in work.answers and any(_has_changed(cell, had) for cell in cells):
            found.if_wrong[exercise] = flag("question-changed", exercise=exercise, handout=handout)


def _files_lost(assignment: Assignment, work: Submission) -> Iterator[tuple[str, str]]:
    """Yield (file, a review flag's code) for each file that the course withdrew or replaced."""
    supplied = {pair for version in assignment.handout_versions for pair in version.files.items()}
    for name in {name for name, _ in supplied} - assignment.files.keys() - work.own_files.keys():
        yield name, "course-file-withdrawn"
    for name, content in work.own_files.items():
        if (
            assignment.files.get(name, content) != content
            and (name, digest(content)) not in supplied
        ):
            yield name, "own-file-replaced"


def changes_since_their_handout(
    assignment: Assignment, handed: HandedIn, work: Submission
) -> HandoutChanges:
    """Work out which handout version a student used, and flag what has changed since.

    `work` must not yet include the course's files. Only a receipt can show that the student's
    checks were old.
    """
    handout_versions = {
        name: nearest_version(
            assignment.handout_versions, name, read_notebook_bytes(file, handed.notebooks[file])
        )
        for name, file in work.files.items()
    }
    numbers = [
        handout_in(handed.files.get(RECEIPT)),
        *(e.number for e in handout_versions.values() if e),
    ]
    found = HandoutChanges(min(filter(None, numbers), default=0))
    earliest = next(
        (each for each in assignment.handout_versions if each.number == found.handout), None
    )
    for name, source_notebook in as_released(assignment.source_notebooks).items():
        if theirs := handout_versions.get(name) or earliest:
            _compare(name, source_notebook, theirs, work, found)
    for file, code in _files_lost(assignment, work):
        for script in work.scripts.values():
            if files_used(script.own, [FileEntry(file, 0, None)]):
                answered = (e for e in script.answers if e in work.answers)
                found.if_wrong |= {e: flag(code, exercise=e, file=file) for e in answered}
    return found
