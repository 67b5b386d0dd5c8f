"""From a slot's sensors to an observation space, and from percepts to its float32 arrays."""

import functools
import typing
from collections.abc import Callable, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy
from gymnasium import spaces

from ..core.errors import InputError, RunError
from ..core.fields import StateField
from ..core.frozen import is_array
from ..core.hints import UNKNOWN, bare, members
from ..core.paths import StatePath, split_path
from ..core.percept import Percept
from ..core.sensors import SensorSpec, field_at

LARGEST = float(numpy.finfo(numpy.float32).max)
"""The bound of a number that declares none. Gymnasium warns of infinite ones."""
MAX_NUMBERS = 1_000_000


class _Layout(NamedTuple):
    """How a reading becomes a fixed count of numbers."""

    shape: tuple[int, ...]
    low: list[float]
    high: list[float]
    flatten: Callable[[Any], Any]
    """It takes None too, for a reading that is absent."""
    plain: bool = False
    """The reading is a number that serves as it is."""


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
        self._parts: list[tuple[str, _Layout, slice]] = []
        self._size = 0
        for spec in sensors:
            layout = _Planner(spec, field_of).layout(fields[spec.name].example, lengths.get(spec.name))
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


def _box(layouts: Sequence[_Layout], shape: tuple[int, ...]) -> spaces.Box:
    low = numpy.array([bound for layout in layouts for bound in layout.low], numpy.float32)
    high = numpy.array([bound for layout in layouts for bound in layout.high], numpy.float32)
    return spaces.Box(low.reshape(shape), high.reshape(shape))


class _Planner:
    """Works out the layout of one sensor, from its declared types and its reading at the start."""

    def __init__(self, spec: SensorSpec, field_of: Callable[[str], StateField]) -> None:
        self._spec, self._field_of = spec, field_of

    def layout(self, example: Any, length: int | None) -> _Layout:
        path, window = self._spec.path, None if self._spec.aggregate else self._spec.window
        one = self._value(path, example[-1] if window else example, split_path(path).count("*"), length)
        if not window:
            return one
        whole = self._repeated(one, window)
        # Until the window has filled, the oldest reading stands for those before it.
        return whole._replace(flatten=lambda past: whole.flatten(past[:1] * (window - len(past)) + past))

    def _value(self, path: str, example: Any, stars: int = 0, length: int | None = None) -> _Layout:
        if stars:
            return self._collection(example, length, lambda one: self._value(path, one, stars - 1))
        field = self._field_of(path)
        kind = field.kind
        if field.choices or kind in (int, float):
            return _number(field)
        if is_array(example) or isinstance(example, bytes):
            return self._array(field, example)
        if kind is None or issubclass(kind, str | bytes):
            raise InputError(
                f'"{path}" is {field.summary}, which no array can hold; '
                "declare it as a number, an enum or a Literal, or leave it out of env.sensors"
            )
        hints = typing.get_args(bare(field.hint).hint)
        keys: Sequence[Any]
        if issubclass(kind, tuple) and (hasattr(kind, "_fields") or (hints and ... not in hints)):
            keys = range(len(getattr(kind, "_fields", hints)))
        elif field.element:
            return self._collection(example, length, lambda one: self._value(f"{path}.*", one))
        elif example is not None:
            keys = list(example)
        else:
            keys = [name for name in members(UNKNOWN, kind) if not hasattr(getattr(kind, name, 0), "fget")]
        return _record({k: self._value(f"{path}.{k}", None if example is None else example[k]) for k in keys})

    def _collection(self, example: Any, length: int | None, element: Callable[[Any], _Layout]) -> _Layout:
        held = list(example.values() if isinstance(example, Mapping) else () if example is None else example)
        if not (held or length):
            raise InputError(
                f'"{self._spec.path}" is empty at the start; say how long it can grow: {self._advice}'
            )
        longest = max(held, key=lambda one: len(one) if hasattr(one, "__len__") else 0, default=None)
        return self._repeated(element(longest), length or len(held))

    def _repeated(self, element: _Layout, length: int) -> _Layout:
        if length * len(element.low) > MAX_NUMBERS:
            raise InputError(f'"{self._spec.path}" would be over {MAX_NUMBERS:,} numbers in each observation')
        blank = list(element.flatten(None))

        def flatten(reading: Any) -> list[Any]:
            held = reading.values() if isinstance(reading, Mapping) else () if reading is None else reading
            if len(held) > length:
                raise RunError(
                    f'"{self._spec.path}" grew to {len(held)} elements where the observation has room for '
                    f"{length}; give it more: {self._advice}"
                )
            if element.plain and isinstance(held, tuple) and None not in held:
                return [*held, *blank * (length - len(held))]
            rows = [list(element.flatten(one)) for one in held]
            rows = sorted(rows) if isinstance(reading, Set) else rows
            return [number for row in rows for number in row] + blank * (length - len(held))

        return _Layout((length, *element.shape), element.low * length, element.high * length, flatten)

    def _array(self, field: StateField, example: Any) -> _Layout:
        def as_array(reading: Any) -> Any:
            return (
                numpy.frombuffer(reading, numpy.uint8) if type(reading) is bytes else numpy.asarray(reading)
            )

        like = as_array(example)
        low, high = (0, 1) if like.dtype.kind == "b" else (-LARGEST, LARGEST)
        if like.dtype.kind in "iu":
            low, high = numpy.iinfo(like.dtype).min, numpy.iinfo(like.dtype).max
        low, high = low if field.low is None else field.low, high if field.high is None else field.high
        size, blank = like.size, [min(max(0, low), high)] * like.size

        def flatten(reading: Any) -> Any:
            numbers = blank if reading is None else as_array(reading).ravel()
            if len(numbers) != size:
                raise RunError(f'"{field.path}" changed from {size} numbers to {len(numbers)}')
            return numbers

        return _Layout(like.shape or (1,), [low] * size, [high] * size, flatten)

    @property
    def _advice(self) -> str:
        return f"env.lengths: {{{self._spec.name}: N}}"


def _number(field: StateField) -> _Layout:
    """A number or a bool is itself, and any other choice is its index. None is one below the range, or 0."""
    low = -LARGEST if field.low is None else field.low
    high = LARGEST if field.high is None else field.high
    choices = field.choices or ()
    numeric = all(isinstance(choice, int | float) for choice in choices)
    if choices:
        low, high = (min(choices), max(choices)) if numeric else (0, len(choices) - 1)
    if field.optional and low > -LARGEST:
        blank = low = low - 1
    else:
        blank = min(max(0, low), high)
    if numeric:
        return _Layout((), [low], [high], lambda value: (blank if value is None else value,), plain=True)
    indexes = {None: (blank,)} | {choice: (index,) for index, choice in enumerate(choices)}
    return _Layout((), [low], [high], indexes.__getitem__)


def _record(parts: Mapping[Any, _Layout]) -> _Layout:
    def flatten(reading: Any) -> list[Any]:
        return [
            n for key, part in parts.items() for n in part.flatten(None if reading is None else reading[key])
        ]

    low = [bound for part in parts.values() for bound in part.low]
    return _Layout((len(low),), low, [bound for part in parts.values() for bound in part.high], flatten)
