"""From a slot's actuators to an action space, and from its actions to decisions."""

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy
from gymnasium import spaces

from ..core.actuators import Actuators, ValidatedDecision
from ..core.errors import InputError, RefusedError
from ..core.fields import StateField
from ..core.numeric import LARGEST, leaves, options
from ..core.percept import Decision

MAX_REMEMBERED = 4096


class Actions:
    """`Discrete` for one choice, `MultiDiscrete` for several, `Box` for floats, and `Dict` for a mixture.

    A discrete action is an index into the actuator's choices or integer range. A collection counts as the
    elements that it has at the start.
    """

    def __init__(self, actuators: Actuators) -> None:
        self._actuators = actuators
        self._fields = {
            key: leaf for name, field in actuators.fields.items() for key, leaf in leaves(name, field)
        }
        if not self._fields:
            raise InputError("an agent needs something to write; list paths under env.actuators")
        self._elements = [key for key in self._fields if key not in actuators.fields]
        self._options = {
            key: _options(f) for key, f in self._fields.items() if f.choices or f.kind is not float
        }
        self._known: dict[int, ValidatedDecision] = {}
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
        self._single = isinstance(self.space, spaces.Discrete)

    def rewire(self, actuators: Actuators) -> None:
        """Write the same things of another element from now on."""
        self._actuators, self._known = actuators, {}

    def decode(self, state: Any, action: Any) -> ValidatedDecision:
        """The decision that an action stands for, or RefusedError. A float is clipped to its range."""
        try:
            if not self._single:
                return self._check(state, action)
            index = operator.index(action)
            if (known := self._known.get(index)) is not None:
                return known
            checked = self._check(state, index)
            if not self._elements and len(self._known) < MAX_REMEMBERED:
                self._known[index] = checked
            return checked
        except (TypeError, ValueError, LookupError):
            raise RefusedError(f"the action {action!r:.80} is not in {self.space}") from None

    def _check(self, state: Any, action: Any) -> ValidatedDecision:
        if isinstance(self.space, spaces.Dict):
            numbers = [numpy.asarray(action[key]).item() for key in self._fields]
        else:
            numbers = numpy.ravel(action).tolist()
        writes = {key: self._value(key, number) for key, number in zip(self._fields, numbers, strict=True)}
        for key in self._elements:
            if not self._is_there(state, key, writes[key]):
                del writes[key]
        return self._actuators.check(state, Decision(set=writes))

    def _is_there(self, state: Any, key: str, value: Any) -> bool:
        try:
            self._actuators.check(state, Decision(set={key: value}))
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
