"""Each task in a process that can be killed, so that whatever the task does, it fails alone."""

import threading
from collections.abc import Callable
from time import perf_counter
from typing import Literal

from ...core.brain import Context
from ...core.settings import Settings
from ...loop.executors import STARTUP_SECONDS, Executor
from ...loop.hosting import Blueprint
from ...loop.spec import Limits
from .task import POLL_SECONDS, Doer, Outcome, Status, Task

_OWN_MB = 512
"""What a process may hold beside its brains."""
_GRACE_SECONDS = 2.0
"""Lets a brain's own executor be the first to say that it hung."""
# Made here, since pydantic builds a model on its first use, and not all its versions let two threads do that.
_USUAL, _DOER = Limits(), Blueprint(Doer, Settings(), Context(), 0, False, None)
_Health = Literal["fit", "doubtful", "dead"]


class Processes:
    """Does tasks for any number of threads, each in a process of its own that is kept for the next."""

    def __init__(self) -> None:
        self._idle: list[tuple[int, Executor]] = []
        self._lock = threading.Lock()

    def do(self, task: Task, wanted: Callable[[int], bool]) -> Outcome:
        """`wanted` is told the ticks played so far, a few times a second. If it says no, the task is killed."""
        memory_mb = task.bundle.memory_mb if task.bundle else _USUAL.memory_mb
        used = self._take_idle(memory_mb)
        while True:
            process = used or _start(memory_mb)
            outcome, health = _watch(process, task, wanted, memory_mb)
            if health == "fit":
                with self._lock:
                    self._idle.append((memory_mb, process))
                return outcome
            process.close(patience=0)
            # A used process may have died of what earlier tasks left in it, so a new one has the last word.
            if not (used and health == "dead"):
                return outcome
            used = None

    def close(self) -> None:
        """End the processes that are idle."""
        with self._lock:
            idle, self._idle = self._idle, []
        for _, process in idle:
            process.close(wait=False)
        for _, process in idle:
            process.join()

    def _take_idle(self, memory_mb: int) -> Executor | None:
        with self._lock:
            size, process = self._idle.pop() if self._idle else (memory_mb, None)
        if process and size != memory_mb:
            process.close()
            return None
        return process


def _start(memory_mb: int) -> Executor:
    process = Executor("process", Limits(seconds=86_400, memory_mb=memory_mb + _OWN_MB))
    process.submit("job", "open", _DOER)
    return process


def _watch(
    process: Executor, task: Task, wanted: Callable[[int], bool], memory_mb: int
) -> tuple[Outcome, _Health]:
    call, status, still = process.submit("job", "begin", task), Status(0, STARTUP_SECONDS), 0.0
    while wanted(status.ticks):
        began = perf_counter()
        reply = call.wait(POLL_SECONDS)
        # A longer wait means that this process stood still, as after Ctrl-Z, which is not the task's fault.
        still += min(perf_counter() - began, 2 * POLL_SECONDS)
        if reply and reply.fault == "memory":
            return Outcome(error=f"it took over {memory_mb} MB of memory (limits.memory_mb)"), "dead"
        if reply and reply.fault:
            return Outcome(error=reply.cause), "dead"
        if reply:
            if outcome := reply.value.outcome:
                # A thread of a failed task may still be spinning.
                return outcome, "fit" if outcome.error is None or outcome.bad_input else "doubtful"
            if reply.value != status:
                status, still = reply.value, 0.0
            call = process.submit("job", "poll", status.allowed)
        if task.watched and still > status.allowed + _GRACE_SECONDS:
            awaited = "tick" if status.ticks else "start"
            return Outcome(
                error=f"it hung: no {awaited} in {status.allowed:g} s (limits.seconds)"
            ), "doubtful"
    return Outcome(error="it was stopped"), "doubtful"
