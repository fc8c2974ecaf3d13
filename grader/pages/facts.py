"""The results shown beside a written answer: figures from grading, and the student's own run."""

from dataclasses import dataclass, field

from assignment2.notebook.notebooks import TEST_SUFFIX
from grader.course import Course
from grader.execution.results import NotebookResult
from grader.scores.records import StudentRecord
from grader.scores.stored_answers import ShownText, load_stored_answers
from grader.submission.student_results import cells_shown_beside


@dataclass
class Facts:
    """One student's results for the cells that a question's `beside:` tags name."""

    #: The result of the notebook with the gate, if the question uses it and a parser was scored.
    parser: NotebookResult | None = None
    #: What the tests printed, and why any failed.
    lines: list[str] = field(default_factory=list)
    #: The outputs saved in the student's notebook, by cell id. Empty for a cell with no output.
    saved: dict[str, list[ShownText]] = field(default_factory=dict)


def facts_for(course: Course, question: str, student: str, record: StudentRecord) -> Facts | None:
    """Return the results to show beside a student's answer.

    Return None if the question names no cells, or the student's results are not available.
    """
    ids, facts = cells_shown_beside(course.source_notebooks).get(question, []), Facts()
    if (
        not ids
        or not record.result
        or not (stored_answers := load_stored_answers(course, student, record))
    ):
        return None
    facts.saved = {id: stored_answers.saved[id] for id in ids if id in stored_answers.saved}
    for found in record.result.notebooks.values():
        for exercise in (e for e in found.tests if e + TEST_SUFFIX in ids):
            facts.parser = found if found.dev_uas is not None else facts.parser
            said = [found.printed.get(exercise), found.tests[exercise].diagnosis]
            facts.lines += filter(None, said)
    return facts
