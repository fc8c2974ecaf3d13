"""A term of collecting, marking, editing and being killed, beside a simple model of its grades."""

import json
import math
import os
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from helpers import ROOT, cell, grades, notebooks, type_in, zipped
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from nbgrader.api import MissingEntry
from terms import tarred

from assignment2.exceptions import BadInput
from grader.course import Course, change_settings, init_course
from grader.course.roster import saved_roster
from grader.lms.collect import collect
from grader.scores.gradebook import open_gradebook
from grader.scores.override import override
from grader.scores.standings import standings
from grader.scores.update import grade_class

DUE = datetime.fromisoformat("2027-03-01T12:00:00+00:00")
HOW = """
# %% [markdown] id="how_text"
# How would you treble a number, with additions alone?

# %% [markdown] nbgrader={"grade_id": "how", "grade": true, "solution": true, "locked": false, "schema_version": 3, "points": 4}
# Add it twice.
"""
RIGHT = "def double(x):\n    for y in (x,):\n        pass\n    return 2 * x"
#: The second differs from the first in its indentation alone.
CODE = {
    RIGHT: 1,
    RIGHT.replace("        pass\n    r", "        pass\n        r"): 1,
    "def double(x): return 4": 0,
}
PROSE = ["YOUR ANSWER HERE", "Red.", "Green."]
WRITTEN, WORTH = ("why", "how", "opinion"), {"double": 2, "why": 3, "how": 4, "opinion": 1}
NOTEBOOK = {"double": "1_sums", "why": "1_sums", "how": "1_sums", "opinion": "3_extra"}

students, names = st.sampled_from(["ada", "ada", "bo"]), st.sampled_from(list(WORTH))
shares = st.sampled_from([0.25, 0.5, 1, 0])
#: Die at the nth call of one of these. "__exit__" ends a transaction, or closes a file.
kills = st.none() | st.tuples(
    st.sampled_from(["replace", "rename", "fsync", "write", "execute", "__exit__"]),
    st.integers(0, 3) | st.integers(0, 60),
)


def finishes(action, kill, folder):
    """Run it, in a process that may be killed without warning."""
    if not kill:
        action()
        return True
    if not (child := os.fork()):
        calls, tempfile.tempdir = iter(range(kill[1], -1, -1)), str(folder)

        def watch(frame, event, function):
            if event == "c_call" and function.__name__ == kill[0] and not next(calls):
                os._exit(9)

        sys.setprofile(watch)
        try:
            action()
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 0


