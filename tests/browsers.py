"""Sitting at the desk in Chromium, through Playwright, and in Firefox, through its own protocol."""

import contextlib
import json
import shutil
import socket

from helpers import background, free_port, is_listening, wait_until
from playwright.sync_api import expect

from grader.scores.answer_groups import student_token

expect.set_options(timeout=45_000)


def sit_down(browser, port, name, starts=True):
    page = browser.new_context().new_page()
    page.goto(f"http://127.0.0.1:{port}/desk?token=test")
    expect(page.locator("[name=name]")).to_be_focused()
    page.keyboard.type(f"{name}\n")
    expect(page.get_by_role("heading", name="Written questions")).to_be_visible()
    if starts:
        expect(page.get_by_role("link", name="Mark", exact=True).first).to_be_focused()
        press(page, "Enter")
    return page


def press(page, *keys):
    """The last key leads to another page."""
    before = page.url
    for key in keys:
        page.keyboard.press(key)
    arrive(page, before)


def arrive(page, before):
    page.wait_for_url(lambda url: url != before and "tab=" not in url)
    expect(page.locator("main:not([aria-busy=true])")).to_be_visible()


def whose(page, course):
    return next(s for s in course.students() if student_token(s) in page.url)


def firefox_program():
    return shutil.which("firefox") or shutil.which("firefox-esr")


class Firefox:
    """A client of Marionette, with the few methods of Playwright's page that a test needs.

    Playwright drives only its own build of Firefox.
    """

    _KEYS = {"Enter": "\ue006", "ArrowLeft": "\ue012", "ArrowRight": "\ue014"}

    def __init__(self, stream):
        self.stream, self.keyboard = stream, self
        self._read()
        self._send("NewSession")

    def _read(self):
        length = b"".join(iter(lambda: self.stream.read(1), b":"))
        return json.loads(self.stream.read(int(length)))

    def _send(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        assert not error, error
        return result.get("value")

    def goto(self, url):
        self._send("Navigate", url=url)

    def evaluate(self, expression):
        return self._send("ExecuteScript", script=f"return {expression}", args=[])

    def press(self, key):
        steps = [{"type": way, "value": self._KEYS.get(key, key)} for way in ("keyDown", "keyUp")]
        self._send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": steps}])


@contextlib.contextmanager
def firefox(profile):
    (profile / "user.js").write_text(
        f'user_pref("marionette.port", {(port := free_port())});', "utf-8"
    )
    with background(firefox_program(), "--headless", "--marionette", "--profile", profile):
        wait_until(lambda: is_listening(port))
        with socket.create_connection(("127.0.0.1", port), 60) as connection:
            yield Firefox(connection.makefile("rwb"))
