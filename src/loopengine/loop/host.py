"""Calls brains, in the same way on the loop's own thread, on another thread and in a worker's process."""

import contextlib
import copy
import dataclasses
import itertools
import os
import sys
from collections import OrderedDict
from collections.abc import Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from time import perf_counter, process_time, thread_time
from types import CoroutineType
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from pydantic import BaseModel

from ..core.brain import Brain, Context, Request
from ..core.errors import InputError, RunError, ThinkError, explain
from ..core.frozen import jsonable
from ..core.percept import Decision, Percept
from .source import NO_CHANGE, Question, Reply
from .watching import NOT_RELOADED, FileWatcher
from .worker.base import WorkerError
from .worker.service import Service

if TYPE_CHECKING:
    import asyncio

    from .anticipation import Forecast, Simulator

_SCHEDULING_SECONDS = 0.02
"""How long a busy machine may keep an answer from its processor."""
MAX_VALUES = 100_000
"""In one answer in real time. To take in more would cost the loop frames, even if they were then refused."""
KEPT_SNAPSHOTS = 2048


class BrainRecipe(NamedTuple):
    """All that it takes to start a brain."""

    brain: type[Brain]
    settings: BaseModel
    context: Context
    seed: int = 0
    watch: bool = False
    trace: Path | None = None
    simulator: "Callable[[Any, int], Simulator] | None" = None
    """For `anticipate` and `model`. It takes the element's key and the seed."""


@dataclasses.dataclass(slots=True)
class _Hosted:
    brain: Brain
    request: Request
    watcher: FileWatcher | None = None
    simulator: "Simulator | None" = None
    snapshots: OrderedDict[int, Any] = dataclasses.field(default_factory=OrderedDict)


