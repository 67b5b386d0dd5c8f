"""Pong's field and state. The origin is the centre spot, and y points up."""

import enum
import math
from dataclasses import dataclass, field
from typing import Literal

from loopengine import Rng

WALL_Y = 2.25
PADDLE_X = 4.0
GOAL_X = 4.5
PADDLE_WIDTH = 0.16
PADDLE_HEIGHT = 0.9
BALL_RADIUS = 0.08
SERVE_X, SERVE_Y = 3.2, 2.2
SERVE_SPEED = math.sqrt(SERVE_X * SERVE_X + SERVE_Y * SERVE_Y)
MAX_SPEED_FACTOR = 20

BALL_LIMIT_Y = WALL_Y - BALL_RADIUS
PADDLE_LIMIT_Y = WALL_Y - PADDLE_HEIGHT / 2
CONTACT_X = PADDLE_X - PADDLE_WIDTH / 2 - BALL_RADIUS
"""How far from the middle the ball's centre is when it meets a paddle's face."""
_CROSSING, _ROUND_TRIP = 2 * BALL_LIMIT_Y, 4 * BALL_LIMIT_Y


class Phase(enum.IntEnum):
    SERVE = 0
    PLAY = 1
    OVER = 2


class Wall(enum.IntEnum):
    """`LEFT` and `RIGHT` are the goals."""

    NONE = 0
    TOP = 1
    BOTTOM = 2
    LEFT = 3
    RIGHT = 4


@dataclass(slots=True)
class Vector:
    x: float = 0.0
    y: float = 0.0


@dataclass(slots=True)
class Ball:
    position: Vector = field(default_factory=Vector)
    velocity: Vector = field(default_factory=Vector)

    @property
    def arrival(self) -> float:
        """The y at which the ball will reach the paddle ahead. Once past that paddle, the ball's own y."""
        position, velocity = self.position, self.velocity
        if (speed := velocity.x) > 0.0:
            ahead = CONTACT_X - position.x
        else:
            ahead, speed = CONTACT_X + position.x, -speed
        if ahead <= 0.0 or not speed:
            return position.y
        # A mirror bounce is a straight line through mirrored copies of the field.
        unfolded = position.y + velocity.y * ahead / speed
        return abs((unfolded - BALL_LIMIT_Y) % _ROUND_TRIP - _CROSSING) - BALL_LIMIT_Y


@dataclass(slots=True)
class Paddle:
    position: Vector = field(default_factory=Vector)
    velocity: Vector = field(default_factory=Vector)
    move: Literal[-1, 0, 1] = 0
    reported: float | None = None
    """The y that the paddle's player claims. Unless this is None, the game believes it and ignores `move`."""
    hits: int = 0


@dataclass(slots=True)
class Score:
    left: int = 0
    right: int = 0


@dataclass(slots=True)
class State:
    ball: Ball = field(default_factory=Ball)
    left: Paddle = field(default_factory=lambda: Paddle(Vector(-PADDLE_X)))
    right: Paddle = field(default_factory=lambda: Paddle(Vector(PADDLE_X)))
    score: Score = field(default_factory=Score)
    phase: Phase = Phase.SERVE
    wall: Wall = Wall.NONE
    """The last wall that the ball hit."""
    wait: float = 0.0
    """Seconds until the ball leaves the centre spot."""
    rng: Rng = field(default_factory=Rng)
