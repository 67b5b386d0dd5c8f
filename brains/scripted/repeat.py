"""The usual answer of netcode to a missing input."""

from loopengine import Brain, Decision, Percept

_NO_WRITES = Decision()


class Repeat(Brain):
    """Keeps the last input going."""

    cheap = True
    plays = False

    def think(self, percept: Percept) -> Decision:
        # An actuator keeps its value until it is written again.
        return _NO_WRITES
