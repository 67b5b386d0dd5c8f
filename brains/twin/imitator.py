"""One player's double: it watches rows, and gives the commands that the player would have given."""

import math
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from loopengine import Rng

from .card import HABIT_EVERY, HABITS, STACK, WINDOW, path_ticks
from .layout import pick
from .models import Floats, Models
from .questions import Question, Queue, Recall

SLACK = 0.9
"""How far the paddle may stray from its path before the command changes, in steps. It stops a stutter."""


class Imitator:
    """Watching costs no inference.

    An outage's first tick keeps the last command, which leaves a tick to gather a batch. For the rest of its
    first second the paddle follows its median path, which has the least absolute error. That path lacks the
    player's slips, so from then on commands are drawn by their odds, unless it is `careful`.
    """

    def __init__(self, models: Models, seat: int, queue: Queue, seed: int = 0, careful: bool = False) -> None:
        layout, card = models.layout, models.card
        self._queue, self._recall, self._rng = queue, Recall(seat), Rng(seed)
        self._pack = struct.Struct(f"{len(layout.columns)}f").pack
        self._row_bytes = 4 * len(layout.columns)
        self._full = (WINDOW + STACK) * self._row_bytes
        self._rally_of = pick(layout.places(layout.rally))
        self._commands_of = pick(layout.places(layout.seats[seat].commands))
        self._paddle_of = pick(layout.places(layout.seats[seat].paddle))
        self._choices, self._effects = card.choices, card.effects or []
        self._slack = SLACK * max((math.hypot(*effect) for effect in self._effects), default=0)
        self._careful_ticks = math.inf if careful else path_ticks(layout)
        self._rows = bytearray()
        self._stacks: tuple[bytes, ...] = ()
        self._question: Question | None = None
        self._step = self._choice = 0
        self.rally: tuple[Any, ...] | None = None
        self.elapsed = 0
        """Ticks of the outage so far."""

    def see(self, row: Sequence[float], tick: int) -> None:
        packed, rows = self._pack(*row), self._rows
        if (rally := self._rally_of(row)) != self.rally:
            self.rally, self._question, self._rows = rally, None, bytearray(packed * STACK)
            return
        # Snapshots share the buffer, so it only ever grows or is replaced.
        rows += packed
        if len(rows) >= self._full:
            self._rows = rows[WINDOW // 2 * self._row_bytes :]
        if not tick % HABIT_EVERY and not self.elapsed:
            self._stacks = (*self._stacks[1 - HABITS :], bytes(rows[-STACK * self._row_bytes :]))

    def choose(self, row: Sequence[float], ticks: int = 1) -> int:
        """The index of the commands for the tick after `row`, which it has seen. `ticks` have passed."""
        self.elapsed += ticks
        if (question := self._question) is None:
            choice = self.held(row)
        else:
            answer = question.answer or self._queue.answer(question)
            self._step = step = self._step + ticks
            choice = answer[step - 1] if step < len(answer) else answer[-1]
            if question.luck is None:
                choice = self._towards(choice, self._paddle_of(row))
            if step < len(answer):
                self._choice = choice
                return choice
        if self.elapsed >= self._careful_ticks:
            luck: float | None = self._rng.random()
        else:
            luck = None if self._effects else 0.5
        self._question = Question(self._recall, bytes(self._rows), self._stacks, choice, luck)
        self._queue.waiting[self._recall] = self._question
        self._step, self._choice = 0, choice
        return choice

    def held(self, row: Sequence[float]) -> int:
        """The choice that is nearest to the player's commands in a row."""
        commands = self._commands_of(row)
        misses = [math.dist(choice, commands) for choice in self._choices]
        return misses.index(min(misses))

    def hand_back(self) -> None:
        """The player is there."""
        self._queue.waiting.pop(self._recall, None)
        self.elapsed, self._question = 0, None

    def recent(self, count: int) -> Floats:
        """Up to that many of this rally's newest rows."""
        rows = self._rows[(STACK - 1) * self._row_bytes :][-count * self._row_bytes :]
        return np.frombuffer(rows, np.float32).reshape(-1, self._row_bytes // 4)

    def snapshot(self) -> tuple[Any, ...]:
        progress = self.rally, self.elapsed, self._question, self._step, self._choice, self._stacks
        return self._rows, len(self._rows), self._rng.state, progress

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        self._queue.waiting.pop(self._recall, None)
        rows, length, self._rng.state, progress = snapshot
        self._rows = rows[:length]
        self.rally, self.elapsed, self._question, self._step, self._choice, self._stacks = progress

    def _towards(self, target: Sequence[float], paddle: Sequence[float]) -> int:
        gap = list(map(float.__sub__, target, paddle))
        if math.dist(gap, self._effects[self._choice]) <= self._slack:
            return self._choice
        misses = [math.dist(gap, effect) for effect in self._effects]
        return misses.index(min(misses))
