"""Saving an edited rubric into the source notebook, which is where rubrics are kept."""

from collections.abc import Sequence
from dataclasses import replace
from secrets import token_hex

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from grader.common.files import write_file
from grader.course import Course
from grader.course.regions import ANY_MARKER, split_region
from grader.course.rubric import Rubric, RubricItem
from grader.course.source_notebooks import (
    Exercise,
    as_saved,
    exercises,
    open_as_saved,
    read_source_notebooks,
    source_file,
)
from grader.scores.events import EventType, Marker
from grader.scores.override import StaleEdit
from grader.scores.records import recorded_students
from grader.scores.store import open_store


def rubrics_in_source(course: Course) -> dict[str, Rubric]:
    """Return each rubric as it is written, with any `{{setting}}` not filled in."""
    return {e.name: e.rubric for e in exercises(read_source_notebooks([course.folder("source")]))}


def _write(course: Course, e: Exercise, rubric: Rubric) -> None:
    path = source_file(course.folder("source"), e.notebook)
    source_notebook = open_as_saved(path)
    for cell in source_notebook.cells:
        if (cell.metadata.get("nbgrader", {}).get("grade_id") or cell.get("id")) == e.cell:
            model = split_region(cell.source, "MARK SCHEME")[0]
            parts = model, "=== BEGIN MARK SCHEME ===", rubric.text, "=== END MARK SCHEME ==="
            cell.source = "\n\n".join(parts)
    write_file(path, as_saved(path, source_notebook))


def _check(items: Sequence[RubricItem], out_of: float) -> None:
    """Raise `BadInput` if these items cannot be saved as a rubric."""
    if not any(item.points > 0 for item in items):
        raise BadInput("a rubric needs an item that earns points")
    for item in items:
        # An "=== END" line in an item would end the rubric early, and show students the rest.
        if ANY_MARKER.search(item.lines) or Rubric.read(item.lines, 0).items != (item,):
            raise BadInput(f"an item cannot hold a marker of the source notebook: {item.text}")
        if abs(item.points) > out_of:
            raise BadInput(f"an item cannot have {item.points:g} points out of {out_of:g}")


def edit_rubric(
    course: Course, e: Exercise, rows: Sequence[RubricItem], seen: str, marker: Marker
) -> None:
    """Save a rubric's items. A row with no id is a new item, and one with no wording is removed.

    `seen` is the digest of the rubric's text that was edited.
    """
    with open_store(course) as store, store.locked():
        old = rubrics_in_source(course)[e.name]
        # If this request is a repeat, its new items have ids by now.
        added = {item.text: item.id for item in old.items if item.id not in {r.id for r in rows}}
        items = [replace(r, id=r.id or added.get(r.text, token_hex(2))) for r in rows if r.text]
        _check(items, old.out_of)
        if (new := Rubric.read(replace(old, items=tuple(items)).text, old.out_of)) == old:
            return
        if seen != digest(old.text):
            raise StaleEdit("someone else has changed this rubric since your page was shown.")
        said = f"It was:\n{old.text}\n\nIt is:\n{new.text}"
        _write(course, e, new)
        store.course = Course.open(course.root)
        store.add(
            [marker.event(student="", event_type=EventType.RUBRIC, what=e.name, comment=said)]
        )
        store.write_fields(recorded_students(course))
