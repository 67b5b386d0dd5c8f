"""The thread and process executors: calls to brains, made off the loop's thread and held to limits."""

import contextlib
import itertools
import math
import queue
import threading
from collections.abc import Sequence
from time import perf_counter
from typing import Any, Protocol

from ..core.errors import explain
from .hosting import Host, Reply
from .spec import Limits

GRACE = 0.25
"""Seconds that a brain past its firm deadline gets to notice, before its process is killed."""
PARTING = 0.5
"""Seconds that a worker gets to exit as any program does, flushing its files, before it is killed."""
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


class Venue(Protocol):
    """Where an executor's brains live. One thread makes the calls; another may cancel, measure and kill."""

    @property
    def killable(self) -> bool: ...
    def call(self, number: int, name: str, method: str, arguments: Sequence[Any]) -> Reply: ...
    def rest(self, name: str) -> None: ...
    def cancel(self, number: int) -> bool:
        """Say whether the brain could be told yet."""

    def memory(self) -> int: ...
    def dismiss(self) -> None:
        """Ask it to end by itself, even in the middle of a call."""

    def kill(self) -> None: ...
    def close(self) -> None: ...


class ThreadVenue(Host):
    """The executor's own thread, which cannot be stopped and has no memory of its own to measure."""

    killable = False

    def call(self, number: int, name: str, method: str, arguments: Sequence[Any]) -> Reply:
        reply = super().call(number, name, method, arguments)
        return reply.detached() if method == "think" else reply

    def memory(self) -> int:
        return 0

    def dismiss(self) -> None:
        pass

    def kill(self) -> None:
        pass


class Executor:
    """Runs calls in order on its own thread, which under `process` passes them on to a worker.

    So the loop never pickles, writes to a pipe or starts a process. A second thread guards the limits,
    because they must hold while the game is paused too.
    """

    def __init__(self, kind: str, limits: Limits) -> None:
        self.kind, self._limits, self._venue = kind, limits, _venue(kind)
        self._calls: queue.SimpleQueue[Call | None] = queue.SimpleQueue()
        self._numbers = itertools.count(1)
        self._running: Call | None = None
        self._judging = threading.Lock()
        """Keeps the next call from starting while the guard kills for this one."""
        self._attention = threading.Event()
        self._closed, self._kill_at = False, math.inf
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

    def close(self, patience: float = PARTING, wait: bool = True) -> None:
        """A worker that has not exited after `patience` seconds is killed."""
        self._kill_at, self._closed = min(self._kill_at, perf_counter() + patience), True
        self._calls.put(None)
        self._attention.set()
        if wait:
            self.join()

    def join(self) -> None:
        """After `close`. A thread cannot be killed, so one that outlasts the patience is left behind."""
        self._thread.join(2 if self._venue.killable else self._kill_at - perf_counter())

    def _work(self) -> None:
        with contextlib.closing(self._venue) as venue:
            while (call := self._calls.get()) and not self._closed:
                if call.cancelled:
                    # It only waited its turn, but what the brain was to observe must not be lost.
                    call.arguments = call.arguments[0], None, None
                call.started, self._running = perf_counter(), call
                try:
                    reply = venue.call(call.number, call.name, call.method, call.arguments)
                except BaseException as error:
                    reply = Reply(None, perf_counter(), "crash", explain(error))
                with self._judging:
                    self._running = None
                    call.answer(reply)
                if call.method == "think" and self._calls.empty():
                    venue.rest(call.name)

    def _guard(self) -> None:
        venue = self._venue
        while self._thread.is_alive() and (venue.killable or not self._closed):
            self._attention.wait(_GUARD_PERIOD)
            self._attention.clear()
            if self._closed and perf_counter() < self._kill_at:
                venue.dismiss()
            elif self._closed:
                venue.kill()
            elif call := self._running:
                if call.cancelled and not call.told:
                    call.told = venue.cancel(call.number)
                if breach := self._breach(call):
                    with self._judging:
                        if self._running is call:
                            call.answer(breach)
                            venue.kill()

    def _breach(self, call: Call) -> Reply | None:
        """The reply to a call that has passed one of its limits."""
        now, limits = perf_counter(), self._limits
        seconds = limits.seconds if call.method == "think" else max(limits.seconds, STARTUP_SECONDS)
        if now - call.started > seconds:
            return Reply(None, now, "hang", f"it hung: no answer in {seconds:g} s (limits.seconds)")
        if self._venue.killable and call.kill_at and now > max(call.kill_at, call.started + GRACE):
            return Reply(None, now, "overrun", "it hung or ran on past its deadline, and was killed")
        if self._venue.memory() > limits.memory_mb << 20:
            cause = f"it took over {limits.memory_mb} MB of memory (limits.memory_mb)"
            return Reply(None, now, "memory", cause)
        return None


def _venue(kind: str) -> Venue:
    if kind == "thread":
        return ThreadVenue()
    from .process import ProcessVenue

    return ProcessVenue()
