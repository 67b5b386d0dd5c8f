"""A few bytes a tick that tell on which tick, and in which field, two runs part.

A tick's fingerprint is one byte of digest for the whole state, and one for each field that changed on that
tick. Two runs that agreed on the tick before can only differ in such a field.
"""

import math
import zlib
from typing import Any, NamedTuple

from ..core.paths import part_for
from ..core.state import canonical
from ..core.state_writing import pack
from ..loop.world import World
from .format import Place

MAX_CHANGES = 32
"""A collection in which more elements change at once counts as one field."""
OBJECTS_A_TICK = 400
BYTES_AN_OBJECT = 200
_ABSENT: Any = object()


class Fingerprint(NamedTuple):
    places: list[Place]
    digests: bytes
    """That of the whole state, then one for each place."""


class Fingerprints:
    """Follows one world. The first fingerprint has every field, and each later one those that changed."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._last: Any = _ABSENT
        self.stride = 1
        """How many ticks apart a state as large as the last can be followed without slowing the game."""

    def take(self) -> Fingerprint:
        form, objects = outline(self._world)
        form, packed = pack(form)
        places: list[Place] = []
        values: list[Any] = []
        _changes(self._last, form, (), places, values)
        self._last, self.stride = form, math.ceil((objects + len(packed) / BYTES_AN_OBJECT) / OBJECTS_A_TICK)
        digests = [zlib.crc32(packed) & 255, *[zlib.crc32(pack(value)[1]) & 255 for value in values]]
        return Fingerprint(places, bytes(digests))

    def explain(self, recorded: Fingerprint, now: Fingerprint) -> str:
        """The fields that differ, given that `now` is the last one taken and is not `recorded`."""
        then, here = (dict(zip(one.places, one.digests[1:], strict=False)) for one in (recorded, now))
        if differing := [place for place in {**here, **then} if then.get(place) != here.get(place)]:
            return describe(self._last, differing)
        return f"one of {', '.join(map(_quote, now.places))}" if now.places else "the type of a field"


def outline(world: World) -> tuple[Any, int]:
    """The world as nested mappings and lists whose keys are the parts of paths, and its count of objects."""
    form, objects = canonical(world.game.state, named=True)
    if world.plans.running:
        plans = {slot: [p.index, p.acted, p.waited, p.finished] for slot, p in world.plans.running.items()}
        form = {**(form if type(form) is dict else {"state": form}), "(plans)": plans}
    return form, objects


def difference(one: Any, other: Any) -> str:
    """In words, the fields in which the outline `other` differs from `one`."""
    places: list[Place] = []
    _changes(one, other, (), places, [])
    return describe(other, places) if places else "the type of a field"


def describe(form: Any, places: list[Place]) -> str:
    value = form
    try:
        for part in places[0]:
            value = value[part]
    except (LookupError, TypeError):
        value = _ABSENT
    now = (
        " (now gone)"
        if value is _ABSENT
        else ""
        if type(value) in (dict, list, bytes)
        else f" (now {value!r:.60})"
    )
    others = [_quote(place) for place in places[1:6]] + ["more"] * (len(places) > 6)
    return _quote(places[0]) + now + (f", and also {', '.join(others)}" if others else "")


def _quote(place: Place) -> str:
    return f'"{".".join(map(part_for, place)):.200}"' if place else "the whole state"


def _changes(before: Any, after: Any, place: Place, places: list[Place], values: list[Any]) -> None:
    """Append each field that differs, and its new value."""
    count = len(places)
    if type(after) is dict and not next(iter(after), "#").startswith("#"):
        old = before if type(before) is dict else {}
        for key, held in after.items():
            if (was := old.get(key, _ABSENT)) != held:
                _changes(was, held, (*place, key), places, values)
        if old.keys() != after.keys():
            gone = [(*place, key) for key in old if key not in after]
            places += gone
            values += [None] * len(gone)
    elif type(after) is list and type(before) is list and len(before) == len(after):
        for index, held in enumerate(after):
            if before[index] != held:
                _changes(before[index], held, (*place, index), places, values)
                if len(places) - count > MAX_CHANGES:
                    break
    # Packing settles what `!=` leaves to chance: whether NaN equals NaN.
    elif (type(after) is float and after == after) or before is _ABSENT or pack(before)[1] != pack(after)[1]:
        places.append(place)
        values.append(after)
    if len(places) - count > MAX_CHANGES and place:
        places[count:], values[count:] = [place], [after]
