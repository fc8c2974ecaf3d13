"""HTML: each student's feedback, and the instructor's report."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from secrets import token_hex

from jinja2 import Environment, FileSystemLoader, StrictUndefined, Template

from assignment2.datasets import title
from grader.archives import EXCHANGE_FILES
from grader.course import TEMPLATES, Course
from grader.files import write_file, write_zip
from grader.grades import Standing


@cache
def _template(name: str) -> Template:
    pages = Environment(
        loader=FileSystemLoader(TEMPLATES), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["n"] = lambda value: f"{round(value, 2):g}"
    return pages.get_template(name)


def feedback_page(course: Course, s: Standing) -> str:
    return _template("feedback.html").render(
        s=s,
        course=course,
        treebank=title(course.settings.treebank),
        notebooks=[
            (name, list(own)) for name, own in groupby(course.exercises, lambda e: e.notebook)
        ],
        tests=s.record.result.tests if s.record.result else {},
    )


def write_feedback(course: Course, standings: Sequence[Standing]) -> int:
    """One page for everyone who handed something in, and all of them in feedback.zip."""
    zipped = {}
    for s in (s for s in standings if s.status != "missing"):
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
            stand_in = token_hex(32).encode() * (extra != "timestamp.txt")
            if known or not (folder / extra).exists():
                write_file(folder / extra, (submitted / extra).read_bytes() if known else stand_in)
        zipped[f"{s.record.collected.prefix or s.student + '/'}feedback.html"] = page
    write_zip(course.root / "feedback.zip", zipped)
    return len(zipped)


def write_report(course: Course, standings: Sequence[Standing], path: Path) -> None:
    scored = [s for s in standings if s.auto is not None and s.record.result]
    tests = [s.record.result.tests for s in scored if s.record.result]
    mistakes = Counter(
        (exercise, kind)
        for own in tests
        for exercise, test in own.items()
        for kind in test.kinds
        if kind != "not-started"
    )
    examples = {(e, t.kinds[0]): t.diagnosis for own in tests for e, t in own.items() if t.kinds}
    rates = []
    for e in course.exercises:
        marks = [s.marks[e.name].points for s in scored if not s.marks[e.name].unmarked]
        rates.append((e, sum(points >= e.points for points in marks), marks))
    step = course.max_score / 10
    bins = Counter(min(int((s.score or 0) / step), 10) for s in scored)
    uas = [(s.student, s.dev_uas, s.test_uas) for s in scored if s.dev_uas and s.test_uas]
    page = _template("report.html").render(
        course=course,
        treebank=title(course.settings.treebank),
        statuses=Counter(s.status for s in standings),
        bins=[
            (f"{i * step:g}" + (f" to {(i + 1) * step:g}" if i < 10 else " and over"), bins[i])
            for i in range(11)
        ],
        rates=rates,
        mistakes=[
            (*key, count, examples.get(key, "").partition("\n")[0].partition(": ")[2])
            for key, count in mistakes.most_common(15)
        ],
        uas=uas,
        attention=[s for s in standings if s.status in ("review", "failed", "missing")],
    )
    write_file(path, page.encode())
