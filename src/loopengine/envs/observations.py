"""From a slot's sensors to an observation space, and from percepts to its float32 arrays."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from gymnasium import spaces

from ..core.errors import InputError
from ..core.fields import StateField
from ..core.numeric import Layout, layout_of
from ..core.paths import StatePath
from ..core.percept import Percept
from ..core.sensors import SensorSpec, field_at


class Observations:
    """One flat `Box` with the sensors in order, or with `by_name`, a `Dict` of a `Box` for each."""

    def __init__(
        self,
        sensors: Sequence[SensorSpec],
        fields: Mapping[str, StateField],
        state: Any,
        ranges: Mapping[str, tuple[float, float]],
        lengths: Mapping[str, int],
        by_name: bool,
    ) -> None:
        field_of = functools.cache(lambda path: field_at(StatePath(state, path), ranges))
        self._parts: list[tuple[str, Layout, slice]] = []
        self._size = 0
        for spec in sensors:
            advice, window = f"env.lengths: {{{spec.name}: N}}", None if spec.aggregate else spec.window
            layout = layout_of(fields[spec.name], advice, window, lengths.get(spec.name), field_of)
            self._parts.append((spec.name, layout, slice(self._size, self._size + len(layout.low))))
            self._size += len(layout.low)
        if not self._size:
            raise InputError("an agent needs something to sense; list paths under env.sensors")
        self._by_name = by_name
        self._plain = all(layout.plain for _, layout, _ in self._parts)
        self.space: spaces.Space[Any]
        if by_name:
            self.space = spaces.Dict([(name, _box([one], one.shape or (1,))) for name, one, _ in self._parts])
        else:
            self.space = _box([layout for _, layout, _ in self._parts], (self._size,))

    def encode(self, percept: Percept) -> Any:
        if self._plain and None not in (readings := [*percept.values()]):
            numbers = numpy.array(readings, numpy.float32)
        else:
            numbers = numpy.empty(self._size, numpy.float32)
            for name, layout, place in self._parts:
                if layout.shape:
                    numbers[place] = layout.flatten(percept[name])
                else:
                    numbers[place.start] = layout.flatten(percept[name])[0]
        if self._by_name:
            return {name: numbers[place].reshape(one.shape or 1) for name, one, place in self._parts}
        return numbers


def _box(layouts: Sequence[Layout], shape: tuple[int, ...]) -> spaces.Box:
    low = numpy.array([bound for layout in layouts for bound in layout.low], numpy.float32)
    high = numpy.array([bound for layout in layouts for bound in layout.high], numpy.float32)
    return spaces.Box(low.reshape(shape), high.reshape(shape))
