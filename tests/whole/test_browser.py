"""Real JupyterLab and Formgrader, in Chromium."""

import json
import os
import re
import shutil
import zipfile
from contextlib import contextmanager

import pytest
from helpers import (
    background,
    cell,
    free_port,
    grades,
    hand_in,
    is_listening,
    notebooks,
    run,
    wait_until,
)
from nbconvert import HTMLExporter
from nbformat import v4
from playwright.sync_api import expect, sync_playwright

from assignment2.diagrams import draw_tree
from assignment2.treebank import sentence
from grader.authoring.release import write_handout
from grader.course import NAME, init_course
from grader.scores.gradebook import open_gradebook
from grader.scores.override import override
from grader.scores.update import grade_class

pytestmark = [pytest.mark.slow, pytest.mark.needs("Chromium")]
expect.set_options(timeout=45_000)


@pytest.fixture
def page(tmp_path):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.set_default_timeout(45_000)
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1", "file:")), lambda r: r.abort()
        )
        yield page
        page.screenshot(path=tmp_path / "last.png")
        browser.close()


@contextmanager
def lab(folder, home):
    port = free_port()
    settings = home / "settings" / "@jupyterlab" / "notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}', "utf-8")
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    options += ["--IdentityProvider.token=test", "--LabApp.news_url="]
    env = os.environ | {"HOME": str(home), "JUPYTERLAB_SETTINGS_DIR": str(home / "settings")}
    with background("jupyter-lab", *options, cwd=folder, env=env):
        wait_until(lambda: is_listening(port))
        yield f"http://127.0.0.1:{port}"


