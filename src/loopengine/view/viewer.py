"""The frame loop and the key handling that all views share."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple, Protocol

from ..core.errors import LoopError
from ..core.picture import Picture
from ..loop.game_loop import Control, GameLoop, PanelEntry
from .audio import SoundTracker
from .interpolation import Interpolator

CLOSE = "close"
"""The key that a view reports when its window is closed."""
FRAME_RATE = 60
SPEEDS = (0.0625, 0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0)
_NOTICE_SECONDS = 6
_ENDING_SECONDS = 1.5


class KeyEvent(NamedTuple):
    name: str
    down: bool


class AxisEvent(NamedTuple):
    """A gamepad's stick or trigger has moved."""

    name: str
    value: float


class PointerEvent(NamedTuple):
    """The mouse's place in the picture's box, from (0, 0) at the lower left to (1, 1) at the upper right."""

    across: float
    up: float


InputEvent = KeyEvent | AxisEvent | PointerEvent
_CLOSING = [KeyEvent(name, True) for name in (CLOSE, "escape", "q")]


class Screen(Protocol):
    """Where frames go and input comes from: a window, a terminal, or memory."""

    frame_rate: float = FRAME_RATE

    def present(self, viewer: "Viewer") -> None:
        """Draw and show one frame."""

    def prepare(self, viewer: "Viewer") -> None:
        """Do the part of the next frame's work that can be done early. Called just after `present`."""
        return

    def poll(self) -> Iterable[InputEvent]:
        """The input events since the last call."""
        return ()

    def run(self, steps: Iterator[None]) -> None:
        """Exhaust `steps`. A screen with an event loop of its own handles its events between two steps."""
        for _ in steps:
            pass


class Viewer:
    """Shows a game loop on a screen, and routes input to the run's controls or to the brains."""

    def __init__(self, game_loop: GameLoop, pausable: bool = True) -> None:
        self.game_loop, self.playable = game_loop, game_loop.playable
        self.closed, self.panel_shown = False, True
        self.frame_times: deque[float] = deque(maxlen=130)
        """Seconds from each recent frame to the one before."""
        self._interpolator: Interpolator | None = None
        self._shown: Picture | None = None
        self._pointer: PointerEvent | None = None
        self.sounds = SoundTracker()
        """A screen with sound passes each frame's picture to this."""
        self._undrawn_ticks = self._span_ticks = 0
        self._notice = ("", 0.0)
        self._view_controls = {"h": Control("panel", self._toggle_panel), "q": Control("quit", self._close)}
        if pausable:
            self._view_controls = {
                "p": Control("pause", self._pause),
                "n": Control("step", self._step),
                "-": Control("speed", lambda: self._shift_speed(-1)),
                "=": Control("speed", lambda: self._shift_speed(1)),
                **self._view_controls,
            }

    def play(
        self, screen: Screen, capped: bool = True, on_frame: Callable[[float, float], None] | None = None
    ) -> None:
        """Play until done or closed. `on_frame` gets the times at which each frame was begun and was shown."""
        screen.run(self._play_steps(screen, capped, on_frame))

    def hold_last_frame(self, screen: Screen) -> None:
        """Keep showing a game that ended in real time for 1.5 s, or until the view is closed."""
        if self.playable.over and not self.game_loop.fast:
            screen.run(self._last_frame_steps(screen))

    def _play_steps(
        self, screen: Screen, capped: bool, on_frame: Callable[[float, float], None] | None
    ) -> Iterator[None]:
        game_loop, period, now = self.game_loop, 1 / screen.frame_rate if capped else 0.0, time.perf_counter
        # The first frame loads fonts and paints everything, which must not make the first ticks late.
        screen.prepare(self)
        screen.present(self)
        # Frames fall half-way between ticks, where the work of neither delays the other.
        due, last = now() + min(period, 1 / FRAME_RATE) / 2, None
        while not game_loop.done:
            for event in screen.poll():
                self.on_input(event)
            if self.closed:
                return
            self._undrawn_ticks += game_loop.advance()
            if (begun := now()) >= due:
                screen.present(self)
                out = now()
                if last is not None:
                    self.frame_times.append(out - last)
                if on_frame:
                    on_frame(begun, out)
                screen.prepare(self)
                last = out
                due += period * (1 + (begun - due) // period) if period else 0
            elif not game_loop.done:
                game_loop.wait(min(due - begun, 1 / FRAME_RATE))
            yield
        self._interpolator = None

    def _last_frame_steps(self, screen: Screen) -> Iterator[None]:
        game_loop, until = self.game_loop, time.perf_counter() + _ENDING_SECONDS
        while not (self.closed or game_loop.stop.requested) and time.perf_counter() < until:
            screen.prepare(self)
            screen.present(self)
            time.sleep(1 / screen.frame_rate)
            yield
            self.closed = any(event in _CLOSING for event in screen.poll())

    def picture(self) -> Picture:
        """The game's picture, interpolated between its last two ticks."""
        if self._interpolator is None:
            self._interpolator, self._span_ticks = Interpolator(self.playable.draw()), 1
        elif self._undrawn_ticks:
            self._interpolator, self._span_ticks = (
                Interpolator(self.playable.draw(), self._interpolator.after),
                self._undrawn_ticks,
            )
        self._undrawn_ticks = 0
        self._shown = self._interpolator.at((self._span_ticks - 1 + self.game_loop.alpha) / self._span_ticks)
        self._point()
        return self._shown

    def on_input(self, event: InputEvent) -> None:
        if isinstance(event, KeyEvent):
            self.on_key(event)
        elif isinstance(event, AxisEvent):
            self.playable.keys.move(*event)
        else:
            self._pointer = event
            self._point()

    def _point(self) -> None:
        if self._pointer and self._shown:
            self.playable.keys.point(self._shown, *self._pointer)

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
            # A control such as a seek may jump in time, and a jump is neither interpolated nor heard.
            self._interpolator = None
            if control not in self._view_controls.values():
                self.sounds.skip()

    def controls(self) -> dict[str, Control]:
        """The controls by key. Priority goes to a brain's claim, then to the playable, then to the view."""
        controls, claimed = dict(self.playable.controls()), self.playable.keys.claimed
        controls |= {key: control for key, control in self._view_controls.items() if key not in controls}
        free = {key: control for key, control in controls.items() if key not in claimed}
        return free if "q" in free else free | {"escape": self._view_controls["q"]}

    def help(self) -> list[tuple[str, str]]:
        """Keys and what they do. Keys with one label share a row."""
        keys: dict[str, list[str]] = {}
        for key, control in self.controls().items():
            keys.setdefault(control.label, []).append(key)
        return [(" ".join(names), label) for label, names in keys.items()]

    def entries(self) -> list[PanelEntry]:
        """The panel's entries. While paused, a slot shows its decision and percept in place of its statistics."""
        notice, until = self._notice
        failed = [PanelEntry("Key", "failed", [notice], alarm=True)] if time.perf_counter() < until else []
        entries = [*failed, *self.playable.panel()]
        if self.game_loop.paused:
            return [entry._replace(lines=entry.details()) if entry.details else entry for entry in entries]
        return entries

    def speed_label(self) -> str:
        """ "paused", "fast" or a speed such as "2x speed"; empty at normal speed."""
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
