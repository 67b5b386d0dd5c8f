"""Runs each job in a process that can be killed, so that whatever the job does, it fails alone."""

import contextlib
import math
import threading
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

from ...core.errors import InputError, LoopError, RunError
from ...loop import modules
from ...loop.worker import START_SECONDS, ProcessWorker, Service, WorkerError
from .bundles import DEFAULT_MEMORY_MB, Bundle

Heartbeat = Callable[[int, float], None]
"""Takes the ticks played so far, and the seconds that may pass until the next heartbeat."""
_OWN_MB = 512
"""The memory that a job's process may hold beyond the limit of its brains."""
_GRACE_SECONDS = 2.0
"""Added to a job's time limit, so that a brain's own worker is the first to report that the brain hung."""
_POLL_SECONDS = 0.2


class Job(NamedTuple):
    """`function(scene, *arguments)` in another process, or with no scene, `function(*arguments)`."""

    function: Callable[..., Any]
    scene: Any
    """A `Scene`, a `Bundle` or None. A runner hands its workers a bundle in place of a scene."""
    arguments: Sequence[Any] = ()
    key: Any = None
    """For the caller, to tell its jobs apart."""
    watched: bool = False
    """The function also takes `heartbeat`, and is killed if its heartbeats cease."""
    group: Hashable = None
    """Only jobs of one group share a process."""


class JobResult(NamedTuple):
    value: Any = None
    error: str | None = None
    bad_input: bool = False

    def result(self) -> Any:
        """The value, or else the error, raised."""
        if self.error is not None:
            raise (InputError if self.bad_input else RunError)(self.error)
        return self.value


class JobService(Service):
    def run(self, job: Job, folder: str) -> Any:
        def heartbeat(ticks: int, seconds: float) -> None:
            self.heartbeat(ticks, seconds + _GRACE_SECONDS)

        # What an earlier game left in the user's module-level variables must not reach this one.
        modules.unload()
        # Leaving `chdir` also undoes any change of folder that the user's code has made.
        with contextlib.chdir(folder):
            scene = [job.scene.load()] if job.scene else []
            return job.function(*scene, *job.arguments, **({"heartbeat": heartbeat} if job.watched else {}))


class JobWorkers:
    """A pool of processes for any number of threads. A process is kept for the next job of its group."""

    def __init__(self) -> None:
        self._idle: list[tuple[Hashable, ProcessWorker[JobService]]] = []
        self._lock = threading.Lock()

    def run(self, job: Job, wanted: Callable[[int], bool], folder: str = ".") -> JobResult:
        """`wanted` gets the ticks played so far, a few times a second. If it says no, the job is killed."""
        memory_mb = job.scene.memory_mb if isinstance(job.scene, Bundle) else DEFAULT_MEMORY_MB
        kind = job.group, memory_mb
        used = self._take_idle(kind)
        worker = used or ProcessWorker(JobService, memory_mb=memory_mb + _OWN_MB)
        limit = START_SECONDS + _GRACE_SECONDS if job.watched else math.inf
        for last_try in (not used, True):
            call = worker.submit_within(limit, JobService.run, job._replace(key=None), folder)
            while not call.wait(_POLL_SECONDS):
                if not wanted(call.progress or 0):
                    worker.close(patience=0)
                    return JobResult(error="it was stopped")
            # A used process may have died of what earlier jobs left in it. The next call starts a new one.
            if last_try or not (isinstance(call.error, WorkerError) and call.error.kind != "hang"):
                break
        if call.error is None or isinstance(call.error, InputError):
            with self._lock:
                self._idle.append((kind, worker))
        else:
            # A thread of the failed job may still be running.
            worker.close(patience=0)
        if call.error is None:
            return JobResult(call.value)
        cause = _cause(call.error, call.progress, call.seconds - _GRACE_SECONDS, memory_mb)
        return JobResult(None, cause, isinstance(call.error, InputError))

    def close(self) -> None:
        """End the processes that are idle."""
        with self._lock:
            idle, self._idle = self._idle, []
        for _, worker in idle:
            worker.close(wait=False)
        for _, worker in idle:
            worker.join()

    def _take_idle(self, kind: Hashable) -> ProcessWorker[JobService] | None:
        """An idle worker of this kind. Failing that, another is closed, so that the pool does not grow."""
        with self._lock:
            if not self._idle:
                return None
            index = next((index for index, (other, _) in enumerate(self._idle) if other == kind), 0)
            found, worker = self._idle.pop(index)
        if found == kind:
            return worker
        worker.close()
        return None


def _cause(error: LoopError, ticks: int | None, seconds: float, memory_mb: int) -> str:
    """A worker's own messages would quote its limits, which exceed the scene's by a margin."""
    kind = error.kind if isinstance(error, WorkerError) else None
    if kind == "hang":
        return f"it hung: no {'tick' if ticks else 'first tick'} in {seconds:g} s (limits.seconds)"
    return f"it took over {memory_mb} MB of memory (limits.memory_mb)" if kind == "memory" else str(error)