class BrainHost(Service):
    """The brains of one thread or process, each under a number. Every method gives a `Reply`, even for a fault.

    In a process of its own it sets `own_process`, and then counts the CPU time of all its threads.
    """

    def __init__(self, own_process: bool = False) -> None:
        self._own_process, self._pid = own_process, os.getpid()
        self._brains: dict[int, _Hosted] = {}
        self._thinking: _Hosted | None = None
        self._last: _Hosted | None = None
        self._events: asyncio.AbstractEventLoop | None = None
        self._task: asyncio.Task[Any] | None = None

    @classmethod
    def with_brains(cls, recipes: Mapping[int, BrainRecipe]) -> Self:
        """For a process that replaces another."""
        host = cls(own_process=True)
        for number, recipe in recipes.items():
            if (reply := host.open(number, recipe)).fault:
                raise RunError(reply.cause)
        return host

    def open(self, number: int, recipe: BrainRecipe) -> Reply:
        self._discard(number)
        request = Request()
        try:
            brain = recipe.brain.create(recipe.settings, context=recipe.context, request=request)
            self._brains[number] = hosted = _Hosted(brain, request)
            brain.setup()
            if recipe.trace:
                recipe.trace.mkdir(parents=True, exist_ok=True)
                recipe.brain.trace(brain, recipe.trace)
            hosted.watcher = FileWatcher(recipe.brain.files(brain)) if recipe.watch else None
            hosted.simulator = recipe.simulator and recipe.simulator(recipe.context.key, recipe.seed)
            brain.reset(recipe.seed)
        except BaseException as error:
            return self._failed(number, request, error)
        return _reply(request, None)

    def think(self, number: int, question: Question) -> Reply:
        """Reload, anticipate and think, without observing or timing. A call inside the tick needs no more.

        For the usual answer, "no change", it gives the shared `NO_CHANGE`, which must not be altered.
        """
        if (hosted := self._brains.get(number)) is None:
            return _lost()
        request, percept, unchanged = hosted.request, question.percept, None
        request.asked, request.lands = percept.tick, question.lands
        request.due, request.ahead = question.due, question.ahead
        try:
            reload_error = None if hosted.watcher is None else _reload_if_saved(hosted.brain, hosted.watcher)
            if (simulator := hosted.simulator) is not None and question.forecast:
                foresees = type(hosted.brain).observe_ahead is not Brain.observe_ahead
                observe = hosted.brain.observe_ahead if foresees else None
                percept, unchanged = simulator.anticipate(question.forecast, percept, observe)
                request.model = simulator.simulate if hosted.brain.context.model else None
            decision: Any = hosted.brain.think(percept)
            if decision is not None and type(decision) is CoroutineType:
                decision = self._await(decision)
        except BaseException as error:
            return self._failed(number, request, error)
        if request.notes or request.spent or simulator is not None:
            reply = _reply(request, decision)
            reply.reload_error, reply.unchanged = reload_error, unchanged
            return reply
        return NO_CHANGE if decision is None else Reply(decision, perf_counter())

    def think_timed(self, number: int, question: Question) -> Reply:
        """`think`, with a reply that is always its own and says when it was finished."""
        reply = self.think(number, question)
        return Reply(None, perf_counter()) if reply is NO_CHANGE else reply

    def answer(self, number: int, seen: Sequence[Percept], question: Question, draw: bool = False) -> Reply:
        """Observe `seen`, think unless the call was cancelled while it waited, and time the thinking."""
        observed = self.observe(number, seen) if seen else None
        if observed and observed.fault:
            return observed
        if (hosted := self._brains.get(number)) is None:
            return _lost()
        hosted.request.cancelled, self._thinking = False, hosted
        if self.cancelled:
            self._thinking = None
            return Reply(None, perf_counter(), notes=observed.notes if observed else ())
        cpu_time = process_time if self._own_process else thread_time
        began, cpu_began = perf_counter(), cpu_time()
        reply = self.think_timed(number, question)
        self._thinking, self._last = None, hosted
        reply.seconds = reply.finished - began
        reply.cpu_seconds = cpu_time() - cpu_began
        # An answer that hardly computed was asleep or waiting for a server, and that delays it just as much.
        if _waits(hosted.brain) or reply.seconds > 10 * reply.cpu_seconds + _SCHEDULING_SECONDS:
            reply.cpu_seconds = reply.seconds
        if not hosted.brain.context.virtual and _holds_over(reply.value, MAX_VALUES):
            reply.value, reply.fault = None, "no answer"
            reply.cause = (
                f"decision refused: it holds over {MAX_VALUES:,} values, which would cost frames;"
                " write only what changes, or give a numpy array"
            )
        elif reply.value and not self._own_process:
            # As a pipe would: the brain may change the answer's parts before it lands. What cannot be copied is no
            # decision, and is refused as such.
            with contextlib.suppress(Exception):
                reply.value = copy.deepcopy(reply.value)
        if question.wants_evidence:
            reply.evidence = self.run(number, type(hosted.brain).collect_evidence).value
        if observed:
            reply.notes = [*observed.notes, *reply.notes]
        return self._with_overlay(number, reply) if draw and not reply.fault else reply

    def observe(self, number: int, seen: Sequence[Percept], draw: bool = False) -> Reply:
        if (hosted := self._brains.get(number)) is None:
            return _lost()
        try:
            for percept in seen:
                hosted.brain.observe(percept)
        except BaseException as error:
            return self._failed(number, hosted.request, error)
        if draw:
            return self._with_overlay(number, _reply(hosted.request, None))
        return _reply(hosted.request, None) if hosted.request.notes else NO_CHANGE

    def run(self, number: int, function: Callable[..., Any], *arguments: Any) -> Reply:
        """`function(brain, *arguments)`."""
        if (hosted := self._brains.get(number)) is None:
            return _lost()
        try:
            return _reply(hosted.request, function(hosted.brain, *arguments))
        except BaseException as error:
            return self._failed(number, hosted.request, error)

    def reset(self, number: int, seed: int) -> Reply:
        if (hosted := self._brains.get(number)) and hosted.simulator:
            hosted.simulator.reset(seed)
        return self.run(number, lambda brain: brain.reset(seed))

    def move(self, number: int, key: Any) -> Reply:
        if hosted := self._brains.get(number):
            hosted.brain.context = dataclasses.replace(hosted.brain.context, key=key)
            if hosted.simulator:
                hosted.simulator.key = key
        return Reply()

    def prove_copy(self, number: int, forecast: "Forecast", checksum: str) -> Reply:
        simulator = self._brains[number].simulator
        assert simulator
        return self.run(number, lambda _: simulator.prove(forecast, checksum))

    def save(self, number: int, name: int) -> Reply:
        """Keep a snapshot of the brain here, under a `name` that the loop's thread knows without waiting."""
        reply = self.run(number, lambda brain: brain.snapshot())
        if not reply.fault:
            snapshots = self._brains[number].snapshots
            snapshots[name], reply.value = reply.value, None
            if len(snapshots) > KEPT_SNAPSHOTS:
                snapshots.popitem(last=False)
        return reply

    def load(self, number: int, name: int) -> Reply:
        hosted = self._brains.get(number)
        if hosted is None or name not in hosted.snapshots:
            # It has been restarted since.
            return Reply()
        return self.run(number, lambda brain: brain.restore(hosted.snapshots[name]))

    def brain(self, number: int) -> Brain | None:
        return hosted.brain if (hosted := self._brains.get(number)) else None

    def findings(self, number: int) -> Reply:
        return self.run(number, _findings)

    def finish(self, number: int) -> Reply:
        """Close the brain."""
        if number not in self._brains:
            return Reply()
        hosted = self._brains.pop(number)
        self._last = None
        try:
            hosted.brain.close()
        except BaseException as error:
            return self._failed(number, hosted.request, error)
        return _reply(hosted.request, None)

    def cancel(self) -> None:
        if hosted := self._thinking:
            hosted.request.cancelled = True
            if self._events and (task := self._task):
                self._events.call_soon_threadsafe(task.cancel)
            hosted.brain.cancel()

    def idle(self) -> None:
        hosted, self._last = self._last, None
        if hosted and hosted in self._brains.values():
            try:
                type(hosted.brain).rest(hosted.brain)
            except Exception as error:
                hosted.brain.say(f"in rest: {explain(error)}")

    def close(self) -> None:
        """Let go of the brains that are left, and so of the files that they hold."""
        self._thinking = self._last = None
        for number in list(self._brains):
            self._discard(number)
        if self._events and not self._events.is_running():
            self._events.close()

    def _await(self, thinking: Coroutine[Any, Any, Any]) -> Any:
        """One event loop serves all of a brain's answers, so that it can keep a connection open between them."""
        import asyncio

        self._events = self._events or asyncio.new_event_loop()
        self._task = task = self._events.create_task(thinking)
        try:
            if self.cancelled:
                task.cancel()
            return self._events.run_until_complete(task)
        except asyncio.CancelledError:
            if not self.cancelled:
                raise
            return None
        finally:
            self._task = None

    def _with_overlay(self, number: int, reply: Reply) -> Reply:
        drawn = self.run(number, lambda brain: tuple(brain.overlay()))
        reply.overlay, reply.notes = drawn.value, [*reply.notes, *drawn.notes]
        return drawn if drawn.fault and drawn.fault != "no answer" else reply

    def _failed(self, number: int, request: Request, error: BaseException) -> Reply:
        if os.getpid() != self._pid:
            # The brain forked, and this copy is ending. It must neither answer nor play on.
            sys.stdout.flush()
            os._exit(error.code if isinstance(error, SystemExit) and isinstance(error.code, int) else 1)
        if isinstance(error, KeyboardInterrupt):
            # A new one, since raising `error` here would make a cycle that keeps the brain's files open.
            raise KeyboardInterrupt from None
        reply = _reply(request, None)
        reply.cause = explain(error)
        if isinstance(error, ThinkError):
            reply.fault = "no answer"
            return reply
        reply.fault = "bad input" if isinstance(error, InputError) else "crash"
        if isinstance(error, WorkerError):
            # From a brain that keeps a program of its own to the limits.
            reply.fault = error.kind
        self._discard(number)
        return reply

    def _discard(self, number: int) -> None:
        if hosted := self._brains.pop(number, None):
            # The first cause is the one worth reporting.
            with contextlib.suppress(Exception):
                hosted.brain.close()


