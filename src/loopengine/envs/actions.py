"""From a slot's actuators to an action space, and from its actions to decisions."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate

from ..core.actuators import Actuators
from ..core.errors import InputError, RefusedError
from ..core.fields import StateField
from ..core.numeric import LARGEST, leaves, options
from ..core.percept import Decision
from ..loop.source import Reply

MAX_REMEMBERED = 4096


class Actions:
    """`Discrete` for one choice, `MultiDiscrete` for several, `Box` for floats, and `Dict` for a mixture.

    A discrete action is an index into the actuator's choices or integer range. A collection counts as the
    elements that it has at the start. With `chunk`, an action is that many of those, one for each tick.
    Unless the paths are `fixed`, their element may move before an action lands.
    """

    def __init__(self, actuators: Actuators, chunk: int | None = None, fixed: bool = True) -> None:
        self._fields = {
            key: leaf for name, field in actuators.fields.items() for key, leaf in leaves(name, field)
        }
        if not self._fields:
            raise InputError("an agent needs something to write; list paths under env.actuators")
        self._elements = [key for key in self._fields if key not in actuators.fields]
        self._options = {
            key: _options(f) for key, f in self._fields.items() if f.choices or not f.takes_fractions
        }
        self.known: dict[int | tuple[int, ...], Reply] = {}
        """The answers to the discrete actions that have been decoded so far, by their indexes."""
        self._fixed, self._chunk = fixed and not self._elements, chunk
        counts = [len(values) for values in self._options.values()]
        self.space: spaces.Space[Any]
        if not counts:
            self.space = _box(list(self._fields.values()))
        elif len(counts) == len(self._fields):
            self.space = spaces.Discrete(counts[0]) if len(counts) == 1 else spaces.MultiDiscrete(counts)
        else:
            self.space = spaces.Dict(
                [
                    (key, spaces.Discrete(len(self._options[key])) if key in self._options else _box([field]))
                    for key, field in self._fields.items()
                ]
            )
        self._step_space = self.space
        self.space = batch_space(self.space, chunk) if chunk else self.space
        self._remembers = self._fixed and not chunk and len(counts) == len(self._fields)

    def decode(self, actuators: Actuators, state: Any, action: Any) -> Reply:
        """The answer that an action stands for, or RefusedError. A float is clipped to its range."""
        try:
            indexes = self._indexes(action) if self._remembers else None
            if indexes is not None and (known := self.known.get(indexes)):
                return known
            if self._chunk:
                steps = zip(range(self._chunk), iterate(self.space, action), strict=True)
                return Reply(Decision(chunk={at: self._writes(actuators, state, step) for at, step in steps}))
            decision = Decision(self._writes(actuators, state, action))
        except (TypeError, ValueError, LookupError):
            raise RefusedError(f"the action {action!r:.80} is not in {self.space}") from None
        validated = actuators.check(state, decision)
        reply = Reply(decision, validated=validated if self._fixed else None)
        if indexes is not None and len(self.known) < MAX_REMEMBERED:
            self.known[indexes] = reply
        return reply

    def _indexes(self, action: Any) -> int | tuple[int, ...]:
        if len(self._fields) == 1:
            return operator.index(action)
        return tuple(map(operator.index, numpy.asarray(action).ravel().tolist()))

    def _writes(self, actuators: Actuators, state: Any, action: Any) -> dict[str, Any]:
        if isinstance(self._step_space, spaces.Dict):
            numbers = [numpy.asarray(action[key]).item() for key in self._fields]
        else:
            numbers = numpy.ravel(action).tolist()
        writes = {key: self._value(key, number) for key, number in zip(self._fields, numbers, strict=True)}
        for key in self._elements:
            if not self._is_there(actuators, state, key, writes[key]):
                del writes[key]
        return writes

    def _is_there(self, actuators: Actuators, state: Any, key: str, value: Any) -> bool:
        try:
            actuators.check(state, Decision(set={key: value}))
        except RefusedError:
            # The space is fixed, so it still has a place for an element that has gone.
            return False
        return True

    def _value(self, key: str, number: Any) -> Any:
        if key in self._options:
            if number < 0:
                raise ValueError
            return self._options[key][number]
        if math.isnan(number):
            raise ValueError
        low, high = _bounds(self._fields[key])
        return min(max(number, low), high)


def _options(field: StateField) -> Sequence[Any]:
    if found := options(field):
        return found
    advice = "declare its range by a Literal, an enum, Annotated bounds or the game's ranges()"
    if field.members:
        advice = f'list its fields, such as "{field.path}.{next(iter(field.members))}"'
    raise InputError(f'an agent cannot write "{field.path}", which takes {field.summary}: {advice}')


def _bounds(field: StateField) -> tuple[float, float]:
    return -LARGEST if field.low is None else field.low, LARGEST if field.high is None else field.high


def _box(fields: Sequence[StateField]) -> spaces.Box:
    low, high = numpy.array([_bounds(field) for field in fields], numpy.float32).T
    return spaces.Box(low, high)
