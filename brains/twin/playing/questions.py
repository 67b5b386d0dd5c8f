"""What the behaviour network is asked, and the queue that answers many questions in one batch."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..card import STACK
from .models import Floats, Models

_KEPT_MEMORIES = 4


@dataclass(slots=True, eq=False)
class Recall:
    """One player's results of earlier questions. They go by content, so no rewind can make them wrong."""

    seat: int
    memories: list[tuple[bytes, bytes]] = field(default_factory=list)
    """Rows, and the LSTM's state after them. The newest is first."""
    stacks: tuple[bytes, ...] | None = None
    habits: bytes = b""


@dataclass(slots=True, eq=False)
class Question:
    """What will this player do after the coming tick, on which it gives `choice`?"""

    recall: Recall
    rows: bytes
    stacks: tuple[bytes, ...]
    choice: int
    luck: float | None
    """Which of the likely answers it is, from 0 to 1. None asks for the paddle's median path."""
    answer: list[Any] | None = None
    """For each tick, a choice, or else where the paddle is after it."""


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
        count = len(questions)
        paths, odds = self._models.intent.run(
            {
                "stack": _floats(
                    [q.rows[-self._stack_bytes :] for q in questions], count, STACK, self._width
                ),
                "seat": np.array([q.recall.seat for q in questions]),
                "memory": _floats(self._memories(questions), count, -1),
                "habits": _floats([self._habits(q) for q in questions], count, -1),
                "choice": np.array([q.choice for q in questions]),
            }
        )
        for index, question in enumerate(questions):
            if question.luck is None:
                question.answer = paths[index].tolist()
            else:
                outcome = min(int(odds[index].searchsorted(question.luck)), odds.shape[1] - 1)
                wait, choice = divmod(outcome, self._choices)
                question.answer = [question.choice] * wait + [choice]
        return needed.answer or []

    def _memories(self, questions: Sequence[Question]) -> list[bytes]:
        """Run each LSTM over the whole stacks that it has not seen. Those equally far behind go together."""
        size, memories = self._stack_bytes, []
        behind: dict[int, list[tuple[int, bytes]]] = defaultdict(list)
        for index, question in enumerate(questions):
            rows, done, memory = question.rows, 0, self._blank
            for seen, after in question.recall.memories:
                if rows.startswith(seen):
                    done, memory = len(seen), after
                    break
            memories.append(memory)
            if (end := len(rows) - len(rows) % size) > done:
                behind[end - done].append((index, rows[:end]))
        for length, group in behind.items():
            count = len(group)
            (results,) = self._models.behaviour.run(
                {
                    "stacks": _floats([rows[-length:] for _, rows in group], count, -1, STACK, self._width),
                    "seat": np.array([questions[index].recall.seat for index, _ in group]),
                    "memory": _floats([memories[index] for index, _ in group], count, -1),
                }
            )
            for (index, rows), result in zip(group, results, strict=True):
                memories[index], recall = result.tobytes(), questions[index].recall
                recall.memories = [(rows, memories[index]), *recall.memories[: _KEPT_MEMORIES - 1]]
        return memories

    def _habits(self, question: Question) -> bytes:
        recall, stacks = question.recall, question.stacks
        if recall.stacks is not stacks:
            feeds = {
                "stacks": _floats(stacks or [bytes(self._stack_bytes)], 1, -1, STACK, self._width),
                "seat": np.array([recall.seat]),
                "present": np.full((1, len(stacks) or 1), bool(stacks), np.float32),
            }
            recall.stacks, recall.habits = stacks, self._models.habits.run(feeds)[0].tobytes()
        return recall.habits


def shared_queue(models: Models) -> Queue:
    """The queue of all twins in this thread."""
    if not hasattr(models.local, "queue"):
        models.local.queue = Queue(models)
    queue: Queue = models.local.queue
    return queue


def _floats(parts: Sequence[bytes], *shape: int) -> Floats:
    return np.frombuffer(b"".join(parts), np.float32).reshape(shape)
