"""Detects a client's world that has drifted from the server's, by comparing checksums once a second."""

import math

from ...loop.worker import Call
from ...loop.world import World
from ..encoding import WorldEncoder
from ..protocol.wire import is_check_tick

_KEPT = 16
"""Checksums that wait for the other side's. A large state's may come seconds late."""
_MOST_PENDING = 4


class DriftDetector:
    """Compares the final world with the server's, and the predicted world with the final one."""

    def __init__(self, encoder: WorldEncoder, room: int, tick_rate: float) -> None:
        self._encoder, self._room, self._second = encoder, room, math.ceil(tick_rate)
        self._final: dict[int, Call[str]] = {}
        self._predicted: dict[int, Call[str]] = {}
        self._server: dict[int, str] = {}
        self._compared = True
        """Every checksum is done, and none has come since the last comparison."""
        self.diverged = False
        """The final world differs from the server's, and must be fetched again."""
        self.mispredicts = False
        """The same decisions have given the predicted world another state than the final one."""

    def is_due(self, tick: int) -> bool:
        """Whether to take checksums before this tick. None are taken while the worker is far behind."""
        due = is_check_tick(tick, self._room, self._second)
        return due and sum(not call.done for call in self._final.values()) < _MOST_PENDING

    def add_server(self, tick: int, checksum: str) -> None:
        self._server[tick], self._compared = checksum, False
        if len(self._server) > _KEPT:
            del self._server[min(self._server)]

    def add_final(self, world: World) -> None:
        self._add(self._final, world)

    def add_predicted(self, world: World) -> None:
        self._add(self._predicted, world)

    def reset(self) -> None:
        """The final world has been loaded from the server."""
        self._final.clear()
        self._predicted.clear()
        self.diverged = False

    def compare(self) -> None:
        if self._compared:
            return
        self._compared = all(call.done for call in (*self._final.values(), *self._predicted.values()))
        for tick, ours in self._final.items():
            if ours.done and not ours.error:
                self.diverged |= self._server.pop(tick, ours.value) != ours.value
                if (predicted := self._predicted.get(tick)) and predicted.done and not predicted.error:
                    self.mispredicts |= predicted.value != ours.value and not self.diverged

    def _add(self, checksums: dict[int, Call[str]], world: World) -> None:
        checksums[world.tick], self._compared = self._encoder.checksum(world), False
        if len(checksums) > _KEPT:
            del checksums[min(checksums)]
