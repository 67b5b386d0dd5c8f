"""The race's pymunk space, and what engine, brakes and tyres do to a car."""

import functools
from collections.abc import Callable

import pymunk

from loopengine import Rng

from .state import CAR_LENGTH, CAR_WIDTH, SLOTS, Car
from .track import CENTRE_LINE, HALF_WIDTH, cos_sin

ENGINE, BRAKES, REVERSE, GRIP = 14.0, 24.0, 4.0, 26.0
"""The greatest accelerations, in m/s². `GRIP` is sideways: past it the car slides."""
DRAG = 0.4
"""The share of its speed that a car loses in a second, so the top speed is `ENGINE / DRAG`."""

_TYRE_RATE, _STEERING_RATE = 12.0, 10.0
"""How fast, per second, the tyres stop a slide and the car's spin follows the wheel."""
_WALL_RADIUS, _CORNER_RADIUS = 1.0, 0.5
_SAMPLES_PER_WALL = 3


@functools.lru_cache(maxsize=64)
def space_for(thread: int, kind: Callable[[], pymunk.Space]) -> tuple[pymunk.Space, list[pymunk.Body]]:
    """A space with the walls, and a body for each car.

    A step leaves nothing in the space that matters, so all races on a thread share one, and a new race costs little.
    """
    space = kind()
    space.iterations, space.collision_slop = 10, 0.02
    space.collision_bias = 2.0**-14  # The default is computed with `pow`, which differs between machines.
    walls = []
    for side in (1, -1):
        points = (sample.beside(side * (HALF_WIDTH + _WALL_RADIUS)) for sample in CENTRE_LINE)
        # With few binary digits, the areas by which pymunk sorts the walls are exact in every build.
        corners = [(round(x * 256) / 256, round(y * 256) / 256) for x, y in points][::_SAMPLES_PER_WALL]
        for index, corner in enumerate(corners):
            walls.append(wall := pymunk.Segment(space.static_body, corners[index - 1], corner, _WALL_RADIUS))
            wall.elasticity, wall.friction = 0.6, 0.6
    Rng(0).shuffle(walls)  # Added in order, they would make pymunk's index a deep tree.
    space.add(*walls)
    bodies = [pymunk.Body(1, (CAR_LENGTH * CAR_LENGTH + CAR_WIDTH * CAR_WIDTH) / 12) for _ in SLOTS]
    for body in bodies:
        size = CAR_LENGTH - 2 * _CORNER_RADIUS, CAR_WIDTH - 2 * _CORNER_RADIUS
        box = pymunk.Poly.create_box(body, size, _CORNER_RADIUS)
        box.elasticity, box.friction = 0.5, 0.5
        space.add(body, box)
    return space, bodies


def drive(car: Car, dt: float) -> None:
    """Change the car's velocity and spin by one tick of its commands."""
    cos, sin = cos_sin(car.angle)
    speed, slip = car.vx * cos + car.vy * sin, car.vy * cos - car.vx * sin
    throttle = car.throttle
    power = ENGINE if throttle > 0 else BRAKES if speed > 0 else REVERSE
    forward = throttle * power * dt - speed * min(DRAG * dt, 1)
    sideways = -min(max(slip * min(_TYRE_RATE * dt, 1), -GRIP * dt), GRIP * dt)
    car.vx += forward * cos - sideways * sin
    car.vy += forward * sin + sideways * cos
    # The tightest turn widens with speed, so that a held key does not spin the car.
    radius = 5 + 0.03 * speed * speed
    car.spin += (car.steer * speed / radius - car.spin) * min(_STEERING_RATE * dt, 1)
