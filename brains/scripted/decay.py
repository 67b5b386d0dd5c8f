"""A fallback that trusts the last input less as it ages."""

from typing import Annotated, Any

from pydantic import Field

import loopengine
from loopengine import Brain, Context, Decision, Percept

from .ranges import at_rest


class Decay(Brain):
    """Lets the last input fade to its default.

    A float that the slot also senses halves its distance from the default in each half-life. Anything else
    holds for one half-life and then returns to its default. A pulse ends by itself, and is never written.
    """

    class Settings(loopengine.Settings):
        half_life_ms: Annotated[float, Field(gt=0)] = 100

    settings: Settings
    plays = False

    @classmethod
    def cost_ms(cls, settings: Any, context: Context) -> float:
        return 0.01 + 0.001 * len(context.actuators)

    def setup(self) -> None:
        context = self.context
        self._half_life = self.settings.half_life_ms * context.tick_rate / 1000
        sensor_at = {field.path: name for name, field in context.sensors.items() if field.takes_fractions}
        held = {name: field for name, field in context.actuators.items() if not field.pulse}
        self._fading = {
            name: (sensor_at[field.path], field.default)
            for name, field in held.items()
            if field.path in sensor_at
            and not field.choices
            and {type(field.example), type(field.default)} <= {int, float}
        }
        self._rest = {name: at_rest(field) for name, field in held.items()}
        self._undecided = {name for name in self._fading if held[name].undecided}

    def reset(self, seed: int) -> None:
        self._first = self._last = -2

    def think(self, percept: Percept) -> Decision:
        # A fallback is asked only on uncovered ticks, so a gap in them means that the player was back.
        if percept.tick != self._last + 1:
            self._first = percept.tick
        self._last = percept.tick
        kept = 0.5 ** (1 / self._half_life)
        writes = {
            name: rest + (percept[seen] - rest) * kept
            for name, (seen, rest) in self._fading.items()
            # A field that started as `0` may be an integer, so it fades only while it holds a float.
            if isinstance(percept[seen], float if name in self._undecided else int | float)
        }
        if percept.tick - self._first >= self._half_life:
            writes = self._rest | writes
        return Decision(set=writes)

    def snapshot(self) -> tuple[int, int]:
        return self._first, self._last

    def restore(self, snapshot: Any) -> None:
        self._first, self._last = snapshot
