"""Deciding which of a student's files is which notebook, and rebuilding them all."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from assignment2.exceptions import BadInput
from assignment2.runtime.definitions import definitions
from assignment2.runtime.notebooks import Notebook, Role, parse_notebook
from grader.masters import Masters
from grader.submission.archives import HandedIn
from grader.submission.cells import Rebuilt, defines, rebuild


@dataclass
class Submission:
    notebooks: dict[str, Notebook] = field(default_factory=dict)
    #: The file that each notebook came from. One that was not handed in has none.
    files: dict[str, str] = field(default_factory=dict)
    answers: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)


def read_notebook_bytes(name: str, content: bytes) -> Notebook:
    return parse_notebook(content.decode("utf-8-sig", errors="replace"), name)


def evidence(masters: Masters, file: str, notebook: Notebook) -> Counter[str]:
    """How much of each master a notebook has: its cells, its text, its answers and its name."""
    owners: dict[str, set[str]] = {}
    for name, master in masters.items():
        for cell in master.cells:
            for mark in (cell.id, cell.source):
                owners.setdefault(mark, set()).add(name)
    found: Counter[str] = Counter()
    for cell in notebook.cells:
        marks = [owners.get(mark, set()) for mark in (cell.name, cell.source)]
        found.update({name for names in marks if len(names) == 1 for name in names})
    code = "\n".join(cell.source for cell in notebook.cells if cell.is_code)
    for name, master in masters.items():
        found[name] += sum(defines(code, cell.id) for cell in master.having(Role.ANSWER))
        found[name] += name.lower() in PurePosixPath(file).name.lower()
    return +found


def _choose(name: str, copies: dict[str, Rebuilt], submission: Submission) -> str:
    """The copy with the most answers. It is safe only if it has every answer of the others."""
    best = max(copies, key=lambda file: (len(copies[file].answers), file == f"{name}.ipynb"))
    for file in (file for file in copies if file != best):
        if copies[file].answers.items() <= copies[best].answers.items():
            submission.notes.append(f"ignored {file}, which adds nothing to {best}")
        else:
            submission.review.append(f"{best} and {file} have different answers; graded the first")
    return best


def assemble(masters: Masters, handed: HandedIn) -> Submission:
    submission, read = Submission(review=list(handed.faults)), {}
    for file, content in handed.notebooks.items():
        try:
            read[file] = read_notebook_bytes(file, content)
        except BadInput as error:
            submission.review.append(str(error))
    found = {file: evidence(masters, file, notebook) for file, notebook in read.items()}
    used = set()
    for name, master in masters.items():
        own = [file for file in read if found[file][name] == max(found[file].values(), default=-1)]
        strongest = max((found[file][name] for file in own), default=0)
        # A scratch notebook with a function or two is no rival to a real copy that is started.
        real = {f: rebuild(master, read[f]) for f in own if 2 * found[f][name] > strongest}
        copies = dict(real)
        if not any(copy.answers for copy in real.values()):
            pasted = {f: rebuild(master, read[f]) for f in read if found[f][name] and f not in real}
            copies |= {file: copy for file, copy in pasted.items() if copy.answers}
        used |= set(copies)
        rebuilt = rebuild(master, Notebook(cells=[]))
        if copies:
            file = submission.files[name] = _choose(name, copies, submission)
            rebuilt = copies[file]
            if file != f"{name}.ipynb":
                submission.notes.append(f"read {file} as {name}.ipynb")
        elif not master.bonus:
            submission.notes.append(f"{name}.ipynb was not handed in")
        defined = definitions(rebuilt.notebook)
        twice = [f"{exercise} has two different answers" for exercise in defined.conflicts]
        submission.notebooks[name] = rebuilt.notebook
        submission.answers |= rebuilt.answers
        submission.notes += [f"{name}: {note}" for note in rebuilt.notes + defined.notes]
        submission.review += [f"{name}: {cause}" for cause in rebuilt.review + twice]
    submission.notes += [f"ignored {file}, a scratch notebook" for file in read if file not in used]
    return submission
