"""Converting the entries of format 1's log into mark events.

An entry's `act` is its type, and its `ticks` are the rubric's items, each with `text`, `worth`
(points) and `is_ticked` (selected). Format 1 identified an item by its wording, saved a mark each
time an item was selected, and let an undo cancel whichever mark was last. Three acts have gone:
`follow` updated a mark after a rubric edit, `scheme` recorded the edit, and `leftover` was a TA's
ruling on which questions some extra material answered.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

from assignment2.notebook.files import digest
from grader.course import Course
from grader.course.rubric import Rubric, id_for
from grader.migrations import format_1
from grader.migrations.format_1 import Json
from grader.migrations.keys import NewKeys
from grader.scores.events import WHOLE_SUBMISSION
from grader.submission.answers import BLANK


def _ids(wordings: Sequence[str], rubric: Rubric, guesses: bool) -> list[str]:
    """Return the id in today's rubric for each old item's wording, or a new id if none matches.

    As in 1.1, an item is matched by its exact wording and then, if `guesses`, by a similar wording
    or by its position.
    """
    free, found = {item.id: item.text for item in rubric.items}, dict[int, str]()
    for way in ("same", "close", "place") if guesses else ("same",):
        for i in (i for i in range(len(wordings)) if i not in found):
            texts = [wordings[i]]
            if way == "close":
                texts = get_close_matches(wordings[i], free.values(), 1, 0.8)
            ids = [id for id, text in free.items() if text in texts]
            if way == "place" and len(wordings) == len(rubric.items):
                ids = [id for id in free if id == rubric.items[i].id]
            if ids:
                found[i] = ids[0]
                del free[ids[0]]
    taken = {item.id for item in rubric.items}
    return [found.get(i) or id_for(wording, taken) for i, wording in enumerate(wordings)]


def _amends(entry: Json, last: Json) -> bool:
    """True if `entry` only amends the mark `last`, so that one undo cancelled both.

    That is so for a `follow`, and for one marker selecting one item after another.
    """
    is_ticking = entry.get("name") and not (entry.get("reason") or last.get("reason"))
    is_same = all(entry.get(field) == last.get(field) for field in ("by", "name", "is_shared"))
    return entry.get("act") == "follow" or bool(is_ticking and is_same)


def cancelled_by_each_undo(entries: Sequence[Json], keys: NewKeys) -> dict[str, list[str]]:
    """Return the ids of the entries that each undo took back, by the undo's id."""
    stacks, cancelled = defaultdict[object, list[list[Json]]](list), {}
    for entry in (entry for entry in entries if entry.get("format") == 1):
        student, what, act = entry.get("student", ""), entry.get("what"), entry.get("act", "mark")
        whose = student if what in WHOLE_SUBMISSION else min(keys.with_partners(student))
        stack = stacks[whose, what, entry.get("answer", "")]
        if act == "undo":
            cancelled[entry["id"]] = [each["id"] for each in (stack.pop() if stack else [])]
        elif act in ("mark", "follow") and stack and _amends(entry, stack[-1][-1]):
            stack[-1].append(entry)
        elif act in ("mark", "follow"):
            stack.append([entry])
    return cancelled


def as_an_event(old: Json, cancelled: Mapping[str, list[str]], course: Course) -> Json:
    """Convert a log entry's fields to those of a `MarkEvent`. Its digests are left unchanged."""
    new = {
        name: value for name, value in old.items() if name not in ("act", "ticks", "is_outdated")
    }
    act, ticks = old.get("act", "mark"), old.get("ticks", [])
    new["event_type"] = {"follow": "mark", "scheme": "rubric", "leftover": "note"}.get(act, act)
    new["cancels"] = cancelled.get(old.get("id", ""), [])
    if act == "leftover":
        questions = ", ".join(old.get("chosen", ())) or "nothing"
        new |= {"what": "extra material", "comment": f"It answers {questions}", "chosen": []}
    rubric = next((e.rubric for e in course.exercises if e.name == old.get("what")), Rubric())
    ids = _ids([tick["text"] for tick in ticks], rubric, not old.get("is_outdated"))
    new["items"] = [
        {"id": id, "text": tick["text"], "points": tick["worth"], "is_selected": tick["is_ticked"]}
        for id, tick in zip(ids, ticks, strict=True)
    ]
    return new


def log_the_closed_blanks(course: Course, keys: NewKeys) -> None:
    """Log a mark of 0 for each blank answer that a TA ruled no extra material answered.

    Format 2 has no such rulings, so the blank would otherwise need marking. The mark is in that
    TA's name.
    """
    logged, new = format_1.logged(course), []
    entries = [entry for entry in logged if entry.get("format") == 1]
    rulings = {entry["student"]: entry for entry in entries if entry.get("act") == "leftover"}
    marked = {
        (e["student"], e["what"])
        for e in entries
        if e.get("answer") == BLANK and e.get("act", "mark") == "mark"
    }
    known = {entry["id"] for entry in logged}
    for student, ruling in rulings.items():
        author = {field: ruling[field] for field in ("format", "student", "by", "name", "when")}
        for (what, old), key in keys.of_answers(student).items():
            if old == BLANK != key and (student, what) not in marked:
                mark = {"what": what, "answer": BLANK, "points": 0}
                new.append(author | mark | {"id": digest(ruling["id"], what)})
    format_1.add_to_the_log(course, (e for e in new if e["id"] not in known))
