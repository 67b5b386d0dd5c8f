"""Flattens a sensor's reading into tables, one for each predicate.

The walk takes all the values of one place at a time, so that its loops run in C whatever their number.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

from loopengine import Record
from loopengine.plugin import StateField, schema_of

from .places import Place
from .terms import holds_floats, parts_declared

Column = Sequence[Any]


class FactTable(NamedTuple):
    """The facts of one place: a row for each, with a column for each index."""

    place: Place
    indexes: list[Column]
    values: Column
    """None stands where there is no value now."""


def tables(place: Place, indexes: list[Column], values: Column) -> Iterator[FactTable]:
    """The tables of all that lies at and below `place`, given its values and the indexes that lead to each."""
    forms = set(map(_form, set(map(type, values))))
    if len(forms) > 1:
        for some_indexes, some in _grouped(indexes, values, lambda value: _form(type(value))):
            yield from tables(place, some_indexes, some)
        return
    field = place.field if place.stars <= 0 else None
    match forms.pop() if forms else None:
        case "value":
            # None in the place of a collection or an object says nothing of their parts.
            if place.is_leaf or any(value is not None for value in values):
                yield FactTable(place, indexes, values)
        case "array":
            yield from tables(place, indexes, [array.tolist() for array in values])
        case "named":
            yield from tables(place, indexes, [Record(value._asdict()) for value in values])
        case "object":
            for name in dict.fromkeys(_joined(values)):
                yield from tables(place.child(name), indexes, [dict.get(value, name) for value in values])
        case "sequence":
            positions = _joined(map(range, map(len, values)))
            if field and field.places and place.child("*").unknown:
                values = [[*map(_as_declared, value, chain(field.places, repeat(None)))] for value in values]
            yield from tables(place.child("*"), [*_repeated(indexes, values), positions], _joined(values))
        case "mapping":
            held = _joined(value.values() for value in values)
            for (*outer, some), keys in _spread([*_repeated(indexes, values), held], _joined(values)):
                keys = _columns_as_declared(keys, field and field.key)
                yield from tables(place.child("*").widened(len(keys) - 1), [*outer, *keys], some)
        case "set":
            for outer, parts in _spread(_repeated(indexes, values), _joined(values)):
                *first, last = _columns_as_declared(parts, field and field.element)
                yield FactTable(place.widened(len(first)), [*outer, *first], last)


def parts_of(value: Any) -> tuple[Any, ...]:
    """The parts of a key or of a set's element, each of which becomes an argument."""
    if isinstance(value, tuple | Record):
        return tuple(_joined(map(parts_of, dict.values(value) if isinstance(value, Record) else value)))
    return (value.item() if _form(type(value)) == "array" else value,)


def _as_declared(value: Any, field: StateField | None) -> Any:
    """Where one predicate mixes types, each value's own type decides its scale, so 2 must become 2.0."""
    return float(value) if type(value) is int and abs(value) < 2**53 and holds_floats(field) else value


def _columns_as_declared(parts: list[Column], field: StateField | None) -> list[Column]:
    return [
        [_as_declared(value, declared) for value in column] if holds_floats(declared) else column
        for column, declared in zip(parts, chain(parts_declared(field), repeat(None)), strict=False)
    ]


def _spread(others: list[Column], keys: Column) -> Iterator[tuple[list[Column], list[Column]]]:
    """For each width that keys have: the rows of `others` with such a key, and a column for each part."""
    kinds = set(map(type, keys))
    if not kinds:
        return
    if kinds != {tuple} or any(_form(kind) != "value" for kind in set(map(type, _joined(keys)))):
        if all(_form(kind) == "value" for kind in kinds):
            yield others, [keys]
            return
        keys = [parts_of(key) for key in keys]
    for rows, some in [(others, keys)] if len(set(map(len, keys))) == 1 else _grouped(others, keys, len):
        if some[0]:
            yield rows, list(zip(*some, strict=True))


def _grouped(
    others: list[Column], values: Column, key: Callable[[Any], Hashable]
) -> Iterator[tuple[list[Column], Column]]:
    groups: dict[Hashable, list[int]] = {}
    for row, value in enumerate(values):
        groups.setdefault(key(value), []).append(row)
    for rows in groups.values():
        yield [[column[row] for row in rows] for column in others], [values[row] for row in rows]


def _repeated(indexes: list[Column], collections: Column) -> list[Column]:
    return [_joined(map(repeat, column, map(len, collections))) for column in indexes]


def _joined(collections: Iterable[Iterable[Any]]) -> list[Any]:
    return list(chain.from_iterable(collections))


def _form(kind: type) -> str:
    # A percept holds bytes as one value, and facts give each byte an index.
    return "sequence" if kind is bytes else schema_of(kind).form
