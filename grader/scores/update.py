"""Bringing a class's scores up to date."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from uuid import uuid4

from assignment2.exceptions import BadInput
from assignment2.notebook.files import EXCHANGE_FILES
from grader.assignment import Sandboxing
from grader.course import Course
from grader.execution.queue import Job, check_sandbox, default_jobs, run_class
from grader.execution.results import Result
from grader.execution.runner import grade_submission
from grader.execution.sandbox import NO_SANDBOX, sandbox_for
from grader.files import write_folder
from grader.roster import saved_roster
from grader.scores import logfile
from grader.scores.formgrader import marking_files
from grader.scores.ledger import Ledger, open_ledger
from grader.scores.log import (
    Act,
    Entry,
    Marker,
    decided_on,
    earlier_mark,
    mark_on,
    marks_of,
    rulings_in,
)
from grader.scores.partners import groups_in
from grader.scores.records import Record, handed_in, load_record, save_record, why_no_score
from grader.scores.sheets import save_sheet
from grader.submission.account import Account, account_for
from grader.submission.answers import BLANK
from grader.submission.history import as_collected, with_earlier


def _read_anew(record: Record, inputs: str, account: Account) -> Iterator[tuple[str, str, str]]:
    """Yield (exercise, old digest, new digest) for each unchanged answer with a new digest.

    That happens when the masters or this package have changed.
    """
    is_same_work = record.is_graded and record.inputs == inputs
    if not is_same_work or record.rulings.copies != account.rulings.copies:
        return
    for name, new in account.digests.items():
        old = record.answers.get(name, new)
        is_same_text = name not in account.written or old.partition("+")[0] == new.partition("+")[0]
        has_unseen_part = account.rulings.placed_at(name) - record.rulings.placed_at(name)
        if old != new and is_same_text and not has_unseen_part:
            yield name, old, new


def _carry_over(entries: Sequence[Entry], what: str, old: str, new: str) -> Iterator[Entry]:
    before, now = (decided_on(entries, what, answer) for answer in (old, new))
    if [entry.when for entry in before] != [entry.when for entry in now]:
        yield from (entry.again(answer=new, act=entry.kind, is_shared=False) for entry in before)
        if new == BLANK and (given := mark_on(entries, what, old)) and given.points:
            doubt = f"it was given {given.points:g}, but nothing is now taken to answer it"
            about = {"student": given.student, "what": what, "answer": new}
            yield Marker(name="the grader").entry(act=Act.FLAG, comment=doubt, **about)


def store(ledger: Ledger, student: str, inputs: str, result: Result, account: Account) -> None:
    """The pages go first and come back last, so a run that is killed part-way is done again."""
    course, folder = ledger.course, ledger.course.folder("autograded", student)
    record, entries = ledger.read(student)
    for renamed in _read_anew(record, inputs, account):
        ledger.write(*_carry_over(entries, *renamed))
    partial = folder.with_name(f".{uuid4().hex}.partial")
    if not result.failure:
        earlier = {
            e.name: earlier_mark(entries, e, account.digests.get(e.name, ""))
            for e in course.exercises
        }
        files = marking_files(course.masters, account, result, earlier)
        for path in (course.folder("submitted", student) / name for name in EXCHANGE_FILES):
            if path.is_file() and not path.is_symlink():
                files[path.name] = path.read_bytes()
        write_folder(partial, files)
    with ledger.locked():
        with suppress(FileNotFoundError):
            folder.rename(folder.with_name(f".{uuid4().hex}.partial"))
        shutil.rmtree(course.folder("feedback", student), ignore_errors=True)
        ledger.fill(student, record := load_record(course, student))
    with ledger.locked():
        record.inputs, record.course, record.result = inputs, course.fingerprint, result
        record.rulings, record.handout = account.rulings, account.earlier.handout
        record.needs_a_run = False
        if not result.failure:
            record.answers, record.drawn = account.digests, course.look
            save_sheet(course, student, record, account)
            ledger.join_identical(student, record)
        save_record(course, student, record)
        ledger.fill(student, record, is_redrawn=True)
    with suppress(OSError):  # there is none, or Formgrader has just stored the same student
        partial.rename(folder)
    for stale in folder.parent.glob(".*.partial"):
        shutil.rmtree(stale, ignore_errors=True)


def _job(ledger: Ledger, student: str, force: bool = False) -> Job:
    handed, inputs = handed_in(ledger.course, student)
    previous = None if force else load_record(ledger.course, student).result
    rulings = rulings_in(logfile.read_entries(ledger.db, student), inputs)
    return Job(
        student, with_earlier(ledger.course, student, handed, rulings), inputs, previous, rulings
    )


def _needs_a_run(ledger: Ledger, student: str) -> bool:
    """If only the pages are out of date, this draws them again."""
    course, job = ledger.course, _job(ledger, student)
    record, inputs = load_record(course, student), job.inputs
    if not record.result or record.inputs != inputs or why_no_score(course, record, inputs):
        return True
    if record.needs_a_run or record.rulings.copies != job.rulings.copies:
        return True
    is_drawn = record.drawn == course.look and course.folder("autograded", student).is_dir()
    if not is_drawn or record.rulings != job.rulings:
        account = account_for(course.assignment, job.handed, job.rulings)
        store(ledger, student, inputs, record.result, account)
    return False


def grade_student(ledger: Ledger, student: str, force: bool = False) -> Result | None:
    """Here and now, even while the class is being graded. None if nothing had to be run."""
    if not force and not _needs_a_run(ledger, student):
        return None
    sandbox_for(ledger.course.assignment)  # a refusal must leave the old grade as it is
    job = _job(ledger, student, force)
    result, account = grade_submission(
        ledger.course.assignment, job.handed, job.previous, job.rulings
    )
    store(ledger, student, job.inputs, result, account)
    return result


def grade_class(
    course: Course,
    students: Sequence[str] = (),
    jobs: int | None = None,
    scheduler: str | None = None,
    force: bool = False,
    sandboxing: Sandboxing = Sandboxing.REQUIRED,
) -> dict[str, tuple[float | None, float | None]]:
    """Grade what is new or changed. Return those students' points, before and after."""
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
        record, entries = ledger.read(student)
        if not record.is_graded:
            return None
        return round(sum(mark.points for mark in marks_of(course, record, entries).values()), 2)

    def finish(job: Job, result: Result, account: Account) -> None:
        before = points(job.student)
        store(ledger, job.student, job.inputs, result, account)
        moved[job.student] = before, points(job.student)

    with course.writing(), open_ledger(course, syncs=True) as ledger:
        course.remember_handout()
        todo = [s for s in students or course.students() if force or _needs_a_run(ledger, s)]
        jobs = jobs or default_jobs(course)
        run_class(assignment, todo, lambda s: _job(ledger, s, force), finish, jobs, scheduler)
        ledger.name_students()
    return moved
