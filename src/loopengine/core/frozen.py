"""Immutable copies of live values."""

import enum
import functools
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from datetime import date, time, timedelta
from numbers import Number
from pathlib import PurePath
from typing import Any, NoReturn

import msgspec

ATOMS: set[type] = {bool, int, float, str, bytes, type(None)}
"""Types whose values need no copy. Enums join when they are first met."""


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


class FrozenSet(frozenset[Any]):
    """A sensed set. It iterates in order, so that no hash seed can change what a brain does with it."""

    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        try:
            return iter(sorted(super().__iter__()))
        except TypeError:
            return iter(sorted(super().__iter__(), key=repr))


def freeze(value: Any) -> Any:
    """Copy `value` so that neither side can change the other.

    Sequences become tuples, sets frozensets, mappings `FrozenDict`s, other objects `Record`s, and numpy
    arrays read-only arrays. Numbers, text and enums stay as they are, and named tuples keep their type.
    """
    cls: type = type(value)
    return value if cls in ATOMS else _freezer(cls)(value)


def comparable(value: Any) -> Any:
    """Arrays compare element by element, and NaN differs from itself; neither will do for "has it changed"."""
    if isinstance(value, tuple):
        return tuple(map(comparable, value))
    if isinstance(value, dict):
        return {key: comparable(held) for key, held in dict.items(value)}
    if hasattr(value, "tobytes"):
        return value.shape, value.tobytes()
    return "nan" if value != value else value


def jsonable(value: Any) -> Any:
    """`value` as JSON holds it, for reports. NaN and the infinities become None."""

    if isinstance(value, Mapping):
        return {_json_key(key): jsonable(value[key]) for key in value}
    if isinstance(value, list | tuple):
        return [jsonable(held) for held in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    if value is None or type(value) in (bool, int, str):
        return value
    return jsonable(msgspec.to_builtins(value, enc_hook=str))


def _json_key(key: Any) -> str:
    return str(key.value if isinstance(key, enum.Enum) else key)


def is_array(value: object) -> bool:
    """Whether `value` is a numpy array, without the cost of importing numpy for games that use none."""
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


def fields_of(value: object) -> dict[str, Any]:
    """The public data attributes of an object, properties left out."""
    cls: type = type(value)
    found = {name: getattr(value, name) for name in _slots(cls) if hasattr(value, name)}
    found.update((name, held) for name, held in getattr(value, "__dict__", {}).items() if name[0] != "_")
    return found


@functools.cache
def _slots(cls: type) -> tuple[str, ...]:
    names = (name for base in reversed(cls.__mro__) for name in vars(base).get("__slots__", ()))
    return tuple(name for name in names if name[0] != "_")


@functools.cache
def _freezer(cls: type) -> Callable[[Any], Any]:
    numpy = sys.modules.get("numpy")
    if numpy and issubclass(cls, numpy.ndarray):
        return _freeze_array
    if numpy and issubclass(cls, numpy.generic):
        return lambda value: value.item()
    if issubclass(cls, enum.Enum | Number | str | bytes | date | time | timedelta | PurePath):
        ATOMS.add(cls)
        return lambda value: value
    if issubclass(cls, FrozenDict):
        return lambda value: value
    if issubclass(cls, Mapping):
        return lambda value: FrozenDict(zip(value, _freeze_items(value.values()), strict=True))
    if issubclass(cls, Set):
        return lambda value: FrozenSet(_freeze_items(value))
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return lambda value: tuple.__new__(cls, _freeze_items(value))
    if hasattr(cls, "__len__") and hasattr(cls, "__iter__"):
        return _freeze_items
    return lambda value: Record({name: freeze(held) for name, held in fields_of(value).items()})


def _freeze_items(items: Iterable[Any]) -> tuple[Any, ...]:
    copy = tuple(items)
    return copy if ATOMS.issuperset(map(type, copy)) else tuple(map(freeze, copy))


def _freeze_array(array: Any) -> Any:
    if array.dtype == object:
        return freeze(array.tolist())
    copy = array.copy()
    copy.flags.writeable = False
    return copy
