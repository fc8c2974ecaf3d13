"""A real JupyterHub on loopback, set up by the manual, with Unix users that exist only for it."""

import json
import re
import secrets
import shutil
import subprocess
import sys
import zipfile
from contextlib import contextmanager

import psutil
import pytest
from helpers import (
    BIN,
    ROOT,
    cell,
    fixture_course,
    free_port,
    grades,
    is_listening,
    notebooks,
    run,
    to_bytes,
    wait_until,
)
from machines import copy_of_the_repository, environment_with, with_folders
from playwright.sync_api import expect, sync_playwright

from assignment2.running.kernel import kill
from grader.authoring.release import release
from grader.course import NAME, change_settings, init_course

pytestmark = [
    pytest.mark.release,
    pytest.mark.needs("bubblewrap", "Chromium", "git", "root", "the Hub's proxy"),
]
expect.set_options(timeout=45_000)
MANUAL = (ROOT / "docs" / "jupyterhub.md").read_text("utf-8")


def hub_environment(top, name, project):
    """One that works where the Hub sees it, in /srv."""
    folder = environment_with(top / "srv" / name, project).parent
    shutil.copytree(BIN.parent / "etc", folder / "etc")
    (folder / "share").symlink_to(BIN.parent / "share")
    for script in (BIN / name for name in ("jupyterhub-singleuser", "assignment2", "grader")):
        code = script.read_text("utf-8").partition("\n")[2]
        (folder / "bin" / script.name).write_text(f"#!/srv/{name}/bin/python\n{code}", "utf-8")
        (folder / "bin" / script.name).chmod(0o755)


class Hub:
    def __init__(self, top, course):
        self.top, self.password = top, secrets.token_hex()
        shutil.copytree("/etc", top / "etc", symlinks=True)
        for name in ("home", "tmp", "var/log"):
            (top / name).mkdir(parents=True)
        (top / "tmp").chmod(0o1777)
        own = {f"/{name}": top / name for name in ("etc", "home", "srv", "tmp", "var")}
        self.machine = with_folders(own, [sys.prefix, sys.base_prefix])
        zipfile.ZipFile(release(course)).extractall(top)
        hub_environment(top, "student-env", top / NAME)
        hub_environment(top, "staff-env", copy_of_the_repository(top / "repository"))
        self.shell(
            "root", "groupadd -f staff; useradd -mG staff tess; useradd -m ada; useradd -m bob"
        )
        self.shell("root", re.search(r"```sh\n(.*?)```", MANUAL, re.S)[1])
        for name, code in re.findall(r"`(\S+\.py)`:\n\n```python\n(.*?)```", MANUAL, re.S):
            with (top / "srv" / name.removeprefix("/srv/")).open("a", encoding="utf-8") as file:
                file.write(code)

    def shell(self, user, commands, code=0):
        become = "setpriv", "--reset-env", f"--reuid={user}", f"--regid={user}", "--init-groups"
        return run(
            *self.machine,
            *become,
            "bash",
            "-ec",
            f"cd; {commands}" if user != "root" else commands,
            code=code,
            cwd="/",
        )

    @contextmanager
    def serving(self):
        self.url, port = f"http://127.0.0.1:{free_port()}", free_port()
        options = [f"--JupyterHub.bind_url={self.url}", f"--JupyterHub.hub_port={port}"]
        options += [f"--ConfigurableHTTPProxy.api_url=http://127.0.0.1:{free_port()}"]
        options += ["--JupyterHub.authenticator_class=dummy", "--Authenticator.allow_all=True"]
        options += [f"--DummyAuthenticator.password={self.password}", "--Spawner.http_timeout=120"]
        options += ["--Spawner.args=--LabApp.news_url="]
        env = {"PATH": "/usr/bin:/bin", "NODE_PATH": "/usr/share/nodejs", "LANG": "C.UTF-8"}
        command = [*self.machine, "--chdir", "/srv", BIN / "jupyterhub", *options]
        with (self.top / "hub.log").open("wb") as log:
            hub = subprocess.Popen(command, env=env, stdout=log, stderr=log, start_new_session=True)
        wait_until(lambda: hub.poll() is not None or is_listening(port))
        assert hub.poll() is None, (self.top / "hub.log").read_text("utf-8")
        try:
            yield
        finally:
            kill(psutil.Process(hub.pid).children(recursive=True))
            hub.wait()

    def log_in(self, browser, user):
        page = browser.new_context(viewport={"width": 1400, "height": 900}).new_page()
        page.set_default_timeout(60_000)
        page.route(lambda url: not url.startswith(self.url), lambda request: request.abort())
        page.goto(f"{self.url}/hub/login")
        page.get_by_label("Username").fill(user)
        page.get_by_label("Password").fill(self.password)
        page.keyboard.press("Enter")
        return page


