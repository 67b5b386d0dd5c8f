"""Immutable copies of live values."""

import enum
import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from itertools import chain
from typing import Any, NoReturn

import msgspec

from .schema import PLAIN, fields_of, is_array, schema_of

ATOMS: set[type] = set(PLAIN)
"""Types whose values need no copy. Other immutable types, such as enums, join when they are first frozen."""
_TUPLE = frozenset({tuple})
_SMALL_TABLE, _KEPT_TABLES = 64, 256
_small_tables: dict[int, tuple[Any, ...]] = {}
"""By id, tuples of tuples that are known to hold only atoms. A game often hands out the same ones again."""


class FrozenDict(dict[Any, Any]):
    """A sensed mapping."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("a percept cannot be changed; return a Decision to change the game")

    __setitem__ = __delitem__ = __setattr__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(dict.items(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self),)


class Record(FrozenDict):
    """A sensed object: its public fields, as `record.x` or `record["x"]`."""

    __slots__ = ()

    def __getattribute__(self, name: str) -> Any:
        # Fields come first, so that one called `items` or `values` is not hidden by the method.
        return self[name] if name in self else super().__getattribute__(name)


def _giving_sorted(name: str) -> Callable[..., Any]:
    """The set method `name`, with a result that iterates in sorted order too."""

    def method(self: Any, *others: Any) -> Any:
        result = getattr(super(_Sorted, self), name)(*others)
        return result if result is NotImplemented else SORTED_SETS.get(type(result), type(self))(result)

    return method


class _Sorted:
    """Makes a set iterate in sorted order, which neither a hash seed nor the order of insertion changes."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(_in_order(super().__iter__()))  # type: ignore[misc]

    __or__, __ror__, union = map(_giving_sorted, ("__or__", "__ror__", "union"))
    __and__, __rand__, intersection = map(_giving_sorted, ("__and__", "__rand__", "intersection"))
    __sub__, __rsub__, difference = map(_giving_sorted, ("__sub__", "__rsub__", "difference"))
    __xor__, __rxor__, copy = map(_giving_sorted, ("__xor__", "__rxor__", "copy"))
    symmetric_difference = _giving_sorted("symmetric_difference")


class FrozenSet(_Sorted, frozenset[Any]):
    """A set that a brain sensed, or a frozenset that a brain wrote."""

    __slots__ = ()


class SortedSet(_Sorted, set[Any]):
    """A set that a brain wrote. The game iterates it in the same order in the run and in every replay."""

    __slots__ = ()

    def pop(self) -> Any:
        for first in self:
            self.remove(first)
            return first
        raise KeyError("pop from an empty set")


SORTED_SETS: dict[type, type] = {set: SortedSet, frozenset: FrozenSet}
BUILTIN_SETS = {sorted_set: builtin for builtin, sorted_set in SORTED_SETS.items()}


def _in_order(members: Iterable[Any]) -> list[Any]:
    items = list(members)
    try:
        items.sort()
        first = items[0] if items and isinstance(items[0], tuple) else items[:1]
        # Sets compare by inclusion, so sorting them succeeds without ordering them.
        if PLAIN.issuperset(map(type, first)) or all(map(operator.lt, items, items[1:])):
            return items
    except TypeError:
        pass
    return sorted(items, key=lambda item: repr(freeze(item)))


def freeze(value: Any) -> Any:
    """Copy `value` so that neither side can change the other.

    Sequences become tuples, sets frozensets, mappings `FrozenDict`s, other objects `Record`s, and numpy
    arrays read-only arrays. Numbers, text and enums stay as they are, and named tuples keep their type.
    """
    cls = type(value)
    return value if cls in ATOMS else _freezer(cls)(value)


def comparable(value: Any) -> Any:
    """A reading in a form where `==` means "unchanged", which it does not for arrays or NaN."""
    if isinstance(value, tuple):
        return tuple(map(comparable, value))
    if isinstance(value, dict):
        return {key: comparable(held) for key, held in dict.items(value)}
    if hasattr(value, "tobytes"):
        return value.shape, value.tobytes()
    return "nan" if value != value else value


def jsonable(value: Any) -> Any:
    """`value` as JSON holds it, for reports. NaN and the infinities become None."""
    if value is None or type(value) in (bool, int, str):
        return value
    if isinstance(value, Mapping):
        return {_json_key(key): jsonable(value[key]) for key in value}
    if isinstance(value, list | tuple | Set):
        return [jsonable(held) for held in (_in_order(value) if isinstance(value, Set) else value)]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    return jsonable(msgspec.to_builtins(value, enc_hook=str))


def _json_key(key: Any) -> str:
    return key if type(key) is str else str(key.value if isinstance(key, enum.Enum) else key)


def _make_freezer(cls: Any) -> Callable[[Any], Any]:
    if issubclass(cls, FrozenDict):
        return lambda value: value
    match schema_of(cls).form:
        case "value":
            ATOMS.add(cls)
            return lambda value: value
        case "array":
            return _freeze_array
        case "mapping":
            return lambda value: FrozenDict(zip(value, _freeze_items(value.values()), strict=True))
        case "set":
            return lambda value: FrozenSet(_freeze_items(value))
        case "named":
            return lambda value: tuple.__new__(cls, _freeze_items(value))
        case "sequence":
            return _freeze_items
    return _freeze_object


_freezer: Callable[[type], Callable[[Any], Any]] = functools.cache(_make_freezer)


def _freeze_object(value: Any) -> Record:
    found = fields_of(value)
    for name, held in found.items():
        if type(held) not in ATOMS:
            found[name] = _freezer(type(held))(held)
    return Record(found)


def _freeze_items(items: Iterable[Any]) -> tuple[Any, ...]:
    copy = tuple(items)
    if id(copy) in _small_tables or ATOMS.issuperset(map(type, copy)):
        return copy
    # A table of tuples, such as a board, is looked through with no Python call for each row.
    is_table = type(copy[0]) is tuple and _TUPLE.issuperset(map(type, copy))
    if is_table and ATOMS.issuperset(map(type, chain.from_iterable(copy))):
        if copy is items and sum(map(len, copy)) <= _SMALL_TABLE:
            if len(_small_tables) >= _KEPT_TABLES:
                _small_tables.clear()
            _small_tables[id(copy)] = copy
        return copy
    return tuple(map(freeze, copy))


def _freeze_array(array: Any) -> Any:
    if type(array.base) is bytes and not array.flags.writeable:
        # Nothing can write to its memory.
        return array
    if not is_array(array):
        return array.item()
    if array.dtype == object:
        return freeze(array.tolist())
    copy = array.copy()
    copy.setflags(write=False)
    return copy
