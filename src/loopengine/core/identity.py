"""Identity in lists: tracks where each object of a list has moved, so that nothing has to be kept by index.

Writes, sensor windows, plans and the members of an `each` slot all follow their objects with these functions.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import compress, count
from typing import Any

from .frozen import ATOMS, FrozenDict
from .paths import Parts, StatePath, fill_stars, keys_of, part_for
from .writes import Columns

Moves = dict[Any, int | None]
"""By its old index, the new index of each object that has moved, or None for one that has left the list."""
Moved = dict[Parts, Moves]
"""The moves in several lists, by the path that each list had before."""


def moves(before: Sequence[Any], now: Sequence[Any]) -> Moves:
    """How the objects of the list `before` have moved in `now`.

    A new object at an old index counts as the old object, because games with frozen elements replace them on every
    change. That rule is dropped once the list has shrunk or an object has moved: then the old object has left.
    """
    if len(before) <= len(now) and all(map(operator.is_, before, now)):
        return {}
    changed = [*compress(count(), map(operator.is_not, before, now))]
    arrived, left = [*changed, *range(len(before), len(now))], [*changed, *range(len(now), len(before))]
    places = {id(one): at for at in arrived if type(one := now[at]) not in ATOMS}
    found = dict(zip(left, map(places.get, map(id, map(before.__getitem__, left))), strict=True))
    return found if len(now) < len(before) or any(at is not None for at in found.values()) else {}


class ElementTracker:
    """Tracks the elements of one list or mapping from each call to the next."""

    def __init__(self, state: Any, path: str) -> None:
        self._peek = StatePath(state, path).peek
        self._seen: list[Any] = []

    def update(self, state: Any) -> tuple[list[Any], Moves]:
        """The collection's keys, and the moves since the last call."""
        collection = self._peek(state)
        collection = () if collection is None else collection
        before, self._seen = self._seen, [] if isinstance(collection, Mapping) else list(collection)
        return list(keys_of(collection)), moves(before, self._seen)


class TrackedLists:
    """The lists of objects that some paths lead through with a `*`."""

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

    def track(self, state: Any) -> "IdentityTracker | None":
        """Start to track the objects that the lists hold now. None if there are no such lists."""
        return IdentityTracker(self._read, state) if self._peeks else None

    def _read(self, state: Any) -> dict[Parts, list[Any]]:
        return {at: held for way, peek in self._peeks.items() for at, held in _spread(way, peek(state))}


class IdentityTracker:
    """Tracks the objects that some lists held when the tracker was made.

    Update it on every tick. Otherwise a new object could be taken for one that left that index on an earlier tick.
    """

    def __init__(self, read: Callable[[Any], dict[Parts, list[Any]]], state: Any) -> None:
        self._read, self._last = read, read(state)
        self._sizes = {way: len(held) for way, held in self._last.items()}
        self._moved: Moved = {}

    def update(self, state: Any) -> Moved:
        """All moves since the tracker was made."""
        lists, moved = self._read(state), self._moved
        for way, size in self._sizes.items():
            now = lists.get(follow(way, moved) or (), [])
            if step := moves(self._last[way], now):
                so_far = moved[way].values() if way in moved else range(size)
                moved[way] = dict(enumerate(map(step.get, so_far, so_far)))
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


def follow_columns(
    pattern: Parts, keys: Columns, values: Sequence[Any], moved: Moved
) -> tuple[Parts | None, Columns, Sequence[Any]]:
    """`follow` for many paths, given as columns of keys for the `*` of `pattern`. Rows that have gone are left out."""
    stars = [at for at, part in enumerate(pattern) if part == "*"]
    if any(part.isdecimal() for part in pattern[stars[0] :]) and any(len(way) > stars[0] for way in moved):
        raise LookupError("a fixed index under a `*` may lead elsewhere in each element")
    first = moved.get(pattern[: stars[0]], {})
    followed = [list(map(first.get, keys[0], keys[0]))]
    for level, at in enumerate(stars[1:], 1):
        outer = list(zip(*keys[:level], strict=True))
        lists = {one: moved.get(fill_stars(pattern[:at], one), {}) for one in set(outer)}
        followed.append([lists[one].get(key, key) for one, key in zip(outer, keys[level], strict=True)])
    for level in range(len(stars)):
        if None in followed[level]:
            kept = [key is not None for key in followed[level]]
            followed, values = (
                [list(compress(column, kept)) for column in followed],
                list(compress(values, kept)),
            )
    return follow(pattern, moved), tuple(followed), values


def reordered(reading: Any, pattern: Parts, moved: Moved) -> Any:
    """An earlier reading of `pattern` with each object at its present index, and None at the index of a newcomer."""
    if reading is None or "*" not in pattern:
        return reading
    at = pattern.index("*")
    if "*" in pattern[at + 1 :]:
        inner = {
            key: reordered(reading[key], (*pattern[:at], part_for(key), *pattern[at + 1 :]), moved)
            for key in keys_of(reading)
        }
        reading = FrozenDict(inner) if isinstance(reading, Mapping) else tuple(inner.values())
    if not (places := moved.get(pattern[:at])):
        return reading
    indexes = range(len(reading))
    by_place: dict[Any, Any] = dict(zip(map(places.get, indexes, indexes), reading, strict=True))
    by_place.pop(None, None)
    return tuple(map(by_place.get, range(max(by_place, default=-1) + 1)))


def _spread(way: Parts, held: Any) -> Iterator[tuple[Parts, list[Any]]]:
    """Each list in `held`, the value of the path `way`, with the list's own path."""
    if held is None:
        return
    if "*" in way:
        star = way.index("*")
        for key in keys_of(held):
            yield from _spread((*way[:star], part_for(key), *way[star + 1 :]), held[key])
    elif not isinstance(held, Mapping):
        yield way, list(held)
