"""From the key that moves on to the next answer on the screen, in a synthetic class of 400.

Everyone has the real notebooks, with written answers of their own. No parser is trained: all share
the outcomes of one run of notebook 5. Formgrader's next page is timed on the same class.
"""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median, quantiles

from playwright.sync_api import Page, sync_playwright

from assignment2.notebook.notebooks import Role
from benchmarks.common import timed
from grader.authoring.release import model_submission
from grader.course import NAME, Course, init_course
from grader.execution.runner import grade_submission
from grader.files import write_folder
from grader.masters import solved
from grader.scores.gradebook import open_gradebook
from grader.scores.ledger import open_ledger
from grader.scores.log import Entry
from grader.scores.records import handed_in
from grader.scores.update import store
from grader.submission.account import account_for

SIZE, TIMED = 400, "derive_centre"
#: It resolves once another answer has been painted, with the time since Enter went down.
_STOPWATCH = """() => { window.took = new Promise((done) => {
    let pressed;
    addEventListener("keydown", (event) => event.key == "Enter" && (pressed ??= event.timeStamp));
    const stop = () => done(performance.now() - pressed);
    const painted = () => requestAnimationFrame(() => setTimeout(stop));
    const shown = document.querySelector("#answer");
    new MutationObserver((_, observer) => shown.isConnected || (observer.disconnect(), painted()))
        .observe(document.body, { childList: true, subtree: true });
}) }"""


def make_class(root: Path) -> Course:
    """Every question but the timed one is marked already, one tick at a time."""
    course = init_course(root, "practice")
    models = {
        c.id: c.source for m in course.masters.values() for c in solved(m).having(Role.WRITTEN)
    }
    handed = model_submission(course.masters)
    handed.notebooks = {"5_errors.ipynb": handed.notebooks["5_errors.ipynb"]}
    result, _ = grade_submission(course.assignment, handed)
    with open_ledger(course, syncs=True) as ledger:
        for i in range(SIZE):
            # The spaces make each formula a new one to typeset.
            own = {q: f"Answer {i}. {t.replace('=', '=' + ' ' * i)}" for q, t in models.items()}
            student = f"s{i}"
            write_folder(
                course.folder("submitted", student), model_submission(course.masters, own).notebooks
            )
            handed, inputs = handed_in(course, student)
            account = account_for(course.assignment, handed)
            store(ledger, student, inputs, result, account)
            ledger.write(
                *(
                    Entry(
                        student=student,
                        what=e.name,
                        answer=account.digests[e.name],
                        out_of=e.points,
                        points=e.scheme.earned(ticks, e.points),
                        ticks=ticks,
                        is_shared=True,
                    )
                    for e in course.exercises
                    if e.written and e.name != TIMED
                    for ticks in (e.scheme.ticked(range(n)) for n in (1, 2))
                )
            )
    return course


@contextmanager
def _serving(course: Course, *command: str) -> Iterator[str]:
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
    """The marker glances at an answer for a quarter of a second."""
    page.evaluate(_STOPWATCH)
    page.wait_for_timeout(250)
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_timeout(pause)
    page.keyboard.press("Enter")
    return float(page.evaluate("took"))


def time_the_desk(page: Page, course: Course) -> None:
    with _serving(course, "grader", "mark", str(course.root)) as url:
        page.goto(f"{url}/desk?token=timing")
        page.keyboard.type("Stopwatch\n")
        page.wait_for_url("**/desk")
        page.goto(f"{url}/desk/question/{TIMED}/next")
        for what, pause, keys in (
            ("Enter 150 ms after a", 150, ["a"]),
            ("Enter straight after a", 0, ["a"]),
            ("Enter 150 ms after a comment", 150, ["a", "c", "!", "Escape"]),
        ):
            _say(f"desk, {what}", [_next_answer(page, pause, *keys) for _ in range(100)])
        for path in ("", f"/question/{TIMED}", "/student/s7", "/review"):
            print(f"/desk{path}: {timed(page.goto, f'{url}/desk{path}')[1]:.2f} s")


def time_formgrader(page: Page, course: Course) -> None:
    """Without MathJax, which it would fetch from the web."""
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
