"""The brain that plays one scripted Pong player."""

from collections import deque
from typing import Any

from pydantic import field_validator

import loopengine
from loopengine import Brain, Context, Decision, InputError, Percept, Rng
from loopengine.plugin import derive_seed, suggest

from .families import FAMILIES
from .habits import LIMIT, Sight

SENSORS = ("ball_x", "ball_y", "ball_vx", "ball_vy", "arrival", "x", "y", "opponent_y", "move")
_MOVES = {move: Decision(set={"move": move}) for move in (-1, 0, 1)}
_SERVE_JUMP = 3.0
_CONTACT = 0.16
"""The distance between the centres of ball and paddle when they meet."""


class PongPlayer(Brain):
    """One player of a family. Its habits, its delay and its precision are drawn from `style`."""

    class Settings(loopengine.Settings):
        family: str = "mixed"
        style: int | None = None
        """Which player of the family this is. The default comes from the run's seed and the slot."""

        @field_validator("family")
        @classmethod
        def _known(cls, name: str) -> str:
            if name not in FAMILIES:
                raise ValueError(f'there is no family "{name}"{suggest(name, FAMILIES)}')
            return name

    settings: Settings
    cheap = True

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        return 0.01

    def setup(self) -> None:
        missing = [f'the sensor "{name}"' for name in SENSORS if name not in self.context.sensors]
        missing += [] if "move" in self.context.actuators else ['the actuator "move"']
        if missing:
            raise InputError(f"pong-player lacks {missing[0]}; start from `preset: player`")

    def reset(self, seed: int) -> None:
        family, style = FAMILIES[self.settings.family], self.settings.style
        rng = self._rng = Rng(derive_seed(seed if style is None else style, "style"))
        self._aim, self._wait = rng.choice(family.aim)(rng), rng.choice(family.wait)(rng)
        self._start, self._hand = rng.choice(family.start)(rng), rng.choice(family.hand)(rng)
        self._spread = max(0, rng.uniform(-0.05, 0.35))
        delay = max(0, rng.uniform(-0.06, 0.3))
        # The habits keep the generator, and from here on it gives this match's luck.
        rng.state = Rng(seed).state
        self._seen: deque[Percept] = deque(maxlen=1 + round(delay * self.context.tick_rate))
        self._sight = Sight(dt=1 / self.context.tick_rate)
        self._ball_x = self._ball_vx = 0.0
        self._started = False

    def think(self, percept: Percept) -> Decision | None:
        sight = self._look(percept)
        spot = self._aim(sight) if sight.coming else 0.0
        self._started = sight.coming and (self._started or self._start(sight, spot))
        if not self._started:
            spot = self._wait(sight)
        move = self._hand(sight, min(max(spot, -LIMIT), LIMIT) - sight.y)
        return None if move == sight.move else _MOVES[move]

    def _look(self, now: Percept) -> Sight:
        self._seen.append(now)
        sight, late = self._sight, self._seen[0]
        ball_x, ball_vx = late["ball_x"], late["ball_vx"]
        sight.since += sight.dt
        if ball_vx * self._ball_vx <= 0 or abs(self._ball_x - ball_x) > _SERVE_JUMP:
            sight.since, self._started = 0.0, False
            sight.error, sight.luck = self._rng.gauss(0, self._spread), self._rng.random()
        self._ball_x, self._ball_vx = ball_x, ball_vx
        sight.time, sight.y, sight.move = now.tick * sight.dt, now["y"], now["move"]
        sight.opponent_y, sight.arrival = late["opponent_y"], late["arrival"]
        sight.ball_y, sight.ball_vy, sight.coming = late["ball_y"], late["ball_vy"], ball_vx * now["x"] > 0
        sight.eta = max(0, abs(now["x"] - ball_x) - _CONTACT) / (abs(ball_vx) or 1)
        return sight
