"""The simple stand-ins that the network must beat on each player, and the running score that compares them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..card import Scaling
from ..coding import KEPT, PathCoding
from ..layout import PlayerColumns, RowLayout
from .network import Floats

DECAY_MS = 100
"""`decay` repeats the last command for this long, and then rests."""
NETWORK, OPEN_LOOP = 0, 4
"""Candidates by index: the network; `repeat`, `decay` and `idle`; from `OPEN_LOOP` on, a chaser of each target."""
_HEAD_START = 4
"""After n comparisons, the network's error counts n / (n + _HEAD_START), so that chance seldom displaces it."""


class RunningScore(NamedTuple):
    """How well each candidate would have stood in for a player, had its link been cut during its own play."""

    errors: NDArray[Any]
    """Summed, by candidate and knot."""
    counts: NDArray[Any]
    """By knot."""

    def plus(self, errors: NDArray[Any], known: NDArray[Any]) -> "RunningScore":
        """With more `errors`, as [start, candidate, knot], of which those count that are `known` by [start, knot]."""
        return RunningScore(
            KEPT * self.errors + (errors * known[:, None]).sum(0), KEPT * self.counts + known.sum(0)
        )

    def best(self) -> tuple[NDArray[np.intp], int | None]:
        """The best open-loop candidate at each knot, and the index of a target if chasing it is better on the whole.

        Knots that lie further ahead than any comparison has reached go with the last one that has been reached.
        """
        scored = np.minimum(np.arange(len(self.counts)), max(int(np.count_nonzero(self.counts)) - 1, 0))
        errors = self.errors.copy()
        errors[NETWORK] *= self.counts / (self.counts + _HEAD_START)
        errors = errors[:, scored] + 1e-9
        chasers = (errors[OPEN_LOOP:] / errors[:OPEN_LOOP].min(0)).mean(1)
        return errors[:OPEN_LOOP].argmin(0), int(chasers.argmin()) if chasers.min(initial=1) < 1 else None


class SimpleStandIns:
    """Gives their paths without playing the game."""

    def __init__(self, coding: PathCoding, scaling: Scaling, rest: int) -> None:
        layout, self._coding = coding.layout, coding
        self._commands, self._paddles = np.array(coding.commands), np.array(coding.paddles)
        self.targets = [_targets(layout, seat) if coding.effects else [] for seat in layout.seats]
        knots = coding.knots[:, None]
        self._held = np.stack([knots, np.minimum(knots, layout.ticks(DECAY_MS)), 0 * knots])
        self._rested = (knots - self._held) * coding.moves(np.array([coding.choices[rest]]))
        self._farthest = knots * np.abs(coding.effects or [[0.0]]).max(0)
        ends = (scaling.low or [-np.inf] * len(scaling.mean), scaling.high or [np.inf] * len(scaling.mean))
        self._low, self._high = (np.array(end) for end in ends)
        self.unscored = [
            RunningScore(np.zeros((OPEN_LOOP + len(targets), len(knots))), np.zeros(len(knots)))
            for targets in self.targets
        ]
        """By seat."""

    def open_loop(self, rows: Floats, seats: Sequence[int]) -> NDArray[Any]:
        """The paths of `repeat`, `decay` and `idle` from each row, as [row, stand-in, knot, axis]."""
        moves = self._coding.moves(rows[np.arange(len(rows))[:, None], self._commands[seats]])
        return self._bounded(moves[:, None, None] * self._held + self._rested, rows, seats)

    def paths(self, rows: Floats, starts: NDArray[Any], seat: int) -> NDArray[Any]:
        """Like `open_loop` from the rows `starts`, followed by the paths that chase each target."""
        now, seats = rows[starts], [seat] * len(starts)
        if not self.targets[seat]:
            return self.open_loop(now, seats)
        targets = rows[starts[:, None] + self._coding.knots - 1][..., self.targets[seat]].swapaxes(1, 2)
        gaps = targets - now[:, None, None, self._paddles[seat]]
        chased = self._bounded(np.minimum(np.maximum(gaps, -self._farthest), self._farthest), now, seats)
        return np.concatenate([self.open_loop(now, seats), chased], 1)

    def _bounded(self, paths: NDArray[Any], rows: Floats, seats: Sequence[int]) -> NDArray[Any]:
        """A paddle stops where the training logs show that it does."""
        if not self._coding.effects:
            return paths
        places = self._paddles[seats][:, None, None]
        here = rows[np.arange(len(rows))[:, None, None, None], places]
        return np.asarray(np.minimum(np.maximum(paths, self._low[places] - here), self._high[places] - here))


def _targets(layout: RowLayout, seat: PlayerColumns) -> list[list[int]]:
    """The columns that a paddle might chase: the ball or anything that it sees, if that has as many axes."""
    own = {*seat.paddle, *seat.behaviour, *seat.commands}
    candidates = (paths for paths in (*zip(seat.sees), layout.ball) if own.isdisjoint(paths))
    return [layout.places(paths) for paths in candidates if len(paths) == len(seat.paddle)]
