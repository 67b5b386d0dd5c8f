"""Keys typed at a terminal. It tells of no release, so a key counts as held while it keeps repeating."""

import contextlib
import os
import re
import sys
from collections.abc import Callable, Iterator

from .viewer import KeyEvent

HELD_SECONDS = 0.08
_TOKEN = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]?|\x1bO.?|[\x00\xe0].|.", re.DOTALL)
_NAMES = {" ": "space", "\t": "tab", "\r": "enter", "\n": "enter", "\x1b": "escape"}
_NAMES |= {"\x7f": "backspace", "\b": "backspace"}
for _name, _endings, _windows in [
    ("up", "A", "H"),
    ("down", "B", "P"),
    ("right", "C", "M"),
    ("left", "D", "K"),
    ("home", "H 1~ 7~", "G"),
    ("end", "F 4~ 8~", "O"),
    ("pageup", "5~", "I"),
    ("pagedown", "6~", "Q"),
]:
    _NAMES |= {f"\x1b{lead}{ending}": _name for lead in "[O" for ending in _endings.split()}
    _NAMES |= {lead + _windows: _name for lead in "\x00\xe0"}


def key_names(typed: str) -> list[str]:
    """The keys in what a terminal sent. Sequences that name no key of ours are left out."""
    tokens = _TOKEN.findall(typed)
    return [_NAMES.get(t) or t.lower() for t in tokens if t in _NAMES or (len(t) == 1 and " " < t < "\x7f")]


class TypedKeys:
    """Turns what `read` gives into presses and releases. Each repeat of a key is a press."""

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
def typing_in() -> Iterator[Callable[[], str] | None]:
    """A function that gives what was typed since its last call, or None with no terminal to type at."""
    if not (sys.stdin and sys.stdin.isatty()):
        yield None
    elif sys.platform == "win32":
        import msvcrt

        yield lambda: "".join(msvcrt.getwch() for _ in iter(msvcrt.kbhit, False))
    else:
        import select
        import termios
        import tty

        file = sys.stdin.fileno()
        if _in_background(file):
            yield None
            return
        settings = termios.tcgetattr(file)
        try:
            tty.setcbreak(file)
            yield (
                lambda: (
                    os.read(file, 4096).decode("ascii", "ignore")
                    if select.select([file], [], [], 0)[0]
                    else ""
                )
            )
        finally:
            termios.tcsetattr(file, termios.TCSAFLUSH, settings)


def _in_background(file: int) -> bool:
    """A background job that touches its terminal's settings is stopped by the system."""
    try:
        return os.tcgetpgrp(file) != os.getpgrp()
    except OSError:
        return False
