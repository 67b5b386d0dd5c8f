"""Slots: where the decisions of a tick come from."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.moves import Roster
from ..core.plans import GONE
from .executors import GRACE, PARTING, Executor
from .fallback import Fallback
from .game_loop import PanelEntry
from .lifeline import Lifeline, Until
from .spec import Mode, SlotSpec, executor_for
from .stats import SlotStats
from .thinker import Thinker
from .world import World


class Slot:
    """Anything that gives decisions: a brain, a learning agent, a remote player. Only `gather` is required."""

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        """Add what lands on this tick to `decisions`, under the slot's name, without waiting in real time."""
        raise NotImplementedError

    def thinkers(self) -> Iterator[Thinker]:
        """Its brains, which the engine starts and closes."""
        return iter(())

    def executors(self) -> Iterable[Executor]:
        """Where its brains run. The engine waits for them to end, once all slots are closed."""
        return {executor for thinker in self.thinkers() if (executor := thinker.lifeline.executor)}

    def reset(self) -> None:
        """The world has been reset."""

    def close(self, until: Until) -> None:
        """Its thinkers have begun to close. Finish in time."""

    def report(self) -> dict[str, Any]:
        return {}

    def panel(self) -> Sequence[PanelEntry]:
        return ()

    def failure(self) -> str | None:
        """Why the run counts as failed, if its brain or fallback only ever failed."""
        return None


