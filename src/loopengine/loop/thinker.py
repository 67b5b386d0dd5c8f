"""One brain at work: its trigger, its one request in flight, its deadline and its restarts."""

import math
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from ..core.actuators import ValidatedDecision
from ..core.errors import RefusedError, RunError
from ..core.moves import Moved, RollCall
from .executors import GRACE, Call, Executor
from .hosting import Reply
from .lifeline import Lifeline
from .spec import Mode, SlotSpec
from .stats import SlotStats
from .wiring import Wiring
from .world import World


@dataclass(slots=True)
class _Request:
    call: Call
    tick: int
    asked: float
    before: Any
    objects: RollCall | None
    missed: bool = False
    dropped: bool = False


class Thinker:
    """Asks one brain and judges its answers. With no executor the brain runs inline."""

    def __init__(
        self,
        spec: SlotSpec,
        world: World,
        mode: Mode,
        tally: SlotStats,
        executor: Executor | None,
        key: Any = None,
    ) -> None:
        self._spec, self._world, self._key, self.tally = spec, world, key, tally
        self._virtual = mode.virtual
        self._wasted = 0.0
        self._rewire()
        self.lifeline = Lifeline(spec, self.wiring, world, mode, tally, executor)
        slot = spec.slot
        self._every, self._no_plan = slot.trigger.every, slot.trigger.no_plan
        self._conditional = slot.valid_while is not None
        self._deadline = slot.deadline
        self._latency = slot.latency_ticks if mode.virtual else 0
        self._allowed = slot.deadline.ms / 1000 if slot.deadline and not mode.virtual else None
        self._patience = self._allowed or 0.9 * slot.limits.seconds
        ticks = slot.deadline.ms * world.tick_rate / 1000 if slot.deadline else math.inf
        self._allowed_ticks = ticks + 1e-9
        # With nothing that can make an answer late or stale, an inline one needs no request to track.
        self._direct = executor is None and not (self._latency or self._allowed or self._conditional)
        self._at_once = executor is None or mode.virtual

    def _rewire(self) -> None:
        self.wiring = Wiring(self._spec, self._world, self._key)
        self._sensors, self._check = self.wiring.sensors, self.wiring.actuators.check
        self._request: _Request | None = None
        self.wanted = False
        """A trigger has fired, and the brain has not been asked yet."""
        self.uncovered = self.ahead = False
        self.before: Any = None
        """What `valid_while: unchanged` read for the newest answer."""

    def reset(self) -> None:
        """The world has been reset."""
        if self._request:
            self._survived(self._request.call.result(), 0, dropped=True)
        self._rewire()
        self.lifeline.reset()

    def gather(self, state: Any, tick: int, asking: bool = True) -> ValidatedDecision | None:
        """The decision that lands on this tick, if any. Unless `asking`, no new request is made."""
        sensors, lifeline = self._sensors, self.lifeline
        if sensors.sampled:
            sensors.sample(state, tick)
        if self._every == 1 or self.wiring.fires(state, tick):
            self.wanted = True
        landed = self._collect(self._request, state, tick) if self._request else None
        if not (lifeline.up or lifeline.revive(tick)):
            self.uncovered |= lifeline.failures > 0
            return landed
        percept = None
        if lifeline.observes and not self._has_crashed():
            percept = sensors.read(state, tick)
            if not lifeline.observe(percept):
                self.uncovered = self.wanted = True
                return landed
        if self._no_plan and not (self._request or landed):
            self.wanted |= self.wiring.name not in self._world.plans.running
        if not (self.wanted and asking) or self._request:
            return landed
        self.wanted = False
        tally, read = self.tally, sensors.read
        tally.requests += 1
        asked = perf_counter()
        if percept is None:
            percept = read(state, tick)
        due = None if self._virtual else asked + self._patience
        if self._direct:
            reply = lifeline.hosted.think((), percept, due)
            if reply.value is not None or reply.fault or reply.notes or lifeline.failures:
                return self._accept(reply, asked, state, tick)
            # "No change" is the most common answer, and has nothing to be judged.
            tally.latency.add(reply.finished - asked)
            tally.answers += 1
            self.uncovered = False
            return None
        before = self.wiring.unchanged(state) if self.wiring.unchanged else None
        call, objects = lifeline.think(percept, due, self.ahead), self.wiring.actuators.lists.roll_call(state)
        request = self._request = _Request(call, tick, asked, before, objects)
        return self._collect(request, state, tick) if self._at_once and not self._latency else landed

    def spoil(self, state: Any) -> None:
        """Its key now stands for another element, so its windows and what it is thinking about are stale."""
        self.wanted = True
        if self._sensors.start_again(state):
            # A brain may keep what it made of static readings until its next reset, as `asp` does.
            self.lifeline.reset_in_passing()
        if self._request and not self._request.dropped:
            self.tally.stale += 1
            self._drop(self._request)

    def close(self, retiring: bool = False) -> None:
        """No more ticks will come, so the request in flight is not wanted. Begin to close the brain."""
        call = self._request.call if self._request else None
        if call and not self._virtual:
            self.lifeline.cancel(call)
        self.lifeline.close(call, retiring)

    def snapshot(self) -> tuple[Any, ...]:
        """For a fallback that a rewind must restore. A brain outside the loop's thread is not rewound."""
        brain = self.lifeline.hosted.brain
        return self.wanted, self.wiring.last, self._sensors.snapshot(), brain and brain.snapshot()

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        self.wanted, self.wiring.last, readings, memory = snapshot
        self._sensors.restore(readings)
        if brain := self.lifeline.hosted.brain:
            brain.restore(memory)

    @property
    def state(self) -> str:
        if not self.lifeline.up:
            return "restarting" if self.lifeline.failures else "starting"
        return "thinking" if self._request else "ready"

    def _has_crashed(self) -> bool:
        """Whether the answer that the virtual clock still holds back is the brain's end."""
        request = self._request
        return bool(request and self._virtual and request.call.result().fault not in (None, "no answer"))

    def _collect(self, request: _Request, state: Any, tick: int) -> ValidatedDecision | None:
        reply = request.call.reply
        moved = request.objects.look(state) if request.objects else None
        if self._virtual:
            late = tick - request.tick > self._allowed_ticks
        else:
            took = (reply.finished if reply else perf_counter()) - request.asked
            late = self._allowed is not None and took > self._allowed
        if self._conditional and not request.dropped and not self.wiring.holds(state, request.before):
            self.tally.stale += 1
            self.wanted |= self.wiring.unchanged is not None
            self._drop(request)
        if late and not request.missed and not (request.dropped and (reply or self._virtual)):
            self._miss(request, tick)
        if self._virtual:
            # A dropped request is still thought through, so that the brain's memory is the same everywhere.
            if not request.dropped and tick < request.tick + self._latency:
                return None
            reply = request.call.result()
        if reply is None:
            return None
        self._request = None
        if request.dropped:
            self.tally.latency.add(reply.finished - request.asked)
            self.tally.answers += self._survived(reply, tick, dropped=True)
            return None
        self.before = request.before
        return self._accept(reply, request.asked, state, tick, moved)

    def _miss(self, request: _Request, tick: int) -> None:
        assert self._deadline
        request.missed = True
        self.tally.missed += 1
        if self._deadline.kind == "hard":
            raise RunError(
                f"{self.wiring.name} missed its hard deadline of {self._deadline.ms:g} ms on tick {tick}"
            )
        if self._deadline.kind == "firm":
            self.uncovered = True
            self._drop(request, kill_at=perf_counter() + GRACE)

    def _drop(self, request: _Request, kill_at: float | None = None) -> None:
        request.dropped = True
        if not self._virtual:
            self.lifeline.cancel(request.call, kill_at)

    def _survived(self, reply: Reply, tick: int, dropped: bool = False) -> bool:
        """Deal with a reply's notes and fault, and say whether it holds an answer."""
        if dropped and reply.fault == "no answer":
            return False
        if self.lifeline.settle(reply, tick):
            return True
        self.uncovered = True
        self.wanted |= reply.fault not in ("no answer", "overrun")
        return False

    def _accept(
        self, reply: Reply, asked: float, state: Any, tick: int, moved: Moved | None = None
    ) -> ValidatedDecision | None:
        tally, decision = self.tally, reply.value
        tally.latency.add(reply.finished - asked)
        if (reply.fault or reply.notes or self.lifeline.failures) and not self._survived(reply, tick):
            self._wasted += reply.finished - asked
            if self._virtual and tally.only_failed and self._wasted > self._spec.slot.limits.seconds:
                raise RunError(
                    f"{tally.name} never answered in {self._wasted:.0f} s of thinking: {reply.cause}"
                )
            return None
        checked = None
        if decision is not None:
            try:
                checked = self._check(state, decision, moved)
            except RefusedError as error:
                tally.refuse(tick, str(error))
                self.uncovered = True
                return None
            tally.decisions += 1
            if not (checked.set or checked.plan or checked.restart):
                tally.empty += 1
            if not decision.proven:
                tally.unproven += 1
            if decision.phases:
                tally.time_phases(decision.phases)
        tally.answers += 1
        self.uncovered = False
        return checked
