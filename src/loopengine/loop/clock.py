"""The real and the virtual clock: everything in which a run under `--fast` differs from one in real time."""

from time import perf_counter
from typing import Any

from .worker.base import Call, Worker


class Clock:
    """Real time. The loop never waits for a brain, and an answer lands when it is ready."""

    virtual = False
    observe_batch = 64
    """How many percepts a brain outside the loop's thread is sent at once for `observe`."""

    def is_due(self, call: Call[Any]) -> bool:
        """Whether the call's result can be taken now."""
        return call.done

    def is_late(self, asked: float, finished: float | None, seconds: float) -> bool:
        """Whether an answer has taken over `seconds`. `finished` is None while the brain still thinks."""
        return (finished or perf_counter()) - asked > seconds

    def time_allowed(self, seconds: float) -> float | None:
        """How long after its question a brain is told to answer, in `request.due`."""
        return seconds

    def cancel(self, worker: Worker[Any], call: Call[Any], kill: bool) -> None:
        worker.cancel(call, kill)

    def latency(self, asked: float, finished: float, charged: float) -> float:
        """The seconds that an answer has taken. `charged` is what `latency_ticks` gave it."""
        return max(finished - asked, charged)


class VirtualClock(Clock):
    """Game time alone. The loop waits for every answer, so neither the executor nor the load changes a run."""

    virtual = True
    observe_batch = 1
    """So that a fault in `observe` falls on the same tick as it would inline."""

    def is_due(self, call: Call[Any]) -> bool:
        return call.wait()

    def is_late(self, asked: float, finished: float | None, seconds: float) -> bool:
        return False

    def time_allowed(self, seconds: float) -> float | None:
        return None

    def cancel(self, worker: Worker[Any], call: Call[Any], kill: bool) -> None:
        """A dropped request is still thought through, so that the brain remembers the same everywhere."""

    def latency(self, asked: float, finished: float, charged: float) -> float:
        return charged
