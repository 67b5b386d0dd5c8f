"""Batches many players' requests to the behaviour network, and caches each player's LSTM state."""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..card import HABIT_DOUBT, STACK
from .models import Floats, Models

_KEPT_MEMORIES = 4
"""Enough to reach back past a rewind."""
_BATCH, _HABITS_BATCH = 256, 16
"""The most players in a call. Larger batches are no quicker, and onnxruntime keeps the memory that they took."""


@dataclass(slots=True, eq=False)
class HiddenStateCache:
    """One player's earlier network outputs. Entries are matched by their input, so a rewind cannot spoil them."""

    seat: int
    memories: tuple[tuple[bytearray, int, bytes], ...] = ()
    """Newest first: a buffer of rows, how many of its bytes the LSTM has seen, and the LSTM's state after them."""
    stacks: tuple[bytes, ...] = ()
    habits: Any = None
    """The habits network's answer for `stacks`, in double precision."""


@dataclass(slots=True, eq=False)
class InferenceRequest:
    """Asks what a player will do after the coming tick, on which it gives `choice`."""

    cache: HiddenStateCache
    rows: bytearray
    end: int
    """The length of `rows` at the time of the request. The buffer may have grown since."""
    stacks: tuple[bytes, ...]
    choice: int
    luck: float | None
    """The quantile, from 0 to 1, at which the next command is sampled. None asks for the paddle's median path."""
    answer: list[Any] | None = None
    """For each tick a choice, or for a path the paddle's coordinates. The list is flat, to spare the collector."""


class InferenceBatcher:
    """Requests wait here for a tick. When one answer is needed, all waiting requests run as a batch."""

    def __init__(self, models: Models) -> None:
        self.waiting: dict[HiddenStateCache, InferenceRequest] = {}
        self._models = models
        self._width = len(models.layout.columns)
        self._stack_bytes = 4 * STACK * self._width
        self._blank = bytes(4 * models.behaviour.widths["memory"])
        self._choices = len(models.card.choices)

    def answer(self, needed: InferenceRequest) -> list[Any]:
        self.waiting[needed.cache] = needed
        requests = list(self.waiting.values())
        self.waiting.clear()
        outdated = [q for q in requests if q.cache.stacks is not q.stacks or q.cache.habits is None]
        for start in range(0, len(outdated), _HABITS_BATCH):
            self._update_habits(outdated[start : start + _HABITS_BATCH])
        for start in range(0, len(requests), _BATCH):
            self._answer(requests[start : start + _BATCH])
        return needed.answer or []

    def _answer(self, requests: Sequence[InferenceRequest]) -> None:
        count, size = len(requests), self._stack_bytes
        paths, odds = self._models.intent.run(
            {
                "stack": _floats([q.rows[q.end - size : q.end] for q in requests], count, STACK, -1),
                "seat": np.array([q.cache.seat for q in requests]),
                "memory": _floats(self._memories(requests), count, -1),
                "habits": np.array([q.cache.habits for q in requests], np.float32),
                "choice": np.array([q.choice for q in requests]),
            }
        )
        for index, (request, cumulative) in enumerate(zip(requests, odds.tolist(), strict=True)):
            if request.luck is None:
                request.answer = paths[index].ravel().tolist()
            else:
                outcome = bisect_left(cumulative, request.luck, 0, len(cumulative) - 1)
                wait, choice = divmod(outcome, self._choices)
                request.answer = [request.choice] * wait + [choice]

    def _memories(self, requests: Sequence[InferenceRequest]) -> list[bytes]:
        """Run each LSTM over the whole stacks that it has not seen, in a few calls for all of them."""
        size = self._stack_bytes
        ends = [request.end - request.end % size for request in requests]
        seen, memories = map(list, zip(*map(self._cached, requests), strict=True))
        behind = moved = [index for index, end in enumerate(ends) if seen[index] < end]
        while behind:
            # The batch's length is that of its shortest member. This one gets the most stacks done.
            behind = sorted(behind, key=lambda index: seen[index] - ends[index])
            done = [rank * (ends[index] - seen[index]) for rank, index in enumerate(behind, 1)]
            count = done.index(most := max(done)) + 1
            batch, length = behind[:count], most // count
            stacks = [requests[index].rows[seen[index] : seen[index] + length] for index in batch]
            (results,) = self._models.behaviour.run(
                {
                    "stacks": _floats(stacks, count, -1, STACK, self._width),
                    "seat": np.array([requests[index].cache.seat for index in batch]),
                    "memory": _floats([memories[index] for index in batch], count, -1),
                }
            )
            for index, result in zip(batch, results, strict=True):
                seen[index], memories[index] = seen[index] + length, result.tobytes()
            behind = [index for index in behind if seen[index] < ends[index]]
        for index in moved:
            cache, newest = requests[index].cache, (requests[index].rows, seen[index], memories[index])
            cache.memories = (newest, *cache.memories[: _KEPT_MEMORIES - 1])
        return memories

    def _cached(self, request: InferenceRequest) -> tuple[int, bytes]:
        """How many bytes of the request's rows the LSTM has already seen, and its state after them."""
        for rows, seen, memory in request.cache.memories:
            if seen <= request.end and (rows is request.rows or request.rows.startswith(rows[:seen])):
                return seen, memory
        return 0, self._blank

    def _update_habits(self, requests: Sequence[InferenceRequest]) -> None:
        """Habits are a sum over stacks, so the network need only see those that have come and gone."""
        changes = [_changes(request.cache.stacks, request.stacks) for request in requests]
        longest = max(1, *(len(come) + len(gone) for _, come, gone in changes))
        present, stacks = np.zeros((len(requests), longest), np.float32), []
        for weights, (_, come, gone) in zip(present, changes, strict=True):
            weights[: len(gone)], weights[len(gone) : len(gone) + len(come)] = -1, 1
            stacks += [*gone, *come, bytes(self._stack_bytes * (longest - len(come) - len(gone)))]
        (averages,) = self._models.habits.run(
            {
                "stacks": _floats(stacks, len(requests), longest, STACK, self._width),
                "seat": np.array([request.cache.seat for request in requests]),
                "present": present,
            }
        )
        sums = averages * (present.sum(1, np.float64, keepdims=True) + HABIT_DOUBT)
        for request, total, (goes_on, _, _) in zip(requests, sums, changes, strict=True):
            cache = request.cache
            if goes_on:
                total += cache.habits * (len(cache.stacks) + HABIT_DOUBT)
            cache.stacks, cache.habits = request.stacks, total / (len(request.stacks) + HABIT_DOUBT)


def _changes(old: Sequence[bytes], new: Sequence[bytes]) -> tuple[bool, Sequence[bytes], Sequence[bytes]]:
    """Whether to update the habits of `old` instead of starting anew, the stacks to add, and those to subtract."""
    if new and new[0] in old:
        gone = old.index(new[0])
        kept = len(old) - gone
        if gone < kept and len(old) <= len(new) and old[gone:] == new[:kept]:
            return True, new[kept:], old[:gone]
    return False, new, ()


def shared_batcher(models: Models) -> InferenceBatcher:
    """The batcher of all twins in this thread."""
    if not hasattr(models.local, "batcher"):
        models.local.batcher = InferenceBatcher(models)
    batcher: InferenceBatcher = models.local.batcher
    return batcher


def _floats(parts: Sequence[bytes | bytearray], *shape: int) -> Floats:
    return np.frombuffer(b"".join(parts), np.float32).reshape(shape)
