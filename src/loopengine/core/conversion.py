"""From what a brain wrote to what a field of the state holds. A misfit is a TypeError or a ValueError."""

import copy
import dataclasses
import enum
import functools
import math
import numbers
import typing
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, TypeAdapter

from .frozen import ATOMS, is_array
from .hints import bare

if TYPE_CHECKING:
    from .fields import StateField


def convert(field: "StateField", value: Any) -> Any:
    """The result shares nothing that can change with `value`."""
    kind: Any = field.kind
    if value is None and (field.optional or (kind is None and field.hint is Any)):
        return None
    if type(value).__module__ == "numpy" and not is_array(value):
        value = value.item()
    if field.choices is not None:
        return _choice(field.choices, value)
    if kind is int or kind is float:
        value = _number(field, kind, value)
    elif kind is None:
        return _as_it_is(value) if field.hint is Any else _by_pydantic(field.hint, _as_it_is(value))
    elif kind.__module__ == "numpy":
        value = _array(field.default, value)
    elif issubclass(kind, enum.Flag):
        value = kind(value)
    elif field.members and field.element and not isinstance(value, Mapping):
        value = _object(field, kind, dict(zip(field.members, _items(value), strict=True)))
    elif field.members and isinstance(value, Mapping):
        value = _object(field, kind, value)
    elif field.element:
        value = _collection(field, field.element, kind, value)
    elif isinstance(value, kind):
        for name, member in field.members.items():
            convert(member, getattr(value, name))
        value = copy.deepcopy(value)
    else:
        raise TypeError
    return _by_pydantic(field.hint, value) if field.constrained else value


def for_setter(field: "StateField", value: Any) -> Any:
    """What a property gives, or else what its setter takes: arcade's `scale` gives a pair, and takes a number too."""
    try:
        return convert(field, value)
    except (ValueError, TypeError):
        if field.choices or field.low is not None or field.high is not None:
            raise
        return _by_pydantic(field.takes, _as_it_is(tuple(value) if type(value) is list else value))


def _choice(choices: tuple[Any, ...], value: Any) -> Any:
    for choice in choices:
        plain = choice.value if isinstance(choice, enum.Enum) else choice
        if value is choice or (type(value) is type(plain) and value == plain):
            return choice
        if type(plain) is float and type(value) is int and value == plain:
            return choice
    for choice in choices:
        if isinstance(choice, enum.Enum) and isinstance(value, str) and value.lower() == choice.name.lower():
            return choice
    raise ValueError


def _number(field: "StateField", kind: Any, value: Any) -> Any:
    if type(value) is not kind:
        if isinstance(value, bool) or not isinstance(
            value, numbers.Integral if kind is int else numbers.Real
        ):
            raise TypeError
        value = kind(value)
    low, high = field.low, field.high
    if not math.isfinite(value) or (low is not None and value < low) or (high is not None and value > high):
        raise ValueError
    return value


def _as_it_is(value: Any) -> Any:
    """For a field of no known type: a copy, with plain numbers for numpy's, and plain containers for a percept's."""
    if type(value).__module__ == "numpy" and not is_array(value):
        return value.item()
    if type(value) in ATOMS:
        return value
    if type(value) in (list, tuple):
        return type(value)(map(_as_it_is, value))
    if isinstance(value, dict):
        return {_as_it_is(key): _as_it_is(held) for key, held in dict.items(value)}
    return frozenset(value) if isinstance(value, frozenset) else copy.deepcopy(value)


def _items(value: Any) -> list[Any]:
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection):
        raise TypeError
    return list(value)


def _collection(field: "StateField", element: "StateField", kind: Any, value: Any) -> Any:
    hint = bare(field.hint).hint
    arguments = typing.get_args(hint)
    if issubclass(kind, Mapping):
        if not isinstance(value, Mapping):
            raise TypeError
        if typing.is_typeddict(hint):
            return _by_pydantic(hint, _as_it_is(dict(value)))
        if kind is not dict and not kind.__module__.endswith(".abc"):
            return _same_class(kind, value)
        keys = [convert(field.key, key) if field.key else _as_it_is(key) for key in value]
        return {key: convert(element, value[given]) for key, given in zip(keys, value, strict=True)}
    if field.places:
        return tuple(convert(place, held) for place, held in zip(field.places, _items(value), strict=True))
    items = [convert(element, held) for held in _items(value)]
    if kind in (list, tuple, set, frozenset):
        return kind(items)
    return items if arguments and kind.__module__.endswith(".abc") else _same_class(kind, value)


def _same_class(kind: type, value: Any) -> Any:
    """A deque or a defaultdict has settings of its own, so only one of its own kind can replace it."""
    if not isinstance(value, kind):
        raise TypeError
    return copy.deepcopy(value)


def _object(field: "StateField", kind: Any, parts: Mapping[str, Any]) -> Any:
    buildable = dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel | tuple)
    if not buildable or any(name not in field.members for name in parts):
        raise TypeError
    build: Any = kind
    return build(**{name: convert(field.members[name], parts[name]) for name in parts})


def _by_pydantic(hint: Any, value: Any) -> Any:
    return _adapter(hint).validate_python([value], strict=True)[0]


@functools.lru_cache(maxsize=256)
def _adapter(hint: Any) -> TypeAdapter[Any]:
    return TypeAdapter(list[hint], config=ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True))


def _array(like: Any, value: Any) -> Any:
    import numpy

    array = numpy.array(value)
    like = like if is_array(like) else array
    fits = {"b": "b", "i": "iu", "u": "iu", "f": "iuf"}.get(like.dtype.kind, "")
    if not array.shape or array.shape != like.shape or array.dtype.kind not in fits:
        raise TypeError
    with numpy.errstate(over="ignore"):
        cast = array.astype(like.dtype)
    if not numpy.isfinite(cast).all() or (like.dtype.kind != "f" and (cast != array).any()):
        raise ValueError
    return cast
