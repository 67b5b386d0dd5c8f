"""Slots: where the decisions of a tick come from."""

from collections.abc import Iterator, Mapping, Sequence
from time import perf_counter
from typing import Any

import msgspec

from ..core.actuators import Checked
from ..core.moves import moves
from ..core.paths import StatePath, keys_of
from ..core.plans import Plan
from .executors import PARTING, Executor
from .fallback import Fallback
from .lifeline import Until
from .playback import PanelEntry
from .spec import Mode, SlotSpec, executor_for
from .tally import Tally
from .thinker import Thinker
from .world import World


class Slot:
    """Anything that gives decisions: a brain, a learning agent, a remote player. Only `gather` is required."""

    def gather(self, state: Any, tick: int, decisions: dict[str, Checked]) -> None:
        """Add what lands on this tick to `decisions`, under the slot's name, without waiting in real time."""
        raise NotImplementedError

    def thinkers(self) -> Iterator[Thinker]:
        """Its brains, which the engine starts and closes."""
        return iter(())

    def reset(self) -> None:
        """The world has been reset."""

    def close(self, until: Until) -> None:
        """Its thinkers have begun to close. Finish in time."""

    def report(self) -> dict[str, Any]:
        return {}

    def panel(self) -> Sequence[PanelEntry]:
        return ()

    def failure(self) -> str | None:
        """Why the run counts as failed, if its brain only ever failed."""
        return None


class Crew:
    """Makes the thinkers of one brain of a scene, on a bounded number of executors, with one tally."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode, is_fallback: bool = False) -> None:
        self.spec, self._world, self._mode = spec, world, mode
        self.kind = executor_for(spec, mode.virtual, is_fallback)
        self.tally = Tally(f"{spec.name}'s fallback" if is_fallback else spec.name, mode.watch)
        self._loads: dict[Executor, int] = {}
        self._places: dict[Thinker, Executor] = {}

    def thinker(self, key: Any = None) -> Thinker:
        executor = min(self._loads, key=self._loads.__getitem__, default=None)
        busy = executor is None or self._loads[executor] > 0
        if self.kind != "inline" and busy and len(self._loads) < self.spec.slot.workers:
            executor = Executor(self.kind, self.spec.slot.patient_limits())
            self._loads[executor] = 0
        thinker = Thinker(self.spec, self._world, self._mode, self.tally, executor, key)
        if executor:
            self._loads[executor] += 1
            self._places[thinker] = executor
        return thinker

    def fallback(self, key: Any = None) -> Fallback:
        # Under the virtual clock nothing is gained by working ahead, and all executors must ask alike.
        return Fallback(self.thinker(key), works_ahead=self.kind != "inline" and not self._mode.virtual)

    def retire(self, thinker: Thinker) -> None:
        thinker.abandon()
        thinker.lifeline.close(retiring=True)
        if executor := self._places.pop(thinker, None):
            self._loads[executor] -= 1

    def close(self, thinkers: dict[Any, Thinker], until: Until) -> None:
        """Collect the findings of `thinkers`, by key, and stop the executors. It never waits past `until`.

        If that is 0, the game goes on, and the workers leave in the background.
        """
        for key, thinker in thinkers.items():
            if findings := thinker.lifeline.wait_until_closed(until):
                self.tally.findings.update(findings if key is None else {str(key): findings})
        waits = until() > 0
        patience = min(PARTING, until() - perf_counter()) if waits else PARTING
        for executor in self._loads:
            executor.close(patience, wait=False)
        for executor in self._loads if waits else ():
            executor.join()

    def report(self) -> dict[str, Any]:
        return {"brain": self.spec.label, "executor": self.kind, **self.tally.report()}


class BrainSlot(Slot):
    """A slot with a brain and perhaps a fallback; with `each`, one of both for every element."""

    def __init__(self, spec: SlotSpec, world: World, mode: Mode) -> None:
        self.spec = spec
        self._crew = Crew(spec, world, mode)
        self._reserve = Crew(spec.fallback, world, mode, is_fallback=True) if spec.fallback else None
        self._each = StatePath(world.game.state, spec.slot.each).peek if spec.slot.each else None
        self._members: dict[Any, tuple[str, Thinker, Fallback | None]] = {}
        self._keys: list[Any] = []
        self._elements: list[Any] = []
        self._world = world
        if self._each:
            self._follow(world.game.state)
        else:
            self._members[None] = self._member(None)

    def gather(self, state: Any, tick: int, decisions: dict[str, Checked]) -> None:
        shifted = self._follow(state) if self._each else ()
        for name, thinker, fallback in self._members.values():
            decision = thinker.gather(state, tick)
            if fallback:
                decision = fallback.gather(state, tick, thinker.uncovered) or decision
            if decision is not None:
                decisions[name] = decision
        for name in shifted:
            # As a decision, so that a replay cancels it too.
            if name in self._world.plans.running:
                landed = decisions.get(name, Checked({}))
                decisions[name] = msgspec.structs.replace(landed, plan=landed.plan or Plan(()))

    def thinkers(self) -> Iterator[Thinker]:
        for _, thinker, fallback in self._members.values():
            yield thinker
            if fallback:
                yield fallback.thinker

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
        return [PanelEntry(self.spec.name, state, lines, uncovered)]

    def failure(self) -> str | None:
        tally = self._crew.tally
        return (
            f'the brain in slot "{tally.name}" only ever failed: {tally.last_fault}'
            if tally.only_failed
            else None
        )

    def _member(self, key: Any) -> tuple[str, Thinker, Fallback | None]:
        thinker = self._crew.thinker(key)
        return thinker.wiring.name, thinker, self._reserve.fallback(key) if self._reserve else None

    def _follow(self, state: Any) -> list[str]:
        """Keep one brain for each element, and name those whose index now stands for another element."""
        assert self._each
        collection = self._each(state)
        collection = () if collection is None else collection
        shifted = []
        if not isinstance(collection, Mapping):
            before, self._elements = self._elements, list(collection)
            for index in moves(before, self._elements):
                if index >= len(self._elements):
                    break
                name, thinker, fallback = self._members[index]
                shifted.append(name)
                thinker.spoil()
                if fallback:
                    fallback.spoil()
        if (keys := list(keys_of(collection))) != self._keys:
            self._keys, old = keys, self._members
            for key in old.keys() - set(keys):
                _, thinker, fallback = old[key]
                self._crew.retire(thinker)
                if fallback and self._reserve:
                    self._reserve.retire(fallback.thinker)
            self._members = {key: old.get(key) or self._member(key) for key in keys}
        return shifted
