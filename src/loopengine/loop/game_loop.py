"""When ticks happen. Views and commands drive anything `Playable` through a `GameLoop`."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from ..core.keys import Keys
from ..core.picture import Picture
from .timer_resolution import request_precise_timers
from .timings import Timings

MAX_CATCH_UP = 0.25
"""Seconds of ticks that are made up for after a stall. Time lost beyond that stays lost."""


class PanelEntry(NamedTuple):
    """A block of a view's side panel, such as one slot."""

    title: str
    state: str
    lines: Sequence[str] = ()
    alarm: bool = False
    details: Callable[[], Sequence[str]] | None = None
    """Gives the lines to show in place of `lines` while the game is paused."""


class Control(NamedTuple):
    """What a key does to the run, as opposed to the game."""

    label: str
    do: Callable[[], None]


class Playable(Protocol):
    """A run, a replay or a networked match, as a clock and a view see it."""

    @property
    def title(self) -> str: ...
    @property
    def tick_rate(self) -> float: ...
    @property
    def over(self) -> bool: ...
    @property
    def keys(self) -> Keys: ...
    def tick(self) -> None: ...
    def draw(self) -> Picture: ...
    def panel(self) -> Sequence[PanelEntry]: ...
    def controls(self) -> Mapping[str, Control]: ...


class Stop:
    """Asks a game loop to end between two ticks, from a signal handler or another thread."""

    requested = False
    heard = False
    """The ticks have ended, and only the report is left."""


class GameLoop:
    """Runs the ticks of a `Playable`: in real time without drift, or if `fast`, with no sleeping.

    A view calls `advance` before each frame and `wait` after it, until `done`. Without a view, call `run`.
    `seconds` is game time, so it is the same number of ticks under both clocks. `on_tick` is called after
    each tick with the number that have run.
    """

    def __init__(
        self,
        playable: Playable,
        *,
        fast: bool = False,
        ticks: int | None = None,
        seconds: float | None = None,
        stop: Stop | None = None,
        on_tick: Callable[[int], None] | None = None,
        now: Callable[[], float] = time.perf_counter,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.playable, self.fast, self.stop = playable, fast, stop or Stop()
        if not fast:
            request_precise_timers()
        self._now, self._sleep, self._on_tick = now, sleep, on_tick
        by_time = math.inf if seconds is None else round(seconds * playable.tick_rate)
        self._limit = min(by_time, math.inf if ticks is None else ticks)
        self._next: float | None = None
        self._first = self._last = 0.0
        self.ticks = 0
        self.late_ticks = 0
        """Ticks that began more than one period after their time."""
        self.lateness = Timings()
        self.paused = False
        self.speed = 1.0

    @property
    def done(self) -> bool:
        return self.ticks >= self._limit or self.stop.requested or self.playable.over

    @property
    def period(self) -> float:
        return 1 / (self.playable.tick_rate * self.speed)

    @property
    def alpha(self) -> float:
        """How far the present is between the last tick and the next, from 0 to 1."""
        if self._next is None or self.fast:
            return 1.0
        return min(1.0, max(0.0, 1 - (self._next - self._now()) / self.period))

    def step(self) -> None:
        """Run one tick now, even while paused."""
        if not self.done:
            self.playable.tick()
            self.ticks += 1
            if self._on_tick:
                self._on_tick(self.ticks)

    def advance(self) -> int:
        """Run the ticks that are due, or under `fast` a frame's worth of them, and say how many ran."""
        before, now = self.ticks, self._now()
        if self.paused:
            self._next = None
            return 0
        if not before:
            self._first = now
        if self.fast:
            while not self.done and self._now() - now < 1 / 60:
                self.step()
        else:
            period = self.period
            due = now if self._next is None else self._next
            self._next = max(due, now - max(MAX_CATCH_UP, period))
            while self._next <= now and not self.done:
                late = self._now() - (due if self.ticks == before else self._next)
                self.lateness.add(late)
                self.late_ticks += late > period
                self._next += period
                self.step()
        if self.ticks > before:
            self._last = self._now()
        return self.ticks - before

    def wait(self, at_most: float = 0.05) -> None:
        """Sleep until the next tick is due, or for `at_most` seconds if that is sooner."""
        if self.paused:
            self._sleep(at_most)
        elif not self.fast and self._next is not None and (left := self._next - self._now()) > 0:
            self._sleep(min(left, at_most))

    def run(self) -> None:
        """Play to the end with no view."""
        if self.fast:
            self._first, playable, stop = self._now(), self.playable, self.stop
            while self.ticks < self._limit and not stop.requested and not playable.over:
                playable.tick()
                self.ticks += 1
                if self._on_tick:
                    self._on_tick(self.ticks)
            self._last = self._now()
        while not self.done:
            self.wait()
            self.advance()

    def report(self) -> dict[str, Any]:
        """`seconds` is wall time, from the start of the first tick to the end of the last."""
        return {
            "seconds": round(max(0.0, self._last - self._first), 6),
            "late_ticks": self.late_ticks,
            "lateness_ms": self.lateness.summary(),
        }
