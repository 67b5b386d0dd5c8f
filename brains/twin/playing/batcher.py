"""Turns many players' requests for a path into one call of the behaviour network."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .behaviour import rows_seen
from .learning import Block, BlockLearner
from .models import Models

_BATCH = 64
"""The most players in a call. Larger batches are no quicker, and onnxruntime keeps the memory that they took."""


@dataclass(slots=True, eq=False)
class PathRequest:
    """Asks for a player's path from its newest row on."""

    seat: int
    rows: bytearray
    end: int
    """The length of `rows` at the time of the request. The buffer may have grown since."""
    block: Block
    path: list[float] | None = None
    """The answer: the axes of each tick, from the row's own on. The list is flat, to spare the garbage collector."""


class InferenceBatcher:
    """Requests wait here for a tick. When one answer is needed, all waiting requests run as a batch."""

    def __init__(self, models: Models) -> None:
        self.waiting: dict[object, PathRequest] = {}
        """By who asks."""
        self.learner = BlockLearner(models)
        """For the histories of the same players."""
        self._models, coding = models, models.coding
        self._shape = rows_seen(coding), len(models.layout.columns)
        knots, ticks = [0, *coding.knots], np.arange(coding.knots[-1] + 1)
        self._by_tick = np.array([np.interp(ticks, knots, one) for one in np.eye(len(knots))[1:]]).T
        """Interpolates a path's knots."""

    def answer(self, asker: object, needed: PathRequest) -> list[float]:
        self.waiting[asker] = needed
        requests = list(self.waiting.values())
        self.waiting.clear()
        for start in range(0, len(requests), _BATCH):
            self._answer(requests[start : start + _BATCH])
        return needed.path or []

    def _answer(self, requests: Sequence[PathRequest]) -> None:
        models, size = self._models, 4 * self._shape[0] * self._shape[1]
        rows = np.frombuffer(b"".join([q.rows[q.end - size : q.end] for q in requests]), np.float32)
        rows, seats = rows.reshape(-1, *self._shape), [request.seat for request in requests]
        known = [request.block.knowledge for request in requests]
        predicted = models.behaviour.predict(rows, seats, [one.fit for one in known])
        candidates = np.concatenate([predicted[:, None], models.simple.open_loop(rows[:, -1], seats)], 1)
        winners: Any = np.array([one.winners for one in known])
        best = candidates[np.arange(len(rows))[:, None], winners, np.arange(winners.shape[1])]
        for request, path in zip(
            requests, (self._by_tick @ best).reshape(len(rows), -1).tolist(), strict=True
        ):
            request.path = path


def shared_batcher(models: Models) -> InferenceBatcher:
    """The batcher of all twins in this thread."""
    if not hasattr(models.local, "batcher"):
        models.local.batcher = InferenceBatcher(models)
    batcher: InferenceBatcher = models.local.batcher
    return batcher
