"""What TAs do at the desk, in a real browser: scans, reloads, double clicks and two tabs."""

import shutil

import pytest
from browsers import arrive, firefox, press, sit_down, whose
from helpers import call, free_port, grades, hand_in, one, picture, scan, wait_until
from marking import confirm, first_notebook, put_back, serving
from playwright.sync_api import expect

from grader.course import Course
from grader.scores.answer_groups import student_token
from grader.scores.update import grade_class

pytestmark = [pytest.mark.slow, pytest.mark.needs("Chromium"), pytest.mark.xdist_group("habits")]
RED, GREEN, BLUE = [1, 0, 0], [0, 1, 0], [0, 0, 1]
#: The colour in the middle of the page that is on show, and whether that is wider than high.
ON_SHOW = """(() => {
    const image = document.querySelector("#scan[open] img");
    if (!image?.naturalWidth || !image.complete) return null;
    const drawing = document.createElement("canvas").getContext("2d");
    drawing.drawImage(image, 0, 0, 9, 9);
    const colour = [...drawing.getImageData(4, 4, 1, 1).data].slice(0, 3);
    return [colour.map((part) => Math.round(part / 255)), image.width > image.height];
})()"""


@pytest.fixture(scope="module")
def server(graded_once, tmp_path_factory):
    folder = tmp_path_factory.mktemp("habits")
    course = Course.open(shutil.copytree(graded_once.root, folder / "template"))
    scans = {"answers.pdf": scan("lime", "blue"), "IMG_7.jpg": picture("red", (30, 40), "JPEG")}
    hand_in(course, "pam", first_notebook(course, why="") | scans)
    grade_class(course)
    root = shutil.copytree(course.root, folder / "course")
    with serving(port := free_port(), "grader", "mark", root):
        yield course.root, root, port


@pytest.fixture
def course(server):
    return put_back(*server[:2])


@pytest.fixture
def desk(server):
    return f"http://127.0.0.1:{server[2]}/desk"


@pytest.fixture
def ann(browser, server, course):
    return sit_down(browser, server[2], "Ann", starts=False)


@pytest.fixture
def ben(browser, server, course):
    return sit_down(browser, server[2], "Ben", starts=False)


def open_answer(page, desk, student, question="why"):
    page.goto(f"{desk}/question/{question}/{student_token(student)}")


def type_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def mark_a_scan(page, desk, course):
    def shows(colour, is_wide=False):
        wait_until(lambda: page.evaluate(ON_SHOW) == [colour, is_wide], 30)

    open_answer(page, desk, "pam")
    shows(RED)
    for key, colour in [("ArrowRight", GREEN), ("ArrowRight", BLUE), ("ArrowLeft", GREEN)]:
        type_keys(page, key)
        shows(colour)
    type_keys(page, "t")
    shows(GREEN, is_wide=True)
    box = "document.querySelector('{}').getBoundingClientRect()".format
    assert page.evaluate(f"{box('#scan img')}.right < {box('#marking')}.left")
    type_keys(page, "2", "Enter")
    wait_until(lambda: one(course, "pam").written == 1.5, 30)
    assert one(course, "pam").status == "unmarked"  # the other blank is not zeroed unseen
    open_answer(page, desk, "pam", "opinion")
    shows(GREEN)
    type_keys(page, "0", "Enter")
    wait_until(lambda: one(course, "pam").status == "graded", 30)


def test_a_scan_is_drawn_beside_the_rubric_and_the_next_question_opens_on_its_page(
    course, desk, ann
):
    mark_a_scan(ann, desk, course)


@pytest.mark.release
@pytest.mark.needs("Firefox")
def test_and_in_firefox(course, desk, tmp_path):
    with firefox(tmp_path) as page:
        page.goto(f"{desk}?token=test")
        wait_until(lambda: page.evaluate("document.activeElement.name") == "name", 30)
        type_keys(page, *"Ann", "Enter")
        wait_until(lambda: page.evaluate("document.title") == "Marking desk", 30)
        mark_a_scan(page, desk, course)


def test_a_tick_is_a_draft_until_enter_whether_it_is_left_reloaded_or_skipped(
    course, desk, ann, ben
):
    ann.goto(f"{desk}/question/why/next")
    student = whose(ann, course)
    type_keys(ann, "1", "c", *"Hm", "Escape")
    wait_until(lambda: ann.evaluate("!isDirty && !saving"))
    assert (grades(course)[student]["written"], one(course, student).events) == ("0", [])
    assert one(course, student).marks["why"].unmarked
    ann.reload()
    expect(ann.locator("[name=item]").first).to_be_checked()
    expect(ann.locator("#comment")).to_have_value("Hm")
    press(ann, "s")
    assert one(course, student).events == []
    ben.goto(f"{desk}/question/why/next")
    assert whose(ben, course) == student
    press(ben, "1", "2", "3", "Enter")
    assert len(one(course, student).events) == 1  # and not one for each tick


def test_two_tabs_get_different_answers_and_a_closed_tab_frees_its_own(course, desk, ann):
    tabs = [ann, ann.context.new_page()]
    for tab in tabs:
        tab.goto(f"{desk}/question/why/next")
    assert whose(tabs[0], course) != whose(tabs[1], course)
    left = whose(tabs[1], course)
    tabs[1].goto("about:blank")
    press(ann, "s")
    assert whose(ann, course) == left


