"""A family of scripted Pong players."""

import math
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

import loopengine
from loopengine import Brain, Context, Decision, InputError, Percept, Rng
from loopengine.plugin import derive_seed

Rest = Literal["centre", "stay", "follow", "wander"]
SENSORS = ("ball_x", "ball_y", "ball_vx", "arrival", "x", "y", "move")
_RESTS: tuple[Rest, ...] = ("centre", "stay", "follow", "wander")
_COURT = 8.0
_SERVE_JUMP = 3.0
"""A ball that has jumped this far against its own velocity has been served again."""
_MOVES = {move: Decision(set={"move": move}) for move in (-1, 0, 1)}
_Positive = Annotated[float, Field(ge=0, le=10_000)]


class Style(NamedTuple):
    """One player of the family. `Bot.Settings` says what each trait means."""

    reaction_ms: float
    glance_ms: float
    jitter: float
    aim_error: float
    dead_zone: float
    anticipation: float
    rest: Rest


def draw_style(seed: int) -> Style:
    rng = Rng(derive_seed(seed, "style"))
    return Style(
        reaction_ms=rng.uniform(150, 350),
        glance_ms=rng.uniform(100, 300),
        jitter=rng.uniform(0.15, 0.5),
        aim_error=rng.uniform(0.28, 0.46),
        dead_zone=rng.uniform(0.08, 0.25),
        anticipation=rng.uniform(0.3, 1.0),
        rest=rng.choice(_RESTS),
    )


class Bot(Brain):
    """Glances at the ball now and then, picks a spot, and holds a key until the paddle is there.

    Traits that the settings leave out are drawn from `style`.
    """

    class Settings(loopengine.Settings):
        style: int | None = None
        """Which player of the family this is. The default comes from the run's seed and the slot."""
        reaction_ms: _Positive | None = None
        """The time from a serve or a return until the bot next looks at the ball."""
        glance_ms: _Positive | None = None
        """The time from one look at the ball to the next."""
        jitter: Annotated[float, Field(ge=0, le=1)] | None = None
        """How much those two times vary: the standard deviation of their logarithm."""
        aim_error: _Positive | None = None
        """The standard deviation of the aim, drawn once for each ball. It doubles for a ball a court away."""
        dead_zone: _Positive | None = None
        """The paddle does not start to move for a distance smaller than this."""
        anticipation: Annotated[float, Field(ge=0, le=1)] | None = None
        """At 0 the bot aims at where the ball is, and at 1 at where the ball will arrive."""
        rest: Rest | None = None
        """What the bot does while the ball flies away."""

    settings: Settings

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        return 0.01

    def setup(self) -> None:
        context = self.context
        missing = [f'the sensor "{name}"' for name in SENSORS if name not in context.sensors]
        missing += [] if "move" in context.actuators else ['the actuator "move"']
        if missing:
            raise InputError(f"bot plays Pong and lacks {missing[0]}; start from `preset: bot`")
        self._ticks_per_ms = context.tick_rate / 1000
        self._stride = context.game_settings.get("paddle_speed", 3) / context.tick_rate
        self._reports = "reported" in context.actuators

    def reset(self, seed: int) -> None:
        chosen = self.settings.model_dump(include={"style", *Style._fields}, exclude_none=True)
        self.style = draw_style(chosen.pop("style", seed))._replace(**chosen)
        self._dead_zone = max(self.style.dead_zone, self._stride * 0.75)
        self._rng = Rng(seed)
        self._ball_x = self._ball_vx = self._error = self._next_glance = 0.0
        self._spot: float | None = None

    def think(self, percept: Percept) -> Decision | None:
        ball_x, ball_vx = percept["ball_x"], percept["ball_vx"]
        if ball_vx * self._ball_vx <= 0 or (self._ball_x - ball_x) * ball_vx > _SERVE_JUMP * abs(ball_vx):
            self._next_glance = percept.tick + self._ticks(self.style.reaction_ms)
            self._error = self._rng.gauss()
        self._ball_x, self._ball_vx = ball_x, ball_vx
        if percept.tick >= self._next_glance:
            self._next_glance = percept.tick + self._ticks(self.style.glance_ms)
            self._spot = self._pick_spot(percept)
        held, move = percept["move"], 0
        if self._spot is not None:
            gap = self._spot - percept["y"]
            if gap * held > self._stride / 2 or abs(gap) > self._dead_zone:
                move = 1 if gap > 0 else -1
        if self._reports:
            return Decision(set={"move": move, "reported": self._reported(percept["y"], move)})
        return None if move == held else _MOVES[move]

    def report(self) -> dict[str, Any]:
        traits = self.style._asdict()
        return {"style": {name: round(v, 3) if isinstance(v, float) else v for name, v in traits.items()}}

    def snapshot(self) -> tuple[Any, ...]:
        return self._rng.state, self._ball_x, self._ball_vx, self._error, self._next_glance, self._spot

    def restore(self, snapshot: Any) -> None:
        self._rng.state, self._ball_x, self._ball_vx, self._error, self._next_glance, self._spot = snapshot

    def _ticks(self, ms: float) -> float:
        return ms and ms * self._ticks_per_ms * math.exp(self._rng.gauss(0, self.style.jitter))

    def _pick_spot(self, percept: Percept) -> float | None:
        style = self.style
        ball_y: float = percept["ball_y"]
        if percept["ball_vx"] * percept["x"] > 0:
            distance = abs(percept["x"] - percept["ball_x"]) / _COURT
            expected = ball_y + style.anticipation * (percept["arrival"] - ball_y)
            return float(expected + self._error * style.aim_error * (1 + distance))
        if style.rest == "centre":
            return self._error * style.aim_error
        if style.rest == "wander":
            return self._error * 0.8
        return ball_y if style.rest == "follow" else None

    def _reported(self, y: float, move: int) -> float:
        field = self.context.actuators["reported"]
        return min(max(y + move * self._stride, field.low or -math.inf), field.high or math.inf)
