"""What a scene says about a model's tensors."""

import itertools
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from loopengine import Settings

from .session import Device

MAX_WINDOW = 100_000
Window = Annotated[int, Field(ge=1, le=MAX_WINDOW)]


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(
        lambda given: {key: given} if isinstance(given, str | int | list | tuple) else given
    )


def _listed(given: Any) -> Any:
    return given if isinstance(given, list | tuple) else [given]


def _short_input(given: Any) -> Any:
    if isinstance(given, dict | Input):
        return given
    return {"sensors" if any(isinstance(one, str | dict) for one in _listed(given)) else "constant": given}


def _indexes(given: Any) -> Any:
    if given is None or (isinstance(given, str) and re.fullmatch(r"(-?[0-9]{1,9})?:(-?[0-9]{1,9})?", given)):
        return given
    if all(type(one) is int for one in _listed(given)):
        return _listed(given)
    raise ValueError('give an index, a list of them, or a slice such as "0:2"')


def _parts(given: Any) -> Any:
    """An output is a list of mappings, one for each part; or one mapping; or only its actuators."""
    if any(isinstance(one, dict | Output) for one in _listed(given)):
        return _listed(given)
    return [{"actuators": given}]


Numbers = Annotated[tuple[float, ...], BeforeValidator(_listed)]


class InputSensor(Settings):
    """One sensor of an input tensor."""

    sensor: str
    one_hot: bool = False
    """Give a number for each of the sensor's choices: 1 for the present one, and 0 for the others."""
    length: Annotated[int, Field(ge=1)] | None = None
    """Room for a collection that grows. Places that are left over hold 0."""


class Input(Settings):
    """How one input tensor is filled."""

    sensors: Annotated[
        tuple[Annotated[InputSensor, _short_for("sensor")], ...], BeforeValidator(_listed)
    ] = ()
    constant: Any = None
    """One number, which fills the tensor, or all its numbers."""
    mean: Numbers = (0.0,)
    scale: Numbers = (1.0,)
    """The model gets (reading - mean) / scale. Each is one number, or one for each number of a tick."""
    clip: Annotated[float, Field(gt=0)] | None = None
    """After that, numbers are held within this far of 0."""
    window: Window | None = None
    """Overrides the brain's `window` for this input."""
    time: Literal["first", "last"] | None = None
    """The axis of the window's ticks, where it is not the one after the batch."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if bool(self.sensors) == (self.constant is not None):
            raise ValueError("give a list of sensor names, or a constant")
        if 0 in self.scale:
            raise ValueError("scale divides, so it cannot be 0")
        return self


class Output(Settings):
    """How an output tensor, or a part of one, is turned into actuator values."""

    actuators: Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)]
    pick: Annotated[tuple[int, ...] | str | None, BeforeValidator(_indexes)] = None
    """The part of the tensor to use: indexes along its last axis, or a slice such as "0:2"."""
    chunk: bool | None = None
    """Whether the tensor has a time axis, whose steps become a chunk. By default its shape decides."""
    time: Literal["last"] | None = None
    """The time axis comes last, as in [batch, numbers, steps]."""
    every: Annotated[int, Field(ge=1, le=1000)] = 1
    """Ticks from one step of a chunk to the next."""
    decode: Literal["index", "argmax", "value"] | None = None
    """By default the tensor's size and type decide."""
    thresholds: Numbers | None = None
    """A number picks the choice whose index is how many of these it has reached."""
    values: tuple[Any, ...] | None = None
    """The choices in the model's order, in place of the actuator's own."""
    rescale: bool = False
    """The model's -1 to 1 stands for the actuator's whole range."""

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        if self.thresholds and any(a >= b for a, b in itertools.pairwise(self.thresholds)):
            raise ValueError("thresholds must rise")
        if self.thresholds and self.decode:
            raise ValueError("give decode or thresholds, not both")
        return self


class RecurrentState(Settings):
    """An input tensor that is fed by an output of the decision before."""

    output: Annotated[str, Field(coerce_numbers_to_str=True)]
    shape: tuple[Annotated[int, Field(ge=1)], ...] | None = None
    """For a model that declares none."""
    start: float = 0.0


class OnnxSettings(Settings):
    # PyTorch numbers the tensors that were given no name.
    model_config = ConfigDict(coerce_numbers_to_str=True)

    model: Path
    inputs: dict[str, Annotated[Input, BeforeValidator(_short_input)]] = {}  # noqa: RUF012
    """By tensor. A model with one input gets all the slot's sensors by default."""
    outputs: dict[str, Annotated[tuple[Output, ...], BeforeValidator(_parts)]] = {}  # noqa: RUF012
    """By tensor. A model with one output writes all the slot's actuators by default."""
    state: dict[str, Annotated[RecurrentState, _short_for("output")]] = {}  # noqa: RUF012
    """Input tensors, each with the output that feeds it at the next decision."""
    window: Window = 1
    """Inputs hold this many readings, oldest first."""
    every: Annotated[int, Field(ge=1, le=1000)] | Literal["decision"] = 1
    """Ticks from one reading of the window to the next, or `decision` for one reading at each decision."""
    pad: Literal["first", "zeros"] = "first"
    """What stands for the ticks before the game began."""
    device: Device = "cpu"
