"""The terminal view: the whole screen in colour, or plain frames where output goes to a file or a pipe."""

import contextlib
import shutil
import sys
import tempfile
import textwrap
import time
from collections.abc import Iterable, Iterator

from rich.console import Console
from rich.segment import Segment
from rich.style import Style

from .half_blocks import HalfBlockRenderer
from .rasterizer import one_line
from .terminal_input import TerminalKeyboard, cbreak_input
from .viewer import KeyEvent, Screen, Viewer

FRAME_RATE = 30.0
_PANEL, _PLAIN_SIZE = 32, (92, 24)
_BOLD, _MUTED, _GOOD, _ALARM = Style(bold=True), Style(dim=True), Style(color="green"), Style(color="red")


class Terminal(Screen):
    """Rewrites the changed rows of an interactive terminal. To a file or pipe, prints a frame every 2 s."""

    def __init__(self, console: Console, keys: TerminalKeyboard | None) -> None:
        self._console, self._keys, self._live = console, keys, console.is_alt_screen
        self.frame_rate = FRAME_RATE if self._live else 0.5
        self._unicode = console.encoding.startswith("utf")
        colored = self._live and self._unicode and not console.no_color
        self._cells = HalfBlockRenderer(console.color_system if colored else None)
        self._shown: list[list[Segment]] = []
        self._frames, self._printed_tick = 0, 0

    def poll(self) -> Iterable[KeyEvent]:
        return self._keys.poll() if self._keys else ()

    def present(self, viewer: Viewer) -> None:
        if not self._live:
            self._print(viewer)
            return
        columns, rows = self._console.size
        keys = self._help(viewer, columns - 1)[: rows // 8]
        lines = self._lines(viewer, columns, max(1, rows - len(keys))) + keys
        shown = self._shown if len(self._shown) == len(lines) else [[]] * len(lines)
        self._shown, self._frames = lines, self._frames + 1
        with self._console:
            for y, line in enumerate(lines):
                # A worker's own output may have landed on the screen, so each row is rewritten once a second.
                if line != shown[y] or not (y + self._frames) % FRAME_RATE:
                    self._console.update_screen_lines([line], 0, y)

    def finish(self, viewer: Viewer) -> None:
        """Show the last frame."""
        if self._live:
            viewer.hold_last_frame(self)
        else:
            self._print(viewer)

    def _print(self, viewer: Viewer) -> None:
        rows = ["".join(part.text for part in line).rstrip() for line in self._lines(viewer, *_PLAIN_SIZE)]
        if viewer.game_loop.ticks != self._printed_tick:
            self._printed_tick = viewer.game_loop.ticks
            print("\n".join(rows).rstrip() + "\n", file=self._console.file, flush=True)

    def _help(self, viewer: Viewer, columns: int) -> list[list[Segment]]:
        lines: list[str] = []
        for pair in viewer.help() if self._keys else [("Ctrl-C", "quit")]:
            entry = one_line(" ".join(pair))
            if lines and len(lines[-1]) + 2 + len(entry) <= columns:
                lines[-1] += f"  {entry}"
            else:
                lines.append(entry)
        return [self._fit([Segment(line, _MUTED)], columns) for line in lines]

    def _lines(self, viewer: Viewer, columns: int, rows: int) -> list[list[Segment]]:
        wide = _PANEL if viewer.panel_shown and columns >= 2.2 * _PANEL else 0
        game = self._cells.rows(viewer.picture(), max(1, columns - wide), rows)
        panel = self._panel(viewer, rows) if wide else iter(())
        return [self._fit([*row, Segment(" "), *next(panel, [])], columns) for row in game]

    def _panel(self, viewer: Viewer, rows: int) -> Iterator[list[Segment]]:
        yield [Segment(one_line(viewer.playable.title), _BOLD)]
        fps = f"  {viewer.fps():.0f} fps" if self._live else ""
        yield [
            Segment(f"{viewer.game_loop.ticks:,} ticks{fps}  ", _MUTED),
            Segment(viewer.speed_label(), _BOLD),
        ]
        entries = viewer.entries()
        room = (rows - 2) // max(1, len(entries)) - 2
        for entry in entries if room >= 0 else sorted(entries, key=lambda entry: not entry.alarm):
            if room >= 0:
                yield []
            state = Segment(one_line(entry.state), _ALARM if entry.alarm else _GOOD)
            yield [Segment(one_line(entry.title) + "  ", _BOLD), state]
            lines = [part for line in entry.lines for part in textwrap.wrap(one_line(line), _PANEL - 1)]
            yield from ([Segment(line, _MUTED)] for line in lines[: max(0, room)])

    def _fit(self, line: list[Segment], columns: int) -> list[Segment]:
        if not self._unicode:
            line = [Segment(part.text.encode("ascii", "replace").decode(), part.style) for part in line]
        return Segment.adjust_line_length(line, columns)


@contextlib.contextmanager
def open_terminal() -> Iterator[Terminal]:
    console = Console(file=sys.stdout, force_terminal=sys.stdout.isatty())
    if not console.is_terminal or console.is_dumb_terminal or console.legacy_windows:
        yield Terminal(console, None)
        return
    with _deferred_output(), cbreak_input() as read, console.screen():
        yield Terminal(console, TerminalKeyboard(read, time.perf_counter) if read else None)


@contextlib.contextmanager
def _deferred_output() -> Iterator[None]:
    """Collects what is printed and prints it on exit, since the alternate screen would discard it."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as held:
        try:
            with (
                contextlib.redirect_stdout(held),
                contextlib.redirect_stderr(held if sys.stderr.isatty() else sys.stderr),
            ):
                yield
        finally:
            held.seek(0)
            shutil.copyfileobj(held, sys.stdout)
