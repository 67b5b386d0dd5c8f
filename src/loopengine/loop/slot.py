"""The rules of a slot, written once for every source: trigger, validity, deadline, latency and hand-back."""

import copy
import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.errors import RefusedError, RunError
from ..core.identity import IdentityTracker, Moved
from ..core.percept import Decision, Percept
from ..core.rng import derive_seed
from .anticipation import Forecast
from .game_loop import PanelEntry
from .latency import Latency, whole_ticks
from .pool import BrainPool
from .request_log import LoggedRequest, RequestLog, Result, abridged, answer_data, answer_in_words, in_words
from .runner import BrainRunner, overrides
from .schedule import END_PLAN, Answer, Chunk, Schedule, decision_of, merged, validate_steps
from .source import NO_CHANGE, Outcome, Question, Reply, Source
from .spec import Mode, SlotSpec
from .wiring import Readings, Wiring
from .world import World


class SceneSlot:
    """What an engine holds under one name of a scene: a `Slot`, or with `each`, a slot for every element."""

    __slots__ = ("pool", "spec")

    def __init__(self, spec: SlotSpec, pool: BrainPool) -> None:
        self.spec, self.pool = spec, pool

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        """Add what lands on this tick to `decisions`, under the slot's name. In real time it never waits."""
        raise NotImplementedError

    def members(self) -> Sequence["Slot"]:
        raise NotImplementedError

    def reset(self) -> None:
        """The world has been reset."""
        raise NotImplementedError

    def log_into(self, log: RequestLog | None) -> None:
        """From now on, note in `log` what becomes of each request, the fallback's too. None ends that."""
        for pool in self.pools():
            pool.stats.log = log
        for member in self.members():
            for slot in filter(None, (member, member.fallback)):
                slot.use_log()

    def pools(self) -> Iterator[BrainPool]:
        """Those of its brains and its fallbacks, which the engine starts and closes."""
        return filter(None, (self.pool, self.pool.fallback))

    def runners(self) -> list[BrainRunner]:
        return [runner for pool in self.pools() for runner in pool.runners.values()]

    def wirings(self) -> list[Wiring]:
        """Each member's, followed by its fallback's."""
        return [slot.wiring for member in self.members() for slot in (member, member.fallback) if slot]

    def report(self) -> dict[str, Any]:
        fallback = self.pool.fallback
        return self.pool.report() | ({"fallback": fallback.report()} if fallback else {})

    def failure(self) -> str | None:
        """Why the run counts as failed, if its brain or its fallback only ever failed."""
        return next(filter(None, (pool.failure() for pool in self.pools())), None)

    def panel(self) -> Sequence[PanelEntry]:
        stats, members = self.pool.stats, self.members()
        uncovered = any(member.uncovered for member in members)
        state = members[0].activity if len(members) == 1 else f"{len(members)} elements"
        if uncovered:
            state = f"{self.spec.fallback.label} stands in" if self.spec.fallback else "uncovered"
        lines = [f"{self.spec.label} ({self.pool.executor})", *stats.panel_lines()]
        if uncovered and stats.last_fault:
            lines.append(stats.last_fault)
        if stats.reload_error:
            state, lines = "broken save", [stats.reload_error, *lines]
        alarm = uncovered or bool(stats.reload_error)
        return [PanelEntry(self.spec.name, state, lines, alarm, self._panel_details)]

    def _panel_details(self) -> list[str]:
        """The newest decision and percept. With `each`, those of the first uncovered element, or else the first."""
        members = self.members()
        if not members:
            return []
        shown = next((member for member in members if member.uncovered), members[0])
        lines = [shown.name] if self.spec.slot.each else []
        if shown.uncovered and self.pool.stats.last_fault:
            lines.append(self.pool.stats.last_fault)
        return lines + (shown.fallback if shown.uncovered and shown.fallback else shown).newest_in_words()


