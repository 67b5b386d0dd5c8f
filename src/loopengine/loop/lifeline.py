"""Keeps one brain running: starts it, feeds it what it observes, restarts it, and closes it."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import Any

from ..core.brain import Brain
from ..core.errors import InputError, RunError
from ..core.frozen import jsonable
from ..core.keys import Keys
from ..core.percept import Percept
from ..core.picture import Shape
from ..core.rng import derive_seed
from .executors import Call, Executor
from .hosting import Blueprint, Hosted, Reply
from .spec import Mode, SlotSpec
from .stats import SlotStats
from .wiring import Wiring
from .world import World

FIRST_BACK_OFF, LONGEST_BACK_OFF = 0.05, 5.0
"""Seconds of game time before a restart. It doubles with each failure in a row."""
BATCH = 64
MAX_UNOBSERVED = 4096
"""Percepts that wait for a brain that observes more slowly than the game runs. Older ones are dropped."""
Until = Callable[[], float]
"""Gives the `perf_counter` time at which to stop waiting, which Ctrl-C may bring forward."""


class Lifeline:
    """With no executor the brain is `hosted` here, and every call is answered before it returns."""

    def __init__(
        self,
        spec: SlotSpec,
        wiring: Wiring,
        world: World,
        mode: Mode,
        tally: SlotStats,
        executor: Executor | None,
    ) -> None:
        self._name, self._world, self._tally, self.executor = wiring.name, world, tally, executor
        self._virtual = mode.virtual
        context = wiring.context(mode)
        if executor and executor.kind == "process":
            context = dataclasses.replace(context, keys=Keys())
        trace = mode.trace / self._name if mode.trace and _overrides(spec.brain, "trace") else None
        self._blueprint = Blueprint(spec.brain, spec.settings, context, 0, mode.watch, trace)
        self.hosted = Hosted()
        self.observes = _overrides(spec.brain, "observe")
        self.up = False
        self.failures = 0
        self._revive_at = 0
        self._opening: Call | None = None
        self._seen: deque[Percept] = deque(maxlen=MAX_UNOBSERVED)
        self._observing: Call | None = None
        self._closing: list[Call] = []
        self._closed_on = 0

    def call(self, method: str, *arguments: Any) -> Call:
        if self.executor:
            return self.executor.submit(self._name, method, *arguments)
        call = Call(0, self._name, method, arguments)
        reply = self.hosted.call(method, *arguments)
        call.answer(reply.detached() if self.observes and method == "think" else reply)
        return call

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method of the brain outside the ticks, and wait. A fault is raised."""
        return self._demand(self.call(method, *arguments), f"failed in {method}")

    def open(self) -> None:
        """Begin to start the brain."""
        self._opening = self.call("open", self._blueprint._replace(seed=self._seed()))

    def wait_until_open(self) -> None:
        if self._opening:
            self._demand(self._opening, "cannot start")
            self._opening, self.up = None, True

    def reset(self) -> None:
        if self.up and self._seen:
            self.settle(self.think(None, None).result(), 0)
        self._seen.clear()
        self._observing, self.failures = None, 0
        if not self.up or self.call("reset", self._seed()).result().fault:
            self.open()
            self.wait_until_open()

    def reset_in_passing(self) -> None:
        """Reset the brain without waiting. A fault shows in its next answer."""
        self._seen.clear()
        if self.up:
            self.call("reset", self._seed())

    def revive(self, tick: int) -> bool:
        """Take the next step towards a running brain, and say whether there is one now."""
        if not self._opening:
            if tick < self._revive_at:
                return False
            self._tally.restarts += self.failures > 0
            self.open()
        assert self._opening
        reply = self._opening.result() if self._virtual else self._opening.reply
        if reply:
            self._opening, failures = None, self.failures
            if reply.fault == "no answer":
                reply.fault = "crash"
            if self.settle(reply, tick):
                self.up, self.failures = True, failures
        return self.up

    def observe(self, percept: Percept) -> bool:
        """Pass a tick on, and say whether the brain is still well."""
        if not self.executor:
            reply = self.hosted.think((percept,), None, None)
            return not (reply.fault or reply.notes) or self.settle(reply, percept.tick)
        if len(self._seen) == MAX_UNOBSERVED:
            self._tally.note(f"observe is over {MAX_UNOBSERVED} ticks behind, and misses the older ones")
        self._seen.append(percept)
        if self._virtual:
            # One by one, so that a fault falls on the same tick as it would inline.
            reply = self.think(None, None).result()
            return not (reply.fault or reply.notes) or self.settle(reply, percept.tick)
        if self._observing and (done := self._observing.reply):
            self._observing = None
            if (done.fault or done.notes) and not self.settle(done, percept.tick):
                return False
        if len(self._seen) >= BATCH and not self._observing:
            self._observing = self.think(None, None)
        return True

    def think(self, percept: Percept | None, due: float | None, ahead: bool = False) -> Call:
        seen = tuple(self._seen)
        self._seen.clear()
        return self.call("think", seen, percept, due, ahead)

    def overlay(self) -> Sequence[Shape]:
        if self.hosted.brain is None:
            return ()
        reply = self.hosted.call("overlay")
        if reply.fault:
            self.settle(reply, self._world.tick)
        return reply.value or ()

    def cancel(self, call: Call, kill_at: float | None = None) -> None:
        if self.executor and call.reply is None:
            self.executor.cancel(call, kill_at)

    def settle(self, reply: Reply, tick: int) -> bool:
        """Pass on a reply's notes, count its fault, plan a restart if one is needed, and say if all is well."""
        for note in reply.notes:
            self._tally.note(note)
        if not reply.fault:
            self.failures = 0
            return True
        if self._virtual and reply.fault in ("hang", "memory"):
            raise RunError(f"{self._name}, tick {tick}: {reply.cause}")
        # A brain that was killed for overrunning is already counted as a miss.
        self._tally.errors += reply.fault != "overrun"
        self._tally.fault(tick, reply.cause)
        if reply.fault != "no answer":
            back_off = min(FIRST_BACK_OFF * 2 ** min(self.failures, 20), LONGEST_BACK_OFF)
            self._revive_at = tick + math.ceil(back_off * self._world.tick_rate)
            self.up, self._observing = False, None
            self.failures += 1
            self._seen.clear()
        return False

    def close(self, pending: Call | None, retiring: bool) -> None:
        """Begin to collect findings and close the brain. One that is `retiring` leaves a worker that stays."""
        brain = self._blueprint.brain
        if self.up and (
            retiring or self.observes or _overrides(brain, "report") or _overrides(brain, "close")
        ):
            # If a call still on its way ends the brain, that is the cause to report.
            earlier = sorted(filter(None, (pending, self._observing)), key=lambda call: call.number)
            self._closing = [*earlier, self.think(None, None), self.call("report"), self.call("close")]
            self._closed_on = self._world.tick
        elif retiring and self.executor and (self._opening or self.failures):
            self.call("close")
        self.up = False

    @property
    def closed(self) -> bool:
        """After `close`: whether `wait_until_closed` has nothing to wait for."""
        return all(call.reply for call in self._closing)

    def wait_until_closed(self, until: Until) -> dict[str, Any]:
        """The brain's findings, if it gives them in time."""
        findings: dict[str, Any] = {}
        for call in self._closing:
            while not call.reply and perf_counter() < until():
                call.wait(0.02)
            reply = call.reply
            if reply is None:
                self._tally.note("it was still busy at the end, so its last ticks or findings may be missing")
                break
            for note in reply.notes:
                self._tally.note(note)
            if reply.fault and (call.method, reply.fault) != ("think", "no answer"):
                if reply.fault != "overrun":
                    self._tally.fault(self._closed_on, f"in {call.method}: {reply.cause}")
                break
            if call.method == "report":
                findings = jsonable(reply.value or {})
        # An engine is a cycle, and the collector may close a file in one before it flushes the file's buffer.
        self._closing, self.hosted.brain = [], None
        return findings

    def _seed(self) -> int:
        return derive_seed(self._world.seed, self._name)

    def _demand(self, call: Call, failure: str) -> Any:
        reply = call.result()
        for note in reply.notes:
            self._tally.note(note)
        if reply.fault:
            error = InputError if reply.fault == "bad input" else RunError
            raise error(f'the brain in slot "{self._name}" {failure}: {reply.cause}')
        return reply.value


def _overrides(brain: type[Brain], method: str) -> bool:
    return getattr(brain, method) is not getattr(Brain, method)
