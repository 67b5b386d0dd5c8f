"""Long lists of values, examined with no Python call for each value, and only once."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

Kinds = tuple[type, ...]


class Column(list[Any]):
    """A list that is never changed, and remembers the types of its values."""

    __slots__ = ("items", "kinds")

    def __init__(self, values: Iterable[Any], kinds: Kinds, items: Sequence[Sequence[Any]] = ()) -> None:
        super().__init__(values)
        self.kinds = kinds
        self.items = items
        """If the values are sequences that were put together from a column for each index: those columns."""


def kinds_of(values: Iterable[Any]) -> Kinds:
    """The types among `values`, in the order in which they first occur."""
    if type(values) is Column:
        return values.kinds
    if type(values) is range:
        return (int,) if values else ()
    return tuple({kind: None for kind, _ in itertools.groupby(values, type)})


def transposed(rows: Sequence[Any]) -> list[list[Any]]:
    """A column for each index of `rows`, or none if their lengths differ."""
    length = len(rows[0])
    if list(map(len, rows)).count(length) != len(rows):
        return []
    # `zip(*rows)` would make an iterator for each row, and set off the garbage collector.
    return [[row[index] for row in rows] for index in range(length)]
