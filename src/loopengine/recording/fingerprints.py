"""A few bytes a tick that tell on which tick, and in which field, two runs first differ.

A tick's fingerprint is one byte of digest for the whole state, and one for each field that changed on that
tick. Two runs that agreed on the tick before can only differ in such a field.
"""

import functools
import operator
from typing import Any, NamedTuple
from zlib import crc32

import msgspec

from ..core.paths import part_for
from ..core.state import canonical
from ..core.state.packing import pack
from ..loop.world import World
from .format import Place

MAX_CHANGES = 32
"""A collection in which more elements change at once counts as one field."""
BYTES_AN_OBJECT = 200
_ABSENT: Any = object()
_NUMBERS = (float, int)
_encode = msgspec.msgpack.Encoder().encode


class Fingerprint(NamedTuple):
    places: list[Place]
    digests: bytes
    """One byte for the whole state, then one for each place."""


class Fingerprinter:
    """Follows one world. The first fingerprint has every field, and each later one those that changed."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._last: Any = _ABSENT
        self.objects = 0
        """The size of the last state, with its bytes counted as objects too."""

    def take(self) -> Fingerprint:
        return self.digest(canonical_form(self._world))

    def digest(self, sized_form: tuple[Any, int]) -> Fingerprint:
        """The fingerprint of what `canonical_form` gave earlier. Forms must come in the order of ticks."""
        form, packed = pack(sized_form[0])
        places: list[Place] = []
        digests = bytearray((crc32(packed) & 255,))
        _changes(self._last, form, (), places, digests)
        self._last, self.objects = form, sized_form[1] + len(packed) // BYTES_AN_OBJECT
        return Fingerprint(places, bytes(digests))

    def explain(self, recorded: Fingerprint, now: Fingerprint) -> str:
        """The fields that differ, given that `now` is the last one taken and is not `recorded`."""
        then, here = (dict(zip(one.places, one.digests[1:], strict=False)) for one in (recorded, now))
        differing = {place: None for place in {**here, **then} if then.get(place) != here.get(place)}
        if outermost := [p for p in differing if not any(p[:n] in differing for n in range(min(len(p), 32)))]:
            return _describe(self._last, outermost)
        return f"one of {', '.join(map(_quote, now.places))}" if now.places else "the type of a field"


def canonical_form(world: World) -> tuple[Any, int]:
    """The canonical form of a world, whose keys are the parts of paths, and its size in objects."""
    form, objects = canonical(world.game.state, named=True)
    if world.plans.running:
        plans = {slot: [p.index, p.acted, p.waited, p.finished] for slot, p in world.plans.running.items()}
        form = {**(form if type(form) is dict else {"state": form}), "(plans)": plans}
    if world.shared is not None:
        shared, more = canonical(vars(world.shared), named=True)
        form, objects = (
            {**(form if type(form) is dict else {"state": form}), "shared": shared},
            objects + more,
        )
    return form, objects


def difference(one: Any, other: Any) -> str:
    """In words, the fields in which the canonical form `other` differs from `one`."""
    places: list[Place] = []
    _changes(one, other, (), places, bytearray(1))
    return _describe(other, places) if places else "the type of a field"


def _describe(form: Any, places: list[Place]) -> str:
    try:
        value = functools.reduce(operator.getitem, places[0], form)
        now = "" if type(value) in (dict, list, bytes) else f" (now {value!r:.60})"
    except (LookupError, TypeError):
        now = " (now gone)"
    others = [_quote(place) for place in places[1:6]] + ["more"] * (len(places) > 6)
    return _quote(places[0]) + now + (f", and also {', '.join(others)}" if others else "")


def _quote(place: Place) -> str:
    return f'"{".".join(map(part_for, place)):.200}"' if place else "the whole state"


def _changes(before: Any, after: Any, place: Place, places: list[Place], digests: bytearray) -> None:
    """Append each field that differs, and the digest of its new value."""
    count = len(places)
    if type(after) is dict and next(iter(after), "#")[:1] != "#":
        old = before if type(before) is dict else {}
        for key, held in after.items():
            if (was := old.get(key, _ABSENT)) == held:
                continue
            if type(held) in _NUMBERS and held == held:
                places.append((*place, key))
                digests.append(crc32(_encode(held)) & 255)
            else:
                _changes(was, held, (*place, key), places, digests)
        if old.keys() != after.keys():
            gone = [(*place, key) for key in old if key not in after]
            places += gone
            digests += bytes(len(gone))
    elif type(after) is list and type(before) is list and len(before) == len(after):
        for index, held in enumerate(after):
            if before[index] != held:
                _changes(before[index], held, (*place, index), places, digests)
                if len(places) - count > MAX_CHANGES:
                    break
    # Encoding settles what `!=` leaves to chance: whether NaN equals NaN.
    elif before is _ABSENT or _encode(before) != _encode(after):
        places.append(place)
        digests.append(crc32(_encode(after)) & 255)
    if len(places) - count > MAX_CHANGES and place:
        places[count:], digests[count + 1 :] = [place], [crc32(_encode(after)) & 255]
