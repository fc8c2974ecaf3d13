"""Bringing a class's scores up to date. One process stores every result."""

import shutil
from collections.abc import Sequence

from nbgrader.api import Gradebook

from assignment2.exceptions import BadInput
from assignment2.runtime.copies import Submission
from assignment2.runtime.files import EXCHANGE_FILES, digest
from assignment2.runtime.notebooks import with_needed
from grader.course import Course
from grader.execution.queue import Job, check_sandbox, run_class
from grader.execution.results import Result
from grader.files import write_file, write_folder
from grader.masters import as_files
from grader.scores.formgrader import for_marking
from grader.scores.gradebook import open_gradebook, read_marks, save_scores, sync
from grader.scores.records import handed_in, is_same, load_record, save_record, why_no_score


def _answer_digests(course: Course, submission: Submission) -> dict[str, str]:
    """An exercise with no answer cell of its own, like the gate, rests on all the code it runs."""
    digests, answers = {}, submission.answers
    for e in course.exercises:
        needed = sorted(with_needed(e.notebook, course.masters.get))
        cells = [cell for name in needed for cell in course.masters[name].cells]
        names = [c.id for c in cells if c.id == e.name] or [c.id for c in cells if c.is_code]
        digests[e.name] = digest([answers[name].split() for name in names if name in answers])
    return digests


def store(
    course: Course, book: Gradebook, student: str, inputs: str, run: tuple[Result, Submission]
) -> None:
    """The record is written last, so a run that is killed part-way is done again."""
    (result, submission), record = run, load_record(course, student)
    folder = course.folder("autograded", student)
    shutil.rmtree(course.folder("feedback", student), ignore_errors=True)
    answers = record.answers
    if result.failure:
        shutil.rmtree(folder, ignore_errors=True)
    else:
        answers, rebuilt = _answer_digests(course, submission), submission.notebooks
        marked = {n: for_marking(m, rebuilt[n], result) for n, m in course.masters.items()}
        write_folder(folder, as_files(marked))
        for path in (course.folder("submitted", student) / name for name in EXCHANGE_FILES):
            if path.is_file() and not path.is_symlink():
                write_file(folder / path.name, path.read_bytes())
    changed = [name for name, old in record.answers.items() if answers.get(name, old) != old]
    if record.result and not record.result.failure and is_same(record.inputs, inputs):
        # The same files hold the same code, even if this version finds it in other cells.
        changed = [e.name for e in course.exercises if e.written and e.name in changed]
    record.lapsed += save_scores(book, course, student, result, submission.answers, changed)
    record.inputs, record.course = inputs, course.fingerprint
    record.result, record.answers = result, answers
    save_record(course, student, record)


def grade_class(
    course: Course,
    students: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
) -> dict[str, tuple[float | None, float | None]]:
    """Grade what is new or changed. Return those students' points, before and after."""
    if unknown := set(students) - set(course.students()):
        raise BadInput(f"{course.root / 'submitted'} has nothing from {', '.join(sorted(unknown))}")
    if not scheduler:
        check_sandbox(course)
    moved: dict[str, tuple[float | None, float | None]] = {}

    def points(student: str) -> float | None:
        result, marks = load_record(course, student).result, read_marks(book, course, student)
        if not result or result.failure:
            return None
        return round(sum(mark.points for mark in marks[student].values()), 2)

    def is_done(student: str) -> bool:
        is_stored = student in known and course.folder("autograded", student).is_dir()
        inputs = handed_in(course, student)[1]
        return not why_no_score(course, load_record(course, student), inputs, is_stored)

    def prepare(student: str) -> Job:
        previous = None if force else load_record(course, student).result
        return Job(student, handed_in(course, student)[0], previous)

    def finish(job: Job, result: Result, submission: Submission) -> None:
        before = points(job.student)
        store(course, book, job.student, job.handed.digest, (result, submission))
        moved[job.student] = before, points(job.student)

    with course.writing(), open_gradebook(course) as book:
        sync(book, course)
        known = {student.id for student in book.students if student.submissions}
        todo = [s for s in students or course.students() if force or not is_done(s)]
        run_class(course, todo, prepare, finish, jobs, scheduler)
    return moved
