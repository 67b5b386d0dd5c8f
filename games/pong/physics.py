"""The ball's flight: a swept test finds each contact, and the ball is reflected there.

The boxes never move, since a paddle is met in its own frame of reference.
"""

import math
from typing import NamedTuple

from loopengine import RunError

from .contact import Box
from .state import (
    BALL_LIMIT_Y,
    BALL_RADIUS,
    GOAL_X,
    MAX_SPEED_FACTOR,
    PADDLE_HEIGHT,
    PADDLE_WIDTH,
    PADDLE_X,
    SERVE_SPEED,
    WALL_Y,
    Paddle,
    State,
    Vector,
    Wall,
)

STEEPEST_SLOPE = 1.2
"""Of an aimed bounce off a paddle's very end: about 50 degrees."""
MAX_CONTACTS = 10_000
"""In one tick. The fastest ball at the slowest tick rate has some hundreds; a forged recording may ask for more."""
_REACH = PADDLE_HEIGHT / 2 + BALL_RADIUS
_FACE_X = PADDLE_X - PADDLE_WIDTH / 2


class Bounce(NamedTuple):
    aimed: bool
    speed_up: float


_PADDLE = Box(PADDLE_WIDTH / 2, -PADDLE_HEIGHT / 2, PADDLE_HEIGHT / 2)
_TOP = Box(100.0, WALL_Y, 100.0)
_BOTTOM = Box(100.0, -100.0, -WALL_Y)


def _time_to(box: Box, x: float, y: float, vx: float, vy: float, within: float) -> float:
    """The seconds until a ball touches `box`, or infinity if it does not do so `within` that many."""
    share = box.sweep(x, y, x + vx * within, y + vy * within, BALL_RADIUS)
    return math.inf if share is None else share * within


def fly(state: State, dt: float, bounce: Bounce) -> None:
    """Move the ball through one tick, contact by contact. The paddles are already at the tick's end."""
    position, velocity = state.ball.position, state.ball.velocity
    remaining, grazed = dt, False
    for _ in range(MAX_CONTACTS):
        x, y, vx, vy = position.x, position.y, velocity.x, velocity.y
        paddle = state.right if vx > 0 else state.left
        paddle_vy = paddle.velocity.y
        paddle_y = paddle.position.y - paddle_vy * remaining
        to_wall = _time_to(_TOP if vy > 0 else _BOTTOM, x, y, vx, vy, remaining) if vy else math.inf
        to_paddle = math.inf
        if vx and not grazed and abs(x + vx * remaining) >= _FACE_X - BALL_RADIUS:
            to_paddle = _time_to(_PADDLE, x - paddle.position.x, y - paddle_y, vx, vy - paddle_vy, remaining)
        flown = min(to_wall, to_paddle, remaining)
        position.x += vx * flown
        position.y = max(-BALL_LIMIT_Y, min(BALL_LIMIT_Y, y + vy * flown))
        remaining -= flown
        if abs(position.x) > GOAL_X:
            return
        if flown == to_paddle:
            offset = position.y - (paddle_y + paddle_vy * flown)
            if abs(position.x) <= _FACE_X:
                _send_back(paddle, velocity, offset, bounce)
            else:
                # Only once a tick, or a ball pinched between a paddle's end and a wall would never leave.
                velocity.y, grazed = math.copysign(vy, offset), True
        elif flown == to_wall:
            velocity.y = -vy
            state.wall = Wall.TOP if vy > 0 else Wall.BOTTOM
        else:
            return
    raise RunError(f"the ball is too fast to follow: its velocity is ({velocity.x:g}, {velocity.y:g})")


def _send_back(paddle: Paddle, velocity: Vector, offset: float, bounce: Bounce) -> None:
    paddle.hits += 1
    velocity.x = -velocity.x
    if not bounce.aimed and bounce.speed_up == 1:
        return
    # Square roots are exact on every platform, where sines are not, and recordings must replay anywhere.
    speed = math.sqrt(velocity.x * velocity.x + velocity.y * velocity.y)
    if bounce.aimed:
        velocity.x = math.copysign(1.0, velocity.x)
        velocity.y = STEEPEST_SLOPE * max(-1.0, min(1.0, offset / _REACH))
    wanted = min(speed * bounce.speed_up, MAX_SPEED_FACTOR * SERVE_SPEED)
    scale = wanted / math.sqrt(velocity.x * velocity.x + velocity.y * velocity.y)
    velocity.x *= scale
    velocity.y *= scale
