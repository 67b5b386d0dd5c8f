"""Runs the behaviour networks of stored models of version 1, which adapt only by an average over earlier moments."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..coding import KEPT, PathCoding
from .behaviour import SCORED, rows_seen
from .network import Floats, TwinNetwork

_STACK = 5
"""Consecutive rows that are one input."""
_DOUBT = 8
"""habits = sum / (number of stacks + _DOUBT)."""
_Habits = tuple[Floats, float]
"""The sum of the habits network's outputs, and the number of stacks in it."""


class Version1Model:
    def __init__(self, coding: PathCoding, open_network: Callable[..., TwinNetwork]) -> None:
        layout, width = coding.layout, len(coding.layout.columns)
        self._coding, self._rally = coding, layout.places(layout.rally)
        self._habits = open_network("habits", stacks=width, seat=None, present=None)
        self._lstm = open_network("behaviour", stacks=width, seat=None, memory=None)
        self._intent = open_network("intent", stack=width, seat=None, memory=None, habits=None, choice=None)
        self.reach = min(max(layout.ticks(1000), 2), 128, int(coding.knots[-1]))
        self.unknown: _Habits = np.zeros(self._intent.widths["habits"], np.float32), 0

    def predict(self, rows: Floats, seats: Sequence[int], fits: Sequence[_Habits]) -> NDArray[Any]:
        coding, players, seat = self._coding, np.arange(len(rows))[:, None], np.array(seats)
        # These networks learned from rallies that begin with their first row repeated.
        first = (rows[..., self._rally] == rows[:, -1:, self._rally]).all(2).argmax(1)
        rows = rows[players, np.maximum(np.arange(rows.shape[1] % _STACK, rows.shape[1]), first[:, None])]
        stacks = rows.reshape(len(rows), -1, _STACK, rows.shape[2])
        blank = np.zeros((len(rows), self._lstm.widths["memory"]), np.float32)
        (memory,) = self._lstm.run({"stacks": stacks, "seat": seat, "memory": blank})
        held = coding.nearest(rows[players, -1, np.array(coding.commands)[seat]])
        habits = np.array([total / (count + _DOUBT) for total, count in fits])
        feeds = {"stack": stacks[:, -1], "seat": seat, "memory": memory, "habits": habits, "choice": held}
        paths, odds = self._intent.run(feeds)
        if coding.effects:
            here = rows[players, -1, np.array(coding.paddles)[seat]]
            return np.asarray(paths[:, np.clip(coding.knots - 2, 0, paths.shape[1] - 1)] - here[:, None])
        # Outcome `wait * choices + c` means: hold for `wait` more ticks, and then give `c`. This is the median one.
        wait, then = np.divmod((odds[:, :-1] < 0.5).sum(1), len(coding.choices))
        holding, counts = np.minimum(coding.knots, wait[:, None] + 1)[..., None], np.eye(len(coding.choices))
        return np.asarray(
            holding * counts[held, None] + (coding.knots[:, None] - holding) * counts[then, None]
        )

    def learn(
        self,
        fits: Sequence[_Habits],
        seat: int,
        rows: Floats,
        starts: NDArray[Any],
        paths: NDArray[Any],
        own: NDArray[Any],
    ) -> tuple[list[_Habits], NDArray[Any]]:
        results = [self._learn_one(seat, rows, *player) for player in zip(fits, starts, own, strict=True)]
        return [fit for fit, _ in results], np.array([predicted for _, predicted in results])

    def _learn_one(
        self, seat: int, rows: Floats, fit: _Habits, starts: NDArray[Any], own: NDArray[Any]
    ) -> tuple[_Habits, NDArray[Any]]:
        seen, count = (
            rows[starts[SCORED, None] + np.arange(1 - rows_seen(self._coding), 1)],
            int(own[SCORED].sum()),
        )
        feeds = {"stacks": seen[None, :, -_STACK:], "present": own[None, SCORED].astype(np.float32)}
        (habits,) = self._habits.run(feeds | {"seat": np.array([seat])})
        learned = KEPT * fit[0] + habits[0] * (count + _DOUBT), KEPT * fit[1] + count
        return learned, self.predict(seen, [seat] * len(seen), [fit] * len(seen))
