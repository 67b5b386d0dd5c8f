import json
import os
import re
import shutil
import signal
import subprocess
import sys

import pytest

_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
_PHONE = {
    "viewport": {"width": 390, "height": 760},
    "device_scale_factor": 2,
    "is_mobile": True,
    "has_touch": True,
}


@pytest.fixture(scope="package")
def browser():
    """One Chromium for this folder. Playwright keeps an event loop running, which other tests must not meet."""
    program = shutil.which("chromium") or pytest.skip("the page tests need chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=program, args=_FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def open_page(browser):
    """Opens a URL as a new visitor, after the script `first`. Any error on a page fails the test."""
    contexts, errors = [], []

    def open_(url, phone=False, first=None):
        contexts.append(
            browser.new_context(**(_PHONE if phone else {"viewport": {"width": 1280, "height": 720}}))
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda said: "Content Security Policy" in said.text and errors.append(said.text))
        if first:
            page.add_init_script(first)
        page.goto(url)
        return page

    yield open_
    for context in contexts:
        context.close()
    assert errors == []


class Hosted:
    """A command that prints a link, run with --json."""

    def __init__(self, arguments, folder):
        self.process = subprocess.Popen(
            [sys.executable, "-m", "loopengine", *map(str, arguments), "--json"],
            cwd=folder,
            env={**os.environ, "LOOPENGINE_TRACEBACK": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        self.said = ""
        while not (found := re.search(r"http://\S+", self.said)):
            line = self.process.stderr.readline()
            assert line, self.said
            self.said += line
        self.link = found[0]

    def report(self, stop=True):
        if stop:
            self.process.send_signal(signal.SIGTERM)
        output, errors = self.process.communicate(timeout=60)
        assert self.process.returncode == 0 and "Traceback" not in errors, errors
        return json.loads(output)


@pytest.fixture
def host(tmp_path):
    """Starts `loopengine ARGS` in `tmp_path`, and waits for its link."""
    if sys.platform == "win32":
        pytest.skip("the command is stopped by SIGTERM")
    started = []

    def start(*arguments):
        started.append(Hosted(arguments, tmp_path))
        return started[-1]

    yield start
    for one in started:
        one.process.kill()
        one.process.wait()
