"""Time sync: keeps a client just far enough ahead of the server for its inputs to arrive in time."""

import math
from collections import deque

WINDOW_SECONDS = 2
COVERED = 0.95
"""The share of packets that the lead is chosen for. The rest is left to later packets and to rewinds."""
MAX_STEPS = 8
_SLOWING = 0.1
_PATIENCE = 25


class TimeSync:
    """Estimates, from echoed packets, on which server tick a packet arrives if it is sent at a given time."""

    def __init__(self, tick_rate: float, lead_ms: float) -> None:
        self._rate, self._lead = tick_rate, max(1.0, lead_ms * tick_rate / 1000)
        self._samples: deque[float] = deque(maxlen=max(20, math.ceil(WINDOW_SECONDS * tick_rate)))
        self._wanted = self._offset = -math.inf
        self._count = self._early = 0

    def learn(self, sent: float, clock: int) -> None:
        """A packet sent at the client's time `sent` came just before the server's tick `clock`."""
        self._samples.append(clock - sent * self._rate)
        self._count += 1
        if self._count % 4 == 1:
            self._wanted = sorted(self._samples)[int(COVERED * len(self._samples))]

    def steps(self, now: float, clock: int, started: bool) -> int:
        """How many ticks to run now, usually 1. The client's next input is for the server's tick `clock`."""
        # Being late costs inputs, so the client speeds up at once. It slows down gently, so as not to be seen.
        far = not started or self._offset - self._wanted > self._rate
        slowed = self._offset - _SLOWING
        self._offset = self._wanted if far or self._wanted > slowed else slowed
        behind = now * self._rate + self._offset + self._lead - clock
        self._early = self._early + 1 if behind < -0.75 else 0
        if behind < -1.75 or self._early > _PATIENCE or (self._early and not started):
            self._early = 0
            return 0
        return 1 if behind <= 0.75 else min(MAX_STEPS, 1 + math.ceil(behind - 0.75))
