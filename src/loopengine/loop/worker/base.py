"""What thread and process workers share: the queue of calls, and the watchdog that holds them to their limits."""

import abc
import functools
import itertools
import math
import queue
import threading
from collections.abc import Callable
from time import perf_counter
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Self, TypeVar

from ...core.errors import LoopError, RunError
from ..timer_resolution import request_precise_timers
from .service import HEARTBEAT_PERIOD, Invocation, Result, Service, as_loop_error

S = TypeVar("S", bound=Service)
T = TypeVar("T")
P = ParamSpec("P")

START_SECONDS = 60.0
"""The time that a worker gets to start and to make its service."""
CANCEL_SECONDS = 0.25
"""The time that a cancelled call gets to notice, before its process may be killed."""
EXIT_SECONDS = 0.5
"""The time that a process gets to exit as any program does, flushing its files, before it is killed."""
_WATCHDOG_PERIOD = 0.02
_SUSPENDED = 1.0
"""A watchdog that slept this long was suspended, as by Ctrl-Z, which is no fault of the call."""
Failure = Literal["crash", "hang", "memory", "overrun"]


class WorkerError(RunError):
    """The worker died or was given up during a call. `overrun` means that a cancelled call did not stop."""

    def __init__(self, message: str, kind: Failure = "crash") -> None:
        super().__init__(message)
        self.kind = kind


class Call(Generic[T]):
    """One call to a worker. Once it is `done`, it has a `value` or an `error`."""

    value: T
    done = cancelled = False
    error: LoopError | None = None
    progress: Any = None
    """What the service last gave to `heartbeat`."""
    started = finished = 0.0
    kill_at = expires = math.inf

    def __init__(self, call_id: int = 0, seconds: float = math.inf) -> None:
        self.id, self.seconds = call_id, seconds
        self._pending, self._first = threading.Lock(), threading.Lock()
        self._pending.acquire()

    @classmethod
    def completed(cls, value: T) -> "Call[T]":
        """A call that is already done, with this value."""
        call: Call[T] = cls()
        call.finish((value, None))
        return call

    def finish(self, result: Result) -> None:
        """Only the first result counts: a call that was given up may still come back."""
        if self._first.acquire(blocking=False):
            (self.value, self.error), self.finished = result, perf_counter()
            self.done = True
            self._pending.release()

    def wait(self, seconds: float = math.inf) -> bool:
        """Wait for at most `seconds`, and say whether the call is done."""
        until = perf_counter() + seconds
        # Short waits let Ctrl-C through on Windows.
        while not self.done and (left := until - perf_counter()) > 0:
            if self._pending.acquire(timeout=min(left, 0.1)):
                self._pending.release()
        return self.done

    def result(self) -> T:
        """Wait for the value, or raise the error. The worker's limits make sure that one of them comes."""
        self.wait()
        if self.error:
            raise self.error
        return self.value


class Worker(abc.ABC, Generic[S]):
    """Runs calls in order. `submit` only puts one on a queue, so the caller never pickles or waits for a pipe.

    A call may take `seconds`. A second thread watches that, since it must hold while the game is paused too.
    """

    def __init__(self, seconds: float) -> None:
        request_precise_timers()
        self.seconds = seconds
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._ids = itertools.count(1)
        self._running: Call[Any] | None = None
        self._switching = threading.Lock()
        """Keeps the next call from starting while the watchdog kills for this one."""
        self._wake = threading.Event()
        self._closed, self._kill_at = False, math.inf
        self._thread = threading.Thread(target=self._work, name="loopengine-worker", daemon=True)
        self._thread.start()
        threading.Thread(target=self._watch, name="loopengine-watchdog", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def submit(
        self, function: Callable[Concatenate[S, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Call[T]:
        """Run `function(service, ...)` in the worker. A method of the service's class is such a function."""
        return self.submit_within(self.seconds, function, *args, **kwargs)

    def submit_within(
        self, seconds: float, function: Callable[Concatenate[S, P], T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Call[T]:
        """Like `submit`, with a time limit of its own."""
        call: Call[T] = Call(next(self._ids), seconds)
        self._tasks.put(functools.partial(self._run, call, (function, args, kwargs)))
        return call

    def cancel(self, call: Call[Any], kill: bool = False) -> None:
        """Set the service's `cancelled` for this call. With `kill`, a process that runs on is killed."""
        if not call.done:
            call.kill_at = min(call.kill_at, perf_counter() + CANCEL_SECONDS if kill else math.inf)
            call.cancelled = True
            self._wake.set()

    def close(self, patience: float | None = None, wait: bool = True) -> None:
        """Drop the calls that are left. A process that has not exited after `patience` seconds is killed."""
        patience = EXIT_SECONDS if patience is None else patience
        self._kill_at, self._closed = min(self._kill_at, perf_counter() + patience), True
        self._tasks.put(None)
        self._wake.set()
        if wait:
            self.join()

    @abc.abstractmethod
    def join(self) -> None:
        """After `close`, wait for the worker to end."""

    @abc.abstractmethod
    def _invoke(self, call: Call[Any], invocation: Invocation) -> Result:
        """Make the call, on the worker's thread. Use `_allow` to start its time."""

    @abc.abstractmethod
    def _pass_on_cancel(self, call: Call[Any]) -> bool:
        """Tell the service, from the watchdog's thread, and say whether that was possible yet."""

    @abc.abstractmethod
    def _release(self) -> None:
        """The worker's thread ends."""

    def _after_call(self) -> None:
        """A call has been answered, and no other waits."""

    def _give_up(self) -> None:
        """The running call has exceeded a limit: stop it, if that is possible."""

    def _hasten_exit(self) -> bool:
        """Called again and again after `close`, for as long as it returns true."""
        return False

    def _exceeded(self, call: Call[Any], now: float) -> WorkerError | None:
        if now > call.expires:
            return WorkerError(f"it hung: no answer in {call.seconds:g} s (limits.seconds)", "hang")
        return None

    def _allow(self, call: Call[Any], seconds: float) -> None:
        call.seconds, call.started = seconds, perf_counter()
        call.expires = call.started + seconds

    def _heartbeat(self, call_id: int, progress: Any, seconds: float) -> None:
        if (call := self._running) and call.id == call_id:
            call.progress, call.seconds = progress, seconds
            call.expires = perf_counter() + seconds + HEARTBEAT_PERIOD

    def _work(self) -> None:
        try:
            while task := self._tasks.get():
                task()
        finally:
            self._release()

    def _run(self, call: Call[Any], invocation: Invocation) -> None:
        if self._closed:
            call.finish((None, WorkerError("the worker was closed")))
            return
        self._running = call
        try:
            result = self._invoke(call, invocation)
        except BaseException as error:
            result = None, as_loop_error(error)
        with self._switching:
            self._running = None
            call.finish(result)
        if self._tasks.empty():
            self._after_call()

    def _watch(self) -> None:
        told, before = None, perf_counter()
        while self._thread.is_alive() and (not self._closed or self._hasten_exit()):
            self._wake.wait(_WATCHDOG_PERIOD)
            self._wake.clear()
            now = perf_counter()
            slept, before = now - before, now
            if (call := self._running) is None:
                continue
            if slept > _SUSPENDED:
                call.expires += slept
            if call.cancelled and told is not call and self._pass_on_cancel(call):
                told = call
            if not self._closed and (error := self._exceeded(call, now)):
                with self._switching:
                    if self._running is call:
                        call.finish((None, error))
                        self._give_up()
