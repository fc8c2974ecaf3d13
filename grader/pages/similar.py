"""This module writes similar.csv, and the page that shows each pair's texts side by side."""

from collections.abc import Sequence

from assignment2.exceptions import BadInput
from grader.common.files import write_file
from grader.common.tables import table_bytes
from grader.course import Course
from grader.course.output_files import write_output
from grader.course.roster import saved_roster
from grader.pages.html import render
from grader.scores.records import load_record, name_of
from grader.similarity.authors import read_class
from grader.similarity.evidence import side_by_sides, summary
from grader.similarity.index import build_index
from grader.similarity.pairs import similar_pairs

#: The page has the passages of this many pairs, and this many of each pair's.
_PAIRS_SHOWN, _PASSAGES_SHOWN = 200, 12
#: With fewer students than this, a class says little about what is rare.
SMALL = 20


def _by_name(course: Course, earlier: Sequence[Course]) -> dict[str, Course]:
    """Return the earlier terms by folder name, or by path where two folders have the same name."""
    terms = {old.root: old for old in earlier}
    if course.root in terms:
        raise BadInput(f"{course.root} is the course itself, and not an earlier term")
    names = [root.name for root in terms]
    return {r.name if names.count(r.name) == 1 else r.as_posix(): old for r, old in terms.items()}


def write_similar(course: Course, earlier: Sequence[Course] = ()) -> tuple[int, int]:
    """Write both reports, and return how many students were compared and how many pairs listed."""
    work = read_class(course, _by_name(course, earlier))
    listed = []
    if work.students:
        index = build_index(work)
        for rank, pair in enumerate(similar_pairs(index)):
            found = side_by_sides(index, pair, course.handout_history.lines)
            listed.append((pair, summary(pair, found), found if rank < _PAIRS_SHOWN else []))
    rows = [[pair.student.id, pair.other.id, said] for pair, said, _ in listed]
    content = table_bytes([["student_id", "other", "evidence"], *rows])
    write_output(course, course.root / "similar.csv", content)
    size = len(work.students)
    about: dict[str, object] = {"size": size, "is_small": size < SMALL, "shown": _PASSAGES_SHOWN}
    roster = saved_roster(course)
    about["names"] = {a.id: name_of(roster, a.id, load_record(course, a.id)) for a in work.students}
    page = render("similar.html", course, listed=listed, **about)
    write_file(course.root / "similar.html", page.encode(errors="replace"))
    return size, len(listed)
