"""Writing each student's feedback page, and feedback.zip for uploading to the LMS."""

import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from secrets import token_hex

from nbformat import v4, writes

from assignment2.checks.core import Kind
from assignment2.exceptions import listed
from assignment2.notebook.files import DAMAGED, EXCHANGE_FILES
from grader.common.files import warn, write_file, write_zip, zip_bytes
from grader.course import Course
from grader.course.source_notebooks import Exercise
from grader.pages.html import render
from grader.pages.questions import questions
from grader.scores.events import DAYS_LATE, QUIZ, WHOLE_SUBMISSION, mark_on
from grader.scores.marks import Mark, under_current_rubric
from grader.scores.standings import Standing, Status, out_of, set_by_hand
from grader.scores.stored_answers import StoredAnswers, load_stored_answers


def _heading(e: Exercise, s: Standing, stored_answers: StoredAnswers) -> str:
    """Return the part of the page that an exercise goes in."""
    mark, tests = s.marks[e.name], s.record.result.tests if s.record.result else {}
    is_explained = mark.comment or (mark.mark_event and mark.mark_event.reason)
    is_begun = (
        stored_answers.answers[e.name].text
        if e.written
        else Kind.NOT_STARTED not in tests[e.name].kinds
    )
    if mark.unmarked:
        return "unmarked"
    # A marker may have searched a scan for a blank answer. Say so only if it is not a bonus.
    if not (is_begun or is_explained or mark.points or (mark.mark_event and not e.bonus)):
        return "not begun" if e.points and not e.bonus else "left out"
    if mark.points < e.points:
        return "bonus lost" if e.bonus else "lost"
    return "commented" if is_explained else "full"


def _first_marks(course: Course, s: Standing) -> Iterator[tuple[str, Mark]]:
    """Yield (exercise, original rubric mark) wherever an override gave less than full marks."""
    for e in (e for e in course.exercises if e.name in s.marks):
        mark, answer = s.marks[e.name], s.record.answers[e.name]
        first = mark_on([event for event in s.events if not event.reason], e.name, answer)
        if (
            first
            and first.items
            and mark.mark_event
            and mark.mark_event.reason
            and mark.points < e.points
        ):
            yield e.name, under_current_rubric(first, e)


def feedback_page(course: Course, s: Standing) -> str:
    """Return a page that opens with the score and each lost point, and folds the rest away."""
    stored_answers = (
        load_stored_answers(course, s.owner, s.record)
        if s.auto is not None and not s.hold
        else None
    )
    under = defaultdict(list)
    for e in course.exercises:
        under[_heading(e, s, stored_answers) if stored_answers else ""].append(e)
    said_above = {s.lateness_note} if s.late_penalty and stored_answers else set()
    said_above |= {f"{e.notebook}.ipynb was not handed in" for e in under["not begun"]}
    return render(
        "feedback.html",
        course,
        s=s,
        stored_answers=stored_answers,
        under=under,
        tests=s.record.result.tests if s.record.result else {},
        questions=questions(course),
        by_hand=[*filter(None, (set_by_hand(s, what) for what in (*WHOLE_SUBMISSION, DAYS_LATE)))],
        quiz=set_by_hand(s, QUIZ) if s.quiz_points is not None or not s.group else None,
        out_of=partial(out_of, course),
        first_marks=dict(_first_marks(course, s)),
        notes=[note for note in s.feedback_notes if note not in said_above],
    )


def for_the_lms(s: Standing, page: str) -> dict[str, bytes]:
    """Return a student's entry in feedback.zip, by path, in the form that their LMS takes.

    Canvas shows feedback under the submission's own name, so it must be the same kind of file. Warn
    and return nothing if that is impossible, or if partners would see this student's own figures.
    """
    about = s.record.collected
    is_by_the_lms = about.attachment or re.search("_assignsubmission_| - |Attachment", about.prefix)
    is_for_a_group = s.group and is_by_the_lms
    is_personal = (
        s.hold
        or s.quiz_points is not None
        or any(set_by_hand(s, what) for what in WHOLE_SUBMISSION)
    )
    if is_for_a_group and is_personal:
        cause = "the LMS would show their partners what was set for them alone"
        warn(f"feedback.zip lacks {s.student}, since {cause}: send their page yourself.")
        return {}
    if not about.attachment:
        name = f"feedback-{s.student}.html" if is_for_a_group else "feedback.html"
        return {f"{about.prefix or s.student + '/'}{name}": page.encode()}
    if about.file.lower().endswith(".zip"):
        return {about.prefix + about.file: zip_bytes({"feedback.html": page.encode()})}
    if about.file.lower().endswith(".ipynb"):
        shown = v4.new_output("display_data", {"text/html": page})
        cell = v4.new_code_cell(id="feedback", outputs=[shown])
        return {about.prefix + about.file: writes(v4.new_notebook(cells=[cell])).encode()}
    cure = "send their page from feedback/ yourself" if about.file else "collect the download again"
    cause = "Canvas takes feedback only as a new version of an uploaded zip or notebook"
    warn(f"feedback.zip lacks {s.student}, since {cause}: {cure}.")
    return {}


def _page_names(course: Course, submitted: Path) -> list[str]:
    """Return the names to save a student's page under, which are those of their notebooks.

    One name is enough, unless the work came through nbgrader's exchange, whose list of assignments
    says "no feedback available" until every submitted notebook has a page.
    """
    own = sorted(path.stem for path in submitted.glob("*.ipynb"))
    if own and all((submitted / name).is_file() for name in EXCHANGE_FILES):
        return own
    return [
        next(
            (n for n in [*course.source_notebooks, *own] if n in own),
            next(iter(course.source_notebooks)),
        )
    ]


def write_feedback(course: Course, standings: Sequence[Standing], is_everyone: bool = True) -> int:
    """Write a page for each student who handed something in, and return how many.

    The pages also go in feedback.zip. Unless `is_everyone`, the pages already in the zip are kept.
    """
    zipped: dict[str, bytes] = {}
    if not is_everyone:
        with suppress(*DAMAGED), zipfile.ZipFile(course.root / "feedback.zip") as archive:
            zipped = {name: archive.read(name) for name in archive.namelist()}
    handed_in = [s for s in standings if s.status is not Status.MISSING]
    for s in handed_in:
        submitted, folder = (course.folder(step, s.student) for step in ("submitted", "feedback"))
        page = feedback_page(course, s)
        for old in folder.glob("*.html"):
            old.unlink()
        for name in _page_names(course, submitted):
            # The exchange copies the page's permissions. Here, its folder keeps students out.
            write_file(folder / f"{name}.html", page.encode(), is_for_students=True)
        # `nbgrader release_feedback` stops the whole class at a student who lacks either file.
        for extra in EXCHANGE_FILES:
            known = (submitted / extra).is_file() and not (submitted / extra).is_symlink()
            stand_in = b"" if extra == "timestamp.txt" else token_hex(32).encode()
            if known or not (folder / extra).exists():
                write_file(folder / extra, (submitted / extra).read_bytes() if known else stand_in)
        zipped |= for_the_lms(s, page)
    write_zip(course.root / "feedback.zip", zipped)
    if open_still := [s.student for s in handed_in if s.status is not Status.GRADED]:
        warn(f"feedback.zip has pages that are not final, and say so: {listed(open_still)}.")
    return len(handed_in)
