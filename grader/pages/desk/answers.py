"""The pages for marking one answer: assigning it, showing it, and saving its draft or its mark."""

import re
from collections import Counter
from contextlib import suppress
from functools import partial
from secrets import token_hex

from tornado import web

from assignment2.exceptions import BadInput
from grader.common.tables import number, read_number
from grader.course.source_notebooks import Exercise
from grader.pages.desk import work_in_progress as wip
from grader.pages.desk.page import Page, question_in
from grader.pages.desk.questions import progress
from grader.pages.facts import facts_for
from grader.scores.answer_groups import (
    AnswerGroup,
    LiveClass,
    Marking,
    changes_in,
    marking_events,
    student_token,
)
from grader.scores.marks import Mark, earlier_mark
from grader.scores.override import refuse_if_stale, subject_version
from grader.scores.standings import Standing
from grader.scores.stored_answers import StoredAnswers, load_stored_answers

_COMMENTS_OFFERED = 30
#: Students with the same answer may have different results. A group shows this many students'.
_FACTS_SHOWN = 4


def _marking(form: wip.Form) -> Marking:
    points, comment, flag, reason = (
        form.get(name, [""])[0] for name in ("points", "comment", "flag", "reason")
    )
    selected = frozenset(form.get("item", ()))
    return Marking(selected, read_number(points), comment, " ".join(flag.split()), reason)


def _as_a_form(e: Exercise, mark: Mark) -> wip.Form:
    """Return the form fields that show a saved mark.

    If the answer needs marking again, the points are worked out under today's rubric.
    """
    points = mark.points if mark.by_hand else None
    if mark.unmarked and mark.selected is not None:
        points = min(max(e.rubric.earned(mark.selected, e.points) + mark.adjustment, 0), e.points)
    texts = {"points": number(points), "comment": mark.comment}
    texts["flag"] = mark.flag.comment if mark.flag else ""
    return {"item": [*(mark.selected or ())]} | {name: [text] for name, text in texts.items()}


def _is_a_draft(e: Exercise, mark: Mark, form: wip.Form) -> bool:
    """True if a form has anything that is not saved."""
    with suppress(BadInput):
        return bool(changes_in(e, mark, marking := _marking(form)) or marking.reason)
    return True


def _scans(stored_answers: StoredAnswers | None) -> dict[str, int]:
    """Return the number of pages of each PDF and photo, by its digest. Long exports go last."""

    def order(key: str) -> tuple[int, str]:
        return scans[key].pages, re.sub(r"\d+", lambda n: n[0].zfill(9), scans[key].file)

    scans = (
        {key: extra for key, extra in stored_answers.extras.items() if extra.pages}
        if stored_answers
        else {}
    )
    return {key: scans[key].pages for key in sorted(scans, key=order)}


