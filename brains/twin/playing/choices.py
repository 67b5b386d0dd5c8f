"""The combinations of commands that a stand-in chooses among, by index."""

import math
from collections.abc import Sequence

from ..coding import Points

_ALIKE = 0.01
"""Effects that are nearer than this share of the largest count as the same."""


class Choices:
    """`effects` give how far each choice moves the paddle in a tick. They are empty if that distance varies."""

    def __init__(self, commands: Points, effects: Points) -> None:
        self.commands, self.effects = commands, effects
        self.step = max((math.hypot(*effect) for effect in effects), default=0)
        """The longest way that a choice moves the paddle in a tick."""
        noise = _ALIKE * self.step
        alike = [[i for i, other in enumerate(effects) if math.dist(e, other) <= noise] for e in effects]
        self._kept = [
            [group[_nearest([commands[i] for i in group], held)] for group in alike] for held in commands
        ]
        self.rest = self.nearest([0] * len(commands[0]))
        """The choice that stands still. Commands of zero need not, as with an enum's first member."""
        if effects:
            self.rest = self.steer(self.rest, [0] * len(effects[0]))

    def nearest(self, commands: Sequence[float]) -> int:
        return _nearest(self.commands, commands)

    def steer(self, held: int, way: Sequence[float]) -> int:
        """The choice whose effect is nearest to `way`. A button that does not move the paddle stays as in `held`."""
        return self._kept[held][_nearest(self.effects, way)]


def _nearest(points: Points, to: Sequence[float]) -> int:
    best, least = 0, math.inf
    for index, point in enumerate(points):
        if (distance := math.dist(point, to)) < least:
            best, least = index, distance
    return best
