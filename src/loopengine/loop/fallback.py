"""The brain that plays while a slot is uncovered, whether by a slow solver or by a lost packet."""

from typing import Any

import msgspec

from ..core.actuators import ValidatedDecision
from ..core.moves import RollCall
from ..core.plans import Plan
from .thinker import Thinker


class Fallback:
    """If it `works_ahead`, it thinks on every trigger and its newest answer is kept ready."""

    def __init__(self, thinker: Thinker, works_ahead: bool) -> None:
        self.thinker, self._works_ahead = thinker, works_ahead
        self._playing = self._planned = False
        self._newest: ValidatedDecision | None = None
        self._objects: RollCall | None = None
        """Those that the indexes in the newest answer stand for."""

    def reset(self) -> None:
        self._playing, self._planned, self._newest = False, False, None
        self.thinker.reset()

    def gather(self, state: Any, tick: int, uncovered: bool) -> ValidatedDecision | None:
        """Call it on every tick. It gives a decision only while the slot is `uncovered`."""
        thinker, begins = self.thinker, uncovered and not self._playing
        self._playing = uncovered
        thinker.wanted |= begins
        thinker.ahead = not uncovered
        decision = thinker.gather(state, tick, uncovered or self._works_ahead)
        if decision and self._works_ahead:
            self._newest, self._objects = decision, thinker.wiring.actuators.lists.roll_call(state)
        elif self._newest and self._objects and self._objects.look(state):
            self._newest = None
        elif begins and self._newest and thinker.wiring.holds(state, thinker.before):
            decision = self._newest
        if not (decision and uncovered):
            return None
        self._planned |= decision.plan is not None
        return msgspec.structs.replace(decision, stand_in=True)

    def hand_back(self, own: ValidatedDecision | None) -> ValidatedDecision | None:
        """The slot's own decision, made to end a plan of the fallback's, which would go on writing over it."""
        if not (own and self._planned):
            return own
        self._planned = False
        return own if own.plan or own.restart else msgspec.structs.replace(own, plan=Plan(()))

    def spoil(self, state: Any) -> None:
        self._newest = None
        self.thinker.spoil(state)

    def snapshot(self) -> tuple[Any, ...]:
        return self._playing, self.thinker.snapshot()

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        self._playing, thinker = snapshot
        self.thinker.restore(thinker)
