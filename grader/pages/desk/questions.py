"""How far the marking has got, in all and for one question, and that question's scheme."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assignment2.exceptions import BadInput
from grader.pages.desk.page import Page, question_in
from grader.scheme import Item
from grader.scores.piles import Hold, Pile, Piles
from grader.scores.rubric import edit_scheme, scheme_in_master, scheme_version
from grader.tables import read_number


class Progress(NamedTuple):
    """In students' answers, and not in piles."""

    marked: int
    total: int
    flagged: int
    #: Handed to a marker who has not moved on.
    open: int
    awaits: bool
    #: The points that each marker has given.
    by_marker: dict[str, list[float]]


def progress(piles: Sequence[Pile], holds: Mapping[str, Hold]) -> Progress:
    by_marker, flagged, held = defaultdict[str, list[float]](list), 0, 0
    for pile in piles:
        size, given = len(pile.students), pile.mark.given
        flagged += size if pile.flag else 0
        held += size if pile.key in holds else 0
        if given and not pile.mark.unmarked:
            by_marker[given.who] += [pile.mark.points] * size
    marked, total = sum(map(len, by_marker.values())), sum(len(pile.students) for pile in piles)
    awaits = any(pile.awaits(holds) for pile in piles)
    return Progress(marked, total, flagged, held, awaits, dict(sorted(by_marker.items())))


def _all_progress(piles: Piles) -> dict[str, Progress]:
    piles.catch_up()
    return {name: progress(piles.of(name), piles.holds(name)) for name in piles.questions}


class Overview(Page):
    def _show(self, piles: Piles) -> str:
        return self.page("overview", piles.course, found=_all_progress(piles))

    async def get(self) -> None:
        self.finish(await self.opened.do(self._show))


class QuestionPage(Page):
    def _show(self, piles: Piles, question: str, **values: object) -> str:
        e, found = question_in(piles, question), _all_progress(piles)
        scheme = scheme_in_master(piles.course, e)
        waiting = [name for name, p in found.items() if p.awaits and name != question]
        return self.page(
            "question",
            piles.course,
            e=e,
            piles=piles.of(question),
            holds=piles.holds(question),
            progress=found[question],
            another=next(iter(waiting), ""),
            scheme=scheme,
            changed=self.text("changed"),
            version=scheme_version(scheme),
            **{"typed": []} | values,
        )

    async def get(self, question: str) -> None:
        self.finish(await self.opened.do(lambda piles: self._show(piles, question)))

    def _item(self, worth: str, text: str) -> Item:
        if text and not worth:
            raise BadInput(f"give a worth for: {text}")
        return Item(text, read_number(worth) or 0)

    async def post(self, question: str) -> None:
        course, e = await self.opened.do(lambda p: (p.course, question_in(p, question)))
        rows = zip(self.get_arguments("worth"), self.get_arguments("text"), strict=False)
        typed = list(rows)
        try:
            items = [self._item(*row) for row in typed]
            changed = await asyncio.to_thread(
                edit_scheme, course, e, items, self.text("version"), self.marker
            )
        except BadInput as error:
            said = {"notice": self.refuse(error), "typed": typed}
            self.finish(await self.opened.do(lambda piles: self._show(piles, question, **said)))
            return
        self.redirect(self.url("question", question, changed=str(changed)), status=303)
