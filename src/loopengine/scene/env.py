"""The `env:` section of a scene.

It stands outside `loopengine.envs` because importing that package imports Gymnasium and registers with it.
"""

from typing import Annotated, Literal

from pydantic import Field

from ..core.actuators import ActuatorSpec
from ..core.sensors import SensorSpec
from ..core.settings import Settings
from ..loop.spec import InFlight, LatencyTicks, Trigger


class EnvSettings(Settings):
    """How an agent sees a slot. Each key that a slot has too is the slot's unless it is given here."""

    slot: str | None = None
    """The slot that a Gymnasium agent takes; by default the first that has actuators."""
    sensors: tuple[SensorSpec, ...] | None = None
    actuators: tuple[ActuatorSpec, ...] | None = None
    trigger: Trigger | None = None
    """A step runs until this fires."""
    latency_ticks: LatencyTicks | None = None
    """An action lands this many ticks after it is given."""
    in_flight: InFlight | None = None
    """How many actions can be on their way. With a latency of its own, by default enough for one on each tick."""
    anticipate: bool | None = None
    model: bool | None = None
    pending_actions: bool = False
    """Add the actions that are on their way to the observation."""
    chunk: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """An action is this many, for one tick after another."""
    reward: dict[str, float] = {}  # noqa: RUF012
    """Weights by path. A step's reward is the weighted sum of how much each of those numbers changed."""
    max_ticks: Annotated[int, Field(ge=1)] | None = None
    """An episode is truncated after this many."""
    observation: Literal["flat", "dict"] = "flat"
    lengths: dict[str, Annotated[int, Field(ge=1)]] = {}  # noqa: RUF012
    """By sensor name: the most elements of a collection that can grow."""
