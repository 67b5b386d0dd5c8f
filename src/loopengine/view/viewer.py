"""What every view does alike: keys, the picture of this moment, and when frames are drawn."""

import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

from ..core.errors import LoopError
from ..core.picture import Picture
from ..loop.game_loop import Control, GameLoop, PanelEntry
from .motion import Motion

CLOSE = "close"
"""The key that a view reports when its window is closed."""
FRAME_RATE = 60
SPEEDS = (0.0625, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_NOTICE_SECONDS = 6
_ENDING_SECONDS = 1.5


class KeyEvent(NamedTuple):
    name: str
    down: bool


class Screen(Protocol):
    """A window, a terminal or nothing at all."""

    frame_rate: float

    def poll(self) -> Iterable[KeyEvent]: ...
    def present(self, viewer: "Viewer") -> None: ...
    def rest(self, viewer: "Viewer") -> None:
        """Work that can wait until the frame is out."""


class Viewer:
    """One game loop as a person sees and steers it."""

    def __init__(self, game_loop: GameLoop, pausable: bool = True) -> None:
        self.game_loop, self.playable = game_loop, game_loop.playable
        self.closed, self.panel_shown = False, True
        self.frame_times: deque[float] = deque(maxlen=130)
        """Seconds from each recent frame to the one before."""
        self._motion: Motion | None = None
        self._undrawn = self._span = 0
        self._notice = ("", 0.0)
        self._own = {"h": Control("panel", self._toggle_panel), "q": Control("quit", self._close)}
        if pausable:
            self._own = {
                "p": Control("pause", self._pause),
                "n": Control("step", self._step),
                "-": Control("speed", lambda: self._shift_speed(-1)),
                "=": Control("speed", lambda: self._shift_speed(1)),
                **self._own,
            }

    def play(
        self, screen: Screen, capped: bool = True, on_frame: Callable[[float, float], None] | None = None
    ) -> None:
        """Play until done or closed. `on_frame` gets the times at which each frame was begun and was out."""
        game_loop, period, now = self.game_loop, 1 / screen.frame_rate if capped else 0.0, time.perf_counter
        # The first frame loads fonts and paints everything, which must not make the first ticks late.
        screen.rest(self)
        screen.present(self)
        # Frames fall half-way between ticks, where the work of neither delays the other.
        due, last = now() + min(period, 1 / FRAME_RATE) / 2, None
        while not game_loop.done:
            for event in screen.poll():
                self.on_key(event)
            if self.closed:
                return
            self._undrawn += game_loop.advance()
            if (begun := now()) >= due:
                screen.present(self)
                out = now()
                if last is not None:
                    self.frame_times.append(out - last)
                if on_frame:
                    on_frame(begun, out)
                screen.rest(self)
                last = out
                due += period * (1 + (begun - due) // period) if period else 0
            elif not game_loop.done:
                game_loop.wait(min(due - begun, 1 / FRAME_RATE))
        self._motion = None

    def linger(self, screen: Screen) -> None:
        """Show how a game ended for a moment, before the view vanishes."""
        game_loop, until = self.game_loop, time.perf_counter() + _ENDING_SECONDS
        if game_loop.fast or not self.playable.over:
            return
        while not (self.closed or game_loop.stop.requested) and time.perf_counter() < until:
            screen.rest(self)
            screen.present(self)
            time.sleep(1 / screen.frame_rate)
            self.closed = any(event.down and event.name in (CLOSE, "escape", "q") for event in screen.poll())

    def picture(self) -> Picture:
        """The game as it is now, between its last two ticks."""
        if self._motion is None:
            self._motion, self._span = Motion(self.playable.draw()), 1
        elif self._undrawn:
            self._motion, self._span = Motion(self.playable.draw(), self._motion.after), self._undrawn
        self._undrawn = 0
        return self._motion.at((self._span - 1 + self.game_loop.alpha) / self._span)

    def on_key(self, event: KeyEvent) -> None:
        name, controls = event.name, self.controls()
        control = controls.get("=" if name == "+" and name not in self.playable.keys.claimed else name)
        if not event.down:
            self.playable.keys.release(name)
        elif name in (CLOSE, "escape"):
            self._close()
        elif control is None:
            self.playable.keys.press(name)
        else:
            try:
                control.do()
            except LoopError as error:
                self._notice = str(error), time.perf_counter() + _NOTICE_SECONDS
            # It may have jumped, as a seek does, and nothing glides across a jump.
            self._motion = None

    def controls(self) -> dict[str, Control]:
        """By key. A brain's claim comes first, then the playable's own controls, and then the view's."""
        controls, claimed = dict(self.playable.controls()), self.playable.keys.claimed
        controls |= {key: control for key, control in self._own.items() if key not in controls}
        free = {key: control for key, control in controls.items() if key not in claimed}
        return free if "q" in free else free | {"escape": self._own["q"]}

    def help(self) -> list[tuple[str, str]]:
        """Keys and what they do. Keys with one label share a row."""
        keys: dict[str, list[str]] = {}
        for key, control in self.controls().items():
            keys.setdefault(control.label, []).append(key)
        return [(" ".join(names), label) for label, names in keys.items()]

    def entries(self) -> list[PanelEntry]:
        notice, until = self._notice
        failed = [PanelEntry("Key", "failed", [notice], alarm=True)] if time.perf_counter() < until else []
        return [*failed, *self.playable.panel()]

    def pace(self) -> str:
        """How time passes, in a word, or nothing if as usual."""
        game_loop = self.game_loop
        if game_loop.paused or game_loop.fast:
            return "paused" if game_loop.paused else "fast"
        return "" if game_loop.speed == 1 else f"{game_loop.speed:g}x speed"

    def fps(self) -> float:
        recent = list(self.frame_times)[-FRAME_RATE:]
        return len(recent) / sum(recent) if recent else 0.0

    def _pause(self) -> None:
        self.game_loop.paused = not self.game_loop.paused

    def _step(self) -> None:
        self.game_loop.paused = True
        self.game_loop.step()

    def _shift_speed(self, by: int) -> None:
        nearest = min(range(len(SPEEDS)), key=lambda index: abs(SPEEDS[index] - self.game_loop.speed))
        self.game_loop.speed = SPEEDS[min(len(SPEEDS) - 1, max(0, nearest + by))]

    def _toggle_panel(self) -> None:
        self.panel_shown = not self.panel_shown

    def _close(self) -> None:
        self.closed = True
