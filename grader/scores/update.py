"""Grading the submissions that are new or have changed, and storing the results."""

import shutil
from collections.abc import Iterator, Sequence
from dataclasses import replace

from filelock import FileLock

from assignment2.exceptions import BadInput
from assignment2.notebook.files import EXCHANGE_FILES
from grader.common.files import write_folder
from grader.course import Course
from grader.course.assignment import Sandboxing
from grader.course.roster import saved_roster
from grader.execution.queue import Job, check_sandbox, default_jobs, run_class
from grader.execution.results import Result
from grader.execution.runner import grade_submission
from grader.execution.sandbox import NO_SANDBOX, sandbox_for
from grader.scores import event_table
from grader.scores.events import MarkEvent, chosen_copies, in_force
from grader.scores.formgrader_pages import marking_files
from grader.scores.gradebook import name_students
from grader.scores.marks import describe_earlier, marks_of
from grader.scores.partners import groups_in
from grader.scores.records import StudentRecord, handed_in, load_record, save_record, why_no_score
from grader.scores.store import MarkStore, open_store
from grader.scores.stored_answers import save_stored_answers
from grader.submission.history import as_collected, with_earlier
from grader.submission.parsed import ParsedSubmission, parse_submission


def _carried_over(
    record: StudentRecord, inputs: str, parsed: ParsedSubmission, events: Sequence[MarkEvent]
) -> Iterator[MarkEvent]:
    """Yield copies of the events on each unchanged answer that has been given a new digest.

    An answer can get a new digest when the source notebooks or this package change.
    """
    if not record.is_graded or (record.inputs, record.copies) != (inputs, parsed.copies):
        return
    for name, new in parsed.digests.items():
        old = record.answers.get(name, new)
        is_same_text = name not in parsed.written or old.partition("+")[0] == new.partition("+")[0]
        for event in in_force(events, name, old) if old != new and is_same_text else ():
            yield event.copied(answer=new, is_shared=False, cancels=[event.id])


def _formgraders_files(
    store: MarkStore, student: str, result: Result, parsed: ParsedSubmission
) -> dict[str, bytes]:
    """Return the files for a student's folder under autograded/, by path."""
    course, events = store.course, store.events(student)
    earlier = {
        e.name: describe_earlier(events, e, parsed.digests[e.name]) for e in course.exercises
    }
    files = marking_files(course.source_notebooks, parsed, result, earlier)
    for path in (course.folder("submitted", student) / name for name in EXCHANGE_FILES):
        if path.is_file() and not path.is_symlink():
            files[path.name] = path.read_bytes()
    return files


def save_result(
    store: MarkStore, student: str, inputs: str, result: Result, parsed: ParsedSubmission
) -> None:
    """Store a student's result: their record, stored answers, and Formgrader's pages and fields.

    The pages are removed first and put back last, so that the next run redoes an interrupted save.
    """
    course, folder = store.course, store.course.folder("autograded", student)
    partial, removed = (folder.with_name(f".{name}.partial") for name in ("new", "old"))
    # The desk and `grader grade` can store one student at the same time.
    with FileLock(course.root / "records" / f".{student}.lock"):
        for leftover in (partial, removed, course.folder("feedback", student)):
            shutil.rmtree(leftover, ignore_errors=True)
        record = load_record(course, student)
        if folder.exists():
            shutil.rmtree(folder.rename(removed), ignore_errors=True)
        with store.locked():
            store.add([*_carried_over(record, inputs, parsed, store.events(student))])
        record.inputs, record.course, record.result = inputs, course.fingerprint, result
        record.copies, record.handout = parsed.copies, parsed.earlier.handout
        record.needs_a_run = False
        if not result.failure:
            record.answers, record.rendered_from = parsed.digests, course.source_hash
            record.has_scans = any(extra.is_a_scan for extra in parsed.extras)
            write_folder(partial, _formgraders_files(store, student, result, parsed))
            save_stored_answers(course, student, record, parsed)
        with store.locked():
            store.copy_shared_marks_to(student, record)
            save_record(course, student, record)
            store.write_fields([student], is_redrawn=True)
        if not result.failure:
            partial.rename(folder)


def _job(store: MarkStore, student: str, force: bool = False) -> Job:
    course = store.course
    handed, inputs = handed_in(course, student)
    previous = None if force else load_record(course, student).result
    copies = chosen_copies(event_table.of_students(store.db, student), inputs)
    return Job(student, with_earlier(course, student, handed, copies), inputs, previous, copies)


def _needs_a_run(store: MarkStore, student: str) -> bool:
    """True if a student's grade is out of date.

    If only their Formgrader pages are out of date, this renders those again and returns False.
    """
    course, job = store.course, _job(store, student)
    record, inputs = load_record(course, student), job.inputs
    if not record.result or record.inputs != inputs or why_no_score(course, record, inputs):
        return True
    if record.needs_a_run or record.copies != job.copies:
        return True
    if (
        record.rendered_from != course.source_hash
        or not course.folder("autograded", student).is_dir()
    ):
        parsed = parse_submission(course.assignment, job.handed, job.copies)
        save_result(store, student, inputs, record.result, parsed)
    return False


def grade_student(store: MarkStore, student: str, force: bool = False) -> Result | None:
    """Grade one student and return the result, or None if their grade was up to date.

    This is safe to call while the class is being graded.
    """
    if not force and not _needs_a_run(store, student):
        return None
    assignment = store.course.assignment
    sandbox_for(assignment)  # a refusal must leave the old grade as it is
    job = _job(store, student, force)
    result, parsed = grade_submission(assignment, job.handed, job.previous, job.copies)
    save_result(store, student, job.inputs, result, parsed)
    return result


def grade_class(
    course: Course,
    students: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    sandboxing: Sandboxing = Sandboxing.REQUIRED,
) -> dict[str, tuple[float | None, float | None]]:
    """Grade new or changed submissions, and return those students' points before and after."""
    submitted, roster = course.students(), saved_roster(course)
    groups = groups_in(course, roster)
    students = [as_collected(course, s, roster.students if roster else ()) for s in students]
    partners = {
        s: [p for p in groups[s].members if p in submitted] for s in students if s in groups
    }
    students = [*dict.fromkeys(each for s in students for each in partners.get(s) or [s])]
    if unknown := set(students) - set(submitted):
        raise BadInput(f"{course.step('submitted')} has nothing from {', '.join(sorted(unknown))}")
    assignment = replace(course.assignment, sandboxing=sandboxing)
    if not scheduler:
        check_sandbox(assignment)
    elif sandboxing is Sandboxing.NONE:
        raise BadInput(f"--no-sandbox is for this machine. On a worker, set {NO_SANDBOX}=1.")
    moved: dict[str, tuple[float | None, float | None]] = {}

    def points(student: str) -> float | None:
        if not (record := load_record(course, student)).is_graded:
            return None
        marks = marks_of(course, record, store.events(student))
        return round(sum(mark.points for mark in marks.values()), 2)

    def finish(job: Job, result: Result, parsed: ParsedSubmission) -> None:
        before = points(job.student)
        save_result(store, job.student, job.inputs, result, parsed)
        moved[job.student] = before, points(job.student)

    with course.writing(), open_store(course, syncs=True) as store:
        course.remember_handout()
        todo = [s for s in students or course.students() if force or _needs_a_run(store, s)]
        jobs = jobs or default_jobs(course)
        run_class(assignment, todo, lambda s: _job(store, s, force), finish, jobs, scheduler)
        with store.locked():
            name_students(store.db, course)
            store.write_fields(groups)  # they may have become partners since they were marked
    return moved
