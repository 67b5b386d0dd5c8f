"""A brain's life cycle, the same in the loop's own thread, another thread or a worker process."""

import contextlib
import copy
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, Literal, NamedTuple

import msgspec
from pydantic import BaseModel

from ..core.brain import Brain, Context, Request
from ..core.errors import InputError, ThinkError, explain
from ..core.percept import Percept

WATCH_PERIOD = 0.1
RELOADED, NOT_RELOADED = "reloaded ", "keeping the last good version: "
"""How the notes about a saved file begin."""
CANNOT_PASS = "something cannot pass between the game and its process: "


class Blueprint(NamedTuple):
    """All that it takes to start a brain."""

    brain: type[Brain]
    settings: BaseModel
    context: Context
    seed: int
    watch: bool
    trace: Path | None


class Reply(msgspec.Struct, gc=False):
    value: Any = None
    finished: float = 0.0
    """Its `perf_counter`, which all processes of a machine share."""
    fault: Literal["no answer", "bad input", "crash", "hang", "memory", "overrun"] | None = None
    """After any but `no answer` the brain is gone, and must be opened again."""
    cause: str = ""
    notes: Sequence[str] = ()
    spent: bool = False

    def detached(self) -> "Reply":
        """Copy the answer as a pipe would: the brain may change its parts in `observe` or `rest` before it lands."""
        # What cannot be copied is no decision, and is refused as such.
        with contextlib.suppress(Exception):
            self.value = self.value and copy.deepcopy(self.value)
        return self


def cannot_pass(error: Exception) -> Reply:
    """The reply when a call or its answer cannot be pickled or unpickled, at either end of the pipe."""
    return Reply(None, perf_counter(), "crash", CANNOT_PASS + explain(error))


class Hosted:
    """One brain. No exception but Ctrl-C gets out: each call gives a `Reply`."""

    def __init__(self) -> None:
        self.brain: Brain | None = None
        self._stamps: dict[Path, tuple[int, int] | None] | None = None
        self._watched = 0.0
        self._request = Request()

    def call(self, method: str, *arguments: Any) -> Reply:
        """Run `open`, `think`, or any method of the brain."""
        if method == "think":
            return self.think(*arguments)
        try:
            # On the class, since a brain may well have an attribute called `files` or `trace`.
            target = self if method == "open" else self._live()
            value = getattr(type(target), method)(target, *arguments)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return self._failed(error)
        return self._reply(value)

    def open(self, blueprint: Blueprint) -> None:
        self.drop()
        self._request = Request()
        self.brain = brain = blueprint.brain.create(
            blueprint.settings, context=blueprint.context, request=self._request
        )
        brain.setup()
        if blueprint.trace:
            blueprint.trace.mkdir(parents=True, exist_ok=True)
            brain.trace(blueprint.trace)
        self._stamps = stamp(brain.files()) if blueprint.watch else None
        brain.reset(blueprint.seed)

    def think(
        self, seen: Sequence[Percept], percept: Percept | None, due: float | None, ahead: bool = False
    ) -> Reply:
        """Let the brain observe `seen`, and then think about `percept` if there is one."""
        try:
            brain = self.brain or self._live()
            if seen:
                for past in seen:
                    brain.observe(past)
            if percept is None:
                return self._reply(None)
            if self._stamps is not None:
                self._reload_if_saved(brain)
            request = self._request
            request.due, request.ahead = due, ahead
            decision = brain.think(percept)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            return self._failed(error)
        if request.notes or request.spent:
            return self._reply(decision)
        return Reply(decision, perf_counter())

    def cancel(self, cancelled: bool) -> None:
        if (brain := self.brain) and cancelled != self._request.cancelled:
            self._request.cancelled = cancelled
            if cancelled:
                brain.cancel()

    def _live(self) -> Brain:
        if self.brain is None:
            raise RuntimeError("the brain is not running")
        return self.brain

    def _reply(self, value: Any) -> Reply:
        request = self._request
        notes, request.notes = request.notes, ()
        return Reply(value, perf_counter(), notes=notes, spent=request.spent)

    def _failed(self, error: BaseException) -> Reply:
        reply = self._reply(None)
        reply.cause = explain(error)
        if isinstance(error, ThinkError):
            reply.fault = "no answer"
        else:
            reply.fault = "bad input" if isinstance(error, InputError) else "crash"
            self.drop()
        return reply

    def drop(self) -> None:
        """Close a brain that has failed or was broken into."""
        brain, self.brain = self.brain, None
        if brain:
            # The first cause is the one worth reporting.
            with contextlib.suppress(Exception):
                brain.close()

    def _reload_if_saved(self, brain: Brain) -> None:
        if perf_counter() - self._watched < WATCH_PERIOD or self._stamps is None:
            return
        self._watched = perf_counter()
        stamps = stamp(list(self._stamps))
        if stamps == self._stamps:
            return
        try:
            brain.reload()
        except Exception as error:
            brain.say(NOT_RELOADED + explain(error))
        else:
            brain.say(RELOADED + ", ".join(f.name for f in stamps if stamps[f] != self._stamps[f]))
        self._stamps = stamp(brain.files()) | stamps


def stamp(files: Sequence[Path]) -> dict[Path, tuple[int, int] | None]:
    """Differs from an earlier one once any of the files was saved."""
    stamps: dict[Path, tuple[int, int] | None] = dict.fromkeys(files)
    for file in files:
        # Editors save by renaming, so the file may be missing for a moment.
        with contextlib.suppress(OSError):
            status = file.stat()
            stamps[file] = status.st_mtime_ns, status.st_size
    return stamps


class Host:
    """The brains of one thread or process, by name. One call runs at a time; `cancel` may come meanwhile."""

    def __init__(self) -> None:
        self._hosted: dict[str, Hosted] = {}
        self._running: tuple[int | None, Hosted] | None = None
        """The number of the call in progress, which is None for `rest`, and its brain."""
        self._cancelled = -1

    def call(self, number: int, name: str, method: str, arguments: Sequence[Any]) -> Reply:
        hosted = self._hosted.setdefault(name, Hosted())
        hosted.cancel(False)
        self._running = number, hosted
        if self._cancelled == number:
            hosted.cancel(True)
        reply = hosted.call(method, *arguments)
        self._running = None
        if method == "close":
            del self._hosted[name]
        return reply

    def rest(self, name: str) -> None:
        """Give a brain the idle time after its answer."""
        if (hosted := self._hosted.get(name)) and (brain := hosted.brain):
            self._running = None, hosted
            try:
                type(brain).rest(brain)
            except Exception as error:
                brain.say(f"in rest: {explain(error)}")
            self._running = None

    def cancel(self, number: int) -> bool:
        """Always heard, even before its call has begun."""
        self._cancelled = number
        if (running := self._running) and running[0] == number:
            running[1].cancel(True)
        return True

    def break_in(self) -> None:
        """For a signal handler: end the call in progress, if there is one."""
        running, self._running = self._running, None
        if running:
            raise KeyboardInterrupt

    def close(self) -> None:
        """Let go of the brains that are left, and so of the files that they hold."""
        while self._hosted:
            self._hosted.popitem()[1].drop()
