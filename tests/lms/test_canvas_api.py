"""Times and due dates from Canvas, which is played by a server of our own."""

import json
import threading
from datetime import UTC
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers import call, contents, one, read_csv, zipped
from small_class import EXPECTED, NAMES, NUMBERS, attempts, exported
from terms import BUG, NEW_YORK, Downloads, grade, work

from assignment2.exceptions import BadInput
from grader.course import change_settings
from grader.lms import canvas_api

pytestmark = pytest.mark.slow
TOKEN = "7~sEcrEt"


@pytest.fixture
def download(course):
    change_settings(course.root, **NEW_YORK)
    return Downloads(course)


class Canvas(BaseHTTPRequestHandler):
    """Gives two submissions a page. `server.trouble` has replies to give first."""

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        query, headers = parse_qs(address.query), {}
        page = int(query.get("page", ["0"])[0])
        if server.trouble:
            status, body, headers = server.trouble.pop(0)
        elif self.headers["Authorization"] != f"Bearer {TOKEN}":
            status, body = 401, '{"errors":[{"message":"Invalid access token."}]}'
        elif address.path != "/api/v1/courses/1/assignments/71/submissions":
            status, body = 404, '{"errors":[{"message":"The specified resource does not exist."}]}'
        else:
            assert query["include[]"] == ["submission_history"]
            status, body = 200, json.dumps(server.submissions[2 * page : 2 * page + 2])
            following = (
                f"{server.site}{address.path}?include%5B%5D=submission_history&page={page + 1}"
            )
            if server.submissions[2 * page + 2 :]:
                headers = {"link": f'<{server.site}/x>; rel="current",<{following}>; rel="next"'}
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def canvas(course, monkeypatch):
    """A Canvas of our own, on this machine. Its `files` are the class's download."""
    monkeypatch.setenv("CANVAS_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(canvas_api, "_WAITS", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Canvas) as server:
        server.site, server.trouble, server.files = f"http://127.0.0.1:{server.server_port}", [], {}
        server.address = f"{server.site}/courses/1/assignments/71"
        due = {s: f"2027-03-0{6 if s == 'cy' else 2}T04:59:59Z" for s in NAMES}
        latest = {
            s: {"user_id": NUMBERS[s], "cached_due_date": due[s], "submitted_at": None}
            for s in NAMES
        }
        for attachment, (s, when, content) in enumerate(attempts(course), 900):
            attempt = {
                "submitted_at": when.astimezone(UTC).isoformat(),
                "attachments": [{"id": attachment}],
            }
            history = [*latest[s].get("submission_history", []), attempt]
            latest[s] |= attempt | {
                "late": attempt["submitted_at"] > due[s],
                "submission_history": history,
            }
            server.files[s] = (
                f"{s}{'_LATE' * latest[s]['late']}_{NUMBERS[s]}_{attachment}_a.zip",
                content,
            )
        server.submissions, server.files = [*latest.values()], dict(server.files.values())
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


GRADEBOOK = "Student,ID,Section,Assignment 2 (71)\n    Points Possible,,,20\n" + "".join(
    f"{name},{NUMBERS[s]},A,\n" for s, name in NAMES.items()
)


def test_canvas(course, download, canvas):
    download({"di_104_900_a.zip": zipped(work(course, **BUG))}, GRADEBOOK)
    canvas.trouble += [(403, "403 Forbidden (Rate Limit Exceeded)", {}), (429, "", {})]
    path = download.write(canvas.files)
    said = call(
        "grader", "collect", course.root, path, "--canvas", f"{canvas.address}?module_item_id=3"
    )
    assert "“Assignment 2 (71)”" in exported(course, "canvas")
    assert [
        row["Assignment 2 (71)"] for row in read_csv(course.root / "canvas.csv")[1:]
    ] == EXPECTED
    assert TOKEN not in said and not any(
        TOKEN.encode() in c for c in contents(course.root).values()
    )

    download(path)  # with no token, the times stay
    assert one(course, "102").score == 15.2
    canvas.submissions[1] |= {"cached_due_date": "2027-03-04T04:59:59Z", "late": False}
    download(path, canvas_address=canvas.address)  # the download still says LATE
    assert (one(course, "102").status, one(course, "102").score) == ("graded", 19)


def test_canvas_can_overrule_its_own_clock(course, download, canvas):
    canvas.submissions[1]["late"] = False  # a teacher has taken the status away
    download(canvas.files, GRADEBOOK, canvas_address=canvas.address)
    assert one(grade(course), "102").lateness_flag.code == "lms-disagrees"


def test_canvas_knows_that_a_download_is_old(course, download, canvas):
    download({"di_104_900_a.zip": zipped(work(course))}, canvas_address=canvas.address)
    assert "submission on Tuesday 2 March 2027, 09:05" in one(grade(course), "104").review[0]


def test_canvas_gives_times_under_anonymous_grading(course, download, canvas):
    files = {
        "LATE_anon_aB3_902_a.zip": zipped(work(course)),
        "anon_x9_903_a.zip": zipped(work(course)),
    }
    download(files, GRADEBOOK, canvas_address=canvas.address)
    assert [one(grade(course), s).score for s in ("anon_aB3", "anon_x9")] == [15.2, 19]


@pytest.mark.parametrize(
    "trouble, message",
    [
        ([(401, "", {})], "refused the token in CANVAS_TOKEN"),
        ([(403, "unauthorized", {})], "may not see"),
        ([(404, "", {})], "no such assignment"),
        ([(429, "", {})] * 3, "limiting this token's requests"),
        ([(503, "", {})] * 3, "status 503"),
        ([(200, "<html>Log in", {})], "not a list of submissions"),
        ([(302, "", {"Location": "http://localhost:{port}/login"})], "has moved to localhost"),
        ([(200, "[]", {"Link": '<http://localhost:{port}/>; rel="next"'})], "another site"),
        ([(200, "[]", {})], "none of this download's files"),
    ],
)
def test_if_canvas_fails_nothing_is_collected(course, download, canvas, trouble, message):
    for status, body, headers in trouble:
        canvas.trouble.append(
            (status, body, {k: v.format(port=canvas.server_port) for k, v in headers.items()})
        )
    with pytest.raises(BadInput, match=message):
        download(canvas.files, GRADEBOOK, canvas_address=canvas.address)
    assert course.students() == [] and not course.roster_file.exists()


def test_the_token_is_needed_and_goes_nowhere_in_the_clear(canvas, monkeypatch):
    monkeypatch.setattr(canvas_api, "_THIS_MACHINE", ())
    with pytest.raises(BadInput, match="must start with https"):
        canvas_api.ask_canvas(canvas.address)
    with pytest.raises(BadInput, match="address of the assignment's page"):
        canvas_api.ask_canvas(canvas.site)
    monkeypatch.undo()
    monkeypatch.delenv("CANVAS_TOKEN", raising=False)
    with pytest.raises(BadInput, match="needs an access token"):
        canvas_api.ask_canvas(canvas.address)
