"""Means with 95% confidence intervals."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

_STUDENT = (12.7062, 4.3027, 3.1824, 2.7764, 2.5706, 2.4469, 2.3646, 2.3060)
"""The 97.5% quantile of Student's t for 1 to 8 degrees of freedom, where the series below is too coarse."""


class Interval(NamedTuple):
    """A single value has a mean and no bounds."""

    mean: float
    low: float | None
    high: float | None

    def text(self, digits: int = 1) -> str:
        spread = "" if self.high is None else f" ± {self.high - self.mean:,.{digits}f}"
        return f"{self.mean:z,.{digits}f}{spread}"


def mean_interval(values: Sequence[float]) -> Interval:
    """Student's interval for the mean of one or more independent values."""
    mean = statistics.fmean(values)
    if len(values) < 2:
        return Interval(mean, None, None)
    variance = math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1)
    half = _student(len(values) - 1) * math.sqrt(variance / len(values))
    return Interval(mean, mean - half, mean + half)


def paired_interval(ours: Sequence[float], theirs: Sequence[float]) -> Interval:
    """The interval of `ours` minus `theirs`, where each pair was measured under the same conditions."""
    return mean_interval([a - b for a, b in zip(ours, theirs, strict=True)])


def _student(freedom: int) -> float:
    if freedom <= len(_STUDENT):
        return _STUDENT[freedom - 1]
    # The Cornish-Fisher series around the normal quantile.
    return (
        1.959964 + 2.372271 / freedom + 2.822499 / freedom**2 + 2.555850 / freedom**3 + 1.589534 / freedom**4
    )