def test_answers_that_a_ta_has_left_open_are_named_and_can_be_taken_over(course, desk, ann, ben):
    ben.goto(f"{desk}/question/why/next")
    ann.goto(f"{desk}/question/why/next")
    while ann.locator("#marking").count():
        press(ann, "a", "Enter")
    expect(ann.locator("main")).to_contain_text("Ben has")
    before = ann.url
    ann.get_by_role("button", name="Take over").click()
    arrive(ann, before)
    assert whose(ann, course) == whose(ben, course)


def test_a_double_click_saves_once_and_says_so(course, desk, ann):
    ann.goto(f"{desk}/student/cyd")
    form = ann.locator("[data-name=total]")
    form.locator("[name=points]").fill("12")
    form.locator("[name=reason]").fill("marked on paper")
    form.locator("button").dblclick(delay=30)
    expect(ann.get_by_role("status")).to_have_text("Saved.")
    assert ann.get_by_role("alert").count() == 0 and len(one(course, "cyd").events) == 1
    open_answer(ann, desk, "ada")
    type_keys(ann, "1")
    ann.get_by_role("button", name="Confirm").dblclick()
    wait_until(lambda: one(course).events)
    assert len(one(course).events) == 1 and ann.get_by_role("alert").count() == 0


def test_a_comment_outlasts_another_tas_mark_and_the_saving_of_another_form(course, desk, ann, ben):
    ann.goto(f"{desk}/student/cyd")
    for exercise in ("mean", "double", "why"):
        ann.locator(f"#{exercise} summary").click()
        ann.locator(f"#{exercise} textarea").fill(f"On {exercise}.")
    open_answer(ben, desk, "cyd")
    press(ben, "1", "Enter")
    ann.locator("#why").get_by_role("button", name="Save").click()
    expect(ann.get_by_role("alert")).to_contain_text("has changed since you saw it")
    ann.locator("#mean [name=points]").fill("4")
    ann.locator("#mean [name=reason]").fill("a loop")
    for exercise in ("mean", "double", "why"):
        expect(ann.locator(f"#{exercise} textarea")).to_have_value(f"On {exercise}.")
        with ann.expect_navigation():
            ann.locator(f"#{exercise}").get_by_role("button", name="Save").click()
    marks = one(course, "cyd").marks
    assert [(marks[e].points, marks[e].comment) for e in ("mean", "double", "why")] == [
        (4, "On mean."),
        (2, "On double."),
        (1, "On why."),
    ]


def test_a_regrade_on_the_rubric_needs_a_reason_and_can_be_taken_back(course, desk, ann):
    confirm(course, "ada", "law")
    ann.goto(f"{desk}/student/ada")
    ann.locator("#why summary").click()
    ann.get_by_role("link", name="Regrade it on the rubric").click()
    expect(ann.locator("#reason")).to_be_visible()
    type_keys(ann, "2", "Enter")
    expect(ann.get_by_role("alert")).to_contain_text("give a reason")
    ann.locator("#keys-off button").click()
    ann.locator("#reason").fill("it is there")
    press(ann, "Enter")
    assert (one(course).written, one(course, "bob").written) == (2.5, 1)
    ann.get_by_placeholder("Why you are taking it back").fill("wrong student")
    ann.get_by_role("button", name="Take back").click()
    expect(ann.locator("main")).to_contain_text("taken back (wrong student)")
    assert one(course).written == 1


def test_the_history_credits_an_edit_of_the_rubric_to_its_own_author(course, desk, ben):
    confirm(course, "cyd", "law")
    ben.goto(f"{desk}/question/why")
    ben.get_by_label("Points of item 1").fill("0.75")
    ben.get_by_role("button", name="Save the rubric").click()
    expect(ben.get_by_role("status")).to_have_text("Saved.")
    ben.goto(f"{desk}/student/cyd")
    edit, mark = ben.locator("#decisions + table tr").all_inner_texts()
    assert "- 0.75 [law]" in edit and "Ben, 20" in edit and "Ann" not in edit
    assert "1 point (" in mark and "Ann Marker, 20" in mark and one(course, "cyd").written == 0.75


def test_a_changed_answer_has_the_old_one_and_its_mark_beside_it(course, desk, ann):
    confirm(course, "ada", "law", comment="It's short.")
    hand_in(course, "ada", first_notebook(course, why="It is $x + x$."))
    grade_class(course)
    open_answer(ann, desk, "ada")
    old = ann.locator("#earlier")
    for words in ("1 of 3 from Ann Marker", "“It's short.”", "It distributes.", "Met: names distr"):
        expect(old).to_contain_text(words)
    new = ann.locator("#answer .theirs").first.bounding_box()
    assert new["x"] + new["width"] < old.bounding_box()["x"]


def test_students_are_found_by_name_and_shown_by_name_and_title(course, desk, ann):
    ann.get_by_role("link", name="Students").click()
    ann.get_by_role("searchbox").fill("zELL")
    press(ann, "Enter")
    expect(ann.locator("td a")).to_have_text(["Ada Zeller (ada)"])
    ann.locator("td a").click()
    expect(ann.locator("#mean summary")).to_contain_text("The mean of a list")
    call("grader", "similar", course.root)
    ann.get_by_role("link", name="Similar work").click()
    expect(ann.get_by_role("heading", name="Similar work")).to_be_visible()


def test_two_copies_stand_side_by_side_with_their_formulas_set(course, desk, ann):
    hand_in(course, "eve", {"final.ipynb": first_notebook(course, why="$x^2$")["1_sums.ipynb"]})
    grade_class(course)
    ann.goto(f"{desk}/student/eve")
    left, right = (card.bounding_box() for card in ann.locator(".sides .card").all())
    assert left["y"] == right["y"] and ann.locator(".sides math").count() == 1
