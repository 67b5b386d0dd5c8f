"""One cached description of each class, shared by all code that reads or writes a state.

Freezing, checking, serialising, flattening and ASP facts ask `schema_of` and inspect no class themselves. To teach
the engine a new kind of class, change `Schema`. To teach it one class of another library, add it to the tables below.
"""

import collections
import contextlib
import copyreg
import dataclasses
import enum
import functools
import inspect
import sys
import types
import typing
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from datetime import date, time, timedelta
from numbers import Number
from pathlib import PurePath
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from pydantic import BaseModel, Field

from .hints import EXACT, UNKNOWN, annotations_of

Form = Literal["value", "array", "named", "sequence", "mapping", "set", "object"]
PLAIN: frozenset[type] = frozenset({bool, int, float, str, bytes, type(None)})
"""The types that msgpack holds as they are."""
CODE = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType)
"""Values that are part of the program. A state refers to them by name."""
_BASES = (list, tuple, dict, set, frozenset, collections.deque, int, float, str, bytes)
_BOOKKEEPING = ("__dict__", "__weakref__", "__orig_class__", "__pydantic_fields_set__")
_HEAP_TYPE = 1 << 9
_POSITIVE, _NOT_NEGATIVE = Annotated[float, Field(gt=0)], Annotated[float, Field(ge=0)]

# Other libraries' classes go by "package.Class", so that none has to be imported.
_VECTORS = {"pygame.Vector2", "pygame.Vector3", "pygame.Rect", "pygame.FRect", "pygame.Color", "arcade.Color"}
_CORRECTED_HINTS: dict[str, dict[str, Any]] = {
    # Outside these ranges pymunk's C code aborts the process.
    "pymunk.Body": {"mass": _POSITIVE, "moment": _POSITIVE},
    "pymunk.Shape": dict.fromkeys(("friction", "elasticity", "mass", "density"), _NOT_NEGATIVE),
    "pymunk.Constraint": {
        **dict.fromkeys(("max_force", "max_bias", "error_bias"), _NOT_NEGATIVE),
        "collide_bodies": Literal[False, True, 0, 1],  # It reads as an integer.
    },
    "pymunk.Space": {
        "damping": _NOT_NEGATIVE,
        "iterations": Annotated[int, Field(gt=0)],
        "collision_persistence": Annotated[int, Field(ge=0)],
    },
}

_READ_ONLY: dict[str, Callable[[Any], tuple[str, ...]]] = {
    "pymunk.Body": lambda body: () if body.body_type == body.DYNAMIC else ("mass",)
}


def _space_state(space: Any) -> Any:
    """pymunk lists a space's contacts in the order of their addresses, so sort them by their shapes."""
    state = space.__getstate__()
    for name, contacts in state.get("special", ()) if type(state) is dict else ():
        if name == "arbiters":
            contacts.sort(key=lambda contact: (contact["a"]._hashid, contact["b"]._hashid))
    return state


_HIDDEN_STATE: dict[str, Callable[[Any], Any]] = {"pymunk.Space": _space_state}
"""Classes that hold more than any copy keeps, each with a function that gives the part that can be saved."""


class Member(NamedTuple):
    """A public field or property of an object."""

    hint: Any = Any
    default: Any = UNKNOWN
    writable: bool = True
    computed: bool = False
    """Reading or writing it runs code: it is a property, or an attribute of a class written in C."""
    takes: Any = None
    """The annotation of a property's setter, which may be wider than its getter's."""


