"""Compares the shapes of two pictures, at a small cost for each unchanged shape."""

from collections.abc import Sequence
from itertools import compress, count
from operator import ne

from ..core.picture import Shape


def changed_range(before: Sequence[Shape], after: Sequence[Shape]) -> tuple[int, int, int]:
    """(start, old_end, new_end): only `before[start:old_end]` and `after[start:new_end]` differ."""
    shorter = min(len(before), len(after))
    start = next(compress(count(), map(ne, before, after)), shorter)
    shared = min(
        shorter - start, next(compress(count(), map(ne, reversed(before), reversed(after))), shorter)
    )
    return start, len(before) - shared, len(after) - shared
