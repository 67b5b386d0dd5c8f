"""A brain as a slot's source. The runner starts it, passes it questions, restarts it after a fault, and closes it."""

import dataclasses
import functools
import itertools
import math
from collections import deque
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec

from ..core.brain import Brain
from ..core.errors import InputError, RunError, explain
from ..core.keys import Keys
from ..core.percept import Percept
from ..core.picture import Shape
from ..core.rng import derive_seed
from .anticipation import Forecast, cannot_copy
from .host import BrainHost, BrainRecipe
from .source import Outcome, Question, Reply, Source
from .worker.base import START_SECONDS, Call, Worker, WorkerError

if TYPE_CHECKING:
    from .pool import BrainPool

P = ParamSpec("P")
FIRST_BACK_OFF, LONGEST_BACK_OFF = 0.05, 5.0
"""Seconds of game time before a restart. It doubles with each failure in a row."""
MAX_UNOBSERVED = 4096
"""Percepts that wait for a brain that observes more slowly than the game runs. Older ones are dropped."""
Until = Callable[[], float]
"""Gives the `perf_counter` time at which to stop waiting, which Ctrl-C may bring forward."""
_numbers = itertools.count()


class _Saved(NamedTuple):
    """Stands for a snapshot that the brain's worker keeps."""

    name: int


