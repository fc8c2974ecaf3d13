"""Editing a question's scheme where it lives, in the master. Marks follow it from there."""

from collections.abc import Sequence
from dataclasses import replace

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from grader.course import Course
from grader.files import write_file
from grader.masters import Exercise, as_saved, exercises, master_file, open_as_saved, read_masters
from grader.regions import ANY_MARKER, split_region
from grader.scheme import Item, Scheme
from grader.scores.ledger import Ledger, Stale, open_ledger
from grader.scores.log import Act, Entry, Marker, mark_on, worth_now
from grader.scores.records import load_record, recorded_students


def scheme_in_master(course: Course, e: Exercise) -> Scheme:
    """As it is written now, with any `{{setting}}` not filled in."""
    found = exercises(read_masters([course.folder("source")]))
    return next(each.scheme for each in found if each.name == e.name)


def scheme_version(scheme: Scheme) -> str:
    return digest(scheme.text)


def _write(course: Course, e: Exercise, scheme: Scheme) -> None:
    path = master_file(course.folder("source"), e.notebook)
    master = open_as_saved(path)
    for cell in master.cells:
        if (cell.metadata.get("nbgrader", {}).get("grade_id") or cell.get("id")) == e.cell:
            model = split_region(cell.source, "MARK SCHEME")[0]
            parts = model, "=== BEGIN MARK SCHEME ===", scheme.text, "=== END MARK SCHEME ==="
            cell.source = "\n\n".join(parts)
    write_file(path, as_saved(path, master))


def _followed(given: Entry, before: Exercise, after: Exercise, reworded: dict[str, str]) -> Entry:
    """Only the editor knows which item became which, so each mark is logged again as it now is."""
    was = worth_now(given, before)
    ticks = given.ticks if was.unmarked else was.ticks
    fields = {"act": Act.FOLLOW, "out_of": before.points, "is_outdated": True}
    ticks = [replace(tick, text=reworded.get(tick.text, tick.text)) for tick in ticks]
    old = given.again(points=was.points, adjustment=was.adjustment, ticks=ticks, **fields)
    now = worth_now(old, after)
    return (
        old if now.unmarked else old.again(points=now.points, ticks=[*now.ticks], is_outdated=False)
    )


def _follow(ledger: Ledger, before: Exercise, reworded: dict[str, str]) -> int:
    after = next(e for e in ledger.course.exercises if e.name == before.name)
    changed = 0
    for student in recorded_students(ledger.course):
        entries = ledger.take_in(student, load_record(ledger.course, student))
        answers = {entry.answer for entry in entries if entry.what == before.name}
        marks = [m for a in answers if (m := mark_on(entries, before.name, a)) and m.ticks]
        marks = [mark for mark in marks if mark.student == student]  # and not a partner's
        followed = [_followed(mark, before, after, reworded) for mark in marks]
        ledger.record(followed)
        for old, new in zip(marks, followed, strict=True):
            changed += new.is_outdated or new.points != worth_now(old, before).points
    return changed


def _check(items: Sequence[Item], e: Exercise) -> None:
    if not any(item.worth > 0 for item in items):
        raise BadInput("a scheme needs an item that earns points")
    for item in items:
        # A marker in a scheme could end it early, and release the rest.
        if ANY_MARKER.search(item.text):
            raise BadInput(f"an item cannot hold one of the master's markers: {item.text}")
        if Scheme.read(item.line, 0).items != (item,) or abs(item.worth) > e.scheme.out_of:
            raise BadInput(f"{item.worth:g} is no worth for an item, out of {e.scheme.out_of:g}")


def edit_scheme(
    course: Course, e: Exercise, rows: Sequence[Item], seen: str, marker: Marker
) -> int:
    """`seen` is the version that was edited. Rows keep their places; one with no text goes.

    Return how many marks have changed, or await a TA again.
    """
    rows = [Item(" ".join(row.text.split()), row.worth) for row in rows]
    items = tuple(row for row in rows if row.text)
    _check(items, e)
    with open_ledger(course) as ledger, ledger.locked():
        old = scheme_in_master(course, e)
        if seen != scheme_version(old):
            raise Stale("someone else has changed this scheme since your page was shown.")
        if (new := replace(old, items=items)) == old:
            return 0
        kept = {item.text for item in old.items} & {item.text for item in items}
        pairs = [(a.text, b.text) for a, b in zip(old.items, rows, strict=False) if b.text]
        said = f"It was:\n{old.text}\n\nIt is:\n{new.text}"
        ledger.add(marker.entry(student="", act=Act.SCHEME, what=e.name, comment=said))
        _write(course, e, new)
        ledger.course = Course.open(course.root)
        return _follow(ledger, e, dict(pair for pair in pairs if kept.isdisjoint(pair)))
