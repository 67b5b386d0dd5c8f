"""Converts between the values of a state and the numbers of a row."""

import math
import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from loopengine import InputError
from loopengine.plugin import Sensors, SensorSpec, StateField

from .layout import RowLayout


def sensors_for(layout: RowLayout, state: Any) -> Sensors:
    """A sensor for each column, named by its path."""
    return Sensors([SensorSpec(path=path) for path in layout.columns], state)


def pick(keys: Sequence[Any]) -> Callable[[Any], tuple[Any, ...]]:
    """Like `operator.itemgetter`, but the result is a tuple even for one key or none."""
    if len(keys) == 1:
        key = keys[0]
        return lambda row: (row[key],)
    return operator.itemgetter(*keys) if keys else lambda row: ()


def absent(path: str) -> str:
    """The error message for a path that has no value."""
    return (
        f'"{path}" has no value on some ticks, as when a list is too short or an object is None. '
        "Log only what is always there, such as a property that gives 0 in its place"
    )


class _Indexes(dict[Any, float]):
    def __init__(self, field: StateField) -> None:
        super().__init__((choice, number) for number, choice in choices_by_number(field).items())
        self._field = field

    def __missing__(self, held: Any) -> float:
        path, summary = self._field.path, self._field.summary
        raise InputError(absent(path) if held is None else f'"{path}" is {summary}, but holds {held!r:.40}')


def numbers_of(
    fields: Mapping[str, StateField], names: Sequence[str]
) -> Callable[[Mapping[str, Any]], tuple[Any, ...]]:
    """A function that gives a percept's readings as numbers. A choice that is not a number becomes its index."""
    indexes: list[_Indexes | None] = []
    for field in (fields[name] for name in names):
        numeric = _is_numeric(field)
        if "*" in field.path:
            raise InputError(
                f'"{field.path}" is many values; name each element, as in "{field.path.replace("*", "0")}"'
            )
        if not (numeric or field.choices):
            raise InputError(
                f'"{field.path}" is {field.summary}; only single numbers and choices can be logged'
            )
        indexes.append(None if numeric else _Indexes(field))
    readings = pick(names)
    if not any(indexes):
        return readings
    return lambda percept: tuple(
        [index[held] if index else held for index, held in zip(indexes, readings(percept), strict=True)]
    )


def choices_by_number(field: StateField) -> dict[float, Any]:
    """A field's allowed values, keyed by the number that stands for each in a row. Empty if it lists none."""
    choices = field.choices or ()
    if _is_numeric(field) or not choices:
        return {float(choice): choice for choice in choices}
    return dict(enumerate((*choices, None) if field.optional and None not in choices else choices))


def value_of(field: StateField) -> Callable[[float], Any]:
    """A function from a row's number to the nearest value that the field allows."""
    if known := choices_by_number(field):
        return lambda x: known[x] if x in known else known[min(known, key=lambda near: abs(near - x))]
    kind: Callable[[float], Any] = _whole_or_not if field.undecided else round if field.kind is int else float
    low, high = -math.inf if field.low is None else field.low, math.inf if field.high is None else field.high
    return kind if (low, high) == (-math.inf, math.inf) else lambda x: kind(min(max(x, low), high))


def _whole_or_not(number: float) -> float:
    """For a field that starts as an integer and has no annotation, so may be a count or a float."""
    return round(number) if abs(number - round(number)) < 1e-4 else number


def _is_numeric(field: StateField) -> bool:
    return not field.optional and field.kind is not None and issubclass(field.kind, int | float)
