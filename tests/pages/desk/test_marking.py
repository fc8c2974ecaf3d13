"""Marking written answers at the desk, from a real server."""

import json
import sqlite3
from contextlib import closing

import pytest
import requests
from helpers import background, call, free_port, hand_in, one, type_in, wait_until
from marking import HOSTILE, TA, first_notebook, serving, written

from grader.course import NAME, Course
from grader.scores.answer_groups import student_token
from grader.scores.gradebook import open_gradebook
from grader.scores.override import override
from grader.scores.update import grade_class

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("class")]


def in_formgrader(course, student):
    with open_gradebook(course) as book:
        return book.find_grade("why", "1_sums", NAME, student).manual_score


def test_without_the_token_nothing_is_read_or_changed(server, course, ann):
    ann.answer("ada").tick(1)
    form = {box["name"]: box.get("value") for box in ann.answer("ada").soup.select("[type=hidden]")}
    paths = ["", "/name", "/review", "/students", "/question/why", "/question/why/next"]
    paths += [f"/question/why/{student_token('ada')}", "/student/ada", "/student/ada/feedback"]
    paths += [
        f"/file/{student_token('dee')}?name=dee.txt",
        f"/scan/{student_token('dee')}/a/0",
        "/release",
    ]
    before = {path: path.read_bytes() for path in course.root.rglob("*") if path.is_file()}
    cookies = {name: value for name, value in ann.session.cookies.items() if "username" not in name}
    for token in ("", "wrong"):
        about = {"params": {"token": token}, "cookies": cookies, "allow_redirects": False}
        for path in paths:
            reply = requests.get(server[1] + path, **about)
            assert reply.headers["Location"].startswith("/login") and not reply.content
            reply = requests.post(server[1] + path, form | {"points": 3}, **about)
            assert reply.status_code == (405 if path.endswith("next") else 403)
    assert {path: path.read_bytes() for path in before} == before


def test_the_token_gives_no_kernel_or_file_and_another_site_cannot_post(server, course, ann):
    for path in ("/api/kernels", "/api/contents", "/files/course.toml", "/api/terminals"):
        assert ann.session.get(server[1].removesuffix("/desk") + path).status_code == 404
    assert ann.answer("ada").tick(1, _xsrf="").status == 403
    assert written(course, "ada") == ["0"]


def test_an_answer_is_shown_with_what_marking_needs_and_no_name(ann):
    page = ann.answer("ada")
    for words in (
        "Why is doubling",
        "It distributes",
        "distributes over",
        "is brief",
        "2 students",
    ):
        assert words in page.text
    assert not any(name in page.reply.text for name in ("Zeller", "bob"))
    assert "Ada Zeller (ada), bob" in page.follow("show whose it is").text
    assert "dee" not in ann.answer("dee").text
    assert HOSTILE in ann.answer("cyd").text and not ann.answer("cyd").soup.select("main [src]")


def test_identical_answers_are_marked_once_even_if_one_is_graded_later(course, ann):
    ann.answer("bob").tick(1, 3, comment="Show it.")
    hand_in(course, "fay", first_notebook(course, why="It distributes."))
    grade_class(course)
    assert written(course, "ada", "bob", "fay", "cyd") == ["1.5", "1.5", "1.5", "0"]
    assert one(course, "fay").marks["why"].comment == "Show it."
    assert in_formgrader(course, "fay") == 1.5
    assert (
        "3 of 6 marked" in ann.open().text and "1.5 from Ann Marker (3 answers)" in ann.open().text
    )


def test_a_mark_for_one_student_is_theirs_alone(course, ann):
    ann.answer("ada").tick(1)
    ann.open("/student/bob").follow("for this student alone").tick(1, 2, reason="it is long")
    assert written(course, "ada", "bob") == ["1", "2.5"]
    ann.answer("ada").tick(3)
    assert written(course, "ada", "bob") == ["0.5", "2.5"]


def test_no_two_markers_are_handed_one_answer(course, ann, ben):
    pages, seen = [ta.open("/question/why/next") for ta in (ann, ben)], []
    for _ in range(2):
        seen += [page.reply.url.partition("?")[0] for page in pages]
        pages = [page.tick(1) for page in pages]
    assert len(set(seen)) == 4 and "5 of 5 marked." in pages[1].text
    assert written(course, "ada", "bob", "cyd", "dee", "eve") == ["1"] * 5


