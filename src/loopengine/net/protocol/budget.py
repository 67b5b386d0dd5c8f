"""Keeping one direction of a session to its share of the line."""

BYTES_A_SECOND = 7500


class SendBudget:
    """Packets repeat each other, so a sender can skip ticks. It never waits longer than `longest_gap` seconds."""

    def __init__(self, tick_rate: float, longest_gap: float) -> None:
        self._each_tick, self._most = BYTES_A_SECOND / tick_rate, BYTES_A_SECOND * longest_gap
        self._owed = 0.0

    def tick(self) -> bool:
        """Let a tick pass, and say whether a packet may go."""
        self._owed = max(0.0, self._owed - self._each_tick)
        return self._owed < self._each_tick / 2

    def spend(self, size: int) -> None:
        self._owed = min(self._owed + size, self._most)
