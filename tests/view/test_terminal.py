import io
import json
import os
import re
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console
from rich.segment import Segment

from loopengine import Picture, Rect, RunError, Text
from loopengine.loop.game_loop import GameLoop, PanelEntry
from loopengine.view.half_blocks import HalfBlockRenderer
from loopengine.view.terminal import Terminal
from loopengine.view.terminal_input import TerminalKeyboard, cbreak_input, key_names
from loopengine.view.viewer import Viewer


def test_a_character_shows_two_pixels():
    picture = Picture(2, 2, (Rect(0.5, 1.5, 1, 1, (255, 0, 0)),), background=(0, 0, 255))
    [[first, second]] = HalfBlockRenderer("truecolor").rows(picture, 2, 1)
    assert (first.text, first.style.color.triplet, first.style.bgcolor.triplet) == (
        "▀",
        (255, 0, 0),
        (0, 0, 255),
    )
    assert (second.text, second.style.bgcolor.triplet) == (" ", (0, 0, 255))


def test_without_colour_shapes_are_characters_and_text_is_text():
    picture = Picture(8, 4, (Rect(1, 3, 2, 2), Text(4, 1, "a\x1b界", 1, align="left")))
    assert [row[0].text for row in HalfBlockRenderer(None).rows(picture, 8, 2)] == ["##      ", "    a 界"]


@given(st.text(st.sampled_from("a界\u0301é "), max_size=12), st.sampled_from([None, "256"]))
def test_a_row_is_as_wide_as_the_screen_in_any_script(text, colors):
    [row] = HalfBlockRenderer(colors).rows(Picture(9, 2, (Text(4, 1, text, 1),)), 9, 1)
    assert Segment.get_line_length(row) == 9


def test_text_in_a_named_colour_is_a_clear_error():
    with pytest.raises(RunError, match="cannot draw in 'white'"):
        HalfBlockRenderer(None).rows(Picture(4, 4, (Text(2, 2, "a", 1, "white"),)), 4, 2)


def test_text_does_not_overwrite_other_text():
    picture = Picture(4, 4, (Text(2, 3.5, "left", 1), Text(2, 2.5, "10", 1)))
    assert [row[0].text for row in HalfBlockRenderer(None).rows(picture, 4, 2)] == ["left", " 10 "]


def test_a_still_screen_is_rewritten_a_row_at_a_time_and_users_text_is_no_command(slider):
    slider.entries = [PanelEntry("[bold]a\x1b]0;title\x07", "ready")]
    console = Console(
        file=io.StringIO(),
        force_terminal=True,
        legacy_windows=False,
        width=80,
        height=24,
        _environ={"TERM": "xterm"},
    )
    with console.screen():
        terminal, viewer = Terminal(console, None), Viewer(GameLoop(slider))
        terminal.present(viewer)
        first = console.file.getvalue()
        for _ in range(int(terminal.frame_rate)):
            terminal.present(viewer)
        rewritten = re.findall(r"\x1b\[(\d+);1H", console.file.getvalue().removeprefix(first))
    assert sorted(map(int, rewritten)) == list(range(1, 25))
    assert "[bold]a ]0;title" in first


def test_escape_sequences_become_key_names():
    assert key_names("W \x1b[A\x1bOD\x1b[6~\x1b[15~\x1bx\t[\x1b") == [
        *("w", "space", "up", "left", "pagedown", "tab", "[", "escape")
    ]


def test_the_arrows_of_a_windows_console_are_read_whole(monkeypatch):
    waiting = [b"\xe0", b"P", b"a", b"\x00", b"H"]
    console = SimpleNamespace(kbhit=lambda: len(waiting), getch=lambda: waiting.pop(0))
    monkeypatch.setitem(sys.modules, "msvcrt", console)
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(sys, "platform", "win32")
    with cbreak_input() as read:
        assert key_names(read()) == ["down", "a", "up"]


@given(st.text())
def test_any_input_gives_only_names(typed):
    assert all(re.fullmatch(r"[!-~]|[a-z]+", name) for name in key_names(typed))


def test_a_key_is_held_while_it_repeats():
    typed, times = iter(["w", "w", "", ""]), iter([0, 0.05, 0.1, 0.2])
    keys = TerminalKeyboard(lambda: next(typed), lambda: next(times))
    assert [keys.poll() for _ in range(4)] == [[("w", True)], [("w", True)], [], [("w", False)]]


@pytest.mark.skipif(sys.platform != "linux", reason="it needs a pseudo-terminal")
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
            os.write(ours, b"\x13p")  # Ctrl-S must not stop the output.
            eventually(lambda: b"paused" in seen)
            assert termios.tcgetattr(theirs)[-1][termios.VSUSP] == b"\0"
            os.write(ours, b"2p")
            eventually(lambda: b"bot-perfect" in seen)
            os.write(ours, b"q")
            report = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert report["brains"]["right"]["brain"] == "bot-perfect"
    assert termios.tcgetattr(theirs) == before
    eventually(lambda: b"\x1b[?1049l" in seen)
    os.close(ours)
    os.close(theirs)
