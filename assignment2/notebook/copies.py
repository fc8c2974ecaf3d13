"""Deciding which of a student's files is which notebook, and rebuilding them all."""

import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple

from assignment2.notebook.cells import AnswerPart, RebuiltNotebook, rebuild
from assignment2.notebook.files import RECEIPT, HandedIn, is_portable
from assignment2.notebook.handout_versions import HandoutVersion
from assignment2.notebook.matching import evidence, nearest_source_notebook
from assignment2.notebook.notebooks import (
    Cell,
    Notebook,
    Role,
    SourceNotebooks,
    cells_in,
    parse_notebook,
)
from assignment2.notebook.review import ReviewFlag, UnreadableFile, flag
from assignment2.notebook.script import Script
from assignment2.notebook.statements import Statement, dependencies_of, is_stub
from assignment2.notebook.variants import case_numbers, cases_for, typed_names

_ABSOLUTE_PATH = re.compile(r"'/[^']*'")


class Note(NamedTuple):
    """A remark on how a submission was read."""

    text: str
    #: The notebook that it is about, if it is about just one.
    notebook: str = ""


@dataclass
class Submission:
    """A student's work, sorted into the course's notebooks and ready to run."""

    notebooks: dict[str, Notebook] = field(default_factory=dict)
    #: The file that each notebook came from. One that was not handed in has none.
    files: dict[str, str] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)
    review: list[ReviewFlag] = field(default_factory=list)
    scripts: dict[str, Script] = field(default_factory=dict)
    #: The files that are put beside the notebooks when they run.
    own_files: dict[str, bytes] = field(default_factory=dict)
    #: The notebook files that a TA is asked to look at.
    files_to_review: list[str] = field(default_factory=list)
    #: The cells of each written answer.
    parts: dict[str, list[AnswerPart]] = field(default_factory=dict)
    #: For a notebook with several copies: by file, the answers on which the copies differ.
    differing_answers: dict[str, dict[str, dict[str, str]]] = field(default_factory=dict)
    #: The student's name as they typed it, and the text of each personal case that it draws.
    name: str = ""
    cases: list[str] = field(default_factory=list)
    #: The personal exercises that are answered, but have no case because no name was typed.
    answered_without_a_case: list[str] = field(default_factory=list)

    @property
    def own_code(self) -> list[Statement]:
        return [statement for script in self.scripts.values() for statement in script.own]


def read_notebook_bytes(name: str, content: bytes) -> Notebook:
    return parse_notebook(content.decode("utf-8-sig", errors="replace"), name)


def _work(copy: RebuiltNotebook) -> dict[str, str]:
    """Return a copy's answers, each with the code in other cells that it depends on."""
    work = dict(copy.answers)
    for exercise in copy.script.answers:
        own = [s for s in dependencies_of(copy.script.own, [exercise]) if not is_stub(s.node)]
        if any(exercise in statement.sets for statement in own):
            work[exercise] = "\n".join(statement.code for statement in own)
    return work


def _choose(
    name: str, copies: dict[str, RebuiltNotebook], submission: Submission, chosen: str
) -> str:
    """Return the file to grade for a notebook: the TA's choice, or the one with most answers.

    Without a TA's choice, another copy that has an answer which this one lacks is flagged.
    """
    work = {file: _work(copy) for file, copy in copies.items()}
    if len(copies) > 1:
        agreed = set.intersection(*(set(own.items()) for own in work.values()))
        submission.differing_answers[name] = {
            file: dict(pair for pair in own.items() if pair not in agreed)
            for file, own in work.items()
        }
    if chosen in copies:
        submission.notes.append(Note(f"a TA chose {chosen} as the copy of {name} that counts"))
        return chosen
    best = max(copies, key=lambda file: (len(work[file]), file == f"{name}.ipynb"))
    for file in (file for file in copies if file != best):
        if work[file].items() <= work[best].items():
            submission.notes.append(Note(f"ignored {file}, which adds nothing to {best}"))
        else:
            submission.review.append(flag("copies-differ", graded=best, file=file))
            submission.files_to_review.append(file)
    return best


def names_file(test: str, name: str) -> bool:
    """True if a test's source has this file name in quotes. The test then writes that file."""
    return f'"{name}"' in test or f"'{name}'" in test


def _own_files(
    source_notebooks: SourceNotebooks, handed: HandedIn, submission: Submission
) -> dict[str, bytes]:
    """Return the student's files to put beside the notebooks when they run.

    A file that a test names, such as a checkpoint, is left out. The notebook files themselves are
    included only if the student's code mentions "ipynb".
    """
    tests = "".join(cell.source for cell in cells_in(source_notebooks, Role.TEST))
    files = {name: content for name, content in handed.files.items() if not names_file(tests, name)}
    files.pop(RECEIPT, None)
    code = "\n".join(statement.code for statement in submission.own_code)
    if "ipynb" in _ABSOLUTE_PATH.sub("", code):
        names = {file: PurePosixPath(file).name for file in handed.notebooks}
        files |= {names[file]: handed.notebooks[file] for file in names if is_portable(names[file])}
        files |= {f"{name}.ipynb": handed.notebooks[f] for name, f in submission.files.items()}
    return files


