"""What annotations and live values tell about the parts of a state."""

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

from pydantic import BaseModel

from .frozen import fields_of, is_array

UNKNOWN: Any = dataclasses.MISSING


class Member(NamedTuple):
    """A named part of an object."""

    hint: Any = Any
    default: Any = UNKNOWN
    writable: bool = True
    computed: bool = False
    takes: Any = None
    """The annotation of a property's setter, which may be wider than its getter's."""


class Bare(NamedTuple):
    """An annotation taken apart."""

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


def is_collection(cls: type) -> bool:
    return issubclass(cls, Collection) and not issubclass(cls, str | bytes | enum.Enum)


def element_hint(value: Any, hint: Any, key: Any = None) -> Any:
    """The annotation of a collection's elements, or of the one at `key` where they differ."""
    inner = bare(hint).hint
    if typing.is_typeddict(inner):
        return annotations_of(inner).get(key, Any)
    arguments = [argument for argument in typing.get_args(inner) if argument is not Ellipsis]
    if not arguments or is_array(value) or typing.get_origin(inner) in (typing.Union, types.UnionType):
        return Any
    if typing.get_origin(inner) is tuple and len(set(map(repr, arguments))) > 1:
        return arguments[key] if isinstance(key, int) and key < len(arguments) else Any
    return arguments[-1]


def place_in_union(hint: Any, place: int) -> Any:
    """What a union's tuple holds at a place, or None. Arcade's `position` is such a union, and starts as integers."""
    tuples = (arm for arm in typing.get_args(hint) if typing.get_origin(arm) is tuple)
    found = element_hint(None, next(tuples, Any), place)
    return None if found is Any or typing.get_origin(hint) not in (typing.Union, types.UnionType) else found


def first_element(value: Any) -> Any:
    if value is UNKNOWN or value is None:
        return UNKNOWN
    return next(iter(value.values() if isinstance(value, Mapping) else value), UNKNOWN)


def members(value: Any, cls: type, wanted: str = "") -> Mapping[str, Member]:
    """The public fields and properties that a path may name on an object, or enough of them to hold `wanted`."""
    declared = _declared(cls)
    if wanted in declared or not isinstance(value, cls) or isinstance(value, enum.Enum):
        return declared
    extra = {
        name: Member() for name, held in fields_of(value).items() if name not in declared and _is_data(held)
    }
    return {**declared, **extra} if extra else declared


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


def _is_data(held: object) -> bool:
    return not (callable(held) or isinstance(held, types.ModuleType | classmethod | staticmethod))


def _taken_by(setter: Any, given: Any) -> Any:
    hints = annotations_of(setter) if inspect.isfunction(setter) else {}
    return next((hint for name, hint in hints.items() if name != "return" and hint not in (given, Any)), None)


@functools.cache
def _declared(cls: type) -> dict[str, Member]:
    if issubclass(cls, enum.Enum):
        return {"name": Member(str, writable=False), "value": Member(writable=False)}
    if issubclass(cls, int | float | str | bytes):
        return {}
    hints = annotations_of(cls)
    found = {name: Member(hint) for name, hint in hints.items()}
    for base in reversed(cls.__mro__):
        if base is BaseModel or base.__module__ in ("builtins", "numpy"):
            continue
        for name, held in vars(base).items():
            if isinstance(held, property | functools.cached_property):
                getter = held.fget if isinstance(held, property) else held.func
                hint = annotations_of(getter).get("return", Any) if inspect.isfunction(getter) else Any
                setter = getattr(held, "fset", None)
                found[name] = Member(hint, UNKNOWN, setter is not None, True, _taken_by(setter, hint))
            elif _is_data(held):
                found[name] = Member(hints.get(name, Any))
    frozen = issubclass(cls, tuple)
    if dataclasses.is_dataclass(cls):
        frozen = cls.__dataclass_params__.frozen  # type: ignore[attr-defined]
        found.update({f.name: Member(hints.get(f.name, Any), f.default) for f in dataclasses.fields(cls)})
    elif issubclass(cls, BaseModel):
        frozen = cls.model_config.get("frozen", False)
        for name, info in cls.model_fields.items():
            default = UNKNOWN if info.is_required() or info.default_factory else info.default
            found[name] = Member(info.rebuild_annotation(), default, not info.frozen)
        found = {name: member for name, member in found.items() if name not in vars(BaseModel)}
    return {
        name: member._replace(writable=member.writable and not frozen)
        for name, member in found.items()
        if name[0] != "_"
    }