def test_an_answer_that_is_left_open_goes_to_someone_else_in_time(course, ann, ben):
    page = ann.open("/question/why/next")
    path = page.reply.url.split("/desk")[1].partition("?")[0]
    assert page.tick(1, draft=1).status == 204
    assert "Ann Marker has this answer open" in ben.open(path).text
    others = ben.open("/question/why/next")
    for _ in range(3):
        others = others.tick(2)
    assert others.reply.url.endswith("/why") and "Ann Marker has a draft" in others.text
    with closing(sqlite3.connect(course.root / "gradebook.db")) as db, db:
        db.execute("update assignment2_claim set until = 0")
    again = ben.open("/question/why/next")
    assert path in again.reply.url and not again.soup.select("[name=item][checked]")


@pytest.mark.parametrize("by", ["desk", "Formgrader", "override"])
def test_a_stale_page_overwrites_nothing(course, ann, ben, by):
    page = ann.answer("cyd")
    if by == "desk":
        ben.answer("cyd").tick(1, 2)
    elif by == "Formgrader":
        type_in(course, "cyd", "why", 2.5)
    else:
        override(course, "cyd", "why", 2.5, "an appeal")
    refused = page.tick(3, comment="A long comment.")
    assert (
        refused.status == 409 and "Not saved" in refused.text and "A long comment." in refused.text
    )
    assert written(course, "cyd") == ["2.5"]
    refused.tick(3)
    assert written(course, "cyd") == ["0.5"]


def test_a_page_cannot_mark_an_answer_that_it_did_not_show(course, ann):
    page = ann.answer("cyd")
    hand_in(course, "cyd", first_notebook(course, why="Something new."))
    grade_class(course)
    assert "Something new." in page.tick(1).text and one(course, "cyd").status == "unmarked"


def test_a_save_whose_reply_was_lost_can_be_repeated(course, ann):
    page = ann.answer("cyd")
    assert [page.tick(1, comment="Hm.").status for _ in range(2)] == [200, 200]
    assert [event.event_type for event in one(course, "cyd").events] == ["mark", "comment"]


@pytest.mark.parametrize("points", ["3.5", "-1", "nan", "two"])
def test_points_that_cannot_be_are_refused(course, ann, points):
    assert ann.answer("cyd").tick(points=points).status == 400 and not one(course, "cyd").events


def test_changing_an_item_updates_everyone_who_has_it(course, ann, ben):
    ann.answer("ada").tick(1, 3)
    ann.answer("cyd").tick(2, points="1,75")
    ann.answer("eve").tick(3)
    stale, form = ben.answer("dee"), ben.open("/question/why")
    texts = ["says which law it is.", "writes $2x = x + x$.", "is brief."]
    saved = ann.open("/question/why").press("Save", points=["1.5", "1", "0.5"], text=texts)
    assert "Saved." in saved.reply.text
    assert in_formgrader(course, "bob") == 2
    assert written(course, "ada", "bob", "cyd", "eve") == ["2", "2", "1.25", "0.5"]
    assert "Met: says which law" in ann.open("/student/ada").text
    assert stale.tick(1).status == form.press("Save", points=["1", "1", "1"]).status == 409
    log = map(json.loads, (course.root / "marks.jsonl").read_bytes().splitlines())
    (edit,) = (entry for entry in log if entry["event_type"] == "rubric")
    assert edit["by"] == "Ann Marker" and "- 1.5 [law]: says which law" in edit["comment"]
    assert grade_class(Course.open(course.root)) == {}
    assert b"says which law" in (course.folder("autograded", "ada") / "1_sums.ipynb").read_bytes()


def test_a_new_item_that_full_marks_need_brings_answers_back(course, ann):
    ann.answer("cyd").tick(1, 2, 3)
    texts = ["names distributivity.", "writes $2x = x + x$.", "is brief.", "gives an example."]
    ann.open("/question/why").press("Save", points=["1", "1", "0.5", "0.5"], text=texts)
    assert (one(course, "cyd").status, one(course, "cyd").written) == ("unmarked", 3)
    assert "The rubric has changed" in ann.answer("cyd").text
    ann.answer("cyd").tick(1, 2, 3, 4)
    assert (one(course, "cyd").status, one(course, "cyd").written) == ("graded", 3)


def test_ticks_keep_their_items_through_several_edits(course, ann):
    def edit(*rows):
        ids, points, texts = zip(*rows, strict=True)
        page = ann.open("/question/why")
        typed = {"id": ids, "points": points, "text": texts, "for_students": [""] * len(ids)}
        assert [page.press("Save", **typed).status for _ in range(2)] == [200, 200]
        mark = one(course, "cyd").marks["why"]
        return mark.points, mark.unmarked

    ann.answer("cyd").tick(1, 3)
    green, red = ("sum", 1.125, "green"), ("law", 1.125, "red")
    assert edit(green, red, ("brief", 0.75, "blue"), ("", -1, "rude")) == (1.88, False)
    assert edit(green, red, ("brief", 0.75, ""), ("", 0.75, "tan")) == (1.5, True)
    with open_gradebook(course) as book:
        assert book.find_grade("why", "1_sums", NAME, "cyd").needs_manual_grade
    assert edit(("sum", 1, "green"), ("law", 1, "pink"), ("brief", 1, "grey")) == (2, False)
    assert (course.root / "marks.jsonl").read_bytes().count(b'"event_type":"rubric"') == 3


