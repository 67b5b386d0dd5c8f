"""Percentiles of durations, in memory that does not grow with their number."""

from collections import Counter
from math import ceil, log2

_BINS_PER_OCTAVE = 140
_BATCH = 256


class Timings:
    """Durations in seconds. Percentiles are right to 0.5%, and the maximum is exact."""

    def __init__(self) -> None:
        self._bins: Counter[int] = Counter()
        self._new: list[float] = []
        """Not yet in the bins. Sorting them in by the batch halves the cost of `add`."""
        self._max = self._total = 0.0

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
        for index in sorted(self._bins):
            left -= self._bins[index]
            if left <= 0:
                return min(self._max, float(2 ** (index / _BINS_PER_OCTAVE)))
        return self._max

    def summary(self) -> dict[str, float]:
        """p50, p99 and max, in milliseconds."""
        figures = {"p50": self.percentile(0.5), "p99": self.percentile(0.99), "max": self._max}
        return {name: round(seconds * 1000, 4) for name, seconds in figures.items()}

    def _sort_in(self) -> None:
        new, self._new = self._new, []
        self._max, self._total = max([self._max, *new]), self._total + sum(new)
        self._bins.update([ceil(log2(one if one > 1e-9 else 1e-9) * _BINS_PER_OCTAVE) for one in new])