class AnswerPage(Page):
    """The page for marking one answer. A POST saves a draft or confirms the mark.

    With `alone` in the query, it is a regrade: the mark needs a reason, and is not given to
    identical answers. With `alone` or `back`, the TA came from a student's page, and returns there.
    """

    @property
    def goes_back(self) -> bool:
        return bool(self.text("alone") or self.text("back"))

    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare()
        if not self._finished:
            self.tab = wip.Tab(self.text("tab") or token_hex(6), self.marker.name)

    def _find(self, live: LiveClass, question: str, who: str) -> tuple[Standing, AnswerGroup]:
        """Return the student with the token `who`, and their group. Claim it if it is unmarked."""
        question_in(live, question)
        s = live.standings.get(live.by_token.get(who, ""))
        if not s or not s.record.is_graded or question not in s.marks:
            raise web.HTTPError(404, "That answer is not graded now. Run `grader grade`.")
        s = live.standings[s.owner] if not self.text("alone") else s
        group = (live.alone if self.text("alone") else live.group_of)(question, s)
        if group.needs_marking:
            wip.claim(live.store.db, question, group.key, self.tab)
        return s, group

    def _show(self, live: LiveClass, question: str, who: str, **values: object) -> str:
        (s, group), e, db = self._find(live, question, who), live.questions[question], live.store.db
        everyone, claims = live.groups(question), wip.claims(db, question)
        stored_answers, answer = (
            load_stored_answers(live.course, s.owner, s.record),
            s.record.answers[question],
        )
        used = Counter(each.mark.comment for each in everyone if each.mark.comment)
        few = [s, *(each for each in group.members if each is not s)][:_FACTS_SHOWN]
        facts = [facts_for(live.course, question, each.owner, each.record) for each in few]
        draft = wip.draft(db, question, group.key, self.tab.name)
        draft = draft if draft and _is_a_draft(e, group.mark, draft) else None
        return self.page(
            "answer",
            live.course,
            e=e,
            s=s,
            group=group,
            stored_answers=stored_answers,
            tab=self.tab.id,
            version=subject_version(live.course, s, question),
            is_a_draft=bool(draft),
            is_alone=bool(self.text("alone")),
            goes_back=self.goes_back,
            is_named=bool(self.text("names") or self.text("alone")),
            open_with=claims.get(group.key, self.tab).name,
            scans=_scans(stored_answers),
            place=wip.place(db, s.owner, self.tab.name),
            facts=[*filter(None, facts)],
            earlier=earlier_mark([each for each in s.events if each.student == s.owner], e, answer),
            comments=[comment for comment, _ in used.most_common(_COMMENTS_OFFERED)],
            progress=progress(everyone, {k: tab for k, tab in claims.items() if tab != self.tab}),
            **{"typed": draft or _as_a_form(e, group.mark)} | values,
        )

    async def get(self, question: str, who: str) -> None:
        self.finish(await self.run_locked(lambda live: self._show(live, question, who)))

    def _save_draft(self, live: LiveClass, question: str, who: str) -> None:
        s, group = self._find(live, question, who)
        is_a_draft = _is_a_draft(live.questions[question], group.mark, self.form)
        wip.save_draft(
            live.store.db, question, group.key, self.tab.name, self.form if is_a_draft else None
        )
        wip.save_place(live.store.db, s.owner, self.tab.name, self.text("page"))

    def _confirm(self, live: LiveClass, question: str, who: str) -> str:
        """Store what the form changes, and return the address to go on to."""
        (s, group), e = self._find(live, question, who), live.questions[question]
        is_alone = bool(self.text("alone"))
        if events := marking_events(e, group, _marking(self.form), self.marker, is_alone):
            refuse_if_stale(live.course, s, question, self.text("version"))
            live.store.add(events)
        wip.save_draft(live.store.db, question, group.key, self.tab.name, None)
        wip.save_place(live.store.db, s.owner, self.tab.name, self.text("page"))
        wip.release(live.store.db, question=question, key=group.key)
        if self.goes_back:
            return f"{self.url('student', s.student, saved=f'regrade-{question}')}#{question}"
        return self.url("question", question, "next", after=group.key, tab=self.tab.id)

    async def post(self, question: str, who: str) -> None:
        is_a_draft, save = self.text("draft"), partial(self._save_draft, question=question, who=who)
        try:
            onward = await self.run_locked(
                save if is_a_draft else lambda c: self._confirm(c, question, who)
            )
        except BadInput as error:
            said = self.refuse(error)
            await self.run_locked(save)
            self.finish(await self.run_locked(lambda live: self._show(live, question, who, **said)))
            return
        if not onward or "X-XSRFToken" in self.request.headers:  # our script goes on by itself
            self.set_status(204)
        else:
            self.redirect(onward, status=303)


class NextAnswer(AnswerPage):
    """The address that gives a tab the next answer to mark."""

    SUPPORTED_METHODS = ("GET",)  # type: ignore[assignment]

    def _hand_out(self, live: LiveClass, question: str) -> tuple[str, str]:
        """Claim the next answer, and return its address and its page.

        The page is rendered only for the desk's script, to save it a second request.
        """
        db, left, on = live.store.db, self.text("after"), self.text("on")
        wip.release(db, question=question_in(live, question).name, key=left, tab=self.tab.id)
        group = wip.next_for(live.groups(question), wip.claims(db, question), self.tab, left, on)
        if not group:
            return self.url("question", question), ""
        wip.claim(db, question, group.key, self.tab)
        who, is_script = (
            student_token(group.members[0].student),
            "X-XSRFToken" in self.request.headers,
        )
        page = self._show(live, question, who) if is_script else ""
        return self.url("question", question, who, tab=self.tab.id), page

    async def get(self, question: str) -> None:  # type: ignore[override]
        address, page = await self.run_locked(lambda live: self._hand_out(live, question))
        if page:
            self.set_header("Content-Location", address)
            self.finish(page)
        elif self.text("on"):
            self.set_status(204)
        else:
            self.redirect(address)


class ReleaseClaim(Page):
    """Frees the answers of a tab that is closing, or those that a marker has left open."""

    async def post(self) -> None:
        names = ("question", "name") if self.text("question") else ("tab",)
        await self.run_locked(
            lambda live: wip.release(live.store.db, **{n: self.text(n) for n in names})
        )
        if self.text("question"):
            self.redirect(self.url("question", self.text("question"), "next"), status=303)