class Term(RuleBasedStateMachine):
    template = None

    def __init__(self):
        super().__init__()
        self.folder = Path(tempfile.mkdtemp())
        self.root = shutil.copytree(self.template, self.folder / "course")
        self.handout = self.course
        self.source_notebook = json.loads(
            (self.course.folder("source") / "1_sums.ipynb").read_bytes()
        )
        self.typed = {}
        self.downloads, self.unfinished, self.reasons = [], set(), 0
        # The model.
        self.enrolled = {"ada", "bo"}
        self.worth, self.answers, self.times = dict(WORTH), defaultdict(dict), defaultdict(dict)
        self.marks, self.comments, self.asked = defaultdict(list), {}, set(WORTH)

    @property
    def course(self):
        return Course.open(self.root)

    def teardown(self):
        try:
            if not sys.exception():
                self.export()
        finally:
            shutil.rmtree(self.folder)

    def _collect(self, number, kill=None):
        download, roster = self.downloads[number]
        self.unfinished.add(number)
        if finishes(lambda: collect(self.course, download, roster), kill, self.folder):
            self.unfinished.remove(number)

    @initialize()
    def begin(self):
        """With marks to lose, so that any step can show a fault."""
        for student in ("ada", "bo"):
            self.hand_in(student, RIGHT, "Red.", "Green.", "Red.", ["1_sums", "3_extra"], "", None)
        self.grade(None)
        for student in ("ada", "bo"):
            self.override_or_undo(student, "double", 0.5, None)
            for name in WRITTEN:
                self.mark_in_formgrader(student, name, 0.5, "Hm.")

    @rule(
        student=students,
        double=st.sampled_from(list(CODE)),
        why=st.sampled_from(PROSE),
        how=st.sampled_from(PROSE),
        opinion=st.sampled_from(PROSE),
        which=st.sampled_from([["1_sums"], ["3_extra"], ["1_sums", "3_extra"]]),
        archive=st.sampled_from(["", "a.zip", "a.tar.gz"]),
        kill=kills,
    )
    def hand_in(self, student, double, why, how, opinion, which, archive, kill):
        """The roster that comes with it has this student alone."""
        answers, number = (
            dict(zip(WORTH, (double, why, how, opinion), strict=True)),
            len(self.downloads),
        )
        work, when = notebooks(self.handout, **answers), DUE + timedelta(hours=10 * number - 25)
        download, roster = self.folder / f"{number}.zip", self.folder / f"{number}.csv"
        files = {f"{n}.ipynb": work[f"{n}.ipynb"] for n in which}
        if archive:
            files = {archive: zipped(files) if archive.endswith(".zip") else tarred(files)}
        files = {f"{student}/{name}": content for name, content in files.items()}
        download.write_bytes(zipped(files) + download.name.encode())  # no two are copies
        roster.write_text(f"student_id,submitted_at\n{student},{when}", "utf-8")
        self.downloads.append((download, roster))
        for name in (name for name in answers if NOTEBOOK[name] in which):
            if self.answers[student].get(name) != answers[name]:
                self.answers[student][name], self.times[student][NOTEBOOK[name]] = (
                    answers[name],
                    when,
                )
        self._collect(number, kill)

    @rule(number=st.integers(0, 9), kill=kills)
    def collect_again(self, number, kill):
        self._collect(number % len(self.downloads), kill)

    @rule(number=st.integers(0, 9), column=st.sampled_from(["name", "email"]), kill=kills)
    def give_another_roster(self, number, column, kill):
        """It adds a student and a column, and lacks everything that the others have."""
        download = self.downloads[number % len(self.downloads)][0]
        if not self.unfinished:
            (roster := self.folder / f"r{len(self.downloads)}.csv").write_text(
                f"ID,{column}\ncy,Cy", "utf-8"
            )
            self.downloads.append((download, roster))
            self._collect(len(self.downloads) - 1, kill)
            self.enrolled.add("cy")

    @rule(kill=kills)
    def grade(self, kill):
        finishes(lambda: grade_class(self.course, jobs=1), kill, self.folder)

    @rule(
        student=students,
        name=st.sampled_from(WRITTEN),
        share=st.none() | shares,
        comment=st.sampled_from([None, "Hm.", "Good."]),
    )
    def mark_in_formgrader(self, student, name, share, comment):
        """It is the answer on the page that gets the mark, however old that page is."""
        path = self.course.folder("autograded", student) / f"{NOTEBOOK[name]}.ipynb"
        page = json.loads(path.read_bytes()) if path.exists() else {"cells": []}
        if name not in self.asked or name not in [c["id"] for c in page["cells"]]:
            return
        shown = cell(page, name)
        key = student, name, "".join(shown["source"]).replace("*No answer here.*", PROSE[0])
        points = share if share is None else share * shown["metadata"]["nbgrader"]["points"]
        if key in self.typed:  # so that the model need not know whether a killed command saw it
            self._takes_in_marks(student)
        try:
            type_in(self.course, student, name, points, comment)
        except MissingEntry:  # a rebuilt gradebook has no boxes for work that awaits `grade`
            assert next(standings(self.course, student)).status == "failed"
            return
        if comment:
            self.comments[key] = comment
        if share is not None or not comment:
            self.typed[key] = share

    def standing(self, key):
        """The share that an answer has, and whether that is an override."""
        return [(None, False), *self.marks[key]][-1]

    def _takes_in_marks(self, student=None):
        """What is typed is logged when a command next looks."""
        found = list(standings(self.course, student))
        for key in [*self.typed]:
            if (share := self.typed.pop(key)) != self.standing(key)[0]:
                self.marks[key].append((share, False))
        return found

    @rule(student=students, name=names, kill=kills)
    def undo(self, student, name, kill):
        self.override_or_undo(student, name, None, kill)

    @rule(student=students, name=names, share=shares, kill=kills)
    def override_or_undo(self, student, name, share, kill):
        key = student, name, self.answers[student].get(name, PROSE[0])
        (s,) = self._takes_in_marks(student)
        if self.unfinished or name not in self.asked:
            return
        self.reasons += 1
        points, reason = None if share is None else share * self.worth[name], str(self.reasons)
        if s.auto is None:
            with pytest.raises(BadInput, match="no graded exercises"):
                override(self.course, student, name, points, reason)
            return
        is_done = finishes(
            lambda: override(self.course, student, name, points, reason), kill, self.folder
        )
        is_logged = reason in [e.reason for e in next(standings(self.course, student)).events]
        has_an_effect = share is not None or self.standing(key)[1]
        assert is_logged == has_an_effect or not (is_done or is_logged)
        if is_logged:
            marks = self.marks[key]
            self.marks[key] = marks[:-1] if share is None else [*marks, (share, True)]

    @rule(
        asks_how=st.booleans(),
        wording=st.sampled_from(["names", "states"]),
        name=names,
        worth=st.sampled_from([8, 4, 2]),
    )
    def edit_the_course(self, asks_how, wording, name, worth):
        self.asked, self.worth[name] = set(WORTH) - (set() if asks_how else {"how"}), worth
        cells = [
            c for c in self.source_notebook["cells"] if asks_how or not c["id"].startswith("how")
        ]
        text = json.dumps(self.source_notebook | {"cells": cells}).replace(
            "names distr", f"{wording} distr"
        )
        (self.course.folder("source") / "1_sums.ipynb").write_text(text, "utf-8")
        change_settings(self.root, points={name: self.worth[name] for name in self.asked})

    @rule(
        file=st.sampled_from(["gradebook.db", "marks.jsonl", "records/ada.json"]),
        kept=st.sampled_from([None, 0, 0.6]),
    )
    def damage_a_file(self, file, kept):
        self._takes_in_marks()
        if (path := self.root / file).exists():
            content = path.read_bytes()
            path.unlink() if kept is None else path.write_bytes(content[: int(kept * len(content))])
        list(standings(self.course))

    def expected(self, student):
        points, is_unmarked = {}, False
        for name in self.asked:
            answer = self.answers[student].get(name, PROSE[0])
            share = self.standing((student, name, answer))[0]
            is_unmarked |= share is None and name in WRITTEN and answer != PROSE[0]
            points[name] = self.worth[name] * (CODE.get(answer, 0) if share is None else share)
        auto = points["double"] + (5 if "double" in self.answers[student] else 0)
        written = points["why"] + points.get("how", 0)
        days = max(0, math.ceil((max(self.times[student].values()) - DUE) / timedelta(days=1)))
        score = (auto + written + points["opinion"]) * (1 - min(days, 10) / 10)
        return "unmarked" if is_unmarked else "graded", auto, written, points["opinion"], score

    @rule()
    def export(self):
        for number in sorted(self.unfinished):
            self._collect(number)
        grade_class(course := self.course, jobs=1)
        for s in (s for s in standings(course) if s.status == "review"):
            for reason in s.flags:  # the only one is an answer that has changed since it was marked
                key = s.student, reason.about["exercise"]
                now = self.answers[s.student].get(key[1], PROSE[0])
                marked = [k for k in [*self.marks, *self.typed] if k[:2] == key and k[2] != now]
                assert reason.code == "mark-lapsed" and marked
            override(course, s.student, "review", None, "it may lapse")
        rows = grades(course)
        assert rows.keys() == self.enrolled == saved_roster(course).students.keys()
        self._takes_in_marks()
        for student in (student for student in ("ada", "bo") if self.answers[student]):
            row, (status, *numbers) = rows[student], self.expected(student)
            found = [float(row[column]) for column in ("auto", "written", "bonus", "score")]
            assert (row["status"], found) == (status, pytest.approx(numbers, abs=0.011)), row
            marks = next(standings(course, student)).marks
            for name in self.asked:
                key = student, name, self.answers[student].get(name, PROSE[0])
                assert marks[name].comment == self.comments.get(key, "")
            with open_gradebook(course) as book:
                assert book.find_submission("assignment2", student).score == sum(numbers[:3])


@pytest.mark.needs("Linux")
@pytest.mark.slow
@pytest.mark.parametrize(
    "terms", [2, pytest.param(int(os.environ.get("TERMS", 8)), marks=pytest.mark.release)]
)
def test_no_mark_is_lost_or_given_to_another_answer(tmp_path, terms):
    source_notebooks = shutil.copytree(ROOT / "tests" / "fixture", tmp_path / "masters")
    sums = source_notebooks / "1_sums.py"
    sums.write_text(
        re.sub(r"(END MARK SCHEME ===\n)", rf"\1{HOW}", sums.read_text("utf-8")), "utf-8"
    )
    Term.template = init_course(tmp_path / "course", "practice", source_notebooks).root
    change_settings(Term.template, timezone="UTC", due=DUE, sandbox="off")
    options = {"suppress_health_check": list(HealthCheck), "phases": [Phase.generate]}
    run_state_machine_as_test(
        Term, settings=settings(max_examples=terms, stateful_step_count=30, **options)
    )
