"""pymunk's rigid-body solver for games that are rewound. docs/physics.md shows how to use it."""

from dataclasses import dataclass

import pymunk
from pymunk._chipmunk_cffi import lib

_GRID = 2.0**-16
_HALF = 0.5001220703125


@dataclass(slots=True)
class BodyState:
    x: float = 0.0
    y: float = 0.0
    angle: float = 0.0
    vx: float = 0.0
    vy: float = 0.0
    spin: float = 0.0

    def copy_to(self, body: pymunk.Body) -> None:
        body.angle = self.angle
        body.position = self.x, self.y
        body.velocity = self.vx, self.vy
        body.angular_velocity = self.spin

    def copy_from(self, body: pymunk.Body) -> None:
        values = *body.position, body.angle, *body.velocity, body.angular_velocity
        self.x, self.y, self.angle, self.vx, self.vy, self.spin = [
            (v / _GRID + _HALF) // 1 * _GRID for v in values
        ]


class RewindableSpace(pymunk.Space):
    def step(self, dt: float) -> None:
        bodies = [body for body in self.bodies if body.body_type != pymunk.Body.STATIC]
        shapes = [shape for body in bodies for shape in body.shapes]
        self.remove(*shapes)
        lib.cpSpaceSetShapeIDCounter(self._space, 0)
        self.add(*shapes)
        super().step(dt)
        for body in bodies:
            pymunk.Body.update_position(body, dt)
            pymunk.Body.update_position(body, -dt)
