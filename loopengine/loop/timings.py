"""Percentiles of durations, in memory that does not grow with their number."""

import math
from collections import Counter

_EXACT = 1024
_BINS_PER_E = 200


class Timings:
    """Durations in seconds. Percentiles are right to 0.5%, and the maximum is exact."""

    def __init__(self) -> None:
        self._bins: Counter[int] = Counter()
        self._recent: list[float] = []
        self._max = 0.0
        self.last = 0.0

    def add(self, seconds: float) -> None:
        self.last = seconds
        self._recent.append(seconds)
        if len(self._recent) >= _EXACT:
            self._fold()

    def percentile(self, share: float) -> float:
        """The duration in seconds that `share` of them, from 0 to 1, do not exceed."""
        self._fold()
        left = share * self._bins.total()
        for index in sorted(self._bins):
            left -= self._bins[index]
            if left <= 0:
                return min(self._max, math.exp(index / _BINS_PER_E))
        return self._max

    def summary(self) -> dict[str, float]:
        """p50, p99 and max, in milliseconds."""
        figures = {"p50": self.percentile(0.5), "p99": self.percentile(0.99), "max": self._max}
        return {name: round(seconds * 1000, 4) for name, seconds in figures.items()}

    def _fold(self) -> None:
        log, ceil = math.log, math.ceil
        self._max = max([self._max, *self._recent])
        self._bins.update([ceil(log(s) * _BINS_PER_E) if s > 1e-9 else -4145 for s in self._recent])
        self._recent.clear()
