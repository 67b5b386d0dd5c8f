"""The race's state, in metres, seconds and radians. Sideways distances and turns are positive to the left."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field

from loopengine.physics import BodyState

from .track import ray_length

SLOTS = ("red", "blue", "green", "gold")
CAR_LENGTH, CAR_WIDTH = 4.2, 2.0
MAX_GAP = 50.0
RAY_ANGLES = (0.9, 0.35, 0.0, -0.35, -0.9)

_Command = Annotated[float, Field(ge=-1, le=1)]


@dataclass(slots=True)
class Car(BodyState):
    """A car's body, its driver's commands, and what each tick measures of the car."""

    steer: _Command = 0.0
    """1 is full left."""
    throttle: _Command = 0.0
    """-1 brakes, and then reverses."""
    speed: float = 0.0
    """Along the car."""
    slip: float = 0.0
    """The speed across the car."""
    offset: float = 0.0
    """From the centre line."""
    heading: float = 0.0
    """The angle from the track's direction to the car's."""
    bend_near: float = 0.0
    """The track's mean curvature over the next 12 m."""
    bend_mid: float = 0.0
    """From 12 to 30 m ahead."""
    bend_far: float = 0.0
    """From 30 to 55 m ahead."""
    gap: float = MAX_GAP
    """Along the track to the nearest car ahead, up to `MAX_GAP`."""
    gap_side: float = 0.0
    """That car's offset minus this car's, or 0 if there is none."""
    progress: float = 0.0
    """Along the centre line from the start, over all laps."""
    laps: int = 0
    stuck: float = 0.0
    """Seconds for which the car has been blocked or has faced the wrong way."""
    rescues: int = 0
    """How often the car was put back on the centre line."""

    @property
    def rays(self) -> tuple[float, float, float, float, float]:
        """The distance to the wall at each of `RAY_ANGLES`, from left to right."""
        a, b, c, d, e = (ray_length(self.x, self.y, self.angle + turn, self.progress) for turn in RAY_ANGLES)
        return a, b, c, d, e


@dataclass(slots=True)
class RaceState:
    red: Car = field(default_factory=Car)
    blue: Car = field(default_factory=Car)
    green: Car = field(default_factory=Car)
    gold: Car = field(default_factory=Car)
    time: float = 0.0


def cars_of(state: RaceState) -> tuple[Car, Car, Car, Car]:
    """The cars in the order of `SLOTS`."""
    return state.red, state.blue, state.green, state.gold
