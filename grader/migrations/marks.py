"""Turning the entries of format 1's log into mark events.

Format 1 knew a rubric item by its wording, saved every tick as a mark, let an undo take back
whichever mark was last, and had rulings on which questions some extra material answered.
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
from grader.scores.events import WHOLE
from grader.submission.answers import BLANK


def _ids(wordings: Sequence[str], rubric: Rubric, guesses: bool) -> list[str]:
    """Find each old item as 1.1 did: by its wording, else by a close one, else by its place."""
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
    """True if two entries were one mark: ticks by one marker, or a mark and its later form."""
    is_ticking = entry.get("name") and not (entry.get("reason") or last.get("reason"))
    is_same = all(entry.get(field) == last.get(field) for field in ("by", "name", "is_shared"))
    return entry.get("act") == "follow" or bool(is_ticking and is_same)


def cancelled_by_each_undo(entries: Sequence[Json], keys: NewKeys) -> dict[str, list[str]]:
    """Return the ids of the entries that each undo took back, by the undo's id."""
    stacks, cancelled = defaultdict[object, list[list[Json]]](list), {}
    for entry in (entry for entry in entries if entry.get("format") == 1):
        student, what, act = entry.get("student", ""), entry.get("what"), entry.get("act", "mark")
        whose = student if what in WHOLE else min(keys.with_partners(student))
        stack = stacks[whose, what, entry.get("answer", "")]
        if act == "undo":
            cancelled[entry["id"]] = [each["id"] for each in (stack.pop() if stack else [])]
        elif act in ("mark", "follow") and stack and _amends(entry, stack[-1][-1]):
            stack[-1].append(entry)
        elif act in ("mark", "follow"):
            stack.append([entry])
    return cancelled


def as_an_event(old: Json, cancelled: Mapping[str, list[str]], course: Course) -> Json:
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
    """Give 0, in the TA's name, to each blank that their ruling closed and that would now open."""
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
