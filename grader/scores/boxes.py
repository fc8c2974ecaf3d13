"""Formgrader's boxes: filling them from the log, and taking in what a TA has typed there.

Beside each box we keep what we last put in it, and the answer that its page shows.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from uuid import uuid4

from assignment2.notebook.notebooks import TEST_SUFFIX
from grader.course import NAME, Course
from grader.masters import Exercise
from grader.scores.gradebook import ADD_NOTEBOOKS, NEW_ID
from grader.scores.log import (
    Act,
    Entry,
    by_exercise,
    comment_on,
    mark_for,
    mark_on,
    tested,
    worth_now,
)
from grader.scores.records import Record
from grader.submission.answers import BLANK

TABLES = (
    """create table if not exists assignment2_shown (student, cell_id, answer, out_of, is_bonus,
    manual_score, extra_credit, comment, primary key (student, cell_id))""",
    # Without these, finding one student's rows reads the whole class's.
    "create index if not exists assignment2_grade on grade (notebook_id)",
    "create index if not exists assignment2_comment on comment (notebook_id)",
    "create index if not exists assignment2_notebook on submitted_notebook (assignment_id)",
)
_SUBMISSION = """(select id from submitted_assignment where student_id = :student
    and assignment_id = (select id from assignment where name = :name))"""
_ADD_ROWS = (
    "insert or ignore into student (id) values (:student)",
    f"""insert or ignore into submitted_assignment (id, assignment_id, student_id)
    select {NEW_ID}, id, :student from assignment where name = :name""",
    f"{ADD_NOTEBOOKS} where submitted.id = {_SUBMISSION}",
    f"""insert or ignore into grade (id, notebook_id, cell_id, needs_manual_grade)
    select {NEW_ID}, s.id, c.id, 1
    from submitted_notebook s cross join base_cell c using (notebook_id)
    where s.assignment_id = {_SUBMISSION} and c.type = 'GradeCell'""",
    f"""insert or ignore into comment (id, notebook_id, cell_id)
    select {NEW_ID}, s.id, c.id
    from submitted_notebook s cross join base_cell c using (notebook_id)
    where s.assignment_id = {_SUBMISSION} and c.type = 'SolutionCell'""",
)
_BOXES = f"""
select g.id, m.id, c.id, n.name, c.name, gc.max_score, gc.cell_type = 'code',
    g.auto_score, g.needs_manual_grade, g.manual_score, g.extra_credit, m.manual_comment,
    shown.answer, shown.out_of, shown.is_bonus,
    shown.manual_score, shown.extra_credit, shown.comment
from submitted_notebook s
cross join notebook n on n.id = s.notebook_id
cross join grade g on g.notebook_id = s.id
cross join base_cell c on c.id = g.cell_id
cross join grade_cells gc on gc.id = c.id
left join base_cell sc on sc.notebook_id = n.id and sc.type = 'SolutionCell'
    and c.name in (sc.name, sc.name || '{TEST_SUFFIX}')
