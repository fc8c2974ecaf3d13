"""Creating nbgrader's gradebook, and keeping its cells, names and due date up to date.

A bonus cell has a max_score of 0 there and earns extra credit, so the denominator leaves it out.
"""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from nbgrader import api
from nbgrader.dbutil import ALEMBIC_DIR
from sqlalchemy import NullPool, StaticPool, create_engine, inspect, text

from assignment2.exceptions import BadInput
from assignment2.notebook.notebooks import Role
from grader.common.files import warn
from grader.course import NAME, Course, change_settings
from grader.course.roster import saved_roster
from grader.course.source_notebooks import to_node

#: How long to wait for another command, or Formgrader, to release the gradebook.
_WAITING_SECONDS = 60
NEW_ID = "lower(hex(randomblob(16)))"
ADD_NOTEBOOKS = f"""
insert or ignore into submitted_notebook (id, assignment_id, notebook_id, flagged)
select {NEW_ID}, submitted.id, notebook.id, 0
from submitted_assignment submitted join notebook using (assignment_id)"""


def connect(course: Course) -> sqlite3.Connection:
    return sqlite3.connect(course.gradebook, timeout=_WAITING_SECONDS, isolation_level=None)


def copy_in_memory(course: Course) -> sqlite3.Connection:
    """Return an in-memory copy of the gradebook, or an empty gradebook if there is no file."""
    db = sqlite3.connect(":memory:", isolation_level=None)
    if course.gradebook.exists():
        with closing(connect(course)) as real:
            real.backup(db)
    api.Base.metadata.create_all(
        create_engine("sqlite://", creator=lambda: db, poolclass=StaticPool)
    )
    return db


def tables_in(course: Course) -> set[str]:
    """Return the names of the gradebook's tables, or none if it is missing or damaged.

    A damaged gradebook is moved to backups/, unless other assignments share it, which is an error.
    """
    if not (path := course.gradebook).exists():
        return set()
    try:
        with closing(connect(course)) as db:
            if db.execute("pragma quick_check(1)").fetchone() == ("ok",):
                return {name for (name,) in db.execute("select name from sqlite_master")}
    except sqlite3.OperationalError:  # it is locked or forbidden, which is not damage
        raise
    except (sqlite3.DatabaseError, UnicodeDecodeError):
        pass
    if course.is_shared:
        cure = "Put back a copy of it; this assignment's marks then come back from marks.jsonl."
        raise BadInput(f"{path} is damaged, and has other assignments' grades. {cure}")
    warn(f"{path} is damaged. It is kept as {course.set_aside(path)}.")
    path.unlink()
    return set()


def _stamp_if_new(url: str) -> None:
    """Record nbgrader's schema version in a new database.

    Otherwise nbgrader runs the `alembic` command, which is slow and may not be on PATH.
    """
    with create_engine(url, poolclass=NullPool).begin() as connection:
        if not inspect(connection).get_table_names():
            from alembic.runtime.migration import MigrationContext
            from alembic.script import ScriptDirectory

            MigrationContext.configure(connection).stamp(ScriptDirectory(ALEMBIC_DIR), "head")


@contextmanager
def open_gradebook(course: Course) -> Iterator[api.Gradebook]:
    """Open the gradebook through nbgrader's API, creating it if necessary."""
    _stamp_if_new(url := f"sqlite:///{course.gradebook}")
    with api.Gradebook(url, course.settings.nbgrader.course_id) as book:
        yield book


def sync(course: Course) -> None:
    """Update the gradebook's cells to match the source notebooks, even after grading has begun.

    nbgrader's own SaveCells refuses to do that. A cell that has been removed becomes worth 0.
    """
    with open_gradebook(course) as book:
        _sync(book, course)


