"""The thread and process executors: calls to brains, made off the loop's thread and held to limits."""

import itertools
import queue
import threading
from collections.abc import Sequence
from time import perf_counter
from typing import Any

from ..core.errors import explain
from .hosting import Host, Reply
from .spec import Limits

GRACE = 0.25
"""Seconds that a brain past its firm deadline gets to notice, before its process is killed."""
STARTUP_SECONDS = 60.0
_GUARD_PERIOD = 0.02


class Call:
    """One call to a brain. `reply` is None until it is answered."""

    def __init__(self, number: int, name: str, method: str, arguments: Sequence[Any]) -> None:
        self.number, self.name, self.method, self.arguments = number, name, method, arguments
        self.reply: Reply | None = None
        self.started = 0.0
        self.cancelled = self.told = False
        self.kill_at: float | None = None
        self._pending = threading.Lock()
        self._pending.acquire()
        self._first = threading.Lock()

    def answer(self, reply: Reply) -> bool:
        """Only the first answer counts: a call that was given up may still come back."""
        if not self._first.acquire(blocking=False):
            return False
        self.reply = reply
        self._pending.release()
        return True

    def wait(self, seconds: float) -> Reply | None:
        if self.reply is None and self._pending.acquire(timeout=max(0.0, seconds)):
            self._pending.release()
        return self.reply

    def result(self) -> Reply:
        """Wait for the reply, which the executor's limits make certain. Short waits let Ctrl-C through."""
        while (reply := self.wait(0.1)) is None:
            pass
        return reply


class Executor:
    """Runs calls in order on its own thread, which under `process` passes them on to a worker.

    So the loop never pickles, writes to a pipe or starts a process. A second thread guards the limits,
    because they must hold while the game is paused too.
    """

    def __init__(self, kind: str, limits: Limits) -> None:
        self.kind, self._limits = kind, limits
        self._threaded = Host() if kind == "thread" else None
        self._processed = None
        if kind == "process":
            from .process import ProcessHost

            self._processed = ProcessHost()
        self._calls: queue.SimpleQueue[Call | None] = queue.SimpleQueue()
        self._numbers = itertools.count(1)
        self._running: Call | None = None
        self._attention = threading.Event()
        self._closed = False
        self._thread = threading.Thread(target=self._work, name="loopengine-executor", daemon=True)
        self._thread.start()
        threading.Thread(target=self._guard, name="loopengine-guard", daemon=True).start()

    def submit(self, name: str, method: str, *arguments: Any) -> Call:
        call = Call(next(self._numbers), name, method, arguments)
        self._calls.put(call)
        return call

    def cancel(self, call: Call, kill_at: float | None = None) -> None:
        """Ask the brain to stop. If it has not by `kill_at`, and it is a process, kill it."""
        call.cancelled, call.kill_at = True, kill_at
        self._attention.set()

    def close(self, wait: bool = True) -> None:
        self._closed = True
        self._calls.put(None)
        self._attention.set()
        if wait and self._processed:
            self._thread.join(2)

    def _work(self) -> None:
        host: Any = self._threaded or self._processed
        try:
            while (call := self._calls.get()) and not self._closed:
                if call.cancelled:
                    # It only waited its turn, but what the brain was to observe must not be lost.
                    call.arguments = call.arguments[0], None, None
                call.started, self._running = perf_counter(), call
                try:
                    reply = host.call(call.number, call.name, call.method, call.arguments)
                except BaseException as error:
                    reply = Reply(None, perf_counter(), "crash", explain(error))
                self._running = None
                call.answer(reply)
                if self._threaded and call.method == "think" and self._calls.empty():
                    self._threaded.rest(call.name)
        finally:
            if self._processed:
                self._processed.close()

    def _guard(self) -> None:
        while self._thread.is_alive():
            self._attention.wait(_GUARD_PERIOD)
            self._attention.clear()
            worker = self._processed.worker if self._processed else None
            if self._closed and not worker:
                if self._threaded:
                    return
            elif self._closed and worker:
                worker.kill()
            elif (call := self._running) and call.reply is None:
                self._enforce(call, worker)

    def _enforce(self, call: Call, worker: Any) -> None:
        now, limits = perf_counter(), self._limits
        seconds = limits.seconds if call.method == "think" else max(limits.seconds, STARTUP_SECONDS)
        if call.cancelled and not call.told:
            if self._threaded:
                self._threaded.cancel(call.number)
            call.told = worker.cancel(call.number) if worker else bool(self._threaded)
        if now - call.started > seconds:
            reply = Reply(None, now, "hang", f"it hung: no answer in {seconds:g} s (limits.seconds)")
        elif worker and call.kill_at and now > max(call.kill_at, call.started + GRACE):
            reply = Reply(None, now, "overrun", "it hung or ran on past its deadline, and was killed")
        elif worker and worker.memory() > limits.memory_mb << 20:
            reply = Reply(
                None, now, "memory", f"it took over {limits.memory_mb} MB of memory (limits.memory_mb)"
            )
        else:
            return
        if worker:
            # Before the answer, so that the next call cannot go to the doomed worker.
            worker.dead = True
        call.answer(reply)
        if worker:
            worker.kill()
