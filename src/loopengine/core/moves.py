"""Where the objects of a list have gone since it was last looked at."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from .frozen import ATOMS
from .paths import StatePath, keys_of, part_for

Parts = tuple[str, ...]
Moves = dict[int, int | None]
Moved = dict[Parts, Moves]
"""By the path that each list had before."""


def moves(before: Sequence[Any], now: Sequence[Any]) -> Moves:
    """For each index of `before` that no longer stands for its element, the new index, or None if it has gone.

    Games with frozen elements replace them on every change, so a new object counts as the old one in its place.
    But once the list has shrunk or an object has moved, there is no telling which that was.
    """
    if len(before) <= len(now) and all(map(operator.is_, before, now)):
        return {}
    stayed = {index for index, same in enumerate(map(operator.is_, before, now)) if same}
    places = {id(one): at for at, one in enumerate(now) if at not in stayed and type(one) not in ATOMS}
    found = {index: places.get(id(old)) for index, old in enumerate(before) if index not in stayed}
    return found if len(now) < len(before) or any(at is not None for at in found.values()) else {}


class Roster:
    """The elements of the collection at a path, from one look to the next."""

    def __init__(self, state: Any, path: str) -> None:
        self._peek = StatePath(state, path).peek
        self._seen: list[Any] = []

    def look(self, state: Any) -> tuple[list[Any], Moves]:
        """Its keys, and how its elements have moved since the last look."""
        collection = self._peek(state)
        collection = () if collection is None else collection
        before, self._seen = self._seen, [] if isinstance(collection, Mapping) else list(collection)
        return list(keys_of(collection)), moves(before, self._seen)


class Lists:
    """The lists of objects that some paths lead through."""

    def __init__(self, state: Any, paths: Iterable[Sequence[str]]) -> None:
        # Under `grid.*` or `grid.*.*` an index is a place. Under `units.*.hp` it stands for an object.
        ways = {
            tuple(parts[:at])
            for parts in paths
            for at in range(1, len(parts) - 1)
            if parts[at] == "*" and "*" not in (parts[at - 1], parts[at + 1])
        }
        self._peeks: dict[Parts, Callable[[Any], Any]] = {
            way: StatePath(state, ".".join(way)).peek for way in sorted(ways)
        }
        """An outer list comes before those within it."""

    def roll_call(self, state: Any) -> "RollCall | None":
        return RollCall(self._read, state) if self._peeks else None

    def _read(self, state: Any) -> dict[Parts, list[Any]]:
        return {at: held for way, peek in self._peeks.items() for at, held in _spread(way, peek(state))}


class RollCall:
    """Keeps track of the objects that some lists hold now.

    Let it `look` on every tick, or a newcomer would pass for one that left the same place on an earlier tick.
    """

    def __init__(self, read: Callable[[Any], dict[Parts, list[Any]]], state: Any) -> None:
        self._read, self._last = read, read(state)
        self._sizes = {way: len(held) for way, held in self._last.items()}
        self._moved: Moved = {}

    def look(self, state: Any) -> Moved:
        """All their moves so far."""
        lists, moved = self._read(state), self._moved
        for way, size in self._sizes.items():
            now = lists.get(follow(way, moved) or (), [])
            if step := moves(self._last[way], now):
                so_far = moved.get(way) or {index: index for index in range(size)}
                moved[way] = {index: at if at is None else step.get(at, at) for index, at in so_far.items()}
            self._last[way] = now
        return moved


def follow(parts: Parts, moved: Moved) -> Parts | None:
    """The path that now leads where `parts` did, or None if an object on the way has gone."""
    followed = list(parts)
    for at, part in enumerate(parts):
        if part.isdecimal() and (places := moved.get(parts[:at])):
            if (place := places.get(int(part), part)) is None:
                return None
            followed[at] = str(place)
    return tuple(followed)


def _spread(way: Parts, held: Any) -> Iterator[tuple[Parts, list[Any]]]:
    """Each list in what `way` reads, with keys in the place of its `*`."""
    if held is None:
        return
    if "*" in way:
        star = way.index("*")
        for key in keys_of(held):
            yield from _spread((*way[:star], part_for(key), *way[star + 1 :]), held[key])
    elif not isinstance(held, Mapping):
        yield way, list(held)
