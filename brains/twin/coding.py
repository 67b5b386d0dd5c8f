"""What the behaviour network sees and predicts. Training and playing share these definitions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .layout import RowLayout

Points = Sequence[Sequence[float]]

STEP_MS = 100
"""The time between two steps of the LSTM."""
LAGS_MS = (0, 20, 40, 80, 140, 220, 320, 480, 700)
"""A step's input is a window: the rows of this long ago."""
PADDLE_KNOTS_MS = (40, 100, 160, 220, 300, 400, 500, 620, 740, 860, 1000, 1160, 1320, 1500, 1740, 2000)
COMMAND_KNOTS_MS = (40, 80, 140, 220, 320, 440, 600)
"""The times at which a path is predicted. It runs straight between them."""
BLOCK = 24
"""A player is learned in blocks of this many steps."""
KEPT = 0.985
"""With each new block, the weight of all earlier ones is multiplied by this."""
DOUBT = 48
"""habits = sum of features / (steps + DOUBT), so habits are near zero while little is known."""


class PathCoding:
    """A player's future as a path that starts at 0.

    Where each choice moves the paddle by a steady amount, its `effects`, the path is the paddle's. Elsewhere it is
    the running sum of the commands: one axis for each continuous command, and one that counts each choice.
    """

    def __init__(
        self,
        layout: RowLayout,
        choices: Points,
        continuous: Sequence[int],
        effects: Points | None,
        units: Sequence[float] = (),
    ) -> None:
        self.layout, self.choices, self.continuous = layout, choices, list(continuous)
        self.effects, self.units = effects, list(units)
        self.step = layout.ticks(STEP_MS)
        self.lags = np.array([round(ms * layout.tick_rate / 1000) for ms in LAGS_MS])
        self.knots = np.unique(
            [layout.ticks(ms) for ms in (PADDLE_KNOTS_MS if effects else COMMAND_KNOTS_MS)]
        )
        growth = 2 * np.sqrt(self.knots) if effects else self.knots**1.4 / 8
        self.scale = growth[:, None] * np.array(units or [1])
        """By knot and axis, the distance that the network calls 1."""
        self._choices = np.array(choices, np.float32)
        self._discrete = [index for index in range(len(choices[0])) if index not in continuous]
        self._counted = np.eye(len(choices))[:, : len(choices) * (len(choices) > 1 or not continuous)]
        self.paddles = [layout.places(seat.paddle) for seat in layout.seats]
        self.commands = [layout.places(seat.commands) for seat in layout.seats]

    def nearest(self, commands: NDArray[Any]) -> NDArray[np.intp]:
        """The index of the nearest choice to each row of a player's commands."""
        choices = self._choices[:, self._discrete]
        return np.asarray(((choices**2).sum(1) - 2 * commands[:, self._discrete] @ choices.T).argmin(1))

    def moves(self, commands: NDArray[Any]) -> NDArray[np.float64]:
        """How far each row of a player's commands moves the path in a tick."""
        if self.effects:
            return np.array(self.effects)[self.nearest(commands)]
        return np.hstack([commands[:, self.continuous], self._counted[self.nearest(commands)]])

    def expected(self, commands: NDArray[Any]) -> NDArray[np.float64]:
        """The paths that the network predicts the difference from, given each row of a player's newest commands.

        Most commands change smoothly, so theirs is that of `repeat`. A paddle's is 0.
        """
        if self.effects:
            return np.zeros((len(commands), 1, 1))
        return np.asarray(self.moves(commands)[:, None] * self.knots[:, None])

    def positions(self, rows: NDArray[Any], seat: int) -> NDArray[Any]:
        """The point of the path at each row."""
        if self.effects:
            return rows[:, self.paddles[seat]]
        return self.moves(rows[:, self.commands[seat]]).cumsum(0)

    def paths(self, positions: NDArray[Any], starts: NDArray[Any], ends: NDArray[Any]) -> NDArray[Any]:
        """The path from each of the rows `starts`, as [start, knot, axis]. A paddle's stops at the row in `ends`."""
        ticks = np.minimum(self.knots, (ends - starts)[..., None])
        paths = positions[starts[..., None] + ticks] - positions[starts][..., None, :]
        return np.asarray(paths if self.effects else paths * (self.knots / np.maximum(ticks, 1))[..., None])
