"""What every page of the desk has: Jupyter's login, the marker's name, and the open course."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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
from grader.masters import Exercise
from grader.migrations import open_course
from grader.pages.html import render
from grader.pages.questions import Question, questions
from grader.scores.ledger import Stale, open_ledger
from grader.scores.log import Marker
from grader.scores.piles import Piles, handle

T = TypeVar("T")
_COOKIE = "desk-marker"


class OpenCourse:
    """The course and its piles, opened again when their files change. One thread uses the piles."""

    def __init__(self, root: Path) -> None:
        self.root, self._thread, self._open = root, ThreadPoolExecutor(1), ExitStack()
        self._stamp: object = None
        self._piles: Piles
        self.questions: dict[str, Question] = {}

    def _stamp_now(self) -> object:
        course = self._piles.course if self._stamp else open_course(self.root)
        paths = [self.root / "course.toml", *course.folder("source").glob("[0-9]*")]
        paths += filter(Path.exists, [course.roster_file, course.partners_file])
        book = course.gradebook
        stats = [(path, path.stat().st_mtime_ns, path.stat().st_ino) for path in paths]
        return stats, book.exists() and book.stat().st_ino

    def _do(self, job: Callable[[Piles], T]) -> T:
        try:
            if (stamp := self._stamp_now()) != self._stamp or not self._piles.is_intact:
                self._open.close()
                self._stamp = None
                self._piles = Piles(self._open.enter_context(open_ledger(open_course(self.root))))
                self.questions, self._stamp = questions(self._piles.course), stamp
            return job(self._piles)
        except (BadInput, web.HTTPError):
            raise
        except Exception:
            self._stamp = None  # the piles may hold entries that were rolled back
            raise

    async def do(self, job: Callable[[Piles], T]) -> T:
        return await asyncio.wrap_future(self._thread.submit(self._do, job))


def question_in(piles: Piles, name: str) -> Exercise:
    if name not in piles.questions:
        raise web.HTTPError(404, "There is no written question called %s.", name)
    return piles.questions[name]


class Page(JupyterHandler):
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
            "img-src data:; connect-src 'self'; form-action 'self'; frame-ancestors 'self'",
        )

    async def prepare(self) -> None:  # type: ignore[override]
        await super().prepare()
        if not self._finished:
            await self._admit()

    @web.authenticated
    @authorized(action="write")
    async def _authorize(self) -> None:
        """Even to read, since the desk shows the model answers."""

    async def _admit(self) -> None:
        if checking := self._authorize():
            await checking
        if not self._finished and self.needs_a_name and not self.marker.name:
            self.redirect(self.url("name", next=self.request.path))

    @property
    def marker(self) -> Marker:
        """A Hub says who they are. A token does not, and then their name is all that is known."""
        browser, _, name = unquote(self.get_cookie(_COOKIE, "")).partition(":")
        is_anonymous = self.current_user.name.startswith("Anonymous ")
        return Marker(name if is_anonymous else self.current_user.username, name, browser)

    def url(self, *parts: str, **query: object) -> str:
        path = "".join(f"/{quote(part, safe='')}" for part in parts)
        asked = urlencode({key: value for key, value in query.items() if value})
        return f"{self.base_url}desk{path}" + (f"?{asked}" if asked else "")

    def text(self, name: str) -> str:
        return self.get_argument(name, "").replace("\r\n", "\n")

    def page(self, template: str, course: Course, **values: object) -> str:
        own = {"url": self.url, "handle": handle, "marker": self.marker, "nonce": self.nonce}
        own |= {"xsrf": self.xsrf_token.decode(), "questions": self.opened.questions, "notice": ""}
        return render(f"desk/{template}.html", course, **own | values)

    async def course(self) -> Course:
        return await self.opened.do(lambda piles: piles.course)

    def refuse(self, error: BadInput) -> str:
        self.set_status(409 if isinstance(error, Stale) else 400)
        return f"Not saved: {error}"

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
    needs_a_name = False

    async def get(self) -> None:
        course, marker = await self.course(), self.marker
        known = marker.name or course.settings.markers.get(marker.login, "")
        self.finish(self.page("name", course, marker=replace(marker, name=known)))

    def post(self) -> None:
        if not (name := " ".join(self.text("name").split())[:80]):
            raise BadInput("Give a name.")
        value = quote(f"{self.marker.browser or token_hex(8)}:{name}")
        self.set_cookie(_COOKIE, value, path=self.url(), expires_days=120, httponly=True)
        wanted = self.text("next")
        self.redirect(wanted if wanted.startswith(self.url()) else self.url(), status=303)
