"""Watches the size of the process. clingo never frees a symbol, so only a new process gives their memory back."""

import psutil

MAX_GROWTH = 16 << 20
_EVERY = 32


class MemoryGrowth:
    """Tells when the process has grown enough to be worth replacing."""

    def __init__(self) -> None:
        self._process = psutil.Process()
        self._decisions = 0
        self._limit = 0

    def too_large(self) -> bool:
        """Call it once a decision. Growth counts from the 32nd, so a program that is merely large is not replaced."""
        self._decisions += 1
        if self._decisions % _EVERY:
            return False
        resident: int = self._process.memory_info().rss
        self._limit = self._limit or resident + max(MAX_GROWTH, resident // 4)
        return resident > self._limit
