"""What a scene says about a slot."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from ..core.brain import Brain
from ..core.keys import Keys
from ..core.sensors import PathSpec, SensorSpec
from ..core.settings import Settings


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


class Limits(Settings):
    """What one decision may take before the brain counts as hung or exploded."""

    seconds: Annotated[float, Field(gt=0, le=86_400)] = 10
    memory_mb: Annotated[int, Field(ge=1)] = 2048


class SlotSettings(Settings):
    """The keys of a slot that are the engine's. All others are the brain's settings."""

    sensors: tuple[SensorSpec, ...] = ()
    actuators: tuple[PathSpec, ...] = ()
    trigger: Trigger = Field(default_factory=lambda: Trigger(every=1))
    valid_while: Validity | None = None
    deadline: Deadline | None = None
    executor: Literal["inline", "thread", "process"] | None = None
    latency_ticks: Annotated[int, Field(ge=0)] = 0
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


@dataclass(frozen=True)
class Mode:
    """How a run treats all its slots."""

    virtual: bool = False
    watch: bool = False
    trace: Path | None = None
    keys: Keys = field(default_factory=Keys)


def executor_for(spec: SlotSpec, virtual: bool, fallback: bool = False) -> str:
    settings: Any = spec.settings
    brain = spec.brain
    inline = brain.cheap or (fallback and not brain.slow) or (virtual and brain.bounded(settings))
    return spec.slot.executor or ("inline" if inline else "process")
