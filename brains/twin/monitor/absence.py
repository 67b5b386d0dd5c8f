"""Detects outages that are too regular, or too convenient, to come from a bad link."""

import math
import statistics
from collections import deque
from collections.abc import Sequence
from itertools import pairwise

from loopengine import Percept

from ..values import pick
from .aim import AimSettings

Outages = Sequence[tuple[int, int]]
"""The first tick and the length of each, oldest first."""

REGULAR = 7
"""So many outages in a row must keep time."""
SPREAD = 0.05
"""Their gaps and lengths may vary by this share of the period, as a standard deviation."""
LEAST_SHARE = 0.3
"""Of the time, that they must take up. Wi-Fi scans and satellite handovers are regular too, but brief."""
ODDS = 10_000
"""How many times likelier the timing of outages must be on purpose than by chance."""
_BEFORE_SECONDS = 0.5
"""An outage is convenient if it reaches into this time before one of the player's attempts."""
_ON_PURPOSE = 0.95
"""The share of a cheat's outages that are expected to be convenient."""
_ATTEMPTS = 64


class AbsenceCheck:
    """`aim` names the counts that show the player's attempts. Without it, only regularity is checked."""

    def __init__(self, aim: AimSettings | None, tick_rate: float) -> None:
        self._counts_of = pick([name for name in (aim.hits, aim.misses) if name] if aim else [])
        self._tick_rate, self._before = tick_rate, _BEFORE_SECONDS * tick_rate
        self._counts: tuple[int, ...] | None = None
        self._attempts: deque[int] = deque(maxlen=_ATTEMPTS)
        self._newest = self._weighed = -1
        self._log_odds, self._convenient, self._total = 0.0, 0, 0

    def judge(self, percept: Percept, outages: Outages) -> str | None:
        counts = self._counts_of(percept)
        if self._counts not in (None, counts):
            self._attempts.append(percept.tick)
        self._counts = counts
        if not outages:
            return None
        fresh, self._newest = outages[-1][0] != self._newest, outages[-1][0]
        return (fresh and self._regular(outages[-REGULAR:])) or self._too_convenient(outages)

    def _regular(self, outages: Outages) -> str | None:
        if len(outages) < REGULAR:
            return None
        starts, lengths = zip(*outages, strict=True)
        gaps = [later - earlier for earlier, later in pairwise(starts)]
        period, length = statistics.fmean(gaps), statistics.fmean(lengths)
        if length < LEAST_SHARE * period or max(map(statistics.pstdev, (gaps, lengths))) > SPREAD * period:
            return None
        ms = 1000 / self._tick_rate
        return f"its input was missing for {length * ms:.0f} ms in every {period * ms:.0f}, {REGULAR} times in a row"

    def _too_convenient(self, outages: Outages) -> str | None:
        """A cumulative sum test. By chance, an outage is as convenient as one of its length at any other time."""
        attempts = self._attempts
        for index, (first, length) in enumerate(outages):
            if first <= self._weighed or len(attempts) < 3 or attempts[-1] < first + length:
                continue
            self._weighed, reach = first, length + self._before
            chance = sum(min(b - a, reach) for a, b in pairwise(attempts)) / (attempts[-1] - attempts[0])
            if chance >= _ON_PURPOSE or self._follows_a_timer(outages[: index + 1]):
                continue
            convenient = any(first < attempt <= first + reach for attempt in attempts)
            self._log_odds += math.log(
                _ON_PURPOSE / chance if convenient else (1 - _ON_PURPOSE) / (1 - chance)
            )
            self._convenient, self._total = self._convenient + convenient, self._total + 1
            if self._log_odds <= 0:
                self._log_odds, self._convenient, self._total = 0.0, 0, 0
        if self._log_odds < math.log(ODDS):
            return None
        return (
            f"{self._convenient} of its last {self._total} outages came just before one of its attempts, "
            f"which is over {ODDS:,} times likelier on purpose than by chance"
        )

    def _follows_a_timer(self, outages: Outages) -> bool:
        """Whether the last outage keeps time with the two before it, and more closely than with the attempts.

        Such an outage is no new evidence. A timer whose period is near the ball's meets many attempts in a row.
        """
        if len(outages) < 3:
            return False
        oldest, before, first = (start for start, _ in outages[-3:])
        leads = [next(at for at in self._attempts if at > start) - start for start in (before, first)]
        off_the_timer = abs((first - before) - (before - oldest))
        return off_the_timer <= SPREAD * (first - before) and off_the_timer < abs(leads[1] - leads[0])
