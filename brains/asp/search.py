"""The search for the best answer set, which a deadline or a cancellation may cut short."""

import math
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any

import clingo

from . import native
from .grounding import GroundProgram
from .native import SolveResult

CORE_GUIDED_SHARE = 0.75
"""The part of the time until a deadline that `--opt-strategy=usc` gets, before branch and bound takes over."""


class Search:
    """Solves on the caller's thread, and interrupts from an alarm thread.

    clingo's asynchronous mode is no use for deadlines: it preprocesses before it returns the handle.
    """

    def __init__(self, cancelled: Callable[[], bool] = bool) -> None:
        self._cancelled = cancelled
        self._changed = threading.Condition(threading.Lock())
        self._control: clingo.Control | None = None
        self._due = self._wakes_at = math.inf
        self._closed = False
        self._alarm: threading.Thread | None = None

    def run(
        self, ground: GroundProgram, due: float, give_up: float = math.inf, core_guided: bool = False
    ) -> SolveResult:
        """The best answer set by `due`, or else the first by `give_up`. Both are `time.perf_counter()` times."""
        if not core_guided:
            return self._solve(ground, due, give_up)
        # A core-guided search may find no answer set before the optimum, so it cannot answer a deadline alone.
        now = perf_counter()
        switch = now + CORE_GUIDED_SHARE * (due - now)
        result = self._solve(ground, switch, switch)
        if result.status != "timeout":
            return result
        configuration: Any = ground.control.configuration
        strategy, configuration.solver.opt_strategy = configuration.solver.opt_strategy, "bb"
        try:
            return self._solve(ground, due, give_up)
        finally:
            configuration.solver.opt_strategy = strategy

    def cancel(self) -> None:
        with self._changed:
            if self._control and self._cancelled():
                self._control.interrupt()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _solve(self, ground: GroundProgram, due: float, give_up: float) -> SolveResult:
        try:
            while True:
                now = perf_counter()
                late = now >= due
                self._set_alarm(ground.control, give_up if late else due)
                if self._cancelled() or now >= give_up:
                    return SolveResult("timeout")
                result = native.solve(*ground, first_only=late)
                # An interrupt that came just after the previous search ended stops this one, so try again.
                if not result.interrupted:
                    return result
        finally:
            self._set_alarm(None, math.inf)

    def _set_alarm(self, control: clingo.Control | None, due: float) -> None:
        with self._changed:
            self._control, self._due = control, due
            # An alarm that will wake earlier anyway is left asleep, which saves a thread switch.
            if due < self._wakes_at:
                self._changed.notify()
                if not self._alarm:
                    self._alarm = threading.Thread(target=self._keep_time, name="asp alarm", daemon=True)
                    self._alarm.start()

    def _keep_time(self) -> None:
        with self._changed:
            while not self._closed:
                left = self._due - perf_counter()
                if left <= 0 and self._control:
                    self._control.interrupt()
                self._wakes_at = self._due if left > 0 else math.inf
                self._changed.wait(min(left, 3600) if left > 0 else None)
