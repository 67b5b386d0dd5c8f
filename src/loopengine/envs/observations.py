"""From a slot's sensors to an observation space, and from percepts to its float32 arrays."""

import functools
import struct
from collections.abc import Mapping, Sequence
from typing import Any

import numpy
from gymnasium import spaces

from ..core.errors import InputError
from ..core.fields import StateField
from ..core.numeric import Layout, flatten_all, layout_of
from ..core.paths import StatePath
from ..core.percept import Percept
from ..core.sensors import SensorSpec, field_at

_FLOAT32 = numpy.dtype(numpy.float32)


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
        self._arrays = [(name, one.flatten, place) for name, one, place in self._parts if one.shape]
        self._scalars = [
            (name, one.flatten, place.start) for name, one, place in self._parts if not one.shape
        ]
        plain = all(one.plain for _, one, _ in self._parts)
        self._pack = struct.Struct(f"{self._size}f").pack_into if plain else None
        """If every sensor is a plain number: writes them all into an array, in half the time that numpy takes."""
        self.space: spaces.Space[Any]
        if by_name:
            self.space = spaces.Dict([(name, _box([one], one.shape or (1,))) for name, one, _ in self._parts])
        else:
            self.space = _box([layout for _, layout, _ in self._parts], (self._size,))

    def encode(self, percept: Percept) -> Any:
        numbers: Any = numpy.empty(self._size, _FLOAT32)
        try:
            if pack := self._pack:
                pack(numbers, 0, *percept.values())
        except (struct.error, OverflowError):
            # A reading is None, or is too large for a float32.
            pack = None
        if not pack:
            for name, flatten, place in self._arrays:
                numbers[place] = flatten(percept[name])
            for name, flatten, index in self._scalars:
                numbers[index] = flatten(percept[name])[0]
        if self._by_name:
            return {name: numbers[place].reshape(one.shape or 1) for name, one, place in self._parts}
        return numbers

    def encode_all(self, percepts: Sequence[Percept]) -> Any:
        """The observations of a vector environment: what `encode` gives, with a first axis for the percepts."""
        count = len(percepts)
        numbers = numpy.empty((count, self._size), _FLOAT32)
        for name, layout, place in self._parts:
            numbers[:, place] = flatten_all(layout, [percept[name] for percept in percepts])
        if self._by_name:
            return {
                name: numbers[:, place].reshape(count, *one.shape or (1,)).copy()
                for name, one, place in self._parts
            }
        return numbers


def _box(layouts: Sequence[Layout], shape: tuple[int, ...]) -> spaces.Box:
    low = numpy.array([bound for layout in layouts for bound in layout.low], numpy.float32)
    high = numpy.array([bound for layout in layouts for bound in layout.high], numpy.float32)
    return spaces.Box(low.reshape(shape), high.reshape(shape))
