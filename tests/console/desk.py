"""Works the console as a user does, with real key presses and real dropped files."""

import os
import re
import signal
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.services import TOOLS
from tests.shared import require

MARKUP = '<img src=x onerror="document.title=1"> & <b>100%</b>/#?'
DESK, PHONE = {"width": 1200, "height": 760}, {"width": 360, "height": 740}
AXE = TOOLS / "npm" / "node_modules" / "axe-core" / "axe.min.js"
MOST_TABS = 60


class Desk:
    def __init__(self, page, folder):
        self.page, self.keys, self._folder = page, page.keyboard, folder
        self.verdict, self.dialog = page.locator(".verdict"), page.get_by_role("dialog")
        self.tiles, self.rows = page.locator(".tiles li"), page.locator(".list > li:visible")
        self.news, self.outage = page.locator("#news"), page.locator("#outage")

    def new_tab(self):
        return Desk(self.page.context.new_page(), self._folder)

    def sign_in(self, server, gallery=None, at="identify", key=None):
        """With a gallery, by a key that is limited to it."""
        if gallery and not key:
            with server.client() as client:
                key = client.create_api_key(uuid.uuid4().hex[:8], "admin", galleries=[gallery]).secret
        self.page.goto(f"{server.console}#{at}")
        self.give_key(key or server.key)

    def give_key(self, key):
        expect(self.field("API key")).to_be_focused()
        self.keys.insert_text(key)  # as a key is pasted
        self.keys.press("Enter")
        expect(self.button("Sign out")).to_be_visible()

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def button(self, name):
        within = self.dialog if self.dialog.count() else self.page
        return within.get_by_role("button", name=name, exact=True)

    def type(self, label, text):
        """In place of what the field holds. In a list, that chooses the option."""
        self.field(label).focus()
        if self.field(label).evaluate("node => node.localName") == "input":
            self.keys.press("ControlOrMeta+A")
            self.keys.press("Delete")
        self.write(text)

    def write(self, text):
        """Wherever the keyboard is. A tab or a line break presses that key."""
        for part in re.split("(\t)", text):
            self.keys.press("Tab") if part == "\t" else self.keys.type(part)

    def press(self, name):
        expect(self.button(name)).to_be_enabled()
        self.button(name).press("Enter")

    def tick(self, label):
        self.field(label).press("Space")

    def follow(self, name):
        self.page.get_by_role("link", name=name, exact=True).first.press("Enter")

    def go_to(self, name):
        self.follow(name)
        expect(self.page.locator("h1")).to_have_text(name)

    def unfold(self, summary):
        self.page.locator("summary", has_text=summary).press("Enter")

    def tab_to(self, target):
        for _ in range(MOST_TABS):
            if target.evaluate("node => node === document.activeElement"):
                return
            self.keys.press("Tab")
        pytest.fail(f"the keyboard does not reach {target}")

    def saved(self, name, content):
        """`content` is a capture or bytes."""
        (folder := self._folder / uuid.uuid4().hex).mkdir()
        (folder / name).write_bytes(getattr(content, "file", content))
        return folder / name

    def drop(self, files, on=".tray"):
        """`files` has each one's name and content, or is a list of paths."""
        paths = [self.saved(*each) for each in files.items()] if isinstance(files, dict) else files
        (target := self.page.locator(on)).scroll_into_view_if_needed()
        box, browser = target.bounding_box(), self.page.context.new_cdp_session(self.page)
        data = {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            place = {"x": box["x"] + 8, "y": box["y"] + box["height"] / 2}
            browser.send("Input.dispatchDragEvent", {"type": step, "data": data, **place})
        browser.detach()
        expect(target).to_contain_text(paths[-1].name)

    def identify(self, files):
        self.drop(files)
        self.keys.press("Enter")

    @contextmanager
    def slow(self, path):
        """Gives a function that waits for a call to this path. The call is held until the block ends."""
        held, pattern = [], re.compile(path)
        self.page.route(pattern, lambda route: held.append(route), times=1)
        yield lambda: self.until(lambda: held)
        held[0].continue_()

    def until(self, condition):
        """Lets the page run meanwhile."""
        for _ in range(1200):
            if condition():
                return
            self.page.wait_for_timeout(50)
        pytest.fail("the condition never held")

    def skip_until(self, target, text, seconds=5):
        """Moves the page's clock on until the text shows. The test must have installed that clock."""
        for skips in range(1, 30):
            if text in target.text_content():
                return
            self.page.clock.fast_forward(seconds * 1000)
            self.page.wait_for_timeout(
                100 * skips
            )  # ever longer, or a slow server's replies would all time out
        pytest.fail(f"{text!r} never showed")

    def check_looks(self, name):
        """Runs axe, light on a desk and dark on a phone. CONSOLE_SCREENSHOTS names a folder for pictures."""
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(_axe())
        for size, scheme in ((PHONE, "dark"), (DESK, "light")):
            self.page.set_viewport_size(size)
            self.page.emulate_media(color_scheme=scheme)
            if folder := os.environ.get("CONSOLE_SCREENSHOTS"):
                self.page.screenshot(
                    path=Path(folder, f"{name}-{scheme}.png"), full_page=not self.dialog.count()
                )
            run = "axe.run({resultTypes: ['violations'], preload: false}).then(found => found.violations)"
            faults = [
                (rule["id"], node["html"]) for rule in self.page.evaluate(run) for node in rule["nodes"]
            ]
            assert faults == [], (name, scheme)
            assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth"), (name, scheme)


@cache
def _axe():
    require(AXE.exists(), "axe-core (run .ci/install-tools)")
    return f"() => {{ {AXE.read_text()} }}"


@contextmanager
def hung(server):
    """Its connections stay open, and nothing answers."""
    first = psutil.Process(server.process.pid)
    processes = [first, *first.children(recursive=True)]
    try:
        for each in processes:
            each.send_signal(signal.SIGSTOP)
        yield
    finally:
        for each in processes:
            each.send_signal(signal.SIGCONT)
