"""Learns players from blocks of their rows, several blocks in one batch."""

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..coding import BLOCK
from .behaviour import SCORED, rows_seen
from .simple import RunningScore

if TYPE_CHECKING:
    from .models import Models

_MOST_ABSENT = 0.1
"""A path is the player's own while a stand-in gave at most this share of its commands."""
_BATCH = 12
"""The most blocks that wait. They are learned inside one tick."""


class Knowledge(NamedTuple):
    fit: Any
    score: RunningScore
    winners: NDArray[np.intp]
    chased: int | None
    """These two are `score.best()`."""


class Block:
    """Rows to learn from, on top of what is `known`. Snapshots share it, so it is learned only once."""

    __slots__ = ("_learner", "absent", "known", "rows", "seat")

    def __init__(
        self, learner: "BlockLearner", seat: int, known: Knowledge, rows: bytes = b"", absent: int = 0
    ) -> None:
        self._learner, self.seat, self.known = learner, seat, known
        self.rows = rows
        """Empty once `known` includes them."""
        self.absent = absent
        """Bit i is set if the commands of row i were a stand-in's."""

    @property
    def knowledge(self) -> Knowledge:
        if self.rows:
            self._learner.queue(self, now=True)
        return self.known

    def queue(self) -> None:
        """Its knowledge will be needed soon."""
        self._learner.queue(self)


class BlockLearner:
    """Blocks wait here until one of them is needed or the batch is full. Then all are learned."""

    def __init__(self, models: "Models") -> None:
        self._models = models
        self._waiting: list[Block] = []

    @functools.cached_property
    def unknown(self) -> list[Knowledge]:
        """By seat, the knowledge of a player who has shown nothing."""
        fit = self._models.behaviour.unknown
        return [Knowledge(fit, score, *score.best()) for score in self._models.simple.unscored]

    def queue(self, block: Block, now: bool = False) -> None:
        if block.rows and block not in self._waiting:
            self._waiting.append(block)
        if now or len(self._waiting) == _BATCH:
            waiting, self._waiting = self._waiting, []
            for seat in {block.seat for block in waiting}:
                self._learn([block for block in waiting if block.seat == seat], seat)
            for learned in waiting:
                learned.rows = b""

    def _learn(self, blocks: Sequence[Block], seat: int) -> None:
        """The blocks' rows lie end to end in one array, and `starts` is [block, step]."""
        models, coding, layout = self._models, self._models.coding, self._models.layout
        rows = np.frombuffer(b"".join([block.rows for block in blocks]), np.float32)
        rows = rows.reshape(-1, len(layout.columns))
        size = len(rows) // len(blocks)
        starts = np.arange(rows_seen(coding), len(rows), size)[:, None] + np.arange(BLOCK) * coding.step
        absent = sum(block.absent % (1 << size) << size * place for place, block in enumerate(blocks))
        absences = bits_of(absent, len(rows)).cumsum()
        missed = absences[starts[..., None] + coding.knots] - absences[starts - coding.step, None]
        own = missed <= _MOST_ABSENT * (coding.knots + coding.step)
        played = own.any((1, 2))
        if not (learned := [block for block, has_played in zip(blocks, played, strict=True) if has_played]):
            return
        starts, own = starts[played], own[played]
        marks = rows[:, layout.places(layout.rally)]
        is_last = np.append((marks[1:] != marks[:-1]).any(1), True)
        is_last[size - 1 :: size] = True
        last_rows = np.flatnonzero(is_last)
        ends = last_rows[last_rows.searchsorted(starts)]
        positions = [coding.positions(one, seat) for one in rows.reshape(len(blocks), size, -1)]
        paths = coding.paths(np.concatenate(positions), starts, ends)
        known = np.logical_and.accumulate(own, 2) & (starts[..., None] + coding.knots <= ends[..., None])
        fits, predicted = models.behaviour.learn(
            [block.known.fit for block in learned], seat, rows, starts, paths, known[..., 0] & own[..., -1]
        )
        simple = models.simple.paths(rows, starts[:, SCORED].ravel(), seat)
        simple = simple.reshape(len(learned), -1, *simple.shape[1:])
        candidates = np.concatenate([predicted[:, :, None], simple], 2)
        errors = (np.abs(candidates - paths[:, SCORED, None]) / coding.scale).sum(4)
        for block, fit, its_errors, its_known in zip(learned, fits, errors, known[:, SCORED], strict=True):
            score = block.known.score.plus(its_errors, its_known)
            block.known, block.rows = Knowledge(fit, score, *score.best()), b""


def bits_of(number: int, count: int) -> NDArray[np.int64]:
    """The lowest bits of a number, lowest first."""
    packed = np.frombuffer(number.to_bytes(count // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=count, bitorder="little").astype(np.int64)
