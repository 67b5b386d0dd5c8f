"""Values that an actuator takes, for brains that know nothing else of the game."""

import enum
from collections.abc import Callable, Mapping
from typing import Any

from loopengine.plugin import StateField, split_path


def fill(field: StateField, make: Callable[[], Any], reading: Any) -> Any:
    """A value from `make`, or for a path with `*`, one for each element of `reading`."""

    def down(held: Any, stars: int) -> Any:
        if not stars:
            return make()
        pairs = held.items() if isinstance(held, Mapping) else enumerate(() if held is None else held)
        return {key: down(one, stars - 1) for key, one in pairs}

    return down(reading, split_path(field.path).count("*"))


def at_rest(field: StateField) -> Any:
    """The value that resets an actuator to its default. A single value reaches every element under a `*`."""
    if isinstance(field.default, int | float | str | enum.Enum) or (field.default is None and field.optional):
        return field.default
    return fill(field, lambda: field.default, field.example)
