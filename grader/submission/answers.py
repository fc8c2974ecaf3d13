"""What a mark belongs to: each answer as a TA sees it, and its digest."""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assignment2.notebook.copies import Submission
from assignment2.notebook.files import digest
from assignment2.notebook.notebooks import Masters, Role, with_needed
from assignment2.notebook.statements import reached
from assignment2.notebook.uses import modules_used
from grader.masters import Exercise
from grader.regions import split_region
from grader.submission.leftovers import Leftover, Weight
from grader.submission.pictures import Picture, embed, own_words
from grader.submission.rulings import Rulings

#: The digest of a question that nothing in the submission could answer. It scores 0 with no TA.
BLANK = digest([])
_POINTS_ELSEWHERE = re.compile(
    r"\b(above|below|questions?|exercises?|answer(s|ed)|Q\d|attached|pdf|file|picture|cell)\b", re.I
)
_FEW_WORDS = 25


@dataclass(frozen=True)
class Written:
    """The answer to a question, in the student's Markdown. `text` is empty if it is blank."""

    text: str
    pictures: Sequence[Picture]
    #: For one that is blank or only points elsewhere, the questions whose answers may cover it too.
    covered_by: Sequence[str]
    #: The leftovers that it may be in.
    leftovers: Sequence[Leftover]
    digest: str


def _may_cover(text: str, model: str, blank: str) -> bool:
    """Whether an answer speaks of another, or is long enough to be two."""
    is_long = len(text) > 1.5 * len(split_region(model, "MARK SCHEME")[0]) + 60
    own = "\n".join(line for line in text.split("\n") if line not in model)
    return is_long or ("_" in blank and blank in own) or bool(_POINTS_ELSEWHERE.search(own))


def written_answers(
    masters: Masters,
    work: Submission,
    files: Mapping[str, bytes],
    leftovers: Sequence[Leftover],
    rulings: Rulings,
) -> dict[str, Written]:
    questions = {c.id: (name, c) for name, m in masters.items() for c in m.having(Role.WRITTEN)}
    texts, pictures = {}, {}
    for question in questions:
        parts = [embed(p.cell.source, p.cell.attachments, files) for p in work.parts[question]]
        texts[question] = "\n\n".join(dict.fromkeys(text for text, _ in parts))
        pictures[question] = [picture for _, own in parts for picture in own]

    answers = {}
    for question, (name, _) in questions.items():
        is_begun = any(cell.id in work.answers for cell in masters[name].cells)
        weights = (
            {Weight.FULL, Weight.SLIGHT} if is_begun or not masters[name].bonus else {Weight.FULL}
        )
        text = texts[question]
        is_a_pointer = len(text.split()) < _FEW_WORDS and _POINTS_ELSEWHERE.search(text)
        unplaced = [left for left in leftovers if left.digest not in rulings.leftovers]
        could_be = [left for left in leftovers if left.digest in rulings.placed_at(question)]
        if is_a_pointer or not text:
            could_be += [left for left in unplaced if left.weight in weights]
        beside = {q: c for q, (n, c) in questions.items() if n == name and q != question}
        others = [q for q in beside if texts[q]] if is_a_pointer else []
        if not text:
            others = [q for q, c in beside.items() if _may_cover(texts[q], c.source, question)]
        # The digest of the text, and after a + that of whatever else the marker is shown.
        found = digest([work.answers[question].split()]) if text else BLANK
        beyond = [picture.name for picture in pictures[question]] + [
            own_words(texts[q]) for q in others
        ]
        if beyond := beyond + sorted(left.digest for left in could_be):
            found += f"+{digest(beyond)}"
        answers[question] = Written(text, pictures[question], others, could_be, found)
    return answers


def _code(work: Submission, notebook: str, exercise: str) -> list[str]:
    """Its own cell, indentation and all, and the helpers that it rests on."""
    script = work.scripts[notebook]
    others = set(script.answers) - {exercise}
    used = reached([s for s in script.own if not s.sets & others], [exercise])
    modules = modules_used(used, work.own_files).values()
    lines = [line.rstrip() for line in work.answers.get(exercise, "").split("\n") if line.strip()]
    return lines + [s.code for s in used] + [ast.unparse(n) for nodes in modules for n in nodes]


def code_digest(masters: Masters, work: Submission, e: Exercise) -> str:
    """An exercise with no answer cell of its own, like the gate, rests on all the code it runs."""
    if e.name in work.scripts[e.notebook].answers:
        return digest("code", _code(work, e.notebook, e.name))
    needed = sorted(with_needed(e.notebook, masters.get))
    return digest(
        "code", [_code(work, n, each) for n in needed for each in work.scripts[n].answers]
    )
