"""A sheet for five minutes with one student: three questions on their own work, and the answers."""

import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from assignment2.attachment_errors import KINDS
from assignment2.exceptions import BadInput, read_text
from assignment2.notebook.files import digest
from assignment2.notebook.notebooks import Role, cells_in, exercises_tagged
from grader.bank import Case, by_exercise
from grader.course import Course
from grader.execution.results import NotebookResult, Result
from grader.masters import Exercise, staff_folders
from grader.pages.html import render
from grader.pages.questions import questions
from grader.scores.records import why_no_score
from grader.scores.sheets import read_submission
from grader.scores.standings import Standing
from grader.submission.account import Account


@dataclass(frozen=True)
class Topic:
    exercise: str
    #: These two are Markdown, and hold nothing that a student wrote.
    ask: str
    good: str
    #: What lies on the table: their code, their words, their case or their parser's figures.
    code: str = ""
    words: str = ""
    case: Case | None = None
    parser: NotebookResult | None = None
    #: Why it failed at grading.
    diagnosis: str = ""


@cache
def _prepared() -> dict[str, dict[str, str]]:
    paths = (path for folder in staff_folders() for path in folder.glob("conversation.toml"))
    return {name: own for path in paths for name, own in tomllib.loads(read_text(path)).items()}


def _on_code(e: Exercise, work: Account, result: Result) -> Topic:
    ask = "Take me through this on a small input of your choice. Which line was hardest, and why?"
    good = "They say what each line holds without reading it out, and why the hard one is needed."
    asked = _prepared().get(e.name, {"ask": ask, "good": good})
    diagnosis = result.tests[e.name].diagnosis if e.name in result.tests else ""
    return Topic(e.name, asked["ask"], asked["good"], work.answers[e.name], diagnosis=diagnosis)


def _on_their_parser(run: NotebookResult) -> Iterator[Topic]:
    counts = {k: pair for k, pair in run.profile.kinds.items() if pair[0]} if run.profile else {}
    if counts := {kind: counts[kind] for kind in KINDS[:4] if kind in counts}:
        most = max(counts, key=lambda kind: counts[kind][0])
        worst = max(counts, key=lambda kind: counts[kind][0] / counts[kind][1])
        ask = (
            "These are your parser's errors on dev. Which of the four named kinds does it find "
            "hardest? Make up a sentence with that error. What would the parser need to know?"
        )
        good = (
            f"They go by the rate, which is highest for `{worst}`, and not only by the count, "
            f"which is highest for `{most}`. Their sentence has two grammatical trees, and "
            "choosing between those takes the words' meanings, which tags do not show."
        )
        yield Topic("gate", ask, good, parser=run)


def _on_a_case(exercise: str, case: Case) -> Topic:
    if case.kind == "by hand":
        ask = "Parse this aloud. Where could you make a `RIGHT` arc, and yet must wait?"
        good = f"`{case.as_code}`. A word waits on the stack until it has all its own dependents."
    else:
        word, wrong, right = (case.shown.words[int(n) - 1] for n in case.answer[1:])
        ask = "One word here has the wrong head. What would the sentence mean, as it is drawn?"
        good = f"It joins *{word}* to *{wrong}*, where it belongs with *{right}*: `{case.kind}`."
    return Topic(exercise, ask, good, case=case)


def _on_words(e: Exercise, work: Account) -> Topic:
    good = "\n".join(f"- {item.text}" for item in e.rubric.items if item.points > 0)
    ask = "Explain this answer of yours in other words, without reading from it."
    text = work.written[e.name].text
    return Topic(e.name, ask, good or "It agrees with what they wrote.", words=text)


def topics(course: Course, student: str, work: Account, result: Result) -> list[Topic]:
    """Two on code and one on results, as far as they have those. Each student gets other ones."""
    cases = {} if work.other_cases else by_exercise(course.masters, work.cases)
    fixed = exercises_tagged(course.masters, "form")
    asked = sorted(
        course.exercises, key=lambda e: (e.name not in _prepared(), digest(student, e.name))
    )
    done = [e for e in asked if e.name in work.answers]
    code = [_on_code(e, work, result) for e in done if not e.written and e.name not in fixed]
    results = [topic for run in result.notebooks.values() for topic in _on_their_parser(run)]
    results += [_on_a_case(e.name, cases[e.name]) for e in done if e.name in cases]
    results += [_on_words(e, work) for e in done if e.written]
    coded = {cell.id for cell in cells_in(course.masters, Role.ANSWER)} - fixed
    ask = "You have not answered this. How would you begin, and what stopped you?"
    good = "They know what it asks for, and can name a first step."
    blank = [Topic(e.name, ask, good) for e in asked if e not in done and e.name in coded]
    return [*code[:2], *results, *code[2:], *blank][:3]


def conversation_page(course: Course, s: Standing) -> str:
    work = read_submission(course, s.owner, s.record.copies)
    if not work.files:
        raise BadInput(f"{s.student} has handed in no notebook to talk about")
    is_current = not why_no_score(course, s.record, s.inputs)
    result = s.record.result if s.record.result and is_current else Result()
    chosen = topics(course, s.student, work, result)
    about = {"topics": chosen, "questions": questions(course), "is_graded": is_current}
    return render("conversation.html", course, s=s, **about)
