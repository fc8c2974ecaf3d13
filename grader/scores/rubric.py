"""Editing a question's scheme where it lives, in the master. Marks follow it from there."""

import re
from collections.abc import Sequence
from dataclasses import replace

import jupytext

from assignment2.exceptions import BadInput, read_text
from assignment2.runtime.files import digest
from grader.course import Course
from grader.files import write_file
from grader.masters import Exercise, exercises, read_masters, split_region
from grader.scheme import Item, Scheme
from grader.scores.ledger import Stale, open_ledger
from grader.scores.log import Act, Marker
from grader.scores.records import recorded_students


def scheme_in_master(course: Course, e: Exercise) -> Scheme:
    """As it is written now, with any `{{setting}}` not filled in."""
    found = exercises(read_masters([course.folder("source")]))
    return next(each.scheme for each in found if each.name == e.name)


def scheme_version(scheme: Scheme) -> str:
    return digest(scheme.text)


def _write(course: Course, e: Exercise, scheme: Scheme) -> None:
    paths = (course.folder("source") / f"{e.notebook}{suffix}" for suffix in (".ipynb", ".py"))
    path = next(path for path in paths if path.exists())
    kind = "py:percent" if path.suffix == ".py" else "ipynb"
    master = jupytext.reads(read_text(path), kind)
    for cell in master.cells:
        if (cell.metadata.get("nbgrader", {}).get("grade_id") or cell.get("id")) == e.cell:
            model = split_region(cell.source, "MARK SCHEME")[0]
            parts = model, "=== BEGIN MARK SCHEME ===", scheme.text, "=== END MARK SCHEME ==="
            cell.source = "\n\n".join(parts)
    write_file(path, f"{jupytext.writes(master, kind).rstrip()}\n".encode())


def edit_scheme(
    course: Course, e: Exercise, items: Sequence[Item], seen: str, marker: Marker
) -> None:
    """`seen` is the version of the scheme that was edited."""
    items = [Item(" ".join(item.text.split()), item.worth) for item in items]
    if not any(item.worth > 0 for item in items):
        raise BadInput("a scheme needs an item that earns points")
    for item in items:
        # A marker in a scheme could end it early, and release the rest.
        if re.search(r"(BEGIN|END) (MARK SCHEME|SOLUTION|HIDDEN TESTS)", item.text):
            raise BadInput(f"an item cannot hold one of the master's markers: {item.text}")
        if Scheme.read(item.line, 0).items != (item,) or abs(item.worth) > e.scheme.out_of:
            raise BadInput(f"{item.worth:g} is no worth for an item, out of {e.scheme.out_of:g}")
    with open_ledger(course) as ledger, ledger.locked():
        old = scheme_in_master(course, e)
        if seen != scheme_version(old):
            raise Stale("someone else has changed this scheme since your page was shown.")
        if (new := replace(old, items=tuple(items))) == old:
            return
        said = f"It was:\n{old.text}\n\nIt is:\n{new.text}"
        ledger.add(marker.entry(student="", act=Act.SCHEME, what=e.name, comment=said))
        _write(course, e, new)
    with open_ledger(Course.open(course.root)) as ledger:
        for student in recorded_students(course):
            ledger.read(student)  # which brings Formgrader's boxes up to date