left join comment m on m.cell_id = sc.id and m.notebook_id = s.id
left join assignment2_shown shown on shown.student = :student and shown.cell_id = c.id
where s.assignment_id = {_SUBMISSION}"""


class _Typed(NamedTuple):
    score: float | None = None
    extra: float | None = None
    comment: str | None = None


class _Page(NamedTuple):
    """What a box is about."""

    answer: str
    out_of: float
    is_bonus: bool


class _Box(NamedTuple):
    grade_id: str
    comment_id: str | None
    cell_id: str
    what: str
    #: None if the masters no longer have it.
    exercise: Exercise | None
    auto: float | None
    is_flagged: bool
    typed: _Typed
    page: _Page
    #: What we put there. None if we never have.
    filled: _Typed | None

    @property
    def points(self) -> float | None:
        """An empty box is no mark."""
        score, extra, _ = self.typed
        if self.page.is_bonus:
            return None if extra is None and not score else (score or 0) + (extra or 0)
        if score is None and not extra:
            return None
        return ((self.auto or 0) if score is None else score) + (extra or 0)


def _boxes(db: sqlite3.Connection, course: Course, student: str, record: Record) -> Iterator[_Box]:
    exercises = {(e.notebook, e.cell): e for e in course.exercises}
    for row in db.execute(_BOXES, {"name": NAME, "student": student}).fetchall():
        grade, comment, cell_id, notebook, cell, most, is_code, auto, is_flagged = row[:9]
        typed, page, filled = _Typed(*row[9:12]), _Page(*row[12:15]), _Typed(*row[15:])
        what, e = cell.removesuffix(TEST_SUFFIX), exercises.get((notebook, cell))
        is_new = page.answer is None
        if is_new:
            worth = most or (e.points if e else 0)
            page = _Page(record.answers.get(what, ""), worth, e.bonus if e else not most)
            if is_code and page.is_bonus and typed.score is None:
                typed = typed._replace(extra=None)  # it is the autograder's
        ours = None if is_new else filled
        yield _Box(grade, comment, cell_id, what, e, auto, is_flagged, typed, page, ours)


def students_typed_for(db: sqlite3.Connection) -> list[str]:
    """Those with a score that is not as we left it."""
    query = """select distinct a.student_id from grade g
    cross join submitted_notebook s on s.id = g.notebook_id
    cross join submitted_assignment a on a.id = s.assignment_id
    cross join assignment2_shown shown on shown.student = a.student_id and shown.cell_id = g.cell_id
    where g.manual_score is not shown.manual_score or g.extra_credit is not shown.extra_credit"""
    return [student for (student,) in db.execute(query)]


def typed_in(
    db: sqlite3.Connection, course: Course, student: str, record: Record, entries: Sequence[Entry]
) -> Iterator[Entry]:
    """An entry for each box that is not as we left it."""
    for box in _boxes(db, course, student, record):
        (answer, out_of, _), before = box.page, box.filled or _Typed()
        if not answer or box.typed == box.filled:
            continue
        given, remark = (find(entries, box.what, answer) for find in (mark_on, comment_on))
        entry = partial(Entry, student=student, what=box.what, answer=answer, by="Formgrader")
        # A box that we never filled may be from an old backup, so it only adds to the log.
        is_changed = box.typed[:2] != before[:2] and (box.filled or not given)
        standing = given and given.scaled(out_of)
        if given and box.exercise:
            standing = worth_now(given, replace(box.exercise, points=out_of)).points
        if is_changed and box.points != standing:
            yield entry(points=box.points, out_of=out_of)
        comment = box.typed.comment or ""
        if comment != (before.comment or "") and (box.filled or not remark):
            yield entry(act=Act.COMMENT, comment=comment)


def _contents(
    box: _Box, page: _Page, record: Record, entries: Sequence[Entry]
) -> tuple[float | None, bool, _Typed]:
    """The automatic score, whether a TA is needed, and what goes in the boxes."""
    assert box.exercise and record.result
    e = replace(box.exercise, points=page.out_of)
    mark = mark_for(entries, record, e, page.answer)
    comment, by_hand = mark.comment or None, mark.points if mark.by_hand else None
    is_failed = bool(record.result.failure)
    if e.bonus:
        extra = by_hand if e.written or is_failed else mark.points
        typed = _Typed(0 if mark.by_hand and not e.written else None, extra, comment)
        return 0, mark.unmarked or is_failed, typed
    is_unknown = is_failed or (e.written and page.answer != BLANK)
    auto = None if is_unknown else tested(record, e)
    return auto, is_unknown and (mark.unmarked or not mark.by_hand), _Typed(by_hand, None, comment)


def fill(
    db: sqlite3.Connection,
    course: Course,
    student: str,
    record: Record,
    entries: Sequence[Entry],
    is_redrawn: bool,
) -> None:
    """If the student's pages are being redrawn, the boxes are about the record's answers now."""
    boxes = list(_boxes(db, course, student, record))
    if is_redrawn or not boxes:
        for statement in _ADD_ROWS:
            db.execute(statement, {"name": NAME, "student": student})
        boxes = list(_boxes(db, course, student, record))
    about = by_exercise(entries)
    for box in boxes:
        page, e = box.page, box.exercise
        auto, is_flagged, typed = box.auto, box.is_flagged, box.typed
        if is_redrawn:
            page = _Page("", 0, False)
            auto, is_flagged, typed = None, False, _Typed()
        if is_redrawn and e:
            page = _Page(record.answers.get(e.name, ""), e.points, e.bonus)
        if e:
            auto, is_flagged, typed = _contents(box, page, record, about[e.name])
        now = box.page, box.auto, box.is_flagged, box.typed, box.filled
        if (page, auto, is_flagged, typed, typed) == now:
            continue
        # With new ids, a page that is still open on the old answer cannot mark the new one.
        ids = (box.grade_id, box.comment_id) if page == box.page else (uuid4().hex, uuid4().hex)
        db.execute(
            """update grade set id = ?, auto_score = ?, needs_manual_grade = ?, manual_score = ?,
            extra_credit = ? where id = ?""",
            [ids[0], auto, is_flagged, typed.score, typed.extra, box.grade_id],
        )
        update = "update comment set id = ?, manual_comment = ? where id = ?"
        db.execute(update, [ids[1], typed.comment, box.comment_id])
        row = student, box.cell_id, *page, *typed[:2], typed.comment if box.comment_id else None
        db.execute("insert or replace into assignment2_shown values (?,?,?,?,?,?,?,?)", row)
