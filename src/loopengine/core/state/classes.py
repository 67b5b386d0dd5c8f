"""The classes that untrusted data may choose among: the game's own, found without importing anything."""

import collections
import enum
import functools
import sys
import types
import typing
from collections.abc import Mapping
from typing import Any

from ..schema import CODE, schema_of, walk

_LIBRARIES = sys.stdlib_module_names | {"numpy", "pydantic", "msgspec"}


def known_classes(examples: Any) -> Mapping[str, Any]:
    """Classes by name, vectors as `#vector Name`, and as `#name` the code that `examples` holds as values."""
    return _catalogue(_found_in(examples))


def kinds_in(value: Any) -> frozenset[Any]:
    """The classes and functions in a value. As examples they serve as well as the value, and are quicker."""
    return frozenset(held for _, held in _found_in(value))


def _found_in(value: Any) -> frozenset[tuple[str, Any]]:
    found = walk(value, saved=True)
    return frozenset(("held", held) if isinstance(held, CODE) else ("class", type(held)) for held in found)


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
            elif schema_of(cls).vector:
                known[f"#vector {cls.__name__}"] = cls
            if _is_games(cls):
                waiting += [*schema_of(cls).hints.values(), *type.__subclasses__(cls)]
                beside = vars(sys.modules.get(cls.__module__, cls)).values()
                waiting += [other for other in beside if isinstance(other, type) and _is_near(other, cls)]
    return known


def _is_games(cls: type) -> bool:
    module = cls.__module__
    return module.partition(".")[0] not in _LIBRARIES and not module.startswith("loopengine.core")


def _is_near(other: type, cls: type) -> bool:
    """Whether `other`, seen in the module of `cls`, may be data: it is of that package, has fields, or is an enum."""
    own = other.__module__.rpartition(".")[0] == cls.__module__.rpartition(".")[0] and _is_games(other)
    return own or schema_of(other).fields is not None or issubclass(other, enum.Enum)


def is_buildable(cls: type) -> bool:
    """Whether an instance can be made and dropped without running any of the class's code."""
    schema = schema_of(cls)
    made_of_data = schema.fields is not None or issubclass(cls, enum.Enum) or schema.pure_python
    return not hasattr(cls, "__del__") and (made_of_data or schema.base not in (None, cls))
