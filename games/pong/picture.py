"""What Pong looks like."""

import math
from collections.abc import Iterator

from loopengine import Circle, Color, Line, Picture, Rect, Shape, Text

from .state import (
    BALL_LIMIT_Y,
    BALL_RADIUS,
    CONTACT_X,
    GOAL_X,
    PADDLE_HEIGHT,
    PADDLE_WIDTH,
    WALL_Y,
    Ball,
    Paddle,
    Phase,
    State,
)

WIDTH, HEIGHT = 9.6, 5.4
LEFT, RIGHT, BALL = (72, 202, 255), (255, 112, 132), (255, 240, 200)
_COURT, _MARKING, _WALL = (20, 25, 42), (42, 51, 80), (128, 142, 186)
_TRAIL = tuple(
    (back, BALL_RADIUS * (1 - back / 8), (*BALL, round(70 * (1 - back / 8)))) for back in range(7, 0, -1)
)
"""For each spot behind the ball: its number, its radius and its colour."""
_MAX_RAY_BOUNCES = 16

_FIELD: tuple[Shape, ...] = (
    Rect(0, 0, 2 * GOAL_X, 2 * WALL_Y, _COURT),
    Circle(0, 0, 0.72, _MARKING),
    Circle(0, 0, 0.69, _COURT),
    *(Rect(0, (dash - 7) * 0.3, 0.03, 0.17, _MARKING) for dash in range(15)),
    Rect(-GOAL_X, 0, 0.04, 2 * WALL_Y, (*LEFT, 90)),
    Rect(GOAL_X, 0, 0.04, 2 * WALL_Y, (*RIGHT, 90)),
    Rect(0, WALL_Y + 0.03, 2 * GOAL_X + 0.04, 0.06, _WALL),
    Rect(0, -WALL_Y - 0.03, 2 * GOAL_X + 0.04, 0.06, _WALL),
)


def picture_of(state: State, show_ray: bool) -> Picture:
    score = state.score
    shapes = [
        *_FIELD,
        Text(-0.75, WALL_Y + 0.36, str(score.left), 0.42, LEFT, "score.left"),
        Text(0.75, WALL_Y + 0.36, str(score.right), 0.42, RIGHT, "score.right"),
        _paddle(state.left, "left", LEFT),
        _paddle(state.right, "right", RIGHT),
    ]
    if state.phase is Phase.OVER:
        side, color = ("LEFT", LEFT) if score.left > score.right else ("RIGHT", RIGHT)
        shapes += [Rect(0, 0, 4.2, 1.6, _COURT), Text(0, 0, f"{side} WINS", 0.5, color)]
    else:
        if show_ray:
            shapes += _ray(state.ball)
        shapes += _ball(state)
    return Picture(WIDTH, HEIGHT, tuple(shapes), -WIDTH / 2, -WALL_Y - 0.22, (10, 12, 22))


def _paddle(paddle: Paddle, side: str, color: Color) -> Shape:
    return Rect(paddle.position.x, paddle.position.y, PADDLE_WIDTH, PADDLE_HEIGHT, color, side, "block")


def _ball(state: State) -> Iterator[Shape]:
    position, velocity = state.ball.position, state.ball.velocity
    # New keys for each rally, so that the ball does not glide from the goal to the centre spot.
    rally = state.score.left + state.score.right
    if state.phase is Phase.PLAY:
        # The seconds from one spot to the next. A fast ball's spots would otherwise look like more balls.
        gap = 0.016 / max(1, math.hypot(velocity.x, velocity.y) / 6)
        in_court = abs(position.x) <= CONTACT_X
        for back, radius, color in _TRAIL:
            x, y = position.x - velocity.x * back * gap, position.y - velocity.y * back * gap
            if in_court:
                x = _mirror(x, CONTACT_X)
            yield Circle(x, _mirror(y, BALL_LIMIT_Y), radius, color, ("trail", rally, back))
    yield Circle(position.x, position.y, BALL_RADIUS * 1.7, (*BALL, 36), ("glow", rally))
    yield Circle(position.x, position.y, BALL_RADIUS, BALL, ("ball", rally))


def _mirror(value: float, limit: float) -> float:
    return value if abs(value) <= limit else math.copysign(2 * limit, value) - value


def _ray(ball: Ball) -> Iterator[Shape]:
    x, y, vx, vy = ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y
    end = math.copysign(CONTACT_X, vx)
    if (end - x) * vx <= 0:
        return
    color = RIGHT if vx > 0 else LEFT
    for _ in range(_MAX_RAY_BOUNCES):
        to_end = (end - x) / vx
        time = min(to_end, (math.copysign(BALL_LIMIT_Y, vy) - y) / vy) if vy else to_end
        yield Line(x, y, x + vx * time, y + vy * time, 0.02, (*color, 110))
        if time == to_end:
            break
        x, y, vy = x + vx * time, y + vy * time, -vy
    yield Circle(end, ball.arrival, 0.05, color)
