"""Percentiles of durations, in memory that does not grow with their number."""

from collections import defaultdict
from math import ceil, log2

_BINS_PER_OCTAVE = 140


class Timings:
    """Durations in seconds. Percentiles are right to 0.5%, and the maximum is exact."""

    def __init__(self) -> None:
        self._bins: defaultdict[int, int] = defaultdict(int)
        self._max = 0.0

    def add(self, seconds: float) -> None:
        self._bins[ceil(log2(seconds if seconds > 1e-9 else 1e-9) * _BINS_PER_OCTAVE)] += 1
        if seconds > self._max:
            self._max = seconds

    def percentile(self, share: float) -> float:
        """The duration in seconds that `share` of them, from 0 to 1, do not exceed."""
        left = share * sum(self._bins.values())
        for index in sorted(self._bins):
            left -= self._bins[index]
            if left <= 0:
                return min(self._max, 2 ** (index / _BINS_PER_OCTAVE))
        return self._max

    def summary(self) -> dict[str, float]:
        """p50, p99 and max, in milliseconds."""
        figures = {"p50": self.percentile(0.5), "p99": self.percentile(0.99), "max": self._max}
        return {name: round(seconds * 1000, 4) for name, seconds in figures.items()}
