"""The behaviour network, and the regression that adapts it to one player during a match."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..coding import DOUBT, KEPT, PathCoding
from .network import Floats, TwinNetwork

CONTEXT = 12
"""The steps over which the LSTM runs for a prediction. It starts afresh each time, so a rewind has nothing to undo."""
SCORED = slice(3, None, 4)
"""The steps of a block at which predictions are compared with what the player did."""


def rows_seen(coding: PathCoding) -> int:
    """How many rows a prediction is made from."""
    return int(coding.lags[-1]) + CONTEXT * coding.step


class BehaviourModel(Protocol):
    """A `fit` is what has been learned of one player. It never changes in place."""

    unknown: Any
    """The fit of a player who has shown nothing."""
    reach: int
    """For how many ticks its paths hold."""

    def predict(self, rows: Floats, seats: Sequence[int], fits: Sequence[Any]) -> NDArray[Any]:
        """From each player's newest rows, as [player, row, column], its path as [player, knot, axis]."""

    def learn(
        self,
        fits: Sequence[Any],
        seat: int,
        rows: Floats,
        starts: NDArray[Any],
        paths: NDArray[Any],
        own: NDArray[Any],
    ) -> tuple[Sequence[Any], NDArray[Any]]:
        """Learn the `paths` from the rows `starts`, where they are a player's `own`. All three are [player, step].

        Returns the new fits, and the paths that would have been predicted at the `SCORED` starts.
        """


class RidgeSolution(NamedTuple):
    weights: Floats
    habits: Floats


class RidgeFit(NamedTuple):
    """A ridge regression from the network's features to the errors of its prior path."""

    moments: Floats
    """The sum over steps of the features' products with themselves, with the errors, and with 1."""
    steps: float
    solution: RidgeSolution
    earlier: RidgeSolution
    """Without the newest block, whose paths reach into the next block and would flatter the score there."""


class AdaptiveModel:
    """Runs the three stages that `Behaviour` in training/networks.py describes."""

    def __init__(self, coding: PathCoding, open_network: Callable[..., TwinNetwork]) -> None:
        self._coding, self.reach, outputs = coding, int(coding.knots[-1]), coding.scale.size
        self.encoder = open_network("encoder", windows=len(coding.layout.columns), seat=None)
        self.decoder = open_network("decoder", hidden=None, prior=outputs, correction=outputs, habits=None)
        self._windows = -1 - np.arange(CONTEXT)[::-1, None] * coding.step - coding.lags
        self._width = width = self.decoder.widths["habits"] - 1
        self._penalty, self._commands = np.eye(width), np.array(coding.commands)
        blank = RidgeSolution(np.zeros((width, outputs), np.float32), np.zeros(width + 1, np.float32))
        self.unknown = RidgeFit(np.zeros((width, width + outputs + 1), np.float32), 0, blank, blank)

    def predict(self, rows: Floats, seats: Sequence[int], fits: Sequence[RidgeFit]) -> NDArray[Any]:
        encoded = self.encoder.run({"windows": rows.take(self._windows, 1), "seat": np.array(seats)})
        paths = self._decode([part[:, -1:] for part in encoded], [fit.solution for fit in fits])[:, 0]
        commands = rows[np.arange(len(rows))[:, None], -1, self._commands[seats]]
        return np.asarray(paths + self._coding.expected(commands))

    def learn(
        self,
        fits: Sequence[RidgeFit],
        seat: int,
        rows: Floats,
        starts: NDArray[Any],
        paths: NDArray[Any],
        own: NDArray[Any],
    ) -> tuple[list[RidgeFit], NDArray[Any]]:
        windows = rows.take(starts[..., None] - self._coding.lags, 0)
        encoded = self.encoder.run({"windows": windows, "seat": np.full(len(fits), seat)})
        expected = self._coding.expected(rows[starts.reshape(-1, 1), self._commands[seat]])
        expected = expected.reshape(*starts.shape, *expected.shape[1:])
        errors = ((paths - expected) / self._coding.scale).reshape(*starts.shape, -1) - encoded[2]
        factors = np.concatenate([encoded[1], errors, own[..., None]], 2, dtype=np.float32)
        learned = list(map(self._refit, fits, factors, own))
        predicted = self._decode([part[:, SCORED] for part in encoded], [fit.earlier for fit in fits])
        return learned, predicted + expected[:, SCORED]

    def _refit(self, fit: RidgeFit, factors: Floats, own: NDArray[Any]) -> RidgeFit:
        width = self._width
        moments = KEPT * fit.moments + (factors[:, :width].T * own) @ factors
        count = KEPT * fit.steps + int(own.sum())
        weights = np.linalg.solve(moments[:, :width] + self._penalty, moments[:, width:-1])
        habits = np.append(moments[:, -1], count) / (count + DOUBT)
        solution = RidgeSolution(weights.astype(np.float32), habits.astype(np.float32))
        return RidgeFit(moments, count, solution, fit.solution)

    def _decode(self, encoded: Sequence[Floats], solutions: Sequence[RidgeSolution]) -> NDArray[Any]:
        hidden, features, prior = encoded
        feeds = {
            "hidden": hidden,
            "prior": prior,
            "correction": np.array([f @ s.weights for f, s in zip(features, solutions, strict=True)]),
            "habits": np.array([solution.habits for solution in solutions]),
        }
        (paths,) = self.decoder.run(feeds)
        return np.asarray(paths.reshape(*paths.shape[:2], *self._coding.scale.shape) * self._coding.scale)
