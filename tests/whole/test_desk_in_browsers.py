"""The marking desk in real browsers."""

from itertools import combinations

import pytest
from browsers import arrive, press, sit_down, whose
from helpers import background, edit_source, free_port, grades, hand_in, one, picture
from marking import first_notebook, serving
from playwright.sync_api import expect

from grader.course import Course
from grader.pages.feedback import write_feedback
from grader.scores.answer_groups import student_token
from grader.scores.records import handed_in, load_record
from grader.scores.standings import standings
from grader.scores.store import open_store
from grader.scores.update import grade_class, save_result
from grader.submission.parsed import parse_submission

pytestmark = [pytest.mark.slow, pytest.mark.needs("Chromium"), pytest.mark.xdist_group("class")]
WORTH = {"1": 1, "2": 1.5, "3": 0.5}


def test_by_keyboard_alone(browser, graded):
    def mark(student):
        return one(graded, student).marks["why"]

    with serving(port := free_port(), "grader", "mark", graded.root):
        page = sit_down(browser, port, "Ann")
        first = whose(page, graded)
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Tick something")
        for keys in (c for n in (1, 2) for c in combinations(WORTH, n)):
            press(page, *keys, "Enter")
            assert mark(first).points == sum(map(WORTH.get, keys))
            press(page, "b")
            press(page, "u", "Enter")
            press(page, "b")
        press(page, "1", "s")
        assert mark(first).unmarked
        press(page, "b")
        expect(page.locator("main")).to_contain_text("The form has your draft")
        press(page, "p", "2", "Escape", "a", "r", "1", "Enter")
        assert mark(first).points == 3
        second = whose(page, graded)
        press(page, "a", "1", "-", "c", *"Why?", "Escape", "Enter")
        assert (mark(second).points, mark(second).comment) == (1.5, "Why?")
        third = whose(page, graded)
        press(page, "0", "r", "1", "Enter")
        assert (mark(third).points, mark(third).unmarked, mark(third).comment) == (0, False, "Why?")
        fourth = whose(page, graded)
        press(page, "p", *"2.25", "Escape", "f", "Enter")
        assert (mark(fourth).points, one(graded, fourth).status) == (2.25, "review")
        expect(page.locator("main")).to_contain_text("5 of 5 marked")

        pages = [page, sit_down(browser, port, "Ben")]
        for each in pages:
            each.goto(f"http://127.0.0.1:{port}/desk/question/why/{student_token('cyd')}")
        expect(page.locator("#answer")).to_contain_text("<UNK> word <script>")
        press(pages[1], "0", "3", "Enter")
        page.context.set_offline(True)  # or the refusal could come before Enter does
        for key in ("a", "Enter"):
            page.keyboard.press(key)
        page.context.set_offline(False)
        expect(page.get_by_role("alert")).to_contain_text("Not saved")
        for key in (*"a usual 0", "Escape", "Enter", "Tab", "Enter"):  # still typing; then "Go on"
            page.keyboard.press(key)
        expect(page.get_by_role("alert")).not_to_contain_text("keys are off")
        assert mark("cyd").points == 0.5 and page.title() == "Marking why"
        press(page, "0", "3", "Enter")
        page.goto(f"http://127.0.0.1:{port}/desk/question/why/{student_token('cyd')}")

        edit_source(graded, "1_sums", "- 0.5 [brief]: is brief.", "")
        page.reload()
        expect(page.locator("main")).to_contain_text("The rubric has changed")
        press(page, "p", "2", "Escape", "Enter")
        assert (mark("cyd").points, mark("cyd").unmarked) == (2, False)


