"""One answer at a time: handing it out, showing it, and saving its mark."""

import asyncio
from collections import Counter

from tornado import web

from assignment2.exceptions import BadInput
from grader.pages.desk.page import Page, question_in
from grader.pages.desk.questions import progress
from grader.pages.facts import facts_for
from grader.roster import saved_roster
from grader.scores.ledger import Stale
from grader.scores.log import Act, earlier_mark
from grader.scores.override import decide, find_student
from grader.scores.piles import Pile, Piles, Verdict, handle
from grader.scores.sheets import load_sheet
from grader.tables import read_number

_COMMENTS_OFFERED = 30
#: Students with the same words may have other figures. A pile shows this many students'.
_FACTS_SHOWN = 4


class AnswerPage(Page):
    """With `alone`, as for a regrade, the mark is not shared with identical answers."""

    def _find(self, piles: Piles, question: str, who: str) -> Pile:
        """If it awaits a mark, it is now this marker's."""
        question_in(piles, question)
        with piles.locked():
            pile = piles.find(question, piles.students.get(who, ""), bool(self.text("alone")))
            if pile and pile.awaits(()) and not self.text("alone"):
                piles.hold(question, pile, self.marker)
        if not pile:
            raise web.HTTPError(404, "That answer is not graded now. Run `grader grade`.")
        return pile

    def _show(self, piles: Piles, question: str, who: str, **values: object) -> str:
        return self._draw(piles, question, who, self._find(piles, question, who), **values)

    def _draw(self, piles: Piles, question: str, who: str, pile: Pile, **values: object) -> str:
        e, student = piles.questions[question], piles.students[who]
        course, everyone, holds = piles.course, piles.of(question), piles.holds(question)
        held, is_named = holds.get(pile.key), self.text("names") or self.text("alone")
        roster = saved_roster(course) if is_named else None
        record = piles.records[student]
        sheet = load_sheet(course, student, record)
        shown = sheet.answers[question].leftovers if sheet else []
        used = Counter(each.mark.comment for each in everyone if each.mark.comment)
        few = [*dict.fromkeys([student, *pile.students])][:_FACTS_SHOWN]
        facts = [facts_for(course, question, each, piles.records[each]) for each in few]
        return self.page(
            "answer",
            course,
            e=e,
            pile=pile,
            student=student,
            sheet=sheet,
            facts=[*filter(None, facts)],
            loose=[key for key in shown if key not in record.rulings.leftovers],
            is_alone=bool(self.text("alone")),
            names={s: roster.name(s) if roster else "" for s in pile.students if is_named},
            held_by=held.name if held and held.is_against(self.marker) else "",
            earlier=earlier_mark(piles.entries[student], e, pile.answer),
            comments=[comment for comment, _ in used.most_common(_COMMENTS_OFFERED)],
            progress=progress(everyone, holds),
            **{"refused": None} | values,
        )

    async def get(self, question: str, who: str) -> None:
        self.finish(await self.opened.do(lambda piles: self._show(piles, question, who)))

    def _verdict(self) -> Verdict:
        ticked = [int(number) for number in self.get_arguments("item") if number.isdecimal()]
        said = self.text("comment"), " ".join(self.text("flag").split())
        return Verdict(ticked, read_number(self.text("points")), *said, bool(self.text("final")))

    def _save(self, piles: Piles, question: str, who: str, verdict: Verdict) -> tuple[Pile, str]:
        e = question_in(piles, question)
        about = bool(self.text("alone")), self.text("version"), verdict, self.marker
        pile = piles.save(e, who, *about)
        return pile, pile.version(e)

    async def _place_leftovers(self, question: str, who: str) -> str:
        """The decision that what is shown with this answer answers this question alone, or none."""

        def find(piles: Piles) -> Pile:
            pile = self._find(piles, question, who)
            if pile.version(piles.questions[question]) != self.text("version"):
                raise Stale("someone else changed this since your page was shown.")
            return pile

        pile, course = await self.opened.do(find), await self.course()
        for student in pile.students:
            s = await asyncio.to_thread(find_student, course, student)
            chosen = [question] if self.text("here") else []
            about = {"student": student, "act": Act.LEFTOVER, "what": "leftover", "chosen": chosen}
            entries = [self.marker.entry(answer=key, **about) for key in self.get_arguments("left")]
            await asyncio.to_thread(decide, course, s, entries)
        return pile.key

    async def post(self, question: str, who: str) -> None:
        verdict = self._verdict()
        try:
            if self.get_arguments("left"):
                key = await self._place_leftovers(question, who)
            else:
                pile, version = await self.opened.do(
                    lambda p: self._save(p, question, who, verdict)
                )
                if self.text("quietly"):
                    self.finish({"version": version})
                    return
                key = pile.key
        except BadInput as error:
            said = {"notice": self.refuse(error), "refused": verdict}
            self.finish(
                await self.opened.do(lambda piles: self._show(piles, question, who, **said))
            )
            return
        onward = self.url("question", question, "next", after=key)
        self.redirect(self.request.path if self.text("here") else onward, status=303)


class Next(AnswerPage):
    SUPPORTED_METHODS = ("GET",)  # type: ignore[assignment]

    def _hand_out(self, piles: Piles, question: str) -> tuple[str, str]:
        """Where to go, and for our script that page too, which spares it a request."""
        asked = self.marker, self.text("after"), self.text("on")
        if not (pile := piles.hand_out(question_in(piles, question).name, *asked)):
            return self.url("question", question), ""
        who, is_script = handle(pile.students[0]), "X-XSRFToken" in self.request.headers
        page = self._draw(piles, question, who, pile) if is_script else ""
        return self.url("question", question, who), page

    async def get(self, question: str) -> None:  # type: ignore[override]
        address, page = await self.opened.do(lambda piles: self._hand_out(piles, question))
        if page:
            self.set_header("Content-Location", address)
            self.finish(page)
        elif self.text("on"):
            self.set_status(204)
        else:
            self.redirect(address)
