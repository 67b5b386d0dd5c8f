"""What the data form of a state knows about classes, so that it need not spell it out.

The form is plain msgpack data. Numbers, text, bytes and None stand for themselves. A bare list is a value of
the class that the annotation at its place declares (its fields in order, or a tuple's items), or else a list.
Anything else is `{tag: body}`, where a tag is `#kind` for the standard library and numpy, or a class's name.
"""

import collections
import contextlib
import dataclasses
import functools
import operator
import types
import typing
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec
from pydantic import BaseModel

from ..hints import UNKNOWN, annotations_of, bare, class_of

PLAIN = frozenset({bool, int, float, str, bytes, type(None)})
_HEAP_TYPE = 1 << 9
_BOOKKEEPING = ("__dict__", "__weakref__", "__orig_class__", "__pydantic_fields_set__")


class Declared(NamedTuple):
    """What an annotation promises at one place of a state."""

    cls: type | None = None
    element: "Declared | None" = None
    optional: bool = True
    bare: type = list
    """The class that a bare list stands for here."""


ANYTHING = Declared()


class Layout(NamedTuple):
    """The declared fields of a dataclass, pydantic model, msgspec Struct or named tuple."""

    names: tuple[str, ...]
    declared: tuple[Declared, ...]
    values: Callable[[Any], tuple[Any, ...]]
    frozen: bool


def declare(hint: Any) -> Declared:
    inner, _, optional = bare(hint)
    cls = class_of(UNKNOWN, hint)
    if cls is None:
        return ANYTHING
    arguments = [argument for argument in typing.get_args(inner) if argument is not Ellipsis]
    alike = arguments and (cls is not tuple or all(argument == arguments[0] for argument in arguments))
    element = declare(arguments[-1]) if alike else None
    return Declared(cls, element, optional, cls if cls is tuple or field_names(cls) is not None else list)


def root(state: Any) -> Declared:
    cls: type = type(state)
    return _root(cls)


@functools.cache
def _root(cls: type) -> Declared:
    return declare(cls)._replace(optional=False)


@functools.cache
def field_names(cls: type) -> tuple[str, ...] | None:
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    if issubclass(cls, BaseModel):
        return tuple(cls.model_fields)
    if issubclass(cls, msgspec.Struct):
        return cls.__struct_fields__
    return getattr(cls, "_fields", None) if issubclass(cls, tuple) else None


@functools.cache
def layout(cls: type) -> Layout:
    """A plain class has no declared fields, so its attributes are stored by name."""
    names, hints = field_names(cls) or (), annotations_of(cls)
    frozen = (
        issubclass(cls, tuple)
        or getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
        or getattr(getattr(cls, "__struct_config__", None), "frozen", False)
        or (issubclass(cls, BaseModel) and cls.model_config.get("frozen", False))
    )
    several = len(names) > 1
    values = operator.attrgetter(*names) if several else lambda value: tuple(getattr(value, n) for n in names)
    return Layout(names, tuple(declare(hints.get(name, Any)) for name in names), values, bool(frozen))


@functools.cache
def slots_of(cls: type) -> tuple[str, ...]:
    """The attributes kept outside `__dict__`, private ones under their mangled names."""
    if issubclass(cls, msgspec.Struct):
        return cls.__struct_fields__
    members = (
        item for base in reversed(cls.__mro__) for item in vars(base).items() if "__slots__" in vars(base)
    )
    return tuple(
        n for n, held in members if type(held).__name__ == "member_descriptor" and n not in _BOOKKEEPING
    )


@functools.cache
def _left_out(cls: type) -> frozenset[str]:
    members = (item for base in cls.__mro__ for item in vars(base).items())
    return frozenset(
        [*_BOOKKEEPING, *(n for n, held in members if isinstance(held, functools.cached_property))]
    )


def attributes(value: Any) -> dict[str, Any]:
    """All that an object holds, by name. A cached property is left out, since sensing it changes no game."""
    cls: type = type(value)
    left_out = _left_out(cls)
    found = {name: held for name, held in getattr(value, "__dict__", {}).items() if name not in left_out}
    for name in slots_of(cls):
        with contextlib.suppress(AttributeError):
            found[name] = getattr(value, name)
    return found


def builtin_base(cls: type) -> type | None:
    bases = (list, tuple, dict, set, frozenset, collections.deque, int, float, str, bytes)
    return next((base for base in bases if issubclass(cls, base)), None)


def is_python_class(cls: type) -> bool:
    """Whether its attributes are all that it holds, unlike a class written in C."""
    written_here = (
        b.__flags__ & _HEAP_TYPE and (b.__dictoffset__ or "__slots__" in vars(b))
        for b in cls.__mro__[:-1]
        if b is not typing.Generic
    )
    return cls is types.SimpleNamespace or all(written_here)


@functools.cache
def chooses_own_state(cls: type) -> bool:
    """Whether its author wrote `__getstate__`, which snapshots honour, usually to leave a cache out."""
    module = getattr(getattr(cls, "__getstate__", None), "__module__", None)
    return module is not None and module.partition(".")[0] not in ("dataclasses", "pydantic", "attr")
