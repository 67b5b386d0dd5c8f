"""Limits the bandwidth of one direction of a session."""

BYTES_A_SECOND = 7500


class SendBudget:
    """Tells a sender which ticks to skip, for at most `longest_gap` seconds. Later packets repeat what was skipped."""

    __slots__ = ("_each_tick", "_most", "_owed")

    def __init__(self, tick_rate: float, longest_gap: float) -> None:
        self._each_tick, self._most = BYTES_A_SECOND / tick_rate, BYTES_A_SECOND * longest_gap
        self._owed = 0.0

    def tick(self) -> bool:
        """Let a tick pass, and return whether a packet may be sent on it."""
        owed = self._owed - self._each_tick
        self._owed = owed if owed > 0 else 0.0
        return owed < self._each_tick / 2

    def spend(self, size: int) -> None:
        owed = self._owed + size
        self._owed = owed if owed < self._most else self._most
