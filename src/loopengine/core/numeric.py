"""Flattens readings to a fixed count of numbers, and lists the values that an actuator's numbers stand for.

The environments and the `onnx` brain share this module, so a model plays on the numbers that it was trained on.
"""

import contextlib
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

import numpy

from .errors import InputError, RunError
from .fields import StateField, describe
from .paths import keys_of, part_for, split_path
from .schema import is_array, schema_of

LARGEST = float(numpy.finfo(numpy.float32).max)
"""The bound of a number that declares none. Gymnasium warns of infinite ones."""
MAX_NUMBERS = 1_000_000


class Layout(NamedTuple):
    """How a reading becomes a fixed count of numbers."""

    shape: tuple[int, ...]
    low: list[float]
    high: list[float]
    flatten: Callable[[Any], Any]
    """Gives the numbers of a reading, or blanks for None."""
    plain: bool = False
    """The reading is a single number that needs no conversion."""


def layout_of(
    field: StateField,
    advice: str,
    window: int | None = None,
    length: int | None = None,
    field_of: Callable[[str], StateField] | None = None,
) -> Layout:
    """The layout of a sensor, from its declared types and its reading at the start.

    `length` is the room for a collection that grows, and `advice` tells the user where to set it.
    `field_of` describes a path below the sensor's, with the bounds of the game's `ranges`.
    """
    builder = _LayoutBuilder(field.path, advice, field_of)
    stars = split_path(field.path).count("*")
    if not (window and field.element):
        return builder.value(field, field.example, stars, length)
    whole = builder.repeated(builder.value(field.element, field.example[-1], stars, length), window)
    # Until the window has filled, the oldest reading stands for those before it.
    return whole._replace(flatten=lambda past: whole.flatten(past[:1] * (window - len(past)) + past))


def flatten_all(layout: Layout, readings: Sequence[Any]) -> Any:
    """An array with a row for each reading, which holds what `layout.flatten` gives."""
    if layout.plain and None not in readings:
        return numpy.array(readings, numpy.float64)[:, None]
    if type(readings[0]) is tuple:
        # Tables, such as the legal moves, often repeat. A tuple that holds an array cannot be hashed.
        with contextlib.suppress(TypeError):
            distinct: dict[Any, int] = {}
            indexes = [distinct.setdefault(reading, len(distinct)) for reading in readings]
            return _stacked(layout, distinct)[indexes]
    return _stacked(layout, readings)


def _stacked(layout: Layout, readings: Iterable[Any]) -> Any:
    rows = list(map(layout.flatten, readings))
    if type(rows[0]) is numpy.ndarray:
        return numpy.concatenate(rows).reshape(len(rows), -1)
    numbers = numpy.fromiter(itertools.chain.from_iterable(rows), numpy.float64, len(rows) * len(layout.low))
    return numbers.reshape(len(rows), -1)


def leaves(name: str, field: StateField) -> Iterator[tuple[str, StateField]]:
    """The single values of an actuator, by the keys that write them. A collection keeps its first length."""
    return _leaves(name, field, field.example, split_path(field.path).count("*"))


def options(field: StateField) -> Sequence[Any] | None:
    """The values that a discrete action chooses among, or None if the field declares neither choices nor a range."""
    if field.kind is int and not field.choices and field.low is not None and field.high is not None:
        return range(math.ceil(field.low), math.floor(field.high) + 1)
    return field.choices


def _leaves(key: str, field: StateField, example: Any, stars: int) -> Iterator[tuple[str, StateField]]:
    inner = field if stars else field.element
    if inner is None:
        yield key, field
        return
    if field.low is not None or field.high is not None:
        inner = dataclasses.replace(inner, low=field.low, high=field.high)
    if not (isinstance(example, Mapping | tuple) or is_array(example)):
        raise InputError(f'an agent cannot write "{field.path}", which is {field.summary}')
    for index in keys_of(example):
        yield from _leaves(f"{key}.{part_for(index)}", inner, example[index], max(0, stars - 1))


