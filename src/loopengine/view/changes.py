"""What differs between the shapes of two pictures, at a small cost for each one that does not."""

from collections.abc import Sequence
from itertools import compress, count
from operator import ne

from ..core.picture import Shape


def differing(before: Sequence[Shape], after: Sequence[Shape]) -> tuple[int, int, int]:
    """A start and two ends: the two are equal outside `before[start:end]` and `after[start:other_end]`."""
    shorter = min(len(before), len(after))
    start = next(compress(count(), map(ne, before, after)), shorter)
    shared = min(
        shorter - start, next(compress(count(), map(ne, reversed(before), reversed(after))), shorter)
    )
    return start, len(before) - shared, len(after) - shared
