import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from loopengine import InputError, RunError
from loopengine.view.backends import choose_view

NO_DISPLAY = {"DISPLAY": "", "ARCADE_HEADLESS": ""}
linux = pytest.mark.skipif(sys.platform != "linux", reason="only there can a program lack a display")


@linux
def test_without_a_display_it_says_so_once_and_prints_plain_frames(cli):
    done = cli("run", "tetris", "--brain", "player=heuristic", "--ticks", 30, env=NO_DISPLAY)
    assert [line for line in done.stderr.splitlines() if "display" in line] == [
        "There is no display, so playing in the terminal."
    ]
    assert all(part in done.stdout for part in ("SCORE", "####", "30 ticks\n"))
    assert "\x1b" not in done.stdout


@linux
@pytest.mark.parametrize("name", ["", "not a display name"])
def test_asking_for_a_window_without_a_display_is_a_clear_error(cli, name):
    assert "no display" in cli("run", "pong", "--view", "window", env={"DISPLAY": name}, status=1).stderr


def test_an_unknown_view_gets_the_closest():
    with pytest.raises(InputError, match='did you mean "window"'):
        choose_view("windw")


@pytest.fixture
def macos(monkeypatch):
    """A stand-in for the window there, which takes Ctrl-C for itself as pyglet does."""

    def window(title, visible):
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        return SimpleNamespace(close=lambda: None)

    monkeypatch.setitem(sys.modules, "loopengine.view.window", SimpleNamespace(Window=window))
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.delenv("ARCADE_HEADLESS", raising=False)


def test_a_window_leaves_ctrl_c_to_the_program(macos):
    before = signal.getsignal(signal.SIGINT)
    assert choose_view(None) == "window"
    assert signal.getsignal(signal.SIGINT) is before


def test_macos_gets_no_window_from_another_thread(macos):
    with ThreadPoolExecutor() as pool, pytest.raises(RunError, match="only from the main thread"):
        pool.submit(choose_view, "window").result()
