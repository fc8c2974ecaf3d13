"""Drawing each student's four questions, and writing the quiz, its key and a CSV for marks."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from random import Random

from assignment2.notebook.files import digest
from assignment2.notebook.notebooks import exercises_tagged
from assignment2.running.kernel import CannotRun
from grader.authoring.audit import model_answers
from grader.common.files import warn
from grader.common.tables import table_bytes
from grader.course import Course
from grader.course.output_files import write_output
from grader.execution.queue import default_jobs
from grader.execution.sandbox import sandbox_for
from grader.pages.html import render
from grader.pages.quiz.changed_line import Tester, changed_line, tester
from grader.pages.quiz.worked import NUMERIC, QuizQuestion, oracle_moves, prediction
from grader.scores.events import QUIZ, QUIZ_MARKS
from grader.scores.standings import Standing
from grader.scores.stored_answers import load_stored_answers, read_submission


@dataclass(frozen=True)
class Paper:
    """One student's quiz."""

    s: Standing
    questions: list[QuizQuestion]
    #: The exercise from which the student's own code is shown, if any.
    exercise: str = ""

    @property
    def serial(self) -> str:
        """A short code printed on both the paper and its key, to show that they belong together."""
        return digest([(q.ask, q.code, q.picture) for q in self.questions])[:5]


def own_answers(course: Course, s: Standing) -> dict[str, str]:
    """Return the text of each answer that a student has begun, whether it is graded yet or not."""
    if s.record.is_graded and (stored_answers := load_stored_answers(course, s.owner, s.record)):
        return {name: answer.text for name, answer in stored_answers.answers.items() if answer.text}
    work = read_submission(course, s.owner, s.record.copies)
    return work.answers | {name: own.text for name, own in work.written.items() if own.text}


class _Drawing:
    """The seed and the model answers from which one round's papers are drawn."""

    def __init__(self, course: Course, occasion: str) -> None:
        self.course, self.seed = course, (course.assignment.secret, occasion)
        self.models, asked = (
            model_answers(course.source_notebooks),
            {e.name for e in course.exercises},
        )
        required = {e.name for e in course.exercises if e.points and not e.bonus}
        unsuited = {
            e for tag in ("form", "slow") for e in exercises_tagged(course.source_notebooks, tag)
        }
        self.coded, self.not_taught = (
            (required & self.models.keys()) - unsuited,
            NUMERIC.keys() - asked,
        )

    def paper(self, s: Standing, first: Sequence[str], test: Tester | None) -> Paper:
        """Draw four questions: the oracle, a calculation, the student's code and their parser.

        Another calculation replaces either of the last two if it cannot be asked.
        """
        chances = [Random(digest(self.seed, s.student, number)) for number in range(4)]
        result = s.record.result if s.record.is_graded else None
        wrong = {e for e, outcome in result.tests.items() if outcome.share < 1} if result else set()
        answers = own_answers(self.course, s)
        answers = {e: answers[e] for e in (self.coded & answers.keys()) - wrong}
        found = test and changed_line(chances[2], answers, self.models, first, test)
        # The code that is printed must not show how to do the question above it.
        kinds = chances[1].sample([*NUMERIC], len(NUMERIC))
        kinds.sort(key=lambda kind: (bool(found and kind == found[0]), kind in self.not_taught))
        numeric, *spare = (NUMERIC[kind](chances[1]) for kind in kinds)
        exercise, on_code = found or ("", spare.pop(0))
        predictions = (
            prediction(chances[3], run) for run in (result.notebooks.values() if result else ())
        )
        on_results = next(filter(None, predictions), spare[0])
        return Paper(s, [oracle_moves(chances[0]), numeric, on_code, on_results], exercise)


def _has_a_sandbox(course: Course) -> bool:
    try:
        return bool(sandbox_for(course.assignment))
    except CannotRun:
        return False


def draw_papers(
    course: Course, students: Sequence[Standing], occasion: str, first: Mapping[str, Sequence[str]]
) -> list[Paper]:
    """Return each student's paper, sorted by name, seeded by the course's secret and `occasion`.

    `first` lists, for each student, the exercises to prefer for the question on their own code.
    """
    drawing, may_run = _Drawing(course, occasion), _has_a_sandbox(course)
    if not may_run:
        warn("no sandbox is in use here, so no question is on a student's own code.")

    def draw(share: Sequence[Standing]) -> list[Paper]:
        with tester(course.assignment) as test:
            return [
                drawing.paper(s, first.get(s.student, ()), test if may_run else None) for s in share
            ]

    jobs = min(default_jobs(course), 1 + len(students) // 10)
    with ThreadPoolExecutor(jobs) as pool:
        papers = [
            p for own in pool.map(draw, (students[i::jobs] for i in range(jobs))) for p in own
        ]
    return sorted(
        papers, key=lambda paper: ((paper.s.name or paper.s.student).casefold(), paper.s.student)
    )


def write_quiz(
    course: Course, students: Sequence[Standing], number: int
) -> tuple[Path, list[Paper]]:
    """Write one round of the quiz for these students. Return its folder, and their papers."""
    folder = course.root / "quiz" / (f"round-{number}" if number > 1 else "")
    papers = draw_papers(course, students, f"round {number}", {})
    rows = [[p.s.student, p.s.name, QUIZ, "", str(QUIZ_MARKS), ""] for p in papers]
    table = table_bytes([["student_id", "name", "question", "points", "out_of", "comment"], *rows])
    write_output(course, folder / "marks.csv", table, "If it has marks, import it first.")
    for name in ("quiz", "key"):
        page = render(f"{name}.html", course, papers=papers, number=number)
        write_output(course, folder / f"{name}.html", page.encode(errors="replace"))
    return folder, papers
