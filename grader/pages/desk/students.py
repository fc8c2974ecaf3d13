"""The desk's review queue, its list of students, and the pages about one student."""

import asyncio
from functools import partial
from urllib.parse import quote

from assignment2.exceptions import BadInput, read_text
from assignment2.notebook.files import digest
from assignment2.notebook.review import ReviewFlag
from grader.common.tables import number, read_number
from grader.common.times import in_zone
from grader.course import Course
from grader.course.roster import fold
from grader.pages.desk.advice import advice_for, exercises_in_review
from grader.pages.desk.page import Page, student_in
from grader.pages.feedback import feedback_page
from grader.pages.quiz.conversation import conversation_pages
from grader.scores import event_table, override
from grader.scores.answer_groups import LiveClass
from grader.scores.events import (
    DAYS_LATE,
    QUIZ,
    WHOLE_SUBMISSION,
    EventType,
    MarkEvent,
    chosen_copies,
)
from grader.scores.records import handed_in
from grader.scores.standings import Standing, Status, set_by_hand
from grader.scores.store import open_store
from grader.scores.stored_answers import StoredAnswers, load_stored_answers
from grader.scores.update import grade_student
from grader.submission.history import earlier_notebooks
from grader.submission.review_messages import describe


class ClassList(Page):
    """The list of all students, or the review queue, filtered by a search."""

    def _show(self, live: LiveClass, which: str) -> str:
        everyone = list(live.standings.values())
        if which == "review":
            to_review = [s for s in everyone if s.status in (Status.REVIEW, Status.FAILED)]
            everyone = sorted(to_review, key=lambda s: (bool(s.hold), s.status is Status.FAILED))
        for word in fold(self.text("find")).split():
            everyone = [s for s in everyone if word in fold(f"{s.student} {s.roster_id} {s.name}")]
        return self.page(which, live.course, everyone=everyone, find=self.text("find"))

    async def get(self, which: str) -> None:
        self.finish(await self.run_locked(lambda live: self._show(live, which)))


class SimilarPage(Page):
    """The report that `grader similar` last wrote."""

    async def get(self) -> None:
        path, course = self.opened.root / "similar.html", await self.course()
        self.finish(read_text(path) if path.exists() else self.page("similar", course))


class FeedbackPage(Page):
    """A preview of one student's feedback."""

    def make(self, course: Course, s: Standing) -> str:
        return feedback_page(course, s)

    async def get(self, student: str) -> None:
        course, s = await self.run_locked(
            lambda live: (live.course, student_in(live, student)), student
        )
        self.finish(await asyncio.to_thread(self.make, course, s))


class ConversationPage(FeedbackPage):
    """The questions to ask one student aloud, with their key."""

    def make(self, course: Course, s: Standing) -> str:
        return next(conversation_pages(course, [s]))[1]


def _describe(event: MarkEvent) -> str:
    """Describe an event in words, for the history on a student's page."""
    selected = ", ".join(str(i) for i, item in enumerate(event.items, 1) if item.is_selected)
    unit = ("day" if event.what == DAYS_LATE else "point") + "s" * (event.points != 1)
    mark = f"{number(event.points)} {unit}" + (f" (ticked: {selected})" if selected else "")
    said = {
        EventType.MARK: "the mark was removed" if event.points is None else mark,
        EventType.UNDO: "released" if event.what == "hold" else "the last change was taken back",
        EventType.COMMENT: f"the comment “{event.comment}”" if event.comment else "no comment",
        EventType.FLAG: f"flagged: {event.comment}" if event.comment else "no longer flagged",
        EventType.REVIEW: f"review settled: {'; '.join(describe(event.cleared))}",
        EventType.HOLD: "the grade was put on hold",
        EventType.COPY: f"{''.join(event.chosen)} counts",
        EventType.PARTNER: f"the work of {''.join(event.chosen)} counts for {event.student}",
        EventType.RUBRIC: f"the rubric was edited.\n{event.comment}",
        EventType.NOTE: event.comment,
    }[event.event_type]
    return f"{event.what}: {said}" + (f" ({event.reason})" if event.reason else "")


def _history(live: LiveClass, s: Standing) -> list[MarkEvent]:
    """Return a student's events and later edits of rubrics they were marked on, newest first."""
    marked = {event.what: event.when for event in reversed(s.events) if event.items}
    edits = event_table.of_students(live.store.db, "")
    edits = [edit for edit in edits if edit.when > marked.get(edit.what, edit.when)]
    return sorted([*s.events, *edits], key=lambda event: event.when)[::-1]


