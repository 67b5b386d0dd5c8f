"""A brain that plays at random: the weakest baseline."""

import itertools
import math
from collections.abc import Callable, Mapping
from typing import Annotated, Any

from pydantic import Field, field_validator

import loopengine
from loopengine import Brain, Context, Decision, InputError, Percept, Rng
from loopengine.plugin import StateField

from .ranges import fill

_Ticks = Annotated[int, Field(ge=1)]


def _count(reading: Any) -> int:
    """The number of single values in a reading."""
    if isinstance(reading, Mapping | tuple):
        return sum(map(_count, reading.values() if isinstance(reading, Mapping) else reading))
    return math.prod(getattr(reading, "shape", ()))


class Random(Brain):
    """Draws each actuator evenly from its declared range."""

    class Settings(loopengine.Settings):
        hold: tuple[_Ticks, _Ticks] = (1, 1)
        """The fewest and the most ticks for which a draw is kept."""

        @field_validator("hold")
        @classmethod
        def _in_order(cls, hold: tuple[int, int]) -> tuple[int, int]:
            if hold[0] > hold[1]:
                raise ValueError("give the fewest ticks first")
            return hold

    settings: Settings

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        return 0.01 + 0.002 * sum(_count(field.example) for field in context.actuators.values())

    def setup(self) -> None:
        self._rng = Rng()
        sensor_at = {field.path: name for name, field in self.context.sensors.items()}
        self._actuators = [
            (name, field, self._drawer(field, field.default), sensor_at.get(field.path))
            for name, field in self.context.actuators.items()
        ]

    def reset(self, seed: int) -> None:
        self._rng.state, self._next = seed, 0

    def think(self, percept: Percept) -> Decision | None:
        if percept.tick < self._next:
            return None
        fewest, most = self.settings.hold
        self._next = percept.tick + fewest + self._rng.below(most - fewest + 1)
        return Decision(
            set={
                name: fill(field, draw, percept[sensor] if sensor else field.example)
                for name, field, draw, sensor in self._actuators
            }
        )

    def snapshot(self) -> tuple[int, int]:
        return self._rng.state, self._next

    def restore(self, snapshot: Any) -> None:
        self._rng.state, self._next = snapshot

    def _drawer(self, field: StateField, like: Any) -> Callable[[], Any]:
        rng, choices, low, high = self._rng, field.choices, field.low, field.high
        if choices:
            return lambda: rng.choice(choices)
        if low is not None and high is not None and field.kind is int:
            first, count = math.ceil(low), math.floor(high) - math.ceil(low) + 1
            return lambda: first + rng.below(count)
        if low is not None and high is not None and field.kind is float:
            return lambda: rng.uniform(low, high)
        if field.members:
            named = {name: self._drawer(member, member.default) for name, member in field.members.items()}
            return lambda: {name: draw() for name, draw in named.items()}
        if element := field.element:
            if low is not None or high is not None:
                element = element.bounded(low, high)
            if isinstance(like, Mapping):
                keyed = {key: self._drawer(element, one) for key, one in like.items()}
                return lambda: {key: draw() for key, draw in keyed.items()}
            if isinstance(like, tuple) or hasattr(like, "shape"):
                draws = list(map(self._drawer, field.places or itertools.repeat(element), like))
                return lambda: [draw() for draw in draws]
        raise InputError(
            f'random cannot draw "{field.path}", which takes {field.summary}: declare its range '
            "by a Literal, an enum, Annotated bounds or the game's ranges()"
        )
