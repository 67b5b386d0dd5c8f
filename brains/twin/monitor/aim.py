"""Detects aim that is too precise for a person, by a sequential test over a player's attempts."""

import math
import statistics
from collections import deque
from typing import Annotated, Self

from pydantic import Field, model_validator

from loopengine import Percept, Settings

_OFFSETS = range(-5, 6)
"""The spots at which an aimbot may aim, in units of its deviation. An aimbot that chases the target trails it."""
_PRIORS = [0.5 / (len(_OFFSETS) - 1) if offset else 0.5 for offset in _OFFSETS]
_LATER = 0.01
"""How likely an aimbot is to be switched on at a given later attempt, against being on from the first."""
_MOST_AGAINST = -4.0
"""The least log likelihood ratio of one attempt, since a bad link can make even an aimbot miss."""
_STOOD_IN = 0.25
"""An attempt is not the player's own if a stand-in played more than this share of the ticks before it."""
_STILL = 1.5
"""An attempt does not count if the player moved less than this many `person` deviations since the last."""
_SHOWN = 10


class AimSettings(Settings):
    position: str
    target: str
    hits: str
    """A count. When it rises, `position` is compared with `target`."""
    misses: str | None = None
    """A count of attempts that failed altogether."""
    heading: str | None = None
    """The target's velocity, by which trailing it is told from leading it. The test works without it."""
    aimbot: Annotated[float, Field(gt=0)] = 0.04
    person: Annotated[float, Field(gt=0)] = 0.1
    """The standard deviations of the error that is expected of an aimbot, and granted to a very good player."""
    reach: Annotated[float, Field(gt=0)] | None = None
    """A target further than this from 0 cannot be met exactly, and does not count."""
    odds: Annotated[float, Field(gt=1, le=1e100)] = 1000
    """How many times likelier the attempts must be for an aimbot than for a person."""

    @model_validator(mode="after")
    def _aimbot_is_better(self) -> Self:
        if self.aimbot >= self.person:
            raise ValueError("`aimbot` must be smaller than `person`")
        return self

    @property
    def sensors(self) -> list[str]:
        return [name for name in (self.position, self.target, self.hits, self.misses) if name]


class AimCheck:
    """Shiryaev's test: the odds are summed over where an aimbot aims, and over when it was switched on.

    Most of the weight is on the first attempt. So a short match is enough to find an aimbot that was on all
    along, while a long one gives a lucky streak few more chances.
    """

    def __init__(self, slot: str, settings: AimSettings) -> None:
        self._slot, self._settings = slot, settings
        self._counts: tuple[int, int] | None = None
        self._place = math.inf
        self._tick = self._substituted = 0
        self._odds = list(_PRIORS)
        self._errors: deque[float] = deque(maxlen=_SHOWN)

    def judge(self, percept: Percept) -> str | None:
        if (error := self._attempt(percept)) is None:
            return None
        settings = self._settings
        odds = [
            before * self._ratio(error - offset * settings.aimbot)
            for before, offset in zip(self._odds, _OFFSETS, strict=True)
        ]
        self._odds = [one + _LATER * prior for one, prior in zip(odds, _PRIORS, strict=True)]
        if math.isfinite(error):
            self._errors.append(error)
        if sum(odds) < settings.odds:
            return None
        return (
            f"its last {len(self._errors)} hits were off by {statistics.fmean(self._errors):.3f}"
            f" with a deviation of {statistics.pstdev(self._errors):.3f}; its play is {sum(odds):,.0f} times"
            " likelier for an aimbot than for a very good player"
        )

    def _attempt(self, percept: Percept) -> float | None:
        """The signed error of an attempt that ended on this tick; infinite for a miss. None if none counts."""
        settings, before = self._settings, self._counts
        self._counts = counts = percept[settings.hits], percept[settings.misses] if settings.misses else 0
        if before is None or counts == before:
            return None
        position, target, place = percept[settings.position], percept[settings.target], self._place
        substituted = percept.get("link", {}).get(self._slot, {}).get("substituted", 0)
        own = substituted - self._substituted <= _STOOD_IN * (percept.tick - self._tick)
        self._place, self._tick, self._substituted = position, percept.tick, substituted
        if not own:
            return None
        if counts[1] != before[1]:
            return math.inf
        if abs(position - place) < _STILL * settings.person or abs(target) > (settings.reach or math.inf):
            return None
        falling = percept.get(settings.heading, 0) < 0
        return float(target - position if falling else position - target)

    def _ratio(self, error: float) -> float:
        """How many times likelier an error is for an aimbot than for a person who aims at the same spot."""
        aimbot, person = self._settings.aimbot, self._settings.person
        log = math.log(person / aimbot) - error * error / 2 * (aimbot**-2 - person**-2)
        return math.exp(max(_MOST_AGAINST, log))