class Crew:
    """Makes the thinkers of one brain of a scene, on a bounded number of executors, with one tally."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode, is_fallback: bool = False) -> None:
        self.spec, self._world, self._mode = spec, world, mode
        self.kind = executor_for(spec, mode.virtual, is_fallback)
        self.tally = SlotStats(f"{spec.name}'s fallback" if is_fallback else spec.name, mode.watch)
        self._role = "fallback" if is_fallback else "brain"
        self.loads: dict[Executor, int] = {}
        self._retiring: deque[tuple[Any, Lifeline]] = deque()

    def thinker(self, key: Any = None) -> Thinker:
        executor = min(self.loads, key=self.loads.__getitem__, default=None)
        busy = executor is None or self.loads[executor] > 0
        if self.kind != "inline" and busy and len(self.loads) < self.spec.slot.workers:
            executor = Executor(self.kind, self.spec.slot.patient_limits())
            self.loads[executor] = 0
        thinker = Thinker(self.spec, self._world, self._mode, self.tally, executor, key)
        if executor:
            self.loads[executor] += 1
        return thinker

    def fallback(self, key: Any = None) -> Fallback:
        # Under the virtual clock nothing is gained by working ahead, and all executors must ask alike.
        return Fallback(self.thinker(key), works_ahead=self.kind != "inline" and not self._mode.virtual)

    def retire(self, key: Any, thinker: Thinker) -> None:
        """Close the brain of an element that has gone, without waiting. Its findings are kept."""
        lifeline = thinker.lifeline
        thinker.close(retiring=True)
        if lifeline.executor:
            self.loads[lifeline.executor] -= 1
        self._retiring.append((key, lifeline))
        while self._retiring and self._retiring[0][1].closed:
            self._keep_findings(*self._retiring.popleft(), perf_counter)

    def close(self, thinkers: dict[Any, Thinker], until: Until) -> None:
        """Collect the findings of `thinkers`, by key, never waiting past `until`. Tell the executors to end."""
        while self._retiring:
            self._keep_findings(*self._retiring.popleft(), until)
        for key, thinker in thinkers.items():
            self._keep_findings(key, thinker.lifeline, until)
        # Even if another slot has used the time up, a worker must get to flush its files.
        patience = min(PARTING, max(GRACE, until() - perf_counter()))
        for executor in self.loads:
            executor.close(patience, wait=False)

    def report(self) -> dict[str, Any]:
        return {"brain": self.spec.label, "executor": self.kind, **self.tally.report()}

    def failure(self) -> str | None:
        """Why the run counts as failed, if this brain only ever failed."""
        who = f'the {self._role} in slot "{self.spec.name}"'
        return f"{who} only ever failed: {self.tally.last_fault}" if self.tally.only_failed else None

    def _keep_findings(self, key: Any, lifeline: Lifeline, until: Until) -> None:
        if findings := lifeline.wait_until_closed(until):
            self.tally.findings.update(findings if key is None else {str(key): findings})


class BrainSlot(Slot):
    """A slot with a brain and perhaps a fallback; with `each`, one of both for every element."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode) -> None:
        self.spec = spec
        self._crew = Crew(spec, world, mode)
        self._reserve = Crew(spec.fallback, world, mode, is_fallback=True) if spec.fallback else None
        self._each = Roster(world.game.state, spec.slot.each) if spec.slot.each else None
        self._members: dict[Any, tuple[str, Thinker, Fallback | None]] = {}
        self._keys: list[Any] = []
        self._world = world
        if self._each:
            self._follow(world.game.state)
        else:
            self._members[None] = self._member(None)
        self._name = spec.name
        self._sole = None if self._each or self._reserve else self._members[None][1]
        """Its one thinker, if it has no other. The short way there saves a twentieth of a slot's cost."""

    def gather(self, state: Any, tick: int, decisions: dict[str, ValidatedDecision]) -> None:
        if (sole := self._sole) is not None:
            if (decision := sole.gather(state, tick)) is not None:
                decisions[self._name] = decision
            return
        orphans = self._follow(state) if self._each else None
        for name, thinker, fallback in self._members.values():
            decision = thinker.gather(state, tick)
            if fallback:
                decision = fallback.gather(state, tick, thinker.uncovered) or fallback.hand_back(decision)
            if decision is not None:
                decisions[name] = decision
        if orphans:
            # As decisions, so that a replay ends these plans too.
            for name, element in orphans.items():
                decisions[name] = msgspec.structs.replace(
                    decisions.get(name, ValidatedDecision({})), moved_to=element
                )

    def thinkers(self) -> Iterator[Thinker]:
        for _, thinker, fallback in self._members.values():
            yield thinker
            if fallback:
                yield fallback.thinker

    def executors(self) -> Iterable[Executor]:
        return [*self._crew.loads, *(self._reserve.loads if self._reserve else ())]

    def reset(self) -> None:
        if self._each:
            self._follow(self._world.game.state)
        for _, thinker, fallback in self._members.values():
            thinker.reset()
            if fallback:
                fallback.reset()

    def close(self, until: Until) -> None:
        members = self._members.items()
        self._crew.close({key: thinker for key, (_, thinker, _) in members}, until)
        if self._reserve:
            self._reserve.close({key: spare.thinker for key, (_, _, spare) in members if spare}, until)

    def report(self) -> dict[str, Any]:
        return self._crew.report() | ({"fallback": self._reserve.report()} if self._reserve else {})

    def panel(self) -> Sequence[PanelEntry]:
        tally, thinkers = self._crew.tally, [thinker for _, thinker, _ in self._members.values()]
        uncovered = any(thinker.uncovered for thinker in thinkers)
        state = thinkers[0].state if len(thinkers) == 1 else f"{len(thinkers)} elements"
        if uncovered:
            state = f"{self._reserve.spec.label} stands in" if self._reserve else "uncovered"
        latency = tally.latency.summary()
        lines = [
            f"{self.spec.label} ({self._crew.kind})",
            f"latency {latency['p50']:.2f} ms, p99 {latency['p99']:.2f}",
            f"{tally.decisions} decisions, {tally.stale} stale",
            f"{tally.missed} missed, {tally.errors} errors",
        ]
        if uncovered and tally.last_fault:
            lines.append(tally.last_fault)
        if tally.broken_save:
            state, lines = "broken save", [tally.broken_save, *lines]
        return [PanelEntry(self.spec.name, state, lines, uncovered or bool(tally.broken_save))]

    def failure(self) -> str | None:
        return self._crew.failure() or (self._reserve.failure() if self._reserve else None)

    def _member(self, key: Any) -> tuple[str, Thinker, Fallback | None]:
        thinker = self._crew.thinker(key)
        return thinker.wiring.name, thinker, self._reserve.fallback(key) if self._reserve else None

    def _follow(self, state: Any) -> dict[str, str]:
        """Keep one brain for each element. For each running plan whose element has moved, give its new path."""
        assert self._each
        keys, moved = self._each.look(state)
        orphans = {}
        for index, place in moved.items():
            name, thinker, fallback = self._members[index]
            if name in self._world.plans.running:
                orphans[name] = GONE if place is None else f"{self.spec.slot.each}.{place}"
            if index < len(keys):
                thinker.spoil(state)
                if fallback:
                    fallback.spoil(state)
        if keys != self._keys:
            self._keys, old, present = keys, self._members, set(keys)
            for key, (_, thinker, fallback) in old.items():
                if key not in present:
                    self._crew.retire(key, thinker)
                    if fallback and self._reserve:
                        self._reserve.retire(key, fallback.thinker)
            self._members = {key: old.get(key) or self._member(key) for key in keys}
        return orphans
