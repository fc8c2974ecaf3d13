"""The base of every desk page: Jupyter's login, the marker's name, and the open course."""

import asyncio
import gc
import sqlite3
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from secrets import token_hex
from typing import Any, TypeVar
from urllib.parse import quote, unquote, urlencode

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import JupyterHandler
from tornado import web

from assignment2.exceptions import BadInput
from grader.course import Course
from grader.course.rubric import Rubric
from grader.course.source_notebooks import Exercise
from grader.migrations import open_course
from grader.pages.desk import work_in_progress
from grader.pages.html import render
from grader.pages.questions import Question, questions
from grader.scores.answer_groups import LiveClass, student_token
from grader.scores.deadlines import CANVAS_FILE
from grader.scores.events import Marker
from grader.scores.override import StaleEdit
from grader.scores.rubric_edits import rubrics_in_source
from grader.scores.standings import Standing
from grader.scores.store import open_store

T = TypeVar("T")
_COOKIE = "desk-name"


class OpenCourse:
    """The course and its class, reopened when their files change. One thread does all the work."""

    def __init__(self, root: Path) -> None:
        self.root, self._thread, self._open = root, ThreadPoolExecutor(1), ExitStack()
        self._stamp: object = None
        self._live: LiveClass
        self.questions: dict[str, Question] = {}
        self.rubrics: dict[str, Rubric] = {}

    def _stamp_now(self) -> object:
        """Return a value that changes with the settings, roster, source notebooks and the like."""
        course = self._live.course if self._stamp else open_course(self.root)
        names = "course.toml", CANVAS_FILE, "editions.json", course.settings.late.file
        paths = [*(self.root / name for name in names), course.roster_file, course.partners_file]
        paths += course.folder("source").glob("[0-9]*")
        stats = [(p, p.stat().st_mtime_ns, p.stat().st_ino) for p in paths if p.is_file()]
        return stats, course.gradebook.exists() and course.gradebook.stat().st_ino

    def _reopen(self, stamp: object) -> None:
        self._open.close()
        self._stamp = None
        gc.unfreeze()
        store = self._open.enter_context(open_store(open_course(self.root)))
        for statement in work_in_progress.SCHEMA:
            store.db.execute(statement)
        self._live, self.questions = LiveClass(store), questions(store.course)
        self.rubrics, self._stamp = rubrics_in_source(store.course), stamp
        gc.freeze()  # or the garbage collector would stop a page now and then to walk the class

    def _do(self, job: Callable[[LiveClass], T], reread: Sequence[str]) -> T:
        if (stamp := self._stamp_now()) != self._stamp or not self._live.stored.is_intact:
            self._reopen(stamp)
        try:
            with self._live.locked(reread):
                return job(self._live)
        except (OSError, sqlite3.Error):
            self._stamp = None  # a file was replaced or damaged while we had it open
            raise

    def submit(self, job: Callable[[LiveClass], T], *reread: str) -> Future[T]:
        """Queue a job to run under the store's lock, after rereading the students in `reread`."""
        return self._thread.submit(self._do, job, reread)


def question_in(live: LiveClass, name: str) -> Exercise:
    """Return the written question with this name, or raise a 404."""
    if name not in live.questions:
        raise web.HTTPError(404, "There is no written question called %s.", name)
    return live.questions[name]


def student_in(live: LiveClass, student: str) -> Standing:
    """Return a student's standing, or raise a 404."""
    if student not in live.standings:
        raise web.HTTPError(404, "There is no student with the id %s.", student)
    return live.standings[student]