class TrialHost(BrainHost):
    """Serves another host's brains from a thread, until they have shown that they can run inside the tick."""

    def __init__(self, inline: BrainHost) -> None:
        super().__init__()
        self._brains = inline._brains

    def idle(self) -> None:
        """`rest` is not for inline brains."""

    def close(self) -> None:
        """The brains stay with the other host."""


def _reply(request: Request, value: Any) -> Reply:
    notes, request.notes = request.notes, ()
    return Reply(value, perf_counter(), notes=notes, spent=request.spent)


def _lost() -> Reply:
    return Reply(None, perf_counter(), "lost", "it was restarted, since the process that it shared has ended")


def _waits(brain: Brain) -> bool:
    """Whether its thinking is done elsewhere, so that its own CPU time says nothing."""
    import inspect

    return brain.external or inspect.iscoroutinefunction(brain.think)


def _findings(brain: Brain) -> dict[str, Any]:
    findings = type(brain).report(brain) or {}
    if not isinstance(findings, Mapping):
        raise ThinkError(f"it must return a mapping, not {findings!r:.60}")
    return dict(jsonable(findings))


def _reload_if_saved(brain: Brain, watcher: FileWatcher) -> str | None:
    """None if no file was saved; otherwise the error of reloading, which is empty if there was none."""
    if not (saved := watcher.saved()):
        return None
    try:
        type(brain).reload(brain)
    except Exception as error:
        brain.say(problem := NOT_RELOADED + explain(error))
    else:
        brain.say(f"reloaded {saved}")
        problem = ""
    watcher.add(type(brain).files(brain))
    return problem


def _holds_over(decision: Any, limit: int) -> bool:
    """Whether a decision holds over `limit` values. It looks at no more than that many. An array counts as one."""
    is_decision = isinstance(decision, Decision)
    level = [decision.set, decision.plan, decision.chunk, decision.phases] if is_decision else [decision]
    while level:
        inner = [
            held.values() if isinstance(held, dict) else held
            for held in level
            if isinstance(held, dict | list | tuple | set | frozenset)
        ]
        if (limit := limit - sum(map(len, inner))) < 0:
            return True
        level = list(itertools.chain.from_iterable(inner))
    return False
