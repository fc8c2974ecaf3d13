"""Each student's feedback page."""

from collections.abc import Sequence
from itertools import groupby
from secrets import token_hex

from assignment2.runtime.files import EXCHANGE_FILES
from grader.course import Course
from grader.files import write_file, write_zip
from grader.pages.html import render
from grader.scores.standings import Standing, Status


def feedback_page(course: Course, s: Standing) -> str:
    notebooks = [(name, list(own)) for name, own in groupby(course.exercises, lambda e: e.notebook)]
    tests = s.record.result.tests if s.record.result else {}
    return render("feedback.html", course, s=s, notebooks=notebooks, tests=tests)


def write_feedback(course: Course, standings: Sequence[Standing]) -> int:
    """One page for everyone who handed something in, and all of them in feedback.zip."""
    zipped = {}
    for s in (s for s in standings if s.status is not Status.MISSING):
        submitted, folder = (course.folder(step, s.student) for step in ("submitted", "feedback"))
        page = feedback_page(course, s).encode()
        # `nbgrader fetch_feedback` looks for a page named after a notebook that was handed in.
        own = sorted(p.stem for p in submitted.glob("*.ipynb"))
        name = next((n for n in [*course.masters, *own] if n in own), next(iter(course.masters)))
        for old in folder.glob("*.html"):
            old.unlink()
        write_file(folder / f"{name}.html", page)
        # `nbgrader release_feedback` stops the whole class at a student who lacks either file.
        for extra in EXCHANGE_FILES:
            known = (submitted / extra).is_file() and not (submitted / extra).is_symlink()
            stand_in = b"" if extra == "timestamp.txt" else token_hex(32).encode()
            if known or not (folder / extra).exists():
                write_file(folder / extra, (submitted / extra).read_bytes() if known else stand_in)
        zipped[f"{s.record.collected.prefix or s.student + '/'}feedback.html"] = page
    write_zip(course.root / "feedback.zip", zipped)
    return len(zipped)
