"""Asking Canvas when each submission was made, and when it was due. Its download has neither."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from urllib.parse import urlsplit

import requests
from pydantic import AwareDatetime, BaseModel, TypeAdapter, ValidationError

from assignment2.exceptions import BadInput

TOKEN_VARIABLE = "CANVAS_TOKEN"
_ADDRESS = re.compile(r"(https?://[^/@\s]+)/courses/([\d~]+)/assignments/([\d~]+)([/?#].*)?")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
#: Seconds to wait before each new try, when Canvas is busy or says to slow down.
_WAITS = (1, 2, 4, 8, 16)
_TIMEOUT_SECONDS = 60
_CAUSES = {
    401: f"it refused the token in {TOKEN_VARIABLE}, which has expired or is not a grader's",
    403: f"the token in {TOKEN_VARIABLE} may not see this course's submissions",
    404: "it has no such assignment",
}


class _Attachment(BaseModel):
    id: int


class _CanvasAttempt(BaseModel):
    submitted_at: AwareDatetime | None = None
    attachments: list[_Attachment] | None = None


class _CanvasSubmission(_CanvasAttempt):
    """The latest attempt, with every attempt in its history."""

    user_id: int | None = None
    late: bool = False
    cached_due_date: AwareDatetime | None = None
    submission_history: list[_CanvasAttempt] = []


class FileTime(NamedTuple):
    """What Canvas says of one uploaded file."""

    #: When the file was first handed in. A later attempt can have the same file again.
    when: datetime
    late: bool
    due: datetime | None
    #: When its student's newest files were handed in.
    newest: datetime


@dataclass
class CanvasTimes:
    """The submission times and due dates that Canvas's API gave."""

    #: By attachment id, which is in a file's name even under anonymous grading.
    files: dict[int, FileTime] = field(default_factory=dict)
    #: By Canvas's id for the student. An override for a student or a section is included.
    due_dates: dict[str, datetime] = field(default_factory=dict)

    def add(self, submission: _CanvasSubmission) -> None:
        """Record one student's due date, and the time of each file in any of their attempts."""
        due, first = submission.cached_due_date, dict[int, datetime]()
        if due and submission.user_id:
            self.due_dates[str(submission.user_id)] = due
        for attempt in (*submission.submission_history, submission):
            for file in attempt.attachments or ():
                if when := attempt.submitted_at:
                    first[file.id] = min(when, first.get(file.id, when))
        for attachment, when in first.items():
            # Only the latest attempt's verdict is kept up to date with the due date.
            late = submission.late if when == submission.submitted_at else bool(due and when > due)
            self.files[attachment] = FileTime(when, late, due, max(first.values()))


def _get(session: requests.Session, url: str) -> requests.Response:
    """Fetch a URL, and retry while Canvas is failing or throttling.

    Canvas throttles with a 429 or, in older versions, with a 403 that says so.
    """
    for wait in (*_WAITS, None):
        try:
            reply = session.get(url, timeout=_TIMEOUT_SECONDS, allow_redirects=False)
        except requests.RequestException as error:
            raise BadInput(f"it could not be reached ({type(error).__name__})") from None
        status = reply.status_code
        is_throttled = status == 429 or (status == 403 and "Rate Limit Exceeded" in reply.text)
        if wait is None or not (is_throttled or status >= 500):
            break
        time.sleep(wait)
    if is_throttled:
        raise BadInput("it is limiting this token's requests, so try again in a few minutes")
    if reply.is_redirect:
        raise BadInput(f"it has moved to {urlsplit(reply.headers['Location']).netloc}")
    if status != 200:
        raise BadInput(_CAUSES.get(status, f"it answered with the status {status}"))
    return reply


def _submissions(site: str, url: str, token: str) -> Iterator[_CanvasSubmission]:
    """Yield the submissions on every page of the API's answer."""

    def authorize(request: requests.PreparedRequest) -> requests.PreparedRequest:
        request.headers["Authorization"] = f"Bearer {token}"
        return request

    seen = set()
    with requests.Session() as session:
        session.auth = authorize  # a plain header would give way to the user's .netrc
        while url:
            if not url.lower().startswith(f"{site.lower()}/") or url in seen:
                raise BadInput("its link to the next page leads to another site, or in a circle")
            seen.add(url)
            reply = _get(session, url)
            try:
                yield from TypeAdapter(list[_CanvasSubmission]).validate_json(reply.content)
            except ValidationError:
                raise BadInput("its answer is not a list of submissions") from None
            url = reply.links.get("next", {}).get("url", "")


def ask_canvas(address: str) -> CanvasTimes:
    """Fetch an assignment's submission times and due dates from Canvas's API.

    `address` is the URL of the assignment's page. The token is sent to that site alone.
    """
    if not (found := _ADDRESS.fullmatch(address.strip())):
        example = "https://canvas.example.edu/courses/12/assignments/345"
        raise BadInput(f"--canvas takes the address of the assignment's page, such as {example}")
    site, course, assignment, _ = found.groups()
    if site.startswith("http:") and urlsplit(site).hostname not in _THIS_MACHINE:
        raise BadInput(f"{site} must start with https, or others could read your token")
    if not re.fullmatch(r"[!-~]+", token := os.environ.get(TOKEN_VARIABLE, "").strip()):
        where = "In Canvas, that is under Account, Settings, New Access Token"
        raise BadInput(f"--canvas needs an access token in the variable {TOKEN_VARIABLE}. {where}.")
    url = f"{site}/api/v1/courses/{course}/assignments/{assignment}/submissions"
    times = CanvasTimes()
    try:
        for each in _submissions(site, f"{url}?per_page=100&include[]=submission_history", token):
            times.add(each)
    except BadInput as error:
        raise BadInput(f"{address}: {error}. Nothing was collected.") from None
    return times
