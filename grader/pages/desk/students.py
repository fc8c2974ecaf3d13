"""The review queue, and a student's own page, where every decision about them is made."""

import asyncio
from urllib.parse import quote

from tornado import web

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.pages.conversation import conversation_page
from grader.pages.desk.page import Page
from grader.pages.feedback import feedback_page
from grader.roster import saved_roster
from grader.scores.ledger import Stale
from grader.scores.log import DAYS_LATE, WHOLE, Act, Entry
from grader.scores.override import choosing, clearing, decide, find_student, setting, version
from grader.scores.piles import Piles
from grader.scores.records import handed_in
from grader.scores.sheets import Sheet, load_sheet
from grader.scores.standings import Standing, Status, set_by_hand, standings_by
from grader.submission.history import earlier_notebooks
from grader.submission.review import describe
from grader.tables import number, read_number
from grader.times import in_zone


def _log(piles: Piles) -> dict[str, list[Entry]]:
    piles.catch_up()
    return {student: list(entries) for student, entries in piles.entries.items() if student}


class ClassList(Page):
    def _show(self, course: Course, log: dict[str, list[Entry]], which: str) -> str:
        everyone = list(standings_by(course, log))
        if which == "review":
            doubted = [s for s in everyone if s.status in (Status.REVIEW, Status.FAILED)]
            everyone = sorted(doubted, key=lambda s: s.status is Status.FAILED)
        return self.page(which, course, everyone=everyone, roster=saved_roster(course))

    async def get(self, which: str) -> None:
        course, log = await self.course(), await self.opened.do(_log)
        self.finish(await asyncio.to_thread(self._show, course, log, which))


def _find(course: Course, student: str) -> Standing:
    try:
        return find_student(course, student)
    except BadInput as error:
        raise web.HTTPError(404, "%s", error) from None


def _describe(entry: Entry) -> str:
    ticked = ", ".join(str(i) for i, tick in enumerate(entry.ticks, 1) if tick.is_ticked)
    unit = "days" if entry.what == DAYS_LATE else "points"
    mark = f"{number(entry.points)} {unit}" + (f", for items {ticked}" if ticked else "")
    said = {
        Act.MARK: "unmarked" if entry.points is None else mark,
        Act.FOLLOW: "awaits a TA, on a changed scheme"
        if entry.is_outdated
        else f"{mark}, by an edit of the scheme",
        Act.UNDO: "the last mark was taken back",
        Act.COMMENT: f"the comment “{entry.comment}”" if entry.comment else "no comment",
        Act.FLAG: f"flagged: {entry.comment}" if entry.comment else "no longer flagged",
        Act.REVIEW: f"settled that {'; '.join(describe(entry.cleared))}",
        Act.COPY: f"{''.join(entry.chosen)} counts",
        Act.PARTNER: f"the work of {''.join(entry.chosen)} counts for {entry.student}",
        Act.LEFTOVER: f"it answers {', '.join(entry.chosen) or 'nothing'}",
    }[entry.act]
    return f"{entry.what}: {said}" + (f" ({entry.reason})" if entry.reason else "")


def _exercises_in_review(s: Standing) -> list[str]:
    named = (flag.about.get("exercise") or flag.about.get("exercises", "") for flag in s.flags)
    at_the_gate = {"gate-near-miss", "trained-on-dev"} & {flag.code for flag in s.flags}
    return [name for names in named for name in names.split(", ")] + ["gate"] * bool(at_the_gate)


class FeedbackPage(Page):
    async def get(self, student: str) -> None:
        course = await self.course()
        self.finish(await asyncio.to_thread(lambda: feedback_page(course, _find(course, student))))


class ConversationPage(Page):
    async def get(self, student: str) -> None:
        course = await self.course()
        page = await asyncio.to_thread(lambda: conversation_page(course, _find(course, student)))
        self.finish(page)


class StudentPage(Page):
    def _show(self, course: Course, student: str, notice: str = "") -> str:
        s, roster = _find(course, student), saved_roster(course)
        handed = {
            each: handed_in(course, each)[0] for each in (s.group.members if s.group else [student])
        }
        return self.page(
            "student",
            course,
            s=s,
            name=roster.name(student) if roster else "",
            sheet=load_sheet(course, s.owner, s.record) or Sheet(),
            files={each: [*own.notebooks, *own.rest] for each, own in handed.items()},
            earlier=earlier_notebooks(course, s.owner),
            whole={what: set_by_hand(s, what) for what in (*WHOLE, DAYS_LATE)},
            in_zone=in_zone,
            doubted={self.text("open"), *_exercises_in_review(s)},
            describe=_describe,
            version=version(s),
            notice=notice,
            typed=self.text("reason"),
        )

    async def get(self, student: str) -> None:
        self.finish(await asyncio.to_thread(self._show, await self.course(), student))

    def _copy(self, course: Course, s: Standing) -> Entry:
        notebook, file = self.text("notebook"), self.get_argument("file", "", strip=False)
        files = [*handed_in(course, s.owner)[0].notebooks, *earlier_notebooks(course, s.owner)]
        if notebook not in course.masters or file not in files:
            raise BadInput(f"{s.owner} has no copy of {notebook} called {file}")
        about = {"student": s.owner, "inputs": s.inputs}
        return self.marker.entry(act=Act.COPY, what=notebook, chosen=[file], **about)

    def _entry(self, course: Course, s: Standing) -> Entry:
        act, what, reason = self.text("act"), self.text("what"), self.text("reason")
        if act == Act.REVIEW:
            flags = [f for i, f in enumerate(s.reasons) if str(i) in self.get_arguments("cause")]
            return clearing(s, flags, reason, self.marker)
        if act == Act.COPY:
            return self._copy(course, s)
        about = {"student": s.owner, "act": act}
        if act == Act.LEFTOVER:
            written = [e.name for e in course.exercises if e.written]
            chosen = [name for name in written if name in self.get_arguments("question")]
            return self.marker.entry(
                what="leftover", answer=self.text("left"), chosen=chosen, **about
            )
        if act == Act.COMMENT and what in s.marks:
            answer, comment = s.record.answers[what], self.text("comment")
            return self.marker.entry(what=what, answer=answer, comment=comment, **about)
        points = None if act == Act.UNDO else read_number(self.text("points"))
        if points is None and act != Act.UNDO:
            raise BadInput("give the points")
        return setting(course, s, what, points, reason, self.marker)

    def _decide(self, course: Course, student: str) -> None:
        s = _find(course, student)
        if self.text("version") != version(s):
            raise Stale("this student has been marked or graded since your page was shown.")
        if self.text("act") == Act.PARTNER:
            chosen = _find(course, self.text("chosen"))
            decide(course, s, choosing(course, chosen, self.text("reason"), self.marker))
        else:
            decide(course, s, [self._entry(course, s)])

    async def post(self, student: str) -> None:
        course = await self.course()
        try:
            await asyncio.to_thread(self._decide, course, student)
        except BadInput as error:
            self.finish(await asyncio.to_thread(self._show, course, student, self.refuse(error)))
            return
        what = self.text("what")
        self.redirect(f"{self.url('student', student, open=what)}#{quote(what)}", status=303)
