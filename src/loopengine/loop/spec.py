"""What a scene says about a slot."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Discriminator, Field, Tag, model_validator

from ..core.actuators import ActuatorSpec
from ..core.brain import Brain
from ..core.keys import Keys
from ..core.sensors import SensorSpec
from ..core.settings import Settings
from .clock import Clock, VirtualClock

MAX_LATENCY = 10**9
Executor = Literal["inline", "thread", "process"]
Ticks = Annotated[int, Field(ge=0)]


class _OneOf(Settings):
    @model_validator(mode="after")
    def _exactly_one(self) -> Self:
        if sum(bool(value) for _, value in self) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self


class Trigger(_OneOf):
    """When the brain is asked."""

    every: Annotated[int, Field(ge=1)] | None = None
    changed: str | None = None
    """On the first tick, and whenever this path's value differs from the tick before."""
    when: str | None = None
    """On every tick on which this path's value is true."""
    no_plan: bool | None = None
    """Whenever the slot has no running plan."""


class Validity(_OneOf):
    """What must hold from a request until its answer lands."""

    unchanged: str | None = None
    when: str | None = None


class Deadline(Settings):
    ms: Annotated[float, Field(gt=0)]
    kind: Literal["soft", "firm", "hard"] = "firm"


class VaryingLatency(_OneOf):
    """A latency for each request."""

    choice: tuple[Ticks, ...] | None = None
    """One of these at random, by the run's seed."""
    file: Path | None = None
    """The numbers in this file, in order, and then again from its start."""


def _latency_form(given: Any) -> str:
    if isinstance(given, dict | VaryingLatency):
        return "varying"
    return "measured" if isinstance(given, str) and not given.strip().isdecimal() else "fixed"


LatencyTicks = Annotated[
    Annotated[Ticks, Tag("fixed")]
    | Annotated[VaryingLatency, Tag("varying")]
    | Annotated[Literal["measured"], Tag("measured")],
    Discriminator(_latency_form),
]
InFlight = Annotated[int, Field(ge=1, le=64)]


class Limits(Settings):
    """What one decision may take before the brain counts as hung or exploded."""

    seconds: Annotated[float, Field(gt=0, le=86_400)] = 10
    memory_mb: Annotated[int, Field(ge=1)] = 2048


class SlotSettings(Settings):
    """The keys of a slot that are the engine's. All others are the brain's settings."""

    sensors: tuple[SensorSpec, ...] = ()
    actuators: tuple[ActuatorSpec, ...] = ()
    trigger: Trigger = Field(default_factory=lambda: Trigger(every=1))
    valid_while: Validity | None = None
    deadline: Deadline | None = None
    executor: Executor | None = None
    latency_ticks: LatencyTicks = 0
    """The least delay of an answer. `measured` charges its CPU time under the virtual clock."""
    anticipate: bool = False
    """Sense the world as it will be when the answer lands."""
    model: bool = False
    """Let the brain call `simulate`."""
    in_flight: InFlight = 1
    """How many requests there may be at once, each with a brain of its own."""
    priority: int = 0
    limits: Limits = Field(default_factory=Limits)
    vars: dict[str, str | int] = {}  # noqa: RUF012
    each: str | None = None
    """A collection. Each of its elements gets a brain, and `{key}` in paths is the element's index or key."""
    workers: Annotated[int, Field(ge=1, le=64)] = 2
    """How many threads or processes the elements of `each` share."""

    def patient_limits(self) -> Limits:
        """The limits, with the time raised where it would otherwise cut a longer deadline short."""
        seconds = max(self.limits.seconds, self.deadline.ms / 1000 + 1 if self.deadline else 0)
        given = "seconds" in self.limits.model_fields_set
        return self.limits if given else self.limits.model_copy(update={"seconds": seconds})


@dataclass(frozen=True)
class SlotSpec:
    """A slot, or its fallback, with presets resolved and variables expanded."""

    name: str
    label: str
    """The preset or type, for panels and reports."""
    brain: type[Brain]
    settings: BaseModel
    slot: SlotSettings
    fallback: "SlotSpec | None" = None
    rank: int = 0
    """Its place in the scene."""
    rivals: tuple[tuple[str, str], ...] = ()
    """The actuators of the slots of another priority, each as a slot's name and a path."""
    pulses: tuple[ActuatorSpec, ...] = ()
    """The pulse actuators of the other slots, which a copy of the world must release."""

    def untimed(self) -> "SlotSpec":
        """The slot for a source whose answers come with their ticks, because their timing was settled elsewhere."""
        kept = {key: getattr(self.slot, key) for key in ("actuators", "priority", "each")}
        return replace(self, slot=SlotSettings(**kept))


@dataclass(frozen=True)
class Mode:
    """How a run treats all its slots."""

    virtual: bool = False
    watch: bool = False
    trace: Path | None = None
    keys: Keys = field(default_factory=Keys)

    @property
    def clock(self) -> Clock:
        return VirtualClock() if self.virtual else Clock()
