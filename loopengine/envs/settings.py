"""The `env:` section of a scene."""

from typing import Annotated, Any

from pydantic import Field

from ..core.sensors import PathSpec, SensorSpec
from ..core.settings import Settings


class EnvSettings(Settings):
    """How an agent sees a slot. Sensors and actuators that are left out are those of the slot's brain."""

    slot: str | None = None
    """The slot that a Gymnasium agent takes by default; otherwise the first."""
    sensors: list[SensorSpec] | None = None
    actuators: list[PathSpec] | None = None
    trigger: dict[str, Any] | None = None
    """A step runs until this fires; otherwise for one tick."""
    reward: dict[str, float] = {}  # noqa: RUF012
    """Weights by path. A step's reward is the weighted sum of how much each of those numbers changed."""
    max_ticks: Annotated[int, Field(ge=1)] | None = None
    """An episode is truncated after this many."""