@pytest.mark.release
def test_two_markers_while_the_class_is_graded_and_the_server_is_killed(browser, graded):
    for i in range(10):
        hand_in(graded, f"s{i}", first_notebook(graded, why=f"Reason {i}."))
    given, port, desk = {}, free_port(), ("grader", "mark", graded.root)

    def mark(page, key):
        assert (student := whose(page, graded)) not in given
        given[student] = WORTH[key]
        page.keyboard.press(key)

    with background("grader", "grade", graded.root, "--jobs=1") as grading:
        with serving(port, *desk) as server:
            pages = {key: sit_down(browser, port, f"TA {key}") for key in ("1", "2")}
            for key, page in pages.items():
                mark(page, key)
                press(page, "Enter")
            assert grading.poll() is None
            server.kill()
            server.wait()
        left = {page: page.url for page in pages.values()}
        for key, page in pages.items():
            mark(page, key)
            page.keyboard.press("Enter")
            expect(page.get_by_role("status")).to_contain_text("Not saved yet")
        with serving(port, *desk):
            for page, url in left.items():
                arrive(page, url)
            while len(given) < 14:
                for key, page in pages.items():
                    if page.locator("#marking").count():
                        mark(page, key)
                        press(page, "Enter")
                    else:
                        page.wait_for_timeout(300)
                        page.goto(f"http://127.0.0.1:{port}/desk/question/why/next")
        assert grading.wait() == 0
    rows = grades(graded)
    assert {s: float(rows[s]["written"]) for s in rows} == given | {"bob": given["ada"]}


@pytest.mark.release
def test_answers_fetched_in_advance_are_each_marked_once(browser, graded):
    result = load_record(graded, "ada").result
    with open_store(graded) as store:
        for student in (f"s{i}" for i in range(20)):
            hand_in(graded, student, first_notebook(graded, why=f"Says {student}."))
            handed, inputs = handed_in(graded, student)
            save_result(store, student, inputs, result, parse_submission(graded.assignment, handed))
    given, early = {}, []
    with serving(port := free_port(), "grader", "mark", graded.root):
        pages = {key: sit_down(browser, port, f"TA {key}") for key in ("1", "2")}
        pages["1"].on("response", lambda r: early.append(r.status) if "on=" in r.url else None)
        for key, page in [*pages.items()] * 13:
            if page.locator("#marking").count():
                assert (student := whose(page, graded)) not in given
                given[student] = WORTH[key]
                press(page, key, "Enter")
        page.reload()
        expect(page.locator("main")).to_contain_text("25 of 25 marked.")
    assert set(early) == {200, 204}
    assert {s: float(r["written"]) for s, r in grades(graded).items()} == given | {
        "bob": given["ada"]
    }


def test_feedback_fits_a_phone_and_fetches_nothing(browser, graded):
    long = "![](wide.png)\n\n$$" + " + ".join(["x"] * 60) + "$$\n\n" + "word" * 60
    hand_in(
        graded, "ada", first_notebook(graded, why=long) | {"wide.png": picture("red", (1300, 9))}
    )
    grade_class(graded)
    write_feedback(course := Course.open(graded.root), list(standings(course)))
    page, asked = browser.new_page(viewport={"width": 390, "height": 800}), []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address := (course.folder("feedback", "ada") / "1_sums.html").as_uri())
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    assert page.evaluate("document.documentElement.scrollWidth") == 390 and asked == [address]
    assert page.evaluate("document.images[0].naturalWidth") == 1300


def test_marking_from_a_students_page_returns_to_that_student(browser, graded):
    with serving(port := free_port(), "grader", "mark", graded.root):
        page = sit_down(browser, port, "Ann")
        page.goto(f"http://127.0.0.1:{port}/desk/student/cyd")
        page.locator("#why > summary").click()
        page.locator("#why").get_by_role("link", name="Mark it on the rubric").click()
        expect(page.get_by_role("button", name="Confirm, and return to this")).to_be_visible()
        page.keyboard.press("a")
        page.keyboard.press("Enter")
        expect(page.locator("#why > summary")).to_contain_text("marked by Ann")
    assert one(graded, "cyd").marks["why"].points == 3
