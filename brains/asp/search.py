"""One solve call, which a deadline or a cancellation may cut short."""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import clingo

from . import native


class Outcome(NamedTuple):
    """`sat` is an answer set with nothing to optimise, or one not proven optimal. `timeout` has none."""

    status: Literal["optimal", "sat", "unsat", "timeout"]
    symbols: Sequence[int] = ()
    cost: Sequence[int] = ()
    priorities: Sequence[int] = ()

    @property
    def proven(self) -> bool:
        return self.status == "optimal" or (self.status == "sat" and not self.cost)


class Search:
    """Solves on the caller's thread, and interrupts from another.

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
        self, control: clingo.Control, assumptions: Sequence[int], due: float, give_up: float = math.inf
    ) -> Outcome:
        """The best answer set by `due`, or else the first by `give_up`. Both are `time.perf_counter()` times."""
        try:
            while True:
                now = time.perf_counter()
                late = now >= due
                self._watch(control, give_up if late else due)
                if self._cancelled() or now >= give_up:
                    return Outcome("timeout")
                exhausted, interrupted, symbols, cost, priorities = native.solve(control, assumptions, late)
                if symbols is not None:
                    return Outcome("optimal" if cost and exhausted else "sat", symbols, cost, priorities)
                # It may also have been an interrupt that came just after the previous search had ended.
                if not interrupted:
                    return Outcome("unsat" if exhausted else "timeout")
        finally:
            self._watch(None, math.inf)

    def cancel(self) -> None:
        with self._changed:
            if self._control and self._cancelled():
                self._control.interrupt()

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify()

    def _watch(self, control: clingo.Control | None, due: float) -> None:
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
                left = self._due - time.perf_counter()
                if left <= 0 and self._control:
                    self._control.interrupt()
                self._wakes_at = self._due if left > 0 else math.inf
                self._changed.wait(min(left, 3600) if left > 0 else None)
