"""What the behaviour network is asked, and the queue that answers many questions in one batch."""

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
class Recall:
    """One player's results of earlier questions. They go by content, so no rewind can make them wrong."""

    seat: int
    memories: tuple[tuple[bytearray, int, bytes], ...] = ()
    """Rows, how many of their bytes the LSTM has seen, and its state after those. The newest is first."""
    stacks: tuple[bytes, ...] = ()
    habits: Any = None
    """The habits network's answer for `stacks`, in double precision."""


@dataclass(slots=True, eq=False)
class Question:
    """What will this player do after the coming tick, on which it gives `choice`?"""

    recall: Recall
    rows: bytearray
    end: int
    """The length of `rows` when it was asked. They may have grown since."""
    stacks: tuple[bytes, ...]
    choice: int
    luck: float | None
    """Which of the likely answers it is, from 0 to 1. None asks for the paddle's median path."""
    answer: list[Any] | None = None
    """For each tick, a choice, or else the paddle's coordinates after it. It is flat, to spare the GC."""


class Queue:
    """Questions wait here for a tick. The first answer that is needed brings all the others with it."""

    def __init__(self, models: Models) -> None:
        self.waiting: dict[Recall, Question] = {}
        self._models = models
        self._width = len(models.layout.columns)
        self._stack_bytes = 4 * STACK * self._width
        self._blank = bytes(4 * models.behaviour.widths["memory"])
        self._choices = len(models.card.choices)

    def answer(self, needed: Question) -> list[Any]:
        self.waiting[needed.recall] = needed
        questions = list(self.waiting.values())
        self.waiting.clear()
        outdated = [q for q in questions if q.recall.stacks is not q.stacks or q.recall.habits is None]
        for start in range(0, len(outdated), _HABITS_BATCH):
            self._update_habits(outdated[start : start + _HABITS_BATCH])
        for start in range(0, len(questions), _BATCH):
            self._answer(questions[start : start + _BATCH])
        return needed.answer or []

    def _answer(self, questions: Sequence[Question]) -> None:
        count, size = len(questions), self._stack_bytes
        paths, odds = self._models.intent.run(
            {
                "stack": _floats([q.rows[q.end - size : q.end] for q in questions], count, STACK, -1),
                "seat": np.array([q.recall.seat for q in questions]),
                "memory": _floats(self._memories(questions), count, -1),
                "habits": np.array([q.recall.habits for q in questions], np.float32),
                "choice": np.array([q.choice for q in questions]),
            }
        )
        for index, (question, cumulative) in enumerate(zip(questions, odds.tolist(), strict=True)):
            if question.luck is None:
                question.answer = paths[index].ravel().tolist()
            else:
                outcome = bisect_left(cumulative, question.luck, 0, len(cumulative) - 1)
                wait, choice = divmod(outcome, self._choices)
                question.answer = [question.choice] * wait + [choice]

    def _memories(self, questions: Sequence[Question]) -> list[bytes]:
        """Run each LSTM over the whole stacks that it has not seen, in a few calls for all of them."""
        size = self._stack_bytes
        ends = [question.end - question.end % size for question in questions]
        seen, memories = map(list, zip(*map(self._recalled, questions), strict=True))
        behind = moved = [index for index, end in enumerate(ends) if seen[index] < end]
        while behind:
            # The batch's length is that of its shortest member. This one gets the most stacks done.
            behind = sorted(behind, key=lambda index: seen[index] - ends[index])
            done = [rank * (ends[index] - seen[index]) for rank, index in enumerate(behind, 1)]
            count = done.index(most := max(done)) + 1
            batch, length = behind[:count], most // count
            stacks = [questions[index].rows[seen[index] : seen[index] + length] for index in batch]
            (results,) = self._models.behaviour.run(
                {
                    "stacks": _floats(stacks, count, -1, STACK, self._width),
                    "seat": np.array([questions[index].recall.seat for index in batch]),
                    "memory": _floats([memories[index] for index in batch], count, -1),
                }
            )
            for index, result in zip(batch, results, strict=True):
                seen[index], memories[index] = seen[index] + length, result.tobytes()
            behind = [index for index in behind if seen[index] < ends[index]]
        for index in moved:
            recall, newest = questions[index].recall, (questions[index].rows, seen[index], memories[index])
            recall.memories = (newest, *recall.memories[: _KEPT_MEMORIES - 1])
        return memories

    def _recalled(self, question: Question) -> tuple[int, bytes]:
        """How many bytes of its rows the LSTM has seen before, and its state after them."""
        for rows, seen, memory in question.recall.memories:
            if seen <= question.end and (rows is question.rows or question.rows.startswith(rows[:seen])):
                return seen, memory
        return 0, self._blank

    def _update_habits(self, questions: Sequence[Question]) -> None:
        """Habits are a sum over stacks, so the network need only see those that have come and gone."""
        changes = [_changes(question.recall.stacks, question.stacks) for question in questions]
        longest = max(1, *(len(come) + len(gone) for _, come, gone in changes))
        present, stacks = np.zeros((len(questions), longest), np.float32), []
        for weights, (_, come, gone) in zip(present, changes, strict=True):
            weights[: len(gone)], weights[len(gone) : len(gone) + len(come)] = -1, 1
            stacks += [*gone, *come, bytes(self._stack_bytes * (longest - len(come) - len(gone)))]
        (averages,) = self._models.habits.run(
            {
                "stacks": _floats(stacks, len(questions), longest, STACK, self._width),
                "seat": np.array([question.recall.seat for question in questions]),
                "present": present,
            }
        )
        sums = averages * (present.sum(1, np.float64, keepdims=True) + HABIT_DOUBT)
        for question, total, (goes_on, _, _) in zip(questions, sums, changes, strict=True):
            recall = question.recall
            if goes_on:
                total += recall.habits * (len(recall.stacks) + HABIT_DOUBT)
            recall.stacks, recall.habits = question.stacks, total / (len(question.stacks) + HABIT_DOUBT)


def _changes(old: Sequence[bytes], new: Sequence[bytes]) -> tuple[bool, Sequence[bytes], Sequence[bytes]]:
    """Whether `new` is best had from `old`, and the stacks that have come and gone since then, or since none."""
    if new and new[0] in old:
        gone = old.index(new[0])
        kept = len(old) - gone
        if gone < kept and len(old) <= len(new) and old[gone:] == new[:kept]:
            return True, new[kept:], old[:gone]
    return False, new, ()


def shared_queue(models: Models) -> Queue:
    """The queue of all twins in this thread."""
    if not hasattr(models.local, "queue"):
        models.local.queue = Queue(models)
    queue: Queue = models.local.queue
    return queue


def _floats(parts: Sequence[bytes | bytearray], *shape: int) -> Floats:
    return np.frombuffer(b"".join(parts), np.float32).reshape(shape)
