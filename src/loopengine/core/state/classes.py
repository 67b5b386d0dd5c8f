"""The classes that untrusted data may choose among: the game's own, found without importing anything."""

import collections
import contextlib
import enum
import functools
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any

from ..hints import annotations_of
from .layout import Declared, builtin_base, field_names, is_python_class
from .writing import NAMED, WAYS, Write, Writer

_LIBRARIES = sys.stdlib_module_names | {"numpy", "pydantic", "msgspec"}


def known_classes(examples: Any) -> Mapping[str, Any]:
    """Classes by name, and as `#name` the functions and classes that `examples` holds as values."""
    return _catalogue(_found_in(examples))


def kinds_in(value: Any) -> frozenset[Any]:
    """The classes and functions in a value. As examples they serve as well as the value, and are quicker."""
    return frozenset(held for _, held in _found_in(value))


def _found_in(value: Any) -> frozenset[tuple[str, Any]]:
    finder, writer = _Finder(), Writer()
    writer.ways = finder
    # This pass takes more of the stack than a plain one, and a long chain repeats its classes anyway.
    with contextlib.suppress(RecursionError):
        writer.write(value)
    return frozenset(finder.found)


class _Finder(dict[type, Write]):
    """Notes each class and function that a pass over a value meets."""

    def __init__(self) -> None:
        self.found: set[tuple[str, Any]] = set()

    def __missing__(self, cls: type) -> Write:
        return self._note

    def _note(self, writer: Writer, value: Any, declared: Declared) -> Any:
        self.found.add(("held", value) if isinstance(value, NAMED) else ("class", type(value)))
        return WAYS[type(value)](writer, value, declared)


@functools.lru_cache(maxsize=64)
def _catalogue(found: frozenset[tuple[str, Any]]) -> dict[str, Any]:
    """By name: the classes met, those in their annotations, their subclasses, and their modules' own."""
    known: dict[str, Any] = {f"#{held.__name__}": held for how, held in found if how == "held"}
    waiting = collections.deque([held for how, held in sorted(found, key=lambda entry: entry[0] != "class")])
    waiting += [types.SimpleNamespace, collections.Counter]
    seen = set()
    while waiting:
        cls = waiting.popleft()
        waiting += typing.get_args(cls)
        if not isinstance(cls, type):
            waiting += [type(cls)] if isinstance(cls, enum.Enum) else []
        elif cls not in seen:
            seen.add(cls)
            if is_buildable(cls):
                known.setdefault(cls.__name__, cls)
            if _is_games(cls):
                waiting += [*annotations_of(cls).values(), *type.__subclasses__(cls)]
                beside = vars(sys.modules.get(cls.__module__, cls)).values()
                waiting += [other for other in beside if isinstance(other, type) and _is_near(other, cls)]
    return known


def _is_games(cls: type) -> bool:
    module = cls.__module__
    return module.partition(".")[0] not in _LIBRARIES and not module.startswith("loopengine.core")


def _is_near(other: type, cls: type) -> bool:
    """Whether a class that a game's module can see may be data: its package's own, a record or an enum."""
    own = other.__module__.rpartition(".")[0] == cls.__module__.rpartition(".")[0] and _is_games(other)
    return own or field_names(other) is not None or issubclass(other, enum.Enum)


def is_buildable(cls: type) -> bool:
    """Whether making and dropping one runs none of its code."""
    made_of_data = field_names(cls) is not None or issubclass(cls, enum.Enum) or is_python_class(cls)
    return not hasattr(cls, "__del__") and (made_of_data or builtin_base(cls) not in (None, cls))
