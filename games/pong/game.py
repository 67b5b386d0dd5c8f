"""Pong's rules."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

import loopengine
from loopengine import Game, Picture, Rng

from .physics import Bounce, fly
from .picture import picture_of
from .state import (
    BALL_LIMIT_Y,
    CONTACT_X,
    GOAL_X,
    MAX_SPEED_FACTOR,
    PADDLE_LIMIT_Y,
    PADDLE_X,
    SERVE_SPEED,
    SERVE_X,
    SERVE_Y,
    WALL_Y,
    Paddle,
    Phase,
    State,
    Wall,
)

_LEFT_CONTACT_X, _LOWEST_BALL_Y, _LOWEST_PADDLE_Y = -CONTACT_X, -BALL_LIMIT_Y, -PADDLE_LIMIT_Y
_PLAY = Phase.PLAY


class Pong(Game):
    """Two paddles and a ball. The first to `points` wins."""

    class Settings(loopengine.Settings):
        points: Annotated[int, Field(ge=1)] = 10
        bounce: Literal["mirror", "aimed"] = "mirror"
        """An aimed ball leaves a paddle the more steeply, the farther from its middle it hits."""
        ball_speed: Annotated[float, Field(ge=0.1, le=MAX_SPEED_FACTOR)] = 1
        """The speed of a serve, as a multiple of the usual."""
        speed_up: Annotated[float, Field(ge=1, le=MAX_SPEED_FACTOR)] = 1
        """Each return multiplies the ball's speed by this, up to 20 times that of the usual serve."""
        paddle_speed: Annotated[float, Field(gt=0, le=1000)] = 3
        serve_spread: Annotated[float, Field(ge=0, le=1)] = 0
        """The slope of a serve varies at random by up to this share of the usual."""
        serve_delay: Annotated[float, Field(ge=0, le=60)] = 0
        """Seconds for which the ball rests on the centre spot."""
        show_ray: bool = False
        """Draw the ball's way to its arrival point."""

    settings: Settings
    state: State
    tick_rate = 50
    caches = ("_points", "_paddle_speed", "_bounce")

    def reset(self, seed: int) -> None:
        settings = self.settings
        # Plain attributes, since every tick reads them and a pydantic model's are slower.
        self._points, self._paddle_speed = settings.points, float(settings.paddle_speed)
        self._bounce = Bounce(settings.bounce == "aimed", settings.speed_up)
        self.state = State(rng=Rng(seed))
        self._serve()

    def step(self, dt: float) -> None:
        state = self.state
        if state.phase is not _PLAY and self.over:
            return
        _slide(state.left, self._paddle_speed, dt)
        _slide(state.right, self._paddle_speed, dt)
        if state.phase is not _PLAY:
            if state.wait > dt / 2:
                state.wait -= dt
                return
            state.phase, state.wait = _PLAY, 0.0
        position, velocity = state.ball.position, state.ball.velocity
        x, y = position.x + velocity.x * dt, position.y + velocity.y * dt
        if _LEFT_CONTACT_X < x < CONTACT_X and _LOWEST_BALL_Y < y < BALL_LIMIT_Y:
            position.x, position.y = x, y
            return
        fly(state, dt, self._bounce)
        if abs(position.x) > GOAL_X:
            self._goal()

    @property  # type: ignore[misc]
    def over(self) -> bool:
        score = self.state.score
        return score.left >= self._points or score.right >= self._points

    def result(self) -> dict[str, Any]:
        return {"left": self.state.score.left, "right": self.state.score.right, "over": self.over}

    def draw(self) -> Picture:
        return picture_of(self.state, self.settings.show_ray)

    def ranges(self) -> Mapping[str, tuple[float, float]]:
        settings = self.settings
        # The margin covers rounding in a bounce.
        fastest = SERVE_SPEED * (MAX_SPEED_FACTOR if settings.speed_up > 1 else settings.ball_speed) * 1.001
        return {
            "ball.position.x": (-GOAL_X, GOAL_X),
            "ball.velocity.*": (-fastest, fastest),
            "ball.arrival": (-WALL_Y, WALL_Y),
            "*.position.x": (-PADDLE_X, PADDLE_X),
            "*.position.y": (-WALL_Y, WALL_Y),
            "*.reported": (-WALL_Y, WALL_Y),
            "score.*": (0, settings.points),
        }

    def snapshot(self) -> tuple[Any, ...]:
        s = self.state
        ball, left, right, score = s.ball, s.left, s.right, s.score
        return (
            (ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y),
            _paddle_values(left),
            _paddle_values(right),
            (score.left, score.right, s.phase, s.wall, s.wait, s.rng.state),
        )

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        s = self.state
        ball, score = s.ball, s.score
        ball.position.x, ball.position.y, ball.velocity.x, ball.velocity.y = snapshot[0]
        _restore_paddle(s.left, snapshot[1])
        _restore_paddle(s.right, snapshot[2])
        score.left, score.right, s.phase, s.wall, s.wait, s.rng.state = snapshot[3]

    def _goal(self) -> None:
        state = self.state
        if state.ball.position.x > 0:
            state.score.left += 1
            state.wall = Wall.RIGHT
        else:
            state.score.right += 1
            state.wall = Wall.LEFT
        self._serve()
        if self.over:
            state.phase = Phase.OVER

    def _serve(self) -> None:
        state, settings = self.state, self.settings
        vx, vy = state.rng.choice((-SERVE_X, SERVE_X)), state.rng.choice((-SERVE_Y, SERVE_Y))
        scale = float(settings.ball_speed)
        if settings.serve_spread:
            vy *= 1 + settings.serve_spread * state.rng.uniform(-1, 1)
            scale *= SERVE_SPEED / math.sqrt(vx * vx + vy * vy)
        ball = state.ball
        ball.position.x = ball.position.y = 0.0
        ball.velocity.x, ball.velocity.y = vx * scale, vy * scale
        state.phase, state.wait = Phase.SERVE, float(settings.serve_delay)


def _slide(paddle: Paddle, speed: float, dt: float) -> None:
    position = paddle.position
    if paddle.reported is None:
        velocity = paddle.move * speed
        y = position.y + velocity * dt
    else:
        y = paddle.reported
        velocity = (y - position.y) / dt
    if not _LOWEST_PADDLE_Y <= y <= PADDLE_LIMIT_Y:
        y = math.copysign(PADDLE_LIMIT_Y, y)
        velocity = (y - position.y) / dt
    position.y, paddle.velocity.y = y, velocity


def _paddle_values(p: Paddle) -> tuple[Any, ...]:
    return p.position.x, p.position.y, p.velocity.x, p.velocity.y, p.move, p.reported, p.hits


def _restore_paddle(p: Paddle, values: tuple[Any, ...]) -> None:
    p.position.x, p.position.y, p.velocity.x, p.velocity.y, p.move, p.reported, p.hits = values
