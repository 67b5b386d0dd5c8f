"""A worker on a thread of this process."""

from time import perf_counter
from typing import Any

from .base import Call, S, Worker
from .service import Dispatcher, Invocation, Result


class ThreadWorker(Worker[S]):
    """A call that exceeds its time fails, but its thread cannot be stopped, so later calls wait for it."""

    def __init__(self, service: S, *, seconds: float = 10) -> None:
        self._dispatcher = Dispatcher(service, self._heartbeat)
        super().__init__(seconds)

    def join(self) -> None:
        """A thread that outlasts the patience of `close` is left behind."""
        self._thread.join(self._kill_at - perf_counter())

    def _invoke(self, call: Call[Any], invocation: Invocation) -> Result:
        self._allow(call, call.seconds)
        if call.cancelled:
            self._dispatcher.cancel(call.id)
        return self._dispatcher.run(call.id, invocation)

    def _pass_on_cancel(self, call: Call[Any]) -> bool:
        self._dispatcher.cancel(call.id)
        return True

    def _after_call(self) -> None:
        self._dispatcher.service.idle()

    def _release(self) -> None:
        self._dispatcher.service.close()
