"""From the keys of a decision to the places in the state that they stand for."""

from collections.abc import Mapping
from typing import Any, TypeVar

from .errors import RefusedError, suggest
from .fields import StateField
from .frozen import is_array
from .moves import Moved, Parts, follow
from .paths import MAX_REMEMBERED, PathError, StatePath, keys_of, part_for, split_path
from .sensors import field_at

T = TypeVar("T")
Target = tuple[StatePath, StateField]


class Targets:
    """The places that some actuators reach. `paths` and `fields` go by the actuators' names."""

    def __init__(
        self,
        paths: Mapping[str, StatePath],
        fields: Mapping[str, StateField],
        ranges: Mapping[str, tuple[float, float]],
    ) -> None:
        self._paths, self._ranges = paths, ranges
        self._stars = {name: path.parts.count("*") for name, path in paths.items()}
        self._by_key = {name: (path, fields[name]) for name, path in paths.items() if not self._stars[name]}
        self._spelled: dict[str, Parts] = {}
        self._by_parts: dict[Parts, Target] = {}

    def writes(self, state: Any, name: Any, value: Any, moved: Moved | None) -> list[tuple[Target, Any]]:
        """One entry of a decision, as a value for each place. Objects that have gone are left out."""
        stars = self._stars.get(name, 0)
        if stars and not _is_many(value):
            # One plain value is for every element that there is now, so there is nothing to follow.
            value, moved = _for_all(self._paths[name].peek(state), value, stars), None
        return [
            (target, one)
            for key, one in (_elements(name, value, stars) if stars else [(name, value)])
            if (target := (not moved and self._by_key.get(key)) or self._find(state, key, moved))
        ]

    def _find(self, state: Any, key: Any, moved: Moved | None) -> Target | None:
        try:
            spelled = self._spelled.get(key) or self._spell(key)
            if not (parts := follow(spelled, moved) if moved else spelled):
                return None
            target = self._by_parts.get(parts) or self._resolve(state, parts)
        except PathError as error:
            raise RefusedError(str(error)) from None
        return target if moved else _remember(self._by_key, key, target)

    def _spell(self, key: Any) -> Parts:
        """The path that a key stands for: an actuator's name and then indexes, or the element's own path."""
        given = split_path(str(key))
        for name, path in self._paths.items():
            if (filled := _fill(path.parts, split_path(name), given)) is not None:
                return _remember(self._spelled, key, tuple(filled))
        raise RefusedError(f'"{key}" is not an actuator of this slot{suggest(key, self._paths)}')

    def _resolve(self, state: Any, parts: Parts) -> Target:
        path = StatePath(state, ".".join(parts))
        if not path.member.writable:
            raise RefusedError(f'"{path.text}" is read-only')
        return _remember(self._by_parts, parts, (path, field_at(path, self._ranges)))


def _elements(name: str, value: Any, stars: int) -> list[tuple[str, Any]]:
    """A write to an actuator with that many `*`, as one write for each element."""
    entries = [(name, value)]
    for _ in range(stars):
        deeper = []
        for key, held in entries:
            if not _is_many(held):
                raise RefusedError(f'"{name}" takes a mapping from indexes to values, or a sequence')
            pairs = held.items() if isinstance(held, Mapping) else enumerate(held)
            deeper += [(f"{key}.{part_for(index)}", one) for index, one in pairs]
        entries = deeper
    return entries


def _remember(memory: dict[Any, T], key: Any, value: T) -> T:
    if len(memory) < MAX_REMEMBERED:
        memory[key] = value
    return value


def _is_many(value: Any) -> bool:
    return isinstance(value, Mapping | list | tuple) or is_array(value)


def _for_all(reading: Any, value: Any, stars: int) -> Any:
    """`value` in the shape of what an actuator with that many `*` reads now."""
    if not stars:
        return value
    reading = () if reading is None else reading
    return {key: _for_all(reading[key], value, stars - 1) for key in keys_of(reading)}


def _fill(pattern: list[str], name: list[str], given: list[str]) -> list[str] | None:
    """The path that `given` stands for under an actuator, or None."""
    if given[: len(name)] == name and len(given) - len(name) >= pattern.count("*"):
        rest = iter(given[len(name) :])
        filled = [next(rest) if part == "*" else part for part in pattern] + list(rest)
    elif len(given) >= len(pattern) and all(a in ("*", b) for a, b in zip(pattern, given, strict=False)):
        filled = given
    else:
        return None
    return None if "*" in filled else filled
