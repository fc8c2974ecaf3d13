"""Markers' unfinished work: the answers that they have open, their drafts, their page in a scan.

None of this is a mark, so no export reads it. Every function needs the store's lock.
"""

import json
import sqlite3
import time
from typing import NamedTuple

from grader.scores.answer_groups import AnswerGroup

#: An answer that nobody has touched for this long is handed to someone else.
CLAIM_SECONDS = 15 * 60
#: A marker's next answer is claimed in advance only if at least this many are free.
_PLENTY = 12
SCHEMA = (
    """create table if not exists assignment2_claim (question, key, tab, name, until,
    primary key (question, key))""",
    """create table if not exists assignment2_draft (question, key, name, form,
    primary key (question, key, name))""",
    """create table if not exists assignment2_place (student, name, page,
    primary key (student, name))""",
)
#: What was typed into a form, by the name of each field.
Form = dict[str, list[str]]


class Tab(NamedTuple):
    """One browser tab, and the name of the marker who is using it."""

    id: str
    name: str


def claims(db: sqlite3.Connection, question: str) -> dict[str, Tab]:
    """Return the tab in which each of a question's answers is open, by the key of its group."""
    query = "select key, tab, name from assignment2_claim where question = ? and until > ?"
    return {key: Tab(*tab) for key, *tab in db.execute(query, [question, time.time()])}


def claim(db: sqlite3.Connection, question: str, key: str, tab: Tab) -> None:
    """Reserve an answer for this tab, unless another marker has it open."""
    if claims(db, question).get(key, tab).name == tab.name:
        row = question, key, *tab, time.time() + CLAIM_SECONDS
        db.execute("insert or replace into assignment2_claim values (?,?,?,?,?)", row)


def release(db: sqlite3.Connection, **matching: str) -> None:
    """End every claim that has this `question`, `key`, `tab` or `name`."""
    condition = " and ".join(f"{column} = :{column}" for column in matching)
    db.execute(f"delete from assignment2_claim where {condition}", matching)


def next_for(
    groups: list[AnswerGroup], taken: dict[str, Tab], tab: Tab, left: str, on: str
) -> AnswerGroup | None:
    """Return the next free answer group for a tab, or None if there is none.

    `left` is the key of the group that the tab has just left. `on` is the key of the group that it
    is still showing, if it is fetching the next one in advance.
    """
    waiting = [group for group in groups if group.needs_marking and group.key not in (left, on)]
    free = [group for group in waiting if taken.get(group.key, tab) == tab]
    if on and len(free) < _PLENTY:
        return None
    return min(free, key=lambda g: (g.key not in taken, g.key < (on or left)), default=None)


def draft(db: sqlite3.Connection, question: str, key: str, name: str) -> Form | None:
    """Return a marker's unconfirmed form for an answer, if there is one."""
    query = "select form from assignment2_draft where (question, key, name) = (?,?,?)"
    row = db.execute(query, [question, key, name]).fetchone()
    return json.loads(row[0]) if row else None


def save_draft(
    db: sqlite3.Connection, question: str, key: str, name: str, form: Form | None
) -> None:
    """Keep what a marker has entered for an answer and not confirmed. None discards it."""
    about = question, key, name
    db.execute("delete from assignment2_draft where (question, key, name) = (?,?,?)", about)
    if form:
        db.execute("insert into assignment2_draft values (?,?,?,?)", [*about, json.dumps(form)])


def drafts(db: sqlite3.Connection, question: str) -> dict[str, str]:
    """Return the name of a marker who has a draft, by the key of the group that it is for."""
    return dict(
        db.execute("select key, name from assignment2_draft where question = ?", [question])
    )


def place(db: sqlite3.Connection, student: str, name: str) -> str:
    """Return the page of a student's scans that this marker, or else any marker, last viewed."""
    query = (
        "select page from assignment2_place where student = ? order by name = ? desc, rowid desc"
    )
    row = db.execute(query, [student, name]).fetchone()
    return row[0] if row else ""


def save_place(db: sqlite3.Connection, student: str, name: str, page: str) -> None:
    """Remember which page of a student's scans this marker is viewing."""
    if page:
        db.execute("insert or replace into assignment2_place values (?,?,?)", [student, name, page])