def _add(
    submission: Submission, name: str, source_notebook: Notebook, rebuilt: RebuiltNotebook
) -> None:
    """Add a rebuilt notebook to the submission, with its answers, notes and review flags."""
    fixed = [test.exercise for test in source_notebook.tagged("form")]
    submission.notebooks[name], submission.scripts[name] = rebuilt.notebook, rebuilt.script
    submission.answers |= rebuilt.answers
    submission.parts |= rebuilt.parts
    notes = dict.fromkeys(rebuilt.notes + rebuilt.script.notes)
    submission.notes += [Note(f"{name}: {note}", name) for note in notes]
    for exercise in rebuilt.lost_answers:
        submission.review.append(flag("answer-cell-gone", notebook=name, exercise=exercise))
    for exercise in filter(rebuilt.script.has_two_answers, fixed):
        submission.review.append(flag("two-answers", notebook=name, exercise=exercise))


def _set_aside_the_dropped(
    source_notebooks: SourceNotebooks,
    retired: Mapping[str, Mapping[str, str]],
    read: dict[str, Notebook],
    submission: Submission,
) -> None:
    """Remove from `read` any copy of a notebook that the course has dropped.

    It shares some cells with the other notebooks, and could be mistaken for one of them.
    """
    dropped = {
        name: Notebook(cells=[Cell.new(id, "markdown", text or id) for id, text in cells.items()])
        for name, cells in retired.items()
        if name not in source_notebooks
    }
    for file in list(read) if dropped else ():
        name, is_copy = nearest_source_notebook(source_notebooks | dropped, file, read[file])
        if name in dropped and is_copy:
            submission.notes.append(Note(f"ignored {file}, which the course no longer asks for"))
            del read[file]


def with_course_files(files: Mapping[str, bytes], course: Mapping[str, bytes]) -> dict[str, bytes]:
    """Return a student's files together with the course's.

    A student's file is dropped if it would clash with a course file's path or shadow its import.
    """

    def place(name: str) -> PurePosixPath:
        return PurePosixPath(name.casefold().removesuffix(".py"))

    def is_in_the_way(name: str) -> bool:
        mine, others = place(name), map(place, course)
        return any(mine.is_relative_to(other) or other.is_relative_to(mine) for other in others)

    return {name: files[name] for name in files if not is_in_the_way(name)} | dict(course)


def _draw_cases(
    source_notebooks: SourceNotebooks,
    handout_versions: Sequence[HandoutVersion],
    submission: Submission,
) -> None:
    submission.name = next((name for _, name in typed_names(submission.own_code)), "")
    submission.cases = cases_for(source_notebooks, submission.name, handout_versions)
    answered = [
        exercise for exercise in case_numbers(source_notebooks) if exercise in submission.answers
    ]
    if answered and not submission.cases:
        submission.answered_without_a_case = answered
        submission.review.append(flag("no-name", exercises=", ".join(answered)))


def assemble(
    source_notebooks: SourceNotebooks,
    handed: HandedIn,
    retired: Mapping[str, Mapping[str, str]] | None = None,
    chosen: Mapping[str, str] | None = None,
    outdated: Container[tuple[str, str]] = (),
    handout_versions: Sequence[HandoutVersion] = (),
) -> Submission:
    """Work out which file is which notebook, rebuild each, and return the `Submission`.

    `retired` has, by notebook, the cells that only earlier handouts had. `chosen` has, by notebook,
    the file that a TA chose to grade. `outdated` has the id and text of earlier handouts' tests,
    which are not counted as the student's code.
    """
    submission, read = Submission(review=list(handed.faults)), {}
    for file, content in handed.notebooks.items():
        try:
            read[file] = read_notebook_bytes(file, content)
        except UnreadableFile as error:
            submission.review.append(error.flag)
            submission.files_to_review.append(file)
    for cell in (cell for notebook in read.values() for cell in notebook.cells):
        if (cell.name, cell.source.strip()) in outdated:
            cell.source = ""
    _set_aside_the_dropped(source_notebooks, retired or {}, read, submission)
    found = {file: evidence(source_notebooks, file, notebook) for file, notebook in read.items()}
    used = set()
    for name, source_notebook in source_notebooks.items():
        gone, choice = (retired or {}).get(name), (chosen or {}).get(name, "")
        own = [file for file in read if found[file][name] == max(found[file].values(), default=-1)]
        strongest = max((found[file][name] for file in own), default=0)
        # A scratch notebook with a function or two must not compete with a real, started copy.
        real = {
            f: rebuild(source_notebook, read[f], gone)
            for f in own
            if 2 * found[f][name] > strongest
        }
        copies = dict(real)
        if not any(map(_work, real.values())):
            pasted = {
                f: rebuild(source_notebook, read[f], gone)
                for f in read
                if found[f][name] and f not in real
            }
            copies |= {file: copy for file, copy in pasted.items() if _work(copy)}
        if choice in read:
            copies[choice] = rebuild(source_notebook, read[choice], gone)
        used |= set(copies)
        if copies:
            file = submission.files[name] = _choose(name, copies, submission, choice)
            if file != f"{name}.ipynb":
                submission.notes.append(Note(f"read {file} as {name}.ipynb"))
        elif not source_notebook.bonus and source_notebook.having(Role.TEST, Role.WRITTEN):
            submission.notes.append(Note(f"{name}.ipynb was not handed in", name))
        rebuilt = copies[file] if copies else rebuild(source_notebook, Notebook(cells=[]))
        _add(submission, name, source_notebook, rebuilt)
    submission.notes += [Note(f"ignored {f}, a scratch notebook") for f in read if f not in used]
    submission.own_files = _own_files(source_notebooks, handed, submission)
    _draw_cases(source_notebooks, handout_versions, submission)
    return submission
