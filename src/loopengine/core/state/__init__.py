"""Any game's state as a checksum and as plain data, with no code from the game's author."""

import hashlib
import random
import sys
from collections.abc import Iterator
from typing import Any

from ..errors import InputError
from ..hints import UNKNOWN
from ..schema import schema_of, walk
from .layout import ANYTHING, MAX_DEPTH, Declared, declared_root
from .packing import flatten, pack, pack_below
from .reading import Reader
from .writing import Writer

_NAMED_DEPTH = 640
"""Containers of the named form that stay open to comparison. Stored recordings hold digests down to here."""


def checksum(state: Any) -> str:
    """A digest that is the same in every process, whatever the order of sets and mappings."""
    return hashlib.sha256(pack(canonical(state)[0])[1]).hexdigest()[:16]


def canonical(state: Any, named: bool = False) -> tuple[Any, int]:
    """The data form that equal states share, and roughly how many objects it took to write.

    Shared objects are written out in full, unless the state has a cycle. `named` is as for `Writer`.
    """
    first = writer = Writer(True, True, named)
    declared = declared_root(type(state))
    data = _write(writer, state, declared)
    if first.shared and not first.cyclic:
        data = _write(writer := Writer(True, False, named), state, declared)
    if writer.deep:
        pack_below(data, _NAMED_DEPTH)
    return data, max(len(first.numbers), first.work)


def to_data(state: Any, *, typed: bool = False) -> Any:
    """A copy as lists, mappings with text keys, numbers, text, bytes and None, for msgpack.

    With `typed` the data also names the class of `state`, so `from_data` needs no `like` of that class.
    """
    writer = Writer()
    data = _write(writer, state, ANYTHING if typed else declared_root(type(state)))
    return pack({"#flat": flatten(data)} if writer.deep else data)[0]


def _write(writer: Writer, state: Any, declared: Declared) -> Any:
    try:
        return writer.write(state, declared)
    except RecursionError:
        raise InputError(
            f"the state is nested too deeply to be saved: the limit is {MAX_DEPTH:,} objects, or about 250"
            " tuples or frozen objects inside each other; keep them in a list and link them by index"
        ) from None


def from_data(data: Any, like: Any, *, typed: bool = False) -> Any:
    """A new state from untrusted `to_data`, or InputError. `like` is any state of the same game.

    Only classes that `like` holds or declares, or that stand beside those in their modules, are built, and
    their constructors do not run. With `typed`, `like` is anything that holds such classes.
    """
    reader = Reader(like)
    try:
        return (
            reader.read_all(data, ANYTHING, UNKNOWN)
            if typed
            else reader.read_all(data, declared_root(type(like)), like)
        )
    except Exception as error:
        # Hashing a half-built object runs the game's own code, which may raise anything.
        where = f' at "{".".join(map(str, reader.path)):.200}"' if reader.path else ""
        why = "it is nested too deeply" if isinstance(error, RecursionError) else f"{error!s:.200}"
        raise InputError(f"the data does not fit this game's state{where}: {why}") from None


def instances_in(state: Any, classes: type | tuple[type, ...]) -> Iterator[Any]:
    """Each object of those classes in a state, once, in an order that is the same in every process."""
    return (value for value in walk(state, order=Writer().in_order) if isinstance(value, classes))


def generators_in(state: Any, *others: type) -> Iterator[Any]:
    """Each `random.Random`, numpy `Generator` and `RandomState` in a state, and each instance of `others`."""
    numpy = sys.modules.get("numpy.random")
    return instances_in(
        state, (random.Random, *others, *((numpy.Generator, numpy.RandomState) if numpy else ()))
    )


def hidden_state(state: Any) -> str | None:
    """The name of a class in the state that no copy reproduces exactly, such as pymunk's `Space`, or None."""
    return next((cls.__name__ for cls in map(type, walk(state)) if schema_of(cls).hides_state), None)
