"""The page for a short oral check of one student: questions to ask aloud, with their key."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from grader.common.tables import read_table, unescape_formula
from grader.course import Course
from grader.course.source_notebooks import Exercise
from grader.pages.html import render
from grader.pages.quiz.paper import draw_papers, own_answers
from grader.pages.quiz.worked import QuizQuestion
from grader.scores.standings import Standing

_MOST_EXPLAINED = 2


def _listed_for(course: Course) -> dict[str, list[str]]:
    """Return the exercises that similar.csv names for each student, the strongest pair's first."""
    listed, path = defaultdict[str, list[str]](list), course.root / "similar.csv"
    names = {e.name for e in course.exercises}
    rows = read_table(path, lambda row: "evidence" in row, "evidence") if path.exists() else []
    for _, (*students, evidence) in rows[1:]:
        for student in students:
            listed[unescape_formula(student)] += [
                w for w in re.findall(r"[\w-]+", evidence) if w in names
            ]
    return listed


def _explaining(e: Exercise, answer: str) -> QuizQuestion:
    """Return a question that asks a student to explain one of their own answers."""
    title = f"Your answer to {e.name}"
    if e.written:
        ask = "Explain this answer of yours in other words, without reading from it."
        items = "".join(f"\n- {item.text}" for item in e.rubric.items if item.points > 0)
        return QuizQuestion(title, ask, f"A good answer:\n{items}", words=answer)
    ask = "Take me through this on a small input of your choice. Which line was hardest, and why?"
    key = "They say what each line holds without reading it out, and why the hard one is needed."
    return QuizQuestion(title, ask, key, code=answer)


def conversation_pages(
    course: Course, students: Sequence[Standing]
) -> Iterator[tuple[Standing, str]]:
    """Yield each student and their page. Work that `grader similar` listed is asked about first."""
    listed, exercises = _listed_for(course), {e.name: e for e in course.exercises}
    for paper in draw_papers(course, students, "conversation", listed):
        answers, names = own_answers(course, paper.s), dict.fromkeys(listed[paper.s.student])
        others = [name for name in names if name in answers and name != paper.exercise]
        explained = [_explaining(exercises[e], answers[e]) for e in others[:_MOST_EXPLAINED]]
        drawn = sorted(paper.questions, key=lambda q: not (q.code and paper.exercise in names))
        asked = explained + drawn
        yield paper.s, render("conversation.html", course, s=paper.s, asked=asked, listed=names)
