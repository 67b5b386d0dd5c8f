"""Play that is too precise for a person, found by a sequential test over a player's attempts."""

import math
import statistics
from typing import Annotated, Self

from pydantic import Field, model_validator

from loopengine import Percept, Settings

_MOST_AGAINST = -4.0
"""The log odds of a wild attempt. Even an aimbot is now and then thrown by its link."""
_STOOD_IN = 0.25
"""An attempt is not the player's own if a stand-in played more than this share of the ticks before it."""


class AimSettings(Settings):
    position: str
    target: str
    hits: str
    """A count. When it rises, `position` is compared with `target`."""
    misses: str | None = None
    """A count of attempts that failed altogether."""
    aimbot: Annotated[float, Field(gt=0)] = 0.045
    person: Annotated[float, Field(gt=0)] = 0.1
    """The standard deviations of the error that is expected of an aimbot, and granted to a very good player."""
    reach: Annotated[float, Field(gt=0)] | None = None
    """A target further than this from 0 cannot be met exactly, and does not count."""
    odds: Annotated[float, Field(gt=1, le=1e100)] = 1000
    """How many times likelier a run of attempts must be for an aimbot than for a person."""

    @model_validator(mode="after")
    def _aimbot_is_better(self) -> Self:
        if self.aimbot >= self.person:
            raise ValueError("`aimbot` must be smaller than `person`")
        return self


class Aim:
    """Page's CUSUM: it forgets an ordinary start, so an aimbot that is switched on late is found as fast."""

    def __init__(self, slot: str, settings: AimSettings) -> None:
        self._slot, self._settings = slot, settings
        self._counts: tuple[int, int] | None = None
        self._place = math.inf
        self._tick = self._substituted = 0
        self._log_odds = 0.0
        self._errors: list[float] = []

    def judge(self, percept: Percept) -> str | None:
        settings, before = self._settings, self._counts
        self._counts = counts = percept[settings.hits], percept[settings.misses] if settings.misses else 0
        if before is None or counts == before:
            return None
        position, target, place = percept[settings.position], percept[settings.target], self._place
        substituted = percept.get("link", {}).get(self._slot, {}).get("substituted", 0)
        own = substituted - self._substituted <= _STOOD_IN * (percept.tick - self._tick)
        self._place, self._tick, self._substituted = position, percept.tick, substituted
        hit = counts[1] == before[1]
        # Anyone is precise who only has to stay put.
        easy = abs(target - place) < 3 * settings.person
        if not own or (hit and (easy or abs(target) > (settings.reach or math.inf))):
            return None
        error = abs(position - target) if hit else math.inf
        weight = (
            _log_density(error, settings.aimbot) - _log_density(error, settings.person) if hit else -math.inf
        )
        self._log_odds += max(weight, _MOST_AGAINST)
        self._errors.append(error)
        if self._log_odds <= 0:
            self._log_odds, self._errors = 0.0, []
        if self._log_odds < math.log(settings.odds):
            return None
        return (
            f"its last {len(self._errors)} attempts were off by a median of {statistics.median(self._errors):.3f}: "
            f"{math.exp(self._log_odds):,.0f} times likelier for an aimbot than for a very good player"
        )


def _log_density(error: float, deviation: float) -> float:
    return -math.log(deviation) - (error / deviation) ** 2 / 2
