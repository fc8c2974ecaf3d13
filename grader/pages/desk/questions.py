"""The desk's overview of marking progress, and each question's page with its rubric editor."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from assignment2.exceptions import BadInput
from assignment2.notebook.files import digest
from grader.common.tables import read_number
from grader.course.rubric import RubricItem
from grader.pages.desk import work_in_progress as wip
from grader.pages.desk.page import Page, question_in
from grader.scores.answer_groups import AnswerGroup, LiveClass
from grader.scores.rubric_edits import edit_rubric


class Progress(NamedTuple):
    """How far the marking of one question has got, counted in students and not in groups."""

    marked: int
    total: int
    flagged: int
    #: How many unmarked answers nobody has open, and then how many each marker has open.
    free: int
    open_with: Counter[str]
    #: The points that each marker has given.
    by_marker: dict[str, list[float]]


def progress(groups: Sequence[AnswerGroup], claims: Mapping[str, wip.Tab]) -> Progress:
    by_marker, open_with, flagged = defaultdict[str, list[float]](list), Counter[str](), 0
    for group in groups:
        size, mark = len(group.members), group.mark
        flagged += size if mark.flag else 0
        if group.needs_marking:
            open_with[claims[group.key].name if group.key in claims else ""] += size
        if mark.mark_event and not mark.unmarked:
            by_marker[mark.mark_event.who] += [mark.points] * size
    marked, total = sum(map(len, by_marker.values())), sum(len(g.members) for g in groups)
    free = open_with.pop("", 0)
    return Progress(marked, total, flagged, free, open_with, dict(sorted(by_marker.items())))


def _progress_of(live: LiveClass, question: str) -> Progress:
    return progress(live.groups(question), wip.claims(live.store.db, question))


class Overview(Page):
    """The desk's front page, with the progress on every question."""

    def _show(self, live: LiveClass) -> str:
        found = {question: _progress_of(live, question) for question in live.questions}
        return self.page("overview", live.course, found=found)

    async def get(self) -> None:
        self.finish(await self.run_locked(self._show))


def _item(id: str, points: str, text: str, for_students: str) -> RubricItem:
    if text and not points:
        raise BadInput(f"give the points for: {text}")
    return RubricItem(
        id, " ".join(text.split()), read_number(points) or 0, " ".join(for_students.split())
    )


class QuestionPage(Page):
    """One question's answers, progress and rubric. A POST saves an edit to the rubric."""

    def _show(self, live: LiveClass, question: str, **values: object) -> str:
        e, groups, db = question_in(live, question), live.groups(question), live.store.db
        at = (names := [*live.questions]).index(question)
        others = (q for q in names[at + 1 :] + names[:at] if _progress_of(live, q).free)
        return self.page(
            "question",
            live.course,
            e=e,
            groups=groups,
            claims=(claims := wip.claims(db, question)),
            drafts=wip.drafts(db, question),
            progress=progress(groups, claims),
            another=next(others, ""),
            rubric=(rubric := self.opened.rubrics[question]),
            version=digest(rubric.text),
            **values,
        )

    async def get(self, question: str) -> None:
        self.finish(await self.run_locked(lambda live: self._show(live, question)))

    async def post(self, question: str) -> None:
        course, e = await self.run_locked(lambda live: (live.course, question_in(live, question)))
        columns = map(self.get_arguments, ("id", "points", "text", "for_students"))
        try:
            items = [_item(*row) for row in zip(*columns, strict=False)]
            await asyncio.to_thread(
                edit_rubric, course, e, items, self.text("version"), self.marker
            )
        except BadInput as error:
            said = self.refuse(error)
            self.finish(await self.run_locked(lambda live: self._show(live, question, **said)))
            return
        self.redirect(self.url("question", question, saved=self.text("version")), status=303)
