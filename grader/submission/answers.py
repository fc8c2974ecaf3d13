"""Each answer as a TA sees it, and the digest that ties a mark to that answer.

A blank question gets 0 unless the student added prose, a picture or a document that could answer
it. Then it awaits a TA, who sees those beside the question.
"""

import ast
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from assignment2.notebook.copies import Submission
from assignment2.notebook.files import digest
from assignment2.notebook.notebooks import Role, SourceNotebooks, with_dependencies
from assignment2.notebook.statements import dependencies_of
from assignment2.notebook.uses import modules_used
from grader.course.regions import split_region
from grader.course.source_notebooks import Exercise
from grader.submission.extras import ExtraMaterial, Style
from grader.submission.pictures import Picture, embed

#: The digest of a question that nothing in the submission could answer. It scores 0 with no TA.
BLANK = digest([])
_NAMES_A_SCAN = re.compile(r"\b(attached|pdf|scan|scanned|photo|handwritten|paper)s?\b", re.I)
_POINTS_ELSEWHERE = re.compile(
    r"\b(above|below|questions?|exercises?|answer(s|ed)|Q\d|attached|pdf|file|picture|cell)\b", re.I
)
_FEW_WORDS = 25


@dataclass(frozen=True)
class WrittenAnswer:
    """The answer to a question, in the student's Markdown. `text` is empty if it is blank."""

    text: str
    pictures: Sequence[Picture]
    #: The extra material that the marker sees beside the answer.
    extras: Sequence[ExtraMaterial]
    #: The digest of the text and, after a +, that of the pictures and the extra material.
    digest: str


def _may_hold_two(answer: ExtraMaterial, model: str, blank: str) -> bool:
    """True if an answer has a picture, speaks of another, or is long enough to be two."""
    is_long = len(answer.text) > 1.5 * len(split_region(model, "MARK SCHEME")[0]) + 60
    own = "\n".join(line for line in answer.text.split("\n") if line not in model)
    return is_long or ("_" in blank and blank in own) or bool(_POINTS_ELSEWHERE.search(own))


def _typed(work: Submission, name: str, question: str, files: Mapping[str, bytes]) -> ExtraMaterial:
    """Return an answer as extra material for the other questions."""
    parts = [embed(p.cell.source, p.cell.attachments, files) for p in work.parts[question]]
    text = "\n\n".join(dict.fromkeys(text for text, _ in parts))
    pictures = [picture for _, own in parts for picture in own]
    file, place = work.files.get(name, ""), f"their answer to {question}"
    return ExtraMaterial(
        file, place, text, Style.MARKDOWN, pictures, notebook="" if pictures else name
    )


def written_answers(
    source_notebooks: SourceNotebooks,
    work: Submission,
    files: Mapping[str, bytes],
    extras: Sequence[ExtraMaterial],
) -> dict[str, WrittenAnswer]:
    """Return the answer to each written question, with the extra material to show beside it."""
    questions = {
        c.id: (name, c)
        for name, each in source_notebooks.items()
        for c in each.having(Role.WRITTEN)
    }
    typed = {q: _typed(work, name, q, files) for q, (name, _) in questions.items()}
    answers = {}
    for question, (name, _) in questions.items():
        text, pictures = typed[question].text, typed[question].pictures
        others = {q: answer for q, answer in typed.items() if answer.text and q != question}
        if not text:
            held = (
                a for q, a in others.items() if _may_hold_two(a, questions[q][1].source, question)
            )
            beside = [*extras, *held]
        elif len(text.split()) < _FEW_WORDS and _POINTS_ELSEWHERE.search(text) and not pictures:
            beside = [*extras, *others.values()]
        else:
            names_a_scan = _NAMES_A_SCAN.search(text)
            beside = [e for e in extras if e.question == question or (e.content and names_a_scan)]
        beside = [e for e in beside if e.notebook in ("", name) and not e.is_part_of(text)]
        found = digest([work.answers[question].split()]) if text else BLANK
        if beyond := [picture.name for picture in pictures] + sorted(e.digest for e in beside):
            found += f"+{digest(beyond)}"
        answers[question] = WrittenAnswer(text, pictures, beside, found)
    return answers


def _code(work: Submission, notebook: str, exercise: str) -> list[str]:
    """Return one answer's code: its cell's lines, with indentation, and the helpers it uses."""
    script = work.scripts[notebook]
    others = set(script.answers) - {exercise}
    used = dependencies_of([s for s in script.own if not s.sets & others], [exercise])
    modules = modules_used(used, work.own_files).values()
    lines = [line.rstrip() for line in work.answers.get(exercise, "").split("\n") if line.strip()]
    return lines + [s.code for s in used] + [ast.unparse(n) for nodes in modules for n in nodes]


def code_digest(source_notebooks: SourceNotebooks, work: Submission, e: Exercise) -> str:
    """Return the digest of a coding exercise's answer.

    For an exercise with no answer cell, like the gate, it covers every answer in its notebook and
    in those that it loads.
    """
    if e.name in work.scripts[e.notebook].answers:
        return digest("code", _code(work, e.notebook, e.name))
    needed = sorted(with_dependencies(e.notebook, source_notebooks.get))
    return digest(
        "code", [_code(work, n, each) for n in needed for each in work.scripts[n].answers]
    )
