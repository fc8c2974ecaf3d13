"""Two TAs at a real desk, with reloads, repeated requests and undo, beside a model of the marks."""

from collections import Counter, defaultdict

import pytest
from helpers import grades, one, type_in
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from marking import TA, put_back

from grader.scores.override import override

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("class")]
STUDENTS, TWINS, POINTS = ("ada", "bob", "cyd", "dee"), ("ada", "bob"), {1: 1, 2: 1.5, 3: 0.5}
tas, students = st.sampled_from(["Ann", "Ben"]), st.sampled_from([*TWINS, *STUDENTS])
ticks = st.frozensets(st.sampled_from([*POINTS]), min_size=1)
comments = st.sampled_from(["", "Hm.", "Good."])


class TwoMarkers(RuleBasedStateMachine):
    """A mark is (points, ticks, how it was given), and a comment is (text, how it was given)."""

    server = template = None
    outcomes = Counter()

    def __init__(self):
        super().__init__()
        self.course = put_back(self.template, self.server[0])
        self.tas = {name: TA(self.server[1], name) for name in ("Ann", "Ben")}
        self.marks = {student: [(None, None, "shared")] for student in STUDENTS}
        self.comments = dict.fromkeys(STUDENTS, ("", "shared"))
        self.latest = {}  # what the twins were last given together
        self.versions, self.drafts, self.pages, self.sent = Counter(), defaultdict(dict), {}, []
        for name in self.tas:
            self.open(name, "ada")

    def is_shared(self, student):
        (points, _, how), (text, said) = self.marks[student][-1], self.comments[student]
        return (points is None or how == "shared") and (not text or said == "shared")

    def group(self, student):
        are_together = student in TWINS and self.is_shared(student)
        twins = [s for s in TWINS if self.is_shared(s) and self.state(s) == self.state(student)]
        return twins if are_together else [student]

    def state(self, student):
        return self.marks[student][-1][:2], self.comments[student][0]

    def key(self, student):
        return (
            "twins"
            if student in TWINS and self.is_shared(student)
            else (student, self.is_shared(student))
        )

    @rule(ta=tas, student=students)
    def open(self, ta, student):
        page = self.tas[ta].answer(student)
        self.pages[ta] = page, student, self.versions[student]
        if draft := self.drafts[ta].get(self.key(student)):  # nothing that was typed is lost
            boxes = enumerate(page.soup.select("[name=item]"), 1)
            ticked = {number for number, box in boxes if box.has_attr("checked")}
            assert (ticked, page.soup.find(id="comment").text) == draft
            self.outcomes["draft shown"] += 1

    @rule(ta=tas)
    def reload(self, ta):
        self.open(ta, self.pages[ta][1])

    def changes(self, student, ticked, comment):
        mark, (saved, text) = (sum(map(POINTS.get, ticked)), ticked), self.state(student)
        return mark if mark != saved else None, comment != text

    def keep_the_draft(self, ta, student, ticked, comment):
        is_a_draft = any(self.changes(student, ticked, comment))
        self.drafts[ta][self.key(student)] = (ticked, comment) if is_a_draft else None

    @rule(ta=tas, ticked=ticks, comment=comments)
    def type_and_do_not_confirm(self, ta, ticked, comment):
        page, student, _ = self.pages[ta]
        assert page.tick(*ticked, comment=comment, draft=1).status == 204
        self.keep_the_draft(ta, student, ticked, comment)
        self.reload(ta)

    @rule(ta=tas, ticked=ticks, comment=comments, reloads=st.booleans())
    def confirm(self, ta, ticked, comment, reloads):
        self.sent.append((ta, self.pages[ta], ticked, comment))
        self.send(*self.sent[-1])
        if reloads:
            self.reload(ta)

    @precondition(lambda self: self.sent)
    @rule(back=st.integers(1, 3))
    def repeat_a_request(self, back):
        self.send(*self.sent[-min(back, len(self.sent))])

    def send(self, ta, shown, ticked, comment):
        (page, student, seen), how = shown, "shared" if self.is_shared(shown[1]) else "own"
        mark, is_a_new_comment = self.changes(student, ticked, comment)
        is_refused = (mark or is_a_new_comment) and seen != self.versions[student]
        reply = page.tick(*ticked, comment=comment)
        assert reply.status == (409 if is_refused else 200)
        self.outcomes["refused" if is_refused else "saved" if mark else "repeat"] += 1
        if is_refused:
            assert reply.soup.find(id="comment").text == comment
            self.keep_the_draft(ta, student, ticked, comment)
            return
        self.drafts[ta][self.key(student)] = None
        for each in self.group(student):
            self.versions[each] += bool(mark or is_a_new_comment)
            self.marks[each] += [(*mark, how)] if mark else []
            self.comments[each] = (comment, how) if is_a_new_comment else self.comments[each]
        if student in TWINS and how == "shared":
            self.latest |= {"mark": self.marks[student][-1]} if mark else {}
            self.latest |= {"comment": self.comments[student]} if is_a_new_comment else {}

    @rule(student=students, points=st.sampled_from([0, 2.25]), times=st.integers(1, 2))
    def override(self, student, points, times):
        for _ in range(times):
            override(self.course, student, "why", points, "on appeal")
        if self.marks[student][-1] != (points, None, "override"):
            self.marks[student].append((points, None, "override"))
            self.versions[student] += 1

    @rule(student=students, times=st.integers(1, 2), ta=tas)
    def undo(self, student, times, ta):
        page, reason = self.tas[ta].open(f"/student/{student}"), f"slip {self.versions[student]}"
        if self.marks[student][-1][2] != "override":
            assert "Take back" not in page.text
            override(self.course, student, "why", None, reason)
            return
        for _ in range(times):
            assert page.press("Take back", "#why", reason=reason).status == 200
        self.marks[student].pop()
        self.versions[student] += 1
        self.outcomes["undone"] += 1
        if student in TWINS and self.is_shared(student):
            self.marks[student] += [self.latest["mark"]] if "mark" in self.latest else []
            self.comments[student] = self.latest.get("comment", self.comments[student])

    @rule(student=students, points=st.sampled_from([0.25, 2.75]))
    def mark_in_formgrader(self, student, points):
        type_in(self.course, student, "why", points)
        if self.marks[student][-1][0] != points:
            self.marks[student].append((points, None, "own"))
            self.versions[student] += 1

    @invariant()
    def the_export_has_every_confirmed_mark_and_no_draft(self):
        rows = grades(self.course)
        for student in STUDENTS:
            (points, _), comment = self.state(student)
            mark = one(self.course, student).marks["why"]
            assert (mark.unmarked, mark.comment) == (points is None, comment)
            assert float(rows[student]["written"]) == (points or 0)
            assert points is not None or rows[student]["status"] == "unmarked"


@pytest.mark.parametrize("runs", [2, pytest.param(25, marks=pytest.mark.release)])
def test_no_mark_is_lost_and_no_draft_is_exported(server, graded_once, runs):
    TwoMarkers.server, TwoMarkers.template = server, graded_once.root
    options = {"suppress_health_check": list(HealthCheck), "phases": [Phase.generate]}
    limits = settings(max_examples=runs, stateful_step_count=30, **options)
    run_state_machine_as_test(TwoMarkers, settings=limits)
    print(TwoMarkers.outcomes)
    assert runs < 25 or len(TwoMarkers.outcomes) == 5
