"""A client's two worlds: the final one, as the server has settled it, and the predicted one, ahead of it."""

import copy
import math
from collections.abc import Sequence
from typing import Any

from ...core.actuators import ValidatedDecision
from ...core.frozen import ATOMS
from ...core.paths import StatePath
from ...core.state import from_data
from ...core.state.decisions import plans_from_data
from ...loop.world import Decisions, Snapshot, World
from ..protocol.wire import MAX_HELD, UNCOVERED, NameTable, Update, WorldState, in_order

MAX_UNSETTLED = 15
"""Seconds of ticks that are kept beyond the final one, whatever a server claims."""


class Prediction:
    """The predicted world is the final one, then the server's newer decisions, then this player's own."""

    def __init__(self, world: World, final: World, slot: str, order: Sequence[str], names: NameTable) -> None:
        self.world, self.final, self._slot, self._order, self._names = world, final, slot, order, names
        self.seen = self.end = 0
        """The server's decisions are known up to tick `end`, as they stood at its clock `seen`."""
        self.wrong = False
        """The predicted world was played with other decisions than the server's, and needs `reconcile`."""
        self.diverged = False
        """The final world is not the server's, and needs `load`."""
        self.standing_in: set[str] = set()
        self.past: dict[int, Snapshot] | None = None
        """If it is not None, the predicted world before each tick is kept here, for its owner to prune."""
        self._reach = math.ceil(MAX_UNSETTLED * world.tick_rate)
        self._known: dict[int, Decisions] = {}
        self._applied: dict[int, Decisions] = {}
        self._own: dict[int, tuple[ValidatedDecision | None, dict[str, Any]]] = {}
        self._paths: dict[str, StatePath] = {}
        self._intent: dict[str, Any] = {}
        self._stood_in = self._final_stood_in = False
        self._check: tuple[int, str] | None = None

    def follow(self, path: str, rests: bool = False) -> None:
        """Keep track of an actuator. One that `rests` goes back to its present value after a rejoin."""
        if path not in self._paths and len(self._paths) < MAX_HELD:
            self._paths[path] = StatePath(self.world.game.state, path)
            if rests:
                self._intent[path] = self._paths[path].peek(self.world.game.state)

    def load(self, state: WorldState) -> None:
        final = self.final
        plans = plans_from_data(state.plans, final.game)
        final.game.state = from_data(state.state, final.game.state)
        # A game may rebuild its caches in `restore`.
        final.restore(Snapshot(state.tick, final.game.snapshot(), plans, state.over))
        self.world.tick = min(self.world.tick, state.tick + self._reach)
        self._known.clear()
        self._applied.clear()
        self._own = {tick: own for tick, own in self._own.items() if tick >= state.tick}
        self.end, self.wrong, self.diverged, self._check = state.tick, True, False, None
        self._final_stood_in = state.tick > 0 and state.tick not in self._own

    def learn(self, update: Update) -> None:
        """Take the server's decisions, and move the final world on."""
        since, final = update.since, self.final
        # Until the server hears of a newly loaded state, it answers the old position.
        if since is None or since > self.end:
            return
        end = max(final.tick, min(since + len(update.entries), final.tick + self._reach))
        for tick in range(max(since, final.tick), end):
            entry = update.entries[tick - since]
            self._known[tick] = self._names.unpack_all(entry, final.game) if entry else {}
        for tick in range(end, self.end):
            self.wrong |= bool(self._known.pop(tick, None))
        if end - 1 in self._known:
            self.standing_in = {slot for slot, one in self._known[end - 1].items() if one.stand_in}
        self.seen, self.end, self._check = update.clock, end, update.check or self._check
        self._settle(min(update.final, end))
        stood_in = self._final_stood_in
        for tick in range(final.tick, min(end, self.world.tick)):
            expected = self._decisions(tick, stood_in)
            self.wrong = self.wrong or _differ(self._applied.get(tick), expected)
            stood_in = self._stands_in(expected)

    def reconcile(self) -> bool:
        """Play again from the final world up to the predicted tick, and say whether that changed the world."""
        world, before = self.world, self.world.snapshot()
        world.restore(self.final.snapshot())
        self.wrong, self._stood_in = False, self._final_stood_in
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
            self._intent = self._held()
        return held

    def _held(self) -> dict[str, Any]:
        state = self.world.game.state
        values = ((name, path.peek(state)) for name, path in self._paths.items())
        return {name: value if type(value) in ATOMS else copy.deepcopy(value) for name, value in values}

    def _settle(self, until: int) -> None:
        final = self.final
        for tick in range(final.tick, until):
            decisions = self._known.pop(tick)
            self.wrong |= _differ(self._applied.pop(tick, None), decisions)
            self._own.pop(tick, None)
            final.advance(decisions)
            self._final_stood_in = self._stands_in(decisions)
            if self._check and self._check[0] == final.tick:
                self.diverged |= self._check[1] != final.checksum()

    def _advance(self) -> None:
        world, tick = self.world, self.world.tick
        if self.past is not None:
            self.past[tick] = world.snapshot()
        self._applied[tick] = decisions = self._decisions(tick, self._stood_in)
        self._stood_in = self._stands_in(decisions)
        if world.over:
            # Time goes on, since a correction may yet show that the game is not over.
            world.tick += 1
        else:
            world.advance(decisions)

    def _decisions(self, tick: int, stood_in: bool) -> Decisions:
        """Others hold what they held. A stand-in for this player is expected to give way to the real input."""
        known = self._known.get(tick)
        if tick not in self._own or (known is not None and not self._stands_in(known)):
            return known or {}
        decision, held = self._own[tick]
        if decision is UNCOVERED:
            return known or {self._slot: decision}
        if stood_in:
            decision = (
                ValidatedDecision(held | decision.set, decision.plan, decision.restart)
                if decision
                else ValidatedDecision(held)
            )
        own = {self._slot: decision} if decision else {}
        others = {slot: one for slot, one in known.items() if slot != self._slot} if known else None
        return in_order(others | own, self._order) if others else own

    def _stands_in(self, decisions: Decisions) -> bool:
        return self._slot in decisions and decisions[self._slot].stand_in


def _differ(one: object, other: object) -> bool:
    try:
        return one != other
    except (ValueError, RuntimeError):
        # Arrays and tensors have no single answer.
        return True
