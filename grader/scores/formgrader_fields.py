"""Writing marks into Formgrader's fields, and reading back what a TA has typed there.

For each field, the table assignment2_shown keeps what we last wrote and which answer the page
shows. Triggers record whose fields have been edited since.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from uuid import uuid4

from assignment2.notebook.notebooks import TEST_SUFFIX
from grader.course import NAME, Course
from grader.course.source_notebooks import Exercise
from grader.scores.events import EventType, MarkEvent, in_force, last_of
from grader.scores.gradebook import ADD_NOTEBOOKS, NEW_ID
from grader.scores.marks import autograder_points, mark_for, under_current_rubric
from grader.scores.records import StudentRecord
from grader.submission.answers import BLANK

_WATCHED = {"grade": "manual_score, extra_credit", "comment": "manual_comment"}
SCHEMA = (
    """create table if not exists assignment2_shown (student, cell_id, answer, out_of, is_bonus,
    manual_score, extra_credit, comment, primary key (student, cell_id))""",
    "create table if not exists assignment2_changed (notebook_id primary key)",
    *(
        f"""create trigger if not exists assignment2_watch_{table} after update of {columns}
        on {table} begin insert or ignore into assignment2_changed values (new.notebook_id); end"""
        for table, columns in _WATCHED.items()
    ),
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
_FIELDS = f"""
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


class _Contents(NamedTuple):
    """The values that a TA can type for one cell: score, extra credit and comment."""

    score: float | None = None
    extra: float | None = None
    comment: str | None = None


class _Shown(NamedTuple):
    """The answer (as a digest) and the maximum that Formgrader's page shows beside a field."""

    answer: str = ""
    out_of: float = 0
    is_bonus: bool = False


class _Field(NamedTuple):
    """Formgrader's inputs for one student and one exercise."""

    grade_id: str
    comment_id: str | None
    cell_id: str
    what: str
    #: None if the exercise has been removed from the course.
    exercise: Exercise | None
    auto: float | None
    needs_a_ta: bool
    contents: _Contents
    shown: _Shown
    #: What we last wrote in the field, or None if we never have.
    written: _Contents | None

    @property
    def points(self) -> float | None:
        """The points that the field gives, or None if it is empty and so holds no mark."""
        score, extra, _ = self.contents
        if self.shown.is_bonus:
            return None if extra is None and not score else (score or 0) + (extra or 0)
        if score is None and not extra:
            return None
        return ((self.auto or 0) if score is None else score) + (extra or 0)


def _fields(
    db: sqlite3.Connection, course: Course, student: str, record: StudentRecord
) -> list[_Field]:
    exercises, fields = {(e.notebook, e.cell): e for e in course.exercises}, []
    for row in db.execute(_FIELDS, {"name": NAME, "student": student}):
        grade, comment, cell_id, notebook, cell, most, is_code, auto, needs_a_ta = row[:9]
        contents, shown = _Contents(*row[9:12]), _Shown(*row[12:15])
        what, e = cell.removesuffix(TEST_SUFFIX), exercises.get((notebook, cell))
        written = None if shown.answer is None else _Contents(*row[15:])
        if not written:
            worth = most or (e.points if e else 0)
            shown = _Shown(record.answers.get(what, ""), worth, e.bonus if e else not most)
            if is_code and shown.is_bonus and contents.score is None:
                contents = contents._replace(extra=None)  # the autograder set this, not a TA
        fields.append(
            _Field(grade, comment, cell_id, what, e, auto, needs_a_ta, contents, shown, written)
        )
    return fields


def is_watched(db: sqlite3.Connection) -> bool:
    """True if the gradebook has the triggers that record edits made in Formgrader."""
    query = "select name from sqlite_master where name like 'assignment2_watch_%'"
    return len(db.execute(query).fetchall()) == len(_WATCHED)


def students_with_edits(db: sqlite3.Connection) -> list[str]:
    """Return the students whose fields have been edited since the last `forget_changes`."""
    query = """select distinct a.student_id from assignment2_changed changed
    cross join submitted_notebook s on s.id = changed.notebook_id
    cross join submitted_assignment a on a.id = s.assignment_id order by 1"""
    return [student for (student,) in db.execute(query)]


def forget_changes(db: sqlite3.Connection) -> None:
    db.execute("delete from assignment2_changed where true")