def _key(flag: ReviewFlag) -> str:
    """Return a short id by which a form names a review flag."""
    return digest(flag.key)[:8]


def _regrade(course: Course, student: str) -> None:
    with open_store(course, syncs=True) as store:
        grade_student(store, student)


class StudentPage(Page):
    """One student's marks, reviews, files and history. A POST records a decision about them."""

    def _show(self, live: LiveClass, student: str, **values: object) -> str:
        course, s = live.course, student_in(live, student)
        handed = {each: handed_in(course, each)[0] for each in live.store.with_partners(student)}
        return self.page(
            "student",
            course,
            s=s,
            stored_answers=load_stored_answers(course, s.owner, s.record) or StoredAnswers(),
            files={each: [*own.notebooks, *own.rest] for each, own in handed.items()},
            earlier=earlier_notebooks(course, s.owner),
            whole={what: set_by_hand(s, what) for what in (*WHOLE_SUBMISSION, DAYS_LATE, QUIZ)},
            reviews=[
                (
                    _key(f),
                    f,
                    text,
                    advice_for(f, f == s.lateness_flag),
                    exercises_in_review(course, s, f),
                )
                for f, text in s.reasons.items()
            ],
            history=[(event, _describe(event)) for event in _history(live, s)],
            in_zone=in_zone,
            version=partial(override.subject_version, course, s),
            **values,
        )

    async def get(self, student: str) -> None:
        self.finish(await self.run_locked(lambda live: self._show(live, student), student))

    def _copy(self, course: Course, s: Standing, notebook: str) -> list[MarkEvent]:
        """Build the event that chooses which file is graded as a notebook."""
        file = self.get_argument("file", "", strip=False)
        files = [*handed_in(course, s.owner)[0].notebooks, *earlier_notebooks(course, s.owner)]
        if notebook not in course.source_notebooks or file not in files:
            raise BadInput(f"{s.owner} has no copy of {notebook} called {file}")
        if chosen_copies(s.owner_events, s.inputs).get(notebook) == file:
            return []
        about = {"student": s.owner, "inputs": s.inputs, "what": notebook, "chosen": [file]}
        return [self.marker.event(event_type=EventType.COPY, **about)]

    def _setting(self, course: Course, s: Standing, what: str, field: str) -> list[MarkEvent]:
        """Build the override that sets `what` to the number in a form field, if it has one."""
        if (points := read_number(self.text(field))) is None:
            return []
        return override.override_events(course, s, what, points, self.text("reason"), self.marker)

    def _events(self, live: LiveClass, s: Standing, what: str) -> list[MarkEvent]:
        """Build the events for whatever the form would change."""
        course, act, why = live.course, self.text("act"), (self.text("reason"), self.marker)
        if act == EventType.REVIEW:
            events = [
                e for name in s.marks for e in self._setting(course, s, name, f"points-{name}")
            ]
            flags = [flag for flag in s.reasons if _key(flag) == self.text("flag")]
            return events + override.clear_review_events(s, flags, *why)
        if act == EventType.COPY:
            return self._copy(course, s, what)
        if act == EventType.PARTNER:
            return override.choose_partner_events(
                live.stored, student_in(live, self.text("chosen")), *why
            )
        if act == EventType.HOLD:
            return override.hold_events(s, *why)
        if act == EventType.UNDO:
            return override.undo_events(course, s, what, *why)
        if not self.text("points") and (what not in s.marks or self.text("reason")):
            raise BadInput("give the points")
        events = self._setting(course, s, what, "points")
        if what in s.marks:
            events += override.comment_events(s, what, self.text("comment"), self.marker)
        return events

    def _decide(self, live: LiveClass, student: str) -> str:
        """Store the decision, and return whose submission it is about."""
        s, what = student_in(live, student), self.text("what")
        if events := self._events(live, s, what):
            override.refuse_if_stale(live.course, s, what, self.text("version"))
            live.store.add(events)
        return s.owner

    async def post(self, student: str) -> None:
        try:
            owner = await self.run_locked(lambda live: self._decide(live, student), student)
            if self.text("act") == EventType.COPY:
                await asyncio.to_thread(_regrade, await self.course(), owner)
        except BadInput as error:
            said = self.refuse(error)
            self.finish(await self.run_locked(lambda live: self._show(live, student, **said)))
            return
        onward = self.url("student", student, saved=self.text("form"))
        self.redirect(f"{onward}#{quote(self.text('what'))}", status=303)
