"""Each student's feedback page."""

import re
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from itertools import groupby
from secrets import token_hex

from nbformat import v4, writes

from assignment2.exceptions import listed
from assignment2.notebook.files import DAMAGED, EXCHANGE_FILES
from grader.course import Course
from grader.files import warn, write_file, write_zip, zip_bytes
from grader.pages.html import render
from grader.pages.questions import questions
from grader.scores.log import WHOLE, mark_on
from grader.scores.sheets import load_sheet
from grader.scores.standings import Standing, Status


def feedback_page(course: Course, s: Standing) -> str:
    notebooks = [(name, list(own)) for name, own in groupby(course.exercises, lambda e: e.notebook)]
    tests = s.record.result.tests if s.record.result else {}
    sheet = load_sheet(course, s.owner, s.record) if s.auto is not None else None
    begun = [e for e in course.exercises if sheet and e.notebook in sheet.files]
    known = [(e, s.marks[e.name]) for e in begun if not s.marks[e.name].unmarked]
    lost = {e.name: e.points - mark.points for e, mark in known if mark.points < e.points}
    about = {"lost": lost, "notebooks": notebooks, "tests": tests, "questions": questions(course)}
    return render("feedback.html", course, s=s, sheet=sheet, **about)


def for_the_lms(s: Standing, page: str) -> dict[str, bytes]:
    """Canvas shows feedback under the submission's own name, so it must be that kind of file."""
    about = s.record.collected
    is_by_the_lms = about.attachment or re.search("_assignsubmission_| - |Attachment", about.prefix)
    is_for_a_group = s.group and is_by_the_lms
    if is_for_a_group and any(mark_on(s.entries, what) for what in WHOLE):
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


def put_in_the_zip(course: Course, s: Standing, page: str) -> None:
    """Bring one student's part of feedback.zip up to date."""
    files = {}
    with suppress(*DAMAGED), zipfile.ZipFile(course.root / "feedback.zip") as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    write_zip(course.root / "feedback.zip", files | for_the_lms(s, page))


def write_feedback(course: Course, standings: Sequence[Standing]) -> int:
    """One page for everyone who handed something in, and all of them in feedback.zip."""
    zipped: dict[str, bytes] = {}
    handed_in = [s for s in standings if s.status is not Status.MISSING]
    for s in handed_in:
        submitted, folder = (course.folder(step, s.student) for step in ("submitted", "feedback"))
        page = feedback_page(course, s)
        # `nbgrader fetch_feedback` looks for a page named after a notebook that was handed in.
        own = sorted(p.stem for p in submitted.glob("*.ipynb"))
        name = next((n for n in [*course.masters, *own] if n in own), next(iter(course.masters)))
        for old in folder.glob("*.html"):
            old.unlink()
        write_file(folder / f"{name}.html", page.encode())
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
