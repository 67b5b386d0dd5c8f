"""The object that lives in a worker, and the code that makes calls to it there."""

import math
from collections.abc import Callable, Mapping, Sequence
from time import perf_counter
from typing import Any

from ...core.errors import LoopError, RunError, explain

HEARTBEAT_PERIOD = 0.1
"""Heartbeats that come more often than this are not passed on."""
Invocation = tuple[Callable[..., Any], Sequence[Any], Mapping[str, Any]]
"""A function that takes the service first, and its other arguments."""
Result = tuple[Any, LoopError | None]
"""A call's value, or else its error."""


class Service:
    """Subclass it for whatever a worker keeps between calls. One call runs at a time."""

    cancelled = False
    """Whether the caller has cancelled the call in progress."""
    _dispatcher: "Dispatcher | None" = None

    def cancel(self) -> None:
        """Called from another thread once `cancelled` is true, to wake a call that cannot look at it."""

    def idle(self) -> None:
        """Called after an answer has been sent, if no other call waits."""

    def close(self) -> None:
        """Called when the worker ends in an orderly way."""

    def heartbeat(self, progress: Any, seconds: float) -> None:
        """Set the caller's `call.progress`, and allow the call `seconds` from now. Cheap enough for every tick."""
        if self._dispatcher:
            self._dispatcher.heartbeat(progress, seconds)


class Dispatcher:
    """Runs calls on a service. `report` passes a heartbeat to the caller: the call's id, progress and seconds."""

    def __init__(self, service: Service, report: Callable[[int, Any, float], None]) -> None:
        self.service, self._report = service, report
        service._dispatcher = self
        self._running: int | None = None
        self._cancelled = -1
        self._last_heartbeat = -math.inf, math.nan

    def run(self, call_id: int, invocation: Invocation) -> Result:
        function, arguments, keywords = invocation
        self.service.cancelled, self._last_heartbeat = False, (-math.inf, math.nan)
        self._running = call_id
        if self._cancelled == call_id:
            self.service.cancelled = True
        try:
            return function(self.service, *arguments, **keywords), None
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return None, as_loop_error(error)
        finally:
            self._running = None

    def cancel(self, call_id: int) -> None:
        """Any thread may call it, even before that call has begun."""
        self._cancelled = call_id
        if self._running == call_id:
            self.service.cancelled = True
            self.service.cancel()

    def heartbeat(self, progress: Any, seconds: float) -> None:
        now, (then, allowed) = perf_counter(), self._last_heartbeat
        if self._running is not None and (seconds != allowed or now - then > HEARTBEAT_PERIOD):
            self._last_heartbeat = now, seconds
            self._report(self._running, progress, seconds)


def as_loop_error(error: BaseException) -> LoopError:
    """An exception in a form that can cross to another process, with its place in the user's code."""
    return error if isinstance(error, LoopError) else RunError(explain(error))