class Page(JupyterHandler):
    """The base class of the desk's pages, which requires a login and the marker's name."""

    auth_resource = "contents"
    needs_a_name = True

    def initialize(self, opened: OpenCourse) -> None:
        self.opened = opened

    def set_default_headers(self) -> None:
        super().set_default_headers()
        self.nonce = token_hex(12)
        self.set_header("Cache-Control", "no-store")
        self.set_header(
            "Content-Security-Policy",
            f"default-src 'none'; script-src 'nonce-{self.nonce}'; style-src 'unsafe-inline'; "
            "img-src data: 'self'; connect-src 'self'; form-action 'self'; frame-ancestors 'self'",
        )

    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare()
        if not self._finished:
            await self._admit()

    @web.authenticated
    @authorized(action="write")
    async def _authorize(self) -> None:
        """Require write permission even to read a page, since the desk shows the model answers."""

    async def _admit(self) -> None:
        if checking := self._authorize():
            await checking
        if not self._finished and self.needs_a_name and not self.marker.name:
            self.redirect(self.url("name", next=self.request.path))

    @property
    def marker(self) -> Marker:
        """The TA making this request. Their login comes from JupyterHub, or else is their name."""
        name = unquote(self.get_cookie(_COOKIE, ""))
        is_anonymous = self.current_user.name.startswith("Anonymous ")
        return Marker(name if is_anonymous else self.current_user.username, name)

    def url(self, *parts: str, **query: object) -> str:
        """Return the address of a desk page. Empty query values are left out."""
        path = "".join(f"/{quote(part, safe='')}" for part in parts)
        asked = urlencode({key: value for key, value in query.items() if value})
        return f"{self.base_url}desk{path}" + (f"?{asked}" if asked else "")

    def text(self, name: str) -> str:
        """Return a query or form argument, or "" if it is missing."""
        return self.get_argument(name, "").replace("\r\n", "\n")

    @property
    def form(self) -> work_in_progress.Form:
        """Every form field in this request, so that a page can show again what was typed."""
        names = self.request.body_arguments.keys() - {"_xsrf"}
        return {n: [v.replace("\r\n", "\n") for v in self.get_arguments(n)] for n in names}

    def page(self, template: str, course: Course, **values: object) -> str:
        """Render a desk template, with the values that every page needs."""
        own = {
            "url": self.url,
            "student_token": student_token,
            "marker": self.marker,
            "nonce": self.nonce,
        }
        own |= {"xsrf": self.xsrf_token.decode(), "questions": self.opened.questions}
        own |= {"refusal": "", "is_stale": False, "typed": {}, "saved": self.text("saved")}
        return render(f"desk/{template}.html", course, **own | values)

    async def run_locked(self, job: Callable[[LiveClass], T], *reread: str) -> T:
        """Run a job under the store's lock, on the course's thread, and return its result."""
        return await asyncio.wrap_future(self.opened.submit(job, *reread))

    async def course(self) -> Course:
        return await self.run_locked(lambda live: live.course)

    def refuse(self, error: BadInput) -> dict[str, object]:
        """Set the status of a refused request, and return what its page needs to explain it."""
        is_stale = isinstance(error, StaleEdit)
        self.set_status(409 if is_stale else 400)
        return {"refusal": f"Not saved: {error}", "is_stale": is_stale, "typed": self.form}

    def log_exception(self, kind: Any, error: Any, trace: Any) -> None:
        if not isinstance(error, BadInput):
            super().log_exception(kind, error, trace)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs.get("exc_info", (None, None))[1]
        said = self._reason
        if isinstance(error, BadInput):
            self.set_status(400)
            said = str(error)
        elif isinstance(error, web.HTTPError) and error.log_message:
            said = error.log_message % error.args
        self.set_header("Content-Type", "text/plain; charset=UTF-8")
        self.finish(said)


class NamePage(Page):
    """The page that asks for the marker's name, and keeps it in a cookie."""

    needs_a_name = False

    async def get(self) -> None:
        course, marker = await self.course(), self.marker
        known = marker.name or course.settings.markers.get(marker.login, "")
        self.finish(self.page("name", course, marker=replace(marker, name=known)))

    def post(self) -> None:
        if not (name := " ".join(self.text("name").split())[:80]):
            raise BadInput("Give a name.")
        self.set_cookie(_COOKIE, quote(name), path=self.url(), expires_days=120, httponly=True)
        wanted = self.text("next")
        self.redirect(wanted if wanted.startswith(self.url()) else self.url(), status=303)
