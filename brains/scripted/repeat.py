"""A fallback that repeats the last input, as netcode usually does when one is missing."""

from typing import Any

from loopengine import Brain, Context, Decision, Percept

_NO_WRITES = Decision()


class Repeat(Brain):
    """Keeps the last input going."""

    plays = False

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        return 0.001

    def think(self, percept: Percept) -> Decision:
        # An actuator keeps its value until it is written again, and a pulse ends by itself.
        return _NO_WRITES
