"""Reads type annotations. `schema` describes whole classes with them."""

import contextlib
import dataclasses
import enum
import functools
import inspect
import sys
import types
import typing
from collections.abc import Collection, Mapping
from typing import Annotated, Any, NamedTuple

UNKNOWN: Any = dataclasses.MISSING
"""Stands for a value or a default that is not known, where None would be a value."""
EXACT: Any = Annotated[Any, "exact"]
"""The annotation of a field that keeps the type of its first value: an integer there never becomes a float."""


class Bare(NamedTuple):
    """An annotation without its `Annotated` metadata and its `| None`."""

    hint: Any
    metadata: tuple[Any, ...]
    optional: bool


def bare(hint: Any) -> Bare:
    """Strip `Annotated` and `| None`."""
    if hint is Any or type(hint) is type:
        return Bare(hint, (), False)
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        inner = bare(arguments[0])
        return inner._replace(metadata=inner.metadata + arguments[1:])
    if origin in (typing.Union, types.UnionType) and type(None) in arguments:
        others = tuple(argument for argument in arguments if argument is not type(None))
        inner = bare(others[0]) if len(others) == 1 else Bare(hint, (), True)
        return inner._replace(optional=True)
    return Bare(getattr(hint, "__supertype__", hint), (), False)


def class_of(value: Any, hint: Any) -> type | None:
    """The class of a value, or where there is none yet, the class that its annotation promises."""
    if value is not UNKNOWN and value is not None:
        return type(value)
    inner = bare(hint).hint
    cls = typing.get_origin(inner) or inner
    return cls if isinstance(cls, type) and cls not in (Any, object, types.UnionType) else None


@functools.cache
def is_collection(cls: type) -> bool:
    return issubclass(cls, Collection) and not issubclass(cls, str | bytes | enum.Enum)


def element_hint(value: Any, hint: Any, key: Any = None) -> Any:
    """The annotation of a collection's elements, or of the one at `key` where they differ."""
    if type(hint) is types.GenericAlias and hint.__origin__ in (list, dict) and not hasattr(value, "dtype"):
        return hint.__args__[-1]
    inner = bare(hint).hint
    if typing.is_typeddict(inner):
        return annotations_of(inner).get(key, Any)
    arguments = [argument for argument in typing.get_args(inner) if argument is not Ellipsis]
    if (
        not arguments
        or hasattr(value, "dtype")
        or typing.get_origin(inner) in (typing.Union, types.UnionType)
    ):
        return Any
    if typing.get_origin(inner) is tuple and len(set(map(repr, arguments))) > 1:
        return arguments[key] if isinstance(key, int) and key < len(arguments) else Any
    return arguments[-1]


def place_in_union(hint: Any, place: int) -> Any:
    """The annotation at an index of the tuple in a union, such as arcade's `position`, or None."""
    tuples = (arm for arm in typing.get_args(hint) if typing.get_origin(arm) is tuple)
    found = element_hint(None, next(tuples, Any), place)
    return None if found is Any or typing.get_origin(hint) not in (typing.Union, types.UnionType) else found


def first_element(value: Any) -> Any:
    if value is UNKNOWN or value is None:
        return UNKNOWN
    return next(iter(value.values() if isinstance(value, Mapping) else value), UNKNOWN)


def annotations_of(owner: Any) -> dict[str, Any]:
    """Evaluated annotations. One that cannot be evaluated is left out, and the value's type serves instead."""
    found = {}
    for holder in reversed(getattr(owner, "__mro__", (owner,))):
        module = sys.modules.get(getattr(holder, "__module__", ""))
        for name, hint in inspect.get_annotations(holder).items():
            one = types.SimpleNamespace(__annotations__={name: hint})
            with contextlib.suppress(NameError, TypeError, AttributeError):
                found.update(typing.get_type_hints(one, vars(module) if module else {}, include_extras=True))
    return found
