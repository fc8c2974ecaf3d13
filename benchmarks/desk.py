"""Time the marking desk in a synthetic class of 500: each page, and from Enter to the next answer.

Everyone has the real notebooks, with written answers of their own, and every other student has a
scan of three pages. No parser is trained: all share the outcomes of one run of notebook 5.
Formgrader's next page is timed on the same class.
"""

import io
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from statistics import median, quantiles

from PIL import Image
from playwright.sync_api import Page, sync_playwright

from assignment2.notebook.notebooks import Role
from benchmarks.common import timed
from grader.authoring.release import model_submission
from grader.common.files import write_folder
from grader.course import NAME, Course, init_course
from grader.course.source_notebooks import solved
from grader.execution.runner import grade_submission
from grader.scores.answer_groups import LiveClass, Marking, marking_events, student_token
from grader.scores.events import Marker
from grader.scores.gradebook import open_gradebook
from grader.scores.records import handed_in
from grader.scores.store import open_store
from grader.scores.update import save_result
from grader.submission.parsed import parse_submission

SIZE, TIMED = 500, "derive_centre"
#: JavaScript that sets `took` to a promise of the time from Enter until the next answer is painted.
_STOPWATCH = """() => { window.took = new Promise((done) => {
    let pressed;
    addEventListener("keydown", (event) => event.key == "Enter" && (pressed ??= event.timeStamp));
    const stop = () => done(performance.now() - pressed);
    const painted = () => requestAnimationFrame(() => setTimeout(stop));
    const shown = document.querySelector("#answer");
    new MutationObserver((_, observer) => shown.isConnected || (observer.disconnect(), painted()))
        .observe(document.body, { childList: true, subtree: true });
}) }"""


@cache
def _scan() -> bytes:
    """Return three pages of A4 at 150 dots an inch, in about a megabyte."""
    page = Image.effect_noise((1240, 1754), 10)
    page.save(out := io.BytesIO(), "PDF", save_all=True, append_images=[page] * 2, resolution=150)
    return out.getvalue()


def make_class(root: Path) -> Course:
    """Make a graded class in which every question but the timed one is marked already.

    One student in 25 is in review.
    """
    course = init_course(root, "practice")
    models = {
        c.id: c.source
        for each in course.source_notebooks.values()
        for c in solved(each).having(Role.WRITTEN)
    }
    handed = model_submission(course.source_notebooks)
    handed.notebooks = {"5_errors.ipynb": handed.notebooks["5_errors.ipynb"]}
    result, _ = grade_submission(course.assignment, handed)
    result.name = ""  # or they would all be in review for sharing it
    with open_store(course, syncs=True) as store:
        for i in range(SIZE):
            # The spaces make each formula a new one to typeset.
            own = {q: f"Answer {i}. {t.replace('=', '=' + ' ' * i)}" for q, t in models.items()}
            own |= {TIMED: "It is in the scan."} if i % 2 else {}
            student, files = f"s{i}", model_submission(course.source_notebooks, own).notebooks
            files |= {"scan.pdf": _scan() + b"%% %d" % i} if i % 2 else {}
            write_folder(course.folder("submitted", student), files)
            handed, inputs = handed_in(course, student)
            save_result(store, student, inputs, result, parse_submission(course.assignment, handed))
        with (live := LiveClass(store)).locked():
            events = []
            for e in (e for e in live.questions.values() if e.name != TIMED):
                for number, group in enumerate(live.groups(e.name)):
                    flag = "Please look." if e.name == "analysis" and number % 25 == 0 else ""
                    marking = Marking(frozenset([e.rubric.items[0].id]), flag=flag)
                    events += marking_events(e, group, marking, Marker(name="Ann"), False)
            store.add(events)
    return course


@contextmanager
def _serving(course: Course, *command: str) -> Iterator[str]:
    """Run a server on a free local port for the length of a `with` block, and yield its address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(
        [sys.executable, "-m", *command, "--no-browser", f"--port={port}"],
        cwd=course.root,
        env=os.environ | {"JUPYTER_TOKEN": "timing"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait()


def _say(what: str, times: list[float]) -> None:
    spread = f"95th percentile {quantiles(times, n=20)[-1]:.0f}, slowest {max(times):.0f}"
    print(f"{what}: median {median(times):.0f} ms, {spread}, of {len(times)}", flush=True)


def _next_answer(page: Page, pause: int, *keys: str) -> float:
    """Press `keys` and Enter, and return the milliseconds until the next answer is painted.

    The marker first glances at the answer for a quarter of a second, and waits `pause` ms before
    Enter.
    """
    page.evaluate(_STOPWATCH)
    page.wait_for_timeout(250)
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_timeout(pause)
    page.keyboard.press("Enter")
    return float(page.evaluate("took"))


def time_the_desk(page: Page, course: Course) -> None:
    with _serving(course, "grader", "mark", str(course.root)) as url:
        seconds = timed(page.goto, f"{url}/desk?token=timing")[1]
        print(f"the first page, after the desk has read the class: {seconds:.1f} s")
        page.keyboard.type("Stopwatch\n")
        page.wait_for_url("**/desk")
        answer = f"/question/{TIMED}/{student_token('s7')}"
        pages = "", f"/question/{TIMED}", answer, "/review", "/students", "/student/s7"
        for path in (*pages, "/student/s7/feedback"):
            get = partial(timed, page.request.get, f"{url}/desk{path}", fail_on_status_code=True)
            _say(f"/desk{path}", [1000 * get()[1] for _ in range(20)])
        page.goto(f"{url}/desk{answer}")
        address = url + page.locator("#scan option").evaluate_all("all => all[0].dataset.src")
        _say("a page of a scan", [1000 * timed(page.request.get, address)[1] for _ in range(20)])
        page.goto(f"{url}/desk/question/{TIMED}/next")
        for what, pause, keys in (
            ("Enter 150 ms after a", 150, ["a"]),
            ("Enter straight after a", 0, ["a"]),
            ("Enter 150 ms after a comment", 150, ["a", "c", "!", "Escape"]),
        ):
            _say(f"desk, {what}", [_next_answer(page, pause, *keys) for _ in range(100)])


def time_formgrader(page: Page, course: Course) -> None:
    """Time Formgrader's submission pages, without MathJax, which it would fetch from the web."""
    with open_gradebook(course) as book:
        ids = [book.find_submission_notebook("1_word2vec", NAME, f"s{i}").id for i in range(21)]
    page.route(lambda address: "127.0.0.1" not in address, lambda request: request.abort())
    with _serving(course, "jupyterlab", "--allow-root", "--ip=127.0.0.1") as url:
        pages = (f"{url}/formgrader/submissions/{id}/?token=timing" for id in ids)
        _say("Formgrader", [1000 * timed(page.goto, address)[1] for address in pages][1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        made = make_class(Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for measure in (time_the_desk, time_formgrader):
            measure(browser.new_page(viewport={"width": 1280, "height": 900}), made)
