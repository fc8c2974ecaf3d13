"""Converting what release 1.0 stored differently from 1.1, though both call it format 1."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from assignment2 import datasets
from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from assignment2.notebook.notebooks import TEST_SUFFIX, Role, read_notebook, with_dependencies
from grader.common.files import write_file
from grader.course import NAME, Course, originals
from grader.course.source_notebooks import Exercise
from grader.migrations import format_1
from grader.migrations.format_1 import Json, OldRecord
from grader.scores.gradebook import tables_in
from grader.submission.parsed import ParsedSubmission

VERSION = "1.0.0"
_LIMITS = """test_seconds training_seconds total_seconds memory_mb processes disk_mb
output_characters submission_mb"""
_GRADES = """
select submission.student_id, cell.name, worth.max_score, worth.cell_type = 'code',
    auto_score, manual_score, extra_credit
from grade
join base_cell cell on cell.id = grade.cell_id
join grade_cells worth on worth.id = grade.cell_id
join submitted_notebook notebook on notebook.id = grade.notebook_id
join submitted_assignment submission on submission.id = notebook.assignment_id
join assignment on assignment.id = submission.assignment_id
where assignment.name = ?"""
#: By student and exercise: any points that a TA has set in the gradebook, and their maximum.
_ByHand = dict[tuple[str, str], tuple[float | None, float]]


def keep_originals(course: Course) -> None:
    """Save 1.0's source notebooks, for `grader upgrade` to merge against, if none are saved."""
    if not (path := course.root / originals.FILE).exists():
        write_file(path, originals.as_originals(originals.published_notebooks()["1.0"]))


def _points_set_by_hand(course: Course) -> _ByHand:
    if "grade" not in tables_in(course):
        return {}
    with format_1.connect(course) as db:
        rows = db.execute(_GRADES, [NAME]).fetchall()
    exercises, found = {e.cell: e for e in course.exercises}, {}
    for student, cell, most, is_code, auto, manual, extra in rows:
        e = exercises.get(cell)
        if is_code and manual is None and (e.bonus if e else not most):
            extra = None  # a bonus test's extra credit is the autograder's
        points = ((auto or 0) if manual is None else manual) + (extra or 0)
        is_empty = manual is None and not extra
        out_of = most or (e.points if e else 0)
        found[student, cell.removesuffix(TEST_SUFFIX)] = None if is_empty else points, out_of
    return found


def _as_entries(student: str, record: OldRecord, by_hand: _ByHand) -> Iterator[Json]:
    """Yield a format 1 log entry for each decision in a 1.0 record.

    In 1.0, the gradebook's points for an exercise were final. So an override that was later
    replaced in Formgrader is logged with no answer digest: it shows in the history, but does not
    count.
    """
    latest = {decision["what"]: decision for decision in record.decisions}
    for decision in record.decisions:
        what = decision["what"]
        entry = {"format": 1, "id": digest(student, decision), "student": student, **decision}
        points, out_of = by_hand.get((student, what), (decision["points"], 0))
        is_current = (student, what) in by_hand or decision["inputs"] == record.inputs
        if what == "review":
            entry["act"] = "review"
        elif decision is latest[what] and is_current and points == decision["points"]:
            entry |= {"answer": record.answers.get(what, ""), "out_of": out_of}
        yield entry


def log_decisions(course: Course) -> None:
    """Add the decisions that 1.0 kept in the records to marks.jsonl, unless the log has them."""

    def identity(entry: Json) -> str:
        return digest([entry.get(field) for field in ("student", "what", "when")])

    records = {s: record for s, record in format_1.read_records(course).items() if record.decisions}
    if not records:
        return
    by_hand, known = _points_set_by_hand(course), set(map(identity, format_1.logged(course)))
    entries = (e for s, record in records.items() for e in _as_entries(s, record, by_hand))
    format_1.add_to_the_log(course, [e for e in entries if identity(e) not in known])


def fingerprint(course: Course) -> str:
    """Return the digest of the course that 1.0 would store with a grade made today.

    That digest covered 1.0's own code, whose checksums are in release_1_0.json.
    """
    library = json.loads(Path(__file__).with_suffix(".json").read_bytes())
    cells, libraries, settings = [], [], course.settings
    for source_notebook in course.source_notebooks.values():
        cells += [
            (c.id, c["metadata"], c.source if c.is_code else "") for c in source_notebook.cells
        ]
        text, used = "\n".join(cell.source for cell in source_notebook.cells), {"checks/core"}
        for name, imported in library["checks"].items():
            if re.search(rf"assignment2\.checks(\.| import .*\b){name}\b", text):
                used |= {f"checks/{check}" for check in imported}
        sums = library["sha256"]
        libraries.append(digest({f: sums[f] for f in sums if f in used or "/" not in f}))
    treebank = [datasets.sha256(course.treebank_file(split)) for split in datasets.SPLITS]
    limits = ", ".join(f"{name}={getattr(settings.limits, name)!r}" for name in _LIMITS.split())
    return digest(cells, treebank, libraries, settings.gate, f"Limits({limits})")


def graded_this_code(course: Course, student: str, e: Exercise, parsed: ParsedSubmission) -> bool:
    """True if the code that a student has now for an exercise is the code that 1.0 graded.

    1.0's digests overlooked indentation, but its pages in autograded/ have the cells themselves.
    """
    with suppress(BadInput):
        for name in with_dependencies(e.notebook, course.source_notebooks.get):
            page = read_notebook(course.folder("autograded", student) / f"{name}.ipynb")
            then = {cell.name: cell.source for cell in page.having(Role.ANSWER)}
            now = {cell.id: cell.source for cell in parsed.notebooks[name].having(Role.ANSWER)}
            is_own = e.name in parsed.scripts[e.notebook].answers
            if any(then.get(cell) != now[cell] for cell in now if cell == e.name or not is_own):
                return False
        return True
    return False
