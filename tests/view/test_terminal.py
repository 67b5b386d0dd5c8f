import io
import json
import os
import re
import subprocess
import sys
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

from loopengine import InputError, Picture, Rect, RunError, Text
from loopengine.loop.playback import PanelEntry, Playback
from loopengine.view.cells import Cells
from loopengine.view.showing import choose_view
from loopengine.view.terminal import Terminal
from loopengine.view.typed import TypedKeys, key_names
from loopengine.view.viewer import Viewer

NO_DISPLAY = {"DISPLAY": "", "ARCADE_HEADLESS": ""}
linux = pytest.mark.skipif(sys.platform != "linux", reason="only there can a program lack a display")


def test_a_character_shows_two_pixels():
    picture = Picture(2, 2, (Rect(0.5, 1.5, 1, 1, (255, 0, 0)),), background=(0, 0, 255))
    [[first, second]] = Cells("truecolor").rows(picture, 2, 1)
    assert (first.text, first.style.color.triplet, first.style.bgcolor.triplet) == (
        "▀",
        (255, 0, 0),
        (0, 0, 255),
    )
    assert (second.text, second.style.bgcolor.triplet) == (" ", (0, 0, 255))


def test_without_colour_shapes_are_characters_and_text_is_text():
    picture = Picture(8, 4, (Rect(1, 3, 2, 2), Text(4, 1, "a\x1b界", 1, align="left")))
    assert [row[0].text for row in Cells(None).rows(picture, 8, 2)] == ["##      ", "    a ? "]


def test_text_in_a_named_colour_is_a_clear_error():
    with pytest.raises(RunError, match="cannot draw in 'white'"):
        Cells(None).rows(Picture(4, 4, (Text(2, 2, "a", 1, "white"),)), 4, 2)


def test_text_does_not_overwrite_other_text():
    picture = Picture(4, 4, (Text(2, 3.5, "left", 1), Text(2, 2.5, "10", 1)))
    assert [row[0].text for row in Cells(None).rows(picture, 4, 2)] == ["left", " 10 "]


def test_only_changed_rows_are_written_and_users_text_is_no_command(slider):
    slider.entries = [PanelEntry("[bold]a\x1b]0;title\x07", "ready")]
    console = Console(
        file=io.StringIO(), force_terminal=True, width=80, height=24, _environ={"TERM": "xterm"}
    )
    with console.screen():
        terminal, viewer = Terminal(console, None, now=lambda: 1.0), Viewer(Playback(slider))
        terminal.present(viewer)
        first = console.file.getvalue()
        terminal.present(viewer)
        assert console.file.getvalue() == first
    assert "[bold]a ]0;title" in first


def test_escape_sequences_become_key_names():
    assert key_names("W \x1b[A\x1bOD\x1b[6~\x1b[15~\t[\x1b") == [
        *("w", "space", "up", "left", "pagedown", "tab", "[", "escape")
    ]


@given(st.text())
def test_any_input_gives_only_names(typed):
    assert all(re.fullmatch(r"[!-~]|[a-z]+", name) for name in key_names(typed))


def test_a_key_is_held_while_it_repeats():
    typed, times = iter(["w", "w", "", ""]), iter([0, 0.05, 0.1, 0.2])
    keys = TypedKeys(lambda: next(typed), lambda: next(times))
    assert [keys.poll() for _ in range(4)] == [[("w", True)], [("w", True)], [], [("w", False)]]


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


@linux
def test_keys_typed_at_a_terminal_steer_the_run_and_the_terminal_is_left_as_it_was(eventually):
    import termios

    ours, theirs = os.openpty()
    before, seen = termios.tcgetattr(theirs), bytearray()

    def read():
        while b"\x1b[?1049l" not in seen:
            seen.extend(os.read(ours, 65536))

    threading.Thread(target=read, daemon=True).start()
    command = [
        sys.executable,
        "-m",
        "loopengine",
        "run",
        "pong",
        "--view",
        "terminal",
        "--json",
        "--seconds",
        "120",
    ]
    env = {**os.environ, "TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30"}
    with subprocess.Popen(command, stdin=theirs, stderr=theirs, stdout=subprocess.PIPE, env=env) as process:
        try:
            eventually(lambda: b"p pause" in seen)
            os.write(ours, b"p")
            eventually(lambda: b"paused" in seen)
            os.write(ours, b"2q")
            report = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert report["brains"]["right"]["brain"] == "bot-perfect"
    assert termios.tcgetattr(theirs) == before
    eventually(lambda: b"\x1b[?1049l" in seen)
    os.close(ours)
    os.close(theirs)
