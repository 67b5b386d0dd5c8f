"""Imitates one player: watches rows, and gives the commands that the player would have given."""

import math
import struct
from collections.abc import Sequence
from operator import sub
from typing import Any

import numpy as np

from loopengine import Rng

from ..card import HABIT_EVERY, HABITS, STACK, WINDOW, path_ticks
from ..values import pick
from .batcher import HiddenStateCache, InferenceBatcher, InferenceRequest
from .models import Floats, Models

SLACK = 0.9
"""The command changes once the paddle is this many steps off its path. The margin prevents jitter."""
MEDIAN = 0.5


class Imitator:
    """Runs the behaviour network only during an outage, which has three phases.

    1. On the first tick it repeats the last command, which leaves a tick to gather a batch.

    2. For the rest of the first second the paddle follows the predicted median path, which has the least absolute
    error. A `careful` imitator stays in this phase.

    3. The median path lacks the player's mistakes, so after that it plays freely: it samples commands by their
    probabilities, and stands still while it has lost fewer rallies than the player's record would give.
    """

    def __init__(
        self, models: Models, seat: int, batcher: InferenceBatcher, seed: int = 0, careful: bool = False
    ) -> None:
        layout = models.layout
        self._batcher, self._cache, self._rng = batcher, HiddenStateCache(seat), Rng(seed)
        self._pack = struct.Struct(f"{len(layout.columns)}f").pack
        self._row_bytes = 4 * len(layout.columns)
        self._full = (WINDOW + STACK) * self._row_bytes
        self._rally_of = pick(layout.places(layout.rally))
        self._commands_of = pick(layout.places(layout.seats[seat].commands))
        self._paddle_of = pick(layout.places(layout.seats[seat].paddle))
        self._conceded = [layout.rally.index(path) for path in layout.seats[seat].conceded]
        self._choices = models.choices
        self._slack = 0.0 if careful else SLACK * models.choices.step
        self._careful_ticks = math.inf if careful else path_ticks(layout)
        self._rows = bytearray()
        self._stacks: tuple[bytes, ...] = ()
        self._request: InferenceRequest | None = None
        self._due = self._choice = 0
        self._free_ticks = self._free_losses = 0
        self.rally: tuple[Any, ...] | None = None
        self.began: int | None = None
        """The first tick of the outage, during one."""

    def see(self, row: Sequence[float], tick: int) -> None:
        if self._rally_of(row) != self.rally:
            self._begin_rally(row, tick)
            return
        # Snapshots and requests share the buffer, so it only ever grows or is replaced.
        rows = self._rows
        rows += self._pack(*row)
        if len(rows) >= self._full:
            self._rows = rows[WINDOW // 2 * self._row_bytes :]
        if not tick % HABIT_EVERY and self.began is None:
            self._stacks = (*self._stacks[1 - HABITS :], bytes(rows[-STACK * self._row_bytes :]))

    def choose(self, row: Sequence[float], tick: int) -> int:
        """The index of the choice for `tick`, whose `row` was given to `see`. Ticks may be skipped."""
        request = self._request
        if request is None:
            self.began = tick if self.began is None else self.began
            return self._ask(self.held(row), tick)
        answer = request.answer or self._batcher.answer(request)
        step = tick - self._due
        if request.luck is not None:
            if step < len(answer) - 1:
                return int(answer[step])
            return self._ask(answer[-1], tick)
        paddle = self._paddle_of(row)
        end = (step + 1) * len(paddle)
        target = answer[end - len(paddle) : end] or answer[-len(paddle) :]
        gap = tuple(map(sub, target, paddle))
        if math.dist(gap, self._choices.effects[self._choice]) > self._slack:
            self._choice = self._choices.steer(self._choice, gap)
        return self._choice if end < len(answer) else self._ask(self._choice, tick)

    def held(self, row: Sequence[float]) -> int:
        """The choice that is nearest to the player's commands in a row."""
        return self._choices.nearest(self._commands_of(row))

    def hand_back(self, tick: int) -> None:
        """End the outage: the player's own input is back."""
        self._batcher.waiting.pop(self._cache, None)
        self._free_ticks += self._played_freely(tick)
        self.began = self._request = None

    def forget(self, ticks: int, tick: int) -> None:
        """Drop the newest rows, because `tick` comes again."""
        self._rows = self._rows[: max(STACK * self._row_bytes, len(self._rows) - ticks * self._row_bytes)]
        self._request = None
        self.began = self.began if self.began is not None and self.began < tick else None

    def recent(self, count: int) -> Floats:
        """Up to that many of this rally's newest rows."""
        rows = self._rows[(STACK - 1) * self._row_bytes :][-count * self._row_bytes :]
        return np.frombuffer(rows, np.float32).reshape(-1, self._row_bytes // 4)

    def snapshot(self) -> tuple[Any, ...]:
        outage = self.began, self._request, self._due, self._choice, self._rng.state
        record = self.rally, self._stacks, self._free_ticks, self._free_losses
        return self._rows, len(self._rows), outage, record

    def restore(self, snapshot: tuple[Any, ...]) -> None:
        self._batcher.waiting.pop(self._cache, None)
        rows, length, outage, record = snapshot
        self._rows = rows[:length]
        self.began, self._request, self._due, self._choice, self._rng.state = outage
        self.rally, self._stacks, self._free_ticks, self._free_losses = record

    def _begin_rally(self, row: Sequence[float], tick: int) -> None:
        rally = self._rally_of(row)
        if self.rally and self._played_freely(tick):
            self._free_losses += sum(rally[place] - self.rally[place] for place in self._conceded)
        self.rally, self._request, self._rows = rally, None, bytearray(self._pack(*row) * STACK)

    def _played_freely(self, tick: int) -> int:
        """How many ticks of this outage were in the third phase."""
        return 0 if self.began is None else int(max(0, tick + 1 - self.began - self._careful_ticks))

    def _owes_a_rally(self, tick: int) -> bool:
        """Whether the player, at its own rate of losing, would have lost one more rally than free play has."""
        if not (self._conceded and self.rally):
            return False
        free = self._free_ticks + self._played_freely(tick)
        own_losses = self.rally[self._conceded[0]] - self._free_losses
        return bool(own_losses * free / max(tick - free, self._careful_ticks) >= self._free_losses + 0.5)

    def _ask(self, choice: int, tick: int) -> int:
        request = InferenceRequest(self._cache, self._rows, len(self._rows), self._stacks, choice, None)
        if self.began is not None and tick + 1 - self.began >= self._careful_ticks:
            request.luck = self._rng.random()
            request.answer = [self._choices.rest] if self._owes_a_rally(tick) else None
        elif not self._choices.effects:
            request.luck = MEDIAN
        if not request.answer:
            self._batcher.waiting[self._cache] = request
        self._request = request
        self._due, self._choice = tick + 1, choice
        return choice
