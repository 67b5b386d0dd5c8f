"""The twin in closed loop: each predicted row is the input of the next."""

from collections.abc import Iterator, Sequence

import numpy as np

from .batcher import InferenceBatcher
from .history import History
from .imitator import Imitator
from .models import Memory, Models
from .network import Floats


class Rollout:
    """A batch of worlds that the physics and rules networks advance, starting from true rows."""

    def __init__(self, models: Models, past: Floats) -> None:
        """`past` is [world, row, column]."""
        self._models, self.state = models, past[:, -1, : len(models.layout.state)]
        self._memory: Memory = models.step(models.paired(past), {})[1] if past.shape[1] > 1 else {}

    def step(self, commands: Floats) -> Floats:
        """Advance one tick and return the states. Nothing changes in place, so a shallow copy is a snapshot."""
        rows = np.concatenate([self.state, commands], 1)[:, None]
        states, self._memory = self._models.step(rows, self._memory)
        self.state = states[:, 0]
        return self.state


def forecast(models: Models, past: Floats, histories: Sequence[Sequence[History]], ticks: int) -> Floats:
    """All of `unfold`, as [world, tick, column]."""
    return np.stack(list(unfold(models, past, histories, ticks)), 1)


def unfold(
    models: Models, past: Floats, histories: Sequence[Sequence[History]], ticks: int
) -> Iterator[Floats]:
    """Yield the predicted states tick by tick, with every player's commands predicted too.

    `histories` holds one for each world and seat, up to the last row of `past`. They grow by the predicted rows.
    """
    batcher, rollout = InferenceBatcher(models), Rollout(models, past)
    imitators = [[Imitator(models, history, batcher) for history in seats] for seats in histories]
    rows = past[:, -1].tolist()
    for tick in range(ticks):
        chosen = [
            [imitator.choose(row, tick) for imitator in seats]
            for seats, row in zip(imitators, rows, strict=True)
        ]
        commands = np.array(chosen, np.float32).reshape(len(past), -1)
        state = rollout.step(commands)
        yield state
        rows = np.concatenate([state, commands], 1).tolist()
        for seats, row in zip(imitators, rows, strict=True):
            for imitator in seats:
                imitator.history.mark_absent()
                imitator.history.add(row)


def forecast_with_paddles(models: Models, past: Floats, future: Floats) -> Floats:
    """Like `forecast`, given the players' true commands and bodies from the rows of `future`."""
    layout, rollout, states = models.layout, Rollout(models, past), []
    bodies = layout.places(layout.behaviour)
    for row in future.swapaxes(0, 1):
        states.append(rollout.step(row[:, len(layout.state) :]))
        rollout.state[:, bodies] = row[:, bodies]
    return np.stack(states, 1)
