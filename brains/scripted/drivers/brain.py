"""The brain that plays one scripted driver."""

import copy
from typing import Any

from pydantic import field_validator

import loopengine
from loopengine import Brain, Context, Decision, InputError, Percept, Rng
from loopengine.plugin import derive_seed, suggest

from .families import FAMILIES, Pursuit, RoadView

_NOTCHES = 128
"""Commands are multiples of 1/128, as from a gamepad, so a steady one is not sent or recorded again."""


class RaceDriver(Brain):
    """One driver of a family. Its traits are drawn from `style`."""

    class Settings(loopengine.Settings):
        family: str = "pursuit"
        style: int | None = None
        """Which driver of the family this is. The default comes from the run's seed and the slot."""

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
        return 0.03

    def setup(self) -> None:
        family, context = self.settings.family, self.context
        self._sensors = [name for name in RoadView._fields[1:] if name != "rays" or family == "rays"]
        commands = ["steer", "throttle"]
        missing = [f'the sensor "{name}"' for name in self._sensors + commands if name not in context.sensors]
        missing += [f'the actuator "{name}"' for name in commands if name not in context.actuators]
        if missing:
            raise InputError(f"race-driver lacks {missing[0]}; start from `preset: {family}`")

    def reset(self, seed: int) -> None:
        style = self.settings.style
        traits = Rng(derive_seed(seed if style is None else style, "style"))
        self._driver = FAMILIES[self.settings.family](traits, 1 / self.context.tick_rate)
        self._rng = Rng(seed)

    def think(self, percept: Percept) -> Decision | None:
        view = RoadView(percept.tick / self.context.tick_rate, *[percept[name] for name in self._sensors])
        steer, throttle = self._driver(view, self._rng)
        steer = round(min(max(steer, -1), 1) * _NOTCHES) / _NOTCHES
        throttle = round(min(max(throttle, -1), 1) * _NOTCHES) / _NOTCHES
        if steer == percept["steer"] and throttle == percept["throttle"]:
            return None
        return Decision(set={"steer": steer, "throttle": throttle})

    def snapshot(self) -> tuple[Pursuit, int]:
        return copy.copy(self._driver), self._rng.state

    def restore(self, snapshot: tuple[Pursuit, int]) -> None:
        self._driver, self._rng.state = copy.copy(snapshot[0]), snapshot[1]
