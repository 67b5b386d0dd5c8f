"""The `env:` section of a scene.

It stands outside `loopengine.envs` because importing that package imports Gymnasium and registers with it.
"""

from typing import Annotated, Literal

from pydantic import Field

from ..core.sensors import PathSpec, SensorSpec
from ..core.settings import Settings
from ..loop.spec import Trigger


class EnvSettings(Settings):
    """How an agent sees a slot. Sensors, actuators, trigger and latency are the slot's unless given here."""

    slot: str | None = None
    """The slot that a Gymnasium agent takes; by default the first that has actuators."""
    sensors: tuple[SensorSpec, ...] | None = None
    actuators: tuple[PathSpec, ...] | None = None
    trigger: Trigger | None = None
    """A step runs until this fires."""
    latency_ticks: Annotated[int, Field(ge=0)] | None = None
    """An action lands this many ticks after it is given."""
    reward: dict[str, float] = {}  # noqa: RUF012
    """Weights by path. A step's reward is the weighted sum of how much each of those numbers changed."""
    max_ticks: Annotated[int, Field(ge=1)] | None = None
    """An episode is truncated after this many."""
    observation: Literal["flat", "dict"] = "flat"
    lengths: dict[str, Annotated[int, Field(ge=1)]] = {}  # noqa: RUF012
    """By sensor name: the most elements of a collection that can grow."""
