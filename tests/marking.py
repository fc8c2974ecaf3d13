"""A small class to mark, and a TA who uses the desk's pages with no script."""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup
from helpers import (
    background,
    edit_source,
    fixture_course,
    grades,
    hand_in,
    is_listening,
    notebooks,
    wait_until,
)

from grader.course import Course
from grader.scores.answer_groups import LiveClass, Marking, marking_events, student_token
from grader.scores.events import Marker
from grader.scores.store import open_store
from grader.scores.update import grade_class

RUBRIC = (
    "- 1 [law]: names distributivity.\\n  - For students: No law was named.\\n"
    "- 1.5 [sum]: writes $2x = x + x$.\\n- 0.5 [brief]: is brief."
)
HOSTILE = "The <UNK> word <script>document.title='run'</script> <img src=x onerror=alert(1)>"


def first_notebook(course, **answers):
    return {"1_sums.ipynb": notebooks(course, **answers)["1_sums.ipynb"]}


def written(course, *students):
    rows = grades(course)
    return [rows[student]["written"] for student in students]


def sample_class(root):
    """Each has 7 for code. `why` is out of 3, and the bonus `opinion` is not begun."""
    edit_source(fixture_course(root), "1_sums", "- 3: names distributivity.", RUBRIC)
    course = Course.open(root)
    (root / "roster.csv").write_text("student_id,name\nada,Ada Zeller\n", "utf-8")
    hand_in(course, "ada", first_notebook(course, why="It distributes."))
    hand_in(course, "bob", first_notebook(course, why="It   distributes.\n"))
    hand_in(course, "cyd", first_notebook(course, why=HOSTILE))
    files = {"dee.txt": b"Twice is once and once more.", "page.html": HOSTILE.encode()}
    hand_in(course, "dee", first_notebook(course, why="") | files)
    draft = first_notebook(course, why="Soon.", mean="def mean(values): return 0")
    final = first_notebook(course, why="At last.")["1_sums.ipynb"]
    hand_in(course, "eve", draft | {"final.ipynb": final})
    grade_class(course)
    return course


def confirm(course, student, *selected, is_a_regrade=False, **more):
    """Mark `why` as the desk does, with no server."""
    with open_store(course) as store, (live := LiveClass(store)).locked():
        group = (live.alone if is_a_regrade else live.group_of)("why", live.standings[student])
        marking, marker = Marking(frozenset(selected), **more), Marker("am123", "Ann Marker")
        store.add(marking_events(live.questions["why"], group, marking, marker, is_a_regrade))


@contextlib.contextmanager
def serving(port, *command):
    def listening():
        assert server.poll() is None
        return is_listening(port)

    env = os.environ | {"JUPYTER_TOKEN": "test"}
    with background(*command, f"--port={port}", "--no-browser", env=env) as server:
        wait_until(listening)
        yield server


def put_back(template, root):
    """Make a served course as it was, in one step, since the server may be busy with it."""
    spare = Path(tempfile.mkdtemp(dir=root.parent))
    shutil.copytree(template, spare / "new", copy_function=shutil.copy)
    root.rename(spare / "old")
    return Course.open((spare / "new").rename(root))


class Page:
    def __init__(self, session, reply):
        self.session, self.reply, self.status = session, reply, reply.status_code
        self.soup = BeautifulSoup(reply.text, "html.parser")
        self.text = re.sub(r"\s+", " ", (self.soup.main or self.soup).get_text())

    def follow(self, words):
        link = next(a for a in self.soup("a") if words in a.get_text())
        return Page(self.session, self.session.get(urljoin(self.reply.url, link["href"])))

    def press(self, words, within="main", **typed):
        """Send the form that has this button, as a browser would."""
        buttons = self.soup.select(f"{within} form button:not([type])")
        button = next(button for button in buttons if words in button.get_text())
        form, fields = button.find_parent("form"), {}
        for box in [*form(["input", "textarea"]), button]:
            if box.get("name") and (box.get("type") != "checkbox" or box.has_attr("checked")):
                value = box.get_text() if box.name == "textarea" else box.get("value", "")
                fields.setdefault(box["name"], []).append(value)
        url = urljoin(self.reply.url, form.get("action", ""))
        return Page(self.session, self.session.post(url, fields | typed))

    def tick(self, *numbers, **typed):
        """Tick these items, which count from 1, and confirm. With `draft`, do not confirm."""
        ids = [self.soup.select("[name=item]")[n - 1]["value"] for n in numbers]
        return self.press("Confirm", **{"item": ids, "points": ""} | typed)


class TA:
    def __init__(self, url, name):
        self.url, self.session = url, requests.Session()
        self.session.trust_env = False
        self.open("?token=test").press("Go on", name=name)

    def open(self, path=""):
        return Page(self.session, self.session.get(self.url + path))

    def answer(self, student, question="why", asked=""):
        return self.open(f"/question/{question}/{student_token(student)}{asked}")
