"""Percentiles of durations, in memory that does not grow with their number."""

import math
import struct
from collections import Counter

_BATCH = 256


class Timings:
    """Durations in seconds. Percentiles are right to 0.5%, and the maximum is exact."""

    def __init__(self) -> None:
        self._bins: Counter[int] = Counter()
        """A duration's bin is the upper half of its bits as a float32, which gives 128 bins to an octave."""
        self._new: list[float] = []
        """Not yet in the bins. Sorting them in by the batch halves the cost of `add`."""
        self._max = self._total = 0.0
        self._min = math.inf

    @property
    def count(self) -> int:
        return len(self._new) + self._bins.total()

    @property
    def total(self) -> float:
        return self._total + sum(self._new)

    @property
    def mean(self) -> float:
        return self.total / (self.count or 1)

    def add(self, seconds: float) -> None:
        self._new.append(seconds)
        if len(self._new) == _BATCH:
            self._sort_in()

    def percentile(self, share: float) -> float:
        """The duration in seconds that `share` of them, from 0 to 1, do not exceed."""
        self._sort_in()
        left = share * self._bins.total()
        for index in sorted(self._bins, key=_middle) if share < 1 else ():
            left -= self._bins[index]
            if left <= 0:
                return min(self._max, max(self._min, _middle(index)))
        return self._max

    def summary(self) -> dict[str, float]:
        """p50, p99 and max, in milliseconds."""
        figures = {"p50": self.percentile(0.5), "p99": self.percentile(0.99), "max": self._max}
        return {name: round(seconds * 1000, 4) for name, seconds in figures.items()}

    def _sort_in(self) -> None:
        new, self._new = self._new, []
        self._max, self._total = max([self._max, *new]), self._total + sum(new)
        self._min = min([self._min, *new])
        self._bins.update(struct.unpack("<" + "xxH" * len(new), struct.pack(f"<{len(new)}f", *new)))


def _middle(index: int) -> float:
    """The duration in the middle of a bin."""
    seconds: float = struct.unpack("<f", struct.pack("<HH", 0x8000, index))[0]
    return seconds
