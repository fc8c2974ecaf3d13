"""What stands beside a written answer: the figures from grading, and the student's own run."""

from dataclasses import dataclass, field

from assignment2.notebook.notebooks import TEST_SUFFIX
from grader.course import Course
from grader.execution.results import NotebookResult
from grader.scores.records import StudentRecord
from grader.scores.stored_answers import ShownText, load_stored_answers
from grader.submission.student_results import beside


@dataclass
class Facts:
    #: The run of the notebook with the gate, if the question rests on that and a parser came of it.
    parser: NotebookResult | None = None
    #: What other tests printed, and why any failed.
    lines: list[str] = field(default_factory=list)
    #: By cell. Empty for one with no output.
    saved: dict[str, list[ShownText]] = field(default_factory=dict)


def facts_for(course: Course, question: str, student: str, record: StudentRecord) -> Facts | None:
    """None if the question rests on no run."""
    ids, facts = beside(course.source_notebooks).get(question, []), Facts()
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