class _LayoutBuilder:
    def __init__(self, path: str, advice: str, field_of: Callable[[str], StateField] | None) -> None:
        self._path, self._advice, self._field_of = path, advice, field_of

    def value(self, field: StateField, example: Any, stars: int = 0, length: int | None = None) -> Layout:
        if stars:
            return self._collection(example, length, lambda one: self.value(field, one, stars - 1))
        kind = field.kind
        if field.choices or kind in (int, float):
            return _number(field)
        if is_array(example) or isinstance(example, bytes):
            return _array(field, example)
        if kind is None or issubclass(kind, str | bytes):
            raise InputError(
                f'"{field.path}" is {field.summary}, which no array can hold; '
                "declare it as a number, an enum or a Literal, or leave it out"
            )
        parts: Mapping[Any, StateField] = field.members
        if schema_of(kind).form == "named":
            parts = dict(enumerate(field.members.values()))
        elif field.places:
            held = example or [None] * len(field.places)
            parts = {i: describe(place.path, held[i], place.hint) for i, place in enumerate(field.places)}
        elif element := field.element:
            return self._collection(example, length, lambda one: self._part(element, one))
        return _record({k: self._part(f, None if example is None else example[k]) for k, f in parts.items()})

    def repeated(self, element: Layout, length: int, keys: Sequence[Any] = ()) -> Layout:
        """The layout of `length` elements. `keys` are a mapping's first keys, which keep their positions."""
        if length * len(element.low) > MAX_NUMBERS:
            raise InputError(f'"{self._path}" would be over {MAX_NUMBERS:,} numbers in each observation')
        blank = list(element.flatten(None))

        def flatten(reading: Any) -> list[Any]:
            held = reading.values() if isinstance(reading, Mapping) else () if reading is None else reading
            if len(held) > length:
                raise RunError(
                    f'"{self._path}" grew to {len(held)} elements where the observation has room for '
                    f"{length}; give it more: {self._advice}"
                )
            if isinstance(reading, Mapping):
                held = _in_their_places(reading, keys)
            if element.plain and isinstance(held, tuple) and None not in held:
                return [*held, *blank * (length - len(held))]
            rows = [list(element.flatten(one)) for one in held]
            rows = sorted(rows) if isinstance(reading, Set) else rows
            return [number for row in rows for number in row] + blank * (length - len(held))

        return Layout((length, *element.shape), element.low * length, element.high * length, flatten)

    def _part(self, field: StateField, example: Any) -> Layout:
        return self.value(self._field_of(field.path) if self._field_of else field, example)

    def _collection(self, example: Any, length: int | None, element: Callable[[Any], Layout]) -> Layout:
        held = list(example.values() if isinstance(example, Mapping) else () if example is None else example)
        if not (held or length):
            raise InputError(
                f'"{self._path}" is empty at the start; say how long it can grow: {self._advice}'
            )
        longest = max(held, key=lambda one: len(one) if hasattr(one, "__len__") else 0, default=None)
        keys = list(example)[:length] if isinstance(example, Mapping) else ()
        return self.repeated(element(longest), length or len(held), keys)


def _in_their_places(reading: Mapping[Any, Any], keys: Sequence[Any]) -> list[Any]:
    """The values of `keys`, in order. New keys take the positions of missing ones, and then follow at the end."""
    known = set(keys)
    newcomers = (value for key, value in reading.items() if key not in known)
    return [reading[key] if key in reading else next(newcomers, None) for key in keys] + list(newcomers)


def _array(field: StateField, example: Any) -> Layout:
    def as_array(reading: Any) -> Any:
        return numpy.frombuffer(reading, numpy.uint8) if type(reading) is bytes else numpy.asarray(reading)

    like = as_array(example)
    low, high = (0, 1) if like.dtype.kind == "b" else (-LARGEST, LARGEST)
    if like.dtype.kind in "iu":
        low, high = numpy.iinfo(like.dtype).min, numpy.iinfo(like.dtype).max
    low, high = low if field.low is None else field.low, high if field.high is None else field.high
    size, blank = like.size, [min(max(0, low), high)] * like.size

    def flatten(reading: Any) -> Any:
        if type(reading) is numpy.ndarray:
            numbers: Any = reading.ravel()
        else:
            numbers = blank if reading is None else as_array(reading).ravel()
        if len(numbers) != size:
            raise RunError(f'"{field.path}" changed from {size} numbers to {len(numbers)}')
        return numbers

    return Layout(like.shape or (1,), [low] * size, [high] * size, flatten)


def _number(field: StateField) -> Layout:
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
        return Layout((), [low], [high], lambda value: (blank if value is None else value,), plain=True)
    indexes = {None: (blank,)} | {choice: (index,) for index, choice in enumerate(choices)}
    return Layout((), [low], [high], indexes.__getitem__)


def _record(parts: Mapping[Any, Layout]) -> Layout:
    def flatten(reading: Any) -> list[Any]:
        return [
            n for key, part in parts.items() for n in part.flatten(None if reading is None else reading[key])
        ]

    low = [bound for part in parts.values() for bound in part.low]
    return Layout((len(low),), low, [bound for part in parts.values() for bound in part.high], flatten)
