"""Keyboard input from a terminal. Terminals report no release, so a key counts as held while it repeats."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator

from .viewer import KeyEvent

HELD_SECONDS = 0.08
_TOKEN = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]?|\x1bO.?|\x1b[!-~]|[\x00\xe0].|.", re.DOTALL)
"""An escape sequence, Alt with a key, a pair from a Windows console, or one character."""
_PLAIN = {" ": "space", "\t": "tab", "\r": "enter", "\n": "enter", "\x1b": "escape"}
_PLAIN |= dict.fromkeys("\x7f\b", "backspace")
_ENDINGS = {"A": "up", "B": "down", "C": "right", "D": "left", "5~": "pageup", "6~": "pagedown"}
_ENDINGS |= dict.fromkeys(("H", "1~", "7~"), "home") | dict.fromkeys(("F", "4~", "8~"), "end")
_WINDOWS = {"H": "up", "P": "down", "M": "right", "K": "left"}
_WINDOWS |= {"G": "home", "O": "end", "I": "pageup", "Q": "pagedown"}
_NAMES = {
    **_PLAIN,
    **{f"\x1b{lead}{ending}": name for lead in "[O" for ending, name in _ENDINGS.items()},
    **{lead + code: name for lead in "\x00\xe0" for code, name in _WINDOWS.items()},
}


def key_names(typed: str) -> list[str]:
    """The names of the keys in terminal input. Unknown escape sequences are skipped."""
    tokens = _TOKEN.findall(typed)
    return [_NAMES.get(t) or t.lower() for t in tokens if t in _NAMES or (len(t) == 1 and " " < t < "\x7f")]


class TerminalKeyboard:
    """Turns the text that `read` returns into presses and releases. Each repeat of a key is a press."""

    def __init__(self, read: Callable[[], str], now: Callable[[], float]) -> None:
        self._read, self._now = read, now
        self._until: dict[str, float] = {}

    def poll(self) -> list[KeyEvent]:
        now, names = self._now(), key_names(self._read())
        self._until |= dict.fromkeys(names, now + HELD_SECONDS)
        released = [name for name, until in self._until.items() if until <= now]
        for name in released:
            del self._until[name]
        return [*(KeyEvent(name, False) for name in released), *(KeyEvent(name, True) for name in names)]


@contextlib.contextmanager
def cbreak_input() -> Iterator[Callable[[], str] | None]:
    """Yields a function that returns the text typed since its last call, or None if input is no terminal."""
    if not (sys.stdin and sys.stdin.isatty()):
        yield None
    elif sys.platform == "win32":
        import msvcrt

        # Not `getwch`: `kbhit` does not see the second half of its pairs, and the down arrow would be a "p".
        yield lambda: b"".join(msvcrt.getch() for _ in iter(msvcrt.kbhit, False)).decode("latin-1")
    elif _in_background(file := sys.stdin.fileno()):
        yield None
    else:
        import select
        import termios
        import tty

        def read() -> str:
            return (
                os.read(file, 4096).decode("ascii", "ignore") if select.select([file], [], [], 0)[0] else ""
            )

        settings = termios.tcgetattr(file)
        try:
            tty.setcbreak(file)
            # Ctrl-Z would leave the shell on our screen with no cursor, and Ctrl-S would stop the ticks.
            changed = termios.tcgetattr(file)
            changed[tty.CC][termios.VSUSP] = os.fpathconf(file, "PC_VDISABLE")
            changed[tty.IFLAG] &= ~termios.IXON
            termios.tcsetattr(file, termios.TCSANOW, changed)
            yield read
        finally:
            termios.tcsetattr(file, termios.TCSAFLUSH, settings)


def _in_background(file: int) -> bool:
    """A background job that touches its terminal's settings is stopped by the system."""
    try:
        return os.tcgetpgrp(file) != os.getpgrp()
    except OSError:
        return False
