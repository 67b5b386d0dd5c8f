"""The inside of a job's process: it does one task after another, and says how far each has come."""

import contextlib
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...core.brain import Brain
from ...core.errors import InputError, RunError, explain
from ...loop import modules
from ...loop.executors import STARTUP_SECONDS
from ...loop.game_loop import Stop
from .bundles import Bundle, own_modules

POLL_SECONDS = 0.2


class Task(NamedTuple):
    """A job as a process takes it."""

    function: Callable[..., Any]
    bundle: Bundle | None
    arguments: Sequence[Any]
    watched: bool
    cwd: str = "."


class Outcome(NamedTuple):
    value: Any = None
    error: str | None = None
    bad_input: bool = False

    def result(self) -> Any:
        """The value, or else the error, raised."""
        if self.error is not None:
            raise (InputError if self.bad_input else RunError)(self.error)
        return self.value


class Status(NamedTuple):
    """What the process tells its parent. `allowed` is the seconds that may pass with no new tick."""

    ticks: int
    allowed: float
    outcome: Outcome | None = None


class Pulse(Stop):
    """Hand it to a game loop, which asks it once a tick whether to stop: so it can count the ticks."""

    def __init__(self, tick_seconds: float) -> None:
        self.ticks = 0
        self.allowed = max(tick_seconds, STARTUP_SECONDS)
        self.news, self.noticed = threading.Event(), threading.Event()
        self._tick_seconds, self._requested = tick_seconds, False

    @property
    def requested(self) -> bool:
        self.ticks += 1
        if self.ticks == 1:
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


class Doer(Brain):
    """It is a brain only to get the engine's worker, which has a memory cap and never outlives its parent."""

    def begin(self, task: Task) -> Status:
        self._pulse = Pulse(task.bundle.seconds if task.bundle else 0)
        self._outcome: Outcome | None = None
        threading.Thread(target=self._do, args=(task,), daemon=True).start()
        return self.poll(None)

    def poll(self, allowed: float | None) -> Status:
        """`allowed` is what the parent has last heard."""
        pulse = self._pulse
        if allowed == pulse.allowed:
            pulse.noticed.set()
        pulse.news.wait(POLL_SECONDS)
        pulse.news.clear()
        return Status(pulse.ticks, pulse.allowed, self._outcome)

    def _do(self, task: Task) -> None:
        try:
            # Leaving `chdir` also undoes any change of folder that the user's code has made.
            with _forgetting_own_modules(), contextlib.chdir(task.cwd):
                scene = [task.bundle.load()] if task.bundle else []
                options = {"pulse": self._pulse} if task.watched else {}
                outcome = Outcome(task.function(*scene, *task.arguments, **options))
        except BaseException as error:
            outcome = Outcome(None, explain(error), isinstance(error, InputError))
        self._outcome = outcome
        self._pulse.news.set()


@contextlib.contextmanager
def _forgetting_own_modules() -> Iterator[None]:
    """The next task imports the user's code afresh: it may be another entrant's, under the same names."""
    path, files, loaded = list(sys.path), dict(modules.FILES), set(sys.modules)
    try:
        yield
    finally:
        added = [Path(folder) for folder in sys.path if folder not in path]
        folders = [Path.cwd(), *added, *(Path(file).parent for file in modules.FILES.values())]
        for name in own_modules(folders).keys() - loaded:
            del sys.modules[name]
        for name in modules.FILES.keys() - files:
            del modules.FILES[name]
        for folder in added:
            sys.path_importer_cache.pop(str(folder), None)
        sys.path[:] = path