def _sync(book: api.Gradebook, course: Course) -> None:
    try:
        assignment = book.find_assignment(NAME)
    except api.MissingEntry:
        assignment = book.add_assignment(NAME, duedate=course.settings.due)
    known = {notebook.name for notebook in assignment.notebooks}
    for old in [n for n in assignment.notebooks if n.name not in course.source_notebooks]:
        for cell in old.grade_cells:
            cell.max_score = 0
        if not old.num_submissions:
            book.remove_notebook(old.name, NAME)
    for name, source_notebook in course.source_notebooks.items():
        kernel = json.dumps(to_node(source_notebook).metadata.kernelspec)
        notebook = book.update_or_create_notebook(name, NAME, kernelspec=kernel)
        graded = {cell.name: cell for cell in notebook.grade_cells}
        for e in (e for e in course.exercises if e.notebook == name):
            if not (cell := graded.pop(e.cell, None)):
                cell = api.GradeCell(name=e.cell, max_score=0, cell_type="code", notebook=notebook)
                book.db.add(cell)
            cell.max_score = 0 if e.bonus else e.points
            cell.cell_type = "markdown" if e.written else "code"
        for cell in graded.values():
            cell.max_score = 0
        answers = {cell.id for cell in source_notebook.having(Role.ANSWER, Role.WRITTEN)}
        for new in answers - {cell.name for cell in notebook.solution_cells}:
            book.db.add(api.SolutionCell(name=new, notebook=notebook))
    if (
        course.source_notebooks.keys() - known
    ):  # `nbgrader autograde` expects every student to have each
        book.db.execute(text(f"{ADD_NOTEBOOKS} where assignment_id = :id"), {"id": assignment.id})
    book.db.commit()


def name_students(db: sqlite3.Connection, course: Course) -> None:
    """Fill in missing student names in the gradebook, for Formgrader to show.

    Formgrader shows "None, None" for a missing name. It does not escape HTML, so < and > are
    removed.
    """
    if course.is_shared:  # the names belong to the other assignments too
        return
    roster = saved_roster(course)
    unnamed = "select id from student where coalesce(last_name, first_name, id) = id"
    update = "update student set last_name = ?, first_name = ? where id = ?"
    for (student,) in db.execute(unnamed).fetchall():
        name = (roster and roster.name(student)) or ""
        db.execute(update, [*(re.sub("[<>]", "", n) for n in (student, name)), student])


def _in_utc(due: datetime | None) -> str | None:
    return f"{due.astimezone(UTC):%Y-%m-%d %H:%M:%S.%f}" if due else None


def with_the_due_date(db: sqlite3.Connection, course: Course, may_write: bool) -> Course:
    """Return the course with course.toml's due date, or Formgrader's if only that has changed.

    The chosen date is written to the gradebook and, if `may_write`, to course.toml. The table
    assignment2_due remembers it, so that the next call can tell which side has changed.
    """
    db.execute("create table if not exists assignment2_due (duedate)")
    settings = Course.open(course.root).settings
    row = db.execute("select duedate from assignment where name = ?", [NAME]).fetchone()
    agreed = db.execute("select duedate from assignment2_due").fetchone()
    ours, theirs = _in_utc(settings.due), row and row[0]
    if theirs != ours and agreed == (ours,):
        due = theirs and datetime.fromisoformat(theirs).replace(tzinfo=UTC).astimezone(
            settings.zone
        )
        course, ours = Course(course.root, settings.model_copy(update={"due": due})), theirs
        if may_write:
            change_settings(course.root, due=due)
            warn(f"The due date was changed in Formgrader, so course.toml now has {due or 'none'}.")
    elif may_write and theirs and theirs != ours and agreed != (theirs,):
        warn(f"Formgrader had the due date {theirs[:16]} UTC. The one in course.toml counts.")
    if (ours, (ours,)) != (theirs, agreed):
        db.execute("update assignment set duedate = ? where name = ?", [ours, NAME])
        db.execute("insert or replace into assignment2_due (rowid, duedate) values (1, ?)", [ours])
    return course