@dataclass(slots=True, eq=False)
class _Request:
    """A question in flight."""

    question: Question
    name: str
    """The slot's, which under `each` may change before the answer comes."""
    tick: int
    asked: float
    """Its `perf_counter` time."""
    latency: float = 0
    """The ticks that `latency_ticks` charges it."""
    origin: int = 0
    """The tick of the percept that the brain sees: `tick`, or under `anticipate` the tick of landing."""
    lands: int = 0
    """The first tick on which its answer may land."""
    source: Source = field(init=False)
    reply: Reply | None = None
    unchanged: Any = None
    """What `valid_while: unchanged` read."""
    tracker: IdentityTracker | None = None
    missed: bool = False
    dropped: Outcome | None = None
    cause: str = ""
    """Why it was dropped, or was late."""
    cut: int | None = None
    """The ticks from the question until then."""
    undone: bool = False
    """A rewind has gone back to before it was asked."""
    overtaken: bool = False


class Slot(SceneSlot):
    """Asks a source, judges its answers, and lets the fallback play while there is none.

    With no `source`, the brains of `spec` answer. `key` names its element in a slot with `each`, whose members
    share one `pool`. `readings` adds values to each percept that do not come from the state. Its seeds come from
    `seed_name`, which by default is its name. `wiring` replaces the one that it would make from `spec`.
    """

    # Past 30 attributes, Python looks them up more slowly without slots.
    __slots__ = (
        "_answer_within",
        "_answered_on",
        "_anticipates",
        "_check",
        "_clock",
        "_conditional",
        "_deadline",
        "_deadline_ticks",
        "_every_tick",
        "_fallback_planned",
        "_free",
        "_is_fallback",
        "_landed",
        "_landed_from",
        "_latency",
        "_log",
        "_newest_answer",
        "_newest_percept",
        "_next",
        "_no_plan",
        "_own_brains",
        "_patience",
        "_percept",
        "_polled",
        "_read",
        "_refusal",
        "_requests",
        "_schedule",
        "_sensors",
        "_simple",
        "_simulates",
        "_skipped",
        "_source",
        "_stand_by",
        "_standing_by",
        "_standing_in",
        "_stats",
        "_traces",
        "_unchanged",
        "_wants_evidence",
        "_world",
        "always_due",
        "asked_on",
        "fallback",
        "name",
        "present",
        "seed_name",
        "sources",
        "uncovered",
        "wanted",
        "wiring",
    )  # fmt: skip

    def __init__(
        self,
        spec: SlotSpec,
        world: World,
        mode: Mode,
        source: Source | None = None,
        *,
        pool: BrainPool | None = None,
        key: Any = None,
        readings: Readings | None = None,
        wiring: Wiring | None = None,
        seed_name: str | None = None,
    ) -> None:
        super().__init__(spec, pool or BrainPool(spec, world, mode))
        self._world, self._clock, self._stats = world, mode.clock, self.pool.stats
        self._traces = mode.trace is not None
        self.present = True
        """False once its element has gone."""
        self._use(wiring or Wiring(spec, world, key, readings))
        slot, self.seed_name = spec.slot, seed_name or self.name
        self.sources: list[Source] = [
            source or self.pool.add_runner(self.wiring, self.seed_name, number)
            for number in range(slot.in_flight)
        ]
        self._own_brains = source is None
        """A brain thinks about one question at a time, where other sources answer each at once."""
        self.fallback = (
            Slot(spec.fallback, world, mode, pool=self.pool.fallback, key=key, seed_name=seed_name)
            if spec.fallback
            else None
        )
        self._is_fallback = False
        if self.fallback:
            self.fallback._is_fallback = True
        self._every_tick, self._no_plan = slot.trigger.every == 1, slot.trigger.no_plan
        self._conditional, self._anticipates = slot.valid_while is not None, slot.anticipate
        self._simulates = slot.anticipate or slot.model
        self._deadline = slot.deadline.ms / 1000 if slot.deadline else math.inf
        self._deadline_ticks = self._deadline * world.tick_rate + 1e-9
        self._patience = self._deadline if slot.deadline else 0.9 * slot.limits.seconds
        timed = slot.latency_ticks or (slot.deadline and not mode.virtual) or slot.in_flight > 1
        self._simple = not (timed or self._conditional or self._simulates or self._traces)
        """Nothing can make an immediate answer late or stale, so it needs no request to track."""
        self.always_due = self._simple and self._every_tick and not self._sensors.sampled
        """An immediate source is asked on every tick, so `poll` can be skipped."""
        self._source, self._answer_within = self.sources[0], self._clock.time_allowed(self._patience)
        self.use_log()
        self._begin_game()

    def use_log(self) -> None:
        """Take up the request log of its pool, if that has one."""
        self._log = self._stats.log
        has_evidence = self._own_brains and overrides(self.spec.brain, "collect_evidence")
        self._wants_evidence = bool(self._log and has_evidence)
        if self._wants_evidence:
            self._simple = self.always_due = False

    def _begin_game(self) -> None:
        world = self._world
        self.wiring.begin_game()
        self.wanted = False
        """A trigger has fired, and the source has not been asked since."""
        self.uncovered = False
        self.asked_on = self._landed_from = -1
        self._requests: list[_Request] = []
        self._refusal = ""
        """Why the last refused decision was refused."""
        self._newest_percept: Percept | None = None
        self._newest_answer: Answer | None = None
        self._answered_on = 0
        self._latency = Latency(
            self.spec.slot, world.tick_rate, derive_seed(world.seed, f"{self.seed_name} latency")
        )
        self._unchanged: Any = None
        """What `valid_while: unchanged` read for the newest answer."""
        self._skipped = self._standing_by = self._standing_in = self._fallback_planned = False
        self._stand_by: tuple[Answer, IdentityTracker | None] | None = None
        """The newest answer of a fallback that works ahead, and a tracker of the objects that it writes to."""
        self._schedule = self._new_schedule()
        if self.fallback:
            self.fallback._schedule = self._schedule
        # These last from `poll` to the end of the same tick's `gather`.
        self._polled = False
        self._free: Source | None = None
        self._percept: Percept | None = None
        self._landed: Answer | None = None
        self._next: _Request | None = None

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        answer = self._answer(state, tick)
        if self.fallback is not None:
            answer = self._cover(self.fallback, state, tick, answer)
        if self._schedule.active or (answer is not None and type(answer) is Chunk):
            answer = self._schedule.play(state, tick, answer)
        if answer is not None:
            decisions[self.name] = answer  # type: ignore[assignment]

    def skip(self, state: Any, tick: int) -> bool:
        """A shortcut for `gather`, on a tick on which the source is known to answer "no change" at once.

        It lets the fallback observe. If the tick needs more than that, it does nothing and returns False.
        """
        if self.uncovered or self._standing_in or self._fallback_planned or self._schedule.active:
            return False
        if fallback := self.fallback:
            source = fallback._source
            if not (fallback.always_due and source.answer_now) or fallback._requests:
                return False
            if source.observes and not source.observe(fallback._read(state, tick)):
                fallback.uncovered = True
        if self._log:
            self._log.by_tick[tick].append(self._entry(self.name, NO_CHANGE, None))
        return True

    def poll(self, state: Any, tick: int) -> bool:
        """The first part of `gather`: collect what lands, and say whether the source will be asked on this tick.

        `gather` calls it unless that has been done, as an environment does to learn whether its agent is due.
        """
        self._polled = True
        if self._sensors.sampled:
            self._sensors.sample(state, tick)
        if self._every_tick or self.wiring.fires(state, tick):
            self.wanted = True
        if self._requests:
            self._collect(state, tick)
        self._free = None
        failed = True
        for source in self.sources:
            if not (source.ready or source.start(tick)):
                failed &= source.failed
                continue
            failed = False
            if source.observes and not source.observe(self.percept(state, tick)):
                self.uncovered = self.wanted = True
                if self._log:
                    failure = Reply(fault="crash", cause=self._stats.last_fault)
                    self._log.by_tick[tick].append(self._entry(self.name, failure, None))
                continue
            if not self._free and not (self._requests and self._is_busy(source)):
                self._free = source
        self.uncovered |= failed
        if self._no_plan and self._free and not (self._requests or self._landed):
            self.wanted |= self.name not in self._world.plans.running
        if self._requests and not self._latency.has_turn(tick):
            self._free = None
        return self.wanted and self._free is not None

    def question(self, state: Any, tick: int) -> Question:
        """After `poll`: what the source will be asked on this tick."""
        self._next = self._next or self._new_request(state, tick)
        return self._next.question

    def percept(self, state: Any, tick: int) -> Percept:
        """After `poll`: this tick's percept, which is read only once."""
        if self._percept is None:
            self._percept = self._read(state, tick)
        return self._percept

    def forget_percept(self) -> None:
        """After `poll`: the state has been changed by hand."""
        self._percept = self._next = None

    def pending(self, tick: int) -> list[tuple[int, int]]:
        """After `poll`: for each answer that is not yet in the state, the ticks of its question and of its landing."""
        landing = [(self._landed_from, tick)] if self._landed else []
        return landing + [(request.tick, request.lands) for request in self._requests if not request.dropped]

    def members(self) -> Sequence["Slot"]:
        return (self,)

    @property
    def activity(self) -> str:
        if not any(source.ready for source in self.sources):
            return "restarting" if self.sources[0].failed else "starting"
        return "thinking" if self._requests else "ready"

    def newest_in_words(self) -> list[str]:
        """The last decision that landed, and the last percept that was asked about, for a panel."""
        lines = ["no decision yet"]
        if answer := self._newest_answer:
            shown: Any = answer
            if isinstance(answer, Chunk):
                steps = {
                    at - self._answered_on: writes for at, writes in answer.steps if at >= self._answered_on
                }
                shown = Decision(answer.decision.set, chunk=steps)
            lines = [
                f"decision on tick {self._answered_on}: {', '.join(answer_in_words(answer_data(shown)))}"
            ]
        if (percept := self._newest_percept) is not None:
            readings = (f"{name}={in_words(abridged(percept[name], 12))}" for name in percept)
            lines += [f"percept of tick {percept.tick}:", *itertools.islice(readings, 24)]
        return [line if len(line) <= 70 else f"{line[:69]}…" for line in lines]

    def log_unanswered(self, cause: str) -> None:
        """Log the requests in flight, whose answers will never be taken."""
        for request in self._requests if self._log else ():
            request.cause = request.cause if request.dropped else cause
            self._log_request(request, self._world.tick, request.dropped or "unfinished", request.reply)
            request.undone = True
        if self.fallback:
            self.fallback.log_unanswered(cause)

    def close(self) -> None:
        """No more ticks will come."""
        self.log_unanswered("another brain took the slot first")
        for request in self._requests:
            if self._traces and not request.dropped:
                request.source.concluded(request.origin, "unfinished")
        self._requests = []
        if self.fallback:
            self.fallback.close()

    def reset(self) -> None:
        for source in self.sources:
            source.reset()
        if self.wiring.remembers or self._own_brains:
            self._use(self.wiring.for_key(self.wiring.key))
        if self.fallback:
            self.fallback.reset()
        self._begin_game()

    def move(self, wirings: Sequence[Wiring], memories: Sequence[Any]) -> None:
        """Follow its element to another index, whose `wirings` it takes over, with snapshots of its old ones."""
        old, state = self.wiring, self._world.root
        self.wanted |= old.name in self._world.plans.running
        slots = [self, self.fallback] if self.fallback else [self]
        actuators = {slot.wiring.actuators: new.actuators for slot, new in zip(slots, wirings, strict=True)}
        for slot, wiring, memory in zip(slots, wirings, memories, strict=True):
            wiring.take_over(state, memory)
            slot._use(wiring)
            for request in slot._requests:
                if request.tracker and not request.dropped:
                    slot._drop(request, "stale", "its element moved to another index")
            for source in slot.sources:
                source.moved(wiring.key)
        self._schedule.move(actuators, old.element or "", self.wiring.element or "")
        self._stand_by = None

    def last_releases(self, gone: bool = False) -> dict[str, Any]:
        """For a slot that ends: the writes that release its last pulses. With `gone`, none to its own element."""
        return self._schedule.last_releases(self._world.root, self.wiring.element if gone else None)

    def leave(self) -> None:
        """Its element has gone. Count what was never served, and close its brains without waiting."""
        self.present, deadline = False, self.spec.slot.deadline
        self._stats.missed += self.wanted and self._skipped
        for request in self._requests:
            if not request.dropped:
                self._drop(request, "stale", "its element had gone")
            # No later tick will look at its deadline, and a hung brain would block the others in its worker.
            request.source.cancel(kill=bool(deadline and deadline.kind == "firm"))
        self.log_unanswered("its element had gone")
        self.pool.retire(self.sources)
        if self.fallback:
            self.fallback.leave()

    def snapshot(self) -> tuple[Any, ...]:
        """All that a server's rewind must restore."""
        return (
            (self.wanted, self.uncovered, self._standing_in, self._fallback_planned),
            copy.copy(self._schedule) if self._schedule.active else None,
            self.wiring.snapshot(),
            [source.snapshot() for source in self.sources],
            self.fallback and self.fallback.snapshot(),
            bool(self._requests),
        )

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        """What was in flight is about a future that will not come, so it is asked for again."""
        flags, schedule, wiring, memories, fallback, was_asking = snapshot
        self.wanted, self.uncovered, self._standing_in, self._fallback_planned = flags
        self.wanted |= was_asking
        if schedule or self._schedule.active:
            self._schedule = copy.copy(schedule) if schedule else self._new_schedule()
        self.wiring.restore(wiring)
        if self._log:
            self._log.rewind(self._world.tick, self.name)
        for request in self._requests:
            request.undone |= request.tick >= self._world.tick
            if not request.dropped:
                self._drop(request, "stale", "the server rewound the game")
        for source, memory in zip(self.sources, memories, strict=True):
            source.restore(memory)
        if self.fallback:
            self.fallback.restore(fallback)
            self.fallback._schedule = self._schedule

    def _use(self, wiring: Wiring) -> None:
        self.wiring, self.name, self._sensors = wiring, wiring.name, wiring.sensors
        self._read, self._check = wiring.read, wiring.actuators.check

    def _new_schedule(self) -> Schedule:
        actuators = (slot.wiring.actuators for slot in (self, self.fallback) if slot)
        return Schedule(tuple(one for one in actuators if one.has_pulses), self._refuse_step)

    def _refuse_step(self, tick: int, cause: str) -> None:
        self._stats.refuse(tick, cause)
        if self._log:
            self._log.by_tick[tick].append(
                LoggedRequest(self.name, 0, "refused", False, self.uncovered, cause)
            )

    # Asking

    def _answer(self, state: Any, tick: int, asking: bool = True) -> Answer | None:
        """What the source gives on this tick. Unless `asking`, it gets no new question."""
        source: Source | None = self._source
        answer_now = self._source.answer_now
        if answer_now is None or not self.always_due or self._polled or self._requests:
            if not self._polled:
                self.poll(state, tick)
            self._polled, source = False, self._free
            asking = asking and self.wanted and source is not None
            answer_now = self._source.answer_now if self._simple and not self._landed else None
        elif self._source.observes and not self._source.observe(self.percept(state, tick)):
            self.uncovered, asking = True, False
        if asking and answer_now is not None:
            # The same as `_ask` and `_settle` for an answer that is there at once, at half their cost.
            stats, self.wanted, asked = self._stats, False, perf_counter()
            stats.requests += 1
            percept, self._percept, within = self._percept, None, self._answer_within
            self._newest_percept = percept = self._read(state, tick) if percept is None else percept
            reply = answer_now(Question(percept, tick, None if within is None else asked + within))
            if reply is NO_CHANGE:
                if self._own_brains:
                    stats.latency.add(perf_counter() - asked)
                stats.landed += 1
                self.uncovered, answer = False, None
            else:
                if reply.fault is not None or reply.notes:
                    self._source.received(reply, asked, tick)
                elif reply.finished:
                    stats.latency.add(reply.finished - asked)
                answer = self._accept(reply, state, tick, tick)
            if self._log is not None:
                self._log.by_tick[tick].append(self._entry(self.name, reply, answer))
            return answer
        if asking and source:
            self._ask(source, state, tick)
        landed, self._landed, self._percept, self._next = self._landed, None, None, None
        return landed

    def _is_busy(self, source: Source) -> bool:
        if self._own_brains:
            return any(request.source is source for request in self._requests)
        return len(self._requests) >= len(self.sources)

    def _new_request(self, state: Any, tick: int) -> _Request:
        asked, latency = perf_counter(), self._latency.draw()
        expected = latency
        if self._latency.measured or not self._clock.virtual:
            expected = max(latency, min(self._latency.usual(), self._deadline_ticks // 1))
        lands = tick + whole_ticks(expected)
        origin = lands if self._anticipates else tick
        forecast = None
        if self._simulates:
            own = self._schedule.preview(state, tick, origin, self._landed)
            forecast = Forecast(self._world.snapshot(), self._world.seed, origin, own, self.wiring.snapshot())
        percept, due = self.percept(state, tick), self._answer_within and asked + self._answer_within
        question = Question(percept, lands, due, self._standing_by, forecast, self._wants_evidence)
        earliest = max(origin, tick + whole_ticks(latency))
        return _Request(question, self.name, tick, asked, latency, origin, earliest)

    def _ask(self, source: Source, state: Any, tick: int) -> None:
        self._skipped = not source.has_room()
        if self._skipped:
            self._stats.skipped += 1
            return
        self.wanted, self.asked_on = False, tick
        self._stats.requests += 1
        request = self._next or self._new_request(state, tick)
        self._newest_percept = request.question.percept
        request.source, request.reply = source, source.ask(request.question)
        if self._latency.measured and self._clock.virtual:
            request.reply = reply = request.reply or source.poll()
            request.latency = reply.cpu_seconds * self._world.tick_rate if reply else 0
            request.lands = max(request.origin, tick + whole_ticks(request.latency))
        if len(self.sources) > 1:
            self._latency.take_turn(tick, request.question.lands - tick)
        if self.wiring.unchanged:
            request.unchanged = self.wiring.unchanged(state)
        self._requests.append(request)
        self._settle(request, state, tick)

    # Judging

    def _collect(self, state: Any, tick: int) -> None:
        # Newest first, since an answer that lands makes the older ones stale.
        for request in self._requests[::-1]:
            self._settle(request, state, tick)

    def _settle(self, request: _Request, state: Any, tick: int) -> None:
        """Apply the rules to a request in flight, and land its answer if that is due."""
        source, moved = request.source, None
        if tick == request.origin:
            request.tracker = self.wiring.actuators.lists.track(state)
        elif request.tracker:
            moved = request.tracker.update(state)
        if self._conditional and not (request.dropped or self._anticipates):
            self._drop_unless_valid(request, state)
        if self._deadline < math.inf and not request.missed and self._is_late(request, tick):
            self._miss(request, tick)
        if not request.dropped and tick < request.lands:
            return
        if (reply := request.reply or source.poll()) is None:
            return
        if self._conditional and self._anticipates and not (request.dropped or reply.fault):
            request.unchanged = reply.unchanged
            self._drop_unless_valid(request, state)
        position = self._requests.index(request)
        del self._requests[position]
        rate = self._world.tick_rate
        self._latency.add(self._clock.latency(request.asked, reply.finished, request.latency / rate) * rate)
        source.received(reply, request.asked, tick, not request.dropped)
        if request.dropped:
            self._stats.dropped_answers += not reply.fault
            if reply.fault and reply.fault != "no answer":
                self._uncover(reply)
            if self._log:
                self._log_request(request, tick, request.dropped, reply)
            return
        self._unchanged = request.unchanged
        answer = self._accept(reply, state, tick, request.origin, moved, request.tracker)
        if answer:
            self._landed, self._landed_from = merged(self._landed, answer), request.tick
        if self._log:
            self._log_request(request, tick, None, reply, answer)
        if self._traces and not reply.fault:
            source.concluded(request.origin, "refused" if self.uncovered else "applied")
        for older in () if self.uncovered else self._requests[:position]:
            older.overtaken = True
            if not older.dropped:
                self._drop(older, "stale", f"the answer to tick {request.tick} overtook it")

    def _drop_unless_valid(self, request: _Request, state: Any) -> None:
        if not self.wiring.holds(state, request.unchanged):
            self.wanted |= self.wiring.unchanged is not None
            rule = self.spec.slot.valid_while
            assert rule
            why = f"{rule.unchanged} had changed" if rule.unchanged else f"{rule.when} was false"
            self._drop(request, "stale", f"{self.wiring.expand(why)} (valid_while)")

    def _is_late(self, request: _Request, tick: int) -> bool:
        finished = request.reply.finished if request.reply else request.source.finished
        if request.dropped:
            # It may still have to be killed.
            return finished is None and self._clock.is_late(request.asked, None, self._deadline)
        if request.latency > self._deadline_ticks and tick - request.tick > self._deadline_ticks:
            return True
        return self._clock.is_late(request.asked, finished, self._deadline)

    def _miss(self, request: _Request, tick: int) -> None:
        deadline = self.spec.slot.deadline
        assert deadline
        request.missed = True
        if request.overtaken:
            # A newer answer has covered the slot, but this brain may still have to be killed.
            request.source.cancel(kill=deadline.kind == "firm")
            return
        self._stats.missed += 1
        cause = f"it missed its {deadline.kind} deadline of {deadline.ms:g} ms"
        if not request.dropped:
            request.cause, request.cut = cause, tick - request.tick
        if deadline.kind == "hard":
            self._mark_dropped(request, "late", cause)
            raise RunError(f"{self.name} missed its hard deadline of {deadline.ms:g} ms on tick {tick}")
        if deadline.kind == "firm":
            self.uncovered = True
            self._drop(request, "late", cause)

    def _drop(self, request: _Request, outcome: Outcome, cause: str) -> None:
        self._stats.stale += outcome == "stale"
        self._mark_dropped(request, outcome, cause)
        request.source.cancel(kill=outcome == "late")

    def _mark_dropped(self, request: _Request, outcome: Outcome, cause: str) -> None:
        if not request.dropped:
            request.dropped, request.cause, request.cut = outcome, cause, self._world.tick - request.tick
            if self._traces:
                request.source.concluded(request.origin, outcome)

    def _uncover(self, reply: Reply) -> None:
        self.uncovered = True
        # A brain that starts afresh has not seen the percept that its trigger fired on.
        self.wanted |= reply.fault not in ("no answer", "overrun")

    def _accept(
        self,
        reply: Reply,
        state: Any,
        tick: int,
        origin: int,
        moved: Moved | None = None,
        tracker: IdentityTracker | None = None,
    ) -> Answer | None:
        if reply.fault is not None:
            self._uncover(reply)
            return None
        stats, decision = self._stats, reply.value
        answer: Answer | None = None
        if decision is not None:
            try:
                valid = reply.validated
                answer = valid = self._check(state, decision, moved) if valid is None or moved else valid
                if decision.chunk is not None:
                    actuators = self.wiring.actuators
                    steps = validate_steps(decision.chunk, origin, actuators, state, moved)
                    answer = Chunk(valid, steps, actuators, tracker or actuators.lists.track(state))
            except RefusedError as error:
                stats.refuse(tick, str(error))
                self._refusal = str(error)
                self.uncovered = True
                return None
            stats.decisions += 1
            self._newest_answer = answer
            self._answered_on = tick
            if not (valid.set or valid.plan or valid.restart or decision.chunk):
                stats.empty += 1
            if not decision.proven:
                stats.unproven += 1
            if decision.phases:
                stats.time_phases(tick, decision.phases)
        stats.landed += 1
        self.uncovered = False
        return answer

    # The request log

    def _entry(self, name: str, reply: Reply, answer: Answer | None) -> LoggedRequest:
        """The log's entry for a reply that `_accept` has just turned into `answer`."""
        entry = LoggedRequest(
            name, 0, "unused" if self._standing_by else "applied", self._is_fallback, self.uncovered
        )
        if reply.fault:
            entry.outcome, entry.cause = "failed", reply.cause
        elif self.uncovered:
            entry.outcome, entry.cause, entry.answer = "refused", self._refusal, answer_data(reply.value)
        elif answer:
            # The recorder converts a plain answer, and only if the tick's decision turns out to differ from it.
            entry.answer = answer_data(reply.value) if type(answer) is Chunk else answer
            entry.proven = bool(reply.value.proven)
        return entry

    def _log_request(
        self,
        request: _Request,
        tick: int,
        dropped: Result | None,
        reply: Reply | None,
        answer: Answer | None = None,
    ) -> None:
        if request.undone or not self._log:
            return
        if reply and not dropped:
            entry = self._entry(request.name, reply, answer)
        else:
            entry = LoggedRequest(request.name, 0, dropped or "unfinished", self._is_fallback, self.uncovered)
            entry.answer = answer_data(reply.value) if reply and reply.value is not None else None
        causes = (request.cause, entry.cause or (reply.cause if reply else ""))
        entry.cause, entry.cut = "; ".join(filter(None, causes)), request.cut
        entry.waited, entry.lands_in = tick - request.tick, request.question.lands - request.tick
        entry.evidence = reply and reply.evidence
        if (forecast := request.question.forecast) and forecast.own:
            entry.own = {at - request.tick: decision for at, decision in forecast.own.items()}
        self._log.by_tick[tick].append(entry)

    # The fallback

    def _cover(self, fallback: "Slot", state: Any, tick: int, own: Answer | None) -> Answer | None:
        """The fallback's answer while the slot is uncovered, and otherwise the slot's own."""
        uncovered = self.uncovered
        if not (uncovered or self._standing_in or self._fallback_planned) and fallback._source.immediate:
            # The usual tick: the fallback only watches.
            fallback._standing_by = True
            fallback._answer(state, tick, False)
            return own
        begins, self._standing_in = uncovered and not self._standing_in, uncovered
        # Under the virtual clock nothing is gained by working ahead, and all executors must ask alike.
        works_ahead = not (fallback.sources[0].immediate or self._clock.virtual)
        fallback.wanted |= begins
        if begins:
            self._schedule.end_chunk()
        fallback._standing_by = not uncovered
        answer = fallback._answer(state, tick, uncovered or works_ahead)
        if answer and works_ahead:
            self._stand_by = answer, fallback.wiring.actuators.lists.track(state)
        elif self._stand_by:
            newest, tracker = self._stand_by
            if not works_ahead or (tracker and tracker.update(state)):
                self._stand_by = None
            elif begins and fallback.wiring.holds(state, fallback._unchanged):
                answer = newest
        if answer and uncovered:
            if fallback.wiring.actuators.has_pulses or self.wiring.actuators.has_pulses:
                # Played again in a later gap, this answer would repeat its pulses.
                self._stand_by = None
            decision = msgspec.structs.replace(decision_of(answer), stand_in=True)
            self._fallback_planned |= decision.plan is not None
            return answer._replace(decision=decision) if isinstance(answer, Chunk) else decision
        if own and self._fallback_planned:
            # The hand-back: the fallback's plan would go on writing over the slot's own decisions.
            self._fallback_planned = False
            return merged(END_PLAN, own)
        return own
