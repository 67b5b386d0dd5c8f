"""The brain that plays while a slot is uncovered, whether by a slow solver or by a lost packet."""

from typing import Any

import msgspec

from ..core.actuators import Checked
from .thinker import Thinker


class Fallback:
    """If it `works_ahead`, it thinks on every trigger and its newest answer is kept ready."""

    def __init__(self, thinker: Thinker, works_ahead: bool) -> None:
        self.thinker, self._works_ahead = thinker, works_ahead
        self._playing = False
        self._newest: Checked | None = None

    def reset(self) -> None:
        self._playing, self._newest = False, None
        self.thinker.reset()

    def gather(self, state: Any, tick: int, uncovered: bool) -> Checked | None:
        """Call it on every tick. It gives a decision only while the slot is `uncovered`."""
        thinker, begins = self.thinker, uncovered and not self._playing
        self._playing = uncovered
        thinker.wanted |= begins
        thinker.ahead = not uncovered
        decision = thinker.gather(state, tick, uncovered or self._works_ahead)
        if decision and self._works_ahead:
            self._newest = decision
        elif begins and self._newest and thinker.wiring.holds(state, thinker.before):
            decision = self._newest
        return msgspec.structs.replace(decision, stand_in=True) if decision and uncovered else None

    def spoil(self) -> None:
        self._newest = None
        self.thinker.spoil()

    def snapshot(self) -> tuple[Any, ...]:
        return self._playing, self.thinker.snapshot()

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        self._playing, thinker = snapshot
        self.thinker.restore(thinker)
