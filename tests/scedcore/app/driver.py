"""Starts `sced app` and a browser, for the tests, the benchmark and the manual's screenshots."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

SMALL_LAPTOP = {"width": 1280, "height": 720}
BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
#: Generous, since other tests share the cores. Nothing waits this long unless it fails.
PATIENCE_MS = 45_000
expect.set_options(timeout=PATIENCE_MS)


class App:
    """The command, as a process of its own."""

    def __init__(self, folder, *arguments, **environment):
        self.folder = Path(folder)
        self.folder.mkdir(exist_ok=True)
        self.kept, self._log = self.folder / "kept", self.folder / "errors.txt"
        command = [sys.executable, "-m", "scedcore", "app", "--keep-in", self.kept, *arguments]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *([] if "BROWSER" in environment else ["--no-browser"])],
                cwd=self.folder,
                env={name: value for name, value in os.environ.items() if "PYTEST" not in name} | environment,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        found = re.search(r"(http://127\.0\.0\.1:(\d+)/([\w-]+)/)\S*", self.process.stdout.readline())
        assert found, self.errors
        self.first_page, self.address, self.port, self.token = found[0], found[1], int(found[2]), found[3]

    @property
    def errors(self):
        return self._log.read_text()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGTERM if sys.platform == "win32" else signal.SIGINT)
        try:
            self.process.communicate(timeout=20)
        finally:
            self.process.kill()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        quiet = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
        browser = playwright.chromium.launch(executable_path=BROWSER, args=quiet)
        yield browser
        browser.close()


class User:
    """Finds things on the page by their roles and names, as a screen reader would."""

    def __init__(self, browser, address):
        self.page = browser.new_page(viewport=SMALL_LAPTOP, reduced_motion="reduce")
        self.page.set_default_timeout(PATIENCE_MS)
        self.requests, self.errors = [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", lambda message: message.type == "error" and self.errors.append(message.text))
        self.output = self.page.locator(".output")
        self.visit(address)

    def visit(self, address):
        self.page.goto(address)
        self.page.wait_for_function("window.did_handshake")

    def home(self):
        self.page.locator(".brand").click()
        expect(self.page.get_by_role("heading", name="Start with your scores")).to_be_visible()

    def press(self, name, within=None):
        (within or self.page).get_by_role("button", name=name).first.click()

    def step(self, name):
        link = self.page.get_by_role("navigation").get_by_role("link", name=name)
        link.click()
        expect(link).to_have_attribute("aria-current", "step")
        self.settled()

    def settled(self):
        expect(self.page.locator("[aria-busy=false] .output")).not_to_contain_text("One moment")

    def give(self, *files):
        self.page.locator("input[type=file]").set_input_files(files)

    def field(self, name, within=None):
        return (
            (within or self.page)
            .get_by_role("textbox", name=name, exact=True)
            .or_((within or self.page).get_by_role("combobox", name=name, exact=True))
        )

    def type(self, name, text, within=None):
        self.field(name, within).fill(text)
        expect(self.field(name, within)).to_have_value(text)  # Tells text that never arrived from text that was lost.
        self.field(name, within).blur()

    def choose(self, name, option, within=None):
        self.field(name, within).press("ArrowDown")
        self.page.get_by_role("option", name=option).first.click()
        if self.page.locator("[role=listbox][aria-multiselectable=true]").count():
            self.page.keyboard.press("Escape")
        expect(self.page.get_by_role("listbox")).to_have_count(0)

    def answer(self, name):
        self.page.get_by_role("radio", name=name).click()

    def unfold(self, title, within=None):
        (within or self.page).locator("summary", has_text=title).first.click()

    def cell(self, row, column):
        return self.page.locator(f"[row-id='{row}'] [col-id=c{column}]")

    def download(self, name, folder):
        with self.page.expect_download() as waiting:
            self.press(name)
        waiting.value.save_as(file := Path(folder, waiting.value.suggested_filename))
        return file
