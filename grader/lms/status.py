"""`grader status`: where the term stands, and what to do next. It changes nothing."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from assignment2.exceptions import listed
from grader.course import Course
from grader.lms import unplaced
from grader.lms.export import is_feedback_outdated, last_export
from grader.scores.deadlines import policy_in_words
from grader.scores.standings import Standing, Status, standing_of
from grader.scores.store import peek_at_store
from grader.scores.stored_class import StoredClass

_MEANINGS = {
    Status.GRADED: "graded, and final",
    Status.UNMARKED: "unmarked: written answers await a TA, or the quiz has no mark",
    Status.REVIEW: "in review: a TA must decide something, or has put the grade on hold",
    Status.FAILED: "could not be graded",
}


@dataclass
class TermProgress:
    """The students who are at each stage."""

    everyone: Sequence[Standing]
    #: The format that grades leave in: the roster's LMS, or "csv".
    kind: str
    exported: list[Standing] = field(default_factory=list)
    to_export: list[Standing] = field(default_factory=list)
    #: Students whose grades were final at the last export, but which the LMS would not have taken.
    left_out: list[Standing] = field(default_factory=list)
    #: Students whose exported score is no longer their final one.
    outdated: list[Standing] = field(default_factory=list)

    def having(self, status: Status) -> list[Standing]:
        """List the students with this status, apart from those whose work awaits grading."""
        return [s for s in self.everyone if s.status is status and not s.awaits_grading]


def _read_term(course: Course) -> TermProgress:
    with peek_at_store(course) as store:
        stored = StoredClass(store)
        term = TermProgress([standing_of(stored, student) for student in stored.students], "csv")
    roster = stored.roster
    if roster and roster.lms != "plain":
        term.kind = roster.lms
    log = last_export(course, term.kind)
    for s in term.everyone:
        last = log.get(s.student)
        is_final = s.status is Status.GRADED or (s.status is Status.MISSING and last)
        if is_final and last and last.score == (s.score or 0):
            (term.exported if last.is_written else term.left_out).append(s)
            continue
        term.outdated += [s] if last and last.is_written else []
        term.to_export += [s] if is_final else []
    return term


def _names(students: Sequence[Standing]) -> str:
    return listed([s.student for s in students], most=5)


def _count(students: Sequence[Standing], label: str, are_named: bool = False) -> str:
    return f"{len(students):>4} {label}" + (
        f" (ids: {_names(students)})" if are_named and students else ""
    )


def _next_step(course: Course, term: TermProgress, folder: str) -> str:
    export = f"grader export {folder}" + ("" if term.kind == "csv" else f" --format {term.kind}")
    if not course.students():
        collect = f"grader collect {folder} DOWNLOAD --roster SHEET"
        return collect if course.handout_versions else f"grader release {folder}"
    if any(s.record.collected.is_half_done for s in term.everyone):
        return f"grader collect {folder} DOWNLOAD, again, since it was interrupted"
    if unplaced.awaiting_an_owner(course):
        return f"fill in {folder}/{unplaced.FILE}, and then grader collect {folder} DOWNLOAD"
    if any(s.awaits_grading for s in term.everyone):
        return f"grader grade {folder}"
    unmarked = term.having(Status.UNMARKED)
    has_answers = any(mark.unmarked for s in unmarked for mark in s.marks.values())
    if has_answers or any(not s.hold for s in term.having(Status.REVIEW)):
        return f"grader mark {folder}"
    if term.to_export:
        has_zeros = any(s.status is Status.MISSING for s in term.exported)
        return f"{export} --missing-as-zero" if has_zeros else export
    if is_feedback_outdated(course, term.kind):
        return f"grader feedback {folder}, since the feedback pages are not up to date"
    if unmarked:
        return f"grader quiz {folder}, and import the marks: {_names(unmarked)} have none for it"
    if failed := term.having(Status.FAILED):
        return (
            f"grader mark {folder}, whose Review page says why {_names(failed)} could not be graded"
        )
    exported = {s.student for s in term.exported + term.left_out}
    if any(s.student not in exported for s in term.having(Status.MISSING)):
        return f"{export} --missing-as-zero, once no more work can come"
    if held := [s for s in term.everyone if s.hold]:
        return f"grader override {folder} ID release, when the hold on {_names(held)} can end"
    return "nothing, once the last export has been uploaded"


def status_lines(course: Course, folder: str) -> Iterator[str]:
    """Yield the lines that `grader status` prints.

    `folder` is the course's path as the TA typed it, for the command to run next.
    """
    term = _read_term(course)
    everyone, missing = term.everyone, term.having(Status.MISSING)
    waiting = [s for s in everyone if s.awaits_grading]
    yield policy_in_words(course.settings).replace("**", "") or "There is no due date."
    yield _count([s for s in everyone if s.status is not Status.MISSING], "handed in")
    for status, meaning in _MEANINGS.items():
        yield "    " + _count(
            term.having(status), meaning, status in (Status.REVIEW, Status.FAILED)
        )
    yield "    " + _count(waiting, "not graded yet, or changed since")
    yield _count(missing, "missing", are_named=True)
    yield _count(term.exported, "exported" + ("" if term.kind == "csv" else f" for {term.kind}"))
    if term.left_out:
        yield _count(term.left_out, "left out of that export", are_named=True)
    if files := unplaced.awaiting_an_owner(course):
        yield f"{len(files):>4} files or folders with no owner ({listed(files)})"
    for cause, count in Counter(s.notes[0] for s in waiting).items():
        yield f"Out of date for {count}: {cause}."
    if term.outdated:
        yield f"Out of date: the exported grades of {_names(term.outdated)}."
    yield f"Next: {_next_step(course, term, shlex.quote(folder))}"
