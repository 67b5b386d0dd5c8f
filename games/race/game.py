"""The race's rules."""

import math
import operator
import threading
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Annotated, Any, Literal

import pymunk
from pydantic import Field

import loopengine
from loopengine import Game, Picture, Rng
from loopengine.physics import RewindableSpace

from .physics import drive, space_for
from .picture import picture_of
from .state import MAX_GAP, SLOTS, Car, RaceState, cars_of
from .track import HALF_WIDTH, LENGTH, RAY_RANGE, cos_sin, locate, sample_at

RESCUE_SECONDS = 1.5
_BLOCKED_SPEED, _WRONG_WAY = 1.0, 2.0
_values_of = operator.attrgetter(*(field.name for field in fields(Car)))


class Race(Game):
    """Four cars on a walled circuit. The first to complete `laps` wins."""

    class Settings(loopengine.Settings):
        laps: Annotated[int, Field(ge=1, le=10_000)] = 3
        lap_seconds: Annotated[float, Field(gt=0)] = 60
        """The race ends after `laps` times this, even if no car has finished."""
        follow: Literal["red", "blue", "green", "gold", "leader"] | None = None
        """The car that the camera follows. By default it shows the whole track."""

    settings: Settings
    state: RaceState
    tick_rate = 50
    space_kind: Callable[[], pymunk.Space] = RewindableSpace

    def reset(self, seed: int) -> None:
        self.state, rng = RaceState(), Rng(seed)
        for row, car in enumerate(rng.sample(cars_of(self.state), len(SLOTS))):
            _place(car, -4.0 - 4 * row, (2.8 if row % 2 else -2.8) + rng.uniform(-0.3, 0.3))
            _measure(car)
        _measure_gaps(cars_of(self.state))

    def step(self, dt: float) -> None:
        if self.over:
            return
        cars = cars_of(self.state)
        space, bodies = space_for(threading.get_ident(), self.space_kind)
        for car, body in zip(cars, bodies, strict=True):
            drive(car, dt)
            car.copy_to(body)
        space.step(dt)
        for car, body in zip(cars, bodies, strict=True):
            car.copy_from(body)
            _measure(car)
            _rescue_if_stuck(car, dt)
        _measure_gaps(cars)
        self.state.time += dt

    @property  # type: ignore[misc]
    def over(self) -> bool:
        s, laps = self.state, self.settings.laps
        leader = max(s.red.laps, s.blue.laps, s.green.laps, s.gold.laps)
        return leader >= laps or s.time >= laps * self.settings.lap_seconds

    def result(self) -> dict[str, Any]:
        laps = {slot: car.laps for slot, car in zip(SLOTS, cars_of(self.state), strict=True)}
        return {**laps, "over": self.over}

    def draw(self) -> Picture:
        return picture_of(self.state, self.settings.laps, self.settings.follow, self.over)

    def ranges(self) -> Mapping[str, tuple[float, float]]:
        return {
            "*.angle": (-math.pi, math.pi),
            "*.heading": (-math.pi, math.pi),
            "*.offset": (-HALF_WIDTH, HALF_WIDTH),
            "*.gap": (0, MAX_GAP),
            "*.gap_side": (-2 * HALF_WIDTH, 2 * HALF_WIDTH),
            "*.rays.*": (0, RAY_RANGE),
            "*.laps": (0, self.settings.laps),
        }

    def snapshot(self) -> tuple[Any, ...]:
        return *map(_values_of, cars_of(self.state)), self.state.time

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        red, blue, green, gold, time = snapshot
        self.state = RaceState(Car(*red), Car(*blue), Car(*green), Car(*gold), time)


def _place(car: Car, progress: float, offset: float) -> None:
    """Put the car on the track, at rest and facing forwards."""
    sample = sample_at(progress)
    car.x, car.y = sample.beside(offset)
    car.angle, car.progress = sample.angle, progress
    car.vx = car.vy = car.spin = car.stuck = 0.0


def _measure(car: Car) -> None:
    car.angle = math.remainder(car.angle, math.tau)
    cos, sin = cos_sin(car.angle)
    car.speed, car.slip = car.vx * cos + car.vy * sin, car.vy * cos - car.vx * sin
    car.progress, car.offset, track_angle, sample = locate(car.x, car.y, car.progress)
    car.heading = math.remainder(car.angle - track_angle, math.tau)
    car.bend_near, car.bend_mid, car.bend_far = sample.bends
    if car.progress >= (car.laps + 1) * LENGTH:
        car.laps += 1


def _rescue_if_stuck(car: Car, dt: float) -> None:
    blocked = abs(car.speed) < _BLOCKED_SPEED and abs(car.throttle) > 0.25
    car.stuck = car.stuck + dt if blocked or abs(car.heading) > _WRONG_WAY else 0.0
    if car.stuck >= RESCUE_SECONDS or abs(car.offset) > HALF_WIDTH:
        _place(car, car.progress, 0.0)
        _measure(car)
        car.rescues += 1


def _measure_gaps(cars: tuple[Car, ...]) -> None:
    for car in cars:
        car.gap, car.gap_side = MAX_GAP, 0.0
        for other in cars:
            gap = (other.progress - car.progress) % LENGTH
            if gap < car.gap and other is not car:
                car.gap, car.gap_side = gap, other.offset - car.offset