def panel(page, name):
    page.get_by_role("menuitem", name="Nbgrader").click()
    page.get_by_role("menuitem", name=name).click()
    return page.frame_locator("iframe") if name == "Formgrader" else page


def press(formgrader, column):
    """A button in the table of assignments, and then the one that closes its report."""
    formgrader.locator(f"td.{column} a").click()
    expect(formgrader.locator(".modal-title")).to_have_text("Success")
    formgrader.get_by_role("button", name="Close").last.click()
    expect(formgrader.locator(".modal-backdrop")).to_have_count(0)


def fill_in(path, answered):
    fetched = json.loads(path.read_bytes())
    for own in fetched["cells"]:
        if own["metadata"].get("nbgrader", {}).get("solution"):
            own["source"] = cell(answered, own["id"])["source"]
    path.write_bytes(to_bytes(fetched))


def validate(page, row):
    page.get_by_role("button", name="Validate").nth(row).click()
    said = page.locator(".jp-Dialog").inner_text(timeout=900_000)
    page.locator(".jp-Dialog").get_by_role("button", name="OK").click()
    return said


def test_a_term_on_a_hub(tmp_path, request):
    root, is_real = tmp_path / "srv" / "nlp", request.config.getoption("--real-notebooks")
    course = init_course(root) if is_real else fixture_course(root)
    change_settings(root, sandbox="required")
    first = course.exercises[0]
    wrong = notebooks(course, "Bob", **{first.name: f"def {first.name}(x): return None"})
    work = {"ada": notebooks(course), "bob": wrong}
    hub = Hub(tmp_path, course)
    with hub.serving(), sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        ta, *students = pages = [hub.log_in(browser, user) for user in ("tess", *work)]
        try:
            press(formgrader := panel(ta, "Formgrader"), "release")

            for page, (user, answers) in zip(students, work.items(), strict=True):
                panel(page, "Assignment List").get_by_role("button", name="Fetch").click()
                page.get_by_role("button", name=NAME).click()
                for name, answered in answers.items():
                    fill_in(tmp_path / "home" / user / NAME / name, answered)
            for row in range(len(course.source_notebooks)):
                assert "Success! Your notebook passes" in validate(students[0], row)
            assert re.search(f"(?s)cell failed.*{first.name}", validate(students[1], 0))
            for page in students:
                page.get_by_role("button", name="Submit").click()
                expect(page.get_by_role("button", name="Fetch Feedback")).to_be_visible()

            press(formgrader, "collect")
            hub.shell("tess", "/srv/staff-env/bin/grader grade /srv/nlp")
            desk = ta.context.new_page()
            pages.append(desk)
            desk.goto(f"{hub.url}/user/tess/desk")
            desk.locator("[name=name]").fill("Tess")
            desk.keyboard.press("Enter")
            for _ in (e for e in course.exercises if e.written):
                desk.get_by_role("link", name="Mark", exact=True).first.click()
                expect(desk.locator("main:not([aria-busy=true]) [name=item]").first).to_be_visible()
                answer = desk.url
                desk.keyboard.press("a")
                desk.keyboard.press("Enter")
                desk.wait_for_url(lambda url, answer=answer: url != answer)
                desk.goto(f"{hub.url}/user/tess/desk")
            press(formgrader, "generate-feedback")
            press(formgrader, "release-feedback")

            most = sum(e.points for e in course.exercises)
            for page, user, score in zip(students, work, (most, most - first.points), strict=True):
                assert [grades(course)[user][c] for c in ("status", "notes")] == ["graded", ""]
                page.get_by_role("button", name="Fetch Feedback").click()
                expect(page.get_by_text("view feedback")).to_be_visible()
                feedback = next((tmp_path / "home" / user).rglob("feedback/*/*.html")).read_text(
                    "utf-8"
                )
                assert f"{score:g} / {course.max_score:g}" in feedback and "Tess" in feedback
        finally:
            for i, page in enumerate(pages):
                page.screenshot(path=tmp_path / f"{i}.png")

        assert students[0].request.get(f"{hub.url}/user/ada/desk").status == 404
        assert "/desk" not in students[0].request.get(f"{hub.url}/user/tess/desk").url.split("?")[0]
    # The code that reads these markers names them, and nbgrader's can lie under /tmp or /home.
    readers = "--exclude='notebooks.*' --exclude-dir=nbgrader"
    search = f"grep -rlsE {readers} 'BEGIN (SOLUTION|HIDDEN)' /srv /home /tmp || true"
    assert "/srv/nlp/source" in hub.shell("tess", search) and hub.shell("ada", search) == ""
    assert "No module named grader" in hub.shell("ada", "/srv/student-env/bin/python -m grader", 1)
    assert "Total" in hub.shell("ada", f"cd {NAME}; /srv/student-env/bin/assignment2 check")
