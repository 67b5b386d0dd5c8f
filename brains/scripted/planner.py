"""A Pong player that plans on a copy of the game, and so plays well even when its answers are late."""

import math
from typing import Annotated, Any

from pydantic import Field

import loopengine
from loopengine import Brain, Decision, InputError, Percept

_SERVE_Y = 1.3
"""A paddle this far from the middle returns the default serve on its side."""
_SERVE_GONE_X = 0.9
"""By the time a return is this far into our half, a serve that came in its place would have arrived."""


class Planner(Brain):
    """Answers with a chunk of moves that lasts until the next answer can land, and `margin_ms` longer.

    In its copy of the game the opponent returns every ball. The opponent may really miss, and the serve that
    follows cannot be foreseen, so the planner waits where serves arrive until it knows that none is coming.
    """

    class Settings(loopengine.Settings):
        margin_ms: Annotated[float, Field(ge=0, le=60_000)] = 500

    settings: Settings

    def setup(self) -> None:
        context = self.context
        path = context.actuators["move"].path if "move" in context.actuators else ""
        if context.game != "Pong" or path not in ("left.move", "right.move"):
            raise InputError('planner plays Pong with the actuator "move"; start from `preset: planner`')
        self._sides = ("left", "right") if path == "left.move" else ("right", "left")
        self._stride = context.game_settings["paddle_speed"] / context.tick_rate
        self._margin = math.ceil(self.settings.margin_ms * context.tick_rate / 1000)

    def reset(self, seed: int) -> None:
        self._planned: dict[int, int] = {}
        """The last answer's move for each tick. These play until the next answer lands."""

    def think(self, percept: Percept) -> Decision:
        game: Any = self.simulate()
        state, lands = game.state, self.request.lands
        ball, score = state.ball, state.score
        own, opponent = (getattr(state, side) for side in self._sides)
        side = math.copysign(1, own.position.x)
        returns, points = opponent.hits, score.left + score.right
        planned: dict[int, int] = {}
        chunk: dict[int, dict[str, int]] = {}
        for tick in range(percept.tick, 2 * lands - self.request.asked + self._margin + 1):
            if tick < lands:
                move = self._planned.get(tick, own.move)
            elif ball.velocity.x * side < 0 or score.left + score.right > points:
                move = self._towards(own, math.copysign(_SERVE_Y, own.position.y))
            elif opponent.hits > returns and ball.position.x * side < _SERVE_GONE_X:
                move = self._towards(own, math.copysign(_SERVE_Y, ball.arrival))
            else:
                move = self._towards(own, ball.arrival)
            if move != own.move or not chunk or tick == lands:
                chunk[tick - percept.tick] = {"move": move}
            planned[tick] = own.move = move
            opponent.position.y, opponent.move = ball.position.y, 0
            game.step(1 / self.context.tick_rate)
        self._planned = planned
        return Decision(chunk=chunk)

    def snapshot(self) -> dict[int, int]:
        return self._planned

    def restore(self, snapshot: Any) -> None:
        self._planned = snapshot

    def _towards(self, paddle: Any, y: float) -> int:
        gap = y - paddle.position.y
        return 0 if abs(gap) <= self._stride / 2 else 1 if gap > 0 else -1
