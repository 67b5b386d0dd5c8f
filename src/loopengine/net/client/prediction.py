"""A client's two worlds: the final one, as the server has settled it, and the predicted one, ahead of it."""

import copy
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...core.actuators import Actuators, ValidatedDecision
from ...core.frozen import ATOMS
from ...core.paths import StatePath
from ...core.writes import merge_writes
from ...loop.world import Decisions, Snapshot, World
from ..protocol.wire import MAX_HELD, UNCOVERED, NameTable, Update, Welcome, WorldState, in_order
from .drift import DriftDetector

MAX_UNSETTLED = 15
"""Seconds of ticks that are kept beyond the final one, whatever a server claims."""

FinalListener = Callable[[World, Decisions], None]
"""Gets the final world, and the decisions of the tick that becomes final."""


class Prediction:
    """The predicted world is the final one, then the server's newer decisions, then this player's own."""

    def __init__(
        self, world: World, final: World, welcome: Welcome, pulses: Actuators, drift: DriftDetector
    ) -> None:
        self.world, self.final, self.drift, self._pulses = world, final, drift, pulses
        self._slot, self.order, self.names = welcome.slot, welcome.order, NameTable(welcome.names)
        self.seen = self.end = 0
        """The server's decisions are known up to tick `end`, as they stood at its clock `seen`."""
        self.wrong = False
        """The predicted world was played with other decisions than the server's, and needs `reconcile`."""
        self.lost_writes: dict[str, Any] = {}
        """Writes that never reached the server and that no hand-back restores, for the owner to send again."""
        self.standing_in: set[str] = set()
        self.before_final_tick: Sequence[FinalListener] = ()
        self.after_final_tick: Sequence[FinalListener] = ()
        self.past: dict[int, Snapshot] | None = None
        """If it is not None, the predicted world before each tick is kept here, for its owner to prune."""
        self._reach = math.ceil(MAX_UNSETTLED * world.tick_rate)
        self._known: dict[int, Decisions] = {}
        self.applied: dict[int, Decisions] = {}
        """The decisions that the predicted world has been played with, for each tick that is not final."""
        self._own: dict[int, tuple[ValidatedDecision | None, dict[str, Any]]] = {}
        self._paths: dict[str, StatePath] = {}
        self._intent: dict[str, Any] = {}
        self._stood_in = self._final_stood_in = False
        self._corrected = False
        """The predicted world has been replayed since the last sync test."""
        self._releases: Decisions = {}
        """What is expected on tick `end`: the end of each pulse of the tick before."""
        self._repeats: Decisions = {}
        """What is expected from tick `end` on: writes that others repeat on every tick, as a held key does."""
        self._last_final: Decisions = {}

    def follow(self, path: str, rests: bool = False) -> None:
        """Report an actuator's value with the inputs, so that a hand-back restores it. Pulses are never restored.

        With `rests`, a hand-back after a rejoin puts the actuator back to its present value.
        """
        if (
            path in self._paths
            or len(self._paths) >= MAX_HELD
            or "*" in path
            or self._pulses.releases({path: None})
        ):
            return
        self._paths[path] = StatePath(self.world.root, path)
        if rests:
            self._intent[path] = self._paths[path].peek(self.world.root)

    def load(self, state: WorldState) -> None:
        """Replace the final world with the server's."""
        self.final.load_data(state.world, state.tick)
        self.drift.reset()
        # The state may be from the middle of a pulse.
        resting = self._pulses.released(())
        self._releases = {"": ValidatedDecision(resting)} if resting else {}
        self.world.tick = min(self.world.tick, state.tick + self._reach)
        self._repeats, self._last_final = {}, {}
        self._known.clear()
        self.applied.clear()
        self._own = {tick: own for tick, own in self._own.items() if tick >= state.tick}
        self.end, self.wrong = state.tick, True
        self._final_stood_in = state.tick > 0 and state.tick not in self._own

    def learn(self, update: Update) -> None:
        """Take the server's decisions, and move the final world on."""
        since, final = update.since, self.final
        # Until the server hears of a newly loaded state, it answers the old position.
        if since is None or since > self.end:
            return
        # This runs for each packet, where a condition takes a fifth of the time of `max`.
        known, settled, end = self._known, final.tick, since + len(update.entries)
        if not settled <= end <= settled + self._reach:
            end = max(settled, min(end, settled + self._reach))
        for tick in range(since if since > settled else settled, end):
            entry = update.entries[tick - since]
            known[tick] = self.names.unpack_all(entry, final.game) if entry else {}
        for tick in range(end, self.end) if end < self.end else ():
            self.wrong |= bool(known.pop(tick, None))
        if (last := self._known.get(end - 1)) is not None:
            self.standing_in = {slot for slot, one in last.items() if one.stand_in} if last else set()
            self._releases = self._releases_after(last) if self._pulses.has_pulses else {}
            self._repeats = last and self._repeated(last, self._known.get(end - 2, self._last_final))
        self.seen, self.end = update.clock, end
        if update.check:
            self.drift.add_server(*update.check)
        self._settle(update.final if update.final < end else end)
        if final.tick >= end:
            return
        stood_in = self._final_stood_in
        for tick in range(final.tick, min(end, self.world.tick)):
            expected = self._decisions(tick, stood_in)
            self.wrong = self.wrong or _differ(self.applied.get(tick), expected)
            stood_in = self._stands_in(expected)

    def reconcile(self) -> bool:
        """Play again from the final world up to the predicted tick, and say whether that changed the world."""
        world, before = self.world, self.world.snapshot()
        world.restore(self.final.snapshot())
        self.wrong, self._corrected, self._stood_in = False, True, self._final_stood_in
        while world.tick < before.tick:
            self._advance()
        return _differ(before, world.snapshot())

    def step(self, decision: ValidatedDecision | None) -> dict[str, Any]:
        """Play this player's input for the next tick, and give what it held before that."""
        held = self._held() | self._intent if self._stood_in else self._held()
        self._own[self.world.tick] = decision, held
        self._advance()
        if decision is not UNCOVERED:
            for path in decision.set if decision else ():
                self.follow(path)
                self.lost_writes.pop(path, None)
            self._intent = self._held()
        return held

    def _held(self) -> dict[str, Any]:
        state, held = self.world.root, {}
        for name, path in self._paths.items():
            value = path.peek(state)
            held[name] = value if type(value) in ATOMS else copy.deepcopy(value)
        return held

    def _settle(self, until: int) -> None:
        final = self.final
        for tick in range(final.tick, until):
            self._last_final = decisions = self._known.pop(tick)
            self.wrong |= _differ(self.applied.pop(tick, None), decisions)
            own, _ = self._own.pop(tick, (None, None))
            stands_in = self._stands_in(decisions)
            if own and stands_in:
                self._note_lost(own.set)
            checks = self.drift.is_due(tick + 1)
            if checks and self._corrected:
                self._sync_test(decisions)
            for listener in self.before_final_tick:
                listener(final, decisions)
            final.advance(decisions)
            for listener in self.after_final_tick:
                listener(final, decisions)
            self._final_stood_in = stands_in
            if checks:
                self.drift.add_final(final)

    def _note_lost(self, writes: Mapping[str, Any]) -> None:
        pulses, later = self._pulses.releases(writes), [own.set for own, _ in self._own.values() if own]
        for path, value in writes.items():
            if not (path in self._paths or path in pulses or any(path in newer for newer in later)):
                self.lost_writes[path] = value

    def _sync_test(self, decisions: Decisions) -> None:
        """Play the final world's next tick in the predicted world too. Only a faulty `restore` makes them differ."""
        world, present = self.world, self.world.snapshot()
        world.restore(self.final.snapshot())
        world.advance(decisions)
        self.drift.add_predicted(world)
        world.restore(present)
        self._corrected = False

    def _repeated(self, last: Decisions, before: Decisions) -> Decisions:
        """The plain writes that other slots have made on both of two ticks. Pulses are never repeated."""
        return {
            slot: one
            for slot, one in last.items()
            if slot != self._slot
            and one.plan is None
            and not (one.stand_in or _differ(one, before.get(slot)) or self._pulses.releases(one.set))
        }

    def _releases_after(self, decisions: Decisions) -> Decisions:
        """The writes that end these decisions' pulses. A release is itself a write to a pulse, and needs none."""
        found = {}
        for slot, decision in decisions.items():
            resting = self._pulses.releases(decision.set)
            if writes := {
                path: value for path, value in resting.items() if _differ(decision.set[path], value)
            }:
                found[slot] = ValidatedDecision(writes)
        return found

    def _advance(self) -> None:
        world, tick = self.world, self.world.tick
        if self.past is not None:
            self.past[tick] = world.snapshot()
        self.applied[tick] = decisions = self._decisions(tick, self._stood_in)
        self._stood_in = self._stands_in(decisions)
        if world.over:
            # Time goes on, since a correction may yet show that the game is not over.
            world.tick += 1
        else:
            world.advance(decisions)

    def _decisions(self, tick: int, stood_in: bool) -> Decisions:
        """A tick's expected decisions. Others hold their actuators, and this player's input replaces its stand-in."""
        known = self._known.get(tick)
        if known is not None and not self._stands_in(known):
            return known
        if tick == self.end and self._releases:
            known = {**self._repeats, **self._releases}
        elif tick >= self.end:
            known = self._repeats
        if tick not in self._own:
            return known or {}
        decision, held = self._own[tick]
        if decision is UNCOVERED:
            return known if known and self._stands_in(known) else {**(known or {}), self._slot: decision}
        if stood_in:
            decision = (
                ValidatedDecision(merge_writes(held, decision.set), decision.plan, decision.restart)
                if decision
                else ValidatedDecision(held)
            )
        own = {self._slot: decision} if decision else {}
        others = {slot: one for slot, one in known.items() if slot != self._slot} if known else None
        return in_order(others | own, self.order) if others else own

    def _stands_in(self, decisions: Decisions) -> bool:
        return self._slot in decisions and decisions[self._slot].stand_in


def _differ(one: object, other: object) -> bool:
    try:
        return one != other
    except (ValueError, RuntimeError):
        # Arrays and tensors have no single answer.
        return True
