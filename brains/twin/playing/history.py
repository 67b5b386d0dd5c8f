"""One player's match so far: its newest rows, and what has been learned from all earlier ones."""

import functools
import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..coding import BLOCK, PathCoding
from .behaviour import CONTEXT, SCORED
from .network import Floats
from .simple import RunningScore

if TYPE_CHECKING:
    from .models import Models

_MOST_ABSENT = 0.1
"""A path is the player's own while a stand-in gave at most this share of its commands."""


def rows_seen(coding: PathCoding) -> int:
    """How many rows a prediction is made from."""
    return int(coding.lags[-1]) + CONTEXT * coding.step


class Knowledge(NamedTuple):
    fit: Any
    score: RunningScore
    winners: NDArray[np.intp]
    chased: int | None
    """These two are `score.best()`."""


class Block:
    """Rows to learn from, after those of the `previous` block. Snapshots share it, so it is learned only once."""

    def __init__(
        self, models: "Models", seat: int, previous: Knowledge | None, rows: bytes, absent: int
    ) -> None:
        self._models, self._seat, self._previous, self._rows, self._absent = (
            models,
            seat,
            previous,
            rows,
            absent,
        )

    @functools.cached_property
    def knowledge(self) -> Knowledge:
        models, seat, previous = self._models, self._seat, self._previous
        if previous is None:
            score = models.simple.unscored[seat]
            return Knowledge(models.behaviour.unknown, score, *score.best())
        coding, layout = models.coding, models.layout
        rows = np.frombuffer(self._rows, np.float32).reshape(-1, len(layout.columns))
        starts = rows_seen(coding) + np.arange(BLOCK) * coding.step
        absences = _bits(self._absent, len(rows)).cumsum()
        ticks = coding.knots + coding.step
        own = (
            absences[starts[:, None] + coding.knots] - absences[starts - coding.step, None]
            <= _MOST_ABSENT * ticks
        )
        if not own.any():
            return previous
        marks = rows[:, layout.places(layout.rally)]
        last_rows = np.flatnonzero(np.append((marks[1:] != marks[:-1]).any(1), True))
        ends = last_rows[last_rows.searchsorted(starts)]
        paths = coding.paths(coding.positions(rows, seat), starts, ends)
        known = np.logical_and.accumulate(own, 1) & (starts[:, None] + coding.knots <= ends[:, None])
        fit, predicted = models.behaviour.learn(
            previous.fit, seat, rows, starts, paths, known[:, 0] & own[:, -1]
        )
        candidates = np.concatenate([predicted[:, None], models.simple.paths(rows, starts[SCORED], seat)], 1)
        score = previous.score.plus(
            (np.abs(candidates - paths[SCORED, None]) / coding.scale).sum(3), known[SCORED]
        )
        self._previous, self._rows = None, b""
        return Knowledge(fit, score, *score.best())


class History:
    """Keeps rows until the paths from a whole block of steps are known, and then hands them to a `Block`.

    `phase`, from 0 to 1, says how long afterwards a block is learned, so that rooms do that on different ticks.
    """

    def __init__(self, models: "Models", seat: int, phase: float = 0.5) -> None:
        coding, width = models.coding, len(models.layout.columns)
        self._models, self.seat = models, seat
        self._pack, self._row_bytes = struct.Struct(f"{width}f").pack, 4 * width
        self._seen, self._block_rows = rows_seen(coding), BLOCK * coding.step
        self._full = (
            self._seen + self._block_rows - coding.step + int(coding.knots[-1]) + 1
        ) * self._row_bytes
        self._learn_at = self._full - int(0.9 * phase * self._block_rows + 1) * self._row_bytes
        self.block = Block(models, seat, None, b"", 0)
        self.rows = bytearray()
        """Snapshots and requests share this buffer, so it only ever grows or is replaced."""
        self._absent = 0
        """Bit i is set if the commands of row i were a stand-in's."""
        self._dropped = self.absences = 0

    def add(self, row: Sequence[float]) -> None:
        rows = self.rows
        rows += self._pack(*row) if rows else self._pack(*row) * (self._seen + 1)
        if len(rows) == self._learn_at:
            _ = self.block.knowledge
        if len(rows) == self._full:
            self.block = Block(self._models, self.seat, self.block.knowledge, bytes(rows), self._absent)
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
        own: Floats = rows[_bits(self._absent, len(rows)) == 0]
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
        other = History(self._models, seat)
        unknown = other.block
        other.restore(self.snapshot())
        other.block = self.block if seat == self.seat else unknown
        return other

    def snapshot(self) -> tuple[Any, ...]:
        return self.rows, len(self.rows), self.block, self._absent, self._dropped, self.absences

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        rows, length, self.block, self._absent, self._dropped, self.absences = snapshot
        self.rows = rows[:length]


def _bits(number: int, count: int) -> NDArray[np.int64]:
    packed = np.frombuffer(number.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").astype(np.int64)
