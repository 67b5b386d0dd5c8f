import os
import shutil
import subprocess
import time

import pytest

from loopengine import InputError, Keys, Picture, Rect
from loopengine.loop.game_loop import Control, PanelEntry


class Slider:
    """A playable whose one keyed square moves a unit each tick."""

    title, tick_rate, over = "slider", 10, False

    def __init__(self):
        self.keys, self.x, self.entries = Keys(), 0, [PanelEntry("driver", "ready", ["a line"])]

    def tick(self):
        self.x += 1

    def draw(self):
        return Picture(20, 10, (Rect(self.x, 5, 2, 2, (255, 0, 0), "square"),))

    def panel(self):
        return self.entries

    def controls(self):
        return {"j": Control("jump", self._jump), "x": Control("fail", self._fail)}

    def _jump(self):
        self.x += 10

    def _fail(self):
        raise InputError("no other preset fits")


@pytest.fixture
def slider():
    return Slider()


@pytest.fixture(scope="session")
def start_xvfb():
    """Starts an X server with the given options, and gives the environment of a program that uses it."""
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("Xvfb and xdotool are not installed")
    servers = []

    def start(*options):
        command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", *options]
        servers.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        )
        return {**os.environ, "DISPLAY": f":{int(servers[-1].stdout.readline())}", "ARCADE_HEADLESS": ""}

    yield start
    for server in servers:
        server.terminate()
        server.communicate()


@pytest.fixture(scope="session")
def display(start_xvfb):
    return start_xvfb("-screen", "0", "1400x900x24")


@pytest.fixture
def eventually():
    """Waits until a function gives something true, and gives that."""

    def wait(condition, seconds=60):
        until = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < until, "it never happened"
            time.sleep(0.03)
        return found

    return wait