class Schema:
    """What the engine knows about one class. Get it from `schema_of`."""

    def __init__(self, cls: Any) -> None:
        self.cls = cls
        self.fields = _field_names(cls)
        """The declared fields of a dataclass, pydantic model, msgspec Struct or named tuple; otherwise None."""
        self.form = _form(cls)
        """How a sensor reads it. "named" is a named tuple, and "array" includes numpy's scalars."""
        self.base: Any = next((base for base in _BASES if issubclass(cls, base)), None)
        """The built-in type that it derives from, or None."""
        self.frozen = bool(
            self.base is tuple
            or getattr(getattr(cls, "__dataclass_params__", None), "frozen", False)
            or getattr(getattr(cls, "__struct_config__", None), "frozen", False)
            or (issubclass(cls, BaseModel) and cls.model_config.get("frozen", False))
        )
        self.slots = tuple(dict.fromkeys(name for base in reversed(cls.__mro__) for name in _slots(base)))
        """The attributes kept outside `__dict__`, private ones under their mangled names."""
        self.pure_python = cls is types.SimpleNamespace or all(map(_is_python, cls.__mro__[:-1]))
        """Its attributes are all that an instance holds, which is not so for a class written in C."""
        self.vector = _label(cls) in _VECTORS
        """It is a short sequence of numbers, made by `cls(*numbers)`."""
        self.read_only = _look_up(_READ_ONLY, cls)
        """A function that names the members which one instance cannot take, or None."""
        hidden = _look_up(_HIDDEN_STATE, cls)
        self.hides_state = hidden is not None
        """A copy of an instance may behave differently from the original."""
        self.getstate = hidden or _own_getstate(cls)
        """Its author's `__getstate__`, or None. Snapshots honour it, usually to leave a cache out."""
        everything = (item for base in cls.__mro__ for item in vars(base).items())
        self._skipped = {
            *_BOOKKEEPING,
            *(n for n, held in everything if isinstance(held, functools.cached_property)),
        }

    @functools.cached_property
    def hints(self) -> dict[str, Any]:
        """The evaluated annotations of the class and its bases."""
        return annotations_of(self.cls)

    @functools.cached_property
    def members(self) -> dict[str, Member]:
        """The public fields and properties that the class declares."""
        cls, hints = self.cls, self.hints
        if issubclass(cls, enum.Enum):
            return {"name": Member(str, writable=False), "value": Member(writable=False)}
        if self.base in PLAIN:
            return {}
        found = {name: Member(hint) for name, hint in hints.items()}
        for base in reversed(cls.__mro__):
            if base is BaseModel or base.__module__ in ("builtins", "numpy"):
                continue
            for name, held in vars(base).items():
                if isinstance(held, property | functools.cached_property):
                    found[name] = _property(held)
                elif inspect.isgetsetdescriptor(held) and name not in hints:
                    found[name] = Member(EXACT, computed=True)
                elif _is_data(held):
                    found[name] = Member(hints.get(name, Any))
            for name, hint in _CORRECTED_HINTS.get(_label(base), {}).items():
                found[name] = Member(hint, computed=True)
        if dataclasses.is_dataclass(cls):
            found.update({f.name: Member(hints.get(f.name, Any), f.default) for f in dataclasses.fields(cls)})
        elif issubclass(cls, BaseModel):
            for name, info in cls.model_fields.items():
                default = UNKNOWN if info.is_required() or info.default_factory else info.default
                found[name] = Member(info.rebuild_annotation(), default, not info.frozen)
            found = {name: member for name, member in found.items() if name not in vars(BaseModel)}
        return {
            name: member._replace(writable=member.writable and not self.frozen)
            for name, member in found.items()
            if name[0] != "_"
        }

    def attributes(self, value: Any) -> dict[str, Any]:
        """All that an instance holds, by name. Cached properties are left out, since sensing one changes no game."""
        found = dict(getattr(value, "__dict__", ()))
        for name in self._skipped.intersection(found):
            del found[name]
        for name in self.slots:
            if (held := getattr(value, name, UNKNOWN)) is not UNKNOWN:
                found[name] = held
        return found

    def build(self, items: Iterable[Any]) -> Any:
        """An instance of a sequence class, from its items."""
        return self.cls(*items) if self.vector or self.form == "named" else self.cls(items)


schema_of: Callable[[type], Schema] = functools.cache(Schema)
"""The description of a class."""


def fields_of(value: object) -> dict[str, Any]:
    """The public data attributes of an object, without its properties."""
    slots = schema_of(type(value)).slots
    found = {n: held for n in slots if n[0] != "_" and (held := getattr(value, n, UNKNOWN)) is not UNKNOWN}
    return found | {name: held for name, held in getattr(value, "__dict__", {}).items() if name[0] != "_"}


def members(value: Any, cls: type, wanted: str = "") -> Mapping[str, Member]:
    """The members of a class, plus the attributes of the instance `value` unless the class declares `wanted`."""
    schema = schema_of(cls)
    declared = schema.members
    if schema.read_only and isinstance(value, cls):
        declared = declared | {n: declared[n]._replace(writable=False) for n in schema.read_only(value)}
    if wanted in declared or not isinstance(value, cls) or isinstance(value, enum.Enum):
        return declared
    extra = {n: Member() for n, held in fields_of(value).items() if n not in declared and _is_data(held)}
    return {**declared, **extra} if extra else declared


def is_array(value: object) -> bool:
    """Whether `value` is a numpy array. Games that use no numpy do not pay for importing it."""
    return "numpy" in sys.modules and isinstance(value, sys.modules["numpy"].ndarray)


def reduced(value: Any) -> list[Any]:
    """The arguments and state that pickle would save of a value, or TypeError."""
    registered = copyreg.dispatch_table.get(type(value))
    recipe: Any = registered(value) if registered else value.__reduce_ex__(4)
    return [list(part) if hasattr(part, "__next__") else part for part in recipe[1:]]


