"""Any game's state as a checksum and as plain data, with no code from the game's author."""

import hashlib
from typing import Any

from ..errors import InputError
from ..hints import UNKNOWN
from .layout import ANYTHING, root
from .packing import pack
from .reading import Reader
from .writing import Writer

_TOO_DEEP = (
    "the state is nested too deeply to be saved; where many objects link to each other,"
    " keep them in a list and link them by index"
)


def checksum(state: Any) -> str:
    """A digest that is the same in every process, whatever the order of sets and mappings."""
    return hashlib.sha256(pack(canonical(state)[0])[1]).hexdigest()[:16]


def canonical(state: Any, named: bool = False) -> tuple[Any, int]:
    """The data form that equal states share, and about how many objects' worth of work it took.

    Only a state that holds itself keeps its `#same` marks.
    """
    writer, declared = Writer(True, True, named), root(state)
    try:
        data = writer.write(state, declared)
        if writer.shared and not writer.cyclic:
            data = Writer(True, False, named).write(state, declared)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    return data, max(len(writer.numbers), writer.work)


def to_data(state: Any, *, typed: bool = False) -> Any:
    """A copy as lists, mappings with text keys, numbers, text, bytes and None, for msgpack.

    With `typed` it also names its own class, so that `like` need not be of that class.
    """
    try:
        return pack(Writer().write(state, ANYTHING if typed else root(state)))[0]
    except RecursionError:
        raise InputError(_TOO_DEEP) from None


def from_data(data: Any, like: Any, *, typed: bool = False) -> Any:
    """A new state from untrusted `to_data`, or InputError. `like` is any state of the same game.

    Only classes that `like` holds or declares, or that stand beside those in their modules, are built, and
    their constructors do not run. With `typed`, `like` is anything that holds such classes.
    """
    reader = Reader(like)
    try:
        return reader.read_all(data, ANYTHING, UNKNOWN) if typed else reader.read_all(data, root(like), like)
    except Exception as error:
        # Hashing a half-built object runs the game's own code, which may raise anything.
        where = f' at "{".".join(map(str, reader.way)):.200}"' if reader.way else ""
        why = "it is nested too deeply" if isinstance(error, RecursionError) else f"{error!s:.200}"
        raise InputError(f"the data does not fit this game's state{where}: {why}") from None
