"""One player's match so far: its newest rows, and what has been learned from all earlier ones."""

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..coding import BLOCK
from .behaviour import rows_seen
from .learning import Block, BlockLearner, bits_of
from .network import Floats

if TYPE_CHECKING:
    from .models import Models


class History:
    """Keeps rows until the paths from a whole block of steps are known, and then hands them to a `Block`.

    `phase`, from 0 to 1, says how long afterwards a block is learned, so that rooms do that on different ticks.
    The block is queued a little earlier, so that a shared `learner` can put it into another player's batch.
    """

    __slots__ = (
        "_absent", "_block_rows", "_dropped", "_full", "_learn_at", "_learner", "_models", "_pack",
        "_queue_at", "_row_bytes", "_seen", "absences", "block", "rows", "seat",
    )  # fmt: skip

    def __init__(
        self, models: "Models", seat: int, phase: float = 0.5, learner: BlockLearner | None = None
    ) -> None:
        coding, width = models.coding, len(models.layout.columns)
        self._models, self.seat = models, seat
        self._pack, self._row_bytes = struct.Struct(f"{width}f").pack, 4 * width
        self._seen, self._block_rows = rows_seen(coding), BLOCK * coding.step
        self._full = (
            self._seen + self._block_rows - coding.step + int(coding.knots[-1]) + 1
        ) * self._row_bytes
        self._learn_at = self._full - int(0.9 * phase * self._block_rows + 1) * self._row_bytes
        self._queue_at = self._learn_at - self._block_rows // 12 * self._row_bytes
        self._learner = learner or BlockLearner(models)
        self.block = Block(self._learner, seat, self._learner.unknown[seat])
        self.rows = bytearray()
        """Snapshots and requests share this buffer, so it only ever grows or is replaced."""
        self._absent = 0
        """Bit i is set if the commands of row i were a stand-in's."""
        self._dropped = self.absences = 0

    def add(self, row: Sequence[float]) -> None:
        rows = self.rows
        rows += self._pack(*row) if rows else self._pack(*row) * (self._seen + 1)
        size = len(rows)
        if size == self._queue_at:
            self.block.queue()
        if size == self._learn_at:
            _ = self.block.knowledge
        if size == self._full:
            self.block = Block(self._learner, self.seat, self.block.knowledge, bytes(rows), self._absent)
            self.rows = rows[self._block_rows * self._row_bytes :]
            self._absent >>= self._block_rows
            self._dropped += self._block_rows

    def mark_absent(self) -> None:
        """The commands of the next row will be a stand-in's."""
        self._absent |= 1 << len(self.rows) // self._row_bytes
        self.absences += 1

    def absent_of_last(self, ticks: int) -> int:
        return (self._absent >> max(len(self.rows) // self._row_bytes - ticks, 0)).bit_count()

    def own_ticks(self) -> int:
        return self._dropped + len(self.rows) // self._row_bytes - self._seen - 1 - self.absences

    def own_commands(self) -> Floats:
        """The player's own commands in the rows that are still kept."""
        rows = self.newest(len(self.rows))
        own: Floats = rows[bits_of(self._absent, len(rows)) == 0]
        return own[:, self._models.coding.commands[self.seat]]

    def newest(self, count: int) -> Floats:
        rows = self.rows[-count * self._row_bytes :]
        return np.frombuffer(rows, np.float32).reshape(-1, self._row_bytes // 4)

    def forget(self, ticks: int) -> None:
        """Drop the newest rows, because their ticks come again."""
        kept = max(self._seen, len(self.rows) // self._row_bytes - ticks)
        self.absences -= (self._absent >> kept).bit_count()
        self.rows, self._absent = self.rows[: kept * self._row_bytes], self._absent & (1 << kept) - 1

    def copy(self, seat: int) -> "History":
        """The same rows for any seat. What has been learned holds only for this one."""
        other = History(self._models, seat, learner=self._learner)
        unknown = other.block
        other.restore(self.snapshot())
        other.block = self.block if seat == self.seat else unknown
        return other

    def snapshot(self) -> tuple[Any, ...]:
        return self.rows, len(self.rows), self.block, self._absent, self._dropped, self.absences

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        rows, length, self.block, self._absent, self._dropped, self.absences = snapshot
        self.rows = rows[:length]