class BrainRunner(Source):
    """One brain. Its `pool` gives it a `worker`; with none, it is called inside the tick, on the pool's host."""

    def __init__(self, pool: "BrainPool", name: str, recipe: BrainRecipe) -> None:
        self.name, self.key, self.number = name, recipe.context.key, next(_numbers)
        self._pool, self._recipe = pool, recipe
        self._world, self._clock, self._stats = pool.world, pool.mode.clock, pool.stats
        self.worker: Worker[BrainHost] | None = None
        self.observes = overrides(recipe.brain, "observe")
        self._draws, self._rewinds = overrides(recipe.brain, "overlay"), overrides(recipe.brain, "snapshot")
        self._drawn: Sequence[Shape] | None = None
        """The newest overlay of a brain in a worker. It is None until a view asks for one."""
        self._deadline = (recipe.context.deadline_ms or math.inf) / 1000
        self._direct = False
        self._last_call: Call[Reply] | None = None
        self.ready = False
        self._failures = self._restart_at = 0
        self._opening: Call[Reply] | None = None
        self._thinking: Call[Reply] | None = None
        self._unanswered = False
        """The slot has not yet taken the reply to the last question."""
        self._seen: deque[Percept] = deque(maxlen=MAX_UNOBSERVED)
        self._observing: Call[Reply] | None = None
        self._closing: list[tuple[str, Call[Reply]]] = []

    def place(self, worker: Worker[BrainHost] | None) -> None:
        """Send its calls to this worker from now on, or with None, make them inside the tick."""
        self.worker, self.immediate = worker, worker is None
        # The answer is copied if `observe` could change it before it lands, and timed if the pool needs that.
        copied = self.observes and self._pool.spec.slot.latency_ticks
        self._direct = worker is None and not (copied or self._pool.times_inline_calls)
        self._set_ready(self.ready)
        if worker is None and self._seen:
            self._handle(self._pool.host.observe(self.number, self._take_seen()), self._world.tick)

    @property
    def recipe(self) -> BrainRecipe:
        context = dataclasses.replace(self._recipe.context, key=self.key)
        if self._pool.executor == "process":
            context = dataclasses.replace(context, keys=Keys())
        return self._recipe._replace(context=context, seed=derive_seed(self._world.seed, self.name))

    @property
    def idle(self) -> bool:
        """Whether its worker has answered all its calls."""
        return self._last_call is None or self._last_call.done

    # Starting

    def open(self) -> None:
        """Begin to start the brain."""
        began = perf_counter()
        self._opening = self._call(BrainHost.open, self.recipe)
        if self._world.tick and self.worker is None:
            self._pool.ran_inline(perf_counter() - began, starting=True)

    def wait_until_open(self) -> None:
        """Before the first tick. A brain that cannot start, or cannot be given the copies it wants, is raised."""
        if not self._opening:
            return
        self._demand(self._opening, "cannot start")
        self._opening = None
        self._set_ready(True)
        if self._recipe.simulator:
            world = self._world
            try:
                forecast, checksum = Forecast(world.snapshot(), world.seed, 0, {}, None), world.checksum()
            except Exception as error:
                raise cannot_copy(explain(error)) from None
            proof = self._call(BrainHost.prove_copy, forecast, checksum)
            if proof.wait() and proof.error:
                raise cannot_copy(str(proof.error))
            self._demand(proof, "cannot start")

    def start(self, tick: int) -> bool:
        if not self._opening:
            if tick < self._restart_at or self._unanswered:
                return False
            self._stats.restarts += self._failures > 0
            self.open()
        assert self._opening
        if self._clock.is_due(self._opening):
            reply, failures, self._opening = _reply_of(self._opening), self._failures, None
            if reply.fault == "no answer":
                reply.fault = "crash"
            if self._handle(reply, tick):
                # Only an answer shows that the brain is well again, and ends the back-off.
                self.failed, self._failures = False, failures
                self._set_ready(True)
        return self.ready

    def restart_elsewhere(self, worker: Worker[BrainHost]) -> None:
        """Give up the brain where it is, without waiting for it, and start it afresh on another worker."""
        self._call(BrainHost.finish)
        if self._thinking:
            self._thinking.finish(
                (Reply(None, perf_counter(), "lost", "it was moved while it thought"), None)
            )
        self.ready, self._opening, self._observing = False, None, None
        self.place(worker)

    def reset(self) -> None:
        if self._thinking:
            self.cancel(kill=True)
            self._thinking.wait()
            self.received(_reply_of(self._thinking), perf_counter(), 0, wanted=False)
        if self.ready and self._seen:
            self._handle(self._wait(self._call(BrainHost.observe, self._take_seen())), 0)
        self._seen.clear()
        self._thinking = self._observing = None
        self._failures, self._restart_at, self.failed, self._unanswered = 0, 0, False, False
        seed = derive_seed(self._world.seed, self.name)
        if not self.ready or self._wait(self._call(BrainHost.reset, seed)).fault:
            self.open()
            self.wait_until_open()

    # Playing

    def ask(self, question: Question) -> Reply | None:
        self._unanswered = True
        if self._direct and not question.wants_evidence:
            return self._pool.host.think_timed(self.number, question)
        if self.worker is None:
            reply = self._pool.host.answer(self.number, (), question)
            self._pool.ran_inline(reply.seconds)
            return reply
        seen, draw = self._take_seen(), self._drawn is not None
        call = self.worker.submit(BrainHost.answer, self.number, seen, question, draw)
        self._thinking = self._last_call = call
        self._pool.submitted(self.worker, call)
        return None

    def poll(self) -> Reply | None:
        if (call := self._thinking) and self._clock.is_due(call):
            self._thinking = None
            return _reply_of(call)
        return None

    @property
    def finished(self) -> float | None:
        return _reply_of(self._thinking).finished if self._thinking and self._thinking.done else None

    def has_room(self) -> bool:
        return self.worker is None or self._pool.has_room(self.worker)

    def cancel(self, kill: bool = False) -> None:
        if self.worker and self._thinking:
            self._clock.cancel(self.worker, self._thinking, kill)

    def received(self, reply: Reply, asked: float, tick: int, wanted: bool = True) -> None:
        self._unanswered = False
        self._stats.latency.add(took := reply.finished - asked)
        if (reply.seconds or took) > self._deadline:
            self._stats.overruns += 1
        if self._direct and not (reply.fault or reply.notes or self._failures):
            return
        if reply.seconds:
            self._stats.thinking.add(reply.seconds)
        if reply.fault == "no answer" and not (wanted and reply.cause):
            return
        if not self._handle(reply, tick):
            self._pool.wasted(reply.finished - asked, reply.cause)
        if self.worker:
            self._pool.answered(self.worker, reply)

    def observe(self, percept: Percept) -> bool:
        if self.worker is None:
            pool = self._pool
            began = perf_counter() if pool.probation else 0
            reply = pool.host.observe(self.number, (percept,))
            if began:
                pool.ran_inline(perf_counter() - began)
            return not (reply.fault or reply.notes) or self._observed(reply, percept.tick)
        if len(self._seen) == MAX_UNOBSERVED:
            self._stats.note(f"observe is over {MAX_UNOBSERVED} ticks behind, and misses the older ones")
        self._seen.append(percept)
        if len(self._seen) >= self._clock.observe_batch and not self._observing:
            self._observing = self._call(BrainHost.observe, self._take_seen(), self._drawn is not None)
        if self._observing and self._clock.is_due(self._observing):
            reply, self._observing = _reply_of(self._observing), None
            return self._observed(reply, percept.tick)
        return True

    def concluded(self, tick: int, outcome: Outcome) -> None:
        if self._recipe.trace and self.ready:
            self._call(BrainHost.run, self._recipe.brain.trace_outcome, tick, outcome)

    def moved(self, key: Any) -> None:
        self.key = key
        self._call(BrainHost.move, key)

    def snapshot(self) -> Any:
        if not self._rewinds:
            return None
        if self.worker is None:
            return (brain := self._pool.host.brain(self.number)) and brain.snapshot()
        if self._seen:
            self._call(BrainHost.observe, self._take_seen())
        saved = _Saved(next(_numbers))
        self._call(BrainHost.save, saved.name)
        return saved

    def restore(self, snapshot: Any) -> None:
        if type(snapshot) is _Saved:
            self._seen.clear()
            self._call(BrainHost.load, snapshot.name)
        elif self._rewinds and self.worker is None and (brain := self._pool.host.brain(self.number)):
            brain.restore(snapshot)

    def overlay(self) -> Sequence[Shape]:
        """A brain inside the tick is asked now. One in a worker is asked with each answer, from now on."""
        if not (self._draws and self.ready):
            return ()
        if self.worker:
            self._drawn = self._drawn or ()
            return self._drawn
        reply = self._pool.host.run(self.number, self._recipe.brain.overlay)
        if reply.fault:
            self._observed(reply, self._world.tick)
        return reply.value or ()

    def request_findings(self) -> Call[Reply]:
        return self._call(BrainHost.findings)

    def wait_for(self, method: str) -> Any:
        """Call the brain's `check` or `files` outside the ticks. A fault is raised."""
        # From the class, since a brain may well have an attribute called `files`.
        return self._demand(
            self._call(BrainHost.run, getattr(self._recipe.brain, method)), f"failed in {method}"
        )

    # Closing

    def close(self, retiring: bool = False) -> None:
        """Begin to collect findings and to close the brain. One that is `retiring` leaves a worker that stays."""
        self.cancel()
        brain = self._recipe.brain
        winds_up = overrides(brain, "report") or overrides(brain, "close")
        if self.ready and (winds_up or self.observes or self._recipe.trace):
            # If a call that is still on its way ends the brain, that is the cause to report.
            earlier = sorted(filter(None, (self._thinking, self._observing)), key=lambda call: call.id)
            self._closing = [
                *(("think", call) for call in earlier),
                ("think", self._call(BrainHost.observe, self._take_seen())),
                ("report", self.request_findings()),
                ("close", self._call(BrainHost.finish)),
            ]
        elif retiring:
            self._call(BrainHost.finish)
        self._set_ready(False)

    @property
    def closed(self) -> bool:
        """After `close`: whether `wait_until_closed` has nothing to wait for."""
        return all(call.done for _, call in self._closing)

    def wait_until_closed(self, until: Until) -> dict[str, Any]:
        """The brain's findings, if it gives them in time."""
        findings: dict[str, Any] = {}
        closing, self._closing = self._closing, []
        for method, call in closing:
            while not call.done and perf_counter() < until():
                call.wait(0.02)
            if not call.done:
                self._stats.note("it was still busy at the end, so its last ticks or findings may be missing")
                break
            reply = _reply_of(call)
            for note in reply.notes:
                self._stats.note(note)
            if reply.fault not in (None, "overrun", "lost") and (method, reply.fault) != (
                "think",
                "no answer",
            ):
                self._stats.fault(self._world.tick, f"in {method}: {reply.cause}")
            if method == "report":
                findings = reply.value or {}
        return findings

    def _call(
        self, method: Callable[Concatenate[BrainHost, int, P], Reply], /, *args: P.args, **kwargs: P.kwargs
    ) -> Call[Reply]:
        """Any call but a question. It gets as long as a start does."""
        if self.worker is None:
            return Call.completed(method(self._pool.host, self.number, *args, **kwargs))
        seconds = (
            self.worker.seconds if method is BrainHost.observe else max(self.worker.seconds, START_SECONDS)
        )
        self._last_call = self.worker.submit_within(seconds, method, self.number, *args, **kwargs)
        return self._last_call

    def _set_ready(self, ready: bool) -> None:
        self.ready = ready
        well = ready and self._direct and not self._failures and self._deadline == math.inf
        self.answer_now = functools.partial(self._pool.host.think, self.number) if well else None

    def _take_seen(self) -> tuple[Percept, ...]:
        seen = tuple(self._seen)
        self._seen.clear()
        return seen

    def _observed(self, reply: Reply, tick: int) -> bool:
        # If the last question ended the brain, that fault counts, on the tick on which its reply lands.
        if reply.fault == "lost" and self._unanswered:
            return True
        failures = self._failures
        if well := self._handle(reply, tick):
            self._failures = failures
            self._set_ready(self.ready)
        return well

    def _handle(self, reply: Reply, tick: int) -> bool:
        """Pass on a reply's notes, count its fault, plan a restart if one is needed, and say if all is well."""
        stats = self._stats
        for note in reply.notes:
            stats.note(note)
        if reply.reload_error is not None:
            stats.reload_error = reply.reload_error
        if reply.overlay is not None:
            self._drawn = reply.overlay
        if not reply.fault:
            if self._failures:
                self._failures = 0
                self._set_ready(self.ready)
            return True
        if self._clock.virtual and reply.fault in ("hang", "memory"):
            # A limit depends on the machine, so it must never change a move.
            raise RunError(f"{self.name}, tick {tick}: {reply.cause}")
        # A brain that was killed for overrunning is already counted as a miss.
        stats.errors += reply.fault != "overrun"
        stats.lost_workers += reply.fault == "killed"
        stats.fault(tick, reply.cause)
        if reply.fault != "no answer":
            back_off = min(FIRST_BACK_OFF * 2 ** min(self._failures, 20), LONGEST_BACK_OFF)
            self._restart_at = tick + math.ceil(back_off * self._world.tick_rate)
            self.failed, self._observing = True, None
            self._set_ready(False)
            self._failures += 1
            self._seen.clear()
        return False

    def _wait(self, call: Call[Reply]) -> Reply:
        call.wait()
        return _reply_of(call)

    def _demand(self, call: Call[Reply], failure: str) -> Any:
        reply = self._wait(call)
        for note in reply.notes:
            self._stats.note(note)
        if reply.fault:
            error = InputError if reply.fault == "bad input" else RunError
            raise error(f'the brain in slot "{self.name}" {failure}: {reply.cause}')
        return reply.value


def _reply_of(call: Call[Reply]) -> Reply:
    if call.error is None:
        return call.value
    if not isinstance(call.error, WorkerError):
        return Reply(None, call.finished, "crash", str(call.error))
    return Reply(
        None, call.finished, "killed" if call.error.kind == "crash" else call.error.kind, str(call.error)
    )


def overrides(brain: type[Brain], method: str) -> bool:
    return getattr(brain, method) is not getattr(Brain, method)