@pytest.mark.release
def test_a_student_fails_fixes_and_steps_through(page, tmp_path):
    course = init_course(tmp_path / "course", "practice")
    zipfile.ZipFile(write_handout(course)).extractall(tmp_path)
    model = notebooks(course, "Model Answer")["3_transitions.ipynb"]

    def code(text):
        return page.locator(".jp-CodeCell", has=page.locator(".cm-content", has_text=text)).first

    def execute(text, source=None):
        code(text).locator(".cm-content").click()
        if source:
            page.keyboard.press("Control+a")
            page.keyboard.insert_text("".join(source))
        page.keyboard.press("Control+Enter")
        expect(code(text).locator(".jp-InputPrompt")).to_have_text(re.compile(r"\d"))
        return code(text).locator(".jp-OutputArea")

    with lab(tmp_path / NAME, tmp_path / "home") as url:
        page.goto(f"{url}/lab/tree/3_transitions.ipynb?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible()
        for text in ("google.colab", "TERM = ", "import transitions as check", "MY_NAME = "):
            execute(text)
        expect(execute("my_sentence = ")).to_contain_text("Your cases depend on your name")
        execute("MY_NAME = ", ['MY_NAME = "Model Answer"'])
        expect(execute("my_sentence = ").locator("img")).to_be_visible()
        execute("def apply_move")
        expect(execute("check.apply_move")).to_contain_text("apply_move: not started")
        right = "".join(cell(model, "apply_move")["source"])
        execute("def apply_move", right.replace("LEFT", "RIGHT"))
        expect(output := execute("check.apply_move")).to_contain_text(
            "The wrong word leaves the stack"
        )
        expect(output).not_to_contain_text("Traceback")
        execute("def apply_move", right)
        expect(execute("check.apply_move")).to_contain_text("✓ apply_move")
        for listed, where, why in [
            ("SHIFT, SHIFT, LEFT, SHIFT, RIGHT, SHIFT", 5, "without its dependent “bread”"),
            ("SHIFT, LEFT, SHIFT", 2, "illegal"),
        ]:
            execute("def moves_by_hand", [f"def moves_by_hand(): return [{listed}]"])
            step = (viewer := execute("replay(my_")).locator(".parse-step:visible")
            viewer.get_by_role("button", name=f"it goes wrong at move {where}").click()
            expect(step).to_contain_text(why)
            viewer.get_by_role("slider").focus()
            page.keyboard.press("Home")
            expect(step).to_contain_text("move 1 of")
            for key in ["ArrowUp", "ArrowDown", "ArrowRight", "ArrowLeft"] + ["ArrowRight"] * (
                where - 1
            ):
                page.keyboard.press(key)
            expect(step).to_contain_text(why)
            expect(viewer.get_by_role("slider")).to_be_focused()
        viewer.get_by_text("the gold tree", exact=True).click()
        expect(viewer.locator("details img")).to_be_visible()
        page.screenshot(path=tmp_path / "illegal.png")
        execute("def moves_by_hand", cell(model, "moves_by_hand")["source"])
        viewer = execute("replay(my_")
        for _ in range(2):
            viewer.get_by_role("button", name="next").click()
        expect(viewer.locator(".parse-step:visible")).to_contain_text("move 3 of 10LEFT")
        page.get_by_role("menuitem", name="File").click()
        page.get_by_role("menuitem", name="Save Notebook Ctrl+S").click()
        path = tmp_path / NAME / "3_transitions.ipynb"
        wait_until(lambda: page.wait_for_timeout(100) or b"parse-viewer" in path.read_bytes(), 30)

    run("jupyter-nbconvert", "--to", "html", path)
    page.goto(path.with_suffix(".html").as_uri())
    page.get_by_role("slider").fill("10")
    expect(page.locator(".parse-step:visible")).to_contain_text("the parse is finished")


@pytest.mark.release
def test_a_long_tree_scrolls(page, tmp_path):
    tree = draw_tree(sentence("word " * 60, [0, *range(1, 60)]))
    cells = [v4.new_code_cell(outputs=[v4.new_output("display_data", {"text/html": tree})])]
    (tmp_path / "long.html").write_text(
        HTMLExporter().from_notebook_node(v4.new_notebook(cells=cells))[0], "utf-8"
    )
    page.goto((tmp_path / "long.html").as_uri())
    sizes = "(img) => [img.width == img.naturalWidth, img.parentNode.scrollWidth > innerWidth]"
    assert page.get_by_alt_text("Arc diagram").evaluate(sizes) == [True, True]


@pytest.mark.release
def test_a_ta_marks_written_answers(page, course, tmp_path):
    answer = "Because <img src=x onerror=\"document.title='run'\"> it distributes."
    hand_in(course, "ada", notebooks(course, why=answer))
    grade_class(course)
    with open_gradebook(course) as book:
        ids = [
            book.find_submission_notebook(name, NAME, "ada").id for name in ("1_sums", "3_extra")
        ]

    def type_in(selector, text):
        page.wait_for_load_state("networkidle")
        with page.expect_response(lambda response: response.request.method == "PUT") as saved:
            page.fill(selector, text)
            page.locator(selector).blur()
        assert text in json.dumps(saved.value.json())

    with lab(course.root, tmp_path / "home") as url:
        page.goto(f"{url}/lab?token=test")
        page.get_by_role("menuitem", name="Nbgrader").click()
        page.get_by_role("menuitem", name="Formgrader").click()
        formgrader = page.frame_locator("iframe")
        for link in ("Manual Grading", NAME, "1_sums", "Submission #1"):
            formgrader.get_by_role("link", name=link, exact=True).click()
        expect(formgrader.get_by_text("names distributivity")).to_be_visible()
        page.goto(f"{url}/formgrader/submissions/{ids[0]}/")
        expect(page.get_by_text("onerror")).to_be_visible()
        type_in("#why", "2.5")
        type_in("#why-comment", "Say which law.")
        assert page.title() != "run"
        override(course, "ada", "why", 1, "at the desk, while this page is open")
        page.fill("#why", "3")
        page.locator("#why").blur()
        warning = """[...document.querySelectorAll(".glyphicon-refresh")]
            .some((icon) => getComputedStyle(icon, "::after").visibility == "visible")"""
        page.wait_for_function(warning)
        assert override(course, "ada", "why", None, "it was a test").written == 2.5
        page.goto(f"{url}/formgrader/submissions/{ids[1]}/")
        expect(page.locator(".full-credit:visible")).to_have_count(0)
        type_in("#opinion_extra_credit", "1")
    row = grades(course)["ada"]
    assert [row[c] for c in ("status", "written", "bonus", "score")] == [
        "graded",
        "2.5",
        "3",
        "22.5",
    ]
    run("grader", "feedback", course.root)
    page.goto((course.folder("feedback", "ada") / "1_sums.html").as_uri())
    expect(page.get_by_text("Say which law.")).to_be_visible()
