"""Where the objects of a list have gone since it was last looked at."""

import operator
from collections.abc import Sequence
from typing import Any

from .frozen import ATOMS


def moves(before: Sequence[Any], now: Sequence[Any]) -> dict[int, int | None]:
    """For each index of `before` that no longer stands for its element, the new index, or None if it has gone.

    An element counts as still there if a new object has taken its place and no other has moved in: games with
    frozen elements replace them on every change.
    """
    if len(before) <= len(now) and all(map(operator.is_, before, now)):
        return {}
    places = {id(one): index for index, one in enumerate(now) if type(one) not in ATOMS}
    known = places.keys() & map(id, before)
    found: dict[int, int | None] = {}
    for index, old in enumerate(before):
        if index >= len(now) or (old is not now[index] and known & {id(old), id(now[index])}):
            found[index] = places.get(id(old))
    return found