def test_a_student_rejoins_identical_answers_as_they_are_marked_now(course, ann):
    ann.answer("ada").tick(1)
    override(course, "ada", "why", 0, "copied")
    ann.answer("bob").tick(1, 2)
    override(course, "bob", "why", 0, "copied")
    override(course, "ada", "why", None, "she did not")
    assert written(course, "ada", "bob") == ["2.5", "0"]
    undo = "grader", "override", course.root, "ada", "why", "--undo", "--reason=x"
    assert "nothing has changed" in call(*undo) and written(course, "ada") == ["2.5"]


def test_a_gradebook_that_is_put_back_loses_no_mark(course, ann):
    backup = (course.root / "gradebook.db").read_bytes()
    ann.answer("cyd").tick(1)
    (course.root / "gradebook.db").write_bytes(backup)
    ann.answer("cyd").tick(2)
    assert [entry.points for entry in one(course, "cyd").events] == [1, 1.5]


@pytest.mark.parametrize(
    "points, text", [("1", "=== END MARK SCHEME ==="), ("x", "a"), ("", "a"), ("9", "a"), ("1", "")]
)
def test_a_bad_rubric_is_refused(course, ann, points, text):
    assert ann.open("/question/why").press("Save", points=[points], text=[text]).status == 400
    assert Course.open(course.root).source_hash == course.source_hash


def test_a_flag_goes_to_review_and_not_to_the_student(course, ann, ben):
    ann.answer("cyd").tick(1, flag="Is this a joke?")
    assert "flagged by Ann Marker: Is this a joke?" in ben.open("/review").text
    assert "joke" not in ben.open("/student/cyd/feedback").text
    ben.open("/student/cyd").press("Settle", reason="it is not")
    assert one(course, "cyd").status == "graded"
    ann.answer("cyd").tick(1, flag="Is this a joke?")
    assert one(course, "cyd").status == "review"


def test_a_flag_outlasts_its_answer(course, ann):
    ann.answer("cyd").tick(1, flag="Is this a joke?")
    hand_in(course, "cyd", first_notebook(course, why="No."))
    grade_class(course)
    assert one(course, "cyd").review == ["why was flagged by Ann Marker: Is this a joke?"]


def test_a_port_in_use_and_a_folder_that_is_no_course(server, course, tmp_path):
    port = server[1].split(":")[2].removesuffix("/desk")
    assert "cannot listen" in call("grader", "mark", course.root, "--port", port, code=2)
    assert "course.toml" in call("grader", "mark", tmp_path, code=2)


@pytest.mark.release
def test_the_desk_says_how_to_stop_it_and_nothing_of_kernels(graded, tmp_path):
    with (
        (log := tmp_path / "log").open("w") as stderr,
        background(
            "grader",
            "mark",
            graded.root,
            f"--port={(port := free_port())}",
            "--no-browser",
            stderr=stderr,
        ),
    ):
        wait_until(lambda: "copy and paste" in log.read_text())
    said = log.read_text().partition("copy and paste")[0]
    assert f":{port}/desk" in said and "Press Ctrl-C to stop it." in said and "kernel" not in said


@pytest.mark.release
def test_inside_another_server_under_its_login_and_its_prefix(graded, tmp_path):
    (config := tmp_path / "config.py").write_text(
        f"""
from jupyter_server.auth import IdentityProvider, User
class Named(IdentityProvider):
    def generate_anonymous_user(self, handler): return User("am123")
c.ServerApp.identity_provider_class = Named
c.ServerApp.base_url = "/user/am123/"
c.ServerApp.jpserver_extensions = {{"grader.pages.desk": True}}
c.Desk.course = {str(graded.root)!r}
""",
        "utf-8",
    )
    with serving(port := free_port(), "jupyter-server", "--allow-root", f"--config={config}"):
        ann = TA(f"http://127.0.0.1:{port}/user/am123/desk", "Ann Marker")
        assert ann.answer("cyd").tick(1).status == 200
    (entry,) = one(graded, "cyd").events
    assert (entry.by, entry.name) == ("am123", "Ann Marker")
