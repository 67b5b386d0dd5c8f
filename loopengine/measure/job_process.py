"""One job in a process that can be killed, so that whatever the job does, it fails alone."""

import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from ..core.brain import Brain, Context
from ..core.errors import InputError, RunError, explain
from ..core.settings import Settings
from ..loop import modules
from ..loop.executors import STARTUP_SECONDS, Executor
from ..loop.hosting import Blueprint
from ..loop.playback import Stop
from ..loop.spec import Limits
from .bundles import STARTING_MB, Bundle, own_modules

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 2.0
"""Lets a brain's own executor be the first to say that it hung."""


class Outcome(NamedTuple):
    value: Any = None
    error: str | None = None
    bad_input: bool = False

    def result(self) -> Any:
        """The value, or else the error, raised."""
        if self.error is not None:
            raise (InputError if self.bad_input else RunError)(self.error)
        return self.value


class Task(NamedTuple):
    """A job as a process takes it."""

    function: Callable[..., Any]
    bundle: Bundle | None
    arguments: Sequence[Any]
    watched: bool


class Pulse(Stop):
    """Hand it to a playback, which asks it once a tick whether to stop: so it can count the ticks."""

    beats = 0
    _requested = False

    def __init__(self, wait_until_noticed: Callable[[], object]) -> None:
        self.wait_until_noticed = wait_until_noticed

    @property
    def requested(self) -> bool:
        self.beats += 1
        if self.beats == 1:
            self.wait_until_noticed()
        return self._requested

    @requested.setter
    def requested(self, requested: bool) -> None:
        self._requested = requested


class _Doer(Brain):
    """The inside of the process. As a brain it gets the engine's worker, which never outlives its parent."""

    def begin(self, task: Task) -> tuple[int, Outcome | None]:
        self._news, self._noticed = threading.Event(), threading.Event()
        self._pulse = Pulse(self._announce_start)
        self._outcome: Outcome | None = None
        threading.Thread(target=self._do, args=(task,), daemon=True).start()
        return self.poll(0)

    def poll(self, beats: int) -> tuple[int, Outcome | None]:
        """`beats` is the count that the parent has seen."""
        if beats:
            self._noticed.set()
        self._news.wait(_POLL_SECONDS)
        self._news.clear()
        return self._pulse.beats, self._outcome

    def _announce_start(self) -> None:
        # A brain that keeps the GIL from its first tick on would otherwise pass for one that is still starting.
        self._news.set()
        self._noticed.wait()

    def _do(self, task: Task) -> None:
        path, files, loaded = list(sys.path), dict(modules.FILES), set(sys.modules)
        try:
            scene = [task.bundle.load()] if task.bundle else []
            options = {"pulse": self._pulse} if task.watched else {}
            outcome = Outcome(task.function(*scene, *task.arguments, **options))
        except BaseException as error:
            outcome = Outcome(None, explain(error), isinstance(error, InputError))
        # The next job imports the user's code afresh: it may be another entrant's, under the same names.
        added = [Path(folder) for folder in sys.path if folder not in path]
        folders = [Path.cwd(), *added, *(Path(file).parent for file in modules.FILES.values())]
        for name in own_modules(folders).keys() - loaded:
            del sys.modules[name]
        for name in modules.FILES.keys() - files:
            del modules.FILES[name]
        for folder in added:
            sys.path_importer_cache.pop(str(folder), None)
        sys.path[:] = path
        self._outcome = outcome
        self._news.set()


class Processes:
    """Does tasks for any number of threads, each in a process of its own that is kept for the next."""

    def __init__(self) -> None:
        self._idle: list[tuple[int, Executor]] = []
        self._lock = threading.Lock()

    def do(self, task: Task, wanted: Callable[[int], bool]) -> Outcome:
        """`wanted` is told the ticks played so far, a few times a second. If it says no, the task is killed."""
        memory_mb = task.bundle.memory_mb if task.bundle else Limits().memory_mb + STARTING_MB
        executor = self._take(memory_mb)
        outcome, sound = _watch(executor, task, wanted)
        if sound:
            with self._lock:
                self._idle.append((memory_mb, executor))
        else:
            executor.close()
        return outcome

    def close(self) -> None:
        """End the processes that are idle."""
        with self._lock:
            idle, self._idle = self._idle, []
        for wait in (False, True):
            for _, executor in idle:
                executor.close(wait)

    def _take(self, memory_mb: int) -> Executor:
        with self._lock:
            size, executor = self._idle.pop() if self._idle else (0, None)
        if executor and size == memory_mb:
            return executor
        if executor:
            executor.close()
        executor = Executor("process", Limits(seconds=86_400, memory_mb=memory_mb))
        executor.submit("job", "open", Blueprint(_Doer, Settings(), Context(), 0, False, None))
        return executor


def _watch(executor: Executor, task: Task, wanted: Callable[[int], bool]) -> tuple[Outcome, bool]:
    """The outcome, and whether the process is fit for another task."""
    call, beats, moved = executor.submit("job", "begin", task), 0, perf_counter()
    while wanted(beats):
        if reply := call.wait(_POLL_SECONDS):
            if reply.fault:
                return Outcome(error=reply.cause), False
            counted, outcome = reply.value
            if outcome:
                # A thread of a failed job may still be spinning.
                return outcome, outcome.error is None or outcome.bad_input
            if counted != beats:
                beats, moved = counted, perf_counter()
            call = executor.submit("job", "poll", beats)
        seconds = task.bundle.seconds if task.bundle else 0
        allowed = seconds if beats else max(seconds, STARTUP_SECONDS)
        if task.watched and perf_counter() - moved > allowed + _GRACE_SECONDS:
            where = f"no tick in {allowed:g} s (limits.seconds)" if beats else f"no start in {allowed:g} s"
            return Outcome(error=f"it hung: {where}"), False
    return Outcome(error="it was stopped"), False
