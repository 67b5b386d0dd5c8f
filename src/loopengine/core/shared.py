"""The scene's `shared` fields: a part of the world, outside the game's state, that brains talk through."""

import copy
import dataclasses
import functools
import keyword
from collections.abc import Mapping
from typing import Any

from .errors import InputError, RefusedError
from .fields import describe
from .paths import PathError, StatePath

_SINGLE = (bool, int, float, str, type(None))
_MAX_DEPTH = 16


def check_shared(start: Mapping[str, Any]) -> dict[str, Any]:
    """The start values of `shared` as plain data, or InputError."""
    for name in start:
        if not isinstance(name, str) or not name.isidentifier() or name[0] == "_" or keyword.iskeyword(name):
            raise InputError(
                f'"{name}" cannot name a shared field: use letters, digits and underscores,'
                " starting with a letter, and no keyword of Python"
            )
    return {name: _plain(f"shared.{name}", value) for name, value in start.items()}


def make_shared(start: Mapping[str, Any], state: Any) -> Any:
    """An object with one field for each start value, annotated with that value's type."""
    if _has_own_shared(state):
        raise InputError(
            'the scene has a `shared` key, but the game\'s state has a field "shared" of its own,'
            " so the paths would clash; rename that field, or keep these values in it"
        )
    fields = tuple(
        (name, _hint(value), value if type(value) in _SINGLE else dataclasses.MISSING)
        for name, value in start.items()
    )
    return _shared_class(fields)(**copy.deepcopy(dict(start)))


def shared_from_data(values: Any, like: Any) -> dict[str, Any]:
    """Untrusted values for the fields of the shared object `like`, checked against their types, or InputError."""
    hints = {field.name: field.type for field in dataclasses.fields(like)}
    if not isinstance(values, dict) or values.keys() != hints.keys():
        raise InputError(f"the data does not hold this scene's shared fields ({', '.join(hints)})")
    try:
        return {name: describe(f"shared.{name}", None, hints[name]).check(values[name]) for name in hints}
    except RefusedError as error:
        raise InputError(str(error)) from None


def _has_own_shared(state: Any) -> bool:
    try:
        return StatePath(state, "shared").exists(state)
    except PathError:
        return False


def _plain(path: str, value: Any, depth: int = 0) -> Any:
    if type(value) in _SINGLE:
        return value
    if depth == _MAX_DEPTH:
        raise InputError(f'"{path}" exceeds {_MAX_DEPTH} levels of lists and mappings')
    if isinstance(value, Mapping) and all(type(key) in (str, int) for key in value):
        return {key: _plain(f"{path}.{key}", held, depth + 1) for key, held in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(f"{path}.{index}", held, depth + 1) for index, held in enumerate(value)]
    raise InputError(
        f'"{path}" is a {type(value).__name__}; give a number, text, true, false, null, or a list or mapping of them'
    )


def _hint(value: Any) -> Any:
    """The annotation that a start value stands for. `null` and the elements of an empty list take anything."""
    if not isinstance(value, list | dict):
        return Any if value is None else type(value)
    hints = {_hint(held) for held in (value.values() if isinstance(value, dict) else value)}
    element: Any = hints.pop() if len(hints) == 1 else Any
    return dict[Any, element] if isinstance(value, dict) else list[element]


@functools.lru_cache(maxsize=256)
def _shared_class(fields: tuple[tuple[str, Any, Any], ...]) -> Any:
    """One class serves all worlds of a scene, since descriptions of classes are cached for good."""
    declared = [(name, hint, dataclasses.field(default=default)) for name, hint, default in fields]
    return dataclasses.make_dataclass("Shared", declared, kw_only=True)