def walk(root: Any, saved: bool = False, order: Callable[[Any], list[Any]] = list) -> Iterator[Any]:
    """Each value in and below `root` once, depth first, except those of the `PLAIN` types.

    With `saved`, an object that has a `__getstate__` is entered through it. `order` lists a set's members.
    """
    seen, stack = {}, [root]
    while stack:
        value = stack.pop()
        if type(value) in PLAIN or id(value) in seen:
            continue
        # Holding a temporary value keeps its id from being used again.
        seen[id(value)] = value
        yield value
        parts = _parts(value, saved, order)
        if not PLAIN.issuperset(map(type, parts)):
            stack += reversed(parts)


def _parts(value: Any, saved: bool, order: Callable[[Any], list[Any]]) -> list[Any]:
    if type(value) in (list, tuple):
        return list(value)
    schema = schema_of(type(value))
    if isinstance(value, types.BuiltinMethodType) and not isinstance(value.__self__, CODE):
        return [value.__self__]
    if schema.form == "value" or isinstance(value, CODE):
        return []
    if schema.form == "array":
        return list(value.flat) if value.dtype.hasobject else []
    if saved and schema.getstate and schema.pure_python:
        return [schema.getstate(value)]
    parts = list(schema.attributes(value).values())
    if schema.base is dict:
        return [*value, *dict.values(value), getattr(value, "default_factory", None), *parts]
    if schema.base:
        return [*(order(value) if schema.form == "set" else value), *parts]
    # Some classes written in C, such as functools.partial, look like Python's but for their `__reduce__`.
    if schema.fields is None and not (schema.pure_python and schema.cls.__reduce__ is object.__reduce__):
        with contextlib.suppress(TypeError):
            parts += reduced(value)
    return parts


def _label(cls: type) -> str:
    return f"{str(cls.__module__).partition('.')[0]}.{cls.__name__}"


def _look_up(table: Mapping[str, Callable[[Any], Any]], cls: type) -> Callable[[Any], Any] | None:
    return next((table[label] for label in map(_label, cls.__mro__) if label in table), None)


def _field_names(cls: Any) -> tuple[str, ...] | None:
    if dataclasses.is_dataclass(cls):
        return tuple(field.name for field in dataclasses.fields(cls))
    if issubclass(cls, BaseModel):
        return tuple(cls.model_fields)
    if issubclass(cls, msgspec.Struct):
        return tuple(cls.__struct_fields__)
    return getattr(cls, "_fields", None) if issubclass(cls, tuple) else None


def _form(cls: type) -> Form:
    if (numpy := sys.modules.get("numpy")) and issubclass(cls, numpy.ndarray | numpy.generic):
        return "array"
    if issubclass(
        cls, enum.Enum | Number | str | bytes | date | time | timedelta | PurePath | types.NoneType
    ):
        return "value"
    if issubclass(cls, Mapping):
        # A Record is a sensed object, and a mapping only in how it is stored.
        return "object" if _label(cls) == "loopengine.Record" else "mapping"
    if issubclass(cls, Set):
        return "set"
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return "named"
    return "sequence" if hasattr(cls, "__len__") and hasattr(cls, "__iter__") else "object"


def _slots(cls: type) -> Iterator[str]:
    names = vars(cls).get("__slots__", ())
    for name in [names] if isinstance(names, str) else names:
        private = name.startswith("__") and not name.endswith("__")
        if name not in _BOOKKEEPING:
            yield f"_{cls.__name__.lstrip('_')}{name}" if private else name


def _is_python(cls: type) -> bool:
    has_attributes = cls.__dictoffset__ or "__slots__" in vars(cls)
    return cls is typing.Generic or bool(cls.__flags__ & _HEAP_TYPE and has_attributes)


def _own_getstate(cls: type) -> Callable[[Any], Any] | None:
    method = getattr(cls, "__getstate__", None)
    module = getattr(method, "__module__", None)
    return method if module and module.partition(".")[0] not in ("dataclasses", "pydantic", "attr") else None


def _is_data(held: object) -> bool:
    return not (callable(held) or isinstance(held, types.ModuleType | classmethod | staticmethod))


def _property(held: "property | functools.cached_property[Any]") -> Member:
    getter, setter = (held.fget, held.fset) if isinstance(held, property) else (held.func, None)
    gives = annotations_of(getter).get("return", Any) if inspect.isfunction(getter) else Any
    hints = annotations_of(setter) if inspect.isfunction(setter) else {}
    takes = next(
        (hint for name, hint in hints.items() if name != "return" and hint not in (gives, Any)), None
    )
    return Member(gives, UNKNOWN, setter is not None, True, takes)
