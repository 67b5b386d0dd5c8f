"""One job in a process that can be killed, so that whatever the job does, it fails alone."""

import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from ...core.brain import Brain, Context
from ...core.errors import InputError, RunError, explain
from ...core.settings import Settings
from ...loop import modules
from ...loop.executors import STARTUP_SECONDS, Executor
from ...loop.hosting import Blueprint
from ...loop.playback import Stop
from ...loop.spec import Limits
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

    def __init__(self, tick_seconds: float) -> None:
        self.beats = 0
        self.allowed = max(tick_seconds, STARTUP_SECONDS)
        """The seconds that may pass with no beat."""
        self.news, self.noticed = threading.Event(), threading.Event()
        self._tick_seconds, self._requested = tick_seconds, False

    @property
    def requested(self) -> bool:
        self.beats += 1
        if self.beats == 1:
            self.allow(self._tick_seconds)
        return self._requested

    @requested.setter
    def requested(self, requested: bool) -> None:
        self._requested = requested

    def allow(self, seconds: float) -> None:
        """It waits until the parent knows, since what runs next may never let go of the GIL."""
        if seconds != self.allowed:
            self.noticed.clear()
            self.allowed = seconds
            self.news.set()
            self.noticed.wait()


class _Doer(Brain):
    """The inside of the process. As a brain it gets the engine's worker, which never outlives its parent."""

    def begin(self, task: Task) -> tuple[int, float, Outcome | None]:
        self._pulse = Pulse(task.bundle.seconds if task.bundle else 0)
        self._outcome: Outcome | None = None
        threading.Thread(target=self._do, args=(task,), daemon=True).start()
        return self.poll(None)

    def poll(self, allowed: float | None) -> tuple[int, float, Outcome | None]:
        """`allowed` is what the parent has last heard."""
        pulse = self._pulse
        if allowed == pulse.allowed:
            pulse.noticed.set()
        pulse.news.wait(_POLL_SECONDS)
        pulse.news.clear()
        return pulse.beats, pulse.allowed, self._outcome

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
        self._pulse.news.set()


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
    call, beats, allowed, moved = executor.submit("job", "begin", task), 0, STARTUP_SECONDS, perf_counter()
    while wanted(beats):
        if reply := call.wait(_POLL_SECONDS):
            if reply.fault:
                return Outcome(error=reply.cause), False
            *signs, outcome = reply.value
            if outcome:
                # A thread of a failed job may still be spinning.
                return outcome, outcome.error is None or outcome.bad_input
            if signs != [beats, allowed]:
                (beats, allowed), moved = signs, perf_counter()
            call = executor.submit("job", "poll", allowed)
        if task.watched and perf_counter() - moved > allowed + _GRACE_SECONDS:
            return Outcome(
                error=f"it hung: no {'tick' if beats else 'start'} in {allowed:g} s (limits.seconds)"
            ), False
    return Outcome(error="it was stopped"), False