def _remember(db: sqlite3.Connection, student: str, field: _Field) -> None:
    """Record a field's contents, so that a later edit by a TA can be detected."""
    score, extra, comment = field.contents
    row = student, field.cell_id, *field.shown, score, extra, comment if field.comment_id else None
    db.execute("insert or replace into assignment2_shown values (?,?,?,?,?,?,?,?)", row)


def typed_events(
    db: sqlite3.Connection,
    course: Course,
    student: str,
    record: StudentRecord,
    events: Sequence[MarkEvent],
) -> Iterator[MarkEvent]:
    """Yield an event for each of a student's marks and comments that a TA edited in Formgrader."""
    for field in _fields(db, course, student, record):
        (answer, out_of, _), before = field.shown, field.written or _Contents()
        if not answer or field.contents == field.written:
            continue
        own = in_force(events, field.what, answer)
        mark_event, comment_event = last_of(own, EventType.MARK), last_of(own, EventType.COMMENT)
        event = partial(MarkEvent, student=student, what=field.what, answer=answer, by="Formgrader")
        # A field that we never wrote may be from an old backup, so it replaces no event.
        is_changed = field.contents[:2] != before[:2] and (field.written or not mark_event)
        standing = mark_event and mark_event.scaled(out_of)
        if mark_event and field.exercise:
            standing = under_current_rubric(
                mark_event, replace(field.exercise, points=out_of)
            ).points
        if is_changed and field.points != standing:
            yield event(points=field.points, out_of=out_of)
        comment = field.contents.comment or ""
        if comment != (before.comment or "") and (field.written or not comment_event):
            yield event(event_type=EventType.COMMENT, comment=comment)
        _remember(db, student, field)


def _with_its_mark(field: _Field, record: StudentRecord, events: Sequence[MarkEvent]) -> _Field:
    """Return the field, filled in with the current mark for the answer that its page shows."""
    assert field.exercise and record.result
    e, answer = replace(field.exercise, points=field.shown.out_of), field.shown.answer
    mark, is_failed = mark_for(events, record, e, answer), bool(record.result.failure)
    comment, by_hand = mark.comment or None, mark.points if mark.by_hand else None
    if e.bonus:
        extra = by_hand if e.written or is_failed else mark.points
        contents = _Contents(0 if mark.by_hand and not e.written else None, extra, comment)
        return field._replace(auto=0, needs_a_ta=mark.unmarked or is_failed, contents=contents)
    is_unknown = is_failed or (e.written and answer != BLANK)
    return field._replace(
        auto=None if is_unknown else autograder_points(record, e),
        needs_a_ta=is_unknown and (mark.unmarked or not mark.by_hand),
        contents=_Contents(by_hand, None, comment),
    )


def _update(db: sqlite3.Connection, old: _Field, new: _Field) -> None:
    """Write a field to the gradebook, with a new id if its answer or its contents have changed.

    Formgrader saves by that id, so a page that was opened before the change cannot overwrite it.
    """
    is_same_answer, (score, extra, comment) = new.shown == old.shown, new.contents
    is_same_score = is_same_answer and (score, extra) == old.contents[:2]
    is_same_comment = is_same_answer and (comment or "") == (old.contents.comment or "")
    grade_id = old.grade_id if is_same_score else uuid4().hex
    db.execute(
        """update grade set id = ?, auto_score = ?, needs_manual_grade = ?, manual_score = ?,
        extra_credit = ? where id = ?""",
        [grade_id, new.auto, new.needs_a_ta, score, extra, old.grade_id],
    )
    db.execute(
        "update comment set id = ?, manual_comment = ? where id = ?",
        [old.comment_id if is_same_comment else uuid4().hex, comment, old.comment_id],
    )


def write(
    db: sqlite3.Connection,
    course: Course,
    student: str,
    record: StudentRecord,
    events: Sequence[MarkEvent],
    is_redrawn: bool,
) -> None:
    """Write a student's current marks into Formgrader's fields.

    `is_redrawn` means that their pages were just rendered again, and show the answers in `record`.
    """
    if is_redrawn or not (fields := _fields(db, course, student, record)):
        for statement in _ADD_ROWS:
            db.execute(statement, {"name": NAME, "student": student})
        fields = _fields(db, course, student, record)
    for old in fields:
        new, e = old, old.exercise
        if is_redrawn:
            shown = _Shown(record.answers.get(e.name, ""), e.points, e.bonus) if e else _Shown()
            new = old._replace(shown=shown, auto=None, needs_a_ta=False, contents=_Contents())
        new = _with_its_mark(new, record, events) if e else new
        if new != old or new.contents != old.written:
            _update(db, old, new)
            _remember(db, student, new)
